//! Reads a stream, which tells the reply three times: in deltas, in finished items, and whole in
//! its last event. Each client reads one of the three, so all must say the same.

mod agreement;
mod events;
mod replay;

use serde_json::Value;

use self::events::{ARGUMENTS_DELTA, ENDINGS, ITEM_DONE, TEXT_DELTA, of_type};
use crate::dialect::codec::StreamShape;
use crate::json::{self, items, text};

pub fn adds_to_reply(event: &Value) -> bool {
    [ITEM_DONE, TEXT_DELTA, ARGUMENTS_DELTA].contains(&text(&event["type"]))
}

pub fn ends_reply(event: &Value) -> bool {
    ENDINGS.contains(&text(&event["type"]))
}

pub fn assemble(events: &[Value], shape: &mut StreamShape) -> Value {
    let end = events.iter().find(|event| ends_reply(event));
    let end = end.unwrap_or(&Value::Null);
    let mut body = json::object(&end["response"]);
    let finished: Vec<Value> = of_type(events, ITEM_DONE)
        .map(|event| event["item"].clone())
        .collect();
    let output = body.entry("output").or_insert(Value::Null);
    if json::is_empty(output) && !finished.is_empty() {
        shape.quirk("the final response has no output, so the SDKs' stream helpers return none");
    }
    if json::is_empty(output) {
        *output = finished.clone().into();
    }
    let output = items(output);

    agreement::check_output(events, &finished, output, shape);
    match replay::replay(events, output) {
        Ok(streamed_items) => {
            for item in &streamed_items {
                agreement::check_item(item, shape);
            }
        }
        Err(cause) => shape.defect(&format!("{cause}, so the SDKs' stream helpers throw")),
    }
    agreement::check_envelope(events, end, shape);
    body.into()
}
