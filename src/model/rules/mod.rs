//! Every change to a record is decided here, by [`decide`]. It reads no file, clock or random number: what it needs
//! of the world comes in as [`Facts`], or within the command.

mod acknowledge;
mod audits;
mod checks;
mod create;
mod holding;
mod outsourcing;
mod outsourcing_command;
mod permissions;
mod question;
mod refusal;
mod session;
mod starting;
mod task;
mod task_command;
mod unattended;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

pub use self::checks::{CheckFault, checks_due, require_approved};
pub use self::create::NewTask;
pub use self::outsourcing::require_outsourceable;
pub use self::outsourcing_command::{AdmissionFacts, OutsourcingCommand};
pub use self::permissions::{Effect, permit, require_unfrozen};
pub use self::question::NewQuestion;
pub use self::refusal::{HoldFault, OutsourcingFault, Refusal, Result, Rewording, SessionFault};
pub use self::session::SessionCommand;
pub use self::starting::made_the_work;
pub use self::task_command::TaskCommand;
pub use self::unattended::UsersWord;
use super::checks::ProjectChecks;
use super::dispatch::{DispatchControl, WorkMode};
use super::host::Host;
use super::log::Event;
use super::mistakes::Mistake;
use super::principal::Principal;
use super::staffing::DepartmentSpec;
use super::task::{Task, Tasks};
use super::team::{Hold, Machine, Team};
use super::temporary::Judgement;
use super::{Action, Lang, TaskId, ids};
use crate::clock::{Moment, Timestamp};
use crate::error::Error;

/// The records as they stand.
#[derive(Clone, Copy, Debug)]
pub struct LayerState<'a> {
    pub lang: Lang,
    pub team: &'a Team,
    pub tasks: &'a Tasks,
    /// The freeze switch, or why it cannot be read.
    pub dispatch: &'a Result<DispatchControl, Error>,
    /// The whole record of each task that [`Command::named_tasks`] gives.
    pub records: &'a BTreeMap<TaskId, Task>,
    /// The audits whose files are known to have changed since they were claimed.
    pub outdated: &'a BTreeSet<TaskId>,
    pub checks: &'a ProjectChecks,
    /// This machine, if the team is shared through a remote.
    pub here: Option<&'a Machine>,
}

impl<'a> LayerState<'a> {
    /// For what only looks at the records.
    pub fn new(lang: Lang, team: &'a Team, tasks: &'a Tasks, dispatch: &'a Result<DispatchControl, Error>) -> Self {
        static NO_RECORDS: BTreeMap<TaskId, Task> = BTreeMap::new();
        static NONE_OUTDATED: BTreeSet<TaskId> = BTreeSet::new();
        static NO_CHECKS: LazyLock<ProjectChecks> = LazyLock::new(ProjectChecks::default);
        Self {
            lang,
            team,
            tasks,
            dispatch,
            records: &NO_RECORDS,
            outdated: &NONE_OUTDATED,
            checks: &NO_CHECKS,
            here: None,
        }
    }

    fn record(&self, id: TaskId) -> Result<&'a Task> {
        self.records.get(&id).ok_or(Refusal::NoTask(id))
    }
}

/// What a decision needs that no record holds.
#[derive(Clone, Debug)]
pub struct Facts {
    pub now: Moment,
    /// At least ten random upper-case hex digits, for new ids.
    pub random: String,
    /// A digest of the command as it was given, by which its retry is known.
    pub request: String,
    /// The session id that each host has given the caller.
    pub hosts: Vec<(Host, String)>,
    /// The fingerprint of the caller's working tree, if the command has taken one.
    pub working_tree: String,
}

impl Facts {
    pub fn at(&self) -> Timestamp {
        self.now.stamp()
    }

    pub fn operation_id(&self, prefix: &str) -> String {
        ids::operation_id(prefix, self.now, &self.random[..8])
    }
}

/// What the caller wants, in checked values. An outsourcing `Action` names the command that the caller gave, which
/// may take several steps, and a session command comes with its department's name.
#[derive(Clone, Debug)]
pub enum Command {
    Create(Box<NewTask>),
    Ask(NewQuestion),
    Task(TaskId, Box<TaskCommand>),
    Outsourcing(TaskId, Action, Box<OutsourcingCommand>),
    Session(String, SessionCommand),
    AddDepartments(Vec<DepartmentSpec>),
    DeactivateDepartments { names: Vec<String>, evidence: String },
    SetWorkMode { mode: WorkMode, evidence: String, is_lost: bool },
    Log { event: Box<Event>, prefix: &'static str, client_key: Option<String> },
    AddMistake(Mistake),
}

impl Command {
    pub fn action(&self) -> Action {
        match self {
            Self::Create(new) => new.action(),
            Self::Ask(_) => Action::Ask,
            Self::Task(_, command) => command.action(),
            Self::Outsourcing(_, action, _) => *action,
            Self::Session(_, command) => command.action(),
            Self::AddDepartments(_) => Action::AddDepartments,
            Self::DeactivateDepartments { .. } => Action::DeactivateDepartments,
            Self::SetWorkMode { mode: WorkMode::Frozen, .. } => Action::Freeze,
            Self::SetWorkMode { .. } => Action::Unfreeze,
            Self::Log { .. } | Self::AddMistake(_) => Action::Log,
        }
    }

