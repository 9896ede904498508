//! The first request, which also finds the path and the way to send the key.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::{Endpoint, Exchange, Failure, Purpose, Route, SendOptions};
use loopproof_reports::Owner;
use loopproof_runner::{Check, Grade, Observation, Probe, Seen, Stage};
use loopproof_wire::conversation::Reply;
use loopproof_wire::dialect::Auth;

use super::models::nearest_model;
use crate::endpoint::assertions::recalled;
use crate::endpoint::dialogue::inquire;
use crate::endpoint::prompts::say_back;
use crate::endpoint::upstream::REFUSED_WORD;
use crate::endpoint::{Builder, EndpointSubject, Session};
use crate::ids;
use crate::vendor::gemini;

/// One short line needs no more, and a dead endpoint should not cost the full deadline.
const DEADLINE: Duration = Duration::from_secs(30);

pub const IS_OPEN: &str = "the endpoint is open: whoever can reach it can use it without a key";

const ANSWERS: Check = Check {
    id: ids::ANSWERS,
    grade: Grade::Ours,
    requirement: "The model gives back a secret from the prompt.",
    impact: "No request reaches the model, so nothing else can work.",
    advice: "Check the URL, the model's name, and that this key may use that model.",
};

pub struct Greeting {
    code: String,
    /// Names a listed model that is like one which was refused. It may be empty.
    suggestion: String,
    /// The exchange on the route that was chosen.
    pub exchange: Arc<Exchange>,
    /// On the same path, the first way to send the key, if another one was chosen.
    pub refused_auth: Option<Arc<Exchange>>,
    pub tool_is_required: bool,
    not_offered: Option<String>,
    sees_both_sides: bool,
    reached_upstream: bool,
}

/// What one base path answered.
struct Trial {
    /// With the key sent as the vendor's SDK sends it.
    first: Arc<Exchange>,
    last: Arc<Exchange>,
    /// The relay says the same of any path under this base.
    is_catch_all: bool,
}

pub fn add_to(suite: &mut Builder) -> Probe<Greeting> {
    let greeting = suite
        .probe("greeting", greet)
        .stage(Stage::Entrance)
        .discovers(adopt)
        .add();
    suite.check(ANSWERS).on(&greeting, answers);
    greeting
}

async fn greet(mut session: Session) -> Greeting {
    session.purpose = Purpose::Trial;
    session.known.tool_is_required = false;
    let code = session.code();
    let mut routes = session
        .setup
        .endpoint()
        .routes(session.route.dialect)
        .into_iter();
    let first_route = routes.next().unwrap_or(session.route.clone());
    let mut trial = try_path(&mut session, first_route, &code).await;
    let mut reached_upstream = trial.reached_upstream();
    for route in routes {
        if !trial.leads_nowhere() {
            break;
        }
        let next = try_path(&mut session, route, &code).await;
        reached_upstream |= next.reached_upstream();
        // Of the paths that lead nowhere, the first that names the model says the most.
        if !next.leads_nowhere() || (names_model(&next.last) && !names_model(&trial.last)) {
            trial = next;
        }
    }

    let exchange = trial.reported().clone();
    session.route = exchange.route.clone();
    let is_shut = is_absent(&exchange) || trial.is_catch_all;
    let mut suggestion = String::new();
    if names_model(&exchange)
        && !refuses_key(&exchange)
        && !exchange.failure().is_some_and(Failure::shows_nothing)
    {
        suggestion = nearest_model(&session).await;
    }
    // A request that went nowhere says nothing of what a gateway does to requests.
    if reached_upstream && !is_absent(&exchange) {
        session.grade(&exchange.clone().into());
    }
    Greeting {
        code,
        suggestion,
        refused_auth: Some(trial.first).filter(|first| first.route.auth != exchange.route.auth),
        tool_is_required: session.known.tool_is_required,
        not_offered: is_shut.then(|| why_shut(&exchange)),
        sees_both_sides: session.setup.sees_both_sides(),
        reached_upstream,
        exchange,
    }
}

/// Sends the key in each way in turn, until one is not refused.
async fn try_path(session: &mut Session, route: Route, code: &str) -> Trial {
    let endpoint = session.setup.endpoint();
    let capabilities = route.dialect.capabilities();
    let is_open_choice = endpoint.pins.auth.is_none() && route.auth == capabilities.sdk_auth;
    let other_auths = if is_open_choice {
        capabilities.other_auths
    } else {
        &[]
    };

    session.route = route;
    let first = say_hello(session, code).await;
    let mut last = first.clone();
    for auth in other_auths {
        if refuses_key(&last) {
            session.route.auth = *auth;
            last = say_hello(session, code).await;
        }
    }
    let mut trial = Trial {
        first,
        last,
        is_catch_all: false,
    };
    session.route = trial.reported().route.clone();
    trial.is_catch_all =
        !is_absent(trial.reported()) && is_catch_all(session, trial.reported()).await;
    trial
}

async fn say_hello(session: &mut Session, code: &str) -> Arc<Exchange> {
    let has_usual_deadline = session.setup.endpoint().deadline == Endpoint::USUAL_DEADLINE;
    let options = SendOptions {
        deadline: has_usual_deadline.then_some(DEADLINE),
        ..SendOptions::with_purpose(Purpose::Trial)
    };
    let exchange = session.ask_with(&say_back(session, code), options).await;
    if !exchange.refusal_mentions(gemini::TOOL_IS_REQUIRED) {
        return exchange;
    }
    session.known.tool_is_required = true;
    let mut with_tool = inquire(session, say_back(session, code), None).await;
    with_tool.exchanges.pop().unwrap_or(exchange)
}

