//! Whatever real loops send arrives: a check for each family of ingredients.

use loopproof_runner::{Check, Grade, Probe, Stage};
use strum::VariantArray;

use super::functions::LookUp;
use super::zero;
use crate::endpoint::{Builder, Need};
use crate::entry::history::History;
use crate::generate::search;
use crate::ids;
use crate::ingredients::Family;
use crate::load::Loaded;

pub fn add_to(
    suite: &mut Builder,
    history: &Probe<Loaded<History>>,
    look_up: &Probe<Loaded<LookUp>>,
) {
    let budgets = zero::add_to(suite);
    let generated = suite
        .probe("generated", search)
        .stage(Stage::Search)
        .after(ids::TOOL_WORKS)
        .needs(Need::BothSides)
        .add();
    for &family in Family::VARIANTS.iter().rev() {
        let mut check = suite.check(check(family));
        check = match family {
            Family::StreamCuts => check,
            Family::Settings => check.on(&budgets, zero::zero_arrives),
            _ => check.on(look_up, move |loaded| loaded.observation(family)),
        };
        if family == Family::Sizes {
            check = check.on(history, move |loaded| loaded.observation(family));
        }
        check.on(&generated, move |search| search.observation(family));
    }
}

fn check(family: Family) -> Check {
    let [requirement, impact, advice] = match family {
        Family::Text => [
            "Text as it stands on pages and forms, in any script, arrives unchanged both ways.",
            "A loop works until a page holds such text, and then fails or types something else.",
            "Turn off filters and rewriting for this route, and treat text as opaque.",
        ],
        Family::Values => [
            "Any JSON in arguments and results arrives unchanged, zero, false and empty included.",
            "The model or the executor acts on data that is not what was sent.",
            "Pass arguments and results on as opaque JSON.",
        ],
        Family::Schemas => [
            "A function's JSON Schema arrives, as far as the upstream's dialect can express it.",
            "A function is refused, or is called with arguments that its schema does not allow.",
            "Pass schemas on unchanged; generateContent takes them as `parametersJsonSchema`.",
        ],
        Family::Settings => [
            "Each optional field arrives with its value, zero, false and empty included.",
            "The model runs with other settings than yours, with no error.",
            "Pass fields on that you do not know, and tell a zero from an absent value.",
        ],
        Family::Sizes => [
            "Counts and lengths up to those that long runs reach are carried whole.",
            "A loop works on short tasks, and fails or forgets on long ones.",
            "Raise or remove the limit, and never shorten a request or a reply silently.",
        ],
        Family::Turns => [
            "Parts and turns arrive in every legal order and number, equal ones included.",
            "A remark, an image or a call is lost when it comes in an order that was not foreseen.",
            "Pass every part of every turn on, in order, without merging or removing any.",
        ],
        Family::StreamCuts => [
            "A stream arrives whole however the upstream cuts it into events and bytes.",
            "Streamed replies are damaged now and then, depending on the network.",
            "Join the bytes into whole events before decoding them.",
        ],
    };
    Check {
        id: family.check(),
        grade: Grade::Ours,
        requirement,
        impact,
        advice,
    }
}

#[cfg(test)]
mod tests {
    use super::super::parcel_load;
    use crate::entry::history;
    use crate::ingredients::{Live, entries};
    use crate::load::sent_live;

    #[test]
    fn each_ingredient_is_sent_live_or_has_a_reason_not_to_be() {
        let suite = crate::suite(Vec::new()).expect("the suite is valid");
        for entry in entries() {
            let is_accounted_for = match &entry.live {
                Live::Never(reason) => reason.ends_with('.'),
                Live::SentFor(id) => suite.checks().any(|check| check.id.as_str() == id),
                Live::Copied | Live::Seen => sent_live(entry)
                    .is_some_and(|it| history::can_carry(&it) != parcel_load::can_carry(&it)),
            };
            assert!(is_accounted_for, "{}", entry.name);
        }
    }
}
