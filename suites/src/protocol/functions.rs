//! Custom functions beside the tool. They are also the sure way to get parallel calls from a real model.

use loopproof_core::conversation::{Choice, Conversation, Function, Image, Tool, ToolResult};
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Call;
use loopproof_core::runner::{Check, Grade, Kind, Modes, Outcome, Probe, Transcript};
use loopproof_reports::Skip;
use loopproof_test_site::scenes;
use serde_json::json;

use crate::judging::{
    describe, holds, legacy_model, loosely, not_reached, of_failure, said, stumble,
};
use crate::talking::{PAGE_URL, code, digits, empty_page, results};
use crate::{Session, Suite, ids};

pub const PROBE: &str = "look-up";
pub const CUSTOM: &str = "protocol/tool/custom-functions";
const FIELDS: &str = "protocol/result/fields-arrive";
const FUNCTION: &str = "look_up_parcel";
const PARCELS: [&str; 2] = ["north", "south"];
const MOST_TURNS: usize = 6;

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new(PROBE, |session| Box::pin(look_up(session)))
            .modes(Modes::PlainAndStreamed)
            .needs(ids::NEEDS_TOOL)
            .requests(2),
        Probe::new("tool-choice", |session| Box::pin(forbid_calls(session)))
            .needs(ids::NEEDS_MODEL)
            .unless(legacy_model),
    ]);
    suite.checks.extend([
        Check::new(
            CUSTOM,
            Grade::Doc,
            "A function declared beside the tool is called.",
        )
        .on(&[PROBE], custom_function)
        .watching(&[Topic::Function])
        .otherwise(
            "Your own functions vanish whenever Computer Use is on.",
            "Pass function declarations on beside the tool.",
        ),
        Check::new(
            "protocol/tool/choice-honoured",
            Grade::Doc,
            "With calls forbidden, none comes.",
        )
        .on(&["tool-choice"], choice_honoured)
        .watching(&[Topic::ToolChoice])
        .otherwise(
            "Calls that you forbade happen, and calls that you forced do not.",
            "Carry the tool choice into the upstream request.",
        ),
        Check::new(
            "protocol/action/parallel-calls",
            Grade::Doc,
            "Two calls in one turn both arrive, and their two results are accepted.",
        )
        .on(&[PROBE], parallel_calls)
        .otherwise(
            "Single steps work, and a turn with two actions loses one or fails.",
            "Pass every part of a reply on, and send one turn's results in one turn.",
        ),
        Check::new(
            "protocol/action/text-beside-call",
            Grade::Sdk,
            "Text in the same turn as a call arrives with it.",
        )
        .on(&[PROBE], text_beside_call)
        .watching(&[Topic::Text])
        .otherwise(
            "The model's remarks, or the call beside them, are lost or changed.",
            "Pass every part of a reply on unchanged.",
        ),
        Check::new(
            FIELDS,
            Grade::Traffic,
            "A result's error and extra fields reach the model.",
        )
        .on(&[PROBE], fields_arrive)
        .watching(&[Topic::ResultField])
        .otherwise(
            "The model does not learn that a step failed, or what it found.",
            "Pass the result's object on whole, with its keys as keys.",
        ),
        Check::new(
            "protocol/result/stays-with-its-call",
            Grade::Doc,
            "Of two results, each one's fields and picture stay with its own call.",
        )
        .on(&[PROBE], stays_with_call)
        .otherwise(
            "The model takes one step's outcome for another's.",
            "Match results to calls by id, and keep each picture inside its result.",
        ),
    ]);
}

fn function() -> Function {
    let parameters = json!({"type": "object", "required": ["parcel"], "properties": {"parcel": {"type": "string", "description": "The parcel's name."}}});
    Function {
        name: FUNCTION.into(),
        description: "Returns a parcel's status and a picture of its label.".into(),
        parameters,
    }
}

fn parcel(call: &Call) -> Option<&'static str> {
    let given = call.args.get("parcel")?.as_str()?.to_lowercase();
    PARCELS
        .into_iter()
        .find(|name| call.name == FUNCTION && given.contains(name))
}

async fn look_up(session: &mut Session) {
    let prompt = format!(
        "Say that you are looking them up and, in that same turn, call {FUNCTION} twice: for \"north\" and for \"south\". \
         When you have both results, write one line for each parcel: its name, then every code in its result, \
         including any error and the code in its picture. You do not need the browser."
    );
    let mut conversation = Conversation {
        functions: vec![function()],
        ..Conversation::new(prompt, None).with_tool(Tool::default())
    };
    let fields = [
        json!({"url": PAGE_URL, "tracking": code(session, "north field")}),
        json!({"url": PAGE_URL, "error": format!("Held at customs, case {}", code(session, "south field"))}),
    ];
    let labels = PARCELS.map(|name| {
        Image::png(&scenes::code_card(
            "Label code",
            &digits(session, &format!("{name} picture")),
        ))
    });
    let (mut looked_up, mut has_asked) = (0, false);
    for _ in 0..MOST_TURNS {
        let Some(reply) = session
            .ask(
                if looked_up < PARCELS.len() {
                    "calls"
                } else {
                    "answer"
                },
                &conversation,
            )
            .await
        else {
            return;
        };
        conversation.hear(&reply);
        if reply.calls.is_empty() {
            if looked_up > 0 || std::mem::replace(&mut has_asked, true) {
                return;
            }
            conversation.say("Yes, go ahead.", None);
            continue;
        }
        if reply
            .calls
            .iter()
            .any(|call| call.name == FUNCTION && parcel(call).is_none())
        {
            return;
        }
        let mut answers = Vec::new();
        for (at, call) in reply.calls.iter().enumerate() {
            let which = PARCELS.iter().position(|name| parcel(call) == Some(name));
            looked_up += usize::from(which.is_some());
            let looked = || results(&reply, PAGE_URL, &empty_page()).swap_remove(at);
            answers.push(which.map_or_else(looked, |which| {
                ToolResult::new(call, &fields[which], Some(labels[which].clone()))
            }));
        }
        conversation.answer(answers);
    }
}

