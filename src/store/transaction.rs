//! The one publisher: every task, session, freeze, log event and mistake is written here.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::copies::{Kind, Source};
use super::index::{Check, Index, side_by_side};
use super::keeping::{Restored, within_layer};
use super::lock::Lock;
use super::sharing::Sharing;
use super::{Layer, damaged, disk};
use crate::clock::Moment;
use crate::error::{Error, Result};
use crate::model::checks::ProjectChecks;
use crate::model::dispatch::DispatchControl;
use crate::model::lang::{DISPATCH, TASKS, in_project};
use crate::model::log::Week;
use crate::model::protocol::{self, Protocol};
use crate::model::rules::{LayerState, Record};
use crate::model::task::Task;
use crate::model::team::Team;
use crate::model::{Action, json, mistakes};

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
    pub checks: ProjectChecks,
    /// Set if the team is shared through a remote.
    pub sharing: Option<Sharing>,
    pub index: Index,
    /// Read after the lock was taken, so that changes are in time order.
    pub now: Moment,
    /// The files that git had taken back, and that committing has restored.
    pub restored: Restored,
    /// Why a record that is saved has no safe copy.
    pub uncopied: Option<Error>,
    writes: Vec<StagedWrite>,
    /// The files and folders of the layer that are handed in as reports.
    reports: Vec<String>,
    has_changes: bool,
    _lock: Arc<Lock>,
}

#[derive(Debug)]
struct StagedWrite {
    file: String,
    text: String,
    is_new: bool,
    /// Whether the text was given whole, and so may lack changes that the safe copy has.
    is_given: bool,
}

impl Transaction {
    pub fn begin(mut layer: Layer, check: Check) -> Result<Self> {
        let lock = layer.lock_records()?;
        let team = layer.team()?;
        let index = Index::load(&layer, &team, check)?;
        let dispatch = layer.dispatch();
        let now = layer.now()?;
        Ok(Self {
            checks: super::checks::load(&layer),
            sharing: layer.sharing(),
            layer,
            team,
            dispatch,
            index,
            now,
            restored: Restored::default(),
            uncopied: None,
            writes: Vec::new(),
            reports: Vec::new(),
            has_changes: false,
            _lock: lock,
        })
    }

