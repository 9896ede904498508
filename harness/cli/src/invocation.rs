//! The command line as it was typed, made fit to be printed in a report and run again.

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

/// What tells of other targets than the one in hand.
const OF_OTHER_TARGETS: &[&str] = &[
    "--config",
    "--reference-url",
    "--reference-key-env",
    "--reference-model",
];

/// The flags above that take no value.
const SWITCHES: &[&str] = &["--strict"];
/// The flags whose URL may hold a key. Without it there, the key is read from its variable.
const ENDPOINT_URLS: &[&str] = &["--url", "--reference-url"];

/// The words of a command. [`Redactor::command`] makes a line of them, once it knows every secret.
pub type Words = Vec<String>;

/// The command that repeats this run, up to any `--`.
pub fn whole_run(seed: u64) -> Words {
    command_without(&[], seed)
}

/// The same without filters, gate and `--out`, so that a filter for one check can be added.
pub fn for_one_check(seed: u64) -> Words {
    command_without(NOT_FOR_ONE_CHECK, seed)
}

/// The same without a config or a reference. What a config said has yet to be added.
pub fn standalone(seed: u64) -> Words {
    command_without(&[NOT_FOR_ONE_CHECK, OF_OTHER_TARGETS].concat(), seed)
}

/// Tells the redactor about passwords and tokens in every URL on the command line. Those of
/// an endpoint are told again when it is set up, as keys that it must not repeat.
pub fn hide_secrets_in_urls(redactor: &Redactor) {
    for word in arguments() {
        let value = match word.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => value,
            _ => &word,
        };
        if let Ok(url) = Url::parse(value) {
            redactor.add_from_page(&url);
        }
    }
}

/// Tells the redactor about the secrets in another program's `--name value` and `name=value`.
pub fn hide_secrets_in_command(words: &[String], redactor: &Redactor) {
    let mut flag = "";
    for word in words {
        match word.split_once('=') {
            Some((name, value)) if !name.contains("://") => redactor.add_from_value(name, value),
            // A path or a script may look random, so only a flag's value is judged.
            _ if !flag.is_empty() && !word.starts_with('-') => redactor.add_from_value(flag, word),
            _ => {}
        }
        flag = word.strip_prefix("--").unwrap_or("");
    }
}

fn command_without(dropped_flags: &[&str], seed: u64) -> Words {
    let mut kept = vec!["loopproof".to_owned()];
    let mut words = arguments().take_while(|word| word != "--");
    while let Some(word) = words.next() {
        let (flag, joined_value) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None => (word.as_str(), None),
        };
        let is_dropped = flag == "--seed" || dropped_flags.contains(&flag);
        if ENDPOINT_URLS.contains(&flag) && !is_dropped {
            kept.push(flag.to_owned());
            kept.extend(joined_value.or_else(|| words.next()).map(without_key));
        } else if !is_dropped {
            kept.push(word);
        } else if joined_value.is_none() && !SWITCHES.contains(&flag) {
            words.next();
        }
    }
    kept.extend(["--seed".to_owned(), seed.to_string()]);
    kept
}

fn without_key(url: String) -> String {
    let Some((start, query)) = url.split_once('?') else {
        return url;
    };
    let mut parameters: Vec<&str> = query.split('&').collect();
    parameters.retain(|parameter| !parameter.starts_with("key="));
    if parameters.is_empty() {
        return start.to_owned();
    }
    format!("{start}?{}", parameters.join("&"))
}

fn arguments() -> impl Iterator<Item = String> {
    let words = std::env::args_os().skip(1);
    words.map(|word| word.to_string_lossy().into_owned())
}
