//! The plan: which task comes after which, and how far each has come.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::ListPart;
use super::groups::{labelled, summary};
use super::lists::Query;
use crate::model::task::{State, Summary};
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::views::board::{Rail, rails};
use crate::views::status::{Item, Tone};

const CHAINS_PER_PAGE: usize = 6;
/// How many tasks of a chain are shown, and how many finished ones are looked up behind those that it waits for.
const STEPS: usize = 60;
const EARLIER_STEPS: usize = 20;
/// How many of the tasks that a step comes after are named.
const NAMED: usize = 3;
/// How many tasks each list below the chains has.
const LISTED: usize = 10;

#[derive(Debug, Serialize)]
pub struct Plan {
    query: Query,
    page_size: usize,
    chains: ListPart<Chain>,
    /// The open tasks that wait for no other, and that none waits for.
    single: ListPart<Step>,
    /// The tasks that were finished last.
    finished: ListPart<Step>,
}

/// Tasks that are joined by waiting for each other. Each comes below those that it waits for.
#[derive(Debug, Serialize)]
struct Chain {
    first: TaskId,
    /// The title of its last task.
    goal: String,
    done: usize,
    #[serde(flatten)]
    steps: ListPart<Step>,
}

#[derive(Debug, Serialize)]
struct Step {
    #[serde(flatten)]
    item: Item,
    /// `done`, `active`, `stuck`, `dropped` or `ahead`.
    state: &'static str,
    after: ListPart<String>,
    rail: Rail,
}

pub fn plan(survey: &StatusSurvey<'_>, query: &Query) -> Plan {
    let (chains, single): (Vec<_>, Vec<_>) = joined_tasks(survey).into_iter().partition(|ids| ids.len() > 1);
    let query = query.within(chains.len(), CHAINS_PER_PAGE);
    let on_page = chains.iter().skip(query.skipped(chains.len(), CHAINS_PER_PAGE)).take(CHAINS_PER_PAGE);
    let finished =
        survey.snapshot.index.each().filter(|task| !task.is_current() && !task.is_given_up() && is_work(task));
    let mut finished: Vec<_> = finished.map(|task| (Reverse((task.since, task.arrival)), task.task_id)).collect();
    finished.sort_unstable();
    Plan {
        chains: ListPart { total: chains.len(), items: on_page.filter_map(|ids| chain(survey, ids)).collect() },
        single: list(survey, single.concat()),
        finished: list(survey, finished.into_iter().map(|(_, id)| id).collect()),
        page_size: CHAINS_PER_PAGE,
        query,
    }
}

/// A question to the user, or a request of theirs, is kept as a task but is no part of the plan.
fn is_work(task: &Summary) -> bool {
    !task.question_only && !task.is_open_request()
}

/// The tasks that `task` comes after: its dependencies and the work that it audits, or whatever replaced them.
fn predecessors(survey: &StatusSurvey<'_>, task: &Summary) -> BTreeSet<TaskId> {
    let named = task.dependencies().chain(task.reviews.map(|(id, _)| id));
    named.map(|id| survey.tasks.successor(id)).filter(|id| *id != task.task_id).collect()
}

/// The unsettled tasks and their predecessors, in groups that have no tie to each other. The most urgent comes first.
fn joined_tasks(survey: &StatusSurvey<'_>) -> Vec<Vec<TaskId>> {
    let mut unsettled: Vec<_> = survey.tasks.unsettled().filter(|task| is_work(task)).collect();
    unsettled.sort_by_key(|task| task.queue_order());
    let mut neighbours: BTreeMap<TaskId, Vec<TaskId>> = BTreeMap::new();
    for task in &unsettled {
        neighbours.entry(task.task_id).or_default();
        for other in predecessors(survey, task) {
            neighbours.entry(task.task_id).or_default().push(other);
            neighbours.entry(other).or_default().push(task.task_id);
        }
    }
    let mut groups = Vec::new();
    for task in unsettled {
        let mut group = Vec::new();
        let mut untried = vec![task.task_id];
        while let Some(id) = untried.pop() {
            if let Some(others) = neighbours.remove(&id) {
                group.push(id);
                untried.extend(others);
            }
        }
        if !group.is_empty() {
            groups.push(group);
        }
    }
    groups
}

