//! The heading of every report says what a filter left out.

use std::fs;

use loopproof_reports::Verdict::{Fail, Pass, Skipped};
use loopproof_reports::folder::Folder;
use loopproof_reports::{CheckResult, FILTERED_OUT, Gate, Layer, Run, Skip, join, terminal};
use tempfile::tempdir;

use crate::support::{assert_contains, check, layer, run_of_layers};

const PINNED: &str = "the way to send the key is pinned";

fn left_out(id: &str, why: &str) -> CheckResult {
    CheckResult {
        summary: why.into(),
        skip: Some(Skip::LeftOut),
        ..check(id, Skipped)
    }
}

/// A run with the checks `a` and `b` in each layer, filtered to the ids that start with a prefix.
fn run_of_only(prefixes: &[&str]) -> Run {
    let mut layers = Vec::new();
    for name in Layer::ALL {
        let mut checks = Vec::new();
        for id in [format!("{name}/a"), format!("{name}/b")] {
            if prefixes.iter().any(|prefix| id.starts_with(prefix)) {
                checks.push(check(&id, Pass));
            } else {
                checks.push(left_out(&id, FILTERED_OUT));
            }
        }
        layers.push(layer(*name, checks));
    }
    run_of_layers(layers)
}

fn whole_run() -> Run {
    run_of_only(&["entry", "protocol", "loop"])
}

fn with_pinned_auth(mut run: Run) -> Run {
    run.targets[0].layers[0].checks[0] = left_out("entry/a", PINNED);
    run
}

/// The terminal's last line, without its colours and totals.
fn heading(run: &Run) -> String {
    let text = terminal::render(run).unwrap();
    let (heading, _totals) = text.lines().last().unwrap().rsplit_once(" (").unwrap();
    let verdict = run.outcome().to_string().to_uppercase();
    heading.replace(&terminal::paint(run.outcome(), &verdict), &verdict)
}

#[test]
fn whole_layers_are_named_and_other_checks_are_counted() {
    for (prefixes, expected) in [
        (&["entry", "protocol", "loop"][..], "PASS"),
        (
            &["entry"],
            "PASS for entry only: protocol and loop were left out",
        ),
        (
            &["entry", "protocol"],
            "PASS for entry and protocol only: loop was left out",
        ),
        (&["entry/a"], "PASS for 1 of 6 checks: 5 were left out"),
        (
            &["entry", "protocol", "loop/a"],
            "PASS for 5 of 6 checks: 1 was left out",
        ),
    ] {
        assert_eq!(heading(&run_of_only(prefixes)), expected);
    }
}

#[test]
fn every_format_has_the_heading() {
    let out = tempdir().unwrap();
    let folder = Folder::for_new_run(out.path()).unwrap();
    let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap();
    let scope = "for entry only: protocol and loop were left out";

    folder.write(&run_of_only(&["entry"])).unwrap();
    for (file, heading) in [
        ("report.md", format!("## loopproof: ✅ pass {scope}\n")),
        ("report.html", format!("<title>loopproof: pass {scope}<")),
        (
            "report.html",
            format!(r#"<span class="scope">{scope}</span>"#),
        ),
        ("junit.xml", format!(r#""scope" value="pass {scope}""#)),
    ] {
        assert_contains(&read(file), &heading);
    }

    folder.write(&whole_run()).unwrap();
    assert_contains(&read("report.md"), "## loopproof: ✅ pass\n");
    assert_contains(&read("report.html"), "<title>loopproof: pass</title>");
    assert!(!read("junit.xml").contains("scope"));
}

#[test]
fn a_failure_and_a_gate_have_the_heading_too() {
    let mut run = run_of_only(&["entry", "protocol"]);
    run.targets[0].layers[0].checks[0].verdict = Fail;
    run.settle();
    let scope = "for entry and protocol only: loop was left out";
    assert_eq!(heading(&run), format!("FAIL {scope}"));

    run.gate = Some(Gate {
        verdict: Pass,
        reasons: Vec::new(),
    });
    let expected = format!("PASS at the gate {scope}; without the gate, fail");
    assert_eq!(heading(&run), expected);
}

#[test]
fn a_joined_run_is_headed_by_what_no_shard_covered() {
    let entry = run_of_only(&["entry"]);
    let two = join([entry, run_of_only(&["loop"])]).unwrap();
    assert_eq!(
        heading(&two),
        "PASS for entry and loop only: protocol was left out"
    );
    let all = join([two, run_of_only(&["protocol"])]).unwrap();
    assert_eq!(heading(&all), "PASS");
}

#[test]
fn one_targets_checks_do_not_cover_for_anothers() {
    let mut other = run_of_only(&["entry"]);
    other.targets[0].dialect = "interactions".into();
    assert_eq!(
        heading(&join([whole_run(), other]).unwrap()),
        "PASS for the checks that ran: 4 of 6 checks were left out on some targets"
    );
}

#[test]
fn a_check_that_no_filter_left_out_is_listed_with_its_reason_instead() {
    let run = with_pinned_auth(whole_run());
    assert_eq!(heading(&run), "PASS");

    let text = terminal::render(&run).unwrap();
    let line = format!("1 check left out on some dialect: {PINNED}");
    assert_contains(&text, &line);
    assert!(!text.contains("--only"), "{text}");
}

#[test]
fn such_a_check_counts_as_covered_in_whichever_order_shards_are_joined() {
    let entry = with_pinned_auth(run_of_only(&["entry"]));
    let rest = run_of_only(&["protocol", "loop"]);
    for shards in [[entry.clone(), rest.clone()], [rest, entry]] {
        assert_eq!(heading(&join(shards).unwrap()), "PASS");
    }
}
