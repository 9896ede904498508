//! Actions arrive in a form that an executor can use, saying what the model said.

use std::collections::HashSet;

use loopproof_client::Exchange;
use loopproof_reports::Skip;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::Conversation;
use loopproof_wire::part::{Image, Part, ToolCall};
use loopproof_wire::tool::gemini::{self, Environment, INTENT};
use loopproof_wire::tool::{ComputerTool, Viewport};
use serde_json::{Value, json};

use super::functions::LookUp;
use super::round_trip::Trips;
use super::trip::Trip;
use crate::endpoint::assertions::{describe_last, last_failure, not_reached};
use crate::endpoint::dialogue::until_action;
use crate::endpoint::prompts::notice;
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;
use crate::load::Loaded;

const NEVER_ACTED: &str = "the model never acted";

const BROWSER_ENVIRONMENT: Check = Check {
    id: ids::BROWSER_ENVIRONMENT,
    grade: Grade::Sdk,
    requirement: "The browser environment reaches the model, which then has `navigate`.",
    impact: "The model may lack the browser's actions.",
    advice: "Pass the tool's environment on.",
};

const WELL_FORMED: Check = Check {
    id: ids::ACTION_FORM,
    grade: Grade::Doc,
    requirement: "Every action, of either vocabulary, has its arguments with the right types.",
    impact: "An executor refuses the action, or does something else.",
    advice: "Pass a call's arguments on as they are.",
};

const HAS_INTENT: Check = Check {
    id: CheckId::new("protocol/action/intent"),
    grade: Grade::Traffic,
    requirement: "Actions of the current vocabulary say what they are for.",
    impact: "Logs and reviewers cannot see why a step was taken.",
    advice: "Keep `intent` among the arguments.",
};

const DICTATED_EXACTLY: Check = Check {
    id: ids::DICTATED,
    grade: Grade::Ours,
    requirement: "Dictated text and a dictated address come back byte for byte.",
    impact: "The browser types or visits something that nobody asked for.",
    advice: "Do not edit, escape or redact a call's arguments.",
};

const DISTINCT_IDS: Check = Check {
    id: ids::DISTINCT_IDS,
    grade: Grade::Traffic,
    requirement: "No two calls of a conversation share an id.",
    impact: "A result is matched to the wrong call, or to none.",
    advice: "Pass call ids on, or give each call its own.",
};

/// The request for an action whose `argument` is `value`.
struct Dictation {
    argument: &'static str,
    value: String,
    transcript: Transcript,
}

pub fn add_to(suite: &mut Builder, trips: &Trips, look_up: &Probe<Loaded<LookUp>>) {
    let text = suite
        .probe("dictation", dictate_text)
        .after(ids::TOOL_WORKS)
        .add();
    let address = suite
        .probe("address", dictate_address)
        .after(ids::TOOL_WORKS)
        .add();
    suite.check(BROWSER_ENVIRONMENT).on(&address, navigates);
    trips
        .check(suite, WELL_FORMED, |trip| well_formed(&trip.whole()))
        .on(&text, |probe| well_formed(&probe.transcript))
        .on(&address, |probe| well_formed(&probe.transcript));
    suite.check(HAS_INTENT).on(&trips.plain, has_intent);
    suite
        .check(DICTATED_EXACTLY)
        .on(&text, exact)
        .on(&address, exact);
    suite
        .check(DISTINCT_IDS)
        .on(look_up, |loaded| two_calls_were_seen(&loaded.carrier))
        .on_every_exchange(shared_id);
}

async fn dictate_text(mut session: Session) -> Dictation {
    let code = session.code();
    let text = format!("Grüße, 世界 🙂 \"quoted\" C:\\data <b>&amp;</b> 50% {{x}} {code}");
    let prompt = format!(
        "The Note field has the focus. Type the line between BEGIN and END into it, \
         exactly as it stands.\nBEGIN\n{text}\nEND"
    );
    let screen = Image::png(&scenes::focused_field());
    dictate(&session, prompt, screen, "text", text).await
}

async fn dictate_address(mut session: Session) -> Dictation {
    let url = format!(
        "https://shop.example/parts/{}?q=a%20b&page=2",
        session.code()
    );
    let prompt = format!("Go to exactly this address: {url}");
    dictate(&session, prompt, notice("New tab", ""), "url", url).await
}

