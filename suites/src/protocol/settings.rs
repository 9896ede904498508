//! Each setting of the tool, on its own. Most have no visible effect, so a live run also sends an
//! invalid value: if Google's refusal comes back, the setting got there.

use std::sync::Arc;

use loopproof_client::{Exchange, Purpose};
use loopproof_reports::{Owner, Skip};
use loopproof_runner::{Check, CheckId, Grade, Observation, Seen};
use loopproof_test_site::scenes;
use loopproof_wire::conversation::{ApiError, Conversation};
use loopproof_wire::dialect::Spelling;
use loopproof_wire::diff::Topic;
use loopproof_wire::part::Image;
use loopproof_wire::tool::gemini::{Environment, GeminiSettings, Setting, is_phone_only};

use super::declaration::escape_hatch;
use crate::endpoint::assertions::{holds, is_refused, of_failure, unclear};
use crate::endpoint::prompts::click_task;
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
    /// Sent only where nothing else shows that the setting arrives.
    invalid: Option<Arc<Exchange>>,
    /// Sent through a gateway's raw body, if the setting did not arrive in the ordinary way.
    raw: Option<Arc<Exchange>>,
    sees_both_sides: bool,
}

pub fn add_to(suite: &mut Builder) {
    for case in CASES {
        let name = case.id.as_str().trim_start_matches("protocol/tool/");
        let mut probe = suite
            .probe(name, move |session| send(session, case))
            .after(ids::TOOL_WORKS)
            .requests(2);
        if case.setting != Setting::ExcludedPredefinedFunctions {
            probe = probe.needs(Need::GeneralModel);
        }
        let probe = probe.add();
        let check = Check {
            id: case.id,
            grade: Grade::Sdk,
            requirement: case.requirement,
            impact: case.impact,
            advice: ADVICE,
        };
        suite.check(check).on(&probe, judge);
    }
}

impl Case {
    fn tool(self) -> GeminiSettings {
        let mut tool = GeminiSettings::default();
        (self.set)(&mut tool);
        tool
    }
}

async fn send(mut session: Session, case: Case) -> SettingSent {
    let mut tool = case.tool();
    // Only the model's own vocabulary is certain to be a valid name.
    let foreign_name = if session.known.tool_is_required {
        "click"
    } else {
        "click_at"
    };
    tool.excluded.retain(|name| name != foreign_name);
    let valid = task(&mut session, tool.clone());
    tool.invalid_setting = Some(case.setting);
    let invalid = valid.clone().with_tool(tool);

    let mut sent = SettingSent {
        case,
        valid: session.ask(&valid).await,
        invalid: None,
        raw: None,
        sees_both_sides: session.setup.sees_both_sides(),
    };
    let acts_as_phone = sent
        .valid
        .ok()
        .is_some_and(|reply| reply.calls().any(|call| is_phone_only(&call.name)));
    if sent.valid.reply.is_ok() && !sent.sees_both_sides && !acts_as_phone {
        sent.invalid = Some(session.provoke(&invalid).await);
    }

    let has_raw_body_left = !session.route.dialect.capabilities().has_standard_tool
        && session.route.encoding.spelling != Spelling::ExtraBody;
    if has_raw_body_left && arrival(&sent).seen == Seen::Violated {
        session.route.encoding.spelling = Spelling::ExtraBody;
        session.purpose = Purpose::Trial;
        sent.raw = Some(if sent.sees_both_sides {
            session.ask(&valid).await
        } else {
            session.provoke(&invalid).await
        });
    }
    sent
}

fn task(session: &mut Session, tool: GeminiSettings) -> Conversation {
    if tool.environment == Some(Environment::Mobile) {
        let home = Image::png(&scenes::notice(400, 860, "9:41", "Home screen"));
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
        && (arrives_whole(raw, sent.case) || is_refused_by_google(raw, sent.case.setting))
    {
        observation.workaround = Some(escape_hatch(&raw.route, sent.case.tool().into()));
    }
    observation
}

fn arrival(sent: &SettingSent) -> Observation {
    let valid = &sent.valid;
    if let Some(invalid) = &sent.invalid {
        return of_invalid_value(invalid, sent.case.setting).shown_by(invalid);
    }
    let observation = match (valid.refusal(), valid.failure()) {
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
    };
    observation.shown_by(valid)
}

/// A relay can say this of anything, so it counts only for a model that is not documented to take
/// the setting.
fn said_to_be_lacking(exchange: &Exchange, error: &ApiError) -> Observation {
    let route = &exchange.route;
    let family = Family::of(route.model()).or(route.answers_as.as_deref().and_then(Family::of));
    match family {
        _ if error.mentions(gemini::NOT_IN_THIS_REGION) => Observation::missed(error),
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
        let summary =
            format!("{setting} is dropped: an invalid value, which Google refuses, was accepted");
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
