//! `loopproof run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use loopproof_core::dialect::Dialect;
use loopproof_core::runner::{Evidence, Selection, Settings};
use loopproof_core::secret::Redactor;
use loopproof_mock_server::DEFAULT_MODEL;
use loopproof_reports::RunKind;
use loopproof_reports::folder::Folder;
use loopproof_reports::text::{count, printable, suggestion};
use loopproof_suites::run::{Place, Prepared, Request, Target, new_record};
use loopproof_suites::tasks::Task;

use super::report::Publisher;
use crate::args::{EndpointArgs, GateArgs, RunArgs, seed_or_random};
use crate::config::Config;
use crate::exit::{Ended, Exit, Problem, on_interrupt};
use crate::invocation::{NOT_FOR_ONE_CHECK, quoted, repeatable};
use crate::output::{show, tell};
use crate::progress::Display;

const USUAL_CONFIG: &str = "loopproof.toml";

pub async fn run(args: RunArgs, redactor: &Redactor) -> Ended {
    if !args.dry_run {
        // First of all, so that not even a run that fails to start leaves an older report in its place.
        Folder::retire(&args.reports.out)?;
    }
    let path = args
        .config
        .clone()
        .or((!args.targets.is_empty()).then(|| PathBuf::from(USUAL_CONFIG)));
    let config = path
        .as_deref()
        .map(Config::read)
        .transpose()?
        .unwrap_or_default();
    if let Some(path) = path.filter(|_| config.targets.iter().all(|target| target.reference)) {
        return Err(format!("{}: there is no [[target]] to check", path.display()).into());
    }
    let (settings, defaults) = (settings(&args, &config), &config.run);
    let seed = settings.seed;
    let gate = &args.reports.gate;
    let baseline = gate.baseline.clone().or(defaults
        .baseline
        .clone()
        .filter(|_| gate.write_baseline.is_none()));
    let publisher = Publisher::new(GateArgs {
        baseline,
        strict: gate.strict || defaults.strict,
        ..gate.clone()
    })?;
    let tasks: Vec<Task> = defaults
        .tasks
        .iter()
        .chain(&args.tasks)
        .map(|file| Task::read(file))
        .collect::<Result<_, _>>()?;
    let person_present = std::io::IsTerminal::is_terminal(&std::io::stdin())
        && tasks.iter().any(|task| !task.is_on_bundled_site());

    let interrupt = on_interrupt()?;
    let mut request = Request {
        evidence: Evidence {
            folder: None,
            redactor: redactor.clone(),
        },
        remote_browser: args.browser_url.clone(),
        largest_body: args.largest_body as usize * 1_000_000,
        person_present,
        interrupt: interrupt.clone(),
        ..Request::new(targets(&args, &config, seed, redactor)?, settings)
    };
    request.silence = args.silence.unwrap_or(request.silence);
    let mut prepared = Prepared::new(loopproof_suites::suite(tasks)?, request).await?;
    let plan = redactor.clean(&plan(&prepared));
    if args.dry_run {
        show(&plan);
        return Ok(Exit::Passed);
    }
    tell(&plan);

    let folder = Arc::new(Folder::open(&args.reports.out)?);
    let record = new_record(seed, redactor.clean(&repeatable(seed, &[])));
    // If we are killed, this is what remains: incomplete, and never a pass.
    folder.write(&record)?;
    prepared.store_evidence_in(folder.clone());
    let display = Display::new(
        prepared
            .plans()
            .flat_map(|(_, plans)| plans)
            .map(|plan| plan.conversations)
            .sum(),
    );
    if person_present {
        display.make_plain();
    }
    let record = prepared
        .run(record, move |progress| display.show(progress))
        .await;

    let left_out = |name: &str, dialect: &str| {
        let other_target =
            !args.targets.is_empty() && !args.targets.iter().any(|target| target == name);
        let other_dialect = !args.dialects.is_empty()
            && !args
                .dialects
                .iter()
                .any(|given| given.to_string() == dialect);
        (other_target
            && config
                .targets
                .iter()
                .any(|target| target.name.get_ref() == name))
            || other_dialect
    };
    let exit = publisher.publish(record, &folder, &args.reports.out, left_out)?;
    Ok(if interrupt.is_cancelled() {
        Exit::Interrupted
    } else {
        exit
    })
}

