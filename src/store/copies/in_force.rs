//! The one door through which records are read. It gives the version in force, and writes nothing to the layer.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::judge::Judgement;
use super::{Copies, Kind};
use crate::error::Result;
use crate::store::{Stamp, disk};

/// How often, and after what pause, a file is read again while git may be in the middle of writing it.
const READINGS: usize = 5;
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    File,
    /// The file is missing or an earlier version.
    Copy,
    /// The file and the copy each have something that the other lacks.
    Merge,
    /// The same, and long texts were cut to make it fit. Whoever writes it must first keep both versions.
    CutMerge,
}

#[derive(Debug)]
pub struct InForce {
    pub bytes: Vec<u8>,
    pub source: Source,
}

impl InForce {
    pub fn is_behind(&self) -> bool {
        self.source != Source::File
    }
}

impl Copies {
    /// The version in force of any file of the layer, or `None` if there is none. Its folder holds no link.
    pub(in crate::store) fn read(&self, file: &str, limit: u64) -> io::Result<Option<InForce>> {
        let path = self.file_path(file);
        let Some(kind) = Kind::of(file, self.lang) else {
            return Ok(disk::read_bytes(&path, limit)?.map(|bytes| InForce { bytes, source: Source::File }));
        };
        let mut readings = 1;
        loop {
            let found = if self.has_foreign_files { None } else { disk::read_stamped(&path, limit)? };
            let is_fresh = found.as_ref().is_some_and(|(_, stamp)| stamp.if_settled(SystemTime::now()).is_none());
            let judgement = self.judge(file, kind, found.as_ref())?;
            if matches!(judgement, Judgement::Unreadable) && is_fresh && readings < READINGS {
                readings += 1;
                std::thread::sleep(PAUSE);
                continue;
            }
            return Ok(self.follow(file, kind, judgement, found.map(|(bytes, _)| bytes)));
        }
    }

    /// As [`Self::read`] for a file that has been read already, without waiting for git.
    pub(in crate::store) fn against(
        &self,
        file: &str,
        kind: Kind,
        found: (Vec<u8>, Stamp),
    ) -> io::Result<Option<InForce>> {
        let judgement = self.judge(file, kind, Some(&found))?;
        Ok(self.follow(file, kind, judgement, Some(found.0)))
    }

    fn follow(&self, file: &str, kind: Kind, judgement: Judgement, found: Option<Vec<u8>>) -> Option<InForce> {
        match judgement {
            Judgement::Behind(in_force) => return Some(in_force),
            Judgement::Edited => self.adopt(file, kind),
            Judgement::Stands | Judgement::Unreadable => {}
        }
        found.map(|bytes| InForce { bytes, source: Source::File })
    }

    /// The names in a folder of the layer, sorted, with those that only the copies have.
    pub(in crate::store) fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = BTreeSet::from_iter(disk::list(&self.copy_path(folder))?);
        if !self.has_foreign_files {
            names.extend(disk::list(&self.file_path(folder))?);
        }
        Ok(names.into_iter().collect())
    }

    /// The folder from which to reach a file or folder of the layer, for a reader that needs a real path: the
    /// project's, or else the one that stands in for it.
    pub(in crate::store) fn base_of(&self, path: &str) -> &Path {
        let copied = self.copies_below(path);
        let is_from_copy = |file: &String| self.source(file) == Some(Source::Copy);
        if copied.iter().any(is_from_copy) { &self.home } else { &self.project }
    }

    /// Where the version in force comes from. `None` if there is none, or it cannot be read.
    pub(super) fn source(&self, file: &str) -> Option<Source> {
        let copy = Stamp::at(&self.copy_path(file));
        match Stamp::at(&self.file_path(file)) {
            None => copy.map(|_| Source::Copy),
            found if found == copy && !self.has_foreign_files => Some(Source::File),
            _ => Some(self.read(file, disk::WEEK_LIMIT).ok()??.source),
        }
    }

    /// The files at or below a path that have copies.
    pub(in crate::store) fn copies_below(&self, path: &str) -> Vec<String> {
        self.files_below(&self.copy_path(""), path)
    }

    /// The files at or below `path` in the folder `top` that are of a kind that has copies.
    pub(super) fn files_below(&self, top: &Path, path: &str) -> Vec<String> {
        disk::files_below(top, path).into_iter().filter(|file| Kind::of(file, self.lang).is_some()).collect()
    }
}
