//! Faults in which paths and models are served.

use axum::http::Method;
use serde_json::Value;

use super::edit::json::each_string;
use super::edit::request::{has_detection, has_tool, is_tool, tool_entries};
use super::fault::Effect::{Intercept, Reply, Request};
use super::fault::{ALL, Fault, NATIVE};
use super::passing::Passing;
use crate::catalogue::DEFAULT_MODEL;
use crate::http::Outgoing;
use crate::route::Dialect::Interactions;
use crate::route::Operation;
use crate::rules;

pub const FAULTS: &[Fault] = &[
    Fault {
        name: "interactions-route-missing",
        dialects: &[Interactions],
        about: "the Interactions path gets 404",
        effects: &[Intercept(refuse_every_path)],
    },
    Fault {
        name: "v1-route-missing",
        dialects: NATIVE,
        about: "only /v1beta is served",
        effects: &[Intercept(refuse_v1)],
    },
    Fault {
        name: "model-has-no-route",
        dialects: ALL,
        about: "the model is listed, but every call gets the relay's own 503",
        effects: &[Intercept(refuse_every_post)],
    },
    Fault {
        name: "model-not-listed",
        dialects: ALL,
        about: "the model works but is missing from the listing",
        effects: &[Reply(unlist_default_model)],
    },
    Fault {
        name: "tool-unavailable-for-model",
        dialects: ALL,
        about: "plain requests work, but the tool is refused",
        effects: &[Intercept(refuse_tool)],
    },
    Fault {
        name: "model-substituted",
        dialects: ALL,
        about: "every model name is mapped to a cheaper model",
        effects: &[Request(use_cheaper_model)],
    },
    Fault {
        name: "setting-refused-as-unsupported",
        dialects: ALL,
        about: "injection detection is refused as not supported for the model",
        effects: &[Intercept(refuse_detection)],
    },
    Fault {
        name: "tool-requests-rerouted",
        dialects: ALL,
        about: "only requests with the tool go to a cheaper model, and the reply says so",
        effects: &[Request(reroute_tool_requests)],
    },
    Fault {
        name: "reply-model-relabelled",
        dialects: ALL,
        about: "the right model answers, but the reply names a cheaper one",
        effects: &[Reply(relabel_model)],
    },
];

const CHEAPER_MODEL: &str = "gemini-3.5-flash-lite";

fn refuse_every_path(passing: &Passing) -> Option<Outgoing> {
    Some(passing.refuse(404, "Not Found"))
}

fn refuse_v1(passing: &Passing) -> Option<Outgoing> {
    let is_v1 = passing.target.version == "v1";
    is_v1.then(|| passing.refuse(404, "Not Found"))
}

fn refuse_every_post(passing: &Passing) -> Option<Outgoing> {
    let is_post = passing.request.method == Method::POST;
    is_post.then(|| passing.refuse(503, "No available channel for this model in group default"))
}

fn unlist_default_model(reply: &mut Value) {
    for key in ["models", "data"] {
        if let Some(Value::Array(models)) = reply.get_mut(key) {
            models.retain(|model| !model.to_string().contains(DEFAULT_MODEL));
        }
    }
}

fn refuse_tool(passing: &Passing) -> Option<Outgoing> {
    has_tool(&passing.body).then(|| passing.refuse(400, rules::TOOL_NOT_SERVED))
}

fn use_cheaper_model(passing: &mut Passing) {
    let Operation::Generate { model, .. } = &passing.target.operation else {
        return;
    };
    if let Some(model_in_path) = model {
        passing.request.path = passing.request.path.replace(model_in_path, CHEAPER_MODEL);
    } else if passing.body.is_object() {
        passing.body["model"] = CHEAPER_MODEL.into();
    }
}

fn refuse_detection(passing: &Passing) -> Option<Outgoing> {
    let message = "enablePromptInjectionDetection is not supported for this model";
    let is_on = tool_entries(&passing.body).any(has_detection);
    is_on.then(|| passing.refuse(400, message))
}

fn reroute_tool_requests(passing: &mut Passing) {
    if tool_entries(&passing.body).any(is_tool) {
        use_cheaper_model(passing);
    }
}

fn relabel_model(reply: &mut Value) {
    each_string(reply, &["model", "modelVersion"], |name| {
        *name = CHEAPER_MODEL.into();
    });
}
