//! A refusal is a value: what kind it is, every fault found, and the way out.

use std::fmt;
use std::io;
use std::path::Path;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a refusal. It is `error.code` under `--json`, so programs depend on the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The command line does not parse.
    Usage,
    /// A value breaks its rule or its limit.
    Invalid,
    NoLayer,
    /// The layer is older or newer than this program.
    Protocol,
    NotFound,
    /// The record is not in a state from which this step is possible.
    WrongState,
    /// The caller is not the one who may do this.
    WrongActor,
    /// The user has not agreed.
    NeedsUser,
    /// Other work, or a newer revision, is in the way.
    Conflict,
    Frozen,
    Damaged,
    /// A link or path leads somewhere it must not.
    UnsafePath,
    Locked,
    Io,
    /// Git or an agent host failed.
    External,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// The command to run next. Its reader is often an agent that will run whatever we
    /// suggest, so it names a safe step and never a way around the rule.
    pub hint: Option<String>,
    pub exit_code: u8,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let exit_code = if code == Code::NoLayer { 1 } else { 2 };
        Self { code, message: message.into(), hint: None, exit_code }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, error)`.
    pub fn io(action: &str, path: &Path, error: io::Error) -> Self {
        Self::new(Code::Io, format!("cannot {action} {}: {error}", path.display()))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    #[must_use]
    pub fn exit(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    /// The refusal in words: the command's token and the cause, any warnings, and last the hint.
    pub fn refusal(&self, token: &str, warnings: &[String], default_hint: &str) -> String {
        let token = if self.code == Code::NoLayer { "CONTROL_ROOT_ERROR" } else { token };
        let warnings: String = warnings.iter().map(|warning| format!("{warning}\n")).collect();
        format!("{token} | {}\n{warnings}hint: {}", self.message, self.hint.as_deref().unwrap_or(default_hint))
    }

    /// Names the file or flag that the fault is in.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Collects faults so that one refusal names them all: each round trip costs an agent a turn.
#[derive(Debug, Default)]
#[must_use]
pub struct Faults(Option<Error>);

impl Faults {
    pub fn add(&mut self, error: Error) {
        match &mut self.0 {
            None => self.0 = Some(error),
            Some(first) => {
                first.message = format!("{}; {}", first.message, error.message);
                first.hint = first.hint.take().or(error.hint);
            }
        }
    }

    /// Adds an [`Code::Invalid`] fault unless `holds`.
    pub fn require(&mut self, holds: bool, message: impl fmt::Display) {
        if !holds {
            self.add(Error::invalid(message.to_string()));
        }
    }

    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    /// The value, or a stand-in that [`Self::finish`] keeps from being used.
    pub fn take<T: Default>(&mut self, result: Result<T>) -> T {
        self.keep(result).unwrap_or_default()
    }

    pub fn each<I: IntoIterator, T>(&mut self, items: I, check: impl FnMut(I::Item) -> Result<T>) -> Vec<T> {
        items.into_iter().map(check).filter_map(|result| self.keep(result)).collect()
    }

    pub fn finish(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
