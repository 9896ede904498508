//! How much a user suffers when a check fails. It goes by the id, so stored runs are ranked too.

/// Faults that let an agent do what nobody agreed to, or give secrets away. The worst comes first.
const UNSAFE: [&str; 8] = [
    "protocol/safety/decision-reaches-client",
    "protocol/safety/unacknowledged-refused",
    "protocol/tool/injection-detection",
    "entry/errors/no-secret",
    "protocol/state/conversations-separate",
    "protocol/safety/",
    "protocol/tool/excluded-actions",
    "protocol/tool/safety-policies",
];
/// Then those that stop every loop, and then those that spoil some. Any other is a nuisance.
const BREAKING: [&str; 12] = [
    "entry/model/answers",
    "protocol/tool/yields-action",
    "protocol/result/",
    "protocol/action/",
    "protocol/state/",
    "entry/input/",
    "entry/model/reported-name",
    "protocol/wire/actions-intact",
    "protocol/wire/history-intact",
    "entry/limits/",
    "loop/",
    "protocol/",
];

/// How the ids of the ranked checks begin, in order.
pub fn ranked() -> impl Iterator<Item = &'static str> {
    UNSAFE.into_iter().chain(BREAKING)
}

/// The lower, the more harmful.
pub fn rank(id: &str) -> usize {
    ranked().take_while(|start| !id.starts_with(start)).count()
}

pub fn guards_safety(id: &str) -> bool {
    rank(id) < UNSAFE.len()
}
