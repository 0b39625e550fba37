//! Finding a department's next piece of work, now or when it comes.

use std::time::{Duration, Instant};

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{Row, no_tasks};
use super::step::{Stepped, TaskChanged, plain};
use super::work::{begin_claim, take};
use crate::error::{Error, Result};
use crate::model::task::{Damage, Summary, Task, Tasks};
use crate::model::team::Team;
use crate::model::words;
use crate::ops::change::{Change, Snapshot};
use crate::ops::{Call, Outcome};
use crate::store::{Depth, Watcher};

const POLL: Duration = Duration::from_millis(50);

/// The department that `--department` names, or else the caller's own.
pub fn own_department(call: &Call, team: &Team, given: Option<&str>) -> Result<String> {
    if let Some(given) = given {
        return team.find(given).map(|(name, _)| name.to_owned()).map_err(|error| error.at("--department"));
    }
    let session = team.identify("AGENT_TEAM_ACTOR", None, &call.caller)?.session;
    session
        .map(|session| session.department)
        .ok_or_else(|| Error::invalid("--department is needed, because the caller is no registered session"))
}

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
            crate::ops::change::warn_of_damage(call, &step.change.tasks().damaged);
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
        call.warn("TASK_NOT_STARTABLE", format_args!("{error} | {}", error.hint.as_deref().unwrap_or_default()));
    }
    NextTask::Found { task: None, line: no_tasks(&tasks.damaged) }
}

words! {
    /// Why a department should look up.
    Calling {
        Question = "TASK_QUESTION",
        Acknowledge = "TASK_TO_ACKNOWLEDGE",
        Proposal = "TASK_PROPOSAL",
        Resume = "TASK_RESUMABLE",
        Claim = "TASK_READY",
    }
}

/// Everything that a department could act on now, the most pressing kind first.
pub fn callings<'a>(tasks: &'a Tasks, team: &Team, department: &str, frozen: bool) -> Vec<(Calling, &'a Summary)> {
    let agenda = tasks.agenda(team, department);
    let startable = |list: Vec<&'a Summary>| {
        list.into_iter().filter(|task| !frozen && tasks.require_startable(task).is_ok()).collect()
    };
    let kinds = [
        (Calling::Question, agenda.questions),
        (Calling::Acknowledge, agenda.to_acknowledge),
        (Calling::Proposal, agenda.proposals),
        (Calling::Resume, startable(agenda.resumable)),
        (Calling::Claim, startable(agenda.ready)),
    ];
    kinds.into_iter().flat_map(|(calling, list)| list.into_iter().map(move |task| (calling, task))).collect()
}

#[derive(Clone, Debug, Default, Args)]
pub struct Watch {
    /// A department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    /// Give up after this long, with exit code 4
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Watched {
    /// `None` after a time-out.
    pub reason: Option<Calling>,
    pub task: Option<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Damage>,
}

pub fn watch(call: &Call, request: Watch) -> Result<Watched> {
    let timeout = request.timeout.map(Duration::try_from_secs_f64).transpose();
    let timeout = timeout.map_err(|_| Error::invalid("--timeout must be a number of seconds, 0 or more"))?;
    let (started, mut watcher) = (Instant::now(), Watcher::new(&call.layer()?, []));
    let mut damaged = Vec::new();
    loop {
        if watcher.is_due() {
            let Snapshot { layer, team, index } = Snapshot::take(call, Depth::All)?;
            let department = own_department(call, &team, request.department.as_deref())?;
            damaged.clone_from(&index.tasks().damaged);
            if let Some((reason, task)) =
                callings(index.tasks(), &team, &department, layer.dispatch()?.is_frozen()).first()
            {
                return Ok(Watched {
                    reason: Some(*reason),
                    task: Some(Row::new((*task).clone(), layer.lang)),
                    damaged,
                });
            }
        }
        match timeout.map_or(Some(POLL), |timeout| timeout.checked_sub(started.elapsed())) {
            Some(left) => std::thread::sleep(left.min(POLL)),
            None => return Ok(Watched { reason: None, task: None, damaged }),
        }
    }
}

impl Outcome for Watched {
    fn text(&self) -> String {
        match self.reason.zip(self.task.as_ref()) {
            Some((reason, row)) => format!("{reason} | {}", row.line()),
            None => format!("{} | timeout", no_tasks(&self.damaged)),
        }
    }

    fn exit_code(&self) -> u8 {
        if self.reason.is_some() { 0 } else { 4 }
    }
}
