//! Codex's wire: JSON-RPC with `codex app-server`.

mod approvals;
mod errands;

use std::process::Command;

use serde_json::{Value, json};

pub use self::errands::{archive, queue};
use super::event::{Event, TurnOutcome};
use super::failure::{Failure, FailureKind};
use super::options::{Opening, Options, PermissionMode};
use super::wire::{McpServer, Outbox, Step, Wire, items, text_of};
use crate::error::PROGRAM;

pub struct Codex {
    options: Options,
    server: McpServer,
    thread: String,
    /// The running turn's id, once the server has told it.
    turn: Option<String>,
    is_cancelled: bool,
    /// When the limits that are used up end.
    resets_at: Option<i64>,
    /// The latest change to files, as its id and its paths. A request for approval names only the id.
    file_change: (Value, String),
}

/// Only one request of each method is ever open, so the method serves as its id.
fn request(method: &str, params: Value) -> Value {
    json!({"id": method, "method": method, "params": params})
}

fn initialize() -> Value {
    request("initialize", json!({"clientInfo": {"name": PROGRAM, "version": env!("CARGO_PKG_VERSION")}}))
}

impl Codex {
    pub fn new(options: Options, server: McpServer, command: &mut Command) -> Self {
        command.arg("app-server");
        let thread = options.resumed().unwrap_or_default().to_owned();
        Self {
            options,
            server,
            thread,
            turn: None,
            is_cancelled: false,
            resets_at: None,
            file_change: Default::default(),
        }
    }

    /// No `cwd` is given, because the server would take that as a sign that the user trusts the folder.
    fn open_thread(&self) -> Value {
        let options = &self.options;
        let mut server = json!(self.server);
        server["default_tools_approval_mode"] = "approve".into();
        let config = json!({format!("mcp_servers.{PROGRAM}"): server});
        let mut params = json!({"model": options.model, "developerInstructions": options.persona, "config": config});
        if !options.writable_roots.is_empty() {
            let roots = options.writable_roots.iter().map(|root| root.display().to_string());
            params["config"]["sandbox_workspace_write.writable_roots"] = roots.collect();
        }
        if options.mode != PermissionMode::HostSettings {
            params["approvalPolicy"] = "on-request".into();
            params["approvalsReviewer"] = "user".into();
            params["sandbox"] =
                if options.mode == PermissionMode::Edits { "workspace-write" } else { "read-only" }.into();
        }
        if options.resumed().is_none() {
            return request("thread/start", params);
        }
        params["threadId"] = self.thread.as_str().into();
        params["excludeTurns"] = true.into();
        request("thread/resume", params)
    }

    fn answered(&mut self, method: &str, result: &Value, out: &mut Outbox) {
        match method {
            "initialize" => {
                out.send(json!({"method": "initialized"}));
                out.send(self.open_thread());
            }
            "thread/start" | "thread/resume" => {
                text_of(&result["thread"]["id"]).clone_into(&mut self.thread);
                out.push(Step::Opened(self.thread.clone()));
            }
            "turn/start" => {
                self.turn = Some(text_of(&result["turn"]["id"]).to_owned());
                out.tell(Event::Received);
                if self.is_cancelled {
                    self.cancel(out);
                }
            }
            _ => {}
        }
    }

    fn refused(&self, method: &str, cause: &str, out: &mut Outbox) {
        let failure = |otherwise| Failure::sorted(None, cause, otherwise);
        out.push(match method {
            "thread/resume" if cause.contains("active writer") => Step::Fail(failure(FailureKind::OpenElsewhere)),
            "thread/resume" if cause.contains("no rollout found") || cause.contains("archived") => {
                Step::Fail(failure(FailureKind::NoSuchSession))
            }
            "initialize" | "thread/start" | "thread/resume" => Step::Fail(failure(FailureKind::CannotStart)),
            "turn/start" => Step::EndTurn(TurnOutcome::Failed(failure(FailureKind::Other))),
            _ => return,
        });
    }

