//! A file that is only added to, and never grows past a limit.

use std::path::PathBuf;

use crate::error::Result;
use crate::store::disk;

/// When it is full it becomes `NAME.old`, in place of the one before. It is not synced.
#[derive(Debug)]
pub struct RollingFile {
    path: PathBuf,
    limit: u64,
}

impl RollingFile {
    pub fn new(path: PathBuf, limit: u64) -> Self {
        Self { path, limit }
    }

    pub fn append(&self, text: &str) -> Result<()> {
        if self.path.metadata().is_ok_and(|found| found.len() + text.len() as u64 > self.limit) {
            disk::rename(&self.path, &self.path.with_added_extension("old"))?;
        }
        disk::append_unsynced(&self.path, text)
    }
}
