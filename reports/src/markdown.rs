//! The report for a pull request or a job summary.

use crate::causes::{Cause, causes};
use crate::record::{Gate, Run, Target};
use crate::scope::scope;
use crate::summary;
use crate::text::{count, join_lines};
use crate::verdict::Verdict;

/// Shows who wrote the file.
pub const FIRST_LINE: &str = "<!-- generator: loopproof -->";

pub fn render(run: &Run) -> String {
    let mut sections = vec![heading(run), matrix(run)];
    if let Some(gate) = &run.gate {
        sections.push(gate_section(gate));
    }
    for cause in causes(run) {
        sections.push(cause_section(&cause));
    }
    let not_checked = summary::not_checked(run);
    if !not_checked.is_empty() {
        sections.push(format!("### Not checked\n\n{}", bullets(&not_checked)));
    }
    sections.push(footer(run));
    sections.join("\n")
}

fn heading(run: &Run) -> String {
    let title = format!("## loopproof: {} {}", sign(run.verdict), run.verdict);
    let title = match scope(run) {
        Some(scope) => format!("{title} {scope}"),
        None => title,
    };
    format!("{FIRST_LINE}\n{title}\n\n{}\n", summary::totals(run))
}

fn matrix(run: &Run) -> String {
    let mut lines = vec![
        "| Target | Entry | Protocol | Loop | Requests | Tokens | Median latency |".to_owned(),
        "|---|---|---|---|--:|--:|--:|".to_owned(),
    ];
    lines.extend(run.targets.iter().map(matrix_row));
    join_lines(&lines)
}

fn matrix_row(target: &Target) -> String {
    // In a table, a bar ends the cell even inside a code span.
    let label = code(&target.label()).replace('|', "\\|");
    let mut columns = vec![format!("{label}{}", summary::role(target))];
    for cell in summary::cells(target) {
        columns.push(format!("{} {}", sign(cell.verdict), cell.text));
    }
    columns.push(target.requests.to_string());
    columns.push(target.tokens.to_string());
    columns.push(format!("{} ms", target.median_latency_ms));
    format!("| {} |", columns.join(" | "))
}

fn gate_section(gate: &Gate) -> String {
    let verdict = gate.verdict;
    let reasons = bullets(&gate.reasons);
    format!("### Gate: {} {verdict}\n\n{reasons}", sign(verdict))
}

fn cause_section(cause: &Cause) -> String {
    let check = cause.check;
    let mut rows = vec![("on", cause.targets.join(", "))];
    rows.extend(summary::findings_in_rows(check).concat());
    if !cause.blocks.is_empty() {
        rows.push(("affects", count(cause.blocks.len(), "other check")));
    }
    rows.extend_from_slice(&cause.details);

    let mut lines = vec![
        format!("### {} {}\n", sign(check.verdict), code(&check.id)),
        format!("{}\n", code(&check.summary)),
    ];
    for (label, text) in rows {
        lines.push(format!("- {label}: {}", code(&text)));
    }
    join_lines(&lines)
}

fn footer(run: &Run) -> String {
    format!(
        "loopproof {}, {}. Repeat with {}\n",
        code(&run.version),
        code(&run.started_at),
        code(&run.command)
    )
}

fn bullets(items: &[String]) -> String {
    let bullet = |item: &String| format!("- {}\n", code(item));
    items.iter().map(bullet).collect()
}

/// A code span, inside which no markup, link or mention has any effect.
fn code(text: &str) -> String {
    let runs_of_backticks = text.split(|letter| letter != '`');
    let longest_run = runs_of_backticks.map(str::len).max().unwrap_or(0);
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
