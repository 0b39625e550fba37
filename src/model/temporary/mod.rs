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
pub use self::stage::{Outsourcing, Stage};
pub use self::working::Assignment;
use super::paths::PRIVATE;
use super::task::{State, Task};
use super::{Lang, TaskId};
use crate::error::{Code, Error, Result};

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

/// A printed `temporary` command: `rest` is the subcommand and its flags.
pub fn command(id: TaskId, rest: &str) -> String {
    let (name, flags) = rest.split_once(' ').unwrap_or((rest, ""));
    format!("agent-team temporary {name} {id} {flags}").trim_end().to_owned()
}

/// A task with its executor taken out, so that a rule can change both.
#[derive(Clone, Debug, PartialEq)]
pub struct Outsourced {
    pub task: Task,
    pub temp: TemporaryExecutor,
}

impl TryFrom<Task> for Outsourced {
    type Error = Error;

    fn try_from(mut task: Task) -> Result<Self> {
        let id = task.task_id;
        let Some(temp) = task.temporary_executor.take() else {
            let refusal = Error::new(Code::WrongState, format!("{id} is not outsourced"));
            return Err(refusal.hint_command(format!("task show {id}")));
        };
        Ok(Self { task, temp: *temp })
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
        let last = self.task.history.iter().rfind(|it| it.action == "temporary-rework" && !it.previous.is_empty())?;
        (self.temp.promotion_state == PromotionState::NotSubmitted).then_some(&last.text)
    }

    pub fn id(&self) -> TaskId {
        self.task.task_id
    }

    /// A refusal about this task. `next` is the subcommand that gets on.
    pub fn refusal(&self, fault: impl std::fmt::Display, next: &str) -> Error {
        Error::new(Code::WrongState, format!("{} {fault}", self.id())).hint(command(self.id(), next))
    }

    /// Refuses unless the state `allows` the step. `step` completes "cannot be …".
    fn require(&self, allows: bool, step: &str) -> Result<()> {
        let (execution, promotion) = (self.task.execution_state, self.temp.promotion_state);
        match allows {
            true => Ok(()),
            false => Err(self.refusal(format_args!("is {execution} and {promotion}, and cannot be {step}"), "show")),
        }
    }

    pub fn require_provisioned(&self) -> Result<()> {
        match self.temp.workspace.state {
            WorkspaceState::Ready if self.temp.operation.journal.is_verified() => Ok(()),
            WorkspaceState::Removed => Err(self.refusal("has been cleaned up", "show")),
            _ => Err(self.refusal("has a provision that never finished", "reconcile")),
        }
    }

    /// Provisioned, and with no promotion whose outcome is unknown.
    pub fn require_settled(&self) -> Result<()> {
        self.require_provisioned()?;
        match self.temp.promotion_is_open() {
            true => Err(self.refusal("has a promotion that never finished", "reconcile")),
            false => Ok(()),
        }
    }

    pub fn require_unsubmitted(&self, step: &str) -> Result<()> {
        self.require_provisioned()?;
        self.require(self.temp.promotion_state == PromotionState::NotSubmitted, step)
    }

    pub fn require_working(&self, step: &str) -> Result<()> {
        self.require_unsubmitted(step)?;
        self.require(self.task.execution_state == State::Claimed, step)
    }

    /// The session is at work under the rule as it was last issued.
    pub fn require_confirmed(&self) -> Result<()> {
        match self.temp.temporary_session.state {
            SessionState::Active if !self.temp.rule.confirmed_at.is_empty() => Ok(()),
            state => Err(self.refusal(format_args!("has no session that confirmed its rule (it is {state})"), "show")),
        }
    }
}
