//! The ways to send the key, and requests without the right one.

use std::sync::Arc;

use loopproof_client::secret::Key;
use loopproof_client::{Credential, Exchange, Purpose, SendOptions};
use loopproof_reports::Skip;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe, Stage};
use loopproof_wire::dialect::Auth;

use super::greeting::{Greeting, IS_OPEN};
use crate::endpoint::assertions::of_failure;
use crate::endpoint::prompts::say_yes;
use crate::endpoint::upstream::REFUSED_WORD;
use crate::endpoint::{Builder, EndpointSubject, Need, Session};
use crate::ids;

const SDK_HEADER_ACCEPTED: Check = Check {
    id: CheckId::new("entry/auth/sdk-header-accepted"),
    grade: Grade::Sdk,
    requirement: "The key is accepted as the vendor's SDK sends it.",
    impact: "Hand-written calls work, but Google's SDKs and CLI fail with the same key.",
    advice: "Read the key from x-goog-api-key.",
};

const QUERY_ACCEPTED: Check = Check {
    id: CheckId::new("entry/auth/query-accepted"),
    grade: Grade::Traffic,
    requirement: "The key is accepted as ?key=, as Google accepts it.",
    impact: "Samples that put the key in the URL fail.",
    advice: "Read the key from the query too, or send it in a header.",
};

const WRONG_KEY_REFUSED: Check = Check {
    id: CheckId::new("entry/auth/wrong-key-refused"),
    grade: Grade::Traffic,
    requirement: "A wrong key is refused.",
    impact: "Strangers can spend the quota.",
    advice: "Check the key on every route, whatever its prefix.",
};

const MISSING_KEY_REFUSED: Check = Check {
    id: CheckId::new("entry/auth/missing-key-refused"),
    grade: Grade::Account,
    requirement: "A request without a key is refused.",
    ..WRONG_KEY_REFUSED
};

struct OtherAuths {
    query: Arc<Exchange>,
    bearer: Arc<Exchange>,
}

pub fn add_to(suite: &mut Builder, greeting: &Probe<Greeting>) {
    let other_auths = suite
        .probe("key-carriers", send_in_other_ways)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::KeyInQuery)
        .requests(2)
        .add();
    let wrong_key = suite
        .probe("wrong-key", send_wrong_key)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::Keys)
        .discovers(note_if_open)
        .add();
    let missing_key = suite
        .probe("missing-key", send_no_key)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::Keys)
        .add();

    suite
        .check(SDK_HEADER_ACCEPTED)
        .needs(Need::Keys)
        .on(greeting, sdk_header_accepted);
    suite.check(QUERY_ACCEPTED).on(&other_auths, query_accepted);
    // A dialect that refuses the tool can still spend the quota.
    suite
        .check(WRONG_KEY_REFUSED)
        .on(&wrong_key, |exchange| refused(exchange))
        .even_if_not_offered();
    suite
        .check(MISSING_KEY_REFUSED)
        .on(&missing_key, |exchange| refused(exchange))
        .even_if_not_offered();
}

async fn send_in_other_ways(mut session: Session) -> OtherAuths {
    session.purpose = Purpose::Trial;
    session.route.auth = Auth::Query;
    let query = session.ask(&say_yes(&session)).await;
    session.route.auth = Auth::Bearer;
    let bearer = session.ask(&say_yes(&session)).await;
    OtherAuths { query, bearer }
}

async fn send_wrong_key(mut session: Session) -> Arc<Exchange> {
    let text = format!("{REFUSED_WORD}-{:016x}", session.rng.u64(..));
    let key = Key::new(&text).expect("letters and digits make a key");
    send_with_key(&session, Credential::Wrong(key)).await
}

async fn send_no_key(session: Session) -> Arc<Exchange> {
    send_with_key(&session, Credential::Missing).await
}

async fn send_with_key(session: &Session, credential: Credential) -> Arc<Exchange> {
    let options = SendOptions {
        credential,
        ..SendOptions::with_purpose(Purpose::Provoked)
    };
    session.ask_with(&say_yes(session), options).await
}

fn sdk_header_accepted(greeting: &Greeting) -> Observation {
    greeting.if_answered(|_| {
        let exchange = &greeting.exchange;
        let auth = exchange.route.auth;
        if let Some(refusal) = greeting
            .refused_auth
            .as_ref()
            .and_then(|first| first.failure())
        {
            let summary = format!("x-goog-api-key is refused; the key works only as {auth}");
            return Observation::violated(summary).at("x-goog-api-key", "an answer", refusal);
        }
        if auth != exchange.endpoint.sdk_auth(exchange.route.dialect) {
            return Observation::skipped(Skip::LeftOut, "the way to send the key is pinned");
        }
        Observation::held(format!("accepted as {auth}"))
    })
}

fn query_accepted(probe: &OtherAuths) -> Observation {
    let bearer = if probe.bearer.reply.is_ok() {
        "works too"
    } else {
        "does not, as at Google"
    };
    let observation = match probe.query.failure() {
        None => Observation::held(format!("?key= works; a bearer token {bearer}")),
        Some(failure) if failure.shows_nothing() => Observation::unproven(failure),
        Some(failure) => Observation::deviated(format!("?key= is refused: {failure}")),
    };
    observation.shown_by(&probe.query)
}

fn is_open_as_expected(exchange: &Exchange) -> bool {
    exchange.reply.is_ok() && exchange.endpoint.key_is_made_up
}

fn note_if_open(subject: &EndpointSubject, exchange: &Arc<Exchange>) {
    if is_open_as_expected(exchange) {
        subject.known().add_notes(&[IS_OPEN.into()]);
    }
}

fn refused(exchange: &Exchange) -> Observation {
    if is_open_as_expected(exchange) {
        return Observation::skipped(Skip::NotApplicable, "no key was given, and none is needed");
    }
    let Some(failure) = exchange.failure() else {
        let summary = "the model answered all the same; \
            if the gateway is meant to have no keys, say so with --auth none";
        return Observation::violated(summary).at("status", "400, 401 or 403", 200);
    };
    match failure.refusal() {
        Some(error) if matches!(error.status, 400 | 401 | 403) => {
            Observation::held(format!("refused with HTTP {}", error.status))
        }
        Some(error) if error.status != 429 => {
            Observation::deviated(format!("refused, but not as a matter of the key: {error}"))
        }
        _ => of_failure(failure),
    }
}
