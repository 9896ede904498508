//! Decides which target on one side is compared with which on the other.

use crate::record::Target;

/// A target of either side, with its counterpart if it has one.
pub enum Pair<'a> {
    Both(&'a Target, &'a Target),
    Gone(&'a Target),
    New(&'a Target),
}

pub fn pairs<'a>(from: &'a [Target], to: &'a [Target]) -> Vec<Pair<'a>> {
    let old = offered(from);
    let new = offered(to);
    // Two single targets are compared whatever their dialects, and two endpoints whatever their names.
    let any_dialect = old.len() == 1 && new.len() == 1;
    let any_name = is_one_endpoint(&old) && is_one_endpoint(&new);
    let fit = |before: &Target, after: &Target| {
        (any_dialect || before.dialect == after.dialect) && (any_name || before.name == after.name)
    };

    let mut pairs = Vec::new();
    for before in &old {
        pairs.push(match new.iter().find(|after| fit(before, after)) {
            Some(after) => Pair::Both(before, after),
            None => Pair::Gone(before),
        });
    }
    for after in to {
        if after.not_offered.is_some() {
            // It is still judged on its keys.
            let mut same = from.iter().filter(|it| it.dialect == after.dialect);
            pairs.push(match same.find(|it| any_name || it.name == after.name) {
                Some(before) if before.verdict == after.verdict => continue,
                _ => Pair::New(after),
            });
        } else if !old.iter().any(|before| fit(before, after)) {
            pairs.push(Pair::New(after));
        }
    }
    pairs
}

fn offered(targets: &[Target]) -> Vec<&Target> {
    let is_offered = |target: &&Target| target.not_offered.is_none();
    targets.iter().filter(is_offered).collect()
}

fn is_one_endpoint(targets: &[&Target]) -> bool {
    targets.windows(2).all(|pair| pair[0].name == pair[1].name)
}
