//! The names and paths under which the model is found.

use std::sync::Arc;

use loopproof_client::{Exchange, Purpose};
use loopproof_reports::text::closest;
use loopproof_runner::{Check, CheckId, Grade, Modes, Observation, Stage};
use loopproof_wire::json::{self, items};
use serde_json::Value;

use crate::endpoint::assertions::{gives_back, of_failure};
use crate::endpoint::prompts::{say_back, say_yes};
use crate::endpoint::upstream::REFUSED_WORD;
use crate::endpoint::{Builder, Need, Session};
use crate::ids;

const MOST_PAGES: usize = 12;
/// A small first page makes even a short listing show its paging.
const FIRST_PAGE_SIZE: &str = "5";
const LATER_PAGE_SIZE: &str = "1000";

const LISTED: Check = Check {
    id: CheckId::new("entry/model/listed"),
    grade: Grade::Sdk,
    requirement: "The model is in the endpoint's listing, whose pages come to an end.",
    impact: "Clients that list models first do not find this one.",
    advice: "Serve the listing, with the model in it.",
};

const UNKNOWN_REFUSED: Check = Check {
    id: CheckId::new("entry/model/unknown-refused"),
    grade: Grade::Traffic,
    requirement: "A model that cannot exist is refused.",
    impact: "A mistyped or retired name is answered by some other model.",
    advice: "Refuse names that have no route; do not fall back to a default.",
};

const BOTH_VERSIONS: Check = Check {
    id: CheckId::new("entry/api/both-versions"),
    grade: Grade::Sdk,
    requirement: "Both /v1 and /v1beta answer.",
    impact: "Google's 3.x SDKs default to /v1 and its 2.x SDKs to /v1beta, so one of them fails.",
    advice: "Serve both; until then, set api_version in the SDK.",
};

struct Listing {
    names: Vec<String>,
    last_page: Arc<Exchange>,
    has_ended: bool,
}

struct OtherVersion {
    code: String,
    exchange: Arc<Exchange>,
}

pub fn add_to(suite: &mut Builder) {
    let listing = suite
        .probe("listing", |session| async move { list(&session).await })
        .modes(Modes::Own)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::Listing)
        .requests(2)
        .add();
    let other_version = suite
        .probe("other-version", ask_other_version)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .needs(Need::TwoApiVersions)
        .add();
    let unknown_model = suite
        .probe("unknown-model", ask_unknown_model)
        .stage(Stage::Errors)
        .after(ids::MODEL_ANSWERS)
        .add();
    suite.check(LISTED).on(&listing, listed);
    suite
        .check(UNKNOWN_REFUSED)
        .on(&unknown_model, |exchange| unknown_refused(exchange));
    suite.check(BOTH_VERSIONS).on(&other_version, both_versions);
}

