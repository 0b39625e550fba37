//! What `run` prints: one line for each event, or with `--json` one object.

use crate::model::host::Host;
use crate::model::run::items::Answer;
use crate::model::run::records::{Doing, Outcome as TurnOutcome};
use crate::ops::NOT_NOW;
use crate::ops::prelude::*;
use crate::process::INTERRUPTED;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Line {
    Started {
        url: String,
        #[serde(skip)]
        guidance: String,
    },
    Session {
        department: String,
        host: Host,
        thread_id: String,
        created: bool,
    },
    Turn {
        department: String,
        about: String,
    },
    TurnEnd {
        department: String,
        outcome: TurnOutcome,
        seconds: i64,
        tokens: Option<u64>,
        cost_usd: Option<f64>,
        note: String,
    },
    Asks {
        item: String,
        department: String,
        task_id: Option<TaskId>,
        question: String,
    },
    /// A task or a check waits on the user.
    NeedsUser {
        item: String,
        what: &'static str,
    },
    Answered {
        item: String,
        answer: Answer,
    },
    Waits {
        department: String,
        why: Doing,
        seconds: i64,
    },
    LeftAlone {
        department: String,
        why: &'static str,
    },
    Closed {
        department: String,
        thread_id: String,
    },
    Frozen,
    Warning {
        message: String,
    },
    Idle,
    Stopped {
        reason: String,
    },
    Interrupted,
}

impl Outcome for Line {
    fn text(&self) -> String {
        match self {
            Self::Started { url, .. } => receipt!("RUN_OK", url),
            Self::Session { department, host, thread_id, created } => {
                receipt!("RUN_SESSION", department, host, thread_id, if *created { "created" } else { "resumed" })
            }
            Self::Turn { department, about } => receipt!("RUN_TURN", department, about),
            Self::TurnEnd { department, outcome, seconds, tokens, cost_usd, note } => {
                let tokens = tokens.map_or("tokens unknown".to_owned(), |tokens| format!("{tokens} tokens"));
                let cost = cost_usd.map_or("cost unknown".to_owned(), |cost| format!("${cost:.4}"));
                let line = receipt!("RUN_TURN_END", department, outcome, format!("{seconds} s"), tokens, cost);
                if note.is_empty() { line } else { format!("{line} | {}", text::field(note)) }
            }
            Self::Asks { item, department, task_id, question } => {
                let whom = if department.is_empty() { "all" } else { department };
                let whom = task_id.map_or(whom.to_owned(), |id| format!("{whom} {id}"));
                receipt!("RUN_ASKS", item, whom, question, format!("agent-team reply {item}"))
            }
            Self::NeedsUser { item, what } => {
                receipt!("RUN_NEEDS_USER", format!("{item} {what}"), format!("agent-team reply {item}"))
            }
            Self::Answered { item, answer } => receipt!("RUN_ANSWERED", item, answer),
            Self::Waits { department, why, seconds } => receipt!("RUN_WAITS", department, why, format!("{seconds} s")),
            Self::LeftAlone { department, why } => receipt!("RUN_LEFT_ALONE", department, why),
            Self::Closed { department, thread_id } => receipt!("RUN_SESSION_CLOSED", department, thread_id),
            Self::Frozen => receipt!("RUN_FROZEN", "no turn starts until the freeze is lifted"),
            Self::Warning { message } => format!("RUN_WARNING | {}", text::one_line(message)),
            Self::Idle => "RUN_IDLE".to_owned(),
            Self::Stopped { reason } => receipt!("RUN_STOPPED", reason),
            Self::Interrupted => "RUN_INTERRUPTED".to_owned(),
        }
    }

    fn guidance(&self) -> &str {
        if let Self::Started { guidance, .. } = self { guidance } else { "" }
    }

    fn exit_code(&self) -> u8 {
        match self {
            Self::Stopped { .. } => NOT_NOW,
            Self::Interrupted => INTERRUPTED,
            _ => 0,
        }
    }
}
