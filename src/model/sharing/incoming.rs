//! Reading the branch. Anybody who can push may have written there, so each file is checked like any other input.

use std::cell::OnceCell;

use super::files::{SharedFile, holds_credential};
use super::plan::record_text;
use super::{Commit, Progress, Remote};
use crate::error::{Code, Error, Result};
use crate::model::merge::RecordFile;
use crate::model::{Lang, credentials, json};

/// A file as the tip has it. `None` stands for a file that is not there.
pub(super) enum Incoming {
    Sound(Option<Vec<u8>>),
    Damaged {
        cause: String,
        last_sound: Option<Vec<u8>>,
    },
    /// It has a layout that this program does not know, so it must be neither read nor replaced.
    Newer,
}

pub(super) struct Branch<'a> {
    remote: &'a dyn Remote,
    pub progress: &'a Progress,
    pub tip: Option<&'a str>,
    lang: Lang,
    history: OnceCell<Result<Vec<Commit>>>,
}

impl<'a> Branch<'a> {
    pub fn new(remote: &'a dyn Remote, progress: &'a Progress, tip: Option<&'a str>, lang: Lang) -> Self {
        Self { remote, progress, tip, lang, history: OnceCell::new() }
    }

    pub fn has(&self, file: &str) -> bool {
        self.tip.is_some_and(|tip| self.remote.read(tip, file) != Ok(None))
    }

    /// The commit with which this file was last merged.
    pub fn base_commit(&self, file: &str) -> Option<&str> {
        self.progress.stuck.get(file).unwrap_or(&self.progress.base).as_deref()
    }

    /// The version from which both sides' versions come, if that is known.
    pub fn base(&self, file: &str) -> Result<Option<Vec<u8>>> {
        self.base_commit(file).map_or(Ok(None), |base| self.version(base, file))
    }

    /// `None` too for what is no plain file.
    pub fn version(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        self.remote.read(commit, file).or_else(|error| if error.code == Code::Invalid { Ok(None) } else { Err(error) })
    }

    /// All commits, newest first.
    pub fn history(&self) -> Result<&[Commit]> {
        let read = || self.tip.map_or(Ok(None), |tip| self.remote.history(tip, None)).map(Option::unwrap_or_default);
        self.history.get_or_init(read).as_deref().map_err(Error::clone)
    }

    /// A file that is the same as `ours` came from here or was checked when it arrived, so it is not parsed again.
    pub fn incoming(&self, file: &str, kind: SharedFile, ours: Option<&[u8]>) -> Result<Incoming> {
        let Some(tip) = self.tip else { return Ok(Incoming::Sound(None)) };
        let bytes = match self.remote.read(tip, file) {
            Ok(bytes) if bytes.is_none() || bytes.as_deref() == ours => return Ok(Incoming::Sound(bytes)),
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(error) if error.code == Code::Invalid => return self.damaged(file, kind, error),
            Err(error) => return Err(error),
        };
        let Err(cause) = self.check(kind, &bytes) else { return Ok(Incoming::Sound(Some(bytes))) };
        if matches!(kind, SharedFile::Record(record) if is_newer(record, &bytes)) {
            return Ok(Incoming::Newer);
        }
        // A credential is never stored, but the words around it are.
        match str::from_utf8(&bytes).map(|text| credentials::redact(text).into_owned().into_bytes()) {
            Ok(clean) if self.check(kind, &clean).is_ok() => {
                Ok(Incoming::Damaged { cause: cause.message, last_sound: Some(clean) })
            }
            _ => self.damaged(file, kind, cause),
        }
    }

    fn damaged(&self, file: &str, kind: SharedFile, cause: Error) -> Result<Incoming> {
        let mut last_sound = None;
        for commit in self.history()? {
            match self.remote.read(&commit.id, file) {
                Ok(None) => break,
                Ok(Some(bytes)) if self.check(kind, &bytes).is_ok() => {
                    last_sound = Some(bytes);
                    break;
                }
                Err(error) if error.code != Code::Invalid => return Err(error),
                _ => {}
            }
        }
        Ok(Incoming::Damaged { cause: credentials::redact(&cause.message).into_owned(), last_sound })
    }

    fn check(&self, kind: SharedFile, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 > kind.limit() {
            return Err(Error::invalid(format!("it is larger than the limit of {} MiB", kind.limit() >> 20)));
        }
        if holds_credential(bytes) {
            return Err(Error::invalid("it holds a key or token, which the user should revoke"));
        }
        match kind {
            SharedFile::Record(_) if bytes.is_empty() => Err(Error::invalid("it is empty")),
            SharedFile::Record(record) => record.check(&record_text(bytes)?, self.lang),
            _ => Ok(()),
        }
    }
}

fn is_newer(record: RecordFile, bytes: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Layout {
        schema_version: u64,
    }

    let newest_known = if matches!(record, RecordFile::Task(_)) { 2 } else { 1 };
    record_text(bytes).and_then(|text| json::parse::<Layout>(&text)).is_ok_and(|it| it.schema_version > newest_known)
}
