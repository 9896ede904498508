//! Images, system text, a long history and a large body all reach the model.

use loopproof_core::client::Options;
use loopproof_core::conversation::{Image, Turn};
use loopproof_core::exchange::Exchange;
use loopproof_core::failure::Failure;
use loopproof_core::meaning::Topic;
use loopproof_core::runner::{Check, Grade, Kind, Modes, Outcome, Probe, Transcript};
use loopproof_test_site::scenes;

use crate::judging::{holds, recalled};
use crate::talking::{code, digits, inquire, question};
use crate::{Session, Suite, ids};

const READ_THE_CODE: &str = "Reply with the six-digit code that the picture shows.";
const HISTORY_PAIRS: usize = 30;
const MEGABYTE: usize = 1_000_000;
/// Three screenshots of a busy page, sent again with each turn, come to about this.
const LEAST_BODY: usize = 4 * MEGABYTE;

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("images", |session| Box::pin(images(session)))
            .needs(ids::NEEDS_MODEL)
            .requests(2),
        Probe::new("history", |session| Box::pin(history(session))).needs(ids::NEEDS_MODEL),
        Probe::new("large-body", |session| Box::pin(large_body(session)))
            .modes(Modes::Own)
            .needs(ids::NEEDS_MODEL),
    ]);
    suite.checks.extend([
        Check::new(
            "entry/input/image-seen",
            Grade::Doc,
            "The model reads a secret from a PNG, and another from a JPEG sent with the same words.",
        )
        .on(&["images"], |t| {
            all_recalled(
                t,
                &[("png", "png", "a PNG"), ("jpeg", "jpeg", "a JPEG sent with the same words as an earlier PNG")],
            )
        })
        .watching(&[Topic::Image])
        .otherwise(
            "The model is blind, or acts on an earlier screenshot.",
            "Pass images on unchanged, and make them part of any cache key.",
        ),
        Check::new("entry/input/system-text", Grade::Sdk, "The model obeys a rule in the system text.")
            .on(&["history"], |t| recalled(t, "history", "rule", "the system text"))
            .watching(&[Topic::System])
            .otherwise(
                "Your instructions, safety rules included, are not the ones the model follows.",
                "Pass the system text on as it is.",
            ),
        Check::new(
            "entry/input/long-history",
            Grade::Ours,
            "Secrets at the start, middle and end of a 61-turn history all arrive.",
        )
        .on(&["history"], |t| {
            all_recalled(
                t,
                &[
                    ("history", "start", "the first turn"),
                    ("history", "end", "a late turn"),
                    ("history", "middle", "the middle of the history"),
                ],
            )
        })
        .otherwise("The agent forgets its task, or repeats steps.", "Send the whole history on, or refuse it."),
        Check::new(ids::BODY_SIZE, Grade::Ours, "A request of 4 MB is accepted.")
            .on(&["large-body"], body_size)
            .otherwise(
                "A loop dies after a few steps, once its screenshots add up, and every retry fails alike.",
                "Raise the limit on request bodies; in nginx, client_max_body_size 32m.",
            ),
    ]);
}

