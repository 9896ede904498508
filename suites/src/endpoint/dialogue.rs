//! Conversations of several turns. A real model may look, wait, miss or ask before it acts, so
//! these let it.

use loopproof_wire::conversation::{Conversation, Reply};
use loopproof_wire::part::{Image, ToolCall, ToolResult};
use loopproof_wire::tool::ComputerTool;
use loopproof_wire::tool::gemini::Environment;

use super::prompts::{PAGE_URL, all_performed, empty_page};
use super::session::Session;
use super::transcript::Transcript;

const TURNS_TO_ACT: usize = 5;
const TURNS_TO_ANSWER: usize = 3;
pub const GO_AHEAD: &str = "Yes, go ahead.";

pub struct Acted {
    pub transcript: Transcript,
    /// The reply with the wanted call, if one came. It is the conversation's last turn.
    pub reply: Option<Reply>,
}

/// Goes on until the model makes a `wanted` call, showing it the same screen meanwhile.
pub async fn until_action(
    session: &Session,
    conversation: &mut Conversation,
    screen: &Image,
    wanted: impl Fn(&ToolCall) -> bool,
) -> Acted {
    let mut transcript = Transcript::default();
    let mut has_asked = false;
    let mut previous = Reply::default();
    for _ in 0..TURNS_TO_ACT {
        let exchange = session.ask(conversation).await;
        transcript.push(&exchange);
        let Some(reply) = exchange.ok().filter(|reply| reply.ended_normally()) else {
            break;
        };
        conversation.hear(reply);
        if reply.calls().any(&wanted) {
            let reply = Some(reply.clone());
            return Acted { transcript, reply };
        }
        if reply.has_calls() && !has_same_calls(reply, &previous) {
            conversation.answer(results_for(conversation, reply, PAGE_URL, screen));
        } else if !reply.has_calls() && !reply.is_empty() && !has_asked {
            has_asked = true;
            conversation.say(GO_AHEAD, Some(screen.clone()));
        } else {
            break;
        }
        previous = reply.clone();
    }
    Acted {
        transcript,
        reply: None,
    }
}

/// Goes on until the model answers in words, showing it the same page meanwhile.
pub async fn until_words(
    session: &Session,
    mut conversation: Conversation,
    url: &str,
    screen: &Image,
) -> Transcript {
    let mut transcript = Transcript::default();
    for _ in 0..TURNS_TO_ANSWER {
        let exchange = session.ask(&conversation).await;
        transcript.push(&exchange);
        let Some(reply) = exchange.ok().filter(|reply| reply.has_calls()) else {
            break;
        };
        conversation.hear(reply);
        conversation.answer(results_for(&conversation, reply, url, screen));
    }
    transcript
}

/// Asks a question and waits for words. A model that must have the tool may want to look first,
/// and is then shown `screen`, or an empty page.
pub async fn inquire(
    session: &Session,
    conversation: Conversation,
    screen: Option<Image>,
) -> Transcript {
    if conversation.tool.is_none() {
        return session.ask(&conversation).await.into();
    }
    until_words(
        session,
        conversation,
        PAGE_URL,
        &screen.unwrap_or_else(empty_page),
    )
    .await
}

/// Answers each call as performed. Only a browser has a URL.
pub fn results_for(
    conversation: &Conversation,
    reply: &Reply,
    url: &str,
    screen: &Image,
) -> Vec<ToolResult> {
    let mut results = all_performed(reply, url, screen);
    if let Some(ComputerTool::Gemini(settings)) = &conversation.tool
        && settings.environment_in_force() != Environment::Browser
    {
        for result in &mut results {
            result.fields.shift_remove("url");
        }
    }
    results
}

fn has_same_calls(first: &Reply, second: &Reply) -> bool {
    let first = first.calls().map(|call| (&call.name, &call.args));
    first.eq(second.calls().map(|call| (&call.name, &call.args)))
}
