//! One task, done by an outside session in a git worktree of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Extra;
use super::task::{Impact, Task};
use super::words;
use crate::error::{Faults, Result};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TemporaryExecutor {
    pub executor_type: String,
    pub executor_id: String,
    pub parent_department: String,
    pub attempt: u32,
    pub impact: Impact,
    pub promotion_state: PromotionState,
    pub temporary_session: TemporarySession,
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

impl TemporaryExecutor {
    pub fn validate(&self, task: &Task) -> Result<()> {
        let mut faults = Faults::default();
        faults.require(self.executor_type == "temporary", "executor_type must be temporary");
        faults.require(self.parent_department == task.department, "parent_department is not the task's department");
        faults
            .require(task.impact_declaration.as_ref() == Some(&self.impact), "impact differs from impact_declaration");
        faults.finish()
    }

    pub fn summary(&self) -> Outsourcing {
        let promoted = self.extra.get("integration").is_some_and(|test| test.get("promoted_at").is_some());
        Outsourcing {
            executor_id: self.executor_id.clone(),
            promotion_state: self.promotion_state,
            session_state: self.temporary_session.state,
            thread_id: self.temporary_session.thread_id.clone(),
            promoted: promoted || self.promotion_state == PromotionState::Integrated,
        }
    }
}

/// What a task's summary says of its temporary executor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outsourcing {
    pub executor_id: String,
    pub promotion_state: PromotionState,
    pub session_state: SessionState,
    pub thread_id: String,
    /// Whether its work is in the main branch.
    pub promoted: bool,
}

impl Outsourcing {
    /// A live executor holds its write paths.
    pub fn is_live(&self) -> bool {
        !matches!(
            self.promotion_state,
            PromotionState::Archived | PromotionState::Abandoned | PromotionState::Cancelled
        )
    }

    pub fn is_cleaned(&self) -> bool {
        self.promotion_state == PromotionState::Archived
    }

    pub fn awaits_archive(&self) -> bool {
        self.is_cleaned() && self.session_state == SessionState::Standby
    }
}
