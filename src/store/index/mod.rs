//! Knowing the open tasks without reading all history.
//!
//! The files are the truth, and git may change them between any two commands. The cache only says
//! which of them need not be parsed again; deleting it changes nothing but time.

mod cache;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use self::cache::{Cache, Closed, Head, Seen};
use super::lock::Lock;
use super::stamp::{self, Stamp};
use super::task_files::TaskFiles;
use super::{LAYER_LOCK, Layer, damaged, project_files};
use crate::error::{Code, Error, Result};
use crate::model::lang::{LOCKS, TASKS};
use crate::model::task::{Damage, Key, Summary, Task, Tasks};
use crate::model::team::Team;
use crate::model::{TaskId, text};

/// How much to check before trusting the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Stat the open tasks, and the closed ones only if the folder has changed. Flat in history.
    Open,
    /// Stat every task, as git does.
    All,
}

#[derive(Debug)]
pub struct Index {
    layer: Layer,
    files: TaskFiles,
    cache: Cache,
    tasks: Tasks,
    seen: BTreeMap<TaskId, Seen>,
    /// The stamp that `tasks/` had when it was last known to be fully listed.
    folder: Option<Stamp>,
    /// The closed tasks that the cache holds, after a full check.
    filed: Option<Closed>,
    /// The closed tasks that it does not hold yet.
    unfiled: Closed,
    /// The scraps of unfinished writes that a full check met in `tasks/`.
    pub(super) leftovers: Vec<String>,
}

impl Index {
    /// Takes no lock and writes nothing.
    pub fn load(layer: &Layer, team: &Team, depth: Depth) -> Result<Self> {
        let (cache, head) = Cache::open(layer.path(LOCKS)?, team);
        let head = head.unwrap_or(Head { folder: None, tasks: Vec::new(), damaged: Vec::new() });
        let seen = head.tasks.iter().map(|(seen, task)| (task.task_id, *seen)).collect();
        let known = head.tasks.into_iter().map(|(_, task)| (task.task_id, task)).collect();
        let mut index = Self {
            layer: layer.clone(),
            files: TaskFiles::new(layer, team)?,
            cache,
            tasks: Tasks::new(known, head.damaged),
            seen,
            folder: head.folder,
            filed: None,
            unfiled: Closed::default(),
            leftovers: Vec::new(),
        };
        if depth == Depth::Open && index.is_complete() {
            index.check_known();
        } else {
            index.check_all()?;
        }
        index.include_references();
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
        if self.filed.is_none() {
            self.check_all()?;
            self.include_references();
        }
        let mut all: Vec<_> = self.each().collect();
        all.iter_mut().for_each(|task| project_files::fill_old_verdict(&self.layer, task));
        Ok(all)
    }

    /// As [`Self::all`] after a load at [`Depth::All`], but one at a time and without reading older audits' reports.
    pub fn each(&self) -> impl Iterator<Item = Summary> {
        let rows = self.filed.iter().chain([&self.unfiled]).flat_map(Closed::rows);
        let rest =
            rows.filter(|row| row.id().is_some_and(|id| !self.seen.contains_key(&id))).filter_map(|row| row.summary());
        self.tasks.known().values().cloned().chain(rest)
    }

