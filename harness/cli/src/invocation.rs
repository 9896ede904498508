//! The command line as it was typed, made fit to be printed in a report and run again.

use anyhow::{Context, Result};
use loopproof_client::secret::Redactor;
use url::Url;

/// What the command for a single check replaces, or has no use for.
const NOT_FOR_ONE_CHECK: &[&str] = &[
    "--only",
    "--case",
    "--cases",
    "--skip",
    "--layer",
    "--dialect",
    "--target",
    "--baseline",
    "--write-baseline",
    "--strict",
    "--out",
];

/// The flags above that take no value.
const SWITCHES: &[&str] = &["--strict"];

/// The command that repeats this run, up to any `--`.
pub fn whole_run(seed: u64) -> Result<String> {
    command_without(&[], seed)
}

/// The same without filters, gate and `--out`, so that a filter for one check can be added.
pub fn for_one_check(seed: u64) -> Result<String> {
    command_without(NOT_FOR_ONE_CHECK, seed)
}

/// Tells the redactor about passwords and tokens in every URL on the command line.
pub fn hide_secrets_in_urls(redactor: &Redactor) {
    for word in arguments() {
        let value = match word.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => value,
            _ => &word,
        };
        if let Ok(url) = Url::parse(value) {
            redactor.add_from_url(&url);
        }
    }
}

/// `words` as a shell would need them.
pub fn quoted(words: &[String]) -> Result<String> {
    shlex::try_join(words.iter().map(String::as_str)).context("cannot quote a word for the shell")
}

fn command_without(dropped_flags: &[&str], seed: u64) -> Result<String> {
    let mut kept = vec!["loopproof".to_owned()];
    let mut words = arguments().take_while(|word| word != "--");
    while let Some(word) = words.next() {
        let flag = word.split_once('=').map_or(word.as_str(), |(flag, _)| flag);
        if flag != "--seed" && !dropped_flags.contains(&flag) {
            kept.push(word);
            continue;
        }
        let value_is_next_word = !word.contains('=') && !SWITCHES.contains(&flag);
        if value_is_next_word {
            words.next();
        }
    }
    Ok(format!("{} --seed {seed}", quoted(&kept)?))
}

fn arguments() -> impl Iterator<Item = String> {
    let words = std::env::args_os().skip(1);
    words.map(|word| word.to_string_lossy().into_owned())
}
