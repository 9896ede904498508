//! The execution loop: it turns a model's suggestions into actions in a browser, safely.
//!
//! - [`guard`] decides what a suggested action may become.
//! - [`browser`] performs only what the guard or an approver has cleared.
//! - [`agent`] is the loop that joins the two to a model.
//! - [`props`] has the property tests of the guard, the budgets and the approvals.
//!
//! The types of conversations are in [`wire`], and [`client`] sends them to an endpoint.

pub mod agent;
pub mod browser;
pub mod guard;
pub mod props;

pub use {loopproof_client as client, loopproof_wire as wire};
