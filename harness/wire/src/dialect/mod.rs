//! The wire formats. Each has a folder, and only that folder knows its field names.

mod capabilities;
mod chat;
mod codec;
mod declarations;
mod decoding;
mod encoding;
mod endings;
mod generate_content;
mod interactions;
mod list;
mod openai;
mod own_fields;
mod received;
mod responses;
pub mod sse;

pub use capabilities::{Auth, Capabilities, Chaining, Paging, Thinking};
pub use codec::{DecodeError, StreamShape, WireRequest};
pub use encoding::{Encoding, Mode, ResultForm, Spelling};
pub use list::Dialect;
pub use received::{ReadError, Received, read_error};
