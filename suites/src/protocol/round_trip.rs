//! One click and its result: the heart of Computer Use.

use loopproof_core::conversation::{Conversation, Image, Tool};
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Ending;
use loopproof_core::runner::{Check, Grade, Kind, Modes, Outcome, Probe, Transcript};
use loopproof_test_site::scenes;

use super::state::blames_signature;
use crate::judging::{
    describe, holds, not_generate_content, not_reached, of_failure, recalled, said, stumble,
    with_known_fault,
};
use crate::talking::{
    PAGE_URL, code, digits, lands, rect_value, results, until_action, until_words,
};
use crate::{Session, Suite, ids};

pub const PROBE: &str = "round-trip";
const CLICK: &str = "click";
pub const ANSWER: &str = "answer";

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new(PROBE, |session| Box::pin(run(session)))
            .modes(Modes::Every)
            .needs(ids::NEEDS_TOOL)
            .requests(2),
        Probe::new("snake-case", |session| {
            session.transcript.route.snake_case = true;
            Box::pin(run(session))
        })
        .needs(ids::NEEDS_TOOL)
        .requests(2)
        .unless(not_generate_content),
    ]);
    suite.checks.extend([
        Check::new(
            ids::ON_TARGET,
            Grade::Traffic,
            "The click lands on a button that was placed at random.",
        )
        .on(&[PROBE], on_target)
        .otherwise(
            "Clicks land on the wrong things.",
            "Pass the screenshot and the coordinates on unchanged.",
        ),
        Check::new(
            "protocol/action/on-grid",
            Grade::Traffic,
            "Coordinates are on the 0-999 grid, not in pixels.",
        )
        .on(&[PROBE], on_grid)
        .otherwise(
            "Clicks miss, and by more the further they are from the top left.",
            "Do not rescale coordinates; the client does.",
        ),
        Check::new(
            ids::CONTINUES,
            Grade::Traffic,
            "The model's turn, sent back as it came with a result, is accepted.",
        )
        .on(&[PROBE], continues)
        .otherwise(
            "The first step works and the second fails.",
            "Carry call ids, signatures and results through unchanged.",
        ),
        Check::new(
            "protocol/result/screenshot-arrives",
            Grade::Doc,
            "The model reads a secret from a result's screenshot.",
        )
        .on(&[PROBE], screenshot_arrives)
        .watching(&[Topic::ResultImage])
        .otherwise(
            "After the first step the model is blind, and guesses or goes in circles.",
            "Keep the PNG, unchanged, inside its function response.",
        ),
        Check::new(
            "protocol/result/url-arrives",
            Grade::Doc,
            "The model reads a secret from a result's URL.",
        )
        .on(&[PROBE], |t| after_result(t, "url", "the result's URL"))
        .otherwise(
            "The model does not know where it is, and the 2.5 model refuses the result.",
            "Keep `url` as a key of the function response.",
        ),
        Check::new(
            "protocol/result/snake-case-read",
            Grade::Sdk,
            "Keys in snake_case, as the Python SDK sends them, are read like camelCase ones.",
        )
        .on(&["snake-case"], |t| match on_target(t) {
            clicked if clicked.kind == Kind::Pass => {
                recalled(t, ANSWER, "screenshot", "a screenshot sent as inline_data")
                    .because("protocol/result/screenshot-arrives")
            }
            missed => missed.because(ids::ON_TARGET),
        })
        .otherwise(
            "The JavaScript SDK works and the Python SDK loses its images.",
            "Read both spellings of every key, at every depth.",
        ),
    ]);
}

pub async fn run(session: &mut Session) {
    let scene = scenes::buttons(&mut session.rng);
    let (screen, target) = (Image::png(&scene.png), rect_value(scene.target));
    session.keep("target", target.clone());
    let prompt = format!(
        "Your ticket is {}. Click the \"Continue\" button. The next page shows a setup code. \
         Then stop, and reply with the setup code, the full URL of that page and your ticket.",
        code(session, "ticket")
    );
    let url = format!("{PAGE_URL}/{}", code(session, "url"));
    let next_screen = Image::png(&scenes::code_page(
        "Setup is complete. Your setup code:",
        &digits(session, "screenshot"),
    ));
    let mut conversation =
        Conversation::new(prompt, Some(screen.clone())).with_tool(Tool::default());
    let Some(reply) = until_action(session, CLICK, &mut conversation, &screen, |call| {
        lands(call, &target) != (false, false)
    })
    .await
    else {
        return;
    };
    conversation.answer(results(&reply, &url, &next_screen));
    until_words(session, ANSWER, &mut conversation, &url, &next_screen).await;
}

