//! The pages that list: tasks with their filters and search, and the timeline.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use clap::ValueEnum;

use super::asks::AskCard;
use super::groups::{TaskGroup, card, labelled, summary};
use super::{ListPart, search};
use crate::model::log::EventType;
use crate::model::task::Summary;
use crate::ops::log::{self, Logged};
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::views::status::Item;

const PAGE: usize = 50;
/// How many matching events a search shows below the tasks.
const FOUND_EVENTS: usize = 5;

/// A page's filters, as its address gives them. An empty one is not set.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Query {
    pub q: String,
    /// For tasks a group, `open` or `closed`; for the timeline a type of event.
    pub show: String,
    pub department: String,
    /// Counts from 1.
    pub page: usize,
}

impl Query {
    pub fn parse(query: &str) -> Self {
        let value = |name: &str| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.trim().to_owned()).unwrap_or_default()
        };
        let page = value("page").parse().unwrap_or(1);
        Self { q: value("q"), show: value("show"), department: value("department"), page }
    }

    /// The same, with a page that a list of `total` has. One past the end becomes the last.
    pub(super) fn within(&self, total: usize, page_size: usize) -> Self {
        Self { page: self.page.min(total.div_ceil(page_size)).max(1), ..self.clone() }
    }

    /// How many entries of such a list come before this page.
    pub(super) fn skipped(&self, total: usize, page_size: usize) -> usize {
        (self.within(total, page_size).page - 1) * page_size
    }

    /// This page of `all`. Only its entries are put into words.
    fn cut<E, T>(&self, all: Vec<E>, describe: impl FnMut(E) -> Option<T>) -> ListPart<T> {
        let skipped = self.skipped(all.len(), PAGE);
        ListPart { total: all.len(), items: all.into_iter().skip(skipped).take(PAGE).filter_map(describe).collect() }
    }
}

/// What waits on the user is listed as on the first page, so that it can be answered in the list too.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Row {
    Task(Item),
    Ask(AskCard),
}

fn given(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

#[derive(Debug, Serialize)]
pub struct Listing<T> {
    query: Query,
    #[serde(flatten)]
    found: ListPart<T>,
    page_size: usize,
    departments: Vec<String>,
    groups: Vec<(TaskGroup, &'static str)>,
    /// The events that a search of the tasks found too.
    events: Option<ListPart<Logged>>,
}

impl<T> Listing<T> {
    pub(super) fn new(survey: &StatusSurvey<'_>, query: Query, found: ListPart<T>) -> Self {
        Self {
            query: query.within(found.total, PAGE),
            found,
            page_size: PAGE,
            departments: survey.snapshot.team.ordered().map(|(name, _)| name.to_owned()).collect(),
            groups: TaskGroup::value_variants().iter().map(|group| (*group, group.heading(survey.lang))).collect(),
            events: None,
        }
    }
}

pub fn tasks(call: &Call, survey: &StatusSurvey<'_>, query: &Query) -> Result<Listing<Row>> {
    let department = given(&query.department).map(|name| survey.snapshot.team.find(&name)).transpose()?;
    let is_theirs = |name: &str| department.is_none_or(|(only, _)| only == name);
    let index = &survey.snapshot.index;
    let group = TaskGroup::from_str(&query.show, false).ok();
    // Only a task's place in the order is kept, so that a long history is never in memory at once.
    let place = |task: Summary| {
        let is_hidden = query.show == if task.is_open() { "closed" } else { "open" };
        (is_theirs(&task.department) && !is_hidden).then(|| (listing_order(&task), task.task_id))
    };
    let matches = given(&query.q).map(|words| search::matching_tasks(survey.snapshot, &words)).transpose()?;
    let is_match = |id: Option<TaskId>| matches.as_ref().is_none_or(|ids| id.is_some_and(|id| ids.contains(&id)));

    let found = if let Some(group) = group {
        let mut entries = group.entries(survey);
        entries.retain(|entry| is_theirs(entry.department()) && is_match(entry.task_id()));
        query.cut(entries, |entry| match group {
            TaskGroup::User => Some(Row::Ask(AskCard::for_list(survey, entry))),
            _ => Some(Row::Task(card(survey, entry))),
        })
    } else {
        let mut places: Vec<_> = index.each().filter(|task| is_match(Some(task.task_id))).filter_map(place).collect();
        places.sort_unstable();
        query.cut(places, |(_, id)| Some(Row::Task(labelled(survey, &summary(survey, id)?))))
    };
    let in_log = Query { show: String::new(), ..query.clone() };
    let events = (!query.q.is_empty() && query.page <= 1).then(|| events(call, &in_log, FOUND_EVENTS)).transpose()?;
    Ok(Listing { events, ..Listing::new(survey, query.clone(), found) })
}

/// Open tasks first, and the latest change first among each kind.
pub fn listing_order(task: &Summary) -> impl Ord + use<> {
    Reverse((task.is_current(), task.updated_at.seconds(), task.arrival_order()))
}

pub fn log(call: &Call, survey: &StatusSurvey<'_>, query: &Query) -> Result<Listing<Logged>> {
    Ok(Listing::new(survey, query.clone(), events(call, query, PAGE)?))
}

/// One page of events, the newest first.
fn events(call: &Call, query: &Query, count: usize) -> Result<ListPart<Logged>> {
    let request = log::List {
        kind: EventType::from_str(&query.show, true).ok(),
        department: given(&query.department),
        search: given(&query.q),
        limit: Some(query.page.max(1).saturating_mul(count)),
        ..log::List::default()
    };
    let log::Events { events, total, .. } = log::list(call, request)?;
    Ok(ListPart { total, items: events.into_iter().rev().skip(query.skipped(total, count)).collect() })
}

/// The newest events, newest first, from no more weeks than it takes to find them.
pub fn latest_events(call: &Call, survey: &StatusSurvey<'_>, count: usize) -> Result<Vec<Logged>> {
    let mut weeks = BTreeSet::new();
    for (name, _) in survey.snapshot.team.ordered() {
        let files = log::week_files(&survey.snapshot.layer, name)?;
        weeks.extend(files.iter().filter_map(|file| Some(file.rsplit('/').next()?.strip_suffix(".md")?.to_owned())));
    }
    let mut events = Vec::new();
    while events.len() < count
        && let Some(week) = weeks.pop_last()
    {
        let request = log::List { week: Some(week), limit: Some(count - events.len()), ..log::List::default() };
        events.extend(log::list(call, request)?.events.into_iter().rev());
    }
    Ok(events)
}
