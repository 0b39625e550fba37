//! Finding the open tasks without reading all history.
//!
//! The task files and their safe copies are the truth, and git may change the files at any time. So a cache in `.locks/` keeps a
//! summary of each task together with its file's [`Stamp`], and a file is parsed again only if its stamp has changed.
//! Deleting the cache changes nothing but time. It has three files:
//!
//! - The *open file*, `tasks-open.cache`, holds the tasks that somebody may still act on, and the closed ones that they
//!   refer to. It is small, and every change rewrites it. It also records how much of the other two files is valid.
//! - The *closed file*, `tasks-closed.cache`, holds every closed task. Tasks are only appended to it, so closing one
//!   costs the same however many came before. Only a full check reads it.
//! - The *keys file*, `tasks-keys.cache`, grows with the closed file. It is plain text in which a closed task is found
//!   by the ending of its id, its client key, its thread id or the task that it audited.

mod cache;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

pub(super) use self::cache::OPEN as CACHE_FILE;
use self::cache::{Cache, ClosedTasks, OpenList, SummarySource};
use super::stamp::{self, Stamp};
use super::task_files::TaskFiles;
use super::{LAYER_LOCK, Layer, damaged, project_files};
use crate::error::{Code, Error, Result};
use crate::model::lang::{LOCKS, TASKS};
use crate::model::task::{Damage, Key, Summary, Task, Tasks};
use crate::model::team::Team;
use crate::model::{TaskId, text};

const LIST_HINT: &str = "task list --open";

/// Which task files are compared with the cache before it is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// For a command that concerns no task. The index is then empty, and the cache is neither read nor written.
    NoTasks,
    /// The open ones, and the closed ones only if `tasks/` itself has changed. The cost does not grow with history.
    OpenTasks,
    AllTasks,
}

#[derive(Debug)]
pub struct Index {
    layer: Layer,
    files: TaskFiles,
    cache: Cache,
    check: Check,
    tasks: Tasks,
    /// One entry for each summary in `tasks`.
    sources: BTreeMap<TaskId, SummarySource>,
    /// The stamp that `tasks/` had when we last knew every file in it.
    pub(super) folder_stamp: Option<Stamp>,
    /// What the closed file holds. `None` until a full check has read it.
    saved_closed: Option<ClosedTasks>,
    /// The closed tasks that a full check found, and that the next save adds to the closed file.
    unsaved_closed: ClosedTasks,
    /// The temporary files of unfinished writes that a full check found in `tasks/`.
    pub(super) leftovers: Vec<String>,
}

impl Index {
    /// Takes no lock and writes nothing.
    pub fn load(layer: &Layer, team: &Team, check: Check) -> Result<Self> {
        let mut index = Self {
            layer: layer.clone(),
            files: TaskFiles::new(layer, team)?,
            cache: Cache::new(layer.path(LOCKS)?, &layer.copies.identity(), team),
            check,
            tasks: Tasks::default(),
            sources: BTreeMap::new(),
            folder_stamp: None,
            saved_closed: None,
            unsaved_closed: ClosedTasks::default(),
            leftovers: Vec::new(),
        };
        if check == Check::NoTasks {
            return Ok(index);
        }
        let OpenList { folder_stamp, sources, damaged } = index.cache.read_open().unwrap_or_default();
        index.folder_stamp = folder_stamp;
        let open_is_enough = check == Check::OpenTasks && index.knows_every_file();
        let to_check = if open_is_enough { sources.as_slice() } else { &[] };
        let (summaries, mut changed) =
            side_by_side(to_check.len(), || index.cache.open_summaries(), || index.changed_files(to_check));
        let Some(summaries) = summaries else { return index.check_all().map(|()| index) };
        changed.extend(damaged.iter().filter_map(Damage::id));
        index.tasks = Tasks::new(summaries, damaged);
        index.sources = sources.into_iter().collect();
        if open_is_enough {
            changed.into_iter().for_each(|id| drop(index.reread(id)));
            index.include_references();
        } else {
            index.check_all()?;
        }
        Ok(index)
    }

    pub fn tasks(&self) -> &Tasks {
        &self.tasks
    }

    pub fn files(&self) -> &TaskFiles {
        &self.files
    }

