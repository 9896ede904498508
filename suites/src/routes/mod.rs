//! A route as a report gives it: with JSON and code to paste.

mod python;

use loopproof_client::Route;
use loopproof_reports as reports;
use loopproof_runner::{Decision, Evidence};
use loopproof_wire::conversation::Conversation;
use loopproof_wire::dialect::{Mode, ResultForm, Spelling};
use loopproof_wire::json::{self, Object};
use loopproof_wire::part::{Image, ToolCall, ToolResult};
use loopproof_wire::tool::gemini::{ACKNOWLEDGEMENT, GeminiSettings};
use serde_json::json;

use crate::endpoint::{Known, Setup};
use crate::ids;

/// The graded route with every workaround that a check found.
pub fn workaround_route(known: &Known, decisions: &[Decision]) -> Option<Route> {
    let mut route = known.route.clone();
    for decision in decisions.iter().filter(|it| it.workaround.is_some()) {
        if decision.check == ids::SCREENSHOT_ARRIVES {
            route.encoding.result_form = ResultForm::FollowUp;
        } else {
            route.encoding.spelling = Spelling::ExtraBody;
        }
    }
    (route != known.route).then_some(route)
}

pub fn describe(route: &Route, setup: &Setup, evidence: &Evidence) -> reports::Route {
    let route = route.changed(|encoding| encoding.mode = Mode::default());
    let tool = GeminiSettings {
        injection_detection: true,
        ..GeminiSettings::default()
    };
    let with_tool = Conversation::default().with_tool(tool);
    let mut with_result = Conversation::default();
    with_result.answer(vec![sample_result()]);

    let mut flags = format!("--auth {}", route.auth);
    if !route.dialect.capabilities().has_standard_tool {
        let encoding = &route.encoding;
        flags += &format!(
            " --tool-spelling {} --result-form {}",
            encoding.spelling, encoding.result_form
        );
    }
    let path = route.dialect.encode(&with_tool, &route.encoding).path;
    let declaration = fields_that_carry(&route, &with_tool);
    let command = &setup.standalone_command;
    reports::Route {
        url: evidence.line(route.url(&path).as_str()),
        auth: route.auth.to_string(),
        code: python::program(&route, setup.endpoint(), &declaration, &evidence.redactor),
        command: Some(format!("{command} --dialect {} {flags}", route.dialect)),
        flags,
        declaration: declaration.into(),
        result: fields_that_carry(&route, &with_result).into(),
    }
}

fn sample_result() -> ToolResult {
    let call = ToolCall {
        id: Some("CALL_ID".into()),
        name: "click".into(),
        ..ToolCall::default()
    };
    let fields = json!({"url": "https://example.com/", ACKNOWLEDGEMENT: true});
    let image = Image::from_base64("image/png", "PNG_AS_BASE64");
    ToolResult::new(&call, &fields, Some(image))
}

/// The fields of its request that an empty conversation does not have.
fn fields_that_carry(route: &Route, conversation: &Conversation) -> Object {
    let encode = |conversation| route.dialect.encode(conversation, &route.encoding).body;
    let empty = Conversation::default();
    let usual = encode(&empty);
    let mut fields = json::object(&encode(conversation));
    fields.retain(|key, value| usual[key] != *value);
    fields
}