    pub fn state(&self) -> LayerState<'_> {
        LayerState {
            checks: &self.checks,
            here: self.sharing.as_ref().map(|sharing| &sharing.machine),
            ..LayerState::new(self.layer.lang, &self.team, self.index.tasks(), &self.dispatch)
        }
    }

    /// Validates a record and takes it as written. A step that `ends_work` may use the room that is kept for that.
    pub fn stage(&mut self, record: &Record, ends_work: bool) -> Result<()> {
        self.require_version(protocol::needed_by(record))?;
        let lang = self.layer.lang;
        let names = self.layer.names();
        let mut limit = if ends_work { disk::RECORD_LIMIT } else { disk::GROWTH_LIMIT };
        let (file, text) = match record {
            Record::Task(task) => {
                task.validate().map_err(|error| error.at(format_args!("{} would be invalid", task.task_id)))?;
                self.keep_what_a_merge_cut(task)?;
                self.index.stage(task);
                self.note_reports(task);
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
        self.writes.push(StagedWrite { file, text, is_new, is_given: false });
        Ok(())
    }

    /// Stages the version file with at least this version, unless it has that. It is then written before whatever is
    /// staged next, so that no older program meets a record that it would misread.
    pub fn require_version(&mut self, needed: &str) -> Result<()> {
        let is_lower = |version: &str| protocol::is_before(version, needed);
        let is_written = self.layer.written_version.as_deref().is_some_and(|written| !is_lower(written));
        let is_for_upgrade =
            self.layer.is_taken_back_before_upgrade() && !is_lower(&self.layer.protocol.protocol_version);
        if needed == protocol::OLDEST || is_written || is_for_upgrade {
            return Ok(());
        }
        // It is read again, because it may have changed while we waited for the lock.
        let mut protocol: Protocol = Layer::open_any_version(self.layer.place.clone())?.protocol;
        if is_lower(&protocol.protocol_version) {
            protocol.protocol_version = needed.to_owned();
        }
        self.stage_text(self.layer.names().protocol.to_owned(), json::render(&protocol));
        self.layer.written_version = Some(protocol.protocol_version.clone());
        self.layer.protocol = protocol;
        Ok(())
    }

    fn keep_what_a_merge_cut(&mut self, task: &Task) -> Result<()> {
        let file = task.task_id.file();
        if self.index.is_behind(task.task_id)
            && self.layer.read_in_force(&file, disk::RECORD_LIMIT)?.is_some_and(|it| it.source == Source::CutMerge)
        {
            self.restored.backups.extend(self.layer.keep_both_versions(&file)?);
        }
        Ok(())
    }

    fn note_reports(&mut self, task: &Task) {
        if task.history.last().is_some_and(|entry| entry.is(Action::Complete)) {
            let delivered = task.artifacts.iter().chain([&task.report]).filter_map(|path| within_layer(path));
            // A folder of reports is asked about as the folder of a file.
            let is_report = |path: &&str| Kind::of(&format!("{path}/file"), self.layer.lang) == Some(Kind::Report);
            self.reports.extend(delivered.filter(is_report).map(str::to_owned));
            self.reports.dedup();
        }
    }

    /// Stages a document of the layer, or a record that is being repaired. A repair that starts from what git left
    /// may lack the newest changes, and the safe copy then stays in force.
    pub fn stage_text(&mut self, file: String, text: String) {
        self.has_changes = true;
        self.writes.push(StagedWrite { file, text, is_new: false, is_given: true });
    }

    /// Takes back all that is staged, as each file with its last text.
    pub fn unstage(&mut self) -> Vec<(String, String)> {
        let files: BTreeMap<_, _> = self.writes.drain(..).map(|write| (write.file, write.text)).collect();
        files.into_iter().collect()
    }

    /// What is staged for this file, if anything.
    pub fn staged(&self, file: &str) -> Option<&str> {
        self.writes.iter().rfind(|write| write.file == file).map(|write| write.text.as_str())
    }

    fn latest_text(&self, file: &str, limit: u64) -> Result<Option<String>> {
        self.staged(file).map_or_else(|| self.layer.read_text(file, limit), |text| Ok(Some(text.to_owned())))
    }

    /// Writes what was staged. The lock is held until the transaction is dropped, for the derived files.
    pub fn commit(&mut self) -> Result<()> {
        self.commit_while(|_, _| ())
    }

    /// As [`Self::commit`], and runs `meanwhile` during the wait for the disk. That function must only read.
    pub fn commit_while<T: Send>(&mut self, meanwhile: impl Fn(&Layer, &LayerState) -> T + Sync) -> Result<T> {
        let writes = std::mem::take(&mut self.writes);
        self.has_changes = true;
        for report in std::mem::take(&mut self.reports) {
            self.uncopied = self.layer.keep_copies(&report).err().or(self.uncopied.take());
        }
        let write = || -> Result<_> {
            let knew_every_file = self.index.knows_every_file();
            let mut folder_stamp = self.index.folder_stamp;
            let uncopied = write_all(&self.layer, &self.index, &writes)?;
            if remove_leftovers(&self.index) || writes.iter().any(|write| write.file.starts_with(TASKS)) {
                folder_stamp = self.index.stamp_after_own_write(knew_every_file);
            }
            self.index.save(folder_stamp);
            Ok((folder_stamp, uncopied))
        };
        let task_count = self.index.tasks().known().len();
        let (written, result) = side_by_side(task_count, write, || meanwhile(&self.layer, &self.state()));
        let (folder_stamp, uncopied) = written?;
        self.index.folder_stamp = folder_stamp;
        self.uncopied = uncopied.or(self.uncopied.take());
        // The copies are in force whether or not this succeeds, and the next change tries again.
        if let Ok(restored) = self.layer.restore_only_copies() {
            self.restored.files.extend(restored.files);
            self.restored.backups.extend(restored.backups);
        }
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

/// Returns why a record has no safe copy, if one has none.
fn write_all(layer: &Layer, index: &Index, writes: &[StagedWrite]) -> Result<Option<Error>> {
    let mut uncopied = None;
    for write in writes {
        let kept = if write.is_given {
            layer.copies.write_repaired(&write.file, &write.text)?
        } else {
            layer.copies.write(&write.file, write.text.as_bytes(), write.is_new)?
        };
        uncopied = kept.err().or(uncopied);
    }
    if writes.is_empty() {
        // A retry: the first try may have died between its rename and its sync.
        [&index.files().folder, layer.folder()].into_iter().try_for_each(disk::sync_folder)?;
    }
    Ok(uncopied)
}

/// Returns whether there were any. With the lock held, no other write of ours is under way.
fn remove_leftovers(index: &Index) -> bool {
    index.leftovers.iter().filter(|name| disk::remove(&index.files().folder.join(name)).is_ok()).count() > 0
}
