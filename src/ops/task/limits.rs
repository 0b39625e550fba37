//! The checks on a brief's flags, which hold for making a task and for changing it.

use crate::ops::prelude::*;

/// A flag that takes one line of text, and the most characters that it may have.
pub(super) struct Line(&'static str, usize);

pub(super) const TITLE: Line = Line("--title", 200);
pub(super) const NODE: Line = Line("--node", 200);
pub(super) const ACCEPTANCE_EXIT: Line = Line("--acceptance-exit", 2000);
pub(super) const CONFIRMATION: Line = Line("--confirmation", 2000);
pub(super) const DOMAIN_STAGE: Line = Line("--domain-stage", 200);
pub(super) const CLIENT_KEY: Line = Line("--client-key", 200);

impl Line {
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
