//! `loopproof drive`: our own loop on one task, with a person as the approver.

use std::sync::Arc;

use loopproof_core::agent::{self, Budgets, Hooks, Loop, Person};
use loopproof_core::browser::TabOptions;
use loopproof_core::client::Link;
use loopproof_core::runner::Evidence;
use loopproof_core::secret::Redactor;
use loopproof_reports::Step;
use loopproof_reports::folder::Folder;
use loopproof_reports::text::printable;
use loopproof_suites::tasks::{Browsers, Recorder};

use crate::args::{DriveArgs, EndpointArgs};
use crate::exit::{Ended, Exit, on_interrupt};
use crate::output::{show, tell};

struct Narrator<'a>(Recorder<'a>, &'a Evidence);

impl Hooks for Narrator<'_> {
    fn screenshot(&mut self, png: &[u8]) -> Option<String> {
        self.0.screenshot(png)
    }

    fn performing(&mut self, step: &Step) {
        self.0.performing(step);
    }

    fn step(&mut self, step: &mut Step) {
        self.0.step(step);
        let fate = if step.executed {
            format!("performed in {:.0} ms", step.browser_ms)
        } else {
            "not performed".into()
        };
        tell(&printable(&self.1.line(&format!(
            "{} {}: {}, {fate} {}",
            step.action,
            step.arguments,
            step.guard,
            step.problems.join("; ")
        ))));
    }
}

pub async fn run(args: DriveArgs, redactor: &Redactor) -> Ended {
    let given = EndpointArgs {
        model: Some(args.model),
        key_env: args.key_env,
        allow_http: args.allow_http,
        ..EndpointArgs::default()
    };
    let mut model = Link::new(
        given.resolve(&args.url, false, redactor)?,
        None,
        redactor.clone(),
    )?
    .model(args.dialect);
    if !args.start_url.scheme().starts_with("http") {
        return Err("the start page must be an http or https URL".into());
    }
    let folder = args
        .out
        .as_deref()
        .map(|out| Folder::retire(out).and_then(|()| Folder::open(out)))
        .transpose()?;
    let evidence = Evidence {
        folder: folder.map(Arc::new),
        redactor: redactor.clone(),
    };
    let mut options = TabOptions {
        masks: args.masks,
        ..TabOptions::new(args.start_url, args.viewport)
    };
    options
        .origins
        .extend(args.origins.iter().map(url::Url::origin));

    let (browsers, interrupt) = (Browsers::new(args.browser_url), on_interrupt()?);
    let driven = async {
        let mut tab = browsers.get().await?.open(&options).await?;
        let plan = Loop {
            budgets: Budgets {
                turns: args.max_turns,
                tokens: args.max_tokens,
                ..Budgets::default()
            },
            interrupt,
            ..Loop::new(&args.task, &tab)
        };
        let mut narrator = Narrator(Recorder::new(&evidence, &plan, None), &evidence);
        let ended = plan
            .run(&mut model, &mut tab, &mut Person, &mut narrator)
            .await;
        narrator.0.finish(&ended);
        Ok((ended.exit, ended.episode.exit_detail))
    };
    let (exit, detail) =
        driven
            .await
            .unwrap_or_else(|error: loopproof_core::browser::BrowserError| {
                (agent::Exit::BrowserError, error.to_string())
            });
    browsers.close().await;
    show(&printable(&format!("{exit}: {}", redactor.clean(&detail))));
    Ok(match exit {
        agent::Exit::Finished => Exit::Passed,
        agent::Exit::Interrupted => Exit::Interrupted,
        agent::Exit::ConfirmationPending | agent::Exit::BrowserError => Exit::Unproven,
        _ => Exit::Failed,
    })
}
