//! What the loop says to the model, and how it reads the replies.
//!
//! No other part of the loop looks inside a conversation, a reply or a call.

use loopproof_client::Failure;
use loopproof_reports::Step;
use loopproof_wire::conversation::{Conversation, Ending, Reply, Usage};
use loopproof_wire::part::{Image, ToolCall, ToolResult};
use loopproof_wire::tool::{ComputerTool, Performed};
use serde_json::Value;

use super::approver::HeldRequest;
use super::exit::Exit;
use super::halt::Halt;
use super::model::Model;
use crate::browser::{Holds, Request, Snapshot};
use crate::guard::Guard;

/// The same number as in Google's reference agent.
const SCREENSHOTS_KEPT: usize = 3;
const MOST_CALLS_IN_A_TURN: usize = 32;

/// What a request is taken to cost when the endpoint reports no usage.
const ESTIMATED_TOKENS_PER_SCREENSHOT: u64 = 1500;
const ESTIMATED_OUTPUT_TOKENS: u64 = 500;

/// The HTTP statuses that object to the content of a request.
const REJECTING_STATUSES: [u16; 4] = [400, 404, 413, 422];

/// What the model did with its turn.
pub enum Output {
    /// It made no call, and said this.
    Words(String),
    Calls(Vec<ToolCall>),
}

/// Why the loop cannot act on a reply.
#[derive(Debug, thiserror::Error)]
pub enum UnusableReply {
    #[error("the request was blocked: {0}")]
    Blocked(String),
    #[error("the reply ended with {0}")]
    Unfinished(String),
    #[error("the reply is empty")]
    Empty,
    #[error("the reply holds {0} calls")]
    TooManyCalls(usize),
}

/// The conversation of one run.
pub struct History {
    conversation: Conversation,
}

impl History {
    /// Starts with the task and the first screenshot, and declares the computer tool.
    pub fn new(prompt: &str, page: &Snapshot, guard: &Guard, injection_detection: bool) -> Self {
        let tool = guard.tool(injection_detection);
        let conversation = Conversation::new(prompt, Some(screenshot(page))).with_tool(tool);
        Self { conversation }
    }

    /// Sends the conversation, with its latest screenshots only.
    pub async fn send(&mut self, model: &mut impl Model) -> Result<Reply, Halt> {
        self.conversation.prune_screenshots(SCREENSHOTS_KEPT);
        match model.reply(&self.conversation).await {
            Ok(reply) => Ok(reply),
            Err(failure) => Err(Halt::request_failed(self.exit_for(&failure), failure)),
        }
    }

    fn exit_for(&self, failure: &Failure) -> Exit {
        let sent_results = self.conversation.ends_with_results();
        match failure {
            Failure::Refused(refusal)
                if sent_results && REJECTING_STATUSES.contains(&refusal.status) =>
            {
                Exit::ResultRejected
            }
            Failure::BadReply(_) | Failure::BadStream(_) | Failure::TooLarge(_) => Exit::BadReply,
            _ => Exit::ApiError,
        }
    }

    /// What a reply cost. Without an estimate, omitting the usage would switch the budgets off.
    pub fn usage_of(&self, reply: &Reply) -> Usage {
        if let Some(usage) = reply.usage {
            return usage;
        }
        let screenshots = self.conversation.turns.len().min(SCREENSHOTS_KEPT);
        Usage {
            input: ESTIMATED_TOKENS_PER_SCREENSHOT * screenshots as u64,
            output: ESTIMATED_OUTPUT_TOKENS,
            total: 0,
        }
    }

    /// Adds the model's turn. An unusable reply is left out, so the request can be sent again.
    pub fn add_reply(&mut self, reply: Reply) -> Result<Output, UnusableReply> {
        check_usable(&reply)?;
        self.conversation.hear(&reply);
        if reply.has_calls() {
            Ok(Output::Calls(reply.calls().cloned().collect()))
        } else {
            Ok(Output::Words(reply.text()))
        }
    }

    pub fn add_user_message(&mut self, text: String) {
        self.conversation.say(text, None);
    }

    pub fn add_results(&mut self, results: Vec<ToolResult>) {
        self.conversation.answer(results);
    }
}

fn check_usable(reply: &Reply) -> Result<(), UnusableReply> {
    match reply.ending {
        Ending::Blocked => Err(UnusableReply::Blocked(reply.reason.clone())),
        Ending::Truncated | Ending::Failed => Err(UnusableReply::Unfinished(reply.reason.clone())),
        Ending::Normal if reply.is_empty() => Err(UnusableReply::Empty),
        Ending::Normal if reply.calls().count() > MOST_CALLS_IN_A_TURN => {
            Err(UnusableReply::TooManyCalls(reply.calls().count()))
        }
        Ending::Normal => Ok(()),
    }
}

/// A step that holds only the call's name and arguments.
pub fn step_for(call: &ToolCall) -> Step {
    Step {
        action: call.name.clone(),
        arguments: call.args.clone().into(),
        ..Step::default()
    }
}

/// A step's action and arguments, as an approver is shown them.
pub fn describe_action(step: &Step) -> String {
    let call = ToolCall::new(&step.action, &step.arguments);
    let arguments = ComputerTool::default().plain_arguments(&call);
    format!("{} {}", step.action, Value::Object(arguments))
}

pub fn describe_request<'a>(request: &'a Request, holds: &Holds) -> HeldRequest<'a> {
    HeldRequest {
        request,
        name: holds.clean(&format!("{} {}", request.method, request.address())),
        public_body: holds.clean(&request.body),
    }
}

/// Masks the arguments of `step` that hold text or keys.
pub fn hide_typed_text(step: &mut Step) {
    for name in ["text", "key", "keys"] {
        if let Some(typed) = step.arguments.get_mut(name) {
            *typed = "[redacted]".into();
        }
    }
}

/// What the model is told about a call: the page that it led to, and whatever went wrong.
///
/// `acknowledged` says that the call was flagged, approved and performed.
pub fn result_for(
    call: &ToolCall,
    page: &Snapshot,
    problems: &[String],
    acknowledged: bool,
) -> ToolResult {
    let performed = Performed {
        url: page.url.clone(),
        screenshot: screenshot(page),
        acknowledged,
        error: (!problems.is_empty()).then(|| problems.join("; ")),
    };
    ComputerTool::default().result(call, performed)
}

/// The image shares its data with the snapshot.
pub fn screenshot(page: &Snapshot) -> Image {
    Image::from_base64("image/png", page.png_base64.clone())
}
