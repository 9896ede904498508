//! Joins the runs of several machines into one.

use crate::{Gate, Run, Skip, Target};

/// Shards of one target are merged check by check, and the weightier verdict stands.
pub fn join(runs: impl IntoIterator<Item = Run>) -> Option<Run> {
    let runs: Vec<Run> = runs.into_iter().collect();
    let gates = || runs.iter().filter_map(|run| run.gate.as_ref());
    // A run without a gate is its own.
    let verdict = runs.iter().map(Run::outcome).max()?;
    let gate = gates().next().map(|_| Gate {
        verdict,
        reasons: gates().flat_map(|gate| gate.reasons.clone()).collect(),
    });
    let mut runs = runs.into_iter();
    let mut joined = Run {
        gate,
        ..runs.next()?
    };
    for run in runs {
        joined.complete &= run.complete;
        joined.duration_ms = joined.duration_ms.max(run.duration_ms);
        joined.command = format!("{} ; {}", joined.command, run.command);
        for mut target in run.targets {
            let same_label =
                |other: &Target| other.name == target.name && other.dialect == target.dialect;
            match joined.targets.iter_mut().find(|other| same_label(other)) {
                Some(shard)
                    if (&shard.url, &shard.model, shard.way)
                        == (&target.url, &target.model, target.way) =>
                {
                    merge(shard, target)
                }
                Some(_) => {
                    target.name = format!("{} ({} at {})", target.name, target.model, target.url);
                    joined.targets.push(target);
                }
                None => joined.targets.push(target),
            }
        }
    }
    joined.settle();
    Some(joined)
}

fn merge(into: &mut Target, shard: Target) {
    into.requests = into.requests.saturating_add(shard.requests);
    into.tokens = into.tokens.saturating_add(shard.tokens);
    into.longest_latency_ms = into.longest_latency_ms.max(shard.longest_latency_ms);
    into.retries.extend(shard.retries);
    into.route = into.route.take().or(shard.route);
    into.not_offered = into
        .not_offered
        .take()
        .filter(|_| shard.not_offered.is_some());
    for layer in shard.layers {
        let Some(ours) = into
            .layers
            .iter_mut()
            .find(|ours| ours.layer == layer.layer)
        else {
            into.layers.push(layer);
            continue;
        };
        for check in layer.checks {
            match ours.checks.iter_mut().find(|ours| ours.id == check.id) {
                Some(ours) if check.verdict > ours.verdict || ours.skip == Some(Skip::LeftOut) => {
                    *ours = check
                }
                Some(_) => {}
                None => ours.checks.push(check),
            }
        }
    }
}
