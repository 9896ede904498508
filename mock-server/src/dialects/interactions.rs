//! The Interactions API.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::shape::Shape::{self, Any, Bool, Enum, List, Number, Object, Struct, Tagged, Text};
use super::shape::{Fields, Parser};
use super::{function, image, items, pieces, text, tool};
use crate::conversation::{Answer, Ask, Call, Choice, Ending, Outcome, Part, Turn};
use crate::http::Frame;
use crate::refusal::{Refusable, Refusal};
use crate::route::RequestTarget;

const TEXT: Fields = &[("text", Text), ("annotations", Any)];
const IMAGE: Fields = &[
    ("mime_type", Text),
    ("data", Text),
    ("resolution", Enum(&["low", "medium", "high", "ultra_high"])),
];
const RESULT: Fields = &[
    ("call_id", Text),
    ("name", Text),
    ("result", Any),
    ("is_error", Bool),
    ("signature", Text),
];
const BLOCKS: Shape = List(&Tagged(&[
    ("text", TEXT),
    ("image", IMAGE),
    ("function_result", RESULT),
]));
const STEPS: Shape = List(&Tagged(&[
    ("user_input", &[("content", BLOCKS)]),
    ("model_output", &[("content", BLOCKS)]),
    ("thought", &[("signature", Text), ("summary", BLOCKS)]),
    (
        "function_call",
        &[
            ("id", Text),
            ("name", Text),
            ("arguments", Struct),
            ("signature", Text),
        ],
    ),
    ("function_result", RESULT),
    ("text", TEXT),
    ("image", IMAGE),
]));
const POLICIES: Shape = Enum(&[
    "financial_transactions",
    "sensitive_data_modification",
    "communication_tool",
    "account_creation",
    "data_modification",
    "user_consent_management",
    "legal_terms_and_agreements",
]);
const COMPUTER_USE: Fields = &[
    ("environment", Enum(&["browser", "mobile", "desktop"])),
    ("excluded_predefined_functions", List(&Text)),
    ("enable_prompt_injection_detection", Bool),
    ("disabled_safety_policies", List(&POLICIES)),
];
const FUNCTION: Fields = &[("name", Text), ("description", Text), ("parameters", Any)];
const GENERATION_CONFIG: Shape = Object(&[
    (
        "thinking_level",
        Enum(&["minimal", "low", "medium", "high"]),
    ),
    ("thinking_summaries", Enum(&["auto", "none"])),
    ("max_output_tokens", Number),
    ("seed", Number),
    ("temperature", Number),
    ("top_p", Number),
    ("stop_sequences", List(&Text)),
    ("tool_choice", Any),
    ("stream_function_call_arguments", Bool),
]);
const REQUEST: Shape = Object(&[
    ("model", Text),
    ("input", STEPS),
    ("system_instruction", Text),
    (
        "tools",
        List(&Tagged(&[
            ("computer_use", COMPUTER_USE),
            ("function", FUNCTION),
            ("google_search", &[]),
            ("url_context", &[]),
        ])),
    ),
    ("generation_config", GENERATION_CONFIG),
    ("previous_interaction_id", Text),
    ("store", Bool),
    ("stream", Bool),
    ("background", Bool),
    ("service_tier", Text),
    ("response_format", Any),
    ("response_modalities", Any),
    ("safety_settings", Any),
    ("labels", Struct),
]);

pub fn parse(mut body: Value, route: &RequestTarget) -> Refusable<Ask> {
    let bare_list = items(&body["input"])
        .iter()
        .position(|item| item["type"] == "text" || item["type"] == "image");
    if let (Some(at), "v1") = (bare_list, route.version.as_str()) {
        return Err(Refusal::invalid(format!(
            "The value '{}' is not supported for 'input[{at}].type' in v1, it is available in v1beta.",
            text(&body["input"][at]["type"])
        )));
    }
    body["input"] = match body["input"].take() {
        Value::Null => return Err(Refusal::invalid("Missing input.")),
        Value::String(words) => json!([{"type": "text", "text": words}]),
        Value::Object(block) => json!([block]),
        list => list,
    };
    let body = Parser::Interactions.check(body, &REQUEST, "")?;
    let config = &body["generation_config"];
    let tools = |kind: &'static str| {
        items(&body["tools"])
            .iter()
            .filter(move |entry| entry["type"] == kind)
    };
    let mut ask = Ask {
        model: text(&body["model"]).into(),
        system: text(&body["system_instruction"]).into(),
        tool: tools("computer_use").next().map(tool),
        functions: tools("function").map(function).collect(),
        choice: match text(&config["tool_choice"]) {
            "any" => Choice::Forced,
            "none" => Choice::Forbidden,
            _ => Choice::Auto,
        },
        max_output_tokens: config["max_output_tokens"].as_u64(),
        thinking_level: text(&config["thinking_level"]).into(),
        thought_summaries: config["thinking_summaries"] == "auto",
        turns: Vec::new(),
        stream: body["stream"] == true,
        store: body["store"] != false,
        previous: body["previous_interaction_id"].as_str().map(str::to_owned),
    };
    for step in items(&body["input"]) {
        let by_model = ["model_output", "thought", "function_call"].contains(&text(&step["type"]));
        read(step, ask.turn(by_model))?;
    }
    Ok(ask)
}

