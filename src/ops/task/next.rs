//! Finding a department's next piece of work.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::own_department;
use super::claim::claim_chosen;
use super::list::{TaskRow, no_tasks};
use super::run::TaskChanged;
use crate::error::{Error, Result};
use crate::model::attention::{Matter, NextStep, Who, attention};
use crate::model::rules::{Effect, LayerState, require_unfrozen};
use crate::model::task::Task;
use crate::model::{Action, TaskId};
use crate::ops::change::Change;
use crate::ops::snapshot::Snapshot;
use crate::ops::{Call, Outcome};
use crate::store::Check;
use crate::views::attention::command;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Next {
    /// A department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    /// Claim it in the same step
    #[arg(long)]
    #[serde(default)]
    pub claim: bool,
    /// Any label [default: AGENT_TEAM_ACTOR, the host's session, then the department's name]
    #[arg(long, alias = "actor")]
    pub claimed_by: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum NextTask {
    Claimed(Box<TaskChanged>),
    Found {
        task: Option<Box<Task>>,
        #[serde(skip)]
        line: String,
    },
}

impl Outcome for NextTask {
    fn text(&self) -> String {
        match self {
            Self::Claimed(claimed) => claimed.text(),
            Self::Found { line, .. } => line.clone(),
        }
    }

    fn guidance(&self) -> &str {
        match self {
            Self::Claimed(claimed) => claimed.guidance(),
            Self::Found { .. } => "",
        }
    }
}

pub fn next(call: &Call, request: Next) -> Result<NextTask> {
    let mut department = request.department.clone();
    if request.claim {
        let chosen = std::cell::OnceCell::new();
        let choose = |change: &mut Change| {
            let department = own_department(&change.by, &change.team, request.department.as_deref())?;
            to_claim(change, chosen.get_or_init(|| department))
        };
        match claim_chosen(call, Check::AllTasks, request.claimed_by.as_deref(), choose)? {
            Some(claimed) => return Ok(NextTask::Claimed(claimed.into())),
            None => department = chosen.into_inner(),
        }
    }
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    let department = own_department(&snapshot.principal(call)?, &snapshot.team, department.as_deref())?;
    if let Err(frozen) = snapshot.dispatch.clone()?.require_unfrozen() {
        call.warn("WORK_FROZEN", Error::from(frozen));
    }
    if !request.claim
        && let Some(id) = first_claimable(&snapshot.state(), &department)
    {
        let task = snapshot.index.read(id)?;
        return Ok(NextTask::Found {
            line: TaskRow::new(task.summary(), snapshot.layer.lang).line(),
            task: Some(task.into()),
        });
    }
    // No task can be claimed, so the caller hears what else there is to do.
    let agenda = attention(&snapshot.state());
    if let Some((first, task)) = agenda.of(Who::Department(&department)).next().and_then(|it| Some((it, it.task?))) {
        let id = task.task_id;
        let step = command(&first.steps[0], snapshot.tasks());
        match first.matter {
            Matter::InHand => call.warn(
                "TASK_IN_HAND",
                format_args!("{id} | claimed by {} | agent-team task show {id}", task.claimed_by),
            ),
            Matter::Claim => {
                call.warn("TASK_NOT_STARTABLE", format_args!("{id} must first say what it will change | {step}"))
            }
            matter => call.warn(matter.as_str(), format_args!("{id} | {step}")),
        }
    }
    Ok(NextTask::Found { task: None, line: no_tasks(&snapshot.tasks().damaged) })
}

/// The task that this very command has claimed already, or else the first that can be claimed.
fn to_claim(change: &mut Change, department: &str) -> Result<Option<TaskId>> {
    let held = change.tasks().claimed(department).next().map(|task| task.task_id);
    let request = change.request.clone();
    if let Some(id) = held
        && change.by.name(&change.team).is_some()
        && change.record(id)?.is_result_of(&request)
    {
        return Ok(held);
    }
    require_unfrozen(&change.state(), Effect::Starts)?;
    Ok(first_claimable(&change.state(), department))
}

fn first_claimable(state: &LayerState, department: &str) -> Option<TaskId> {
    attention(state).of(Who::Department(department)).find_map(|it| match it.steps.first() {
        Some(NextStep::Do(Action::Claim, id)) => Some(*id),
        _ => None,
    })
}