    /// Every readable task, open or closed, in no particular order.
    pub fn all(&mut self) -> Result<Vec<Summary>> {
        if self.saved_closed.is_none() {
            self.check_all()?;
        }
        let mut all: Vec<_> = self.each().collect();
        all.iter_mut().for_each(|task| project_files::fill_old_verdict(&self.layer, task));
        Ok(all)
    }

    /// As [`Self::all`] after [`Check::AllTasks`], but one at a time and without reading older audits' reports.
    pub fn each(&self) -> impl Iterator<Item = Summary> {
        let closed = self.closed_in_memory().flat_map(ClosedTasks::entries);
        let others = closed.filter(|entry| !self.sources.contains_key(&entry.id)).filter_map(|entry| entry.summary());
        self.tasks.iter().cloned().chain(others)
    }

    /// How many tasks' files are behind their safe copies, after [`Check::AllTasks`].
    pub fn behind_count(&self) -> usize {
        let closed = self.closed_in_memory().flat_map(ClosedTasks::entries);
        closed.filter(|entry| entry.is_behind && !self.sources.contains_key(&entry.id)).count()
            + self.sources.values().filter(|source| source.is_behind).count()
    }

    pub(super) fn is_behind(&self, id: TaskId) -> bool {
        self.sources.get(&id).is_some_and(|source| source.is_behind)
    }

