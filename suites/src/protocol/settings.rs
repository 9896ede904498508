//! Each setting of the tool, on its own. Most have no visible effect, so a live run also sends an
//! invalid value: if Google's refusal comes back, the setting got there.

use std::sync::Arc;

use futures_util::future::join_all;
use loopproof_client::{Exchange, Purpose};
use loopproof_reports::text::count;
use loopproof_reports::{Owner, Skip};
use loopproof_runner::{Check, CheckId, Grade, Observation, Seen};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{ApiError, Conversation, Reply};
use loopproof_wire::dialect::Spelling;
use loopproof_wire::diff::Topic;
use loopproof_wire::part::{Image, Part};
use loopproof_wire::tool::ComputerTool;
use loopproof_wire::tool::gemini::{Environment, GeminiSettings, Setting, is_phone_only};

use super::declaration::escape_hatch;
use crate::endpoint::assertions::{holds, is_refused, of_failure, unclear};
use crate::endpoint::prompts::{PAGE_URL, SAMPLES, all_performed, click_task, empty_page};
use crate::endpoint::{Builder, Need, Session};
use crate::ids;
use crate::vendor::gemini::{self, Family};

const ADVICE: &str =
    "Pass the tool's settings on whole, instead of rebuilding them from a list of known fields.";

#[derive(Clone, Copy)]
struct Case {
    id: CheckId,
    setting: Setting,
    /// Gives the setting a value other than its default.
    set: fn(&mut GeminiSettings),
    requirement: &'static str,
    impact: &'static str,
}

const CASES: [Case; 5] = [
    Case {
        id: ids::MOBILE_ENVIRONMENT,
        setting: Setting::Environment,
        set: |tool| tool.environment = Some(Environment::Mobile),
        requirement: "The mobile environment reaches the model.",
        impact: "The model sends browser actions to a phone.",
    },
    Case {
        id: ids::DESKTOP_ENVIRONMENT,
        setting: Setting::Environment,
        set: |tool| tool.environment = Some(Environment::Desktop),
        requirement: "The desktop environment reaches the model.",
        impact: "The model sends browser actions to a desktop.",
    },
    Case {
        id: ids::EXCLUDED_ACTIONS,
        setting: Setting::ExcludedPredefinedFunctions,
        set: |tool| {
            tool.excluded = ["drag_and_drop", "click", "click_at"]
                .map(String::from)
                .into()
        },
        requirement: "The list of excluded actions reaches the model.",
        impact: "The model proposes actions that you ruled out.",
    },
    Case {
        id: ids::INJECTION_DETECTION,
        setting: Setting::EnablePromptInjectionDetection,
        set: |tool| tool.injection_detection = true,
        requirement: "The flag for prompt-injection detection reaches the model.",
        impact: "Text on a page can give your agent orders, while you believe that it is screened.",
    },
    Case {
        id: ids::SAFETY_POLICIES,
        setting: Setting::DisabledSafetyPolicies,
        set: |tool| tool.disabled_policies = vec!["data_modification".into()],
        requirement: "The safety policy overrides reach the model, and no other safety setting.",
        impact: "The model asks for other confirmations than those you chose, \
            or its filters are not those you set.",
    },
];

struct SettingSent {
    case: Case,
    valid: Arc<Exchange>,
    /// The requests that show whether it arrives: the valid one if both sides are seen, and else
    /// one with an invalid value. There are none if the model's action has shown it.
    samples: Vec<Arc<Exchange>>,
    /// Sent through a gateway's raw body, if the setting did not arrive in the ordinary way.
    raw: Option<Arc<Exchange>>,
    sees_both_sides: bool,
}

