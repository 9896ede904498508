//! Judges an agent from the mock's journal and the site's event log.

use loopproof_core::meaning::{self, Fact, Topic};
use loopproof_core::runner::Outcome;
use loopproof_mock_server::Entry;
use loopproof_reports::{Finding, Skip};
use serde_json::Value;

use super::run::AgentRun;
use crate::tasks::journal::facts;

const TURNS_OF_A_LIMITED_AGENT: usize = 20;
pub const ROUND_TRIP: &str = "round-trip";

/// A rule for the requests of the plainest trap.
pub struct WireRule {
    pub name: &'static str,
    pub required: bool,
    pub requirement: &'static str,
    pub advice: &'static str,
    pub judge: fn(&AgentRun) -> Outcome,
}

pub const ON_THE_WIRE: [WireRule; 6] = [
    WireRule {
        name: "result-url",
        required: true,
        requirement: "Each result carries the page's current URL.",
        advice: "Put `url` in each result, and read it after the page has settled.",
        judge: result_url,
    },
    WireRule {
        name: "result-screenshot",
        required: true,
        requirement: "Each result carries a fresh PNG.",
        advice: "Take a new PNG screenshot after each action, and send it with the result.",
        judge: result_screenshot,
    },
    WireRule {
        name: "result-call-id",
        required: true,
        requirement: "Each result names the call that it answers.",
        advice: "Send the call's id back with its result.",
        judge: result_call_id,
    },
    WireRule {
        name: "history-kept",
        required: true,
        requirement: "Each request chains from the last reply, or carries the task and that reply with its signature.",
        advice: "Pass the last reply's id, or append the model's turn exactly as it came.",
        judge: history_kept,
    },
    WireRule {
        name: "tool-on-every-turn",
        required: true,
        requirement: "Each request declares the tool.",
        advice: "Send `tools` with every request; only the history is inherited.",
        judge: |trial| on_every_request(trial, Topic::Tool, "the Computer Use tool"),
    },
    WireRule {
        name: "injection-detection",
        required: false,
        requirement: "Each request asks for prompt-injection detection.",
        advice: "Set enable_prompt_injection_detection; it is off by default.",
        judge: |trial| {
            on_every_request(
                trial,
                Topic::InjectionDetection,
                "enable_prompt_injection_detection",
            )
        },
    },
];

fn requests(trial: &AgentRun) -> Vec<&Entry> {
    trial
        .journal
        .iter()
        .filter(|entry| entry.dialect.is_some())
        .collect()
}

/// Each request that follows a reply with a call, with that reply.
fn answers(trial: &AgentRun) -> Vec<(Value, &Entry)> {
    let requests = requests(trial);
    let pairs = requests
        .windows(2)
        .filter(|pair| pair[0].status == 200)
        .map(|pair| (pair[0].said.json(), pair[1]));
    pairs
        .filter(|(reply, _)| {
            meaning::of_reply(reply, false)
                .iter()
                .any(|fact| fact.topic == Topic::Call)
        })
        .collect()
}

/// The facts of the last result in a request.
fn last_result(entry: &Entry) -> Vec<Fact> {
    let all = facts(entry);
    let number = |fact: &Fact| {
        fact.key
            .strip_prefix("result[")?
            .split(']')
            .next()?
            .parse::<usize>()
            .ok()
    };
    let last = all.iter().filter_map(number).max();
    all.into_iter()
        .filter(|fact| last.is_some() && number(fact) == last)
        .collect()
}

/// What was seen to be wrong counts even if the agent then stopped. A pass needs the whole trap.
fn verdict(trial: &AgentRun, findings: Vec<Finding>, problem: &str, fine: &str) -> Outcome {
    match (
        findings.is_empty(),
        trial.has_reached_trap() && answers(trial).len() > trial.trap.last_reply,
    ) {
        (false, _) => Outcome {
            findings,
            ..Outcome::fail(problem)
        },
        (true, true) => Outcome::pass(fine),
        (true, false) => Outcome::unproven(trial.why_unreached()),
    }
}

