//! Printing. Colours go only to a terminal.
//!
//! A failed write is ignored: a reader such as `head` may close the pipe, and the run must still
//! write its reports and end with its own exit code.

use std::io::Write;

/// A result, on standard output.
pub fn show(text: &str) {
    let _ = writeln!(anstream::stdout(), "{}", text.trim_end_matches('\n'));
}

/// Progress or a problem, on standard error.
pub fn tell(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
