//! Flags the calls that the properties give to the guard.

use serde_json::{Value, json};

/// Adds the model's request for confirmation to a call's arguments.
pub fn require_confirmation(arguments: &mut Value) {
    arguments["safety_decision"] = json!({"decision": "require_confirmation"});
}
