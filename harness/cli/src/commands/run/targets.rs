//! Turns the flags and the config into the targets of a run.

use std::path::Path;

use anyhow::{Context, Result, bail};
use loopproof_client::Endpoint;
use loopproof_client::secret::Redactor;
use loopproof_mock_server::DEFAULT_MODEL;
use loopproof_reports::text::suggestion;
use loopproof_suites::run::{Place, TargetSpec};
use loopproof_wire::dialect::Dialect;

use super::{fallback, settings};
use crate::args::{DEFAULT_CONFIG, EndpointArgs, RunArgs};
use crate::config::{Config, TargetConfig};
use crate::endpoint::{self, Secrets};
use crate::invocation;
use crate::output::tell;

/// Holds the reference's key, unless `--reference-key-env` names another variable.
const REFERENCE_KEY_VARIABLE: &str = "LOOPPROOF_REFERENCE_KEY";

/// A rerun writes here, so that it does not replace the report that its command was copied from.
const RERUN_OUT: &str = "loopproof-rerun";

/// The targets to check, followed by the reference if there is one.
pub fn choose(
    args: &RunArgs,
    config: &Config,
    seed: u64,
    redactor: &Redactor,
) -> Result<Vec<TargetSpec>> {
    let builder = Builder {
        args,
        config,
        redactor,
        seed,
    };
    let mut targets = if !config.targets.is_empty() {
        builder.configured_targets()?
    } else if args.endpoint.url.is_some() {
        vec![builder.target(&args.endpoint, &args.dialects, Role::Checked)?]
    } else {
        vec![builder.built_in_mock()?]
    };
    if let Some(reference) = builder.reference(&targets).context("the reference")? {
        targets.push(reference);
    }
    Ok(targets)
}

/// Whether `--target` or `--dialect` kept this target and dialect out of the run.
pub fn is_left_out(args: &RunArgs, config: &Config, name: &str, dialect: &str) -> bool {
    let is_other_target = config.has_target(name) && !is_asked_for(args, name);
    let is_other_dialect = !args.dialects.is_empty()
        && !args
            .dialects
            .iter()
            .any(|given| given.to_string() == dialect);
    is_other_target || is_other_dialect
}

#[derive(Clone, Copy)]
enum Role {
    Checked,
    Reference,
}

/// What every target of one run is made from.
struct Builder<'a> {
    args: &'a RunArgs,
    config: &'a Config,
    redactor: &'a Redactor,
    seed: u64,
}

impl Builder<'_> {
    fn built_in_mock(&self) -> Result<TargetSpec> {
        fallback::refuse_if_meant_for_an_endpoint(self.args)?;
        if Path::new(DEFAULT_CONFIG).exists() {
            tell(&format!(
                "This run is against the built-in mock. \
                 For the targets in {DEFAULT_CONFIG}, add --config {DEFAULT_CONFIG}."
            ));
        }
        let model = self.args.endpoint.model.as_deref().unwrap_or(DEFAULT_MODEL);
        Ok(TargetSpec {
            name: "mock".into(),
            place: Place::BuiltInMock {
                model: model.into(),
            },
            dialects: sorted_unique(&self.args.dialects),
            command: self.rerun_for("mock"),
            standalone_command: invocation::standalone(self.seed),
        })
    }

    fn configured_targets(&self) -> Result<Vec<TargetSpec>> {
        refuse_unknown_names(self.args, self.config)?;
        let mut targets = Vec::new();
        for entry in &self.config.targets {
            if !is_checked(self.args, entry) {
                continue;
            }
            let Some(dialects) = common_dialects(&self.args.dialects, &entry.dialects) else {
                continue;
            };
            let target = self
                .target(&entry.to_args()?, &dialects, Role::Checked)
                .with_context(|| format!("target {}", entry.name()))?;
            targets.push(target);
        }
        if targets.is_empty() {
            bail!("no target of the config has that dialect");
        }
        Ok(targets)
    }

    /// The reference from the flags, or else the config's, unless that is itself being checked.
    fn reference(&self, checked: &[TargetSpec]) -> Result<Option<TargetSpec>> {
        let is_spare_reference = |entry: &&TargetConfig| {
            entry.reference && checked.iter().all(|target| target.name != entry.name())
        };
        let given = if self.args.reference_url.is_some() {
            reference_from_flags(self.args, checked)
        } else if let Some(entry) = self.config.targets.iter().find(is_spare_reference) {
            entry.to_args()?
        } else {
            return Ok(None);
        };
        let reference = self.target(&given, &native_dialects(checked), Role::Reference)?;
        Ok(Some(reference))
    }

    fn target(&self, given: &EndpointArgs, dialects: &[Dialect], role: Role) -> Result<TargetSpec> {
        let endpoint = self.endpoint(given)?;
        let name = match &given.name {
            Some(name) => name.clone(),
            None => host(&endpoint)?,
        };
        let place = match (role, given.upstream) {
            (Role::Reference, _) => Place::Reference(endpoint),
            (Role::Checked, Some(upstream)) => Place::Through(endpoint, upstream),
            (Role::Checked, None) => Place::Live(endpoint),
        };
        Ok(TargetSpec {
            command: self.rerun_for(&name),
            standalone_command: self.standalone(given, role),
            name,
            place,
            dialects: sorted_unique(dialects),
        })
    }

    fn endpoint(&self, given: &EndpointArgs) -> Result<Endpoint> {
        let secrets = if self.args.dry_run {
            Secrets::Optional
        } else {
            Secrets::Required
        };
        let mut endpoint = endpoint::resolve(given, secrets, self.redactor)?;
        endpoint.trust = self.args.ca_cert.clone().unwrap_or_default();
        if let Some(timeout) = settings::timeout(self.args, &self.config.run) {
            endpoint.deadline = timeout;
        }
        Ok(endpoint)
    }

    /// The command that runs this endpoint by itself, and writes where a rerun does.
    fn standalone(&self, given: &EndpointArgs, role: Role) -> Vec<String> {
        let is_typed = matches!(role, Role::Checked) && self.config.targets.is_empty();
        let mut words = match role {
            Role::Checked => invocation::standalone(self.seed),
            // The command line has the other endpoint's flags.
            Role::Reference => vec!["loopproof".into(), "run".into()],
        };
        if !is_typed {
            words.extend(given.to_words());
            words.extend(self.config.run.to_words());
        }
        words.extend(["--out".into(), RERUN_OUT.into()]);
        words
    }

    /// The start of the command that runs one check of a target again.
    fn rerun_for(&self, name: &str) -> Vec<String> {
        let mut words = invocation::for_one_check(self.seed);
        words.extend(["--out".into(), RERUN_OUT.into()]);
        if !self.config.targets.is_empty() {
            words.extend(["--target".into(), name.into()]);
        }
        words
    }
}

