//! Pausing a task for an obstacle or a question, and answering the question.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, ShownArg, TaskArg, TextArg, existing_tasks};
use super::run::{TaskChanged, begin, run};
use crate::error::{Faults, Result};
use crate::model::rules::TaskCommand;
use crate::model::task::USER;
use crate::model::{Action, evidence, text};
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
    run(begin(call, Action::Block, &request.actor, &request)?, &request.task, |change, _| {
        let on = existing_tasks(change, "--on", &request.on)?;
        let reason = match request.reason.as_deref() {
            None if !on.is_empty() => format!("{}{}", change.layer.lang.pick("等待 ", "waits for "), text::list(&on)),
            reason => text::line("--reason", reason.unwrap_or_default(), 2000)?,
        };
        Ok(TaskCommand::Block { reason, on })
    })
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
    run(begin(call, Action::Wait, &request.actor, &request)?, &request.task, |change, _| {
        let mut faults = Faults::default();
        let reason = faults.take(text::line("--reason", &request.reason, 2000));
        let to = request.addressee.as_deref().map(|given| match given.trim() {
            USER => USER,
            given => faults
                .take(change.team.find_active(given).map(|(name, _)| name).map_err(|error| error.at_flag("--for"))),
        });
        faults.finish().map(|()| TaskCommand::Wait { reason, to: to.map(str::to_owned) })
    })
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
    pub shown: ShownArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn answer(call: &Call, mut request: Answer) -> Result<TaskChanged> {
    let text = evidence::answer("--text", request.text.read()?)?;
    let answer = TaskCommand::Answer { text, shown: request.shown.shown.clone() };
    run(begin(call, Action::Answer, &request.actor, &request)?, &request.task, |_, _| Ok(answer))
}
