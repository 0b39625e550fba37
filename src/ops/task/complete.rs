//! Handing in a result.

use std::borrow::Cow;

use super::arguments::{OnOwnTask, Target};
use super::origin;
use super::run::{TaskChanged, begin, run};
use super::verdict::{VerdictArgs, read_report, report_among, write_report};
use crate::model::lang::{LOCKS, TASKS};
use crate::model::paths;
use crate::model::rules::TaskCommand;
use crate::model::task::{Delivery, State, Task, no_report};
use crate::ops::check::CompletionGate;
use crate::ops::prelude::*;
use crate::ops::review::report_changed;
use crate::store::{Kind, project_files};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Complete {
    /// A file or folder that was delivered, from the project's root (repeatable)
    #[arg(long = "artifact", value_name = "PATH")]
    #[serde(default)]
    pub artifacts: Vec<String>,
    /// An http or https address that was delivered (repeatable)
    #[arg(long = "external-artifact", value_name = "URL")]
    #[serde(default)]
    pub external_artifacts: Vec<String>,
    /// What was checked (repeatable)
    #[arg(long, value_name = "TEXT", required = true)]
    pub verified: Vec<String>,
    /// What was not checked, or `none` (repeatable)
    #[arg(long, value_name = "TEXT", required = true)]
    pub unverified: Vec<String>,
    /// Whether the work repeats any known mistake, such as `clear`; `mistake list` shows them
    #[arg(long, value_name = "TEXT")]
    pub mistake_check: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub verdict: VerdictArgs,
    /// A report that you wrote yourself
    #[arg(long, value_name = "PATH")]
    pub report: Option<String>,
    /// The id or receipt of a logged event (repeatable)
    #[arg(long = "event-receipt", value_name = "TEXT")]
    #[serde(default)]
    pub event_receipts: Vec<String>,
    /// The revision that was worked to; needed if the brief changed during the work
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
}

pub fn complete(call: &Call, request: OnOwnTask<Complete>) -> Result<TaskChanged> {
    CompletionGate::around(call, &request.actor, |gate| hand_in(call, &request, gate))
}

fn hand_in(call: &Call, request: &OnOwnTask<Complete>, gate: &mut CompletionGate) -> Result<TaskChanged> {
    let mut change = begin(call, Action::Complete, &request.actor, request)?;
    let mut origin = None;
    if change.sharing.is_some() {
        // The artifacts are hashed without the lock.
        let layer = change.layer.clone();
        drop(change);
        origin = origin::of_result(&layer, &request.flags.artifacts, request.flags.report.as_ref());
        change = begin(call, Action::Complete, &request.actor, request)?;
    }
    let task = request.task.find(&mut change)?;
    gate.watch(&mut change, &task);
    // The same arguments would pass for a retry, and the verdict in a changed report would then be ignored.
    if task.is_result_of(&change.request) && report_changed(&change.layer, &task) {
        return Err(Error::new(
            Code::WrongState,
            format!("{} is completed, and its report has changed since", task.task_id),
        )
        .hint("for a new verdict the lead sends the audit back: ")
        .and_command(format!("task rework {} --reason TEXT", task.task_id)));
    }
    run(change, &request.task, |change, task| {
        let revision = request.flags.expected_revision;
        let delivery = delivery(change, task, &request.flags).map_err(|fault| {
            // A wrong state is reported instead of faults in the flags. A changed brief is reported together with them.
            let state = task.require_state(Action::Complete, &[State::Claimed]);
            state.map_or_else(Error::from, |()| {
                task.require_brief_seen(revision).err().into_iter().map(Error::from).fold(fault, Error::and)
            })
        })?;
        origin.as_ref().inspect(|origin| origin::warn_if_awaited(call, &change.state(), task, origin));
        Ok(TaskCommand::Complete { delivery: Delivery { origin, ..delivery }, revision })
    })
}

