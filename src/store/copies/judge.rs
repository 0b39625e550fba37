//! Comparing a file with its copy. Versions are ordered by their history, never by a clock.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use super::keep::in_made_folder;
use super::{Copies, InForce, Kind, Source};
use crate::error::{Error, Result};
use crate::model::merge::{Order, RecordFile};
use crate::model::protocol::{self, Protocol};
use crate::model::sharing::SharedFile;
use crate::model::{credentials, endings, ids, json};
use crate::store::git_objects::GitObjects;
use crate::store::layer::text_of;
use crate::store::{Stamp, disk};

/// The folder that holds, for each document, the digests of the versions that it has had, one a line. The ids of the
/// commits whose history has been searched for them are among those lines.
const VERSIONS: &str = "versions";
/// How many commits are searched for the earlier versions of a document.
pub(super) const HISTORY_DEPTH: usize = 500;

#[derive(Debug)]
pub(super) enum Judgement {
    /// The file is in force, and the copy stays: they are the same, or git brought a later version.
    Stands,
    /// The file is in force, and is to replace the copy: somebody changed it in this checkout.
    Edited,
    /// The file is no record. It is in force all the same, so that its damage shows.
    Unreadable,
    Behind(InForce),
}

impl Judgement {
    fn copy(bytes: Vec<u8>) -> Self {
        Self::Behind(InForce { bytes, source: Source::Copy })
    }
}

impl Copies {
    /// `found` is the file's content and stamp, or `None` if it is missing.
    pub(super) fn judge(&self, file: &str, kind: Kind, found: Option<&(Vec<u8>, Stamp)>) -> io::Result<Judgement> {
        let copy_path = self.copy_path(file);
        let read_copy = || disk::read_bytes(&copy_path, disk::WEEK_LIMIT);
        let Some((bytes, stamp)) = found else { return Ok(read_copy()?.map_or(Judgement::Stands, Judgement::copy)) };
        let copy = match Stamp::at(&copy_path) {
            Some(of_copy) if of_copy == *stamp => return Ok(self.judge_same(file, kind, bytes)),
            Some(_) => read_copy()?,
            None => None,
        };
        Ok(match (copy, kind) {
            (Some(copy), _) if copy == *bytes => self.judge_same(file, kind, bytes),
            // Git makes a file first and fills it a moment later.
            (Some(copy), _) if bytes.is_empty() => Judgement::copy(copy),
            (None, _) if bytes.is_empty() => Judgement::Unreadable,
            (None, Kind::Handover) => self.judge_unknown(file, bytes, &self.git()),
            (None, _) => Judgement::Stands,
            (Some(copy), Kind::Record(record)) => self.judge_record(file, record, bytes, copy)?,
            (Some(copy), Kind::Version) => self.judge_version(file, bytes, copy),
            (Some(copy), _) => self.judge_document(file, kind, bytes, copy),
        })
    }

    /// Whether the copy has a change that this text of a record lacks.
    pub(super) fn is_ahead_of(&self, file: &str, text: &str) -> bool {
        let Some(record) = RecordFile::of(file, self.lang) else { return false };
        let copy = disk::read_text(&self.copy_path(file), disk::WEEK_LIMIT).ok().flatten();
        copy.is_some_and(|copy| matches!(record.compare(text, &copy, self.lang), Ok(Order::Earlier | Order::Diverged)))
    }

    /// An edit in place changes the file and its link alike, so a handover's new version has yet to be noted.
    fn judge_same(&self, file: &str, kind: Kind, bytes: &[u8]) -> Judgement {
        if kind == Kind::Handover && !self.has_had(file, bytes) { Judgement::Edited } else { Judgement::Stands }
    }

    fn judge_record(&self, file: &str, record: RecordFile, bytes: &[u8], copy: Vec<u8>) -> io::Result<Judgement> {
        let Ok(text) = text_of(bytes.to_vec()) else { return Ok(Judgement::Unreadable) };
        // An edit in place, or a power cut, can damage a copy.
        let Ok(kept) = text_of(copy.clone()) else { return Ok(Judgement::Edited) };
        let is_markdown = matches!(record, RecordFile::Week | RecordFile::Mistakes);
        Ok(match record.compare(&text, &kept, self.lang) {
            Err(_) if record.check(&text, self.lang).is_ok() => Judgement::Edited,
            Err(_) => Judgement::Unreadable,
            Ok(Order::Later) if is_markdown && !self.git().may_have(file, bytes) => Judgement::Edited,
            Ok(Order::Same | Order::Later) => Judgement::Stands,
            // Git has brought back the credentials that `doctor --redact` removed.
            Ok(Order::Edited) if credentials::redact(&text) == kept => Judgement::copy(copy),
            Ok(Order::Edited) => Judgement::Edited,
            Ok(Order::Earlier) if record == RecordFile::Mistakes && self.is_pruned(file, &text, &kept) => {
                Judgement::Edited
            }
            Ok(Order::Earlier) => Judgement::copy(copy),
            Ok(Order::Diverged) => {
                let merged = record
                    .merge(None, &text, &kept, self.lang)
                    .map_err(|error| io::Error::other(format!("it cannot be merged with its safe copy: {error}")))?;
                let source = if merged.is_cut { Source::CutMerge } else { Source::Merge };
                Judgement::Behind(InForce { bytes: merged.text.into_bytes(), source })
            }
        })
    }

