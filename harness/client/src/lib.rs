//! Sends conversations to an endpoint, and records each HTTP attempt as an [`Exchange`].
//!
//! Sending is: the budget, the pacer, the upstream's lock, the deadline, HTTP. What comes back is
//! decoded and, when both sides of a gateway are seen, compared. Nothing here judges.

mod address;
mod budget;
mod connection;
mod endpoint;
mod exchange;
mod failure;
pub mod http;
mod leak;
pub mod network_error;
mod pacer;
mod pairing;
mod route;
pub mod secret;
mod send;
mod trust;

pub use address::{Address, BadAddress};
pub use budget::{Retry, Spent};
pub use connection::{Connection, SetupError};
pub use endpoint::Endpoint;
pub use exchange::{Arrival, Credential, Exchange, Purpose};
pub use failure::{Failure, Withheld};
pub use leak::Leak;
pub use pacer::{Pace, Pacer, Waiting};
pub use pairing::Upstream;
pub use route::{Pins, Route};
pub use send::{Client, SendOptions};
pub use trust::{BadTrust, Trust};
