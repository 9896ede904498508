//! The Interactions API.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::codec::Codec;
use super::reading::{items, optional_text, read_function, read_image, read_tool, text};
use super::shape::Shape::{self, Any, Bool, Enum, List, Number, Object, Struct, Tagged, Text};
use super::shape::{Fields, Parser};
use crate::conversation::{Answer, Ask, Call, CallResult, Ending, Part, Role, ToolChoice, Turn};
use crate::delivery::Delivery;
use crate::http::{Frame, Incoming, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};
use crate::rules::DialectRules;

const FINAL_EVENT: &str = "interaction.completed";
const BLOCKED: &str = "Request blocked due to safety violations (harmful content). \
    Please modify your input and retry.";
const MALFORMED_CALL: &str = "The model generated a malformed function call.";

pub struct Interactions;

impl Codec for Interactions {
    fn parse(&self, mut body: Value, target: &RequestTarget) -> Refusable<Ask> {
        if target.version == "v1" {
            refuse_bare_blocks(&body["input"])?;
        }
        body["input"] = input_as_list(body["input"].take())?;
        let body = Parser::Interactions.check(body, &REQUEST, "")?;
        read_request(&body)
    }

    fn render(&self, ask: &Ask, answer: &Answer) -> Refusable<Value> {
        let status = render_status(answer)?;
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let mut reply = json!({
            "status": status,
            "usage": render_usage(answer),
            "created": now,
            "updated": now,
            "service_tier": "standard",
            "steps": render_steps(answer),
            "object": "interaction",
            "model": answer.model,
        });
        if answer.has_details {
            let by_modality = json!([{"modality": "text", "tokens": answer.input_tokens}]);
            reply["usage"]["input_tokens_by_modality"] = by_modality;
            reply["usage"]["total_cached_tokens"] = (answer.input_tokens / 2).into();
        }
        if ask.store {
            reply["id"] = format!("v1_{}", answer.id).into();
        }
        Ok(reply)
    }

    fn stream(&self, reply: &Value, _: &Incoming, delivery: &Delivery) -> Outgoing {
        let mut frames = opening_events(reply);
        for (index, step) in items(&reply["steps"]).iter().enumerate() {
            frames.extend(step_events(index, step, delivery));
        }
        frames.push(final_event(reply));
        frames.push(Frame::Raw("event: done\ndata: [DONE]\n\n".into()));
        Outgoing::events(frames)
    }

    fn is_final_event(&self, event: &Value) -> bool {
        event["event_type"] == FINAL_EVENT || event["type"] == FINAL_EVENT
    }

    fn error_body(&self, refusal: &Refusal, _: Host) -> Value {
        if refusal.is_from_front_end {
            return json!([refusal.google_body()]);
        }
        let mut error = json!({"message": refusal.message, "code": refusal.code()});
        if refusal.status == 429 {
            error["code"] = "too_many_requests".into();
        }
        if let Some(seconds) = refusal.retry_after.filter(|_| refusal.status == 429) {
            error["message"] = format!("{} Please retry in {seconds}s.", refusal.message).into();
        }
        json!({"error": error})
    }

    fn sends_retry_after(&self, refusal: &Refusal) -> bool {
        refusal.status != 429
    }

    fn rules(&self) -> DialectRules {
        DialectRules {
            counts_results: false,
            explains_missing_signature: false,
            detection_needs_png: true,
        }
    }
}

// Requests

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
    ("document", &[("mime_type", Text), ("data", Text)]),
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
            ("code_execution", &[]),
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

/// In v1, a list of input holds only steps. Text and images must be inside one.
fn refuse_bare_blocks(input: &Value) -> Refusable<()> {
    for (index, item) in items(input).iter().enumerate() {
        if let kind @ ("text" | "image") = text(&item["type"]) {
            return Err(Refusal::invalid(format!(
                "The value '{kind}' is not supported for 'input[{index}].type' in v1, \
                 it is available in v1beta."
            )));
        }
    }
    Ok(())
}

fn input_as_list(input: Value) -> Refusable<Value> {
    match input {
        Value::Null => Err(Refusal::invalid("Missing input.")),
        Value::String(words) => Ok(json!([{"type": "text", "text": words}])),
        Value::Object(_) => Ok(Value::Array(vec![input])),
        _ => Ok(input),
    }
}

fn read_request(body: &Value) -> Refusable<Ask> {
    let config = &body["generation_config"];
    let mut ask = Ask {
        model: text(&body["model"]).into(),
        system: text(&body["system_instruction"]).into(),
        tool_choice: match text(&config["tool_choice"]) {
            "any" => ToolChoice::Forced,
            "none" => ToolChoice::Forbidden,
            _ => ToolChoice::Auto,
        },
        max_output_tokens: config["max_output_tokens"].as_u64(),
        thinking_level: text(&config["thinking_level"]).into(),
        thought_summaries: config["thinking_summaries"] == "auto",
        stream: body["stream"] == true,
        store: body["store"] != false,
        previous_id: optional_text(&body["previous_interaction_id"]),
        ..Ask::default()
    };
    for entry in items(&body["tools"]) {
        match text(&entry["type"]) {
            "computer_use" if ask.tool.is_none() => ask.tool = Some(read_tool(entry)),
            "function" => ask.functions.push(read_function(entry)),
            _ => {}
        }
    }
    for step in items(&body["input"]) {
        let role = match text(&step["type"]) {
            "model_output" | "thought" | "function_call" => Role::Model,
            _ => Role::User,
        };
        read_item(step, ask.open_turn(role))?;
    }
    Ok(ask)
}

