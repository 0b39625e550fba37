//! Telling an open page, cheaply, whether it is out of date.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::model::lang::TASKS;
use crate::ops::prelude::*;
use crate::store::run::RunStore;
use crate::store::{Stamp, Watcher, home};

#[derive(Debug)]
pub struct RevisionTracker {
    layer: Layer,
    /// The departments' logs and reports, which the watcher follows besides the records.
    folders: Vec<String>,
    watcher: Watcher,
    digest: u64,
}

impl RevisionTracker {
    /// Refuses a layer that cannot be read, and warms the cache for the first page.
    pub fn start(call: &Call, layer: Layer) -> Result<Self> {
        Snapshot::take(call, Check::AllTasks)?;
        let mut tracker = Self { watcher: Watcher::for_user(&layer, []), layer, folders: Vec::new(), digest: 0 };
        tracker.check();
        Ok(tracker)
    }

    /// The revision as last checked. It also moves each minute, since pages show ages.
    pub fn revision(&self) -> String {
        let minute = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() / 60);
        format!("{:016x}-{minute}", self.digest)
    }

    /// Checks the files, and returns the revision. While nothing changes this costs a few `stat` calls.
    pub fn check(&mut self) -> String {
        if self.watcher.is_due() {
            self.follow_the_team();
            let folders = ["", TASKS].into_iter().chain(self.folders.iter().map(String::as_str));
            let run = RunStore::of(self.layer.root()).ok();
            let private =
                home::project_folder(self.layer.root()).into_iter().chain(run.iter().map(|run| run.folder().into()));
            let folders = folders.map(|folder| self.layer.folder().join(folder)).chain(private);
            // No file changes when `run` is killed.
            let is_running = run.as_ref().is_some_and(RunStore::is_running);
            self.digest = folders.map(|folder| stamps_in(&folder)).fold(is_running.into(), u64::wrapping_add);
        }
        self.revision()
    }

    fn follow_the_team(&mut self) {
        let (Ok(team), names) = (self.layer.team(), self.layer.names()) else { return };
        let own = |(name, _)| [names.logs, names.reports].map(|folder| names.of(name, folder));
        let folders: Vec<_> = team.ordered().flat_map(own).chain([names.conclusions.to_owned()]).collect();
        if folders != self.folders {
            self.watcher = Watcher::for_user(&self.layer, folders.clone());
            self.watcher.is_due();
            self.folders = folders;
        }
    }
}

/// A digest of the stamps of a folder's files, in whatever order they are listed.
fn stamps_in(folder: &Path) -> u64 {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| entry.metadata().ok()).filter(|found| !found.is_dir());
    let digests = files.map(|file| {
        let mut hasher = DefaultHasher::new();
        Stamp::of(&file).hash(&mut hasher);
        hasher.finish()
    });
    digests.fold(0, u64::wrapping_add)
}
