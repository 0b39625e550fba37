//! Gathering what a claim, an acknowledgement and a rework tell their caller. A file that cannot be read is left out:
//! the command itself has succeeded.

use crate::model::front_matter;
use crate::model::mistakes::Mistake;
use crate::model::task::{AuditReport, Summary, Task};
use crate::ops::mistake;
use crate::ops::prelude::*;
use crate::ops::review::report_summary;
use crate::store::project_files;
use crate::views::attention::{task_command, task_flags};
use crate::views::briefing::{Briefing, Finding};

/// The guidance for the step that made `task` what it is, so that a retry gets the same.
pub(super) fn after_step(change: &mut Change, task: &Task) -> String {
    let is = |action| task.last_command().is_some_and(|last| last.is(action));
    if !task.is_result_of(&change.request) {
        String::new()
    } else if is(Action::Claim) || is(Action::Resume) {
        to_start(change, task)
    } else if is(Action::Ack) || is(Action::Heard) {
        of_result(change, task)
    } else if is(Action::Rework) {
        of_rework(change, task)
    } else {
        String::new()
    }
}

/// All that is needed to start on a task that has just been claimed or resumed, and to end it.
fn to_start(change: &mut Change, task: &Task) -> String {
    let mut briefing = Briefing::new(change.layer.lang);
    briefing.add_brief(task, &inputs(change, task));
    let work = task.reviews.as_ref().and_then(|subject| read(change, subject.task_id));
    if let Some(work) = &work {
        briefing.add_work_to_judge(task, work);
    }
    briefing.add_failing_reports(&failing_reports(change, work.as_ref().unwrap_or(task).task_id));

    // The lead's mistakes concern the whole project, as do those of no department.
    let departments =
        [task.department.as_str(), change.team.lead().0, work.as_ref().map_or("", |work| &work.department)];
    let applies = |mistake: &&Mistake| {
        change.team.find(&mistake.department).map_or(true, |(name, _)| departments.contains(&name))
    };
    match mistake::read(&change.layer) {
        Ok(all) => briefing.add_mistakes(&Vec::from_iter(all.iter().filter(applies)), all.len()),
        Err(error) => change.call.warn("MISTAKES_UNREAD", error),
    }

    let id = task.task_id;
    let summary = task.summary();
    let step = |action: Action| task_command(id, &format!("{action} {}", task_flags(action, &summary)));
    let findings =
        if task.is_audit() { "IF_IT_FAILS | add --findings TEXT: what is wrong, and how to see it\n" } else { "" };
    format!(
        "{}NEXT | {}\n{findings}IF_UNSURE | {}\nIF_STUCK | {}",
        briefing.render(&task_command(id, "show")),
        step(Action::Complete),
        step(Action::Wait),
        step(Action::Block)
    )
}

/// What the lead has just acknowledged: the result and each verdict on it, or the answer to a question.
fn of_result(change: &mut Change, task: &Task) -> String {
    let mut briefing = Briefing::new(change.layer.lang);
    let of_round = |audit: &&Summary| audit.verdict.is_some() && audit.reviews == Some((task.task_id, task.round()));
    let audits = change.tasks().audits_of(task.task_id).filter(of_round).map(|audit| audit.task_id);
    let mut audits: Vec<_> = Vec::from_iter(audits).into_iter().filter_map(|id| read(change, id)).collect();
    if task.question_only {
        briefing.add_answer(task);
    } else if task.is_audit() {
        audits.push(task.clone());
    } else {
        briefing.add_result(task);
    }
    for audit in &audits {
        briefing.add_verdict(audit, &report_summary(&change.layer, audit).unwrap_or_default());
    }
    briefing.render(&task_command(task.task_id, "show"))
}

/// The findings for which the lead has just sent a task back.
fn of_rework(change: &mut Change, task: &Task) -> String {
    let mut briefing = Briefing::new(change.layer.lang);
    briefing.add_failing_reports(&failing_reports(change, task.task_id));
    briefing.render(&task_command(task.task_id, "show"))
}

fn read(change: &mut Change, id: TaskId) -> Option<Task> {
    change.record(id).ok().cloned()
}

/// What the tasks that this one waited for came to: their artifacts, or the user's answer.
fn inputs(change: &mut Change, task: &Task) -> Vec<String> {
    let ids = Vec::from_iter(task.after.iter().map(|id| change.tasks().successor(*id)));
    ids.into_iter().filter_map(|id| read(change, id)).flat_map(|other| other.outputs()).collect()
}

/// The reports of the failures that stand against `work`, newest first.
fn failing_reports(change: &mut Change, work: TaskId) -> Vec<Finding> {
    let tasks = change.tasks();
    let failures = Vec::from_iter(tasks.get(work).into_iter().flat_map(|work| tasks.objections(work)).cloned());
    let mut findings = Vec::new();
    for failure in failures.iter().rev() {
        let Some(audit) = read(change, failure.audit) else { continue };
        let sent_back = audit.earlier_rounds.iter().find(|round| round.round == failure.audit_round);
        let path = sent_back.map_or(&audit.report, |round| &round.report).clone();
        let text = project_files::read(&change.layer, &path).ok().flatten().unwrap_or_default();
        let summary = AuditReport::parse(&text).ok().and_then(|report| report.summary).unwrap_or_default();
        let body = front_matter::split(&text).map_or(text.as_str(), |(_, body)| body);
        let body = text::from_markdown(body);
        let report = if body.contains(&summary) { body.into_owned() } else { format!("{summary}\n{body}") };
        findings.push(Finding { path, report });
    }
    findings
}
