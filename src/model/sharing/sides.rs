//! The two sides of an exchange. Paths are within the layer, and commits are named by their ids.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Header, Plan};
use crate::error::Result;
use crate::model::team::Machine;

/// Paths, each with its bytes.
pub type Files = Vec<(String, Vec<u8>)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    /// The id of the machine that made it. It is empty if somebody made it by hand.
    pub machine: String,
    /// By that machine's clock. It serves only to space pushes out.
    pub seconds: i64,
}

/// The branch on the remote. Only [`Self::look`] and [`Self::push`] use the network.
pub trait Remote {
    /// The branch's tip, which is fetched unless it is `known`. `None` means that the remote answered and has no such
    /// branch. If it could not be asked, the error has the exit code [`super::OFFLINE`].
    fn look(&self, known: Option<&str>) -> Result<Option<String>>;

    /// The commits from `tip` back to `since` but without it, or `None` if `tip` does not come from that.
    fn history(&self, tip: &str, since: Option<&str>) -> Result<Option<Vec<Commit>>>;

    /// The files that differ between two commits. Without the first, all files of the second.
    fn changes(&self, from: Option<&str>, to: &str) -> Result<Vec<String>>;

    /// An error of the kind `Invalid` says that what lies there is no plain file, or too large.
    fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>>;

    /// Makes a commit here. It holds a nonce, because two machines that push the same commit would both be told that
    /// theirs was accepted.
    fn commit(&self, parent: Option<&str>, files: &[(String, Vec<u8>)], by: &Machine) -> Result<String>;

    /// Moves the branch forward to a commit. After an error it may have moved all the same: the reply can be lost.
    fn push(&self, commit: &str) -> Result<()>;
}

impl std::fmt::Debug for dyn Remote + Send + Sync {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Remote")
    }
}

/// The layer on this machine.
pub trait Checkout {
    fn machine(&self) -> &Machine;

    /// The header that this checkout would give a new branch.
    fn header(&self) -> &Header;

    /// In seconds since the epoch.
    fn now(&self) -> i64;

    /// What was last saved.
    fn progress(&self) -> Progress;

    fn save(&mut self, progress: &Progress) -> Result<()>;

    /// Whether [`Self::begin`] can tell which files have changed here since the layer was merged with this commit.
    fn knows(&mut self, base: &str) -> bool;

    /// Returns `files` and those that may have changed here; all, if `is_whole`. Unless there are none, nothing else
    /// changes the layer from now until [`Self::end`].
    fn begin(&mut self, files: BTreeSet<String>, is_whole: bool) -> Result<BTreeSet<String>>;

    /// The version in force.
    fn read(&self, file: &str) -> Result<Option<Vec<u8>>>;

    /// Whether this version of a document came with the code, and was not written here.
    fn came_with_code(&self, file: &str, bytes: &[u8]) -> bool;

    /// Whether this checkout had this version of a document before the one that it has now.
    fn has_had(&self, file: &str, bytes: &[u8]) -> bool;

    /// Writes what the plan brings, in its order. The layer is then merged with `tip`.
    fn end(&mut self, plan: &Plan, tip: Option<&str>) -> Result<()>;
}

/// How far a checkout has come. Without it, the next exchange compares everything and loses nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The latest commit that was merged into the layer.
    pub base: Option<String>,
    /// The files that could not be merged or sent, each with the commit that it was last merged with.
    pub stuck: BTreeMap<String, Option<String>>,
    /// The commits that were made here on top of that one. Any of them may have reached the remote.
    pub built: Vec<String>,
    /// When the layer was last merged with the remote's tip. All times are in seconds, by this machine's clock.
    pub seen_at: Option<i64>,
    pub tried_at: Option<i64>,
    /// Why the last try failed, if it did, and how many in a row have.
    pub fault: Option<String>,
    pub failures: u32,
    /// When the latest pushes of all machines were made.
    pub pushes: Vec<i64>,
    /// Whether the very latest was this machine's.
    pub pushed_last: bool,
}
