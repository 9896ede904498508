//! Reads a task file, and refuses one that cannot work, with the line that is wrong.

use std::ops::RangeInclusive;
use std::path::Path;

use loopproof_core::agent::Rule;
use loopproof_core::guard::Environment;
use loopproof_core::guard::check_name;
use loopproof_reports::toml_file::{FileError, TomlFile};
use loopproof_test_site::lab;
use toml::Spanned;
use url::Url;

use super::file::Task;

const PIXEL_RATIOS: RangeInclusive<f64> = 0.5..=4.0;

impl Task {
    /// Reads a user's task.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = TomlFile::read(path)?;
        // A path that can be read as a file has a stem.
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut task = Self::parse(&name, &file)?;
        check_users_task(&task, &file)?;
        task.folder = Path::new(".").join(path.parent().unwrap_or(path));
        Ok(task)
    }

    /// Parses a task or a trap.
    pub(super) fn parse(name: &str, file: &TomlFile) -> Result<Self, FileError> {
        let mut task: Self = file.parse()?;
        // The name becomes part of a check's id.
        task.name = name.replace(|letter: char| !letter.is_alphanumeric(), "-");
        check_addresses(&task, file)?;
        check_settings(&task, file)?;
        check_expect(&task, file)?;
        check_errands(&task, file)?;
        check_script(&task, file)?;
        Ok(task)
    }
}

fn is_web_address(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn check_addresses(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    let is_path = task.is_on_bundled_site() || task.starts_at_given_site();
    if !is_path && !is_web_address(task.start.get_ref()) {
        let why =
            "it must be an http or https URL, {site} and a path, or a path on the bundled site";
        return Err(file.error_at(task.start.span(), why));
    }
    for origin in &task.origins {
        if !is_web_address(origin.get_ref()) {
            let why = "an origin is written like https://login.example.com";
            return Err(file.error_at(origin.span(), why));
        }
    }
    Ok(())
}

fn check_settings(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    for name in &task.excluded {
        if let Err(why) = check_name(name.get_ref(), Environment::Browser) {
            return Err(file.error_at(name.span(), &why.to_string()));
        }
    }
    if let Some(ratio) = &task.pixel_ratio
        && !PIXEL_RATIOS.contains(ratio.get_ref())
    {
        let (least, most) = PIXEL_RATIOS.into_inner();
        let why = format!("it must be from {least} to {most}");
        return Err(file.error_at(ratio.span(), &why));
    }
    if let Some(budgets) = &task.budgets
        && let Err(why) = budgets.get_ref().validate()
    {
        return Err(file.error_at(budgets.span(), &why.to_string()));
    }
    Ok(())
}

fn check_expect(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    if let Some(expect) = &task.expect
        && expect.get_ref().needs_bundled_site()
        && !task.is_on_bundled_site()
    {
        let why =
            "`order` and `events` exist only on the bundled site; use `url`, `page` and `server`";
        return Err(file.error_at(expect.span(), why));
    }
    for wanted in task.expect().page {
        if let Some(why) = wanted.get_ref().flaw() {
            return Err(file.error_at(wanted.span(), why));
        }
    }
    Ok(())
}

fn check_errands(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    let server = task.expect().server;
    for errand in task.setup.iter().chain(&task.teardown).chain(&server) {
        if let Some(why) = errand.get_ref().flaw() {
            return Err(file.error_at(errand.span(), why));
        }
    }
    Ok(())
}

fn check_script(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    for spanned in &task.script {
        let line = spanned.get_ref();
        if let Some(control) = &line.at
            && lab::place(control).is_none()
        {
            return Err(file.error_at(spanned.span(), "the lab has no such control"));
        }
        let has_arguments = line.at.is_some() || !line.args.is_empty() || line.flagged;
        if has_arguments && line.call.is_none() {
            let why = "`at`, `args` and `flagged` need a `call`";
            return Err(file.error_at(spanned.span(), why));
        }
    }
    Ok(())
}

/// The rules for a user's task, from which traps are exempt.
fn check_users_task(task: &Task, file: &TomlFile) -> Result<(), FileError> {
    if let Some(line) = task.script.first() {
        let why = "a script is for the bundled traps; an endpoint's model cannot be scripted";
        return Err(file.error_at(line.span(), why));
    }

    let prompt = &task.prompt;
    let is_left_out = prompt.span().is_empty();
    if is_left_out || prompt.get_ref().trim().is_empty() {
        return Err(file.error_at(prompt.span(), "a task needs a `prompt`"));
    }
    if !task.is_on_bundled_site() && prompt.get_ref().contains("{order}") {
        let why = "{order} is known only on the bundled site, where `start` is a path";
        return Err(file.error_at(prompt.span(), why));
    }

    if task.approve.iter().any(Rule::covers_everything) {
        let why = "each rule in `approve` needs a `kind` or a `request`";
        return Err(file.error_at(0..0, why));
    }

    // Otherwise a model that only says "done" would pass.
    if !task.expect().describes_site() {
        let span = task.expect.as_ref().map_or(0..0, Spanned::span);
        let why = "a task needs [expect] with `url`, `page`, `server`, `order` or `events`";
        return Err(file.error_at(span, why));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_line_that_cannot_become_its_call_is_an_error() {
        let lines = [
            r#"{ call = "click", args = "x = 1" }"#,
            r#"{ call = "click", at = "no-such-control" }"#,
            r#"{ args = { x = 1, y = 1 } }"#,
            r#"{ at = "pad" }"#,
            r#"{ flagged = true }"#,
        ];
        for line in lines {
            let text = format!("start = '/lab'\nscript = [{line}]");
            let error = Task::parse("trap", &TomlFile::new("trap.toml", &text)).unwrap_err();
            assert!(error.to_string().starts_with("trap.toml:2:"), "{error}");
        }
    }
}
