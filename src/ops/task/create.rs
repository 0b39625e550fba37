//! New tasks: dispatched by the lead, or proposed by a department.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{ActorArg, TaskArg, existing_tasks};
use super::close::resolution_receipt;
use super::limits;
use super::step::{Step, Stepped, TaskChanged, plain};
use crate::error::{Code, Error, Faults, Result};
use crate::model::evidence;
use crate::model::task::{Action, Authorization, Brief, Closing, Key, ResolutionState, Subject, Summary, Task};
use crate::model::{Lang, TaskId, text};
use crate::ops::{Call, long_text};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct BriefArgs {
    /// Who will do it: a department's name or role id
    #[arg(long)]
    pub department: String,
    /// One line
    #[arg(long)]
    pub title: String,
    /// What to do; may hold line breaks
    #[arg(long, required_unless_present = "details_file")]
    #[schemars(with = "String")]
    pub details: Option<String>,
    /// Read the details from this file, or from standard input if it is `-`
    #[arg(long, value_name = "PATH", conflicts_with = "details")]
    #[serde(skip)]
    pub details_file: Option<PathBuf>,
    /// What the user will see when it is done
    #[arg(long)]
    pub acceptance_exit: String,
    /// A way it can fail that must be handled (one to three)
    #[arg(long = "failure-path", value_name = "TEXT", required = true)]
    pub failure_paths: Vec<String>,
    /// The step of the project that it belongs to [default: the title]
    #[arg(long)]
    pub node: Option<String>,
    /// The department that asks for it [default: the caller's]
    #[arg(long)]
    pub from_department: Option<String>,
    /// What the user has to confirm on the way
    #[arg(long)]
    pub confirmation: Option<String>,
    /// The business stage, in the project's own words
    #[arg(long)]
    pub domain_stage: Option<String>,
    /// Something to read first (repeatable)
    #[arg(long = "pointer", value_name = "TEXT")]
    #[serde(default)]
    pub pointers: Vec<String>,
    /// 0 is the most urgent, 3 the least [default: 2]
    #[arg(long)]
    pub priority: Option<u8>,
    /// A task that must be acknowledged first (repeatable)
    #[arg(long, value_name = "TASK")]
    #[serde(default)]
    pub after: Vec<String>,
    /// The task that this audit judges; it can start once that is completed
    #[arg(long, value_name = "TASK")]
    pub reviews: Option<String>,
    /// Any text that makes a retry harmless: the same key never makes a second task
    #[arg(long, value_name = "KEY")]
    pub client_key: Option<String>,
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Enqueue {
    #[command(flatten)]
    #[serde(flatten)]
    pub brief: BriefArgs,
    /// Whether the user has to agree, or has [default: none]
    #[arg(long)]
    pub authorization_state: Option<Authorization>,
    /// Where the user said so
    #[arg(long)]
    pub authorization_evidence: Option<String>,
    /// Close this idle task as superseded by the new one, which keeps its dependencies, review and need for the user
    #[arg(long, value_name = "TASK")]
    pub replaces: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn enqueue(call: &Call, mut request: Enqueue) -> Result<TaskChanged> {
    request.brief.read_details()?;
    let mut step = Step::lead(call, Action::Enqueue, &request.actor, &request)?;
    let old = request
        .replaces
        .as_deref()
        .map(|old| step.change.task(old).map_err(|error| error.at_flag("--replaces")))
        .transpose()?;
    let made = match made_before(&mut step, &request.brief, old.as_ref())? {
        Some(task) => Stepped::retry(task),
        None => {
            step.change.require_unfrozen()?;
            let mut faults = Faults::default();
            let task = faults.keep(draft(&mut step, &request.brief));
            let evidence = request.authorization_evidence.as_deref();
            let evidence = faults.take(evidence::line_or("--authorization-evidence", evidence, ""));
            faults.finish()?;
            let mut task = task.expect("there was no fault");
            task.start_authorization(request.authorization_state.unwrap_or_default(), &evidence)?;
            if let Some(old) = &old {
                inherit(&step, &mut task, old, &request);
            }
            warn_if_stranded(&step, &task);
            step.apply(task, |_, _, _| Ok(()), plain("TASK_ENQUEUED"))?
        }
    };
    // The new task is written first, so a crash between the two leaves nothing that a retry cannot finish.
    let closed = old.map(|old| close_replaced(&mut step, old, &made.task)).transpose()?;
    let mut outcome = step.finish(vec![made])?;
    if let Some(closed) = closed.filter(|closed| !closed.is_retry) {
        outcome.receipts.push(closed.receipt);
        outcome.idempotent = false;
    }
    Ok(outcome)
}

/// A replacement is no way around the user's word, a dependency or a review: what the command left unsaid carries over.
fn inherit(step: &Step, task: &mut Task, old: &Task, request: &Enqueue) {
    let (tasks, mut kept) = (step.change.tasks(), Vec::new());
    task.replaces = Some(old.task_id);
    if request.authorization_state.is_none() && old.authorization_state != Authorization::None {
        task.ask_again(&old.task_id.to_string(), step.change.layer.lang, task.created_at.clone());
        kept.push("the need for the user's confirmation".to_owned());
    }
    if task.after.is_empty() {
        let old = Summary { reviews: None, ..old.summary() };
        task.after = tasks.unmet(&old).iter().filter(|it| !it.progress.is_dead()).map(|it| it.task_id).collect();
        kept.extend(task.after.iter().map(|id| format!("the dependency on {id}")));
    }
    if task.reviews.is_none() && task.is_audit() {
        task.reviews = old.reviews.as_ref().map(|subject| Subject::new(subject.task_id, subject.round));
        kept.extend(task.reviews.iter().map(|subject| format!("the review of {}", subject.task_id)));
    }
    if !kept.is_empty() {
        step.change.call.warn("TASK_INHERITED", format_args!("from {}: {}", old.task_id, text::list(kept)));
    }
}

fn warn_if_stranded(step: &Step, task: &Task) {
    for dead in step.change.tasks().unmet(&task.summary()).iter().filter(|it| it.progress.is_dead()) {
        step.change.call.warn("TASK_STRANDED", format_args!("{} waits for {}", task.task_id, dead.describe(Lang::En)));
    }
}

fn close_replaced(step: &mut Step, old: Task, new: &Task) -> Result<Stepped> {
    let closing = Closing {
        state: ResolutionState::Superseded,
        reason: format!("{}{}", step.change.layer.lang.pick("由新任务取代:", "replaced by: "), new.title),
        evidence: new.task_id.path(),
        by: step.event.by.clone(),
    };
    step.apply(
        old,
        |step, old, event| {
            (event.action, event.text) = (Action::Supersede.to_string(), closing.reason.clone());
            old.resolve(&closing, Some(new), step.change.now).map_err(|error| error.at_flag("--replaces"))
        },
        resolution_receipt,
    )
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Propose {
    #[command(flatten)]
    #[serde(flatten)]
    pub brief: BriefArgs,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn propose(call: &Call, mut request: Propose) -> Result<TaskChanged> {
    request.brief.read_details()?;
    let mut step = Step::anyone(call, Action::Propose, &request.actor, &request)?;
    let made = match made_before(&mut step, &request.brief, None)? {
        Some(task) => Stepped::retry(task),
        None => {
            let task = Task { proposed: true, ..draft(&mut step, &request.brief)? };
            step.apply(task, |_, _, _| Ok(()), plain("TASK_PROPOSED"))?
        }
    };
    step.finish(vec![made])
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Accept {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn accept(call: &Call, request: Accept) -> Result<TaskChanged> {
    Step::lead(call, Action::Accept, &request.actor, &request)?.run(
        &request.task,
        |step, task, _| {
            task.require_proposal("accepted")?;
            task.proposed = false;
            step.change.require_unfrozen()
        },
        plain("TASK_ACCEPTED"),
    )
}

impl BriefArgs {
    /// Before the lock is taken: standard input may take its time.
    fn read_details(&mut self) -> Result<()> {
        if let Some(file) = self.details_file.take() {
            self.details = long_text("--details", None, Some(&file))?;
        }
        Ok(())
    }
}

/// The task that this same command made earlier, known by its client key or by what it replaces.
fn made_before(step: &mut Step, brief: &BriefArgs, replaces: Option<&Task>) -> Result<Option<Task>> {
    let keyed = match &brief.client_key {
        Some(key) => step.change.index.with_key(Key::Client(key.trim()))?,
        None => Vec::new(),
    };
    let mut candidates = keyed.clone();
    if let Some(old) = replaces {
        let successors = step.change.tasks().known.values().filter(|task| task.replaces == Some(old.task_id));
        candidates.extend(successors.map(|task| task.task_id));
    }
    for id in candidates {
        let task = step.change.index.read(id)?;
        if task.history.first().is_some_and(|first| first.request == step.event.request) {
            return Ok(Some(task));
        }
    }
    let Some(other) = keyed.first() else { return Ok(None) };
    Err(Error::new(
        Code::Conflict,
        format!("IDEMPOTENCY_CONFLICT | --client-key already made {other}, from other arguments"),
    )
    .hint_command(format!("task show {other}")))
}

fn draft(step: &mut Step, given: &BriefArgs) -> Result<Task> {
    let mut faults = Faults::default();
    let brief = Brief {
        title: faults.take(limits::TITLE.check(&given.title)),
        node: faults.take(limits::NODE.optional(&given.node)),
        details: faults.take(text::long("--details", given.details.as_deref().unwrap_or_default())),
        acceptance_exit: faults.take(limits::ACCEPTANCE_EXIT.check(&given.acceptance_exit)),
        failure_paths: faults.take(limits::failure_paths(&given.failure_paths)),
        confirmation: faults.take(limits::CONFIRMATION.optional(&given.confirmation)),
        domain_stage: faults.take(limits::DOMAIN_STAGE.optional(&given.domain_stage)),
        pointers: faults.take(limits::pointers(&given.pointers)),
        priority: faults.take(limits::priority(given.priority)),
        after: faults.take(existing_tasks(&mut step.change, "--after", &given.after)),
    };
    let client_key = faults.take(limits::CLIENT_KEY.optional(&given.client_key));
    let subject = given
        .reviews
        .as_ref()
        .and_then(|id| faults.keep(step.change.task(id).map_err(|error| error.at_flag("--reviews"))));
    let change = &step.change;
    let active = |flag: &str, name: &str| change.team.find_active(name).map_err(|error| error.at_flag(flag));
    let department = faults.keep(active("--department", &given.department));
    let from =
        given.from_department.as_deref().or(step.identity.session.as_ref().map(|session| session.department.as_str()));
    let from = faults.keep(from.map_or_else(|| Err(unknown_sender()), |name| active("--from-department", name)));
    faults.finish()?;
    let ((name, department), (from, _)) = department.zip(from).expect("there was no fault");

    let mut task = Task::new(brief, (name, department.tier()), from, change.layer.lang, change.now);
    while change.index.files().path(task.task_id).symlink_metadata().is_ok() {
        task.task_id = TaskId::draw(change.now);
    }
    task.client_key = client_key;
    task.arrival =
        change.tasks().known.values().map(|other| other.arrival.saturating_add(1)).fold(task.arrival, i64::max);
    if let Some(subject) = subject {
        subject.require_unresolved("reviewed").map_err(|error| error.at_flag("--reviews"))?;
        if !task.is_audit() {
            return Err(Error::invalid(format!("--reviews needs an audit department, and {name} is not one")));
        }
        task.reviews = Some(Subject::new(subject.task_id, subject.round()));
    }
    Ok(task)
}

fn unknown_sender() -> Error {
    Error::invalid("--from-department is needed, because the caller is no registered session")
}
