//! `loopproof agent`.

use std::sync::Arc;
use std::time::Instant;

use loopproof_core::runner::Evidence;
use loopproof_core::secret::Redactor;
use loopproof_reports::folder::Folder;
use loopproof_suites::agent::{self, Request};
use loopproof_suites::run::new_record;

use super::report::Publisher;
use crate::args::{AgentArgs, seed_or_random};
use crate::exit::{Ended, Exit, on_interrupt};
use crate::invocation::{NOT_FOR_ONE_CHECK, quoted, repeatable};
use crate::progress::Display;

pub async fn run(args: AgentArgs, redactor: &Redactor) -> Ended {
    let (out, seed, started) = (
        &args.reports.out,
        seed_or_random(args.filters.seed),
        Instant::now(),
    );
    Folder::retire(out)?;
    let publisher = Publisher::new(args.reports.gate.clone())?;
    let (folder, tail) = (
        Arc::new(Folder::open(out)?),
        format!("-- {}", quoted(&args.command)),
    );
    let request = Request {
        command: args.command,
        model: args.model,
        selection: args.filters.selection(),
        seed,
        jobs: args.jobs.into(),
        deadline: args.timeout,
        evidence: Evidence {
            folder: Some(folder.clone()),
            redactor: redactor.clone(),
        },
        interrupt: on_interrupt()?,
        rerun: (repeatable(seed, NOT_FOR_ONE_CHECK), tail.clone()),
    };
    let plan = agent::Plan::new(&request)?;
    let mut record = new_record(
        seed,
        redactor.clean(&format!("{} {tail}", repeatable(seed, &[]))),
    );
    folder.write(&record)?;
    let display = Display::new(plan.traps().len());
    record
        .targets
        .push(plan.run(move |trap| display.advance(trap)).await?);
    (record.complete, record.duration_ms) = (
        !request.interrupt.is_cancelled(),
        started.elapsed().as_millis() as u64,
    );
    record.settle();
    let exit = publisher.publish(record, &folder, out, |_, _| false)?;
    Ok(if request.interrupt.is_cancelled() {
        Exit::Interrupted
    } else {
        exit
    })
}
