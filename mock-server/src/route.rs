//! Works out what a request asks for, and in which dialect, from its method and path.
//!
//! Any other path is refused, since a lenient mock would hide a gateway's mistakes.

use axum::http::Method;
use strum::VariantArray;

use crate::http::Incoming;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Dialect {
    Interactions,
    GenerateContent,
    Chat,
    Responses,
}

impl Dialect {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// Whether it is one of Google's own formats.
    pub fn is_native(self) -> bool {
        match self {
            Self::Interactions | Self::GenerateContent => true,
            Self::Chat | Self::Responses => false,
        }
    }

    /// The dialect's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interactions => "interactions",
            Self::GenerateContent => "generate-content",
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
        }
    }
}

/// The service that the mock imitates. It decides how the key is sent and what errors look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Gemini,
    Vertex,
    /// Google's OpenAI-compatible API.
    GoogleOpenAi,
    /// Someone else's OpenAI-style gateway.
    Gateway,
}

/// What a request asks the mock to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Asks a model for a reply. `model` and `stream` are set only where the path holds them.
    Generate {
        model: Option<String>,
        stream: bool,
    },
    ListModels,
    GetModel(String),
    GetStored(String),
    DeleteStored(String),
}

/// For the dialects that name the model, and ask for a stream, in the body.
const GENERATE_FROM_BODY: Operation = Operation::Generate {
    model: None,
    stream: false,
};

/// What a request's method and path mean.
#[derive(Clone, Debug)]
pub struct RequestTarget {
    pub dialect: Dialect,
    pub host: Host,
    /// The API version, such as `v1beta`.
    pub version: String,
    pub operation: Operation,
}

impl RequestTarget {
    /// `None` if the mock does not serve the request's method and path.
    pub fn of(request: &Incoming) -> Option<Self> {
        let segments: Vec<&str> = request.path.split('/').skip(1).collect();
        let (version, after_version) = segments.split_first()?;
        let (host, resource) = split_host(request, version, after_version)?;
        let (dialect, operation) = match host {
            Host::Gemini | Host::Vertex => google_operation(host, &request.method, resource)?,
            Host::GoogleOpenAi | Host::Gateway => openai_operation(&request.method, resource)?,
        };
        Some(Self {
            dialect,
            host,
            version: version.to_string(),
            operation,
        })
    }
}

/// The host that a path belongs to, and the segments that follow the host's prefix.
fn split_host<'a>(
    request: &Incoming,
    version: &str,
    path: &'a [&'a str],
) -> Option<(Host, &'a [&'a str])> {
    match (version, path) {
        ("v1beta", ["openai", resource @ ..]) => Some((Host::GoogleOpenAi, resource)),
        ("v1" | "v1beta1", ["projects", _, "locations", _, rest @ ..]) => {
            Some((Host::Vertex, vertex_resource(rest)))
        }
        ("v1", ["chat", "completions"] | ["responses"]) => Some((Host::Gateway, path)),
        // Gemini has `/v1/models` too. Only the way the key is sent tells the two apart.
        ("v1", ["models"]) if request.header("authorization").is_some() => {
            Some((Host::Gateway, path))
        }
        ("v1" | "v1beta", _) => Some((Host::Gemini, path)),
        _ => None,
    }
}

fn vertex_resource<'a>(path: &'a [&'a str]) -> &'a [&'a str] {
    match path {
        ["publishers", "google", resource @ ..] => resource,
        ["endpoints", "openapi", resource @ ..] => resource,
        resource => resource,
    }
}

fn openai_operation(method: &Method, resource: &[&str]) -> Option<(Dialect, Operation)> {
    match (method, resource) {
        (&Method::POST, ["chat", "completions"]) => Some((Dialect::Chat, GENERATE_FROM_BODY)),
        (&Method::POST, ["responses"]) => Some((Dialect::Responses, GENERATE_FROM_BODY)),
        (&Method::GET, ["models"]) => Some((Dialect::Chat, Operation::ListModels)),
        _ => None,
    }
}

fn google_operation(
    host: Host,
    method: &Method,
    resource: &[&str],
) -> Option<(Dialect, Operation)> {
    use Dialect::{Chat, GenerateContent, Interactions};

    let found = match (method, resource) {
        (&Method::POST, ["chat", "completions"]) if host == Host::Vertex => {
            (Chat, GENERATE_FROM_BODY)
        }
        (&Method::POST, ["interactions"]) => (Interactions, GENERATE_FROM_BODY),
        (&Method::GET, ["interactions", id]) => {
            (Interactions, Operation::GetStored(id.to_string()))
        }
        (&Method::DELETE, ["interactions", id]) => {
            (Interactions, Operation::DeleteStored(id.to_string()))
        }
        (&Method::GET, ["models"]) if host == Host::Gemini => {
            (GenerateContent, Operation::ListModels)
        }
        (&Method::GET, ["models", name]) => {
            (GenerateContent, Operation::GetModel(name.to_string()))
        }
        (&Method::POST, ["models", segment]) => (GenerateContent, model_operation(segment)?),
        _ => return None,
    };
    Some(found)
}

/// Reads a segment such as `gemini-3.8-flash:generateContent`.
fn model_operation(segment: &str) -> Option<Operation> {
    let segment = segment.replace("%3A", ":");
    let (model, verb) = segment.rsplit_once(':')?;
    let stream = match verb {
        "generateContent" => false,
        "streamGenerateContent" => true,
        _ => return None,
    };
    Some(Operation::Generate {
        model: Some(model.into()),
        stream,
    })
}
