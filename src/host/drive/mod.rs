//! Creating, waking and archiving real sessions. No flag here skips a host's permissions.

mod codex;
mod print_mode;
mod process;

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use crate::error::{Code, Error, Result};
use crate::model::host::Host;
use crate::model::{credentials, text, words};

/// Which host to run, where, and for how long at most.
#[derive(Clone, Copy, Debug)]
pub struct Driver<'a> {
    pub host: Host,
    pub folder: &'a Path,
    pub timeout: Duration,
}

#[derive(Debug)]
pub struct NewSession {
    /// Whether an earlier attempt created the session already, in which case no new one may be started.
    pub is_on_record: bool,
    pub name: String,
    /// The first message.
    pub onboarding: String,
    /// Added to the host's own instructions. It must fit in one argument of a command line.
    pub persona: Option<String>,
    /// Codex takes no such limit.
    pub max_turns: Option<u32>,
}

/// How far a new session has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchStage {
    /// Its id is known. It is reported before the session can outlast a crash, so that a retry finds it.
    Planned,
    Created,
    Onboarded,
}

/// Called with each stage and the session's id. If it fails, the host is stopped.
pub type OnStage<'a> = &'a mut dyn FnMut(LaunchStage, &str) -> Result<()>;

#[derive(Debug)]
pub struct FirstTurn {
    pub thread: String,
    /// The session's answer to its onboarding.
    pub reply: String,
}

words! {
    WakeResult {
        /// The session had the message and ended its turn.
        Answered = "answered",
        /// The session has the message and is still at work.
        Working = "working",
        /// The host keeps the message until the session is free, or opened again.
        Queued = "queued",
    }
}

/// What one line of a host's output says about a turn.
#[derive(Debug, PartialEq, Eq)]
enum TurnEvent {
    /// The session with this id is open.
    Opened(String),
    /// The message is in the session.
    Received,
    /// The turn ended with this reply.
    Finished(String),
    /// The turn failed for this cause.
    Failed(String),
}

/// How long a woken session is watched for an early failure, such as a spent quota, before it is left to work.
const WATCH_TIME: Duration = Duration::from_secs(20);

impl Driver<'_> {
    /// Creates a session and sees it through its first turn. `earlier` is the id of an attempt that did
    /// not finish: if that session exists, it is used.
    pub fn launch(self, session: &NewSession, earlier: Option<&str>, report: OnStage) -> Result<FirstTurn> {
        match self.host {
            Host::Codex => codex::launch(self, session, earlier, report),
            Host::Claude | Host::CodeBuddy => print_mode::launch(self, session, earlier, report),
        }
    }

    /// Wakes a session with `message`. `turn` is a lock that the host holds while it works on the message;
    /// without it, an earlier turn is still running, and a second would be two agents in one session.
    pub fn wake(self, thread: &str, message: &str, turn: Option<File>) -> Result<WakeResult> {
        // On Windows a locked file is unreadable to a child, and its lock would not be inherited.
        let input = turn.map(|lock| self.input(message, cfg!(unix).then_some(lock))).transpose()?;
        match (self.host, input) {
            (Host::Codex, input) => codex::wake(self, thread, message, input),
            (_, Some(input)) => print_mode::wake(self, thread, input),
            (_, None) => Err(self.failure("the session is still at work on an earlier message")),
        }
    }

    /// Archives a session and returns the receipt, or `None` if this host has no archive.
    pub fn archive(self, thread: &str) -> Result<Option<String>> {
        if self.host != Host::Codex {
            return Ok(None);
        }
        codex::archive(self, thread)?;
        Ok(Some(format!("host={} thread_id={thread} archived=true", self.host)))
    }

    /// A file with `text`, for a host's standard input. Unlike an argument, it is private and may be of any length.
    fn input(self, text: &str, file: Option<File>) -> Result<File> {
        let filled = file.map_or_else(tempfile::tempfile, Ok).and_then(|mut file| {
            file.set_len(0)?;
            file.write_all(text.as_bytes())?;
            file.rewind().map(|()| file)
        });
        filled.map_err(|error| self.failure(format_args!("cannot prepare its input: {error}")))
    }

    fn failure(self, cause: impl std::fmt::Display) -> Error {
        // The session state stores this, and a host may quote the key that it was refused with.
        let cause = credentials::redact(&cause.to_string()).into_owned();
        Error::new(Code::External, format!("{}: {}", self.host, text::cut(&text::one_line(&cause), 500)))
    }

    /// Follows a woken turn until it ends or is well under way. `Ok(Err(_))` says that the session never opened.
    fn watch(
        self,
        mut process: process::Process,
        thread: &str,
        read: fn(&serde_json::Value) -> Option<TurnEvent>,
    ) -> Result<Result<WakeResult>> {
        let mut opened = false;
        let mut received = false;
        let failure = loop {
            let line = match process.next_line()? {
                process::HostOutput::Json(line) => line,
                process::HostOutput::TimedOut if received => {
                    process.leave_running();
                    return Ok(Ok(WakeResult::Working));
                }
                process::HostOutput::TimedOut => return Err(process.timed_out()),
                process::HostOutput::End => break process.ended_early(),
            };
            match read(&line) {
                Some(TurnEvent::Opened(other)) if other != thread => {
                    return Err(self.failure(format_args!("it opened the session {other} instead of {thread}")));
                }
                Some(TurnEvent::Opened(_)) => opened = true,
                Some(TurnEvent::Received) if !received => {
                    received = true;
                    process.wait_at_most(WATCH_TIME);
                }
                Some(TurnEvent::Finished(_)) => {
                    // If the host does not exit, that is because the session left work running in the background.
                    process.finish();
                    process.leave_running();
                    return Ok(Ok(WakeResult::Answered));
                }
                Some(TurnEvent::Failed(cause)) => break self.failure(cause),
                _ => {}
            }
        };
        process.finish();
        if opened { Err(failure) } else { Ok(Err(failure)) }
    }
}

fn text_of(value: &serde_json::Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
