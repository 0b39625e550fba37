//! Pausing a task for an obstacle or a question, and answering the question.

use super::arguments::{OnOwnTask, OnTask, OptionsArg, ShownArg, TextArg, existing_tasks};
use super::run::TaskChanged;
use crate::model::rules::TaskCommand;
use crate::model::task::{Question, USER};
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    /// What is in the way [default with --on: those tasks]
    #[arg(long, required_unless_present = "on")]
    pub reason: Option<String>,
    /// A task that must be acknowledged before this one resumes (repeatable)
    #[arg(long, value_name = "TASK")]
    #[serde(default)]
    pub on: Vec<String>,
}

pub fn block(call: &Call, request: OnOwnTask<Block>) -> Result<TaskChanged> {
    request.run(call, Action::Block, |change, flags| {
        let on = existing_tasks(change, "--on", &flags.on)?;
        let reason = match flags.reason.as_deref() {
            None if !on.is_empty() => format!("{}{}", change.layer.lang.pick("等待 ", "waits for "), text::list(&on)),
            reason => text::line("--reason", reason.unwrap_or_default(), 2000)?,
        };
        Ok(TaskCommand::Block { reason, on })
    })
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    /// The question, or what is awaited; may hold line breaks
    #[arg(long, alias = "text")]
    pub reason: String,
    /// Who should answer: `user` or a department
    #[arg(long = "for", value_name = "WHO")]
    #[serde(rename = "for")]
    pub addressee: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: OptionsArg,
}

pub fn wait(call: &Call, request: OnOwnTask<Wait>) -> Result<TaskChanged> {
    request.run(call, Action::Wait, |change, flags| {
        let mut faults = Faults::default();
        let reason = faults.take(text::long("--reason", &flags.reason));
        let options = faults.take(flags.options.checked());
        faults.require(options.is_empty() || flags.addressee.is_some(), "--option needs --for, as in --for user");
        let to = flags.addressee.as_deref().map(|given| match given.trim() {
            USER => USER,
            given => faults
                .take(change.team.find_active(given).map(|(name, _)| name).map_err(|error| error.at_flag("--for"))),
        });
        let question = to.map(|to| Question { options, ..Question::to(to) });
        faults.finish().map(|()| TaskCommand::Wait { reason, question })
    })
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub shown: ShownArg,
}

pub fn answer(call: &Call, mut request: OnTask<Answer>) -> Result<TaskChanged> {
    let text = evidence::answer("--text", request.flags.text.read(call)?)?;
    let answer = TaskCommand::Answer { text, shown: request.flags.shown.shown.clone() };
    request.run(call, Action::Answer, |_, _| Ok(answer))
}
