//! `loopproof agent`: runs the user's own agent through the traps.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use loopproof_client::secret::Redactor;
use loopproof_reports::baseline::LeftOut;
use loopproof_reports::folder::Folder;
use loopproof_runner::Evidence;
use loopproof_suites::agent::{AgentOptions, CommandOptions, PreparedAgent};
use loopproof_suites::run::new_record;

use crate::args::{AgentArgs, seed_or_random};
use crate::exit::{Exit, on_interrupt};
use crate::invocation;
use crate::progress::ProgressDisplay;
use crate::publish::Publisher;

pub async fn run(args: AgentArgs, redactor: &Redactor) -> Result<Exit> {
    let started = Instant::now();
    let seed = seed_or_random(args.filters.seed);
    let folder = Arc::new(Folder::for_new_run(&args.output.out)?);
    let publisher = Publisher::new(args.output.gate)?;

    invocation::hide_secrets_in_command(&args.command, redactor);
    let agent_command = format!("-- {}", redactor.command(&args.command));
    let own_command = redactor.command(invocation::whole_run(seed));
    let whole_command = format!("{own_command} {agent_command}");
    let interrupt = on_interrupt()?;
    let command = CommandOptions {
        command: args.command,
        model: args.model,
        seed,
        deadline: args.timeout,
        evidence: Evidence::new(Some(folder.clone()), redactor),
        interrupt: interrupt.clone(),
    };
    let prepared = PreparedAgent::new(AgentOptions {
        command,
        selection: args.filters.selection(),
        jobs: args.jobs.into(),
        rerun: [
            redactor.command(invocation::for_one_check(seed)),
            agent_command,
        ],
    })?;

    let mut record = new_record(seed, redactor.clean(&whole_command));
    // If the process is killed, this is what remains: incomplete, and never a pass.
    folder.write(&record)?;

    let display = ProgressDisplay::new(prepared.trap_count());
    let target = prepared.run(move |progress| display.show(progress)).await?;
    record.targets.push(target);
    record.complete = !interrupt.is_cancelled();
    record.duration_ms = started.elapsed().as_millis() as u64;
    record.settle();

    // An agent is a single target, so none can have been left out.
    let exit = publisher.publish(record, Some(&folder), LeftOut::ByFilters(&|_, _| false))?;
    Ok(exit.unless_interrupted(&interrupt))
}
