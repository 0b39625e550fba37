//! Why a command failed: the kind of failure, every fault that was found, and a hint at what to do next.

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
    /// A check failed, or has no pass on record.
    CheckFailed,
    Damaged,
    /// A link or path leads somewhere it must not.
    UnsafePath,
    Locked,
    Io,
    /// Git or an agent host failed.
    External,
}

pub const PROGRAM: &str = "agent-team";
/// The hint for a file that this user may not read or write. Nothing is wrong with what it holds.
pub const HOW_TO_GET_ACCESS: &str = "ask the user to give this account access (chmod, or the sandbox's settings); accounts that share a project need umask 002";

/// What to do next. Its reader is often an agent that will run whatever we suggest, so it names a safe step and
/// never a way around the rule. Our own commands are kept apart, so that a front end can say how to start them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hint {
    words: String,
    /// Each starts with the arguments of one of our commands, and may go on in words.
    commands: Vec<String>,
}

impl Hint {
    /// `program` is how our commands are started, such as `agent-team -C ../shop`.
    pub fn render(&self, program: &str) -> String {
        self.commands.iter().fold(self.words.clone(), |text, command| format!("{text}{program} {command}"))
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(PROGRAM))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<Hint>,
    /// The flags that it speaks of, for a front end that has other names for them.
    pub flags: Vec<String>,
    pub exit_code: u8,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let exit_code = if code == Code::NoLayer { 1 } else { 2 };
        Self { code, message: message.into(), hint: None, flags: Vec::new(), exit_code }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    /// `fault` completes a sentence that starts with the flag, as in `Error::flag("--title", "is blank")`.
    pub fn flag(flag: &str, fault: impl fmt::Display) -> Self {
        Self::invalid(format!("{flag} {fault}")).about(flag)
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, error)`.
    pub fn io(action: &str, path: &Path, error: io::Error) -> Self {
        let failure = Self::new(Code::Io, format!("cannot {action} {}: {error}", path.display()));
        if error.kind() == io::ErrorKind::PermissionDenied { failure.hint(HOW_TO_GET_ACCESS) } else { failure }
    }

    /// Replaces the hint with these words.
    #[must_use]
    pub fn hint(self, words: impl Into<String>) -> Self {
        Self { hint: Some(Hint { words: words.into(), commands: Vec::new() }), ..self }
    }

    /// Replaces the hint with one of our commands, as in `hint_command("session show")`.
    #[must_use]
    pub fn hint_command(self, arguments: impl fmt::Display) -> Self {
        self.hint("").and_command(arguments)
    }

    /// Adds one of our commands to the hint, as in `hint("once that is mended: ").and_command("doctor")`.
    #[must_use]
    pub fn and_command(mut self, arguments: impl fmt::Display) -> Self {
        self.hint.get_or_insert_default().commands.push(arguments.to_string());
        self
    }

    /// Adds a second fault. The first one's code and hint stay.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.message = format!("{}; {}", self.message, other.message);
        self.hint = self.hint.or(other.hint);
        self.flags.extend(other.flags);
        self
    }

    /// Gives it the hint that `add` would, unless it has one.
    #[must_use]
    pub fn or_hint(self, add: impl FnOnce(Self) -> Self) -> Self {
        if self.hint.is_some() { self } else { add(self) }
    }

    /// Notes that the message or the hint speaks of this flag.
    #[must_use]
    pub fn about(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    #[must_use]
    pub fn exit(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    /// The command's token and the cause, any warnings, and last the hint as the front end has worded it.
    pub fn report(&self, token: &str, warnings: &[String], hint: &str) -> String {
        let token = if self.code == Code::NoLayer { "CONTROL_ROOT_ERROR" } else { token };
        let warnings: String = warnings.iter().map(|warning| format!("{warning}\n")).collect();
        format!("{token} | {}\n{warnings}hint: {hint}", self.message)
    }

    /// Names the flag whose value is at fault.
    #[must_use]
    pub fn at_flag(self, flag: &str) -> Self {
        self.at(flag).about(flag)
    }

    /// Names the file or record that the fault is in.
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
        self.0 = Some(match self.0.take() {
            Some(earlier) => earlier.and(error),
            None => error,
        });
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
