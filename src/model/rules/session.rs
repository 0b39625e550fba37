//! The commands that change the team: its departments, and their sessions.

use super::{Deciding, Record, Refusal, Result, SessionFault, require_unfrozen};
use crate::error::{Code, Error, Faults};
use crate::model::host::Host;
use crate::model::json::{Extra, OrUnknown};
use crate::model::staffing::DepartmentSpec;
use crate::model::task::State;
use crate::model::team::{Department, ExpertChange, Lifecycle, Mode, PinnedExpert, SessionStep, Team};
use crate::model::{Action, merge, text};

/// A `receipt` says that a session was archived. `Advance` is a launch's report that `thread` has come as far as `step`.
/// `AskShift` opens a switch unless one is open; its `words` are the user's `reason` and any waiver of the handover.
/// In a shared team, `Hold` takes a department that no machine holds, and `Transfer` takes any and ends its sessions.
#[derive(Clone, Debug)]
pub enum SessionCommand {
    Mark { step: SessionStep, thread: Option<String>, evidence: String, note: String },
    Register { thread: String, evidence: String },
    Advance { host: Host, thread: String, step: SessionStep },
    SetNote(String),
    SetNotification { mode: Mode, evidence: String },
    Retire { receipt: String },
    BeginSwitch { old_thread: Option<String>, reason: String },
    AskShift { reason: String, words: String },
    FinishSwitch { new_thread: Option<String>, receipt: String },
    RestoreOld { note: String, receipt: String },
    TakeOver { thread: String, evidence: String },
    Hold,
    Transfer { evidence: String },
    RecordArchive { thread: String, receipt: String },
    UseExperts { experts: Vec<PinnedExpert>, evidence: String },
    AckMerge { reason: String },
}

impl SessionCommand {
    pub fn action(&self) -> Action {
        match self {
            Self::SetNotification { .. } => Action::SetNotification,
            Self::Retire { .. } => Action::RetireSession,
            Self::UseExperts { .. } => Action::UseExperts,
            Self::AckMerge { .. } => Action::AckMerge,
            _ => Action::ChangeSession,
        }
    }

    /// The thread id that it may put on record.
    pub fn thread(&self) -> Option<&str> {
        match self {
            Self::Mark { thread, .. } => thread.as_deref(),
            Self::Register { thread, .. } | Self::Advance { thread, .. } | Self::TakeOver { thread, .. } => {
                Some(thread)
            }
            _ => None,
        }
    }
}

