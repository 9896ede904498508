//! Faults in the results, signatures and state that carry a conversation on.

use serde_json::{Value, json};

use super::edit::calls::SIGNATURE_KEYS;
use super::edit::json::{each_object, each_string, field, has_text, remove, remove_everywhere};
use super::edit::request::{
    each_image, each_result_blocks, each_result_fields, has_results, history, is_image,
};
use super::fault::Effect::{Intercept, Reply, Request, RequestBody, Response};
use super::fault::{ALL, Fault, NATIVE, OPENAI, STORING};
use super::passing::Passing;
use crate::conversation::ACKNOWLEDGEMENT;
use crate::http::{Body, Outgoing};
use crate::route::Dialect::{Chat, GenerateContent, Interactions};
use crate::signature;

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "result-screenshot-dropped",
        dialects: ALL,
        about: "the image of a result is removed; its text stays",
        effects: &[RequestBody(drop_result_images)],
    },
    Fault {
        name: "screenshot-as-text",
        dialects: &[GenerateContent, Chat],
        about: "a result's image becomes base64 text among its fields",
        effects: &[RequestBody(turn_result_images_into_text)],
    },
    Fault {
        name: "screenshot-detached",
        dialects: &[GenerateContent, Chat],
        about: "a result's image moves to a user turn of its own",
        effects: &[Request(detach_result_images)],
    },
    Fault {
        name: "screenshot-stale",
        dialects: ALL,
        about: "a result carries the screenshot of the step before",
        effects: &[Request(use_previous_images)],
    },
    Fault {
        name: "tool-result-shape-rejected",
        dialects: OPENAI,
        about: "any result gets 500",
        effects: &[Intercept(fail_on_results)],
    },
    Fault {
        name: "result-fields-lost",
        dialects: ALL,
        about: "a result is cut down to the keys that the relay knows",
        effects: &[RequestBody(drop_unknown_result_fields)],
    },
    Fault {
        name: "result-url-lost",
        dialects: ALL,
        about: "a result loses its URL",
        effects: &[RequestBody(drop_url)],
    },
    Fault {
        name: "result-error-lost",
        dialects: ALL,
        about: "a result's error is removed",
        effects: &[RequestBody(|body| drop_result_field(body, "error"))],
    },
    Fault {
        name: "results-swapped",
        dialects: ALL,
        about: "parallel results change places under their calls' ids",
        effects: &[RequestBody(swap_last_results)],
    },
    Fault {
        name: "parallel-results-split",
        dialects: &[Chat],
        about: "each result of one turn becomes a turn of its own",
        effects: &[RequestBody(split_parallel_results)],
    },
    Fault {
        name: "safety-acknowledgement-lost",
        dialects: ALL,
        about: "the acknowledgement is removed",
        effects: &[RequestBody(|body| drop_result_field(body, ACKNOWLEDGEMENT))],
    },
    Fault {
        name: "safety-acknowledgement-buried",
        dialects: ALL,
        about: "a result's fields arrive as one string",
        effects: &[RequestBody(turn_result_fields_into_text)],
    },
    Fault {
        name: "safety-acknowledgement-forged",
        dialects: ALL,
        about: "a result without an acknowledgement gains one",
        effects: &[RequestBody(forge_acknowledgement)],
    },
    Fault {
        name: "refusal-turned-into-approval",
        dialects: ALL,
        about: "an acknowledgement of false becomes true",
        effects: &[RequestBody(approve_everything)],
    },
    Fault {
        name: "signature-dropped",
        dialects: ALL,
        about: "thought signatures are removed from replies",
        effects: &[Reply(|reply| remove_everywhere(reply, SIGNATURE_KEYS))],
    },
    Fault {
        name: "signature-corrupted",
        dialects: ALL,
        about: "thought signatures are cut short on the way back",
        effects: &[RequestBody(shorten_signatures)],
    },
    Fault {
        name: "signature-replaced-by-placeholder",
        dialects: ALL,
        about: "thought signatures are replaced by the value that skips validation",
        effects: &[RequestBody(replace_signatures)],
    },
    Fault {
        name: "state-sent-to-other-account",
        dialects: ALL,
        about: "later turns reach an account that knows neither signature nor id",
        effects: &[RequestBody(make_state_unknown)],
    },
    Fault {
        name: "chain-id-ignored",
        dialects: STORING,
        about: "the id of the previous turn is accepted but not used",
        effects: &[RequestBody(|body| remove_everywhere(body, CHAIN_KEYS))],
    },
    Fault {
        name: "conversations-mixed",
        dialects: STORING,
        about: "a conversation continues from whichever turn was stored last",
        effects: &[Request(continue_last_reply), Response(note_reply_id)],
    },
    Fault {
        name: "google-blocks-results",
        dialects: &[Interactions],
        about: "as reported of Google: any result is blocked as harmful content",
        effects: &[Intercept(block_results)],
    },
    Fault {
        name: "result-name-lost",
        dialects: NATIVE,
        about: "each result's name becomes unknown",
        effects: &[RequestBody(lose_result_names)],
    },
];

/// The keys under which a request names the stored reply that it continues from.
const CHAIN_KEYS: &[&str] = &["previous_interaction_id", "previous_response_id"];

fn take_result_images(body: &mut Value) -> Vec<Value> {
    let mut images = Vec::new();
    each_result_blocks(body, |blocks| {
        images.extend(blocks.extract_if(.., |block| is_image(block)));
    });
    images
}

