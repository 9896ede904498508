//! Takes groups of subjects through the stages. A group is the dialects of one endpoint.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::evidence::Evidence;
use crate::sample::{Job, Sample};
use crate::settings::Settings;
use crate::subject::Subject;
use crate::suite::{Stage, Suite};
use crate::verdict::Policy;
use crate::work::{Progress, Work};

pub struct Runner<S: Subject> {
    pub suite: Arc<Suite<S>>,
    pub settings: Settings,
    pub evidence: Evidence,
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
    pub interrupt: CancellationToken,
}

impl<S: Subject> Runner<S> {
    /// Returns each subject's samples, group by group.
    pub async fn run(&self, groups: &[Vec<Arc<S>>]) -> Vec<Vec<Vec<Sample>>> {
        let places = Arc::new(Semaphore::new(self.settings.jobs.max(1)));
        let works: Vec<Vec<Arc<Work<S>>>> =
            groups.iter().map(|group| self.prepare(group)).collect();
        let all = join_all(works.iter().map(|group| self.run_group(group, &places)));
        self.interrupt.run_until_cancelled(all).await;

        let mut samples = Vec::new();
        for group in works {
            samples.push(group.iter().map(|work| work.finish()).collect());
        }
        samples
    }

    /// What the user's settings mean for `decide`.
    pub fn policy(&self) -> Policy {
        let ids = self.suite.checks().map(|check| check.id);
        Policy {
            is_repeated: self.settings.repeat > 1,
            is_not_offered: false,
            left_out: ids
                .filter(|id| !self.settings.selection.includes(*id))
                .collect(),
        }
    }

    fn prepare(&self, group: &[Arc<S>]) -> Vec<Arc<Work<S>>> {
        let mut works = Vec::new();
        for subject in group {
            let work = Work::new(
                self.suite.clone(),
                &self.settings,
                &self.evidence,
                subject.clone(),
            );
            works.push(Arc::new(work));
        }
        works
    }

    async fn run_group(&self, group: &[Arc<Work<S>>], places: &Arc<Semaphore>) {
        for stage in Stage::ALL {
            self.run_stage(*stage, group, places).await;
            let notices: Vec<String> = group
                .iter()
                .filter_map(|work| work.subject.take_notice())
                .collect();
            if notices.len() == group.len()
                && let Some(notice) = notices.into_iter().next()
            {
                (self.progress)(Progress::Notice(notice));
            }
        }
        for work in group {
            (self.progress)(Progress::SubjectDone {
                subject: work.subject.label(),
                requests: work.subject.requests(),
            });
        }
    }

    async fn run_stage(&self, stage: Stage, group: &[Arc<Work<S>>], places: &Arc<Semaphore>) {
        let mut claimed = HashSet::new();
        let mut running = JoinSet::new();
        for work in group {
            for batch in batches(stage, work.jobs(stage, &mut claimed)) {
                // Every dialect is tried at once, so that a dead endpoint costs one deadline.
                let place = match stage {
                    Stage::Entrance => None,
                    _ => Some(places.clone().acquire_owned().await),
                };
                let work = work.clone();
                let progress = self.progress.clone();
                running.spawn(async move {
                    for job in batch {
                        progress(work.run_series(job).await);
                    }
                    drop(place);
                });
            }
        }
        // A probe that panics has printed why, and leaves its checks unproven.
        while running.join_next().await.is_some() {}
    }
}

/// The batches may run side by side, and the jobs of one batch run in turn.
fn batches(stage: Stage, jobs: Vec<Job>) -> Vec<Vec<Job>> {
    if stage == Stage::Main || jobs.is_empty() {
        return jobs.into_iter().map(|job| vec![job]).collect();
    }
    vec![jobs]
}