/// Reads a step, or a block inside one, into `turn`.
fn read_item(item: &Value, turn: &mut Turn) -> Refusable<()> {
    match text(&item["type"]) {
        "text" => turn.add_text(text(&item["text"])),
        "image" => turn.images.push(read_image(text(&item["data"]))?),
        "thought" => {
            if let Some(signature) = optional_text(&item["signature"]) {
                turn.signature = Some(signature);
            }
        }
        "function_call" => {
            let call = Call::new(text(&item["name"]), item["arguments"].clone());
            turn.calls.push(call.with_id(text(&item["id"])));
        }
        "function_result" => turn.results.push(read_result(item)?),
        _ => {
            for block in items(&item["content"]) {
                read_item(block, turn)?;
            }
        }
    }
    Ok(())
}

fn read_result(step: &Value) -> Refusable<CallResult> {
    let mut result = CallResult::new(text(&step["call_id"]));
    match &step["result"] {
        Value::Object(fields) => result.fields = fields.clone(),
        Value::String(words) => result.add_text(words),
        Value::Array(blocks) => {
            for block in blocks {
                read_result_block(block, &mut result)?;
            }
        }
        _ => {}
    }
    Ok(result)
}

fn read_result_block(block: &Value, result: &mut CallResult) -> Refusable<()> {
    match text(&block["type"]) {
        "image" => result.images.push(read_image(text(&block["data"]))?),
        "text" => result.add_text(text(&block["text"])),
        other => {
            let message = format!("The value '{other}' is not supported for 'type' at 'result'.");
            return Err(Refusal::invalid(message));
        }
    }
    Ok(())
}

// Replies

fn render_status(answer: &Answer) -> Refusable<&'static str> {
    match answer.ending {
        Ending::Stop if answer.has_calls() => Ok("requires_action"),
        Ending::Stop => Ok("completed"),
        Ending::Length => Ok("incomplete"),
        Ending::MalformedCall => {
            Err(Refusal::invalid(MALFORMED_CALL).with_code("malformed_function_call"))
        }
        Ending::BlockedPrompt | Ending::BlockedReply => {
            Err(Refusal::invalid(BLOCKED).with_code("safety"))
        }
    }
}

fn render_usage(answer: &Answer) -> Value {
    json!({
        "total_tokens": answer.total_tokens(),
        "total_input_tokens": answer.input_tokens,
        "total_cached_tokens": 0,
        "total_output_tokens": answer.output_tokens,
        "total_tool_use_tokens": 0,
        "total_thought_tokens": answer.thought_tokens,
    })
}

fn render_steps(answer: &Answer) -> Vec<Value> {
    let mut steps = Vec::new();
    if let Some(signature) = &answer.signature {
        steps.push(json!({"signature": signature, "type": "thought"}));
    }
    for part in &answer.parts {
        match part {
            // A summary has no step of its own. It belongs to the signed thought.
            Part::Thought(summary) => {
                if let Some(thought) = steps.first_mut() {
                    let mut blocks = items(&thought["summary"]).to_vec();
                    blocks.push(json!({"type": "text", "text": summary}));
                    thought["summary"] = blocks.into();
                }
            }
            Part::Text(words) => steps.push(json!({
                "content": [{"text": words, "type": "text"}],
                "type": "model_output",
            })),
            Part::Call(call) => steps.push(json!({
                "id": call.id,
                "type": "function_call",
                "name": call.name,
                "arguments": call.args,
            })),
        }
    }
    steps
}

// Streams

fn event(kind: &str, mut data: Value) -> Frame {
    data["event_type"] = kind.into();
    Frame::named(kind, data)
}

fn opening_events(reply: &Value) -> Vec<Frame> {
    let mut interaction = json!({"object": "interaction", "model": reply["model"]});
    let mut update = json!({"status": "in_progress"});
    if let Some(id) = reply.get("id") {
        interaction["id"] = id.clone();
        interaction["status"] = "in_progress".into();
        update["interaction_id"] = id.clone();
    }
    vec![
        event("interaction.created", json!({"interaction": interaction})),
        event("interaction.status_update", update),
    ]
}

fn step_events(index: usize, step: &Value, delivery: &Delivery) -> Vec<Frame> {
    let start = json!({"index": index, "step": empty_step(step)});
    let mut frames = vec![event("step.start", start)];
    for delta in step_deltas(step, delivery) {
        frames.push(event("step.delta", json!({"index": index, "delta": delta})));
    }
    frames.push(event("step.stop", json!({"index": index})));
    frames
}

/// The step as it is before its first delta.
fn empty_step(step: &Value) -> Value {
    if step["type"] == "function_call" {
        json!({"id": step["id"], "type": "function_call", "name": step["name"], "arguments": {}})
    } else {
        json!({"type": step["type"]})
    }
}

fn step_deltas(step: &Value, delivery: &Delivery) -> Vec<Value> {
    let mut deltas = Vec::new();
    match text(&step["type"]) {
        "thought" => {
            for block in items(&step["summary"]) {
                deltas.push(json!({"content": block, "type": "thought_summary"}));
            }
            deltas.push(json!({"signature": step["signature"], "type": "thought_signature"}));
        }
        "function_call" => {
            for piece in delivery.argument_pieces(&step["arguments"].to_string()) {
                deltas.push(json!({"arguments": piece, "type": "arguments_delta"}));
            }
        }
        _ => {
            for piece in delivery.text_pieces(text(&step["content"][0]["text"])) {
                deltas.push(json!({"text": piece, "type": "text"}));
            }
        }
    }
    deltas
}

fn final_event(reply: &Value) -> Frame {
    let mut interaction = reply.clone();
    if let Value::Object(fields) = &mut interaction {
        fields.shift_remove("steps");
    }
    event(FINAL_EVENT, json!({"interaction": interaction}))
}
