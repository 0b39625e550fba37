//! The board's pages, read through the same survey as `status`. Nothing here changes a record.

mod asks;
mod export;
mod forms;
mod groups;
mod home;
mod lists;
mod plan;
mod reports;
mod revision;
mod run;
mod search;
mod task;

use std::path::Path;

use serde_json::json;

pub use self::export::{Exported, export};
use self::groups::TaskGroup;
pub use self::lists::Query;
pub use self::revision::RevisionTracker;
use super::log::Logged;
use super::status::{StatusSurvey, project_name};
use crate::ops::prelude::*;
use crate::ops::task::TaskDetails;
use crate::views::board::{Frame, PageMode, Pages, Visit};

#[derive(Clone, Debug)]
pub enum Route {
    Home,
    Plan(Query),
    Tasks(Query),
    Log(Query),
    /// An id, or a unique ending of one.
    Task(String),
    Unknown,
}

/// One live page.
pub fn page(call: &Call, route: &Route, visit: &Visit<'_>) -> Result<String> {
    let check = if matches!(route, Route::Home | Route::Plan(_) | Route::Tasks(_)) {
        Check::AllTasks
    } else {
        Check::OpenTasks
    };
    let mut snapshot = Snapshot::take(call, check)?;
    let pages = Pages::live(snapshot.layer.lang, visit, random::hex(12))?;
    let shown = match route {
        Route::Task(given) => Some(snapshot.index.resolve(given).and_then(|id| TaskDetails::of(&mut snapshot, id))?),
        _ => None,
    };
    let survey = StatusSurvey::of(&mut snapshot)?;
    let (name, body) = match (route, &shown) {
        (Route::Home, _) => ("home", pages.part("home", home::home(call, &survey, PageMode::Live))?),
        (Route::Plan(query), _) => ("plan", pages.part("plan", plan::plan(&survey, query))?),
        (Route::Tasks(query), _) => ("tasks", pages.part("tasks", lists::tasks(call, &survey, query)?)?),
        (Route::Log(query), _) => ("log", pages.part("log", lists::log(call, &survey, query)?)?),
        (_, Some(shown)) => {
            let asks = TaskGroup::User.entries(&survey);
            let events = task::events(call, Some(shown.task.task_id));
            ("task", pages.part("task", task::page(&survey, shown, &asks, &events))?)
        }
        (_, None) => return Err(Error::new(Code::NotFound, "the board has no such page")),
    };
    let title = shown.as_ref().map_or("", |shown| &shown.task.title);
    let mut frame = Frame { name, title, ..frame(call, &survey) };
    if let Route::Tasks(query) | Route::Log(query) = route {
        frame.search = &query.q;
        frame.filters = vec![("show", &query.show), ("department", &query.department)];
    }
    pages.document(&frame, &[&body])
}

/// The page that says why another cannot be shown. It still polls, and is replaced once the fault is mended.
pub fn refusal(root: &Path, lang: Lang, error: &Error, visit: &Visit<'_>) -> Result<String> {
    let pages = Pages::live(lang, visit, String::new())?;
    let body = pages.part(
        "refusal",
        json!({"code": error.code, "message": error.message, "hint": error.hint.as_ref().map(ToString::to_string)}),
    )?;
    pages.document(&Frame { project: project_name(root), ..Frame::default() }, &[&body])
}

/// What surrounds every page. Ask for it last, once the logs have been read.
fn frame(call: &Call, survey: &StatusSurvey<'_>) -> Frame<'static> {
    let root = format!("{}{}", survey.snapshot.layer.root().display(), std::path::MAIN_SEPARATOR);
    let damaged_logs = call.warnings_of("LOG_DAMAGED").iter().take(10).map(|cause| cause.replace(&root, "")).collect();
    Frame {
        project: survey.project(),
        now: survey.now.stamp().to_string(),
        waiting: TaskGroup::User.entries(survey).len(),
        arrivals: asks::arrivals(survey),
        has_damage: survey.snapshot.dispatch.is_err() || !survey.tasks.damaged.is_empty(),
        damaged_logs,
        ..Frame::default()
    }
}

/// If the logs cannot be listed, the page is shown without events.
fn events_or_warning(call: &Call, events: Result<Vec<Logged>>) -> Vec<Logged> {
    events.inspect_err(|error| call.warn("LOG_DAMAGED", error)).unwrap_or_default()
}

/// The part of a list that a page shows.
#[derive(Debug, Serialize)]
struct ListPart<T> {
    total: usize,
    items: Vec<T>,
}

impl<T> ListPart<T> {
    /// The first `limit` of `all`. Only those are put into words.
    fn first<E>(all: Vec<E>, limit: usize, describe: impl FnMut(E) -> T) -> Self {
        Self { total: all.len(), items: all.into_iter().take(limit).map(describe).collect() }
    }
}
