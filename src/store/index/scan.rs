//! The full check. It stats every task file, and parses those for which the cache has no current summary.

use std::collections::HashMap;
use std::time::SystemTime;

use super::cache::{ClosedTasks, SummarySource};
use super::{Index, is_under_review};
use crate::error::Result;
use crate::model::TaskId;
use crate::model::task::{Damage, Key, Summary};
use crate::store::stamp::Stamp;
use crate::store::task_files::TaskFileName;

/// What one thread found in its share of `tasks/`.
#[derive(Default)]
struct ScanPart {
    /// The positions of the closed file's entries whose task files have not changed.
    unchanged_closed: Vec<usize>,
    /// The tasks in memory whose files have not changed.
    unchanged_known: Vec<(TaskId, SummarySource)>,
    parsed: Vec<(Box<Summary>, SummarySource)>,
    /// Closed tasks are encoded as soon as they are parsed, so that all history is never in memory twice.
    parsed_closed: ClosedTasks,
    damaged: Vec<Damage>,
    leftovers: Vec<String>,
    /// Whether a file that had to be parsed is behind its safe copy.
    has_fallen_behind: bool,
}

impl Index {
    pub(super) fn check_all(&mut self) -> Result<()> {
        let now = SystemTime::now();
        self.folder_stamp = Stamp::at(&self.files.folder).and_then(|stamp| stamp.if_folder_settled(now));
        let saved = self.cache.read_closed().unwrap_or_else(|| {
            self.cache.forget_closed();
            ClosedTasks::default()
        });
        let (parts, saved_count) = self.scan(&saved, now)?;

        if parts.iter().any(|part| part.has_fallen_behind) {
            self.layer.copies.note_task_behind();
        }

        let mut earlier = std::mem::take(self.tasks.known_mut());
        self.sources.clear();
        self.tasks.damaged.clear();
        self.unsaved_closed = ClosedTasks::default();
        self.leftovers.clear();
        let mut is_unchanged = vec![false; saved_count];
        for part in parts {
            part.unchanged_closed.iter().for_each(|position| is_unchanged[*position] = true);
            let kept = part.unchanged_known.iter().filter_map(|(id, source)| Some((earlier.remove(id)?, *source)));
            for (task, source) in kept.chain(part.parsed) {
                self.sources.insert(task.task_id, source);
                self.tasks.known_mut().insert(task.task_id, task);
            }
            self.unsaved_closed.append(part.parsed_closed);
            self.tasks.damaged.extend(part.damaged);
            self.leftovers.extend(part.leftovers);
        }
        self.tasks.damaged.sort_by(|a, b| a.file.cmp(&b.file));
        if is_unchanged.contains(&false) {
            self.start_closed_file_again(&saved, &is_unchanged);
        } else {
            self.saved_closed = Some(saved);
        }
        self.include_closed_audits();
        self.include_references();
        Ok(())
    }

    /// Compares each file in `tasks/` with the cache. Also returns how many entries `saved` has.
    fn scan(&self, saved: &ClosedTasks, now: SystemTime) -> Result<(Vec<ScanPart>, usize)> {
        let mut saved_stamps = HashMap::new();
        let mut saved_count = 0;
        for entry in saved.entries() {
            saved_stamps.insert(entry.id, (saved_count, entry.stamp));
            saved_count += 1;
        }
        let parts = self.files.fold(|part: &mut ScanPart, name, file| match name {
            TaskFileName::Record(id) => {
                let stamp = file.metadata().ok().map(|found| Stamp::of(&found));
                let in_closed_file = saved_stamps.get(&id).filter(|(_, saved)| Some(*saved) == stamp);
                part.unchanged_closed.extend(in_closed_file.map(|(position, _)| *position));
                if let Some(source) = self.sources.get(&id).filter(|source| stamp.is_some() && source.stamp == stamp) {
                    part.unchanged_known
                        .push((id, SummarySource { is_in_closed_file: in_closed_file.is_some(), ..*source }));
                } else if in_closed_file.is_none() {
                    self.parse_into(part, id, stamp.and_then(|stamp| stamp.if_settled(now)));
                }
            }
            TaskFileName::Stray(damage) => part.damaged.push(damage),
            TaskFileName::Leftover(name) => part.leftovers.push(name),
            TaskFileName::Other => {}
        })?;
        Ok((parts, saved_count))
    }

    fn parse_into(&self, part: &mut ScanPart, id: TaskId, stamp: Option<Stamp>) {
        let Some((read, is_behind)) = self.files.read_noting_lag(id) else { return };
        part.has_fallen_behind |= is_behind;
        match (read.map(|task| task.summary()), stamp) {
            (Ok(task), Some(stamp)) if !task.is_current() => part.parsed_closed.push(stamp, is_behind, &task),
            (Ok(task), _) => {
                part.parsed.push((task.into(), SummarySource { stamp, is_in_closed_file: false, is_behind }))
            }
            (Err(damage), _) => part.damaged.push(damage),
        }
    }

    /// The closed file cannot lose an entry, so the next save writes it anew with those that are still right.
    fn start_closed_file_again(&mut self, saved: &ClosedTasks, is_unchanged: &[bool]) {
        self.cache.forget_closed();
        self.saved_closed = Some(ClosedTasks::default());
        for (entry, _) in saved.entries().zip(is_unchanged).filter(|(_, is_unchanged)| **is_unchanged) {
            entry.summary().inspect(|task| self.unsaved_closed.push(entry.stamp, entry.is_behind, task));
        }
    }

    /// A task does not name its audits, so the closed ones are found by their lines `reviews:<work> <audit>`.
    fn include_closed_audits(&mut self) {
        let lines = self.closed_in_memory().flat_map(|closed| {
            memchr::memmem::find_iter(&closed.keys, Key::REVIEWS).map(|at| &closed.keys[at + Key::REVIEWS.len()..])
        });
        let id_at = |line: &[u8], at: usize| TaskId::from_bytes(line.get(at..at + TaskId::LENGTH)?);
        let is_under_review = is_under_review(&self.tasks);
        let wanted = lines.filter(move |line| id_at(line, 0).is_some_and(&is_under_review));
        let audits = wanted.filter_map(|line| id_at(line, TaskId::LENGTH + 1)).collect();
        self.include_all(audits);
    }
}
