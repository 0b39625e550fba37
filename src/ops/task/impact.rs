//! Saying what a task will touch, so that it can run beside outsourced work.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg};
use super::step::{Step, TaskChanged, revision};
use crate::error::{Faults, Result};
use crate::model::task::{Action, Admission, Event, Footprint, Impact, Task};
use crate::model::text::{self, receipt};
use crate::ops::Call;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct ImpactArgs {
    /// A file or folder that the task may change (repeatable)
    #[arg(long = "write-path", value_name = "PATH", required = true)]
    pub write_paths: Vec<String>,
    /// The name of an interface or format that it changes (repeatable)
    #[arg(long = "shared-contract", value_name = "NAME")]
    #[serde(default)]
    pub shared_contracts: Vec<String>,
    /// What it does outside the project (repeatable) [default: none]
    #[arg(long = "external-effect", value_name = "TEXT")]
    #[serde(default)]
    pub external_effects: Vec<String>,
}

impl ImpactArgs {
    pub fn footprint(&self) -> Result<Footprint> {
        Footprint::from_flags(&self.write_paths, &self.shared_contracts, &self.external_effects)
    }
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct DeclareImpact {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub impact: ImpactArgs,
    /// The revision that the work starts from [default: HEAD]
    #[arg(long)]
    pub base_revision: Option<String>,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn declare_impact(call: &Call, request: DeclareImpact) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        step.change.require_unfrozen()?;
        let mut faults = Faults::default();
        faults.keep(task.require_open("given an impact"));
        faults.keep(task.require_revision("--expected-revision", request.expected_revision));
        let footprint = faults.take(request.impact.footprint());
        let base = faults.take(text::line_or("--base-revision", request.base_revision.as_deref(), 300, "HEAD"));
        faults.finish()?;
        let tasks = step.change.tasks();
        tasks.require_clear_of_executors(task.task_id, Some(&footprint))?;
        // With no executor to compare it with, nothing has been found safe yet.
        let admission = if tasks.live_executors().next().is_some() { Admission::Safe } else { Admission::Manual };
        event.text = text::list(&footprint.write_paths);
        task.impact_declaration = Some(Impact::new(task.task_id, footprint, base, admission));
        Ok(())
    };
    let receipt = |task: &Task, _: &str| receipt!("TASK_IMPACT_OK", task.task_id, revision(task), task.task_id.path());
    Step::anyone(call, Action::DeclareImpact, &request.actor, &request)?.run(&request.task, decide, receipt)
}
