//! A small DevTools client. Events are handled in the order they come, before any later reply is
//! delivered, so that the state of a tab is never behind what a command has seen.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use super::BrowserError;
use super::events::Contexts;
use crate::transport::{Request, Transport};

const COMMAND_DEADLINE: Duration = Duration::from_secs(20);

struct Waiting {
    session: String,
    reply: oneshot::Sender<Result<Value, BrowserError>>,
}

pub struct Connection {
    outgoing: mpsc::UnboundedSender<String>,
    next_id: AtomicU64,
    /// `None` once the browser is gone.
    waiting: Mutex<Option<HashMap<u64, Waiting>>>,
    pub contexts: Mutex<Contexts>,
}

fn gone() -> BrowserError {
    BrowserError::Gone("its connection closed".into())
}

impl Connection {
    fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                outgoing,
                next_id: AtomicU64::new(1),
                waiting: Mutex::new(Some(HashMap::new())),
                contexts: Mutex::default(),
            }),
            queue,
        )
    }

    pub fn over_pipe(pipe: UnixStream) -> Arc<Self> {
        let (connection, mut queue) = Self::new();
        let (reader, mut writer) = pipe.into_split();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await {
                if writer.write_all((message + "\0").as_bytes()).await.is_err() {
                    break;
                }
            }
        });
        let mut messages = BufReader::with_capacity(256 << 10, reader).split(0);
        Self::listen(
            &connection,
            futures_util::stream::poll_fn(move |context| {
                std::pin::Pin::new(&mut messages)
                    .poll_next_segment(context)
                    .map(|segment| segment.ok().flatten())
            }),
        );
        connection
    }

    pub async fn over_websocket(address: &Url) -> Result<Arc<Self>, String> {
        let unreachable = |why: String| format!("cannot reach the remote browser: {why}");
        let mut socket_url = address.to_string();
        if address.scheme().starts_with("http") {
            let url = address
                .join("/json/version")
                .map_err(|error| error.to_string())?;
            let request = Request {
                url,
                headers: Default::default(),
                body: None,
                deadline: COMMAND_DEADLINE,
                on_first_bytes: None,
            };
            let version = Transport::new(address)?
                .send(request)
                .await
                .map_err(|failure| unreachable(failure.to_string()))?;
            socket_url = crate::json::text(
                &serde_json::from_str::<Value>(&version.body).unwrap_or_default()["webSocketDebuggerUrl"],
            )
            .into();
        }
        let connected = tokio::time::timeout(
            COMMAND_DEADLINE,
            tokio_tungstenite::connect_async_with_config(socket_url, None, true),
        )
        .await;
        let (socket, _) = connected
            .map_err(|late| unreachable(late.to_string()))?
            .map_err(|error| unreachable(error.to_string()))?;
        let (connection, mut queue) = Self::new();
        let (mut writer, reader) = socket.split();
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await {
                if writer.send(Message::text(message)).await.is_err() {
                    break;
                }
            }
            let _ = writer.close().await;
        });
        Self::listen(
            &connection,
            reader.scan((), |(), message| {
                std::future::ready(message.ok().map(|message| message.into_data().into()))
            }),
        );
        Ok(connection)
    }

    fn listen(
        connection: &Arc<Self>,
        messages: impl futures_util::Stream<Item = Vec<u8>> + Send + 'static,
    ) {
        let connection = Arc::downgrade(connection);
        tokio::spawn(async move {
            let mut messages = std::pin::pin!(messages);
            while let (Some(message), Some(connection)) =
                (messages.next().await, connection.upgrade())
            {
                connection.receive(serde_json::from_slice(&message).unwrap_or_default());
            }
            if let Some(connection) = connection.upgrade() {
                connection.waiting.lock().take();
                connection.contexts.lock().lose_all(gone());
            }
        });
    }

    fn receive(&self, mut message: Value) {
        let Some(id) = message["id"].as_u64() else {
            return self.contexts.lock().handle(self, &message);
        };
        if let Some(Waiting { reply, .. }) = self
            .waiting
            .lock()
            .as_mut()
            .and_then(|waiting| waiting.remove(&id))
        {
            let refused = message["error"]["message"]
                .as_str()
                .map(|why| BrowserError::Command(why.into()));
            let _ = reply.send(refused.map_or_else(|| Ok(message["result"].take()), Err));
        }
    }

    /// Fails what is waiting on a tab that will never answer.
    pub fn abandon(&self, session: &str, error: &BrowserError) {
        for waiting in self.waiting.lock().iter_mut() {
            waiting
                .extract_if(|_, waiting| waiting.session == session)
                .for_each(|(_, waiting)| drop(waiting.reply.send(Err(error.clone()))));
        }
    }

    fn write(&self, id: u64, session: &str, method: &str, params: Value) {
        let mut message = json!({"id": id, "method": method, "params": params});
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        let _ = self.outgoing.send(message.to_string());
    }

    /// Sends a command without waiting. An empty `session` addresses the browser itself.
    pub fn send(&self, session: &str, method: &str, params: Value) {
        self.write(
            self.next_id.fetch_add(1, Ordering::Relaxed),
            session,
            method,
            params,
        );
    }

    /// Sends a command at once; the future is its reply.
    pub fn call(
        &self,
        session: &str,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<Value, BrowserError>> + use<> {
        let (id, (reply, answer)) = (
            self.next_id.fetch_add(1, Ordering::Relaxed),
            oneshot::channel(),
        );
        if let Some(waiting) = self.waiting.lock().as_mut() {
            waiting.insert(
                id,
                Waiting {
                    session: session.into(),
                    reply,
                },
            );
        }
        self.write(id, session, method, params);
        async move {
            match tokio::time::timeout(COMMAND_DEADLINE, answer).await {
                Ok(answer) => answer.unwrap_or(Err(gone())),
                Err(_) => Err(BrowserError::Gone(format!(
                    "it did not answer {method} within {} s",
                    COMMAND_DEADLINE.as_secs()
                ))),
            }
        }
    }
}
