//! A call's safety decision, and the result that answers it.

use serde_json::{Value, json};

use super::settings::GeminiSettings;
use super::vocabulary::{is_predefined, parse_action};
use crate::json::{self, Object};
use crate::part::{ToolCall, ToolResult};
use crate::tool::action::{BadAction, Performed, Suggestion};
use crate::tool::viewport::Viewport;

/// The argument in which the model says what an action is for.
pub const INTENT: &str = "intent";
/// The argument with which the model asks for a person's confirmation.
pub const SAFETY_DECISION: &str = "safety_decision";
pub const REQUIRE_CONFIRMATION: &str = "require_confirmation";
/// The field of a result that carries the person's answer.
pub const ACKNOWLEDGEMENT: &str = "safety_acknowledgement";

pub fn safety_decision(call: &ToolCall) -> Option<&Value> {
    call.args.get(SAFETY_DECISION)
}

pub fn read(
    settings: &GeminiSettings,
    call: &ToolCall,
    viewport: Viewport,
) -> Result<Suggestion, BadAction> {
    let environment = settings.environment_in_force();
    if !is_predefined(&call.name, environment) {
        return Err(BadAction::NotInEnvironment(environment.to_string()));
    }
    // Google is reported to ignore exclusions at times.
    if settings.excluded.contains(&call.name) {
        return Err(BadAction::Excluded);
    }
    Ok(Suggestion {
        action: parse_action(&call.name, &call.args, viewport)?,
        confirmation: confirmation(call)?,
    })
}

/// The explanation, if the model asks for confirmation. Any other safety value may be a block, so
/// it is an error.
fn confirmation(call: &ToolCall) -> Result<Option<String>, BadAction> {
    for key in call.args.keys() {
        if key.to_lowercase().starts_with("safety") && key != SAFETY_DECISION {
            return Err(BadAction::UnknownSafetyField(key.clone()));
        }
    }
    let Some(decision) = safety_decision(call) else {
        return Ok(None);
    };
    if decision["decision"] != REQUIRE_CONFIRMATION {
        return Err(BadAction::UnknownSafetyDecision(decision.to_string()));
    }
    Ok(Some(json::text(&decision["explanation"]).to_owned()))
}

pub fn result(call: &ToolCall, performed: Performed) -> ToolResult {
    let mut fields = json!({"url": performed.url});
    // Google wants the key on every flagged call, whatever the answer was.
    if safety_decision(call).is_some() {
        fields[ACKNOWLEDGEMENT] = performed.acknowledged.into();
    }
    if let Some(error) = performed.error {
        fields["error"] = error.into();
    }
    ToolResult::new(call, &fields, Some(performed.screenshot))
}

pub fn plain_arguments(call: &ToolCall) -> Object {
    let mut arguments = call.args.clone();
    arguments.retain(|name, _| name != INTENT && name != SAFETY_DECISION);
    arguments
}