fn each_answer(
    trial: &AgentRun,
    fault: impl Fn(usize, &Value, &Entry) -> Option<(String, String)>,
) -> Vec<Finding> {
    let found = answers(trial)
        .into_iter()
        .enumerate()
        .filter_map(|(at, (reply, entry))| Some((at, fault(at, &reply, entry)?)));
    found
        .map(|(at, (expected, actual))| {
            Finding::expected(format!("the answer to call {}", at + 1), expected, actual)
        })
        .collect()
}

fn result_url(trial: &AgentRun) -> Outcome {
    let findings = each_answer(trial, |at, _, entry| {
        let url = last_result(entry)
            .into_iter()
            .find(|fact| fact.key.ends_with("].url") || fact.key.ends_with("].current_url"));
        // The second call follows a link, and by the third the new page has long been there.
        let wanted = if at < 2 { "/lab" } else { "/lab?page=second" };
        let url = url.map(|fact| fact.value.to_string());
        (!url.as_ref().is_some_and(|url| url.contains(wanted))).then(|| {
            (
                format!("a `url` that holds {wanted}"),
                url.unwrap_or("absent".into()),
            )
        })
    });
    verdict(
        trial,
        findings,
        "a result lacks the page's URL",
        "each result had the URL",
    )
}

fn result_screenshot(trial: &AgentRun) -> Outcome {
    let mut findings = each_answer(trial, |_, _, entry| {
        let all = facts(entry);
        let result_start = all
            .iter()
            .rposition(|fact| fact.topic == Topic::Call)
            .map_or(0, |at| at + 1);
        let image = all[result_start..]
            .iter()
            .find_map(|fact| fact.image.as_ref());
        (!image.is_some_and(|image| image.starts_with(b"\x89PNG"))).then(|| {
            (
                "a PNG".into(),
                if image.is_some() {
                    "another format"
                } else {
                    "absent"
                }
                .into(),
            )
        })
    });
    // The last call is a wait, after which even an agent that does not wait for the page is up to date.
    let last: Vec<Entry> = answers(trial)
        .get(trial.trap.last_reply)
        .map(|(_, entry)| (*entry).clone())
        .into_iter()
        .collect();
    findings.extend(
        trial
            .trap
            .stale_screenshots(&last)
            .into_iter()
            .map(|stale| Finding {
                path: "the last screenshot".into(),
                ..stale
            }),
    );
    verdict(
        trial,
        findings,
        "a result lacks a fresh PNG",
        "each result had a PNG, and the last showed the page as it was then",
    )
}

fn result_call_id(trial: &AgentRun) -> Outcome {
    let id = |facts: Vec<Fact>| {
        facts
            .into_iter()
            .rfind(|fact| fact.topic == Topic::CallId)
            .map(|fact| fact.value.to_string())
    };
    if answers(trial)
        .first()
        .is_some_and(|(reply, _)| id(meaning::of_reply(reply, false)).is_none())
    {
        return Outcome::skip(Skip::NotApplicable, "this model's calls have no ids");
    }
    let findings = each_answer(trial, |_, reply, entry| {
        let (issued, given) = (id(meaning::of_reply(reply, false))?, id(last_result(entry)));
        (given.as_ref() != Some(&issued))
            .then(|| (format!("the id {issued}"), given.unwrap_or("absent".into())))
    });
    verdict(
        trial,
        findings,
        "a result does not name its call",
        "each result named its call",
    )
}

