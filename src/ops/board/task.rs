//! A task's page.

use super::groups::{self, labelled};
use super::{ListPart, events_or_warning};
use crate::model::task::{Review, Summary, no_report};
use crate::model::{front_matter, paths};
use crate::ops::log::{self, Logged};
use crate::ops::prelude::*;
use crate::ops::status::{Entry, StatusSurvey};
use crate::ops::task::TaskDetails;
use crate::store::project_files;
use crate::views::board::{HistoryRow, StageMark, history, lifecycle};
use crate::views::status::{Item, ItemFlag, Tone};

/// How much of a report is shown, in bytes.
const REPORT: usize = 64 << 10;
/// How many reports, and how many related tasks or events of each kind, are shown.
const REPORTS: usize = 3;
const RELATED: usize = 50;

#[derive(Debug, Serialize)]
pub struct TaskPage<'a> {
    #[serde(flatten)]
    shown: &'a TaskDetails,
    head: Item,
    asks: Vec<Item>,
    lead: &'a str,
    lifecycle: Vec<StageMark>,
    /// What an outsourced task's session was told, if that is not the task's own brief.
    outsourced_brief: Option<&'a str>,
    history: Vec<HistoryRow<'a>>,
    relations: Vec<Relation>,
    reports: Vec<Report>,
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

#[derive(Debug, Serialize)]
struct Report {
    path: String,
    /// The front matter, as it is written.
    header: String,
    /// `None` if the file cannot be read.
    body: Option<String>,
    bytes_left_out: usize,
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
    let reports = reports(survey, shown);
    let is_unopened = |report: &&str| *report != no_report(lang) && reports.iter().all(|read| read.path != *report);
    let outsourced_brief = task.temporary_executor.as_ref().map(|executor| executor.current_brief.as_str());
    TaskPage {
        head: labelled(survey, &summary),
        asks: asks.map(|entry| survey.item(entry.clone())).collect(),
        lead: survey.snapshot.team.lead().0,
        lifecycle: summary.temporary.as_ref().map(|outsourced| lifecycle(lang, outsourced)).unwrap_or_default(),
        outsourced_brief: outsourced_brief.filter(|brief| *brief != task.details),
        history: history(lang, &task.history),
        relations: relations(survey, shown, &summary),
        unopened_report: Some(task.report.as_str()).filter(is_unopened),
        reports,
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
    let verdict = |review: &Review| Some(Tone::from(review.state).flag(review.state.label(lang)));
    let subject = summary.reviews.map(|(id, _)| id);
    let waits = shown.waits_for.iter().map(|other| other.dependency).filter(|other| Some(other.task_id) != subject);
    let waits = waits.map(|other| (other.task_id, Some(Tone::from(other.progress).flag(other.progress.label(lang)))));
    let mut relations = vec![
        relation("前置任务", "Waits for", waits.collect()),
        relation("后续任务", "Unblocks", plain(&shown.unblocks)),
        relation("审核对象", "Reviews", subject.into_iter().zip(shown.review.as_ref().map(verdict)).collect()),
        relation(
            "审核任务",
            "Reviewed by",
            shown.reviews.iter().map(|audit| (audit.task_id, verdict(audit))).collect(),
        ),
        relation("取代了", "Replaces", plain(summary.replaces.as_slice())),
        relation("被取代为", "Replaced by", plain(summary.replacement().as_slice())),
    ];
    relations.retain(|relation| relation.tasks.total > 0);
    relations
}

/// The task's report, and those of its artifacts that are reports. No other file is ever opened for a page.
fn reports(survey: &StatusSurvey<'_>, shown: &TaskDetails) -> Vec<Report> {
    let layer = &survey.snapshot.layer;
    let names = survey.lang.names();
    let folders = survey.snapshot.team.ordered().map(|(name, _)| names.of(name, names.reports));
    let folders: Vec<_> = folders.chain([names.conclusions.to_owned()]).map(|name| in_project(&name) + "/").collect();
    let task = &shown.task;
    let documents = task.artifacts.iter().filter(|path| **path != task.report && path.ends_with(".md"));
    let paths = [&task.report].into_iter().chain(documents).filter_map(|path| paths::relative(path).ok());
    let read = |path: String| {
        let Ok(Some(text)) = project_files::read(layer, &path) else {
            return Report { path, header: String::new(), body: None, bytes_left_out: 0 };
        };
        let kept = text::cut(&text, REPORT);
        let (header, body) = front_matter::split(&kept).unwrap_or(("", &kept));
        let bytes_left_out = text.len().saturating_sub(REPORT);
        Report { path, header: header.trim().to_owned(), body: Some(body.to_owned()), bytes_left_out }
    };
    paths.filter(|path| folders.iter().any(|folder| path.starts_with(folder))).take(REPORTS).map(read).collect()
}
