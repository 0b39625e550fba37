//! The task file. Keys that protocol 2 added are optional and left out when empty.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::check_runs::CheckRun;
use super::impact::Impact;
use crate::clock::Timestamp;
use crate::model::json::{Extra, OrUnknown, is_default};
use crate::model::merge::{self, MergedFrom};
use crate::model::temporary::TemporaryExecutor;
use crate::model::{Action, TaskId, ids, words};

words! {
    State {
        Queued = "queued",
        Claimed = "claimed",
        Blocked = "blocked",
        WaitingInput = "waiting_input",
        Completed = "completed",
        Acknowledged = "acknowledged",
    }
}

impl State {
    pub fn is_paused(self) -> bool {
        matches!(self, Self::Blocked | Self::WaitingInput)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Acknowledged)
    }
}

words! {
    #[derive(Default)]
    Authorization {
        #[default]
        None = "none",
        UserRequired = "user_required",
        UserConfirmed = "user_confirmed",
        UserRejected = "user_rejected",
    }
}

impl Authorization {
    pub fn allows_work(self) -> bool {
        matches!(self, Self::None | Self::UserConfirmed)
    }

    /// Whether the user has said yes or no.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::UserConfirmed | Self::UserRejected)
    }
}

words! {
    CompletionClass {
        Standard = "standard",
        Audit = "audit",
    }
}

words! {
    Decision {
        Pass = "pass",
        Fail = "fail",
    }
}

words! {
    ResolutionState {
        Superseded = "superseded",
        Abandoned = "abandoned",
        RejectedByUser = "rejected_by_user",
        /// It was the user's request, and the lead has answered it
        Answered = "answered",
    }
}

words! {
    TrialState {
        /// The user was asked to try the result
        Requested = "requested",
        /// The user tried it and is content
        Accepted = "accepted",
        /// The user tried it and is not
        Rejected = "rejected",
    }
}

words! {
    /// What the user can be asked about a task.
    Ask {
        Consent = "consent",
        Question = "question",
        Trial = "trial",
    }
}

words! {
    ObjectionState {
        Standing = "standing",
        /// The same department passed the work, in an audit that it claimed when this failure was on record
        Passed = "lifted_by_pass",
        /// The lead gave a reason to keep the work
        Overruled = "overruled",
        /// The work was abandoned or replaced
        WorkClosed = "work_closed",
    }
}

