//! The board's pages, read through the same survey as `status`. Nothing here changes a record.

mod export;
mod groups;
mod home;
mod lists;
mod revision;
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
use crate::views::board::{Frame, PageMode, Pages};

#[derive(Clone, Debug)]
pub enum Route {
    Home,
    Tasks(Query),
    Log(Query),
    /// An id, or a unique ending of one.
    Task(String),
    Unknown,
}

/// One live page. `revision` is what the page compares with [`RevisionTracker::check`] to know that it is out of date.
pub fn page(call: &Call, route: &Route, base: &str, revision: &str) -> Result<String> {
    let check = if matches!(route, Route::Home | Route::Tasks(_)) { Check::AllTasks } else { Check::OpenTasks };
    let mut snapshot = Snapshot::take(call, check)?;
    let pages = Pages::live(snapshot.layer.lang, base)?;
    let shown = match route {
        Route::Task(given) => Some(snapshot.index.resolve(given).and_then(|id| TaskDetails::of(&mut snapshot, id))?),
        _ => None,
    };
    let survey = StatusSurvey::of(&mut snapshot)?;
    let (name, body) = match (route, &shown) {
        (Route::Home, _) => ("home", pages.part("home", home::home(call, &survey, PageMode::Live))?),
        (Route::Tasks(query), _) => ("tasks", pages.part("tasks", lists::tasks(call, &survey, query)?)?),
        (Route::Log(query), _) => ("log", pages.part("log", lists::log(call, &survey, query)?)?),
        (_, Some(shown)) => {
            let asks = TaskGroup::User.entries(&survey);
            let events = task::events(call, Some(shown.task.task_id));
            ("task", pages.part("task", task::page(&survey, shown, &asks, &events))?)
        }
        (_, None) => return Err(Error::new(Code::NotFound, "the board has no such page")),
    };
    let search = if let Route::Tasks(query) | Route::Log(query) = route { query.q.as_str() } else { "" };
    let title = shown.as_ref().map_or("", |shown| &shown.task.title);
    pages.document(&Frame { name, title, search, revision, ..frame(call, &survey) }, &[&body])
}

/// The page that says why another cannot be shown. It still polls, and is replaced once the fault is mended.
pub fn refusal(root: &Path, lang: Lang, error: &Error, base: &str, revision: &str) -> Result<String> {
    let pages = Pages::live(lang, base)?;
    let body = pages.part(
        "refusal",
        json!({"code": error.code, "message": error.message, "hint": error.hint.as_ref().map(ToString::to_string)}),
    )?;
    pages.document(&Frame { project: project_name(root), revision, ..Frame::default() }, &[&body])
}

/// What surrounds every page. Ask for it last, once the logs have been read.
fn frame(call: &Call, survey: &StatusSurvey<'_>) -> Frame<'static> {
    let root = format!("{}{}", survey.snapshot.layer.root().display(), std::path::MAIN_SEPARATOR);
    let damaged_logs = call.warnings_of("LOG_DAMAGED").iter().take(10).map(|cause| cause.replace(&root, "")).collect();
    Frame {
        project: survey.project(),
        now: survey.now.stamp().to_string(),
        waiting: TaskGroup::User.entries(survey).len(),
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
