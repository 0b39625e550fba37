//! The reports that a task's page shows. No other file is ever opened for a page.

use crate::model::task::{Failure, Task, Verdict};
use crate::model::{front_matter, ids, paths};
use crate::ops::prelude::*;
use crate::ops::status::StatusSurvey;
use crate::store::project_files;

/// How much of a report is shown, in bytes.
const REPORT: usize = 64 << 10;
/// How many reports of one round are shown.
const REPORTS: usize = 3;
/// How many of the latest rounds, and of the latest failed audits, are shown with their reports.
const ROUNDS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Report {
    pub path: String,
    /// The front matter, as it is written.
    header: String,
    /// `None` if the file cannot be read.
    body: Option<String>,
    bytes_left_out: usize,
    /// Whether a verdict came from it, and it has been changed since.
    is_changed: bool,
}

/// An audit that failed the task, in this round or an earlier one.
#[derive(Debug, Serialize)]
pub struct FailedAudit {
    task_id: TaskId,
    title: String,
    department: String,
    work_round: u32,
    stands: bool,
    reports: Vec<Report>,
}

/// The reports of a task's present round.
pub fn of_result(survey: &StatusSurvey<'_>, task: &Task) -> Vec<Report> {
    read_all(survey, &task.report, &task.artifacts, task.verdict.as_ref())
}

/// The reports of each round that was sent back, oldest first.
pub fn of_earlier_rounds(survey: &StatusSurvey<'_>, task: &Task) -> Vec<Vec<Report>> {
    let too_old = task.earlier_rounds.len().saturating_sub(ROUNDS);
    let mut rounds: Vec<_> = (0..too_old).map(|_| Vec::new()).collect();
    for round in &task.earlier_rounds[too_old..] {
        rounds.push(read_all(survey, &round.report, &round.artifacts, round.verdict.as_ref()));
    }
    rounds
}

/// The audits that have failed `work`, the latest round first.
pub fn failed_audits(survey: &StatusSurvey<'_>, work: TaskId) -> Vec<FailedAudit> {
    let tasks = survey.tasks;
    let failures = tasks.audits_of(work).flat_map(|audit| &audit.failures);
    let mut failures: Vec<_> = failures.filter(|failure| failure.work == work).collect();
    failures.sort_by_key(|failure| (failure.work_round, failure.audit_round));
    let describe = |failure: &Failure| {
        let audit = survey.snapshot.index.files().read(failure.audit)?.ok()?;
        let reports = match audit.earlier_rounds.iter().find(|round| round.round == failure.audit_round) {
            Some(round) => read_all(survey, &round.report, &[], round.verdict.as_ref()),
            None => read_all(survey, &audit.report, &[], audit.verdict.as_ref()),
        };
        Some(FailedAudit {
            task_id: failure.audit,
            title: audit.title,
            department: failure.department.clone(),
            work_round: failure.work_round,
            stands: tasks.objections(tasks.get(work)?).any(|standing| standing == failure),
            reports,
        })
    };
    failures.into_iter().rev().take(ROUNDS).filter_map(describe).collect()
}

/// A round's report, and those of its artifacts that are reports.
fn read_all(survey: &StatusSurvey<'_>, report: &str, artifacts: &[String], verdict: Option<&Verdict>) -> Vec<Report> {
    let names = survey.lang.names();
    let folders = survey.snapshot.team.ordered().map(|(name, _)| names.of(name, names.reports));
    let folders: Vec<_> = folders.chain([names.conclusions.to_owned()]).map(|name| in_project(&name) + "/").collect();
    let documents = artifacts.iter().map(String::as_str).filter(|path| *path != report && path.ends_with(".md"));
    let paths = [report].into_iter().chain(documents).filter_map(|path| paths::relative(path).ok());
    let shown = paths.filter(|path| folders.iter().any(|folder| path.starts_with(folder))).take(REPORTS);
    let digest = verdict.map_or("", |verdict| &verdict.report_sha256);
    shown.map(|path| read(&survey.snapshot.layer, &path, if path == report { digest } else { "" })).collect()
}

/// `digest` is that of the text from which a verdict came, or empty.
fn read(layer: &Layer, path: &str, digest: &str) -> Report {
    let path = path.to_owned();
    let Ok(Some(text)) = project_files::read(layer, &path) else {
        return Report { path, header: String::new(), body: None, bytes_left_out: 0, is_changed: false };
    };
    let kept = text::cut(&text, REPORT);
    let (header, body) = front_matter::split(&kept).unwrap_or(("", &kept));
    Report {
        path,
        header: header.trim().to_owned(),
        body: Some(body.to_owned()),
        bytes_left_out: text.len().saturating_sub(REPORT),
        is_changed: !digest.is_empty() && ids::text_digest(&text) != digest,
    }
}
