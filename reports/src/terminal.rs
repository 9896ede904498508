//! The report at the end of a run. It holds ANSI colours, which the caller's stream strips where unwanted.

use std::fmt::Write;

use crate::summary::{self, Cause};
use crate::text::{all_printable, count};
use crate::{Layer, Run, RunKind, Verdict};

const MOST_FINDINGS: usize = 3;
const MOST_CAUSES: usize = 25;

pub fn paint(verdict: Verdict, text: &str) -> String {
    let colour = match verdict {
        Verdict::Pass => "32",
        Verdict::Warn => "33",
        Verdict::Inconclusive => "1;35",
        Verdict::Fail => "1;31",
        Verdict::Skipped => "2",
    };
    format!("\x1b[{colour}m{text}\x1b[0m")
}

fn shout(verdict: Verdict) -> String {
    paint(verdict, &verdict.to_string().to_uppercase())
}

pub fn render(run: &Run) -> String {
    let run = &all_printable(run);
    let mut out = matrix(run);
    let causes = summary::causes(run);
    causes
        .iter()
        .take(MOST_CAUSES)
        .for_each(|cause| describe(&mut out, cause));
    if causes.len() > MOST_CAUSES {
        let _ = writeln!(
            out,
            "\n{} more in the HTML report.",
            count(causes.len() - MOST_CAUSES, "finding")
        );
    }
    let translated = run
        .graded()
        .filter(|target| target.way != RunKind::Mock && target.dialect.starts_with("openai"));
    let routes = translated.filter_map(|target| {
        target.route.as_ref().map(|route| {
            format!(
                "{}: {}  (pin with {})",
                target.label(),
                route.declaration,
                route.flags
            )
        })
    });
    list(&mut out, "Best route", routes);
    list(
        &mut out,
        "Notes",
        run.graded().flat_map(|target| {
            target
                .notes
                .iter()
                .map(|note| format!("{}: {note}", target.label()))
        }),
    );
    list(&mut out, "Not checked", summary::not_checked(run));
    list(
        &mut out,
        "Gate",
        run.gate.iter().flat_map(|gate| gate.reasons.clone()),
    );
    if !causes.is_empty() {
        // The first screen has scrolled away by now.
        let _ = write!(out, "\n{}", matrix(run));
    }
    let gate = run
        .gate
        .as_ref()
        .map(|_| format!(" at the gate; without it, {}", run.verdict))
        .unwrap_or_default();
    let _ = writeln!(
        out,
        "\n{}{gate} ({})",
        shout(run.outcome()),
        summary::headline(run)
    );
    out
}

fn matrix(run: &Run) -> String {
    let label = |target: &crate::Target| {
        format!(
            "{}{}",
            target.label(),
            if target.reference { " (reference)" } else { "" }
        )
    };
    let first = run
        .targets
        .iter()
        .map(|target| label(target).chars().count())
        .max()
        .unwrap_or(0);
    let cells = run.targets.iter().flat_map(|target| {
        Layer::ALL
            .iter()
            .map(|layer| summary::cell(target, *layer).1.len())
    });
    let width = cells.max().unwrap_or(0).max("protocol".len());
    let mut out = format!("{:first$}", "");
    Layer::ALL
        .iter()
        .for_each(|layer| out.push_str(&format!("  {:width$}", layer.to_string())));
    out.push_str("  requests\n");
    for target in &run.targets {
        let _ = write!(out, "{:first$}", label(target));
        for (verdict, text) in Layer::ALL.iter().map(|layer| summary::cell(target, *layer)) {
            let _ = write!(out, "  {}", paint(verdict, &format!("{text:width$}")));
        }
        let _ = writeln!(out, "  {:>8}", target.requests);
    }
    out
}

fn describe(
    out: &mut String,
    Cause {
        check,
        targets,
        blocks,
        details,
        ..
    }: &Cause,
) {
    let place = check
        .seen_in
        .as_ref()
        .map(|place| format!("; {place}"))
        .unwrap_or_default();
    let targets = match targets.as_slice() {
        [first, .., _] if targets.len() > 4 => format!("{first} and {} more", targets.len() - 1),
        all => all.join(", "),
    };
    let verdict = check.known.as_ref().map_or_else(
        || shout(check.verdict),
        |_| paint(Verdict::Warn, &format!("known {}", check.verdict)),
    );
    let _ = writeln!(
        out,
        "\n{verdict} {} ({targets}{place})\n  {}",
        check.id, check.summary
    );
    let mut rows: Vec<(&str, String)> = check
        .findings
        .iter()
        .take(MOST_FINDINGS)
        .flat_map(summary::finding_rows)
        .collect();
    if check.findings.len() > MOST_FINDINGS {
        rows.push((
            "and",
            format!(
                "{} more in the HTML report",
                check.findings.len() - MOST_FINDINGS
            ),
        ));
    }
    if !blocks.is_empty() {
        rows.push(("affects", count(blocks.len(), "other check")));
    }
    for (label, text) in rows.iter().chain(details) {
        let _ = writeln!(out, "  {label:10} {text}");
    }
}

fn list(out: &mut String, heading: &str, lines: impl IntoIterator<Item = String>) {
    let lines: String = lines
        .into_iter()
        .map(|line| format!("  {line}\n"))
        .collect();
    if !lines.is_empty() {
        let _ = write!(out, "\n{heading}:\n{lines}");
    }
}
