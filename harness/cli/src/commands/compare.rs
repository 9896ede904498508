//! `loopproof compare`.

use std::path::Path;

use loopproof_reports::compare::Comparison;
use loopproof_reports::text::suggestion;
use loopproof_reports::{Target, folder};

use crate::exit::{Ended, Exit, Problem};
use crate::output::show;

fn side(given: &str, out: &Path) -> Result<Vec<Target>, Problem> {
    let (source, name) = match given.rsplit_once('#') {
        _ if Path::new(given).exists() => (Path::new(given), None),
        Some((source, name)) => (Path::new(source), Some(name)),
        None if out.exists() => (out, Some(given)),
        None => {
            return Err(format!(
                "`{given}` is not a report folder, and there is no run in {} to have such a target",
                out.display()
            )
            .into());
        }
    };
    let run = folder::read(source)?;
    let chosen: Vec<Target> = run
        .targets
        .iter()
        .filter(|target| {
            name.map_or(!target.reference, |name| {
                target.name == name || target.label() == name
            })
        })
        .cloned()
        .collect();
    if chosen.is_empty() {
        let hint = suggestion(
            name.unwrap_or_default(),
            run.targets.iter().map(|target| target.name.as_str()),
        );
        return Err(format!(
            "`{given}` names no report folder, and no target of the run in {}{hint}",
            source.display()
        )
        .into());
    }
    Ok(chosen)
}

pub fn run(from: &str, to: &str, out: &Path) -> Ended {
    let (before, after) = (side(from, out)?, side(to, out)?);
    let several = |targets: &[Target]| targets.windows(2).any(|pair| pair[0].name != pair[1].name);
    if (several(&before) || several(&after))
        && !before
            .iter()
            .any(|a| after.iter().any(|b| a.name == b.name))
    {
        return Err(
            "the two runs have no target's name in common; choose one from each with FOLDER#TARGET"
                .into(),
        );
    }
    let comparison = Comparison::between(&before, &after);
    show(&comparison.render());
    Ok(match comparison.lost.len() {
        0 if comparison.held_on_both == 0 || !comparison.unproven.is_empty() => Exit::Unproven,
        0 => Exit::Passed,
        _ => Exit::Failed,
    })
}
