//! Tells the user what a run is waiting for, and about how long it has left.

use std::sync::Arc;
use std::time::Duration;

use loopproof_client::Waiting;
use loopproof_reports::text::count;
use loopproof_runner::{Plan, Progress, Runner, Subject};
use tokio::time::Instant;

use crate::endpoint::EndpointSubject;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const SHORTEST_WAIT_TOLD: Duration = Duration::from_secs(2);

/// Never ends. Each group holds the dialects of one target.
pub async fn tell_of_waits(
    runner: &Runner<EndpointSubject>,
    groups: &[Vec<Arc<EndpointSubject>>],
) -> std::convert::Infallible {
    let mut told_until = vec![None; groups.len()];
    loop {
        tokio::time::sleep(LOOK_INTERVAL).await;
        for (group, told_until) in groups.iter().zip(&mut told_until) {
            let Some(setup) = group.first().map(|subject| &subject.setup) else {
                continue;
            };
            let Some(waiting) = setup.connection.pacer.waiting() else {
                continue;
            };
            let is_news = told_until.is_none_or(|told| waiting.until > told + SHORTEST_WAIT_TOLD);
            if is_news && waiting.until > Instant::now() + SHORTEST_WAIT_TOLD {
                *told_until = Some(waiting.until);
                let words = in_words(waiting, requests_left(runner, group));
                (runner.progress)(Progress::Waiting(format!("{}: {words}", setup.name)));
            }
        }
    }
}

fn requests_left(runner: &Runner<EndpointSubject>, group: &[Arc<EndpointSubject>]) -> u64 {
    let mut left = 0;
    for subject in group.iter().filter(|subject| subject.is_offered()) {
        let plan = Plan::of(&runner.suite, &runner.settings, &**subject);
        left += plan.requests.saturating_sub(subject.spent().budgeted());
    }
    left
}

fn in_words(waiting: Waiting, requests_left: u64) -> String {
    let seconds = (waiting.until - Instant::now()).as_secs();
    let Some(per_minute) = waiting.per_minute else {
        return format!("waiting {seconds} s for the rate limit");
    };
    let minutes = requests_left.div_ceil(per_minute as u64).max(1);
    let requests = count(per_minute, "request");
    format!(
        "waiting {seconds} s for the rate limit of about {requests} a minute; \
         about {minutes} min left"
    )
}
