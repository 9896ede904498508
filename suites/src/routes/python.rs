//! A few lines of Python that take a route with the vendor's SDK.

use loopproof_client::secret::{Piece, Redactor};
use loopproof_client::{Endpoint, Route};
use loopproof_wire::dialect::{Auth, Dialect, ResultForm};
use loopproof_wire::json::Object;
use serde_json::{Value, json};

const PROMPT: &str = "Open https://example.com in the browser.";

/// A keyword argument, with its value in Python.
type Argument = (&'static str, String);

struct Program<'a> {
    route: &'a Route,
    endpoint: &'a Endpoint,
    redactor: &'a Redactor,
}

/// `declaration` holds the fields that declare the tool. There are no lines if the SDK cannot take
/// the route.
pub fn program(
    route: &Route,
    endpoint: &Endpoint,
    declaration: &Object,
    redactor: &Redactor,
) -> Vec<String> {
    if route.base.query().is_some() || route.auth == Auth::Query {
        return Vec::new();
    }
    let program = Program {
        route,
        endpoint,
        redactor,
    };
    let mut extra = endpoint.extra_body.clone();
    extra.extend(declaration.clone());
    let tools = extra.shift_remove("tools");

    let prompt = program.text(PROMPT);
    let message = json!([{"role": "user", "content": PROMPT}]);
    let (method, input) = match route.dialect {
        Dialect::Interactions => ("interactions.create", ("input", prompt)),
        Dialect::GenerateContent => ("models.generate_content", ("contents", prompt)),
        Dialect::OpenaiChat => (
            "chat.completions.create",
            ("messages", program.value(&message)),
        ),
        Dialect::OpenaiResponses => ("responses.create", ("input", prompt)),
    };
    let mut arguments = vec![("model", program.text(route.model())), input];
    if route.dialect == Dialect::GenerateContent {
        let mut config = json!({"tools": tools});
        if !extra.is_empty() {
            config["http_options"] = json!({"extra_body": extra});
        }
        arguments.push(("config", program.value(&config)));
    } else {
        arguments.extend(tools.map(|tools| ("tools", program.value(&tools))));
        if !extra.is_empty() {
            arguments.push(("extra_body", program.value(&extra.into())));
        }
    }

    let client = match route.dialect {
        Dialect::Interactions | Dialect::GenerateContent => program.google_client(),
        Dialect::OpenaiChat | Dialect::OpenaiResponses => Some(program.openai_client()),
    };
    let Some(mut lines) = client else {
        return Vec::new();
    };
    lines.extend(call(&format!("reply = client.{method}"), &arguments));
    if route.encoding.result_form == ResultForm::FollowUp {
        lines.push("# Send each screenshot in a user message after its result.".into());
    }
    lines
}

impl Program<'_> {
    fn google_client(&self) -> Option<Vec<String>> {
        let base = &self.route.base;
        // The SDK puts a version after its base URL.
        let (prefix, version) = base.path().trim_end_matches('/').rsplit_once('/')?;
        let origin = base.origin().ascii_serialization();
        let mut options = vec![
            format!("\"base_url\": {}", self.text(&format!("{origin}{prefix}"))),
            format!("\"api_version\": {}", self.text(version)),
        ];
        options.extend(
            self.headers(Auth::Header)
                .map(|it| format!("\"headers\": {it}")),
        );
        let arguments = [("api_key", self.key()), ("http_options", braces(&options))];
        let mut lines = imports("from google import genai");
        lines.extend(call("client = genai.Client", &arguments));
        Some(lines)
    }

    fn openai_client(&self) -> Vec<String> {
        let base = &self.route.base;
        let mut arguments = vec![
            ("api_key", self.key()),
            ("base_url", self.text(base.as_str())),
        ];
        arguments.extend(self.headers(Auth::Bearer).map(|it| ("default_headers", it)));
        let mut lines = imports("from openai import OpenAI");
        lines.extend(call("client = OpenAI", &arguments));
        lines
    }

    fn key(&self) -> String {
        if self.endpoint.key_is_made_up {
            return json!(self.endpoint.key.expose()).to_string();
        }
        variable(&self.endpoint.key_env)
    }

    /// The user's own, and the key's if the route does not send it as the SDK does.
    fn headers(&self, sdk_auth: Auth) -> Option<String> {
        let mut headers = Vec::new();
        match self.route.auth {
            auth if auth == sdk_auth => {}
            Auth::Bearer => {
                headers.push(format!("\"Authorization\": \"Bearer \" + {}", self.key()))
            }
            Auth::Header => headers.push(format!("\"x-goog-api-key\": {}", self.key())),
            Auth::Query | Auth::None => {}
        }
        for (name, value) in &self.endpoint.headers {
            headers.push(format!("{}: {}", self.text(name), self.text(value)));
        }
        (!headers.is_empty()).then(|| braces(&headers))
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Null => "None".into(),
            Value::Bool(true) => "True".into(),
            Value::Bool(false) => "False".into(),
            Value::Number(number) => number.to_string(),
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                let items: Vec<String> = items.iter().map(|item| self.value(item)).collect();
                format!("[{}]", items.join(", "))
            }
            Value::Object(fields) => {
                let field = |(key, inner): (&String, &Value)| {
                    format!("{}: {}", self.text(key), self.value(inner))
                };
                braces(&fields.iter().map(field).collect::<Vec<_>>())
            }
        }
    }

    /// A string, with each secret in it read from its variable.
    fn text(&self, text: &str) -> String {
        let written = |piece: Piece| match piece {
            Piece::Text(text) => Value::from(text).to_string(),
            Piece::Variable(name) => variable(&name),
        };
        let pieces: Vec<String> = self
            .redactor
            .pieces(text)
            .into_iter()
            .map(written)
            .collect();
        if pieces.is_empty() {
            return "\"\"".into();
        }
        pieces.join(" + ")
    }
}

fn imports(sdk: &str) -> Vec<String> {
    vec!["import os".into(), sdk.into(), String::new()]
}

fn call(start: &str, arguments: &[Argument]) -> Vec<String> {
    let mut lines = vec![format!("{start}(")];
    for (name, value) in arguments {
        lines.push(format!("    {name}={value},"));
    }
    lines.push(")".into());
    lines
}

fn variable(name: &str) -> String {
    format!("os.environ[\"{name}\"]")
}

fn braces(entries: &[String]) -> String {
    format!("{{{}}}", entries.join(", "))
}
