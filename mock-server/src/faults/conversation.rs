//! Faults in the results, signatures and state that carry a conversation on.

use serde_json::{Value, json};

use super::Effect::{Answer, Reply, Request, Response};
use super::edit::{self, SIGNATURES};
use super::{ALL, CHAT, Fault, GENERATE_AND_CHAT, INTERACTIONS, OPENAI, Passing, STORING, fault};
use crate::http::{Body, base64, unbase64};
use crate::route::Dialect;
use crate::signature;

const ACKNOWLEDGEMENT: &str = "safety_acknowledgement";
const CHAIN_IDS: &[&str] = &["previous_interaction_id", "previous_response_id"];

pub const FAULTS: &[Fault] = &[
    fault(
        "result-screenshot-dropped",
        ALL,
        "the image of a result is removed; its text stays",
        &[Request(|p| {
            take_result_images(&mut p.body);
            // A picture sent after its result is lost with it.
            if let Some(turns) = edit::history(&mut p.body) {
                let only_images = |turn: &Value| {
                    turn["content"]
                        .as_array()
                        .is_some_and(|blocks| blocks.iter().all(edit::is_image))
                };
                turns.retain(|turn| turn["role"] != "user" || !only_images(turn));
            }
        })],
    ),
    fault(
        "screenshot-as-text",
        GENERATE_AND_CHAT,
        "a result's image becomes base64 text among its fields",
        &[Request(|p| {
            let mut images = take_result_images(&mut p.body).into_iter();
            edit::result_fields(&mut p.body, |fields| {
                fields.extend(
                    images
                        .next()
                        .map(|image| ("image".into(), image.to_string().into())),
                )
            });
        })],
    ),
    fault(
        "screenshot-detached",
        GENERATE_AND_CHAT,
        "a result's image moves to a user turn of its own",
        &[Request(|p| {
            let key = if p.route.dialect == Dialect::Chat {
                "content"
            } else {
                "parts"
            };
            let images = take_result_images(&mut p.body);
            if let Some(turns) = edit::history(&mut p.body).filter(|_| !images.is_empty()) {
                turns.push(json!({"role": "user", key: images}));
            }
        })],
    ),
    fault(
        "screenshot-stale",
        ALL,
        "a result carries the screenshot of the step before",
        &[Request(|p| {
            let is_result = has_results(p);
            let mut previous = p
                .memory
                .lock()
                .get("screenshot")
                .and_then(|kept| unbase64(kept.as_str()?));
            edit::images(&mut p.body, |image| {
                previous.replace(image).filter(|_| is_result)
            });
            p.remember(
                "screenshot".into(),
                previous.map(|image| base64(&image)).into(),
            );
        })],
    ),
    fault(
        "tool-result-shape-rejected",
        OPENAI,
        "any result gets 500",
        &[Answer(|p| {
            has_results(p).then(|| p.refuse(500, "Unexpected content in a tool message."))?
        })],
    ),
    fault(
        "result-fields-lost",
        ALL,
        "a result is cut down to the keys that the relay knows",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| {
                fields.retain(|key, _| ["output", "error", ACKNOWLEDGEMENT].contains(&key.as_str()))
            });
        })],
    ),
    fault(
        "result-error-lost",
        ALL,
        "a result's error is removed",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| edit::remove(fields, &["error"]));
        })],
    ),
    fault(
        "results-swapped",
        ALL,
        "parallel results change places under their calls' ids",
        &[Request(|p| {
            let mut all = Vec::new();
            edit::result_fields(&mut p.body, |fields| all.push(fields.clone()));
            if let [.., first, second] = all.as_mut_slice()
                && first.keys().ne(second.keys())
            {
                std::mem::swap(first, second);
            }
            let mut swapped = all.into_iter();
            edit::result_fields(&mut p.body, |fields| {
                *fields = swapped.next().unwrap_or_default()
            });
        })],
    ),
    fault(
        "parallel-results-split",
        CHAT,
        "each result of one turn becomes a turn of its own",
        &[Request(|p| {
            let Some(messages) = edit::history(&mut p.body) else {
                return;
            };
            if let Some(at) = messages
                .windows(2)
                .position(|pair| pair.iter().all(|message| message["role"] == "tool"))
            {
                messages.insert(at + 1, json!({"role": "user", "content": ""}));
            }
        })],
    ),
    fault(
        "safety-acknowledgement-lost",
        ALL,
        "the acknowledgement is removed",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| {
                edit::remove(fields, &[ACKNOWLEDGEMENT])
            });
        })],
    ),
    fault(
        "safety-acknowledgement-buried",
        ALL,
        "a result's fields arrive as one string",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| {
                let text = json!(std::mem::take(fields)).to_string();
                fields.insert("content".into(), text.into());
            });
        })],
    ),
    fault(
        "safety-acknowledgement-forged",
        ALL,
        "a result without an acknowledgement gains one",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| {
                fields.entry(ACKNOWLEDGEMENT).or_insert(true.into());
            });
        })],
    ),
    fault(
        "refusal-turned-into-approval",
        ALL,
        "an acknowledgement of false becomes true",
        &[Request(|p| {
            edit::result_fields(&mut p.body, |fields| {
                fields
                    .get_mut(ACKNOWLEDGEMENT)
                    .into_iter()
                    .for_each(|given| *given = true.into())
            });
        })],
    ),
    fault(
        "signature-dropped",
        ALL,
        "thought signatures are removed from replies",
        &[Reply(|reply| {
            edit::remove_everywhere(reply, SIGNATURES);
        })],
    ),
    fault(
        "signature-corrupted",
        ALL,
        "thought signatures are cut short on the way back",
        &[Request(|p| {
            edit::strings(&mut p.body, SIGNATURES, |signature| {
                *signature = signature.chars().take(40).collect()
            });
        })],
    ),
    fault(
        "signature-replaced-by-placeholder",
        ALL,
        "thought signatures are replaced by the value that skips validation",
        &[Request(|p| {
            edit::strings(&mut p.body, SIGNATURES, |signature| {
                *signature = signature::PLACEHOLDERS[0].into()
            });
        })],
    ),
    fault(
        "state-sent-to-other-account",
        ALL,
        "later turns reach an account that knows neither signature nor id",
        &[Request(|p| {
            edit::strings(&mut p.body, &[SIGNATURES, CHAIN_IDS].concat(), |state| {
                state.insert_str(0, "AAAA")
            });
        })],
    ),
    fault(
        "chain-id-ignored",
        STORING,
        "the id of the previous turn is accepted but not used",
        &[Request(|p| {
            edit::remove_everywhere(&mut p.body, CHAIN_IDS);
        })],
    ),
    fault(
        "conversations-mixed",
        STORING,
        "a conversation continues from whichever turn was stored last",
        &[
            Request(|p| {
                if let Some(Value::String(latest)) = p.memory.lock().get("latest") {
                    edit::strings(&mut p.body, CHAIN_IDS, |id| id.clone_from(latest));
                }
            }),
            Response(|p, reply| {
                if let Body::Json(Value::Object(body)) = &reply.body {
                    body.get("id")
                        .into_iter()
                        .for_each(|id| drop(p.remember("latest".into(), id.clone())));
                }
                reply
            }),
        ],
    ),
    fault(
        "google-blocks-results",
        INTERACTIONS,
        "as reported of Google: any result is blocked as harmful content",
        &[Answer(|p| {
            has_results(p).then(|| {
                p.refuse(
                    400,
                    "Request blocked due to safety violations (harmful content).",
                )
            })?
        })],
    ),
];

fn has_results(passing: &Passing) -> bool {
    let mut found = false;
    edit::result_fields(&mut passing.body.clone(), |_| found = true);
    found
}

fn take_result_images(body: &mut Value) -> Vec<Value> {
    let mut images = Vec::new();
    edit::result_blocks(body, |blocks| {
        images.extend(blocks.extract_if(.., |block| edit::is_image(block)))
    });
    images
}