fn read(item: &Value, turn: &mut Turn) -> Refusable<()> {
    match text(&item["type"]) {
        "text" => turn.add_text(text(&item["text"])),
        "image" => turn.images.push(image(text(&item["data"]))?),
        "thought" => {
            turn.signature = item["signature"]
                .as_str()
                .map(str::to_owned)
                .or(turn.signature.take())
        }
        "function_call" => {
            turn.calls.push(Call {
                id: text(&item["id"]).into(),
                ..Call::new(text(&item["name"]), item["arguments"].clone())
            });
        }
        "function_result" => turn.results.push(outcome(item)?),
        _ => items(&item["content"])
            .iter()
            .try_for_each(|block| read(block, turn))?,
    }
    Ok(())
}

fn outcome(step: &Value) -> Refusable<Outcome> {
    let mut outcome = Outcome {
        call_id: text(&step["call_id"]).into(),
        ..Outcome::default()
    };
    match &step["result"] {
        Value::Object(fields) => outcome.fields = fields.clone(),
        Value::String(words) => outcome.add_text(words),
        blocks => {
            for block in items(blocks) {
                match text(&block["type"]) {
                    "image" => outcome.images.push(image(text(&block["data"]))?),
                    "text" => outcome.add_text(text(&block["text"])),
                    other => {
                        return Err(Refusal::invalid(format!(
                            "The value '{other}' is not supported for 'type' at 'result'."
                        )));
                    }
                }
            }
        }
    }
    Ok(outcome)
}

pub fn render(ask: &Ask, answer: &Answer) -> Refusable<Value> {
    let status = match answer.ending {
        Ending::Stop if answer.calls().next().is_some() => "requires_action",
        Ending::Stop => "completed",
        Ending::Length => "incomplete",
        Ending::MalformedCall => {
            return Err(
                Refusal::invalid("The model generated a malformed function call.")
                    .code("malformed_function_call"),
            );
        }
        Ending::BlockedPrompt | Ending::BlockedReply => {
            let message = "Request blocked due to safety violations (harmful content). Please modify your input and retry.";
            return Err(Refusal::invalid(message).code("safety"));
        }
    };
    let mut steps: Vec<Value> = answer
        .signature
        .iter()
        .map(|signature| json!({"signature": signature, "type": "thought"}))
        .collect();
    for part in &answer.parts {
        match (part, steps.first_mut()) {
            (Part::Thought(summary), Some(thought)) => thought["summary"] = json!([{"type": "text", "text": summary}]),
            (Part::Thought(_), None) => {}
            (Part::Text(words), _) => {
                steps.push(json!({"content": [{"text": words, "type": "text"}], "type": "model_output"}))
            }
            (Part::Call(call), _) => {
                steps.push(json!({"id": call.id, "type": "function_call", "name": call.name, "arguments": call.args}))
            }
        }
    }
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let usage = json!({"total_tokens": answer.total_tokens(), "total_input_tokens": answer.input_tokens, "total_cached_tokens": 0,
        "total_output_tokens": answer.output_tokens, "total_tool_use_tokens": 0, "total_thought_tokens": answer.thought_tokens});
    let mut reply = json!({"status": status, "usage": usage, "created": now, "updated": now, "service_tier": "standard",
        "steps": steps, "object": "interaction", "model": answer.model});
    if ask.store {
        reply["id"] = format!("v1_{}", answer.id).into();
    }
    Ok(reply)
}

pub fn events(reply: &Value) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut emit = |kind: &str, mut data: Value| {
        data["event_type"] = kind.into();
        frames.push(Frame::Event {
            name: Some(kind.into()),
            data,
        });
    };
    let mut opening = json!({"object": "interaction", "model": reply["model"]});
    let mut update = json!({"status": "in_progress"});
    if let Some(id) = reply.get("id") {
        (opening["id"], opening["status"], update["interaction_id"]) =
            (id.clone(), "in_progress".into(), id.clone());
    }
    emit("interaction.created", json!({"interaction": opening}));
    emit("interaction.status_update", update);
    for (index, step) in items(&reply["steps"]).iter().enumerate() {
        let mut start = json!({"type": step["type"]});
        let deltas: Vec<Value> = match text(&step["type"]) {
            "thought" => items(&step["summary"])
                .iter()
                .map(|block| json!({"content": block, "type": "thought_summary"}))
                .chain([json!({"signature": step["signature"], "type": "thought_signature"})])
                .collect(),
            "function_call" => {
                start = json!({"id": step["id"], "type": "function_call", "name": step["name"], "arguments": {}});
                vec![json!({"arguments": step["arguments"].to_string(), "type": "arguments_delta"})]
            }
            _ => pieces(text(&step["content"][0]["text"]))
                .iter()
                .map(|piece| json!({"text": piece, "type": "text"}))
                .collect(),
        };
        emit("step.start", json!({"index": index, "step": start}));
        deltas
            .into_iter()
            .for_each(|delta| emit("step.delta", json!({"index": index, "delta": delta})));
        emit("step.stop", json!({"index": index}));
    }
    let mut closing = reply.as_object().cloned().unwrap_or_default();
    closing.shift_remove("steps");
    emit("interaction.completed", json!({"interaction": closing}));
    frames.push(Frame::Raw("event: done\ndata: [DONE]\n\n".into()));
    frames
}
