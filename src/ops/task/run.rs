//! What the commands that change tasks share: naming the caller, applying one command to a task, and the receipts.

use super::arguments::{ActorArg, OnTask, Target};
use super::guidance;
use super::list::TaskRow;
use crate::model::rules::{Command, Record, TaskCommand};
use crate::model::task::{ResolutionState, Summary, Task};
use crate::ops::change::Applied;
use crate::ops::handoff::Handoff;
use crate::ops::prelude::*;
use crate::ops::request_digest;

#[derive(Debug, Default, Serialize)]
pub struct TaskChanged {
    /// One line for each task.
    pub receipts: Vec<String>,
    /// The task, if the command concerned only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Vec<TaskRow>>,
    /// True if nothing had to be written.
    pub idempotent: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub handoffs: Vec<Handoff>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub guidance: String,
}

impl Outcome for TaskChanged {
    fn text(&self) -> String {
        if self.receipts.is_empty() { "NO_TASKS".to_owned() } else { self.receipts.join("\n") }
    }

    fn guidance(&self) -> &str {
        &self.guidance
    }
}

/// One task after a command, with its receipt.
pub(super) struct TaskReceipt {
    pub task: Task,
    pub receipt: String,
    pub is_retry: bool,
}

/// Begins a task command for a caller who gave their name as `--actor`.
pub(super) fn begin<'a>(
    call: &'a Call,
    action: Action,
    actor: &ActorArg,
    request: &impl Serialize,
) -> Result<Change<'a>> {
    name_caller(Change::begin(call)?, action, ("--actor", actor.actor.as_deref()), request)
}

pub(super) fn name_caller<'a>(
    mut change: Change<'a>,
    action: Action,
    (flag, given): (&'static str, Option<&str>),
    request: &impl Serialize,
) -> Result<Change<'a>> {
    change.permit(action, flag, given)?;
    change.request = request_digest(&format!("{action} {}", change.by.name(&change.team).unwrap_or_default()), request);
    Ok(change)
}

impl<Flags: Args + Serialize, Which: Target> OnTask<Flags, Which> {
    /// The whole of a command that changes one task. `check` turns its flags into checked values.
    pub(super) fn run(
        &self,
        call: &Call,
        action: Action,
        check: impl FnOnce(&mut Change, &Flags) -> Result<TaskCommand>,
    ) -> Result<TaskChanged> {
        run(begin(call, action, &self.actor, self)?, &self.task, |change, _| check(change, &self.flags))
    }
}

/// As [`OnTask::run`], for a change that has begun.
pub(super) fn run(
    mut change: Change,
    target: &impl Target,
    check: impl FnOnce(&mut Change, &Task) -> Result<TaskCommand>,
) -> Result<TaskChanged> {
    let task = target.find(&mut change)?;
    let handled = match check(&mut change, &task) {
        Ok(command) => apply(&mut change, task.task_id, command)?,
        // A retry succeeds even if a file or task that its arguments name has gone since the first run.
        Err(_) if task.is_result_of(&change.request) => handled(&mut change, task.task_id, &Applied::default())?,
        Err(error) => return Err(error),
    };
    finish(change, vec![handled])
}

pub(super) fn apply(change: &mut Change, id: TaskId, command: TaskCommand) -> Result<TaskReceipt> {
    let applied = change.apply(Command::Task(id, command.into()))?;
    handled(change, id, &applied)
}

pub(super) fn handled(change: &mut Change, id: TaskId, applied: &Applied) -> Result<TaskReceipt> {
    let task = change.record(id)?.clone();
    let is_written = applied.records.iter().any(|record| matches!(record, Record::Task(it) if it.task_id == id));
    let receipt = if is_written {
        receipt(change, &task)
    } else {
        receipt!("TASK_STATE_NOOP", task.execution_state, id, id.path(), revision(&task))
    };
    Ok(TaskReceipt { task, receipt, is_retry: applied.records.is_empty() })
}

/// Saves every staged change.
pub(super) fn finish(mut change: Change, handled: Vec<TaskReceipt>) -> Result<TaskChanged> {
    let guidance = match &handled[..] {
        [only] => guidance::after_step(&mut change, &only.task),
        _ => String::new(),
    };
    let outcome = TaskChanged::of(&change, handled);
    Ok(TaskChanged { handoffs: change.commit()?, guidance, ..outcome })
}

