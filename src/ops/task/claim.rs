//! Taking a task, taking it up again, and giving it back.

use super::arguments::{OnOwnTask, TaskArg};
use super::origin;
use super::run::{TaskChanged, apply, finish, name_caller};
use crate::model::rules::TaskCommand;
use crate::model::task::{State, Task};
use crate::ops::change::begin_with;
use crate::ops::prelude::*;
use crate::ops::shown;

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
    let choose = |change: &mut Change| change.index.resolve(request.task.given()).map(Some);
    Ok(claim_chosen(call, Check::OpenTasks, request.claimed_by.as_deref(), choose)?.expect("a task was named"))
}

/// Claims the task that `choose` picks, if it picks one.
pub(super) fn claim_chosen(
    call: &Call,
    check: Check,
    claimed_by: Option<&str>,
    choose: impl Fn(&mut Change) -> Result<Option<TaskId>>,
) -> Result<Option<TaskChanged>> {
    // A claim's only argument is who claims, so `claim` and `next --claim` know each other's retries.
    let begin =
        || name_caller(Change::begin_at(call, call.layer()?, check)?, Action::Claim, ("--claimed-by", claimed_by), &());
    let to_judge = |change: &mut Change| choose(change)?.map_or(Ok(Vec::new()), |id| work_to_judge(change, id));
    let (mut change, mut taken) = begin_with(begin, to_judge, origin::fingerprint_to_judge)?;
    let Some(id) = choose(&mut change)? else { return Ok(None) };
    let fingerprint = taken.pop().map(|(_, fingerprint)| fingerprint).transpose()?.unwrap_or_default();
    let claimed = apply(&mut change, id, TaskCommand::Claim { fingerprint })?;
    if !claimed.is_retry {
        shown::mark_claim(&change.layer, &change.team, &claimed.task.department);
    }
    if claimed.task.is_audit() {
        // Git keeps no empty folder, and the report goes here. If this fails, `complete` will report why.
        let names = change.layer.names();
        let _ = disk::make_folders(change.layer.folder(), &names.of(&claimed.task.department, names.reports));
    }
    let inputs = origin::foreign_inputs(&mut change, &claimed.task);
    let layer = (!inputs.is_empty()).then(|| change.layer.clone());
    let outcome = finish(change, vec![claimed])?;
    layer.inspect(|layer| origin::warn_of_missing_inputs(call, layer, &inputs));
    Ok(Some(outcome))
}

/// The result that this task is to audit, if it is an audit that can start.
fn work_to_judge(change: &mut Change, id: TaskId) -> Result<Vec<Task>> {
    change.record(id)?;
    let tasks = change.tasks();
    let startable = tasks
        .get(id)
        .filter(|audit| audit.is(State::Queued) && audit.reviews.is_some() && tasks.obstacles(audit).is_empty());
    let startable = startable.filter(|audit| change.state().is_here(&audit.department));
    let work = startable.and_then(|audit| tasks.subject_of(audit)).map(|work| work.task_id);
    work.into_iter().map(|work| change.record(work).cloned()).collect()
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Resume {}

pub fn resume(call: &Call, request: OnOwnTask<Resume>) -> Result<TaskChanged> {
    request.run(call, Action::Resume, |_, _| Ok(TaskCommand::Resume))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    /// Why it goes back to the queue
    #[arg(long)]
    pub reason: Option<String>,
}

pub fn release(call: &Call, request: OnOwnTask<Release>) -> Result<TaskChanged> {
    request.run(call, Action::Release, |_, flags| {
        Ok(TaskCommand::Release { reason: text::line_or("--reason", flags.reason.as_deref(), 2000, "")? })
    })
}
