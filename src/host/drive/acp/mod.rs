//! The Agent Client Protocol, version 1: JSON-RPC with CodeBuddy, OpenCode, Qwen Code, Gemini CLI, Copilot CLI or any
//! other program that speaks it.

mod agents;
mod tools;
mod updates;

use std::collections::VecDeque;
use std::process::Command;

use serde_json::{Value, json};

use self::updates::Updates;
use super::event::{Event, TurnOutcome};
use super::failure::{Failure, FailureKind};
use super::options::{Options, PermissionMode};
use super::wire::{McpServer, Outbox, Step, Wire, items, text_of};
use crate::error::PROGRAM;
use crate::model::host::Host;

const VERSION: u32 = 1;
const AUTHENTICATION_REQUIRED: i64 = -32000;

pub struct Acp {
    /// Its model and persona are those that no flag could give.
    options: Options,
    server: McpServer,
    thread: String,
    /// The id and the method of our last request. Only one is open at a time.
    requests: u64,
    awaited: Option<&'static str>,
    /// The requests that are still to be made before the session is open.
    settings: VecDeque<(&'static str, Value)>,
    /// Whether the mode in which the agent began asks before it acts.
    began_asking: bool,
    updates: Updates,
}

impl Acp {
    pub fn new(mut options: Options, server: McpServer, command: &mut Command) -> Self {
        agents::prepare(&mut options, &server, command);
        let thread = options.resumed().unwrap_or_default().to_owned();
        let updates = Updates::new(options.program.host);
        Self {
            options,
            server,
            thread,
            requests: 0,
            awaited: None,
            settings: VecDeque::new(),
            began_asking: false,
            updates,
        }
    }

    fn host(&self) -> Host {
        self.options.program.host
    }

    fn request(&mut self, method: &'static str, params: Value, out: &mut Outbox) {
        self.requests += 1;
        self.awaited = Some(method);
        out.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
    }

    fn open_session(&mut self, agent: &Value, out: &mut Outbox) {
        if agent["protocolVersion"] != VERSION {
            let cause = format!("it speaks version {} of the protocol, not {VERSION}", agent["protocolVersion"]);
            return out.push(Step::Fail(Failure::new(FailureKind::CannotStart, cause)));
        }
        let McpServer { command, args, env } = &self.server;
        let env: Vec<_> = env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let server = json!({"name": PROGRAM, "command": command, "args": args, "env": env});
        let mut params = json!({"cwd": self.options.program.folder.display().to_string(), "mcpServers": [server]});
        let can = &agent["agentCapabilities"];
        if can["sessionCapabilities"]["additionalDirectories"].is_object() {
            let roots = self.options.writable_roots.iter().map(|root| root.display().to_string());
            params["additionalDirectories"] = roots.collect();
        }
        if self.options.resumed().is_none() {
            return self.request("session/new", params, out);
        }
        params["sessionId"] = self.thread.as_str().into();
        if can["sessionCapabilities"]["resume"].is_object() && self.host() != Host::CodeBuddy {
            self.request("session/resume", params, out);
        } else if can["loadSession"] == true {
            self.request("session/load", params, out);
        } else {
            out.push(Step::Fail(Failure::new(FailureKind::NoSuchSession, "it cannot resume a session")));
        }
    }

    /// Plans the requests that set the mode and the model of a session that has just been made or loaded.
    fn plan_settings(&mut self, session: &Value, out: &mut Outbox) {
        let is = |id: &Value, wanted: &str| text_of(id).rsplit('#').next() == Some(wanted);
        let current = &session["modes"]["currentModeId"];
        self.began_asking = agents::mode_ids(PermissionMode::Ask).iter().any(|id| is(current, id));
        let offered = || items(&session["modes"]["availableModes"]).iter().map(|mode| &mode["id"]);
        let mode = agents::mode_ids(self.options.mode).iter().find_map(|wanted| offered().find(|id| is(id, wanted)));
        if let Some(mode) = mode.filter(|mode| *mode != current) {
            self.settings.push_back(("session/set_mode", json!({"sessionId": self.thread, "modeId": mode})));
        }
        if let Some(model) = &self.options.model {
            let option = items(&session["configOptions"]).iter().find(|option| option["category"] == "model");
            self.settings.push_back(match option {
                Some(option) => (
                    "session/set_config_option",
                    json!({"sessionId": self.thread, "configId": option["id"], "value": model}),
                ),
                None => ("session/set_model", json!({"sessionId": self.thread, "modelId": model})),
            });
        }
        let models = &session["models"];
        let model = items(&models["availableModels"]).iter().find(|it| it["modelId"] == models["currentModelId"]);
        out.usage.context_size = model.and_then(|model| model["_meta"]["contextLimit"].as_u64());
    }

