//! Which model answers, under which names and paths.

use loopproof_core::client::Options;
use loopproof_core::runner::{Check, Grade, Modes, Outcome, Probe, Stage, Transcript};
use serde_json::Value;

use super::greeting::{GREETING, answered};
use crate::judging::{holds, of_failure, openai_style, said, vertex};
use crate::rig::REFUSED_WORD;
use crate::talking::{code, question};
use crate::{Session, Suite, ids};

const MOST_PAGES: usize = 12;

pub fn add_to(suite: &mut Suite) {
    suite.probes.extend([
        Probe::new("listing", |session| Box::pin(list(session)))
            .modes(Modes::Own)
            .needs(ids::NEEDS_MODEL)
            .requests(2)
            .unless(vertex),
        Probe::new("other-version", |session| Box::pin(other_version(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_MODEL)
            .unless(openai_style)
            .unless(vertex),
        Probe::new("unknown-model", |session| Box::pin(unknown_model(session)))
            .stage(Stage::Errors)
            .needs(ids::NEEDS_MODEL),
    ]);
    suite.checks.extend([
        Check::new(
            "entry/model/reported-name",
            Grade::Traffic,
            "The model that answers is the one that was asked for.",
        )
        .on(&[GREETING], reported_name)
        .otherwise(
            "You get another model's results, with no error.",
            "Route the name to that model, or refuse it.",
        ),
        Check::new(
            "entry/model/listed",
            Grade::Sdk,
            "The model is in the endpoint's listing, whose pages come to an end.",
        )
        .on(&["listing"], listed)
        .otherwise(
            "Clients that list models first do not find this one.",
            "Serve the listing, with the model in it.",
        ),
        Check::new(
            "entry/model/unknown-refused",
            Grade::Traffic,
            "A model that cannot exist is refused.",
        )
        .on(&["unknown-model"], unknown_refused)
        .otherwise(
            "A mistyped or retired name is answered by some other model.",
            "Refuse names that have no route; do not fall back to a default.",
        ),
        Check::new(
            "entry/api/both-versions",
            Grade::Sdk,
            "Both /v1 and /v1beta answer.",
        )
        .on(&["other-version"], both_versions)
        .otherwise(
            "Google's 3.x SDKs default to /v1 and its 2.x SDKs to /v1beta, so one of them fails.",
            "Serve both; until then, set api_version in the SDK.",
        ),
    ]);
}

/// The version and the tier: `google/gemini-3.5-flash-lite-001` is 3.5 and `flash lite`.
fn family(name: &str) -> Option<(f64, String)> {
    let name = name.to_lowercase();
    let mut words = name
        .split_once("gemini-")?
        .1
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.');
    let (version, tier) = (words.next()?.parse().ok()?, words.next()?);
    Some((
        version,
        if words.any(|word| word == "lite") {
            format!("{tier} lite")
        } else {
            tier.into()
        },
    ))
}

fn reported_name(transcript: &Transcript) -> Outcome {
    let (exchange, reply) = match answered(transcript) {
        Ok(answered) => answered,
        Err(blocked) => return *blocked,
    };
    let asked = &transcript.route.model;
    // The upstream's word counts for more than a label that the gateway may have forged.
    let Some(actual) = exchange
        .arrivals
        .last()
        .and_then(|arrival| arrival.model())
        .or(reply.model.clone())
    else {
        return Outcome::warn("the reply does not name its model");
    };
    let outcome = match (family(asked), family(&actual)) {
        (None, _) => return Outcome::pass(format!("{asked} is an alias, answered as {actual}")),
        (Some(wanted), Some(got)) if wanted == got => {
            return Outcome::pass(format!("answered as {actual}"));
        }
        (Some(wanted), Some(got)) if wanted.1 == got.1 && wanted.0 < got.0 => {
            Outcome::warn("a newer model answered, as when Google retires one").unverified()
        }
        (_, None) => Outcome::warn("the model's name is not one of Gemini's").unverified(),
        _ => Outcome::fail("another model answered"),
    };
    outcome.at("model", asked, actual).in_request(GREETING)
}

async fn list(session: &mut Session) {
    let mut token: Option<String> = None;
    for _ in 0..MOST_PAGES {
        let mut url = session.transcript.route.url("models");
        if session.transcript.route.dialect.is_native() {
            // A small first page makes even a short listing show its paging.
            url.query_pairs_mut()
                .append_pair("pageSize", if token.is_none() { "5" } else { "1000" })
                .extend_pairs(token.map(|token| ("pageToken", token)));
        }
        token = next_page(&session.fetch("page", url, &Options::default()).await.json)
            .map(str::to_owned);
        if token.is_none() {
            return;
        }
    }
}

fn next_page(page: &Value) -> Option<&str> {
    page["nextPageToken"]
        .as_str()
        .or(page["next_page_token"].as_str())
        .filter(|token| !token.is_empty())
}

fn listed(transcript: &Transcript) -> Outcome {
    let entries = transcript
        .exchanges
        .iter()
        .flat_map(|page| [&page.json["models"], &page.json["data"]])
        .filter_map(Value::as_array)
        .flatten();
    let names: Vec<&str> = entries
        .filter_map(|entry| {
            entry["name"]
                .as_str()
                .filter(|_| entry["id"].is_null())
                .or(entry["id"].as_str())
        })
        .collect();
    let model = &transcript.route.model;
    match transcript
        .exchanges
        .last()
        .map(|last| (last.failure(), next_page(&last.json)))
    {
        Some((Some(failure), _)) if failure.shows_nothing() && failure.refusal().is_none() => {
            Outcome::unproven(failure.to_string())
        }
        Some((Some(failure), _)) => Outcome::warn(format!("there is no listing: {failure}")),
        Some((_, Some(_))) => Outcome::fail(format!(
            "the listing had not ended after {MOST_PAGES} pages"
        )),
        _ if names
            .iter()
            .any(|name| name.trim_start_matches("models/") == model) =>
        {
            Outcome::pass(format!("among {} models", names.len()))
        }
        _ => Outcome::warn(format!(
            "{model} answers, but is not among the {} models listed",
            names.len()
        )),
    }
}

async fn other_version(session: &mut Session) {
    let prompt = format!(
        "Reply with this code and nothing else: {}",
        code(session, "code")
    );
    let base = &mut session.transcript.route.base;
    let (prefix, version) = base.path().rsplit_once('/').unwrap_or_default();
    base.set_path(&format!(
        "{prefix}/{}",
        if version == "v1" { "v1beta" } else { "v1" }
    ));
    let conversation = question(session, prompt, None);
    session
        .ask_with("other", &conversation, &Options::aside())
        .await;
}

fn both_versions(transcript: &Transcript) -> Outcome {
    let path = transcript.route.base.path();
    match transcript.request("other").map(|exchange| &exchange.reply) {
        Some(Err(failure)) if failure.shows_nothing() => Outcome::unproven(failure.to_string()),
        Some(Err(failure)) => {
            Outcome::warn(format!("{path} is not served: {failure}")).unverified()
        }
        Some(Ok(reply))
            if holds(&said(transcript, "other"), transcript.secret("code"))
                || !reply.calls.is_empty() =>
        {
            Outcome::pass(format!("{path} answers too"))
        }
        _ => Outcome::miss(format!("{path} did not give back the secret")),
    }
}

async fn unknown_model(session: &mut Session) {
    session.transcript.route.model =
        format!("gemini-9.{}-flash-{REFUSED_WORD}", session.rng.u32(10..100));
    let conversation = question(session, "Reply with the word yes.", None);
    session
        .ask_with("unknown", &conversation, &Options::aside())
        .await;
}

fn unknown_refused(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request("unknown") else {
        return Outcome::silent();
    };
    match (&exchange.reply, exchange.refusal()) {
        (Ok(reply), _) => Outcome::fail(format!("{} was answered", transcript.route.model)).at(
            "model",
            "a refusal",
            reply.model.clone().unwrap_or_default(),
        ),
        (_, Some(refusal)) if (400..429).contains(&refusal.status) => {
            Outcome::pass(format!("refused with HTTP {}", refusal.status))
        }
        (_, Some(refusal)) if refusal.status != 429 => Outcome::warn(format!(
            "refused, but as if the fault would pass: {refusal}"
        )),
        _ => of_failure(exchange).unwrap_or_else(Outcome::silent),
    }
}
