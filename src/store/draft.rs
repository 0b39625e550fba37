//! Changes to several of a project's files: worked out first, then made in order, and undone on failure.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::disk;
use crate::error::{Error, Result};

/// The exit code of a change that failed and was undone.
pub const ROLLED_BACK: u8 = 6;
/// The exit code when undoing failed too.
pub const ROLLBACK_FAILED: u8 = 10;

/// One file's bytes before and after; `None` stands for no file.
#[derive(Debug)]
pub struct Edit {
    pub path: String,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The Unix permissions that the file has or is to get. Undoing a removal restores them.
    pub mode: Option<u32>,
}

/// Paths are relative to the project, with `/`, and no link among them is followed.
/// Reads see the edits that are planned. After a crash the first few edits have been made, each in full.
#[derive(Debug, Default)]
pub struct Draft {
    root: PathBuf,
    edits: Vec<Edit>,
    positions: HashMap<String, usize>,
    folders: Vec<String>,
}

impl Draft {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> Result<PathBuf> {
        disk::real_path(&self.root, relative)
    }

    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.positions.get(path) {
            Some(&at) => Ok(self.edits[at].after.clone()),
            None => disk::read(&self.path(path)?, disk::RECORD_LIMIT),
        }
    }

    pub fn exists(&self, path: &str) -> Result<bool> {
        match self.positions.get(path) {
            Some(&at) => Ok(self.edits[at].after.is_some()),
            None => Ok(self.path(path)?.is_file()),
        }
    }

    pub fn is_planned(&self, path: &str) -> bool {
        self.positions.contains_key(path)
    }

    /// As [`Self::read`], as UTF-8 without its byte-order mark.
    pub fn read_text(&self, path: &str) -> Result<Option<String>> {
        self.read(path)?.map(|bytes| disk::decode(bytes).map_err(|error| error.at(path))).transpose()
    }

    /// Plans a file's content, or with `None` its removal. A file keeps the place in the order that it first got.
    pub fn set(&mut self, path: &str, after: Option<Vec<u8>>) -> Result<()> {
        self.set_with_mode(path, after, None)
    }

    /// As [`Self::set`], with the permissions that the file gets if it is new.
    pub fn set_with_mode(&mut self, path: &str, after: Option<Vec<u8>>, mode: Option<u32>) -> Result<()> {
        if let Some(&at) = self.positions.get(path) {
            self.edits[at].after = after;
            return Ok(());
        }
        let before = self.read(path)?;
        if before != after {
            self.positions.insert(path.to_owned(), self.edits.len());
            let mode = disk::mode(&self.root.join(path)).or(mode);
            self.edits.push(Edit { path: path.to_owned(), before, after, mode });
        }
        Ok(())
    }

    pub fn write(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.set(path, Some(bytes.into()))
    }

    /// Plans a file unless there is one. That one is left alone, unread.
    pub fn seed(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        if self.exists(path)? { Ok(()) } else { self.write(path, bytes) }
    }

    pub fn remove(&mut self, path: &str) -> Result<()> {
        self.set(path, None)
    }

    /// Plans a folder, if it is missing. Folders are made before any file is written.
    pub fn make_folder(&mut self, path: &str) -> Result<()> {
        let folder = self.path(path)?;
        if folder.is_file() {
            return Err(Error::invalid(format!("{path} is a file, where a folder belongs")).hint("move that file away"));
        }
        if !folder.is_dir() {
            self.folders.push(path.to_owned());
        }
        Ok(())
    }

    /// The files that would change, in order.
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| edit.before != edit.after)
    }

    pub fn folders(&self) -> &[String] {
        &self.folders
    }

    /// Makes every change, or on failure none.
    pub fn apply(&self) -> Result<()> {
        self.apply_then(|| Ok(()))
    }

    /// As [`Self::apply`], with a last step whose failure undoes the changes too.
    pub fn apply_then(&self, last: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut made = Vec::new();
        let Err(error) = self.make_edits(&mut made).and_then(|()| last()) else { return Ok(()) };
        let error = error.hint("remove the cause, then run the same command again");
        Err(match self.undo_edits(&made) {
            Ok(()) => Error { message: format!("{error}; nothing was changed"), ..error }.exit(ROLLED_BACK),
            Err(second) => {
                Error { message: format!("{error}; undoing failed too: {second}"), ..error }.exit(ROLLBACK_FAILED)
            }
        })
    }

    fn make_edits(&self, made: &mut Vec<PathBuf>) -> Result<()> {
        let written = self.edits().filter(|edit| edit.after.is_some());
        let parents = written.filter_map(|edit| edit.path.rsplit_once('/')).map(|(folder, _)| folder);
        for folder in self.folders.iter().map(String::as_str).chain(parents) {
            made.extend(self.path(folder)?.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned));
            disk::make_folders(&self.root, folder)?;
        }
        self.edits().try_for_each(|edit| self.put(edit, edit.after.as_deref()))
    }

    fn undo_edits(&self, made: &[PathBuf]) -> Result<()> {
        for edit in self.edits.iter().rev() {
            // A write that reported failure may still have happened, so the disk is asked.
            let now = disk::read(&self.path(&edit.path)?, u64::from(u32::MAX))?;
            if now != edit.before && now == edit.after {
                self.put(edit, edit.before.as_deref())?;
            }
        }
        let mut made: Vec<_> = made.iter().collect();
        made.sort();
        made.into_iter().rev().try_for_each(|folder| disk::remove_if_empty(folder))
    }

    fn put(&self, edit: &Edit, bytes: Option<&[u8]>) -> Result<()> {
        let path = self.path(&edit.path)?;
        match bytes {
            Some(bytes) => disk::replace(&path, bytes).and_then(|()| disk::set_mode(&path, edit.mode)),
            None => disk::remove(&path).and_then(|()| disk::sync_folder(path.parent().unwrap_or(&self.root))),
        }
    }
}
