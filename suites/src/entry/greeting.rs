//! The first request, which also finds the path and the way to send the key.

use std::time::Duration;

use crate::rig::REFUSED_WORD;
use loopproof_core::client::{Endpoint, Options};
use loopproof_core::exchange::Exchange;
use loopproof_core::failure::Failure;
use loopproof_core::meaning::Topic;
use loopproof_core::reply::Reply;
use loopproof_core::route::{Auth, Route};
use loopproof_core::runner::{Check, Grade, Kind, Outcome, Probe, Stage, Transcript};
use loopproof_reports::{Owner, RunKind, Skip};

use crate::judging::{of_failure, recalled};
use crate::talking::{code, inquire, question};
use crate::{Session, Suite, ids};

pub const GREETING: &str = "greeting";
/// One short line needs no more, and a dead endpoint should not cost the full deadline.
const DEADLINE: Duration = Duration::from_secs(30);
/// The greeting holds about 20 tokens.
const MOST_GREETING_TOKENS: u64 = 200;

pub fn add_to(suite: &mut Suite) {
    suite
        .probes
        .push(Probe::new(GREETING, |session| Box::pin(greet(session))).stage(Stage::Entrance));
    suite.checks.extend([
        Check::new(ids::ANSWERS, Grade::Ours, "The model gives back a secret from the prompt.")
            .on(&[GREETING], answers)
            .otherwise(
                "No request reaches the model, so nothing else can work.",
                "Check the URL, the model's name, and that this key may use that model.",
            ),
        Check::new("entry/input/nothing-added", Grade::Ours, "A short prompt counts as a short prompt.")
            .on(&[GREETING], nothing_added)
            .otherwise(
                "The model follows instructions that you did not write, or you pay for tokens that you did not send.",
                "Send the caller's prompt alone, and report the upstream's counts.",
            ),
        Check::new(
            "entry/usage/adds-up",
            Grade::Traffic,
            "Every reply reports its tokens, and the parts add up to the total.",
        )
        .on(&[GREETING, "both-ways"], usage_adds_up)
        .everywhere()
        .watching(&[Topic::Usage])
        .otherwise(
            "Bills and token budgets are wrong.",
            "Pass the upstream's counts on, thinking included, in streams too.",
        ),
    ]);
}

fn is_absent(exchange: &Exchange) -> bool {
    match exchange.failure() {
        Some(Failure::Refused(refusal)) => matches!(refusal.status, 404 | 405 | 501),
        // Some relays serve their front page on every unknown path.
        Some(Failure::BadReply(_)) => exchange
            .response
            .as_ref()
            .is_some_and(|response| response.content_type.contains("html")),
        _ => false,
    }
}

fn refuses_key(exchange: &Exchange) -> bool {
    exchange.refusal().is_some_and(|refusal| {
        matches!(refusal.status, 401 | 403) || (refusal.status == 400 && refusal.mentions(&["key"]))
    })
}

async fn greet(session: &mut Session) {
    let prompt = format!(
        "Reply with this code and nothing else: {}",
        code(session, "code")
    );
    let endpoint = session.client.link.endpoint.clone();
    let dialect = session.transcript.route.dialect;
    let options = Options {
        aside: true,
        deadline: (endpoint.deadline == Endpoint::USUAL_DEADLINE).then_some(DEADLINE),
        ..Options::default()
    };
    let mut best: Option<usize> = None;
    for route in endpoint.routes(dialect) {
        let others = [Auth::Bearer, Auth::Query]
            .into_iter()
            .filter(|_| route.auth == Auth::Header && endpoint.pins.auth.is_none());
        let first = session.transcript.exchanges.len();
        for auth in [route.auth].into_iter().chain(others) {
            session.transcript.route = Route {
                auth,
                ..route.clone()
            };
            let conversation = question(session, &prompt, None);
            let exchange = session.ask_with("trial", &conversation, &options).await;
            if exchange.refusal().is_some_and(|refusal| {
                refusal.mentions(&["requires the use of the computer use tool"])
            }) {
                session.transcript.route.tool_required = true;
                inquire(session, "trial", question(session, &prompt, None), None).await;
                break;
            }
            if !refuses_key(exchange) {
                break;
            }
        }
        let exchanges = &session.transcript.exchanges;
        let last = exchanges.len() - 1;
        if !is_absent(&exchanges[last]) {
            // If no way of sending the key worked, the SDK's own is the one to report.
            best = Some(if refuses_key(&exchanges[last]) {
                first
            } else {
                last
            });
            break;
        }
    }
    let is_shut = match best {
        Some(at) => is_catch_all(session, at).await,
        None => true,
    };
    conclude(session, best, is_shut);
}

fn conclude(session: &mut Session, found: Option<usize>, is_shut: bool) {
    let transcript = &mut session.transcript;
    let names_model = |exchange: &Exchange| {
        exchange
            .refusal()
            .is_some_and(|refusal| refusal.mentions(&["model"]))
    };
    let at = found
        .or(transcript.exchanges.iter().position(names_model))
        .unwrap_or(0);
    let arrived = transcript
        .exchanges
        .iter()
        .any(|exchange| !exchange.arrivals.is_empty());
    let Some(chosen) = transcript.exchanges.get_mut(at) else {
        return;
    };
    (chosen.label, chosen.aside) = (GREETING, false);
    transcript.route = chosen.route.clone();
    if is_shut {
        let upstream = chosen
            .arrivals
            .first()
            .map(|arrival| format!(" (the upstream was asked for {})", arrival.path));
        let place = format!("{}{}", chosen.url.path(), upstream.unwrap_or_default());
        transcript.not_offered = chosen
            .failure()
            .map(|failure| format!("{place} gives {failure}"));
    }
    if found.is_none() || !arrived {
        // A request that went nowhere says nothing of what a gateway does to requests.
        chosen.differences.clear();
    }
    transcript.notice = session
        .environment
        .upstream
        .as_ref()
        .filter(|_| !arrived)
        .map(|upstream| upstream.directions());
}

