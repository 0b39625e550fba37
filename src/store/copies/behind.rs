//! Finding the files that are behind their copies, and ending that: by restoring the files, or by accepting them.
//!
//! A change must not look at every copy. It looks at the few records that were written last, since those are what git
//! takes back, and the index tells it about tasks. Only if one of them is behind does it look at all.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{Copies, InForce, Kind, Source};
use crate::error::{Error, Result};
use crate::model::lang::{TASKS, in_project};
use crate::store::git_objects::GitObjects;
use crate::store::{Stamp, disk};

/// The records other than tasks that were written last, one a line.
const LATEST: &str = "latest";
const LATEST_COUNT: usize = 6;
/// Present from when a task is found to be behind until a change has looked at all the copies.
const CHECK_DUE: &str = "check-due";
/// A copy that is no link to its file, but was found not to be ahead of it, is dated this long before that file.
/// The two need not be read again then until one of them changes.
const DATED_BEFORE: Duration = Duration::from_millis(1);

/// A file of the layer that is not the version in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behind {
    /// Within the layer.
    pub file: String,
    pub kind: Kind,
    pub source: Source,
}

impl Copies {
    /// The files that are behind, with the version file first. Tasks are left out unless `with_tasks`.
    pub(in crate::store) fn behind(&self, with_tasks: bool) -> Vec<Behind> {
        let mut unlinked = Vec::new();
        self.find_unlinked("", with_tasks, &mut unlinked);
        let mut behind: Vec<_> = unlinked.iter().filter_map(|file| self.if_behind(file)).collect();
        behind.sort_by_cached_key(|it| (it.kind != Kind::Version, it.file.clone()));
        behind
    }

    /// The listings of two folders show which copies are links to their files, without a `stat` for each.
    fn find_unlinked(&self, folder: &str, with_tasks: bool, found: &mut Vec<String>) {
        let entries = |path: &Path| fs::read_dir(path).into_iter().flatten().flatten();
        let inodes: HashMap<OsString, _> =
            entries(&self.file_path(folder)).filter_map(|entry| Some((entry.file_name(), inode(&entry)?))).collect();
        for entry in entries(&self.copy_path(folder)) {
            let name = entry.file_name();
            let path = || format!("{folder}{}", name.to_string_lossy());
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                if with_tasks || path() != TASKS {
                    self.find_unlinked(&format!("{}/", path()), with_tasks, found);
                }
            } else if inode(&entry).is_none_or(|inode| inodes.get(&name) != Some(&inode)) {
                found.push(path());
            }
        }
    }

    fn if_behind(&self, file: &str) -> Option<Behind> {
        let kind = Kind::of(file, self.lang)?;
        let copy = self.copy_path(file);
        let of_copy = fs::symlink_metadata(&copy).ok()?;
        let of_file = fs::symlink_metadata(self.file_path(file)).ok();
        let stamp = of_file.as_ref().map(Stamp::of);
        let date = of_file.and_then(|found| found.modified().ok()?.checked_sub(DATED_BEFORE));
        if stamp == Some(Stamp::of(&of_copy)) || (date.is_some() && date == of_copy.modified().ok()) {
            return None;
        }
        let source = self.source(file)?;
        if source != Source::File {
            return Some(Behind { file: file.to_owned(), kind, source });
        }
        if stamp.is_some_and(|stamp| stamp.if_settled(SystemTime::now()).is_some())
            && let Some(date) = date
            && let Ok((opened, found)) = disk::open(&copy, File::options().write(true))
            && Stamp::of(&found) == Stamp::of(&of_copy)
        {
            let _ = opened.set_modified(date);
        }
        None
    }

    fn latest(&self) -> Vec<String> {
        let text = disk::read_text(&self.home.join(LATEST), disk::RECORD_LIMIT).ok().flatten().unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// A failure only puts off the restoring of a file, so it is not reported.
    fn save_latest(&self, files: &[String]) {
        let _ = disk::replace_unsynced(&self.home.join(LATEST), files.join("\n"));
    }

    pub(super) fn note_written(&self, file: &str) {
        if Kind::of(file, self.lang).is_none_or(|kind| kind.is_task() || kind == Kind::Scaffolded) {
            return;
        }
        let mut latest = self.latest();
        if !latest.iter().any(|known| known == file) {
            latest.insert(0, file.to_owned());
            latest.truncate(LATEST_COUNT);
            self.save_latest(&latest);
        }
    }

    /// Has the next change look at all the copies.
    pub(in crate::store) fn note_task_behind(&self) {
        let _ = disk::open(&self.home.join(CHECK_DUE), File::options().write(true).create(true));
    }

    /// Whether a change should look at all the copies.
    pub(in crate::store) fn is_check_due(&self) -> bool {
        self.home.join(CHECK_DUE).exists() || self.latest().iter().any(|file| self.if_behind(file).is_some())
    }

    /// Notes that a change has looked at all the copies, and has left these files behind because git has them.
    pub(in crate::store) fn note_checked(&self, left: &[Behind]) {
        let mut latest = self.latest();
        latest.retain(|file| left.iter().all(|it| it.file != *file));
        self.save_latest(&latest);
        let _ = disk::remove(&self.home.join(CHECK_DUE));
    }

    /// Whether the copy holds something that git does not, in a stash, a commit or anywhere else.
    pub(in crate::store) fn is_only_copy(&self, file: &str, git: &GitObjects) -> bool {
        let copy = disk::read_bytes(&self.copy_path(file), disk::WEEK_LIMIT).ok().flatten();
        copy.is_some_and(|bytes| !git.may_have(file, &bytes))
    }

    /// Puts the version in force in the place of its file.
    pub(in crate::store) fn restore(&self, file: &str, in_force: &InForce) -> Result<()> {
        if in_force.source != Source::Copy {
            return self.write(file, &in_force.bytes, false)?;
        }
        // It needs no sync: the copy stays in force if the file is lost again.
        let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
        let path = disk::make_folders(&self.file_path(""), folder)?.join(name);
        let moving = self.free_name()?;
        disk::link_or_copy(&self.copy_path(file), &moving)
            .and_then(|()| disk::move_unsynced(&moving, &path))
            .map_err(|error| Error::io("restore", &path, error))?;
        self.note_written(file);
        Ok(())
    }

    /// Moves a copy into `backup`, a folder of the layer, and takes the file as it is.
    pub(in crate::store) fn accept(&self, file: &str, backup: &str) -> Result<()> {
        let to = in_project(&format!("{backup}/{file}"));
        let (folder, name) = to.rsplit_once('/').unwrap_or(("", &to));
        let bytes = disk::read(&self.copy_path(file), disk::WEEK_LIMIT)?.unwrap_or_default();
        disk::replace(&disk::make_folders(&self.project, folder)?.join(name), bytes)?;
        disk::remove(&self.versions_path(file))?;
        match disk::read(&self.file_path(file), disk::WEEK_LIMIT)? {
            Some(bytes) => self.keep(file, &bytes),
            None => self.forget(file),
        }
    }

    /// The records in the layer that have no copy, while its files are those of a deleted team.
    pub(in crate::store) fn foreign_files(&self) -> Vec<String> {
        if !self.has_foreign_files {
            return Vec::new();
        }
        let mut files = self.files_below(&self.file_path(""), "");
        files.retain(|file| !self.copy_path(file).exists());
        files
    }
}

#[cfg(unix)]
fn inode(entry: &DirEntry) -> Option<u64> {
    Some(std::os::unix::fs::DirEntryExt::ino(entry))
}

#[cfg(not(unix))]
fn inode(_: &DirEntry) -> Option<u64> {
    None
}
