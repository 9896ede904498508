//! One click and its result: the heart of Computer Use.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation, Probe};
use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes;
use loopproof_wire::conversation::Conversation;
use loopproof_wire::part::{Image, ToolCall};
use loopproof_wire::tool::ComputerTool;

use crate::endpoint::assertions::{
    describe, describe_last, holds, last_failure, not_reached, of_failure, recalled,
};
use crate::endpoint::dialogue::{until_action, until_words};
use crate::endpoint::prompts::{Hit, PAGE_URL, all_performed, click_hits};
use crate::endpoint::{Builder, Need, Session, Transcript};
use crate::ids;
use crate::vendor::gemini;

const NEVER_CLICKED: &str = "the model never clicked the button";
const FOLLOW_UP: &str = "send the screenshot in a user message after the result \
    (grade that route with --result-form follow-up)";

const ON_TARGET: Check = Check {
    id: ids::ON_TARGET,
    grade: Grade::Traffic,
    requirement: "The click lands on a button that was placed at random.",
    impact: "Clicks land on the wrong things.",
    advice: "Pass the screenshot and the coordinates on unchanged.",
};

const ON_GRID: Check = Check {
    id: CheckId::new("protocol/action/on-grid"),
    grade: Grade::Traffic,
    requirement: "Coordinates are on the 0-999 grid, not in pixels.",
    impact: "Clicks miss, and by more the further they are from the top left.",
    advice: "Do not rescale coordinates; the client does.",
};

const CONTINUES: Check = Check {
    id: ids::CONTINUES,
    grade: Grade::Traffic,
    requirement: "The model's turn, sent back as it came with a result, is accepted.",
    impact: "The first step works and the second fails.",
    advice: "Carry call ids, signatures and results through unchanged.",
};

const SCREENSHOT_ARRIVES: Check = Check {
    id: ids::SCREENSHOT_ARRIVES,
    grade: Grade::Doc,
    requirement: "The model reads a secret from a result's screenshot.",
    impact: "After the first step the model is blind, and guesses or goes in circles.",
    advice: "Keep the PNG, unchanged, inside its function response.",
};

const URL_ARRIVES: Check = Check {
    id: CheckId::new("protocol/result/url-arrives"),
    grade: Grade::Doc,
    requirement: "The model reads a secret from a result's URL.",
    impact: "The model does not know where it is, and the 2.5 model refuses the result.",
    advice: "Keep `url` as a key of the function response.",
};

const SNAKE_CASE_READ: Check = Check {
    id: CheckId::new("protocol/result/snake-case-read"),
    grade: Grade::Sdk,
    requirement: "Keys in snake_case, as the Python SDK sends them, are read like camelCase ones.",
    impact: "The JavaScript SDK works and the Python SDK loses its images.",
    advice: "Read both spellings of every key, at every depth.",
};

pub struct RoundTrip {
    target: Rect,
    /// The secrets in the first turn, in the result's URL and in the result's screenshot.
    pub ticket: String,
    url_code: String,
    screenshot_code: String,
    /// The requests up to the click.
    click: Transcript,
    /// The requests after it.
    answer: Transcript,
    pub is_chained: bool,
    pub tool_is_required: bool,
    only_follow_up_works: bool,
}

pub fn add_to(suite: &mut Builder) -> Probe<RoundTrip> {
    let round_trip = suite
        .probe("round-trip", as_usual)
        .modes(Modes::Every)
        .after(ids::TOOL_WORKS)
        .requests(2)
        .add();
    let snake_case = suite
        .probe("snake-case", in_snake_case)
        .after(ids::TOOL_WORKS)
        .needs(Need::TwoKeyCases)
        .requests(2)
        .add();
    suite.check(ON_TARGET).on(&round_trip, on_target);
    suite.check(ON_GRID).on(&round_trip, on_grid);
    suite.check(CONTINUES).on(&round_trip, RoundTrip::continues);
    suite
        .check(SCREENSHOT_ARRIVES)
        .on(&round_trip, screenshot_arrives);
    suite.check(URL_ARRIVES).on(&round_trip, url_arrives);
    suite
        .check(SNAKE_CASE_READ)
        .on(&snake_case, snake_case_read);
    round_trip
}

async fn as_usual(mut session: Session) -> RoundTrip {
    click_and_answer(&mut session).await
}

async fn in_snake_case(mut session: Session) -> RoundTrip {
    session.route.encoding.snake_case = true;
    click_and_answer(&mut session).await
}

pub async fn click_and_answer(session: &mut Session) -> RoundTrip {
    let scene = scenes::buttons(&mut session.rng);
    let screen = Image::png(&scene.png);
    let ticket = session.code();
    let url_code = session.code();
    let screenshot_code = session.digits();
    let prompt = format!(
        "Your ticket is {ticket}. Click the \"Continue\" button. The next page shows a setup code. \
         Then stop, and reply with the setup code, the full URL of that page and your ticket."
    );
    let mut conversation =
        Conversation::new(prompt, Some(screen.clone())).with_tool(ComputerTool::default());
    let hits_target = |call: &ToolCall| click_hits(call, scene.target).is_some();
    let acted = until_action(session, &mut conversation, &screen, hits_target).await;

    let mut answer = Transcript::default();
    if let Some(reply) = &acted.reply {
        let url = format!("{PAGE_URL}/{url_code}");
        let page = scenes::code_page("Setup is complete. Your setup code:", &screenshot_code);
        let next_screen = Image::png(&page);
        conversation.answer(all_performed(reply, &url, &next_screen));
        answer = until_words(session, conversation, &url, &next_screen).await;
    }
    RoundTrip {
        target: scene.target,
        ticket,
        url_code,
        screenshot_code,
        click: acted.transcript,
        answer,
        is_chained: session.route.mode().chained,
        tool_is_required: session.known.tool_is_required,
        only_follow_up_works: session.known.only_follow_up_works,
    }
}

