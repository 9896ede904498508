//! Combines the flags with the config's `[run]` table. A flag overrides the table.

use std::time::Duration;

use loopproof_runner::{Selection, Settings};

use crate::args::{GateArgs, RunArgs, seed_or_random};
use crate::config::RunDefaults;

pub fn runner(args: &RunArgs, config: &RunDefaults) -> Settings {
    let built_in = Settings::default();
    let configured_repeat = config.repeat.map(|repeat| u32::from(repeat.get()));
    let configured_jobs = config.jobs.map(|jobs| jobs.get());
    let filters = &args.filters;
    Settings {
        seed: seed_or_random(filters.seed),
        selection: Selection {
            layers: given_or(&filters.layers, &config.layers),
            only: given_or(&filters.only, &config.only),
            skip: given_or(&filters.skip, &config.skip),
        },
        thorough: args.thorough || config.thorough,
        repeat: args.repeat.or(configured_repeat).unwrap_or(built_in.repeat),
        jobs: args
            .jobs
            .or(configured_jobs)
            .map_or(built_in.jobs, usize::from),
        max_requests: args.max_requests.or(config.max_requests),
        max_tokens: args.max_tokens.or(config.max_tokens),
    }
}

pub fn gate(args: &RunArgs, config: &RunDefaults) -> GateArgs {
    let mut gate = args.output.gate.clone();
    gate.strict |= config.strict;
    if gate.baseline.is_none() && gate.write_baseline.is_none() {
        gate.baseline = config.baseline.clone();
    }
    gate
}

/// The deadline for each request, if the user set one.
pub fn timeout(args: &RunArgs, config: &RunDefaults) -> Option<Duration> {
    let configured = config
        .timeout
        .map(|seconds| Duration::from_secs(seconds.get().into()));
    args.timeout.or(configured)
}

fn given_or<T: Clone>(given: &[T], configured: &[T]) -> Vec<T> {
    if given.is_empty() {
        configured.to_vec()
    } else {
        given.to_vec()
    }
}