/// Whether a refusal is just what the relay says to any path under this base. If it is not, the door is there, and broken.
async fn is_catch_all(session: &mut Session, refused: usize) -> bool {
    let exchange = session.transcript.exchanges[refused].clone();
    let Some(refusal) = exchange
        .refusal()
        .filter(|refusal| matches!(refusal.status, 400 | 401 | 403))
    else {
        return false;
    };
    session.transcript.route = exchange.route.clone();
    let nowhere = session
        .fetch("trial", exchange.route.url(REFUSED_WORD), &Options::aside())
        .await;
    exchange.arrivals.is_empty()
        && nowhere
            .refusal()
            .is_some_and(|other| other.to_string() == refusal.to_string())
}

fn answers(transcript: &Transcript) -> Outcome {
    let Some(exchange) = transcript.request(GREETING) else {
        return Outcome::silent();
    };
    let answer = exchange
        .failure()
        .map_or("an answer from elsewhere".into(), ToString::to_string);
    match (&transcript.not_offered, exchange.failure()) {
        (Some(why), _) if is_absent(exchange) => {
            Outcome::fail(format!("no path serves this model in this dialect: {why}"))
                .in_request(GREETING)
        }
        _ if transcript.way == RunKind::Through && exchange.arrivals.is_empty() => {
            Outcome::unproven(format!(
                "nothing reached the mock upstream; the gateway gave {answer}"
            ))
            .in_request(GREETING)
        }
        _ if refuses_key(exchange) => Outcome::fail(format!("the key was refused: {answer}"))
            .in_request(GREETING)
            .owned_by(Owner::Client),
        (_, Some(_)) => of_failure(exchange).unwrap_or_else(Outcome::silent),
        _ => recalled(transcript, GREETING, "code", "the prompt"),
    }
}

/// The greeting, if it was answered as it should be. Otherwise there is nothing to build on.
pub fn answered(transcript: &Transcript) -> Result<(&Exchange, &Reply), Box<Outcome>> {
    let outcome = answers(transcript);
    let exchange = transcript
        .request(GREETING)
        .filter(|_| outcome.kind == Kind::Pass);
    exchange
        .and_then(|exchange| Some((exchange, exchange.reply.as_ref().ok()?)))
        .ok_or_else(|| {
            let blocked = if outcome.is_undecided() {
                Outcome::unreached
            } else {
                Outcome::unproven
            };
            Box::new(
                blocked(format!("blocked by {}: {}", ids::ANSWERS, outcome.summary))
                    .because(ids::ANSWERS),
            )
        })
}

fn nothing_added(transcript: &Transcript) -> Outcome {
    match answered(transcript).map(|(_, reply)| reply.usage) {
        Err(blocked) => *blocked,
        Ok(_) if transcript.route.tool_required => Outcome::skip(
            Skip::NotApplicable,
            "the tool's own tokens hide the prompt's",
        ),
        Ok(None) => Outcome::skip(Skip::NotApplicable, "the endpoint reports no tokens"),
        Ok(Some(usage)) if usage.input > MOST_GREETING_TOKENS => {
            Outcome::fail("a one-line prompt was counted as a long one")
                .at(
                    "input tokens",
                    format!("at most {MOST_GREETING_TOKENS}"),
                    usage.input.to_string(),
                )
                .in_request(GREETING)
        }
        Ok(Some(usage)) => Outcome::pass(format!("one line counted as {} tokens", usage.input)),
    }
}

fn usage_adds_up(transcript: &Transcript) -> Outcome {
    if let (GREETING, Err(blocked)) = (transcript.probe.as_str(), answered(transcript)) {
        return *blocked;
    }
    // Google's own chat endpoint counts thinking in the total alone.
    let thinking_may_be_hidden = !transcript.route.dialect.is_native();
    for exchange in transcript
        .graded()
        .filter(|exchange| !exchange.body.is_empty())
    {
        let Some(reply) = exchange
            .reply
            .as_ref()
            .ok()
            .filter(|reply| !reply.turn.items.is_empty())
        else {
            continue;
        };
        let Some(usage) = reply.usage else {
            return Outcome::fail(format!("a reply ({}) reports no tokens", exchange.mode))
                .at("usage", "counts", "absent")
                .in_request(exchange.label);
        };
        let parts = usage.input.saturating_add(usage.output);
        if usage.input == 0
            || usage.total < parts
            || (usage.total > parts && !thinking_may_be_hidden)
        {
            let actual = format!(
                "{} in, {} out, {} in all",
                usage.input, usage.output, usage.total
            );
            return Outcome::fail("the token counts do not add up")
                .at("usage", "input + output = total", actual)
                .in_request(exchange.label);
        }
    }
    Outcome::pass("input and output add up to the total")
}