    /// The task that an id, or any unique ending of one, names.
    pub fn resolve(&mut self, given: &str) -> Result<TaskId> {
        let ending = given.trim().to_ascii_uppercase();
        if let Ok(id) = TaskId::parse(&ending) {
            return Ok(id);
        }
        if ending.is_empty() || !ending.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-') {
            return Err(
                Error::invalid(format!("{given:?} is neither a task id nor the ending of one")).hint_command(LIST_HINT)
            );
        }
        let mut found = self.closed_with(&format!("{ending}\n"), |hit| hit + ending.len())?;
        let present = self.tasks.known().keys().copied().chain(self.tasks.damaged.iter().filter_map(Damage::id));
        found.extend(present.filter(|id| id.as_str().ends_with(&ending)));
        match found.first() {
            Some(id) if found.len() == 1 => Ok(*id),
            Some(_) => {
                let (count, some) = (found.len(), text::list(found.iter().take(5)));
                Err(Error::invalid(format!("{count} task ids end in {ending}, among them {some}; give more of the id"))
                    .hint_command(LIST_HINT))
            }
            None => Err(Error::new(Code::NotFound, format!("no task id ends in {ending}")).hint_command(LIST_HINT)),
        }
    }

    /// Reads a record from its file, whatever the cache says, and learns of the tasks that it refers to.
    pub fn read(&mut self, id: TaskId) -> Result<Task> {
        let task = match self.refresh(id) {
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
        for id in self.closed_with(&word, |hit| hit + word.len() + TaskId::LENGTH)? {
            self.include(id);
        }
        let holders = self.tasks.known().values().filter(|task| task.keys().any(|other| other == key));
        Ok(holders.map(|task| task.task_id).collect())
    }

    /// Makes sure that [`Self::tasks`] has `id` and whatever that refers to.
    pub fn include(&mut self, id: TaskId) {
        self.include_all(vec![id]);
    }

    /// Lets go of the closed tasks that were included since [`Self::tasks`] held just these.
    pub fn keep_only(&mut self, ids: &BTreeSet<TaskId>) {
        self.tasks.known_mut().retain(|id, _| ids.contains(id));
        self.seen.retain(|id, _| ids.contains(id));
    }

    /// Refreshes the cache, once, if that needs no waiting. On a read-only disk it does nothing.
    pub fn save_if_free(&mut self) {
        let head = Self::head(&self.tasks, &mut self.seen, &mut self.unfiled, self.folder);
        if let Some(update) = self.cache.prepare(&head, &self.unfiled)
            && let Ok(path) = self.layer.path_for_writing(&format!("{LOCKS}/{LAYER_LOCK}"))
            && let Ok(Some(_lock)) = Lock::try_take(&path)
            && self.is_complete()
        {
            self.cache.save(update);
        }
    }

    /// Takes a record that is about to be written as if it had been.
    pub(super) fn stage(&mut self, task: &Task) {
        self.learn(task, None);
        self.include(task.task_id);
    }

    /// Records the stamp that our own write gave `tasks/`, if the folder was fully listed just before.
    pub(super) fn note_own_change(&mut self, was_complete: bool) {
        self.folder = stamp::backdate(&self.files.folder).filter(|_| was_complete);
    }

    /// Refreshes the cache, once. The caller holds the layer's lock.
    pub(super) fn save(&mut self) {
        let head = Self::head(&self.tasks, &mut self.seen, &mut self.unfiled, self.folder);
        if let Some(update) = self.cache.prepare(&head, &self.unfiled) {
            self.cache.save(update);
        }
    }

    pub(super) fn has_news_of_history(&self) -> bool {
        !self.unfiled.keys.is_empty()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.folder.is_some() && self.folder == Stamp::at(&self.files.folder)
    }

    /// Files the closed tasks that have settled, and lists what the open file must keep.
    fn head<'a>(
        tasks: &'a Tasks,
        seen: &mut BTreeMap<TaskId, Seen>,
        unfiled: &mut Closed,
        folder: Option<Stamp>,
    ) -> Head<&'a Summary> {
        let under_review = under_review(tasks);
        let mut wanted = Vec::new();
        for (task, seen) in tasks.known().values().zip(seen.values_mut()) {
            if let Some(stamp) = seen.stamp.filter(|_| !seen.filed && !task.is_current()) {
                unfiled.push(stamp, task);
                seen.filed = true;
            }
            if !seen.filed || task.reviews.is_some_and(|(id, _)| under_review.contains(&id)) {
                wanted.push(task);
            }
        }
        let mut kept = BTreeMap::new();
        while let Some(task) = wanted.pop() {
            if kept.insert(task.task_id, (seen[&task.task_id], task)).is_none() {
                wanted.extend(task.related().filter_map(|id| tasks.get(id)));
            }
        }
        Head { folder, tasks: kept.into_values().collect(), damaged: tasks.damaged.clone() }
    }

    fn check_known(&mut self) {
        let stamp_of = Stamp::within(&self.files.folder);
        let changed =
            self.seen.iter().filter(|(id, seen)| seen.stamp.is_none() || seen.stamp != stamp_of(&id.file_name()));
        let changed = changed.map(|(id, _)| *id);
        for id in changed.chain(self.tasks.damaged.iter().filter_map(Damage::id)).collect::<Vec<_>>() {
            self.refresh(id);
        }
    }

    fn refresh(&mut self, id: TaskId) -> Option<Result<Task, Damage>> {
        // Stat first: a change between the two then shows as a stamp that is out of date.
        let stamp = Stamp::at(&self.files.path(id)).and_then(|stamp| stamp.if_settled(SystemTime::now()));
        let read = self.files.read(id);
        self.tasks.damaged.retain(|damage| damage.id() != Some(id));
        if let Some(Ok(task)) = &read {
            self.learn(task, stamp);
        } else {
            self.tasks.known_mut().remove(&id);
            self.seen.remove(&id);
            self.tasks.damaged.extend(read.clone().and_then(Result::err));
            self.tasks.damaged.sort_by(|a, b| a.file.cmp(&b.file));
        }
        read
    }

    fn learn(&mut self, task: &Task, stamp: Option<Stamp>) {
        let (id, mut summary) = (task.task_id, task.summary());
        project_files::fill_old_verdict(&self.layer, &mut summary);
        // A settled, closed task that the open file did not list is one that the closed file does.
        let filed = stamp.is_some()
            && !summary.is_current()
            && self.seen.get(&id).is_none_or(|seen| seen.filed && seen.stamp == stamp);
        self.seen.insert(id, Seen { stamp, filed });
        self.tasks.known_mut().insert(id, summary);
    }

    fn include_references(&mut self) {
        // An older audit's verdict lives in its report, which can change while the record does not.
        self.tasks.known_mut().values_mut().for_each(|task| project_files::fill_old_verdict(&self.layer, task));
        self.include_all(self.tasks.known().values().flat_map(Summary::related).collect());
    }

    fn include_all(&mut self, mut wanted: Vec<TaskId>) {
        let mut done = BTreeSet::new();
        while let Some(id) = wanted.pop() {
            if done.insert(id) {
                if !self.seen.contains_key(&id) {
                    self.refresh(id);
                }
                wanted.extend(self.tasks.get(id).into_iter().flat_map(Summary::related));
            }
        }
    }

    /// The closed tasks in whose key lines `needle` occurs. `end` says where the id ends, given where the hit starts.
    fn closed_with(&mut self, needle: &str, end: impl Fn(usize) -> usize) -> Result<BTreeSet<TaskId>> {
        let read = if self.filed.is_none() { self.cache.read_keys() } else { None };
        if self.filed.is_none() && read.is_none() {
            self.check_all()?;
            self.include_references();
        }
        let sources = read.iter().chain(self.filed.iter().chain([&self.unfiled]).map(|closed| &closed.keys));
        let ids = sources.flat_map(|keys| {
            let ends = memchr::memmem::find_iter(keys, needle).map(&end);
            ends.filter_map(|end| TaskId::from_bytes(keys.get(end.checked_sub(TaskId::LENGTH)?..end)?))
        });
        Ok(ids.collect())
    }
}

/// The tasks whose audits all have to be known: the current ones, and those that a current audit judges.
fn under_review(tasks: &Tasks) -> BTreeSet<TaskId> {
    let current = tasks.known().values().filter(|task| task.is_current());
    current.flat_map(|task| [Some(task.task_id), task.reviews.map(|(id, _)| id)]).flatten().collect()
}

const LIST_HINT: &str = "task list --open";

/// The path within the layer of a file that [`Damage`] names.
pub fn damaged_file(damage: &Damage) -> String {
    format!("{TASKS}/{}", damage.file)
}