    fn next_setting(&mut self, out: &mut Outbox) {
        match self.settings.pop_front() {
            Some((method, params)) => self.request(method, params, out),
            None => out.push(Step::Opened(self.thread.clone())),
        }
    }

    fn answered(&mut self, method: &str, result: &Value, out: &mut Outbox) {
        match method {
            "initialize" => self.open_session(result, out),
            // Given an id that it does not know, CodeBuddy starts an empty session under it.
            "session/load" if self.host() == Host::CodeBuddy && !self.updates.has_history => {
                let cause = format!("it has no conversation with the id {}", self.thread);
                out.push(Step::Fail(Failure::new(FailureKind::NoSuchSession, cause)));
            }
            "session/new" | "session/load" | "session/resume" => {
                if method == "session/new" {
                    text_of(&result["sessionId"]).clone_into(&mut self.thread);
                }
                self.plan_settings(result, out);
                self.next_setting(out);
            }
            "session/prompt" => {
                out.tell(Event::Received);
                let outcome = self.updates.end_turn(result, out);
                out.push(Step::EndTurn(outcome));
            }
            _ => self.next_setting(out),
        }
    }

    fn refused(&mut self, method: &str, error: &Value, out: &mut Outbox) {
        match method {
            "session/prompt" => {
                let failure = failure(error, FailureKind::Other);
                // Reaching the limit on steps is the end that the user asked for, though CodeBuddy calls it an error.
                let is_finished = self.host() == Host::CodeBuddy && failure.message.contains("Max turns (");
                out.push(Step::EndTurn(if is_finished { TurnOutcome::Finished } else { TurnOutcome::Failed(failure) }));
            }
            "session/load" | "session/resume" => out.push(Step::Fail(failure(error, FailureKind::NoSuchSession))),
            // Gemini allows no edits in a folder that the user has not trusted. Asking for each is safe.
            "session/set_mode" if self.began_asking => self.next_setting(out),
            _ => out.push(Step::Fail(failure(error, FailureKind::CannotStart))),
        }
    }
}

impl Wire for Acp {
    fn open(&mut self, out: &mut Outbox) {
        let client = json!({"name": PROGRAM, "version": env!("CARGO_PKG_VERSION")});
        self.request(
            "initialize",
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client}),
            out,
        );
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), None) if params["sessionId"] == self.thread => {
                self.updates.receive(&params["update"], out);
            }
            (Some("session/request_permission"), Some(id)) => {
                let host = self.host();
                let call = self.updates.note_call(&params["toolCall"], out);
                out.push(Step::Ask(tools::question(host, id, call, items(&params["options"]))));
            }
            (Some(_), Some(id)) => out.refuse(id),
            (None, Some(id)) if *id == self.requests => match (self.awaited.take(), message.get("error")) {
                (Some(method), Some(error)) => self.refused(method, error, out),
                (Some(method), None) => self.answered(method, &message["result"], out),
                (None, _) => {}
            },
            _ => {}
        }
    }

    fn prompt(&mut self, text: String, out: &mut Outbox) {
        // The protocol has no place for instructions, so they lead the first prompt, and the first after a compaction.
        let text = match &self.options.persona {
            Some(persona) if self.updates.is_fresh => format!("{persona}\n\n{text}"),
            _ => text,
        };
        self.updates.begin_turn();
        self.request(
            "session/prompt",
            json!({"sessionId": self.thread, "prompt": [{"type": "text", "text": text}]}),
            out,
        );
    }

    fn cancel(&mut self, out: &mut Outbox) {
        out.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.thread}}));
    }
}

fn failure(error: &Value, otherwise: FailureKind) -> Failure {
    let data = &error["data"];
    let details = [&data["details"], &data["message"], data].into_iter().find_map(Value::as_str);
    let cause = [error["message"].as_str(), details].into_iter().flatten().collect::<Vec<_>>().join(": ");
    // Gemini gives the HTTP status as the code.
    let status = data["statusCode"].as_u64().or(error["code"].as_u64().filter(|code| (400..600).contains(code)));
    let is_login = error["code"] == AUTHENTICATION_REQUIRED || data["errorName"] == "ProviderAuthError";
    let otherwise = if is_login { FailureKind::Login } else { otherwise };
    Failure::sorted(status, &cause, otherwise).resetting_at(data["resetsAt"].as_i64())
}
