//! The token counts of replies.

use loopproof_client::{Exchange, Purpose};
use loopproof_reports::Skip;
use loopproof_runner::{Check, CheckId, Grade, Observation, Probe};

use super::both_ways::BothWays;
use super::greeting::Greeting;
use crate::endpoint::Builder;
use crate::ids;

/// The greeting holds about 20 tokens.
const MOST_GREETING_TOKENS: u64 = 200;
const ADDS_UP: &str = "input and output add up to the total";

const NOTHING_ADDED: Check = Check {
    id: CheckId::new("entry/input/nothing-added"),
    grade: Grade::Ours,
    requirement: "A short prompt counts as a short prompt.",
    impact: "The model follows instructions that you did not write, \
        or you pay for tokens that you did not send.",
    advice: "Send the caller's prompt alone, and report the upstream's counts.",
};

const USAGE: Check = Check {
    id: ids::USAGE,
    grade: Grade::Traffic,
    requirement: "Every reply reports its tokens, and the parts add up to the total.",
    impact: "Bills and token budgets are wrong.",
    advice: "Pass the upstream's counts on, thinking included, in streams too.",
};

pub fn add_to(suite: &mut Builder, greeting: &Probe<Greeting>, both_ways: &Probe<BothWays>) {
    suite.check(NOTHING_ADDED).on(greeting, nothing_added);
    suite
        .check(USAGE)
        .on(greeting, |greeting| {
            greeting.if_answered(|_| adds_up(&greeting.exchange))
        })
        .on(both_ways, adds_up_in_a_stream)
        .on_every_exchange(wrong_usage);
}

fn nothing_added(greeting: &Greeting) -> Observation {
    greeting.if_answered(|reply| {
        if greeting.tool_is_required {
            return Observation::skipped(
                Skip::NotApplicable,
                "the tool's own tokens hide the prompt's",
            );
        }
        let Some(usage) = reply.usage else {
            return Observation::skipped(Skip::NotApplicable, "the endpoint reports no tokens");
        };
        if usage.input > MOST_GREETING_TOKENS {
            return Observation::violated("a one-line prompt was counted as a long one").at(
                "input tokens",
                format!("at most {MOST_GREETING_TOKENS}"),
                usage.input,
            );
        }
        Observation::held(format!("one line counted as {} tokens", usage.input))
    })
}

fn adds_up(exchange: &Exchange) -> Observation {
    wrong_usage(exchange).unwrap_or_else(|| Observation::held(ADDS_UP))
}

/// A stream that fails is for the checks of streams to report.
fn adds_up_in_a_stream(probe: &BothWays) -> Observation {
    match probe.streamed.last() {
        Some(exchange) if exchange.reply.is_ok() => adds_up(exchange).shown_by(exchange),
        _ => Observation::nothing(),
    }
}

fn wrong_usage(exchange: &Exchange) -> Option<Observation> {
    let reply = exchange.ok()?;
    // Google gives no counts with some empty replies, and a failed upstream gave none to pass on.
    if reply.turn.parts.is_empty() || exchange.purpose == Purpose::UpstreamFails {
        return None;
    }
    let Some(usage) = reply.usage else {
        let summary = format!("a reply ({}) reports no tokens", exchange.route.mode());
        return Some(Observation::violated(summary).at("usage", "counts", "absent"));
    };
    let parts = usage.input.saturating_add(usage.output);
    let adds_up = if exchange.route.dialect.capabilities().has_exact_usage {
        usage.total == parts
    } else {
        usage.total >= parts
    };
    if usage.input > 0 && adds_up {
        return None;
    }
    let actual = format!(
        "{} in, {} out, {} in all",
        usage.input, usage.output, usage.total
    );
    Some(Observation::violated("the token counts do not add up").at(
        "usage",
        "input + output = total",
        actual,
    ))
}