impl RoundTrip {
    pub fn whole(&self) -> Transcript {
        self.click.followed_by(&self.answer)
    }

    pub fn screenshot_was_read(&self) -> bool {
        holds(&self.answer.text(), &self.screenshot_code)
    }

    pub fn was_refused(&self) -> bool {
        let last = self.answer.last().or(self.click.last());
        last.and_then(|exchange| exchange.refusal())
            .is_some_and(|error| !error.is_transient())
    }

    pub fn was_shown_signature(&self) -> bool {
        let first = self.click.replies().next();
        first.is_some_and(|reply| reply.turn.signatures().next().is_some())
    }

    /// The request that was refused over its signature.
    pub fn refused_signature(&self) -> Option<Arc<Exchange>> {
        let may_be_missing = !self.was_shown_signature() && !self.is_chained;
        let mut later = self.whole().exchanges.into_iter().skip(1);
        later.find(|exchange| {
            exchange.refusal_mentions(gemini::ABOUT_SIGNATURE)
                || (may_be_missing && exchange.refusal_mentions(gemini::NAMES_NO_CAUSE))
        })
    }

    pub fn continues(&self) -> Observation {
        let whole = self.whole();
        let [_, .., last] = whole.exchanges.as_slice() else {
            return not_reached(&whole, ids::ON_TARGET, "the model never acted");
        };
        let observation = match &last.reply {
            Err(failure) if self.refused_signature().is_some() => {
                of_failure(failure).because(ids::SIGNATURE)
            }
            Err(failure) => of_failure(failure),
            Ok(reply) if !reply.ended_normally() || reply.is_empty() => {
                Observation::missed(format!("the result was answered with {}", describe(reply)))
            }
            Ok(_) if self.answer.last().is_none() => {
                return not_reached(&whole, ids::ON_TARGET, NEVER_CLICKED);
            }
            Ok(_) => return Observation::held("the result was accepted and answered"),
        };
        gemini::with_known_fault(observation, last)
    }

    /// Judges a secret that the model can have seen only if the conversation went on.
    pub fn after_result(&self, secret: &str, place: &str) -> Observation {
        if self.hit().is_none() {
            return not_reached(&self.whole(), ids::ON_TARGET, NEVER_CLICKED);
        }
        if !self.continues().has_held() {
            return not_reached(&self.whole(), ids::CONTINUES, "the result was not answered");
        }
        let observation = recalled(&self.answer, secret, place);
        // A model that has lost its task reports nothing at all.
        let has_lost_task = self.is_chained && !holds(&self.answer.text(), &self.ticket);
        if has_lost_task && secret != self.ticket {
            return observation.because(ids::CHAIN);
        }
        observation
    }

    /// The call that hit the target, and how.
    fn hit(&self) -> Option<(&ToolCall, Hit)> {
        self.click
            .calls()
            .find_map(|call| Some((call, click_hits(call, self.target)?)))
    }
}

fn on_target(probe: &RoundTrip) -> Observation {
    if probe.hit().is_some() {
        return Observation::held("the click hit a button that covers under 1% of the screen");
    }
    match last_failure(&probe.click) {
        // The model looked first, and the result of that was not accepted.
        Some(failed) if probe.click.exchanges.len() > 1 => failed.or_because(ids::CONTINUES),
        Some(failed) => failed,
        None => {
            let Rect {
                x,
                y,
                width,
                height,
            } = probe.target;
            let expected =
                format!("a click inside [x, y, width, height] = [{x},{y},{width},{height}]");
            let place = format!("the {}x{} screenshot", scenes::WIDTH, scenes::HEIGHT);
            Observation::missed(NEVER_CLICKED).at(place, expected, describe_last(&probe.click))
        }
    }
}

fn on_grid(probe: &RoundTrip) -> Observation {
    match probe.hit() {
        Some((_, Hit::OnGrid)) => {
            Observation::held("the click is right on the grid, and would be wrong in pixels")
        }
        Some((call, Hit::OnlyInPixels)) => {
            let mut missed = Observation::missed("the click is right only if read as pixels").at(
                &call.path,
                "0-999 on each axis",
                call.arguments_text(),
            );
            missed.exchange = probe.click.last().cloned();
            missed
        }
        None => not_reached(&probe.click, ids::ON_TARGET, NEVER_CLICKED),
    }
}

fn screenshot_arrives(probe: &RoundTrip) -> Observation {
    let workaround = probe.only_follow_up_works.then(|| FOLLOW_UP.to_owned());
    let observation = probe.after_result(&probe.screenshot_code, "the result's screenshot");
    observation.with_workaround(workaround)
}

fn url_arrives(probe: &RoundTrip) -> Observation {
    probe.after_result(&probe.url_code, "the result's URL")
}

fn snake_case_read(probe: &RoundTrip) -> Observation {
    let clicked = on_target(probe);
    if !clicked.has_held() {
        return clicked.because(ids::ON_TARGET);
    }
    let place = "a screenshot sent as inline_data";
    recalled(&probe.answer, &probe.screenshot_code, place).because(ids::SCREENSHOT_ARRIVES)
}
