//! A task's history: one entry for each change, and what can be read from them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{State, Task};
use crate::clock::Timestamp;
use crate::model::json::{Extra, is_default};
use crate::model::team::Hold;
use crate::model::{Action, ids, merge};

/// One change to a task: when, who and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEntry {
    pub at: Timestamp,
    /// The command, such as `claim` or `note`.
    pub action: String,
    /// The revision that this change made.
    pub revision: u64,
    /// The caller, or `unnamed`. Protocol 2.0.0 left it out if nobody said.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by: String,
    /// The caller's session id, if `by` does not show it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub session: String,
    /// Whose word the caller passed on: `user`, or a department.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub on_behalf_of: String,
    /// Where the user did it themselves: `terminal`, `board` or `tunnel`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub via: String,
    /// The reason, note, question or answer.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<String>,
    /// The values that this change replaced, under their keys.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub previous: Map<String, Value>,
    /// A digest of the command, by which its retry is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub request: String,
    /// A digest of the version that this change made, and so of all earlier ones. It tells apart the same command in
    /// two clones, and is never computed again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// How the digest of the report or commit that was handed in starts. The command's arguments do not say that.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub handed_in: String,
    /// In a shared team: the departments that this change relied on, each under its number at the time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,
    /// True if one of those had changed hands before this change reached the remote, or if it built on such a change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub set_aside: bool,
    /// The parts of the task in which a merge let another change win over this one, such as `state` or `title`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overridden: Vec<String>,
    /// On a merge: the values that lost, under their keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<Map<String, Value>>,
    /// On `ack-merge`: the `request` of each merge that the lead has seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merges_seen: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

/// A department that had a task before it was moved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MovedFrom {
    pub department: String,
    /// The highest of that department's numbers under which its holder has seen the move.
    pub seen_under: Option<u32>,
}

impl HistoryEntry {
    /// [`Task::record`] gives it its revision.
    pub fn new(action: Action, by: String, at: Timestamp) -> Self {
        Self {
            at,
            action: action.to_string(),
            revision: 0,
            by,
            session: String::new(),
            on_behalf_of: String::new(),
            via: String::new(),
            text: String::new(),
            artifacts: Vec::new(),
            previous: Map::new(),
            request: String::new(),
            version: String::new(),
            handed_in: String::new(),
            holds: Vec::new(),
            set_aside: false,
            overridden: Vec::new(),
            lost: Vec::new(),
            merges_seen: Vec::new(),
            extra: Extra::default(),
        }
    }

    /// What the entry is known by in every version of its task. It leaves out the entry's words wherever `request`
    /// stands for them, so that scrubbing a text does not make another entry.
    pub fn name(&self) -> String {
        let Self { revision, action, at, by, session, request, version, handed_in, text, .. } = self;
        let words = if request.is_empty() { text } else { request };
        format!("{revision} {action} {at} {by} {session} {version} {handed_in} {words}")
    }

    pub fn is(&self, action: Action) -> bool {
        self.action == action.as_str()
    }

    /// Whether it put the task in its next state, rather than adding to it where it stood.
    pub fn is_move(&self) -> bool {
        use Action::*;
        let additions =
            [Note, Check, Amend, Authorize, Answer, Heard, DeclareImpact, Trial, Lift, Merge, Edit, AckMerge];
        self.overridden.is_empty() && !additions.into_iter().any(|action| self.is(action)) && !self.is_of_sync()
    }

    /// Whether a sync made it, with no command of anybody's.
    pub fn is_of_sync(&self) -> bool {
        self.is(Action::SeeMove) || self.is(Action::LocateWorkspace)
    }

    /// The caller, with their session and with whose word they passed on.
    pub fn author(&self) -> String {
        let session = if self.session.is_empty() { String::new() } else { format!(" (session {})", self.session) };
        match self.on_behalf_of.as_str() {
            "" if !self.via.is_empty() => format!("{} ({})", self.by, self.via),
            "" => format!("{}{session}", self.by),
            speaker => format!("{speaker} via {}{session}", self.by),
        }
    }
}

impl Task {
    /// Makes the next revision. A clock that runs behind the record never moves its time back.
    pub fn record(&mut self, entry: HistoryEntry) {
        self.merged_from = None;
        self.revision += 1;
        self.updated_at = self.not_before_last(entry.at.clone());
        let entry = HistoryEntry { revision: self.revision, at: self.updated_at.clone(), ..entry };
        // The last entry stands for the whole history, which may be long.
        let history = std::mem::take(&mut self.history);
        let made = serde_json::to_vec(&(history.last().map(HistoryEntry::name), &entry, &*self));
        self.history = history;
        let version = ids::short_digest(made.expect("our types have string keys only"));
        self.history.push(HistoryEntry { version, ..entry });
    }

    pub fn not_before_last(&self, now: Timestamp) -> Timestamp {
        if now.seconds() < self.updated_at.seconds() { self.updated_at.clone() } else { now }
    }

    /// The last entry that a command on this task made. A `lift` only follows from another.
    pub fn last_command(&self) -> Option<&HistoryEntry> {
        self.history.iter().rfind(|entry| !entry.is(Action::Lift) && !entry.is_of_sync())
    }

    /// Whether the command with this digest made the record what it is now.
    pub fn is_result_of(&self, request: &str) -> bool {
        if self.merged_from.is_some() {
            return merge::task::whole_sources(self).iter().any(|source| source.is_result_of(request));
        }
        let is_whole = self.history.last().is_some_and(|last| last.revision == self.revision);
        is_whole && self.last_command().is_some_and(|last| last.request == request)
    }

    /// The merges in which something lost, and which the lead has not acknowledged.
    pub fn unseen_merges(&self) -> impl Iterator<Item = &HistoryEntry> {
        let is_seen = |merge: &HistoryEntry| self.history.iter().any(|it| it.merges_seen.contains(&merge.request));
        self.history.iter().filter(move |entry| !entry.lost.is_empty() && !is_seen(entry))
    }

    /// The departments that this queued task was moved from since it could last have been claimed.
    pub fn moved_from(&self) -> Vec<MovedFrom> {
        let mut moves = Vec::<MovedFrom>::new();
        if self.execution_state != State::Queued || self.resolution.is_some() {
            return moves;
        }
        let mut seen = Vec::<&Hold>::new();
        for entry in self.history.iter().rev() {
            if entry.is(Action::SeeMove) {
                seen.extend(&entry.holds);
            } else if entry.is_move() && (entry.is(Action::Claim) || entry.is(Action::Accept)) {
                break;
            } else if let Some(Value::String(department)) = entry.previous.get("department")
                && *department != self.department
                && moves.iter().all(|known| known.department != *department)
            {
                let seen_under =
                    seen.iter().filter(|hold| hold.department == *department).map(|hold| hold.number).max();
                moves.push(MovedFrom { department: department.clone(), seen_under });
            }
        }
        moves
    }

    /// The entry that last sent the result back.
    pub fn last_rework(&self) -> Option<&HistoryEntry> {
        self.history.iter().rfind(|entry| entry.is(Action::Rework) || entry.is(Action::ReworkOutsourced))
    }

    /// The notes, newest first.
    pub fn notes(&self) -> impl Iterator<Item = &HistoryEntry> {
        self.history.iter().rev().filter(|event| event.is(Action::Note))
    }
}
