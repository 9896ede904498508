//! Printing. Colours go only to a terminal, and a closed pipe is not an error.

use std::io::Write;

/// A result, on standard output.
pub fn show(text: &str) {
    let _ = writeln!(anstream::stdout(), "{}", text.trim_end_matches('\n'));
}

/// Progress or a problem, on standard error.
pub fn tell(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
