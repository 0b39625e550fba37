//! What a department's session has been shown, so that it is told of new work once. This is a cache:
//! without it, the session is told of waiting work once more.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::json;
use crate::model::lang::LOCKS;
use crate::model::task::{Calling, Summary, Tasks};
use crate::model::team::{Department, Mode, Team};
use crate::store::{Layer, disk};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Shown {
    work: BTreeSet<String>,
}

/// One department's work, as it waits now.
pub struct News<'a> {
    pub layer: &'a Layer,
    pub team: &'a Team,
    pub tasks: &'a Tasks,
    pub department: &'a str,
}

impl<'a> News<'a> {
    /// Notes that the session has seen all that waits now, even what it cannot start yet.
    pub fn mark_shown(&self) -> Result<()> {
        let agenda = self.tasks.agenda(self.team, self.department);
        let lists = [agenda.questions, agenda.to_acknowledge, agenda.proposals, agenda.resumable, agenda.ready];
        self.save(&self.load(), lists.into_iter().flatten().map(key).collect())
    }

    /// The work that the session should hear of now. It is returned only once that is on record.
    pub fn take(&self) -> Result<Vec<(Calling, &'a Summary)>> {
        let is_busy = self.tasks.claimed(self.department).next().is_some();
        if self.entry().notification_mode == Mode::Manual || is_busy || self.layer.dispatch()?.is_frozen() {
            return Ok(Vec::new());
        }
        let shown = self.load();
        let mut new = self.tasks.callings(self.team, self.department, false);
        new.retain(|(_, task)| !shown.work.contains(&key(task)));
        let still_there = self.tasks.open().map(key).filter(|key| shown.work.contains(key));
        self.save(&shown, still_there.chain(new.iter().map(|(_, task)| key(task))).collect())?;
        Ok(new)
    }

    fn entry(&self) -> &Department {
        &self.team.departments[self.department]
    }

    fn file(&self) -> String {
        format!("{LOCKS}/shown-{}.json", self.entry().role_id)
    }

    fn load(&self) -> Shown {
        self.layer.read(&self.file()).ok().flatten().and_then(|text| json::parse(&text).ok()).unwrap_or_default()
    }

    fn save(&self, old: &Shown, work: BTreeSet<String>) -> Result<()> {
        if old.work == work {
            return Ok(());
        }
        disk::replace_unsynced(&self.layer.path_for_writing(&self.file())?, json::render(&Shown { work }))
    }
}

/// A task is news again in another round or state, or with another question, but not after a note.
fn key(task: &Summary) -> String {
    let Summary { task_id, round, execution_state, since, answered, proposed, block_reason, .. } = task;
    let reason = crate::model::ids::short_digest(block_reason);
    format!("{task_id} {round} {execution_state} {since} {answered} {proposed} {reason}")
}
