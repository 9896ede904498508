//! Why a check went wrong, in words that are the same with another seed, port or day.

use std::collections::BTreeSet;

use crate::check::CheckResult;
use crate::text::printable;

/// Stands for a number, or for a word with a digit in it, such as a secret or an address.
const ANY_NUMBER: &str = "N";

/// One for the check's summary, and one for each further thing that it found.
pub fn causes_of(check: &CheckResult) -> BTreeSet<String> {
    let mut causes = BTreeSet::new();
    for finding in &check.findings {
        if let Some(trigger) = &finding.trigger {
            causes.insert(in_general(trigger));
        } else if let (Some(class), Some(direction)) = (finding.class, finding.direction) {
            let path = &finding.path;
            causes.insert(in_general(&format!(
                "{path} was {class} in the {direction}"
            )));
        }
    }
    if causes.is_empty() {
        causes.insert(in_general(&check.summary));
    }
    causes
}

/// The first clause, without counts, quoted values and remarks in brackets.
pub fn in_general(summary: &str) -> String {
    let summary = printable(summary);
    let summary = match summary.split_once(" tries, ") {
        Some((count, rest)) if count.starts_with("in ") => rest,
        _ => &summary,
    };
    let clause = summary.split("; ").next().unwrap_or(summary);
    let clause = clause.split(" (").next().unwrap_or(clause);
    let clause = clause.split(['"', '{']).next().unwrap_or(clause);

    let is_in_a_word = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
    let mut general = String::new();
    for piece in clause.split_inclusive(|letter| !is_in_a_word(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_a_word(letter));
        let varies = word.contains(|letter: char| letter.is_ascii_digit());
        if varies && !general.ends_with("HTTP ") {
            general += ANY_NUMBER;
            general += &piece[word.len()..];
        } else {
            general += piece;
        }
    }
    general.trim_end_matches([' ', ':', ',']).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_seed_or_a_port_decides_is_left_out_and_a_status_stays() {
        for (summary, general) in [
            (
                "in 3 of 9 tries, no secret came (4 tries)",
                "no secret came",
            ),
            (
                "`x` must be a number, not \"839\"",
                "`x` must be a number, not",
            ),
            ("parts[12].text was lost", "parts[N].text was lost"),
            (
                "HTTP 502: no host 10.0.0.1:81; sorry",
                "HTTP 502: no host N.N.N.N:N",
            ),
        ] {
            assert_eq!(in_general(summary), general);
        }
    }
}
