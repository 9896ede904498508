//! Notices when every result is blocked as harmful, as Google's Interactions API is reported to do,
//! or gets a 500. Either would otherwise draw try after try in every probe.

use loopproof_client::{Exchange, Purpose};
use loopproof_runner::Observation;

use crate::vendor::gemini;

/// Both also happen now and then, so a few show nothing.
const BLOCKS_TO_BE_SURE: u32 = 6;

#[derive(Default)]
pub struct BlockedResults {
    blocks: u32,
    any_was_answered: bool,
}

impl BlockedResults {
    pub fn are_all_blocked(&self) -> bool {
        self.blocks >= BLOCKS_TO_BE_SURE && !self.any_was_answered
    }

    /// `exchange` carried a result. Gives the finding, once there are enough blocks for it.
    pub fn note(&mut self, exchange: &Exchange) -> Option<Observation> {
        let server_error = exchange
            .refusal()
            .filter(|error| error.real_status() == 500);
        if !gemini::is_blocked_as_harmful(exchange) && server_error.is_none() {
            self.any_was_answered |= exchange.reply.is_ok();
            return None;
        }
        // Any other request may have been blocked for what is unusual in it.
        if exchange.purpose != Purpose::Graded {
            return None;
        }
        self.blocks += 1;
        let observation = Observation::violated(match server_error {
            Some(error) => format!("{error}; every result gets that"),
            None => "every result is blocked as harmful content".into(),
        });
        self.are_all_blocked()
            .then(|| gemini::with_known_fault(observation, exchange))
    }
}
