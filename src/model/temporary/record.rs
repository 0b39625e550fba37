//! The `temporary_executor` object of a task file. Keys that protocol 2 added are left out when empty.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cleanup, Promotion, Provision};
use crate::clock::Timestamp;
use crate::model::json::Extra;
use crate::model::task::{Decision, Impact};
use crate::model::team::Machine;
use crate::model::{TaskId, words};

words! {
    PromotionState {
        NotSubmitted = "not_submitted",
        Submitted = "submitted",
        Reviewing = "reviewing",
        WaitingBase = "waiting_base",
        Ready = "ready",
        Integrated = "integrated",
        Archived = "archived",
        Cancelled = "cancelled",
        Abandoned = "abandoned",
    }
}

words! {
    SessionState {
        Provisioning = "provisioning",
        AwaitingRuleConfirmation = "awaiting_rule_confirmation",
        Active = "active",
        Standby = "standby",
        Failed = "failed",
        Archived = "archived",
        Cancelled = "cancelled",
    }
}

words! {
    WorkspaceState {
        Planned = "planned",
        Ready = "ready",
        Failed = "failed",
        Removed = "removed",
    }
}

words! {
    #[derive(Default)]
    AcceptanceState {
        #[default]
        Pending = "pending",
        Confirmed = "confirmed",
        Rejected = "rejected",
        Delegated = "delegated",
        NotApplicable = "not_applicable",
    }
}

impl AcceptanceState {
    pub fn allows_submit(self) -> bool {
        !matches!(self, Self::Pending | Self::Rejected)
    }
}

words! {
    Scope {
        /// The lead's inventory of what the delivery taught
        Preflight = "preflight",
        /// What the parent department keeps
        ParentDepartment = "parent-department",
        /// Changes to the spec, decisions, conventions, progress or the list of mistakes
        ProjectGlobal = "project-global",
        /// Closes the gate, after the other three
        Final = "final",
    }
}

words! {
    #[derive(Default)]
    Absorbed {
        #[default]
        Pending = "pending",
        Completed = "completed",
        NotApplicable = "not_applicable",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemporaryExecutor {
    pub schema_version: u32,
    pub executor_type: String,
    pub executor_id: String,
    pub display_name: String,
    pub parent_department: String,
    pub current_brief: String,
    pub brief_revision: u32,
    pub attempt: u32,
    /// Rises with each candidate and each new attempt.
    pub candidate_revision: u32,
    /// Always equal to the task's `impact_declaration`.
    pub impact: Impact,
    pub workspace: WorkspaceRecord,
    pub rule: Rule,
    pub temporary_session: TemporarySession,
    pub user_acceptance: Acceptance,
    pub promotion_state: PromotionState,
    pub candidate: Option<Candidate>,
    pub review: Option<CandidateReview>,
    pub delivery: Option<Submission>,
    pub integration: Option<Integration>,
    pub absorption: Absorption,
    pub operation: Provision,
    pub promotion_operation: Option<Promotion>,
    pub cleanup_operation: Option<Cleanup>,
    /// What `integrate` last built for testing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_plan: Option<TestPlan>,
    /// Trees whose last review failed. The failure returns with any candidate that has the same tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_reviews: Vec<FailedReview>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manual_decisions: Vec<ManualDecision>,
    /// An older record's test that names no audit, and so proves nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unproven_integration: Option<Integration>,
    /// In a shared team, the machine that has the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<Machine>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkspaceRecord {
    pub path: String,
    pub branch: String,
    /// The commit that the work is compared with. It follows a rebase.
    pub base_revision: String,
    pub state: WorkspaceState,
    /// The branch that the main checkout was on at provision.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub main_branch: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub version: String,
    /// The SHA-256 of the rule file; empty until the workspace is ready.
    pub digest: String,
    pub source_protocol: String,
    /// Empty while the session has not confirmed this digest.
    pub confirmed_at: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemporarySession {
    pub state: SessionState,
    pub thread_id: String,
    pub evidence: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Acceptance {
    pub state: AcceptanceState,
    pub evidence: String,
    pub candidate_revision: u32,
    #[serde(default)]
    pub candidate_digest: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub revision: u32,
    pub kind: String,
    /// The commit.
    pub locator: String,
    /// Its tree.
    pub digest: String,
    pub brief_revision: u32,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CandidateReview {
    pub candidate_revision: u32,
    pub decision: Decision,
    pub evidence: String,
    pub reviewed_at: Timestamp,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedReview {
    pub tree: String,
    pub review: CandidateReview,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Submission {
    pub candidate_revision: u32,
    pub locator: String,
    pub digest: String,
    pub protected_ref: String,
    pub evidence: String,
    pub submitted_at: Timestamp,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestPlan {
    /// Also the client key of its audit task.
    pub id: String,
    pub commit: String,
    pub tree: String,
    /// The commit of the main branch that `commit` builds on.
    pub base: String,
    pub main_branch: String,
    pub department: String,
    /// Null until the audit is queued.
    pub test_task_id: Option<TaskId>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Integration {
    /// The same as `tested_commit`.
    pub candidate_commit: String,
    pub tested_commit: String,
    pub tested_base: String,
    pub tree_oid: String,
    pub test_definition: String,
    pub environment: String,
    pub evidence: String,
    #[serde(default)]
    pub test_task_id: String,
    #[serde(default)]
    pub report: String,
    /// The digest of the report as the audit handed it in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub report_sha256: String,
    pub unverified: String,
    pub result: Decision,
    pub tested_at: Timestamp,
    /// The commit that the audit tested, if `tested_commit` is a later merge of it that passed the task's checks.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub audited_commit: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promoted_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub main_branch: String,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Absorption {
    pub preflight: Absorbed,
    pub parent_department: Absorbed,
    pub project_global: Absorbed,
    #[serde(rename = "final")]
    pub last: Absorbed,
    pub receipts: Vec<AbsorptionReceipt>,
    /// What earlier attempts had absorbed: `attempt`, `snapshot`, `receipts` and `invalidated_at`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Extra>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl Absorption {
    /// The scopes that nobody has spoken for, in the order of their turn.
    pub fn pending(&self) -> Vec<Scope> {
        let scopes = [
            (Scope::Preflight, self.preflight),
            (Scope::ParentDepartment, self.parent_department),
            (Scope::ProjectGlobal, self.project_global),
            (Scope::Final, self.last),
        ];
        scopes.into_iter().filter(|(_, state)| *state == Absorbed::Pending).map(|(scope, _)| scope).collect()
    }

    pub(super) fn state_mut(&mut self, scope: Scope) -> &mut Absorbed {
        match scope {
            Scope::Preflight => &mut self.preflight,
            Scope::ParentDepartment => &mut self.parent_department,
            Scope::ProjectGlobal => &mut self.project_global,
            Scope::Final => &mut self.last,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AbsorptionReceipt {
    pub scope: Scope,
    pub state: Absorbed,
    pub evidence: String,
    pub at: Timestamp,
    #[serde(flatten)]
    pub extra: Extra,
}

/// `.agent-team/ownership.json` in a workspace: which provision made the folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ownership {
    pub operation_id: String,
    pub task_id: TaskId,
    pub executor_id: String,
    pub workspace: String,
    pub branch: String,
    pub base_revision: String,
}

/// A person's word that the work may run although admission could not tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManualDecision {
    pub at: Timestamp,
    pub evidence: String,
    /// The doubts that it settles, and no others.
    pub reasons: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}
