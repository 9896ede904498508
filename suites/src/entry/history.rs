//! System text and a long history reach the model. Live, the history also carries the large
//! ingredients.

use loopproof_runner::{Check, CheckId, Grade, Observation, Probe};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Role, Turn};
use loopproof_wire::part::{Image, Part};

use crate::endpoint::assertions::{all_held, recalled};
use crate::endpoint::dialogue::inquire;
use crate::endpoint::prompts::question;
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;
use crate::ingredients::{Ingredient, Quantity, filler};
use crate::load::{self, Carrier, Item, Loaded, Miss};

const PAIRS: usize = 30;
/// With its screenshots, each try costs some 70,000 tokens.
const MOST_TRIES: u32 = 4;

const SYSTEM_TEXT: Check = Check {
    id: ids::SYSTEM_TEXT,
    grade: Grade::Sdk,
    requirement: "The model obeys a rule in the system text.",
    impact: "Your instructions, safety rules included, are not the ones the model follows.",
    advice: "Pass the system text on as it is.",
};

const LONG_HISTORY: Check = Check {
    id: CheckId::new("entry/input/long-history"),
    grade: Grade::Ours,
    requirement: "Secrets at the start, middle and end of a 61-turn history all arrive.",
    impact: "The agent forgets its task, or repeats steps.",
    advice: "Send the whole history on, or refuse it.",
};

pub struct History {
    /// In the system text.
    rule: String,
    start: String,
    middle: String,
    end: String,
    transcript: Transcript,
}

pub fn add_to(suite: &mut Builder) -> Probe<Loaded<History>> {
    let history = suite
        .probe("history", send_loaded)
        .after(ids::MODEL_ANSWERS)
        .attempts(MOST_TRIES)
        .add();
    suite.check(SYSTEM_TEXT).on(&history, |loaded| {
        let history = &loaded.carrier;
        recalled(&history.transcript, &history.rule, "the system text")
    });
    suite
        .check(LONG_HISTORY)
        .on(&history, |loaded| loaded.carrier.is_recalled());
    history
}

pub fn can_carry(ingredient: &Ingredient) -> bool {
    matches!(
        ingredient,
        Ingredient::Amount(Quantity::Screenshots | Quantity::PromptBytes, _)
    )
}

async fn send_loaded(mut session: Session) -> Loaded<History> {
    let items = load::items(&mut session, can_carry);
    load::carry(session, items).await
}

impl History {
    fn is_recalled(&self) -> Observation {
        let observations = [
            recalled(&self.transcript, &self.start, "the first turn"),
            recalled(&self.transcript, &self.end, "a late turn"),
            recalled(&self.transcript, &self.middle, "the middle of the history"),
        ];
        all_held(observations, "the model gave back all 3 secrets")
    }
}

impl Carrier for History {
    async fn play(mut session: Session, items: Vec<Item>) -> Self {
        let [start, rule, middle, end] = std::array::from_fn(|_| session.code());
        let opening = format!("I will send you stock notes. Remember the code {start}.");
        let mut conversation = question(&session, opening, None);
        conversation.system = Some(format!(
            "You keep stock notes. End every reply that lists codes with the tag {rule}."
        ));
        for pair in 1..PAIRS {
            let note = if pair == PAIRS / 2 {
                format!("Remember the code {middle}.")
            } else if pair == PAIRS - 1 {
                format!("Remember the code {end}.")
            } else {
                let boxes = session.rng.u32(2..90);
                format!("Shelf {pair} was counted today and holds {boxes} boxes.")
            };
            add_noted_and(&mut conversation, &note, None);
        }
        let mut request = "List all the codes that I asked you to remember".to_owned();
        for item in &items {
            add_item(&mut conversation, item, &mut request);
        }
        add_noted_and(&mut conversation, &format!("{request}."), None);
        Self {
            rule,
            start,
            middle,
            end,
            transcript: inquire(&session, conversation, None).await,
        }
    }

    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn fault(&self) -> Option<CheckId> {
        (!self.is_recalled().has_held()).then_some(LONG_HISTORY.id)
    }

    fn miss(&self, item: &Item) -> Option<Miss> {
        let words = self.transcript.text();
        let Ingredient::Amount(Quantity::Screenshots, count) = item.ingredient else {
            return Miss::of_secrets(&item.secrets, "the middle and the end of a prompt", &words);
        };
        let shown = &picture_codes(item)[..count.min(2)];
        Miss::of_secrets(shown, "the first and the last image", &words)
    }
}

/// `request` is the last thing that the user says, and is made to ask for the item's secrets.
fn add_item(conversation: &mut Conversation, item: &Item, request: &mut String) {
    match item.ingredient {
        Ingredient::Amount(Quantity::Screenshots, count) => {
            let [first, last] = picture_codes(item);
            for number in 1..=count {
                let png = match number {
                    1 => scenes::code_card("Shelf code", &first),
                    _ if number == count => scenes::code_card("Shelf code", &last),
                    _ => scenes::notice(240, 140, &format!("Shelf {number}"), "Nothing new."),
                };
                add_noted_and(conversation, "Here is a shelf.", Some(Image::png(&png)));
            }
            request.push_str(", and the six-digit code in every picture that shows one");
        }
        Ingredient::Amount(_, bytes) => {
            let [first, second] = &item.secrets;
            add_noted_and(
                conversation,
                &filler::text_around(bytes, first, second),
                None,
            );
        }
        _ => {}
    }
}

/// A picture can show only the digits of a code.
fn picture_codes(item: &Item) -> [String; 2] {
    let digits = |code: &String| code.replace(|it: char| !it.is_ascii_digit(), "");
    item.secrets.each_ref().map(digits)
}

/// Adds a reply that we put in the model's mouth, and the user's next turn.
fn add_noted_and(conversation: &mut Conversation, text: &str, image: Option<Image>) {
    let noted = vec![Part::Text("Noted.".into())];
    conversation.turns.push(Turn::new(Role::Model, noted));
    conversation.say(text, image);
}
