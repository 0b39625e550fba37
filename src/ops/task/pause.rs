//! Pausing a task for an obstacle or a question, and answering the question.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, TextArg, existing_tasks};
use super::step::{Step, TaskChanged, plain};
use crate::error::{Faults, Result};
use crate::model::evidence;
use crate::model::task::{Action, Event, Task, USER};
use crate::model::text;
use crate::ops::Call;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// What is in the way [default with --on: those tasks]
    #[arg(long, required_unless_present = "on")]
    pub reason: Option<String>,
    /// A task that must be acknowledged before this one resumes (repeatable)
    #[arg(long, value_name = "TASK")]
    #[serde(default)]
    pub on: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn block(call: &Call, request: Block) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let on = existing_tasks(&mut step.change, "--on", &request.on)?;
        event.text = match request.reason.as_deref() {
            None if !on.is_empty() => {
                format!("{}{}", step.change.layer.lang.pick("等待 ", "waits for "), text::list(&on))
            }
            reason => text::line("--reason", reason.unwrap_or_default(), 2000)?,
        };
        task.block(&event.text, &on)
    };
    Step::anyone(call, Action::Block, &request.actor, &request)?.run(&request.task, decide, plain("TASK_BLOCKED"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// The question, or what is awaited
    #[arg(long, alias = "text")]
    pub reason: String,
    /// Who should answer: `user` or a department
    #[arg(long = "for", value_name = "WHO")]
    #[serde(rename = "for")]
    pub addressee: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn wait(call: &Call, request: Wait) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let mut faults = Faults::default();
        event.text = faults.take(text::line("--reason", &request.reason, 2000));
        let to = request.addressee.as_deref().map(|given| match given.trim() {
            USER => USER,
            given => faults.take(
                step.change.team.find_active(given).map(|(name, _)| name).map_err(|error| error.at_flag("--for")),
            ),
        });
        faults.finish()?;
        task.wait(&event.text, to.map(str::to_owned))
    };
    Step::anyone(call, Action::Wait, &request.actor, &request)?.run(&request.task, decide, plain("TASK_WAITING_INPUT"))
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn answer(call: &Call, mut request: Answer) -> Result<TaskChanged> {
    let answer = evidence::answer("--text", request.text.read()?)?;
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        task.require_addressee(&step.identity)?;
        if !task.authorization_state.allows_work() {
            let remedy =
                format!("if the user agreed, the lead records that: agent-team task authorize {} --help", task.task_id);
            call.warn("TASK_NEEDS_USER", format_args!("an answer is not an authorization | {remedy}"));
        }
        event.text = answer;
        task.answer(&event.text)
    };
    Step::anyone(call, Action::Answer, &request.actor, &request)?.run(&request.task, decide, plain("TASK_ANSWERED"))
}
