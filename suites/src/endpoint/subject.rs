//! One endpoint in one dialect, as the runner sees it.

use std::sync::Arc;

use fastrand::Rng;
use loopproof_client::{Client, Purpose, Spent};
use loopproof_runner::{
    CheckId, Exemption, Job, Log, Settings, SideEffects, Subject, SuiteBuilder,
};
use loopproof_wire::dialect::{Dialect, Mode};
use parking_lot::{Mutex, MutexGuard};

use super::blocks::BlockedResults;
use super::known::{Known, Need};
use super::session::Session;
use super::setup::Setup;
use super::symptoms::Reported;

/// What each family of checks adds itself to.
pub type Builder = SuiteBuilder<EndpointSubject>;

pub struct EndpointSubject {
    pub setup: Arc<Setup>,
    pub dialect: Dialect,
    client: Client,
    known: Mutex<Known>,
    reported: Arc<Mutex<Reported>>,
    blocked_results: Arc<Mutex<BlockedResults>>,
}

impl EndpointSubject {
    pub fn new(setup: Arc<Setup>, dialect: Dialect, settings: &Settings) -> Self {
        let most_requests = settings.most_requests(setup.is_live());
        Self {
            client: Client::new(setup.connection.clone(), most_requests),
            known: Mutex::new(Known::before_run(setup.endpoint(), dialect, setup.kind)),
            reported: Arc::default(),
            blocked_results: Arc::default(),
            setup,
            dialect,
        }
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub fn spent(&self) -> Spent {
        self.client.spent()
    }
}

impl Subject for EndpointSubject {
    type Session = Session;
    type Need = Need;

    fn label(&self) -> String {
        format!("{} {}", self.setup.name, self.dialect)
    }

    fn lacks(&self, need: Need) -> Option<Exemption> {
        self.known().lacks(need)
    }

    fn session(&self, job: Job, seed: u64, log: Log) -> Session {
        let known = self.known().clone();
        Session {
            route: known.route.changed(|encoding| encoding.mode = job.mode),
            purpose: Purpose::Graded,
            known,
            setup: self.setup.clone(),
            rng: Rng::with_seed(seed),
            job,
            log,
            client: self.client.clone(),
            reported: self.reported.clone(),
            blocked_results: self.blocked_results.clone(),
        }
    }

    fn requests(&self) -> u64 {
        self.spent().requests
    }

    fn rerun(&self, only: &[CheckId]) -> String {
        self.setup.rerun(self.dialect, only)
    }

    fn modes(&self) -> Vec<Mode> {
        self.known().route.modes()
    }

    fn is_live(&self) -> bool {
        self.setup.is_live()
    }

    fn side_effects(&self) -> SideEffects {
        if self.setup.is_reference {
            SideEffects::Forbidden
        } else if self.setup.dialects_are_named {
            SideEffects::Allowed
        } else {
            SideEffects::OncePerGroup
        }
    }

    fn is_offered(&self) -> bool {
        self.known().not_offered.is_none()
    }

    fn take_notice(&self) -> Option<String> {
        self.known().notice.take()
    }
}
