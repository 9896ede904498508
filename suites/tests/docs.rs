//! What is kept apart from the checks is up to date with them. `make docs` writes the pages anew.
#![allow(clippy::unwrap_used)]

use std::path::Path;

use loopproof_suites::catalogue::Catalogue;

#[test]
fn the_generated_docs_are_up_to_date() {
    let catalogue = Catalogue::new().unwrap();
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let pages = [
        ("checks.md", catalogue.checks_page()),
        ("faults.md", catalogue.faults_page()),
        ("report.schema.json", loopproof_reports::schema()),
    ];
    for (name, text) in pages {
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(docs.join(name), &text).unwrap();
        }
        let saved = std::fs::read_to_string(docs.join(name)).unwrap();
        assert!(saved == text, "docs/{name} is out of date; run `make docs`");
    }
}

#[test]
fn every_rank_of_harm_is_that_of_some_check() {
    let suite = loopproof_suites::suite(Vec::new()).unwrap();
    for start in loopproof_reports::harm::ranked() {
        let mut ids = suite.checks().map(|check| check.id.as_str());
        assert!(ids.any(|id| id.starts_with(start)), "{start}");
    }
}
