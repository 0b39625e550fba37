//! The commands that change one task, as data.

use crate::model::task::{
    Amendment, Authorization, CheckRun, Closing, Delivery, Failure, Footprint, ObjectionState, Question, TrialState,
};
use crate::model::{Action, TaskId};

/// `shown` is the guard of the wording that was answered, and `revision` the one that the caller expects. An audit
/// is claimed with the `fingerprint` of the work that it is about to judge. `Lift` and `Withdraw` follow from other
/// commands: they lift an audit's failures, and close an audit of a commit that is no longer wanted. So does
/// `AckWithWork`. `Rework` with an empty reason gives the objections that stand as the reason.
#[derive(Clone, Debug)]
pub enum TaskCommand {
    Accept,
    Decline(Closing),
    Claim { fingerprint: String },
    Note { text: String, artifacts: Vec<String>, domain_stage: Option<String> },
    Block { reason: String, on: Vec<TaskId> },
    Wait { reason: String, question: Option<Question> },
    Answer { text: String, shown: Option<String> },
    Heard,
    Resume,
    Release { reason: String },
    RecordChecks { runs: Vec<CheckRun>, is_for_completion: bool },
    Complete { delivery: Delivery, revision: Option<u64> },
    Ack { reason: String, is_alone: bool },
    AckWithWork,
    Lift { failures: Vec<Failure>, how: ObjectionState, why: String },
    Rework { reason: String },
    Trial { state: TrialState, evidence: String, shown: Option<String> },
    Amend { amendment: Amendment, reason: String, revision: Option<u64> },
    Authorize { state: Authorization, evidence: String, shown: Option<String> },
    Close { closing: Closing, revision: Option<u64>, replacement: Option<(TaskId, Option<u64>)> },
    Stop { reason: String },
    Withdraw { work: TaskId },
    AckMerge { reason: String },
    SeeMove,
    LocateWorkspace,
    DeclareImpact { footprint: Footprint, base: String, revision: Option<u64>, asks_admission: bool },
}

impl TaskCommand {
    pub fn close(closing: Closing, replacement: Option<TaskId>) -> Self {
        Self::Close { closing, revision: None, replacement: replacement.map(|id| (id, None)) }
    }

    pub(super) fn action(&self) -> Action {
        match self {
            Self::Accept => Action::Accept,
            Self::Decline(_) => Action::Decline,
            Self::Claim { .. } => Action::Claim,
            Self::Note { .. } => Action::Note,
            Self::Block { .. } => Action::Block,
            Self::Wait { .. } => Action::Wait,
            Self::Answer { .. } => Action::Answer,
            Self::Heard => Action::Heard,
            Self::Resume => Action::Resume,
            Self::Release { .. } => Action::Release,
            Self::RecordChecks { .. } => Action::Check,
            Self::Complete { .. } => Action::Complete,
            Self::Ack { .. } => Action::Ack,
            Self::AckWithWork => Action::AckWithWork,
            Self::Lift { .. } | Self::Withdraw { .. } => Action::Lift,
            Self::Rework { .. } => Action::Rework,
            Self::Trial { .. } => Action::Trial,
            Self::Amend { .. } => Action::Amend,
            Self::Authorize { .. } => Action::Authorize,
            Self::Stop { .. } => Action::Stop,
            Self::Close { replacement: None, .. } => Action::Resolve,
            Self::Close { .. } => Action::Supersede,
            Self::DeclareImpact { .. } => Action::DeclareImpact,
            Self::AckMerge { .. } => Action::AckMerge,
            Self::SeeMove => Action::SeeMove,
            Self::LocateWorkspace => Action::LocateWorkspace,
        }
    }

    pub(super) fn replacement(&self) -> Option<TaskId> {
        match self {
            Self::Close { replacement, .. } => replacement.map(|(id, _)| id),
            _ => None,
        }
    }

    pub(super) fn suits_outsourced(&self) -> bool {
        match self {
            Self::Amend { amendment, .. } => amendment.is_of_checks_alone(),
            Self::LocateWorkspace => true,
            _ => [Action::Note, Action::Answer, Action::Ack, Action::AckMerge, Action::Check].contains(&self.action()),
        }
    }

    /// Whether it records what the user said.
    pub(super) fn is_users_word(&self) -> bool {
        match self {
            Self::Trial { state, .. } => *state != TrialState::Requested,
            Self::Authorize { state, .. } => *state != Authorization::UserRequired,
            _ => false,
        }
    }
}
