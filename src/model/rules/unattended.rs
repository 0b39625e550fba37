//! No user speaks in the conversation of a session that this program started, so it cannot report what they said.

use super::{Command, LayerState, OutsourcingCommand, SessionCommand, TaskCommand};
use crate::model::dispatch::WorkMode;
use crate::model::log::{EventType, Initiator};
use crate::model::task::{Authorization, ResolutionState, State, Task, USER};
use crate::model::temporary::AcceptanceState;
use crate::model::{Action, TaskId};

/// What a command would put on record in the user's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsersWord {
    Consent(Option<TaskId>),
    Answer,
    Acceptance,
    /// Any other step that is taken only on their word.
    Decision,
}

pub(super) fn users_word(state: &LayerState, command: &Command) -> Option<UsersWord> {
    let is_decision = match command {
        Command::Create(new) => {
            let is_given =
                matches!(new.authorization, Some(Authorization::UserConfirmed | Authorization::UserRejected));
            return is_given.then_some(UsersWord::Consent(None));
        }
        Command::Task(id, command) => return in_task_command(state.records.get(id)?, command),
        Command::Outsourcing(_, action, command) => return in_outsourcing(*action, command),
        Command::Session(_, command) => {
            use SessionCommand::*;
            match command {
                BeginSwitch { .. } | AskShift { .. } | TakeOver { .. } | Transfer { .. } => true,
                UseExperts { .. } | SetNotification { .. } => true,
                Retire { receipt } | FinishSwitch { receipt, .. } | RecordArchive { receipt, .. } => is_users(receipt),
                RestoreOld { receipt, .. } => is_users(receipt),
                _ => false,
            }
        }
        Command::AddDepartments(_) | Command::DeactivateDepartments { .. } => true,
        Command::SetWorkMode { mode, .. } => *mode != WorkMode::Frozen,
        Command::Log { event, .. } => {
            event.kind == EventType::Decision.as_str() && event.initiator == Initiator::User.as_str()
        }
        _ => false,
    };
    is_decision.then_some(UsersWord::Decision)
}

fn in_task_command(task: &Task, command: &TaskCommand) -> Option<UsersWord> {
    let consent = UsersWord::Consent(Some(task.task_id));
    let refusal_stands = task.authorization_state == Authorization::UserRejected;
    match command {
        TaskCommand::Trial { .. } if command.is_users_word() => Some(UsersWord::Acceptance),
        TaskCommand::Authorize { .. } if command.is_users_word() => Some(consent),
        TaskCommand::Amend { amendment, .. } if amendment.evidence.is_some() => Some(consent),
        TaskCommand::Close { closing, .. } if closing.state == ResolutionState::RejectedByUser && !refusal_stands => {
            Some(consent)
        }
        TaskCommand::Answer { .. } => {
            // A task that waits for input and names nobody waits for the user.
            let waits = task.execution_state == State::WaitingInput;
            task.question.as_ref().map_or(waits, |question| question.to == USER).then_some(UsersWord::Answer)
        }
        _ => None,
    }
}

fn in_outsourcing(action: Action, command: &OutsourcingCommand) -> Option<UsersWord> {
    use OutsourcingCommand::*;
    let is_decision = match command {
        Accept { state, .. } => return (*state != AcceptanceState::Pending).then_some(UsersWord::Acceptance),
        StartProvision { .. } => action == Action::Provision,
        Abandon { .. } => true,
        Amend { admission, .. } | Resume { admission, .. } | Rework { admission, .. } => {
            admission.manual_decision.is_some()
        }
        MarkSession { evidence, .. } => is_users(evidence),
        _ => false,
    };
    is_decision.then_some(UsersWord::Decision)
}

/// Whether an archive receipt rests on the user's confirmation.
fn is_users(receipt: &str) -> bool {
    receipt.to_lowercase().contains("user_confirmation=")
}
