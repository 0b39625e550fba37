//! Claude Code's wire: `claude -p` with a stream of JSON each way, on which it also asks for permissions.

use std::process::Command;

use serde_json::{Value, json};

use super::event::{Event, Grant, TurnOutcome};
use super::failure::{Failure, FailureKind};
use super::options::{Opening, Options, PermissionMode};
use super::wire::{McpServer, OUR_TOOLS, Outbox, Question, Step, Wire, is_tool_of, items, text_of};
use crate::error::PROGRAM;
use crate::random;

const STREAMS: [&str; 5] =
    ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--permission-prompt-tool=stdio"];
const INITIALIZE: &str = "initialize";
const REFUSAL: &str = "This was not allowed. Do not work around it. The agent-team MCP tools need no permission.";

pub struct Claude {
    thread: String,
    persona: Option<String>,
    is_open: bool,
    /// When the rate limit that stopped this turn ends.
    resets_at: Option<i64>,
}

impl Claude {
    pub fn new(options: Options, server: &McpServer, command: &mut Command) -> Self {
        let thread = options.resumed().map_or_else(random::uuid, str::to_owned);
        command.args(STREAMS);
        match &options.opening {
            Opening::New { name } => command.arg(format!("--session-id={thread}")).arg(format!("--name={name}")),
            Opening::Resume(_) => command.arg(format!("--resume={thread}")),
        };
        command.args(match options.mode {
            PermissionMode::Ask => Some("--permission-mode=default"),
            PermissionMode::Edits => Some("--permission-mode=acceptEdits"),
            PermissionMode::HostSettings => None,
        });
        command.args(options.model.iter().map(|model| format!("--model={model}")));
        command.args(options.max_turns.map(|turns| format!("--max-turns={turns}")));
        command.args(options.root_arguments("--add-dir"));
        command.arg(format!("--mcp-config={}", json!({"mcpServers": {PROGRAM: server}})));
        // Its mode `dontAsk` refuses without asking us.
        command.arg(format!("--allowedTools=mcp__{PROGRAM}"));
        Self { thread, persona: options.persona, is_open: false, resets_at: None }
    }

    fn failure(&self, result: &Value) -> Failure {
        let causes = [&result["errors"][0], &result["result"], &result["subtype"]];
        let cause = causes.into_iter().find_map(Value::as_str).unwrap_or("the turn failed");
        if result["startup_failure_reason"] == "resume_target_not_found" || cause.starts_with("No conversation found") {
            return Failure::new(FailureKind::NoSuchSession, cause);
        }
        let status = result["api_error_status"].as_u64().or(self.resets_at.map(|_| 429));
        Failure::sorted(status, cause, FailureKind::Other).resetting_at(self.resets_at)
    }
}

impl Wire for Claude {
    fn open(&mut self, out: &mut Outbox) {
        let mut request = json!({"subtype": INITIALIZE});
        if let Some(persona) = self.persona.take() {
            request["appendSystemPrompt"] = persona.into();
        }
        out.send(json!({"type": "control_request", "request_id": INITIALIZE, "request": request}));
    }

    fn receive(&mut self, message: Value, out: &mut Outbox) {
        match text_of(&message["type"]) {
            "control_response" if message["response"]["request_id"] == INITIALIZE => {
                self.is_open = true;
                out.push(match message["response"]["error"].as_str() {
                    Some(cause) => Step::Fail(Failure::sorted(None, cause, FailureKind::CannotStart)),
                    None => Step::Opened(self.thread.clone()),
                });
            }
            "control_request" => ask(&message, out),
            "control_cancel_request" => out.push(Step::Withdraw(message["request_id"].clone())),
            "system" if message["subtype"] == "init" && message["session_id"] != self.thread => {
                let cause = format!("it opened the session {} instead of {}", message["session_id"], self.thread);
                out.push(Step::Fail(Failure::new(FailureKind::NoSuchSession, cause)));
            }
            "system" if message["subtype"] == "init" => out.tell(Event::Received),
            "system" if message["subtype"] == "compact_boundary" => out.tell(Event::Compacted),
            "assistant" => relay(&message, out),
            "rate_limit_event" => {
                let limit = &message["rate_limit_info"];
                self.resets_at = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
            }
            "result" if !self.is_open => out.push(Step::Fail(self.failure(&message))),
            "result" => {
                count(&message, out);
                // Reaching the limit on steps is the end that the user asked for.
                let is_finished = message["is_error"] == false || message["subtype"] == "error_max_turns";
                let outcome =
                    if is_finished { TurnOutcome::Finished } else { TurnOutcome::Failed(self.failure(&message)) };
                out.push(Step::EndTurn(outcome));
            }
            _ => {}
        }
    }

