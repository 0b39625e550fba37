//! Finding a department's next piece of work.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::own_department;
use super::claim::{begin_claim, take};
use super::list::{Row, no_tasks};
use super::step::{Stepped, TaskChanged, plain};

use crate::error::Result;
use crate::model::task::{Task, Tasks};
use crate::model::team::Team;

use crate::ops::change::{Change, Snapshot, warn_of_damage};
use crate::ops::{Call, Outcome};
use crate::store::Depth;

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
}

pub fn next(call: &Call, request: Next) -> Result<NextTask> {
    if request.claim {
        return claim_next(call, &request);
    }
    let Snapshot { layer, team, mut index } = Snapshot::take(call, Depth::All)?;
    let department = own_department(call, &team, request.department.as_deref())?;
    let unfrozen = layer.dispatch()?.require_unfrozen().inspect_err(|error| call.warn("WORK_FROZEN", error)).is_ok();
    let Some(found) = index.tasks().next(&team, &department).filter(|_| unfrozen).cloned() else {
        return Ok(nothing(call, index.tasks(), &team, &department));
    };
    Ok(NextTask::Found { task: Some(index.read(found.task_id)?.into()), line: Row::new(found, layer.lang).line() })
}

fn claim_next(call: &Call, request: &Next) -> Result<NextTask> {
    let change = Change::begin_at(call, call.layer()?, Depth::All)?;
    let mut step = begin_claim(change, request.claimed_by.as_deref())?;
    let own = step.identity.session.as_ref().map(|session| session.department.as_str());
    let department = own_department(call, &step.change.team, request.department.as_deref().or(own))?;
    let held = step.change.tasks().claimed(&department).next().map(|task| task.task_id);
    if let Some(task) = held.map(|id| step.change.index.read(id)).transpose()?
        && step.identity.label.is_some()
        && task.was_left_by(&step.event.request)
    {
        return step.finish(vec![Stepped::retry(task)]).map(|claimed| NextTask::Claimed(claimed.into()));
    }
    step.change.require_unfrozen()?;
    match step.change.tasks().next(&step.change.team, &department).map(|task| task.task_id) {
        Some(id) => step.run(&id.into(), take, plain("TASK_CLAIMED")).map(|claimed| NextTask::Claimed(claimed.into())),
        None => {
            warn_of_damage(call, &step.change.tasks().damaged);
            Ok(nothing(call, step.change.tasks(), &step.change.team, &department))
        }
    }
}

/// No task can be claimed; the warnings say what is in the way and what else there is to do.
fn nothing(call: &Call, tasks: &Tasks, team: &Team, department: &str) -> NextTask {
    let agenda = tasks.agenda(team, department);
    if let Some(held) = tasks.claimed(department).next() {
        call.warn(
            "TASK_IN_HAND",
            format_args!("{0} | claimed by {1} | agent-team task show {0}", held.task_id, held.claimed_by),
        );
    } else if let Some(task) = agenda.resumable.first() {
        call.warn("TASK_RESUMABLE", format_args!("{0} | agent-team task resume {0}", task.task_id));
    } else if let Some(Err(error)) = agenda.ready.first().map(|task| tasks.require_startable(task)) {
        call.warn("TASK_NOT_STARTABLE", format_args!("{error} | {}", error.hint.clone().unwrap_or_default()));
    }
    NextTask::Found { task: None, line: no_tasks(&tasks.damaged) }
}
