//! The differences between two lists of facts.

use std::collections::HashMap;

use loopproof_reports::{Class, Direction, Finding};
use serde_json::Value;

use super::{Difference, Fact, Topic};

/// Past this many, the search for where each lost thing went is not worth its time.
const MOST_TRACED: usize = 200;

pub fn differences(
    direction: Direction,
    mut sent: Vec<Fact>,
    mut arrived: Vec<Fact>,
) -> Vec<Difference> {
    pair_off(&mut sent, &mut arrived, |fact| {
        Some(format!("{} {}", fact.key, fact.value))
    });
    // A turn that was dropped shifts those after it, which are not changed by that.
    pair_off(&mut sent, &mut arrived, |fact| {
        matches!(fact.topic, Topic::Prompt | Topic::Image)
            .then(|| format!("{:?} {}", fact.key.split('[').next(), fact.value))
    });
    let rewritten = pair_off(&mut sent, &mut arrived, |fact| Some(fact.key.clone()));

    let difference = |class, fact: &Fact, sent: String, arrived: String| Difference {
        topic: fact.topic,
        finding: Finding {
            path: fact.path.clone(),
            sent,
            arrived,
            direction: Some(direction),
            class: Some(class),
        },
    };
    let mut found = Vec::new();
    let mut explained = vec![false; arrived.len()];
    for (count, lost) in sent.iter().enumerate() {
        let places =
            (0..arrived.len()).filter(|at| count < MOST_TRACED && holds(&arrived[*at], lost));
        let new_place = places.min_by_key(|at| explained[*at]);
        found.push(match new_place {
            Some(at) => {
                explained[at] = true;
                difference(
                    Class::Moved,
                    lost,
                    lost.value.to_string(),
                    format!("at {}: {}", arrived[at].path, arrived[at].value),
                )
            }
            None => difference(Class::Lost, lost, lost.value.to_string(), "absent".into()),
        });
    }
    found.extend(rewritten.iter().map(|(old, new)| {
        difference(
            Class::Rewritten,
            old,
            old.value.to_string(),
            new.value.to_string(),
        )
    }));
    let added = arrived
        .iter()
        .zip(explained)
        .filter(|(_, explained)| !explained);
    found.extend(
        added.map(|(fact, _)| {
            difference(Class::Added, fact, "absent".into(), fact.value.to_string())
        }),
    );
    found
}

/// Takes out of both lists the facts that have the same `identity`, and returns them in pairs.
fn pair_off(
    sent: &mut Vec<Fact>,
    arrived: &mut Vec<Fact>,
    identity: impl Fn(&Fact) -> Option<String>,
) -> Vec<(Fact, Fact)> {
    let mut places: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, fact) in arrived.iter().enumerate().rev() {
        identity(fact)
            .into_iter()
            .for_each(|identity| places.entry(identity).or_default().push(at));
    }
    let mut others: Vec<Option<Fact>> = arrived.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for fact in std::mem::take(sent) {
        match identity(&fact).and_then(|identity| others[places.get_mut(&identity)?.pop()?].take())
        {
            Some(other) => pairs.push((fact, other)),
            None => sent.push(fact),
        }
    }
    arrived.extend(others.into_iter().flatten());
    pairs
}

/// Whether `added` is `lost` in another place: as it was, or written into a string.
fn holds(added: &Fact, lost: &Fact) -> bool {
    let name = |fact: &Fact| fact.key.rsplit('.').next().unwrap_or_default().to_owned();
    let distinctive = lost.value.as_str().filter(|text| text.len() >= 6);
    match &added.value {
        value if *value == lost.value => distinctive.is_some() || name(added) == name(lost),
        Value::String(text) => {
            text.contains(&format!("\"{}\"", name(lost)))
                || distinctive.is_some_and(|lost| text.contains(lost))
        }
        _ => false,
    }
}
