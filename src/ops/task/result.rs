//! What the lead does with a result: take it, send it back, or have the user try it.

use super::arguments::{OnTask, ShownArg, TaskArgs, existing_tasks};
use super::run::{TaskChanged, ack_receipt, apply, finish, name_caller};
use crate::model::rules::TaskCommand;
use crate::model::task::{Task, TrialState};
use crate::ops::change::begin_with;
use crate::ops::prelude::*;
use crate::ops::review::{passes, report_changed};
use crate::store::{fingerprint, project_files};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Ack {
    #[command(flatten)]
    #[serde(flatten)]
    pub tasks: TaskArgs,
    /// Why the work is kept although its audit failed, is pending or is out of date. This overrules the failed
    /// audits. It also works on a task that is already acknowledged, or is outsourced
    #[arg(long)]
    pub reason: Option<String>,
    /// The lead, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long, alias = "actor", value_name = "ACTOR")]
    pub acknowledged_by: Option<String>,
}

pub fn ack(call: &Call, request: Ack) -> Result<TaskChanged> {
    let lead = ("--acknowledged-by", request.acknowledged_by.as_deref());
    let named = |change: &mut Change| existing_tasks(change, "TASK", &request.tasks.given());
    // This reason overrides a review, so a placeholder will not do.
    let reason = evidence::filled_in("--reason", text::line_or("--reason", request.reason.as_deref(), 2000, "")?)?;
    let (mut change, checked) = begin_with(
        || {
            let mut change = Change::begin(call)?;
            // Any department can ask the user, and so can say that it has seen the answer.
            let ids = named(&mut change).unwrap_or_default();
            let is_question = |id: &TaskId| change.tasks().known()[id].question_only;
            let action = if !ids.is_empty() && ids.iter().all(is_question) { Action::Heard } else { Action::Ack };
            name_caller(change, action, lead, &request)
        },
        |change| Ok(named(change)?.iter().flat_map(|id| passes(&change.index, &change.tasks().known()[id])).collect()),
        |layer, pass| pass.holds(layer),
    )?;
    change.outdated = checked.iter().filter(|(_, holds)| !holds).map(|(pass, _)| pass.audit).collect();
    let ids = named(&mut change)?;
    let mut faults = Faults::default();
    faults.require(!ids.is_empty(), "name at least one task");
    let is_alone = ids.len() == 1;
    let mut handled = faults.each(ids, |id| {
        let is_question = change.tasks().known()[&id].question_only;
        let ack = if is_question { TaskCommand::Heard } else { TaskCommand::Ack { reason: reason.clone(), is_alone } };
        apply(&mut change, id, ack)
    });
    faults.finish()?;
    for acknowledged in handled.iter_mut().filter(|it| !it.is_retry) {
        // With `--reason`, only the overruled audits may have been written. The receipt is still `TASK_ACK`.
        acknowledged.receipt = ack_receipt(&change, &acknowledged.task);
        warn_of_files(call, &change.layer, &acknowledged.task);
        fingerprint::forget(&change.layer, acknowledged.task.task_id);
    }
    finish(change, handled)
}

fn warn_of_files(call: &Call, layer: &Layer, task: &Task) {
    let id = task.task_id;
    let place = task.origin.as_ref().filter(|it| layer.is_elsewhere(Some(&it.machine)));
    let place = place.map(|it| format!(" | it was handed in on {}: agent-team task show {id}", it.machine.name));
    for gone in project_files::missing(layer, &task.delivered_in, &task.artifacts) {
        call.warn("TASK_ARTIFACT_MISSING", format_args!("{id} | {gone}{}", place.as_deref().unwrap_or_default()));
    }
    if report_changed(layer, task) {
        call.warn(
            "TASK_REPORT_CHANGED",
            format_args!("{id} | {} changed after the audit; the recorded verdict stands", task.report),
        );
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Rework {
    /// What has to change [default: the failed audit or the user's rejection that stands]
    #[arg(long)]
    pub reason: Option<String>,
}

pub fn rework(call: &Call, request: OnTask<Rework>) -> Result<TaskChanged> {
    request.run(call, Action::Rework, |_, flags| {
        let reason = flags.reason.as_deref().map(|reason| text::long("--reason", reason)).transpose()?;
        Ok(TaskCommand::Rework { reason: reason.unwrap_or_default() })
    })
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct RecordTrial {
    /// [default: requested]
    #[arg(long)]
    pub state: Option<TrialState>,
    /// What the user was asked to try, or what they said
    #[arg(long, alias = "text")]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub shown: ShownArg,
}

pub fn trial(call: &Call, request: OnTask<RecordTrial>) -> Result<TaskChanged> {
    let state = request.flags.state.unwrap_or(TrialState::Requested);
    request.run(call, Action::Trial, |_, flags| {
        let evidence = evidence::filled_in("--evidence", text::long("--evidence", &flags.evidence)?)?;
        Ok(TaskCommand::Trial { state, evidence, shown: flags.shown.shown.clone() })
    })
}
