//! The board as one file, to send to somebody who has neither the project nor this program.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::json;

use super::groups::{TaskGroup, labelled};
use super::lists::{Listing, Query, listing_order};
use super::{ListPart, frame, home, plan, search, task};
use crate::env;
use crate::ops::log::Logged;
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::ops::task::TaskDetails;
use crate::views::board::{EXPORT_MARK, Frame, PageMode, Pages};
use crate::views::status::Item;

const TASKS: usize = 1000;
/// What the tasks' pages may weigh together, which leaves the file small enough to mail.
const TASK_BYTES: usize = 6 << 20;
const EVENTS: usize = 300;
/// How many records are in memory at once. Each page looks through them all for its relations.
const BATCH: usize = 50;

#[derive(Debug, Serialize)]
pub struct Exported {
    pub path: PathBuf,
    pub tasks: usize,
    pub tasks_left_out: usize,
    pub events: usize,
    pub events_left_out: usize,
}

impl Outcome for Exported {
    fn text(&self) -> String {
        let share = |name: &str, kept: usize, left_out: usize| format!("{name}={kept}/{}", kept + left_out);
        let tasks = share("tasks", self.tasks, self.tasks_left_out);
        receipt!("BOARD_EXPORTED", self.path.display(), tasks, share("events", self.events, self.events_left_out))
    }
}

/// A task in the file's list, with the filters that it passes.
#[derive(Debug, Serialize)]
struct ExportRow {
    #[serde(flatten)]
    item: Item,
    groups: Vec<&'static str>,
    /// The texts that a search reads.
    searched: Vec<String>,
}

#[derive(Debug, Serialize)]
struct ExportEvent {
    #[serde(flatten)]
    logged: Logged,
    searched: String,
}

pub fn export(call: &Call, file: PathBuf) -> Result<Exported> {
    let path = env::expand_home(file);
    let mut snapshot = Snapshot::take(call, Check::AllTasks)?;
    require_free(&path)?;
    let pages = Pages::for_file(snapshot.layer.lang, random::hex(12) + &random::hex(12))?;
    let events = task::events(call, None);
    let with_text = |logged: &Logged| ExportEvent {
        searched: format!("{}\n{}", logged.event.fact, logged.event.searched_text()),
        logged: logged.clone(),
    };
    let latest: Vec<_> = events.iter().rev().take(EVENTS).map(with_text).collect();
    let event_count = events.len();
    let mut ids: Vec<_> = snapshot.index.each().map(|task| (listing_order(&task), task.task_id)).collect();
    ids.sort_unstable();
    let task_count = ids.len();
    let ids: Vec<_> = ids.into_iter().map(|(_, id)| id).collect();
    let (task_pages, rows) = task_pages(&pages, &mut snapshot, ids, events)?;

    let survey = StatusSurvey::of_layer(&mut snapshot)?;
    let exported = Exported {
        path,
        tasks: rows.len(),
        tasks_left_out: task_count - rows.len(),
        events: latest.len(),
        events_left_out: event_count - latest.len(),
    };
    let body = [
        pages.part("home", home::home(call, &survey, PageMode::File))?,
        pages.part("plan", plan::plan(&survey, &Query::default()))?,
        pages.part("tasks", Listing::new(&survey, Query::default(), ListPart { total: rows.len(), items: rows }))?,
        pages.part("log", Listing::new(&survey, Query::default(), ListPart { total: latest.len(), items: latest }))?,
        task_pages,
        pages.part("refusal", json!({"code": "left_out", "message": "", "hint": null}))?,
    ];
    let frame = Frame { left_out: (exported.tasks_left_out, exported.events_left_out), ..frame(call, &survey) };
    disk::replace(&exported.path, pages.document(&frame, &body.each_ref().map(String::as_str))?)?;
    Ok(exported)
}

/// Only an earlier export may be replaced.
fn require_free(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    let opened = disk::open(path, std::fs::File::options().read(true));
    match opened.and_then(|(file, _)| file.take(1024).read_to_end(&mut start)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::io("write", path, error)),
        Ok(length) if length == 0 || memchr::memmem::find(&start, EXPORT_MARK.as_bytes()).is_some() => Ok(()),
        Ok(_) => Err(Error::new(Code::Conflict, format!("{} exists and is not an exported board", path.display()))
            .hint("give --export the name of a new file")),
    }
}

/// The pages and list rows of as many of these tasks as fit. Those that wait on the user or are in hand come first.
fn task_pages(
    pages: &Pages,
    snapshot: &mut Snapshot,
    mut ids: Vec<TaskId>,
    events: Vec<Logged>,
) -> Result<(String, Vec<ExportRow>)> {
    let mut groups: BTreeMap<TaskId, Vec<TaskGroup>> = BTreeMap::new();
    let survey = StatusSurvey::of_layer(snapshot)?;
    for group in TaskGroup::value_variants() {
        for id in group.entries(&survey).iter().filter_map(|entry| entry.task_id()) {
            groups.entry(id).or_default().push(*group);
        }
    }
    let is_backlog = |group: &TaskGroup| {
        matches!(group, TaskGroup::Ready | TaskGroup::Blocked | TaskGroup::Planned | TaskGroup::Stale)
    };
    ids.sort_by_key(|id| groups.get(id).is_none_or(|groups| groups.iter().all(is_backlog)));
    ids.truncate(TASKS);

    let in_view: BTreeSet<_> = survey.tasks.known().keys().copied().collect();
    let mut events_of: BTreeMap<String, Vec<Logged>> = BTreeMap::new();
    for logged in events {
        events_of.entry(logged.event.task_id.clone()).or_default().push(logged);
    }

    let mut html = String::with_capacity(TASK_BYTES);
    let mut room = TASK_BYTES;
    let mut rows = Vec::new();
    for batch in ids.chunks(BATCH) {
        // A record that has become unreadable meanwhile counts as left out.
        let batch: Vec<_> = batch.iter().filter_map(|id| TaskDetails::read(snapshot, *id).ok()).collect();
        let survey = StatusSurvey::of_layer(snapshot)?;
        let asks = TaskGroup::User.entries(&survey);
        for task in batch {
            let shown = &TaskDetails::new(survey.snapshot, task, &survey.agenda);
            let id = shown.task.task_id;
            let events = events_of.remove(id.as_str()).unwrap_or_default();
            let page = pages.part("task", task::page(&survey, shown, &asks, &events))?;
            let searched = search::texts_of(survey.snapshot, &shown.task)?;
            let size = page.len() + searched.iter().map(String::len).sum::<usize>();
            if size > room {
                continue;
            }
            room -= size;
            let Some(task) = survey.tasks.get(id) else { continue };
            html.push_str(&page);
            let own = groups.get(&id).into_iter().flatten().map(|group| group.as_str());
            let state = if task.is_open() { "open" } else { "closed" };
            rows.push(ExportRow { item: labelled(&survey, task), groups: own.chain([state]).collect(), searched });
        }
        snapshot.index.keep_only(&in_view);
    }
    Ok((html, rows))
}
