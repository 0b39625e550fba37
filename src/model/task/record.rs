//! The task file. Keys that protocol 2 added are optional and left out when empty.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check_runs::CheckRun;
use super::history::HistoryEntry;
use super::impact::Impact;
use super::origin::Origin;
use crate::clock::Timestamp;
use crate::model::json::{Extra, OrUnknown, is_default};
use crate::model::merge::MergedFrom;
use crate::model::temporary::TemporaryExecutor;
use crate::model::{Action, TaskId, words};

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
    /// The stage of the work, in your own words, such as draft or print. No rule reads it.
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
    /// In a shared team: the machine and the commit from which the result was handed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
    #[serde(flatten)]
    pub extra: Extra,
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
}
