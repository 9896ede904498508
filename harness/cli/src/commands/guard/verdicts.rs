//! Reads the calls in one document of the guard's input, and gives a JSON verdict for each.

use anyhow::{Result, ensure};
use loopproof_core::guard::{Assessment, Guard};
use loopproof_wire::json::{self, JsonPath};
use loopproof_wire::part::ToolCall;
use serde_json::{Value, json};

/// The fields under which some dialects keep a call's name and arguments.
const CALL_FIELDS: [&str; 3] = ["functionCall", "function_call", "function"];

/// One verdict for each step. What cannot be read gets one too: `stop`.
pub fn of_document(guard: &Guard, document: &[u8]) -> Vec<Value> {
    let assessments = match serde_json::from_slice(document) {
        Ok(Value::Array(steps)) if !steps.is_empty() => {
            steps.iter().map(|step| assess(guard, step)).collect()
        }
        Ok(step) => vec![assess(guard, &step)],
        Err(error) => vec![Assessment::Stop(format!("it is not JSON: {error}"))],
    };
    assessments.iter().map(to_json).collect()
}

fn assess(guard: &Guard, step: &Value) -> Assessment {
    match read_call(step) {
        Ok(call) => guard.assess(&call),
        Err(why) => Assessment::Stop(why.to_string()),
    }
}

fn to_json(assessment: &Assessment) -> Value {
    let mut verdict = json!({"verdict": assessment.verdict(), "reason": assessment.reason()});
    if let Some(pixel) = assessment.pixel() {
        verdict["pixel"] = json!(pixel);
    }
    verdict
}

/// Reads an Interactions step, a generateContent part or an OpenAI tool call.
fn read_call(step: &Value) -> Result<ToolCall> {
    let nested = CALL_FIELDS.iter().find_map(|field| step.get(field));
    let call = nested.unwrap_or(step);

    let has_other_type = step
        .get("type")
        .is_some_and(|kind| kind != "function_call" && kind != "function");
    ensure!(
        call["name"].is_string() && !has_other_type,
        "it is not a function_call step"
    );

    // A safety decision anywhere else would go unseen by the guard.
    let has_stray_decision =
        step.get("safety_decision").is_some() || call.get("safety_decision").is_some();
    let has_arguments_twice = call.get("args").is_some() && call.get("arguments").is_some();
    ensure!(
        !has_stray_decision && !has_arguments_twice,
        "safety_decision and the arguments must all be in one `arguments` object"
    );

    let arguments = call.get("args").unwrap_or(&call["arguments"]);
    let path = JsonPath::named("`arguments`");
    Ok(ToolCall {
        id: None,
        name: json::text(&call["name"]).to_owned(),
        args: ToolCall::read_arguments(arguments, &path)?,
        path,
    })
}
