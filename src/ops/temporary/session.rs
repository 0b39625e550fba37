//! The temporary session, as the agents report it. None of this needs git.

use super::job::{OutsourcingJob, TemporaryChanged};
use super::rule;
use crate::model::rules::OutsourcingCommand;
use crate::model::task::{Key, Task};
use crate::model::team::archived_thread;
use crate::model::temporary::SessionState;
use crate::ops::prelude::*;
use crate::ops::session::{self, PendingArchive, thread_or_own};

// One task, or none.
#[derive(Clone, Debug, Default, Args)]
#[group(multiple = false)]
pub struct AnyTask {
    /// The task's id, or any unique ending of it
    #[arg(value_name = "TASK")]
    pub task: Option<String>,
    /// The task's id, or any unique ending of it
    #[arg(long, value_name = "TASK")]
    pub task_id: Option<String>,
}

impl AnyTask {
    pub fn given(&self) -> Option<&str> {
        self.task.as_deref().or(self.task_id.as_deref())
    }
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct SessionMark {
    #[command(flatten)]
    #[serde(skip)]
    pub task: AnyTask,
    /// active, standby, failed or archived; for archived, the receipt's thread id finds the task
    #[arg(long, hide_possible_values = true)]
    pub state: SessionState,
    /// What happened; for archived, the archive receipt
    #[arg(long, value_name = "TEXT", required_if_eq_any([("state", "archived"), ("state", "failed")]))]
    pub evidence: Option<String>,
    /// The session's id in its host [default: the one on record, then the caller's own]
    #[arg(long, value_name = "ID")]
    pub thread_id: Option<String>,
    /// Refuse unless the rule file has this SHA-256; without it, active prints the rules that it confirms
    #[arg(long, value_name = "DIGEST")]
    pub rule_digest: Option<String>,
}

pub fn session_mark(call: &Call, request: SessionMark) -> Result<TemporaryChanged> {
    let state = request.state;
    let evidence = evidence::optional("--evidence", request.evidence.as_deref(), state.as_str())?;
    let find = |change: &mut Change| match request.task.given() {
        Some(given) => change.task(given),
        None if state == SessionState::Archived => task_of_receipt(change, &evidence),
        None => Err(Error::invalid(format!("--state {state} needs a task"))),
    };
    OutsourcingJob::begin(call, Action::MarkSession, &request, None, find)?.finish(|job| {
        let is_active = state == SessionState::Active;
        let needs_thread = request.thread_id.is_some() || (is_active && job.outsourced()?.thread().is_none());
        let mark = |thread| OutsourcingCommand::MarkSession { state, evidence: evidence.clone(), thread };
        if is_active && !job.is_retry {
            job.check(mark(None))?;
            require_rule_read(job, request.rule_digest.as_deref())?;
        }
        if is_active && request.rule_digest.is_none() {
            job.guidance = rule::issued_text(job)?;
        }
        job.apply(mark(needs_thread.then(|| thread_or_own(call, request.thread_id.as_deref())).transpose()?))?;
        Ok(receipt!("TEMP_SESSION_OK", job.id(), state))
    })
}

/// Files the archive receipt of a cleaned-up task's session.
pub fn record_archive(call: &Call, evidence: &str) -> Result<TemporaryChanged> {
    let task = AnyTask::default();
    let state = SessionState::Archived;
    let evidence = Some(evidence.to_owned());
    session_mark(call, SessionMark { task, state, evidence, thread_id: None, rule_digest: None })
}

fn task_of_receipt(change: &mut Change, receipt: &str) -> Result<Task> {
    let thread = archived_thread(receipt)?;
    match change.index.with_key(Key::Thread(thread))?.as_slice() {
        [id] => change.index.read(*id),
        found => Err(Error::new(Code::NotFound, format!("{} tasks have the temporary session {thread}", found.len()))
            .hint_command("temporary pending-archives")),
    }
}

fn require_rule_read(job: &OutsourcingJob, digest: Option<&str>) -> Result<()> {
    let outsourced = job.outsourced()?;
    let issued = &outsourced.temp.rule.digest;
    if digest.is_some_and(|given| !given.trim().trim_start_matches(rule::PREFIX).eq_ignore_ascii_case(issued)) {
        return Err(job.refusal("has another rule than --rule-digest names: read the rule file again", "show"));
    }
    rule::require_unedited(job, &outsourced)
}

#[derive(Debug, Serialize)]
pub struct PendingTemporaryArchives {
    pub pending: Vec<PendingArchive>,
}

pub fn pending_archives(call: &Call, (): ()) -> Result<PendingTemporaryArchives> {
    let mut pending = session::pending_archives(call, ())?.pending;
    pending.retain(|session| session.task_id.is_some());
    Ok(PendingTemporaryArchives { pending })
}

impl Outcome for PendingTemporaryArchives {
    fn text(&self) -> String {
        let rows: Vec<_> = self.pending.iter().map(PendingArchive::receipt).collect();
        if rows.is_empty() { "NO_PENDING_THREAD_ARCHIVES".to_owned() } else { rows.join("\n") }
    }
}
