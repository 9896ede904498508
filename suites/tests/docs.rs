//! The pages that are made from the code are up to date. `make docs` writes them anew.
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
