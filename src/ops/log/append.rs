//! `agent-team log append`

use super::{FIELD, Logged};
use crate::clock::{DAY, Moment};
use crate::model::log::{Event, EventType, ExecutorType, Initiator, PROJECT, Week};
use crate::model::paths;
use crate::model::principal::Identity;
use crate::model::role::Tier;
use crate::model::rules::{Command, Record};
use crate::model::task::Task;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::ops::task::{ActorArg, own_department, task_in_hand};
use crate::store::project_files;

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(
    override_usage = "agent-team log append --type <TYPE> --initiator <INITIATOR> --fact <FACT> --trigger <TRIGGER> \
    --impact <IMPACT> --result <RESULT> [OPTIONS]"
)]
pub struct Append {
    /// Whose log: a department's name or role id [default: the caller's]
    #[arg(long)]
    pub department: Option<String>,
    /// What kind of event
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    #[serde(rename = "type")]
    pub kind: EventType,
    /// Who set it off: user, agent, review, external or a department
    #[arg(long)]
    pub initiator: String,
    /// What happened
    #[arg(long)]
    pub fact: String,
    /// What led to it; only a milestone may go without
    #[arg(long)]
    pub trigger: Option<String>,
    /// What it affects; only a milestone may go without
    #[arg(long)]
    pub impact: Option<String>,
    /// How things stand now
    #[arg(long)]
    pub result: String,
    /// Where to check it: a path (with an optional #anchor), a web address, or commit:ID [default: the task]
    #[arg(long)]
    pub pointer: Option<String>,
    /// The task that it concerns, or PROJECT [default: the task in hand]
    #[arg(long, value_name = "TASK")]
    pub task_id: Option<String>,
    /// `temporary` for an outsourced task's own executor [default: formal]
    #[arg(long, ignore_case = true)]
    pub executor_type: Option<ExecutorType>,
    /// The temporary executor's id
    #[arg(long)]
    pub executor_id: Option<String>,
    /// The temporary executor's department [default: --department]
    #[arg(long)]
    pub parent_department: Option<String>,
    /// A name for this request. If you repeat it this week or next, no second event is logged
    #[arg(long, value_name = "KEY")]
    pub client_key: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

#[derive(Debug, Serialize)]
pub struct Appended {
    pub event: Logged,
    pub idempotent: bool,
}

impl Outcome for Appended {
    fn text(&self) -> String {
        let Logged { event, path, .. } = &self.event;
        text::retried(receipt!("LOG_OK", event.time, event.task_id, event.event_id, path), self.idempotent)
    }
}

pub fn append(call: &Call, request: Append) -> Result<Appended> {
    let is_nameless =
        request.actor.actor.is_none() && call.caller.actor.is_none() && call.caller.session_ids.is_empty();
    let needs_tasks = request.task_id.is_some() || !is_nameless;
    let check = if needs_tasks { Check::OpenTasks } else { Check::NoTasks };
    let mut change = Change::begin_at(call, call.layer()?, check)?;
    change.permit(Action::Log, "--actor", request.actor.actor.as_deref())?;
    let given = with_callers_work(&mut change, request.clone())?;
    let mut event = checked(&mut change, &given)?;
    let department = event.parent_department.clone();
    let client_key = request.client_key.as_ref().map(|key| text::line("--client-key", key, 200)).transpose()?;
    if let Some(key) = &client_key
        && let Some((earlier, file)) = event_with_key(&change.layer, &department, key, change.now)?
    {
        let id = &earlier.event_id;
        // The caller may have another task in hand by now.
        if request.task_id.is_none() {
            event.task_id.clone_from(&earlier.task_id);
            if request.pointer.is_none() {
                event.pointer.clone_from(&earlier.pointer);
            }
        }
        if !earlier.repeats(&event) {
            let message = format!("IDEMPOTENCY_CONFLICT | --client-key already logged {id}, which says something else");
            return Err(Error::new(Code::Conflict, message).hint_command(format!("log list --id {id}")));
        }
        disk::sync_folder(&change.layer.path(&change.layer.names().of(&department, change.layer.names().logs))?)?;
        return Ok(Appended {
            event: Logged { event: earlier, department, path: in_project(&file) },
            idempotent: true,
        });
    }
    let mut applied = change.apply(Command::Log { event: event.into(), prefix: request.kind.prefix(), client_key })?;
    let Some(Record::Event { event, .. }) = applied.records.pop() else { unreachable!("logging makes one event") };
    let path = in_project(&change.layer.week_file(&department, change.now));
    // No inbox shows an event, so the records are all that there is to write.
    change.commit_records()?;
    Ok(Appended { event: Logged { event: *event, department, path }, idempotent: false })
}

/// The event with this client key, and its file. Last week is searched too, because a retry may cross Sunday midnight.
pub(in crate::ops) fn event_with_key(
    layer: &Layer,
    department: &str,
    key: &str,
    now: Moment,
) -> Result<Option<(Event, String)>> {
    for at in [now, now.at(now.seconds() - 7 * DAY)] {
        let file = layer.week_file(department, at);
        if let Some(event) = layer.read_week(&file)?.and_then(|text| Week::keyed(&text, department, key)) {
            return Ok(Some((event, file)));
        }
    }
    Ok(None)
}

/// Fills in what the caller's task in hand says. An event for another department's log is not about that task.
fn with_callers_work(change: &mut Change, mut given: Append) -> Result<Append> {
    let Some(id) = task_in_hand(&change.by, &change.team, change.tasks()) else { return Ok(given) };
    let task = change.record(id)?.clone();
    let is_other = |name: &String| change.team.find(name).is_ok_and(|(name, _)| name != task.department);
    if given.task_id.is_some() || given.department.as_ref().is_some_and(is_other) {
        return Ok(given);
    }
    given.task_id = Some(id.to_string());
    if let (Identity::Temporary { .. }, Some(executor)) = (&change.by.identity, task.temporary_executor) {
        given.department.get_or_insert(task.department);
        if *given.executor_type.get_or_insert(ExecutorType::Temporary) == ExecutorType::Temporary {
            given.executor_id.get_or_insert(executor.executor_id);
        }
    }
    Ok(given)
}

/// A department stands for what it is to the log: a review, or an agent.
fn initiator(team: &Team, given: &str) -> Result<Initiator> {
    if let Ok(initiator) = clap::ValueEnum::from_str(given.trim(), true) {
        return Ok(initiator);
    }
    match team.find(given) {
        Ok((_, department)) if department.tier() == Tier::Audit => Ok(Initiator::Review),
        Ok(_) => Ok(Initiator::Agent),
        Err(_) => Err(Error::flag("--initiator", "must be user, agent, review, external or a department")),
    }
}

/// Checks the flags and makes the event, which has no time or id yet.
fn checked(change: &mut Change, given: &Append) -> Result<Event> {
    let mut faults = Faults::default();
    let task = given.task_id.as_deref().filter(|id| id.trim() != PROJECT);
    let task = task.map(|id| change.task(id).map_err(|error| error.at_flag("--task-id"))).transpose();
    let team = &change.team;
    let layer = &change.layer;
    let department =
        own_department(&change.by, team, given.department.as_deref().or(given.parent_department.as_deref()));
    let department = faults.keep(department.and_then(|name| team.find_active(&name).map(|(name, _)| name)));
    let task = faults.keep(task);
    let context = |flag: &str, value: &Option<String>| match text::line_or(flag, value.as_deref(), FIELD, "")? {
        value if !value.is_empty() => Ok(value),
        _ if given.kind == EventType::Milestone => Ok("-".to_owned()),
        _ => Err(Error::flag(flag, format!("is needed for a {}", given.kind))),
    };
    let event = Event {
        kind: given.kind.to_string(),
        task_id: task.iter().flatten().next().map_or(PROJECT.to_owned(), |task| task.task_id.to_string()),
        initiator: faults.take(initiator(team, &given.initiator).map(|it| it.to_string())),
        executor_type: given.executor_type.unwrap_or_default().to_string(),
        executor_id: match department.zip(task.as_ref()) {
            Some((department, task)) => faults.take(executor(team, department, task.as_ref(), given)),
            None => String::new(),
        },
        parent_department: department.unwrap_or_default().to_owned(),
        fact: faults.take(text::line("--fact", &given.fact, FIELD)),
        trigger: faults.take(context("--trigger", &given.trigger)),
        impact: faults.take(context("--impact", &given.impact)),
        result: faults.take(text::line("--result", &given.result, FIELD)),
        pointer: match (&given.pointer, task.as_ref().and_then(Option::as_ref)) {
            (Some(given), _) => faults.take(pointer(layer, given)),
            (None, Some(task)) => task.task_id.path(),
            (None, None) => in_project(&layer.week_file(department.unwrap_or_default(), change.now)),
        },
        ..Event::default()
    };
    faults.finish().map(|()| event)
}

/// The executor id to store: `-`, or that of the task's own temporary executor.
fn executor(team: &Team, department: &str, task: Option<&Task>, given: &Append) -> Result<String> {
    let id = given.executor_id.as_deref().map(str::trim).filter(|id| !matches!(*id, "" | "-"));
    if given.executor_type != Some(ExecutorType::Temporary) {
        return id
            .map_or(Ok("-".to_owned()), |_| Err(Error::invalid("--executor-id goes with --executor-type temporary")));
    }
    let task = task.ok_or_else(|| Error::invalid("a temporary executor's event needs --task-id"))?;
    let show = format!("task show {}", task.task_id);
    let executor = task.temporary_executor.as_ref();
    let executor = executor
        .ok_or_else(|| Error::invalid(format!("--task-id: {} is not outsourced", task.task_id)).hint_command(&show))?;
    let parent =
        given.parent_department.as_ref().map_or(Ok(department), |name| team.find(name).map(|(name, _)| name))?;
    let mut faults = Faults::default();
    faults.require(id == Some(&executor.executor_id), format_args!("--executor-id must be {}", executor.executor_id));
    faults.require(
        [department, parent] == [&task.department; 2],
        format_args!("--department and --parent-department must be {}", task.department),
    );
    faults.finish().map(|()| executor.executor_id.clone()).map_err(|error| error.hint_command(show))
}

fn pointer(layer: &Layer, given: &str) -> Result<String> {
    let given = text::line("--pointer", given, FIELD)?;
    if given.contains("://") {
        return paths::web_address("--pointer", &given);
    }
    project_files::existing(layer, "--pointer", &given).or_else(|error| {
        let commit = given.strip_prefix("commit:").unwrap_or(&given);
        match given.split_once('#') {
            Some((path, anchor)) => {
                project_files::existing(layer, "--pointer", path).map(|path| format!("{path}#{anchor}"))
            }
            None if (7..=64).contains(&commit.len()) && commit.bytes().all(|c| c.is_ascii_hexdigit()) => {
                project_files::commit(layer, commit)
                    .map(|id| format!("commit:{id}"))
                    .map_err(|error| error.at_flag("--pointer"))
            }
            None => Err(error),
        }
    })
}
