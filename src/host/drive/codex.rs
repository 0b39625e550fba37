//! Codex. Its app server gives a thread's id before the thread lasts, and it alone can archive one.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::app_server::AppServer;
use super::process::Process;
use super::{Driver, FirstTurn, LaunchStage, NewSession, OnStage, TurnEvent, WakeResult, text_of};
use crate::error::Result;

pub fn launch(driver: Driver, session: &NewSession, earlier: Option<&str>, report: OnStage) -> Result<FirstTurn> {
    let mut server = AppServer::start(driver)?;
    // No `cwd` is named: the server then uses its own, and takes the request for no sign of trust.
    let found = earlier.map(|thread| server.ask("thread/read", json!({"threadId": thread}))).transpose()?;
    let opened = match earlier.zip(found) {
        Some((thread, Err(error))) if session.is_on_record => {
            return Err(error.at(format!("the session {thread} cannot be read")));
        }
        Some((thread, Ok(_))) => {
            server.ask("thread/resume", json!({"threadId": thread, "developerInstructions": session.persona}))??
        }
        _ => server.ask("thread/start", json!({"developerInstructions": session.persona}))??,
    };
    let thread = text_of(&opened["thread"]["id"]);
    report(LaunchStage::Planned, &thread)?;
    // A thread without a turn is saved only once it has a name.
    server.ask("thread/name/set", json!({"threadId": thread, "name": session.name}))??;
    report(LaunchStage::Created, &thread)?;
    server
        .ask("turn/start", json!({"threadId": thread, "input": [{"type": "text", "text": session.onboarding}]}))??;
    report(LaunchStage::Onboarded, &thread)?;

    let mut reply = String::new();
    let turn = loop {
        let mut notification = server.notification()?;
        let mut params = notification["params"].take();
        match notification["method"].as_str().filter(|_| params["threadId"] == thread) {
            Some("item/completed") if params["item"]["type"] == "agentMessage" => {
                reply = text_of(&params["item"]["text"]);
            }
            Some("turn/completed") => break params["turn"].take(),
            _ => {}
        }
    };
    server.finish();
    if turn["status"] != "completed" {
        return Err(driver.failure(turn["error"]["message"].as_str().unwrap_or("the turn was interrupted")));
    }
    Ok(FirstTurn { thread, reply })
}

pub fn wake(driver: Driver, thread: &str, message: &str, input: Option<File>) -> Result<WakeResult> {
    // Codex takes anything but a UUID for a name, and silently starts a new thread if none has it.
    if uuid::Uuid::try_parse(thread).is_err() {
        return Err(driver.failure(format_args!("{thread} is not the id of a Codex thread")));
    }
    if let Some(input) = input {
        let process = Process::start_detached(driver, &["exec", "resume", "--json", thread, "-"], input)?;
        if let Ok(delivery) = driver.watch(process, thread, event)? {
            return Ok(delivery);
        }
    }
    // A thread that is at work or open in a window cannot be resumed, but it takes from its queue.
    let message = format!("--message={message}");
    Process::start(driver, &["queue", "--thread", thread, &message], Stdio::null())?.expect_success()?;
    Ok(WakeResult::Queued)
}

pub fn archive(driver: Driver, thread: &str) -> Result<()> {
    let mut server = AppServer::start(driver)?;
    let mut archived = server.ask("thread/archive", json!({"threadId": thread}))?.map(drop);
    // A second archiving is refused like an unknown id. Where the thread lies tells the two apart.
    if archived.is_err()
        && let Ok(found) = server.ask("thread/read", json!({"threadId": thread}))?
        && Path::new(&text_of(&found["thread"]["path"])).iter().any(|folder| folder == "archived_sessions")
    {
        archived = Ok(());
    }
    server.finish();
    archived
}

fn event(line: &Value) -> Option<TurnEvent> {
    match line["type"].as_str()? {
        "thread.started" => Some(TurnEvent::Opened { thread: text_of(&line["thread_id"]) }),
        "turn.started" => Some(TurnEvent::Received),
        "turn.completed" => Some(TurnEvent::Finished { reply: String::new() }),
        "turn.failed" => Some(TurnEvent::Failed { cause: text_of(&line["error"]["message"]) }),
        _ => None,
    }
}
