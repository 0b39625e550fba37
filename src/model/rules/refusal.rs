//! Why a rule says no, as data. `views::refusal` puts it into words.

use serde_json::Value;

use super::{CheckFault, UsersWord};
use crate::error::Error;
use crate::model::dispatch::DispatchEvent;
use crate::model::principal::Identity;
use crate::model::task::{Ask, Authorization, Dependency, ResolutionState, Review, State};
use crate::model::team::{Session, SessionStep};
use crate::model::temporary::{AcceptanceState, Judgement, PromotionState, Scope, SessionState};
use crate::model::{Action, TaskId};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// `Invalid` is a fault in a value or a file, rather than in the state of the work. `Several` lets one refusal name
/// every fault, because each round trip costs an agent a turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Invalid(Box<Error>),
    Several(Vec<Refusal>),
    Frozen(Box<DispatchEvent>),

    NotLead { department: String, thread: Option<String>, flag: &'static str, caller: Option<String> },
    NotForUser(Action),
    OnlyUser(Action),
    Unattended(UsersWord),
    Replaced(Session),
    PassesAsAnother { flag: &'static str, named: Box<Identity>, own: Box<Identity> },
    TemporarySession(TaskId),
    AuditByMaker { task_id: TaskId, department: String, actor: String },
    AuditOfOwnWork { work: TaskId, actor: String },
    NotAddressee { task_id: TaskId, to: String, department: String },

    NoTask(TaskId),
    WrongState { task_id: TaskId, action: Action, state: State, allowed: &'static [State], holder: String },
    Closed { task_id: TaskId, action: Action, state: ResolutionState, replacement: Option<TaskId> },
    OtherRevision { task_id: TaskId, flag: &'static str, expected: u64, found: u64 },
    ClientKeyUsed(TaskId),
    OnlyQuestion { task_id: TaskId, action: Action },
    NoProposal(TaskId),
    StillProposed(TaskId),
    NotAuthorized { task_id: TaskId, state: Authorization },
    DepartmentBusy { department: String, holding: TaskId, by: String },
    Waits { task_id: TaskId, unmet: Vec<Dependency> },
    Cycle(Vec<TaskId>),
    ImpactUndeclared { task_id: TaskId, outsourced: TaskId },
    ImpactClashes { task_id: TaskId, outsourced: TaskId, why: String },
    NotAdmitted(Judgement),
    NoAuditDepartment { flag: &'static str, department: String },
    ReviewsItself { department: String },
    NothingToRework(TaskId),
    MoveBegun { task_id: TaskId, state: State },
    NothingToAmend,
    ReplacesItself,
    BriefChanged { task_id: TaskId, revision: u64, reasons: Vec<String>, changes: Vec<Rewording> },
    Reworded { task_id: TaskId, ask: Ask, wording: String, flag: &'static str, guard: String },
    NeedsReason { task_id: TaskId, review: Option<Review> },

    Checks(TaskId, CheckFault),
    Hold(HoldFault),
    Outsourcing(TaskId, OutsourcingFault),
    Session { department: String, role_id: String, fault: SessionFault },
    ThreadOfDepartment(Session),
    ThreadOfTask { thread: String, task_id: TaskId },
}

/// One key of a brief, before and after its amendments.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewording {
    pub key: &'static str,
    pub old: Value,
    pub new: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OutsourcingFault {
    IsOutsourced,
    NotOutsourced,
    NotAskedFor,
    NoExecutionDepartment(String),
    WrongStage {
        action: Action,
        execution: State,
        promotion: PromotionState,
    },
    UnfinishedProvision,
    ProvisionInDoubt,
    UnfinishedPromotion,
    UnfinishedCleanup,
    CleanedUp,
    NothingToReset,
    RuleUnconfirmed(SessionState),
    SessionCannotBecome {
        from: SessionState,
        to: SessionState,
    },
    OtherSession {
        recorded: String,
        given: String,
    },
    NoSessionToArchive,
    NoCandidate,
    OtherCandidate {
        found: u32,
        expected: u32,
    },
    NotAccepted(AcceptanceState),
    CandidateFailedReview,
    Unabsorbed(Vec<Scope>),
    HeldByAudit(Review),
    EarlierAttempt(TaskId),
    TestedAgain(TaskId),
    /// Checks cannot stand in for an audit of this task.
    NeedsAudit,
}

/// Machines are given by their names. A department that nobody holds has no `holder`.
#[derive(Clone, Debug, PartialEq)]
pub enum HoldFault {
    NotHere { department: String, role_id: String, holder: Option<String> },
    MoveUnseen { task_id: TaskId, department: String, role_id: String, holder: String },
    WorkspaceElsewhere { task_id: TaskId, machine: String },
    LeadElsewhere { holder: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum SessionFault {
    Held { thread: String, step: SessionStep },
    WrongStep { reached: SessionStep, next: SessionStep, given: SessionStep },
    NotRegistered(SessionStep),
    SwitchOpen(String),
    NoSwitch,
    SuccessorUnregistered,
    OtherThread { flag: &'static str, given: String, recorded: String },
    LeadCannotRetire,
    StillWorking(TaskId),
    NothingToTakeOver,
    NotShared,
    NoArchiveAwaited(String),
    Invalid(Box<Error>),
}

impl Refusal {
    /// Refuses if there is any fault.
    pub fn all(mut faults: Vec<Self>) -> Result<()> {
        match faults.len() {
            0 => Ok(()),
            1 => Err(faults.remove(0)),
            _ => Err(Self::Several(faults)),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Invalid(error.into())
    }
}

impl From<Error> for SessionFault {
    fn from(error: Error) -> Self {
        Self::Invalid(error.into())
    }
}
