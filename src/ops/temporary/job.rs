//! What every changing `temporary` command goes through: its locks, its retry, and saving the record.

use clap::Args;
use serde::Serialize;

use super::next;
use crate::clock::Timestamp;
use crate::error::{Code, Error, Result};
use crate::git::{Repo, Workspace};
use crate::model::task::{Action, Event, State, Task};
use crate::model::team::{Identity, Team};
use crate::model::temporary::{Outsourced, command};
use crate::model::{Lang, TaskId, text};
use crate::ops::change::Change;
use crate::ops::task::{TaskArg, handoff};
use crate::ops::{Call, NOT_NOW, Outcome, request_digest};
use crate::store::lock::Lock;
use crate::store::{Depth, Layer};

const LOCK: &str = "temporary.lock";

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Target {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct WithEvidence {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Why, or where the user said so
    #[arg(long, value_name = "TEXT")]
    pub evidence: String,
}

#[derive(Debug, Serialize)]
pub struct TemporaryChanged {
    pub receipt: String,
    pub task: Task,
    /// True if nothing had to be written.
    pub idempotent: bool,
    /// True for a verdict of "not now".
    pub blocked: bool,
    /// The commands that get on from here.
    pub next: Vec<String>,
}

impl Outcome for TemporaryChanged {
    fn text(&self) -> String {
        self.receipt.clone()
    }

    fn exit_code(&self) -> u8 {
        if self.blocked { NOT_NOW } else { 0 }
    }
}

/// A command under way. It holds the lock of all outsourcing throughout, and the layer's only between git steps.
pub(super) struct Job<'a> {
    pub call: &'a Call,
    pub layer: Layer,
    pub team: Team,
    /// The record as it was last read or written.
    pub task: Task,
    /// Whether this very command made the record what it is.
    pub is_retry: bool,
    /// Whether the record, git or the workspace was changed.
    pub changed: bool,
    /// Set for a verdict of "not now": the steps that would change it.
    pub blocked: Option<Vec<String>>,
    /// How thoroughly the next save reads the other tasks.
    pub depth: Depth,
    identity: Identity,
    event: Event,
    /// The first reading, kept so that a step without git reads the layer only once.
    held: Option<Change<'a>>,
    _lock: Lock,
}

/// What a decision may use and change besides the task, with the layer's lock held.
pub(super) struct Edit<'a> {
    pub change: Change<'a>,
    /// The history entry that the task gets.
    pub event: Event,
}

impl Edit<'_> {
    pub fn at(&self) -> Timestamp {
        self.change.now.stamp()
    }

    pub fn lang(&self) -> Lang {
        self.change.layer.lang
    }

    /// Marks a write after which the same command has more to do, and so is no retry.
    pub fn unfinished(&mut self, step: &str) {
        self.event.request.clear();
        self.event.action = format!("{}-{step}", self.event.action);
    }
}

