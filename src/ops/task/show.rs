//! One task in full.

use std::fmt::Write;

use super::arguments::OwnTaskArg;
use super::in_hand::meant_task;
use super::list::TaskRow;
use super::origin::missing_files;
use crate::model::attention::{Agenda, attention};
use crate::model::json;
use crate::model::task::{Decision, Dependency, Progress, Review, ReviewState, Task};
use crate::ops::prelude::*;
use crate::ops::review::{report_changed, report_summary};
use crate::store::project_files;
use crate::views::attention::commands;
use crate::views::holders::describe_origin;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Show {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: OwnTaskArg,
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
    /// For a finished audit: what it found, from its report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// For an audit of another task: whether its verdict still holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// The audits of this task.
    pub reviews: Vec<Review>,
    pub waits_for: Vec<Predecessor>,
    pub unblocks: Vec<TaskId>,
    pub missing_artifacts: Vec<String>,
    /// Why the files here are not those that another machine handed in, and how to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_here: Option<String>,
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
    let id = match request.task.given() {
        Some(given) => snapshot.index.resolve(given)?,
        None => meant_task(&snapshot.principal(call)?, &snapshot.team, snapshot.tasks())?,
    };
    TaskDetails::of(&mut snapshot, id)
}

impl TaskDetails {
    pub fn of(snapshot: &mut Snapshot, id: TaskId) -> Result<Self> {
        let task = Self::read(snapshot, id)?;
        Ok(Self::new(snapshot, task, &attention(&snapshot.state())))
    }

    /// Reads a task, and brings all that its details need into the snapshot.
    pub fn read(snapshot: &mut Snapshot, id: TaskId) -> Result<Task> {
        let task = snapshot.index.read(id)?;
        let summary = snapshot.tasks().known()[&id].clone();
        let subject = summary.reviews.map(|(id, _)| id);
        summary.dependencies().chain(subject).for_each(|other| snapshot.index.include(other));
        // Once a task and its audit are closed, later work may change the files. The verdict still holds.
        snapshot.check_passes(|work| {
            [Some(id), subject].contains(&Some(work.task_id)) && (work.is_current() || summary.is_current())
        });
        Ok(task)
    }

    /// `task` comes from [`Self::read`].
    pub fn new(snapshot: &Snapshot, task: Task, agenda: &Agenda) -> Self {
        let id = task.task_id;
        let row = TaskRow::new(*snapshot.tasks().known()[&id].clone(), snapshot.layer.lang);
        let state = snapshot.state();
        let Snapshot { layer, index, .. } = snapshot;
        let tasks = state.tasks;
        let waits_for = tasks.waits_for(&row.task).into_iter().map(|dependency| {
            let delivered =
                (dependency.progress == Progress::Met).then(|| index.files().read(dependency.task_id)?.ok()).flatten();
            Predecessor {
                dependency,
                title: tasks.get(dependency.task_id).map(|other| other.title.clone()).unwrap_or_default(),
                artifacts: delivered.map(|other| other.outputs()).unwrap_or_default(),
            }
        });
        Self {
            headline: row.line(),
            round: row.task.round,
            verdict: row.task.verdict_word(),
            summary: row.task.verdict_word().and_then(|_| report_summary(layer, &task)),
            review: row.task.reviews.map(|_| tasks.review(&row.task, state.outdated)),
            reviews: tasks.audits_of(id).map(|audit| tasks.review(audit, state.outdated)).collect(),
            waits_for: waits_for.collect(),
            unblocks: tasks.dependents(id).map(|other| other.task_id).filter(|other| *other != id).collect(),
            missing_artifacts: project_files::missing(layer, &task.delivered_in, &task.artifacts)
                .into_iter()
                .map(str::to_owned)
                .collect(),
            not_here: missing_files(layer, &task)
                .filter(|missing| missing.never_arrived() || row.task.is_open())
                .map(|missing| format!("{}; {}", missing.cause(), missing.remedy())),
            report_changed: report_changed(layer, &task),
            next: if row.task.is_current() || tasks.is_objected_to(&row.task) {
                commands(&agenda.next_steps(id), tasks)
            } else {
                Vec::new()
            },
            label: row.label,
            path: row.path,
            task,
        }
    }
}

/// `key: value` lines under the record's own keys. Users' text is indented, so it cannot pose as a key.
struct KeyValueText(String);

impl KeyValueText {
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

    /// As [`Self::list`], with only as many of the last items as fit in `room` bytes. `whole` says how to get all.
    fn newest(&mut self, key: &str, items: &[String], mut room: usize, whole: &str) {
        let mut kept = Vec::new();
        for item in items.iter().rev() {
            let indents = 5 + 4 * item.matches('\n').count();
            if item.len() + indents > room {
                let notice = format!("({} older entries are cut or left out; {whole})", items.len() - kept.len());
                kept.extend([text::cut(item, room.saturating_sub(indents).max(3)).into_owned(), notice]);
                break;
            }
            room -= item.len() + indents;
            kept.push(item.clone());
        }
        self.list(key, kept.iter().rev());
    }
}

impl Outcome for TaskDetails {
    fn text(&self) -> String {
        self.text_within(usize::MAX)
    }

    /// The brief, the state, the newest entries and the next steps are kept.
    fn text_within(&self, limit: usize) -> String {
        let mut out = KeyValueText(self.headline.clone());
        self.brief(&mut out);
        self.state(&mut out);
        self.result(&mut out);
        let mut next = KeyValueText(String::new());
        next.list("next", &self.next);
        let whole = format!("for the whole, run in a shell: agent-team task show {}", self.task.task_id);
        let room = limit.saturating_sub(next.0.len() + 4 * whole.len());
        if out.0.len() > room / 4 * 3 {
            out.0 = format!("{} ({whole})", text::cut(&out.0, room / 4 * 3));
        }
        let rounds = self.rounds();
        out.newest("earlier_rounds", &rounds, (room - out.0.len().min(room)) / 3, &whole);
        out.newest("history", &self.history(), room - out.0.len().min(room), &whole);
        out.0 + &next.0
    }
}