/// 0 is the most urgent, 3 the least.
pub const DEFAULT_PRIORITY: u8 = 2;
/// The addressee of a question that is for no department.
pub const USER: &str = "user";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    /// 1, or 2 for a task that protocol 1.5 made.
    pub schema_version: u32,
    pub task_id: TaskId,
    pub department: String,
    pub from_department: String,
    pub title: String,
    pub node: String,
    pub details: String,
    pub acceptance_exit: String,
    pub failure_paths: Vec<String>,
    pub confirmation: String,
    pub pointers: Vec<String>,
    /// The business stage, in the project's own words. No rule reads it.
    pub domain_stage: String,
    pub completion_class: CompletionClass,
    pub execution_state: State,
    pub revision: u64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub authorization_state: Authorization,
    pub authorization_evidence: String,
    pub authorization_history: Vec<AuthorizationEntry>,
    pub claimed_by: String,
    pub block_reason: String,
    pub artifacts: Vec<String>,
    pub external_artifacts: Vec<String>,
    pub verified: Vec<String>,
    pub unverified: Vec<String>,
    pub mistake_check: String,
    pub report: String,
    pub event_receipts: Vec<String>,
    /// Set when the task was closed without being finished.
    #[serde(default)]
    pub resolution: Option<Resolution>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub acknowledged_by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact_declaration: Option<Impact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temporary_executor: Option<Box<TemporaryExecutor>>,
    /// Orders the tasks of one minute: microseconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arrival: i64,
    /// 0 is the most urgent and 3 the least; without it, 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    /// The tasks that must be acknowledged before this one starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<TaskId>,
    /// The tasks that must be acknowledged before this one resumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked_on: Vec<TaskId>,
    /// The departments that are given an audit each time that this task is completed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub review_by: Vec<String>,
    /// The checks of `checks.toml` that must pass before it is completed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// The latest run of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub check_runs: Vec<CheckRun>,
    /// What this audit judges.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviews: Option<Subject>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<TaskId>,
    /// An audit's result, as its report gave it at completion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// True if `ask` made it: it holds no work, and the answer to its question closes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub question_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// What the user said in rejecting a result. It stands, through any rework, until they accept one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rejection: String,
    /// What was asked and then replaced before it was answered. Every later answer must say which wording it is for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reworded: Vec<OrUnknown<Ask>>,
    /// The linked worktree from which the result was handed in, as a path from the project's root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub delivered_in: String,
    /// True while the task is a draft that the lead has not accepted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proposed: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub client_key: String,
    /// The results that were sent back, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_rounds: Vec<Round>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_from: Option<MergedFrom>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuthorizationEntry {
    pub at: Timestamp,
    pub state: Authorization,
    pub evidence: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub state: ResolutionState,
    pub reason: String,
    pub evidence: String,
    pub resolved_by: String,
    pub resolved_at: Timestamp,
    pub target_revision_before: u64,
    pub receipt_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement_task_id: Option<TaskId>,
    /// This and the state are a snapshot: the replacement moves on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement_revision: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement_state: Option<State>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    pub task_id: TaskId,
    /// The round that was current when the audit was claimed.
    pub round: u32,
    /// A fingerprint of that task's artifacts at the same moment, by which a later change shows.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub artifacts_sha256: String,
    /// The failed audits that stood against that task at the same moment, each as `<audit's id>/<its round>`.
    /// A pass lifts only these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objections_seen: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Subject {
    pub fn new(task_id: TaskId, round: u32) -> Self {
        Self { task_id, round, artifacts_sha256: String::new(), objections_seen: Vec::new(), extra: Extra::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub decision: Decision,
    /// Of the report's text, with LF line endings and no byte-order mark.
    pub report_sha256: String,
    /// It failed work that had already been acknowledged, and the lead has given no reason to let that stand.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unanswered: bool,
    /// What became of a failure of another task's work. Protocol 2.0.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<Objection>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Objection {
    /// A word that this version does not know counts as `standing`.
    pub state: OrUnknown<ObjectionState>,
    /// The work that failed. An audit that is sent back can go on to that task's replacement.
    pub task_id: TaskId,
    /// The department that failed the work. The audit itself can move to another.
    pub department: String,
    /// The round of the work that it failed.
    pub round: u32,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// `user`, or a department. The question itself is `block_reason`.
    pub to: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub answer: String,
    /// Answers to choose from. Any other is taken too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// True if the answer has closed the question, and the department that asked has yet to see it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unheard: bool,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Question {
    pub fn to(to: &str) -> Self {
        Self { to: to.to_owned(), answer: String::new(), options: Vec::new(), unheard: false, extra: Extra::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub state: TrialState,
    /// What the user was asked to try, or what they said.
    pub evidence: String,
    pub at: Timestamp,
    #[serde(flatten)]
    pub extra: Extra,
}

/// What a task had delivered when it was sent back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Round {
    pub round: u32,
    pub sent_back_at: Timestamp,
    pub reason: String,
    pub claimed_by: String,
    pub artifacts: Vec<String>,
    pub external_artifacts: Vec<String>,
    pub verified: Vec<String>,
    pub unverified: Vec<String>,
    pub mistake_check: String,
    pub report: String,
    pub event_receipts: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub acknowledged_by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    #[serde(flatten)]
    pub extra: Extra,
}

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
        self.overridden.is_empty() && !additions.into_iter().any(|action| self.is(action))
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
    pub fn is_audit(&self) -> bool {
        self.completion_class == CompletionClass::Audit
    }

    /// Counts from 1. An outsourced task's rounds are its attempts.
    pub fn round(&self) -> u32 {
        let attempts = self.temporary_executor.as_ref().map_or(1, |executor| executor.attempt);
        self.earlier_rounds.len() as u32 + attempts
    }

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
        self.history.iter().rfind(|entry| !entry.is(Action::Lift))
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

    /// The entry that last sent the result back.
    pub fn last_rework(&self) -> Option<&HistoryEntry> {
        self.history.iter().rfind(|entry| entry.is(Action::Rework) || entry.is(Action::ReworkOutsourced))
    }

    /// What a task that waited for this one can build on: its artifacts, or the user's answer.
    pub fn outputs(&self) -> Vec<String> {
        match &self.question {
            Some(question) if self.question_only => vec![format!("{} → {}", self.title, question.answer)],
            _ => [&self.artifacts[..], &self.external_artifacts].concat(),
        }
    }

    /// Each question that was answered, with its answer, oldest first.
    pub fn answers(&self) -> Vec<(&str, &str)> {
        let mut asked = "";
        let mut answers = Vec::new();
        for entry in &self.history {
            if entry.is(Action::Answer) {
                answers.push((asked, entry.text.as_str()));
            } else if entry.is(Action::Wait) || entry.is(Action::Block) {
                asked = &entry.text;
            }
        }
        answers
    }

    /// The notes, newest first.
    pub fn notes(&self) -> impl Iterator<Item = &HistoryEntry> {
        self.history.iter().rev().filter(|event| event.is(Action::Note))
    }
}
