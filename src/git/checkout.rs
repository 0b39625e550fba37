//! The main checkout: what is uncommitted in it, and moving its branch forward without overwriting a file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Repo;
use super::history::Difference;
use super::run::{self, command, native, step};
use crate::error::{Code, Error, Result};
use crate::model::temporary::Checkout;
use crate::model::text;

/// How many paths go on one command line.
const BATCH: usize = 100;

/// One line of `git status`. The path starts at the top of the worktree, and a folder's ends in `/`.
pub(super) struct StatusLine {
    pub code: [u8; 2],
    pub path: Vec<u8>,
}

impl StatusLine {
    pub fn is_ignored(&self) -> bool {
        self.code == *b"!!"
    }
}

/// Everything that is not committed, whatever the user's configuration hides. `more` holds further flags and paths.
pub(super) fn status(folder: &Path, more: &[&str]) -> Result<Vec<StatusLine>> {
    let flags = ["--porcelain=v1", "-z", "--untracked-files=all", "--ignore-submodules=none", "--no-renames"];
    // Without the first flag git takes the index's lock, and somebody's `git commit` could fail on it.
    let output = run::output(command(folder, &["--no-optional-locks", "status"]).args(flags).args(more))?;
    let entries = run::items(&output).filter_map(|item| match item {
        [staged, unstaged, b' ', path @ ..] => Some(StatusLine { code: [*staged, *unstaged], path: path.to_vec() }),
        _ => None,
    });
    Ok(entries.collect())
}

/// Files that an interrupted fast-forward had already written. They must be staged before git will go on.
#[derive(Debug, Default)]
pub struct AlreadyWritten(Vec<PathBuf>);

impl Repo {
    /// What is uncommitted or ignored in and around these write paths.
    pub fn checkout(&self, write_paths: &[String]) -> Result<Checkout> {
        let mut checkout = Checkout::default();
        for entry in self.status_around(write_paths)? {
            let list = if entry.is_ignored() { &mut checkout.ignored } else { &mut checkout.dirty };
            list.push(self.in_project(&entry.path));
        }
        Ok(checkout)
    }

    /// It asks for each path's first component, because a file or submodule above a write path is in its way too.
    fn status_around(&self, write_paths: &[String]) -> Result<Vec<StatusLine>> {
        let tops = write_paths.iter().filter_map(|path| path.split('/').next());
        let patterns: BTreeSet<_> = tops.map(|top| format!(":(literal,icase){}{top}", self.prefix)).collect();
        let flags = ["--ignored=matching", "--"].into_iter().chain(patterns.iter().map(String::as_str));
        status(&self.top, &flags.collect::<Vec<_>>())
    }

    /// Refuses if going from `old` to `new`, which differ only in the write paths, would overwrite any file.
    /// When `resuming`, a file that already holds what `new` holds was written by the earlier try, and is allowed.
    pub fn require_free(&self, old: &str, new: &str, write_paths: &[String], resuming: bool) -> Result<AlreadyWritten> {
        let differences = self.differences(old, new)?;
        let changed: BTreeMap<_, _> = differences.iter().map(|it| (it.path.to_ascii_lowercase(), it)).collect();
        let mut blocking = Vec::new();
        let mut maybe_written = Vec::new();
        for entry in self.status_around(write_paths)? {
            let path = entry.path.to_ascii_lowercase();
            let (name, is_folder) = path.strip_suffix(b"/").map_or((&path[..], false), |name| (name, true));
            let folder = [name, b"/"].concat();
            let mut below = changed.range(folder.clone()..).take_while(|(other, _)| other.starts_with(&folder));
            let mut above = (0..name.len()).filter(|at| name[*at] == b'/').map(|at| &name[..at]);
            // An ignored folder is listed as a whole, and is in the way only where it holds that very file.
            let taken = |it: &Difference| !is_folder || !is_absent(&self.top.join(native(&it.path)));
            match changed.get(name) {
                Some(difference) if resuming && difference.path == entry.path => {
                    maybe_written.push((entry, *difference))
                }
                Some(_) => blocking.push(entry),
                None if below.any(|(_, it)| taken(it)) || above.any(|it| changed.contains_key(it)) => {
                    blocking.push(entry);
                }
                None => {}
            }
        }
        let written = self.find_already_written(maybe_written, &mut blocking)?;
        if blocking.is_empty() {
            return Ok(written);
        }
        let files: Vec<_> = blocking.iter().map(|entry| self.in_project(&entry.path)).collect();
        let message = format!("it would overwrite files in the main checkout: {}", text::some_of(&files, ", "));
        Err(Error::new(Code::Conflict, message).hint("have their owner move them elsewhere, then run this again"))
    }

    /// Picks out the files that hold just what the new commit does, and adds the others to `blocking`.
    fn find_already_written(
        &self,
        maybe_written: Vec<(StatusLine, &Difference)>,
        blocking: &mut Vec<StatusLine>,
    ) -> Result<AlreadyWritten> {
        let mut written = Vec::new();
        let mut files = Vec::new();
        for (entry, difference) in maybe_written {
            let path = self.top.join(native(&entry.path));
            let one_version = matches!(entry.code, [b' ' | b'?' | b'!', _] | [_, b' ']);
            match path.symlink_metadata() {
                Ok(found) if found.is_file() && one_version => files.push((entry, difference)),
                Err(_) if entry.code == *b" D" || (one_version && difference.new.is_none()) => {}
                _ => blocking.push(entry),
            }
        }
        while !files.is_empty() {
            let batch = files.split_off(files.len().saturating_sub(BATCH));
            let names = batch.iter().map(|(entry, _)| native(&entry.path));
            let ids = run::line(command(&self.top, &["hash-object", "--"]).args(names))?;
            for ((entry, difference), id) in batch.into_iter().zip(ids.lines()) {
                let is_written = difference.new.as_deref() == Some(id);
                if is_written { written.push(native(&entry.path)) } else { blocking.push(entry) }
            }
        }
        Ok(AlreadyWritten(written))
    }

    /// Moves the main checkout's branch, index and files to `commit`.
    pub fn fast_forward(&self, commit: &str, written: &AlreadyWritten) -> Result<()> {
        step("fast-forward", &self.top, || {
            for batch in written.0.chunks(BATCH) {
                run::output(command(&self.top, &["update-index", "--add", "--"]).args(batch))?;
            }
            // Each flag overrules a setting that would stash, squash or overwrite somebody's work.
            let flags = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", "--quiet"];
            run::output(command(&self.top, &["-c", "maintenance.auto=false", "merge"]).args(flags).arg(commit))
                .map(drop)
        })
    }
}

pub(super) fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}
