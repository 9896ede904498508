//! Plays one recipe through the gateway, turn by turn, since only the upstream can sign a turn.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, Purpose, SendOptions};
use loopproof_mock_server::{Delivery, Scripted};
use loopproof_reports::text::rewrite_strings;
use loopproof_runner::CheckId;
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Role, Turn};
use loopproof_wire::diff::Topic;
use loopproof_wire::part::{Image, Part};

use super::rounds::Camera;
use super::script::Script;
use crate::endpoint::Session;
use crate::endpoint::symptoms::{Reported, Symptom, symptoms};
use crate::ingredients::{Feature, Ingredient, Recipe, filler};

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
    let label = session.code();
    let mut script = Script::of(recipe, &label);
    let conversation = &mut script.conversation;
    let mut camera = Screen { recipe, taken: 0 };
    if camera.is_always_on() {
        add_to_prompt(conversation, camera.picture());
    }
    if recipe.has(Feature::Lookalike) {
        send_lookalike(session, &label, conversation).await;
    }
    let mut played = Played::default();
    for step in &script.steps {
        if recipe.has(Feature::Pruned) {
            conversation.prune_screenshots(TURNS_KEPT);
        }
        if session.route.encoding.snake_case {
            use_url_safe_base64(conversation);
        }
        let options = SendOptions {
            expects_error: step.reply.finish_reason.is_some(),
            ..SendOptions::with_purpose(Purpose::Varied)
        };
        let exchange = session
            .ask_scripted(conversation, &step.reply, options)
            .await;
        let symptoms = symptoms(&exchange);
        if let Some(check) = known_loss_of_a_call(&symptoms, reported) {
            played.obscured_by.get_or_insert(check);
            break;
        }
        played.note(&exchange, symptoms, &step.reply, reported, &wanted);
        let Some(heard) = exchange.ok().filter(|_| played.shown.is_none()) else {
            break;
        };
        conversation.hear(heard);
        conversation.turns.extend(step.answer(heard, &mut camera));
    }
    played
}

/// It only fills a cache, so its reply is not looked at.
async fn send_lookalike(session: &Session, label: &str, real: &Conversation) {
    let plain = Script::of(&Recipe::default(), label);
    if let Some(step) = plain.steps.first().filter(|_| plain.conversation != *real) {
        let options = SendOptions::with_purpose(Purpose::Varied);
        session
            .ask_scripted(&plain.conversation, &step.reply, options)
            .await;
    }
}

/// Without a call, the parts around it move and its result has nothing to answer. So nothing else
/// that goes wrong in that conversation is news.
fn known_loss_of_a_call(symptoms: &[Symptom], reported: &Reported) -> Option<CheckId> {
    let mut losses = symptoms.iter().filter(|symptom| symptom.is_lost_call());
    losses.find_map(|loss| reported.get(&loss.key).copied())
}

impl Played {
    fn note(
        &mut self,
        exchange: &Arc<Exchange>,
        symptoms: Vec<Symptom>,
        scripted: &Scripted,
        reported: &Reported,
        wanted: impl Fn(&Symptom) -> bool,
    ) {
        if let Some(failure) = exchange.failure().filter(|failure| failure.is_outage()) {
            self.outage = Some(failure.clone());
            return;
        }
        let mut is_derailed = false;
        for symptom in symptoms {
            let is_an_effect = symptom.is_failure() && is_derailed;
            if is_an_effect || is_called_for(&symptom, exchange, scripted) {
                continue;
            }
            is_derailed |= symptom.can_derail;
            if let Some(check) = reported.get(&symptom.key) {
                let may_hide_others = symptom.can_derail || symptom.is_failure();
                if may_hide_others && symptom.topic != Some(Topic::Ending) {
                    self.obscured_by.get_or_insert(*check);
                }
            } else if wanted(&symptom) {
                self.shown = Some((symptom, exchange.clone()));
                return;
            }
        }
    }
}

/// Whether a sound gateway may do this with such a reply.
fn is_called_for(symptom: &Symptom, exchange: &Exchange, scripted: &Scripted) -> bool {
    match symptom.topic {
        // The client's dialect may need ids where the upstream gives none.
        Some(Topic::CallId) => scripted.without_call_ids,
        // The upstream's own stream may have that quirk.
        None if !symptom.is_serious => scripted.delivery != Delivery::default(),
        // An error is one true way to pass a bad ending on.
        None => {
            scripted.finish_reason.is_some()
                && exchange.refusal().is_some()
                && exchange.reached_upstream()
        }
        Some(_) => false,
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
