//! The first page: what waits on the user, a lane for each department, and how things have gone.

use std::collections::BTreeMap;

use clap::ValueEnum;

use super::asks::AskCard;
use super::forms::{self, Form};
use super::groups::{TaskGroup, card};
use super::lists::latest_events;
use super::run::{self, RunPanel};
use super::{ListPart, events_or_warning};
use crate::clock::DAY;
use crate::ops::log::Logged;
use crate::ops::prelude::*;
use crate::ops::status::{Entry, StatusSurvey};
use crate::ops::user::Act;
use crate::views::board::PageMode;
use crate::views::status::{FreezeNotice, HolderStatus, Item, ItemFlag, ItemKind, SharingNotice, Topic};

/// The lanes share this many cards, which keeps the page small however many tasks are open.
const CARDS: usize = 60;
const CARDS_PER_PILE: usize = 10;
const ASKS: usize = 6;
const REQUESTS: usize = 3;
const PROBLEMS: usize = 5;
/// How many asks and problems a file holds, since it has no further page of them.
const IN_A_FILE: usize = 200;
const EVENTS: usize = 5;
const WEEKS: i64 = 12;
const WEEK: i64 = 7 * DAY;

#[derive(Debug, Serialize)]
pub struct Home {
    frozen: Option<FreezeNotice>,
    sharing: Option<SharingNotice>,
    problems: ListPart<Item>,
    /// Why the user's notifier last failed. It says nothing about the records, or to a file's reader.
    notifier_failure: Option<String>,
    asks: ListPart<AskCard>,
    lead: String,
    /// The user's latest requests, with the lead's answers.
    requests: ListPart<Item>,
    tell: Option<Form>,
    freeze: Option<Form>,
    unfreeze: Option<Form>,
    run: Option<RunPanel>,
    counts: Vec<Count>,
    lanes: Vec<Lane>,
    /// Empty if there is no task at all.
    weeks: Vec<WeekCounts>,
    events: Vec<Logged>,
    /// The document that says how to start the sessions.
    launch: String,
}

#[derive(Debug, Serialize)]
struct Count {
    group: TaskGroup,
    heading: &'static str,
    total: usize,
}

#[derive(Debug, Serialize)]
struct Lane {
    name: String,
    tier: &'static str,
    session: Option<String>,
    holder: Option<HolderStatus>,
    state: ItemFlag,
    trouble: Option<ItemFlag>,
    switch: Option<Item>,
    experts: Vec<String>,
    piles: Vec<CardGroup>,
}

#[derive(Debug, Serialize)]
struct CardGroup {
    #[serde(flatten)]
    count: Count,
    items: Vec<Item>,
}

#[derive(Debug, Serialize)]
struct WeekCounts {
    monday: String,
    opened: usize,
    closed: usize,
}

pub fn home(call: &Call, survey: &StatusSurvey<'_>, mode: PageMode) -> Home {
    let groups: Vec<_> = TaskGroup::value_variants().iter().map(|group| (*group, group.entries(survey))).collect();
    let limit = |live: usize| if mode == PageMode::File { IN_A_FILE } else { live };
    let counted = [TaskGroup::Working, TaskGroup::Ready, TaskGroup::Blocked, TaskGroup::Results, TaskGroup::Stale];
    let counts = groups.iter().filter(|(group, _)| counted.contains(group));
    let is_notifier = |entry: &Entry<'_>| matches!(entry, Entry::Other(item) if item.kind == ItemKind::Notifier);
    let (mut notifier, problems): (Vec<_>, _) = TaskGroup::Problems.entries(survey).into_iter().partition(is_notifier);
    Home {
        frozen: survey.freeze(),
        sharing: survey.sharing(),
        notifier_failure: notifier.pop().map(|entry| survey.item(entry).detail).filter(|_| mode == PageMode::Live),
        problems: ListPart::first(problems, limit(PROBLEMS), |entry| survey.item(entry)),
        asks: ListPart::first(TaskGroup::User.entries(survey), limit(ASKS), |entry| AskCard::for_list(survey, entry)),
        lead: survey.snapshot.team.lead().0.to_owned(),
        requests: ListPart::first(TaskGroup::Requests.entries(survey), limit(REQUESTS), |entry| survey.item(entry)),
        tell: forms::for_team(survey, Act::Tell),
        freeze: forms::for_team(survey, Act::Freeze),
        unfreeze: forms::for_team(survey, Act::Unfreeze),
        run: run::panel(survey),
        counts: counts.map(|(group, entries)| Count::new(survey, *group, entries.len())).collect(),
        lanes: lanes(survey, groups),
        weeks: weeks(survey),
        events: events_or_warning(call, latest_events(call, survey, EVENTS)),
        launch: in_project(survey.lang.names().launch),
    }
}

