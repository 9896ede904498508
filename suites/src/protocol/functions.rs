//! Custom functions beside the tool. They are also the sure way to get parallel calls from a real
//! model. Live, this conversation also carries most of the ingredients.

use loopproof_reports::Skip;
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation, Probe};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Function, Reply};
use loopproof_wire::json::Object;
use loopproof_wire::part::{Image, ToolCall, ToolResult};
use loopproof_wire::tool::ComputerTool;
use serde_json::json;

use super::parcel_load::{self, NOTE};
use crate::endpoint::assertions::{
    chain_if_used, describe_last, failure_of, gives_back, last_failure, loosely, not_reached,
    place_of,
};
use crate::endpoint::dialogue::GO_AHEAD;
use crate::endpoint::prompts::{PAGE_URL, empty_page, performed};
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;
use crate::load::{self, Carrier, Item, Loaded, Miss};

pub const FUNCTION: &str = "look_up_parcel";
const PARCEL_NAMES: [&str; 2] = ["north", "south"];
const MOST_TURNS: usize = 6;

const CUSTOM_FUNCTIONS: Check = Check {
    id: ids::CUSTOM_FUNCTIONS,
    grade: Grade::Doc,
    requirement: "A function declared beside the tool is called.",
    impact: "Your own functions vanish or change whenever Computer Use is on.",
    advice: "Pass function declarations on beside the tool, unchanged.",
};

const PARALLEL_CALLS: Check = Check {
    id: ids::PARALLEL_CALLS,
    grade: Grade::Doc,
    requirement: "Two calls in one turn both arrive, and their two results are accepted.",
    impact: "Single steps work, and a turn with two actions loses one or fails.",
    advice: "Pass every part of a reply on, and send one turn's results in one turn.",
};

const TEXT_BESIDE_CALL: Check = Check {
    id: ids::TEXT_BESIDE_CALL,
    grade: Grade::Sdk,
    requirement: "Text in the same turn as a call arrives with it.",
    impact: "The model's remarks, or the call beside them, are lost or changed.",
    advice: "Pass every part of a reply on unchanged.",
};

const FIELDS_ARRIVE: Check = Check {
    id: ids::FIELDS_ARRIVE,
    grade: Grade::Traffic,
    requirement: "A result's error and extra fields reach the model.",
    impact: "The model does not learn that a step failed, or what it found.",
    advice: "Pass the result's object on whole, with its keys as keys.",
};

const STAYS_WITH_CALL: Check = Check {
    id: ids::STAYS_WITH_CALL,
    grade: Grade::Doc,
    requirement: "Of two results, each one's fields and picture stay with its own call.",
    impact: "The model takes one step's outcome for another's.",
    advice: "Match results to calls by id, and keep each picture inside its result.",
};

pub struct LookUp {
    parcels: [Parcel; 2],
    pub transcript: Transcript,
    /// The requests that were sent once the model had both results.
    answer: Transcript,
}

/// What the function returns for one name: a secret in a field, and another in a picture.
struct Parcel {
    name: &'static str,
    field: &'static str,
    field_start: &'static str,
    field_code: String,
    picture_code: String,
    other_fields: Object,
    /// The dedicated browser model refuses any result without one.
    needs_url: bool,
}

type Judge = fn(&LookUp) -> Observation;

pub fn add_to(suite: &mut Builder) -> Probe<Loaded<LookUp>> {
    let look_up = suite
        .probe("look-up", look_up_loaded)
        .modes(Modes::PlainAndStreamed)
        .after(ids::TOOL_WORKS)
        .requests(2)
        .add();
    let checks: [(Check, Judge); 5] = [
        (CUSTOM_FUNCTIONS, function_is_called),
        (PARALLEL_CALLS, parallel_calls),
        (TEXT_BESIDE_CALL, text_beside_call),
        (FIELDS_ARRIVE, fields_arrive),
        (STAYS_WITH_CALL, stays_with_call),
    ];
    for (check, judge) in checks {
        suite
            .check(check)
            .on(&look_up, move |loaded| judge(&loaded.carrier));
    }
    look_up
}

pub fn declaration() -> Function {
    Function {
        name: FUNCTION.into(),
        description: "Returns a parcel's status and a picture of its label.".into(),
        parameters: json!({
            "type": "object",
            "required": ["parcel"],
            "properties": {
                "parcel": {"type": "string", "description": "The parcel's name."},
                NOTE: {"type": "string", "description": "Text to file with the look-up."},
            },
        }),
    }
}

