//! What the terminal, Markdown and HTML reports all say, worked out once.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::text::count;
use crate::{CheckResult, Finding, Layer, Run, Skip, Target, Verdict};

/// A check that went wrong for a cause of its own, with every target on which it did so alike.
#[derive(Serialize)]
pub struct Cause<'a> {
    pub check: &'a CheckResult,
    pub targets: Vec<String>,
    #[serde(skip)]
    last_target: Option<(&'a str, &'a str)>,
    /// The checks that point to it.
    pub blocks: BTreeSet<&'a str>,
    /// Label and text, in reading order.
    pub details: Vec<(&'static str, String)>,
}

/// Failures first, then what is unproven, then warnings.
pub fn causes(run: &Run) -> Vec<Cause<'_>> {
    let mut causes: Vec<Cause> = Vec::new();
    let mut places: HashMap<(&str, Verdict, &str), usize> = HashMap::new();
    for target in run.graded() {
        let reported = |id: &String| {
            target
                .check(id)
                .is_some_and(|root| root.verdict > Verdict::Pass)
        };
        let roots = target.checks().filter(|check| {
            check.verdict > Verdict::Pass && !check.blocked_by.as_ref().is_some_and(reported)
        });
        for check in roots {
            // Checks that are unproven for one reason, such as a missing browser, are one cause.
            let id = if check.verdict == Verdict::Inconclusive {
                ""
            } else {
                check.id.as_str()
            };
            let place = *places
                .entry((id, check.verdict, &check.summary))
                .or_insert(causes.len());
            if place == causes.len() {
                causes.push(Cause {
                    check,
                    targets: Vec::new(),
                    last_target: None,
                    blocks: BTreeSet::new(),
                    details: details(check),
                });
            }
            let cause = &mut causes[place];
            // A name is given once for all its doors.
            if cause.last_target != Some((&target.name, &target.dialect)) {
                let same_name = cause
                    .last_target
                    .replace((&target.name, &target.dialect))
                    .is_some_and(|(name, _)| name == target.name);
                cause.targets.push(if same_name {
                    target.dialect.clone()
                } else {
                    target.label()
                });
            }
            let blocked = target
                .checks()
                .filter(|other| other.blocked_by.as_ref() == Some(&check.id));
            cause.blocks.extend(
                blocked
                    .chain([check])
                    .map(|other| other.id.as_str())
                    .filter(|id| *id != cause.check.id),
            );
        }
    }
    causes.sort_by_key(|cause| {
        (
            cause.check.known.is_some(),
            std::cmp::Reverse(cause.check.verdict),
        )
    });
    causes
}

fn details(check: &CheckResult) -> Vec<(&'static str, String)> {
    let mut details = Vec::new();
    details.extend(check.known.clone().map(|reason| ("known", reason)));
    details.extend(check.rate.map(|rate| ("rate", rate.to_string())));
    details.extend(
        check
            .episode
            .iter()
            .filter_map(|episode| episode.diagnosis.clone())
            .map(|text| ("diagnosis", text)),
    );
    if let Some(remedy) = &check.remedy {
        if check.verdict != Verdict::Inconclusive {
            details.push(("impact", remedy.impact.clone()));
            details.push(("fix", format!("{}: {}", remedy.owner, remedy.advice)));
        }
        details.extend(remedy.workaround.clone().map(|text| ("workaround", text)));
        details.push(("rerun", remedy.rerun.clone()));
    }
    details
}

/// The place, and the two values with their labels.
pub fn finding_rows(finding: &Finding) -> [(&'static str, String); 3] {
    let Finding {
        path,
        sent,
        arrived,
        ..
    } = finding.clone();
    match (finding.direction, finding.class) {
        (Some(direction), Some(class)) => [
            ("at", format!("{path} ({class} in the {direction})")),
            ("sent", sent),
            ("arrived", arrived),
        ],
        _ => [("at", path), ("expected", sent), ("actual", arrived)],
    }
}

/// A cell of the matrix: the verdict, and text such as `pass 12/12` or `fail on 2 of 30`.
pub fn cell(target: &Target, layer: Layer) -> (Verdict, String) {
    let Some(result) = target
        .layers
        .iter()
        .find(|result| result.layer == layer && result.verdict != Verdict::Skipped)
    else {
        return (
            Verdict::Skipped,
            if target.not_offered.is_some() {
                "not offered"
            } else {
                "-"
            }
            .into(),
        );
    };
    let with = |verdict: Verdict| {
        result
            .checks
            .iter()
            .filter(|check| check.verdict == verdict)
            .count()
    };
    let judged = result.checks.len() - with(Verdict::Skipped);
    let warnings = if with(Verdict::Warn) > 0 {
        format!(", {} warn", with(Verdict::Warn))
    } else {
        String::new()
    };
    // "fail 1/35" would read as one pass in 35.
    let share = match with(result.verdict) {
        passes if result.verdict == Verdict::Pass => format!("{passes}/{judged}"),
        others => format!("on {others} of {judged}"),
    };
    (
        result.verdict,
        format!("{} {share}{warnings}", result.verdict),
    )
}

/// What the run did not look at, and how to see it.
pub fn not_checked(run: &Run) -> Vec<String> {
    let doors = run.graded().filter_map(|target| {
        Some(format!(
            "{} is not offered: {}",
            target.label(),
            target.not_offered.as_ref()?
        ))
    });
    let mut lines: Vec<String> = doors.collect();
    for (skip, why) in [
        (
            Skip::OtherWay,
            "can only be seen from both sides of a gateway: run with --upstream",
        ),
        (Skip::LeftOut, "left out by --layer, --only or --skip"),
        (
            Skip::NotApplicable,
            "not applicable to some dialect or model",
        ),
        (
            Skip::NotElicited,
            "not done by the model, which is free not to: run with --upstream",
        ),
    ] {
        let ids: BTreeSet<&str> = run
            .graded()
            .flat_map(Target::checks)
            .filter(|check| check.skip == Some(skip))
            .map(|check| &*check.id)
            .collect();
        if !ids.is_empty() {
            lines.push(format!("{} {why}", count(ids.len(), "check")));
        }
    }
    let blocked = run
        .graded()
        .flat_map(Target::checks)
        .filter(|check| check.known.is_some() && check.verdict == Verdict::Inconclusive);
    let blocked: BTreeSet<&str> = blocked.map(|check| &*check.id).collect();
    lines.extend((!blocked.is_empty()).then(|| {
        format!(
            "{} blocked by known failures",
            count(blocked.len(), "check")
        )
    }));
    lines
}

pub fn headline(run: &Run) -> String {
    let requests = run
        .targets
        .iter()
        .fold(0u64, |sum, target| sum.saturating_add(target.requests));
    let state = if run.complete { "" } else { "incomplete, " };
    format!(
        "{state}{} in {:.1} s, seed {}",
        count(requests as usize, "request"),
        run.duration_ms as f64 / 1000.0,
        run.seed
    )
}
