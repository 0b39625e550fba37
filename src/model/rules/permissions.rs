//! The one table of who may do what, and of what a freeze stops.

use super::{Command, LayerState, OutsourcingCommand, Refusal, Result, TaskCommand};
use crate::model::Action;
use crate::model::principal::{Identity, Principal};
use crate::model::task::{Authorization, CheckRun, TrialState};
use crate::model::team::{Standing, Team};
use crate::model::temporary::SessionState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Callers {
    /// Even a session that was replaced, which may still have a switch to finish or a fact to log.
    Anyone,
    /// Any agent but a replaced session.
    Agents,
    AgentsAndUser,
    Lead,
    LeadAndUser,
    User,
}

/// What a command does to the amount of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A freeze stops it.
    Starts,
    Continues,
    /// It leads to the end of its task, switch or freeze, so even a full record takes it.
    Ends,
    /// The same, but it is one of outsourcing's git steps or leads to one, and a freeze stops those.
    EndsUnlessFrozen,
}

impl Effect {
    pub fn is_stopped_by_freeze(self) -> bool {
        matches!(self, Self::Starts | Self::EndsUnlessFrozen)
    }

    pub fn ends_work(self) -> bool {
        matches!(self, Self::Ends | Self::EndsUnlessFrozen)
    }
}

impl Action {
    fn permission(self) -> (Callers, Effect) {
        use {Action::*, Callers::*, Effect::*};
        match self {
            Enqueue | Accept | Rework | Integrate => (Lead, Starts),
            Amend | SetNotification | UseExperts => (Lead, Continues),
            Decline | Ack | AckMerge | Supersede | RetireSession => (Lead, Ends),
            ReceiveDelivery => (Lead, EndsUnlessFrozen),
            Authorize => (LeadAndUser, Starts),
            Trial | Freeze => (LeadAndUser, Continues),
            Resolve | Unfreeze => (LeadAndUser, Ends),
            Claim | Resume | DeclareImpact => (Agents, Starts),
            Provision | AmendOutsourced | ResumeOutsourced | Candidate | ReviewCandidate | Submit => (Agents, Starts),
            ReworkOutsourced | RecordTest | Retest | Promote => (Agents, Starts),
            ResetProvision | Absorb | Cleanup | Reconcile => (Agents, EndsUnlessFrozen),
            Block | Wait | Ask | Check | PauseOutsourced => (Agents, Continues),
            Complete | Heard => (Agents, Ends),
            AcceptCandidate => (AgentsAndUser, Starts),
            Propose | Note | Answer => (AgentsAndUser, Continues),
            Release | Abandon | MarkSession => (AgentsAndUser, Ends),
            Tell | Stop => (User, Continues),
            AddDepartments => (Anyone, Starts),
            DeactivateDepartments | Log => (Anyone, Continues),
            ChangeSession | AckWithWork | Lift | Merge | Edit | SeeMove | LocateWorkspace => (Anyone, Ends),
        }
    }

    pub fn effect(self) -> Effect {
        self.permission().1
    }

    pub(super) fn is_for_anyone(self) -> bool {
        self.permission().0 == Callers::Anyone
    }
}

impl Command {
    /// The effect of its action, but for the few whose arguments decide it.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Task(_, command) => match **command {
                TaskCommand::Authorize { state: Authorization::UserRejected, .. } => Effect::Continues,
                TaskCommand::RecordChecks { ref runs, is_for_completion: true }
                    if runs.iter().all(CheckRun::passed) =>
                {
                    Effect::Ends
                }
                TaskCommand::Trial { state: TrialState::Accepted, .. } => Effect::Ends,
                _ => self.action().effect(),
            },
            Self::Outsourcing(_, _, command) => match **command {
                OutsourcingCommand::MarkSession { state: SessionState::Active, .. } => Effect::Starts,
                // What git has done must go on record, even if a freeze has come meanwhile.
                _ if command.reports_on_git() => Effect::Ends,
                _ => self.action().effect(),
            },
            _ => self.action().effect(),
        }
    }
}

/// Refuses a caller whom the table does not allow `action`.
pub fn permit(team: &Team, by: &Principal, action: Action) -> Result<()> {
    let (callers, _) = action.permission();
    let replaced = by.session().filter(|session| session.standing == Standing::Replaced);
    match callers {
        Callers::Anyone => Ok(()),
        Callers::AgentsAndUser | Callers::LeadAndUser | Callers::User if by.identity == Identity::User => Ok(()),
        Callers::User => Err(Refusal::OnlyUser(action)),
        _ if by.identity == Identity::User => Err(Refusal::NotForUser(action)),
        Callers::Agents | Callers::AgentsAndUser => replaced.map_or(Ok(()), |it| Err(Refusal::Replaced(it.clone()))),
        Callers::Lead | Callers::LeadAndUser if by.is_lead(team) => Ok(()),
        Callers::Lead | Callers::LeadAndUser => {
            let (department, lead) = team.lead();
            let department = department.to_owned();
            let thread = lead.acting_thread().map(str::to_owned);
            let caller = by.label.clone().or_else(|| by.identity.name());
            Err(Refusal::NotLead { department, thread, flag: by.flag, caller })
        }
    }
}

/// A switch that cannot be read counts as a freeze: it may have said so.
pub fn require_unfrozen(state: &LayerState, effect: Effect) -> Result<()> {
    if !effect.is_stopped_by_freeze() {
        return Ok(());
    }
    state.dispatch.as_ref().map_err(Clone::clone)?.require_unfrozen()
}
