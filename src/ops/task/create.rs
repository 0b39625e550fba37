//! New tasks: dispatched by the lead, or proposed by a department.

use std::path::PathBuf;

use super::arguments::{ActorArg, OnTask, existing_tasks, reviewers};
use super::limits;
use super::run::{TaskChanged, TaskReceipt, begin, finish, handled};
use crate::model::rules::{Command, NewTask, TaskCommand};
use crate::model::task::{Authorization, Brief, Key, USER};
use crate::ops::long_text;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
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
    /// A label for the part of the project that it belongs to [default: the title]
    #[arg(long)]
    pub node: Option<String>,
    /// The department that asks for it [default: the caller's]
    #[arg(long)]
    pub from_department: Option<String>,
    /// What the user has to confirm before the task is finished
    #[arg(long)]
    pub confirmation: Option<String>,
    /// The stage of the work, in your own words, such as draft or print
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
    /// An audit department that is given an audit each time that this task is completed (repeatable)
    #[arg(long, value_name = "DEPARTMENT")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub review_by: Vec<String>,
    /// A check of checks.toml that must pass before it is completed (repeatable)
    #[arg(long = "check", value_name = "NAME")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// The task that this audit judges; it can start once that is completed
    #[arg(long, value_name = "TASK")]
    pub reviews: Option<String>,
    /// A name for this request. If you repeat it with the same name, no second task is made
    #[arg(long, value_name = "KEY")]
    pub client_key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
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
    /// Close this queued or paused task, and let the new one take its place. The new one keeps its dependencies, its
    /// audit and any need for the user's consent
    #[arg(long, value_name = "TASK")]
    pub replaces: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

pub fn enqueue(call: &Call, mut request: Enqueue) -> Result<TaskChanged> {
    request.brief.read_details(call)?;
    let mut change = begin(call, Action::Enqueue, &request.actor, &request)?;
    let new = new_task(&mut change, &request)?;
    create(change, new)
}

/// Checks the arguments of one task, whether it comes alone or in a plan.
pub(super) fn new_task(change: &mut Change, request: &Enqueue) -> Result<NewTask> {
    let mut faults = Faults::default();
    let new = faults.keep(draft(change, &request.brief, request.replaces.as_deref()));
    let evidence = request.authorization_evidence.as_deref();
    let authorization_evidence = faults.take(evidence::line_or("--authorization-evidence", evidence, ""));
    faults.finish()?;
    let new = new.expect("there was no fault");
    Ok(NewTask { authorization: request.authorization_state, authorization_evidence, ..new })
}

fn create(mut change: Change, new: NewTask) -> Result<TaskChanged> {
    let (made, closed) = stage(&mut change, new)?;
    let mut outcome = finish(change, vec![made])?;
    outcome.receipts.extend(closed);
    Ok(outcome)
}

/// The new task, and the receipt of the one that it replaces.
pub(super) fn stage(change: &mut Change, new: NewTask) -> Result<(TaskReceipt, Option<String>)> {
    let id = new.made_before.unwrap_or(new.task_id);
    let old = new.replaces;
    let applied = change.apply(Command::Create(new.into()))?;
    let made = handled(change, id, &applied)?;
    let closed = match old {
        Some(old) if !applied.records.is_empty() => Some(handled(change, old, &applied)?),
        _ => None,
    };
    Ok((made, closed.map(|closed| closed.receipt)))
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
    request.brief.read_details(call)?;
    let mut change = begin(call, Action::Propose, &request.actor, &request)?;
    let new = draft(&mut change, &request.brief, None)?;
    create(change, NewTask { is_proposal: true, ..new })
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Accept {}

pub fn accept(call: &Call, request: OnTask<Accept>) -> Result<TaskChanged> {
    request.run(call, Action::Accept, |_, _| Ok(TaskCommand::Accept))
}

impl BriefArgs {
    /// Call this before the lock is taken, because reading standard input may block.
    fn read_details(&mut self, call: &Call) -> Result<()> {
        if let Some(file) = self.details_file.take() {
            self.details = long_text(call, "--details", None, Some(&file))?;
        }
        Ok(())
    }
}

/// The task that has this client key, or else the one that this same command made as a replacement.
fn made_before(change: &mut Change, client_key: &str, replaces: Option<TaskId>) -> Result<Option<TaskId>> {
    let keyed = if client_key.is_empty() { Vec::new() } else { change.index.with_key(Key::Client(client_key))? };
    let successors = change.tasks().iter().filter(|task| replaces.is_some() && task.replaces == replaces);
    let candidates = Vec::from_iter(successors.map(|task| task.task_id));
    let request = change.request.clone();
    for id in keyed.iter().chain(&candidates) {
        if change.record(*id)?.history.first().is_some_and(|first| first.request == request) {
            return Ok(Some(*id));
        }
    }
    Ok(keyed.first().copied())
}

fn draft(change: &mut Change, given: &BriefArgs, replaces: Option<&str>) -> Result<NewTask> {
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
        after: faults.take(existing_tasks(change, "--after", &given.after)),
        review_by: faults.take(reviewers(&change.team, &given.review_by)),
        checks: faults.take(crate::ops::check::known_names(&change.checks, &given.checks)),
    };
    let client_key = faults.take(limits::CLIENT_KEY.optional(&given.client_key));
    let mut named =
        |flag, id: Option<&str>| Some(faults.keep(change.task(id?).map_err(|error| error.at_flag(flag)))?.task_id);
    let reviews = named("--reviews", given.reviews.as_deref());
    let replaces = named("--replaces", replaces);
    let made_before = made_before(change, &client_key, replaces)?;
    let active = |flag: &str, name: Option<&str>| {
        let name = name.ok_or_else(|| Error::flag(flag, "is needed, because the caller is no registered session"))?;
        change.team.find_active(name).map(|(name, _)| name.to_owned()).map_err(|error| error.at_flag(flag))
    };
    let department = faults.take(active("--department", Some(&given.department)));
    let from_department = match given.from_department.as_deref().or(change.by.department()) {
        // A colleague who holds no department speaks as a user.
        None if change.sharing.is_some() && change.call.caller.agent().is_none() && change.by.label.is_none() => {
            USER.to_owned()
        }
        named => faults.take(active("--from-department", named)),
    };
    faults.finish()?;
    Ok(NewTask {
        task_id: fresh_id(change),
        brief,
        department,
        from_department,
        is_proposal: false,
        is_request: false,
        reviews,
        replaces,
        authorization: None,
        authorization_evidence: String::new(),
        client_key,
        made_before,
    })
}

/// An id that no task has, on disk or staged.
pub fn fresh_id(change: &Change) -> TaskId {
    let mut ids = std::iter::repeat_with(|| TaskId::new(change.now, &random::hex(6)));
    let is_free = |id: &TaskId| change.index.files().stamp(*id).is_none() && change.tasks().get(*id).is_none();
    ids.find(is_free).expect("the draws never end")
}
