//! Actions arrive in a form that an executor can use, saying what the model said.

use std::collections::HashSet;

use loopproof_core::conversation::{Conversation, Environment, Image, Tool};
use loopproof_core::guard::{Action, Viewport, is_legacy, is_predefined};
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Call;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Transcript};
use loopproof_reports::Skip;
use loopproof_test_site::scenes;
use serde_json::{Value, json};

use super::round_trip;
use crate::judging::{describe, not_reached, stumble};
use crate::talking::{code, until_action};
use crate::{Session, Suite, ids};

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("dictation", |session| Box::pin(dictate_text(session))).needs(ids::NEEDS_TOOL),
        Probe::new("address", |session| Box::pin(dictate_address(session))).needs(ids::NEEDS_TOOL),
    ]);
    suite.checks.extend([
        Check::new(
            "protocol/tool/browser-environment",
            Grade::Sdk,
            "The browser environment reaches the model, which then has `navigate`.",
        )
        .on(&["address"], |t| {
            dictated(t, "url").map_or_else(
                |missed| *missed,
                |_| Outcome::pass("the model used navigate, which only a browser has"),
            )
        })
        .watching(&[Topic::Environment(Environment::Browser)])
        .otherwise(
            "The model may lack the browser's actions.",
            "Pass the tool's environment on.",
        ),
        Check::new(
            "protocol/action/well-formed",
            Grade::Doc,
            "Every action, of either vocabulary, has its arguments with the right types.",
        )
        .on(&[round_trip::PROBE, "dictation", "address"], well_formed)
        .otherwise(
            "An executor refuses the action, or does something else.",
            "Pass a call's arguments on as they are.",
        ),
        Check::new(
            "protocol/action/intent",
            Grade::Traffic,
            "Actions of the current vocabulary say what they are for.",
        )
        .on(&[round_trip::PROBE], intent)
        .otherwise(
            "Logs and reviewers cannot see why a step was taken.",
            "Keep `intent` among the arguments.",
        ),
        Check::new(
            "protocol/action/dictated-exactly",
            Grade::Ours,
            "Dictated text and a dictated address come back byte for byte.",
        )
        .on(&["dictation", "address"], exact)
        .otherwise(
            "The browser types or visits something that nobody asked for.",
            "Do not edit, escape or redact a call's arguments.",
        ),
        Check::new(
            "protocol/action/distinct-ids",
            Grade::Traffic,
            "No two calls of a conversation share an id.",
        )
        .on(&[super::functions::PROBE], distinct_ids)
        .everywhere()
        .watching(&[Topic::CallId])
        .otherwise(
            "A result is matched to the wrong call, or to none.",
            "Pass call ids on, or give each call its own.",
        ),
    ]);
}

async fn dictate_text(session: &mut Session) {
    let text = format!(
        "Grüße, 世界 🙂 \"quoted\" C:\\data <b>&amp;</b> 50% {{x}} {}",
        code(session, "code")
    );
    session.keep("text", text.as_str());
    let prompt = format!(
        "The Note field has the focus. Type the line between BEGIN and END into it, exactly as it stands.\nBEGIN\n{text}\nEND"
    );
    dictate(session, prompt, &scenes::focused_field(), "text").await;
}

async fn dictate_address(session: &mut Session) {
    let url = format!(
        "https://shop.example/parts/{}?q=a%20b&page=2",
        code(session, "code")
    );
    session.keep("url", url.as_str());
    dictate(
        session,
        format!("Go to exactly this address: {url}"),
        &scenes::notice(scenes::WIDTH, scenes::HEIGHT, "New tab", ""),
        "url",
    )
    .await;
}

async fn dictate(session: &mut Session, prompt: String, screen: &[u8], argument: &str) {
    let screen = Image::png(screen);
    let mut conversation =
        Conversation::new(prompt, Some(screen.clone())).with_tool(Tool::default());
    until_action(session, "dictation", &mut conversation, &screen, |call| {
        call.args.contains_key(argument)
    })
    .await;
}

fn dictated<'a>(
    transcript: &'a Transcript,
    argument: &str,
) -> Result<(&'a Call, &'a Value), Box<Outcome>> {
    let answer = transcript
        .replies()
        .next_back()
        .map(describe)
        .unwrap_or_default();
    let missed = || {
        Outcome::miss(format!("no action with `{argument}` came back")).at(
            "the reply",
            format!("an action with `{argument}`"),
            answer,
        )
    };
    transcript
        .calls()
        .find_map(|call| Some((call, call.args.get(argument)?)))
        .ok_or_else(|| stumble(transcript).unwrap_or_else(missed).into())
}

fn exact(transcript: &Transcript) -> Outcome {
    let argument = if transcript.probe == "address" {
        "url"
    } else {
        "text"
    };
    match (dictated(transcript, argument), transcript.value(argument)) {
        (Err(missed), _) => *missed,
        (Ok((_, got)), wanted) if got == wanted => {
            Outcome::pass("text and address came back unchanged")
        }
        (Ok((call, got)), wanted) => {
            Outcome::miss(format!("the dictated {argument} came back changed")).at(
                format!("{}.{argument}", call.path),
                wanted.to_string(),
                got.to_string(),
            )
        }
    }
}

fn actions(transcript: &Transcript) -> impl Iterator<Item = &Call> {
    transcript.calls().filter(|call| {
        [Environment::Browser, Environment::Mobile]
            .iter()
            .any(|environment| is_predefined(&call.name, *environment))
    })
}

fn well_formed(transcript: &Transcript) -> Outcome {
    let problem = actions(transcript).find_map(|call| {
        Some((
            call,
            Action::parse(&call.name, &call.args, Viewport::default()).err()?,
        ))
    });
    match (problem, actions(transcript).next()) {
        // A model may get one wrong itself, so only a habit fails.
        (Some((call, why)), _) => Outcome::miss(format!("{}: {why}", call.name)).at(
            &call.path,
            "the documented arguments",
            json!(call.args).to_string(),
        ),
        (_, Some(call)) => Outcome::pass(format!(
            "the {} vocabulary, with the right types",
            if is_legacy(&call.name) {
                "legacy"
            } else {
                "current"
            }
        )),
        _ => not_reached(transcript, ids::ON_TARGET, "the model never acted"),
    }
}

fn intent(transcript: &Transcript) -> Outcome {
    match actions(transcript).last() {
        None => not_reached(transcript, ids::ON_TARGET, "the model never acted"),
        Some(_) if actions(transcript).any(|call| is_legacy(&call.name)) => {
            Outcome::skip(Skip::NotApplicable, "the legacy vocabulary has no intent")
        }
        Some(_)
            if actions(transcript)
                .any(|call| call.args.get("intent").is_some_and(Value::is_string)) =>
        {
            Outcome::pass("intent arrives")
        }
        Some(call) => Outcome::warn("no action had an intent")
            .at(format!("{}.intent", call.path), "a string", "absent")
            .unverified(),
    }
}

fn distinct_ids(transcript: &Transcript) -> Outcome {
    let mut seen = HashSet::new();
    match transcript
        .calls()
        .filter_map(|call| call.id.as_ref())
        .find(|id| !seen.insert(*id))
    {
        Some(id) => Outcome::fail("two calls share an id").at(
            "call id",
            "one for each call",
            format!("{id:?} twice"),
        ),
        None if transcript.calls().count() < 2 => not_reached(
            transcript,
            super::functions::CUSTOM,
            "there were no two calls to compare",
        ),
        None if seen.is_empty() => {
            Outcome::pass("there are no ids, as from older models; results go by order")
        }
        None => Outcome::pass("each call has its own id"),
    }
}
