//! `agent-team log list`

use std::collections::BTreeMap;

use super::{FIELD, Logged};
use crate::clock::Timestamp;
use crate::model::log::{Event, EventType, PROJECT, Week, is_week_name};
use crate::model::search::Query;
use crate::ops::prelude::*;
use crate::ops::{how_to_get_the_rest, list_text};
use crate::store::Index;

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
pub(in crate::ops) fn unreadable(numbers: &[usize]) -> String {
    let numbers: Vec<_> = numbers.iter().map(usize::to_string).collect();
    format!("what looks like an entry cannot be read at line {}", text::some_of(&numbers, ", "))
}

pub(in crate::ops) fn warn_of_unreadable(call: &Call, file: &str, numbers: &[usize]) {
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
