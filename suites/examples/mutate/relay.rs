//! A relay that shows each whole body to an editor, and passes on the rest as it is.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use loopproof_test_site::server::{Server, any_port};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Place {
    Request,
    Reply,
    Stream,
    /// The reply to a GET, which lists models.
    Listing,
}

/// Gives the body to send instead, if any.
pub type Editor = Box<dyn Fn(Place, &str) -> Option<String> + Send + Sync>;

/// Serves until dropped.
pub struct Relay {
    server: Server,
    shared: Arc<Shared>,
}

struct Shared {
    /// A through run starts its mock only once it knows the relay's address.
    upstream: OnceLock<String>,
    client: Client<HttpConnector, Body>,
    editor: Editor,
}

impl Relay {
    pub async fn start(editor: Editor) -> Result<Self> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let shared = Arc::new(Shared {
            upstream: OnceLock::new(),
            client: Client::builder(TokioExecutor::new()).build(connector),
            editor,
        });
        let router = Router::new().fallback(serve).with_state(shared.clone());
        let server = Server::start(any_port(), router).await?;
        Ok(Self { server, shared })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn forward_to(&self, upstream: String) {
        self.shared.upstream.get_or_init(|| upstream);
    }
}

async fn serve(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    match shared.pass_on(request).await {
        Ok(response) => response,
        Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
    }
}

impl Shared {
    async fn pass_on(&self, request: Request) -> Result<Response> {
        let upstream = self.upstream.get().context("there is no upstream yet")?;
        let (mut head, body) = request.into_parts();
        let is_get = head.method == Method::GET;
        head.uri = format!("{upstream}{}", head.uri).parse()?;
        let body = self.edit(Place::Request, &mut head.headers, body).await?;

        let response = self.client.request(Request::from_parts(head, body)).await?;
        if response.status() != StatusCode::OK {
            return Ok(response.into_response());
        }
        let (mut head, body) = response.into_response().into_parts();
        let place = if is_get {
            Place::Listing
        } else if is_stream(&head.headers) {
            Place::Stream
        } else {
            Place::Reply
        };
        let body = self.edit(place, &mut head.headers, body).await?;
        Ok(Response::from_parts(head, body))
    }

    async fn edit(&self, place: Place, headers: &mut HeaderMap, body: Body) -> Result<Body> {
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::TRANSFER_ENCODING);
        let bytes = to_bytes(body, usize::MAX).await?;
        if let Ok(text) = str::from_utf8(&bytes)
            && let Some(edited) = (self.editor)(place, text)
        {
            return Ok(edited.into());
        }
        Ok(bytes.into())
    }
}

fn is_stream(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}
