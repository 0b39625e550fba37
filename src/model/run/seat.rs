//! The seats that a run fills, and what each has to do.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::counters::Counters;
use crate::model::TaskId;
use crate::model::attention::{Agenda, Attention, Matter, Who};
use crate::model::host::Host;
use crate::model::rules::LayerState;
use crate::model::task::{Authorization, Summary, USER};
use crate::model::team::{Department, SessionStep};

/// A place for one session: a department, or an outsourced task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The department's name, or the task's id.
    pub name: String,
    /// The department, or the one that the task is outsourced from.
    pub department: String,
    pub outsourced: Option<TaskId>,
    /// Its session, if it has one, and the host that this is in.
    pub session: Option<(Host, String)>,
    /// The host that a new session would be made in.
    pub next_host: Host,
}

/// The seats of the departments that a run drives.
#[derive(Debug, Default)]
pub struct Seats {
    pub driven: Vec<Seat>,
    /// The names of those whose session a person opened, in a host that cannot tell whether it is still open.
    pub left_alone: Vec<String>,
    /// The names of those that another machine holds.
    pub elsewhere: Vec<String>,
}

impl Seats {
    /// `next_host` is given a department and the host of its session. It returns `None` for one that is not this run's.
    pub fn of(state: &LayerState, counters: &Counters, next_host: impl Fn(&str, Option<Host>) -> Option<Host>) -> Self {
        let is_elsewhere = |name: &&str| state.is_elsewhere(name) && next_host(name, None).is_some();
        let elsewhere = state.team.active().map(|(name, _)| name).filter(is_elsewhere).map(str::to_owned).collect();
        let mut seats = Self { elsewhere, ..Self::default() };
        let mut add = |department: &str, outsourced: Option<TaskId>, thread: Option<&str>, host: Option<Host>| {
            let Some(next_host) = next_host(department, host) else { return };
            let name = outsourced.map_or(department.to_owned(), |id| id.to_string());
            if thread.is_some() && host.is_none() {
                return seats.left_alone.push(name);
            }
            let session = host.zip(thread.map(str::to_owned));
            seats.driven.push(Seat { name, department: department.to_owned(), outsourced, session, next_host });
        };
        for (name, entry) in state.team.active().filter(|(name, _)| !state.is_elsewhere(name)) {
            // A launch that was cut short has left a session that is not registered yet.
            let thread = entry.acting_thread().or(entry.threads().next());
            add(name, None, thread, thread.and_then(|thread| host_to_resume_in(counters, name, entry, thread)));
        }
        for task in state.tasks.open().filter(|task| state.workspace_elsewhere(task).is_none()) {
            let Some(outsourcing) = &task.temporary else { continue };
            let thread = Some(outsourcing.thread_id.as_str()).filter(|thread| !thread.is_empty());
            let notes = thread.and_then(|thread| counters.notes(task.task_id.as_str(), thread));
            add(&task.department, Some(task.task_id), thread, notes.map(|notes| notes.host));
        }
        seats
    }
}

fn host_to_resume_in(counters: &Counters, name: &str, entry: &Department, thread: &str) -> Option<Host> {
    let host = entry.host_of(thread)?;
    let was_launched = counters.notes(name, thread).is_some()
        || entry.step != SessionStep::Registered
        || entry.evidence.starts_with(&format!("host={host} thread_id={thread} "));
    (was_launched || host.reports_windows()).then_some(host)
}

impl Seat {
    pub fn host(&self) -> Host {
        self.session.as_ref().map_or(self.next_host, |(host, _)| *host)
    }

    pub fn thread(&self) -> Option<&str> {
        self.session.as_ref().map(|(_, thread)| thread.as_str())
    }

    /// Without a run, it is the user who opens and archives an outsourced task's session.
    pub fn matters<'a>(&self, agenda: &'a Agenda<'a>) -> Vec<&'a Attention<'a>> {
        let is_own = |it: &&Attention| match (self.outsourced, it.who) {
            (None, who) => who == Who::Department(&self.name),
            (Some(id), Who::User) => {
                it.task_id() == Some(id) && [Matter::Outsourcing, Matter::Archive].contains(&it.matter)
            }
            (Some(id), who) => who == Who::Executor(id),
        };
        agenda.matters.iter().filter(is_own).collect()
    }

    /// Whether it may have stopped because the user has yet to answer it, or to approve a check that its task needs.
    pub fn awaits_user(&self, agenda: &Agenda, matters: &[&Attention]) -> bool {
        let has_asked =
            |task: &Summary| task.question_only && task.department == self.name && task.asks.as_deref() == Some(USER);
        let is_at_work = matters.iter().any(|it| it.matter == Matter::InHand);
        agenda
            .of(Who::User)
            .any(|it| it.task.is_some_and(has_asked) || (is_at_work && it.matter == Matter::CheckApproval))
    }

    /// The tasks that it had begun, and that the user has stopped.
    pub fn stopped_tasks(&self, state: &LayerState) -> BTreeSet<TaskId> {
        let is_stopped = |task: &&Summary| match self.outsourced {
            Some(id) => task.task_id == id && task.is_given_up(),
            None => {
                task.department == self.name
                    && !task.claimed_by.is_empty()
                    && task.authorization_state == Authorization::UserRejected
            }
        };
        state.tasks.open().filter(is_stopped).map(|task| task.task_id).collect()
    }

    /// Whether its department has moved to another machine. An outsourced task stays with its workspace.
    pub fn is_elsewhere(&self, state: &LayerState) -> bool {
        self.outsourced.is_none() && state.is_elsewhere(&self.name)
    }

    /// It changes with any task that this seat's session could have changed. The work of other departments is left out,
    /// so that it cannot hide a session that does nothing.
    pub fn digest_of_tasks(&self, state: &LayerState) -> u64 {
        let concerns_it = |task: &&Summary| match self.outsourced {
            Some(id) => task.task_id == id,
            None => {
                state.team.lead().0 == self.name
                    || [Some(&task.department), Some(&task.from_department), task.asks.as_ref()]
                        .contains(&Some(&self.name))
            }
        };
        let tasks = state.tasks.iter().filter(|task| task.is_current()).filter(concerns_it);
        digest(tasks.map(|task| (task.task_id, task.revision)))
    }
}

pub(super) fn digest(values: impl Iterator<Item = impl Hash>) -> u64 {
    let mut hasher = FxHasher::default();
    values.for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}
