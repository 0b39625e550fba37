//! What the lead does with a result: take it, send it back, or have the user try it.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, TaskArgs, existing_tasks};
use super::review::{damaged_review, report_changed, reviews_of};
use super::step::{Step, TaskChanged, plain, revision};
use crate::error::{Code, Error, Faults, Result};
use crate::model::task::{Action, Event, Key, Review, State, Task, TrialState, Verdict};
use crate::model::text::{self, receipt};
use crate::model::{Lang, evidence};
use crate::ops::Call;
use crate::store::project_files;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Ack {
    #[command(flatten)]
    #[serde(flatten)]
    pub tasks: TaskArgs,
    /// Why it is taken although its review failed, is pending or is out of date; for an audit that failed
    /// acknowledged work, why that work may stand
    #[arg(long)]
    pub reason: Option<String>,
    /// The lead, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long, alias = "actor", value_name = "ACTOR")]
    pub acknowledged_by: Option<String>,
}

pub fn ack(call: &Call, request: Ack) -> Result<TaskChanged> {
    let mut step = Step::by_lead(call, Action::Ack, "--acknowledged-by", request.acknowledged_by.as_deref(), &request)?;
    // This reason overrides a review, so a placeholder will not do.
    step.event.text = evidence::filled_in("--reason", text::line_or("--reason", request.reason.as_deref(), 2000, "")?)?;
    let ids = existing_tasks(&mut step.change, "TASK", &request.tasks.given())?;
    let mut faults = Faults::default();
    faults.require(!ids.is_empty(), "name at least one task");
    let is_alone = ids.len() == 1;
    let stepped = faults.each(ids, |id| {
        let task = step.change.index.read(id)?;
        let verdict = step.change.tasks().get(id).and_then(|task| task.verdict_word());
        let decide = |step: &mut Step, task: &mut Task, event: &mut Event| receive(step, task, event, is_alone);
        step.apply(task, decide, |task, _| {
            let receipt = receipt!("TASK_ACK", task.updated_at, id, id.path(), revision(task));
            receipt + &verdict.map(|word| format!(" | verdict:{word}")).unwrap_or_default()
        })
    });
    faults.finish()?;
    step.finish(stepped)
}

fn receive(step: &mut Step, task: &mut Task, event: &mut Event, is_alone: bool) -> Result<()> {
    // A reason given for several tasks may be meant for another. It may come later than the acknowledgement itself.
    if is_alone && !event.text.is_empty() && task.answer_failure() && task.execution_state == State::Acknowledged {
        return Ok(());
    }
    task.acknowledge(&event.by)?;
    let (id, change) = (task.task_id, &step.change);
    if let Some(work) = change.tasks().left_failed_by(&task.summary()) {
        let mending = match work.temporary {
            None => format!("agent-team task rework {} --reason TEXT, or", work.task_id),
            Some(_) => "a new task has mended it, and".to_owned(),
        };
        let until = format!("it stays in status until {mending} agent-team task ack {id} --reason TEXT");
        change.call.warn("TASK_FAILURE_STANDS", format_args!("{} | {until}", work.task_id));
    }
    let mut reviews = reviews_of(&change.layer, &change.index, id);
    reviews.extend(damaged_review(&change.index, id));
    if let Some(review) = Review::objecting(&reviews).filter(|_| event.text.is_empty()) {
        let message = format!("{id} needs --reason: {} ({})", review.state.label(Lang::En), review.task_id);
        return Err(Error::new(Code::Conflict, message).hint(format!(
            "read it with agent-team task show {}; to send the work back: agent-team task rework {id} --reason TEXT",
            review.task_id
        )));
    }
    for gone in project_files::missing(&change.layer, &task.artifacts) {
        change.call.warn("TASK_ARTIFACT_MISSING", format_args!("{id} | {gone}"));
    }
    if report_changed(&change.layer, task) {
        change.call.warn(
            "TASK_REPORT_CHANGED",
            format_args!("{id} | {} changed after the audit; the recorded verdict stands", task.report),
        );
    }
    if let Some(trial) = task.trial.as_ref().filter(|trial| trial.state != TrialState::Accepted) {
        change.call.warn("TASK_TRIAL", format_args!("{id} | the user's trial is {}", trial.state));
    }
    Ok(())
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Rework {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// What has to change
    #[arg(long)]
    pub reason: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn rework(call: &Call, request: Rework) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        event.text = text::long("--reason", &request.reason)?;
        // An older audit's verdict is only in its report, which the next round may replace.
        let old_verdict =
            step.change.tasks().get(task.task_id).and_then(|task| task.verdict).filter(|_| task.verdict.is_none());
        if let Some(decision) = old_verdict {
            task.verdict =
                project_files::read(&step.change.layer, &task.report)?.map(|text| Verdict::new(decision, &text));
        }
        task.rework(&event.text, event.at.clone())?;
        for begun in step
            .change
            .tasks()
            .dependents(task.task_id)
            .filter(|other| other.reviews.is_none() && !other.is(State::Queued))
        {
            call.warn(
                "TASK_DEPENDENCY_UNMET",
                format_args!("{} has begun, and rests on {}", begun.task_id, task.task_id),
            );
        }
        step.change.require_unfrozen()?;
        step.change.team.find_active(&task.department)?;
        // Its closed audits matter again.
        step.change.index.with_key(Key::Reviews(task.task_id)).map(drop)
    };
    let receipt =
        |task: &Task, digest: &str| format!("{} | round:{}", plain("TASK_REWORK")(task, digest), task.round());
    Step::lead(call, Action::Rework, &request.actor, &request)?.run(&request.task, decide, receipt)
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct RecordTrial {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// [default: requested]
    #[arg(long)]
    pub state: Option<TrialState>,
    /// What the user was asked to try, or what they said
    #[arg(long, alias = "text")]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn trial(call: &Call, request: RecordTrial) -> Result<TaskChanged> {
    let state = request.state.unwrap_or(TrialState::Requested);
    let decide = |_: &mut Step, task: &mut Task, event: &mut Event| {
        let evidence = evidence::filled_in("--evidence", text::long("--evidence", &request.evidence)?)?;
        event.text = format!("{state}: {evidence}");
        task.record_trial(state, &evidence, event.at.clone())
    };
    let receipt = |task: &Task, digest: &str| format!("{} | state:{state}", plain("TASK_TRIAL_OK")(task, digest));
    Step::lead(call, Action::Trial, &request.actor, &request)?.run(&request.task, decide, receipt)
}
