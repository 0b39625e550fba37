//! The only way a record changes.

use serde::Serialize;

use super::index::{Depth, Index};
use super::lock::Lock;
use super::{LAYER_LOCK, Layer, disk};
use crate::error::{Error, Result};
use crate::model::lang::{TASKS, in_project};
use crate::model::task::{Task, Tasks};
use crate::model::team::Team;
use crate::model::{ids, json};

/// With fewer open tasks than this, going through them costs less than starting a thread.
const MANY_TASKS: usize = 100;

/// Holds the layer's lock, and the records as they stood when it was taken.
///
/// Changes are validated as they are staged and reach the disk in [`Self::commit`], in the order given,
/// each synced before the next. There is no journal: stage them so that every prefix is a valid layer.
/// Dropping a transaction changes no record.
#[derive(Debug)]
#[must_use]
pub struct Transaction {
    pub layer: Layer,
    pub team: Team,
    pub index: Index,
    writes: Vec<Write>,
    is_used: bool,
    _lock: Lock,
}

#[derive(Debug)]
struct Write {
    file: String,
    text: String,
    is_new: bool,
}

impl Transaction {
    pub fn begin(layer: Layer, depth: Depth) -> Result<Self> {
        let lock = layer.lock(LAYER_LOCK)?;
        let team = layer.team()?;
        let index = Index::load(&layer, &team, depth)?;
        Ok(Self { layer, team, index, writes: Vec::new(), is_used: false, _lock: lock })
    }

    /// Stages a task that has made its next revision. Returns the digest of its file.
    pub fn put_task(&mut self, task: &Task) -> Result<String> {
        task.validate().map_err(|error| error.at(format_args!("{} would be invalid", task.task_id)))?;
        let digest = ids::short_digest(self.stage(task.task_id.file(), json::render(task), task.revision == 1)?);
        self.index.stage(task);
        Ok(digest)
    }

    /// Stages `self.team`.
    pub fn put_team(&mut self) -> Result<()> {
        self.team.validate(self.layer.lang)?;
        self.put_text(self.layer.names().sessions, json::render(&self.team))
    }

    pub fn put_record(&mut self, file: &str, record: &impl Serialize) -> Result<()> {
        self.put_text(file, json::render(record))
    }

    /// Stages any other file of the layer.
    pub fn put_text(&mut self, file: &str, text: String) -> Result<()> {
        self.stage(file.to_owned(), text, false).map(drop)
    }

    fn stage(&mut self, file: String, text: String, is_new: bool) -> Result<&str> {
        if text.len() as u64 > disk::RECORD_LIMIT {
            let (path, limit) = (in_project(&file), disk::RECORD_LIMIT >> 20);
            return Err(Error::invalid(format!("{path} would pass the limit of {limit} MiB")));
        }
        self.is_used = true;
        Ok(&self.writes.push_mut(Write { file, text, is_new }).text)
    }

    /// Writes what was staged. The lock is held until the transaction is dropped, for the derived files.
    pub fn commit(&mut self) -> Result<()> {
        self.commit_while(|_, _, _| ())
    }

    /// A commit mostly waits for the disk, so with many tasks `meanwhile`, which must only read, runs beside it.
    pub fn commit_while<T: Send>(&mut self, meanwhile: impl Fn(&Layer, &Team, &Tasks) -> T + Sync) -> Result<T> {
        let (layer, team, writes) = (&self.layer, &self.team, std::mem::take(&mut self.writes));
        self.is_used = true;
        let was_complete = self.index.is_complete();
        let work = || meanwhile(layer, team, self.index.tasks());
        let (written, result) = std::thread::scope(|scope| {
            let is_worth_a_thread = self.index.tasks().known.len() >= MANY_TASKS;
            let thread =
                is_worth_a_thread.then(|| std::thread::Builder::new().spawn_scoped(scope, work).ok()).flatten();
            let written = write_all(layer, &self.index, &writes);
            (written, thread.map_or_else(work, |thread| thread.join().expect("a reader does not panic")))
        });
        if written? {
            self.index.note_own_change(was_complete);
        }
        self.index.save();
        Ok(result)
    }
}

impl Drop for Transaction {
    /// A command that only looked, or was refused, still spares the next one a reading of all history.
    fn drop(&mut self) {
        if !self.is_used && self.index.has_news_of_history() {
            self.index.save();
        }
    }
}

/// Returns whether `tasks/` was changed.
fn write_all(layer: &Layer, index: &Index, writes: &[Write]) -> Result<bool> {
    for write in writes {
        let path = layer.path_for_writing(&write.file)?;
        if write.is_new { disk::create(&path, &write.text) } else { disk::replace(&path, &write.text) }?;
    }
    let tasks = index.files().folder.as_path();
    if writes.is_empty() {
        // A retry: the first try may have died between its rename and its sync.
        [tasks, layer.folder()].into_iter().filter(|folder| folder.is_dir()).try_for_each(disk::sync_folder)?;
    }
    // With the lock held, no other write of ours is under way.
    let removed = index.leftovers.iter().filter(|name| disk::remove(&tasks.join(name)).is_ok()).count();
    Ok(removed > 0 || writes.iter().any(|write| write.file.starts_with(TASKS)))
}
