//! Changing what a task asks for, what the user said about it, and what it will touch.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, existing_tasks};
use super::create::{failure_paths, priority};
use super::step::{Step, TaskChanged, plain, revision};
use crate::error::{Error, Faults, Result};
use crate::model::task::{Admission, Amendment, Authorization, Event, Footprint, Impact, Task};
use crate::model::text::{self, receipt};
use crate::ops::{Call, long_text};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Amend {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Why it changes
    #[arg(long)]
    pub reason: String,
    /// The new title
    #[arg(long)]
    pub title: Option<String>,
    /// The new details
    #[arg(long)]
    pub details: Option<String>,
    /// Read the new details from this file, or from standard input if it is `-`
    #[arg(long, value_name = "PATH", conflicts_with = "details")]
    #[serde(skip)]
    pub details_file: Option<PathBuf>,
    /// The new acceptance exit
    #[arg(long)]
    pub acceptance_exit: Option<String>,
    /// Replaces all failure paths (one to three)
    #[arg(long = "failure-path", value_name = "TEXT")]
    pub failure_paths: Option<Vec<String>>,
    /// The new node
    #[arg(long)]
    pub node: Option<String>,
    /// What the user now has to confirm on the way
    #[arg(long)]
    pub confirmation: Option<String>,
    /// Replaces all pointers (repeatable)
    #[arg(long = "pointer", value_name = "TEXT")]
    pub pointers: Option<Vec<String>>,
    /// 0 is the most urgent, 3 the least
    #[arg(long)]
    pub priority: Option<u8>,
    /// Replaces all dependencies (repeatable)
    #[arg(long, value_name = "TASK")]
    pub after: Option<Vec<String>>,
    /// Drops all dependencies
    #[arg(long, conflicts_with = "after")]
    #[serde(skip_deserializing)]
    pub no_after: bool,
    /// Moves a queued task to this department
    #[arg(long)]
    pub department: Option<String>,
    /// Where the user agreed to the new wording; without it, a confirmed task needs them again
    #[arg(long, alias = "evidence")]
    pub authorization_evidence: Option<String>,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn amend(call: &Call, mut request: Amend) -> Result<TaskChanged> {
    request.details = long_text("--details", request.details.as_deref(), request.details_file.take().as_deref())?;
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        let mut faults = Faults::default();
        faults.keep(task.require_revision("--expected-revision", request.expected_revision));
        event.text = faults.take(text::line("--reason", &request.reason, 1000));
        let amendment = amendment(step, &request, &mut faults);
        faults.finish()?;
        if amendment.evidence.is_some() && !task.authorization_state.allows_work() {
            step.change.require_unfrozen()?;
        }
        event.previous = task.amend(amendment, &event.text, step.change.layer.lang, event.at.clone())?;
        Ok(())
    };
    let receipt = |task: &Task, digest: &str| {
        format!(
            "{} | state:{} | authorization:{}",
            plain("TASK_AMENDED")(task, digest),
            task.execution_state,
            task.authorization_state
        )
    };
    Step::lead(call, "amend", &request.actor, &request)?.run(&request.task, decide, receipt)
}

fn amendment(step: &mut Step, given: &Amend, faults: &mut Faults) -> Amendment {
    let mut line = |flag, value: &Option<String>, limit| faults.keep(text::line(flag, value.as_ref()?, limit));
    let wording = Amendment {
        title: line("--title", &given.title, 200),
        node: line("--node", &given.node, 200),
        acceptance_exit: line("--acceptance-exit", &given.acceptance_exit, 2000),
        confirmation: line("--confirmation", &given.confirmation, 2000),
        evidence: line("--authorization-evidence", &given.authorization_evidence, 1000),
        details: given.details.clone(),
        ..Amendment::default()
    };
    let after = given.after.as_deref().or(given.no_after.then_some(&[]));
    Amendment {
        failure_paths: given.failure_paths.as_ref().and_then(|paths| faults.keep(failure_paths(paths))),
        pointers: given.pointers.as_ref().and_then(|pointers| faults.keep(text::lines("--pointer", pointers, 500))),
        priority: faults.take(priority(given.priority)),
        after: after.and_then(|after| faults.keep(existing_tasks(&mut step.change, "--after", after))),
        department: given.department.as_ref().and_then(|name| {
            let (name, entry) =
                faults.keep(step.change.team.find_active(name).map_err(|error| error.at("--department")))?;
            Some((name.to_owned(), entry.tier()))
        }),
        ..wording
    }
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct Authorize {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// What the user has to do, or did
    #[arg(long, value_parser = PossibleValuesParser::new(["user_required", "user_confirmed", "user_rejected"])
        .try_map(|word| <Authorization as clap::ValueEnum>::from_str(&word, false)))]
    pub state: Authorization,
    /// Where the user said so
    #[arg(long)]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn authorize(call: &Call, request: Authorize) -> Result<TaskChanged> {
    let decide = |step: &mut Step, task: &mut Task, event: &mut Event| {
        match request.state {
            Authorization::None => {
                return Err(Error::invalid("--state cannot be none: only the user lifts a need for their word"));
            }
            Authorization::UserRejected => {}
            _ => step.change.require_unfrozen()?,
        }
        let evidence = text::line("--evidence", &request.evidence, 1000)?;
        event.text = format!("{}: {evidence}", request.state);
        task.authorize(request.state, &evidence, event.at.clone())
    };
    let receipt = |task: &Task, _: &str| {
        receipt!("TASK_AUTH_RECORDED", task.task_id, task.authorization_state, task.task_id.path(), revision(task))
    };
    Step::lead(call, "authorize", &request.actor, &request)?.run(&request.task, decide, receipt)
}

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
    Step::anyone(call, "declare-impact", &request.actor, &request)?.run(&request.task, decide, receipt)
}
