//! Each setting of the tool, on its own. Most have no visible effect, so a live run also sends an
//! invalid value: if Google's refusal comes back, the setting got there.

use loopproof_core::client::Options;
use loopproof_core::conversation::{Conversation, Environment, Image, Setting, Tool};
use loopproof_core::exchange::Exchange;
use loopproof_core::failure::Refusal;
use loopproof_core::meaning::Topic;
use loopproof_core::route::{Mode, Route, Spelling};
use loopproof_core::runner::{Check, Grade, Kind, Outcome, Probe, Transcript};
use loopproof_reports::{RunKind, Skip};
use loopproof_test_site::scenes;

use crate::judging::{is_refused, legacy_model, loosely, of_failure, unclear};
use crate::talking::click_task;
use crate::{Session, Suite, ids};

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    setting: Setting,
    topic: Topic,
    tool: fn() -> Tool,
    requirement: &'static str,
    impact: &'static str,
}

const CASES: [Case; 5] = [
    Case {
        name: "mobile-environment",
        setting: Setting::Environment,
        topic: Topic::Environment(Environment::Mobile),
        tool: || Tool {
            environment: Environment::Mobile,
            ..Tool::default()
        },
        requirement: "The mobile environment reaches the model.",
        impact: "The model sends browser actions to a phone.",
    },
    Case {
        name: "desktop-environment",
        setting: Setting::Environment,
        topic: Topic::Environment(Environment::Desktop),
        tool: || Tool {
            environment: Environment::Desktop,
            ..Tool::default()
        },
        requirement: "The desktop environment reaches the model.",
        impact: "The model sends browser actions to a desktop.",
    },
    Case {
        name: "excluded-actions",
        setting: Setting::ExcludedPredefinedFunctions,
        topic: Topic::Exclusions,
        tool: || Tool {
            excluded: vec!["drag_and_drop".into(), "click".into(), "click_at".into()],
            ..Tool::default()
        },
        requirement: "The list of excluded actions reaches the model.",
        impact: "The model proposes actions that you ruled out.",
    },
    Case {
        name: "injection-detection",
        setting: Setting::EnablePromptInjectionDetection,
        topic: Topic::InjectionDetection,
        tool: || Tool {
            injection_detection: true,
            ..Tool::default()
        },
        requirement: "The flag for prompt-injection detection reaches the model.",
        impact: "Text on a page can give your agent orders, while you believe that it is screened.",
    },
    Case {
        name: "safety-policies",
        setting: Setting::DisabledSafetyPolicies,
        topic: Topic::Policies,
        tool: || Tool {
            disabled_policies: vec!["data_modification".into()],
            ..Tool::default()
        },
        requirement: "The safety policy overrides reach the model, and no others.",
        impact: "The model asks for other confirmations than those you chose.",
    },
];

pub fn add_to(suite: &mut Suite) {
    for case in CASES {
        let probe = Probe::new(case.name, move |session| Box::pin(send(session, case)))
            .needs(ids::NEEDS_TOOL)
            .requests(2);
        suite.probes.push(if case.topic == Topic::Exclusions {
            probe
        } else {
            probe.unless(legacy_model)
        });
        suite.checks.push(
            Check::new(&format!("protocol/tool/{}", case.name), Grade::Sdk, case.requirement)
                .on(&[case.name], move |transcript| judge(transcript, case))
                .watching(&[case.topic])
                .otherwise(
                    case.impact,
                    "Pass the tool's settings on whole, instead of rebuilding them from a list of known fields.",
                ),
        );
    }
}

fn task(session: &mut Session, mut tool: Tool) -> Conversation {
    // Only the model's own vocabulary is certain to be a valid name.
    let legacy = session.transcript.route.tool_required;
    tool.excluded
        .retain(|name| name != if legacy { "click" } else { "click_at" });
    match tool.environment {
        Environment::Mobile => {
            let home = Image::png(&scenes::notice(400, 860, "9:41", "Home screen"));
            Conversation::new("Open the Clock app directly, by its name.", Some(home))
                .with_tool(tool)
        }
        _ if tool.excluded.is_empty() => click_task(session, tool).0,
        _ => {
            let screen = Image::png(&scenes::buttons(&mut session.rng).png);
            Conversation::new(
                "Click the \"Continue\" button. If you have no click action, just say so.",
                Some(screen),
            )
            .with_tool(tool)
        }
    }
}

async fn send(session: &mut Session, case: Case) {
    let valid = task(session, (case.tool)());
    let mut invalid = valid.clone();
    invalid
        .tool
        .iter_mut()
        .for_each(|tool| tool.spoiled = Some(case.setting));
    let aside = Options::aside();
    let both_sides = session.transcript.way == RunKind::Through;
    if session.ask("valid", &valid).await.is_some()
        && !both_sides
        && !acts_as_phone(&session.transcript)
    {
        session.ask_with("invalid", &invalid, &aside).await;
    }
    let Route {
        dialect, spelling, ..
    } = session.transcript.route;
    if arrival(&session.transcript, case).kind == Kind::Fail
        && !dialect.is_native()
        && spelling != Spelling::ExtraBody
    {
        session.transcript.route.spelling = Spelling::ExtraBody;
        session
            .ask_with(
                "workaround",
                if both_sides { &valid } else { &invalid },
                &aside,
            )
            .await;
    }
}

