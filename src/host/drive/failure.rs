//! Why a session or a turn failed, sorted by what can be done about it.

use std::fmt::Display;

use crate::error::{Code, Error};
use crate::model::host::Host;
use crate::model::{credentials, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The program is not installed, or does not take what it was given.
    CannotStart,
    /// The user has to sign in, so trying again is of no use.
    Login,
    /// `resets_at` is in seconds since 1970, if the host said when.
    RateLimit { resets_at: Option<i64> },
    /// The host cannot load the session that was to be resumed.
    NoSuchSession,
    /// Another program, such as a window, holds the session.
    OpenElsewhere,
    /// The program died, or stopped speaking its protocol.
    Crash,
    /// The host reported some other error.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    /// One short line, without credentials.
    pub message: String,
}

const LOGIN_WORDS: [&str; 8] =
    [" 401 ", " unauthorized ", " authenticat", " sign in ", " log in ", " logged in ", " login ", " api key "];
const RATE_LIMIT_WORDS: [&str; 4] = [" 429 ", " rate limit", " usage limit", " too many requests "];

impl Failure {
    pub(super) fn new(kind: FailureKind, cause: impl Display) -> Self {
        // The message is stored, and a host may quote the key that it was refused with.
        let cause = credentials::redact(&cause.to_string()).into_owned();
        Self { kind, message: text::cut(&text::one_line(&cause), 500).into_owned() }
    }

    /// Sorts a failure by the HTTP status of the model's vendor, or where the host gives none, by its words.
    pub(super) fn sorted(status: Option<u64>, cause: &str, otherwise: FailureKind) -> Self {
        let failure = Self::new(otherwise, cause);
        let words = format!(" {} ", failure.message.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
        let says = |phrases: &[&str]| status.is_none() && phrases.iter().any(|phrase| words.contains(phrase));
        if status == Some(429) || says(&RATE_LIMIT_WORDS) {
            return Self { kind: FailureKind::RateLimit { resets_at: None }, ..failure };
        }
        if status == Some(401) || says(&LOGIN_WORDS) {
            return Self { kind: FailureKind::Login, ..failure };
        }
        failure
    }

    /// Adds the time of the reset, if this is a rate limit.
    pub(super) fn resetting_at(mut self, time: Option<i64>) -> Self {
        if let FailureKind::RateLimit { resets_at } = &mut self.kind {
            *resets_at = time;
        }
        self
    }

    pub fn to_error(&self, host: Host) -> Error {
        Error::new(Code::External, format!("{host}: {}", self.message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_sorted_by_its_status_before_its_words() {
        let kind = |status, cause| Failure::sorted(status, cause, FailureKind::Other).kind;
        assert_eq!(kind(None, "Not logged in · Please run /login"), FailureKind::Login);
        assert_eq!(kind(None, "rate_limit_error"), FailureKind::RateLimit { resets_at: None });
        assert_eq!(kind(Some(401), "no"), FailureKind::Login);
        assert_eq!(kind(Some(400), "the login page is too long"), FailureKind::Other);
        assert_eq!(kind(None, "request a401b at port 4290 failed"), FailureKind::Other);
    }
}
