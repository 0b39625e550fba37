//! The layer on disk as one side of an exchange.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::scan::{self, Stamps};
use super::{PROGRESS, Sharing};
use crate::error::Result;
use crate::model::json;
use crate::model::lang::TASKS;
use crate::model::sharing::{Checkout, Header, Plan, Progress, SharedFile};
use crate::model::team::Machine;
use crate::store::git_objects::GitObjects;
use crate::store::lock::Lock;
use crate::store::{Layer, Restored, Stamp, disk, flush, repository, stamp};

/// From this many new files on, the disk is flushed once for all of them.
const MANY: usize = 16;

/// How a file stood when it was read.
#[derive(Clone, Copy, Debug)]
enum Found {
    /// It has a stamp unless it had only just changed.
    InForce(Option<Stamp>),
    /// Git has taken it back, and its safe copy is in force.
    Behind,
}

/// The caller holds the lock of exchanges for as long as this lives.
pub struct LayerCheckout {
    pub layer: Layer,
    /// Where the versions that a plan kept among the backups now lie, within the project.
    pub backups: Vec<String>,
    /// How many files have been written.
    pub brought: usize,
    machine: Machine,
    header: Header,
    git: GitObjects,
    stamps: Stamps,
    are_stamps_saved: bool,
    /// Loads the stamps and finds what has changed here, while the remote is being asked.
    scan: Option<JoinHandle<(Stamps, BTreeSet<String>)>>,
    /// What it found, until a plan has been made for those files.
    changed: BTreeSet<String>,
    /// What the last plan was to send.
    outgoing: Vec<String>,
    found: RefCell<FxHashMap<String, Found>>,
    lock: Option<Arc<Lock>>,
}

impl LayerCheckout {
    pub fn new(layer: Layer, sharing: &Sharing) -> Self {
        // The scan needs no lock: whatever a command writes meanwhile is in the list of what is unsent.
        let scanned = layer.clone();
        let scan = std::thread::spawn(move || {
            let stamps = Stamps::load(&scanned);
            let changed = if stamps.commit.is_some() { stamps.changed(&scanned) } else { BTreeSet::new() };
            (stamps, changed)
        });
        Self {
            backups: Vec::new(),
            brought: 0,
            machine: sharing.machine.clone(),
            header: Header::new(layer.protocol.layer_id.clone(), layer.lang, sharing.revision),
            git: GitObjects::of(layer.root()),
            stamps: Stamps::default(),
            are_stamps_saved: true,
            scan: Some(scan),
            changed: BTreeSet::new(),
            outgoing: Vec::new(),
            found: RefCell::default(),
            lock: None,
            layer,
        }
    }

    fn finish_scan(&mut self) {
        if let Some(scan) = self.scan.take() {
            (self.stamps, self.changed) = scan.join().expect("the scan does not panic");
        }
    }

    /// Those of these files that git tracks and finds unchanged, as on a branch from before the move. Writing one
    /// would make `git switch` and `git pull` refuse.
    fn in_gits_hands<'a>(&self, files: impl Iterator<Item = &'a String>) -> HashSet<&'a String> {
        let is_committed = |file: &&String| {
            let found = disk::read(&self.layer.folder().join(file), disk::WEEK_LIMIT).ok().flatten();
            found.is_some_and(|bytes| self.git.is_committed(file, &bytes))
        };
        let mut committed: HashSet<_> = files.filter(is_committed).collect();
        if !committed.is_empty() {
            let tracked: HashSet<_> = repository::tracked_files(self.layer.folder()).into_iter().collect();
            committed.retain(|file| tracked.contains(&self.layer.folder().join(file)));
        }
        committed
    }

    fn bring(&self, files: &[(String, Vec<u8>)]) -> Result<()> {
        let copies = &self.layer.copies;
        let is_new = |file: &String| !self.found.borrow().contains_key(file);
        let are_many = files.iter().filter(|(file, _)| is_new(file)).count() >= MANY;
        let left_to_git = self.in_gits_hands(files.iter().map(|(file, _)| file).filter(|file| !is_new(file)));
        if !left_to_git.is_empty() {
            // The caches go by the files' stamps, which do not change.
            self.layer.drop_task_cache()?;
        }
        let write_all = || {
            for (file, bytes) in files {
                if left_to_git.contains(file) {
                    copies.write_copy_alone(file, bytes)?;
                } else if are_many && is_new(file) {
                    copies.add_one_of_many(file, bytes)?;
                } else {
                    copies.write(file, bytes, false)??;
                    copies.keep(file, bytes)?;
                }
            }
            if are_many { flush::sync_many(self.layer.folder()) } else { Ok(()) }
        };
        flush::once_after(self.layer.folder(), write_all)?;
        // The next command checks every task. This lets it record that, so that the one after it need not.
        stamp::backdate(&self.layer.folder().join(TASKS));
        Ok(())
    }

    /// Writes back the files that git has removed or taken back, now that it no longer tracks them.
    fn restore(&self, plan: &Plan) -> Result<Restored> {
        let brought: HashSet<_> = plan.bring.iter().map(|(file, _)| file).collect();
        let found = self.found.borrow();
        let is_behind = |file: &&String| matches!(found[*file], Found::Behind) && !brought.contains(file);
        let behind: Vec<_> = found.keys().filter(is_behind).collect();
        if behind.is_empty() || self.git.is_busy() {
            return Ok(Restored::default());
        }
        let left_to_git = self.in_gits_hands(behind.iter().copied());
        let files: Vec<_> = behind.into_iter().filter(|file| !left_to_git.contains(file)).collect();
        self.layer.restore_files(&files)
    }

    fn note_stamps(&mut self, plan: &Plan, tip: Option<&str>) {
        let found = self.found.take();
        self.outgoing = plan.send.iter().map(|(file, _)| file.clone()).collect();
        let others = plan.bring.iter().map(|(file, _)| file).chain(&self.outgoing).chain(&plan.unwanted);
        self.stamps.files.extend(others.map(|file| (file.clone(), None)));
        for file in &plan.same {
            let stamp = if let Some(Found::InForce(stamp)) = found.get(file) { *stamp } else { None };
            self.stamps.files.insert(file.clone(), stamp);
        }
        if self.stamps.commit.as_deref() != tip {
            self.stamps.commit = tip.map(str::to_owned);
            self.are_stamps_saved = false;
        }
    }
}

