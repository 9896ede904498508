//! The legacy model's names and arguments for the current actions.

use serde_json::{Map, Value};

use crate::conversation::{Ask, Call, Part};

/// Both coordinates of the place where the legacy model types, if it has clicked nowhere.
const DEFAULT_COORDINATE: u32 = 300;

/// Translates every action in `parts`. Calls of the client's own functions stay as they are.
pub fn make_legacy(parts: &mut [Part], ask: &Ask) {
    for call in parts.iter_mut().filter_map(Part::as_call_mut) {
        if !ask.has_function(&call.name) {
            translate(call, ask);
        }
    }
}

fn translate(call: &mut Call, ask: &Ask) {
    let args = &mut call.args;
    args.shift_remove("intent");
    let legacy_name = match call.name.as_str() {
        "click" => "click_at",
        "move" => "hover_at",
        "take_screenshot" => "open_web_browser",
        "wait" => {
            args.shift_remove("seconds");
            "wait_5_seconds"
        }
        "hotkey" => {
            join_keys(args);
            "key_combination"
        }
        "type" => {
            add_typing_place(args, ask);
            args.entry("press_enter").or_insert(false.into());
            "type_text_at"
        }
        _ => return,
    };
    call.name = legacy_name.into();
}

/// Turns `["Control", "a"]` into `"Control+a"`.
fn join_keys(args: &mut Map<String, Value>) {
    let keys: Vec<&str> = match args.get("keys") {
        Some(Value::Array(keys)) => keys.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let combination = keys.join("+");
    args.insert("keys".into(), combination.into());
}

/// The legacy model has no notion of focus, so it types where it last clicked.
fn add_typing_place(args: &mut Map<String, Value>, ask: &Ask) {
    let last_click = ask.calls().filter(|call| call.name == "click_at").last();
    for axis in ["x", "y"] {
        let coordinate = match last_click.and_then(|click| click.args.get(axis)) {
            Some(clicked) => clicked.clone(),
            None => DEFAULT_COORDINATE.into(),
        };
        args.insert(axis.into(), coordinate);
    }
}