    fn prompt(&mut self, text: String, out: &mut Outbox) {
        self.resets_at = None;
        out.send(json!({"type": "user", "message": {"role": "user", "content": text}}));
    }

    fn cancel(&mut self, out: &mut Outbox) {
        out.send(json!({"type": "control_request", "request_id": random::uuid(), "request": {"subtype": "interrupt"}}));
    }
}

fn ask(message: &Value, out: &mut Outbox) {
    let key = &message["request_id"];
    let request = &message["request"];
    if request["subtype"] != "can_use_tool" {
        let response = json!({"subtype": "error", "request_id": key, "error": "nobody is here to answer this"});
        return out.send(json!({"type": "control_response", "response": response}));
    }
    let reply = |decision: Value| json!({"type": "control_response", "response": {"subtype": "success", "request_id": key, "response": decision}});
    let tool = text_of(&request["tool_name"]);
    let no = reply(json!({"behavior": "deny", "message": REFUSAL}));
    out.push(Step::Ask(Question {
        key: key.clone(),
        grant: Grant { tool: tool.to_owned(), command: command_of(tool, &request["input"]) },
        detail: request["input"].to_string(),
        is_ours: is_tool_of(OUR_TOOLS, tool),
        yes: reply(json!({"behavior": "allow", "updatedInput": request["input"]})),
        cancelled: no.clone(),
        no,
    }));
}

/// What a call comes to. CodeBuddy's tools have the same names and arguments.
pub fn command_of(tool: &str, input: &Value) -> String {
    let main = match tool {
        "Bash" | "PowerShell" => input["command"].as_str(),
        "Edit" | "MultiEdit" | "Write" | "Read" => input["file_path"].as_str(),
        _ => None,
    };
    main.map_or_else(|| input.to_string(), str::to_owned)
}

fn relay(message: &Value, out: &mut Outbox) {
    // A subagent has a conversation of its own.
    let is_main = message["parent_tool_use_id"].is_null();
    for block in items(&message["message"]["content"]) {
        let tool = text_of(&block["name"]);
        match text_of(&block["type"]) {
            "text" if is_main => out.tell(Event::Text(format!("{}\n", text_of(&block["text"])))),
            "tool_use" => out.tell_tool(tool, &command_of(tool, &block["input"])),
            _ => {}
        }
    }
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    let used = sum(&message["message"]["usage"], &parts);
    if is_main && used.is_some_and(|used| used > 0) {
        out.usage.context_used = used;
    }
}

fn count(result: &Value, out: &mut Outbox) {
    // The total goes on from where an earlier process of this session left it.
    out.set_session_cost(result["total_cost_usd"].as_f64());
    let models = |key: &str| result[key].as_object().into_iter().flat_map(|models| models.values());
    let sizes = models("modelUsage").filter_map(|model| model["contextWindow"].as_u64());
    out.usage.context_size = sizes.max().or(out.usage.context_size);

    // Newer versions give this turn's own figures, which include those of subagents.
    let this_turn: Vec<_> = models("model_usage_since_last_result").collect();
    if this_turn.is_empty() {
        let input = sum(&result["usage"], &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]);
        return out.usage.add_tokens(input, result["usage"]["output_tokens"].as_u64());
    }
    out.usage.cost_usd = this_turn.iter().map(|model| model["costUSD"].as_f64().filter(|cost| *cost > 0.0)).sum();
    for model in this_turn {
        let input = sum(model, &["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"]);
        out.usage.add_tokens(input, model["outputTokens"].as_u64());
    }
}

fn sum(figures: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|key| figures[key].as_u64()).reduce(u64::saturating_add)
}
