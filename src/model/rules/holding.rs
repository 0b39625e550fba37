//! What a machine may do in a shared team. None of this applies to a team that is not shared.

use super::{Deciding, HoldFault, LayerState, Refusal, Result, SessionCommand, SessionFault, TaskCommand};
use crate::model::principal::Identity;
use crate::model::task::{Summary, Task};
use crate::model::team::{Department, Hold, Lifecycle, Machine};
use crate::model::{Action, TaskId};

impl<'a> LayerState<'a> {
    /// The machine that holds a department, if the team is shared.
    pub fn holder(&self, department: &str) -> Option<&'a Machine> {
        self.here.and(self.team.departments.get(department)?.machine())
    }

    /// Whether another machine holds the department. This one then neither wakes it nor gives it a session.
    pub fn is_elsewhere(&self, department: &str) -> bool {
        self.holder(department).zip(self.here).is_some_and(|(holder, here)| !holder.is(here))
    }

    /// Whether this machine may start the department's work. In a team that is not shared it always may.
    pub fn is_here(&self, department: &str) -> bool {
        self.here.is_none() || (self.holder(department).is_some() && !self.is_elsewhere(department))
    }

    /// Refuses a department that another machine holds.
    pub fn require_not_elsewhere(&self, department: &str) -> Result<()> {
        if self.is_elsewhere(department) { self.require_here(department) } else { Ok(()) }
    }

    fn require_here(&self, department: &str) -> Result<()> {
        if self.is_here(department) {
            return Ok(());
        }
        let (name, entry) = self.team.find(department)?;
        let holder = self.holder(department).map(|machine| machine.name.clone());
        Err(Refusal::Hold(HoldFault::NotHere { department: name.to_owned(), role_id: entry.role_id.clone(), holder }))
    }

    /// The departments that a task was moved from, and whose present holder has not said that it knows.
    fn unseen_moves(&self, task: &'a Summary) -> impl Iterator<Item = &'a str> + use<'a> {
        let state = *self;
        let unseen =
            task.moved_from.iter().filter(move |it| it.seen_under != Some(state.team.hold(&it.department).number));
        unseen.map(|it| it.department.as_str())
    }

    /// A department on another machine that may still take the task for its own.
    pub fn awaited_department(&self, task: &'a Summary) -> Option<&'a str> {
        self.unseen_moves(task).find(|department| self.is_elsewhere(department))
    }

    /// The tasks that were moved from a department of this machine, and for which the others wait to hear that it knows.
    pub fn moves_to_see(&self) -> Vec<TaskId> {
        let is_due = |task: &&'a Summary| self.unseen_moves(task).any(|department| self.is_here(department));
        self.tasks.open().filter(|_| self.here.is_some()).filter(is_due).map(|task| task.task_id).collect()
    }

    /// The other machine that has this task's workspace.
    pub fn workspace_elsewhere(&self, task: &'a Summary) -> Option<&'a Machine> {
        let here = self.here?;
        task.temporary.as_ref()?.machine.as_ref().filter(|machine| !machine.is(here))
    }

    /// Refuses a step that needs the workspace of an outsourced task, or its session, on a machine that has neither.
    pub fn require_workspace_here(&self, task: &Task, action: Action) -> Result<()> {
        if self.here.is_none() || !action.needs_workspace() {
            return Ok(());
        }
        let summary = task.summary();
        // That machine may be gone for good, and an abandoned task must still come to an end.
        if summary.is_given_up() && self.is_here(self.team.lead().0) {
            return Ok(());
        }
        let Some(machine) = self.workspace_elsewhere(&summary).cloned() else { return Ok(()) };
        Err(Refusal::Hold(HoldFault::WorkspaceElsewhere { task_id: task.task_id, machine: machine.name }))
    }

    /// Why this machine cannot claim, resume or outsource a task.
    pub(super) fn holding_faults(&self, task: &Task) -> Vec<Refusal> {
        if self.here.is_none() {
            return Vec::new();
        }
        let mut faults = Vec::from_iter(self.require_here(&task.department).err());
        if let Some(department) = self.awaited_department(&task.summary()) {
            faults.push(Refusal::Hold(HoldFault::MoveUnseen {
                task_id: task.task_id,
                department: department.to_owned(),
                role_id: self.team.departments[department].role_id.clone(),
                holder: self.holder(department).map(|machine| machine.name.clone()).unwrap_or_default(),
            }));
        }
        faults
    }
}

impl Action {
    /// Whether it is a step of outsourcing that only the machine with the workspace can take.
    pub fn needs_workspace(self) -> bool {
        self.as_str().starts_with("temporary-")
            && ![Self::Abandon, Self::AcceptCandidate, Self::ReceiveDelivery].contains(&self)
    }
}

impl SessionCommand {
    /// Whether it counts only once the remote has accepted it. The later steps of a launch or a switch need no network.
    pub fn needs_accepted_push(&self, is_held_here: bool) -> bool {
        match self {
            Self::Register { .. } | Self::TakeOver { .. } | Self::Transfer { .. } | Self::Retire { .. } => true,
            Self::BeginSwitch { .. } | Self::AskShift { .. } => true,
            _ => self.needs_holder() && !is_held_here,
        }
    }

    /// Whether only the holder may give it, and so becomes the holder if there is none.
    fn needs_holder(&self) -> bool {
        matches!(self, Self::Hold | Self::Mark { .. } | Self::Register { .. } | Self::Advance { .. })
            || matches!(self, Self::BeginSwitch { .. } | Self::AskShift { .. })
            || matches!(self, Self::FinishSwitch { .. } | Self::RestoreOld { .. })
    }
}

impl Deciding<'_> {
    /// A session is on one machine, so a call in its name from any other is a mistake.
    pub(super) fn require_caller_here(&self, action: Action) -> Result<()> {
        match self.by.department() {
            Some(department) if !action.is_for_anyone() => self.state.require_not_elsewhere(department),
            _ => Ok(()),
        }
    }

    /// Notes the holds that a step on this task relies on, beside that of the caller's own department.
    pub(super) fn rely_on_holds(&mut self, task: &Task, action: Action) -> Result<()> {
        use Action::*;
        let state = self.state;
        if state.here.is_none() {
            return Ok(());
        }
        let summary = task.summary();
        let mut departments = Vec::new();
        match action {
            Claim | Provision => {
                departments.push(&task.department);
                departments.extend(summary.moved_from.iter().map(|it| &it.department));
                // If the result is set aside, its audit must go with it.
                let work = state.tasks.subject_of(&summary).map(|work| &work.department);
                departments.extend(work.filter(|department| state.is_here(department)));
            }
            Complete => {
                state.require_not_elsewhere(&task.department)?;
                departments.push(&task.department);
            }
            Resume => departments.push(&task.department),
            Block | Wait | Release | DeclareImpact if self.by.identity == Identity::Unknown => {
                departments.extend(Some(&task.department).filter(|department| state.is_here(department)));
            }
            SeeMove => {
                let moves = summary.moved_from.iter().map(|it| &it.department);
                departments.extend(moves.filter(|department| state.is_here(department)));
            }
            _ => {}
        }
        for department in departments.into_iter().filter(|department| !state.is_elsewhere(department)) {
            let hold = state.team.hold(department);
            if !self.holds.contains(&hold) {
                self.holds.push(hold);
            }
        }
        Ok(())
    }

    /// A new holder has fetched every move, and says so with the same push.
    pub(super) fn see_moves_from(&mut self, department: &str) {
        let tasks = self.state.tasks;
        for task in tasks.open().filter(|task| task.moved_from.iter().any(|it| it.department == department)) {
            self.follow_up(task.task_id, TaskCommand::SeeMove);
        }
    }

    /// The hold that every step of a department's session relies on.
    pub(super) fn hold_of_caller(&self) -> Option<Hold> {
        let department = self.by.department().filter(|own| self.state.here.is_some() && self.state.is_here(own))?;
        Some(self.state.team.hold(department))
    }

    /// Refuses a session command for a department of another machine, unless it may be given from afar.
    pub(super) fn require_session_here(&self, department: &str, command: &SessionCommand) -> Result<()> {
        if command.needs_holder() { self.state.require_not_elsewhere(department) } else { Ok(()) }
    }

    /// Changes the holder as a session command demands. Returns whether the department came here on the user's word.
    pub(super) fn change_holder(
        &mut self,
        entry: &mut Department,
        command: &SessionCommand,
    ) -> Result<bool, SessionFault> {
        let Some(here) = self.state.here else {
            return if matches!(command, SessionCommand::Transfer { .. }) {
                Err(SessionFault::NotShared)
            } else {
                Ok(false)
            };
        };
        match command {
            SessionCommand::Retire { .. } if entry.machine().is_some() => entry.set_holder(None),
            _ if entry.is_held_by(here) => {}
            SessionCommand::TakeOver { evidence, .. } | SessionCommand::Transfer { evidence } => {
                if let Some(old) = entry.machine().map(|machine| machine.name.clone()) {
                    let words = format!("{evidence} ({old} → {})", here.name);
                    entry.record(Lifecycle::Transferred, self.facts.at().as_str(), &self.author(), &words, "");
                    let text =
                        format!("{old} no longer holds it; what it has not sent yet will be kept, but not in force");
                    self.warn("DEPARTMENT_TRANSFERRED", text);
                }
                entry.set_holder(Some(here));
                return Ok(true);
            }
            _ if command.needs_holder() => entry.set_holder(Some(here)),
            _ => {}
        }
        Ok(false)
    }
}
