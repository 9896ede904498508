//! Prints the figures of one way, and the edits behind them.

use loopproof_reports::Verdict;
use loopproof_wire::dialect::Dialect;

use crate::mutant::Mutant;
use crate::run::Way;
use crate::trial::Outcome;

pub const LEAST_PERCENT: usize = 99;

pub struct Row {
    pub dialect: Dialect,
    pub mutant: Mutant,
    pub is_harmless: bool,
    pub outcome: Outcome,
}

#[derive(Default)]
struct Tally {
    edits: usize,
    change_meaning: usize,
    noticed: usize,
    only_warn: usize,
}

impl Tally {
    fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut tally = Self::default();
        for row in rows {
            tally.edits += 1;
            if !row.is_harmless {
                tally.change_meaning += 1;
                tally.noticed += usize::from(row.outcome.verdict() > Verdict::Pass);
                tally.only_warn += usize::from(row.outcome.verdict() == Verdict::Warn);
            }
        }
        tally
    }

    /// Rounded down, so that a share that falls short never reads as enough.
    fn share(&self) -> String {
        match (self.noticed * 1000).checked_div(self.change_meaning) {
            Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
            None => "-".into(),
        }
    }

    fn print(&self, name: &str) {
        let Self {
            edits,
            change_meaning,
            noticed,
            only_warn,
        } = self;
        let share = self.share();
        println!("| {name} | {edits} | {change_meaning} | {noticed} | {share} | {only_warn} |");
    }
}

pub fn is_enough(rows: &[Row]) -> bool {
    let tally = Tally::of(rows);
    tally.noticed * 100 >= tally.change_meaning * LEAST_PERCENT
}

/// `rows` are sorted by dialect and path.
pub fn print(way: Way, rows: &[Row], verbose: bool) {
    if verbose {
        print_list(&format!("Every edit, {way}"), rows, |_| true);
    }
    print_list(&format!("Survivors, {way}"), rows, |row| {
        !row.is_harmless && row.outcome.verdict() == Verdict::Pass
    });
    print_list(&format!("Harmless, yet fail a {way} run"), rows, |row| {
        row.is_harmless && row.outcome.verdict() > Verdict::Warn
    });

    println!("\n| {way} | Edits | Change meaning | Noticed | Share | Only as a warning |");
    println!("|---|--:|--:|--:|--:|--:|");
    for of_dialect in rows.chunk_by(|one, other| one.dialect == other.dialect) {
        Tally::of(of_dialect).print(&of_dialect[0].dialect.to_string());
    }
    Tally::of(rows).print("all");
}

/// Edits at one path that came out alike share a line.
fn print_list(title: &str, rows: &[Row], is_listed: impl Fn(&Row) -> bool) {
    let listed: Vec<&Row> = rows.iter().filter(|row| is_listed(row)).collect();
    println!("\n{title}: {}", listed.len());
    for alike in listed.chunk_by(|one, other| describe(one) == describe(other)) {
        let edits: Vec<String> = alike
            .iter()
            .map(|row| row.mutant.edit.to_string())
            .collect();
        let (place, outcome) = describe(alike[0]);
        println!("  {place}: {}{outcome}", edits.join(", "));
    }
}

fn describe(row: &Row) -> (String, String) {
    let place = format!("{} {}", row.dialect, row.mutant.target);
    let mut outcome = String::new();
    if row.is_harmless {
        outcome.push_str(" (harmless)");
    }
    if let Outcome::Noticed { check, verdict } = &row.outcome {
        outcome.push_str(&format!(" -> {verdict} {check}"));
    }
    (place, outcome)
}
