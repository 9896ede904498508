//! The report folder, which may also hold the user's files.

use std::fs;

use loopproof_reports::Verdict::Pass;
use loopproof_reports::folder::{self, Folder, FolderError, Share};
use loopproof_reports::{Episode, Run};
use tempfile::tempdir;

use crate::support::run;

#[test]
fn only_our_own_files_are_moved() {
    let temporary = tempdir().unwrap();
    let out = temporary.path();
    let folder = Folder::for_new_run(out).unwrap();
    let picture = folder.store(b"picture", "png");
    folder.write(&run(&[("a", Pass)])).unwrap();
    fs::write(out.join("evidence/mine.png"), "mine").unwrap();

    drop(folder);
    Folder::for_new_run(out).unwrap();

    assert!(!out.join("report.json").exists());
    assert!(out.join("evidence/mine.png").exists());
    assert!(out.join("previous/evidence").join(picture).exists());
    assert_eq!(folder::read(&out.join("previous")).unwrap().verdict, Pass);
}

#[test]
fn a_file_of_the_users_with_a_reports_name_is_never_replaced() {
    let out = tempdir().unwrap();
    let notes = out.path().join("report.md");
    fs::write(&notes, "my own notes").unwrap();

    let opened = Folder::for_new_run(out.path());

    assert!(matches!(opened, Err(FolderError::ForeignFile { .. })));
    assert_eq!(fs::read_to_string(&notes).unwrap(), "my own notes");
}

fn run_with_screenshot(name: &str) -> Run {
    let mut run = run(&[("a", Pass)]);
    run.targets[0].layers[0].checks[0].episode = Some(Episode {
        last_screenshot: Some(name.into()),
        ..Episode::default()
    });
    run
}

#[test]
fn a_screenshot_may_be_absent_but_one_that_cannot_be_read_is_reported() {
    let out = tempdir().unwrap();
    let folder = Folder::for_new_run(out.path()).unwrap();
    let name = "lp-0123456789abcdef.png";
    let run = run_with_screenshot(name);
    folder.write(&run).unwrap();

    fs::create_dir(out.path().join("evidence").join(name)).unwrap();
    let written = folder.write(&run);
    assert!(matches!(written, Err(FolderError::EvidenceLost(_))));
}

#[test]
fn a_folder_takes_one_run_at_a_time() {
    let out = tempdir().unwrap();
    let first = Folder::for_new_run(out.path()).unwrap();
    first.write(&run(&[("a", Pass)])).unwrap();

    let second = Folder::for_new_run(out.path());
    assert!(matches!(second, Err(FolderError::InUse { .. })));
    assert!(out.path().join("report.json").exists());
}

#[test]
fn shards_whose_logs_have_one_name_lose_no_line_when_they_are_joined() {
    let root = tempdir().unwrap();
    let sources = ["a", "b"].map(|name| root.path().join(name));
    let mut log = String::new();
    for (source, line) in sources.iter().zip(["first", "second"]) {
        log = Folder::for_new_run(source).unwrap().append(7, line);
    }
    let out = root.path().join("joined");
    Folder::for_stored_run(&out, &run(&[]), &sources, Share::Whole).unwrap();

    let lines = fs::read_to_string(out.join("evidence").join(log)).unwrap();
    assert_eq!(lines, "first\nsecond\n");
}
