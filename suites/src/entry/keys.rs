//! The ways to send the key, and requests without the right one.

use loopproof_core::client::Options;
use loopproof_core::exchange::Credential;
use loopproof_core::route::Auth;
use loopproof_core::runner::{Check, Grade, Outcome, Probe, Stage, Transcript};
use loopproof_reports::Skip;

use super::greeting::{GREETING, answered};
use crate::judging::{of_failure, openai_style, vertex};
use crate::rig::REFUSED_WORD;
use crate::talking::question;
use crate::{Session, Suite, ids};

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("key-carriers", |session| Box::pin(other_carriers(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_MODEL)
            .requests(2)
            .unless(openai_style)
            .unless(vertex),
        Probe::new("wrong-key", |session| {
            let key = format!("{REFUSED_WORD}-{:016x}", session.rng.u64(..));
            Box::pin(knock(session, "refused", Credential::Wrong(key)))
        })
        .stage(Stage::Errors)
        .needs(ids::NEEDS_MODEL),
        Probe::new("missing-key", |session| {
            Box::pin(knock(session, "refused", Credential::Missing))
        })
        .stage(Stage::Errors)
        .needs(ids::NEEDS_MODEL),
    ]);
    let open_door = (
        "Strangers can spend the quota.",
        "Check the key on every route, whatever its prefix.",
    );
    suite.checks.extend([
        Check::new(
            "entry/auth/sdk-header-accepted",
            Grade::Sdk,
            "The key is accepted as the vendor's SDK sends it.",
        )
        .on(&[GREETING], sdk_header)
        .otherwise(
            "Hand-written calls work, but Google's SDKs and CLI fail with the same key.",
            "Read the key from x-goog-api-key.",
        ),
        Check::new(
            "entry/auth/query-accepted",
            Grade::Traffic,
            "The key is accepted as ?key=, as Google accepts it.",
        )
        .on(&["key-carriers"], query_accepted)
        .otherwise(
            "Samples that put the key in the URL fail.",
            "Read the key from the query too, or send it in a header.",
        ),
        Check::new(
            "entry/auth/wrong-key-refused",
            Grade::Traffic,
            "A wrong key is refused.",
        )
        .on(&["wrong-key"], refused)
        .otherwise(open_door.0, open_door.1),
        Check::new(
            "entry/auth/missing-key-refused",
            Grade::Account,
            "A request without a key is refused.",
        )
        .on(&["missing-key"], refused)
        .otherwise(open_door.0, open_door.1),
    ]);
}

async fn knock(session: &mut Session, label: &'static str, credential: Credential) {
    let conversation = question(session, "Reply with the word yes.", None);
    session
        .ask_with(
            label,
            &conversation,
            &Options {
                credential,
                aside: true,
                ..Options::default()
            },
        )
        .await;
}

async fn other_carriers(session: &mut Session) {
    for (label, auth) in [("query", Auth::Query), ("bearer", Auth::Bearer)] {
        session.transcript.route.auth = auth;
        knock(session, label, Credential::Real).await;
    }
}

fn sdk_header(transcript: &Transcript) -> Outcome {
    let first = transcript.exchanges.first();
    match (
        answered(transcript),
        first.map(|exchange| exchange.route.auth),
    ) {
        (Err(blocked), _) => *blocked,
        (_, Some(tried)) if tried != transcript.route.auth => {
            let refusal = transcript
                .exchanges
                .iter()
                .rfind(|exchange| exchange.route.auth == tried)
                .and_then(|exchange| exchange.failure());
            Outcome::fail(format!(
                "x-goog-api-key is refused; the key works only as {}",
                transcript.route.auth
            ))
            .at(
                "x-goog-api-key",
                "an answer",
                refusal.map(ToString::to_string).unwrap_or_default(),
            )
        }
        (_, Some(pinned))
            if transcript.route.dialect.is_native()
                && pinned != Auth::Header
                && vertex(&transcript.route, transcript.way).is_none() =>
        {
            Outcome::skip(Skip::LeftOut, "the way to send the key is pinned")
        }
        _ => Outcome::pass(format!("accepted as {}", transcript.route.auth)),
    }
}

fn query_accepted(transcript: &Transcript) -> Outcome {
    let bearer = if transcript
        .request("bearer")
        .is_some_and(|exchange| exchange.reply.is_ok())
    {
        "works too"
    } else {
        "does not, as at Google"
    };
    match transcript
        .request("query")
        .and_then(|exchange| exchange.failure())
    {
        None => Outcome::pass(format!("?key= works; a bearer token {bearer}")),
        Some(failure) if failure.shows_nothing() => {
            Outcome::unproven(failure.to_string()).in_request("query")
        }
        Some(failure) => Outcome::warn(format!("?key= is refused: {failure}")).in_request("query"),
    }
}

fn refused(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request("refused") else {
        return Outcome::silent();
    };
    match (&exchange.reply, exchange.refusal()) {
        (Ok(_), _) => {
            Outcome::fail("the model answered all the same").at("status", "400, 401 or 403", "200")
        }
        (_, Some(refusal)) if matches!(refusal.status, 400 | 401 | 403) => {
            Outcome::pass(format!("refused with HTTP {}", refusal.status))
        }
        (_, Some(refusal)) if refusal.status != 429 => Outcome::warn(format!(
            "refused, but not as a matter of the key: {refusal}"
        )),
        _ => of_failure(exchange).unwrap_or_else(Outcome::silent),
    }
}