impl<'a> Job<'a> {
    /// Runs `body`, which returns the receipt, on the task that `target` names.
    pub fn run(
        call: &'a Call,
        request: (&str, &impl Serialize),
        target: &TaskArg,
        body: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<TemporaryChanged> {
        Self::run_even_if_frozen(
            call,
            request,
            |change| change.task(target.given()),
            |job| {
                job.require_unfrozen()?;
                body(job)
            },
        )
    }

    /// As [`Self::run`], for the steps that stop work.
    pub fn run_even_if_frozen(
        call: &'a Call,
        (action, request): (&str, &impl Serialize),
        find: impl FnOnce(&mut Change) -> Result<Task>,
        body: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<TemporaryChanged> {
        let layer = call.layer()?;
        let lock = layer.lock(LOCK)?;
        let mut change = Change::begin_at(call, layer.clone(), Depth::Open)?;
        let task = find(&mut change)?;
        let identity = change.team.identify("--actor", None, &call.caller)?;
        identity.require_not_replaced()?;
        let name = format!("temporary-{action}");
        let request = request_digest(&name, request);
        let is_retry = task.was_left_by(&request);
        let mut job = Self {
            call,
            layer,
            team: change.team.clone(),
            is_retry,
            changed: false,
            blocked: None,
            depth: Depth::Open,
            event: Event { request, ..Event::new(&name, &identity.label_or(""), change.now.stamp()) },
            identity,
            task,
            held: Some(change),
            _lock: lock,
        };
        let receipt = body(&mut job).map_err(|error| match (&error.hint, &job.task.temporary_executor) {
            (None, Some(_)) if error.code != Code::Invalid => error.hint(command(job.id(), "show")),
            _ => error,
        })?;
        job.finish(receipt)
    }

    fn finish(mut self, receipt: String) -> Result<TemporaryChanged> {
        if !self.changed {
            // The first try may have died before its sync, or before the inboxes.
            self.change()?.commit()?;
        }
        let (blocked, idempotent) = (self.blocked.is_some(), !self.changed);
        let outsourced = self.outsourced().ok().filter(|_| !blocked);
        let first = outsourced.and_then(|outsourced| next::first(&self.layer, &outsourced, true));
        let next = self.blocked.take().unwrap_or_else(|| self.next_steps());
        // On standard error, so that standard output stays the one line that scripts read.
        first.iter().for_each(|step| self.call.warn("FIRST", step));
        next.iter().for_each(|step| self.call.warn("NEXT", step));
        Ok(TemporaryChanged { receipt: text::retried(receipt, idempotent), task: self.task, idempotent, blocked, next })
    }

    /// A retry starts no new work.
    pub fn require_unfrozen(&self) -> Result<()> {
        if self.is_retry { Ok(()) } else { self.layer.dispatch()?.require_unfrozen() }
    }

    pub fn next_steps(&self) -> Vec<String> {
        self.outsourced().map(|it| next::steps(&self.layer, &self.team, &it, true)).unwrap_or_default()
    }

    pub fn id(&self) -> TaskId {
        self.task.task_id
    }

    pub fn outsourced(&self) -> Result<Outsourced> {
        self.task.clone().try_into()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::of(self.layer.root(), &self.outsourced()?)
    }

    /// The only way to git. It frees the layer's lock, so no department waits for a child process.
    pub fn repo(&mut self) -> Result<Repo> {
        self.held = None;
        Repo::open(self.layer.root())
    }

    pub fn writable_repo(&mut self) -> Result<Repo> {
        let repo = self.repo()?;
        repo.require_writable().map(|()| repo)
    }

    /// The lead's actor name, which the history then gives, if the caller is the lead.
    pub fn by_lead(&mut self, flag: &str, given: Option<&str>) -> Result<String> {
        self.event.by = self.team.require_lead(flag, given, &self.call.caller)?;
        Ok(self.event.by.clone())
    }

    /// Reads other tasks. The layer's lock is free afterwards.
    pub fn look<T>(&mut self, read: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        read(&mut self.change()?)
    }

    fn change(&mut self) -> Result<Change<'a>> {
        let depth = std::mem::replace(&mut self.depth, Depth::Open);
        match self.held.take().filter(|_| depth == Depth::Open) {
            Some(change) => Ok(change),
            None => Change::begin_at(self.call, self.layer.clone(), depth),
        }
    }

    /// Reads the record afresh, since a note may have come meanwhile, and writes what `decide` makes of it.
    pub fn save(&mut self, decide: impl FnOnce(Task, &mut Edit) -> Result<Task>) -> Result<()> {
        let mut change = self.change()?;
        let before = change.index.read(self.id())?;
        if before.temporary_executor != self.task.temporary_executor {
            let message = format!("something else changed the executor of {} while this command ran", self.id());
            return Err(Error::new(Code::Conflict, message));
        }
        let mut edit = Edit { event: Event { at: change.now.stamp(), ..self.event.clone() }, change };
        let mut task = decide(before.clone(), &mut edit)?;
        let Edit { mut change, event } = edit;
        let differs = task != before;
        if differs {
            task.record(event);
            change.put_task(&task)?;
        }

        let news = news(&before, &task).filter(|_| differs);
        let handoffs = news.map(|it| handoff::after(&change, &self.identity, it, [task.task_id].into_iter()));
        change.commit()?;
        handoffs.iter().flatten().for_each(|handoff| handoff.announce(self.call));
        (self.task, self.changed) = (task, self.changed || differs);
        Ok(())
    }

    /// As [`Self::save`], for a task that has an executor. Returns the record as it was saved.
    pub fn update(&mut self, decide: impl FnOnce(&mut Outsourced, &mut Edit) -> Result<()>) -> Result<Outsourced> {
        self.save(|task, edit| {
            let mut outsourced = Outsourced::try_from(task)?;
            decide(&mut outsourced, edit).map(|()| outsourced.into())
        })?;
        self.outsourced()
    }

    /// The whole of a step that needs no git: [`Self::update`], unless this is its retry. `why` goes in the history.
    pub fn step(
        &mut self,
        why: &str,
        decide: impl FnOnce(&mut Outsourced, &mut Edit) -> Result<()>,
    ) -> Result<Outsourced> {
        if self.is_retry {
            return self.outsourced();
        }
        self.update(|outsourced, edit| {
            why.clone_into(&mut edit.event.text);
            decide(outsourced, edit)
        })
    }
}

/// The step of an ordinary task that means the same to the other departments.
fn news(before: &Task, after: &Task) -> Option<Action> {
    let (old, new) = before.temporary_executor.as_ref().zip(after.temporary_executor.as_ref())?;
    match (before.execution_state, after.execution_state) {
        _ if new.is_promoted() && !old.is_promoted() => Some(Action::Ack),
        (State::Claimed, State::Completed) if !new.is_cleaned() => Some(Action::Complete),
        (State::Claimed, State::Blocked) => Some(Action::Block),
        (State::Claimed, State::WaitingInput) => Some(Action::Wait),
        _ => None,
    }
}
