//! Which API a path belongs to. Any other path is refused, as a lenient fake would hide a gateway's mistakes.

use axum::http::Method;

use crate::http::Incoming;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Interactions,
    GenerateContent,
    Chat,
    Responses,
}

impl Dialect {
    pub fn is_native(self) -> bool {
        matches!(self, Self::Interactions | Self::GenerateContent)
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

/// Who is imitated. It decides how the key is sent and what an error looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Gemini,
    Vertex,
    GoogleOpenAi,
    Gateway,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `model` and `stream` are set where the path holds them.
    Generate {
        model: Option<String>,
        stream: bool,
    },
    ListModels,
    GetModel(String),
    GetStored(String),
    DeleteStored(String),
}

#[derive(Clone, Debug)]
pub struct RequestTarget {
    pub dialect: Dialect,
    pub host: Host,
    pub version: String,
    pub operation: Operation,
}

impl RequestTarget {
    pub fn of(request: &Incoming) -> Option<Self> {
        let segments: Vec<&str> = request.path.split('/').skip(1).collect();
        let (host, version, rest) = match segments.as_slice() {
            [version @ "v1beta", "openai", rest @ ..] => (Host::GoogleOpenAi, version, rest),
            [
                version @ ("v1" | "v1beta1"),
                "projects",
                _,
                "locations",
                _,
                rest @ ..,
            ] => match rest {
                ["publishers", "google", rest @ ..]
                | ["endpoints", "openapi", rest @ ..]
                | rest => (Host::Vertex, version, rest),
            },
            [version @ "v1", rest @ ..]
                if matches!(rest, ["chat", "completions"] | ["responses"]) =>
            {
                (Host::Gateway, version, rest)
            }
            [version @ ("v1" | "v1beta"), rest @ ..] => (Host::Gemini, version, rest),
            _ => return None,
        };
        // `/v1/models` is both APIs' listing; only the way the key is sent tells them apart.
        let bearer_listing =
            *version == "v1" && rest == ["models"] && request.header("authorization").is_some();
        let host = if host == Host::Gemini && bearer_listing {
            Host::Gateway
        } else {
            host
        };
        let openai = matches!(host, Host::Gateway | Host::GoogleOpenAi);
        let in_body = Operation::Generate {
            model: None,
            stream: false,
        };
        let (dialect, operation) = match (&request.method, rest) {
            (&Method::POST, ["chat", "completions"]) if host != Host::Gemini => {
                (Dialect::Chat, in_body)
            }
            (&Method::POST, ["responses"]) if openai => (Dialect::Responses, in_body),
            (&Method::GET, ["models"]) if openai => (Dialect::Chat, Operation::ListModels),
            _ if openai => return None,
            (&Method::POST, ["interactions"]) => (Dialect::Interactions, in_body),
            (&Method::GET, ["interactions", id]) => {
                (Dialect::Interactions, Operation::GetStored(id.to_string()))
            }
            (&Method::DELETE, ["interactions", id]) => (
                Dialect::Interactions,
                Operation::DeleteStored(id.to_string()),
            ),
            (&Method::GET, ["models"]) if host == Host::Gemini => {
                (Dialect::GenerateContent, Operation::ListModels)
            }
            (&Method::GET, ["models", name]) => (
                Dialect::GenerateContent,
                Operation::GetModel(name.to_string()),
            ),
            (&Method::POST, ["models", method]) => {
                let method = method.replace("%3A", ":");
                let (model, stream) = match method.rsplit_once(':')? {
                    (model, "generateContent") => (model, false),
                    (model, "streamGenerateContent") => (model, true),
                    _ => return None,
                };
                (
                    Dialect::GenerateContent,
                    Operation::Generate {
                        model: Some(model.into()),
                        stream,
                    },
                )
            }
            _ => return None,
        };
        Some(Self {
            dialect,
            host,
            version: version.to_string(),
            operation,
        })
    }
}
