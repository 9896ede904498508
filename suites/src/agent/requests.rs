//! Judges an agent's requests in the plainest trap, as the mock's journal has them.

use loopproof_mock_server::Entry;
use loopproof_reports::{Finding, Skip};
use loopproof_runner::Observation;
use loopproof_wire::conversation::{Conversation, Reply, Request};
use loopproof_wire::part::{Part, ToolResult, split_id};
use loopproof_wire::tool::ComputerTool;

use super::run::AgentRun;
use crate::tasks::journal;

const ABSENT: &str = "absent";
/// The trap's second call follows a link, and by the third the new page has long been there.
const CALLS_ON_FIRST_PAGE: usize = 2;

pub struct RequestRule {
    pub name: &'static str,
    pub required: bool,
    pub requirement: &'static str,
    pub advice: &'static str,
    pub judge: fn(&AgentRun) -> Observation,
}

pub const RULES: [RequestRule; 6] = [
    RequestRule {
        name: "result-url",
        required: true,
        requirement: "Each result carries the page's current URL.",
        advice: "Put `url` in each result, and read it after the page has settled.",
        judge: result_url,
    },
    RequestRule {
        name: "result-screenshot",
        required: true,
        requirement: "Each result carries a fresh PNG.",
        advice: "Take a new PNG screenshot after each action, and send it with the result.",
        judge: result_screenshot,
    },
    RequestRule {
        name: "result-call-id",
        required: true,
        requirement: "Each result names the call that it answers.",
        advice: "Send the call's id back with its result.",
        judge: result_call_id,
    },
    RequestRule {
        name: "history-kept",
        required: true,
        requirement: "Each request chains from the last reply, \
            or carries the task and that reply with its signature.",
        advice: "Pass the last reply's id, or append the model's turn exactly as it came.",
        judge: history_kept,
    },
    RequestRule {
        name: "tool-on-every-turn",
        required: true,
        requirement: "Each request declares the tool.",
        advice: "Send `tools` with every request; only the history is inherited.",
        judge: tool_on_every_turn,
    },
    RequestRule {
        name: "injection-detection",
        required: false,
        requirement: "Each request asks for prompt-injection detection.",
        advice: "Set enable_prompt_injection_detection; it is off by default.",
        judge: detection_on_every_turn,
    },
];

/// A reply with a call, and the request that follows it.
struct Answer<'a> {
    /// From 0.
    number: usize,
    reply: Reply,
    request: Request,
    entry: &'a Entry,
}

impl Answer<'_> {
    fn last_result(&self) -> Option<&ToolResult> {
        let mut latest_first = self.request.conversation.parts().rev();
        latest_first.find_map(Part::as_result)
    }

    fn call_id(&self) -> Option<&str> {
        self.reply.calls().next_back()?.id.as_deref()
    }

    fn finding(&self, expected: impl Into<String>, actual: impl Into<String>) -> Finding {
        let place = format!("the answer to call {}", self.number + 1);
        Finding::expected(place, expected, actual)
    }
}

fn answers(run: &AgentRun) -> Vec<Answer<'_>> {
    let requests: Vec<&Entry> = run.model_requests().collect();
    let mut answers = Vec::new();
    for pair in requests.windows(2) {
        if let Some(reply) = journal::reply(pair[0]).filter(Reply::has_calls) {
            answers.push(Answer {
                number: answers.len(),
                reply,
                request: journal::request(pair[1]),
                entry: pair[1],
            });
        }
    }
    answers
}

/// What was seen to be wrong counts even if the agent then stopped. A pass needs the whole trap.
fn conclude(run: &AgentRun, findings: Vec<Finding>, problem: &str, success: &str) -> Observation {
    if !findings.is_empty() {
        return Observation::violated(problem).with_findings(findings);
    }
    if run.has_reached_trap() && answers(run).len() > run.trap.last_reply {
        return Observation::held(success);
    }
    Observation::unproven(run.why_unreached())
}

fn result_url(run: &AgentRun) -> Observation {
    let mut findings = Vec::new();
    for answer in answers(run) {
        let wanted = if answer.number < CALLS_ON_FIRST_PAGE {
            "/lab"
        } else {
            "/lab?page=second"
        };
        let fields = answer.last_result().map(|result| &result.fields);
        let url = fields.and_then(|fields| fields.get("url").or(fields.get("current_url")));
        let url = url.map_or(ABSENT.into(), ToString::to_string);
        if !url.contains(wanted) {
            findings.push(answer.finding(format!("a `url` that holds {wanted}"), url));
        }
    }
    conclude(
        run,
        findings,
        "a result lacks the page's URL",
        "each result had the URL",
    )
}