/// Whether a refusal is just what the relay says to any path under this base. If it is not, the
/// dialect is there, and broken.
async fn is_catch_all(session: &Session, exchange: &Exchange) -> bool {
    let Some(refusal) = exchange
        .refusal()
        .filter(|error| matches!(error.status, 400 | 401 | 403))
    else {
        return false;
    };
    let nowhere = session.fetch(exchange.route.url(REFUSED_WORD)).await;
    let is_same = nowhere
        .refusal()
        .is_some_and(|other| other.to_string() == refusal.to_string());
    is_same && !exchange.reached_upstream()
}

fn adopt(subject: &EndpointSubject, greeting: &Greeting) {
    let exchange = &greeting.exchange;
    let mut known = subject.known();
    known.route = exchange.route.clone();
    if let Some(reply) = exchange.ok() {
        let asked_upstream = exchange.arrivals.last().and_then(|arrival| arrival.model());
        known.route.answers_as = asked_upstream.map(str::to_owned).or(reply.model.clone());
    }
    if exchange.reply.is_ok() && exchange.route.auth == Auth::None {
        known.add_notes(&[IS_OPEN.into()]);
    }
    known.tool_is_required = greeting.tool_is_required;
    known.not_offered = greeting.not_offered.clone();
    known.is_absent = greeting.not_offered.is_some();
    known.notice = match &subject.setup.upstream {
        Some(upstream) if !greeting.reached_upstream => Some(upstream.directions()),
        _ => None,
    };
}

fn answers(greeting: &Greeting) -> Observation {
    let exchange = &greeting.exchange;
    let answer = match exchange.failure() {
        Some(failure) => failure.to_string(),
        None => "an answer from elsewhere".into(),
    };
    let mut observation = if is_absent(exchange) {
        Observation::violated(format!(
            "no path serves this model in this dialect: {}",
            why_shut(exchange)
        ))
    } else if greeting.sees_both_sides && !exchange.reached_upstream() {
        Observation::unproven(format!(
            "nothing reached the mock upstream; the gateway gave {answer}"
        ))
    } else if refuses_key(exchange) && exchange.endpoint.key_is_made_up {
        let variable = &exchange.endpoint.key_env;
        let summary =
            format!("the endpoint wants a key, and none is given in {variable}: {answer}");
        Observation::violated(summary).owned_by(Owner::Client)
    } else if refuses_key(exchange) {
        Observation::violated(format!("the key was refused: {answer}")).owned_by(Owner::Client)
    } else {
        recalled(&exchange.clone().into(), &greeting.code, "the prompt")
    };
    if !greeting.suggestion.is_empty() {
        observation.summary += &greeting.suggestion;
        observation = observation.owned_by(Owner::Client);
    }
    observation.shown_by(exchange)
}

impl Greeting {
    /// Judges the reply, if the greeting was answered as it should be. Otherwise there is nothing
    /// to build on.
    pub fn if_answered(&self, judge: impl FnOnce(&Reply) -> Observation) -> Observation {
        let answered = answers(self);
        if let Some(reply) = self.exchange.ok().filter(|_| answered.has_held()) {
            return judge(reply).shown_by(&self.exchange);
        }
        let seen = if answered.seen.draws_another_try() {
            Seen::NotReached
        } else {
            Seen::Unproven
        };
        let summary = format!("blocked by {}: {}", ids::ANSWERS, answered.summary);
        Observation::new(seen, summary).because(ids::ANSWERS)
    }
}

impl Trial {
    /// If no way to send the key worked, the SDK's own is the one to report.
    fn reported(&self) -> &Arc<Exchange> {
        if refuses_key(&self.last) {
            &self.first
        } else {
            &self.last
        }
    }

    /// A wrong key would be refused on every other path too.
    fn leads_nowhere(&self) -> bool {
        let is_about_key = self
            .last
            .refusal()
            .is_some_and(|error| error.status == 401 || error.mentions(&["key"]));
        is_absent(&self.last) || (self.is_catch_all && !is_about_key)
    }

    fn reached_upstream(&self) -> bool {
        self.first.reached_upstream() || self.last.reached_upstream()
    }
}

fn is_absent(exchange: &Exchange) -> bool {
    match (exchange.failure(), &exchange.response) {
        (Some(Failure::Refused(error)), _) => {
            matches!(error.status, 404 | 405 | 501)
                || (error.says_not_offered() && !exchange.reached_upstream())
        }
        // Some relays serve their front page on every unknown path.
        (Some(Failure::BadReply(_)), Some(response)) => {
            response.header("content-type").contains("html")
        }
        _ => false,
    }
}

fn refuses_key(exchange: &Exchange) -> bool {
    match exchange.refusal() {
        Some(error) if error.status == 400 => error.mentions(&["key"]),
        Some(error) => matches!(error.status, 401 | 403),
        None => false,
    }
}

fn names_model(exchange: &Exchange) -> bool {
    exchange.refusal_mentions(&["model"])
}

fn why_shut(exchange: &Exchange) -> String {
    let mut why = exchange.url.path().to_owned();
    if let Some(arrival) = exchange.arrivals.first() {
        why += &format!(" (the upstream was asked for {})", arrival.path);
    }
    if let Some(failure) = exchange.failure() {
        why += &format!(" gives {failure}");
    }
    why
}
