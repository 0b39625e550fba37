//! Where a run stands after a round, in the lines that it prints.

use super::line::Line;
use crate::model::attention::{Agenda, Attention, Matter, Who};
use crate::model::run::items::{Question, RunItem};
use crate::model::run::records::{Doing, RunRecords};
use crate::model::run::schedule::Schedule;
use crate::model::run::seat::Seats;
use crate::ops::prelude::*;
use crate::views::attention::status;
use crate::views::run::item_line;

/// How many of the tasks that wait on the user are named. `status` has the rest.
const NAMED: usize = 10;

pub struct Rest {
    /// What `--until-idle` ends with.
    pub last_line: Line,
    /// Whether the departments have done all that they can, so that the next run starts its counts afresh.
    pub is_done: bool,
}

pub fn item_name(item: &RunItem) -> String {
    format!("run:{}", item.number)
}

/// What is true now, and is said once.
pub fn standing_lines(
    call: &Call,
    snapshot: &Snapshot,
    agenda: &Agenda,
    seats: &Seats,
    records: &RunRecords,
) -> Vec<Line> {
    let asks = records.open_items().map(|item| Line::Asks {
        item: item_name(item),
        department: item.department.clone(),
        task_id: item.task.filter(|id| id.as_str() != item.department),
        question: item_line(item, snapshot.layer.lang),
    });
    let mut lines = Vec::from_iter(asks);
    let is_to_answer = |it: &&Attention| {
        [Matter::Question, Matter::Consent, Matter::Trial, Matter::CheckApproval].contains(&it.matter)
    };
    for it in agenda.of(Who::User).filter(is_to_answer).take(NAMED) {
        let item = it.item().map(|item| item.to_string()).unwrap_or_default();
        lines.push(Line::NeedsUser { item, what: status(it, snapshot.layer.lang) });
    }
    let opened = seats.left_alone.iter().map(|name| (name, "it has work, but its session is one that a person opened"));
    let elsewhere = seats.elsewhere.iter().map(|name| (name, "it has work, but another machine holds it"));
    for (name, why) in opened.chain(elsewhere) {
        let is_its = |it: &Attention| match it.who {
            Who::Department(department) => department == name,
            Who::Executor(id) => id.as_str() == name,
            Who::User => false,
        };
        lines.extend(agenda.matters.iter().any(is_its).then(|| Line::LeftAlone { department: name.clone(), why }));
    }
    lines.extend(match &snapshot.dispatch {
        Ok(dispatch) => dispatch.is_frozen().then_some(Line::Frozen),
        Err(error) => Some(Line::Warning { message: error.message.clone() }),
    });
    lines.extend(call.take_warnings().into_iter().map(|message| Line::Warning { message }));
    lines
}

/// How a run with no turn under way would end, unless it is waiting to try again.
pub fn rest(snapshot: &Snapshot, schedule: &Schedule, records: &RunRecords) -> Option<Rest> {
    let waits = |wanted: Doing| schedule.waiting.values().any(|(doing, _)| *doing == wanted);
    if waits(Doing::Sleeping) || waits(Doing::Retrying) {
        return None;
    }
    let mut reasons = Vec::new();
    if waits(Doing::Stopped) {
        let holds = records.open_items().filter(|item| !matches!(item.question, Question::Shift { .. }));
        reasons.extend(holds.map(|item| {
            let task = item.task.map(|id| id.to_string()).filter(|id| *id != item.department);
            let names = [Some(item_name(item)), Some(item.department.clone()).filter(|it| !it.is_empty()), task];
            format!("{} ({})", item_line(item, snapshot.layer.lang), text::list(names.into_iter().flatten()))
        }));
    }
    if waits(Doing::Offline) {
        reasons.push("a department that no machine holds cannot be taken while the sync fails".to_owned());
    }
    // What cannot be read may be work.
    reasons.extend(snapshot.dispatch.as_ref().err().map(|error| error.message.clone()));
    reasons.extend((!snapshot.tasks().damaged.is_empty()).then(|| "a task is damaged (agent-team doctor)".to_owned()));
    if !reasons.is_empty() {
        return Some(Rest { last_line: Line::Stopped { reason: text::some_of(&reasons, "; ") }, is_done: false });
    }
    let is_frozen = snapshot.dispatch.as_ref().is_ok_and(|dispatch| dispatch.is_frozen());
    Some(Rest { last_line: Line::Idle, is_done: !is_frozen })
}