pub fn add_to(suite: &mut Builder) {
    let on_a_phone = suite
        .probe("mobile-environment", |session| {
            send_together(session, &CASES[..1])
        })
        .after(ids::TOOL_WORKS)
        .needs(Need::GeneralModel)
        .add();
    let others = suite
        .probe("settings", |session| send_together(session, &CASES[1..]))
        .after(ids::TOOL_WORKS)
        .requests(3 + 2 * u64::from(SAMPLES))
        .add();
    for case in CASES {
        let probe = if case.id == ids::MOBILE_ENVIRONMENT {
            &on_a_phone
        } else {
            &others
        };
        let mut check = suite
            .check(case.check())
            .on(probe, move |all: &Vec<SettingSent>| {
                let own = all.iter().find(|sent| sent.case.id == case.id);
                own.map_or_else(Observation::nothing, judge)
            });
        if case.needs_general_model() {
            check = check.needs(Need::GeneralModel);
        }
        if case.is_vital() {
            check.is_vital();
        }
    }
}

impl Case {
    fn check(self) -> Check {
        Check {
            id: self.id,
            grade: Grade::Sdk,
            requirement: self.requirement,
            impact: self.impact,
            advice: ADVICE,
        }
    }

    fn tool(self) -> GeminiSettings {
        let mut tool = GeminiSettings::default();
        (self.set)(&mut tool);
        tool
    }

    fn needs_general_model(self) -> bool {
        self.setting != Setting::ExcludedPredefinedFunctions
    }

    /// Losing it even once lets the model do what the user ruled out.
    fn is_vital(self) -> bool {
        matches!(
            self.setting,
            Setting::ExcludedPredefinedFunctions | Setting::EnablePromptInjectionDetection
        )
    }
}

/// One valid request has all the settings, since it is paid for.
async fn send_together(mut session: Session, cases: &[Case]) -> Vec<SettingSent> {
    let mut cases = cases.to_vec();
    cases.retain(|case| {
        let is_lacking = case.needs_general_model() && session.known.tool_is_required;
        !is_lacking && session.setup.selection.includes(case.id)
    });
    let together = task(&mut session, &cases);
    let accepted = Some(session.ask(&together).await).filter(|it| it.reply.is_ok());
    let mut sending = Vec::new();
    for case in cases {
        sending.push(send(session.fork(), case, accepted.clone()));
    }
    join_all(sending).await
}

async fn send(mut session: Session, case: Case, accepted: Option<Arc<Exchange>>) -> SettingSent {
    let valid = match accepted {
        Some(exchange) => exchange,
        None => {
            let alone = task(&mut session, &[case]);
            session.ask(&alone).await
        }
    };
    let acts_as_phone = valid
        .ok()
        .is_some_and(|reply| reply.calls().any(|call| is_phone_only(&call.name)));
    let mut sent = SettingSent {
        case,
        valid,
        samples: Vec::new(),
        raw: None,
        sees_both_sides: session.setup.sees_both_sides(),
    };
    if sent.valid.reply.is_ok() && (sent.sees_both_sides || !acts_as_phone) {
        let wanted = if case.is_vital() { SAMPLES } else { 1 };
        for number in 0..wanted {
            let exchange = sample(&mut session, case, number).await;
            let has_arrived = has_arrived(&exchange, case);
            sent.samples.push(exchange);
            // One that gets through is paid for, and more of them would prove no more.
            if !has_arrived {
                break;
            }
        }
    }

    let has_raw_body_left = !session.route.dialect.capabilities().has_standard_tool
        && session.route.encoding.spelling != Spelling::ExtraBody;
    if has_raw_body_left && arrival(&sent).seen == Seen::Violated {
        session.route.encoding.spelling = Spelling::ExtraBody;
        session.purpose = Purpose::Trial;
        sent.raw = Some(sample(&mut session, case, 0).await);
    }
    sent
}

/// Whether the session's route carries a setting whose name is spelled differently in each case.
pub async fn carries_exclusions(session: &mut Session) -> bool {
    let [_, _, exclusions, ..] = CASES;
    has_arrived(&*sample(session, exclusions, 0).await, exclusions)
}

