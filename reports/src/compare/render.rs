//! A comparison for the terminal, as Markdown and as a page.

use std::collections::BTreeMap;

use minijinja::context;
use serde::Serialize;

use super::change::{Change, Kind, Side};
use super::{Comparison, Cost};
use crate::html::fill_template;
use crate::markdown::{FIRST_LINE, cell, code, prose, sign};
use crate::render::RenderError;
use crate::text::{count, join_lines, printable};
use crate::verdict::Verdict;

#[derive(Serialize)]
struct Section<'a> {
    kind: Kind,
    heading: &'static str,
    changes: Vec<&'a Change>,
}

impl Comparison {
    pub fn for_terminal(&self) -> String {
        let mut lines = Vec::new();
        for section in self.sections() {
            lines.push(format!("{}:", section.heading));
            for line in section.lines() {
                lines.push(format!("  {}", printable(&line)));
            }
            lines.push(String::new());
        }
        lines.push(self.answer().to_owned());
        lines.push(self.totals());
        join_lines(&lines)
    }

    pub(crate) fn markdown(&self) -> String {
        let [old, new] = self.names.each_ref().map(|name| code(&printable(name)));
        let mut lines = vec![
            FIRST_LINE.to_owned(),
            format!("## loopproof: from {old} to {new}\n"),
            format!("{} **{}**\n", sign(self.verdict()), self.answer()),
            format!("{}\n", self.totals()),
            "| Dialect | Side | Verdict | Requests | Tokens | Median latency | Longest latency |"
                .into(),
            "|---|---|---|--:|--:|--:|--:|".into(),
        ];
        for costs in &self.costs {
            let dialect = cell(&costs.dialect);
            for (side, cost) in [("old", &costs.old), ("new", &costs.new)] {
                let columns = cost.as_ref().map_or("absent | | | |".into(), Cost::columns);
                lines.push(format!("| {dialect} | {side} | {columns} |"));
            }
        }
        for section in self.sections() {
            lines.push(format!("\n### {}\n", section.heading));
            lines.push("| Check | Dialect | Old | New |\n|---|---|---|---|".into());
            lines.extend(section.changes.into_iter().map(markdown_row));
        }
        join_lines(&lines)
    }

    pub(crate) fn html(&self) -> Result<String, RenderError> {
        let values = context! {
            names => self.names,
            verdict => self.verdict(),
            answer => self.answer(),
            totals => self.totals(),
            costs => self.costs,
            sections => self.sections(),
        };
        fill_template("compare.html", values)
    }

    fn answer(&self) -> &'static str {
        match self.verdict() {
            Verdict::Fail => "The move would cost you something.",
            Verdict::Pass => "The move loses nothing that was shown to work.",
            _ => "It is not proven that the move loses nothing.",
        }
    }

    fn totals(&self) -> String {
        let number = |kind| self.of_kind(kind).count();
        format!(
            "{}, {}, {} unchanged, {} not compared",
            count(number(Kind::Lost), "regression"),
            count(number(Kind::Gained), "gain"),
            self.unchanged,
            number(Kind::NotCompared) + number(Kind::Unproven)
        )
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let section = |kind: Kind| Section {
            kind,
            heading: kind.heading(),
            changes: self.of_kind(kind).collect(),
        };
        let sections = Kind::ALL.into_iter().map(section);
        sections.filter(|it| !it.changes.is_empty()).collect()
    }
}

impl Section<'_> {
    /// Checks that are undecided for one reason share a line.
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut undecided: BTreeMap<String, usize> = BTreeMap::new();
        for change in &self.changes {
            let Change {
                subject,
                dialect,
                old,
                new,
                ..
            } = change;
            if !matches!(self.kind, Kind::Unproven | Kind::NotCompared) {
                let verdicts = format!("{} → {}", old.verdict, new.verdict);
                lines.push(format!(
                    "{subject} ({dialect}): {verdicts}: {}",
                    new.summary
                ));
                continue;
            }
            let why = match new.verdict {
                Verdict::Skipped | Verdict::Inconclusive => format!("in B, {}", new.summary),
                _ => format!("in A, {}", old.summary),
            };
            *undecided.entry(format!("({dialect}): {why}")).or_default() += 1;
        }
        for (why, number) in undecided {
            lines.push(format!("{} {why}", count(number, "check")));
        }
        lines
    }
}

impl Cost {
    fn columns(&self) -> String {
        format!(
            "{} {} | {} | {} | {} ms | {} ms",
            sign(self.verdict),
            self.verdict,
            self.requests,
            self.tokens,
            self.median_latency_ms,
            self.longest_latency_ms
        )
    }
}

fn markdown_row(change: &Change) -> String {
    let side = |side: &Side| {
        let verdict = side.verdict;
        format!("{} {verdict}: {}", sign(verdict), cell(&side.summary))
    };
    let impact = change.impact.as_deref().map_or(String::new(), prose);
    format!(
        "| {impact} {} | {} | {} | {} |",
        cell(&change.subject),
        cell(&change.dialect),
        side(&change.old),
        side(&change.new)
    )
}