impl Count {
    fn new(survey: &StatusSurvey<'_>, group: TaskGroup, total: usize) -> Self {
        Self { group, heading: group.heading(survey.lang), total }
    }
}

fn lanes(survey: &StatusSurvey<'_>, groups: Vec<(TaskGroup, Vec<Entry<'_>>)>) -> Vec<Lane> {
    let mut sorted: BTreeMap<String, BTreeMap<TaskGroup, Vec<Entry<'_>>>> = BTreeMap::new();
    for (group, entries) in groups
        .into_iter()
        .filter(|(group, _)| !matches!(group, TaskGroup::Requests | TaskGroup::Stale | TaskGroup::Problems))
    {
        for entry in entries {
            sorted.entry(entry.department().to_owned()).or_default().entry(group).or_default().push(entry);
        }
    }
    let limit = (CARDS / sorted.values().map(BTreeMap::len).sum::<usize>().max(1)).clamp(1, CARDS_PER_PILE);
    let pile = |(group, entries): (TaskGroup, Vec<Entry<'_>>)| {
        // What waits on the user is at the top of the page; a lane only counts it.
        let limit = if group == TaskGroup::User { 0 } else { limit };
        let count = Count::new(survey, group, entries.len());
        CardGroup { count, items: entries.into_iter().take(limit).map(|entry| card(survey, entry)).collect() }
    };
    let switches: Vec<_> = survey.entries(Topic::Switches).into_iter().map(|entry| survey.item(entry)).collect();
    let lanes = survey.departments.iter().map(|(name, department)| Lane {
        name: (*name).to_owned(),
        tier: department.tier().label(survey.lang),
        session: department.acting_thread().map(str::to_owned),
        holder: survey.holder(department),
        state: survey.department_state(name),
        trouble: survey.session_flag(department),
        switch: switches.iter().find(|switch| switch.department == *name).cloned(),
        experts: department.experts.iter().map(|expert| expert.title.clone()).collect(),
        piles: sorted.remove(*name).unwrap_or_default().into_iter().map(pile).collect(),
    });
    lanes.collect()
}

/// The weeks up to this one or, if nothing happened in any of them, up to the last in which something did.
fn weeks(survey: &StatusSurvey<'_>) -> Vec<WeekCounts> {
    let start = survey.now.week_start();
    let number = |seconds: i64| (seconds - start).div_euclid(WEEK).min(0);
    let mut counts: BTreeMap<i64, (usize, usize)> = BTreeMap::new();
    for task in survey.snapshot.index.each() {
        counts.entry(number(task.created_at.seconds())).or_default().0 += 1;
        if !task.is_open() {
            counts.entry(number(task.since)).or_default().1 += 1;
        }
    }
    let Some(latest) = counts.keys().next_back() else { return Vec::new() };
    let last = if *latest > -WEEKS { 0 } else { *latest };
    let week = |number: i64| {
        let (opened, closed) = counts.get(&number).copied().unwrap_or_default();
        WeekCounts { monday: survey.now.at(start + number * WEEK).date(), opened, closed }
    };
    (last + 1 - WEEKS..=last).map(week).collect()
}
