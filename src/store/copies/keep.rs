//! Writing a record together with its copy, and copying what somebody else wrote in this checkout.
//!
//! A copy is a hard link, so it costs no write and no sync. Where links are unsupported it is written, without a sync.
//! Copies change only under the layer's lock.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::judge::{HISTORY_DEPTH, Judgement};
use super::{Copies, FOLDER, Kind};
use crate::error::{Error, Result};
use crate::model::lang::LAYER;
use crate::store::lock::Lock;
use crate::store::{LAYER_LOCK, Stamp, disk};

/// A link to the record that is being written. After a crash it shows that the record may have no copy yet.
const PENDING: &str = "pending";
/// A link on its way to replace another file.
const MOVING: &str = "moving";
/// How often a write is tried if `git clean` removes its temporary file or its folder.
const ATTEMPTS: usize = 20;

impl Copies {
    /// Notes that this process holds the layer's lock now, and finishes what first use or a crash left undone.
    pub(in crate::store) fn locked(&mut self, lock: &Arc<Lock>) {
        self.held_lock = Arc::downgrade(lock);
        let pending = self.home.join(PENDING);
        if let Ok(Some(bytes)) = disk::read_bytes(&pending, disk::WEEK_LIMIT) {
            let holds_them = |file: &String| {
                let path = self.file_path(file);
                path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64)
                    && disk::read_bytes(&path, disk::WEEK_LIMIT).is_ok_and(|found| found.as_ref() == Some(&bytes))
            };
            if let Some(file) = self.files_below(&self.file_path(""), "").into_iter().find(holds_them) {
                let _ = self.keep(&file, &bytes);
            }
            let _ = disk::remove(&pending);
        }
    }

    /// Runs `work` under the layer's lock, unless another process holds that or the copies cannot be written.
    pub(in crate::store) fn if_lock_is_free(&self, work: impl FnOnce()) {
        // The threads that read tasks take turns, so that none finds the lock held by another of them.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let take = || Lock::try_take(&self.project.join(FOLDER).join(LAYER_LOCK)).ok().flatten().map(Arc::new);
        if let Some(_lock) = self.held_lock.upgrade().or_else(take) {
            work();
        }
    }

    /// Copies the layer as it is, unless that has been done.
    pub(in crate::store) fn take_what_is_there(&self) -> Result<()> {
        if self.are_complete() {
            return Ok(());
        }
        let version = self.lang.names().protocol;
        let mut files = self.files_below(&self.file_path(""), "");
        files.sort_by_key(|file| file == version);
        let git = self.git();
        for file in &files {
            let path = self.file_path(file);
            let copy = self.copy_path(file);
            let kind = Kind::of(file, self.lang);
            if kind.is_some_and(Kind::has_noted_versions)
                && let Ok(Some(bytes)) = disk::read_bytes(&path, disk::RECORD_LIMIT)
            {
                // A layer can have thousands of reports, and a report seldom has a past.
                let depth = if kind == Some(Kind::Report) { 1 } else { HISTORY_DEPTH };
                self.note_versions(file, &bytes, &git, depth)?;
            }
            match in_made_folder(&copy, || disk::link_or_copy(&path, &copy)) {
                // An interrupted first use has copied it, or git has just removed it.
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {}
                linked => linked.map_err(|error| Error::io("keep a copy of", &path, error))?,
            }
        }
        self.note_written(self.lang.names().sessions);
        Ok(())
    }

    /// Writes a file of the layer as [`disk::replace`] does, or [`disk::create`] if it `is_new`, and keeps its copy.
    /// A report gets none before it is handed in. The inner error says that the file is written but has no copy.
    pub(in crate::store) fn write(&self, file: &str, bytes: &[u8], is_new: bool) -> Result<Result<()>> {
        let kind = Kind::of(file, self.lang).filter(|kind| *kind != Kind::Report);
        let pending = self.home.join(PENDING);
        let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
        let mut attempts = 1;
        loop {
            let path = disk::make_folders(&self.file_path(""), folder)?.join(name);
            let written = disk::write_beside(&path, bytes).and_then(|beside| {
                // The link comes first, because git may replace the file as soon as it has its name.
                let linked = match kind.map(|_| disk::link_or_copy(beside.path(), &pending)) {
                    Some(Err(error)) if is_disk_failure(&error) => return Err(error),
                    linked => linked,
                };
                disk::put_in_place(beside, &path, is_new).map(|()| linked)
            });
            let linked = match written {
                Ok(linked) => linked,
                Err(error) => {
                    let _ = disk::remove(&pending);
                    if error.kind() != ErrorKind::NotFound || attempts == ATTEMPTS {
                        return Err(Error::io("write", &path, error));
                    }
                    attempts += 1;
                    continue;
                }
            };
            let moved = linked.map(|linked| linked.and_then(|()| self.move_in(file, &pending)));
            disk::sync_after_writing(&path)?;
            let cannot_keep = |error| Error::io("keep a copy in", &self.home, error);
            return match kind.zip(moved) {
                None => Ok(Ok(())),
                Some((kind, Ok(()))) => Ok(self.note_kept(file, kind, bytes)),
                // The retry finds the pending link, and keeps the copy.
                Some((_, Err(error))) if is_disk_failure(&error) => Err(cannot_keep(error)),
                Some((_, Err(error))) => Ok(Err(cannot_keep(error))),
            };
        }
    }

    /// As [`Self::write`] for text that was built on what git left. It may lack the newest changes, and the copy then
    /// stays in force.
    pub(in crate::store) fn write_repaired(&self, file: &str, text: &str) -> Result<Result<()>> {
        if self.is_ahead_of(file, text) {
            let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
            return disk::replace(&disk::make_folders(&self.file_path(""), folder)?.join(name), text).map(Ok);
        }
        self.write(file, text.as_bytes(), false)
    }

    /// Makes these bytes, which the file held a moment ago, its copy.
    pub(in crate::store) fn keep(&self, file: &str, bytes: &[u8]) -> Result<()> {
        let Some(kind) = Kind::of(file, self.lang) else { return Ok(()) };
        let path = self.file_path(file);
        if Stamp::at(&path).is_some_and(|stamp| Some(stamp) == Stamp::at(&self.copy_path(file))) {
            return self.note_kept(file, kind, bytes);
        }
        let moving = self.free_name()?;
        let is_linked = disk::link_or_copy(&path, &moving).is_ok()
            && disk::read_bytes(&moving, disk::WEEK_LIMIT).is_ok_and(|found| found.as_deref() == Some(bytes));
        if !is_linked {
            disk::remove(&moving)?;
            disk::replace_unsynced(&moving, bytes)?;
        }
        self.move_in(file, &moving).map_err(|error| Error::io("keep a copy in", &self.home, error))?;
        self.note_kept(file, kind, bytes)
    }

    /// Keeps every file at or below a path as it is now, unless its copy is in force.
    pub(in crate::store) fn keep_below(&self, path: &str) -> Result<()> {
        self.files_below(&self.file_path(""), path).iter().try_for_each(|file| self.keep_if_in_force(file))
    }

    pub(super) fn keep_if_in_force(&self, file: &str) -> Result<()> {
        match self.read(file, disk::WEEK_LIMIT) {
            Ok(Some(found)) if !found.is_behind() => self.keep(file, &found.bytes),
            _ => Ok(()),
        }
    }

    /// Drops the copies at or below a path, which a command removes on purpose.
    pub(in crate::store) fn forget(&self, path: &str) -> Result<()> {
        disk::remove(&self.copy_path(path))
    }

    /// Lets a file that was edited by hand replace its copy. If that cannot be done now, a later reader does it.
    pub(super) fn adopt(&self, file: &str, kind: Kind) {
        if self.git().is_writing() {
            return;
        }
        self.if_lock_is_free(|| {
            // It is judged again, because a change may have come between.
            if let Ok(Some(found)) = disk::read_stamped(&self.file_path(file), disk::WEEK_LIMIT)
                && matches!(self.judge(file, kind, Some(&found)), Ok(Judgement::Edited))
            {
                let _ = self.keep(file, &found.0);
            }
        });
    }

    /// A name in our own folder at which nothing lies.
    pub(super) fn free_name(&self) -> Result<PathBuf> {
        let path = self.home.join(MOVING);
        disk::remove(&path).map(|()| path)
    }

    fn move_in(&self, file: &str, from: &Path) -> io::Result<()> {
        let copy = self.copy_path(file);
        in_made_folder(&copy, || disk::move_unsynced(from, &copy))
    }

    fn note_kept(&self, file: &str, kind: Kind, bytes: &[u8]) -> Result<()> {
        self.note_written(file);
        self.note_unsent(file);
        if kind.has_noted_versions() { self.note_versions(file, bytes, &self.git(), HISTORY_DEPTH) } else { Ok(()) }
    }

    /// Passes the text of every copy through `change`, those of deleted layers too. It returns a copy's new text, or
    /// `None` to leave it. The caller holds the layer's lock. Returns the paths of those that changed, in the project.
    pub(in crate::store) fn rewrite(&self, change: impl Fn(&str, &str) -> Option<String>) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        let entries = walkdir::WalkDir::new(self.project.join(FOLDER)).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()).collect::<Vec<_>>() {
            let path = entry.path().strip_prefix(&self.project).unwrap_or(entry.path());
            let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            if let Some((_, file)) = path.split_once(&format!("/{LAYER}/"))
                && let Ok(Some(text)) = disk::read_text_as_saved(entry.path(), disk::WEEK_LIMIT)
                && let Some(text) = change(file, &text)
            {
                disk::replace(entry.path(), text)?;
                changed.push(path);
            }
        }
        Ok(changed)
    }
}

/// Such a failure refuses the change. A sandbox that lets nothing but the layer be written must not stop the team.
fn is_disk_failure(error: &io::Error) -> bool {
    !matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::NotFound)
}

/// Runs `write`, and if the folder of `path` is missing, makes it and runs `write` again.
pub(super) fn in_made_folder(path: &Path, write: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match (write(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| write())
        }
        (written, _) => written,
    }
}
