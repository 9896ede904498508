//! One connection to a browser: its commands, and the state that its events keep up to date.
//!
//! One task handles all messages in the order in which they arrive. So by the time a command has
//! its reply, every event that came before the reply is in the state.

use std::sync::{Arc, Weak};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;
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
        let Ok(message) = serde_json::from_slice::<Value>(message) else {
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
