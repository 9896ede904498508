//! The report that is printed at the end of a run.
//!
//! It holds ANSI colours, which the caller's stream strips where they are unwanted.

use crate::answer::{Answer, answers};
use crate::causes::{Cause, causes};
use crate::record::{Run, Target};
use crate::render::{RenderError, all_printable};
use crate::scope::scope;
use crate::summary::{self, Row};
use crate::text::{count, join_lines};
use crate::verdict::{Layer, Verdict};

// The terminal shows only so much. The HTML report has everything.
const MOST_CAUSES: usize = 25;
const MOST_FINDINGS: usize = 3;

const GREEN: &str = "\x1b[32m";
const YELLOW: &str = "\x1b[33m";
const BOLD_MAGENTA: &str = "\x1b[1;35m";
const BOLD_RED: &str = "\x1b[1;31m";
const DIM: &str = "\x1b[2m";
const RESET: &str = "\x1b[0m";

/// `text` in the colour of `verdict`.
pub fn paint(verdict: Verdict, text: &str) -> String {
    let colour = match verdict {
        Verdict::Pass => GREEN,
        Verdict::Warn => YELLOW,
        Verdict::Inconclusive => BOLD_MAGENTA,
        Verdict::Fail => BOLD_RED,
        Verdict::Skipped => DIM,
    };
    format!("{colour}{text}{RESET}")
}

pub fn render(run: &Run) -> Result<String, RenderError> {
    let run = &all_printable(run)?;
    let causes = causes(run);

    let mut sections: Vec<String> = answers(run, &causes).iter().map(answer_section).collect();
    sections.push(matrix(run));
    for cause in causes.iter().take(MOST_CAUSES) {
        sections.push(cause_section(cause));
    }
    if causes.len() > MOST_CAUSES {
        let rest = count(causes.len() - MOST_CAUSES, "finding");
        sections.push(format!("{rest} more in the HTML report.\n"));
    }
    for (heading, items) in [
        ("Notes", notes(run)),
        ("Not checked", summary::not_checked(run)),
        ("Gate", summary::gate_lines(run)),
    ] {
        if !items.is_empty() {
            sections.push(list(heading, &items));
        }
    }
    sections.push(verdict_line(run));
    Ok(sections.join("\n"))
}

fn answer_section(answer: &Answer) -> String {
    let headline = paint(answer.tone, &answer.headline);
    let mut lines = vec![format!("{}: {headline}", answer.name)];
    for reason in &answer.reasons {
        lines.push(format!("  - {}", reason.text));
    }
    lines.extend(answer.more().map(|more| format!("  {more}")));
    lines.extend(answer.next.iter().map(|next| format!("  {next}")));
    lines.extend(answer.command.iter().map(|line| format!("    {line}")));
    if let Some(route) = answer.route {
        lines.push(format!("  {}", summary::route_in_words(route)));
        // Not indented, so that it can be pasted.
        lines.push(String::new());
        lines.extend(summary::route_as_code(route));
    }
    join_lines(&lines)
}

fn verdict_line(run: &Run) -> String {
    let outcome = in_capitals(run.outcome());
    let totals = summary::totals(run);
    let verdict = run.verdict;
    let heading = match (&run.gate, scope(run)) {
        (None, None) => outcome,
        (None, Some(scope)) => format!("{outcome} {scope}"),
        (Some(_), None) => format!("{outcome} at the gate; without it, {verdict}"),
        (Some(_), Some(scope)) => {
            format!("{outcome} at the gate {scope}; without the gate, {verdict}")
        }
    };
    format!("{heading} ({totals})\n")
}

fn in_capitals(verdict: Verdict) -> String {
    paint(verdict, &verdict.to_string().to_uppercase())
}

fn matrix(run: &Run) -> String {
    let mut label_width = 0;
    let mut cell_width = Layer::Protocol.to_string().len();
    for target in &run.targets {
        label_width = label_width.max(matrix_label(target).chars().count());
        for cell in summary::cells(target) {
            cell_width = cell_width.max(cell.text.len());
        }
    }

    let mut header = vec![" ".repeat(label_width)];
    for layer in Layer::ALL {
        header.push(format!("{layer:cell_width$}"));
    }
    header.push("requests".to_owned());

    let mut lines = vec![header.join("  ")];
    for target in &run.targets {
        let mut columns = vec![format!("{:label_width$}", matrix_label(target))];
        for cell in summary::cells(target) {
            columns.push(paint(cell.verdict, &format!("{:cell_width$}", cell.text)));
        }
        columns.push(format!("{:>8}", target.requests));
        lines.push(columns.join("  "));
    }
    join_lines(&lines)
}

fn matrix_label(target: &Target) -> String {
    format!("{}{}", target.label(), summary::role(target))
}

fn cause_section(cause: &Cause) -> String {
    let check = cause.check;
    let verdict = match check.known {
        Some(_) => paint(Verdict::Warn, &format!("known {}", check.verdict)),
        None => in_capitals(check.verdict),
    };
    let mut lines = vec![format!("{verdict} {}", cause.heading)];
    if cause.heading != check.summary {
        lines.push(format!("  {}", check.summary));
    }
    lines.push(format!(
        "  {:10} {} ({})",
        "check",
        check.id,
        where_seen(cause)
    ));
    for (label, text) in cause_rows(cause) {
        lines.push(format!("  {label:10} {text}"));
    }
    join_lines(&lines)
}

fn where_seen(cause: &Cause) -> String {
    match &cause.check.seen_in {
        Some(probe) => format!("{}; {probe}", cause.place()),
        None => cause.place(),
    }
}

fn cause_rows(cause: &Cause) -> Vec<Row> {
    let findings = &cause.check.findings;
    let mut shown = summary::findings_in_rows(cause.check);
    shown.truncate(MOST_FINDINGS);
    let rest = &findings[shown.len()..];

    let mut details = Vec::new();
    if !cause.blocks.is_empty() {
        details.push(("affects", count(cause.blocks.len(), "other check")));
    }
    details.extend_from_slice(&cause.details);
    // The details hold the first cause's command, so they come before any other cause.
    let has_other_causes = findings.iter().skip(1).any(|it| it.trigger.is_some());
    if let Some(first) = shown.first_mut().filter(|_| has_other_causes) {
        first.append(&mut details);
    }

    let mut rows = shown.concat();
    for trigger in rest.iter().filter_map(|finding| finding.trigger.clone()) {
        rows.push(("also", trigger));
    }
    if !rest.is_empty() {
        rows.push(("and", format!("{} more in the HTML report", rest.len())));
    }
    rows.extend(details);
    rows
}

fn notes(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for target in run.graded() {
        for note in &target.notes {
            lines.push(format!("{}: {note}", target.label()));
        }
    }
    lines
}

fn list(heading: &str, items: &[String]) -> String {
    let mut lines = vec![format!("{heading}:")];
    for item in items {
        lines.push(format!("  {item}"));
    }
    join_lines(&lines)
}
