//! The report for a pull request or a job summary.

use std::fmt::Write;

use crate::text::count;
use crate::{Layer, Run, Verdict, summary};

pub const FIRST_LINE: &str = "<!-- generator: loopproof -->";

/// A code span, inside which no markup, link or mention has any effect.
fn code(text: &str) -> String {
    let longest_run = text
        .split(|letter| letter != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    format!("{fence} {text} {fence}")
}

fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "✅",
        Verdict::Warn => "⚠️",
        Verdict::Fail => "❌",
        Verdict::Inconclusive => "❔",
        Verdict::Skipped => "➖",
    }
}

pub fn render(run: &Run) -> String {
    let mut out = format!(
        "{FIRST_LINE}\n## loopproof: {} {}\n\n{}\n\n",
        sign(run.verdict),
        run.verdict,
        summary::headline(run)
    );
    out.push_str(
        "| Target | Entry | Protocol | Loop | Requests | Tokens | Median latency |\n|---|---|---|---|--:|--:|--:|\n",
    );
    for target in &run.targets {
        let cells = Layer::ALL.iter().map(|layer| summary::cell(target, *layer));
        let cells: String = cells
            .map(|(verdict, text)| format!("{} {text} | ", sign(verdict)))
            .collect();
        let label = code(&target.label()).replace('|', "\\|");
        let role = if target.reference { " (reference)" } else { "" };
        let _ = writeln!(
            out,
            "| {label}{role} | {cells}{} | {} | {} ms |",
            target.requests, target.tokens, target.median_latency_ms
        );
    }
    if let Some(gate) = &run.gate {
        let _ = writeln!(out, "\n### Gate: {} {}\n", sign(gate.verdict), gate.verdict);
        gate.reasons
            .iter()
            .for_each(|reason| out.push_str(&format!("- {}\n", code(reason))));
    }
    for cause in summary::causes(run) {
        let check = cause.check;
        let _ = writeln!(
            out,
            "\n### {} {}\n\n{}\n",
            sign(check.verdict),
            code(&check.id),
            code(&check.summary)
        );
        let mut rows = vec![("on", cause.targets.join(", "))];
        rows.extend(check.findings.iter().flat_map(summary::finding_rows));
        rows.extend(
            (!cause.blocks.is_empty())
                .then(|| ("affects", count(cause.blocks.len(), "other check"))),
        );
        for (label, text) in rows.iter().chain(&cause.details) {
            let _ = writeln!(out, "- {label}: {}", code(text));
        }
    }
    let not_checked = summary::not_checked(run);
    if !not_checked.is_empty() {
        out.push_str("\n### Not checked\n\n");
        not_checked
            .iter()
            .for_each(|line| out.push_str(&format!("- {}\n", code(line))));
    }
    let _ = writeln!(
        out,
        "\nloopproof {}, {}. Repeat with {}",
        code(&run.version),
        code(&run.started_at),
        code(&run.command)
    );
    out
}
