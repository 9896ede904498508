//! The legacy model's names for the current actions.

use serde_json::Value;

use crate::conversation::{Ask, Call};

pub fn make_legacy(call: &mut Call, ask: &Ask) {
    let args = &mut call.args;
    args.shift_remove("intent");
    let name = match call.name.as_str() {
        "click" => "click_at",
        "move" => "hover_at",
        "take_screenshot" => "open_web_browser",
        "wait" => {
            args.shift_remove("seconds");
            "wait_5_seconds"
        }
        "hotkey" => {
            let keys = args
                .get("keys")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            args.insert("keys".into(), keys.collect::<Vec<_>>().join("+").into());
            "key_combination"
        }
        "type" => {
            // It has no notion of focus, so it types where it last clicked.
            let clicked = ask.calls().filter(|call| call.name == "click_at").last();
            for axis in ["x", "y"] {
                args.insert(
                    axis.into(),
                    clicked
                        .and_then(|click| click.args.get(axis).cloned())
                        .unwrap_or(300.into()),
                );
            }
            args.entry("press_enter").or_insert(false.into());
            "type_text_at"
        }
        _ => return,
    };
    call.name = name.into();
}
