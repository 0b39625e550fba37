//! Taking a task, taking it up again, and giving it back.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg};
use super::review::fingerprint;
use super::step::{Step, TaskChanged, plain};
use crate::error::{Faults, Result};
use crate::model::task::{Action, Event, Task};
use crate::model::text;
use crate::ops::Call;
use crate::ops::change::Change;
use crate::store::disk;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Any label [default: AGENT_TEAM_ACTOR, the host's session, then the department's name]
    #[arg(long, alias = "actor")]
    pub claimed_by: Option<String>,
}

pub fn claim(call: &Call, request: Claim) -> Result<TaskChanged> {
    begin_claim(Change::begin(call)?, request.claimed_by.as_deref())?.run(&request.task, take, plain("TASK_CLAIMED"))
}

/// A claim's only argument is who claims, so `claim` and `next --claim` know each other's retries.
pub(super) fn begin_claim<'a>(change: Change<'a>, claimed_by: Option<&str>) -> Result<Step<'a>> {
    Step::new(change, Action::Claim, "--claimed-by", claimed_by, &())
}

pub(super) fn take(step: &mut Step, task: &mut Task, event: &mut Event) -> Result<()> {
    event.by = step.identity.label_or(&task.department);
    task.claim(&event.by)?;
    require_startable(step, task)?;
    if let Some(subject) = &mut task.reviews {
        let judged = step.change.tasks().successor(subject.task_id);
        let judged = step.change.index.read(judged)?;
        (subject.task_id, subject.round) = (judged.task_id, judged.round());
        subject.artifacts_sha256 = fingerprint(&step.change.layer, &judged);
    }
    if task.is_audit() {
        // Git keeps no empty folder, and the report goes here. Whatever is in the way, `complete` names it.
        let (layer, names) = (&step.change.layer, step.change.layer.names());
        let _ = disk::make_folders(layer.folder(), &names.of(&task.department, names.reports));
    }
    Ok(())
}

fn require_startable(step: &Step, task: &Task) -> Result<()> {
    step.change.require_unfrozen()?;
    let mut faults = Faults::default();
    faults.keep(require_fit(step, task));
    faults.keep(step.change.team.find_active(&task.department));
    faults.keep(step.change.tasks().require_startable(&task.summary()));
    faults.finish()
}

/// Refuses a caller whom the task is not for. Helping another department out is allowed, with a warning.
pub(super) fn require_fit(step: &Step, task: &Task) -> Result<()> {
    let call = step.change.call;
    step.change.tasks().require_fit(task, &step.identity, &call.caller)?;
    if let Some(session) = step.identity.session.as_ref().filter(|session| session.department != task.department) {
        let message =
            format_args!("{} is a task of {}, and the caller is {}", task.task_id, task.department, session.actor());
        call.warn("TASK_OF_ANOTHER_DEPARTMENT", message);
    }
    Ok(())
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn resume(call: &Call, request: Resume) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, _: &mut Event| {
        task.resume()?;
        require_startable(step, task)
    };
    Step::anyone(call, Action::Resume, &request.actor, &request)?.run(&request.task, decide, plain("TASK_RESUMED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Why it goes back to the queue
    #[arg(long)]
    pub reason: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn release(call: &Call, request: Release) -> Result<TaskChanged> {
    let decide = |_: &mut Step, task: &mut Task, event: &mut Event| {
        event.text = text::line_or("--reason", request.reason.as_deref(), 2000, "")?;
        event.previous.insert("claimed_by".to_owned(), task.claimed_by.as_str().into());
        task.release()
    };
    Step::anyone(call, Action::Release, &request.actor, &request)?.run(&request.task, decide, plain("TASK_RELEASED"))
}
