//! The temporary session, as the agents report it. None of this needs git.

use clap::Args;
use serde::Serialize;

use super::job::{Edit, Job, TemporaryChanged};
use super::rule;
use crate::error::{Code, Error, Result};
use crate::model::evidence;
use crate::model::task::{Key, Task};
use crate::model::team::{archived_thread, thread_id};
use crate::model::temporary::{Outsourced, SessionState};
use crate::model::text::receipt;
use crate::ops::change::Change;
use crate::ops::session::{self, PendingArchive, require_unused_thread, thread_or_own};
use crate::ops::{Call, Outcome};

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
    #[arg(long, value_name = "TEXT")]
    pub evidence: String,
    /// The session's id in its host [default: the one on record, then the caller's own]
    #[arg(long, value_name = "ID")]
    pub thread_id: Option<String>,
    /// The SHA-256 of the rule file that the session has read; active needs it
    #[arg(long, value_name = "DIGEST", required_if_eq("state", "active"))]
    pub rule_digest: Option<String>,
}

pub fn session_mark(call: &Call, request: SessionMark) -> Result<TemporaryChanged> {
    let (evidence, state) = (evidence::line("--evidence", &request.evidence)?, request.state);
    let find = |change: &mut Change| match request.task.given() {
        Some(given) => change.task(given),
        None if state == SessionState::Archived => task_of_receipt(change, &evidence),
        None => Err(Error::invalid(format!("--state {state} needs a task"))),
    };
    Job::run_even_if_frozen(call, ("session-mark", &request), find, |job| {
        if state == SessionState::Active && !job.is_retry {
            job.require_unfrozen()?;
            require_rule_read(job, request.rule_digest.as_deref().unwrap_or_default())?;
        }
        job.step(&format!("{state}: {evidence}"), |outsourced, edit| {
            outsourced.mark_session(state, &evidence, edit.at())?;
            set_thread(outsourced, edit, request.thread_id.as_deref())
        })?;
        Ok(receipt!("TEMP_SESSION_OK", job.id(), state))
    })
}

/// Files the archive receipt of a cleaned-up task's session.
pub fn record_archive(call: &Call, evidence: &str) -> Result<TemporaryChanged> {
    let (task, state, evidence) = (AnyTask::default(), SessionState::Archived, evidence.to_owned());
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

fn require_rule_read(job: &Job, digest: &str) -> Result<()> {
    let outsourced = job.outsourced()?;
    outsourced.require_unsubmitted("given an active session")?;
    if !digest.trim().trim_start_matches(rule::PREFIX).eq_ignore_ascii_case(&outsourced.temp.rule.digest) {
        return Err(outsourced.refusal("has another rule than --rule-digest names: read the rule file again", "show"));
    }
    rule::require_unedited(job, &outsourced)
}

fn set_thread(outsourced: &mut Outsourced, edit: &mut Edit, given: Option<&str>) -> Result<()> {
    let given = given.map(|given| thread_id("--thread-id", given)).transpose()?;
    let is_active = outsourced.temp.temporary_session.state == SessionState::Active;
    let thread = match (outsourced.thread(), given) {
        (Some(recorded), Some(other)) if other != recorded => {
            return Err(outsourced.refusal(format_args!("has the session {recorded}, not {other}"), "show"));
        }
        (None, given) if given.is_some() || is_active => thread_or_own(edit.change.call, given.as_deref())?,
        _ => return Ok(()),
    };
    require_unused_thread(&mut edit.change, &thread)?;
    outsourced.temp.temporary_session.thread_id = thread;
    Ok(())
}

#[derive(Debug, Serialize)]
pub struct PendingArchives {
    pub pending: Vec<PendingArchive>,
}

pub fn pending_archives(call: &Call, (): ()) -> Result<PendingArchives> {
    let mut pending = session::pending_archives(call, ())?.pending;
    pending.retain(|session| session.task_id.is_some());
    Ok(PendingArchives { pending })
}

impl Outcome for PendingArchives {
    fn text(&self) -> String {
        let rows: Vec<_> = self.pending.iter().map(PendingArchive::receipt).collect();
        if rows.is_empty() { "NO_PENDING_THREAD_ARCHIVES".to_owned() } else { rows.join("\n") }
    }
}
