//! Joins the runs of several machines into one.

use crate::check::{CheckResult, Skip};
use crate::record::{Gate, LayerResult, Run, Target};

/// Shards of one target are merged check by check, and the weightier verdict stands.
///
/// Returns `None` if there is no run to join.
pub fn join(runs: impl IntoIterator<Item = Run>) -> Option<Run> {
    let runs: Vec<Run> = runs.into_iter().collect();
    let gate = joined_gate(&runs);

    let mut runs = runs.into_iter();
    let mut joined = runs.next()?;
    joined.gate = gate;
    for run in runs {
        joined.complete &= run.complete;
        joined.duration_ms = joined.duration_ms.max(run.duration_ms);
        joined.command = format!("{} ; {}", joined.command, run.command);
        for target in run.targets {
            add_target(&mut joined.targets, target);
        }
    }
    joined.settle();
    Some(joined)
}

/// There is a gate if any run has one. A run without a gate counts with its own verdict.
fn joined_gate(runs: &[Run]) -> Option<Gate> {
    let gates: Vec<&Gate> = runs.iter().filter_map(|run| run.gate.as_ref()).collect();
    if gates.is_empty() {
        return None;
    }
    Some(Gate {
        verdict: runs.iter().map(Run::outcome).max()?,
        reasons: gates.iter().flat_map(|gate| gate.reasons.clone()).collect(),
    })
}

fn add_target(targets: &mut Vec<Target>, mut target: Target) {
    let with_same_label = targets
        .iter_mut()
        .find(|other| other.is(&target.name, &target.dialect));
    match with_same_label {
        Some(other) if is_same_subject(other, &target) => merge_target(other, target),
        Some(_) => {
            target.name = format!("{} ({} at {})", target.name, target.model, target.url);
            targets.push(target);
        }
        None => targets.push(target),
    }
}

fn is_same_subject(a: &Target, b: &Target) -> bool {
    a.url == b.url && a.model == b.model && a.way == b.way
}

fn merge_target(joined: &mut Target, shard: Target) {
    joined.requests = joined.requests.saturating_add(shard.requests);
    joined.tokens = joined.tokens.saturating_add(shard.tokens);
    joined.longest_latency_ms = joined.longest_latency_ms.max(shard.longest_latency_ms);
    joined.retries.extend(shard.retries);
    if joined.route.is_none() {
        joined.route = shard.route;
    }
    if joined.workaround_route.is_none() {
        joined.workaround_route = shard.workaround_route;
    }
    // The dialect is offered if any shard found it so.
    if shard.not_offered.is_none() {
        joined.not_offered = None;
    }
    for layer in shard.layers {
        let mut layers = joined.layers.iter_mut();
        match layers.find(|other| other.layer == layer.layer) {
            Some(other) => merge_layer(other, layer),
            None => joined.layers.push(layer),
        }
    }
}

fn merge_layer(joined: &mut LayerResult, shard: LayerResult) {
    for check in shard.checks {
        match joined.checks.iter_mut().find(|other| other.id == check.id) {
            Some(other) if says_more(&check, other) => *other = check,
            Some(_) => {}
            None => joined.checks.push(check),
        }
    }
}

fn says_more(new: &CheckResult, old: &CheckResult) -> bool {
    // Whatever the shard that selected a check made of it stands, even if it skipped the check.
    if new.is_filtered_out() {
        return false;
    }
    new.verdict > old.verdict || old.skip == Some(Skip::LeftOut)
}
