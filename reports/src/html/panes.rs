//! A finding's request and reply, as the page shows them.

use serde::Serialize;

use super::marks::{Body, Line, Role};
use crate::check::{CheckResult, Direction, Finding};
use crate::exchange::Exchange;

/// Lines this near a mark are in view.
const CONTEXT_LINES: usize = 5;
/// A body without a mark is in view up to here.
const OPENING_LINES: usize = 12;
/// Fewer lines are not worth a fold.
const SHORTEST_FOLD: usize = 6;

/// One body.
#[derive(Serialize)]
pub struct Pane {
    title: &'static str,
    /// The address of a request, or the status of a reply.
    head: String,
    is_head_marked: bool,
    stretches: Vec<Stretch>,
    /// The files of the pictures that are marked.
    pub pictures: Vec<String>,
}

#[derive(Serialize)]
struct Stretch {
    is_folded: bool,
    length: usize,
    /// Empty if the page had no room for a folded stretch.
    lines: Vec<Line>,
}

/// The request beside its reply. With both sides in view: each as it was sent, beside how it arrived.
/// `room` is how many more bytes the page has for folded lines.
pub fn panes(check: &CheckResult, exchange: &Exchange, room: &mut usize) -> Vec<Pane> {
    let mut request = Body::of_json(&exchange.request);
    let mut reply = Body::of_text(exchange.response.as_deref().unwrap_or(""));
    let arrival = exchange.upstream.last();
    let mut arrived = arrival.map(|arrival| Body::of_json(&arrival.request));
    let mut said = arrival.map(|arrival| Body::of_json(&arrival.response));
    for finding in check
        .findings
        .iter()
        .filter(|it| is_shown_by_exchange(it, check))
    {
        let (source, result) = match finding.direction {
            Some(Direction::Request) => (Some(&mut request), arrived.as_mut()),
            Some(Direction::Reply) => (said.as_mut(), Some(&mut reply)),
            None => (Some(&mut request), Some(&mut reply)),
        };
        for (body, role) in [(source, Role::Source), (result, Role::Result)] {
            if let Some(body) = body {
                body.mark(finding, role);
            }
        }
    }
    let is_about_status = is_about_status(check);
    if is_about_status && exchange.status != Some(200) {
        reply.mark_message();
    }
    if !is_about_status {
        reply.mark_by_words(&check.summary);
    }

    let status = match (exchange.status, &exchange.failure) {
        (Some(status), _) => format!("HTTP {status}"),
        (None, failure) => failure.clone().unwrap_or_default(),
    };
    let url = &exchange.url;
    let mut panes = Vec::new();
    let reply_title = match (arrival, arrived, said) {
        (Some(arrival), Some(arrived), Some(said)) => {
            let status = format!("HTTP {}", arrival.status);
            panes.push(Pane::new("Request, as it was sent", url, request, room));
            panes.push(Pane::new(
                "Request, as it arrived",
                &arrival.path,
                arrived,
                room,
            ));
            panes.push(Pane::new("Reply, as it was sent", &status, said, room));
            "Reply, as it arrived"
        }
        _ => {
            panes.push(Pane::new("Request", url, request, room));
            "Reply"
        }
    };
    panes.push(Pane {
        is_head_marked: is_about_status,
        ..Pane::new(reply_title, &status, reply, room)
    });
    panes
}

/// A check keeps one exchange, so of several causes it shows only the first.
fn is_shown_by_exchange(finding: &Finding, check: &CheckResult) -> bool {
    finding.trigger.is_none() || check.findings.first() == Some(finding)
}

fn is_about_status(check: &CheckResult) -> bool {
    let mut findings = check.findings.iter();
    check.summary.contains("HTTP ")
        || findings.any(|it| it.path == "status" || it.arrived.starts_with("HTTP "))
}

impl Pane {
    fn new(title: &'static str, head: &str, body: Body, room: &mut usize) -> Self {
        Self {
            title,
            head: head.to_owned(),
            is_head_marked: false,
            pictures: body.marked_pictures(),
            stretches: fold(body.0, room),
        }
    }
}

fn fold(lines: Vec<Line>, room: &mut usize) -> Vec<Stretch> {
    let mut in_view = vec![false; lines.len()];
    for (position, _) in lines.iter().enumerate().filter(|(_, it)| it.is_marked) {
        let end = (position + CONTEXT_LINES + 1).min(lines.len());
        in_view[position.saturating_sub(CONTEXT_LINES)..end].fill(true);
    }
    if !in_view.contains(&true) {
        in_view[..OPENING_LINES.min(lines.len())].fill(true);
    }
    let mut lines = lines.into_iter();
    let mut stretches = Vec::new();
    for run in in_view.chunk_by(|first, second| first == second) {
        let mut stretch = Stretch {
            is_folded: !run[0] && run.len() >= SHORTEST_FOLD,
            length: run.len(),
            lines: lines.by_ref().take(run.len()).collect(),
        };
        // Escaping makes text about twice as long.
        let bytes: usize = stretch.lines.iter().map(|line| line.text.len() * 2).sum();
        match room.checked_sub(bytes) {
            Some(left) => *room = left,
            None if stretch.is_folded => stretch.lines.clear(),
            None => *room = 0,
        }
        stretches.push(stretch);
    }
    stretches
}
