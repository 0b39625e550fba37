//! The checks on a brief's flags, which hold for making a task and for changing it.

use crate::ops::prelude::*;

/// A flag that takes one line of text, and the most characters that it may have.
pub(super) struct LineLimit(&'static str, usize);

pub(super) const TITLE: LineLimit = LineLimit("--title", 200);
pub(super) const NODE: LineLimit = LineLimit("--node", 200);
pub(super) const ACCEPTANCE_EXIT: LineLimit = LineLimit("--acceptance-exit", 2000);
pub(super) const CONFIRMATION: LineLimit = LineLimit("--confirmation", 2000);
pub(super) const DOMAIN_STAGE: LineLimit = LineLimit("--domain-stage", 200);
pub(super) const CLIENT_KEY: LineLimit = LineLimit("--client-key", 200);

impl LineLimit {
    pub fn check(&self, given: &str) -> Result<String> {
        text::line(self.0, given, self.1)
    }

    /// A missing or blank value gives an empty string.
    pub fn optional(&self, given: &Option<String>) -> Result<String> {
        text::line_or(self.0, given.as_deref(), self.1, "")
    }
}

pub(super) fn pointers(given: &[String]) -> Result<Vec<String>> {
    text::lines("--pointer", given, 500)
}

pub(super) fn failure_paths(given: &[String]) -> Result<Vec<String>> {
    if !(1..=3).contains(&given.len()) {
        return Err(Error::invalid(format!(
            "--failure-path is given {} times; give it one to three times",
            given.len()
        )));
    }
    text::lines("--failure-path", given, 1000)
}

pub(super) fn priority(given: Option<u8>) -> Result<Option<u8>> {
    match given {
        Some(4..) => Err(Error::invalid("--priority must be 0, 1, 2 or 3")),
        given => Ok(given),
    }
}
