//! What a client learns when its request is wrong, and what it must not learn.

use std::sync::Arc;

use loopproof_client::{Exchange, Failure};
use loopproof_reports::Owner;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe, Seen, Stage};
use loopproof_wire::part::Image;

use crate::endpoint::assertions::{of_failure, refuses_images};
use crate::endpoint::prompts::question;
use crate::endpoint::{Builder, Session};
use crate::ids;

/// Words by which a message names a corrupt image.
const CAUSES: &[&str] = &["base64", "base-64", "image", "inline_data", "inlinedata"];

const STATUS_KEPT: Check = Check {
    id: ids::STATUS_KEPT,
    grade: Grade::Account,
    requirement: "An invalid request gets a 4xx other than 429.",
    impact: "Clients retry a request that can never work.",
    advice: "Pass the upstream's status on.",
};

const CAUSE_KEPT: Check = Check {
    id: CheckId::new("entry/errors/cause-kept"),
    grade: Grade::Account,
    requirement: "An error is JSON with a message that names its cause.",
    impact: "Nobody can tell why a request failed.",
    advice: "Pass the upstream's message on, in JSON.",
};

const NO_SECRET: Check = Check {
    id: CheckId::new("entry/errors/no-secret"),
    grade: Grade::Ours,
    requirement: "No error, reply or header holds a key.",
    impact: "Keys end up in logs, or with people who should not have them.",
    advice: "Remove keys and upstream URLs from errors, replies and headers, \
        and replace the key that leaked.",
};

/// A request with a corrupt image, sent both ways.
pub struct InvalidRequest {
    pub streamed: Arc<Exchange>,
    plain: Arc<Exchange>,
}

pub fn add_to(suite: &mut Builder) -> Probe<InvalidRequest> {
    let invalid = suite
        .probe("invalid-request", send_corrupt_image)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .requests(2)
        .add();
    suite.check(STATUS_KEPT).on(&invalid, status_kept);
    suite.check(CAUSE_KEPT).on(&invalid, cause_kept);
    suite
        .check(NO_SECRET)
        .on(&invalid, an_error_was_seen)
        .on_every_exchange(leaked_key)
        .even_if_not_offered();
    invalid
}

async fn send_corrupt_image(mut session: Session) -> InvalidRequest {
    let corrupt = Image::from_base64("image/png", "!!!not base64!!!");
    let conversation = question(&session, "Describe this picture.", Some(corrupt));
    session.route = session.route.streamed(true);
    let streamed = session.provoke(&conversation).await;
    session.route = session.route.streamed(false);
    let plain = session.provoke(&conversation).await;
    InvalidRequest { streamed, plain }
}

fn status_kept(probe: &InvalidRequest) -> Observation {
    let error = match probe.plain.failure() {
        // The request has an image, so the refusal may not be about what is wrong with it.
        Some(failure @ Failure::Refused(error))
            if error.status >= 500 && refuses_images(failure) =>
        {
            return of_failure(failure);
        }
        Some(Failure::Refused(error)) => error,
        Some(other) => return of_failure(other),
        None => {
            let summary =
                "a request with a corrupt image was answered, so the image was dropped unnoticed";
            return Observation::violated(summary).at("status", 400, 200);
        }
    };
    match error.status {
        // It may really have been overloaded.
        429 | 503 if !error.mentions(CAUSES) => Observation::unproven(error),
        400..500 if error.status != 429 => {
            Observation::held(format!("refused with HTTP {}", error.status))
        }
        status => Observation::violated(format!("an invalid request got HTTP {status}"))
            .at("status", 400, error),
    }
}

fn cause_kept(probe: &InvalidRequest) -> Observation {
    let Some(error) = probe.plain.refusal() else {
        return status_kept(probe).because(ids::STATUS_KEPT);
    };
    if !error.readable {
        return Observation::violated("the error is not JSON with a message").at(
            "body",
            "a JSON error",
            &error.message,
        );
    }
    if error.mentions(CAUSES) {
        return Observation::held("the message names the corrupt image");
    }
    // An outage has its own message, which is no loss of the cause.
    let status = status_kept(probe);
    if status.seen == Seen::Unproven {
        return status.because(ids::STATUS_KEPT);
    }
    Observation::deviated("the message does not name the cause")
        .at("error.message", "words about the image", &error.message)
        .unverified()
}

/// The invariant finds the leaks. This makes sure that there was an error to look at.
fn an_error_was_seen(probe: &InvalidRequest) -> Observation {
    if probe.plain.refusal().is_none() && probe.streamed.refusal().is_none() {
        return Observation::unproven("no error was seen").because(ids::STATUS_KEPT);
    }
    Observation::held("the errors and replies seen hold no key")
}

fn leaked_key(exchange: &Exchange) -> Option<Observation> {
    let leak = exchange.leak.as_ref()?;
    let observation = if leak.is_sure {
        Observation::violated("a response holds a key")
    } else {
        Observation::unproven(
            "an error holds the key, but that is so plain a word that it may be there by chance; \
             run again with a longer key",
        )
        .owned_by(Owner::Client)
    };
    Some(observation.at("the response", "no key", &leak.text))
}
