//! `generateContent` and `streamGenerateContent`.

use bytes::Bytes;
use serde_json::{Value, json};

use super::codec::Codec;
use super::reading::{items, optional_text, read_function, read_image, read_tool, text};
use super::shape::Parser;
use super::shape::Shape::{self, Any, Bool, Enum, List, Number, Object, Struct, Text};
use crate::conversation::{Answer, Ask, Call, CallResult, Ending, Part, Role, ToolChoice, Turn};
use crate::delivery::Delivery;
use crate::http::{Frame, Incoming, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Host, RequestTarget};

pub struct GenerateContent;

impl Codec for GenerateContent {
    fn parse(&self, body: Value, _: &RequestTarget) -> Refusable<Ask> {
        let body = Parser::Protobuf.check(body, &REQUEST, "")?;
        read_request(&body)
    }

    fn render(&self, _: &Ask, answer: &Answer) -> Refusable<Value> {
        let mut reply = json!({
            "usageMetadata": render_usage(answer),
            "modelVersion": answer.model,
            "responseId": answer.id,
        });
        let reason = answer.finish_reason.as_deref();
        match reason.or(finish_reason(answer.ending)) {
            Some(reason) => reply["candidates"] = json!([render_candidate(answer, reason)]),
            None => reply["promptFeedback"] = json!({"blockReason": "SAFETY"}),
        }
        Ok(reply)
    }

    /// Without `alt=sse`, the chunks come as one JSON array.
    fn stream(&self, reply: &Value, request: &Incoming, delivery: &Delivery) -> Outgoing {
        let frames = chunks(reply, delivery)
            .into_iter()
            .map(Frame::data)
            .collect();
        if request.parameter("alt") == Some("sse") {
            Outgoing::events(frames)
        } else {
            Outgoing::array(frames)
        }
    }

    fn is_final_event(&self, event: &Value) -> bool {
        event["candidates"][0]["finishReason"].is_string()
    }

    fn error_body(&self, refusal: &Refusal, _: Host) -> Value {
        refusal.google_body()
    }

    fn needs_call_ids(&self) -> bool {
        false
    }
}

// Requests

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
    ("parameters", Shape::Schema),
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
    ("response_logprobs", Bool),
    ("logprobs", Number),
    ("enable_enhanced_civic_answers", Bool),
    ("stop_sequences", List(&Text)),
    ("response_mime_type", Text),
    ("response_schema", Shape::Schema),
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

fn read_request(body: &Value) -> Refusable<Ask> {
    let config = &body["generation_config"];
    let thinking = &config["thinking_config"];
    let calling_mode = text(&body["tool_config"]["function_calling_config"]["mode"]);
    let mut ask = Ask {
        tool_choice: match calling_mode.to_uppercase().as_str() {
            "ANY" => ToolChoice::Forced,
            "NONE" => ToolChoice::Forbidden,
            _ => ToolChoice::Auto,
        },
        max_output_tokens: config["max_output_tokens"].as_u64(),
        thinking_level: text(&thinking["thinking_level"]).into(),
        has_thinking_budget: thinking["thinking_budget"].is_number(),
        thought_summaries: thinking["include_thoughts"] == true,
        ..Ask::default()
    };
    for part in items(&body["system_instruction"]["parts"]) {
        ask.system.push_str(text(&part["text"]));
    }
    read_tools(&body["tools"], &mut ask);
    for content in items(&body["contents"]) {
        ask.turns.push(read_turn(content)?);
    }
    Ok(ask)
}

/// Checks and reads tools that another dialect has translated, as a gateway would.
pub fn parse_tools(tools: Value, ask: &mut Ask) -> Refusable<()> {
    let tools = Parser::Protobuf.check(tools, &TOOLS, "tools")?;
    read_tools(&tools, ask);
    Ok(())
}

fn read_tools(tools: &Value, ask: &mut Ask) {
    for entry in items(tools) {
        if let Some(settings) = entry.get("computer_use") {
            ask.tool = Some(read_tool(settings));
        }
        for declaration in items(&entry["function_declarations"]) {
            ask.functions.push(read_function(declaration));
        }
    }
}

fn read_turn(content: &Value) -> Refusable<Turn> {
    let role = match text(&content["role"]) {
        "model" => Role::Model,
        "" | "user" | "function" | "tool" => Role::User,
        _ => return Err(Refusal::invalid("Please use a valid role: user, model.")),
    };
    let mut turn = Turn::new(role);
    for part in items(&content["parts"]) {
        read_part(part, &mut turn)?;
    }
    Ok(turn)
}

fn read_part(part: &Value, turn: &mut Turn) -> Refusable<()> {
    if let Some(words) = part["text"].as_str()
        && part["thought"] != true
    {
        turn.add_text(words);
    }
    if let Some(blob) = part.get("inline_data") {
        turn.images.push(read_blob(blob)?);
    }
    if let Some(given) = part.get("function_call") {
        // Only the first call of a turn is signed.
        if turn.calls.is_empty() {
            turn.signature = optional_text(&part["thought_signature"]);
        }
        let call = Call::new(text(&given["name"]), given["args"].clone());
        turn.calls.push(call.with_id(text(&given["id"])));
    }
    if let Some(response) = part.get("function_response") {
        turn.results.push(read_result(response)?);
    }
    Ok(())
}

