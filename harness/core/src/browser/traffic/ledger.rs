//! What became of the requests of the latest step, and every sign that the site has failed.

use loopproof_reports::{Fate, SiteRequest};

use super::request::{Channel, Request};

const MOST_FOR_A_STEP: usize = 40;
const MOST_FAULTS: usize = 20;
const MOST_OPEN: usize = 2000;

#[derive(Default)]
pub struct Ledger {
    /// Each with the browser's id for it.
    of_step: Vec<(String, SiteRequest)>,
    /// All that are under way, oldest first. A redirect keeps the id of the request that it
    /// answers, and we may hear of it before we hear of that answer.
    open: Vec<(String, Channel, SiteRequest)>,
    pub faults: Vec<SiteRequest>,
    /// The first of them, if that was a document which came with a bad status.
    pub failed_page: Option<SiteRequest>,
}

impl Ledger {
    pub fn begin_step(&mut self) {
        self.of_step.clear();
    }

    pub fn of_step(&self) -> Vec<SiteRequest> {
        self.of_step.iter().map(|(_, it)| it.clone()).collect()
    }

    /// `is_of_step` is false for what the step did not cause.
    pub fn add(&mut self, id: &str, request: &Request, fate: Fate, is_of_step: bool) {
        let record = SiteRequest {
            method: request.method.clone(),
            url: request.address(),
            fate,
            status: None,
            error: None,
        };
        let is_worth_a_line = request.channel != Channel::Resource && is_of_step;
        if fate != Fate::Sent || (is_worth_a_line && self.of_step.len() < MOST_FOR_A_STEP) {
            self.of_step.push((id.to_owned(), record.clone()));
        }
        if fate != Fate::Withheld && !id.is_empty() && self.open.len() < MOST_OPEN {
            self.open.push((id.to_owned(), request.channel, record));
        }
    }

    /// A redirect keeps the id of the request that it answers.
    pub fn was_approved(&self, id: &str) -> bool {
        let mut all = self.of_step.iter();
        !id.is_empty() && all.any(|(known, it)| known == id && it.fate == Fate::Approved)
    }

    pub fn awaits_an_approved_one(&self) -> bool {
        self.open.iter().any(|(_, _, it)| it.fate == Fate::Approved)
    }

    /// `None` if the page gave the request up.
    pub fn end(&mut self, id: &str, answer: Option<Result<u16, String>>) {
        let Some(oldest) = self.open.iter().position(|(known, ..)| known == id) else {
            return;
        };
        let (_, channel, mut record) = self.open.remove(oldest);
        let unanswered = record.clone();
        match answer {
            Some(Ok(status)) => record.status = Some(status),
            Some(Err(error)) => record.error = Some(error),
            None => return,
        }
        let mut of_step = self.of_step.iter_mut();
        if let Some((_, line)) = of_step.find(|(known, it)| known == id && *it == unanswered) {
            line.clone_from(&record);
        }
        let is_missing = record.status == Some(404) || record.status == Some(410);
        let is_needed = channel == Channel::Document || record.url.ends_with(".js");
        let has_failed = record.error.is_some() || record.status >= Some(500);
        if (has_failed || (is_missing && is_needed)) && self.faults.len() < MOST_FAULTS {
            if channel == Channel::Document && record.status.is_some() && self.faults.is_empty() {
                self.failed_page = Some(record.clone());
            }
            self.faults.push(record);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::request::tests::request;
    use super::*;

    #[test]
    fn a_redirect_that_is_heard_of_early_does_not_take_the_first_answer() {
        let mut ledger = Ledger::default();
        ledger.add("1", &request("POST /save"), Fate::Approved, true);
        ledger.add("1", &request("GET /save"), Fate::Sent, true);
        ledger.end("1", Some(Ok(302)));
        ledger.end("1", Some(Ok(500)));

        let statuses: Vec<_> = ledger.of_step().iter().map(|it| it.status).collect();
        assert_eq!(statuses, [Some(302), Some(500)]);
        assert_eq!(ledger.faults.len(), 1);
    }
}
