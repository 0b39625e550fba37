//! Arguments that several task commands share.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Faults, Result};
use crate::model::TaskId;
use crate::model::task::extend_unique;
use crate::ops::change::Change;

// One task, named by position or by flag. (A doc comment here would replace each command's help.)
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[group(required = true, multiple = false)]
pub struct TaskArg {
    /// The task's id, or any unique ending of it
    #[arg(value_name = "TASK")]
    #[serde(skip)]
    pub task: Option<String>,
    /// The task's id, or any unique ending of it
    #[arg(long, value_name = "TASK")]
    #[schemars(with = "String")]
    pub task_id: Option<String>,
}

impl TaskArg {
    pub fn given(&self) -> &str {
        self.task.as_deref().or(self.task_id.as_deref()).unwrap_or_default()
    }
}

impl From<TaskId> for TaskArg {
    fn from(id: TaskId) -> Self {
        Self { task: None, task_id: Some(id.to_string()) }
    }
}

// Several tasks.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct TaskArgs {
    /// Task ids, or unique endings of them
    #[arg(value_name = "TASK")]
    #[serde(skip)]
    pub tasks: Vec<String>,
    /// Task ids, or unique endings of them
    #[arg(long = "task-id", value_name = "TASK")]
    pub task_ids: Vec<String>,
}

impl TaskArgs {
    pub fn given(&self) -> Vec<String> {
        [&self.tasks[..], &self.task_ids].concat()
    }
}

// The session that acts.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct ActorArg {
    /// Who acts, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long)]
    pub actor: Option<String>,
}

/// The existing, readable tasks that a repeatable flag names, each once.
pub(super) fn existing_tasks(change: &mut Change, flag: &str, given: &[String]) -> Result<Vec<TaskId>> {
    let mut faults = Faults::default();
    let found = faults.each(given, |given| change.task(given).map(|task| task.task_id).map_err(|error| error.at(flag)));
    let mut ids = Vec::new();
    extend_unique(&mut ids, &found);
    faults.finish().map(|()| ids)
}