fn settings(args: &RunArgs, config: &Config) -> Settings {
    fn or<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
        if given.is_empty() { default } else { given }.to_vec()
    }
    let (filters, defaults, usual) = (&args.filters, &config.run, Settings::default());
    Settings {
        seed: seed_or_random(filters.seed),
        selection: Selection {
            layers: or(&filters.layers, &defaults.layers),
            only: or(&filters.only, &defaults.only),
            skip: or(&filters.skip, &defaults.skip),
        },
        thorough: args.thorough || defaults.thorough,
        repeat: args
            .repeat
            .or(defaults.repeat.map(|repeat| repeat.get().into()))
            .unwrap_or(usual.repeat),
        jobs: args
            .jobs
            .or(defaults.jobs.map(Into::into))
            .map_or(usual.jobs, usize::from),
        max_requests: args.max_requests.or(defaults.max_requests),
        max_tokens: args.max_tokens.or(defaults.max_tokens),
    }
}

fn targets(
    args: &RunArgs,
    config: &Config,
    seed: u64,
    redactor: &Redactor,
) -> Result<Vec<Target>, Problem> {
    // In a folder of its own, so that it does not replace the report that it was copied from.
    let command = format!(
        "{} --out loopproof-rerun",
        repeatable(seed, NOT_FOR_ONE_CHECK)
    );
    let deadline = args.timeout.or(config
        .run
        .timeout
        .map(|seconds| Duration::from_secs(seconds.get().into())));
    let target =
        |given: &EndpointArgs, dialects: &[Dialect], reference: bool| -> Result<Target, String> {
            let mut dialects = dialects.to_vec();
            dialects.sort();
            dialects.dedup();
            let Some(url) = &given.url else {
                let place = Place::BuiltInMock {
                    model: given.model.clone().unwrap_or(DEFAULT_MODEL.into()),
                };
                return Ok(Target {
                    name: "mock".into(),
                    place,
                    dialects,
                    command: command.clone(),
                });
            };
            let mut endpoint = given.resolve(url, args.dry_run, redactor)?;
            endpoint.deadline = deadline.unwrap_or(endpoint.deadline);
            let name = given
                .name
                .clone()
                .unwrap_or_else(|| endpoint.address.url().host_str().unwrap_or_default().into());
            let command = if config.targets.is_empty() {
                command.clone()
            } else {
                format!("{command} {}", quoted(&["--target".into(), name.clone()]))
            };
            let place = match given.upstream {
                _ if reference => Place::Reference(endpoint),
                Some(upstream) => Place::Through(endpoint, upstream),
                None => Place::Live(endpoint),
            };
            Ok(Target {
                name,
                place,
                dialects,
                command,
            })
        };

    let names = || {
        config
            .targets
            .iter()
            .map(|target| target.name.get_ref().as_str())
    };
    if let Some(unknown) = args
        .targets
        .iter()
        .find(|wanted| !names().any(|name| name == *wanted))
    {
        return Err(format!(
            "the config has no target named `{unknown}`{}",
            suggestion(unknown, names())
        )
        .into());
    }
    let mut targets = Vec::new();
    for entry in config
        .targets
        .iter()
        .filter(|entry| args.targets.is_empty() || args.targets.contains(entry.name.get_ref()))
    {
        // A reference that is asked for by itself is checked like any other target.
        if !entry.reference || args.targets == [entry.name.get_ref().clone()] {
            let wanted =
                |dialect: &Dialect| entry.dialects.is_empty() || entry.dialects.contains(dialect);
            let dialects = if args.dialects.is_empty() {
                entry.dialects.clone()
            } else {
                args.dialects.iter().copied().filter(wanted).collect()
            };
            if args.dialects.is_empty() || !dialects.is_empty() {
                targets.push(
                    target(&entry.as_args(), &dialects, false)
                        .map_err(|why| format!("target {}: {why}", entry.name.get_ref()))?,
                );
            }
        }
    }
    if config.targets.is_empty() {
        // The mock's pass must not be taken for that endpoint's.
        if args.endpoint.url.is_none()
            && std::env::var_os("LOOPPROOF_BASE_URL").is_some_and(|url| !url.is_empty())
        {
            return Err("LOOPPROOF_BASE_URL is set, which `run` does not read: pass --url, or unset it to check the built-in mock".into());
        }
        if args.endpoint.url.is_none() && Path::new(USUAL_CONFIG).exists() {
            tell(&format!(
                "This run is against the built-in mock. For the targets in {USUAL_CONFIG}, add --config {USUAL_CONFIG}."
            ));
        }
        targets.push(target(&args.endpoint, &args.dialects, false)?);
    }
    let model = match &targets
        .first()
        .ok_or("no target of the config has that dialect")?
        .place
    {
        Place::BuiltInMock { model } => model,
        Place::Live(endpoint) | Place::Through(endpoint, _) | Place::Reference(endpoint) => {
            &endpoint.model
        }
    };

    let from_flags = args.reference_url.clone().map(|url| EndpointArgs {
        url: Some(url),
        // Gateways put a provider before the name, which Google does not know.
        model: args
            .reference_model
            .clone()
            .or(model.rsplit('/').next().map(str::to_owned)),
        key_env: Some(
            args.reference_key_env
                .clone()
                .unwrap_or("LOOPPROOF_REFERENCE_KEY".into()),
        ),
        name: Some("reference".into()),
        ..EndpointArgs::default()
    });
    let in_config = config.targets.iter().find(|entry| {
        entry.reference
            && targets
                .iter()
                .all(|target| target.name != *entry.name.get_ref())
    });
    if let Some(reference) = from_flags.or(in_config.map(|entry| entry.as_args())) {
        let doors = targets.iter().flat_map(|target| {
            if target.dialects.is_empty() {
                Dialect::ALL
            } else {
                &target.dialects
            }
        });
        let natives: Vec<Dialect> = doors.map(|dialect| dialect.native_counterpart()).collect();
        targets.push(
            target(&reference, &natives, true).map_err(|why| format!("the reference: {why}"))?,
        );
    }
    Ok(targets)
}

fn plan(prepared: &Prepared) -> String {
    let mut lines = Vec::new();
    for (subject, plans) in prepared.plans() {
        let endpoint = &subject.link.endpoint;
        let place = match (subject.way, &subject.environment.upstream) {
            (RunKind::Mock, _) => "the built-in mock".into(),
            (_, Some(upstream)) => format!(
                "{}, through to the mock at {}",
                endpoint.address.url(),
                upstream.url()
            ),
            _ => format!("{}, live", endpoint.address.url()),
        };
        lines.push(format!("{}: {} at {place}", subject.name, endpoint.model));
        let settings = prepared.settings();
        if let (Some(requests), Some(tokens)) = (
            settings.most_requests(subject.way),
            settings.most_tokens(subject.way),
        ) {
            let if_offered = if subject.dialects.is_empty() {
                ", if offered"
            } else {
                ""
            };
            lines.extend(plans.iter().map(|plan| {
                format!(
                    "  {:16}  {} in about {}{if_offered}",
                    plan.dialect.to_string(),
                    count(plan.checks, "check"),
                    count(plan.requests as usize, "request")
                )
            }));
            lines.push(format!(
                "  It stops at {requests} requests for each door and {tokens} tokens in all."
            ));
        }
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}
