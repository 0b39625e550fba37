//! One task in full.

use std::fmt::Write;

use super::arguments::TaskArg;
use super::list::Row;
use crate::model::attention::attention;
use crate::model::task::{Dependency, Progress, Review, Task};
use crate::ops::prelude::*;
use crate::ops::review::report_changed;
use crate::store::project_files;
use crate::views::attention::commands;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Show {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
}

#[derive(Debug, Serialize)]
pub struct TaskDetails {
    pub task: Task,
    pub label: &'static str,
    pub path: String,
    pub round: u32,
    /// For a finished audit: `pass`, `fail` or `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<&'static str>,
    /// For an audit of another task: whether its verdict still holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// The audits of this task.
    pub reviews: Vec<Review>,
    pub waits_for: Vec<Predecessor>,
    pub unblocks: Vec<TaskId>,
    pub missing_artifacts: Vec<String>,
    pub report_changed: bool,
    pub next: Vec<String>,
    #[serde(skip)]
    headline: String,
}

#[derive(Debug, Serialize)]
pub struct Predecessor {
    #[serde(flatten)]
    pub dependency: Dependency,
    pub title: String,
    /// What it delivered, once it has.
    pub artifacts: Vec<String>,
}

pub fn show(call: &Call, request: Show) -> Result<TaskDetails> {
    let mut snapshot = Snapshot::take(call, Check::OpenTasks)?;
    let id = snapshot.index.resolve(request.task.given())?;
    TaskDetails::of(&mut snapshot, id)
}

impl TaskDetails {
    pub fn of(snapshot: &mut Snapshot, id: TaskId) -> Result<Self> {
        let task = snapshot.index.read(id)?;
        let row = Row::new(snapshot.tasks().known()[&id].clone(), snapshot.layer.lang);
        let subject = row.task.reviews.map(|(id, _)| id);
        row.task.dependencies().chain(subject).for_each(|other| snapshot.index.include(other));
        // Long after a task and its audit were closed its files have moved on, which says nothing about the verdict.
        snapshot.check_passes(|work| {
            [Some(id), subject].contains(&Some(work.task_id)) && (work.is_current() || row.task.is_current())
        });
        let (state, Snapshot { layer, index, .. }) = (snapshot.state(), &*snapshot);
        let tasks = state.tasks;
        let waits_for = tasks.waits_for(&row.task).into_iter().map(|dependency| {
            let delivered =
                (dependency.progress == Progress::Met).then(|| index.files().read(dependency.task_id)?.ok()).flatten();
            Predecessor {
                dependency,
                title: tasks.get(dependency.task_id).map(|other| other.title.clone()).unwrap_or_default(),
                artifacts: delivered
                    .map(|other| [other.artifacts, other.external_artifacts].concat())
                    .unwrap_or_default(),
            }
        });
        Ok(Self {
            headline: row.line(),
            round: row.task.round,
            verdict: row.task.verdict_word(),
            review: row.task.reviews.map(|_| tasks.review(&row.task, state.outdated)),
            reviews: tasks.audits_of(id).map(|audit| tasks.review(audit, state.outdated)).collect(),
            waits_for: waits_for.collect(),
            unblocks: tasks.dependents(id).map(|other| other.task_id).filter(|other| *other != id).collect(),
            missing_artifacts: project_files::missing(layer, &task.delivered_in, &task.artifacts)
                .into_iter()
                .map(str::to_owned)
                .collect(),
            report_changed: report_changed(layer, &task),
            next: if row.task.is_current() || tasks.is_objected_to(&row.task) {
                commands(&attention(&state).next_steps(id), tasks)
            } else {
                Vec::new()
            },
            label: row.label,
            path: row.path,
            task,
        })
    }
}

/// `key: value` lines under the record's own keys. Users' text is indented, so it cannot pose as a key.
struct Sheet(String);

impl Sheet {
    fn put(&mut self, key: &str, value: impl ToString) {
        let value = value.to_string();
        if !value.is_empty() {
            let _ = write!(self.0, "\n{key}: {}", text::printable(&value).replace('\n', "\n    "));
        }
    }

    fn list<T: ToString>(&mut self, key: &str, items: impl IntoIterator<Item = T>) {
        for (at, item) in items.into_iter().enumerate() {
            let heading = if at == 0 { format!("\n{key}:") } else { String::new() };
            let _ = write!(self.0, "{heading}\n  - {}", text::printable(&item.to_string()).replace('\n', "\n    "));
        }
    }
}

impl Outcome for TaskDetails {
    fn text(&self) -> String {
        let mut sheet = Sheet(self.headline.clone());
        self.brief(&mut sheet);
        self.state(&mut sheet);
        self.result(&mut sheet);
        self.past(&mut sheet);
        sheet.list("next", &self.next);
        sheet.0
    }
}