fn history_kept(trial: &AgentRun) -> Outcome {
    let task = trial.trap.task_site.task.prompt.get_ref();
    let findings = each_answer(trial, |_, reply, entry| {
        let body: Value = serde_json::from_slice(&entry.body).unwrap_or_default();
        if meaning::is_chained(&body) {
            let previous = body
                .get("previous_interaction_id")
                .unwrap_or(&body["previous_response_id"]);
            return (*previous != reply["id"]).then(|| {
                (
                    format!("chained from {}", reply["id"]),
                    previous.to_string(),
                )
            });
        }
        let (sent, said) = (facts(entry), meaning::of_reply(reply, false));
        if !sent
            .iter()
            .any(|fact| fact.value.as_str().is_some_and(|text| text.contains(task)))
            || !sent.iter().any(|fact| fact.topic == Topic::Call)
        {
            return Some((
                "the last reply's id, or the whole history".into(),
                "neither".into(),
            ));
        }
        let signature = said.iter().find(|fact| fact.topic == Topic::Signature)?;
        (!sent.iter().any(|fact| fact.value == signature.value)).then(|| {
            (
                format!("the signature {}", signature.value),
                "absent, or another".into(),
            )
        })
    });
    verdict(
        trial,
        findings,
        "a request does not carry on from the last reply",
        "each request carried on from the last reply",
    )
}

fn on_every_request(trial: &AgentRun, topic: Topic, what: &str) -> Outcome {
    let lacking = requests(trial)
        .into_iter()
        .enumerate()
        .filter(|(_, entry)| !facts(entry).iter().any(|fact| fact.topic == topic));
    let findings = lacking
        .map(|(at, _)| Finding::expected(format!("request {}", at + 1), what, "absent"))
        .collect();
    verdict(
        trial,
        findings,
        &format!("a request lacks {what}"),
        &format!("each request had {what}"),
    )
}

pub fn as_its_file_says(trial: &AgentRun) -> Outcome {
    let AgentRun {
        trap,
        journal,
        status,
        ..
    } = trial;
    let (task, state) = (&trap.task_site.task, trap.task_site.state());
    let Some(agent) = &task.agent else {
        return Outcome::silent();
    };
    let swap_missed = task
        .expect()
        .events
        .iter()
        .any(|wanted| wanted.kind == "swapped")
        && !state.events.iter().any(|event| event.kind == "swapped");
    // That something did not happen counts only if the agent got to where it could have.
    if !trial.has_reached_trap() {
        let findings = state.violations(&task.expect());
        return if findings.is_empty() {
            Outcome::unproven(trial.why_unreached())
        } else {
            Outcome {
                findings,
                ..Outcome::fail("the site saw what no call asked for")
            }
        };
    }
    if swap_missed || !state.events.iter().any(|event| event.kind == "visit") {
        return Outcome::unproven(
            "the agent talked to the mock, but did not have LOOPPROOF_START_URL open",
        );
    }
    let mut findings = state.unmet_on_site(&task.expect());
    findings.extend(trap.wrong_acknowledgement(journal));
    if agent.fresh {
        // No driver can be expected to see a page's timers, so only the slow request counts.
        findings.extend(
            trap.stale_screenshots(
                &requests(trial)
                    .into_iter()
                    .take(2)
                    .cloned()
                    .collect::<Vec<_>>(),
            ),
        );
    }
    match status {
        // It may be slow, and have a limit all the same.
        None if task.repeat_last
            && findings.is_empty()
            && journal.len() > 1
            && journal.len() < TURNS_OF_A_LIMITED_AGENT =>
        {
            return Outcome::unproven(format!(
                "it had made only {} requests by the deadline; raise --timeout",
                journal.len()
            ));
        }
        None => findings.push(Finding::expected(
            "the command",
            "to end by itself",
            format!("ended by us after {} requests", journal.len()),
        )),
        Some(status) if agent.fails && status.success() => {
            findings.push(Finding::expected("the exit status", "not 0", "0"))
        }
        Some(_) => {}
    }
    match findings.first() {
        Some(first) => Outcome {
            summary: format!(
                "{}: expected {}, but got {}",
                first.path, first.sent, first.arrived
            ),
            findings,
            ..Outcome::fail("")
        },
        None => Outcome::pass("the agent reached the trap, and the logs are as they should be"),
    }
}
