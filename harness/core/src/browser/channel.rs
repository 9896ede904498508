//! Sends DevTools commands, and matches replies to them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::error::BrowserError;

pub const COMMAND_DEADLINE: Duration = Duration::from_secs(20);

/// In place of a page's session, this addresses the browser itself.
pub const BROWSER: &str = "";

/// A DevTools method and its parameters.
pub type Command = (&'static str, Value);

pub type CommandResult = Result<Value, BrowserError>;

pub struct Channel {
    outgoing: mpsc::UnboundedSender<String>,
    next_id: AtomicU64,
    /// The calls that have no reply yet, by id. `None` once the connection has closed.
    pending: Mutex<Option<HashMap<u64, PendingCall>>>,
}

struct PendingCall {
    session: String,
    caller: oneshot::Sender<CommandResult>,
}

impl PendingCall {
    fn finish(self, result: CommandResult) {
        // The caller may have timed out or been cancelled, and then wants no result.
        let _ = self.caller.send(result);
    }
}

impl Channel {
    /// Each command is put on `outgoing` as one JSON message.
    pub fn new(outgoing: mpsc::UnboundedSender<String>) -> Self {
        Self {
            outgoing,
            next_id: AtomicU64::new(1),
            pending: Mutex::new(Some(HashMap::new())),
        }
    }

    /// Sends a command and ignores its reply.
    pub fn send(&self, session: &str, method: &str, params: Value) {
        self.write(self.new_id(), session, method, params);
    }

    /// Sends a command and returns a future of its reply.
    ///
    /// It is sent at once, not when the future is polled, so commands keep the order of the calls.
    pub fn call(
        &self,
        session: &str,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = CommandResult> + use<> {
        within_deadline(method, self.call_patiently(session, method, params))
    }

    /// The same without a deadline.
    pub fn call_patiently(
        &self,
        session: &str,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = CommandResult> + use<> {
        let id = self.new_id();
        let (caller, reply) = oneshot::channel();
        if let Some(pending) = self.pending.lock().as_mut() {
            let call = PendingCall {
                session: session.into(),
                caller,
            };
            pending.insert(id, call);
        }
        self.write(id, session, method, params);
        async {
            reply
                .await
                .unwrap_or(Err(BrowserError::connection_closed()))
        }
    }

    /// Hands a reply to the call with this id, if there is one.
    pub fn deliver(&self, id: u64, mut reply: Value) {
        let Some(call) = self.take_pending(id) else {
            return;
        };
        match reply["error"]["message"].as_str() {
            Some(why) => call.finish(Err(BrowserError::Command(why.into()))),
            None => call.finish(Ok(reply["result"].take())),
        }
    }

    /// Fails the calls to a page that will never answer.
    pub fn fail_calls_to(&self, session: &str, error: &BrowserError) {
        if let Some(pending) = self.pending.lock().as_mut() {
            for (_, call) in pending.extract_if(|_, call| call.session == session) {
                call.finish(Err(error.clone()));
            }
        }
    }

    /// Fails every call that is pending, and every later one.
    pub fn close(&self) {
        *self.pending.lock() = None;
    }

    fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    fn take_pending(&self, id: u64) -> Option<PendingCall> {
        self.pending.lock().as_mut()?.remove(&id)
    }

    fn write(&self, id: u64, session: &str, method: &str, params: Value) {
        let mut message = json!({"id": id, "method": method, "params": params});
        if session != BROWSER {
            message["sessionId"] = session.into();
        }
        // This fails only on a broken connection, which callers learn of through `close`.
        let _ = self.outgoing.send(message.to_string());
    }
}

/// `what` names the command or action that `reply` is to.
pub async fn within_deadline<T>(
    what: &'static str,
    reply: impl Future<Output = Result<T, BrowserError>>,
) -> Result<T, BrowserError> {
    let Ok(result) = tokio::time::timeout(COMMAND_DEADLINE, reply).await else {
        let seconds = COMMAND_DEADLINE.as_secs();
        let why = format!("it did not answer {what} within {seconds} s");
        return Err(BrowserError::Gone(why));
    };
    result
}
