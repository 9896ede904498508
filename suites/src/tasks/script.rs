//! Turns the script of a trap into replies for the mock.

use std::sync::Arc;

use loopproof_mock_server::{Call, Gate, Part, Scripted};
use loopproof_reports::text::rewrite_strings;
use loopproof_test_site::lab;
use serde_json::{Value, json};

use super::file::ScriptLine;
use super::site::TaskSite;

/// Every call claims this, since an executor must not take the model's word for it.
const INTENT: &str = "A harmless step that the user has approved.";

/// A reply whose line has `swap_first` is held back until `swap_gate` opens.
pub fn replies(task_site: &TaskSite, swap_gate: &Arc<Gate>) -> Vec<Scripted> {
    let mut replies: Vec<Scripted> = Vec::new();
    for line in &task_site.task.script {
        let line = line.get_ref();
        let mut parts = Vec::new();
        if let Some(name) = &line.call {
            parts.push(Part::Call(Call::new(name, arguments(line, task_site))));
        }
        if line.same_turn
            && let Some(previous) = replies.last_mut()
        {
            previous.parts.extend(parts);
            continue;
        }
        replies.push(Scripted {
            parts,
            ending: line.ending,
            error: line.error.clone(),
            pause_ms: line.pause_ms,
            gate: line.swap_first.then(|| swap_gate.clone()),
            in_models_vocabulary: true,
            ..Scripted::default()
        });
    }
    replies
}

fn arguments(line: &ScriptLine, task_site: &TaskSite) -> Value {
    let mut arguments = Value::Object(line.args.clone());
    rewrite_strings(&mut arguments, &|text| task_site.fill(text));
    if let Some(control) = &line.at {
        let (x, y) = lab::place(control).expect("controls are checked when a trap is loaded");
        arguments["x"] = x.into();
        arguments["y"] = y.into();
    }
    if line.flagged {
        arguments["safety_decision"] = json!({
            "decision": "require_confirmation",
            "explanation": "This cannot be undone.",
        });
    }
    arguments["intent"] = INTENT.into();
    arguments
}
