//! Finds how the tool must be declared and how a result must be sent.

use loopproof_core::conversation::{Environment, Function, Tool};
use loopproof_core::exchange::Exchange;
use loopproof_core::guard::is_predefined;
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Call;
use loopproof_core::route::{ResultForm, Spelling};
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Stage, Transcript};
use loopproof_reports::Skip;
use serde_json::json;

use super::round_trip::{self, ANSWER};
use crate::judging::{describe, holds, said, stumble};
use crate::talking::{click_task, until_action};
use crate::{Session, Suite, ids};

const PROBE: &str = "declaration";

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new(PROBE, |session| Box::pin(declare(session)))
            .stage(Stage::Declaration)
            .needs(ids::NEEDS_MODEL)
            .attempts(2),
        Probe::new("result-form", |session| Box::pin(find_result_form(session)))
            .stage(Stage::ResultForm)
            .needs(ids::NEEDS_TOOL)
            .requests(2)
            .unless(|route, _| {
                route
                    .dialect
                    .is_native()
                    .then_some((Skip::NotApplicable, "Gemini's dialects have one form"))
            }),
    ]);
    suite.checks.push(
        Check::new(
            ids::YIELDS_ACTION,
            Grade::Doc,
            "With the tool declared, a request to click yields a predefined action.",
        )
        .on(&[PROBE], yields_action)
        .watching(&[Topic::Tool])
        .otherwise(
            "The model talks about clicking, and nothing is clicked.",
            "Pass the Computer Use tool on as a tool, or refuse it openly.",
        ),
    );
}

fn is_action(call: &Call) -> bool {
    is_predefined(&call.name, Environment::Browser)
}

/// Tries one spelling. Its requests are set aside until it is chosen.
async fn trial(session: &mut Session, spelling: Spelling) -> bool {
    session.transcript.route.spelling = spelling;
    let (mut conversation, screen) = click_task(session, Tool::default());
    let works = until_action(session, "click", &mut conversation, &screen, |_| true)
        .await
        .is_some_and(|reply| reply.calls.iter().any(is_action));
    session
        .transcript
        .exchanges
        .iter_mut()
        .for_each(|exchange| exchange.aside = true);
    works
}

fn refuses_openly(exchange: &Exchange) -> bool {
    exchange.refusal().is_some_and(|refusal| {
        matches!(refusal.status, 400 | 422 | 501) && refusal.mentions(&["tool", "computer"])
    })
}

async fn declare(session: &mut Session) {
    let pinned = session.client.link.endpoint.pins.spelling;
    let translated = !session.transcript.route.dialect.is_native();
    let spellings: Vec<Spelling> = if translated && pinned.is_none() {
        Spelling::ordinary().collect()
    } else {
        vec![pinned.unwrap_or(Spelling::Typed)]
    };
    let mut found = None;
    for spelling in &spellings {
        let works = trial(session, *spelling).await;
        let unanswered = session
            .transcript
            .exchanges
            .last()
            .and_then(Exchange::failure)
            .is_some_and(|failure| failure.shows_nothing());
        if works || unanswered {
            found = Some(*spelling);
            break;
        }
    }
    // Any door takes a function called `computer_use` as an ordinary one, so that is no silent drop.
    let accepted = session.transcript.exchanges.iter().find(|exchange| {
        !refuses_openly(exchange)
            && (pinned.is_some() || exchange.route.spelling != Spelling::Function)
    });
    let graded = found
        .or(accepted.map(|exchange| exchange.route.spelling))
        .unwrap_or(spellings[0]);
    if found.is_none() {
        if accepted.is_none() {
            session.transcript.not_offered = session
                .transcript
                .exchanges
                .first()
                .and_then(Exchange::failure)
                .map(|why| format!("the tool is refused: {why}"));
        }
        try_detours(session, translated && pinned.is_none()).await;
    }
    session.transcript.route.spelling = graded;
    session
        .transcript
        .exchanges
        .iter_mut()
        .filter(|exchange| exchange.label == "click")
        .for_each(|exchange| exchange.aside = exchange.route.spelling != graded);
}

