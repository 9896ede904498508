//! The command line as typed, made fit to be run again.

/// The arguments before any `--`, without the `dropped` flags and with the seed.
pub fn repeatable(seed: u64, dropped: &[&str]) -> String {
    let mut words = vec!["loopproof".to_owned()];
    let mut given = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .take_while(|word| word != "--");
    while let Some(word) = given.next() {
        let (flag, has_value) = word
            .split_once('=')
            .map_or((word.as_str(), false), |(flag, _)| (flag, true));
        match flag == "--seed" || dropped.contains(&flag) {
            true if !has_value && flag != "--strict" => drop(given.next()),
            true => {}
            false => words.push(word),
        }
    }
    format!("{} --seed {seed}", quoted(&words))
}

/// What the command for a single check replaces, or has no use for.
pub const NOT_FOR_ONE_CHECK: &[&str] = &[
    "--only",
    "--skip",
    "--layer",
    "--dialect",
    "--target",
    "--baseline",
    "--write-baseline",
    "--strict",
    "--out",
];

pub fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
