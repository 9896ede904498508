//! `loopproof.toml`: several targets, with keys only as the names of variables.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use anyhow::Result;
use loopproof_client::Address;
use loopproof_core::agent::Budgets;
use loopproof_core::guard::Viewport;
use loopproof_reports::Layer;
use loopproof_reports::toml_file::{FileError, TomlFile};
use loopproof_wire::dialect::Dialect;
use loopproof_wire::dialect::{Auth, ResultForm, Spelling};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use crate::args::{EndpointArgs, address};
use crate::endpoint::check_variable_name;

/// What `loopproof init` writes.
pub const TEMPLATE: &str = include_str!("../loopproof.toml");

const VERSION: u32 = 1;

/// The whole file. A `Spanned` value remembers its place, so that an error can name its line.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<Spanned<u32>>,
    pub run: RunDefaults,
    pub props: PropsConfig,
    #[serde(rename = "target")]
    pub targets: Vec<TargetConfig>,
}

/// `[run]`. A flag on the command line overrides its setting here.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunDefaults {
    pub layers: Vec<Layer>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub tasks: Vec<PathBuf>,
    pub thorough: bool,
    pub repeat: Option<NonZeroU16>,
    pub cases: Option<u32>,
    pub jobs: Option<NonZeroU16>,
    pub max_requests: Option<u64>,
    pub max_tokens: Option<u64>,
    /// In seconds.
    pub timeout: Option<NonZeroU32>,
    pub baseline: Option<PathBuf>,
    pub strict: bool,
}

/// `[props]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PropsConfig {
    pub viewport: Option<Viewport>,
    pub budgets: Option<Spanned<Budgets>>,
}

/// One `[[target]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TargetConfig {
    name: Spanned<String>,
    url: Spanned<String>,
    model: String,
    /// Has no default, so that a key goes only to the host that it was named for.
    key_env: Option<Spanned<String>>,
    rpm: Option<NonZeroU32>,
    /// Empty for every dialect on offer.
    #[serde(default)]
    pub dialects: Vec<Dialect>,
    upstream: Option<Spanned<String>>,
    #[serde(default)]
    pub reference: bool,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    header_env: BTreeMap<String, Spanned<String>>,
    extra_body: Option<Map<String, Value>>,
    auth: Option<Auth>,
    tool_spelling: Option<Spelling>,
    result_form: Option<ResultForm>,
    #[serde(default)]
    allow_http: bool,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = TomlFile::read(path)?;
        let mut config: Self = file.parse()?;
        config.validate(&file)?;
        if let Some(folder) = path.parent() {
            config.run.start_paths_from(folder);
        }
        Ok(config)
    }

    pub fn has_target(&self, name: &str) -> bool {
        self.targets.iter().any(|target| target.name() == name)
    }

    fn validate(&self, file: &TomlFile) -> Result<(), FileError> {
        if let Some(version) = &self.version
            && *version.get_ref() != VERSION
        {
            let why = format!("this release reads version {VERSION}");
            return Err(invalid(file, version, why));
        }
        if let Some(budgets) = &self.props.budgets
            && let Err(why) = budgets.get_ref().validate()
        {
            return Err(invalid(file, budgets, why));
        }
        for (position, target) in self.targets.iter().enumerate() {
            if let Some(why) = target.clash_with(&self.targets[..position]) {
                return Err(invalid(file, &target.name, why));
            }
            target.validate(file)?;
        }
        Ok(())
    }
}

impl RunDefaults {
    /// The flags for those settings that one check needs to come out the same.
    pub fn to_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for task in &self.tasks {
            words.extend(["--task".into(), task.to_string_lossy().into_owned()]);
        }
        if let Some(repeat) = self.repeat {
            words.extend(["--repeat".into(), repeat.to_string()]);
        }
        if let Some(timeout) = self.timeout {
            words.extend(["--timeout".into(), timeout.to_string()]);
        }
        if self.thorough {
            words.push("--thorough".into());
        }
        words
    }

    fn start_paths_from(&mut self, folder: &Path) {
        for task in &mut self.tasks {
            *task = folder.join(&task);
        }
        if let Some(baseline) = &mut self.baseline {
            *baseline = folder.join(&baseline);
        }
    }
}

impl TargetConfig {
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    /// The flags that would say the same, so that both are resolved by the same code.
    pub fn to_args(&self) -> Result<EndpointArgs> {
        let mut args = EndpointArgs {
            url: Some(self.url.get_ref().clone()),
            model: Some(self.model.clone()),
            key_env: self.key_env.clone().map(Spanned::into_inner),
            rpm: self.rpm,
            name: Some(self.name().to_owned()),
            auth: self.auth,
            tool_spelling: self.tool_spelling,
            result_form: self.result_form,
            allow_http: self.allow_http,
            ..EndpointArgs::default()
        };
        if let Some(upstream) = &self.upstream {
            args.upstream = Some(address(upstream.get_ref())?);
        }
        for (name, value) in &self.headers {
            args.headers.push(format!("{name}: {value}"));
        }
        for (name, variable) in &self.header_env {
            let variable = variable.get_ref();
            args.secret_headers.push(format!("{name}: {variable}"));
        }
        if let Some(fields) = &self.extra_body {
            args.extra_body = Some(serde_json::to_string(fields)?);
        }
        Ok(args)
    }

    fn clash_with(&self, earlier: &[Self]) -> Option<&'static str> {
        if earlier.iter().any(|other| other.name() == self.name()) {
            return Some("two targets have this name");
        }
        if self.reference && earlier.iter().any(|other| other.reference) {
            return Some("only one target can be the reference");
        }
        None
    }

    fn validate(&self, file: &TomlFile) -> Result<(), FileError> {
        if self.name().trim().is_empty() {
            return Err(invalid(file, &self.name, "a target needs a name"));
        }
        let url =
            Address::parse(self.url.get_ref()).map_err(|why| invalid(file, &self.url, why))?;
        if url.key.is_some() {
            let why = "the URL holds a key; put it in the variable that key_env names";
            return Err(invalid(file, &self.url, why));
        }
        if self.key_env.is_none() && self.auth != Some(Auth::None) {
            let why = "the target needs `key_env`, or `auth = \"none\"` if it has no keys";
            return Err(invalid(file, &self.name, why));
        }
        for variable in self.header_env.values().chain(&self.key_env) {
            check_variable_name(variable.get_ref()).map_err(|why| invalid(file, variable, why))?;
        }
        if let Some(upstream) = &self.upstream {
            address(upstream.get_ref()).map_err(|why| invalid(file, upstream, why))?;
        }
        Ok(())
    }
}

fn invalid<T>(file: &TomlFile, value: &Spanned<T>, why: impl Display) -> FileError {
    file.error_at(value.span(), &why.to_string())
}