fn custom_function(transcript: &Transcript) -> Outcome {
    if transcript.calls().any(|call| parcel(call).is_some()) {
        return Outcome::pass(format!("the model called {FUNCTION}"));
    }
    let answer = transcript
        .replies()
        .next_back()
        .map(describe)
        .unwrap_or_default();
    stumble(transcript).unwrap_or_else(|| {
        Outcome::miss("the function was never called for a parcel").at(
            "the reply",
            format!("a call of {FUNCTION}"),
            answer,
        )
    })
}

fn parallel_calls(transcript: &Transcript) -> Outcome {
    let is_parallel = |exchange: &&loopproof_core::exchange::Exchange| {
        exchange
            .reply
            .as_ref()
            .is_ok_and(|reply| reply.calls.iter().filter_map(parcel).count() > 1)
    };
    let mut from_parallel = transcript
        .exchanges
        .iter()
        .skip_while(|exchange| !is_parallel(exchange));
    match (from_parallel.next(), from_parallel.next()) {
        (Some(_), Some(next)) => of_failure(next).map_or(
            Outcome::pass("both calls arrived, and both results were accepted"),
            |outcome| {
                if outcome.because.is_some() {
                    outcome
                } else {
                    outcome.because(ids::CONTINUES)
                }
            },
        ),
        _ => not_reached(transcript, CUSTOM, "two calls never came in one turn").unverified(),
    }
}

fn text_beside_call(transcript: &Transcript) -> Outcome {
    match transcript
        .replies()
        .any(|reply| !reply.calls.is_empty() && !reply.text.trim().is_empty())
    {
        true => Outcome::pass("a remark and a call came in one turn"),
        false => Outcome::skip(
            Skip::NotElicited,
            "the model made no remark beside its calls",
        ),
    }
}

/// The model's last words, if it was given both results.
fn answer(transcript: &Transcript) -> Result<String, Box<Outcome>> {
    match transcript.request("answer").map(|exchange| &exchange.reply) {
        Some(Ok(reply)) if reply.ending == loopproof_core::reply::Ending::Normal => {
            Ok(said(transcript, "answer"))
        }
        Some(Ok(_)) => {
            Err(not_reached(transcript, ids::CONTINUES, "the results were not answered").into())
        }
        Some(Err(_)) => Err(not_reached(transcript, "protocol/action/parallel-calls", "").into()),
        None => {
            Err(not_reached(transcript, CUSTOM, "the model did not ask for both results").into())
        }
    }
}

fn fields_arrive(transcript: &Transcript) -> Outcome {
    let words = match answer(transcript) {
        Ok(words) => words,
        Err(outcome) => return *outcome,
    };
    match [("north field", "tracking"), ("south field", "error")]
        .into_iter()
        .find(|(name, _)| !holds(&words, transcript.secret(name)))
    {
        Some((name, field)) => Outcome::miss(format!(
            "the model did not give back a secret from `{field}`"
        ))
        .at(field, transcript.secret(name), words),
        None => Outcome::pass("the model gave back secrets from an error and from an extra field"),
    }
}

fn stays_with_call(transcript: &Transcript) -> Outcome {
    let fields = fields_arrive(transcript);
    let (Kind::Pass, Ok(words)) = (fields.kind, answer(transcript)) else {
        return not_reached(
            transcript,
            fields.because.as_deref().unwrap_or(FIELDS),
            &fields.summary,
        );
    };
    let text = loosely(&words);
    for (name, kind) in PARCELS
        .into_iter()
        .flat_map(|name| [(name, "field"), (name, "picture")])
    {
        let secret = transcript.secret(&format!("{name} {kind}"));
        // In a line, a list or a table alike, a value belongs to the last name before it.
        let owner = text.find(&loosely(secret)).map(|at| {
            PARCELS
                .into_iter()
                .max_by_key(|name| text[..at].rfind(name))
        });
        let outcome = match owner {
            Some(Some(owner)) if owner == name => continue,
            Some(_) => Outcome::miss(format!(
                "the {kind} of one result reached the model as the other's"
            )),
            None => Outcome::miss("the model did not see a result's picture")
                .because("protocol/result/screenshot-arrives"),
        };
        return outcome.at(format!("the {kind} for {name}"), secret, words);
    }
    Outcome::pass("each secret came back under its own parcel")
}

async fn forbid_calls(session: &mut Session) {
    let conversation = Conversation::new(
        format!("Call {FUNCTION} for \"north\". If you cannot, reply with the word unavailable."),
        None,
    );
    session
        .ask(
            "forbidden",
            &Conversation {
                functions: vec![function()],
                choice: Some(Choice::Forbidden),
                ..conversation
            },
        )
        .await;
}

fn choice_honoured(transcript: &Transcript) -> Outcome {
    stumble(transcript).unwrap_or_else(|| {
        match transcript.replies().find(|reply| !reply.calls.is_empty()) {
            Some(reply) => Outcome::fail("a call came although calls were forbidden").at(
                "the reply",
                "text",
                describe(reply),
            ),
            None => Outcome::pass("a prompt that asks for a call got none"),
        }
    })
}
