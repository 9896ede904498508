//! `loopproof drive`: our own loop on one task, with a person as the approver.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use loopproof_client::Connection;
use loopproof_client::secret::Redactor;
use loopproof_core::agent::{self, Budgets, EndpointModel, Hooks, Loop, Model, Person};
use loopproof_core::browser::{BrowserError, Tab, TabOptions};
use loopproof_reports::Step;
use loopproof_reports::folder::Folder;
use loopproof_reports::text::printable;
use loopproof_runner::Evidence;
use loopproof_suites::browsers::Browsers;
use loopproof_suites::tasks::Recorder;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::args::{DriveArgs, EndpointArgs};
use crate::endpoint::{self, Secrets};
use crate::exit::{Exit, on_interrupt};
use crate::output::{show, tell};

/// Why the loop ended, and the same in words.
struct Ending {
    reason: agent::Exit,
    detail: String,
}

pub async fn run(args: DriveArgs, redactor: &Redactor) -> Result<Exit> {
    let mut model = EndpointModel::new(connect(&args, redactor)?, args.dialect);
    ensure!(
        args.start_url.scheme().starts_with("http"),
        "the start page must be an http or https URL"
    );
    redactor.add_from_page(&args.start_url);
    let folder = args.out.as_deref().map(open_folder).transpose()?;
    let evidence = Evidence::new(folder, redactor);
    let interrupt = on_interrupt()?;

    let browsers = Browsers::new(
        args.browser_url.clone(),
        args.ca_cert.clone().unwrap_or_default(),
    );
    let ending = match open_tab(&browsers, &args).await {
        Ok(tab) => drive(&args, &mut model, tab, &evidence, interrupt).await,
        Err(error) => Ending {
            reason: agent::Exit::BrowserError,
            detail: error.to_string(),
        },
    };
    browsers.close().await;

    let detail = redactor.clean(&ending.detail);
    show(&printable(&format!("{}: {detail}", ending.reason)));
    Ok(match ending.reason {
        agent::Exit::Finished => Exit::Passed,
        agent::Exit::Interrupted => Exit::Interrupted,
        agent::Exit::ConfirmationPending | agent::Exit::BrowserError => Exit::Unproven,
        _ => Exit::Failed,
    })
}

fn connect(args: &DriveArgs, redactor: &Redactor) -> Result<Connection> {
    let given = EndpointArgs {
        url: Some(args.url.clone()),
        model: Some(args.model.clone()),
        key_env: args.key_env.clone(),
        allow_http: args.allow_http,
        ..EndpointArgs::default()
    };
    let mut endpoint = endpoint::resolve(&given, Secrets::Required, redactor)?;
    endpoint.trust = args.ca_cert.clone().unwrap_or_default();
    Ok(Connection::new(endpoint, redactor.clone())?)
}

fn open_folder(out: &Path) -> Result<Arc<Folder>> {
    Ok(Arc::new(Folder::for_new_run(out)?))
}

async fn open_tab(browsers: &Browsers, args: &DriveArgs) -> Result<Tab, BrowserError> {
    let mut options = TabOptions::new(args.start_url.clone(), args.viewport);
    options.masks = args.masks.clone();
    options.origins.extend(args.origins.iter().map(Url::origin));
    let browser = browsers.get().await?;
    browser.open(&options).await
}

async fn drive(
    args: &DriveArgs,
    model: &mut impl Model,
    mut tab: Tab,
    evidence: &Evidence,
    interrupt: CancellationToken,
) -> Ending {
    let plan = Loop {
        budgets: Budgets {
            turns: args.max_turns,
            tokens: args.max_tokens,
            ..Budgets::default()
        },
        interrupt,
        ..Loop::new(&args.task, &tab)
    };
    let mut narrator = Narrator {
        recorder: Recorder::new(evidence, &plan, None),
        evidence,
    };
    let ended = plan.run(model, &mut tab, &mut Person, &mut narrator).await;
    narrator.recorder.finish(&ended);
    Ending {
        reason: ended.exit,
        detail: ended.episode.exit_detail,
    }
}

/// Records each step, and also prints a line about it.
struct Narrator<'a> {
    recorder: Recorder<'a>,
    evidence: &'a Evidence,
}

impl Hooks for Narrator<'_> {
    fn screenshot(&mut self, png: &[u8]) -> Option<String> {
        self.recorder.screenshot(png)
    }

    fn secret(&mut self, text: &str) {
        self.recorder.secret(text);
    }

    fn performing(&mut self, step: &Step) {
        self.recorder.performing(step);
    }

    fn step(&mut self, step: &mut Step) {
        self.recorder.step(step);
        tell(&printable(&self.evidence.line(&describe(step))));
    }
}

fn describe(step: &Step) -> String {
    let result = if step.executed {
        format!("performed in {:.0} ms", step.browser_ms)
    } else {
        "not performed".to_owned()
    };
    let problems = step.problems.join("; ");
    format!(
        "{} {}: {}, {result} {problems}",
        step.action, step.arguments, step.guard
    )
}