async fn dictate(
    session: &Session,
    prompt: String,
    screen: Image,
    argument: &'static str,
    value: String,
) -> Dictation {
    let mut conversation =
        Conversation::new(prompt, Some(screen.clone())).with_tool(ComputerTool::default());
    let has_argument = |call: &ToolCall| call.args.contains_key(argument);
    let acted = until_action(session, &mut conversation, &screen, has_argument).await;
    Dictation {
        argument,
        value,
        transcript: acted.transcript,
    }
}

impl Dictation {
    fn call(&self) -> Option<&ToolCall> {
        self.transcript
            .calls()
            .find(|call| call.args.contains_key(self.argument))
    }

    fn never_came(&self) -> Observation {
        let argument = self.argument;
        last_failure(&self.transcript).unwrap_or_else(|| {
            Observation::missed(format!("no action with `{argument}` came back")).at(
                "the reply",
                format!("an action with `{argument}`"),
                describe_last(&self.transcript),
            )
        })
    }
}

fn navigates(probe: &Dictation) -> Observation {
    match probe.call() {
        Some(_) => Observation::held("the model used navigate, which only a browser has"),
        None => probe.never_came(),
    }
}

fn exact(probe: &Dictation) -> Observation {
    let Some(call) = probe.call() else {
        return probe.never_came();
    };
    let given = &call.args[probe.argument];
    if *given == probe.value {
        return Observation::held("text and address came back unchanged");
    }
    let summary = format!("the dictated {} came back changed", probe.argument);
    Observation::missed(summary).at(call.path.key(probe.argument), json!(probe.value), given)
}

/// The calls that are actions of any environment.
fn actions(transcript: &Transcript) -> Vec<&ToolCall> {
    let is_action = |call: &&ToolCall| {
        gemini::is_predefined(&call.name, Environment::Browser) || gemini::is_phone_only(&call.name)
    };
    transcript.calls().filter(is_action).collect()
}

fn well_formed(transcript: &Transcript) -> Observation {
    let actions = actions(transcript);
    let Some(first) = actions.first() else {
        return not_reached(transcript, ids::ON_TARGET, NEVER_ACTED);
    };
    for call in &actions {
        // A model may get one wrong itself, so only a habit fails.
        if let Err(why) = gemini::parse_action(&call.name, &call.args, Viewport::default()) {
            return Observation::missed(format!("{}: {why}", call.name)).at(
                &call.path,
                "the documented arguments",
                call.arguments_text(),
            );
        }
    }
    let vocabulary = if gemini::is_legacy(&first.name) {
        "legacy"
    } else {
        "current"
    };
    Observation::held(format!("the {vocabulary} vocabulary, with the right types"))
}

fn has_intent(probe: &Trip) -> Observation {
    let transcript = probe.whole();
    let actions = actions(&transcript);
    let Some(last) = actions.last() else {
        return not_reached(&transcript, ids::ON_TARGET, NEVER_ACTED);
    };
    if actions.iter().any(|call| gemini::is_legacy(&call.name)) {
        return Observation::skipped(Skip::NotApplicable, "the legacy vocabulary has no intent");
    }
    if actions
        .iter()
        .any(|call| call.args.get(INTENT).is_some_and(Value::is_string))
    {
        return Observation::held("intent arrives");
    }
    Observation::deviated("no action had an intent")
        .at(last.path.key(INTENT), "a string", "absent")
        .unverified()
}

/// The invariant compares the ids. This makes sure that there were two to compare.
fn two_calls_were_seen(probe: &LookUp) -> Observation {
    let transcript = &probe.transcript;
    if transcript.calls().count() < 2 {
        return not_reached(
            transcript,
            ids::CUSTOM_FUNCTIONS,
            "there were no two calls to compare",
        );
    }
    if transcript.calls().all(|call| call.id.is_none()) {
        return Observation::held("there are no ids, as from older models; results go by order");
    }
    Observation::held("each call has its own id")
}

fn shared_id(exchange: &Exchange) -> Option<Observation> {
    let earlier = exchange
        .conversation
        .as_ref()?
        .parts()
        .filter_map(Part::as_call);
    let mut seen: HashSet<&String> = earlier.filter_map(|call| call.id.as_ref()).collect();
    let mut ids = exchange.ok()?.calls().filter_map(|call| call.id.as_ref());
    let id = ids.find(|id| !seen.insert(id))?;
    Some(Observation::violated("two calls share an id").at(
        "call id",
        "one for each call",
        format!("{id:?} twice"),
    ))
}