fn refuse_unknown_names(args: &RunArgs, config: &Config) -> Result<()> {
    for name in &args.targets {
        if !config.has_target(name) {
            let hint = suggestion(name, config.targets.iter().map(TargetConfig::name));
            bail!("the config has no target named `{name}`{hint}");
        }
    }
    Ok(())
}

/// Without `--target`, every target is asked for.
fn is_asked_for(args: &RunArgs, name: &str) -> bool {
    args.targets.is_empty() || args.targets.iter().any(|given| given == name)
}

fn is_checked(args: &RunArgs, entry: &TargetConfig) -> bool {
    if entry.reference {
        // A reference that is asked for by itself is checked like any other target.
        args.targets == [entry.name()]
    } else {
        is_asked_for(args, entry.name())
    }
}

/// The dialects that both lists allow, or `None` if there is none. An empty list allows all.
fn common_dialects(given: &[Dialect], configured: &[Dialect]) -> Option<Vec<Dialect>> {
    if given.is_empty() {
        return Some(configured.to_vec());
    }
    let mut common = given.to_vec();
    common.retain(|dialect| configured.is_empty() || configured.contains(dialect));
    if common.is_empty() {
        None
    } else {
        Some(common)
    }
}

fn reference_from_flags(args: &RunArgs, checked: &[TargetSpec]) -> EndpointArgs {
    let same_model = checked.first().map(|target| {
        let model = model(target);
        // Gateways put a provider before the name, which Google does not know.
        model.rsplit_once('/').map_or(model, |(_, name)| name)
    });
    let model = args.reference_model.as_deref().or(same_model);
    let key_variable = args.reference_key_env.as_deref();
    EndpointArgs {
        url: args.reference_url.clone(),
        model: model.map(str::to_owned),
        key_env: Some(key_variable.unwrap_or(REFERENCE_KEY_VARIABLE).into()),
        name: Some("reference".into()),
        ..EndpointArgs::default()
    }
}

/// For each dialect that is checked, the one of Google's own that it is compared with.
fn native_dialects(checked: &[TargetSpec]) -> Vec<Dialect> {
    let mut natives = Vec::new();
    for target in checked {
        let dialects = if target.dialects.is_empty() {
            Dialect::ALL
        } else {
            &target.dialects
        };
        natives.extend(dialects.iter().map(|dialect| dialect.at_vendor()));
    }
    natives
}

fn model(target: &TargetSpec) -> &str {
    match &target.place {
        Place::BuiltInMock { model } => model,
        Place::Live(endpoint) | Place::Through(endpoint, _) | Place::Reference(endpoint) => {
            &endpoint.model
        }
    }
}

fn host(endpoint: &Endpoint) -> Result<String> {
    let host = endpoint.address.url().host_str();
    Ok(host.context("the URL has no host")?.to_owned())
}

fn sorted_unique(dialects: &[Dialect]) -> Vec<Dialect> {
    let mut dialects = dialects.to_vec();
    dialects.sort();
    dialects.dedup();
    dialects
}
