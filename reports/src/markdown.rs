//! The report for a pull request or a job summary.

use crate::answer::{Answer, answers};
use crate::causes::{Cause, causes};
use crate::record::{Run, Target};
use crate::scope::scope;
use crate::summary;
use crate::text::{count, join_lines, printable};
use crate::verdict::Verdict;

/// Shows who wrote the file.
pub const FIRST_LINE: &str = "<!-- generator: loopproof -->";

pub fn render(run: &Run) -> String {
    let causes = causes(run);
    let mut sections = vec![heading(run)];
    sections.extend(answers(run, &causes).iter().map(answer_section));
    sections.push(matrix(run));
    if let Some(gate) = &run.gate {
        let verdict = gate.verdict;
        let lines = bullets(&summary::gate_lines(run));
        sections.push(format!("### Gate: {} {verdict}\n\n{lines}", sign(verdict)));
    }
    sections.extend(causes.iter().map(cause_section));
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
    format!("{FIRST_LINE}\n{title}\n")
}

fn answer_section(answer: &Answer) -> String {
    let sign = sign(answer.tone);
    let headline = prose(&answer.headline);
    let mut lines = vec![format!("### {sign} {}: {headline}\n", code(answer.name))];
    for reason in &answer.reasons {
        let write = if reason.is_quoted { code } else { prose };
        lines.push(format!("- {}", write(&reason.text)));
    }
    for sentence in answer.more().iter().chain(&answer.next) {
        lines.push(format!("\n{}", prose(sentence)));
    }
    if let Some(command) = &answer.command {
        lines.push(block("sh", command));
    }
    if let Some(route) = answer.route {
        let (url, flags) = (code(&route.url), code(&route.flags));
        lines.push(format!("\nThe route is {url}, which {flags} pins."));
        lines.push(block("python", &summary::route_as_code(route).join("\n")));
    }
    join_lines(&lines)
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
    let label = cell(&target.label());
    let mut columns = vec![format!("{label}{}", summary::role(target))];
    for layer in summary::cells(target) {
        columns.push(format!("{} {}", sign(layer.verdict), layer.text));
    }
    columns.push(target.requests.to_string());
    columns.push(target.tokens.to_string());
    columns.push(format!("{} ms", target.median_latency_ms));
    format!("| {} |", columns.join(" | "))
}

fn cause_section(cause: &Cause) -> String {
    let check = cause.check;
    let mut rows = vec![("check", check.id.clone()), ("on", cause.place())];
    rows.extend(summary::findings_in_rows(check).concat());
    if !cause.blocks.is_empty() {
        rows.push(("affects", count(cause.blocks.len(), "other check")));
    }
    rows.extend_from_slice(&cause.details);

    let heading = if cause.heading == check.summary {
        check.verdict.to_string()
    } else {
        prose(cause.heading)
    };
    let mut lines = vec![
        format!("### {} {heading}\n", sign(check.verdict)),
        format!("{}\n", code(&check.summary)),
    ];
    for (label, text) in rows {
        lines.push(format!("- {label}: {}", code(&text)));
    }
    join_lines(&lines)
}

fn footer(run: &Run) -> String {
    format!(
        "loopproof {}, {}: {}. Repeat with {}\n",
        code(&run.version),
        code(&run.started_at),
        summary::totals(run),
        code(&run.command)
    )
}

fn bullets(items: &[String]) -> String {
    let bullet = |item: &String| format!("- {}\n", code(item));
    items.iter().map(bullet).collect()
}

/// A code span, inside which no markup, link or mention has any effect.
pub fn code(text: &str) -> String {
    let fence = fence_for(text);
    format!("{fence} {text} {fence}")
}

/// The same for a table, in which a bar ends the cell even inside a code span.
pub fn cell(text: &str) -> String {
    code(&printable(text)).replace('|', "\\|")
}

fn block(language: &str, text: &str) -> String {
    let fence = fence_for(text);
    format!("\n``{fence}{language}\n{text}\n``{fence}")
}

fn fence_for(text: &str) -> String {
    let runs_of_backticks = text.split(|letter| letter != '`');
    let longest_run = runs_of_backticks.map(str::len).max().unwrap_or(0);
    "`".repeat(longest_run + 1)
}

/// For our own sentences. A stored record may have been edited, so they get no markup either.
pub fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        if "\\`*_[]<>|#~&".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

pub fn sign(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "✅",
        Verdict::Warn => "⚠️",
        Verdict::Fail => "❌",
        Verdict::Inconclusive => "❔",
        Verdict::Skipped => "➖",
    }
}