    /// The task that an id, or any unique ending of one, names.
    pub fn resolve(&mut self, given: &str) -> Result<TaskId> {
        let ending = given.trim().to_ascii_uppercase();
        if let Ok(id) = TaskId::parse(&ending) {
            return Ok(id);
        }
        if ending.is_empty() || !ending.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-') {
            let message = format!("{given:?} is neither a task id nor the ending of one");
            return Err(Error::invalid(message).hint_command(LIST_HINT));
        }
        let mut found = self.search_keys(&format!("{ending}\n"), ending.len())?;
        let present = self.tasks.known().keys().copied().chain(self.tasks.damaged.iter().filter_map(Damage::id));
        found.extend(present.filter(|id| id.as_str().ends_with(&ending)));
        match found.first() {
            Some(id) if found.len() == 1 => Ok(*id),
            Some(_) => {
                let some = text::list(found.iter().take(5));
                let message =
                    format!("{} task ids end in {ending}, among them {some}; give more of the id", found.len());
                Err(Error::invalid(message).hint_command(LIST_HINT))
            }
            None => Err(Error::new(Code::NotFound, format!("no task id ends in {ending}")).hint_command(LIST_HINT)),
        }
    }

    /// Reads a record from its file, whatever the cache says, and includes the tasks that it refers to.
    pub fn read(&mut self, id: TaskId) -> Result<Task> {
        let task = match self.reread(id) {
            Some(task) => task.map_err(|damage| damaged(&id.file(), Error::invalid(damage.cause)))?,
            None => return Err(Error::new(Code::NotFound, format!("there is no task {id}")).hint_command(LIST_HINT)),
        };
        self.include(id);
        // The audits of a closed task matter again as soon as a command names it, or names an audit of it.
        for judged in [Some(id), task.reviews.as_ref().map(|subject| subject.task_id)].into_iter().flatten() {
            if self.tasks.get(judged).is_some_and(|judged| !judged.is_open()) {
                self.with_key(Key::Reviews(judged))?;
            }
        }
        Ok(task)
    }

    /// The tasks, closed ones too, that have this key. They are in [`Self::tasks`] afterwards.
    pub fn with_key(&mut self, key: Key<'_>) -> Result<Vec<TaskId>> {
        let word = format!("{} ", key.word());
        for id in self.search_keys(&word, word.len() + TaskId::LENGTH)? {
            self.include(id);
        }
        let holders = self.tasks.iter().filter(|task| task.keys().any(|other| other == key));
        Ok(holders.map(|task| task.task_id).collect())
    }

    /// Makes sure that [`Self::tasks`] has `id` and whatever that refers to.
    pub fn include(&mut self, id: TaskId) {
        self.include_all(vec![id]);
    }

    /// Drops every other task from [`Self::tasks`], to undo earlier calls of [`Self::include`].
    pub fn keep_only(&mut self, ids: &BTreeSet<TaskId>) {
        self.tasks.known_mut().retain(|id, _| ids.contains(id));
        self.sources.retain(|id, _| ids.contains(id));
    }

    /// Saves the cache if the layer's lock is free. On a read-only disk it does nothing.
    pub fn save_if_free(&self) {
        self.save_with(self.folder_stamp, || {
            if !self.layer.may_cache() {
                return None;
            }
            let lock = self.layer.lock_if_free(LAYER_LOCK).ok()??;
            self.knows_every_file().then_some(lock)
        });
    }

    /// Saves the cache, with this stamp for `tasks/`. The caller holds the layer's lock.
    pub(super) fn save(&self, folder_stamp: Option<Stamp>) {
        self.save_with(folder_stamp, || Some(()));
    }

    /// Takes a record that is about to be written as if it had been.
    pub(super) fn stage(&mut self, task: &Task) {
        self.remember(task, None, false);
        self.include(task.task_id);
    }

    /// The stamp to record for `tasks/` after we changed it ourselves. There is none unless we `knew_every_file` just
    /// before, so that the next command makes a full check.
    pub(super) fn stamp_after_own_write(&self, knew_every_file: bool) -> Option<Stamp> {
        let stamp = stamp::backdate(&self.files.folder);
        if knew_every_file { stamp } else { None }
    }

    pub(super) fn has_unsaved_closed_tasks(&self) -> bool {
        !self.unsaved_closed.keys.is_empty()
    }

    /// Whether no file in `tasks/` was added, removed or replaced since we last listed them all.
    pub(super) fn knows_every_file(&self) -> bool {
        self.folder_stamp.is_some() && self.folder_stamp == Stamp::at(&self.files.folder)
    }

    fn save_with<Guard>(&self, folder_stamp: Option<Stamp>, lock: impl FnOnce() -> Option<Guard>) {
        if self.check == Check::NoTasks {
            return;
        }
        let needed_closed = self.needed_closed_tasks();
        let mut list = OpenList { folder_stamp, sources: Vec::new(), damaged: self.tasks.damaged.clone() };
        let mut summaries = Vec::new();
        let mut newly_closed = ClosedTasks::default();
        for (task, source) in self.tasks.iter().zip(self.sources.values()) {
            let is_in_closed_file = belongs_in_closed_file(task, source);
            if let Some(stamp) = source.stamp
                && is_in_closed_file
                && !source.is_in_closed_file
            {
                newly_closed.push(stamp, source.is_behind, task);
            }
            if !is_in_closed_file || needed_closed.contains(&task.task_id) {
                list.sources.push((task.task_id, SummarySource { is_in_closed_file, ..*source }));
                summaries.push((task.task_id, task));
            }
        }
        self.cache.save(&list, &summaries, &[&self.unsaved_closed, &newly_closed], lock);
    }

    /// The tasks that the open file keeps even if they are closed: the audits of work that is under review, and
    /// whatever a task in that file refers to.
    fn needed_closed_tasks(&self) -> BTreeSet<TaskId> {
        let is_under_review = is_under_review(&self.tasks);
        let mut to_visit = Vec::new();
        for (task, source) in self.tasks.iter().zip(self.sources.values()) {
            if !belongs_in_closed_file(task, source) {
                to_visit.extend(task.related());
            } else if task.reviews.is_some_and(|(work, _)| is_under_review(work)) {
                to_visit.push(task.task_id);
            }
        }
        let mut needed = BTreeSet::new();
        while let Some(id) = to_visit.pop() {
            if needed.insert(id) {
                to_visit.extend(self.tasks.get(id).into_iter().flat_map(Summary::related));
            }
        }
        needed
    }

    /// Those of these tasks whose files may differ from their summaries.
    fn changed_files(&self, sources: &[(TaskId, SummarySource)]) -> Vec<TaskId> {
        let stamp_of = Stamp::within(&self.files.folder);
        let stamp_of = |id: TaskId| stamp_of(&id.file_name()).or_else(|| self.files.stamp(id));
        let changed = sources.iter().filter(|(id, it)| it.stamp.is_none() || it.stamp != stamp_of(*id));
        changed.map(|(id, _)| *id).collect()
    }

    /// Parses a task's file and updates the index with it. `None` if there is no such file.
    fn reread(&mut self, id: TaskId) -> Option<Result<Task, Damage>> {
        // The stamp is taken first, so that a change during the reading makes it out of date.
        let stamp = self.files.stamp(id).and_then(|stamp| stamp.if_settled(SystemTime::now()));
        let (read, is_behind) = self.files.read_noting_lag(id).unzip();
        self.tasks.damaged.retain(|damage| damage.id() != Some(id));
        if let Some(Ok(task)) = &read {
            self.remember(task, stamp, is_behind == Some(true));
        } else {
            self.tasks.known_mut().remove(&id);
            self.sources.remove(&id);
            self.tasks.damaged.extend(read.clone().and_then(Result::err));
            self.tasks.damaged.sort_by(|a, b| a.file.cmp(&b.file));
        }
        read
    }

    fn remember(&mut self, task: &Task, stamp: Option<Stamp>, is_behind: bool) {
        let mut summary = task.summary();
        project_files::fill_old_verdict(&self.layer, &mut summary);
        // Every task is in one of the two files, so a closed one that the open file did not list is in the closed file.
        let is_in_closed_file = stamp.is_some()
            && !summary.is_current()
            && self.sources.get(&task.task_id).is_none_or(|old| old.is_in_closed_file && old.stamp == stamp);
        self.sources.insert(task.task_id, SummarySource { stamp, is_in_closed_file, is_behind });
        self.tasks.known_mut().insert(task.task_id, summary.into());
    }

    fn include_references(&mut self) {
        // An older audit's verdict lives in its report, which can change while the record does not.
        self.tasks.known_mut().values_mut().for_each(|task| project_files::fill_old_verdict(&self.layer, task));
        self.include_all(self.tasks.iter().flat_map(Summary::related).collect());
    }

    fn include_all(&mut self, mut wanted: Vec<TaskId>) {
        let mut done = BTreeSet::new();
        while let Some(id) = wanted.pop() {
            if done.insert(id) {
                if !self.sources.contains_key(&id) {
                    self.reread(id);
                }
                wanted.extend(self.tasks.get(id).into_iter().flat_map(Summary::related));
            }
        }
    }

    fn closed_in_memory(&self) -> impl Iterator<Item = &ClosedTasks> {
        self.saved_closed.iter().chain([&self.unsaved_closed])
    }

    /// The closed tasks whose lines in the keys file hold `needle`. The id ends `id_end` bytes after the needle starts.
    fn search_keys(&mut self, needle: &str, id_end: usize) -> Result<BTreeSet<TaskId>> {
        let mut on_disk = Vec::new();
        if self.saved_closed.is_none() {
            match self.cache.read_keys() {
                Some(keys) => on_disk = keys,
                None => self.check_all()?,
            }
        }
        let texts = self.closed_in_memory().map(|closed| &closed.keys).chain([&on_disk]);
        let ids = texts.flat_map(|keys| {
            let ends = memchr::memmem::find_iter(keys, needle).map(|start| start + id_end);
            ends.filter_map(|end| TaskId::from_bytes(keys.get(end.checked_sub(TaskId::LENGTH)?..end)?))
        });
        Ok(ids.collect())
    }
}

