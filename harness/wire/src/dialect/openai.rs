//! What the two OpenAI-style dialects share.

use serde_json::{Value, json};

use super::declarations::{self, TOOL_NAME};
use super::decoding::{self, Decoding, ResultDraft};
use super::encoding::{ResultForm, Spelling};
use crate::conversation::{Choice, Conversation, Function, Role, Turn};
use crate::json::{Field, LeftoverKind};
use crate::part::{Image, Part, ToolResult};
use crate::tool::ComputerTool;

/// The types of a block of text.
const TEXT_BLOCKS: [&str; 4] = ["text", "input_text", "output_text", "summary_text"];
/// Gemini's dialects cannot express these, so a gateway that translates may leave them out.
const WITHOUT_COUNTERPART: &[&str] = &["parallel_tool_calls", "user", "metadata", "truncation"];

/// Adds the tools and the tool choice to a request. The dialects wrap a function differently.
pub fn declare_tools(
    body: &mut Value,
    conversation: &Conversation,
    spelling: Spelling,
    wrap: fn(&Function) -> Value,
) {
    match conversation.options.choice {
        Some(Choice::Forced) => body["tool_choice"] = "required".into(),
        Some(Choice::Forbidden) => body["tool_choice"] = "none".into(),
        None => {}
    }
    let mut tools = Vec::new();
    if let Some(tool) = &conversation.tool {
        let Some(entry) = tool_entry(tool, spelling, wrap) else {
            body["extra_body"] =
                json!({"tools": declarations::protobuf_tools(conversation, false)});
            return;
        };
        tools.push(entry);
    }
    tools.extend(conversation.functions.iter().map(wrap));
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
}

/// `None` for the spelling that has no entry in `tools`.
fn tool_entry(
    tool: &ComputerTool,
    spelling: Spelling,
    wrap: fn(&Function) -> Value,
) -> Option<Value> {
    let is_snake_case = matches!(spelling, Spelling::Snake | Spelling::SnakeFunction);
    let settings = declarations::protobuf_settings(tool, is_snake_case);
    let entry = match spelling {
        Spelling::Typed => declarations::typed_tool(tool),
        Spelling::Gemini => json!({"computerUse": settings}),
        Spelling::TypedGemini => json!({"type": "computerUse", "computerUse": settings}),
        Spelling::Snake => json!({"computer_use": settings}),
        Spelling::Function | Spelling::SnakeFunction => wrap(&Function {
            name: TOOL_NAME.into(),
            description: "Computer Use".into(),
            parameters: settings,
        }),
        Spelling::ExtraBody => return None,
    };
    Some(entry)
}

/// A user's turn as these dialects must send it: the results, then one message with all else.
pub struct UserTurn<'a> {
    /// Each result, with the images that stay inside it.
    pub results: Vec<(&'a ToolResult, &'a [Image])>,
    pub message: Vec<Block<'a>>,
}

