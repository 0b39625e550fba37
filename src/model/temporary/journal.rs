//! The journals of the three git operations. Each is saved before git is changed, so a crash leaves a trail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock::Timestamp;
use crate::model::json::{Extra, is_default};
use crate::model::rules::Facts;
use crate::model::{text, words};

/// Why a promotion counts as failed once the main branch has lost it.
pub const PROMOTION_UNDONE: &str = "promotion-undone";
const RECONCILE: &str = "reconcile";

words! {
    JournalState {
        Planned = "planned",
        Started = "started",
        Succeeded = "succeeded",
        Verified = "verified",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Journal {
    pub id: String,
    pub state: JournalState,
    #[serde(default)]
    pub history: Vec<JournalEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JournalEntry {
    pub state: JournalState,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub via: String,
    #[serde(flatten)]
    pub extra: Extra,
}

/// How an operation's outcome became known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The command that started it saw it end.
    Itself,
    /// By comparing the journal with git and the disk.
    Reconcile,
}

impl Journal {
    pub fn start(prefix: &str, facts: &Facts) -> Self {
        let mut journal = Self { id: facts.operation_id(prefix), state: JournalState::Planned, history: vec![] };
        journal.push(JournalState::Planned, facts.at(), "", "");
        journal.push(JournalState::Started, facts.at(), "", "");
        journal
    }

    pub fn verify(&mut self, via: Via, at: Timestamp) {
        match via {
            Via::Reconcile => self.push(JournalState::Verified, at, "", RECONCILE),
            Via::Itself => {
                self.push(JournalState::Succeeded, at.clone(), "", "");
                self.push(JournalState::Verified, at, "", "");
            }
        }
    }

    /// The same failure twice in a row is recorded once. Returns the reason as it is stored, on one line.
    pub fn fail(&mut self, reason: &str, via: Via, at: Timestamp) -> String {
        let reason = text::cut(text::one_line(reason).trim(), 1000).into_owned();
        let via = if via == Via::Reconcile { RECONCILE } else { "" };
        let repeats = self.history.last().is_some_and(|last| last.reason == reason && last.via == via);
        if !(repeats && self.state == JournalState::Failed) {
            self.push(JournalState::Failed, at, &reason, via);
        }
        reason
    }

    pub fn is_verified(&self) -> bool {
        self.state == JournalState::Verified
    }

    /// Whether nobody has yet checked how the operation ended.
    pub fn is_open(&self) -> bool {
        let reconciled = self.history.last().is_some_and(|last| last.via == RECONCILE);
        !(self.is_verified() || (self.state == JournalState::Failed && reconciled))
    }

    pub(super) fn push(&mut self, state: JournalState, at: Timestamp, reason: &str, via: &str) {
        let reason = reason.to_owned();
        let via = via.to_owned();
        self.state = state;
        self.history.push(JournalEntry { state, at, reason, via, extra: Extra::default() });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Provision {
    #[serde(flatten)]
    pub journal: Journal,
    pub client_key: String,
    #[serde(default = "unknown_request")]
    pub request_digest: String,
    #[serde(default)]
    pub scan_boundary_evidence: String,
    /// The workspace, its branch and its rule file, once they are verified.
    #[serde(default)]
    pub resources: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub abandon_evidence: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cleanup_evidence: String,
    #[serde(flatten)]
    pub extra: Extra,
}

fn unknown_request() -> String {
    "legacy-unknown".to_owned()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Promotion {
    #[serde(flatten)]
    pub journal: Journal,
    pub main_branch: String,
    pub expected_old: String,
    /// Where the branch goes: the tested commit, or its merge with the layer's newer records.
    pub candidate_commit: String,
    pub tree_oid: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cleanup {
    #[serde(flatten)]
    pub journal: Journal,
    pub workspace: String,
    pub branch: String,
    pub workspace_head: String,
    pub evidence: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub discard_ignored: bool,
    /// The refs that keep the branch's last commits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_refs: Vec<String>,
    /// The folder that holds the files which git did not.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kept_files: String,
    #[serde(flatten)]
    pub extra: Extra,
}
