//! How a caller follows the loop while it runs.

use loopproof_reports::Step;

/// Called as the loop goes, so that evidence survives a crash. `()` does nothing.
pub trait Hooks: Send {
    /// Stores a screenshot and returns its name.
    fn screenshot(&mut self, _png: &[u8]) -> Option<String> {
        None
    }

    /// The model has typed `text` into a password field, so no record may hold it.
    fn secret(&mut self, _text: &str) {}

    /// A step has been cleared and is about to be performed.
    fn performing(&mut self, _step: &Step) {}

    /// A step is over, performed or not. The hook may add what changed on the site.
    fn step(&mut self, _step: &mut Step) {}

    /// The model has ended in words. If this returns a message, it is sent and the loop goes on.
    fn follow_up(&mut self) -> Option<String> {
        None
    }
}

impl Hooks for () {}