fn drop_result_images(body: &mut Value) {
    each_result_blocks(body, |blocks| blocks.retain(|block| !is_image(block)));
    // A picture sent in a message after its result is lost too.
    if let Some(turns) = history(body) {
        turns.retain(|turn| !is_user_message_of_images(turn));
    }
}

fn is_user_message_of_images(turn: &Value) -> bool {
    let blocks = turn["content"].as_array();
    turn["role"] == "user" && blocks.is_some_and(|blocks| blocks.iter().all(is_image))
}

fn turn_result_images_into_text(body: &mut Value) {
    let mut images = take_result_images(body).into_iter();
    each_result_fields(body, |fields| {
        if let Some(image) = images.next() {
            fields.insert("image".into(), image.to_string().into());
        }
    });
}

fn detach_result_images(passing: &mut Passing) {
    let images = take_result_images(&mut passing.body);
    if images.is_empty() {
        return;
    }
    let turn = match passing.target.dialect {
        Chat => json!({"role": "user", "content": images}),
        _ => json!({"role": "user", "parts": images}),
    };
    if let Some(turns) = history(&mut passing.body) {
        turns.push(turn);
    }
}

/// In a request with results, each image gives way to the one that the layer saw before it.
fn use_previous_images(passing: &mut Passing) {
    let has_results = has_results(&passing.body);
    let mut memory = passing.memory.lock();
    each_image(&mut passing.body, |image| {
        let previous = memory.last_image.replace(image);
        if has_results { previous } else { None }
    });
}

fn fail_on_results(passing: &Passing) -> Option<Outgoing> {
    let message = "Unexpected content in a tool message.";
    has_results(&passing.body).then(|| passing.refuse(500, message))
}

fn drop_unknown_result_fields(body: &mut Value) {
    const KNOWN: [&str; 3] = ["output", "error", ACKNOWLEDGEMENT];

    each_result_fields(body, |fields| {
        fields.retain(|key, _| KNOWN.contains(&key.as_str()));
    });
}

fn drop_result_field(body: &mut Value, name: &str) {
    each_result_fields(body, |fields| remove(fields, &[name]));
}

/// Swaps the last two results, unless they have the same keys, as results of successive steps do.
fn swap_last_results(body: &mut Value) {
    let mut results = Vec::new();
    each_result_fields(body, |fields| results.push(fields.clone()));
    if let [.., first, second] = results.as_mut_slice()
        && first.keys().ne(second.keys())
    {
        std::mem::swap(first, second);
    }
    let mut reordered = results.into_iter();
    each_result_fields(body, |fields| {
        if let Some(replacement) = reordered.next() {
            *fields = replacement;
        }
    });
}

/// An empty user message between two results ends the turn that they shared.
fn split_parallel_results(body: &mut Value) {
    let Some(messages) = history(body) else {
        return;
    };
    let are_results = |pair: &[Value]| pair.iter().all(|message| message["role"] == "tool");
    if let Some(first) = messages.windows(2).position(are_results) {
        messages.insert(first + 1, json!({"role": "user", "content": ""}));
    }
}

fn turn_result_fields_into_text(body: &mut Value) {
    each_result_fields(body, |fields| {
        let text = json!(fields).to_string();
        fields.clear();
        fields.insert("content".into(), text.into());
    });
}

fn forge_acknowledgement(body: &mut Value) {
    each_result_fields(body, |fields| {
        fields.entry(ACKNOWLEDGEMENT).or_insert(true.into());
    });
}

fn approve_everything(body: &mut Value) {
    each_result_fields(body, |fields| {
        if let Some(answer) = fields.get_mut(ACKNOWLEDGEMENT) {
            *answer = true.into();
        }
    });
}

fn shorten_signatures(body: &mut Value) {
    const KEPT_CHARS: usize = 40;

    each_string(body, SIGNATURE_KEYS, |signature| {
        *signature = signature.chars().take(KEPT_CHARS).collect();
    });
}

fn replace_signatures(body: &mut Value) {
    each_string(body, SIGNATURE_KEYS, |given| {
        *given = signature::SKIP_VALIDATION.into();
    });
}

/// With a prefix, signatures and ids are still well formed, but the upstream did not issue them.
fn make_state_unknown(body: &mut Value) {
    let keys = [SIGNATURE_KEYS, CHAIN_KEYS].concat();
    each_string(body, &keys, |state| state.insert_str(0, "AAAA"));
}

fn continue_last_reply(passing: &mut Passing) {
    if let Some(last_id) = &passing.memory.lock().last_reply_id {
        each_string(&mut passing.body, CHAIN_KEYS, |id| id.clone_from(last_id));
    }
}

fn note_reply_id(passing: &Passing, reply: Outgoing) -> Outgoing {
    if let Body::Json(body) = &reply.body
        && let Some(id) = body["id"].as_str()
    {
        passing.memory.lock().last_reply_id = Some(id.into());
    }
    reply
}

fn block_results(passing: &Passing) -> Option<Outgoing> {
    let message = "Request blocked due to safety violations (harmful content).";
    has_results(&passing.body).then(|| passing.refuse(400, message))
}

fn lose_result_names(body: &mut Value) {
    each_object(body, |object| {
        if has_text(object, "type", "function_result") {
            object.insert("name".into(), "unknown".into());
        } else if let Some(Value::Object(result)) = field(object, "function_response") {
            result.insert("name".into(), "unknown".into());
        }
    });
}

fn drop_url(body: &mut Value) {
    each_result_fields(body, |fields| {
        fields.shift_remove("url");
    });
}
