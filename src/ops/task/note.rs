//! Recording progress on a task.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, TextArg};
use super::complete::artifacts;
use super::limits::DOMAIN_STAGE;
use super::run::{TaskChanged, begin, run};
use crate::error::{Faults, Result};
use crate::model::Action;
use crate::model::rules::TaskCommand;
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
    let text = request.text.read()?;
    run(begin(call, Action::Note, &request.actor, &request)?, &request.task, |change, _| {
        let mut faults = Faults::default();
        let artifacts = faults.take(artifacts(&change.layer, &request.artifacts));
        let domain_stage = request.domain_stage.as_deref().map(|stage| faults.take(DOMAIN_STAGE.check(stage)));
        faults.finish().map(|()| TaskCommand::Note { text, artifacts, domain_stage })
    })
}
