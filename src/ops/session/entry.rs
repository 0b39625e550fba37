//! What every change to a department's entry goes through.

use serde::Serialize;

use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::host::Host;
use crate::model::task::Key;
use crate::model::team::Department;
use crate::model::text;
use crate::ops::change::Change;
use crate::ops::news::News;
use crate::ops::{Outcome, request_digest};

/// The limit of notes, in characters.
pub(super) const TEXT: usize = 1000;

#[derive(Debug, Serialize)]
pub struct SessionChanged {
    pub receipt: String,
    pub department: String,
    pub session: Department,
    /// True if nothing had to be written.
    pub idempotent: bool,
}

impl Outcome for SessionChanged {
    fn text(&self) -> String {
        text::retried(self.receipt.clone(), self.idempotent)
    }
}

/// Changes one active department's entry and saves it. `request` names the command and holds its arguments.
pub(super) fn update(
    change: Change,
    department: &str,
    request: (&str, &impl Serialize),
    decide: impl FnOnce(&mut Change, &mut Department) -> Result<()>,
    receipt: impl FnOnce(&str, &Department) -> String,
) -> Result<SessionChanged> {
    change.team.find_active(department).map_err(|error| error.at_flag("--department"))?;
    update_even_if_inactive(change, department, request, decide, receipt)
}

pub(super) fn update_even_if_inactive(
    mut change: Change,
    department: &str,
    (command, request): (&str, &impl Serialize),
    decide: impl FnOnce(&mut Change, &mut Department) -> Result<()>,
    receipt: impl FnOnce(&str, &Department) -> String,
) -> Result<SessionChanged> {
    let (name, before) = change.team.find(department)?;
    let (name, before, digest) = (name.to_owned(), before.clone(), request_digest(command, request));
    let mut entry = before.clone();
    if before.last_request != digest {
        decide(&mut change, &mut entry).map_err(|error| error.at(&name))?;
        note_own_host(&mut entry);
        entry.forget_past_hosts();
    }
    let idempotent = entry == before;
    if !idempotent {
        (entry.last_request, entry.updated_at) = (digest, change.now.stamp().to_string());
        change.team.updated_at = change.now.date();
        change.team.departments.insert(name.clone(), entry.clone());
        change.put_team()?;
    }
    if entry.acting_thread().is_some_and(|thread| before.acting_thread() != Some(thread)) {
        // Only a cache: the worst that follows is one notice too many.
        let _ =
            News { layer: &change.layer, team: &change.team, tasks: change.tasks(), department: &name }.mark_shown();
    }
    change.commit()?;
    Ok(SessionChanged { receipt: receipt(&name, &entry), department: name, session: entry, idempotent })
}

/// A session that runs this command shows its host by the variable that holds its id.
fn note_own_host(entry: &mut Department) {
    let holds_id = |host: &Host| env::text(host.session_variable()).is_some_and(|id| id == entry.thread_id);
    if let Some(host) = Host::ALL.into_iter().find(holds_id) {
        entry.hosts.entry(entry.thread_id.clone()).or_insert(host);
    }
}

/// Refuses a thread id that a department or a temporary executor holds or once held.
pub fn require_unused_thread(change: &mut Change, thread: &str) -> Result<()> {
    change.team.require_unused_thread(thread)?;
    let Some(task) = change.index.with_key(Key::Thread(thread))?.pop() else { return Ok(()) };
    Err(Error::new(Code::Conflict, format!("{thread} is the temporary session of {task}"))
        .hint("give the id of a fresh session"))
}

/// Who is calling, for the history; `-` if nobody said.
pub(super) fn caller(change: &Change) -> Result<String> {
    Ok(change.team.identify("AGENT_TEAM_ACTOR", None, &change.call.caller)?.label_or("-"))
}
