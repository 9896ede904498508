//! `generateContent` and `streamGenerateContent`.

use serde_json::{Value, json};

use super::shape::Parser;
use super::shape::Shape::{self, Any, Bool, Enum, List, Number, Object, Struct, Text};
use super::{function, image, items, pieces, text, tool};
use crate::conversation::{Answer, Ask, Call, Choice, Ending, Outcome, Part, Turn};
use crate::http::Frame;
use crate::refusal::{Refusable, Refusal};

const BLOB: Shape = Object(&[("mime_type", Text), ("data", Text), ("display_name", Text)]);
const PART: Shape = Object(&[
    ("text", Text),
    ("thought", Bool),
    ("thought_signature", Text),
    ("inline_data", BLOB),
    ("file_data", Struct),
    ("media_resolution", Struct),
    ("part_metadata", Struct),
    (
        "function_call",
        Object(&[("id", Text), ("name", Text), ("args", Struct)]),
    ),
    (
        "function_response",
        Object(&[
            ("id", Text),
            ("name", Text),
            ("response", Struct),
            ("parts", List(&Object(&[("inline_data", BLOB)]))),
        ]),
    ),
]);
const CONTENT: Shape = Object(&[("role", Text), ("parts", List(&PART))]);
const POLICIES: Shape = Enum(&[
    "FINANCIAL_TRANSACTIONS",
    "SENSITIVE_DATA_MODIFICATION",
    "COMMUNICATION_TOOL",
    "ACCOUNT_CREATION",
    "DATA_MODIFICATION",
    "USER_CONSENT_MANAGEMENT",
    "LEGAL_TERMS_AND_AGREEMENTS",
]);
const COMPUTER_USE: Shape = Object(&[
    (
        "environment",
        Enum(&[
            "ENVIRONMENT_UNSPECIFIED",
            "ENVIRONMENT_BROWSER",
            "ENVIRONMENT_MOBILE",
            "ENVIRONMENT_DESKTOP",
        ]),
    ),
    ("excluded_predefined_functions", List(&Text)),
    ("enable_prompt_injection_detection", Bool),
    ("disabled_safety_policies", List(&POLICIES)),
]);
const DECLARATION: Shape = Object(&[
    ("name", Text),
    ("description", Text),
    ("parameters", Struct),
    ("parameters_json_schema", Any),
    ("response", Struct),
    ("response_json_schema", Any),
    ("behavior", Text),
]);
const TOOLS: Shape = List(&Object(&[
    ("computer_use", COMPUTER_USE),
    ("function_declarations", List(&DECLARATION)),
    ("google_search", Struct),
    ("url_context", Struct),
    ("code_execution", Struct),
]));
const GENERATION_CONFIG: Shape = Object(&[
    ("max_output_tokens", Number),
    ("temperature", Number),
    ("top_p", Number),
    ("top_k", Number),
    ("seed", Number),
    ("candidate_count", Number),
    ("presence_penalty", Number),
    ("frequency_penalty", Number),
    ("stop_sequences", List(&Text)),
    ("response_mime_type", Text),
    ("response_schema", Struct),
    ("response_json_schema", Any),
    ("response_modalities", List(&Text)),
    ("media_resolution", Text),
    (
        "thinking_config",
        Object(&[
            ("thinking_level", Text),
            ("thinking_budget", Number),
            ("include_thoughts", Bool),
        ]),
    ),
]);
const CALLING: Shape = Object(&[
    ("mode", Enum(&["AUTO", "ANY", "NONE", "VALIDATED"])),
    ("allowed_function_names", List(&Text)),
]);
const REQUEST: Shape = Object(&[
    ("model", Text),
    ("contents", List(&CONTENT)),
    ("system_instruction", CONTENT),
    ("tools", TOOLS),
    (
        "tool_config",
        Object(&[
            ("function_calling_config", CALLING),
            ("include_server_side_tool_invocations", Bool),
        ]),
    ),
    ("generation_config", GENERATION_CONFIG),
    ("safety_settings", List(&Struct)),
    ("cached_content", Text),
    ("service_tier", Text),
    ("labels", Struct),
]);

pub fn parse(body: Value) -> Refusable<Ask> {
    let body = Parser::Protobuf.check(body, &REQUEST, "")?;
    let config = &body["generation_config"];
    let mut ask = Ask {
        system: items(&body["system_instruction"]["parts"])
            .iter()
            .map(|part| text(&part["text"]))
            .collect(),
        choice: match text(&body["tool_config"]["function_calling_config"]["mode"])
            .to_uppercase()
            .as_str()
        {
            "ANY" => Choice::Forced,
            "NONE" => Choice::Forbidden,
            _ => Choice::Auto,
        },
        max_output_tokens: config["max_output_tokens"].as_u64(),
        thinking_level: text(&config["thinking_config"]["thinking_level"]).into(),
        thought_summaries: config["thinking_config"]["include_thoughts"] == true,
        ..Ask::default()
    };
    read_tools(&body["tools"], &mut ask);
    for content in items(&body["contents"]) {
        ask.turns.push(turn(content)?);
    }
    Ok(ask)
}

