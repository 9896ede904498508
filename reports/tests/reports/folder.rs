//! The report folder, which may also hold the user's files.

use std::fs;

use loopproof_reports::Verdict::Pass;
use loopproof_reports::folder::{self, Folder, FolderError};
use loopproof_reports::{Episode, Run};
use tempfile::tempdir;

use crate::support::run;

#[test]
fn only_our_own_files_are_moved() {
    let temporary = tempdir().unwrap();
    let out = temporary.path();
    let folder = Folder::open(out).unwrap();
    let picture = folder.store(b"picture", "png");
    folder.write(&run(&[("a", Pass)])).unwrap();
    fs::write(out.join("evidence/mine.png"), "mine").unwrap();

    Folder::retire(out).unwrap();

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

    Folder::retire(out.path()).unwrap();
    let opened = Folder::open(out.path());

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
    let folder = Folder::open(out.path()).unwrap();
    let name = "lp-0123456789abcdef.png";
    let run = run_with_screenshot(name);
    folder.write(&run).unwrap();

    fs::create_dir(out.path().join("evidence").join(name)).unwrap();
    let written = folder.write(&run);
    assert!(matches!(written, Err(FolderError::EvidenceLost(_))));
}