impl Checkout for LayerCheckout {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn header(&self) -> &Header {
        &self.header
    }

    fn now(&self) -> i64 {
        self.layer.now().map_or(0, |now| now.seconds())
    }

    fn progress(&self) -> Progress {
        self.layer.last_exchange()
    }

    fn save(&mut self, progress: &Progress) -> Result<()> {
        disk::replace_unsynced(&self.layer.own_path(PROGRESS), json::render(progress))
    }

    fn knows(&mut self, base: &str) -> bool {
        self.finish_scan();
        self.stamps.commit.as_deref() == Some(base)
    }

    fn begin(&mut self, mut files: BTreeSet<String>, is_whole: bool) -> Result<BTreeSet<String>> {
        self.finish_scan();
        files.append(&mut self.changed);
        if is_whole {
            self.stamps = Stamps::default();
            files.extend(scan::all(&self.layer).into_keys());
        }
        files.extend(self.outgoing.iter().cloned());
        if !files.is_empty() || !self.layer.unsent().is_empty() {
            self.lock = Some(self.layer.lock_records()?);
            files.extend(self.layer.unsent());
            for file in &files {
                self.stamps.files.remove(file);
            }
            self.are_stamps_saved = false;
        }
        Ok(files)
    }

    fn read(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let stamp = Stamp::at(&self.layer.folder().join(file)).and_then(|it| it.if_settled(SystemTime::now()));
        let limit = SharedFile::of(file, self.layer.lang).map_or(disk::RECORD_LIMIT, SharedFile::limit);
        let Some(in_force) = self.layer.read_in_force(file, limit)? else { return Ok(None) };
        let found = if in_force.is_behind() { Found::Behind } else { Found::InForce(stamp) };
        self.found.borrow_mut().insert(file.to_owned(), found);
        Ok(Some(in_force.bytes))
    }

    fn came_with_code(&self, file: &str, bytes: &[u8]) -> bool {
        !self.git.was_written_here(file, bytes)
    }

    fn has_had(&self, file: &str, bytes: &[u8]) -> bool {
        self.layer.copies.has_had(file, bytes)
    }

    fn end(&mut self, plan: &Plan, tip: Option<&str>) -> Result<()> {
        if let Some(_lock) = self.lock.take() {
            for (file, bytes) in &plan.backups {
                self.backups.push(self.layer.copy_aside(file, bytes)?);
            }
            if !plan.bring.is_empty() {
                self.brought += plan.bring.len();
                self.bring(&plan.bring)?;
            }
            let restored = self.restore(plan)?;
            self.backups.extend(restored.backups);
            self.layer.copies.set_unsent(plan.send.iter().map(|(file, _)| file).chain(plan.stuck.keys()))?;
        }
        self.note_stamps(plan, tip);
        Ok(())
    }
}

impl Drop for LayerCheckout {
    /// Without the stamps the next exchange only takes longer.
    fn drop(&mut self) {
        if !self.are_stamps_saved {
            let _ = self.stamps.save(&self.layer);
        }
    }
}
