//! What a live session tells its owner.

use serde::{Deserialize, Serialize};

use super::failure::Failure;
pub use crate::model::run::records::Grant;
use crate::model::words;

/// Each is a sign of life, for a limit on silence. Text is as the agent gave it, and may hold credentials.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The session exists under this id, and takes prompts. It comes once, before any turn.
    Opened(String),
    /// The prompt is in the session.
    Received,
    /// The agent is at work, with nothing to show.
    Activity,
    /// A piece of what the agent says. The pieces join without a separator.
    Text(String),
    /// The agent calls a tool: one line for a transcript.
    Tool(String),
    /// The agent waits for [`super::Remote::answer`].
    Permission(Request),
    /// The agent no longer waits for this answer. The end of a turn withdraws all, without this event.
    Withdrawn(RequestId),
    /// What this turn has used so far.
    Usage(Usage),
    /// The host has replaced the conversation with a summary.
    Compacted,
    /// Each prompt that was sent ends in one of these, even if the host dies.
    TurnEnded(Turn),
    /// The last event: no process is left. Without a failure, the session was closed or cancelled on request.
    Closed(Option<Failure>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub outcome: TurnOutcome,
    /// The start of what the agent said after its last tool call.
    pub reply: String,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TurnOutcome {
    /// The agent stopped, which says nothing of what it achieved.
    Finished,
    Cancelled,
    Failed(Failure),
}

/// The figures of one turn. `None` means that the host did not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// With those that were read from a cache.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The host's running total, for [`super::Options::earlier_cost_usd`].
    pub session_cost_usd: Option<f64>,
    /// How many tokens the conversation holds now, and how many fit.
    pub context_used: Option<u64>,
    pub context_size: Option<u64>,
}

impl Usage {
    pub fn tokens(&self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }

    pub(super) fn add_tokens(&mut self, input: Option<u64>, output: Option<u64>) {
        for (sum, more) in [(&mut self.input_tokens, input), (&mut self.output_tokens, output)] {
            if let Some(more) = more {
                *sum = Some(sum.unwrap_or(0).saturating_add(more));
            }
        }
    }
}

/// It is unique within one live session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// A tool call that needs the user's permission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub id: RequestId,
    pub grant: Grant,
    /// The agent's further words, such as its reason or the edit. They are cut, and they may lie.
    pub detail: String,
}

words! {
    Answer {
        Once = "once",
        /// Allow the same tool with the same command from now on. The host is told "once" each time, because its own
        /// "always" can cover more than the user saw, or be written into the repository
        Always = "always",
        No = "no",
    }
}