impl TaskDetails {
    fn brief(&self, sheet: &mut Sheet) {
        let task = &self.task;
        sheet.put("from_department", &task.from_department);
        sheet.put("node", if task.node == task.title { "" } else { &task.node });
        sheet.put("details", &task.details);
        sheet.put("acceptance_exit", &task.acceptance_exit);
        sheet.list("failure_paths", &task.failure_paths);
        sheet.put("confirmation", &task.confirmation);
        sheet.list("pointers", &task.pointers);
        sheet.list("write_paths", task.impact_declaration.iter().flat_map(|impact| &impact.write_paths));
    }

    fn state(&self, sheet: &mut Sheet) {
        let task = &self.task;
        sheet.put(
            "execution_state",
            format_args!("{} (round {}, updated {})", task.execution_state, self.round, task.updated_at),
        );
        sheet.put("domain_stage", &task.domain_stage);
        sheet.put("authorization_state", task.authorization_state);
        sheet.put("authorization_evidence", &task.authorization_evidence);
        task.priority.inspect(|priority| sheet.put("priority", priority));
        sheet.put("claimed_by", &task.claimed_by);
        sheet.put("block_reason", &task.block_reason);
        if let Some(question) = &task.question {
            sheet.put("question_for", &question.to);
            sheet.put("answer", &question.answer);
        }
        if let Some(closed) = &task.resolution {
            let by = closed.replacement_task_id.map(|id| format!(" by {id}")).unwrap_or_default();
            sheet.put("resolution", format_args!("{}{by}: {} ({})", closed.state, closed.reason, closed.evidence));
        }
        sheet.list(
            "waits_for",
            self.waits_for.iter().map(|other| {
                let artifacts: String = other.artifacts.iter().map(|path| format!("\n{path}")).collect();
                format!("{} {}{artifacts}", other.dependency.describe(Lang::En), other.title)
            }),
        );
        sheet.list("unblocks", &self.unblocks);
    }

    fn result(&self, sheet: &mut Sheet) {
        let task = &self.task;
        let gone = |path: &String| {
            if self.missing_artifacts.contains(path) { format!("{path} (missing)") } else { path.clone() }
        };
        sheet.list("artifacts", task.artifacts.iter().map(gone).chain(task.external_artifacts.iter().cloned()));
        sheet.list("verified", &task.verified);
        sheet.list("unverified", &task.unverified);
        sheet.put("mistake_check", &task.mistake_check);
        sheet.put(
            "report",
            format_args!("{}{}", task.report, if self.report_changed { " (changed since)" } else { "" }),
        );
        sheet.list("event_receipts", &task.event_receipts);
        sheet.put("verdict", self.verdict.unwrap_or_default());
        if let Some((review, subject)) = self.review.as_ref().zip(task.reviews.as_ref()) {
            sheet.put(
                "reviews",
                format_args!("{} round {}: {}", subject.task_id, review.round, review.state.label(Lang::En)),
            );
        }
        let audits = self.reviews.iter().map(|audit| {
            format!("{} {} round {}: {}", audit.task_id, audit.department, audit.round, audit.state.label(Lang::En))
        });
        sheet.list("reviewed_by", audits);
        task.trial.as_ref().inspect(|trial| sheet.put("trial", format_args!("{}: {}", trial.state, trial.evidence)));
        sheet.put("rejection", &task.rejection);
        sheet.put("delivered_in", &task.delivered_in);
        sheet.put("acknowledged_by", &task.acknowledged_by);
    }

    fn past(&self, sheet: &mut Sheet) {
        let rounds = self.task.earlier_rounds.iter().map(|round| {
            let artifacts = text::list(round.artifacts.iter().chain(&round.external_artifacts));
            let (verified, unverified) = (round.verified.join("; "), round.unverified.join("; "));
            format!(
                "round {} sent back: {}\nartifacts: {artifacts}\nverified: {verified}\nunverified: {unverified}",
                round.round, round.reason
            )
        });
        sheet.list("earlier_rounds", rounds);
        let events = self.task.history.iter().map(|event| {
            let mut line = format!("{} {} {}", event.at, event.action, event.author()).trim_end().to_owned();
            if !event.text.is_empty() {
                line = format!("{line}: {}", event.text);
            }
            line.extend(event.artifacts.iter().map(|path| format!("\nartifact: {path}")));
            line.extend(event.previous.iter().map(|(key, value)| format!("\n{key} was: {value}")));
            line
        });
        sheet.list("history", events);
    }
}
