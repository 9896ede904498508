//! `loopproof.toml`: several targets, with keys only as the names of variables.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};

use loopproof_core::address::Address;
use loopproof_core::agent::Budgets;
use loopproof_core::dialect::Dialect;
use loopproof_core::guard::Viewport;
use loopproof_core::route::{Auth, ResultForm, Spelling};
use loopproof_reports::Layer;
use loopproof_reports::toml_file::{FileError, TomlFile};
use serde::Deserialize;
use toml::Spanned;

use crate::args::{EndpointArgs, address};
use crate::endpoint::check_variable_name;

pub const TEMPLATE: &str = include_str!("../loopproof.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<Spanned<u32>>,
    pub run: RunDefaults,
    pub props: Props,
    #[serde(rename = "target")]
    pub targets: Vec<Target>,
}

/// A flag on the command line overrides its setting here.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunDefaults {
    pub layers: Vec<Layer>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub tasks: Vec<PathBuf>,
    pub thorough: bool,
    pub repeat: Option<NonZeroU16>,
    pub jobs: Option<NonZeroU16>,
    pub max_requests: Option<u64>,
    pub max_tokens: Option<u64>,
    pub timeout: Option<NonZeroU32>,
    pub baseline: Option<PathBuf>,
    pub strict: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Props {
    pub viewport: Option<Viewport>,
    pub budgets: Option<Spanned<Budgets>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub name: Spanned<String>,
    url: Spanned<String>,
    model: String,
    /// Never a default: a key goes only to the host that it was named for.
    key_env: Spanned<String>,
    #[serde(default)]
    pub dialects: Vec<Dialect>,
    upstream: Option<Spanned<String>>,
    #[serde(default)]
    pub reference: bool,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    header_env: BTreeMap<String, Spanned<String>>,
    extra_body: Option<serde_json::Map<String, serde_json::Value>>,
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
        if let Some(version) = config
            .version
            .as_ref()
            .filter(|version| *version.get_ref() != 1)
        {
            return Err(file.error_at(version.span(), "this release reads version 1"));
        }
        if let Some(budgets) = &config.props.budgets {
            budgets
                .get_ref()
                .validate()
                .map_err(|why| file.error_at(budgets.span(), &why.to_string()))?;
        }
        for (at, target) in config.targets.iter().enumerate() {
            let earlier = &config.targets[..at];
            if target.name.get_ref().trim().is_empty() {
                return Err(file.error_at(target.name.span(), "a target needs a name"));
            }
            if earlier.iter().any(|other| other.name == target.name) {
                return Err(file.error_at(target.name.span(), "two targets have this name"));
            }
            if target.reference && earlier.iter().any(|other| other.reference) {
                return Err(
                    file.error_at(target.name.span(), "only one target can be the reference")
                );
            }
            target.validate(&file)?;
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        config
            .run
            .tasks
            .iter_mut()
            .chain(&mut config.run.baseline)
            .for_each(|file| *file = folder.join(&file));
        Ok(config)
    }
}

impl Target {
    fn validate(&self, file: &TomlFile) -> Result<(), FileError> {
        if Address::parse(self.url.get_ref())
            .map_err(|why| file.error_at(self.url.span(), &why))?
            .key
            .is_some()
        {
            return Err(file.error_at(
                self.url.span(),
                "the URL holds a key; put it in the variable that key_env names",
            ));
        }
        for variable in self.header_env.values().chain([&self.key_env]) {
            check_variable_name(variable.get_ref())
                .map_err(|why| file.error_at(variable.span(), why))?;
        }
        self.upstream.iter().try_for_each(|upstream| {
            address(upstream.get_ref())
                .map(drop)
                .map_err(|why| file.error_at(upstream.span(), &why))
        })
    }

    pub fn as_args(&self) -> EndpointArgs {
        EndpointArgs {
            url: Some(self.url.get_ref().clone()),
            model: Some(self.model.clone()),
            key_env: Some(self.key_env.get_ref().clone()),
            upstream: self
                .upstream
                .as_ref()
                .and_then(|upstream| address(upstream.get_ref()).ok()),
            name: Some(self.name.get_ref().clone()),
            headers: self
                .headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}"))
                .collect(),
            secret_headers: self
                .header_env
                .iter()
                .map(|(name, variable)| format!("{name}: {}", variable.get_ref()))
                .collect(),
            extra_body: self
                .extra_body
                .as_ref()
                .map(|fields| serde_json::json!(fields).to_string()),
            auth: self.auth,
            tool_spelling: self.tool_spelling,
            result_form: self.result_form,
            allow_http: self.allow_http,
        }
    }
}