fn chain(survey: &StatusSurvey<'_>, ids: &[TaskId]) -> Option<Chain> {
    let tasks = with_earlier_steps(survey, ids);
    let order = in_order(survey, &tasks);
    let shown = &order[..order.len().min(STEPS)];
    let rows: BTreeMap<_, _> = shown.iter().enumerate().map(|(row, task)| (task.task_id, row)).collect();
    let rows_before =
        |task: &&Summary| predecessors(survey, task).iter().filter_map(|id| rows.get(id).copied()).collect();
    let rails = rails(&shown.iter().map(rows_before).collect::<Vec<_>>());
    let steps = shown.iter().zip(rails).map(|(task, rail)| {
        let before = predecessors(survey, task);
        let name = |id| tasks.get(id).map_or_else(|| id.to_string(), |other| text::cut(&other.title, 60).into_owned());
        let after = ListPart { total: before.len(), items: before.iter().take(NAMED).map(name).collect() };
        Step { after, rail, ..step(survey, task) }
    });
    let last = order.iter().rfind(|task| task.reviews.is_none()).or(order.last())?;
    Some(Chain {
        first: order[0].task_id,
        goal: last.title.clone(),
        done: order.iter().filter(|task| is_done(survey, task)).count(),
        steps: ListPart { total: order.len(), items: steps.collect() },
    })
}

/// These tasks, and some of the closed ones that led up to them.
fn with_earlier_steps(survey: &StatusSurvey<'_>, ids: &[TaskId]) -> BTreeMap<TaskId, Summary> {
    let mut tasks: BTreeMap<_, _> = ids.iter().filter_map(|id| Some((*id, summary(survey, *id)?))).collect();
    let limit = tasks.len() + EARLIER_STEPS;
    let mut untried: Vec<_> = tasks.values().flat_map(|task| predecessors(survey, task)).collect();
    while tasks.len() < limit
        && let Some(id) = untried.pop()
    {
        if !tasks.contains_key(&id)
            && let Some(task) = summary(survey, id).filter(|task| !task.is_open())
        {
            untried.extend(predecessors(survey, &task));
            tasks.insert(id, task);
        }
    }
    tasks
}

/// Each task after its predecessors, and otherwise by arrival. A ring, which a merge can make, is entered anywhere.
fn in_order<'a>(survey: &StatusSurvey<'_>, tasks: &'a BTreeMap<TaskId, Summary>) -> Vec<&'a Summary> {
    let mut untried: Vec<_> = tasks.values().collect();
    untried.sort_by_key(|task| Reverse(task.arrival_order()));
    let mut entered = BTreeSet::new();
    let mut placed = BTreeSet::new();
    let mut order = Vec::new();
    while let Some(task) = untried.pop() {
        if entered.insert(task.task_id) {
            untried.push(task);
            let before = predecessors(survey, task).into_iter().filter(|id| !entered.contains(id));
            untried.extend(before.filter_map(|id| tasks.get(&id)));
        } else if placed.insert(task.task_id) {
            order.push(task);
        }
    }
    order
}

fn list(survey: &StatusSurvey<'_>, ids: Vec<TaskId>) -> ListPart<Step> {
    let tasks = ids.iter().take(LISTED).filter_map(|id| summary(survey, *id));
    ListPart { total: ids.len(), items: tasks.map(|task| step(survey, &task)).collect() }
}

fn is_done(survey: &StatusSurvey<'_>, task: &Summary) -> bool {
    task.is_settled() && !survey.tasks.is_objected_to(task)
}

fn step(survey: &StatusSurvey<'_>, task: &Summary) -> Step {
    let state = match task.execution_state {
        _ if task.is_given_up() => "dropped",
        _ if is_done(survey, task) => "done",
        _ if survey.tasks.is_objected_to(task) || matches!(Tone::of(task), Tone::Warning | Tone::Bad) => "stuck",
        State::Queued => "ahead",
        _ => "active",
    };
    Step { item: labelled(survey, task), state, after: ListPart { total: 0, items: Vec::new() }, rail: Rail::default() }
}
