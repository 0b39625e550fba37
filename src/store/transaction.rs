//! The one publisher: every task, session, freeze, log event and mistake is written here.

use super::index::{Check, Index, side_by_side};
use super::lock::Lock;
use super::{LAYER_LOCK, Layer, damaged, disk};
use crate::clock::Moment;
use crate::error::{Error, Result};
use crate::model::dispatch::DispatchControl;
use crate::model::lang::{DISPATCH, TASKS, in_project};
use crate::model::log::Week;
use crate::model::rules::{LayerState, Record};
use crate::model::team::Team;
use crate::model::{json, mistakes};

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
    /// The freeze switch, or why it cannot be read.
    pub dispatch: Result<DispatchControl>,
    pub index: Index,
    /// Read after the lock was taken, so that changes are in time order.
    pub now: Moment,
    writes: Vec<StagedWrite>,
    has_changes: bool,
    _lock: Lock,
}

#[derive(Debug)]
struct StagedWrite {
    file: String,
    text: String,
    is_new: bool,
}

impl Transaction {
    pub fn begin(layer: Layer, check: Check) -> Result<Self> {
        let lock = layer.lock(LAYER_LOCK)?;
        let team = layer.team()?;
        let index = Index::load(&layer, &team, check)?;
        let dispatch = layer.dispatch();
        let now = layer.now()?;
        Ok(Self { layer, team, dispatch, index, now, writes: Vec::new(), has_changes: false, _lock: lock })
    }

    pub fn state(&self) -> LayerState<'_> {
        LayerState::new(self.layer.lang, &self.team, self.index.tasks(), &self.dispatch)
    }

    /// Validates a record and takes it as written. A step that `ends_work` may use the room that is kept for that.
    pub fn stage(&mut self, record: &Record, ends_work: bool) -> Result<()> {
        let lang = self.layer.lang;
        let names = self.layer.names();
        let mut limit = if ends_work { disk::RECORD_LIMIT } else { disk::GROWTH_LIMIT };
        let (file, text) = match record {
            Record::Task(task) => {
                task.validate().map_err(|error| error.at(format_args!("{} would be invalid", task.task_id)))?;
                self.index.stage(task);
                (task.task_id.file(), json::render(task))
            }
            Record::Team(team) => {
                team.validate(lang)?;
                self.team = *team.clone();
                (names.sessions.to_owned(), json::render(team))
            }
            Record::Dispatch(dispatch) => {
                self.dispatch = Ok(dispatch.clone());
                (DISPATCH.to_owned(), json::render(dispatch))
            }
            Record::Event { event, client_key } => {
                let file = self.layer.week_file(&event.parent_department, self.now);
                let mut week = match self.latest_text(&file, disk::WEEK_LIMIT)?.filter(|text| !text.trim().is_empty()) {
                    Some(text) => Week::parse(text, lang).map_err(|error| damaged(&file, error))?,
                    None => Week::new(lang, &event.parent_department, self.now),
                };
                week.insert(event, client_key.as_deref());
                limit = disk::WEEK_LIMIT;
                (file, week.into_text())
            }
            Record::Mistake(mistake) => {
                let text = self.latest_text(names.mistakes, disk::RECORD_LIMIT)?;
                let text = text.unwrap_or_else(|| lang.pick("# 错题集\n", "# Mistakes\n").to_owned());
                let added = mistakes::add(&text, mistake, lang).map_err(|error| damaged(names.mistakes, error))?;
                (names.mistakes.to_owned(), added)
            }
        };
        if text.len() as u64 > limit {
            let error = Error::invalid(format!("{} would pass the limit of {} MiB", in_project(&file), limit >> 20));
            return Err(match record {
                Record::Task(_) => {
                    error.hint("complete it, or release and close it; what is left to do goes in a new task")
                }
                _ => error,
            });
        }
        let is_new = matches!(record, Record::Task(task) if task.revision == 1);
        self.has_changes = true;
        self.writes.push(StagedWrite { file, text, is_new });
        Ok(())
    }

    /// Stages a document of the layer, or a week file that is being repaired.
    pub fn stage_text(&mut self, file: String, text: String) {
        self.has_changes = true;
        self.writes.push(StagedWrite { file, text, is_new: false });
    }

    /// What is staged for this file, if anything.
    pub fn staged(&self, file: &str) -> Option<&str> {
        self.writes.iter().rfind(|write| write.file == file).map(|write| write.text.as_str())
    }

    fn latest_text(&self, file: &str, limit: u64) -> Result<Option<String>> {
        self.staged(file)
            .map_or_else(|| disk::read_text(&self.layer.path(file)?, limit), |text| Ok(Some(text.to_owned())))
    }

    /// Writes what was staged. The lock is held until the transaction is dropped, for the derived files.
    pub fn commit(&mut self) -> Result<()> {
        self.commit_while(|_, _| ())
    }

    /// As [`Self::commit`], and runs `meanwhile` during the wait for the disk. That function must only read.
    pub fn commit_while<T: Send>(&mut self, meanwhile: impl Fn(&Layer, &LayerState) -> T + Sync) -> Result<T> {
        let writes = std::mem::take(&mut self.writes);
        self.has_changes = true;
        let write = || -> Result<_> {
            let knew_every_file = self.index.knows_every_file();
            let mut folder_stamp = self.index.folder_stamp;
            if write_all(&self.layer, &self.index, &writes)? {
                folder_stamp = self.index.stamp_after_own_write(knew_every_file);
            }
            self.index.save(folder_stamp);
            Ok(folder_stamp)
        };
        let task_count = self.index.tasks().known().len();
        let (folder_stamp, result) = side_by_side(task_count, write, || meanwhile(&self.layer, &self.state()));
        self.index.folder_stamp = folder_stamp?;
        Ok(result)
    }
}

impl Drop for Transaction {
    /// A command that only looked, or was refused, still saves the closed tasks that it had to parse.
    fn drop(&mut self) {
        if !self.has_changes && self.index.has_unsaved_closed_tasks() {
            self.index.save(self.index.folder_stamp);
        }
    }
}

/// Returns whether `tasks/` was changed.
fn write_all(layer: &Layer, index: &Index, writes: &[StagedWrite]) -> Result<bool> {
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
