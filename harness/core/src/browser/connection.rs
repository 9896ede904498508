//! One connection to a browser: its commands, and the state that its events keep up to date.
//!
//! One task handles all messages in the order in which they arrive. So by the time a command has
//! its reply, every event that came before the reply is in the state.

use std::sync::{Arc, LazyLock, Weak};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::channel::Channel;
use super::context::Contexts;
use super::error::BrowserError;
use super::events;
use super::socket::Socket;

pub struct Connection {
    pub channel: Channel,
    pub contexts: Mutex<Contexts>,
}

impl Connection {
    pub fn start(socket: Socket) -> Arc<Self> {
        let connection = Arc::new(Self {
            channel: Channel::new(socket.outgoing),
            contexts: Mutex::default(),
        });
        tokio::spawn(listen(Arc::downgrade(&connection), socket.incoming));
        connection
    }

    fn receive(&self, message: &[u8]) {
        // What is not JSON, such as a WebSocket's ping, is neither a reply nor an event.
        let Ok(message) = parse(message) else {
            return;
        };
        match message["id"].as_u64() {
            Some(id) => self.channel.deliver(id, message),
            None => events::handle(&mut self.contexts.lock(), &self.channel, &message),
        }
    }

    fn close(&self) {
        self.channel.close();
        for context in self.contexts.lock().values_mut() {
            context.lost = Some(BrowserError::connection_closed());
            context.signal_activity();
            context.signal_traffic();
        }
    }
}

/// The reference is weak, so that dropping the browser and its tabs closes the connection.
async fn listen(connection: Weak<Connection>, mut incoming: BoxStream<'static, Vec<u8>>) {
    while let Some(message) = incoming.next().await {
        match connection.upgrade() {
            Some(connection) => connection.receive(&message),
            None => return,
        }
    }
    if let Some(connection) = connection.upgrade() {
        connection.close();
    }
}

fn parse(message: &[u8]) -> serde_json::Result<Value> {
    // The tree of a page is deeper than the parser allows. The browser has a limit of its own.
    let read = |json: &[u8]| {
        let mut parser = serde_json::Deserializer::from_slice(json);
        parser.disable_recursion_limit();
        Value::deserialize(&mut parser)
    };
    read(message).or_else(|_| read(&replace_lone_surrogates(message)))
}

/// A JavaScript string may hold half of a UTF-16 pair, as when it is cut inside an emoji. The
/// browser escapes the half, which a Rust string cannot hold, so it becomes U+FFFD.
fn replace_lone_surrogates(json: &[u8]) -> Vec<u8> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        // The first two are matched only so that no part of them is taken for the third.
        let backslash = r"\\\\";
        let pair = r"\\ud[89ab]..\\ud[c-f]..";
        let lone = r"\\ud[89a-f]..";
        Regex::new(&format!("(?i-u){backslash}|{pair}|(?<lone>{lone})"))
            .expect("the pattern is a valid regex")
    });
    let replacement = |escape: &Captures| match escape.name("lone") {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    };
    ESCAPES.replace_all(json, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let message = br#""\ud83d \ud83d\ude00 \uDE00 \\ud83d""#;
        let parsed = parse(message).expect("the repaired message is JSON");
        assert_eq!(parsed, "\u{fffd} \u{1f600} \u{fffd} \\ud83d");
    }
}
