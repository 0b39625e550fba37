//! Recording progress on a task.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, TextArg};
use super::complete::artifacts;
use super::limits::DOMAIN_STAGE;
use super::step::{Step, TaskChanged, plain};
use crate::error::{Faults, Result};
use crate::model::task::{Action, Event, Task};
use crate::ops::Call;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub text: TextArg,
    /// A file or folder that the note is about (repeatable)
    #[arg(long = "artifact", value_name = "PATH")]
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// The business stage that the task has reached
    #[arg(long)]
    pub domain_stage: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn note(call: &Call, mut request: Note) -> Result<TaskChanged> {
    let note = request.text.read()?;
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let mut faults = Faults::default();
        faults.keep(task.require_open("given a note"));
        (event.text, event.artifacts) = (note, faults.take(artifacts(&step.change.layer, &request.artifacts)));
        let stage = request.domain_stage.as_deref().map(|stage| faults.take(DOMAIN_STAGE.check(stage)));
        if let Some(stage) = stage.filter(|stage| *stage != task.domain_stage) {
            event.previous.insert("domain_stage".to_owned(), std::mem::replace(&mut task.domain_stage, stage).into());
        }
        faults.finish()
    };
    Step::anyone(call, Action::Note, &request.actor, &request)?.run(&request.task, decide, plain("TASK_NOTED"))
}
