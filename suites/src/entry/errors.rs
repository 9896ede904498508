//! What a client learns when its request is wrong.

use loopproof_core::client::Options;
use loopproof_core::conversation::Image;
use loopproof_core::failure::Refusal;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Stage, Transcript};

use crate::ids::STATUS_KEPT;
use crate::judging::of_failure;
use crate::talking::question;
use crate::{Session, Suite, ids};

pub const INVALID_REQUEST: &str = "invalid-request";

const CAUSES: &[&str] = &["base64", "base-64", "image", "inline_data", "inlinedata"];

pub fn add_to(suite: &mut Suite) {
    suite.probes.push(
        Probe::new(INVALID_REQUEST, |session| Box::pin(invalid(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_MODEL)
            .requests(2),
    );
    suite.checks.extend([
        Check::new(
            STATUS_KEPT,
            Grade::Account,
            "An invalid request gets a 4xx other than 429.",
        )
        .on(&[INVALID_REQUEST], status_kept)
        .otherwise(
            "Clients retry a request that can never work.",
            "Pass the upstream's status on.",
        ),
        Check::new(
            "entry/errors/cause-kept",
            Grade::Account,
            "An error is JSON with a message that names its cause.",
        )
        .on(&[INVALID_REQUEST], cause_kept)
        .otherwise(
            "Nobody can tell why a request failed.",
            "Pass the upstream's message on, in JSON.",
        ),
        Check::new(
            "entry/errors/no-secret",
            Grade::Ours,
            "No error holds a key.",
        )
        .on(&[INVALID_REQUEST], no_secret)
        .everywhere()
        .otherwise(
            "Keys end up in logs, or with people who should not have them.",
            "Remove keys and upstream URLs from error messages, and replace the key that leaked.",
        ),
    ]);
}

async fn invalid(session: &mut Session) {
    let broken = Image {
        media_type: "image/png",
        base64: "!!!not base64!!!".into(),
    };
    let conversation = question(session, "Describe this picture.", Some(broken));
    for (label, stream) in [("streamed", true), ("plain", false)] {
        session.transcript.mode.stream = stream;
        session
            .ask_with(label, &conversation, &Options::aside())
            .await;
    }
}

fn refusal(transcript: &Transcript) -> Result<&Refusal, Box<Outcome>> {
    let exchange = transcript.request("plain").ok_or_else(Outcome::silent)?;
    let accepted = || {
        Outcome::fail(
            "a request with a corrupt image was answered, so the image was dropped unnoticed",
        )
        .at("status", "400", "200")
    };
    Ok(exchange
        .refusal()
        .ok_or_else(|| of_failure(exchange).unwrap_or_else(accepted))?)
}

fn status_kept(transcript: &Transcript) -> Outcome {
    match refusal(transcript) {
        Err(outcome) => *outcome,
        Ok(refusal) if (400..500).contains(&refusal.status) && refusal.status != 429 => {
            Outcome::pass(format!("refused with HTTP {}", refusal.status))
        }
        // It may really have been overloaded.
        Ok(refusal) if matches!(refusal.status, 429 | 503) && !refusal.mentions(CAUSES) => {
            Outcome::unproven(refusal.to_string())
        }
        Ok(refusal) => Outcome::fail(format!("an invalid request got HTTP {}", refusal.status)).at(
            "status",
            "400",
            refusal.to_string(),
        ),
    }
}

fn cause_kept(transcript: &Transcript) -> Outcome {
    match refusal(transcript) {
        Err(outcome) => outcome.because(STATUS_KEPT),
        Ok(refusal) if !refusal.readable => Outcome::fail("the error is not JSON with a message")
            .at("body", "a JSON error", &refusal.message),
        Ok(refusal) if refusal.mentions(CAUSES) => {
            Outcome::pass("the message names the corrupt image")
        }
        Ok(refusal) => Outcome::warn("the message does not name the cause")
            .at("error.message", "words about the image", &refusal.message)
            .unverified(),
    }
}

fn no_secret(transcript: &Transcript) -> Outcome {
    match transcript
        .exchanges
        .iter()
        .find(|exchange| exchange.leaks_secret)
    {
        Some(exchange) => {
            let body = exchange
                .response
                .as_ref()
                .map(|response| response.body.clone())
                .unwrap_or_default();
            Outcome::fail("an error message holds a key")
                .at("body", "no key", body)
                .in_request(exchange.label)
        }
        None if transcript
            .exchanges
            .iter()
            .any(|exchange| exchange.refusal().is_some()) =>
        {
            Outcome::pass("the errors seen hold no key")
        }
        None => Outcome::unproven("no error was seen").because(STATUS_KEPT),
    }
}
