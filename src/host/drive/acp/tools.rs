//! An agent's tool calls, and its requests for permission to make them.

use std::collections::VecDeque;

use serde_json::{Map, Value, json};

use crate::host::drive::claude;
use crate::host::drive::event::Grant;
use crate::host::drive::wire::{OUR_TOOLS, Question, is_tool_of, items, text_of};
use crate::model::host::Host;

const CALLS_KEPT: usize = 8;

/// The latest calls. A request may give only a call's id, and leave the rest to the updates before it.
#[derive(Default)]
pub struct Calls(VecDeque<Value>);

impl Calls {
    /// What was known of the call that `update` speaks of.
    pub fn find(&self, update: &Value) -> &Value {
        self.0.iter().find(|call| call["toolCallId"] == update["toolCallId"]).unwrap_or(&Value::Null)
    }

    /// Adds what `update` says of its call, and returns all that is known of that call.
    pub fn update(&mut self, update: &Value) -> &Value {
        let known = self.0.iter().position(|call| call["toolCallId"] == update["toolCallId"]);
        let mut call = known.and_then(|place| self.0.remove(place)).unwrap_or(Map::new().into());
        for key in ["toolCallId", "name", "title", "kind", "rawInput", "locations", "_meta"] {
            if !update[key].is_null() {
                call[key] = update[key].clone();
            }
        }
        self.0.truncate(CALLS_KEPT - 1);
        self.0.push_front(call);
        &self.0[0]
    }
}

/// The host's own name for a call's tool. The title is never that: it can be text that the model wrote.
fn name(host: Host, call: &Value) -> Option<&str> {
    let meta = &call["_meta"];
    if host == Host::Gemini {
        return text_of(&call["toolCallId"]).split_once("__").map(|(name, _)| name);
    }
    let names = [&meta["codebuddy.ai/toolName"], &meta["toolName"], &meta["claudeCode"]["toolName"], &call["name"]];
    match names.into_iter().find_map(Value::as_str)? {
        // This tool does nothing but run the one that it is given.
        "DeferExecuteTool" if host == Host::CodeBuddy => call["rawInput"]["toolName"].as_str(),
        name => Some(name),
    }
}

pub fn grant(host: Host, call: &Value) -> Grant {
    let kind = call["kind"].as_str().unwrap_or("other");
    let tool = name(host, call).unwrap_or(kind);
    let input = &call["rawInput"];
    let paths: Vec<_> = items(&call["locations"]).iter().map(|place| text_of(&place["path"])).collect();
    let command = match (kind, input["command"].as_str()) {
        ("execute", Some(command)) => command.to_owned(),
        // Gemini gives no arguments, and titles a shell call with its command.
        _ if host == Host::Gemini && tool == "run_shell_command" => text_of(&call["title"]).to_owned(),
        ("edit", _) if !paths.is_empty() => paths.join("\n"),
        // OpenCode announces a shell call with nothing but its folder.
        _ if input.as_object().is_none_or(|input| input.keys().all(|key| key == "cwd")) => String::new(),
        _ => claude::command_of(tool, input),
    };
    Grant { tool: tool.to_owned(), command }
}

/// The question in a `session/request_permission`.
pub fn question(host: Host, id: &Value, call: &Value, options: &[Value]) -> Question {
    let reply = |outcome: Value| json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": outcome}});
    let cancelled = reply(json!({"outcome": "cancelled"}));
    let choose = |kind: &str| match options.iter().find(|option| option["kind"] == kind) {
        Some(option) => reply(json!({"outcome": "selected", "optionId": option["optionId"]})),
        None => cancelled.clone(),
    };
    let ours = if host == Host::Gemini { "mcp_agent-team_" } else { OUR_TOOLS };
    let input = call.get("rawInput").map(Value::to_string).unwrap_or_default();
    Question {
        key: id.clone(),
        grant: grant(host, call),
        detail: format!("{} {input}", text_of(&call["title"])).trim().to_owned(),
        is_ours: call["kind"] != "execute" && name(host, call).is_some_and(|name| is_tool_of(ours, name)),
        yes: choose("allow_once"),
        no: choose("reject_once"),
        cancelled,
    }
}
