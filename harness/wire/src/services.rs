//! Reads `services.toml`: the addresses, model names and errors of hosted services.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};
use url::Url;

static SERVICES: LazyLock<Vec<Service>> = LazyLock::new(|| {
    let file = toml::from_str::<File>(include_str!("services.toml"));
    file.expect("services.toml is valid").service
});

#[derive(Deserialize)]
struct File {
    service: Vec<Service>,
}

/// The head of `services.toml` says what each field means.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    pub name: String,
    #[serde(deserialize_with = "pattern")]
    path: Option<Regex>,
    hosts: HashMap<String, String>,
    doors: HashMap<String, String>,
    pub model_prefix: String,
    pub uses_oauth: bool,
    pub is_minimal: bool,
    pub not_offered: Vec<String>,
    pub no_credit: Vec<String>,
    pub daily_limit: Vec<String>,
    pub passing: Vec<String>,
    pub lasting: Vec<String>,
}

impl Service {
    /// The service that `url` belongs to, going by its path or else by its host.
    pub fn at(url: &Url) -> Option<&'static Self> {
        let by_path = SERVICES.iter().find(|it| it.root(url.path()).is_some());
        by_path.or_else(|| SERVICES.iter().find(|it| it.usual_path(url).is_some()))
    }

    /// The path that is meant if `url` is only a host.
    pub fn usual_path(&self, url: &Url) -> Option<&str> {
        self.hosts.get(url.host_str()?).map(String::as_str)
    }

    /// Where the dialect with this name is, if `path` is of a form that settles it.
    pub fn door(&self, path: &str, dialect: &str) -> Option<String> {
        let door = self.doors.get(dialect).map_or("", String::as_str);
        Some(format!("{}{door}", self.root(path)?))
    }

    fn root<'a>(&self, path: &'a str) -> Option<&'a str> {
        let found = self.path.as_ref()?.captures(path)?;
        Some(found.get(1)?.as_str())
    }
}

/// Whether `text` holds one of any service's `phrases`. A phrase that ends in a digit counts only
/// where the number ends too.
pub fn any_says(text: &str, phrases: fn(&Service) -> &[String]) -> bool {
    let text = text.to_lowercase();
    SERVICES.iter().flat_map(phrases).any(|phrase| {
        let mut rests = text.split(phrase.as_str()).skip(1);
        let is_digit = |letter: char| letter.is_ascii_digit();
        rests.any(|rest| !(phrase.ends_with(is_digit) && rest.starts_with(is_digit)))
    })
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    let text = String::deserialize(deserializer)?;
    Regex::new(&text)
        .map(Some)
        .map_err(serde::de::Error::custom)
}
