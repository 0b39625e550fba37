//! The commands that change an outsourced task, as data. Whatever git has to say comes within the command.

use crate::model::TaskId;
use crate::model::task::{Decision, Footprint, State};
use crate::model::temporary::{
    Absorbed, AcceptanceState, Assignment, Checkout, Integration, Scope, SessionState, TestPlan, Via, WorkspaceRecord,
};

/// What admission needs besides the tasks.
#[derive(Clone, Debug, Default)]
pub struct AdmissionFacts {
    pub checkout: Checkout,
    /// The user's word that the work may run although admission cannot tell.
    pub manual_decision: Option<String>,
}

/// A `rule_digest` is that of the rule file as it has to read after the step. `candidate` is the revision that the
/// caller expects. `PlanTest` is saved once before its audit is queued, and again with that audit's id. A cleanup's
/// `head` is the last commit of the workspace's branch, and `delivered` the write paths that are now in the project.
#[derive(Clone, Debug)]
pub enum OutsourcingCommand {
    StartProvision {
        assignment: Assignment,
        workspace: WorkspaceRecord,
        admission: AdmissionFacts,
    },
    FinishProvision {
        rule_digest: String,
        via: Via,
    },
    FailProvision {
        reason: String,
    },
    Reset {
        evidence: String,
    },
    MarkSession {
        state: SessionState,
        evidence: String,
        thread: Option<String>,
    },
    /// The host has lost the session, and `thread` goes on in its place.
    ReplaceSession {
        thread: String,
    },
    ReissueRule {
        rule_digest: String,
        evidence: Option<String>,
    },
    Amend {
        brief: String,
        footprint: Footprint,
        rule_digest: String,
        admission: AdmissionFacts,
    },
    Pause {
        state: State,
        reason: String,
    },
    Resume {
        evidence: String,
        admission: AdmissionFacts,
    },
    Candidate {
        commit: String,
        tree: String,
        base: String,
    },
    Accept {
        state: AcceptanceState,
        evidence: String,
        candidate: Option<u32>,
    },
    Review {
        decision: Decision,
        evidence: String,
        candidate: Option<u32>,
    },
    Submit {
        evidence: String,
        candidate: Option<u32>,
    },
    Acknowledge,
    Rework {
        evidence: String,
        rule_digest: String,
        admission: AdmissionFacts,
    },
    PlanTest(TestPlan),
    RecordTest(Integration),
    /// `commit` is a clean merge of the tested commit with `base`.
    Retest {
        commit: String,
        tree: String,
        base: String,
    },
    StartPromotion {
        main_branch: String,
        old: String,
        target: String,
        tree: String,
        test: Option<TaskId>,
    },
    FinishPromotion {
        via: Via,
    },
    FailPromotion {
        reason: String,
    },
    /// The main branch no longer holds what was promoted.
    UndoPromotion,
    Absorb {
        scopes: Vec<Scope>,
        state: Absorbed,
        evidence: String,
    },
    Abandon {
        evidence: String,
    },
    StartCleanup {
        head: String,
        evidence: String,
        discard_ignored: bool,
        kept_refs: Vec<String>,
        via: Via,
    },
    FinishCleanup {
        kept_files: String,
        delivered: Vec<String>,
        via: Via,
    },
    FailCleanup {
        reason: String,
        via: Via,
    },
}

impl OutsourcingCommand {
    /// The audit whose record the decision reads.
    pub(super) fn audit(&self) -> Option<TaskId> {
        match self {
            Self::RecordTest(test) => TaskId::parse(&test.test_task_id).ok(),
            Self::StartPromotion { test, .. } => *test,
            _ => None,
        }
    }

    pub(super) fn reports_on_git(&self) -> bool {
        use OutsourcingCommand::*;
        matches!(self, FinishProvision { .. } | FinishPromotion { .. } | FinishCleanup { .. })
            || self.interim_word() == Some("failed")
    }

    /// For a write after which the same command has more to do: the word that its history entry ends in.
    pub(super) fn interim_word(&self) -> Option<&'static str> {
        use OutsourcingCommand::*;
        match self {
            StartProvision { .. } | StartPromotion { .. } | StartCleanup { .. } => Some("started"),
            PlanTest(plan) if plan.test_task_id.is_none() => Some("started"),
            FailProvision { .. } | FailPromotion { .. } | UndoPromotion | FailCleanup { .. } => Some("failed"),
            _ => None,
        }
    }

    /// Whether its retry must be told from the record. The others come to the same record, or follow from git.
    pub(super) fn is_skipped_on_retry(&self) -> bool {
        use OutsourcingCommand::*;
        matches!(self, MarkSession { .. } | Pause { .. } | Accept { .. } | Review { .. } | Submit { .. } | Acknowledge)
            || matches!(self, Resume { .. } | Rework { .. } | Absorb { .. } | Abandon { .. })
            || matches!(self, Reset { .. } | ReissueRule { evidence: Some(_), .. })
    }
}
