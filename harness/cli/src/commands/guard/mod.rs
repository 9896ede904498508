//! `loopproof guard`: calls in, verdicts out, a line at a time so that it can sit in a pipe.

mod input;
mod verdicts;

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use loopproof_core::guard::{Guard, check_name};
use url::Url;

use self::input::Documents;
use crate::args::GuardArgs;
use crate::exit::Exit;

pub fn run(args: GuardArgs) -> Result<Exit> {
    let guard = guard(args)?;
    let mut documents = Documents::new(io::stdin().lock());
    let mut output = io::stdout().lock();
    while let Some(document) = documents.read_next()? {
        for verdict in verdicts::of_document(&guard, &document) {
            match writeln!(output, "{verdict}") {
                // The reader has all that it wants.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(Exit::Passed),
                written => written?,
            }
        }
    }
    Ok(Exit::Passed)
}

fn guard(args: GuardArgs) -> Result<Guard> {
    for name in &args.exclude {
        check_name(name, args.environment)?;
    }
    // Without `--origin`, every origin is allowed.
    let origins = if args.origins.is_empty() {
        None
    } else {
        Some(args.origins.iter().map(Url::origin).collect())
    };
    Ok(Guard {
        environment: args.environment,
        excluded: args.exclude,
        longest_wait: args.max_wait,
        origins,
        ..Guard::new(args.viewport)
    })
}