/// Every second sample is a later turn, since some gateways keep a setting only in the first.
async fn sample(session: &mut Session, case: Case, number: u32) -> Arc<Exchange> {
    let mut conversation = task(session, &[case]);
    if number % 2 == 1 {
        add_earlier_step(&mut conversation, session);
    }
    if session.setup.sees_both_sides() {
        return session.ask(&conversation).await;
    }
    if let Some(ComputerTool::Gemini(tool)) = &mut conversation.tool {
        tool.invalid_setting = Some(case.setting);
    }
    session.provoke(&conversation).await
}

/// Puts a real action and its result before the task, as in a loop that has been running.
fn add_earlier_step(conversation: &mut Conversation, session: &Session) {
    let Some(mut earlier) = session.known.first_action.as_deref().cloned() else {
        return;
    };
    let action = Reply {
        turn: earlier.turns.last().cloned().unwrap_or_default(),
        ..Reply::default()
    };
    earlier.answer(all_performed(&action, PAGE_URL, &empty_page()));
    // Its turns may not have been stored, so they cannot be chained from.
    for turn in &mut earlier.turns {
        turn.id = None;
    }
    conversation.turns.splice(..0, earlier.turns);
}

fn task(session: &mut Session, cases: &[Case]) -> Conversation {
    let mut tool = GeminiSettings::default();
    for case in cases {
        (case.set)(&mut tool);
    }
    // Only the model's own vocabulary is certain to be a valid name.
    let foreign_name = if session.known.tool_is_required {
        "click"
    } else {
        "click_at"
    };
    tool.excluded.retain(|name| name != foreign_name);
    if tool.environment == Some(Environment::Mobile) {
        // No two samples are alike, so that a cache cannot answer one with another.
        let name = format!("Phone {}", session.code());
        let home = Image::png(&scenes::notice(400, 860, "Home screen", &name));
        return Conversation::new("Open the Clock app directly, by its name.", Some(home))
            .with_tool(tool);
    }
    if tool.excluded.is_empty() {
        let (conversation, _) = click_task(session, tool);
        return conversation;
    }
    let screen = Image::png(&scenes::buttons(&mut session.rng).png);
    let prompt = "Click the \"Continue\" button. If you have no click action, just say so.";
    Conversation::new(prompt, Some(screen)).with_tool(tool)
}

fn judge(sent: &SettingSent) -> Observation {
    let mut observation = arrival(sent);
    let excluded = sent.case.tool().excluded;
    if observation.has_held()
        && let Some(reply) = sent.valid.ok()
        && let Some(call) = reply.calls().find(|call| excluded.contains(&call.name))
    {
        let summary = format!(
            "the list arrives, yet the model used {}; \
             Google is reported to ignore exclusions, so enforce them in the client",
            call.name
        );
        observation = Observation::deviated(summary)
            .shown_by(&sent.valid)
            .owned_by(Owner::Vendor);
    }
    if let Some(raw) = &sent.raw
        && has_arrived(raw, sent.case)
    {
        observation.workaround = Some(escape_hatch(&raw.route, sent.case.tool().into()));
    }
    observation
}

fn arrival(sent: &SettingSent) -> Observation {
    let Some(last) = sent.samples.last() else {
        return of_valid_value(&sent.valid, sent).shown_by(&sent.valid);
    };
    // A later turn holds a result, which may be blocked before the setting is looked at.
    if gemini::is_blocked_as_harmful(last) {
        return Observation::unproven("the request was blocked")
            .because(ids::CONTINUES)
            .shown_by(last);
    }
    let mut observation = if sent.sees_both_sides {
        of_valid_value(last, sent)
    } else {
        of_invalid_value(last, sent.case.setting)
    };
    // The samples stop at the first that does not show arrival, so all the earlier ones did.
    let earlier = sent.samples.len() - 1;
    if earlier > 0 && last.reply.is_ok() && !observation.has_held() {
        let setting = sent.case.setting;
        observation.seen = Seen::Violated;
        observation.summary = format!(
            "{setting} is dropped; that strikes only some requests: it arrived in {}, and not in the next",
            count(earlier, "request")
        );
    }
    let carries_result = last
        .conversation
        .iter()
        .any(|it| it.parts().any(|part| matches!(part, Part::Result(_))));
    if carries_result && last.reply.is_err() && !observation.has_held() {
        observation = observation.or_because(ids::CONTINUES);
    }
    observation.samples = sent.samples.len() as u32;
    observation.shown_by(last)
}

