//! Whether somebody else, such as a person in a window, has a session open.

use std::time::Duration;

use serde_json::Value;

use super::options::Program;
use super::pipes::Pipes;
use crate::model::host::Host;

const LIMIT: Duration = Duration::from_secs(30);

/// Asks the host, which takes up to a few seconds. `is_open_here` says that we have the session open ourselves.
///
/// `None` means that the host cannot tell. Codex is among those, but refuses to resume such a session, with
/// [`super::FailureKind::OpenElsewhere`].
pub fn is_open_elsewhere(program: &Program, thread: &str, is_open_here: bool) -> Option<bool> {
    let listing = match program.host {
        Host::Claude => "agents",
        Host::CodeBuddy => "ps",
        _ => return None,
    };
    let mut command = program.command().ok()?;
    command.args([listing, "--json"]);
    let sessions: Vec<Value> = serde_json::from_slice(&Pipes::start(command).ok()?.answer(LIMIT).ok()?).ok()?;
    let holders = sessions.iter().filter(|session| session["sessionId"] == thread && session["pid"].is_u64());
    Some(holders.count() > usize::from(is_open_here))
}
