//! The wire formats. Each has one file here, which implements [`Codec`].
//!
//! To add a dialect, write its file and give it an arm in [`codec`]. Then add its variant and its
//! paths in `route.rs`, and list it with the faults that apply to it.

mod chat;
mod codec;
mod generate_content;
mod interactions;
mod openai;
mod reading;
mod responses;
mod shape;
mod writing;

use serde_json::Value;

use self::codec::Codec;
use crate::conversation::Ask;
use crate::http::{Frame, Outgoing};
use crate::refusal::{Refusable, Refusal};
use crate::route::{Dialect, Operation, RequestTarget};

pub fn codec(dialect: Dialect) -> &'static dyn Codec {
    match dialect {
        Dialect::Interactions => &interactions::Interactions,
        Dialect::GenerateContent => &generate_content::GenerateContent,
        Dialect::Chat => &chat::Chat,
        Dialect::Responses => &responses::Responses,
    }
}

/// Reads a request for a model's reply, from both its path and its body.
pub fn parse(target: &RequestTarget, body: &[u8]) -> Refusable<Ask> {
    let mut ask = codec(target.dialect).parse(parse_object(body)?, target)?;
    if let Operation::Generate { model, stream } = &target.operation
        && let Some(model) = model
    {
        ask.model = model.clone();
        ask.stream = *stream;
    }
    if ask.model.is_empty() {
        return Err(Refusal::invalid("The 'model' parameter is required."));
    }
    let name = ask.model.trim_start_matches("models/");
    ask.model = name.trim_start_matches("google/").into();
    Ok(ask)
}

fn parse_object(body: &[u8]) -> Refusable<Value> {
    let problem = match serde_json::from_slice::<Value>(body) {
        Ok(body) if body.is_object() => return Ok(body),
        Ok(_) => "Root element must be a message.".to_owned(),
        Err(error) => error.to_string(),
    };
    let message = format!("Invalid JSON payload received. {problem}");
    Err(Refusal::invalid(message))
}

pub fn render_refusal(target: &RequestTarget, refusal: &Refusal) -> Outgoing {
    let codec = codec(target.dialect);
    let mut reply = Outgoing::json(refusal.status, codec.error_body(refusal, target.host));
    if codec.sends_retry_after(refusal) {
        reply.retry_after = refusal.retry_after.map(Into::into);
    }
    reply
}

/// Whether a client may take a streamed reply as whole once it has this frame.
pub fn ends_stream(dialect: Dialect, frame: &Frame) -> bool {
    match frame {
        Frame::Event { data, .. } => codec(dialect).is_final_event(data),
        Frame::Raw(_) | Frame::Bytes(_) | Frame::Cut => false,
    }
}