fn read_result(response: &Value) -> Refusable<CallResult> {
    let mut result = CallResult::new(text(&response["id"]));
    if let Value::Object(fields) = &response["response"] {
        result.fields = fields.clone();
    }
    for part in items(&response["parts"]) {
        if let Some(blob) = part.get("inline_data") {
            result.images.push(read_blob(blob)?);
        }
    }
    Ok(result)
}

fn read_blob(blob: &Value) -> Refusable<Bytes> {
    read_image(text(&blob["data"]))
}

// Replies

fn render_usage(answer: &Answer) -> Value {
    let counts = [
        ("promptTokenCount", answer.input_tokens),
        ("candidatesTokenCount", answer.output_tokens),
        ("thoughtsTokenCount", answer.thought_tokens),
        ("totalTokenCount", answer.total_tokens()),
    ];
    let mut usage = json!({});
    for (key, count) in counts {
        // Protobuf leaves out a field that is 0.
        if count != 0 {
            usage[key] = count.into();
        }
    }
    if answer.has_details {
        let by_modality = json!([{"modality": "TEXT", "tokenCount": answer.input_tokens}]);
        usage["promptTokensDetails"] = by_modality;
        usage["cachedContentTokenCount"] = (answer.input_tokens / 2).into();
    }
    usage["serviceTier"] = "standard".into();
    usage
}

/// `None` for a blocked prompt, which gets no candidate.
fn finish_reason(ending: Ending) -> Option<&'static str> {
    match ending {
        Ending::Stop => Some("STOP"),
        Ending::Length => Some("MAX_TOKENS"),
        Ending::BlockedReply => Some("SAFETY"),
        Ending::MalformedCall => Some("MALFORMED_FUNCTION_CALL"),
        Ending::BlockedPrompt => None,
    }
}

fn render_candidate(answer: &Answer, finish_reason: &str) -> Value {
    let content = render_content(answer);
    let mut candidate = json!({"content": content, "finishReason": finish_reason, "index": 0});
    if answer.has_calls() {
        candidate["finishMessage"] = "Model generated function call(s).".into();
    }
    if answer.has_details {
        let rating = json!({"category": "HARM_CATEGORY_HARASSMENT", "probability": "NEGLIGIBLE"});
        let source = json!({"startIndex": 0, "endIndex": 4, "uri": "https://shop.example/terms"});
        candidate["safetyRatings"] = json!([rating]);
        candidate["citationMetadata"] = json!({"citationSources": [source]});
        candidate["avgLogprobs"] = json!(-0.25);
    }
    candidate
}

fn render_content(answer: &Answer) -> Value {
    if answer.parts.is_empty() {
        return json!({});
    }
    let mut parts: Vec<Value> = answer.parts.iter().map(render_part).collect();
    if let Some(signature) = &answer.signature {
        // The signature goes on the first call or, without calls, on the last part.
        let is_call = |part: &Part| matches!(part, Part::Call(_));
        let first_call = answer.parts.iter().position(is_call);
        let signed = first_call.unwrap_or(parts.len() - 1);
        parts[signed]["thoughtSignature"] = signature.as_str().into();
    }
    json!({"parts": parts, "role": "model"})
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

// Streams

/// One chunk for each call, thought and piece of text, and a last one with the finish reason.
fn chunks(reply: &Value, delivery: &Delivery) -> Vec<Value> {
    let Some(candidate) = reply["candidates"].get(0).filter(|_| !delivery.one_event) else {
        return vec![reply.clone()];
    };
    let mut chunks = Vec::new();
    let mut last_part = json!({"text": ""});
    for part in items(&candidate["content"]["parts"]) {
        if delivery.empty_events {
            chunks.push(chunk(reply, json!({"text": ""})));
        }
        let is_plain_text = part["text"].is_string() && part.get("thought").is_none();
        if !is_plain_text {
            chunks.push(chunk(reply, part.clone()));
            continue;
        }
        for piece in delivery.text_pieces(text(&part["text"])) {
            chunks.push(chunk(reply, json!({"text": piece})));
            if delivery.empty_events {
                chunks.extend(chunks_without_content(reply));
            }
        }
        // A text reply's signature comes last, on a part that looks empty.
        if let Some(signature) = part.get("thoughtSignature") {
            last_part["thoughtSignature"] = signature.clone();
        }
    }
    let mut last = candidate.clone();
    last["content"] = content_of(last_part);
    chunks.push(with_candidate(reply, last));
    chunks
}

fn chunk(reply: &Value, part: Value) -> Value {
    with_candidate(reply, json!({"content": content_of(part), "index": 0}))
}

/// Counts and ratings may come in events of their own, with or without a candidate.
fn chunks_without_content(reply: &Value) -> [Value; 2] {
    let mut without_candidate = reply.clone();
    if let Some(fields) = without_candidate.as_object_mut() {
        fields.shift_remove("candidates");
    }
    [
        with_candidate(reply, json!({"index": 0})),
        without_candidate,
    ]
}

fn content_of(part: Value) -> Value {
    json!({"parts": [part], "role": "model"})
}

fn with_candidate(reply: &Value, candidate: Value) -> Value {
    let mut chunk = reply.clone();
    chunk["candidates"] = json!([candidate]);
    chunk
}