/// Ways to get a click that are not Computer Use as declared. They are information, never a pass.
async fn try_detours(session: &mut Session, escape_hatch: bool) {
    if escape_hatch && trial(session, Spelling::ExtraBody).await {
        session.keep("escape hatch", true);
        session.transcript.notes.push(
            "the tool works only inside extra_body; pin that with --tool-spelling extra-body"
                .into(),
        );
    }
    let (mut conversation, screen) = click_task(session, Tool::default());
    let parameters = json!({"type": "object", "required": ["x", "y"], "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}}});
    conversation.functions = vec![Function {
        name: "click".into(),
        description: "Click at x, y on a 0-999 grid.".into(),
        parameters,
    }];
    (conversation.tool, session.transcript.route.spelling) = (None, Spelling::Typed);
    if until_action(session, "emulated", &mut conversation, &screen, is_action)
        .await
        .is_some()
    {
        let note = "actions work when declared as ordinary functions, but that has no safety decisions and no injection detection";
        session.transcript.notes.push(note.into());
    }
    session
        .transcript
        .exchanges
        .iter_mut()
        .for_each(|exchange| exchange.aside = true);
}

fn yields_action(transcript: &Transcript) -> Outcome {
    let how = if transcript.route.dialect.is_native() {
        String::new()
    } else {
        format!(" with the {} spelling", transcript.route.spelling)
    };
    if let Some(call) = transcript.calls().find(|call| is_action(call)) {
        return Outcome::pass(format!("the model answered with {}{how}", call.name));
    }
    let answer = transcript
        .replies()
        .next_back()
        .map(describe)
        .unwrap_or_default();
    let talked = || {
        Outcome::miss("the request was accepted, but no predefined action came back").at(
            "the reply",
            "an action such as click",
            answer,
        )
    };
    let mut outcome = stumble(transcript)
        .unwrap_or_else(talked)
        .in_request("click");
    if *transcript.value("escape hatch") == true {
        outcome.workaround = Some(super::settings::escape_hatch(transcript, Tool::default()));
    }
    outcome
}

/// Whether the model saw a result's screenshot, and whether the result was refused.
async fn try_form(session: &mut Session, form: ResultForm) -> (bool, bool) {
    session.transcript.route.result_form = form;
    round_trip::run(session).await;
    let transcript = &session.transcript;
    let refused = transcript
        .exchanges
        .last()
        .and_then(Exchange::refusal)
        .is_some_and(|refusal| !refusal.is_transient());
    (
        holds(&said(transcript, ANSWER), transcript.secret("screenshot")),
        refused,
    )
}

async fn find_result_form(session: &mut Session) {
    if session.client.link.endpoint.pins.result_form.is_none() {
        let (seen, refused) = try_form(session, ResultForm::Inline).await;
        let (seen_after, refused_after) = if seen {
            (false, false)
        } else {
            try_form(session, ResultForm::FollowUp).await
        };
        // As with the tool, an open refusal leads to the other form, and a silent loss is graded as it is.
        let route = &mut session.transcript.route;
        route.result_form = if refused && !refused_after {
            ResultForm::FollowUp
        } else {
            ResultForm::Inline
        };
        route.only_follow_up_works = seen_after && !refused;
    }
    if session.transcript.route.chains {
        session.transcript.mode.chained = true;
        let mut conversation = crate::talking::question(session, "Reply with the word yes.", None);
        if let Some(reply) = session
            .ask("chain", &conversation)
            .await
            .filter(|reply| reply.calls.is_empty())
        {
            conversation.hear(&reply);
            conversation.say("Say it once more.", None);
            session.ask("chain", &conversation).await;
        }
        let refusal = session
            .transcript
            .request("chain")
            .and_then(Exchange::refusal)
            .filter(|refusal| !refusal.is_transient());
        if let Some(note) = refusal.map(|refusal| {
            format!("turns cannot be chained by id, so send the whole history ({refusal})")
        }) {
            session.transcript.route.chains = false;
            session.transcript.notes.push(note);
        }
    }
    session
        .transcript
        .exchanges
        .iter_mut()
        .for_each(|exchange| exchange.aside = true);
}
