//! Whether somebody else, such as a person in a window, has a session open.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::options::Program;
use super::pipes::Pipes;
use crate::model::host::Host;
use crate::process;

const LIMIT: Duration = Duration::from_secs(30);

/// A question to the host, which takes it up to a few seconds. Dropping it ends the host's process.
pub struct WindowCheck {
    pipes: Pipes,
    thread: String,
    is_open_here: bool,
    started: Instant,
}

impl WindowCheck {
    /// `is_open_here` says that we have the session open ourselves.
    ///
    /// `None` means that the host cannot tell. Codex is among those, but refuses to resume such a session, with
    /// [`super::FailureKind::OpenElsewhere`].
    pub fn start(program: &Program, thread: &str, is_open_here: bool) -> Option<Self> {
        let listing = match program.host {
            Host::Claude => "agents",
            Host::CodeBuddy => "ps",
            _ => return None,
        };
        let mut command = program.command().ok()?;
        command.args([listing, "--json"]);
        let pipes = Pipes::start(command).ok()?;
        Some(Self { pipes, thread: thread.to_owned(), is_open_here, started: Instant::now() })
    }

    /// Whether it is time to take the answer.
    pub fn is_over(&mut self) -> bool {
        self.pipes.has_exited() || self.started.elapsed() >= LIMIT
    }

    /// Waits for the answer. `None` means that the host gave none.
    pub fn is_open_elsewhere(self) -> Option<bool> {
        let left = LIMIT.saturating_sub(self.started.elapsed()).max(Duration::from_secs(1));
        let sessions: Vec<Value> = serde_json::from_slice(&self.pipes.answer(left).ok()?).ok()?;
        let is_alive = |it: &Value| it["pid"].as_u64().is_some_and(|id| !process::is_zombie(id));
        let holders = sessions.iter().filter(|it| it["sessionId"] == *self.thread && is_alive(it));
        Some(holders.count() > usize::from(self.is_open_here))
    }
}