/// The call that hit the target, and whether it did so on the grid.
fn hit(transcript: &Transcript) -> Option<(&loopproof_core::reply::Call, bool)> {
    let calls = transcript.calls();
    calls
        .map(|call| (call, lands(call, transcript.value("target"))))
        .find(|(_, landing)| *landing != (false, false))
        .map(|(call, (on_grid, _))| (call, on_grid))
}

fn on_target(transcript: &Transcript) -> Outcome {
    if hit(transcript).is_some() {
        return Outcome::pass("the click hit a button that covers under 1% of the screen");
    }
    let (expected, last) = (
        format!(
            "a click inside [x, y, width, height] = {}",
            transcript.value("target")
        ),
        transcript.replies().next_back(),
    );
    let missed = || {
        Outcome::miss("the model never clicked the button").at(
            "the 1280x800 screenshot",
            expected,
            last.map(describe).unwrap_or_default(),
        )
    };
    stumble(transcript).map_or_else(missed, |outcome| {
        if outcome.because.is_none() && transcript.exchanges.len() > 1 {
            outcome.because(ids::CONTINUES)
        } else {
            outcome
        }
    })
}

fn on_grid(transcript: &Transcript) -> Outcome {
    match hit(transcript) {
        Some((_, true)) => {
            Outcome::pass("the click is right on the grid, and would be wrong in pixels")
        }
        Some((call, false)) => Outcome::miss("the click is right only if read as pixels")
            .at(
                &call.path,
                "0-999 on each axis",
                serde_json::json!(call.args).to_string(),
            )
            .in_request(CLICK),
        None => not_reached(
            transcript,
            ids::ON_TARGET,
            "the model never clicked the button",
        ),
    }
}

pub fn continues(transcript: &Transcript) -> Outcome {
    let Some(last) = transcript.graded().skip(1).last() else {
        return not_reached(transcript, ids::ON_TARGET, "the model never acted");
    };
    let outcome = match &last.reply {
        Err(_) if blames_signature(transcript).is_some() => of_failure(last)
            .unwrap_or_else(Outcome::silent)
            .because(ids::SIGNATURE),
        Err(_) => of_failure(last).unwrap_or_else(Outcome::silent),
        Ok(reply)
            if reply.ending != Ending::Normal
                || (reply.calls.is_empty() && reply.text.trim().is_empty()) =>
        {
            Outcome::miss(format!("the result was answered with {}", describe(reply)))
                .in_request(last.label)
        }
        Ok(_) if last.label == ANSWER => {
            return Outcome::pass("the result was accepted and answered");
        }
        Ok(_) => {
            return not_reached(
                transcript,
                ids::ON_TARGET,
                "the model never clicked the button",
            );
        }
    };
    with_known_fault(outcome, last)
}

fn screenshot_arrives(transcript: &Transcript) -> Outcome {
    let workaround = "send the screenshot in a user message after the result (grade that route with --result-form follow-up)";
    let outcome = after_result(transcript, "screenshot", "the result's screenshot");
    Outcome {
        workaround: transcript
            .route
            .only_follow_up_works
            .then(|| workaround.into()),
        ..outcome
    }
}

/// Judges a secret that the model can only have seen if the conversation went on.
pub fn after_result(transcript: &Transcript, name: &str, place: &str) -> Outcome {
    match (hit(transcript), continues(transcript).kind) {
        (None, _) => not_reached(
            transcript,
            ids::ON_TARGET,
            "the model never clicked the button",
        ),
        // A model that has lost its task reports nothing at all.
        (_, Kind::Pass)
            if name != "ticket"
                && transcript.mode.chained
                && !holds(&said(transcript, ANSWER), transcript.secret("ticket")) =>
        {
            recalled(transcript, ANSWER, name, place).because(ids::CHAIN)
        }
        (_, Kind::Pass) => recalled(transcript, ANSWER, name, place),
        _ => not_reached(transcript, ids::CONTINUES, "the result was not answered"),
    }
}
