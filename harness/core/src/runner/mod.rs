//! Runs probes, judges their transcripts and makes the record: probe → transcript → checks → run record.

mod blame;
mod door;
mod evidence;
mod outcome;
mod plan;
mod session;
mod suite;
mod tally;

use std::sync::Arc;

pub use evidence::Evidence;
use futures_util::future::join_all;
use loopproof_reports::{RunKind, Target, Verdict};
pub use outcome::{Kind, Outcome};
pub use plan::{Plan, Selection, Settings};
pub use session::{Session, Transcript};
pub use suite::{Check, Grade, Modes, Probe, Stage, Suite};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::door::Door;
use crate::client::Link;
use crate::dialect::Dialect;
use crate::meter::Purse;

/// An endpoint to run a suite against. `E` is whatever else the suite's probes need.
pub struct Subject<E> {
    pub name: String,
    pub link: Link,
    pub way: RunKind,
    /// Empty for every dialect that the endpoint offers.
    pub dialects: Vec<Dialect>,
    pub reference: bool,
    pub environment: Arc<E>,
    /// The command that runs this subject, to which a dialect and a filter can be added.
    pub command: String,
}

impl<E> Subject<E> {
    pub fn doors(&self) -> &[Dialect] {
        if self.dialects.is_empty() {
            Dialect::ALL
        } else {
            &self.dialects
        }
    }
}

pub enum Progress {
    /// A probe has been judged in one mode; `problems` are the checks that did not hold.
    Probed {
        door: String,
        probe: String,
        problems: Vec<(Verdict, String)>,
    },
    DoorDone {
        door: String,
        requests: u64,
    },
    /// Something that the user should know at once.
    Notice(String),
}

pub struct Runner<E> {
    pub suite: Suite<E>,
    pub settings: Settings,
    pub evidence: Evidence,
    pub progress: Box<dyn Fn(Progress) + Send + Sync>,
    pub interrupt: CancellationToken,
}

impl<E: Send + Sync + 'static> Runner<E> {
    /// One record for each subject and dialect. After an interrupt, what is unfinished is inconclusive.
    pub async fn run(self, subjects: Vec<Subject<E>>) -> Vec<Target> {
        let runner = Arc::new(self);
        let jobs = Arc::new(Semaphore::new(runner.settings.jobs.max(1)));
        let doors_of = |subject: Subject<E>| -> Vec<Arc<Door<E>>> {
            let (purse, subject) = (
                Purse::new(runner.settings.most_tokens(subject.way)),
                Arc::new(subject),
            );
            subject
                .doors()
                .iter()
                .map(|dialect| {
                    Arc::new(Door::new(
                        runner.clone(),
                        subject.clone(),
                        *dialect,
                        purse.clone(),
                    ))
                })
                .collect()
        };
        let endpoints: Vec<Vec<Arc<Door<E>>>> = subjects.into_iter().map(doors_of).collect();
        let all = join_all(endpoints.iter().map(|doors| run_stages(doors, &jobs)));
        runner.interrupt.run_until_cancelled(all).await;
        blame::records(&endpoints)
    }
}

/// A stage ends on all of an endpoint's doors before the next begins, since a gateway may bench a
/// model for all of them after one error.
async fn run_stages<E: Send + Sync + 'static>(doors: &[Arc<Door<E>>], jobs: &Arc<Semaphore>) {
    for stage in Stage::ALL {
        let (mut running, mut taken) = (JoinSet::new(), Vec::new());
        for door in doors {
            for batch in door.batches(*stage, &mut taken) {
                let (door, jobs) = (door.clone(), jobs.clone());
                running.spawn(async move {
                    // All doors knock at once, so that a dead endpoint costs one deadline.
                    let _place = if *stage == Stage::Entrance {
                        None
                    } else {
                        jobs.acquire().await.ok()
                    };
                    for job in batch {
                        door.sample(job).await;
                    }
                });
            }
        }
        // A probe that panics leaves its checks pending, and so inconclusive.
        while running.join_next().await.is_some() {}
        let notices: Option<Vec<String>> = doors
            .iter()
            .map(|door| door.state.lock().notice.take())
            .collect();
        if let (Some(door), Some(notice)) =
            (doors.first(), notices.and_then(|mut notices| notices.pop()))
        {
            (door.runner.progress)(Progress::Notice(notice));
        }
    }
    doors.iter().for_each(|door| door.announce_done());
}