pub enum Block<'a> {
    Text(&'a str),
    Image(&'a Image),
}

impl<'a> UserTurn<'a> {
    pub fn of(turn: &'a Turn, form: ResultForm) -> Self {
        let mut results = Vec::new();
        let mut message = Vec::new();
        for part in &turn.parts {
            match part {
                Part::Text(text) => message.push(Block::Text(text)),
                Part::Image(image) => message.push(Block::Image(image)),
                Part::Result(result) if form == ResultForm::Inline => {
                    results.push((result, result.images.as_slice()));
                }
                Part::Result(result) => {
                    results.push((result, &[]));
                    message.extend(result.images.iter().map(Block::Image));
                }
                // Only a model has these.
                Part::Thought(_) | Part::Signature(_) | Part::Call(_) => {}
            }
        }
        Self { results, message }
    }
}

/// Reads the fields that a request has in both dialects, and returns the model's name.
pub fn read_settings(body: &Field, decoding: &mut Decoding) -> Option<String> {
    for entry in body.get("tools").items() {
        read_tool_entry(&entry, decoding);
    }
    for entry in body.get("extra_body").get("tools").items() {
        declarations::read_protobuf_entry(&entry, decoding);
    }
    let choice = body.get("tool_choice");
    decoding.read_choice(&choice, "required");
    let chosen = choice.get_any(&["function"]).unwrap_or(choice.clone());
    decoding.read_named_choice(&choice, &chosen.get("name"));
    // A gateway may stream from its upstream or not, whatever its client asked for.
    body.get("stream").take_bool();
    body.get("stream_options").take();
    body.leave(LeftoverKind::Bookkeeping, WITHOUT_COUNTERPART);
    body.leave(LeftoverKind::Tuning, &["service_tier"]);
    body.leave(LeftoverKind::Safety, &["safety_settings"]);
    decoding::leave_sampling(body);
    body.get("model").take_filled()
}

fn read_tool_entry(entry: &Field, decoding: &mut Decoding) {
    let kind = entry.get("type");
    if kind.take_if(TOOL_NAME) {
        declarations::read_tool(entry, decoding);
    } else if kind.take_if("function") {
        let function = entry.get_any(&["function"]).unwrap_or(entry.clone());
        read_function_entry(&function, decoding);
    } else {
        kind.take_if("computerUse");
        declarations::read_protobuf_entry(entry, decoding);
    }
}

fn read_function_entry(function: &Field, decoding: &mut Decoding) {
    let parameters = function.get("parameters");
    if parameters.get("environment").is_present() && function.get("name").take_if(TOOL_NAME) {
        function.get("description").take_text();
        declarations::read_tool(&parameters, decoding);
    } else {
        declarations::read_function(function, decoding);
    }
}

/// Reads a message's `content`, by the message's `role`.
pub fn read_message(message: &Field, decoding: &mut Decoding) {
    let role = message.get("role");
    let content = message.get("content");
    message.leave(LeftoverKind::Bookkeeping, &["name"]);
    if role.take_if("system") || role.take_if("developer") {
        for text in texts(&content) {
            decoding.add_system(&text);
        }
    } else if role.take_if("assistant") {
        read_content(Role::Model, &content, decoding);
    } else {
        role.take_if("user");
        read_content(Role::User, &content, decoding);
    }
}

/// Reads a string, or a list of blocks.
pub fn read_content(role: Role, content: &Field, decoding: &mut Decoding) {
    decoding.add_text(role, content);
    for block in content.items() {
        if let Some(text) = text_of(&block) {
            decoding.add_text(role, &text);
        } else if let Some(image) = take_image(&block) {
            decoding.add(role, Part::Image(image), block.path());
        }
    }
}

/// These dialects give a result no name, so it gets that of its call.
pub fn read_result(item: &Field, call_id: &Field, content: &Field, decoding: &mut Decoding) {
    let name = item.get("name").take_filled();
    let name = name.or_else(|| decoding.name_of_call(call_id));
    let mut draft = ResultDraft::new(call_id, name);
    draft.add_fields(content);
    for block in content.items() {
        if let Some(text) = text_of(&block) {
            draft.add_fields(&text);
        } else if let Some(image) = take_image(&block) {
            draft.add_image(image, block.path());
        }
    }
    decoding.add_result(draft, item.path());
}

/// Reads a signature from each field in which a gateway is known to carry one.
pub fn read_signatures(holder: &Field, decoding: &mut Decoding) {
    let carriers = [
        holder.clone(),
        holder.get("extra_content").get("google"),
        holder.get("provider_specific_fields"),
    ];
    for carrier in carriers {
        decoding.add_signature(&carrier.get("thought_signature"));
        for signature in carrier.get("thought_signatures").items() {
            decoding.add_signature(&signature);
        }
    }
}

/// The fields that hold the text of `content`.
pub fn texts<'a>(content: &Field<'a>) -> Vec<Field<'a>> {
    let mut texts = vec![content.clone()];
    texts.extend(content.items().iter().filter_map(text_of));
    texts
}

fn text_of<'a>(block: &Field<'a>) -> Option<Field<'a>> {
    let kind = block.get("type");
    // Some gateways leave the type out.
    let is_text = !kind.is_present() || TEXT_BLOCKS.iter().any(|name| kind.take_if(*name));
    is_text.then(|| block.get("text"))
}

fn take_image(block: &Field) -> Option<Image> {
    let holder = block.get("image_url");
    let url = holder.get_any(&["url"]).unwrap_or(holder.clone());
    let image = url.take_with(|url| Image::from_data_url(url.as_str()?))?;
    block.get("type").take_if("image_url");
    block.get("type").take_if("input_image");
    for detail in [block.get("detail"), holder.get("detail")] {
        if !detail.take_if("auto") {
            decoding::leave_resolution(&detail);
        }
    }
    Some(image)
}
