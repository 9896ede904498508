//! Plays one recipe through the gateway, turn by turn, since only the upstream can sign a turn.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, Purpose, SendOptions};
use loopproof_reports::text::rewrite_strings;
use loopproof_runner::CheckId;
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Role, Turn};
use loopproof_wire::part::{Image, Part};

use super::filler;
use super::rounds::Camera;
use super::script::Script;
use crate::endpoint::Session;
use crate::endpoint::symptoms::{Reported, Symptom, symptoms};
use crate::ingredients::{Feature, Ingredient, Recipe};

/// Google's own agent keeps the screenshots of this many turns.
const TURNS_KEPT: usize = 3;

#[derive(Default)]
pub struct Played {
    /// The first symptom that no check has reported, and the exchange that shows it.
    pub shown: Option<(Symptom, Arc<Exchange>)>,
    /// The check whose own fault came up again, and may have hidden another.
    pub obscured_by: Option<CheckId>,
    /// Why nothing can be learnt now.
    pub outage: Option<Failure>,
}

/// Stops at the first symptom that is `wanted` and is not in `reported`.
pub async fn play(
    session: &mut Session,
    recipe: &Recipe,
    reported: &Reported,
    wanted: impl Fn(&Symptom) -> bool,
) -> Played {
    set_route(session, recipe);
    let mut script = Script::of(recipe, &session.code());
    let conversation = &mut script.conversation;
    let mut camera = Screen { recipe, taken: 0 };
    if camera.is_always_on() {
        add_to_prompt(conversation, camera.picture());
    }
    let mut played = Played::default();
    for step in &script.steps {
        if recipe.has(Feature::Pruned) {
            conversation.prune_screenshots(TURNS_KEPT);
        }
        if session.route.encoding.snake_case {
            use_url_safe_base64(conversation);
        }
        let ends_badly = step.reply.finish_reason.is_some();
        let options = SendOptions {
            expects_error: ends_badly,
            ..SendOptions::with_purpose(Purpose::Varied)
        };
        let exchange = session
            .ask_scripted(conversation, &step.reply, options)
            .await;
        played.note(&exchange, ends_badly, reported, &wanted);
        let Some(heard) = exchange.ok().filter(|_| played.shown.is_none()) else {
            break;
        };
        conversation.hear(heard);
        conversation.turns.extend(step.answer(heard, &mut camera));
    }
    played
}

impl Played {
    fn note(
        &mut self,
        exchange: &Arc<Exchange>,
        ends_badly: bool,
        reported: &Reported,
        wanted: impl Fn(&Symptom) -> bool,
    ) {
        if let Some(failure) = exchange.failure().filter(|failure| is_outage(failure)) {
            self.outage = Some(failure.clone());
            return;
        }
        // An error is one true way to pass a bad ending on.
        let is_as_planned =
            ends_badly && exchange.refusal().is_some() && exchange.reached_upstream();
        let mut is_derailed = false;
        for symptom in symptoms(exchange) {
            if symptom.is_failure() && (is_derailed || is_as_planned) {
                continue;
            }
            is_derailed |= symptom.can_derail;
            if let Some(check) = reported.get(&symptom.key) {
                if symptom.can_derail || symptom.is_failure() {
                    self.obscured_by.get_or_insert(*check);
                }
            } else if wanted(&symptom) {
                self.shown = Some((symptom, exchange.clone()));
                return;
            }
        }
    }
}

/// A bad gateway or a broken connection may be the content's doing, which playing again tells.
fn is_outage(failure: &Failure) -> bool {
    match failure {
        Failure::Broken(_) => false,
        Failure::Refused(error) if error.real_status() == 502 => false,
        other => other.shows_nothing(),
    }
}

fn set_route(session: &mut Session, recipe: &Recipe) {
    let route = &mut session.route;
    let has_two_key_cases = route.dialect.capabilities().has_two_key_cases;
    route.encoding.mode.stream = recipe.has(Feature::Streamed);
    route.encoding.mode.chained = recipe.has(Feature::Chained) && route.chains;
    route.encoding.snake_case = recipe.has(Feature::PythonSpelling) && has_two_key_cases;
    route.encoding.short_forms = recipe.has(Feature::ShortForms);
}

fn add_to_prompt(conversation: &mut Conversation, image: Image) {
    let mut turns = conversation.turns.iter_mut();
    if let Some(prompt) = turns.find(|turn| turn.role == Role::User) {
        prompt.parts.push(Part::Image(image));
    }
}

/// Google's Python SDK writes images and signatures so.
fn use_url_safe_base64(conversation: &mut Conversation) {
    for turn in &mut conversation.turns {
        respell_signatures(turn);
        for part in &mut turn.parts {
            for image in part.images_mut() {
                image.base64 = url_safe(&image.base64).into();
            }
        }
    }
}

fn respell_signatures(turn: &mut Turn) {
    let signatures: Vec<String> = turn.signatures().map(|it| it.0.clone()).collect();
    let respell = |text: &str| {
        if signatures.iter().any(|signature| signature == text) {
            url_safe(text)
        } else {
            text.to_owned()
        }
    };
    for item in turn.verbatim.iter_mut().flatten() {
        rewrite_strings(item, &respell);
    }
}

fn url_safe(base64: &str) -> String {
    base64.replace('+', "-").replace('/', "_")
}

struct Screen<'a> {
    recipe: &'a Recipe,
    taken: usize,
}

impl Camera for Screen<'_> {
    fn picture(&mut self) -> Image {
        if !self.recipe.has(Feature::SameScreenshots) {
            self.taken += 1;
        }
        let png = filler::small_png(self.taken);
        // With injection detection on, Google is reported to want a PNG in each result.
        if self.recipe.has(Feature::Jpeg) && !self.recipe.has(Feature::Detection) {
            return Image::jpeg(&scenes::as_jpeg(&png).expect("our own PNG can be read"));
        }
        Image::png(&png)
    }

    fn is_always_on(&self) -> bool {
        use Feature::{Detection, Jpeg, Pruned, SameScreenshots, Screenshots};
        let needs_them = |ingredient: &Ingredient| {
            matches!(
                ingredient,
                Ingredient::With(Screenshots | SameScreenshots | Jpeg | Pruned | Detection)
            )
        };
        self.recipe.0.iter().any(needs_them)
    }
}
