//! Runs a task's setup, and makes sure that its teardown follows however the task ends.

use std::sync::Arc;

use loopproof_client::Trust;
use toml::Spanned;

use super::errand::Errand;
use super::error::TaskError;
use super::site::TaskSite;

/// If this is dropped, as it is when the run is interrupted, it runs the teardown there and then.
pub struct Preparation {
    site: Arc<TaskSite>,
    trust: Trust,
    owes_teardown: bool,
}

impl Preparation {
    pub fn new(site: &Arc<TaskSite>, trust: &Trust) -> Self {
        Self {
            site: site.clone(),
            trust: trust.clone(),
            owes_teardown: !site.task.teardown.is_empty(),
        }
    }

    /// Stops at the first errand that fails.
    pub async fn set_up(&self) -> Result<(), TaskError> {
        for errand in &self.site.task.setup {
            self.run(errand).await.map_err(TaskError::Setup)?;
        }
        Ok(())
    }

    /// Runs every errand, and returns why each that failed did.
    pub async fn tear_down(&mut self) -> Vec<String> {
        let mut failures = Vec::new();
        for errand in &self.site.task.teardown {
            if let Err(why) = self.run(errand).await {
                failures.push(format!("the teardown failed: {why}"));
            }
        }
        self.owes_teardown = false;
        failures
    }

    async fn run(&self, errand: &Spanned<Errand>) -> Result<(), String> {
        match errand.get_ref().unmet(&self.site, &self.trust, None).await {
            Ok(None) => Ok(()),
            Ok(Some(finding)) => Err(format!("{} gave {}", finding.path, finding.arrived)),
            Err(no_answer) => Err(no_answer.to_string()),
        }
    }
}

impl Drop for Preparation {
    fn drop(&mut self) {
        if !self.owes_teardown {
            return;
        }
        // The run's own runtime may be shutting down, so the teardown gets a thread and a runtime.
        let tear_down = || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            match runtime.enable_all().build() {
                Ok(runtime) => runtime.block_on(self.tear_down()).len(),
                Err(_) => 1,
            }
        };
        let failures = std::thread::scope(|scope| scope.spawn(tear_down).join());
        if !matches!(failures, Ok(0)) {
            // No report is left to hold this, and the details may hold a secret.
            eprintln!("the teardown of task {} failed", self.site.task.name);
        }
    }
}