fn all_recalled(transcript: &Transcript, secrets: &[(&'static str, &str, &str)]) -> Outcome {
    let mut outcomes = secrets
        .iter()
        .map(|(label, name, place)| recalled(transcript, label, name, place));
    outcomes
        .find(|outcome| outcome.kind != Kind::Pass)
        .unwrap_or_else(|| {
            Outcome::pass(format!("the model gave back all {} secrets", secrets.len()))
        })
}

async fn images(session: &mut Session) {
    let png = Image::png(&scenes::code_card("Your code", &digits(session, "png")));
    inquire(
        session,
        "png",
        question(session, READ_THE_CODE, Some(png.clone())),
        Some(png),
    )
    .await;
    let card = scenes::code_card("Your code", &digits(session, "jpeg"));
    let jpeg = Image::jpeg(&scenes::as_jpeg(&card).unwrap_or_default());
    inquire(
        session,
        "jpeg",
        question(session, READ_THE_CODE, Some(jpeg)),
        Some(Image::png(&card)),
    )
    .await;
}

async fn history(session: &mut Session) {
    let opening = format!(
        "I will send you stock notes. Remember the code {}.",
        code(session, "start")
    );
    let mut conversation = question(session, opening, None);
    conversation.system = Some(format!(
        "You keep stock notes. End every reply with the tag {}.",
        code(session, "rule")
    ));
    for pair in 1..HISTORY_PAIRS {
        conversation.turns.push(Turn::Said("Noted.".into()));
        let note = format!(
            "Shelf {pair} was counted today and holds {} boxes. ",
            session.rng.u32(2..90)
        )
        .repeat(4);
        let name = [(HISTORY_PAIRS / 2, "middle"), (HISTORY_PAIRS - 1, "end")]
            .into_iter()
            .find(|(at, _)| *at == pair);
        conversation.say(
            name.map_or(note, |(_, name)| {
                format!("Remember the code {}.", code(session, name))
            }),
            None,
        );
    }
    conversation.turns.push(Turn::Said("Noted.".into()));
    conversation.say(
        "Reply with the three codes that I asked you to remember, and the tag that your instructions ask for.",
        None,
    );
    inquire(session, "history", conversation, None).await;
}

/// Starts at the largest size, so that a correct endpoint costs one request, and halves from there.
async fn large_body(session: &mut Session) {
    let card = scenes::code_card("Your code", &digits(session, "code"));
    // Each holds several copies of its body in memory.
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _alone = ONE_AT_A_TIME.lock().await;
    session.transcript.mode.chained = false;
    let mut size = session.environment.largest_body.max(LEAST_BODY);
    while size >= MEGABYTE / 4 {
        // Several pictures, as in a real history: one of 8 MB would meet limits on single images instead.
        let copies = size.div_ceil(2 * MEGABYTE);
        let padding = (size / copies * 3 / 4).saturating_sub(card.len() + 500);
        let picture = Image::png(&scenes::padded(&card, padding, &mut session.rng));
        let mut conversation = question(session, "", None);
        conversation.turns = vec![Turn::User {
            text: format!("These pictures are all alike. {READ_THE_CODE}"),
            images: vec![picture; copies],
        }];
        let exchange = session
            .ask_with("large", &conversation, &Options::aside())
            .await;
        if !is_too_large(exchange) {
            return;
        }
        size = if size > LEAST_BODY {
            LEAST_BODY.max(size / 2)
        } else {
            size / 2
        };
    }
}

/// A server that refuses a body early may just close the connection.
fn is_too_large(exchange: &Exchange) -> bool {
    match exchange.failure() {
        Some(Failure::Refused(refusal)) => !matches!(refusal.status, 429 | 503),
        other => matches!(other, Some(Failure::Broken(_))),
    }
}

fn body_size(transcript: &Transcript) -> Outcome {
    let Some(last) = transcript.exchanges.last() else {
        return Outcome::silent();
    };
    let megabytes = last.body.len() as f64 / MEGABYTE as f64;
    let refused = transcript
        .exchanges
        .iter()
        .rfind(|exchange| is_too_large(exchange))
        .and_then(Exchange::failure);
    let too_small = |summary: String| {
        Outcome::fail(summary).at(
            "a larger body",
            "an answer",
            refused.map(ToString::to_string).unwrap_or_default(),
        )
    };
    match &last.reply {
        Err(_) if is_too_large(last) => too_small(format!("even {megabytes:.2} MB is refused")),
        Err(failure) => Outcome::unproven(failure.to_string()),
        Ok(_) if last.body.len() < LEAST_BODY * 99 / 100 => {
            too_small(format!("the largest body accepted was {megabytes:.1} MB"))
        }
        Ok(reply) if holds(&reply.text, transcript.secret("code")) || !reply.calls.is_empty() => {
            Outcome::pass(format!(
                "{megabytes:.0} MB is accepted; {}",
                if refused.is_some() {
                    "the next size tried is not"
                } else {
                    "nothing larger was tried"
                }
            ))
        }
        Ok(_) => recalled(
            transcript,
            "large",
            "code",
            "the pictures of a large request",
        ),
    }
}
