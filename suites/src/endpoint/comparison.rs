//! Hands each difference between the two sides of a gateway to the check for its topic.

use std::sync::Arc;

use loopproof_client::{Exchange, Purpose};
use loopproof_reports::{self as reports, Finding};
use loopproof_runner::{CheckId, Log, Observation, Origin, Seen};
use loopproof_wire::diff::{Class, Difference, Direction, Topic};

use crate::ids::check_for;

/// The first difference explains the others. The request comes before its reply, and a call that
/// the reply lost comes before whatever took its place.
pub fn in_order_of_cause(exchange: &Exchange) -> Vec<&Difference> {
    let mut in_order: Vec<&Difference> = exchange.differences.iter().collect();
    // What becomes of a reply that the upstream spoiled on purpose has checks of its own.
    if exchange.purpose == Purpose::UpstreamFails {
        in_order.retain(|difference| {
            difference.direction == Direction::Request && difference.topic != Topic::Rejection
        });
    }
    in_order.sort_by_key(|difference| {
        let is_lost_call = difference.direction == Direction::Reply
            && difference.topic == Topic::Call
            && difference.class == Class::Lost;
        (!difference.came_before_the_reply(), !is_lost_call)
    });
    in_order
}

pub fn report_differences(exchange: &Arc<Exchange>, log: &Log) {
    let mut by_check: Vec<(CheckId, Vec<&Difference>)> = Vec::new();
    for difference in in_order_of_cause(exchange) {
        let check = check_for(difference.topic);
        match by_check.iter_mut().find(|(known, _)| *known == check) {
            Some((_, differences)) => differences.push(difference),
            None => by_check.push((check, vec![difference])),
        }
    }
    for (check, mut differences) in by_check {
        differences.sort_by_key(|difference| !difference.is_serious());
        let Some(worst) = differences.first() else {
            continue;
        };
        let seen = if worst.is_serious() {
            Seen::Violated
        } else {
            Seen::Deviated
        };
        let summary = format!(
            "{} was {} in the {}",
            worst.path, worst.class, worst.direction
        );
        let findings = differences.iter().copied().map(finding).collect();
        let observation = Observation::new(seen, summary).with_findings(findings);
        log.observe(check, origin(&differences), observation.shown_by(exchange));
    }
}

fn origin(differences: &[&Difference]) -> Origin {
    // A refusal upstream is a symptom, which another difference may explain.
    if differences
        .iter()
        .all(|difference| difference.topic == Topic::Rejection)
    {
        return Origin::Exchange;
    }
    let derails = differences.iter().any(|difference| difference.can_derail());
    Origin::Difference { derails }
}

pub fn finding(difference: &Difference) -> Finding {
    let direction = match difference.direction {
        Direction::Request => reports::Direction::Request,
        Direction::Reply => reports::Direction::Reply,
    };
    let class = match difference.class {
        Class::Lost => reports::Class::Lost,
        Class::Moved => reports::Class::Moved,
        Class::Rewritten => reports::Class::Rewritten,
        Class::Added => reports::Class::Added,
        Class::Rejected => reports::Class::Rejected,
    };
    Finding {
        path: difference.path.to_string(),
        sent: difference.sent.clone(),
        arrived: difference.arrived.clone(),
        direction: Some(direction),
        class: Some(class),
        ..Finding::default()
    }
}
