//! What the copies do for a layer that is shared with a remote: they list what has been written since the last
//! exchange, and take in what an exchange brings.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::Copies;
use super::keep::in_made_folder;
use crate::error::{Error, Result};
use crate::store::{Stamp, disk};

/// Present while the layer is shared.
pub const SHARING: &str = "sharing.json";
/// Each file that gets a new copy adds a line. The list exists only while the layer is shared.
const UNSENT: &str = "unsent";

impl Copies {
    pub(in crate::store) fn home(&self) -> &Path {
        &self.home
    }

    pub(super) fn is_shared(&self) -> bool {
        self.home.join(SHARING).exists()
    }

    /// A line that is lost only delays the file, because each exchange also compares stamps.
    pub(super) fn note_unsent(&self, file: &str) {
        if let Ok((mut list, _)) = disk::open(&self.home.join(UNSENT), File::options().append(true)) {
            let _ = list.write_all(format!("{file}\n").as_bytes());
        }
    }

    pub(in crate::store) fn unsent(&self) -> BTreeSet<String> {
        let text = disk::read_text(&self.home.join(UNSENT), disk::WEEK_LIMIT).ok().flatten().unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub(in crate::store) fn begin_unsent(&self) -> Result<()> {
        let path = self.home.join(UNSENT);
        let opened = in_made_folder(&path, || disk::open(&path, File::options().append(true).create(true)).map(drop));
        opened.map_err(|error| Error::io("write", &path, error))
    }

    /// Replaces the list, if there is one. The caller holds the layer's lock.
    pub(in crate::store) fn set_unsent<'a>(&self, files: impl Iterator<Item = &'a String>) -> Result<()> {
        let path = self.home.join(UNSENT);
        let lines = files.filter(|file| !file.contains('\n')).map(|file| format!("{file}\n"));
        if path.exists() { disk::replace_unsynced(&path, lines.collect::<String>()) } else { Ok(()) }
    }

    pub(in crate::store) fn end_unsent(&self) -> Result<()> {
        disk::remove(&self.home.join(UNSENT))
    }

    /// Keeps a file as it is.
    pub(in crate::store) fn keep_unless_kept(&self, file: &str) -> Result<()> {
        if Stamp::at(&self.file_path(file)) == Stamp::at(&self.copy_path(file)) {
            return Ok(());
        }
        self.keep_if_in_force(file)
    }

    /// Gives a file a later version without touching it.
    pub(in crate::store) fn write_copy_alone(&self, file: &str, bytes: &[u8]) -> Result<()> {
        let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
        disk::replace(&disk::make_folders(&self.copy_path(""), folder)?.join(name), bytes)
    }

    /// Writes a file that has neither a version nor a copy yet. The caller then runs `flush::sync_many`.
    pub(in crate::store) fn add_one_of_many(&self, file: &str, bytes: &[u8]) -> Result<()> {
        let path = disk::real_path(&self.file_path(""), file)?;
        let copy = self.copy_path(file);
        in_made_folder(&copy, || disk::write_one_of_many(&copy, bytes))
            .and_then(|()| in_made_folder(&path, || disk::link_or_copy(&copy, &path)))
            .map_err(|error| Error::io("write", &path, error))
    }
}
