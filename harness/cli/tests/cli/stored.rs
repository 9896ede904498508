//! `report` and `compare`: no false green, no lost run, and a copy for one vendor.

use std::fs;

use crate::support::{FAILED, Mock, PASSED, USAGE, Workspace, check};

const DETECTION: &str = "protocol/tool/injection-detection";
const SOME: &str = "--only entry/model,protocol/tool";

fn faulty() -> Mock {
    Mock::with_faults(&["injection-detection-dropped"])
}

/// A workspace whose folder `R` holds a failing run.
fn with_failing_run() -> Workspace {
    let workspace = Workspace::new();
    let command = faulty_run(&workspace, "--out R");
    assert!(command.contains("FAIL"), "{command}");
    workspace
}

fn faulty_run(workspace: &Workspace, flags: &str) -> String {
    let mock = faulty();
    workspace
        .run(&mock.run_with(&format!("{SOME} {flags}")))
        .text
}

#[test]
fn shards_must_cover_the_baseline() {
    let workspace = Workspace::new();
    let mock = Mock::correct();
    for flags in [
        &format!("{SOME} --write-baseline b.toml"),
        "--only entry/model --baseline b.toml --out entry",
        "--only protocol/tool,protocol/action --out protocol",
    ] {
        workspace.run(&mock.run_with(flags)).exits(PASSED);
    }
    workspace
        .run("report entry --baseline b.toml")
        .exits(FAILED)
        .says("no shard covered")
        .says(DETECTION);
    workspace
        .run("report entry protocol --baseline b.toml")
        .exits(PASSED);
}

#[test]
fn writing_a_baseline_leaves_the_stored_run_as_red_as_it_was() {
    let workspace = with_failing_run();
    let before = workspace.files("R");
    workspace
        .run("report R --write-baseline b.toml")
        .exits(PASSED);
    assert!(workspace.files("R") == before);
    workspace.run("report R").exits(FAILED);
}

#[test]
fn a_report_is_never_written_over_a_run_that_it_reads() {
    let workspace = with_failing_run();
    faulty_run(&workspace, "--out R");
    fs::copy(
        workspace.path("R/previous/report.json"),
        workspace.path("R/old.json"),
    )
    .unwrap();
    std::os::unix::fs::symlink(workspace.path("R/previous"), workspace.path("link")).unwrap();
    let before = workspace.files("R");

    for sources in [
        "R/previous",
        "link/report.json",
        "R/old.json",
        "R R/previous",
    ] {
        workspace
            .run(&format!("report {sources} --out R"))
            .exits(USAGE)
            .says("would replace");
        assert!(workspace.files("R") == before, "{sources}");
    }
}

#[test]
fn a_page_is_not_blanked_when_its_evidence_is_gone() {
    let workspace = Workspace::new();
    workspace
        .run("run --dialect openai-chat --only loop/task/order-note --out R")
        .exits(PASSED);
    fs::remove_dir_all(workspace.path("R/evidence")).unwrap();
    let page = workspace.read("R/report.html");

    workspace
        .run("report R")
        .exits(USAGE)
        .says("under evidence/");
    assert!(workspace.read("R/report.html") == page);
    workspace
        .run("report R --out again")
        .exits(PASSED)
        .says("The evidence lacks");
}

#[test]
fn a_vendors_copy_has_no_trace_of_the_other_targets_and_its_commands_work() {
    let workspace = Workspace::new();
    let (vendor, rival) = (faulty(), Mock::correct());
    let mut config = format!("run.only = ['{DETECTION}', 'loop/task/order-note']\n");
    for (name, mock) in [("vendor", &vendor), ("rival", &rival)] {
        config += &format!(
            "[[target]]
            name = '{name}'
            url = '{}'
            model = 'gemini-3.8-flash'
            key_env = 'LOOPPROOF_API_KEY'
            dialects = ['generate-content']\n",
            mock.url
        );
    }
    workspace.write("vendor-or-rival.toml", &config);
    workspace
        .run("run --config vendor-or-rival.toml --target vendor,rival --out R")
        .exits(FAILED)
        .says("vendor: Do not use it");

    workspace
        .run("report R --target vendor --out V")
        .exits(FAILED);
    workspace.assert_nowhere("V", "rival");
    workspace.assert_nowhere("V", &rival.url.replace("http://", ""));
    assert!(workspace.read("V/report.html").contains("data:image/"));
    let copy = workspace.report("V");
    let rerun = check(&copy, DETECTION)["remedy"]["rerun"].as_str().unwrap();
    Workspace::new()
        .paste(rerun, &[])
        .exits(FAILED)
        .says(DETECTION);

    workspace
        .run("report R --target rival --out V")
        .exits(USAGE);
    workspace
        .run("report R --target vendor --out R")
        .exits(USAGE);
    workspace
        .run("report R --target vender --out W")
        .exits(USAGE)
        .says("did you mean `vendor`?");

    workspace
        .run("compare rival vendor --out R")
        .exits(FAILED)
        .says("Comparison: R/compare.html");
    assert!(workspace.read("R/compare.md").contains(DETECTION));
}
