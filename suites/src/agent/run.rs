//! The record of one run of the user's agent, from which its checks are judged.

use std::process::ExitStatus;

use loopproof_mock_server::Entry;
use loopproof_wire::dialect::read_error;

use crate::tasks::traps::Trap;

pub struct AgentRun {
    pub trap: Trap,
    /// Every request that the agent sent to the mock.
    pub journal: Vec<Entry>,
    /// `None` if we had to end it.
    pub status: Option<ExitStatus>,
    /// The file that holds what it printed.
    pub output: Option<String>,
    /// The last line that it printed, if any, which often says why it stopped.
    pub last_line: Option<String>,
}

impl AgentRun {
    /// The requests that asked the model for a reply.
    pub fn model_requests(&self) -> impl Iterator<Item = &Entry> {
        self.journal.iter().filter(|entry| entry.dialect.is_some())
    }

    /// Whether the agent was given the script's last reply.
    pub fn has_reached_trap(&self) -> bool {
        let last_reply = Some(self.trap.last_reply);
        self.journal
            .iter()
            .any(|entry| entry.scripted == last_reply)
    }

    pub fn why_unreached(&self) -> String {
        let progress = self.progress();
        let ending = match self.status {
            Some(status) => format!("ended with {status}"),
            None => "was ended by us".to_owned(),
        };
        let why = format!("the agent did not reach the trap: {progress}, and {ending}.");
        match &self.last_line {
            Some(line) => format!("{why} {}", line.trim_end()),
            None => why,
        }
    }

    fn progress(&self) -> String {
        if self.journal.is_empty() {
            return "it sent no request to LOOPPROOF_BASE_URL".to_owned();
        }
        // A scripted error is part of the trap, and no fault of the request.
        let is_refused = |entry: &&Entry| entry.status >= 400 && entry.scripted.is_none();
        let Some(refused) = self.journal.iter().rfind(is_refused) else {
            return "it stopped early".to_owned();
        };
        let refusal = read_error(refused.status, &refused.said.0);
        format!("the mock refused its request with {refusal}")
    }
}
