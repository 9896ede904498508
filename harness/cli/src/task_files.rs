//! Finds the task files that a command names, and reads the address of their site.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use url::Url;

/// A folder stands for the `.toml` files in it, in the order of their names.
pub fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let name = path.display();
        let found = files_in(path).with_context(|| format!("cannot read {name}"))?;
        ensure!(!found.is_empty(), "{name} holds no .toml file");
        files.extend(found);
    }
    Ok(files)
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // Editors and archives leave hidden copies.
        if name.ends_with(".toml") && !name.starts_with('.') {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// The message does not quote the text, which may hold a password.
pub fn site_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("the site's URL must begin with http:// or https://")
}
