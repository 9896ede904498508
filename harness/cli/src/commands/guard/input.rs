//! Cuts the guard's input into documents, each a step or a list of steps.
//!
//! A document may be spread over several lines, and it may be broken. A broken one is handed on
//! as it is, so that it gets a verdict and does not swallow the steps after it.

use std::collections::VecDeque;
use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;

const MOST_MIB: usize = 4;
const MOST_BYTES: usize = MOST_MIB * 1024 * 1024;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Documents<R> {
    input: R,
    /// The lines read so far of a document that has not ended.
    open: Vec<u8>,
    /// One line can end a broken document and be a whole one itself.
    ended: VecDeque<Vec<u8>>,
    input_is_over: bool,
}

impl<R: BufRead> Documents<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            open: Vec::new(),
            ended: VecDeque::new(),
            input_is_over: false,
        }
    }

    /// Reads no further than it must, since the writer may be waiting for the verdict.
    pub fn read_next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.ended.is_empty() && !self.input_is_over {
            let line = self.read_line()?;
            if line.is_empty() {
                self.input_is_over = true;
                self.end_document();
            } else {
                self.add_line(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line));
            }
        }
        Ok(self.ended.pop_front())
    }

    fn read_line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        let mut limited = self.input.by_ref().take(MOST_BYTES as u64);
        limited.read_until(b'\n', &mut line)?;
        ensure!(
            self.open.len() + line.len() < MOST_BYTES,
            "a step is larger than the limit of {MOST_MIB} MiB"
        );
        Ok(line)
    }

    fn add_line(&mut self, line: &[u8]) {
        // A brace at the margin begins a new step, unless a list is open.
        if line.starts_with(b"{") && !self.open.starts_with(b"[") {
            self.end_document();
        }
        let is_first_line = self.open.is_empty();
        if is_first_line {
            self.open.extend(line.trim_ascii_start());
        } else {
            self.open.extend(line);
        }
        // Parsing after every line would make a long document slow.
        let ends_in_bracket = matches!(line.trim_ascii_end().last(), Some(b'}' | b']'));
        if (is_first_line || ends_in_bracket) && !is_unfinished(&self.open) {
            self.end_document();
        }
    }

    fn end_document(&mut self) {
        let document = std::mem::take(&mut self.open);
        if !document.is_empty() {
            self.ended.push_back(document);
        }
    }
}

/// Whether more text could still make this valid JSON.
fn is_unfinished(text: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}
