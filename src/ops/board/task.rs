//! A task's page.

use super::asks::AskCard;
use super::forms::{self, Form};
use super::groups::{self, labelled};
use super::reports::{self, FailedAudit, Report};
use super::{ListPart, events_or_warning};
use crate::model::task::{CheckRun, Decision, Review, ReviewState, Summary, no_report};
use crate::ops::log::{self, Logged};
use crate::ops::prelude::*;
use crate::ops::status::{Entry, StatusSurvey};
use crate::ops::task::TaskDetails;
use crate::views::board::{HistoryRow, StageMark, history, lifecycle};
use crate::views::status::{Item, ItemFlag, Tone};

/// How many related tasks or events of each kind are shown.
const RELATED: usize = 50;

#[derive(Debug, Serialize)]
pub struct TaskPage<'a> {
    #[serde(flatten)]
    shown: &'a TaskDetails,
    head: Item,
    asks: Vec<AskCard>,
    unasked: Vec<Form>,
    /// What its turns under `run` have used.
    spent: Option<[String; 3]>,
    /// Why it was sent back, until the next result is in.
    sent_back: Option<&'a str>,
    lifecycle: Vec<StageMark>,
    /// Each check of the task, with its latest run.
    checks: Vec<(&'a str, Option<&'a CheckRun>)>,
    /// What an outsourced task's session was told, if that is not the task's own brief.
    outsourced_brief: Option<&'a str>,
    history: Vec<HistoryRow<'a>>,
    relations: Vec<Relation>,
    reports: Vec<Report>,
    /// The reports of each earlier round, in the order of the rounds.
    earlier_reports: Vec<Vec<Report>>,
    failed_audits: Vec<FailedAudit>,
    /// A report that is a sentence, or a file that the board does not open.
    unopened_report: Option<&'a str>,
    events: ListPart<&'a Logged>,
}

#[derive(Debug, Serialize)]
struct Relation {
    heading: &'static str,
    #[serde(flatten)]
    tasks: ListPart<Link>,
}

#[derive(Debug, Serialize)]
struct Link {
    task_id: TaskId,
    title: String,
    flag: Option<ItemFlag>,
}

/// The events about one task, or about all, oldest first.
pub fn events(call: &Call, task: Option<TaskId>) -> Vec<Logged> {
    let request = log::List { task_id: task.map(|id| id.to_string()), limit: Some(usize::MAX), ..log::List::default() };
    events_or_warning(call, log::list(call, request).map(|found| found.events))
}

/// `asks` is all that waits on the user, and `events` are this task's, oldest first.
pub fn page<'a>(
    survey: &StatusSurvey<'a>,
    shown: &'a TaskDetails,
    asks: &[Entry<'_>],
    events: &'a [Logged],
) -> TaskPage<'a> {
    let task = &shown.task;
    let lang = survey.lang;
    let summary = survey.tasks.get(task.task_id).cloned().unwrap_or_else(|| task.summary());
    let asks = asks.iter().filter(|entry| entry.task_id() == Some(task.task_id));
    let reports = reports::of_result(survey, task);
    let is_unopened = |report: &&str| *report != no_report(lang) && reports.iter().all(|read| read.path != *report);
    let outsourced_brief = task.temporary_executor.as_ref().map(|executor| executor.current_brief.as_str());
    TaskPage {
        head: labelled(survey, &summary),
        asks: asks.map(|entry| AskCard::whole(survey, entry.clone())).collect(),
        unasked: forms::unasked(survey, task),
        spent: survey.run.records.costs.tasks.get(&task.task_id).map(|spent| crate::views::run::spent(spent, lang)),
        sent_back: task.last_rework().filter(|_| summary.is_unfinished()).map(|entry| entry.text.as_str()),
        checks: task
            .checks
            .iter()
            .map(|name| (name.as_str(), task.check_runs.iter().rfind(|run| run.name == *name)))
            .collect(),
        lifecycle: summary.temporary.as_ref().map(|outsourced| lifecycle(lang, outsourced)).unwrap_or_default(),
        outsourced_brief: outsourced_brief.filter(|brief| *brief != task.details),
        history: history(lang, &task.history),
        relations: relations(survey, shown, &summary),
        unopened_report: Some(task.report.as_str()).filter(is_unopened),
        reports,
        earlier_reports: reports::of_earlier_rounds(survey, task),
        failed_audits: reports::failed_audits(survey, task.task_id),
        events: ListPart { total: events.len(), items: events.iter().rev().take(RELATED).collect() },
        shown,
    }
}

fn relations(survey: &StatusSurvey<'_>, shown: &TaskDetails, summary: &Summary) -> Vec<Relation> {
    let lang = survey.lang;
    let link = |(task_id, flag): (TaskId, Option<ItemFlag>)| {
        let other = groups::summary(survey, task_id);
        let flag = flag.or_else(|| other.as_ref().map(|other| Tone::of(other).flag(other.label(lang))));
        Link { task_id, title: other.map_or_else(|| task_id.to_string(), |other| other.title), flag }
    };
    let relation = |zh, en, tasks: Vec<(TaskId, Option<ItemFlag>)>| Relation {
        heading: lang.pick(zh, en),
        tasks: ListPart { total: tasks.len(), items: tasks.into_iter().take(RELATED).map(link).collect() },
    };
    let plain = |ids: &[TaskId]| ids.iter().map(|id| (*id, None)).collect();
    let verdict = |review: &Review| Some(review_flag(review, lang));
    let subject = summary.reviews.map(|(id, _)| id);
    let waits = shown.waits_for.iter().map(|other| other.dependency).filter(|other| Some(other.task_id) != subject);
    let waits = waits.map(|other| (other.task_id, Some(Tone::from(other.progress).flag(other.progress.label(lang)))));
    let mut relations = vec![
        relation("前置任务", "Waits for", waits.collect()),
        relation("后续任务", "Unblocks", plain(&shown.unblocks)),
        relation("审核对象", "Audits", subject.into_iter().zip(shown.review.as_ref().map(verdict)).collect()),
        relation("审核任务", "Audited by", shown.reviews.iter().map(|audit| (audit.task_id, verdict(audit))).collect()),
        relation("取代了", "Replaces", plain(summary.replaces.as_slice())),
        relation("被取代为", "Replaced by", plain(summary.replacement().as_slice())),
    ];
    relations.retain(|relation| relation.tasks.total > 0);
    relations
}

/// A failure is still called one when the work has moved on, so that it is not taken for an old pass.
fn review_flag(review: &Review, lang: Lang) -> ItemFlag {
    let round = review.round;
    match (review.state, review.decision) {
        (ReviewState::OutOfDate, Some(Decision::Fail)) => {
            Tone::Bad.flag(lang.pick(format!("第 {round} 轮审核不通过"), format!("failed round {round}")))
        }
        (state, _) => Tone::from(state).flag(state.label(lang)),
    }
}