impl TaskChanged {
    pub(super) fn of(change: &Change, mut handled: Vec<TaskReceipt>) -> Self {
        let receipts = handled.iter().map(|it| it.receipt.clone()).collect();
        let idempotent = handled.iter().all(|it| it.is_retry);
        if handled.len() == 1 {
            return Self { receipts, task: handled.pop().map(|it| it.task), idempotent, ..Self::default() };
        }
        let rows = handled.iter().map(|it| TaskRow::new(it.task.summary(), change.layer.lang));
        Self { receipts, tasks: Some(rows.collect()), idempotent, ..Self::default() }
    }
}

fn revision(task: &Task) -> String {
    format!("revision:{}", task.revision)
}

pub(super) fn ack_receipt(change: &Change, task: &Task) -> String {
    let verdict = change.tasks().get(task.task_id).and_then(Summary::verdict_word);
    receipt!("TASK_ACK", task.updated_at, task.task_id, task.task_id.path(), revision(task))
        + &verdict.map(|word| format!(" | verdict:{word}")).unwrap_or_default()
}

/// The receipt for the last entry of a staged task's history.
pub(super) fn receipt(change: &Change, task: &Task) -> String {
    let id = task.task_id;
    let revision = revision(task);
    let digest = || ids::short_digest(change.staged(&id.file()).unwrap_or_default());
    let plain = |token: &str| receipt!(token, id, id.path(), revision);
    if task.last_command().is_some_and(|last| last.is(Action::AckMerge)) {
        return plain("TASK_MERGE_SEEN");
    }
    if let Some(closed) = task.resolution.as_ref().filter(|closed| closed.state != ResolutionState::Answered) {
        let replacement = closed.replacement_task_id.map(|id| format!(" | replacement={id}")).unwrap_or_default();
        let rest = format!("receipt_id={} | digest={} | path={}", closed.receipt_id, digest(), id.path());
        return format!(
            "TASK_RESOLUTION_OK | state={} | task_id={id}{replacement} | revision={} | {rest}",
            closed.state, task.revision
        );
    }
    match task.last_command().and_then(|last| clap::ValueEnum::from_str(&last.action, false).ok()) {
        Some(Action::Enqueue) => plain("TASK_ENQUEUED"),
        Some(Action::Propose) => plain("TASK_PROPOSED"),
        Some(Action::Accept) => plain("TASK_ACCEPTED"),
        Some(Action::Claim) => plain("TASK_CLAIMED"),
        Some(Action::Note) => plain("TASK_NOTED"),
        Some(Action::Block) => plain("TASK_BLOCKED"),
        Some(Action::Wait) => plain("TASK_WAITING_INPUT"),
        Some(Action::Ask) => plain("TASK_ASKED"),
        Some(Action::Answer) => plain("TASK_ANSWERED"),
        Some(Action::Resume) => plain("TASK_RESUMED"),
        Some(Action::Release) => plain("TASK_RELEASED"),
        Some(Action::Rework) => format!("{} | round:{}", plain("TASK_REWORK"), task.round()),
        Some(Action::Trial) => {
            task.trial.iter().map(|it| format!("{} | state:{}", plain("TASK_TRIAL_OK"), it.state)).collect()
        }
        Some(Action::Amend) => {
            format!(
                "{} | state:{} | authorization:{}",
                plain("TASK_AMENDED"),
                task.execution_state,
                task.authorization_state
            )
        }
        Some(Action::Authorize) => receipt!("TASK_AUTH_RECORDED", id, task.authorization_state, id.path(), revision),
        Some(Action::DeclareImpact) => receipt!("TASK_IMPACT_OK", id, revision, id.path()),
        Some(Action::Complete) => {
            let local = format!("local_paths_checked={}", task.artifacts.len());
            let external = format!("external_declared={}", task.external_artifacts.len());
            receipt!(
                "TASK_STATE_OK",
                "state_persisted",
                local,
                external,
                task.updated_at,
                id,
                digest(),
                id.path(),
                revision
            )
        }
        _ => ack_receipt(change, task),
    }
}
