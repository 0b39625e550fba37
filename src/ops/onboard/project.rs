//! Gathering what a new session must know of the project as a whole.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::clock::Timestamp;
use crate::model::foundation::{self, SPEC};
use crate::model::log::{Event, EventType, Initiator, Week};
use crate::model::task::{Summary, Task, USER};
use crate::model::{Action, TaskId, text};
use crate::ops::snapshot::Snapshot;
use crate::ops::{Call, log};
use crate::store::{Layer, project_files};
use crate::views::documents::{GUIDE, OVERVIEW};
use crate::views::onboarding::project::{Dated, Foundation, Happening, Project};

/// How many of the user's decisions are shown, and how many other things that happened.
const SHOWN: usize = 6;
/// How many of the tasks that changed last are read for what the user said of them.
const TASKS_READ: usize = 30;

pub fn gather(call: &Call, snapshot: &Snapshot, is_lead: bool) -> Project {
    let mut latest_tasks = Vec::new();
    let mut finished = Vec::new();
    let mut decided = Vec::new();
    for task in snapshot.index.each() {
        let order = (task.updated_at.seconds(), task.arrival, task.task_id);
        latest_tasks.push(order);
        if task.trial.is_some() || task.rejected || task.authorization_state.is_decided() {
            decided.push(order);
        }
        if is_lead && !task.is_unfinished() && !task.question_only {
            keep_latest_finished(&mut finished, task);
        }
    }
    let mut ids = Vec::new();
    for (mut tasks, count) in [(latest_tasks, TASKS_READ), (decided, SHOWN)] {
        tasks.sort_unstable_by_key(|order| Reverse(*order));
        ids.extend(tasks.into_iter().take(count).map(|(_, _, id)| id));
    }

    let (mut decisions, mut lately) = latest_events(call, snapshot, is_lead);
    decisions.extend(words_on_tasks(snapshot, ids));
    lately.extend(
        finished.into_iter().map(|task| Dated { at: task.updated_at.clone(), what: Happening::Task(task.into()) }),
    );
    Project { foundation: read_foundation(&snapshot.layer), decisions: newest(decisions), lately: newest(lately) }
}

fn keep_latest_finished(latest: &mut Vec<Summary>, task: Summary) {
    let order = |task: &Summary| (task.updated_at.seconds(), task.arrival_order());
    let place = latest.partition_point(|other| order(other) > order(&task));
    if place < SHOWN {
        latest.insert(place, task);
        latest.truncate(SHOWN);
    }
}

/// Times have only minutes, so those of one minute stay in the order that they have.
fn newest(mut all: Vec<Dated>) -> Vec<Dated> {
    all.sort_by_key(|it| Reverse(it.at.seconds()));
    all.truncate(SHOWN);
    all
}

/// The answers, consents and trial results that the user gave in these tasks.
fn words_on_tasks(snapshot: &Snapshot, mut ids: Vec<TaskId>) -> Vec<Dated> {
    let mut seen = std::collections::BTreeSet::new();
    ids.retain(|id| seen.insert(*id));
    // The snapshot has named those that are damaged. The answer to a question of its own is in the log.
    let tasks = ids.into_iter().filter_map(|id| snapshot.index.files().read(id)?.ok());
    tasks.filter(|task| !task.question_only).flat_map(|task| words_on(&task)).collect()
}

/// The newest first.
fn words_on(task: &Task) -> Vec<Dated> {
    let mut words = Vec::new();
    let mut question = "";
    for entry in task.history.iter().filter(|entry| entry.overridden.is_empty()) {
        if entry.is(Action::Wait) {
            question = &entry.text;
        } else if (entry.on_behalf_of == USER || entry.by == USER) && !entry.text.is_empty() {
            let about = if entry.is(Action::Answer) && !question.is_empty() { question } else { &task.title };
            let what = Happening::Word { task_id: task.task_id, about: about.to_owned(), said: entry.text.clone() };
            words.push(Dated { at: entry.at.clone(), what });
        }
    }
    words.reverse();
    words
}

/// The user's latest logged decisions and, if `wants_others`, the latest other events. Weeks are read backwards until
/// there are enough.
fn latest_events(call: &Call, snapshot: &Snapshot, wants_others: bool) -> (Vec<Dated>, Vec<Dated>) {
    let layer = &snapshot.layer;
    let warn = |error| call.warn("LOG_DAMAGED", error);
    let mut weeks = BTreeMap::<String, Vec<(&str, String)>>::new();
    for (department, _) in snapshot.team.ordered() {
        for file in log::week_files(layer, department).map_err(warn).unwrap_or_default() {
            weeks.entry(file.rsplit('/').next().unwrap_or_default().to_owned()).or_default().push((department, file));
        }
    }
    let mut decisions = Vec::new();
    let mut others = Vec::new();
    for files in weeks.into_values().rev() {
        let needs_others = wants_others && others.len() < SHOWN;
        if decisions.len() >= SHOWN && !needs_others {
            break;
        }
        for (department, file) in files {
            let Ok(Some(text)) = layer.read_week(&file).map_err(warn) else { continue };
            if !needs_others && !text.contains("initiator:user") {
                continue;
            }
            let events: Vec<_> = Week::events(&text, department).collect();
            let (theirs, rest): (Vec<_>, Vec<_>) = events.into_iter().rev().partition(is_users_decision);
            decisions.extend(theirs.into_iter().filter_map(dated));
            if needs_others {
                others.extend(rest.into_iter().filter_map(dated));
            }
        }
    }
    (decisions, others)
}

fn is_users_decision(event: &Event) -> bool {
    let kinds = [EventType::Decision, EventType::Change, EventType::Correction];
    event.initiator == Initiator::User.as_str() && kinds.iter().any(|kind| event.kind == kind.as_str())
}

fn dated(event: Event) -> Option<Dated> {
    Some(Dated { at: Timestamp::try_from(event.time.clone()).ok()?, what: Happening::Event(event.into()) })
}

/// `None` if the layer names no foundation, and neither of the usual files exists.
fn read_foundation(layer: &Layer) -> Option<Foundation> {
    let read = |path: &str| {
        let goal = project_files::read(layer, path).map_err(|error| error.message).transpose()?;
        Some(Foundation { path: path.to_owned(), goal: goal.map(|text| foundation::goal(&text)) })
    };
    let Some(path) = layer.protocol.foundation.clone().or_else(|| named_in_guide(layer)) else {
        return read(SPEC).or_else(|| read(OVERVIEW));
    };
    let missing =
        || Foundation { path: path.clone(), goal: Err(layer.lang.pick("缺失", "it is missing").to_owned()) };
    Some(read(&path).unwrap_or_else(missing))
}

/// Version 2.0.0 named the foundation only in the guide that it started.
fn named_in_guide(layer: &Layer) -> Option<String> {
    let guide = project_files::read(layer, GUIDE).ok()??;
    let purpose = layer.lang.pick("目标、交付物和验收标准", "the goal, the deliverable and its acceptance");
    let path = guide.lines().find(|line| line.contains(purpose))?.split('`').nth(1)?;
    Some(text::from_markdown(path).to_string())
}
