//! Reading the session state.

use std::collections::BTreeMap;

use crate::model::task::Tasks;
use crate::model::team::{Department, Team, archive_receipt_flag};
use crate::ops::derived;
use crate::ops::prelude::*;

#[derive(Debug, Serialize)]
pub struct Sessions {
    pub departments: BTreeMap<String, Department>,
}

pub fn show(call: &Call, (): ()) -> Result<Sessions> {
    Ok(Sessions { departments: call.layer()?.team()?.departments })
}

impl Outcome for Sessions {
    fn text(&self) -> String {
        let id = |key: &str, thread: &str| format!("{key}:{}", if thread.is_empty() { "-" } else { thread });
        let rows = self.departments.iter().map(|(name, entry)| {
            let holder = entry
                .machine()
                .map(|machine| format!(" | holder:{} | number:{}", text::field(&machine.name), entry.holder_number()));
            receipt!(
                name,
                entry.step,
                id("thread", &entry.thread_id),
                id("previous", &entry.previous_thread_id),
                format!("op:{}", entry.operation_id),
                format!("notification:{}", entry.notification_mode),
                format!("active:{}", entry.active),
                format!("role:{}", entry.role_id),
            ) + &holder.unwrap_or_default()
        });
        let merges = self.departments.iter().flat_map(|(name, entry)| {
            entry.unseen_merges().map(move |event| receipt!("LOST_IN_MERGE", name, event.evidence))
        });
        rows.chain(merges).collect::<Vec<_>>().join("\n")
    }
}

/// A session that has stopped working but is not known to be archived.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PendingArchive {
    pub thread_id: String,
    pub department: String,
    /// For a temporary session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    /// What records the receipt, once the session really is archived.
    pub command: String,
}

impl PendingArchive {
    /// How its receipt starts: the token with the session's id, then the task or department that it worked for.
    pub fn receipt(&self) -> String {
        receipt!(format!("ARCHIVE_THREAD_REQUIRED:{}", self.thread_id), self.owner())
    }

    pub(super) fn owner(&self) -> String {
        self.task_id.map_or(self.department.clone(), |id| id.to_string())
    }

    /// Sessions that were taken over, those whose successor is registered, and cleaned-up temporary ones.
    pub fn all(team: &Team, tasks: &Tasks) -> Vec<Self> {
        let new = |thread: &str, department: &str, task_id, command: &str| {
            let command = format!("agent-team {command} {}", archive_receipt_flag(thread));
            Self { thread_id: thread.to_owned(), department: department.to_owned(), task_id, command }
        };
        let mut pending = Vec::new();
        for (name, entry) in team.ordered() {
            for thread in entry.threads_to_archive() {
                let finish = format!("session finish-switch --department {}", entry.role_id);
                pending.push(new(
                    thread,
                    name,
                    None,
                    if thread == entry.previous_thread_id { &finish } else { "session record-archive" },
                ));
            }
        }
        for (task, outsourced) in tasks.open().filter_map(|task| Some((task, task.temporary.as_ref()?))) {
            if outsourced.awaits_archive() {
                let command = "temporary session-mark --state archived";
                pending.push(new(&outsourced.thread_id, &task.department, Some(task.task_id), command));
            }
        }
        pending
    }
}

#[derive(Debug, Serialize)]
pub struct PendingArchives {
    pub pending: Vec<PendingArchive>,
}

pub fn pending_archives(call: &Call, (): ()) -> Result<PendingArchives> {
    let snapshot = Snapshot::take(call, Check::OpenTasks)?;
    Ok(PendingArchives { pending: PendingArchive::all(&snapshot.team, snapshot.tasks()) })
}

impl Outcome for PendingArchives {
    fn text(&self) -> String {
        if self.pending.is_empty() {
            return "NO_PENDING_THREAD_ARCHIVES".to_owned();
        }
        let rows = self.pending.iter().map(|session| {
            format!(
                "{} | once it is archived, with the user's words for MESSAGE: {}",
                session.receipt(),
                session.command
            )
        });
        rows.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Debug, Serialize)]
pub struct RegistryRebuilt {
    pub departments: usize,
}

pub fn rebuild_registry(call: &Call, (): ()) -> Result<RegistryRebuilt> {
    let change = Change::begin(call)?;
    let departments = change.team.departments.len();
    derived::rebuild(change).map(|()| RegistryRebuilt { departments })
}

impl Outcome for RegistryRebuilt {
    fn text(&self) -> String {
        format!("SESSION_REGISTRY_OK | departments={}", self.departments)
    }
}
