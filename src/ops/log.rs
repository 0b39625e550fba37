//! `agent-team log …`

use std::collections::BTreeMap;

use super::task::{ActorArg, own_department, task_in_hand};
use super::{how_to_get_the_rest, list_text};
use crate::clock::{DAY, Moment, Timestamp};
use crate::model::log::{Event, EventType, ExecutorType, Initiator, PROJECT, Week, is_week_name};
use crate::model::paths;
use crate::model::principal::Identity;
use crate::model::role::Tier;
use crate::model::rules::{Command, Record};
use crate::model::search::Query;
use crate::model::task::Task;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::{Index, project_files};

const FIELD: usize = 500;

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
    /// Any text that makes a retry harmless, this week and the next
    #[arg(long, value_name = "KEY")]
    pub client_key: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub actor: ActorArg,
}

/// An event and where it is kept.
#[derive(Clone, Debug, Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub event: Event,
    pub department: String,
    pub path: String,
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
pub(super) fn event_with_key(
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

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct List {
    /// Only the event with this id, or this ending of one
    #[arg(long, alias = "event-id")]
    pub id: Option<String>,
    /// Only events about this task (an id, a unique ending, or PROJECT)
    #[arg(long, value_name = "TASK")]
    pub task_id: Option<String>,
    /// Only this kind
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    #[serde(rename = "type")]
    pub kind: Option<EventType>,
    /// Only this department's log
    #[arg(long)]
    pub department: Option<String>,
    /// Only this ISO week, such as 2027-W01
    #[arg(long)]
    pub week: Option<String>,
    /// Only events that hold all these words
    #[arg(long, alias = "text", value_name = "WORDS")]
    pub search: Option<String>,
    /// The newest this many [default: 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Events {
    /// Oldest first.
    pub events: Vec<Logged>,
    /// How many match, listed or not.
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

pub fn list(call: &Call, request: List) -> Result<Events> {
    let layer = call.layer()?;
    let team = layer.team()?;
    let mut faults = Faults::default();
    let department = request
        .department
        .as_ref()
        .and_then(|name| faults.keep(team.find(name).map_err(|error| error.at_flag("--department"))));
    let week = request.week.as_ref().map(|week| week.trim().to_uppercase());
    faults.require(week.as_deref().is_none_or(is_week_name), "--week must look like 2027-W01");
    let task = request.task_id.as_deref().map(|given| match given.trim() {
        given if given == PROJECT || TaskId::parse(given).is_ok() => given.to_owned(),
        ending => faults.take(
            Index::load(&layer, &team, Check::OpenTasks).and_then(|mut index| Ok(index.resolve(ending)?.to_string())),
        ),
    });
    let id = request.id.as_ref().map(|id| faults.take(text::line("--id", id, FIELD)).to_uppercase());
    let query = request.search.as_ref().and_then(|words| faults.keep(Query::parse("--search", words)));
    faults.finish()?;

    let wanted = |event: &Event| {
        id.as_ref().is_none_or(|id| event.event_id.ends_with(id))
            && task.as_ref().is_none_or(|task| event.task_id == *task)
            && request.kind.is_none_or(|kind| event.kind == kind.as_str())
            && query.as_ref().is_none_or(|query| query.matches(&format!("{}\n{}", event.fact, event.searched_text())))
    };
    let limit = request.limit.unwrap_or(50);
    let mut total = 0;
    let mut events = Vec::new();
    for (name, _) in team.ordered().filter(|(name, _)| department.is_none_or(|(only, _)| only == *name)) {
        let files = week_files(&layer, name)?.into_iter();
        for file in files.filter(|file| week.as_ref().is_none_or(|week| file.ends_with(&format!("/{week}.md")))) {
            let text = layer.read_week(&file).unwrap_or_else(|error| {
                call.warn("LOG_DAMAGED", error);
                None
            });
            let mut unreadable = Vec::new();
            for entry in text.iter().flat_map(|text| Week::entries(text, name)) {
                match entry {
                    Ok(event) if wanted(&event) => {
                        total += 1;
                        events.push(Logged { event, department: name.to_owned(), path: in_project(&file) });
                    }
                    Ok(_) => {}
                    Err(line) => unreadable.push(line),
                }
            }
            warn_of_unreadable(call, &file, &unreadable);
            if events.len() / 2 > limit {
                keep_newest(&mut events, limit);
            }
        }
    }
    keep_newest(&mut events, limit);
    let more = how_to_get_the_rest(events.len(), total);
    Ok(Events { events, total, more })
}

/// Leaves them oldest first.
fn keep_newest(events: &mut Vec<Logged>, count: usize) {
    sort_by_time(events);
    events.drain(..events.len().saturating_sub(count));
}

/// Says which lines of a log or of the list of mistakes look like an entry, but cannot be read as one.
pub(super) fn unreadable(numbers: &[usize]) -> String {
    let numbers: Vec<_> = numbers.iter().map(usize::to_string).collect();
    format!("what looks like an entry cannot be read at line {}", text::some_of(&numbers, ", "))
}

pub(super) fn warn_of_unreadable(call: &Call, file: &str, numbers: &[usize]) {
    if !numbers.is_empty() {
        call.warn("LINE_UNREADABLE", format_args!("{} | {}", in_project(file), unreadable(numbers)));
    }
}

/// A time has only minutes. The id adds the seconds, and its ending the millisecond. Older endings are random,
/// so within one second an event never comes before the one above it in its file.
fn sort_by_time(events: &mut Vec<Logged>) {
    let mut last_in_file: BTreeMap<String, (i64, u32, u32)> = BTreeMap::new();
    let mut timed = Vec::with_capacity(events.len());
    for logged in events.drain(..) {
        let Event { time, event_id, .. } = &logged.event;
        let number = |digits, radix| event_id.get(digits).and_then(|it| u32::from_str_radix(it, radix).ok());
        let minute = Timestamp::try_from(time.clone()).map_or(0, |time| time.seconds() / 60);
        let second = number(17..19, 10).unwrap_or(0);
        let mut time = (minute, second, number(20..26, 16).map_or(0, |ending| ending >> 14));
        let above = last_in_file.entry(logged.path.clone()).or_default();
        if (above.0, above.1) == (minute, second) {
            time = time.max(*above);
        }
        *above = time;
        timed.push((time, logged));
    }
    timed.sort_by_key(|(time, _)| *time);
    events.extend(timed.into_iter().map(|(_, logged)| logged));
}

/// A department's week files within the layer, oldest first.
pub fn week_files(layer: &Layer, department: &str) -> Result<Vec<String>> {
    let folder = layer.names().of(department, layer.names().logs);
    let names = layer.list(&folder)?.into_iter();
    Ok(names
        .filter(|name| name.strip_suffix(".md").is_some_and(is_week_name))
        .map(|name| format!("{folder}/{name}"))
        .collect())
}

impl Outcome for Events {
    fn text(&self) -> String {
        self.text_within(usize::MAX)
    }

    fn text_within(&self, limit: usize) -> String {
        let rows = self.events.iter().map(|Logged { event, department, .. }| {
            let keyed = [("task", &event.task_id), ("initiator", &event.initiator), ("executor", &event.executor_id)];
            let texts = [
                ("fact", &event.fact),
                ("trigger", &event.trigger),
                ("impact", &event.impact),
                ("result", &event.result),
            ];
            let columns = keyed.iter().chain(&texts).filter(|(_, value)| *value != "-");
            let columns: String = columns.map(|(key, value)| format!(" | {key}:{}", text::field(value))).collect();
            format!(
                "{}{columns} | -> {}",
                receipt!(event.time, event.event_id, event.kind, department),
                text::field(&event.pointer)
            )
        });
        // The newest are kept, and the line that says so needs room too.
        let mut bytes = 200;
        let fits = |row: &String| {
            bytes += row.len() + 1;
            bytes <= limit
        };
        let mut rows: Vec<_> = rows.rev().take_while(fits).collect();
        rows.reverse();
        list_text(rows, self.total, "NO_EVENTS")
    }
}