/// "; did you mean `x`?" for a model that the listing lacks, or else nothing.
pub async fn nearest_model(session: &Session) -> String {
    let model = session.route.model();
    let names = list(session).await.names;
    if names.iter().any(|name| name == model) {
        return String::new();
    }
    // A provider's prefix, given or missing, must not make two names unlike.
    let bare = |name: &'_ str| name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let bare_names: Vec<String> = names.iter().map(|name| bare(name)).collect();
    let closest = closest(&bare(model), bare_names.iter().map(String::as_str));
    match names
        .iter()
        .find(|name| Some(bare(name).as_str()) == closest)
    {
        Some(name) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}

async fn list(session: &Session) -> Listing {
    let mut names = Vec::new();
    let mut token = None;
    let mut pages = 0;
    loop {
        let last_page = fetch_page(session, token).await;
        let page = page_json(&last_page);
        names.extend(model_names(&page));
        token = json::filled(json::either(&page, "nextPageToken"));
        pages += 1;
        let has_ended = token.is_none();
        if has_ended || pages == MOST_PAGES {
            return Listing {
                names,
                last_page,
                has_ended,
            };
        }
    }
}

async fn fetch_page(session: &Session, token: Option<String>) -> Arc<Exchange> {
    let mut url = session.route.url("models");
    if let Some(paging) = session.route.dialect.capabilities().paging {
        let mut query = url.query_pairs_mut();
        match token {
            None => query.append_pair(paging.size, FIRST_PAGE_SIZE),
            Some(token) => query
                .append_pair(paging.size, LATER_PAGE_SIZE)
                .append_pair(paging.token, &token),
        };
    }
    session.fetch(url).await
}

/// Null for a page that failed, which the check reports from the exchange.
fn page_json(page: &Exchange) -> Value {
    let response = page.response.as_ref().filter(|_| page.reply.is_ok());
    let json = response.and_then(|response| serde_json::from_str(&response.body).ok());
    json.unwrap_or(Value::Null)
}

/// Gateways answer in Google's form or in OpenAI's, whichever dialect asks.
fn model_names(page: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for entry in items(&page["models"]).iter().chain(items(&page["data"])) {
        if let Some(name) = entry["id"].as_str().or(entry["name"].as_str()) {
            names.push(name.trim_start_matches("models/").to_owned());
        }
    }
    names
}

fn listed(listing: &Listing) -> Observation {
    let model = listing.last_page.route.model();
    let count = listing.names.len();
    match listing.last_page.failure() {
        // Many gateways answer a listing that they lack with a server error.
        Some(failure)
            if failure.shows_nothing()
                && failure.refusal().is_none_or(|error| error.is_rate_limit()) =>
        {
            Observation::unproven(failure)
        }
        Some(failure) => Observation::deviated(format!("there is no listing: {failure}")),
        None if !listing.has_ended => Observation::violated(format!(
            "the listing had not ended after {MOST_PAGES} pages"
        )),
        None if listing.names.iter().any(|name| name == model) => {
            Observation::held(format!("among {count} models"))
        }
        None => Observation::deviated(format!(
            "{model} answers, but is not among the {count} models listed"
        )),
    }
}

async fn ask_other_version(mut session: Session) -> OtherVersion {
    let versions = session
        .route
        .dialect
        .capabilities()
        .api_versions
        .unwrap_or_default();
    let path = session.route.base.path().to_owned();
    let (prefix, version) = path.rsplit_once('/').unwrap_or((&path, ""));
    let other = if version == versions[0] {
        versions[1]
    } else {
        versions[0]
    };
    session.route.base.set_path(&format!("{prefix}/{other}"));
    session.purpose = Purpose::Trial;

    let code = session.code();
    let exchange = session.ask(&say_back(&session, &code)).await;
    OtherVersion { code, exchange }
}

fn both_versions(probe: &OtherVersion) -> Observation {
    let path = probe.exchange.route.base.path();
    match &probe.exchange.reply {
        Err(failure) if failure.shows_nothing() => Observation::unproven(failure),
        Err(failure) => {
            Observation::deviated(format!("{path} is not served: {failure}")).unverified()
        }
        Ok(reply) if gives_back(&reply.text(), &probe.code) || reply.has_calls() => {
            Observation::held(format!("{path} answers too"))
        }
        Ok(_) => Observation::missed(format!("{path} did not give back the secret")),
    }
}

async fn ask_unknown_model(mut session: Session) -> Arc<Exchange> {
    let minor_version = session.rng.u32(10..100);
    session.route.encoding.model = format!("gemini-9.{minor_version}-flash-{REFUSED_WORD}");
    session.provoke(&say_yes(&session)).await
}

fn unknown_refused(exchange: &Exchange) -> Observation {
    let failure =
        match &exchange.reply {
            Err(failure) => failure,
            Ok(reply) => {
                let actual = reply.model.as_deref().unwrap_or("an answer");
                return Observation::violated(format!("{} was answered", exchange.route.model()))
                    .at("model", "a refusal", actual);
            }
        };
    match failure.refusal() {
        Some(error) if (400..429).contains(&error.status) => {
            Observation::held(format!("refused with HTTP {}", error.status))
        }
        Some(error) if error.status != 429 => {
            Observation::deviated(format!("refused, but as if the fault would pass: {error}"))
        }
        _ => of_failure(failure),
    }
}
