//! Codex. Only its app server can tell a thread's id before the thread is saved, or archive a thread.

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::process::Process;
use super::{Driver, FirstTurn, LaunchStage, NewSession, OnStage, TurnEvent, WakeResult, text_of};
use crate::error::Result;

pub fn launch(driver: Driver, session: &NewSession, earlier: Option<&str>, report: OnStage) -> Result<FirstTurn> {
    let mut server = AppServer::start(driver)?;
    // No `cwd` is given, because the server would take that as a sign that the user trusts the folder.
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
        match notification["method"].as_str() {
            _ if params["threadId"] != thread => {}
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
    // A thread that is at work or open in a window cannot be resumed, but it reads the messages in its queue.
    let message = format!("--message={message}");
    Process::start(driver, &["queue", "--thread", thread, &message], Stdio::null())?.expect_success()?;
    Ok(WakeResult::Queued)
}

pub fn archive(driver: Driver, thread: &str) -> Result<()> {
    let mut server = AppServer::start(driver)?;
    let mut archived = server.ask("thread/archive", json!({"threadId": thread}))?.map(drop);
    // The server refuses a thread that is archived already just as it does an unknown one. Its path tells them apart.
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
        "thread.started" => Some(TurnEvent::Opened(text_of(&line["thread_id"]))),
        "turn.started" => Some(TurnEvent::Received),
        "turn.completed" => Some(TurnEvent::Finished(String::new())),
        "turn.failed" => Some(TurnEvent::Failed(text_of(&line["error"]["message"]))),
        _ => None,
    }
}

const METHOD_NOT_FOUND: i32 = -32601;

/// A short conversation with `codex app-server`, in which each message is one line of JSON.
struct AppServer<'a> {
    driver: Driver<'a>,
    process: Process<'a>,
    requests: u32,
    /// Notifications that came while a reply was awaited.
    early: VecDeque<Value>,
}

impl<'a> AppServer<'a> {
    fn start(driver: Driver<'a>) -> Result<Self> {
        let process = Process::start(driver, &["app-server"], Stdio::piped())?;
        let mut server = Self { driver, process, requests: 0, early: VecDeque::new() };
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        server.ask("initialize", json!({"clientInfo": client}))??;
        server.process.send(&json!({"method": "initialized"}));
        Ok(server)
    }

    /// The server's answer. `Ok(Err(_))` is its refusal, and the outer error says that it gave none.
    fn ask(&mut self, method: &str, params: Value) -> Result<Result<Value>> {
        self.requests += 1;
        self.process.send(&json!({"id": self.requests, "method": method, "params": params}));
        loop {
            let mut message = self.receive()?;
            if message["id"] != self.requests {
                self.early.push_back(message);
            } else if let Some(error) = message.get("error") {
                return Ok(Err(self.driver.failure(format_args!("{method}: {}", text_of(&error["message"])))));
            } else {
                return Ok(Ok(message["result"].take()));
            }
        }
    }

    fn notification(&mut self) -> Result<Value> {
        self.early.pop_front().map_or_else(|| self.receive(), Ok)
    }

    fn finish(mut self) {
        self.process.finish();
    }

    /// The server's own requests are for approvals. Only the user gives those, so each is turned down.
    fn receive(&mut self) -> Result<Value> {
        loop {
            let message = self.process.expect_line()?;
            let (Some(id), Some(_)) = (message.get("id"), message.get("method")) else { return Ok(message) };
            let error = json!({"code": METHOD_NOT_FOUND, "message": "nobody is here to approve this"});
            self.process.send(&json!({"id": id, "error": error}));
        }
    }
}
