//! What every change to a task goes through: who calls, whether it is a retry, and the history entry.

use serde::Serialize;

use super::arguments::{ActorArg, TaskArg};
use super::handoff::{self, Handoff};
use super::list::Row;
use crate::error::Result;
use crate::model::task::{Action, Event, Task};
use crate::model::team::Identity;
use crate::model::text::receipt;
use crate::ops::change::Change;
use crate::ops::{Call, Outcome, request_digest};

#[derive(Debug, Default, Serialize)]
pub struct TaskChanged {
    /// One line for each task.
    pub receipts: Vec<String>,
    /// The task, if the command concerned only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Vec<Row>>,
    /// True if nothing had to be written.
    pub idempotent: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handoffs: Vec<Handoff>,
}

impl Outcome for TaskChanged {
    fn text(&self) -> String {
        if self.receipts.is_empty() { "NO_TASKS".to_owned() } else { self.receipts.join("\n") }
    }
}

/// One task after a step.
pub(super) struct Stepped {
    pub task: Task,
    pub receipt: String,
    pub is_retry: bool,
}

impl Stepped {
    pub fn retry(task: Task) -> Self {
        let receipt =
            receipt!("TASK_STATE_NOOP", task.execution_state, task.task_id, task.task_id.path(), revision(&task));
        Self { task, receipt, is_retry: true }
    }
}

pub(super) fn revision(task: &Task) -> String {
    format!("revision:{}", task.revision)
}

/// `<token> | <id> | <path> | revision:<n>`, the receipt of most steps.
pub(super) fn plain(token: &'static str) -> impl Fn(&Task, &str) -> String {
    move |task, _| receipt!(token, task.task_id, task.task_id.path(), revision(task))
}

/// A command under way, with the layer's lock held.
pub(super) struct Step<'a> {
    pub change: Change<'a>,
    pub identity: Identity,
    action: Action,
    /// The history entry that each task of this command gets.
    pub event: Event,
}

impl<'a> Step<'a> {
    pub fn by_lead(
        call: &'a Call,
        action: Action,
        flag: &str,
        given: Option<&str>,
        request: &impl Serialize,
    ) -> Result<Self> {
        let change = Change::begin(call)?;
        let lead = change.lead(flag, given)?;
        Self::new(change, action, flag, Some(&lead), request)
    }

    pub fn new(
        change: Change<'a>,
        action: Action,
        flag: &str,
        given: Option<&str>,
        request: &impl Serialize,
    ) -> Result<Self> {
        let identity = change.team.identify(flag, given, &change.call.caller)?;
        identity.require_not_replaced()?;
        let by = identity.label_or("");
        let request = request_digest(&format!("{action} {by}"), request);
        let event = Event { request, ..Event::new(action.as_str(), &by, change.now.stamp()) };
        Ok(Self { change, identity, action, event })
    }

    pub fn lead(call: &'a Call, action: Action, actor: &ActorArg, request: &impl Serialize) -> Result<Self> {
        Self::by_lead(call, action, "--actor", actor.actor.as_deref(), request)
    }

    pub fn anyone(call: &'a Call, action: Action, actor: &ActorArg, request: &impl Serialize) -> Result<Self> {
        Self::new(Change::begin(call)?, action, "--actor", actor.actor.as_deref(), request)
    }

    /// Stages one task's change. `decide` may fill in the history entry; `receipt` gets the file's digest.
    pub fn apply(
        &mut self,
        mut task: Task,
        decide: impl FnOnce(&mut Self, &mut Task, &mut Event) -> Result<()>,
        receipt: impl FnOnce(&Task, &str) -> String,
    ) -> Result<Stepped> {
        // A claim is a retry only under a name that somebody gave: two nameless callers are not one.
        let nameless_claim = self.action == Action::Claim && self.identity.label.is_none();
        if task.was_left_by(&self.event.request) && !nameless_claim {
            return Ok(Stepped::retry(task));
        }
        if self.action != Action::Note {
            task.require_not_outsourced()?;
        }
        let references = task.summary().references().collect::<Vec<_>>();
        let mut event = self.event.clone();
        let reason = task.block_reason.clone();
        let asked = task.question.as_ref().filter(|question| question.answer.is_empty()).map(|open| open.to.clone());
        decide(self, &mut task, &mut event)?;
        if let Some(to) = asked.filter(|_| self.action == Action::Wait || task.question.is_none()) {
            let token = if self.action == Action::Wait { "TASK_QUESTION_REPLACED" } else { "TASK_QUESTION_WITHDRAWN" };
            self.change.call.warn(token, format_args!("{to} had not answered: {reason}"));
        }
        // A reason that the Python scripts stored is in no history entry, and would otherwise be lost.
        if !reason.is_empty()
            && reason != task.block_reason
            && !task.history.iter().any(|earlier| earlier.text == reason)
        {
            event.previous.insert("block_reason".to_owned(), reason.into());
        }
        task.record(event);
        let digest = self.change.put_task(&task)?;
        // Only a new link can close a ring. One that a merge made must not stop the commands that undo it.
        if task.summary().references().any(|id| !references.contains(&id)) {
            self.change.tasks().require_no_cycle(task.task_id)?;
        }
        Ok(Stepped { receipt: receipt(&task, &digest), task, is_retry: false })
    }

    /// The whole of a command that changes one task.
    pub fn run(
        mut self,
        target: &TaskArg,
        decide: impl FnOnce(&mut Self, &mut Task, &mut Event) -> Result<()>,
        receipt: impl FnOnce(&Task, &str) -> String,
    ) -> Result<TaskChanged> {
        let task = self.change.task(target.given())?;
        let stepped = self.apply(task, decide, receipt)?;
        self.finish(vec![stepped])
    }

    /// Saves every staged change.
    pub fn finish(self, stepped: Vec<Stepped>) -> Result<TaskChanged> {
        let Self { change, identity, action, .. } = self;
        let changed = stepped.iter().filter(|it| !it.is_retry).map(|it| it.task.task_id);
        let handoffs = handoff::after(&change, &identity, action, changed);
        let (call, outcome) = (change.call, TaskChanged::of(&change, stepped));
        change.commit()?;
        handoffs.iter().for_each(|handoff| handoff.announce(call));
        Ok(TaskChanged { handoffs, ..outcome })
    }
}

impl TaskChanged {
    pub(super) fn of(change: &Change, mut stepped: Vec<Stepped>) -> Self {
        let receipts = stepped.iter().map(|it| it.receipt.clone()).collect();
        let idempotent = stepped.iter().all(|it| it.is_retry);
        let rows = || stepped.iter().map(|it| Row::new(it.task.summary(), change.layer.lang)).collect();
        let tasks = (stepped.len() != 1).then(rows);
        let task = stepped.pop().filter(|_| tasks.is_none()).map(|it| it.task);
        Self { receipts, task, tasks, idempotent, handoffs: Vec::new() }
    }
}
