//! What an agent reports while it works.

use serde_json::Value;

use super::tools::{self, Calls};
use crate::host::drive::event::{Event, TurnOutcome};
use crate::host::drive::failure::{Failure, FailureKind};
use crate::host::drive::wire::{Outbox, text_of};
use crate::model::host::Host;

/// A context that is smaller than this has not been worth compacting.
const SMALL_CONTEXT: u64 = 20_000;

pub struct Updates {
    host: Host,
    calls: Calls,
    /// Whether the agent has shown any message of the conversation.
    pub has_history: bool,
    /// Whether no prompt has been sent since the process started or the conversation was compacted.
    pub is_fresh: bool,
    context_used: u64,
    /// Copilot's input and output tokens before this turn. It counts from the start of the process.
    tokens_before: [u64; 2],
    /// Copilot reports a failure as its last message, and ends the turn as usual.
    last_error: Option<Failure>,
}

impl Updates {
    pub fn new(host: Host) -> Self {
        Self {
            host,
            calls: Calls::default(),
            has_history: false,
            is_fresh: true,
            context_used: 0,
            tokens_before: [0; 2],
            last_error: None,
        }
    }

    pub fn begin_turn(&mut self) {
        self.is_fresh = false;
        self.last_error = None;
    }

    pub fn receive(&mut self, update: &Value, out: &mut Outbox) {
        let meta = &update["_meta"];
        match text_of(&update["sessionUpdate"]) {
            "user_message_chunk" => self.has_history = true,
            "agent_thought_chunk" => out.tell(Event::Received),
            "agent_message_chunk" => {
                let piece = text_of(&update["content"]["text"]);
                let error = piece.strip_prefix("Error: ").filter(|_| self.host == Host::Copilot);
                self.last_error = error.map(|cause| Failure::sorted(None, cause, FailureKind::Other));
                self.has_history = true;
                out.tell(Event::Received);
                out.tell(Event::Text(piece.to_owned()));
            }
            "tool_call" | "tool_call_update" => {
                self.note_call(update, out);
            }
            "usage_update" => {
                self.set_context(update["used"].as_u64(), out);
                out.usage.context_size = update["size"].as_u64().filter(|size| *size > 0);
                out.set_session_cost(update["cost"]["amount"].as_f64().filter(|_| update["cost"]["currency"] == "USD"));
            }
            "compaction_update" if update["status"] == "completed" => self.compacted(out),
            _ => {}
        }
        if meta["codebuddy.ai/compactType"].is_string() && !self.is_fresh {
            self.compacted(out);
        }
        // Qwen gives the figures of each call to the model.
        if self.host == Host::Qwen && meta["usage"].is_object() {
            out.usage.add_tokens(meta["usage"]["inputTokens"].as_u64(), meta["usage"]["outputTokens"].as_u64());
            self.set_context(meta["usage"]["totalTokens"].as_u64(), out);
        }
    }

    /// Returns all that is known of the call. One is often announced before its arguments are, so it is told only once
    /// they are known, or it has ended without any.
    pub fn note_call(&mut self, update: &Value, out: &mut Outbox) -> &Value {
        out.tell(Event::Received);
        let was_told = !tools::grant(self.host, self.calls.find(update)).command.is_empty();
        let call = self.calls.update(update);
        let grant = tools::grant(self.host, call);
        let has_ended = update["status"] == "completed" || update["status"] == "failed";
        if !was_told && (has_ended || !grant.command.is_empty()) {
            out.tell_tool(&grant.tool, &grant.command);
        }
        call
    }

    /// Most agents do not announce a compaction, but nothing else halves a context.
    fn set_context(&mut self, used: Option<u64>, out: &mut Outbox) {
        let Some(used) = used.filter(|used| *used > 0) else { return };
        if self.context_used >= SMALL_CONTEXT && used < self.context_used / 2 {
            self.compacted(out);
        }
        self.context_used = used;
        out.usage.context_used = Some(used);
    }

    fn compacted(&mut self, out: &mut Outbox) {
        self.context_used = 0;
        self.is_fresh = true;
        out.tell(Event::Compacted);
    }

    /// Reads the answer to a prompt.
    pub fn end_turn(&mut self, result: &Value, out: &mut Outbox) -> TurnOutcome {
        let figure = |key: &str| result["usage"][key].as_u64();
        if let Some((total, output)) = figure("totalTokens").zip(figure("outputTokens")).filter(|(total, _)| *total > 0)
        {
            // Agents differ in whether `inputTokens` includes those from a cache.
            let mut tokens = [total.saturating_sub(output), output];
            if self.host == Host::Copilot {
                let before = std::mem::replace(&mut self.tokens_before, tokens);
                tokens = [0, 1].map(|part| tokens[part].saturating_sub(before[part]));
            }
            [out.usage.input_tokens, out.usage.output_tokens] = tokens.map(Some);
        }
        if let Some(failure) = self.last_error.take() {
            return TurnOutcome::Failed(failure);
        }
        match text_of(&result["stopReason"]) {
            "cancelled" => TurnOutcome::Cancelled,
            "refusal" => {
                let cause = result["_meta"]["codebuddy.ai/errorMessage"].as_str().unwrap_or("it refused to go on");
                TurnOutcome::Failed(Failure::sorted(None, cause, FailureKind::Other))
            }
            _ => TurnOutcome::Finished,
        }
    }
}