    /// The tasks whose whole records the decision reads.
    pub fn named_tasks(&self) -> Vec<TaskId> {
        match self {
            Self::Create(new) => [new.replaces, new.reviews, new.made_before].into_iter().flatten().collect(),
            Self::Task(id, command) => [Some(*id), command.replacement()].into_iter().flatten().collect(),
            Self::Outsourcing(id, _, command) => [Some(*id), command.audit()].into_iter().flatten().collect(),
            _ => Vec::new(),
        }
    }
}

/// A record as it is to be written, or one more entry for a log or the list of mistakes.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Task(Box<Task>),
    Team(Box<Team>),
    Dispatch(DispatchControl),
    Event { event: Box<Event>, client_key: Option<String> },
    Mistake(Mistake),
}

/// What a command comes to.
#[derive(Clone, Debug, Default)]
pub struct Changeset {
    /// Empty if the command has succeeded before, or changes nothing.
    pub records: Vec<Record>,
    /// Commands to decide next, on the changed state. A retry gives those that are still to do, so the records can
    /// be written one after another with no journal.
    pub follow_ups: Vec<Command>,
    /// Each is a token and what the caller should know.
    pub warnings: Vec<(&'static str, String)>,
    /// Set if admission said "not now".
    pub postponed: Option<Judgement>,
    /// Whether the records may use the room that is kept for closing a full one. A step that can be repeated
    /// without end may not, or it could fill that room too.
    pub ends_work: bool,
}

pub fn decide(state: &LayerState, by: &Principal, command: &Command, facts: &Facts) -> Result<Changeset> {
    permit(state.team, by, command.action())?;
    if by.is_unattended
        && let Some(word) = unattended::users_word(state, command)
    {
        return Err(Refusal::Unattended(word));
    }
    let effect = command.effect();
    let changes = Changeset { ends_work: effect.ends_work(), ..Changeset::default() };
    let mut decision = Deciding { state: *state, by, facts, effect, changes, holds: Vec::new() };
    decision.require_caller_here(command.action())?;
    decision.holds.extend(decision.hold_of_caller());
    match command {
        Command::Create(new) => decision.create(new)?,
        Command::Ask(new) => decision.ask(new)?,
        Command::Task(id, command) => decision.task(*id, command)?,
        Command::Outsourcing(id, action, command) => decision.outsourcing(*id, *action, command)?,
        Command::Session(department, command) => decision.session(department, command)?,
        Command::AddDepartments(specs) => decision.add_departments(specs)?,
        Command::DeactivateDepartments { names, evidence } => decision.deactivate_departments(names, evidence)?,
        Command::SetWorkMode { mode, evidence, is_lost } => decision.set_work_mode(*mode, evidence, *is_lost)?,
        Command::Log { event, prefix, client_key } => {
            // The ending's first ten bits are the millisecond, which orders the events of different departments.
            let millisecond = facts.now.micros().rem_euclid(1_000_000) / 1000;
            let random = i64::from_str_radix(&facts.random[..4], 16).unwrap_or_default() >> 2;
            let event_id = ids::operation_id(prefix, facts.now, &format!("{:06X}", millisecond << 14 | random));
            let event = Event { time: facts.at().to_string(), event_id, ..*event.clone() }.into();
            decision.changes.records.push(Record::Event { event, client_key: client_key.clone() });
        }
        Command::AddMistake(mistake) => decision.changes.records.push(Record::Mistake(mistake.clone())),
    }
    Ok(decision.changes)
}

/// One call of [`decide`], with the changes that it has come to so far.
struct Deciding<'a> {
    state: LayerState<'a>,
    by: &'a Principal,
    facts: &'a Facts,
    effect: Effect,
    changes: Changeset,
    /// What the history entries of this decision rely on.
    holds: Vec<Hold>,
}

impl Deciding<'_> {
    fn author(&self) -> String {
        self.by.author(self.state.team)
    }

    fn warn(&mut self, token: &'static str, text: String) {
        self.changes.warnings.push((token, text));
    }

    fn follow_up(&mut self, id: TaskId, command: TaskCommand) {
        self.changes.follow_ups.push(Command::Task(id, command.into()));
    }

    /// Setting the switch is also the way out when its file `is_lost`.
    fn set_work_mode(&mut self, mode: WorkMode, evidence: &str, is_lost: bool) -> Result<()> {
        let mut dispatch = if is_lost { DispatchControl::default() } else { self.state.dispatch.clone()? };
        // Another machine may have lifted the freeze that is seen here, and must not lift this one with it.
        let freezes_shared_team = mode == WorkMode::Frozen && self.state.here.is_some();
        if is_lost || dispatch.mode != mode || freezes_shared_team {
            dispatch.set(mode, self.facts.at(), self.author(), evidence.to_owned());
            if let Some(event) = dispatch.history.last_mut() {
                event.via = self.by.via();
            }
            self.changes.records.push(Record::Dispatch(dispatch));
        }
        Ok(())
    }
}