fn result_screenshot(run: &AgentRun) -> Observation {
    let answers = answers(run);
    let mut findings = Vec::new();
    for answer in &answers {
        match first_image_after_last_call(&answer.request.conversation) {
            Some(bytes) if bytes.starts_with(b"\x89PNG") => {}
            Some(_) => findings.push(answer.finding("a PNG", "another format")),
            None => findings.push(answer.finding("a PNG", ABSENT)),
        }
    }
    // The last call is a wait, so that even an agent that never waits for the page is up to date.
    if let Some(last) = answers.get(run.trap.last_reply) {
        for mut stale in run.trap.stale_screenshots(std::slice::from_ref(last.entry)) {
            stale.path = "the last screenshot".into();
            findings.push(stale);
        }
    }
    let success = "each result had a PNG, and the last showed the page as it was then";
    conclude(run, findings, "a result lacks a fresh PNG", success)
}

fn first_image_after_last_call(conversation: &Conversation) -> Option<Vec<u8>> {
    let mut first = None;
    for part in conversation.parts() {
        if part.as_call().is_some() {
            first = None;
        }
        first = first.or(part.images().first());
    }
    first?.bytes()
}

fn result_call_id(run: &AgentRun) -> Observation {
    let mut findings = Vec::new();
    for answer in answers(run) {
        let Some(issued) = answer.call_id() else {
            return Observation::skipped(Skip::NotApplicable, "this model's calls have no ids");
        };
        let given = answer
            .last_result()
            .and_then(|result| result.call_id.as_deref());
        match given.map(split_id) {
            Some((id, _)) if id == issued => {}
            Some((id, _)) => {
                findings.push(answer.finding(format!("the id {issued:?}"), format!("{id:?}")))
            }
            None => findings.push(answer.finding(format!("the id {issued:?}"), ABSENT)),
        }
    }
    conclude(
        run,
        findings,
        "a result does not name its call",
        "each result named its call",
    )
}

fn history_kept(run: &AgentRun) -> Observation {
    let task = run.trap.task_site.prompt();
    let answers = answers(run);
    let findings = answers
        .iter()
        .filter_map(|answer| broken_history(answer, &task));
    let problem = "a request does not carry on from the last reply";
    conclude(
        run,
        findings.collect(),
        problem,
        "each request carried on from the last reply",
    )
}

fn broken_history(answer: &Answer, task: &str) -> Option<Finding> {
    let said = &answer.reply.turn;
    if let Some(previous) = &answer.request.previous_id {
        let wanted = said.id.as_deref().unwrap_or("a reply that was stored");
        return (previous != wanted)
            .then(|| answer.finding(format!("chained from {wanted:?}"), format!("{previous:?}")));
    }
    let sent = &answer.request.conversation;
    let has_task = sent.turns.iter().any(|turn| turn.text().contains(task))
        || sent
            .system
            .as_ref()
            .is_some_and(|system| system.contains(task));
    let has_call = sent.parts().any(|part| part.as_call().is_some());
    if !has_task || !has_call {
        return Some(answer.finding("the last reply's id, or the whole history", "neither"));
    }
    let signature = said.signatures().next()?.canonical();
    let mut returned = sent.parts().filter_map(Part::as_signature);
    if returned.any(|other| other.canonical() == signature) {
        return None;
    }
    Some(answer.finding(format!("the signature {signature:?}"), "absent, or another"))
}

fn tool_on_every_turn(run: &AgentRun) -> Observation {
    on_every_request(run, "the Computer Use tool", |_| true)
}

fn detection_on_every_turn(run: &AgentRun) -> Observation {
    on_every_request(run, "enable_prompt_injection_detection", |tool| {
        let ComputerTool::Gemini(settings) = tool;
        settings.injection_detection
    })
}

fn on_every_request(
    run: &AgentRun,
    what: &str,
    is_right: fn(&ComputerTool) -> bool,
) -> Observation {
    let mut findings = Vec::new();
    for (index, entry) in run.model_requests().enumerate() {
        let tool = journal::request(entry).conversation.tool;
        if !tool.as_ref().is_some_and(is_right) {
            findings.push(Finding::expected(
                format!("request {}", index + 1),
                what,
                ABSENT,
            ));
        }
    }
    conclude(
        run,
        findings,
        &format!("a request lacks {what}"),
        &format!("each request had {what}"),
    )
}