async fn look_up_loaded(mut session: Session) -> Loaded<LookUp> {
    let items = load::items(&mut session, parcel_load::can_carry);
    load::carry(session, items).await
}

impl Carrier for LookUp {
    async fn play(session: Session, items: Vec<Item>) -> Self {
        look_up(session, &items).await
    }

    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn fault(&self) -> Option<CheckId> {
        let mut streams = self.transcript.exchanges.iter().flat_map(|it| &it.stream);
        if streams.any(|stream| !stream.defects.is_empty()) {
            return Some(ids::STREAM_FORM);
        }
        let fields = fields_arrive(self);
        (!fields.has_held()).then(|| fields.because.unwrap_or(ids::FIELDS_ARRIVE))
    }

    fn miss(&self, item: &Item) -> Option<Miss> {
        let notes = self
            .transcript
            .calls()
            .filter_map(|call| call.args.get(NOTE)?.as_str());
        let notes: Vec<&str> = notes.collect();
        parcel_load::miss(item, &notes.join("\n"), &self.answer.text())
    }
}

async fn look_up(mut session: Session, items: &[Item]) -> LookUp {
    let prompt = format!(
        "I am waiting for two parcels. Say that you are looking them up and, in that same turn, call {FUNCTION} twice: \
         for \"north\" and for \"south\". When you have both results, write one line for each \
         parcel: its name, the code in its `tracking` or its `error`, and the code in its \
         picture. You do not need the browser.{}",
        parcel_load::instructions(items)
    );
    let mut conversation = Conversation::new(prompt, None).with_tool(ComputerTool::default());
    conversation.functions.push(declaration());
    conversation.functions.extend(parcel_load::functions(items));
    let mut probe = LookUp {
        parcels: [
            Parcel::new(&mut session, PARCEL_NAMES[0], "tracking", ""),
            Parcel::new(
                &mut session,
                PARCEL_NAMES[1],
                "error",
                "Held at customs, case ",
            ),
        ],
        transcript: Transcript::default(),
        answer: Transcript::default(),
    };
    probe.parcels[1].other_fields = parcel_load::fields(items);

    let mut looked_up = 0;
    let mut has_asked = false;
    for _ in 0..MOST_TURNS {
        let exchange = session.ask(&conversation).await;
        probe.transcript.push(&exchange);
        if looked_up >= probe.parcels.len() {
            probe.answer.push(&exchange);
        }
        let Some(reply) = exchange.ok() else {
            break;
        };
        conversation.hear(reply);
        let has_unknown_parcel = reply
            .calls()
            .any(|call| call.name == FUNCTION && parcel_of(call).is_none());
        if reply.has_calls() && !has_unknown_parcel {
            looked_up += parcels_in(reply);
            conversation.answer(reply.calls().map(|call| probe.result_for(call)).collect());
            if looked_up >= probe.parcels.len() {
                parcel_load::add_remarks(items, &mut conversation);
            }
        } else if !reply.has_calls() && looked_up == 0 && !has_asked {
            has_asked = true;
            conversation.say(GO_AHEAD, None);
        } else {
            break;
        }
    }
    probe
}

impl Parcel {
    fn new(
        session: &mut Session,
        name: &'static str,
        field: &'static str,
        field_start: &'static str,
    ) -> Self {
        Self {
            name,
            field,
            field_start,
            field_code: session.code(),
            picture_code: session.digits(),
            other_fields: Object::new(),
            needs_url: session.known.tool_is_required,
        }
    }
}

impl LookUp {
    fn result_for(&self, call: &ToolCall) -> ToolResult {
        let Some(index) = parcel_of(call) else {
            // The model wanted to look at the browser first.
            return performed(call, PAGE_URL, &empty_page());
        };
        let parcel = &self.parcels[index];
        let value = format!("{}{}", parcel.field_start, parcel.field_code);
        let label = Image::png(&scenes::code_card("Label code", &parcel.picture_code));
        let mut result = ToolResult::new(call, &json!({parcel.field: value}), Some(label));
        result.fields.extend(parcel.other_fields.clone());
        if parcel.needs_url {
            result.fields.insert("url".into(), PAGE_URL.into());
        }
        result
    }

    /// Why the model's last words cannot be judged, if they cannot.
    fn unanswered(&self) -> Option<Observation> {
        let (root, what) = match self.answer.last().map(|exchange| &exchange.reply) {
            Some(Ok(reply)) if reply.ended_normally() => return None,
            Some(Ok(_)) => (ids::CONTINUES, "the results were not answered"),
            Some(Err(_)) => (ids::PARALLEL_CALLS, "the results were not accepted"),
            None => (
                ids::CUSTOM_FUNCTIONS,
                "the model did not ask for both results",
            ),
        };
        Some(not_reached(&self.transcript, root, what))
    }
}

