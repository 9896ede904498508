//! Notices when Google blocks every result as harmful, which its Interactions API is reported to do.

use loopproof_client::Exchange;
use loopproof_runner::Observation;

use crate::vendor::gemini;

/// It also does so now and then, so a few blocks show nothing.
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
        if !gemini::is_blocked_as_harmful(exchange) {
            self.any_was_answered |= exchange.reply.is_ok();
            return None;
        }
        self.blocks += 1;
        let observation = Observation::violated("every result is blocked as harmful content");
        self.are_all_blocked()
            .then(|| gemini::with_known_fault(observation, exchange))
    }
}
