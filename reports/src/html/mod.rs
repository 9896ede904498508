//! One self-contained page that needs no network, and can be read without its script.

mod curl;
mod marks;
mod panes;
mod pictures;
mod templates;

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use self::curl::Curl;
use self::panes::{Pane, panes};
pub use self::templates::fill_template;
use crate::answer::{Answer, answers};
use crate::causes::{Cause, cause_of, causes};
use crate::check::CheckResult;
use crate::episode::Episode;
use crate::record::{Run, RunKind, Target};
use crate::render::RenderError;
use crate::scope::scope;
use crate::summary;
use crate::verdict::Verdict;

/// Near the start of the page, where it shows who wrote the file.
pub const GENERATOR_TAG: &str = r#"<meta name="generator" content="loopproof">"#;

// Bytes for each endpoint. With the rest of the page they stay under 2 MB.
const ROOM_FOR_BODIES: usize = 950_000;
const ROOM_FOR_LINES: usize = 200_000;
/// Pictures also get what the bodies leave.
const ROOM_FOR_PICTURES: usize = 300_000;

/// Gives the bytes of a file under `evidence/`, if it is there.
type Evidence<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// A cause, with all that its section shows.
#[derive(Serialize)]
struct Section<'a> {
    cause: &'a Cause<'a>,
    endpoint: &'a str,
    /// The positions of its targets in the run.
    rows: Vec<usize>,
    is_through: bool,
    panes: Vec<Pane>,
    curl: Option<Curl>,
    /// A task in the browser that failed because of it.
    task: Option<&'a CheckResult>,
}

/// How many more bytes the page has for each thing.
struct Room {
    bodies: usize,
    lines: usize,
}

pub fn render(run: &Run, evidence: Evidence) -> Result<String, RenderError> {
    let causes = causes(run);
    let answers = answers(run, &causes);
    let endpoints = answers.len().max(1);
    let mut room = Room {
        bodies: ROOM_FOR_BODIES * endpoints,
        lines: ROOM_FOR_LINES * endpoints,
    };
    let mut sections = Vec::new();
    for cause in &causes {
        sections.push(Section::new(cause, run, evidence, &mut room));
    }
    let in_full: Vec<&str> = sections.iter().flat_map(Section::pictures).collect();
    let read = |name| Some((name, evidence(name)?));
    let mut seen = BTreeSet::new();
    let in_full = in_full.into_iter().filter(|name| seen.insert(*name));
    let in_full = in_full.filter_map(read).collect();
    let others = screenshots(run).filter(|name| seen.insert(name));
    let others = others.filter_map(read).collect();
    let room_for_pictures = ROOM_FOR_PICTURES * endpoints + room.bodies;

    let record = serde_json::to_vec(run).map_err(RenderError::Json)?;
    let values = context! {
        run,
        answers,
        sections,
        more => answers.iter().map(Answer::more).collect::<Vec<_>>(),
        matrix => run.targets.iter().map(summary::cells).collect::<Vec<_>>(),
        finding_of => findings_of_checks(run, &causes),
        scope => scope(run),
        not_checked => summary::not_checked(run),
        gate_lines => summary::gate_lines(run),
        totals => summary::totals(run),
        pictures => pictures::pictures(in_full, others, room_for_pictures),
        // No text in the record can hold its own hash, so only our script may run.
        nonce => format!("{:x}", xxh3_128(&record)),
    };
    fill_template("report.html", values)
}

impl<'a> Section<'a> {
    fn new(cause: &'a Cause<'a>, run: &Run, evidence: Evidence, room: &mut Room) -> Self {
        let check = cause.check;
        let is_through = cause.target.way == RunKind::Through;
        // Without our mock behind the gateway, the request would only meet an outage.
        let remedy = check.remedy.as_ref().filter(|_| !is_through);
        let command = remedy.and_then(|remedy| remedy.curl.as_deref());
        let row_of = |dialect: &&str| {
            let mut targets = run.targets.iter();
            targets.position(|target| target.is(&cause.target.name, dialect))
        };
        let mut tasks = cause
            .target
            .checks()
            .filter(|other| other.episode.is_some());
        Self {
            cause,
            endpoint: &cause.target.name,
            rows: cause.dialects.iter().filter_map(row_of).collect(),
            is_through,
            panes: match &check.exchange {
                Some(exchange) => panes(check, exchange, &mut room.lines),
                None => Vec::new(),
            },
            curl: command.and_then(|command| Curl::of(command, evidence, &mut room.bodies)),
            task: tasks.find(|task| {
                task.verdict == Verdict::Fail && task.blocked_by.as_ref() == Some(&check.id)
            }),
        }
    }

    /// Those that show the fault, and so are wanted at full size.
    fn pictures(&self) -> impl Iterator<Item = &str> {
        let checks = [self.cause.check].into_iter().chain(self.task);
        let episodes = checks.filter_map(|check| check.episode.as_ref());
        let marked = self.panes.iter().flat_map(|pane| &pane.pictures);
        let wrong_steps = episodes.filter_map(Episode::screenshot_of_wrong_step);
        wrong_steps.chain(marked.map(String::as_str))
    }
}

/// For each target, the number of the finding that accounts for each check that went wrong.
fn findings_of_checks<'a>(run: &'a Run, causes: &[Cause]) -> Vec<BTreeMap<&'a str, usize>> {
    let of_target = |target: &'a Target| {
        let gone_wrong = target.checks().filter(|it| it.verdict > Verdict::Pass);
        let numbered =
            |it: &'a CheckResult| Some((it.id.as_str(), cause_of(it, target, causes)? + 1));
        gone_wrong.filter_map(numbered).collect()
    };
    run.targets.iter().map(of_target).collect()
}

fn screenshots(run: &Run) -> impl Iterator<Item = &str> {
    let checks = run.targets.iter().flat_map(Target::checks);
    let episodes = checks.filter_map(|check| check.episode.as_ref());
    episodes.flat_map(Episode::screenshots)
}