impl Deciding<'_> {
    pub(super) fn session(&mut self, department: &str, command: &SessionCommand) -> Result<()> {
        let team = self.state.team;
        let found = match command {
            // A receipt can still be filed for a department that has since been deactivated.
            SessionCommand::RecordArchive { .. } | SessionCommand::AckMerge { .. } => team.find(department),
            _ => team.find_active(department),
        };
        let (name, before) = found.map_err(|error| error.at_flag("--department"))?;
        self.require_session_here(name, command)?;
        // Another machine may have given the same command, and what it did is no earlier run of this one.
        let takes_it = matches!(command, SessionCommand::TakeOver { .. } | SessionCommand::Transfer { .. });
        let may_be_retry = command.action() != Action::AckMerge && !(takes_it && self.state.is_elsewhere(name));
        if may_be_retry && before.last_request == self.facts.request {
            return Ok(());
        }
        let mut entry = before.clone();
        self.change_session(name, &mut entry, command).map_err(|fault| Refusal::Session {
            department: name.to_owned(),
            role_id: before.role_id.clone(),
            fault,
        })?;
        let is_on_record = |entry: &Department, id: &str| entry.threads().any(|own| own == id);
        if let Some(thread) = command.thread().filter(|thread| !is_on_record(before, thread))
            && (is_on_record(&entry, thread) || entry.planned_thread_id == thread)
        {
            self.require_unused_thread(thread)?;
        }
        // A session that runs the command itself shows which host it is in.
        if let Some((host, id)) = self.facts.hosts.iter().find(|(_, id)| *id == entry.thread_id) {
            entry.hosts.entry(id.clone()).or_insert(OrUnknown::Known(*host));
        }
        entry.forget_past_hosts();
        if entry.holder != before.holder && entry.machine().is_some() {
            self.see_moves_from(name);
        }
        if entry != *before {
            entry.last_request.clone_from(&self.facts.request);
            entry.updated_at = self.facts.at().to_string();
            let mut team = team.clone();
            team.departments.insert(name.to_owned(), entry);
            self.put_team(team);
        }
        Ok(())
    }

    fn change_session(
        &mut self,
        name: &str,
        entry: &mut Department,
        command: &SessionCommand,
    ) -> Result<(), SessionFault> {
        let by = self.author();
        let facts = self.facts;
        let is_transferred = self.change_holder(entry, command)?;
        match command {
            SessionCommand::Mark { step, thread, evidence, note } => {
                entry.mark(*step, thread.as_deref(), evidence, note)?
            }
            SessionCommand::Register { thread, evidence } => {
                entry.advance(thread, SessionStep::Registered, |_| evidence.clone())?;
            }
            SessionCommand::Advance { host, thread, step } => {
                entry.advance(thread, *step, |step| format!("host={host} thread_id={thread} {step}=true"))?;
                entry.planned_thread_id.clone_from(thread);
                entry.hosts.insert(thread.clone(), OrUnknown::Known(*host));
            }
            SessionCommand::SetNote(note) => entry.note.clone_from(note),
            SessionCommand::SetNotification { mode, evidence } => {
                // The entry's own `evidence` is left alone: it may be an archive receipt.
                entry.notification_mode = *mode;
                entry.note.clone_from(evidence);
            }
            SessionCommand::Retire { receipt } => {
                entry.retire(receipt, &by, facts)?;
                if let Some(held) = self.state.tasks.claimed(name).next() {
                    return Err(SessionFault::StillWorking(held.task_id));
                }
                let open = self.state.tasks.open();
                let left = open.filter(|task| task.department == name && !task.is(State::Completed)).count();
                if left > 0 {
                    let list = format!("agent-team task list --open --department {}", entry.role_id);
                    self.warn("NO_SESSION", format!("{name} has {left} open task(s) that nobody will see | {list}"));
                }
            }
            SessionCommand::BeginSwitch { old_thread, reason } => {
                entry.begin_switch(old_thread.as_deref(), reason, facts)?
            }
            SessionCommand::AskShift { reason, words } => {
                let is_new = !entry.is_switching();
                if is_new {
                    entry.begin_switch(None, reason, facts)?;
                }
                if is_new || entry.lifecycle_history.last().is_none_or(|event| event.evidence != *words) {
                    entry.record(Lifecycle::ShiftAsked, facts.at().as_str(), &by, words, "");
                }
            }
            SessionCommand::FinishSwitch { new_thread, receipt } => {
                entry.finish_switch(new_thread.as_deref(), receipt, &by, facts)?;
            }
            SessionCommand::RestoreOld { note, receipt } => entry.restore_old(note, receipt, &by, facts)?,
            SessionCommand::TakeOver { thread, evidence } => {
                let by = format!("{name}/{thread}");
                if is_transferred {
                    entry.replace_sessions(Some(thread), evidence, &by, facts);
                } else {
                    entry.take_over(thread, evidence, &by, facts)?;
                }
            }
            SessionCommand::Transfer { evidence } if is_transferred => {
                entry.replace_sessions(None, evidence, &by, facts)
            }
            SessionCommand::Hold | SessionCommand::Transfer { .. } => {}
            SessionCommand::RecordArchive { thread, receipt } => entry.record_archive(thread, receipt, &by, facts)?,
            SessionCommand::UseExperts { experts, evidence } => {
                entry.expert_history.push(ExpertChange {
                    at: facts.at().to_string(),
                    actor: by,
                    evidence: evidence.clone(),
                    experts: experts.iter().map(PinnedExpert::label).collect(),
                    extra: Extra::default(),
                });
                entry.experts.clone_from(experts);
            }
            SessionCommand::AckMerge { reason } => entry.ack_merges(reason, &by, facts),
        }
        Ok(())
    }

    /// Refuses a thread id that a department or a temporary executor holds or once held.
    pub(super) fn require_unused_thread(&self, thread: &str) -> Result<()> {
        if let Some(session) = self.state.team.session(thread) {
            return Err(Refusal::ThreadOfDepartment(session));
        }
        let mut tasks = self.state.tasks.known().values();
        match tasks.find(|task| task.temporary.as_ref().is_some_and(|it| it.thread_id == thread)) {
            Some(task) => Err(Refusal::ThreadOfTask { thread: thread.to_owned(), task_id: task.task_id }),
            None => Ok(()),
        }
    }

    pub(super) fn add_departments(&mut self, specs: &[DepartmentSpec]) -> Result<()> {
        let mut team = self.state.team.clone();
        team.staff(specs, self.state.lang, self.facts.now)?;
        if team != *self.state.team {
            require_unfrozen(&self.state, self.effect)?;
            self.put_team(team);
        }
        Ok(())
    }

    pub(super) fn deactivate_departments(&mut self, names: &[String], evidence: &str) -> Result<()> {
        let mut team = self.state.team.clone();
        let mut faults = Faults::default();
        for (at, name) in names.iter().enumerate() {
            faults.require(!names[..at].contains(name), format_args!("{name} is given twice"));
            let open: Vec<_> = self.state.tasks.open().filter(|task| task.department == *name).collect();
            if !open.is_empty() {
                let count = open.len();
                let some = text::list(open.iter().take(5).map(|task| task.task_id));
                let error = Error::new(Code::Conflict, format!("{name} has {count} open task(s), such as {some}"));
                let list = format!("task list --open --department {}", team.departments[name].role_id);
                faults.add(error.hint("finish, move or close them first: ").and_command(list));
            }
            faults.keep(team.deactivate(name, evidence, self.facts.now));
        }
        team.require_every_tier(&mut faults);
        faults.finish()?;
        if team != *self.state.team {
            self.put_team(team);
        }
        Ok(())
    }

    fn put_team(&mut self, mut team: Team) {
        merge::team::record_changes(&mut team, self.state.team);
        // A clock that runs behind the record never moves its date back.
        team.updated_at = team.updated_at.max(self.facts.now.date());
        self.changes.records.push(Record::Team(team.into()));
    }
}
