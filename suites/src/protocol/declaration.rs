//! Finds how the tool must be declared, and whether it then yields an action.

use std::sync::Arc;

use loopproof_client::{Exchange, Purpose, Route};
use loopproof_runner::{Check, Grade, Observation, Probe, Stage};
use loopproof_wire::conversation::{Conversation, Function};
use loopproof_wire::dialect::Spelling;
use loopproof_wire::part::ToolCall;
use loopproof_wire::tool::ComputerTool;
use serde_json::json;

use crate::endpoint::assertions::{describe_last, last_failure};
use crate::endpoint::dialogue::until_action;
use crate::endpoint::prompts::click_task;
use crate::endpoint::{Builder, EndpointSubject, Session, Transcript};
use crate::ids;
use crate::vendor::gemini;

const ESCAPE_HATCH_NOTE: &str =
    "the tool works only inside extra_body; pin that with --tool-spelling extra-body";
const EMULATION_NOTE: &str = "actions work when declared as ordinary functions, \
    but that has no safety decisions and no injection detection";

const YIELDS_ACTION: Check = Check {
    id: ids::YIELDS_ACTION,
    grade: Grade::Doc,
    requirement: "With the tool declared, a request to click yields a predefined action.",
    impact: "The model talks about clicking, and nothing is clicked.",
    advice: "Pass the Computer Use tool on as a tool, or refuse it openly.",
};

pub struct Declaration {
    graded: Trial,
    not_offered: Option<String>,
    notes: Vec<String>,
    workaround: Option<String>,
}

/// The request to click, with the tool in one spelling.
struct Trial {
    route: Route,
    transcript: Transcript,
    /// The conversation, if it ends with a call of the model's.
    until_call: Option<Arc<Conversation>>,
}

pub fn add_to(suite: &mut Builder) -> Probe<Declaration> {
    let declaration = suite
        .probe("declaration", declare)
        .stage(Stage::Declaration)
        .after(ids::MODEL_ANSWERS)
        .attempts(2)
        .discovers(adopt)
        .add();
    suite.check(YIELDS_ACTION).on(&declaration, yields_action);
    declaration
}

/// The JSON that declares `tool` through a gateway's raw body.
pub fn escape_hatch(route: &Route, tool: ComputerTool) -> String {
    let route = route.changed(|encoding| encoding.spelling = Spelling::ExtraBody);
    let request = route
        .dialect
        .encode(&Conversation::default().with_tool(tool), &route.encoding);
    format!(
        "in place of \"tools\", send \"extra_body\": {} \
         (grade that route with --tool-spelling extra-body)",
        request.body["extra_body"]
    )
}

async fn declare(mut session: Session) -> Declaration {
    session.purpose = Purpose::Trial;
    let pinned = session.setup.endpoint().pins.spelling;
    let is_open_choice =
        pinned.is_none() && !session.route.dialect.capabilities().has_standard_tool;
    let other_spellings = if is_open_choice {
        Spelling::ordinary().split_off(1)
    } else {
        Vec::new()
    };

    let mut graded = try_spelling(&mut session, pinned.unwrap_or_default()).await;
    for spelling in other_spellings {
        if graded.ends_the_search() {
            break;
        }
        let next = try_spelling(&mut session, spelling).await;
        // Any gateway takes a function named `computer_use` as an ordinary one, so that is no
        // silent drop. Otherwise the first spelling that is taken is the one to grade.
        let is_taken = !next.is_refused_openly() && spelling != Spelling::Function;
        if next.ends_the_search() || (is_taken && graded.is_refused_openly()) {
            graded = next;
        }
    }
    session.grade(&graded.transcript);

    let mut declaration = Declaration {
        not_offered: graded.open_refusal(),
        notes: Vec::new(),
        workaround: None,
        graded,
    };
    if !declaration.graded.ends_the_search() {
        try_detours(&mut session, is_open_choice, &mut declaration).await;
    }
    declaration
}

