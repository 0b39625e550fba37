//! What this machine remembers of `run` across restarts. Every part is bounded, so it stays small however long the
//! team runs. Times are seconds since 1970. An outsourced task's session has the task's id for its department.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::costs::Costs;
use super::counters::Counters;
use super::items::{RunItem, StandingGrant};
use crate::clock::Moment;
use crate::model::host::Host;
use crate::model::{TaskId, credentials, text, words};

/// The most bytes in a turn's note, or in what a session is doing.
const LINE: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecords {
    /// Each department's turn that has begun and not ended.
    pub running: BTreeMap<String, Turn>,
    /// What waits for the user, and the latest that they have answered.
    pub items: Vec<RunItem>,
    /// The highest number that an item has had. None is used twice.
    pub last_item: u64,
    pub grants: Vec<StandingGrant>,
    pub costs: Costs,
    pub counters: Counters,
    /// What a newer version wrote.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub department: String,
    pub host: Host,
    pub task: Option<TaskId>,
    pub started_at: i64,
    pub ended_at: Option<i64>,
    pub end: Option<TurnEnd>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub outcome: Outcome,
    /// Such as the host's words for a failure.
    pub note: String,
    /// `None` means that the host did not say.
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

words! {
    Outcome {
        /// A record or the working tree changed.
        Progress = "progress",
        NoChange = "no-change",
        Cancelled = "cancelled",
        /// It was ended because the host had gone silent.
        Silent = "silent",
        RateLimited = "rate-limited",
        Failed = "failed",
        /// `run` itself died during the turn.
        Interrupted = "interrupted",
    }
}

/// What is asked for in a request for permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// The host's own name for the tool, or else the kind of tool.
    pub tool: String,
    /// The exact command of a shell, the files of an edit, or else the tool's arguments. Empty if the host gave none.
    pub command: String,
}

impl Grant {
    /// Whether the tool is one with which a host changes files. The command then lists them.
    pub fn is_edit(&self) -> bool {
        ["Edit", "MultiEdit", "Write", "fileChange", "edit", "write", "write_file", "replace"]
            .contains(&self.tool.as_str())
    }
}

/// What a session is doing now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    pub host: Host,
    pub doing: Doing,
    pub task: Option<TaskId>,
    pub since: i64,
    /// When a sleep ends, or the next try begins.
    pub until: Option<i64>,
    /// Such as its last tool call.
    pub detail: String,
}

words! {
    Doing {
        Idle = "idle",
        Starting = "starting",
        Working = "working",
        WaitingForUser = "waiting-for-user",
        /// It waits for the end of a rate limit.
        Sleeping = "sleeping",
        /// It failed, and will be tried again.
        Retrying = "retrying",
        /// A person has it open in a window.
        OpenElsewhere = "open-elsewhere",
        ChangingShift = "changing-shift",
        /// No machine holds its department, and taking it needs the remote.
        Offline = "offline",
        /// A limit or a failed login holds it until the user answers.
        Stopped = "stopped",
    }
}

/// A host's or an agent's words as one short line without credentials.
pub fn short_line(words: &str) -> String {
    text::cut(text::one_line(&credentials::redact(words)).trim(), LINE).into_owned()
}

impl RunRecords {
    pub fn begin_turn(&mut self, department: &str, host: Host, task: Option<TaskId>, now: i64) {
        let turn = Turn { department: department.to_owned(), host, task, started_at: now, ended_at: None, end: None };
        self.running.insert(department.to_owned(), turn);
    }

    /// Ends the department's turn and counts what it used. If it has none, nothing is counted.
    pub fn end_turn(&mut self, department: &str, end: TurnEnd, now: Moment) -> Option<Turn> {
        let mut turn = self.running.remove(department)?;
        let cost_usd = end.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0);
        turn.end = Some(TurnEnd { note: short_line(&end.note), cost_usd, ..end });
        turn.ended_at = Some(now.seconds());
        self.costs.add(&turn, now.date());
        Some(turn)
    }
}