/// For the OpenAI-style dialects, which translate their tools as a gateway would.
pub fn parse_tools(tools: Value, ask: &mut Ask) -> Refusable<()> {
    read_tools(&Parser::Protobuf.check(tools, &TOOLS, "tools")?, ask);
    Ok(())
}

fn read_tools(tools: &Value, ask: &mut Ask) {
    for entry in items(tools) {
        ask.tool = entry.get("computer_use").map(tool).or(ask.tool.take());
        ask.functions
            .extend(items(&entry["function_declarations"]).iter().map(function));
    }
}

fn turn(content: &Value) -> Refusable<Turn> {
    let by_model = match text(&content["role"]) {
        "model" => true,
        "" | "user" | "function" | "tool" => false,
        _ => return Err(Refusal::invalid("Please use a valid role: user, model.")),
    };
    let blob = |part: &Value| {
        part.get("inline_data")
            .map(|blob| image(text(&blob["data"])))
    };
    let mut turn = Turn {
        by_model,
        ..Turn::default()
    };
    for part in items(&content["parts"]) {
        if let (Some(words), false) = (part["text"].as_str(), part["thought"] == true) {
            turn.add_text(words);
        }
        turn.images.extend(blob(part).transpose()?);
        if let Some(call) = part.get("function_call") {
            if turn.calls.is_empty() {
                turn.signature = part["thought_signature"].as_str().map(str::to_owned);
            }
            turn.calls.push(Call {
                id: text(&call["id"]).into(),
                ..Call::new(text(&call["name"]), call["args"].clone())
            });
        }
        if let Some(response) = part.get("function_response") {
            turn.results.push(Outcome {
                call_id: text(&response["id"]).into(),
                fields: response["response"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
                images: items(&response["parts"])
                    .iter()
                    .filter_map(blob)
                    .collect::<Refusable<_>>()?,
            });
        }
    }
    Ok(turn)
}

pub fn render(answer: &Answer) -> Value {
    let mut usage = json!({"promptTokenCount": answer.input_tokens, "candidatesTokenCount": answer.output_tokens,
        "thoughtsTokenCount": answer.thought_tokens, "totalTokenCount": answer.total_tokens(), "serviceTier": "standard"});
    if let Some(counts) = usage.as_object_mut() {
        counts.retain(|_, count| *count != 0);
    }
    let mut reply =
        json!({"usageMetadata": usage, "modelVersion": answer.model, "responseId": answer.id});
    let reason = match answer.ending {
        Ending::Stop => "STOP",
        Ending::Length => "MAX_TOKENS",
        Ending::BlockedReply => "SAFETY",
        Ending::MalformedCall => "MALFORMED_FUNCTION_CALL",
        Ending::BlockedPrompt => {
            reply["promptFeedback"] = json!({"blockReason": "SAFETY"});
            return reply;
        }
    };
    let mut parts: Vec<Value> = answer.parts.iter().map(render_part).collect();
    let first_call = parts
        .iter()
        .position(|part| part.get("functionCall").is_some());
    if let (Some(signed), Some(signature)) =
        (first_call.or(parts.len().checked_sub(1)), &answer.signature)
    {
        parts[signed]["thoughtSignature"] = signature.as_str().into();
    }
    let content = if parts.is_empty() {
        json!({})
    } else {
        json!({"parts": parts, "role": "model"})
    };
    reply["candidates"] = json!([{"content": content, "finishReason": reason, "index": 0}]);
    if first_call.is_some() {
        reply["candidates"][0]["finishMessage"] = "Model generated function call(s).".into();
    }
    reply
}

fn render_part(part: &Part) -> Value {
    match part {
        Part::Thought(summary) => json!({"text": summary, "thought": true}),
        Part::Text(words) => json!({"text": words}),
        Part::Call(Call { id, name, args }) if id.is_empty() => {
            json!({"functionCall": {"name": name, "args": args}})
        }
        Part::Call(Call { id, name, args }) => {
            json!({"functionCall": {"name": name, "args": args, "id": id}})
        }
    }
}

pub fn events(reply: &Value) -> Vec<Frame> {
    let Some(candidate) = reply["candidates"].get(0) else {
        return vec![Frame::data(reply.clone())];
    };
    let chunk = |candidate: Value| {
        let mut chunk = reply.clone();
        chunk["candidates"] = json!([candidate]);
        Frame::data(chunk)
    };
    let content = |part: Value| json!({"parts": [part], "role": "model"});
    let mut closing = json!({"text": ""});
    let mut frames = Vec::new();
    for part in items(&candidate["content"]["parts"]) {
        let mut parts = vec![part.clone()];
        if let (Some(words), None) = (part["text"].as_str(), part.get("thought")) {
            parts = pieces(words)
                .into_iter()
                .map(|piece| json!({"text": piece}))
                .collect();
            // A text reply's signature comes last, on a part that looks empty.
            if let Some(signature) = part.get("thoughtSignature") {
                closing["thoughtSignature"] = signature.clone();
            }
        }
        frames.extend(
            parts
                .into_iter()
                .map(|part| chunk(json!({"content": content(part), "index": 0}))),
        );
    }
    let mut last = candidate.clone();
    last["content"] = content(closing);
    frames.push(chunk(last));
    frames
}