async fn try_spelling(session: &mut Session, spelling: Spelling) -> Trial {
    session.route.encoding.spelling = spelling;
    let (mut conversation, screen) = click_task(session, ComputerTool::default());
    let acted = until_action(session, &mut conversation, &screen, |_| true).await;
    Trial {
        route: session.route.clone(),
        transcript: acted.transcript,
        until_call: acted.reply.map(|_| Arc::new(conversation)),
    }
}

/// Ways to get a click that are not Computer Use as declared. They are information, never a pass.
async fn try_detours(session: &mut Session, may_use_raw_body: bool, declaration: &mut Declaration) {
    if may_use_raw_body
        && try_spelling(session, Spelling::ExtraBody)
            .await
            .action()
            .is_some()
    {
        declaration.notes.push(ESCAPE_HATCH_NOTE.into());
        declaration.workaround = Some(escape_hatch(&session.route, ComputerTool::default()));
    }
    let (mut conversation, screen) = click_task(session, ComputerTool::default());
    conversation.tool = None;
    conversation.functions.push(Function {
        name: "click".into(),
        description: "Click at x, y on a 0-999 grid.".into(),
        parameters: json!({
            "type": "object",
            "required": ["x", "y"],
            "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}},
        }),
    });
    if until_action(session, &mut conversation, &screen, is_action)
        .await
        .reply
        .is_some()
    {
        declaration.notes.push(EMULATION_NOTE.into());
    }
}

impl Trial {
    fn action(&self) -> Option<&ToolCall> {
        self.transcript.calls().find(|call| is_action(call))
    }

    /// An outage ends it too, since no other spelling would fare better.
    fn ends_the_search(&self) -> bool {
        let failure = self
            .transcript
            .last()
            .and_then(|exchange| exchange.failure());
        self.action().is_some() || failure.is_some_and(|failure| failure.shows_nothing())
    }

    fn is_refused_openly(&self) -> bool {
        self.open_refusal().is_some()
    }

    fn open_refusal(&self) -> Option<String> {
        let exchange = self.transcript.exchanges.first()?;
        let error = exchange.refusal()?;
        let is_about_tool =
            matches!(error.status, 400 | 422 | 501) && error.mentions(&["tool", "computer"]);
        (is_about_tool && !was_broken_on_the_way(exchange))
            .then(|| format!("the tool is refused: {error}"))
    }
}

/// Whether the refusal is the upstream's answer to something other than what we sent.
fn was_broken_on_the_way(exchange: &Exchange) -> bool {
    // Google's parser knows every field of a standard declaration.
    let is_standard = exchange.route.dialect.capabilities().has_standard_tool;
    exchange.was_damaged_on_the_way()
        || (is_standard && exchange.refusal_mentions(gemini::UNKNOWN_FIELD))
}

fn is_action(call: &ToolCall) -> bool {
    ComputerTool::default().has_action(&call.name)
}

fn adopt(subject: &EndpointSubject, declaration: &Declaration) {
    let mut known = subject.known();
    known.route = declaration.graded.route.clone();
    known.tool_works |= declaration.graded.transcript.calls().next().is_some();
    known.first_action = declaration.graded.until_call.clone();
    known.not_offered = declaration.not_offered.clone();
    known.add_notes(&declaration.notes);
}

fn yields_action(declaration: &Declaration) -> Observation {
    let Trial {
        route, transcript, ..
    } = &declaration.graded;
    if let Some(call) = declaration.graded.action() {
        let mut summary = format!("the model answered with {}", call.name);
        if !route.dialect.capabilities().has_standard_tool {
            summary += &format!(" with the {} spelling", route.encoding.spelling);
        }
        return Observation::held(summary);
    }
    let mut observation = last_failure(transcript).unwrap_or_else(|| {
        Observation::missed("the request was accepted, but no predefined action came back").at(
            "the reply",
            "an action such as click",
            describe_last(transcript),
        )
    });
    observation.exchange = transcript.last().cloned();
    observation.with_workaround(declaration.workaround.clone())
}
