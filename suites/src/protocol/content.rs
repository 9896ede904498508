//! Whatever real loops send arrives: a check for each family of ingredients.

use loopproof_runner::{Check, Grade, Stage};
use strum::VariantArray;

use crate::endpoint::{Builder, Need};
use crate::generate::{Search, search};
use crate::ids;
use crate::ingredients::Family;

pub fn add_to(suite: &mut Builder) {
    let generated = suite
        .probe("generated", search)
        .stage(Stage::Search)
        .after(ids::TOOL_WORKS)
        .needs(Need::BothSides)
        .add();
    for &family in Family::VARIANTS.iter().rev() {
        suite
            .check(check(family))
            .on(&generated, move |search: &Search| {
                search.observation(family)
            });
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
