//! Noticing changes by polling a few stamps. It works on network mounts, and an idle poll costs microseconds.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::stamp::Stamp;
use super::{Layer, home, run};
use crate::model::lang::{CHECKS, TASKS};

/// A file edited in place moves no folder's stamp, so everything is checked this often.
const FULL_CHECK: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Watcher {
    folders: Vec<PathBuf>,
    last: Option<(Vec<Option<Stamp>>, Instant)>,
}

impl Watcher {
    /// Watches the tasks, the records in the layer's own folder, and `more` folders within the layer.
    pub fn new(layer: &Layer, more: impl IntoIterator<Item = String>) -> Self {
        let folders = [String::new(), TASKS.to_owned()].into_iter().chain(more).map(|name| layer.folder().join(name));
        Self::of_paths(folders.collect())
    }

    pub(super) fn of_paths(folders: Vec<PathBuf>) -> Self {
        Self { folders, last: None }
    }

    /// As [`Self::new`], and also what only the user's views show: `checks.toml`, which is edited in place, and their
    /// private folder, which holds the approvals, the notifier's failure and the records of `run`.
    pub fn for_user(layer: &Layer, more: impl IntoIterator<Item = String>) -> Self {
        let mut watcher = Self::new(layer, more.into_iter().chain([CHECKS.to_owned()]));
        if let Ok(private) = home::project_folder(layer.root()) {
            watcher.folders.extend([private.join(run::FOLDER), private]);
        }
        watcher
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        self.folders.iter().map(|folder| Stamp::at(folder)).collect()
    }

    /// Whether a folder may have changed since [`Self::is_due`] last said yes.
    pub fn has_changed(&self) -> bool {
        self.last.as_ref().is_none_or(|(last, _)| *last != self.stamps())
    }

    /// Whether it is time to read the layer again. The first call says yes.
    pub fn is_due(&mut self) -> bool {
        let stamps = self.stamps();
        if self.last.as_ref().is_some_and(|(last, at)| *last == stamps && at.elapsed() < FULL_CHECK) {
            return false;
        }
        let settled = stamps.iter().flatten().all(|stamp| stamp.if_folder_settled(SystemTime::now()).is_some());
        self.last = settled.then(|| (stamps, Instant::now()));
        true
    }
}
