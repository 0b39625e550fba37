//! What only Codex can do for a session without opening it.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{initialize, request};
use crate::error::Result;
use crate::host::drive::failure::{Failure, FailureKind};
use crate::host::drive::options::Program;
use crate::host::drive::pipes::{Heard, Pipes, timed_out};
use crate::host::drive::wire::text_of;
use crate::model::host::Host;

/// Leaves a message for a session that is at work or open in a window. `false` says that this host has no queue.
pub fn queue(program: &Program, thread: &str, message: &str, limit: Duration) -> Result<bool, Failure> {
    if program.host != Host::Codex {
        return Ok(false);
    }
    let mut command = program.command()?;
    command.args(["queue", "--thread", thread]).arg(format!("--message={message}"));
    Pipes::start(command)?.answer(limit).map(|_| true)
}

/// Archives a session and returns the receipt, or `None` if this host has no archive.
pub fn archive(host: Host, folder: &Path, thread: &str, limit: Duration) -> Result<Option<String>> {
    if host != Host::Codex {
        return Ok(None);
    }
    archive_thread(&Program::new(host, None, folder)?, thread, limit).map_err(|failure| failure.to_error(host))?;
    Ok(Some(format!("host={host} thread_id={thread} archived=true")))
}

fn archive_thread(program: &Program, thread: &str, limit: Duration) -> Result<(), Failure> {
    let mut command = program.command()?;
    command.arg("app-server");
    let mut pipes = Pipes::start(command)?;
    ask(&mut pipes, &initialize(), limit)?;
    pipes.send(&json!({"method": "initialized"}))?;
    let mut archived = ask(&mut pipes, &request("thread/archive", json!({"threadId": thread})), limit).map(drop);
    // The server refuses a thread that is archived already just as it does an unknown one. Its path tells them apart.
    if archived.is_err()
        && let Ok(found) = ask(&mut pipes, &request("thread/read", json!({"threadId": thread})), limit)
        && Path::new(text_of(&found["thread"]["path"])).iter().any(|folder| folder == "archived_sessions")
    {
        archived = Ok(());
    }
    pipes.close(Duration::from_secs(3));
    archived
}

fn ask(pipes: &mut Pipes, request: &Value, limit: Duration) -> Result<Value, Failure> {
    pipes.send(request)?;
    let started = Instant::now();
    while started.elapsed() < limit {
        match pipes.listen(limit.saturating_sub(started.elapsed())) {
            Heard::Message(mut message) if message["id"] == request["id"] => {
                let Some(error) = message.get("error") else { return Ok(message["result"].take()) };
                let cause = format!("{}: {}", text_of(&request["method"]), text_of(&error["message"]));
                return Err(Failure::new(FailureKind::Other, cause));
            }
            Heard::End => return Err(pipes.ended_early()),
            _ => {}
        }
    }
    Err(timed_out(limit))
}
