//! Closing tasks that will not be finished.

use super::arguments::{ActorArg, OnTask, TaskArgs, existing_tasks};
use super::run::{TaskChanged, TaskReceipt, apply, begin, finish};
use crate::clock::DAY;
use crate::model::rules::TaskCommand;
use crate::model::task::{Closing, ResolutionState, State, Summary};
use crate::model::words;
use crate::ops::prelude::*;

words! {
    ClosingState {
        Abandoned = "abandoned",
        RejectedByUser = "rejected_by_user",
    }
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct Resolve {
    #[command(flatten)]
    #[serde(flatten)]
    pub tasks: TaskArgs,
    /// How it ends
    #[arg(long)]
    pub state: ClosingState,
    /// Why
    #[arg(long)]
    pub reason: String,
    /// Where that was decided
    #[arg(long)]
    pub evidence: String,
    /// Instead of ids: every task in this state
    #[arg(long, value_name = "STATE", requires = "older_than", conflicts_with_all = ["tasks", "task_ids"])]
    pub in_state: Option<State>,
    /// With --in-state: only tasks that have not changed for this many days
    #[arg(long, value_name = "DAYS", requires = "in_state")]
    pub older_than: Option<u32>,
    /// With --in-state: only this department's tasks
    #[arg(long, requires = "in_state")]
    pub department: Option<String>,
    /// List what would be closed, and change nothing
    #[arg(long)]
    #[serde(default)]
    pub dry_run: bool,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn resolve(call: &Call, request: Resolve) -> Result<TaskChanged> {
    let mut change = begin(call, Action::Resolve, &request.actor, &request)?;
    let state = match request.state {
        ClosingState::Abandoned => ResolutionState::Abandoned,
        ClosingState::RejectedByUser => ResolutionState::RejectedByUser,
    };
    let closing = closing(state, &request.reason, &request.evidence)?;
    let ids = chosen(&mut change, &request)?;
    let mut faults = Faults::default();
    let handled = faults.each(ids, |id| {
        let task = change.record(id)?.clone();
        let close =
            TaskCommand::Close { closing: closing.clone(), revision: request.expected_revision, replacement: None };
        let closed = apply(&mut change, id, close)?;
        let receipt =
            receipt!("TASK_WOULD_RESOLVE", id, task.summary().label(change.layer.lang), task.department, task.title);
        Ok(if request.dry_run { TaskReceipt { receipt, task, is_retry: true } } else { closed })
    });
    faults.finish()?;
    if request.dry_run { Ok(TaskChanged::of(&change, handled)) } else { finish(change, handled) }
}

fn chosen(change: &mut Change, request: &Resolve) -> Result<Vec<TaskId>> {
    let given = request.tasks.given();
    let (state, days) = match (request.in_state, request.older_than) {
        (None, None) if !given.is_empty() => return existing_tasks(change, "TASK", &given),
        (Some(state), Some(days)) if given.is_empty() && (state == State::Queued || state.is_paused()) => (state, days),
        (Some(_), Some(_)) if given.is_empty() => {
            return Err(Error::invalid("--in-state must be queued, blocked or waiting_input"));
        }
        _ => return Err(Error::invalid("name the tasks, or give --in-state with --older-than")),
    };
    let department = request.department.as_ref().map(|name| change.team.find(name)).transpose()?;
    let old = |task: &Summary| days == 0 || change.now.seconds() - task.updated_at.seconds() >= i64::from(days) * DAY;
    let mut tasks: Vec<_> = (change.tasks().open())
        .filter(|task| task.is(state) && task.temporary.is_none() && old(task))
        .filter(|task| department.is_none_or(|(name, _)| task.department == name))
        .collect();
    tasks.sort_by_key(|task| task.arrival_order());
    Ok(tasks.iter().map(|task| task.task_id).collect())
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Supersede {
    /// The task that takes its place
    #[arg(long, value_name = "TASK")]
    pub replacement_task: String,
    /// Why
    #[arg(long)]
    pub reason: String,
    /// Where that was decided
    #[arg(long)]
    pub evidence: String,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
    /// Refuse unless the replacement is at this revision
    #[arg(long, value_name = "N")]
    pub expected_replacement_revision: Option<u64>,
}

pub fn supersede(call: &Call, request: OnTask<Supersede>) -> Result<TaskChanged> {
    request.run(call, Action::Supersede, |change, flags| {
        let closing = closing(ResolutionState::Superseded, &flags.reason, &flags.evidence)?;
        let other = change.task(&flags.replacement_task).map_err(|error| error.at_flag("--replacement-task"))?;
        let replacement = Some((other.task_id, flags.expected_replacement_revision));
        Ok(TaskCommand::Close { closing, revision: flags.expected_revision, replacement })
    })
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Decline {
    /// Why it will not be done
    #[arg(long)]
    pub reason: String,
}

pub fn decline(call: &Call, request: OnTask<Decline>) -> Result<TaskChanged> {
    request.run(call, Action::Decline, |change, flags| {
        let evidence = change.layer.lang.pick("统筹未采纳该提案", "the lead declined the proposal");
        closing(ResolutionState::Abandoned, &flags.reason, evidence).map(TaskCommand::Decline)
    })
}

fn closing(state: ResolutionState, reason: &str, evidence: &str) -> Result<Closing> {
    let mut faults = Faults::default();
    let reason = faults.take(text::line("--reason", reason, 1000));
    let evidence = faults.take(evidence::line("--evidence", evidence));
    faults.finish().map(|()| Closing { state, reason, evidence })
}
