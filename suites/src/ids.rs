//! The ids of the checks that others rest on or point to.

pub const ANSWERS: &str = "entry/model/answers";
pub const STATUS_KEPT: &str = "entry/errors/status-kept";
pub const BODY_SIZE: &str = "entry/limits/body-size";
pub const YIELDS_ACTION: &str = "protocol/tool/yields-action";
pub const ON_TARGET: &str = "protocol/action/on-target";
pub const CONTINUES: &str = "protocol/result/conversation-continues";
pub const DECISION: &str = "protocol/safety/decision-reaches-client";
pub const ACKNOWLEDGEMENT: &str = "protocol/safety/ack-reaches-model";
pub const SIGNATURE: &str = "protocol/state/signature-survives";
pub const CHAIN: &str = "protocol/state/chain-holds";
pub const STREAM_FORM: &str = "protocol/stream/well-formed";

pub const NEEDS_MODEL: &[&str] = &[ANSWERS];
pub const NEEDS_TOOL: &[&str] = &[ANSWERS, YIELDS_ACTION];
