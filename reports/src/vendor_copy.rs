//! The record of one endpoint alone, for those who run it.

use crate::record::{Run, Target};

/// With it begins the part of a rerun command that chooses the check.
const CHOICE_OF_CHECK: &str = " --dialect ";

/// `run` with only the targets of this name or label, and nothing that tells of any other.
/// The gate goes too, since a baseline holds the user's own notes. `None` if there is no such target.
pub fn vendor_copy(run: Run, name: &str) -> Option<Run> {
    let mut targets = run.targets;
    targets.retain(|target| target.name == name || target.label() == name);
    let command = own_command(targets.first()?, run.seed);
    for target in &mut targets {
        target.reference = false;
        stand_alone(target, run.seed);
    }
    let mut copy = Run {
        command,
        targets,
        gate: None,
        ..run
    };
    copy.settle();
    Some(copy)
}

/// A record of the first release has no command for each target.
fn own_command(target: &Target, seed: u64) -> String {
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    target.command.clone().unwrap_or_else(|| {
        let [url, model] = [&target.url, &target.model].map(|word| quoted(word));
        format!("loopproof run --url {url} --model {model} --seed {seed}")
    })
}

fn stand_alone(target: &mut Target, seed: u64) {
    let command = own_command(target, seed);
    let rewrite = |rerun: &mut String| {
        if let Some(start) = rerun.find(CHOICE_OF_CHECK) {
            rerun.replace_range(..start, &command);
        }
    };
    for check in target.checks_mut() {
        check.known = None;
        check.flaky = false;
        if let Some(remedy) = &mut check.remedy {
            rewrite(&mut remedy.rerun);
        }
        for finding in &mut check.findings {
            if let Some(rerun) = &mut finding.rerun {
                rewrite(rerun);
            }
        }
    }
}