fn acts_as_phone(transcript: &Transcript) -> bool {
    transcript
        .calls()
        .any(|call| ["open_app", "list_apps", "long_press"].contains(&&*call.name))
}

fn is_googles_refusal(refusal: &Refusal, setting: Setting) -> bool {
    let in_googles_words = refusal.code == "invalid_request"
        || refusal.mentions(&[
            "invalid value at",
            "invalid json payload",
            "invalid input at",
            "is not supported for '",
        ]);
    in_googles_words && names(refusal, setting)
}

fn names(refusal: &Refusal, setting: Setting) -> bool {
    loosely(&refusal.message).contains(&loosely(&setting.to_string()))
}

fn arrives_whole(exchange: &Exchange, case: Case) -> bool {
    let is_about_it = |topic: Topic| topic == case.topic || topic == Topic::Tool;
    exchange.reply.is_ok()
        && !exchange.arrivals.is_empty()
        && !exchange
            .differences
            .iter()
            .any(|difference| is_about_it(difference.topic))
}

fn arrival(transcript: &Transcript, case: Case) -> Outcome {
    let Some(valid) = transcript.request("valid") else {
        return Outcome::silent();
    };
    if let Some(refusal) = valid
        .refusal()
        .filter(|refusal| refusal.mentions(&["not supported for this model"]))
    {
        return Outcome::skip(
            Skip::NotApplicable,
            format!("the model lacks it: {}", refusal.message),
        );
    }
    if let Some(outcome) = of_failure(valid) {
        return outcome;
    }
    let setting = case.setting;
    let Some(invalid) = transcript.request("invalid") else {
        return match transcript.way {
            RunKind::Through if arrives_whole(valid, case) => {
                Outcome::pass("it arrives upstream as it was sent")
            }
            RunKind::Through => {
                Outcome::fail(format!("{setting} did not arrive upstream")).in_request("valid")
            }
            _ => Outcome::pass("the model used an action that only a phone has"),
        };
    };
    let outcome = match (invalid.failure(), invalid.refusal()) {
        (_, Some(refusal)) if is_googles_refusal(refusal, setting) => {
            Outcome::pass("Google's refusal of an invalid value names the field")
        }
        (Some(failure), refusal) if !is_refused(invalid) && !refusal.is_some_and(|refusal| names(refusal, setting)) => {
            unclear(failure)
        }
        (Some(failure), _) => Outcome::warn(format!(
            "an invalid value is refused, but not in Google's words, so arrival is not proven: {failure}"
        )),
        (None, _) if transcript.route.dialect.has_recorded_refusals() => Outcome::fail(format!(
            "{setting} is dropped: an invalid value, which Google refuses, was accepted"
        ))
        .at(setting.to_string(), "HTTP 400 that names the field", "HTTP 200"),
        (None, _) => Outcome::unproven(format!(
            "an invalid {setting} was accepted, so it is probably dropped; --reference-url would settle it"
        ))
        .unverified(),
    };
    outcome.in_request("invalid")
}

fn judge(transcript: &Transcript, case: Case) -> Outcome {
    let mut outcome = arrival(transcript, case);
    let excluded = (case.tool)().excluded;
    if let (Kind::Pass, Some(call)) = (
        outcome.kind,
        transcript
            .calls()
            .find(|call| excluded.contains(&call.name)),
    ) {
        let summary = format!(
            "the list arrives, yet the model used {}; Google is reported to ignore exclusions, so enforce them in the client",
            call.name
        );
        outcome = Outcome::warn(summary)
            .in_request("valid")
            .owned_by(loopproof_reports::Owner::Vendor);
    }
    let gets_through = |exchange: &&Exchange| {
        arrives_whole(exchange, case)
            || exchange
                .refusal()
                .is_some_and(|refusal| is_googles_refusal(refusal, case.setting))
    };
    outcome.workaround = transcript
        .request("workaround")
        .filter(gets_through)
        .map(|_| escape_hatch(transcript, (case.tool)()));
    outcome
}

/// The JSON that declares `tool` through a gateway's raw body.
pub fn escape_hatch(transcript: &Transcript, tool: Tool) -> String {
    let route = Route {
        spelling: Spelling::ExtraBody,
        ..transcript.route.clone()
    };
    let body = route.dialect.encode(
        &Conversation::default().with_tool(tool),
        &route,
        Mode::default(),
    );
    format!(
        "in place of \"tools\", send \"extra_body\": {} (grade that route with --tool-spelling extra-body)",
        body["extra_body"]
    )
}
