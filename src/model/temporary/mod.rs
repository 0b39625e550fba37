//! One task, done by an outside session in a git worktree of its own.

mod admission;
mod closing;
mod delivery;
mod journal;
mod record;
mod stage;
mod validate;
mod working;

pub use self::admission::{Checkout, Judgement, is_ours, require_in_bounds};
pub use self::journal::*;
pub use self::record::*;
pub use self::stage::{Outsourcing, RecordedTest, Stage};
pub use self::working::Assignment;
use super::paths::PRIVATE;
use super::rules::{OutsourcingFault, Refusal, Result};
use super::task::{State, Task};
use super::{Action, Lang, TaskId};

/// How the id of a test plan starts, and so the client key of every audit that `integrate` queued.
pub const TEST_PLAN: &str = "INTEGRATE";

/// A task's workspace, within the project.
pub fn workspace_path(id: TaskId) -> String {
    format!("{PRIVATE}/workspaces/{id}")
}

/// The temporary session's only entry document, within the project.
pub fn rule_path(id: TaskId, lang: Lang) -> String {
    format!("{}/{PRIVATE}/{}", workspace_path(id), lang.names().temporary_rules)
}

/// How the name of a task's branch ends.
pub fn branch_ending(id: TaskId) -> String {
    format!("temp-{}", id.as_str().to_lowercase())
}

/// The ref that keeps a delivery.
fn delivery_ref(id: TaskId, candidate_revision: u32) -> String {
    format!("refs/agent-team/deliveries/{id}-C{candidate_revision}")
}

/// The ref that keeps a commit from its test until its promotion, and after.
pub fn integration_ref(id: TaskId, commit: &str) -> String {
    format!("refs/agent-team/integrations/{id}-{}", &commit[..12])
}

/// The ref that keeps a commit once its branch or worktree is gone.
pub fn tip_ref(id: TaskId, commit: &str) -> String {
    format!("refs/agent-team/tips/{id}-{}", &commit[..12])
}

/// A task with its executor taken out, so that a rule can change both.
#[derive(Clone, Debug, PartialEq)]
pub struct Outsourced {
    pub task: Task,
    pub temp: TemporaryExecutor,
}

impl TryFrom<Task> for Outsourced {
    type Error = Refusal;

    fn try_from(mut task: Task) -> Result<Self> {
        match task.temporary_executor.take() {
            Some(temp) => Ok(Self { task, temp: *temp }),
            None => Err(Refusal::Outsourcing(task.task_id, OutsourcingFault::NotOutsourced)),
        }
    }
}

impl From<Outsourced> for Task {
    fn from(Outsourced { task, temp }: Outsourced) -> Self {
        Self { impact_declaration: Some(temp.impact.clone()), temporary_executor: Some(Box::new(temp)), ..task }
    }
}

impl Outsourced {
    /// Whether `reconcile` has to come before any other step. After the delivery, no step needs the workspace.
    pub fn needs_mending(&self, workspace_is_whole: bool) -> bool {
        self.temp.needs_reconcile()
            || (self.temp.promotion_state == PromotionState::NotSubmitted && !workspace_is_whole)
    }

    /// Why the attempt before this one was sent back, while this one is in work.
    pub fn sent_back_for(&self) -> Option<&str> {
        // A rework that had to wait replaced nothing.
        let last = self.task.history.iter().rfind(|it| it.is(Action::ReworkOutsourced) && !it.previous.is_empty())?;
        (self.temp.promotion_state == PromotionState::NotSubmitted).then_some(&last.text)
    }

    pub fn id(&self) -> TaskId {
        self.task.task_id
    }

    pub fn refusal(&self, fault: OutsourcingFault) -> Refusal {
        Refusal::Outsourcing(self.id(), fault)
    }

    /// Refuses `action` unless the state `allows` it.
    pub(super) fn require(&self, allows: bool, action: Action) -> Result<()> {
        let execution = self.task.execution_state;
        let promotion = self.temp.promotion_state;
        if allows { Ok(()) } else { Err(self.refusal(OutsourcingFault::WrongStage { action, execution, promotion })) }
    }

    pub fn require_provisioned(&self) -> Result<()> {
        match self.temp.workspace.state {
            WorkspaceState::Ready if self.temp.operation.journal.is_verified() => Ok(()),
            WorkspaceState::Removed => Err(self.refusal(OutsourcingFault::CleanedUp)),
            _ => Err(self.refusal(OutsourcingFault::UnfinishedProvision)),
        }
    }

    /// Provisioned, and with no promotion whose outcome is unknown.
    pub fn require_settled(&self) -> Result<()> {
        self.require_provisioned()?;
        if self.temp.promotion_is_open() { Err(self.refusal(OutsourcingFault::UnfinishedPromotion)) } else { Ok(()) }
    }

    pub fn require_unsubmitted(&self, action: Action) -> Result<()> {
        self.require_provisioned()?;
        self.require(self.temp.promotion_state == PromotionState::NotSubmitted, action)
    }

    pub fn require_working(&self, action: Action) -> Result<()> {
        self.require_unsubmitted(action)?;
        self.require(self.task.execution_state == State::Claimed, action)
    }

    /// The session is at work under the rule as it was last issued.
    pub fn require_confirmed(&self) -> Result<()> {
        match self.temp.temporary_session.state {
            SessionState::Active if !self.temp.rule.confirmed_at.is_empty() => Ok(()),
            state => Err(self.refusal(OutsourcingFault::RuleUnconfirmed(state))),
        }
    }
}
