//! Carries DevTools messages: over a pipe to a browser that we started, or over a WebSocket.

use std::fmt::Display;

use futures_util::stream::{self, BoxStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{Connector, connect_async_tls_with_config};
use url::Url;

use super::channel::COMMAND_DEADLINE;
use super::error::BrowserError;
use loopproof_client::http::{Http, HttpRequest};
use loopproof_client::{Trust, network_error};

/// Large enough to take most screenshots in one read.
const PIPE_BUFFER_BYTES: usize = 256 * 1024;

/// On the pipe, this byte ends each message.
const MESSAGE_END: u8 = 0;

/// Whole JSON messages in both directions.
pub struct Socket {
    pub outgoing: mpsc::UnboundedSender<String>,
    /// It ends when the connection closes or breaks.
    pub incoming: BoxStream<'static, Vec<u8>>,
}

impl Socket {
    pub fn over_pipe(pipe: UnixStream) -> Self {
        let (reader, mut writer) = pipe.into_split();

        let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await {
                let mut bytes = message.into_bytes();
                bytes.push(MESSAGE_END);
                if writer.write_all(&bytes).await.is_err() {
                    break;
                }
            }
        });

        let messages = BufReader::with_capacity(PIPE_BUFFER_BYTES, reader).split(MESSAGE_END);
        let incoming = stream::unfold(messages, |mut messages| async move {
            match messages.next_segment().await {
                Ok(Some(message)) => Some((message, messages)),
                Ok(None) | Err(_) => None,
            }
        });
        Self {
            outgoing,
            incoming: incoming.boxed(),
        }
    }

    /// `address` is the browser's DevTools address, or the origin of its HTTP server.
    pub async fn over_websocket(address: &Url, trust: &Trust) -> Result<Self, BrowserError> {
        let socket_url = if address.scheme().starts_with("http") {
            ask_for_socket_url(address, trust).await?
        } else {
            address.to_string()
        };
        let mut connector = None;
        if socket_url.starts_with("wss:") {
            connector = Some(Connector::Rustls(trust.tls().map_err(cannot_reach)?.into()));
        }
        let disable_nagle = true;
        let connecting = connect_async_tls_with_config(socket_url, None, disable_nagle, connector);
        let (socket, _response) = tokio::time::timeout(COMMAND_DEADLINE, connecting)
            .await
            .map_err(cannot_reach)?
            .map_err(|error| cannot_reach(network_error::explain(&error)))?;
        let (mut writer, reader) = socket.split();

        let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await {
                if writer.send(Message::text(message)).await.is_err() {
                    break;
                }
            }
            // Nothing more will be sent, so it does not matter whether this succeeds.
            let _ = writer.close().await;
        });

        let incoming = stream::unfold(reader, |mut reader| async move {
            match reader.next().await {
                Some(Ok(message)) => Some((message.into_data().into(), reader)),
                Some(Err(_)) | None => None,
            }
        });
        Ok(Self {
            outgoing,
            incoming: incoming.boxed(),
        })
    }
}

/// Asks a browser's HTTP server for its DevTools address.
async fn ask_for_socket_url(address: &Url, trust: &Trust) -> Result<String, BrowserError> {
    let url = address.join("/json/version").map_err(cannot_reach)?;
    let body = http_get(url, trust).await?;
    if let Ok(version) = serde_json::from_str::<Value>(&body)
        && let Some(socket_url) = version["webSocketDebuggerUrl"].as_str()
    {
        return Ok(socket_url.into());
    }
    Err(cannot_reach("its /json/version names no DevTools address"))
}

async fn http_get(url: Url, trust: &Trust) -> Result<String, BrowserError> {
    let http = Http::new(&url, trust).map_err(cannot_reach)?;
    let request = HttpRequest {
        url,
        headers: Default::default(),
        body: None,
        deadline: COMMAND_DEADLINE,
        on_first_bytes: None,
    };
    let response = http.send(request).await.map_err(cannot_reach)?;
    Ok(response.body)
}

fn cannot_reach(why: impl Display) -> BrowserError {
    BrowserError::Unavailable(format!("cannot reach the remote browser: {why}"))
}