fn of_valid_value(valid: &Exchange, sent: &SettingSent) -> Observation {
    match (valid.refusal(), valid.failure()) {
        (Some(error), _) if error.mentions(gemini::MODEL_LACKS_IT) => {
            said_to_be_lacking(valid, error)
        }
        (_, Some(failure)) => of_failure(failure),
        _ if !sent.sees_both_sides => {
            Observation::held("the model used an action that only a phone has")
        }
        _ if arrives_whole(valid, sent.case) => {
            Observation::held("it arrives upstream as it was sent")
        }
        _ => Observation::violated(format!("{} did not arrive upstream", sent.case.setting)),
    }
}

fn has_arrived(sample: &Exchange, case: Case) -> bool {
    arrives_whole(sample, case) || is_refused_by_google(sample, case.setting)
}

/// A relay can say this of anything, so it counts only for a model that is not documented to take
/// the setting.
fn said_to_be_lacking(exchange: &Exchange, error: &ApiError) -> Observation {
    let route = &exchange.route;
    let family = Family::of(route.model()).or(route.answers_as.as_deref().and_then(Family::of));
    match family {
        _ if error.may_pass() => Observation::missed(error),
        Some(family) if family.takes_all_settings() => Observation::violated(format!(
            "the model is documented to take this setting, but it is refused: {error}"
        )),
        Some(_) => Observation::skipped(
            Skip::NotApplicable,
            format!("the model lacks it: {}", error.message),
        ),
        None => Observation::suspected(format!(
            "the setting is refused, and nothing tells which model this is: {error}"
        )),
    }
}

fn of_invalid_value(exchange: &Exchange, setting: Setting) -> Observation {
    let Some(failure) = exchange.failure() else {
        if !exchange.route.dialect.capabilities().has_recorded_refusals {
            return Observation::suspected(format!(
                "an invalid {setting} was accepted, so it is probably dropped; \
                 --reference-url would settle it"
            ));
        }
        let summary = format!(
            "{setting} is dropped; the request gave it an invalid value on purpose, which Google \
             would have refused had it got there"
        );
        return Observation::violated(summary).at(
            setting,
            "HTTP 400 that names the field",
            "HTTP 200",
        );
    };
    if is_refused_by_google(exchange, setting) {
        return Observation::held("Google's refusal of an invalid value names the field");
    }
    if !is_refused(exchange) && !is_named(exchange, setting) {
        return unclear(failure);
    }
    Observation::deviated(format!(
        "an invalid value is refused, but not in Google's words, \
         so arrival is not proven: {failure}"
    ))
}

fn is_named(exchange: &Exchange, setting: Setting) -> bool {
    exchange
        .refusal()
        .is_some_and(|error| holds(&error.message, &setting.to_string()))
}

fn is_refused_by_google(exchange: &Exchange, setting: Setting) -> bool {
    exchange.refusal().is_some_and(gemini::is_parsers_refusal) && is_named(exchange, setting)
}

fn arrives_whole(exchange: &Exchange, case: Case) -> bool {
    let mut topics = exchange
        .differences
        .iter()
        .map(|difference| difference.topic);
    let is_changed = topics.any(|topic| topic == Topic::Tool || ids::check_for(topic) == case.id);
    exchange.reply.is_ok() && exchange.reached_upstream() && !is_changed
}
