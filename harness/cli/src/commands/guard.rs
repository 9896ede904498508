//! `loopproof guard`: calls in, verdicts out, a line at a time so that it can sit in a pipe.

use std::io::{BufRead, Read, Write};

use loopproof_core::guard::{Assessment, Guard, check_name};
use loopproof_core::reply::Call;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::args::GuardArgs;
use crate::exit::{Ended, Exit};

const LONGEST_INPUT: u64 = 4 << 20;

pub fn run(args: GuardArgs) -> Ended {
    args.exclude
        .iter()
        .try_for_each(|name| check_name(name, args.environment))?;
    let origins =
        (!args.origins.is_empty()).then(|| args.origins.iter().map(url::Url::origin).collect());
    let guard = Guard {
        environment: args.environment,
        excluded: args.exclude,
        longest_wait: args.max_wait,
        origins,
        ..Guard::new(args.viewport)
    };
    let (mut input, mut output) = (std::io::stdin().lock(), std::io::stdout().lock());
    let mut answer = |text: &[u8]| {
        verdicts(&guard, text)
            .iter()
            .try_for_each(|verdict| writeln!(output, "{verdict}"))
    };
    let mut pending = Vec::new();
    loop {
        let mut line = Vec::new();
        input
            .by_ref()
            .take(LONGEST_INPUT)
            .read_until(b'\n', &mut line)?;
        if (pending.len() + line.len()) as u64 >= LONGEST_INPUT {
            return Err("a step is larger than the limit of 4 MiB".into());
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        // A step may be spread over lines, but a brace at the margin begins a new one unless a list is open.
        let begins_anew = line.is_empty() || (text.starts_with(b"{") && !pending.starts_with(b"["));
        if begins_anew && answer(&std::mem::take(&mut pending)).is_err() || line.is_empty() {
            return Ok(Exit::Passed);
        }
        let may_close = pending.is_empty()
            || text
                .trim_ascii_end()
                .last()
                .is_some_and(|last| b"}]".contains(last));
        pending.extend(if pending.is_empty() {
            text.trim_ascii_start()
        } else {
            text
        });
        let is_open =
            || serde_json::from_slice::<IgnoredAny>(&pending).is_err_and(|error| error.is_eof());
        if may_close && !is_open() && answer(&std::mem::take(&mut pending)).is_err() {
            return Ok(Exit::Passed);
        }
    }
}

fn verdicts(guard: &Guard, text: &[u8]) -> Vec<Value> {
    if text.trim_ascii().is_empty() {
        return Vec::new();
    }
    let verdict = |assessment: Assessment| {
        let mut line = json!({"verdict": assessment.verdict(), "reason": assessment.reason()});
        assessment
            .pixel()
            .into_iter()
            .for_each(|pixel| line["pixel"] = json!(pixel));
        line
    };
    let assess = |step: &Value| {
        verdict(call(step).map_or_else(Assessment::Stop, |call| guard.assess(&call)))
    };
    match serde_json::from_slice::<Value>(text) {
        Ok(Value::Array(steps)) if !steps.is_empty() => steps.iter().map(assess).collect(),
        Ok(step) => vec![assess(&step)],
        Err(error) => vec![verdict(Assessment::Stop(format!(
            "it is not JSON: {error}"
        )))],
    }
}

/// An Interactions step, a generateContent part or an OpenAI tool call.
fn call(step: &Value) -> Result<Call, String> {
    let inner = ["functionCall", "function_call", "function"]
        .iter()
        .find_map(|key| step.get(key))
        .unwrap_or(step);
    if !inner["name"].is_string()
        || step
            .get("type")
            .is_some_and(|kind| kind != "function_call" && kind != "function")
    {
        return Err("it is not a function_call step".into());
    }
    if [step, inner]
        .iter()
        .any(|holder| holder.get("safety_decision").is_some())
        || (inner.get("args").is_some() && inner.get("arguments").is_some())
    {
        return Err(
            "safety_decision and the arguments must all be in one `arguments` object".into(),
        );
    }
    Call::read(
        &Value::Null,
        &inner["name"],
        inner.get("args").unwrap_or(&inner["arguments"]),
        "`arguments`".into(),
    )
}
