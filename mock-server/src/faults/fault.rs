//! What a fault is made of.

use serde_json::Value;

use super::passing::Passing;
use crate::http::Outgoing;
use crate::route::Dialect::{self, Chat, GenerateContent, Interactions, Responses};

pub(super) const ALL: &[Dialect] = Dialect::ALL;
pub(super) const NATIVE: &[Dialect] = &[Interactions, GenerateContent];
pub(super) const OPENAI: &[Dialect] = &[Chat, Responses];
/// The dialects that keep a conversation on the server.
pub(super) const STORING: &[Dialect] = &[Interactions, Responses];

/// One way in which an endpoint can differ from the correct mock.
#[derive(Debug)]
pub struct Fault {
    pub name: &'static str,
    /// The dialects on which it has an effect.
    pub dialects: &'static [Dialect],
    /// What it does, in one line.
    pub about: &'static str,
    pub(super) effects: &'static [Effect],
}

/// A function, and the point at which the layer calls it.
#[derive(Debug)]
pub(super) enum Effect {
    /// Changes the request.
    Request(fn(&mut Passing)),
    /// Changes the request's JSON body.
    RequestBody(fn(&mut Value)),
    /// May answer in the upstream's place.
    Intercept(fn(&Passing) -> Option<Outgoing>),
    /// Changes a successful reply, or each event of a stream.
    Reply(fn(&mut Value)),
    /// Changes each event of a stream, and leaves plain replies alone.
    Event(fn(&mut Value)),
    /// Changes the response as a whole.
    Response(fn(&Passing, Outgoing) -> Outgoing),
    /// Decides from the response whether to send the request once more.
    Resend(fn(&Outgoing) -> bool),
}