/// The index of the parcel that a call asks for.
fn parcel_of(call: &ToolCall) -> Option<usize> {
    let given = call.args.get("parcel")?.as_str()?.to_lowercase();
    let index = PARCEL_NAMES.iter().position(|name| given.contains(name))?;
    (call.name == FUNCTION).then_some(index)
}

fn parcels_in(reply: &Reply) -> usize {
    reply.calls().filter_map(parcel_of).count()
}

fn function_is_called(probe: &LookUp) -> Observation {
    if probe
        .transcript
        .replies()
        .any(|reply| parcels_in(reply) > 0)
    {
        return Observation::held(format!("the model called {FUNCTION}"));
    }
    let mut names = probe.transcript.calls().map(|call| call.name.as_str());
    let summary =
        match names.find_map(|name| name.strip_suffix(FUNCTION).filter(|it| !it.is_empty())) {
            Some(prefix) => format!(
                "the function is called with `{prefix}` before its name, which a client must strip"
            ),
            None => "the function was never called for a parcel".into(),
        };
    last_failure(&probe.transcript).unwrap_or_else(|| {
        Observation::missed(summary).at(
            "the reply",
            format!("a call of {FUNCTION}"),
            describe_last(&probe.transcript),
        )
    })
}

fn parallel_calls(probe: &LookUp) -> Observation {
    for pair in probe.transcript.exchanges.windows(2) {
        if pair[0].ok().is_some_and(|reply| parcels_in(reply) > 1) {
            return match failure_of(&pair[1]) {
                Some(failed) => failed.or_because(ids::CONTINUES),
                None => Observation::held("both calls arrived, and both results were accepted"),
            };
        }
    }
    let observation = not_reached(
        &probe.transcript,
        ids::CUSTOM_FUNCTIONS,
        "two calls never came in one turn",
    );
    // Only what the model did can be held against a reference, and not a request that failed.
    match last_failure(&probe.transcript) {
        Some(_) => observation,
        None => observation.unverified(),
    }
}

fn text_beside_call(probe: &LookUp) -> Observation {
    let has_both = |reply: &Reply| reply.has_calls() && !reply.text().trim().is_empty();
    if probe.transcript.replies().any(has_both) {
        return Observation::held("a remark and a call came in one turn");
    }
    Observation::skipped(
        Skip::NotElicited,
        "the model made no remark beside its calls",
    )
}

fn fields_arrive(probe: &LookUp) -> Observation {
    if let Some(unanswered) = probe.unanswered() {
        return unanswered;
    }
    let words = probe.answer.text();
    for parcel in &probe.parcels {
        if !gives_back(&words, &parcel.field_code) {
            let summary = format!(
                "the model did not give back a secret from `{}`",
                parcel.field
            );
            return Observation::missed(summary)
                .at(parcel.field, &parcel.field_code, words)
                .suspecting(chain_if_used(&probe.answer));
        }
    }
    Observation::held("the model gave back secrets from an error and from an extra field")
}

fn stays_with_call(probe: &LookUp) -> Observation {
    let fields = fields_arrive(probe);
    if !fields.has_held() {
        let root = fields.because.unwrap_or(ids::FIELDS_ARRIVE);
        return not_reached(&probe.transcript, root, &fields.summary);
    }
    let words = probe.answer.text();
    for parcel in &probe.parcels {
        for (kind, secret) in [
            ("field", &parcel.field_code),
            ("picture", &parcel.picture_code),
        ] {
            let missed = match name_before(&words, secret) {
                Some(name) if name == parcel.name => continue,
                Some(_) => Observation::missed(format!(
                    "the {kind} of one result reached the model as the other's"
                )),
                None => Observation::missed("the model did not see a result's picture")
                    .because(ids::SCREENSHOT_ARRIVES),
            };
            return missed.at(format!("the {kind} for {}", parcel.name), secret, words);
        }
    }
    Observation::held("each secret came back under its own parcel")
}

/// In a line, a list or a table alike, a value belongs to the last name before it. `None` if the
/// secret is not there.
fn name_before(words: &str, secret: &str) -> Option<&'static str> {
    let text = loosely(words);
    let before = &text[..place_of(words, secret)?];
    PARCEL_NAMES
        .into_iter()
        .max_by_key(|name| before.rfind(name))
}