fn delivery(change: &mut Change, task: &Task, given: &Complete) -> Result<Delivery> {
    let mut faults = Faults::default();
    faults.require(!given.verified.is_empty() && !given.unverified.is_empty(), "give both --verified and --unverified");
    let mut delivery = Delivery {
        artifacts: faults.take(artifacts(&change.layer, &given.artifacts)),
        external_artifacts: faults
            .each(&given.external_artifacts, |url| paths::web_address("--external-artifact", url)),
        verified: faults.take(text::lines("--verified", &given.verified, 2000)),
        unverified: faults.take(text::lines("--unverified", &given.unverified, 2000)),
        mistake_check: faults.take(text::line("--mistake-check", &given.mistake_check, 2000)),
        event_receipts: faults.take(text::lines("--event-receipt", &given.event_receipts, 1000)),
        delivered_in: project_files::delivered_in(&change.layer, &given.artifacts),
        ..Delivery::default()
    };
    let report_file =
        given.report.as_deref().and_then(|it| project_files::existing(&change.layer, "--report", it).ok());
    if task.execution_state == State::Claimed {
        delivery.artifacts.iter().chain(&report_file).try_for_each(|path| remove_credentials(change, path))?;
    }
    if task.is_audit() {
        faults.keep(add_verdict(change, task, given, &mut delivery));
    } else {
        let is_plain = given.verdict == VerdictArgs::default();
        faults.require(is_plain, "--verdict, --summary and --findings are for an audit, and this task is none");
        delivery.report = faults.take(work_report(&change.layer, given.report.as_deref()));
        if given.artifacts.is_empty() && given.external_artifacts.is_empty() {
            // The report is then the whole result.
            faults.require(report_file.is_some(), "give at least one --artifact or --external-artifact");
            delivery.artifacts = faults.take(artifacts(&change.layer, report_file.as_slice()));
            delivery.delivered_in = project_files::delivered_in(&change.layer, given.report.as_slice());
        }
    }
    faults.finish().map(|()| delivery)
}

/// Gives an audit's delivery its report, which is one of its artifacts however it was named.
fn add_verdict(change: &mut Change, audit: &Task, given: &Complete, delivery: &mut Delivery) -> Result<()> {
    let among_artifacts = report_among(&change.layer, audit, &delivery.artifacts);
    let (report, verdict) =
        match given.report.as_deref().or(among_artifacts.filter(|_| given.verdict.summary.is_none())) {
            Some(report) => read_report(change, audit, report, &given.verdict)?,
            None => write_report(change, audit, &given.verdict, delivery)?,
        };
    if !delivery.artifacts.contains(&report) {
        delivery.artifacts.push(report.clone());
    }
    delivery.report = report;
    delivery.verdict = Some(verdict);
    Ok(())
}

/// A report in the layer is text that the command is given. It loses its credentials before it is hashed or copied.
fn remove_credentials(change: &mut Change, delivered: &str) -> Result<()> {
    let Some(within) = delivered.strip_prefix(&in_project("")).and_then(|path| paths::relative(path).ok()) else {
        return Ok(());
    };
    let Ok(top) = change.layer.path(&within) else { return Ok(()) };
    for entry in walkdir::WalkDir::new(top).into_iter().flatten() {
        let file = entry.path().strip_prefix(change.layer.folder()).unwrap_or(entry.path());
        let file = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        if Kind::of(&file, change.layer.lang) == Some(Kind::Report)
            && let Ok(Some(text)) = disk::read_text_as_saved(entry.path(), disk::RECORD_LIMIT)
            && let Cow::Owned(redacted) = change.call.without_credentials(&text)
        {
            change.stage_text(file, redacted);
            change.commit_records()?;
        }
    }
    Ok(())
}

pub(super) fn artifacts(layer: &Layer, given: &[String]) -> Result<Vec<String>> {
    let mut faults = Faults::default();
    let stored = faults.each(given, |given| {
        let path = project_files::existing(layer, "--artifact", given)?;
        let fault = match paths::relative(&path) {
            Err(_) => "must be something within the project, not all of it",
            Ok(_) if [TASKS, LOCKS].iter().any(|own| paths::within(&path, &in_project(own))) => {
                "is one of the tool's own records, which is no result"
            }
            Ok(_) => return Ok(path),
        };
        Err(Error::invalid(format!("--artifact {given:?} {fault}")))
    });
    faults.finish().map(|()| stored)
}

/// `--report` may be a sentence. If it looks like a path, the file has to exist.
fn work_report(layer: &Layer, given: Option<&str>) -> Result<String> {
    let report = text::line_or("--report", given, paths::LIMIT, no_report(layer.lang))?;
    let one_word = !report.contains([' ', ':', '：', '，']) || report.starts_with("docs/");
    let has_extension =
        [".md", ".txt", ".pdf", ".html", ".json", ".docx"].iter().any(|ending| report.ends_with(ending));
    if one_word && has_extension { project_files::existing(layer, "--report", &report) } else { Ok(report) }
}
