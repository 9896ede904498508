//! Images reach the model.

use loopproof_runner::{Check, Grade, Observation};
use loopproof_test_site::scenes;
use loopproof_wire::part::Image;

use crate::endpoint::assertions::{all_held, recalled};
use crate::endpoint::dialogue::inquire;
use crate::endpoint::prompts::question;
use crate::endpoint::{Builder, Session, Transcript};
use crate::ids;

pub const READ_THE_CODE: &str = "Reply with the six-digit code that the picture shows.";

const IMAGE_SEEN: Check = Check {
    id: ids::IMAGE_SEEN,
    grade: Grade::Doc,
    requirement: "The model reads a secret from a PNG, \
        and another from a JPEG sent with the same words.",
    impact: "The model is blind, or acts on an earlier screenshot.",
    advice: "Pass images on unchanged, and make them part of any cache key.",
};

/// Each secret, and what the model said to the picture that shows it.
struct Images {
    png_code: String,
    png: Transcript,
    jpeg_code: String,
    jpeg: Transcript,
}

pub fn add_to(suite: &mut Builder) {
    let images = suite
        .probe("images", show_images)
        .after(ids::MODEL_ANSWERS)
        .requests(2)
        .add();
    suite.check(IMAGE_SEEN).on(&images, images_seen);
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