    fn notified(&mut self, method: &str, params: &Value, out: &mut Outbox) {
        let item = &params["item"];
        match (method, text_of(&item["type"])) {
            ("account/rateLimits/updated", _) => {
                let windows = ["primary", "secondary"].map(|window| &params["rateLimits"][window]);
                let spent = windows.into_iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
                self.resets_at = spent.filter_map(|window| window["resetsAt"].as_i64()).max();
            }
            ("serverRequest/resolved", _) => out.push(Step::Withdraw(params["requestId"].clone())),
            ("item/started", "fileChange") => {
                let paths: Vec<_> = items(&item["changes"]).iter().map(|change| text_of(&change["path"])).collect();
                self.file_change = (item["id"].clone(), paths.join("\n"));
                out.tell_tool("fileChange", &self.file_change.1);
            }
            // A subagent has a thread of its own.
            _ if params["threadId"] != self.thread => {}
            ("item/started", "commandExecution") => out.tell_tool("commandExecution", text_of(&item["command"])),
            ("item/started", "mcpToolCall") => {
                out.tell_tool(&approvals::mcp_tool(&item["server"], &item["tool"]), &item["arguments"].to_string());
            }
            ("item/completed", "agentMessage") => out.tell(Event::Text(format!("{}\n", text_of(&item["text"])))),
            ("item/completed", "contextCompaction") => out.tell(Event::Compacted),
            // After resuming, the server repeats the figures of an earlier turn.
            ("thread/tokenUsage/updated", _) if params["turnId"].as_str() == self.turn.as_deref() => {
                let last = &params["tokenUsage"]["last"];
                out.usage.add_tokens(last["inputTokens"].as_u64(), last["outputTokens"].as_u64());
                out.usage.context_used = last["totalTokens"].as_u64();
                out.usage.context_size = params["tokenUsage"]["modelContextWindow"].as_u64();
            }
            ("turn/started", _) => self.turn = Some(text_of(&params["turn"]["id"]).to_owned()),
            ("turn/completed", _) => {
                self.turn = None;
                out.push(Step::EndTurn(match text_of(&params["turn"]["status"]) {
                    "completed" => TurnOutcome::Finished,
                    "interrupted" => TurnOutcome::Cancelled,
                    _ => TurnOutcome::Failed(failure(&params["turn"]["error"]).resetting_at(self.resets_at)),
                }));
            }
            _ => {}
        }
    }
}

impl Wire for Codex {
    fn open(&mut self, out: &mut Outbox) {
        // Codex takes anything but a UUID for a name.
        if self.options.resumed().is_some_and(|thread| uuid::Uuid::try_parse(thread).is_err()) {
            let cause = format!("{} is not the id of a Codex thread", self.thread);
            return out.push(Step::Fail(Failure::new(FailureKind::NoSuchSession, cause)));
        }
        out.send(initialize());
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match (message["method"].as_str(), message.get("id"), message.get("error")) {
            (Some(method), Some(id), _) => approvals::ask(method, id, &message["params"], &self.file_change, out),
            (Some(method), None, _) => self.notified(method, &message["params"], out),
            (None, Some(id), Some(error)) => self.refused(text_of(id), text_of(&error["message"]), out),
            (None, Some(id), None) => self.answered(text_of(id), &message["result"], out),
            (None, None, _) => {}
        }
    }

    fn prompt(&mut self, text: String, out: &mut Outbox) {
        self.is_cancelled = false;
        // Naming a thread saves it, so that waits until our owner has had its id.
        if let Opening::New { name } =
            std::mem::replace(&mut self.options.opening, Opening::Resume(self.thread.clone()))
        {
            out.send(request("thread/name/set", json!({"threadId": self.thread, "name": name})));
        }
        out.send(request("turn/start", json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]})));
    }

    fn cancel(&mut self, out: &mut Outbox) {
        self.is_cancelled = true;
        if let Some(turn) = &self.turn {
            out.send(request("turn/interrupt", json!({"threadId": self.thread, "turnId": turn})));
        }
    }
}

fn failure(error: &Value) -> Failure {
    let info = &error["codexErrorInfo"];
    let status = match info.as_str() {
        Some("unauthorized") => Some(401),
        Some("usageLimitExceeded" | "rateLimitExceeded") => Some(429),
        _ => info.as_object().and_then(|kinds| kinds.values().find_map(|kind| kind["httpStatusCode"].as_u64())),
    };
    Failure::sorted(status, error["message"].as_str().unwrap_or("the turn failed"), FailureKind::Other)
}
