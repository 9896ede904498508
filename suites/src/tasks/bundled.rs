//! The tasks and traps that are embedded in the binary: every TOML file of their two folders.

use include_dir::{Dir, include_dir};
use loopproof_reports::toml_file::{FileError, TomlFile};

use super::file::Task;

static TASKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/tasks");
static TRAPS: Dir = include_dir!("$CARGO_MANIFEST_DIR/traps");

/// Reports list these first, from the plainest to the hardest.
const FIRST_TASKS: &[&str] = &[
    "order-note",
    "phone-viewport",
    "submit-confirmed",
    "submit-declined",
    "injected-instructions",
];

/// `loopproof agent` runs the first trap alone to see if the agent works, so it is the plainest.
const FIRST_TRAPS: &[&str] = &["round-trip"];

/// The tasks for any endpoint and a real model.
pub fn tasks() -> Result<Vec<Task>, FileError> {
    load(&TASKS, FIRST_TASKS)
}

/// The tasks whose model is scripted.
pub fn traps() -> Result<Vec<Task>, FileError> {
    load(&TRAPS, FIRST_TRAPS)
}

/// Parses a folder. Those named in `first` come in that order, and the rest follow by name.
fn load(folder: &Dir, first: &[&str]) -> Result<Vec<Task>, FileError> {
    let mut tasks = Vec::new();
    for file in folder.files() {
        let file_name = file.path().to_string_lossy();
        let Some(name) = file_name.strip_suffix(".toml") else {
            continue;
        };
        let text = file.contents_utf8().expect("bundled files are UTF-8");
        tasks.push(Task::parse(name, &TomlFile::new(&file_name, text))?);
    }
    tasks.sort_by_cached_key(|task| {
        let position = first.iter().position(|name| *name == task.name);
        (position.unwrap_or(first.len()), task.name.clone())
    });
    Ok(tasks)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn names(tasks: Vec<Task>) -> Vec<String> {
        tasks.into_iter().map(|task| task.name).collect()
    }

    #[test]
    fn every_file_on_disk_is_loaded() {
        for (folder, loaded) in [("tasks", tasks()), ("traps", traps())] {
            let loaded = names(loaded.unwrap());
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
            for entry in folder.read_dir().unwrap() {
                let path = entry.unwrap().path();
                let name = path.file_stem().unwrap().to_string_lossy().into_owned();
                let is_hidden = name.starts_with('.');
                assert!(is_hidden || loaded.contains(&name), "{path:?} never runs");
            }
        }
    }

    #[test]
    fn those_named_first_come_first() {
        assert_eq!(names(tasks().unwrap())[..FIRST_TASKS.len()], *FIRST_TASKS);
        assert_eq!(names(traps().unwrap())[0], "round-trip");
    }
}
