//! Where an outsourced task stands, for lists, the status screen and the board.

use serde::{Deserialize, Serialize};

use super::{AcceptanceState, Promotion, PromotionState, Scope, SessionState, TemporaryExecutor};
use crate::model::task::{Admission, Decision, Summary};
use crate::model::team::Machine;
use crate::model::{Lang, TaskId, words};

words! {
    /// What an outsourced task waits for next, in the order of its life.
    Stage {
        Provisioning = "provisioning",
        Confirming = "confirming_rule",
        Working = "working",
        Accepting = "awaiting_acceptance",
        Submitting = "accepted",
        Submitted = "submitted",
        Testing = "testing",
        Promoting = "ready",
        Absorbing = "absorbing",
        Cleaning = "awaiting_cleanup",
        Archiving = "awaiting_archive",
        Done = "done",
    }
}

impl Stage {
    pub fn label(self, lang: Lang) -> &'static str {
        match self {
            Self::Provisioning => lang.pick("创建工作区", "making the workspace"),
            Self::Confirming => lang.pick("会话确认规则", "session confirms its rules"),
            Self::Working => lang.pick("执行中", "at work"),
            Self::Accepting => lang.pick("待用户验收", "awaiting the user's acceptance"),
            Self::Submitting => lang.pick("待提交", "to be submitted"),
            Self::Submitted => lang.pick("待统筹接收", "awaiting the lead"),
            Self::Testing => lang.pick("集成测试", "integration test"),
            Self::Promoting => lang.pick("待并入主分支", "to enter the main branch"),
            Self::Absorbing => lang.pick("吸收知识", "absorbing its knowledge"),
            Self::Cleaning => lang.pick("待清理", "to be cleaned up"),
            Self::Archiving => lang.pick("待归档会话", "session to be archived"),
            Self::Done => lang.pick("已结束", "finished"),
        }
    }
}

impl PromotionState {
    fn is_live(self) -> bool {
        !matches!(self, Self::Archived | Self::Abandoned | Self::Cancelled)
    }
}

impl TemporaryExecutor {
    pub fn stage(&self) -> Stage {
        let session = self.temporary_session.state;
        let acceptance = self.user_acceptance.state;
        match self.promotion_state {
            PromotionState::Archived if session == SessionState::Standby => Stage::Archiving,
            PromotionState::Archived | PromotionState::Cancelled => Stage::Done,
            _ if !self.operation.journal.is_verified() => Stage::Provisioning,
            PromotionState::NotSubmitted if self.rule.confirmed_at.is_empty() => Stage::Confirming,
            PromotionState::NotSubmitted if self.candidate.is_none() || self.review_failed() => Stage::Working,
            PromotionState::NotSubmitted if acceptance == AcceptanceState::Pending => Stage::Accepting,
            PromotionState::NotSubmitted if acceptance.allows_submit() => Stage::Submitting,
            PromotionState::NotSubmitted => Stage::Working,
            PromotionState::Submitted => Stage::Submitted,
            PromotionState::Reviewing | PromotionState::WaitingBase => Stage::Testing,
            PromotionState::Ready => Stage::Promoting,
            PromotionState::Integrated if !self.absorption.pending().is_empty() => Stage::Absorbing,
            PromotionState::Integrated | PromotionState::Abandoned => Stage::Cleaning,
        }
    }

    pub fn is_cleaned(&self) -> bool {
        self.promotion_state == PromotionState::Archived
    }

    pub fn is_promoted(&self) -> bool {
        self.promotion_state == PromotionState::Integrated
            || self.integration.as_ref().is_some_and(|test| test.promoted_at.is_some())
    }

    /// Its promotion, from when that has succeeded until the cleanup begins.
    pub fn promotion_before_cleanup(&self) -> Option<&Promotion> {
        if self.promotion_state != PromotionState::Integrated || self.cleanup_operation.is_some() {
            return None;
        }
        self.promotion_operation.as_ref()
    }

    /// Whether its work has been neither promoted nor given up.
    pub fn is_undecided(&self) -> bool {
        self.promotion_state.is_live() && !self.is_promoted()
    }

    pub fn promotion_is_open(&self) -> bool {
        self.promotion_operation.as_ref().is_some_and(|promotion| promotion.journal.is_open())
    }

    pub fn cleanup_is_open(&self) -> bool {
        self.cleanup_operation.as_ref().is_some_and(|cleanup| cleanup.journal.is_open())
    }

    /// Whether a git operation was started and nobody knows how it ended.
    pub fn needs_reconcile(&self) -> bool {
        self.stage() == Stage::Provisioning || self.promotion_is_open() || self.cleanup_is_open()
    }

    pub fn summary(&self) -> Outsourcing {
        Outsourcing {
            executor_id: self.executor_id.clone(),
            promotion_state: self.promotion_state,
            session_state: self.temporary_session.state,
            thread_id: self.temporary_session.thread_id.clone(),
            promoted: self.is_promoted(),
            is_unsafe: self.impact.admission == Admission::Unsafe,
            stage: self.stage(),
            needs_reconcile: self.needs_reconcile(),
            unabsorbed: self.absorption.pending(),
            machine: self.machine.clone(),
            planned_audit: self.test_plan.as_ref().and_then(|plan| plan.test_task_id),
            test: self.integration.as_ref().map(|test| RecordedTest {
                audit: TaskId::parse(&test.test_task_id).ok(),
                result: test.result,
                verdict_digest: test.report_sha256.chars().take(16).collect(),
            }),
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
    /// Whether admission last found its write paths in another task's hands.
    pub is_unsafe: bool,
    pub stage: Stage,
    pub needs_reconcile: bool,
    pub unabsorbed: Vec<Scope>,
    /// The audit that `integrate` last queued.
    pub planned_audit: Option<TaskId>,
    pub test: Option<RecordedTest>,
    pub machine: Option<Machine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedTest {
    pub audit: Option<TaskId>,
    pub result: Decision,
    /// Empty if the Python scripts recorded it.
    pub verdict_digest: String,
}

impl RecordedTest {
    /// Whether it was taken from the report that `audit` last handed in.
    pub fn is_verdict_of(&self, audit: &Summary) -> bool {
        self.audit == Some(audit.task_id)
            && (self.verdict_digest.is_empty() || self.verdict_digest == audit.verdict_digest)
    }
}

impl Outsourcing {
    /// A live executor holds its write paths.
    pub fn is_live(&self) -> bool {
        self.promotion_state.is_live()
    }

    /// An abandoned task goes straight to [`Stage::Cleaning`].
    pub fn is_abandoned(&self) -> bool {
        !self.is_live() && !self.promoted
    }

    pub fn is_cleaned(&self) -> bool {
        self.promotion_state == PromotionState::Archived
    }

    pub fn awaits_archive(&self) -> bool {
        self.is_cleaned() && self.session_state == SessionState::Standby
    }
}
