//! `loopproof compare`: what is lost and gained between two stored runs or targets.

use std::path::Path;

use anyhow::{Result, bail};
use loopproof_reports::compare::Comparison;
use loopproof_reports::text::suggestion;
use loopproof_reports::{Target, folder};

use crate::args::{CompareArgs, DEFAULT_OUT};
use crate::exit::Exit;
use crate::output::show;

pub fn run(args: CompareArgs) -> Result<Exit> {
    let out_with_run = args.out.as_deref().filter(|out| folder::holds_a_run(out));
    let usual_run = out_with_run.unwrap_or(Path::new(DEFAULT_OUT));
    let from = read_side(&args.from, usual_run)?;
    let to = read_side(&args.to, usual_run)?;
    let pairs_by_name = has_several_names(&from) || has_several_names(&to);
    if pairs_by_name && !share_a_name(&from, &to) {
        bail!(
            "the two runs have no target's name in common; choose one from each with FOLDER#TARGET"
        );
    }

    let comparison = Comparison::between(&from, &to, [args.from, args.to]);
    show(&comparison.for_terminal());
    if let Some(out) = &args.out {
        let page = folder::write_comparison(out, &comparison)?;
        show(&format!("Comparison: {}", page.display()));
    }
    Ok(comparison.verdict().into())
}

/// The targets that one argument stands for.
fn read_side(given: &str, out: &Path) -> Result<Vec<Target>> {
    let (source, name) = locate(given, out)?;
    let run = folder::read(source)?;
    let is_chosen = |target: &&Target| match name {
        Some(name) => target.name == name || target.label() == name,
        None => !target.reference,
    };
    let chosen: Vec<Target> = run.targets.iter().filter(is_chosen).cloned().collect();
    if chosen.is_empty() {
        let names = run.targets.iter().map(|target| target.name.as_str());
        let hint = name.map_or(String::new(), |name| suggestion(name, names));
        bail!(
            "`{given}` names no report folder, and no target of the run in {}{hint}",
            source.display()
        );
    }
    Ok(chosen)
}

/// Reads an argument as `FOLDER`, `FOLDER#TARGET` or `TARGET`, in that order.
fn locate<'a>(given: &'a str, out: &'a Path) -> Result<(&'a Path, Option<&'a str>)> {
    if Path::new(given).exists() {
        return Ok((Path::new(given), None));
    }
    if let Some((source, name)) = given.rsplit_once('#') {
        return Ok((Path::new(source), Some(name)));
    }
    if out.exists() {
        return Ok((out, Some(given)));
    }
    bail!(
        "`{given}` is not a report folder, and there is no run in {} to have such a target",
        out.display()
    )
}

fn has_several_names(targets: &[Target]) -> bool {
    targets.windows(2).any(|pair| pair[0].name != pair[1].name)
}

fn share_a_name(from: &[Target], to: &[Target]) -> bool {
    from.iter().any(|a| to.iter().any(|b| a.name == b.name))
}
