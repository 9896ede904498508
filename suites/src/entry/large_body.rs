//! A request as large as those of a real loop is accepted.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure, Purpose};
use loopproof_runner::{Check, Grade, Modes, Observation};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::Conversation;
use loopproof_wire::part::{Image, Part};
use tokio::sync::Mutex;

use super::input::READ_THE_CODE;
use crate::endpoint::assertions::{recalled, refuses_images};
use crate::endpoint::prompts::question;
use crate::endpoint::{Builder, Session};
use crate::ids;

const MEGABYTE: usize = 1_000_000;
/// Three screenshots of a busy page, sent again with each turn, come to about this.
const REQUIRED_SIZE: usize = 4 * MEGABYTE;
const SMALLEST_TRIED: usize = MEGABYTE / 4;
/// A larger picture would meet the limits on single images.
const LARGEST_PICTURE: usize = 2 * MEGABYTE;
/// Room for the JSON around a picture.
const WRAPPING_BYTES: usize = 500;

/// Each of these probes holds several copies of its body in memory.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

const BODY_SIZE: Check = Check {
    id: ids::BODY_SIZE,
    grade: Grade::Ours,
    requirement: "A request of 4 MB is accepted.",
    impact: "A loop dies after a few steps, once its screenshots add up, \
        and every retry fails alike.",
    advice: "Raise the limit on request bodies; in nginx, client_max_body_size 32m.",
};

struct LargeBody {
    code: String,
    /// The largest that was not refused, or else the smallest that was tried.
    last: Arc<Exchange>,
    /// Why the smallest of the refused bodies was refused.
    refusal: Option<Failure>,
}

pub fn add_to(suite: &mut Builder) {
    let large_body = suite
        .probe("large-body", send_large_bodies)
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .add();
    suite.check(BODY_SIZE).on(&large_body, body_size);
}

/// Starts at the largest size, so that a correct endpoint costs one request, and halves from there.
async fn send_large_bodies(mut session: Session) -> LargeBody {
    let code = session.digits();
    let card = scenes::code_card("Your code", &code);
    let _alone = ONE_AT_A_TIME.lock().await;
    session.route = session.route.chained(false);
    session.purpose = Purpose::Trial;
    let mut size = session.setup.largest_body.max(REQUIRED_SIZE);
    let mut refusal = None;
    loop {
        let conversation = of_size(&mut session, &card, size);
        let last = session.ask(&conversation).await;
        if !is_too_large(&last) {
            session.grade(&last.clone().into());
            return LargeBody {
                code,
                last,
                refusal,
            };
        }
        session.note_symptoms(&last, ids::BODY_SIZE);
        refusal = last.failure().cloned();
        size = if size > REQUIRED_SIZE {
            REQUIRED_SIZE.max(size / 2)
        } else {
            size / 2
        };
        if size < SMALLEST_TRIED {
            return LargeBody {
                code,
                last,
                refusal,
            };
        }
    }
}

fn of_size(session: &mut Session, card: &[u8], size: usize) -> Conversation {
    let copies = size.div_ceil(LARGEST_PICTURE);
    // Base64 writes three bytes as four.
    let picture_bytes = size / copies * 3 / 4;
    let padding = picture_bytes.saturating_sub(card.len() + WRAPPING_BYTES);
    let picture = Image::png(&scenes::padded(card, padding, &mut session.rng));
    let text = format!("These pictures are all alike. {READ_THE_CODE}");
    let mut conversation = question(session, text, None);
    conversation.turns[0]
        .parts
        .extend(vec![Part::Image(picture); copies]);
    conversation
}

fn is_too_large(exchange: &Exchange) -> bool {
    match exchange.failure() {
        Some(failure) if refuses_images(failure) => false,
        Some(Failure::Refused(error)) => !error.is_rate_limit() && error.status != 503,
        // A server that refuses a body early may just close the connection.
        Some(Failure::Broken(_)) => true,
        _ => false,
    }
}

fn body_size(probe: &LargeBody) -> Observation {
    let size = probe.last.body.len();
    let megabytes = size as f64 / MEGABYTE as f64;
    let too_small = |summary: String, refusal: &Failure| {
        Observation::violated(summary).at("a larger body", "an answer", refusal)
    };
    let reply = match &probe.last.reply {
        Ok(reply) => reply,
        Err(failure) if is_too_large(&probe.last) => {
            return too_small(format!("even {megabytes:.2} MB is refused"), failure);
        }
        Err(failure) if refuses_images(failure) => {
            return Observation::unproven(failure).because(ids::IMAGE_SEEN);
        }
        Err(failure) => return Observation::unproven(failure),
    };
    // A body comes out a little under the size that it was built for.
    if let Some(refusal) = &probe.refusal
        && size < REQUIRED_SIZE * 99 / 100
    {
        return too_small(
            format!("the largest body accepted was {megabytes:.1} MB"),
            refusal,
        );
    }
    let read = recalled(
        &probe.last.clone().into(),
        &probe.code,
        "the pictures of a large request",
    );
    if !read.has_held() && !reply.has_calls() {
        return read;
    }
    let beyond = match &probe.refusal {
        Some(why) => format!("the next size tried is not ({why})"),
        None => "nothing larger was tried".into(),
    };
    Observation::held(format!("{megabytes:.0} MB is accepted; {beyond}"))
}