    /// Whether somebody took entries out of the list of mistakes: nothing else has changed, and git did not do it.
    fn is_pruned(&self, file: &str, text: &str, kept: &str) -> bool {
        let lines: HashSet<_> = kept.lines().collect();
        let git = self.git();
        text.lines().all(|line| lines.contains(line)) && git.is_repository() && !git.may_have(file, text.as_bytes())
    }

    /// A higher version always wins. Two files of one version are ordered like any document.
    fn judge_version(&self, file: &str, bytes: &[u8], copy: Vec<u8>) -> Judgement {
        let version = |bytes: &[u8]| {
            protocol::version(&json::parse::<Protocol>(&endings::plain(bytes)).ok()?.protocol_version).ok()
        };
        match (version(bytes), version(&copy)) {
            (None, _) => Judgement::Unreadable,
            (_, None) => Judgement::Edited,
            (of_file, of_copy) if of_file < of_copy => Judgement::copy(copy),
            (of_file, of_copy) if of_file > of_copy => Judgement::Stands,
            _ => self.judge_document(file, Kind::Version, bytes, copy),
        }
    }

    fn judge_document(&self, file: &str, kind: Kind, bytes: &[u8], copy: Vec<u8>) -> Judgement {
        if digest(bytes) == digest(&copy) {
            return Judgement::Stands;
        }
        let git = self.git();
        // Earlier text that git does not have was typed again, as when somebody takes back a line.
        if kind.has_noted_versions() && self.has_had(file, bytes) && git.may_have(file, bytes) {
            return Judgement::copy(copy);
        }
        // Once the layer is shared, a code branch can only have a version from before the move.
        if SharedFile::of(file, self.lang).is_some() && self.is_shared() && git.is_committed(file, bytes) {
            return Judgement::copy(copy);
        }
        self.judge_unknown(file, bytes, &git)
    }

    fn judge_unknown(&self, file: &str, bytes: &[u8], git: &GitObjects) -> Judgement {
        if git.was_written_here(file, bytes) { Judgement::Edited } else { Judgement::Stands }
    }

    /// Whether this is a version of a document that was written in the checkout of `git` and that we have never had.
    pub(in crate::store) fn is_new_version(&self, file: &str, bytes: &[u8], git: &GitObjects) -> bool {
        !self.has_had(file, bytes) && git.was_written_here(file, bytes)
    }

    pub(super) fn versions_path(&self, file: &str) -> PathBuf {
        self.home.join(VERSIONS).join(ids::short_digest(file))
    }

    fn noted_versions(&self, file: &str) -> String {
        disk::read_text(&self.versions_path(file), disk::RECORD_LIMIT).ok().flatten().unwrap_or_default()
    }

    pub(in crate::store) fn has_had(&self, file: &str, bytes: &[u8]) -> bool {
        self.noted_versions(file).contains(&digest(bytes))
    }

    /// Notes this version of a document, and those that git has from before it, in the latest `depth` commits.
    pub(super) fn note_versions(&self, file: &str, bytes: &[u8], git: &GitObjects, depth: usize) -> Result<()> {
        let before = self.noted_versions(file);
        let mut lines = vec![digest(bytes)];
        if let Some((head, versions)) = git.versions(file, depth, |commit| before.contains(commit)) {
            lines.extend(versions.iter().map(|bytes| digest(bytes)));
            lines.push(head);
        }
        lines.retain(|line| !before.contains(line));
        if lines.is_empty() {
            return Ok(());
        }
        let path = self.versions_path(file);
        let text = format!("{before}{}\n", lines.join("\n"));
        in_made_folder(&path, || disk::write_unsynced(&path, text.as_bytes()))
            .map_err(|error| Error::io("write", &path, error))
    }
}

/// The same for a text in any line endings.
fn digest(bytes: &[u8]) -> String {
    if str::from_utf8(bytes).is_ok() { ids::sha256(endings::plain(bytes)) } else { ids::sha256(bytes) }
}
