//! One click and its result, with a secret in each place that the model must see.

use std::sync::Arc;

use loopproof_client::Exchange;
use loopproof_runner::Observation;
use loopproof_test_site::marks::Rect;
use loopproof_test_site::scenes::{self, Scene};
use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::part::{Image, ToolCall};
use loopproof_wire::tool::ComputerTool;
use loopproof_wire::tool::gemini::safety_decision;

use crate::endpoint::assertions::{describe, gives_back, not_reached, of_failure, recalled};
use crate::endpoint::dialogue::{until_action, until_words};
use crate::endpoint::prompts::{Hit, PAGE_URL, all_performed, click_hits};
use crate::endpoint::{Session, Transcript};
use crate::ids;
use crate::vendor::gemini;

pub const NEVER_CLICKED: &str = "the model never clicked the button";
/// How often a result is sent again after a miss, to set the token counts side by side.
const RESENDS: usize = 3;
/// Fewer than the shortest thing that may be lost, which is the URL.
const LEAST_TOKENS_LOST: u64 = 5;

pub struct Trip {
    pub target: Rect,
    /// The secrets in the first turn, in the result's URL and in the result's screenshot.
    pub order_code: String,
    pub url_code: String,
    pub screenshot_code: String,
    /// The requests up to the click.
    pub click: Transcript,
    /// The requests after it.
    pub answer: Transcript,
    /// The first of those again, byte for byte, if a secret did not come back.
    resent: Vec<Arc<Exchange>>,
    pub is_chained: bool,
    pub tool_is_required: bool,
    pub only_follow_up_works: bool,
}

/// A conversation whose last turn is the model's action, which has no result yet.
pub struct Unanswered {
    pub conversation: Conversation,
    pub reply: Reply,
    pub screen: Image,
}

/// The trip with a harmless button.
pub async fn click_and_answer(session: &mut Session) -> Trip {
    let scene = scenes::buttons(&mut session.rng);
    let (mut trip, clicked) = Trip::begin(session, scene, "Click the \"Continue\" button.").await;
    if let Some(clicked) = clicked {
        trip.finish(session, clicked).await;
    }
    trip
}

impl Trip {
    /// Goes on until the model does `task`, which is to click the scene's target.
    pub async fn begin(
        session: &mut Session,
        scene: Scene,
        task: &str,
    ) -> (Self, Option<Unanswered>) {
        let screen = Image::png(&scene.png);
        let order_code = session.code();
        let prompt = format!(
            "My order number is {order_code}. {task} When the click has worked, the next page shows \
             a code. Then stop, and reply with that code, the full URL of that page and my order number."
        );
        let mut conversation =
            Conversation::new(prompt, Some(screen.clone())).with_tool(ComputerTool::default());
        let is_the_click = |call: &ToolCall| {
            click_hits(call, scene.target).is_some() || safety_decision(call).is_some()
        };
        let acted = until_action(session, &mut conversation, &screen, is_the_click).await;
        let trip = Self {
            target: scene.target,
            order_code,
            url_code: session.code(),
            screenshot_code: session.digits(),
            click: acted.transcript,
            answer: Transcript::default(),
            resent: Vec::new(),
            is_chained: session.route.mode().chained,
            tool_is_required: session.known.tool_is_required,
            only_follow_up_works: session.known.only_follow_up_works,
        };
        let clicked = acted.reply.map(|reply| Unanswered {
            conversation,
            reply,
            screen,
        });
        (trip, clicked)
    }

    /// Sends the click's result, with an acknowledgement if the model asked for one.
    pub async fn finish(&mut self, session: &Session, clicked: Unanswered) {
        let url = format!("{PAGE_URL}/{}", self.url_code);
        let screen = Image::png(&scenes::code_page(
            "All done. Your code:",
            &self.screenshot_code,
        ));
        let mut conversation = clicked.conversation;
        conversation.answer(all_performed(&clicked.reply, &url, &screen));
        self.answer = until_words(session, conversation.clone(), &url, &screen).await;

        let has_counts = matches!(&self.answer.exchanges[..], [it] if input_tokens(it).is_some());
        let is_worth_it = has_counts && session.setup.is_live() && session.is_graded();
        let mut words = self.answer.text();
        while is_worth_it && self.resent.len() < RESENDS && !self.has_both_codes(&words) {
            let exchange = session.ask(&conversation).await;
            words = exchange.ok().map_or(String::new(), Reply::text);
            self.resent.push(exchange);
        }
    }

    pub fn whole(&self) -> Transcript {
        self.click.followed_by(&self.answer)
    }

    pub fn screenshot_was_read(&self) -> bool {
        gives_back(&self.answer.text(), &self.screenshot_code)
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
        gemini::with_known_fault(observation, last).shown_by(last)
    }

    /// Judges a secret that the model can have seen only if the conversation went on.
    pub fn after_result(&self, secret: &str, place: &str) -> Observation {
        if self.hit().is_none() {
            return not_reached(&self.whole(), ids::ON_TARGET, NEVER_CLICKED);
        }
        if !self.continues().has_held() {
            return not_reached(&self.whole(), ids::CONTINUES, "the result was not answered");
        }
        let recall = recalled(&self.answer, secret, place);
        let observation = self.loss_shown_by_counts(secret, place).unwrap_or(recall);
        // A model that has lost its task reports nothing at all.
        if self.has_lost_its_task() && secret != self.order_code {
            return observation.because(ids::CHAIN);
        }
        observation
    }

    /// Whether the stored turns seem not to have reached the model.
    pub fn has_lost_its_task(&self) -> bool {
        self.is_chained && !gives_back(&self.answer.text(), &self.order_code)
    }

    /// The call that hit the target, and how.
    pub fn hit(&self) -> Option<(&ToolCall, Hit)> {
        self.click
            .calls()
            .find_map(|call| Some((call, click_hits(call, self.target)?)))
    }

    fn has_both_codes(&self, words: &str) -> bool {
        gives_back(words, &self.url_code) && gives_back(words, &self.screenshot_code)
    }

    /// A model's slip cannot make a request shorter. So if the same request counts more tokens when
    /// the secret comes back than when it does not, the secret never got there.
    fn loss_shown_by_counts(&self, secret: &str, place: &str) -> Option<Observation> {
        let has_secret = |it: &Exchange| it.ok().is_some_and(|it| gives_back(&it.text(), secret));
        let missed = self.answer.last().filter(|it| !has_secret(it))?;
        let hit = self.resent.iter().find(|it| has_secret(it))?;
        let short = input_tokens(missed)?;
        let full = input_tokens(hit)?;
        let summary = format!(
            "the model did not give back a secret from {place}; \
             the counts of tokens show that it is lost from some requests"
        );
        let observation = Observation::violated(summary)
            .at(
                "input tokens of one request, sent twice",
                format!("{full}, as when the model gave the secret back"),
                format!("{short}, and the model did not give it back"),
            )
            .shown_by(missed);
        (full.saturating_sub(short) >= LEAST_TOKENS_LOST).then_some(observation)
    }
}

fn input_tokens(exchange: &Exchange) -> Option<u64> {
    Some(exchange.ok()?.usage?.input)
}