/// A closed task goes into the closed file once its own file is old enough to have a stamp.
fn belongs_in_closed_file(task: &Summary, source: &SummarySource) -> bool {
    source.is_in_closed_file || (source.stamp.is_some() && !task.is_current())
}

/// Returns a test for whether all audits of a task must be known: it is current, or a current audit judges it.
fn is_under_review(tasks: &Tasks) -> impl Fn(TaskId) -> bool {
    let current = tasks.iter().filter(|task| task.is_current());
    let judged: BTreeSet<_> = current.filter_map(|audit| audit.reviews).map(|(work, _)| work).collect();
    move |id| judged.contains(&id) || tasks.get(id).is_some_and(Summary::is_current)
}

/// Returns the results of both functions. With enough tasks to repay starting a thread, `second` runs on its own.
pub(super) fn side_by_side<A, B: Send>(
    tasks: usize,
    first: impl FnOnce() -> A,
    second: impl Fn() -> B + Sync,
) -> (A, B) {
    const MANY_TASKS: usize = 100;
    if tasks < MANY_TASKS {
        return (first(), second());
    }
    std::thread::scope(|scope| match std::thread::Builder::new().spawn_scoped(scope, &second) {
        Ok(thread) => (first(), thread.join().expect("a reader does not panic")),
        Err(_) => (first(), second()),
    })
}

/// The path within the layer of a file that [`Damage`] names.
pub fn damaged_file(damage: &Damage) -> String {
    format!("{TASKS}/{}", damage.file)
}
