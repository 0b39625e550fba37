//! Closing tasks that will not be finished.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, TaskArgs, existing_tasks};
use super::step::{Step, Stepped, TaskChanged};
use crate::clock::DAY;
use crate::error::{Error, Faults, Result};
use crate::model::evidence;
use crate::model::task::{Action, Closing, Event, ResolutionState, State, Summary, Task};
use crate::model::text::{self, receipt};
use crate::model::{TaskId, words};
use crate::ops::Call;

words! {
    Ending {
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
    pub state: Ending,
    /// Why
    #[arg(long)]
    pub reason: String,
    /// Where that was decided
    #[arg(long)]
    pub evidence: String,
    /// Instead of ids: every task in this state…
    #[arg(long, value_name = "STATE", requires = "older_than", conflicts_with_all = ["tasks", "task_ids"])]
    pub in_state: Option<State>,
    /// …that has not changed for this many days
    #[arg(long, value_name = "DAYS", requires = "in_state")]
    pub older_than: Option<u32>,
    /// …and belongs to this department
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
    let mut step = Step::lead(call, Action::Resolve, &request.actor, &request)?;
    let state = match request.state {
        Ending::Abandoned => ResolutionState::Abandoned,
        Ending::RejectedByUser => ResolutionState::RejectedByUser,
    };
    let closing = closing(&mut step, state, &request.reason, &request.evidence)?;
    let (ids, mut faults) = (chosen(&mut step, &request)?, Faults::default());
    let stepped = faults.each(ids, |id| {
        let task = step.change.index.read(id)?;
        let label = task.summary().label(step.change.layer.lang);
        let close = |step: &mut Step, task: &mut Task, _: &mut Event| {
            task.require_revision("--expected-revision", request.expected_revision)?;
            task.resolve(&closing, None, step.change.now)
        };
        let before = request.dry_run.then(|| task.clone());
        let stepped = step.apply(task, close, resolution_receipt)?;
        Ok(before.map_or(stepped, |task| Stepped {
            receipt: receipt!("TASK_WOULD_RESOLVE", id, label, task.department, task.title),
            task,
            is_retry: true,
        }))
    });
    faults.finish()?;
    if request.dry_run {
        return Ok(TaskChanged::of(&step.change, stepped));
    }
    for task in stepped.iter().map(|stepped| stepped.task.task_id) {
        for stranded in step.change.tasks().dependents(task).map(|other| other.task_id) {
            call.warn("TASK_STRANDED", format_args!("{stranded} waits for {task} | agent-team task show {stranded}"));
        }
    }
    step.finish(stepped)
}

fn chosen(step: &mut Step, request: &Resolve) -> Result<Vec<TaskId>> {
    let given = request.tasks.given();
    let (state, days) = match (request.in_state, request.older_than) {
        (None, None) if !given.is_empty() => return existing_tasks(&mut step.change, "TASK", &given),
        (Some(state), Some(days)) if given.is_empty() && (state == State::Queued || state.is_paused()) => (state, days),
        (Some(_), Some(_)) if given.is_empty() => {
            return Err(Error::invalid("--in-state must be queued, blocked or waiting_input"));
        }
        _ => return Err(Error::invalid("name the tasks, or give --in-state with --older-than")),
    };
    let change = &step.change;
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
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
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
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn supersede(call: &Call, request: Supersede) -> Result<TaskChanged> {
    let mut step = Step::lead(call, Action::Supersede, &request.actor, &request)?;
    let closing = closing(&mut step, ResolutionState::Superseded, &request.reason, &request.evidence)?;
    let decide = |step: &mut Step, task: &mut Task, _: &mut Event| {
        let replacement =
            step.change.task(&request.replacement_task).map_err(|error| error.at_flag("--replacement-task"))?;
        let mut faults = Faults::default();
        faults.keep(task.require_revision("--expected-revision", request.expected_revision));
        faults.keep(
            replacement.require_revision("--expected-replacement-revision", request.expected_replacement_revision),
        );
        faults.keep(task.resolve(&closing, Some(&replacement), step.change.now));
        faults.finish()
    };
    step.run(&request.task, decide, resolution_receipt)
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Decline {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Why it will not be done
    #[arg(long)]
    pub reason: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn decline(call: &Call, request: Decline) -> Result<TaskChanged> {
    let mut step = Step::lead(call, Action::Decline, &request.actor, &request)?;
    let evidence = step.change.layer.lang.pick("统筹未采纳该提案", "the lead declined the proposal");
    let closing = closing(&mut step, ResolutionState::Abandoned, &request.reason, evidence)?;
    let decide = |step: &mut Step, task: &mut Task, _: &mut Event| {
        task.require_proposal("declined")?;
        task.resolve(&closing, None, step.change.now)
    };
    step.run(&request.task, decide, resolution_receipt)
}

fn closing(step: &mut Step, state: ResolutionState, reason: &str, evidence: &str) -> Result<Closing> {
    let mut faults = Faults::default();
    let reason = faults.take(text::line("--reason", reason, 1000));
    let evidence = faults.take(evidence::line("--evidence", evidence));
    step.event.text.clone_from(&reason);
    faults.finish().map(|()| Closing { state, reason, evidence, by: step.event.by.clone() })
}

pub(super) fn resolution_receipt(task: &Task, digest: &str) -> String {
    let resolution = task.resolution.as_ref().expect("the task was just resolved");
    let replacement = resolution.replacement_task_id.map(|id| format!(" | replacement={id}")).unwrap_or_default();
    format!(
        "TASK_RESOLUTION_OK | state={} | task_id={}{replacement} | revision={} | receipt_id={} | digest={digest} | path={}",
        resolution.state,
        task.task_id,
        task.revision,
        resolution.receipt_id,
        task.task_id.path()
    )
}
