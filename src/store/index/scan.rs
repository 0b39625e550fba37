//! The full check: stat every task file, and parse those that the cache does not vouch for.

use std::collections::HashMap;
use std::time::SystemTime;

use super::Index;
use super::cache::{Closed, Seen};
use crate::error::Result;
use crate::model::TaskId;
use crate::model::task::{Damage, Key, Summary};
use crate::store::stamp::Stamp;
use crate::store::task_files::Name;

#[derive(Default)]
struct Found {
    /// Positions of the closed rows that still hold.
    rows: Vec<usize>,
    /// The open file's entries that still hold, and whether a closed row does too.
    known: Vec<(TaskId, bool)>,
    parsed: Vec<(Seen, Summary)>,
    /// Encoded at once, so that a cold start does not hold all history in memory twice.
    closed: Closed,
    damaged: Vec<Damage>,
    leftovers: Vec<String>,
}

impl Index {
    pub(super) fn check_all(&mut self) -> Result<()> {
        let now = SystemTime::now();
        self.folder = Stamp::at(&self.files.folder).and_then(|stamp| stamp.if_folder_settled(now));
        let filed = self.cache.read_closed().unwrap_or_else(|| {
            self.cache.forget_closed();
            Closed::default()
        });
        let mut count = 0;
        let rows = filed.rows().inspect(|_| count += 1).enumerate();
        let stamps: HashMap<_, _> = rows.filter_map(|(at, row)| Some((row.id()?, (at, row.stamp)))).collect();

        let parts = self.files.fold(|found: &mut Found, entry| match Name::of(entry) {
            Name::Record(id) => {
                let stamp = entry.metadata().ok().map(|file| Stamp::of(&file));
                let row = stamps.get(&id).filter(|(_, filed)| Some(*filed) == stamp);
                found.rows.extend(row.map(|(at, _)| *at));
                if self.seen.get(&id).is_some_and(|seen| stamp.is_some() && seen.stamp == stamp) {
                    found.known.push((id, row.is_some()));
                } else if row.is_none() {
                    self.parse_into(found, id, stamp.and_then(|stamp| stamp.if_settled(now)));
                }
            }
            Name::Stray(damage) => found.damaged.push(damage),
            Name::Leftover(name) => found.leftovers.push(name),
            Name::Other => {}
        })?;
        drop(stamps);

        let (mut earlier, seen) = (std::mem::take(self.tasks.known_mut()), std::mem::take(&mut self.seen));
        self.tasks.damaged.clear();
        self.unfiled = Closed::default();
        self.leftovers.clear();
        let mut holds = vec![false; count];
        for found in parts {
            found.rows.iter().for_each(|at| holds[*at] = true);
            let kept = found
                .known
                .iter()
                .filter_map(|(id, filed)| Some((Seen { filed: *filed, ..seen[id] }, earlier.remove(id)?)));
            for (seen, task) in kept.chain(found.parsed) {
                self.seen.insert(task.task_id, seen);
                self.tasks.known_mut().insert(task.task_id, task);
            }
            self.unfiled.append(found.closed);
            self.tasks.damaged.extend(found.damaged);
            self.leftovers.extend(found.leftovers);
        }
        self.tasks.damaged.sort_by(|a, b| a.file.cmp(&b.file));
        self.filed = Some(if holds.contains(&false) { self.refile(&filed, &holds) } else { filed });
        self.include_reviews();
        Ok(())
    }

    fn parse_into(&self, found: &mut Found, id: TaskId, stamp: Option<Stamp>) {
        match (self.files.read(id).map(|read| read.map(|task| task.summary())), stamp) {
            (Some(Ok(task)), Some(stamp)) if !task.is_current() => found.closed.push(stamp, &task),
            (Some(Ok(task)), _) => found.parsed.push((Seen { stamp, filed: false }, task)),
            (Some(Err(damage)), _) => found.damaged.push(damage),
            (None, _) => {}
        }
    }

    /// Some rows are out of date, so the closed files are written afresh from those that hold.
    fn refile(&mut self, filed: &Closed, holds: &[bool]) -> Closed {
        self.cache.forget_closed();
        for (row, _) in filed.rows().zip(holds).filter(|(_, holds)| **holds) {
            row.summary().inspect(|task| self.unfiled.push(row.stamp, task));
        }
        Closed::default()
    }

    /// An open task does not name its audits; they name it.
    fn include_reviews(&mut self) {
        let lines = self.filed.iter().chain([&self.unfiled]).flat_map(|closed| {
            memchr::memmem::find_iter(&closed.keys, Key::REVIEWS).map(|at| &closed.keys[at + Key::REVIEWS.len()..])
        });
        let id_at = |line: &[u8], at: usize| TaskId::from_bytes(line.get(at..at + TaskId::LENGTH)?);
        let under_review = super::under_review(&self.tasks);
        let of_open = lines.filter(|line| id_at(line, 0).is_some_and(|id| under_review.contains(&id)));
        self.include_all(of_open.filter_map(|line| id_at(line, TaskId::LENGTH + 1)).collect());
    }
}