impl TaskDetails {
    fn brief(&self, out: &mut KeyValueText) {
        let task = &self.task;
        out.put("from_department", &task.from_department);
        out.put("node", if task.node == task.title { "" } else { &task.node });
        out.put("details", &task.details);
        out.put("acceptance_exit", &task.acceptance_exit);
        out.list("failure_paths", &task.failure_paths);
        out.put("confirmation", &task.confirmation);
        out.list("pointers", &task.pointers);
        out.put("review_by", text::list(&task.review_by));
        out.list("write_paths", task.impact_declaration.iter().flat_map(|impact| &impact.write_paths));
    }

    fn state(&self, out: &mut KeyValueText) {
        let task = &self.task;
        out.put(
            "execution_state",
            format_args!("{} (round {}, updated {})", task.execution_state, self.round, task.updated_at),
        );
        out.put("domain_stage", &task.domain_stage);
        out.put("authorization_state", task.authorization_state);
        out.put("authorization_evidence", &task.authorization_evidence);
        task.priority.inspect(|priority| out.put("priority", priority));
        out.put("claimed_by", &task.claimed_by);
        out.put("block_reason", &task.block_reason);
        if let Some(question) = &task.question {
            out.put("question_for", &question.to);
            out.list("options", &question.options);
            out.put("answer", &question.answer);
        }
        if let Some(closed) = &task.resolution {
            let by = closed.replacement_task_id.map(|id| format!(" by {id}")).unwrap_or_default();
            out.put("resolution", format_args!("{}{by}: {} ({})", closed.state, closed.reason, closed.evidence));
        }
        out.list(
            "waits_for",
            self.waits_for.iter().map(|other| {
                let artifacts: String = other.artifacts.iter().map(|path| format!("\n{path}")).collect();
                format!("{} {}{artifacts}", other.dependency.describe(Lang::En), other.title)
            }),
        );
        out.list("unblocks", &self.unblocks);
    }

    fn result(&self, out: &mut KeyValueText) {
        let task = &self.task;
        let gone = |path: &String| {
            if self.missing_artifacts.contains(path) { format!("{path} (missing)") } else { path.clone() }
        };
        out.list("artifacts", task.artifacts.iter().map(gone).chain(task.external_artifacts.iter().cloned()));
        out.list("checks", task.check_results(Lang::En));
        out.list("verified", &task.verified);
        out.list("unverified", &task.unverified);
        out.put("mistake_check", &task.mistake_check);
        out.put("report", format_args!("{}{}", task.report, if self.report_changed { " (changed since)" } else { "" }));
        out.list("event_receipts", &task.event_receipts);
        out.put("verdict", self.verdict.unwrap_or_default());
        out.put("summary", self.summary.as_deref().unwrap_or_default());
        if let Some((review, subject)) = self.review.as_ref().zip(task.reviews.as_ref()) {
            out.put("reviews", format_args!("{} round {}: {}", subject.task_id, review.round, outcome(review)));
        }
        let audits = self
            .reviews
            .iter()
            .map(|audit| format!("{} {} round {}: {}", audit.task_id, audit.department, audit.round, outcome(audit)));
        out.list("reviewed_by", audits);
        task.trial.as_ref().inspect(|trial| out.put("trial", format_args!("{}: {}", trial.state, trial.evidence)));
        out.put("rejection", &task.rejection);
        out.put("delivered_in", &task.delivered_in);
        task.origin.as_ref().inspect(|origin| out.put("origin", describe_origin(origin)));
        out.put("not_here", self.not_here.as_deref().unwrap_or_default());
        out.put("acknowledged_by", &task.acknowledged_by);
    }

    fn rounds(&self) -> Vec<String> {
        let rounds = self.task.earlier_rounds.iter().map(|round| {
            let artifacts = text::list(round.artifacts.iter().chain(&round.external_artifacts));
            let verified = round.verified.join("; ");
            let unverified = round.unverified.join("; ");
            format!(
                "round {} sent back: {}\nartifacts: {artifacts}\nverified: {verified}\nunverified: {unverified}",
                round.round, round.reason
            )
        });
        rounds.collect()
    }

    fn history(&self) -> Vec<String> {
        let events = self.task.history.iter().map(|event| {
            let mut line = format!("{} {} {}", event.at, event.action, event.author()).trim_end().to_owned();
            if event.set_aside {
                line += " (not in force: a department had changed hands)";
            } else if !event.overridden.is_empty() {
                line = format!("{line} (lost in a merge: {})", text::list(&event.overridden));
            }
            if !event.text.is_empty() {
                line = format!("{line}: {}", event.text);
            }
            line.extend(event.artifacts.iter().map(|path| format!("\nartifact: {path}")));
            line.extend(event.previous.iter().map(|(key, value)| format!("\n{key} was: {value}")));
            let lost = event.lost.iter().flatten().filter(|(_, value)| !json::is_blank(value));
            line.extend(lost.map(|(key, value)| format!("\n{key} on the other side: {value}")));
            line
        });
        events.collect()
    }
}

fn outcome(audit: &Review) -> &'static str {
    match (audit.state, audit.decision) {
        (ReviewState::OutOfDate, Some(Decision::Fail)) => "audit failed, but on an earlier result",
        (state, _) => state.label(Lang::En),
    }
}
