//! Makes the calls that the properties give to the guard.

use serde_json::{Value, json};

use crate::reply::Call;

/// `arguments` is a JSON object.
pub fn call(name: &str, arguments: &Value) -> Call {
    Call {
        name: name.into(),
        args: crate::json::object(arguments),
        ..Call::default()
    }
}

/// Adds the model's request for confirmation to a call's arguments.
pub fn require_confirmation(arguments: &mut Value) {
    arguments["safety_decision"] = json!({"decision": "require_confirmation"});
}
