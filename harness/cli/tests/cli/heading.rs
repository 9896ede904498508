//! The heading of a real run says what a filter left out, and only that.

use crate::support::{BINARY, Mock, PASSED, Workspace};

#[test]
fn a_filtered_run_says_so_and_again_when_it_is_read_back() {
    let workspace = Workspace::new();
    let heading = "PASS for entry only: protocol and loop were left out (";
    workspace
        .run("run --layer entry --dialect interactions --out r")
        .exits(PASSED)
        .says(heading);
    workspace.run("report r").exits(PASSED).says(heading);

    workspace
        .run("run --only entry/model/answers")
        .exits(PASSED)
        .says("PASS for 1 of ");
}

#[test]
fn a_filtered_agent_run_says_so() {
    Workspace::new()
        .run(&format!("agent --layer protocol -- {BINARY} drive"))
        .exits(PASSED)
        .says("PASS for protocol only: loop was left out (");
}

#[test]
fn shards_that_cover_everything_get_the_plain_heading_even_with_a_pinned_auth() {
    let workspace = Workspace::new();
    let mock = Mock::correct();
    for shard in ["--layer entry --out a", "--skip entry --out b"] {
        workspace
            .run(&mock.run_with(&format!("--auth query {shard}")))
            .exits(PASSED)
            .says("PASS for ");
    }
    workspace
        .run("report a b")
        .exits(PASSED)
        .says("PASS (")
        .says("1 check left out on some dialect: ")
        .never_says("--only or --skip");
}
