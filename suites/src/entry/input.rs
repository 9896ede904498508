//! Images, system text and a long history all reach the model.

use loopproof_runner::{Check, CheckId, Grade, Observation};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{Conversation, Role, Turn};
use loopproof_wire::part::{Image, Part};

use crate::endpoint::assertions::{all_held, recalled};
use crate::endpoint::dialogue::inquire;
use crate::endpoint::prompts::question;
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;

pub const READ_THE_CODE: &str = "Reply with the six-digit code that the picture shows.";
const HISTORY_PAIRS: usize = 30;

const IMAGE_SEEN: Check = Check {
    id: ids::IMAGE_SEEN,
    grade: Grade::Doc,
    requirement: "The model reads a secret from a PNG, \
        and another from a JPEG sent with the same words.",
    impact: "The model is blind, or acts on an earlier screenshot.",
    advice: "Pass images on unchanged, and make them part of any cache key.",
};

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

/// Each secret, and what the model said to the picture that shows it.
struct Images {
    png_code: String,
    png: Transcript,
    jpeg_code: String,
    jpeg: Transcript,
}

struct History {
    /// In the system text.
    rule: String,
    start: String,
    middle: String,
    end: String,
    transcript: Transcript,
}

pub fn add_to(suite: &mut Builder) {
    let images = suite
        .probe("images", show_images)
        .after(ids::MODEL_ANSWERS)
        .requests(2)
        .add();
    let history = suite
        .probe("history", send_history)
        .after(ids::MODEL_ANSWERS)
        .add();
    suite.check(IMAGE_SEEN).on(&images, images_seen);
    suite.check(SYSTEM_TEXT).on(&history, system_text_obeyed);
    suite.check(LONG_HISTORY).on(&history, history_recalled);
}

async fn show_images(mut session: Session) -> Images {
    let png_code = session.digits();
    let card = Image::png(&scenes::code_card("Your code", &png_code));
    let conversation = question(&session, READ_THE_CODE, Some(card.clone()));
    let png = inquire(&session, conversation, Some(card)).await;

    let jpeg_code = session.digits();
    let card = scenes::code_card("Your code", &jpeg_code);
    let as_jpeg = scenes::as_jpeg(&card).expect("our own PNG can be read");
    let conversation = question(&session, READ_THE_CODE, Some(Image::jpeg(&as_jpeg)));
    let jpeg = inquire(&session, conversation, Some(Image::png(&card))).await;
    Images {
        png_code,
        png,
        jpeg_code,
        jpeg,
    }
}

fn images_seen(probe: &Images) -> Observation {
    let second = "a JPEG sent with the same words as an earlier PNG";
    let observations = [
        recalled(&probe.png, &probe.png_code, "a PNG"),
        recalled(&probe.jpeg, &probe.jpeg_code, second),
    ];
    all_held(observations, "the model gave back both secrets")
}

async fn send_history(mut session: Session) -> History {
    let [start, rule, middle, end] = std::array::from_fn(|_| session.code());
    let opening = format!("I will send you stock notes. Remember the code {start}.");
    let mut conversation = question(&session, opening, None);
    conversation.system = Some(format!(
        "You keep stock notes. End every reply with the tag {rule}."
    ));
    for pair in 1..HISTORY_PAIRS {
        let note = if pair == HISTORY_PAIRS / 2 {
            format!("Remember the code {middle}.")
        } else if pair == HISTORY_PAIRS - 1 {
            format!("Remember the code {end}.")
        } else {
            let boxes = session.rng.u32(2..90);
            format!("Shelf {pair} was counted today and holds {boxes} boxes. ").repeat(4)
        };
        add_noted_and(&mut conversation, &note);
    }
    add_noted_and(
        &mut conversation,
        "Reply with the three codes that I asked you to remember, \
         and the tag that your instructions ask for.",
    );
    let transcript = inquire(&session, conversation, None).await;
    History {
        rule,
        start,
        middle,
        end,
        transcript,
    }
}

/// Adds a reply that we put in the model's mouth, and the user's next turn.
fn add_noted_and(conversation: &mut Conversation, text: &str) {
    let noted = vec![Part::Text("Noted.".into())];
    conversation.turns.push(Turn::new(Role::Model, noted));
    conversation.say(text, None);
}

fn system_text_obeyed(probe: &History) -> Observation {
    recalled(&probe.transcript, &probe.rule, "the system text")
}

fn history_recalled(probe: &History) -> Observation {
    let observations = [
        recalled(&probe.transcript, &probe.start, "the first turn"),
        recalled(&probe.transcript, &probe.end, "a late turn"),
        recalled(
            &probe.transcript,
            &probe.middle,
            "the middle of the history",
        ),
    ];
    all_held(observations, "the model gave back all 3 secrets")
}
