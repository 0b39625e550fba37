//! What the project's repository holds of the layer. Nothing here writes, and no child process is run.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use git2::{
    AttrCheckFlags, BranchType, Commit, ErrorCode, ObjectType, OdbLookupFlags, Oid, Repository, RepositoryState,
};

use super::disk;
use crate::model::endings;
use crate::model::lang::LAYER;

/// How many of the latest entries of the reflog are searched for a commit that was made here.
const REFLOG_ENTRIES: usize = 200;

/// The repository is opened at the first question, because most commands have none.
/// Paths are within the layer.
pub struct GitObjects {
    project: PathBuf,
    repository: OnceCell<Result<Repository, ErrorCode>>,
}

impl GitObjects {
    pub fn of(project: &Path) -> Self {
        Self { project: project.to_owned(), repository: OnceCell::new() }
    }

    fn opened(&self) -> &Result<Repository, ErrorCode> {
        self.repository.get_or_init(|| Repository::discover(&self.project).map_err(|error| error.code()))
    }

    fn repository(&self) -> Option<&Repository> {
        self.opened().as_ref().ok()
    }

    pub fn is_repository(&self) -> bool {
        !matches!(self.opened(), Err(ErrorCode::NotFound))
    }

    /// A path as git spells it, from the top of the checkout.
    fn path(&self, file: &str) -> Option<PathBuf> {
        let top = disk::canonical(self.repository()?.workdir()?).ok()?;
        Some(self.project.strip_prefix(top).ok()?.join(LAYER).join(file))
    }

    /// Whether git has a blob with these bytes. Where that cannot be told, as behind a filter, the answer is yes:
    /// a file is then neither overwritten nor taken for an edit by hand.
    pub fn may_have(&self, file: &str, bytes: &[u8]) -> bool {
        let Some(repository) = self.repository() else { return self.is_repository() };
        let Ok(objects) = repository.odb() else { return true };
        let has = |bytes: &[u8]| {
            let id = Oid::hash_object_ext(ObjectType::Blob, bytes, repository.object_format());
            id.is_ok_and(|id| objects.exists_ext(id, OdbLookupFlags::NO_REFRESH))
        };
        let is_converted = |path: PathBuf| {
            ["filter", "working-tree-encoding"].into_iter().any(|name| {
                let value = repository.get_attr_bytes(&path, name, AttrCheckFlags::default());
                matches!(git2::AttrValue::always_bytes(value.unwrap_or_default()), git2::AttrValue::Bytes(_))
            })
        };
        has(bytes)
            || str::from_utf8(bytes).is_ok_and(|text| text.contains('\r') && has(endings::with_lf(text).as_bytes()))
            || self.path(file).is_some_and(is_converted)
    }

    /// Whether git is changing the working tree now, or has stopped in a merge, a rebase, a bisection or the like.
    pub fn is_busy(&self) -> bool {
        self.is_writing() || self.repository().is_some_and(|repository| repository.state() != RepositoryState::Clean)
    }

    /// Whether git may be changing the working tree at this instant.
    pub fn is_writing(&self) -> bool {
        self.repository().is_some_and(|repository| repository.path().join("index.lock").exists())
    }

    fn head(&self) -> Option<Commit<'_>> {
        self.repository()?.head().ok()?.peel_to_commit().ok()
    }

    fn content(&self, id: Oid) -> Option<Vec<u8>> {
        Some(self.repository()?.find_blob(id).ok()?.content().to_vec())
    }

    /// The id of `HEAD`, and the versions that a file has had in the latest `depth` commits that lead to it.
    /// The search ends at a commit that `is_known`, or that lacks the file.
    pub fn versions(
        &self,
        file: &str,
        depth: usize,
        is_known: impl Fn(&str) -> bool,
    ) -> Option<(String, Vec<Vec<u8>>)> {
        let path = self.path(file)?;
        let head = self.head()?;
        let head_id = head.id().to_string();
        let commits = std::iter::successors(Some(head), |commit| commit.parent(0).ok()).take(depth);
        let unknown = commits.take_while(|commit| !is_known(&commit.id().to_string()));
        let mut blobs: Vec<_> = unknown.map_while(|commit| entry(&commit, &path)).collect();
        blobs.dedup();
        Some((head_id, blobs.into_iter().filter_map(|id| self.content(id)).collect()))
    }

    /// Whether `HEAD` has the file with these bytes.
    pub fn is_committed(&self, file: &str, bytes: &[u8]) -> bool {
        let committed = || self.content(entry(&self.head()?, &self.path(file)?)?);
        committed().is_some_and(|committed| endings::are_same(&committed, bytes))
    }

    /// Whether git did not bring these bytes from elsewhere: it lacks them, or they were committed in this checkout.
    pub fn was_written_here(&self, file: &str, bytes: &[u8]) -> bool {
        !self.may_have(file, bytes) || self.versions_committed_here(file).iter().any(|it| endings::are_same(it, bytes))
    }

    /// The versions of a file that recent commits made in this very checkout introduced.
    fn versions_committed_here(&self, file: &str) -> Vec<Vec<u8>> {
        let (Some(repository), Some(path)) = (self.repository(), self.path(file)) else { return Vec::new() };
        let Ok(reflog) = repository.reflog("HEAD") else { return Vec::new() };
        let mut versions = Vec::new();
        for step in reflog.iter().take(REFLOG_ENTRIES) {
            // Git never translates these messages.
            if step.message_bytes().is_some_and(|message| message.starts_with(b"commit"))
                && let Ok(commit) = repository.find_commit(step.id_new())
                && let Some(blob) = entry(&commit, &path)
                && commit.parents().all(|parent| entry(&parent, &path) != Some(blob))
            {
                versions.extend(self.content(blob));
            }
        }
        versions
    }

    /// Whether a stash holds this untracked or ignored path. `git stash pop` refuses if the path is there again.
    pub fn is_stashed(&self, file: &str) -> bool {
        let Some(repository) = self.repository() else { return false };
        // Asking for the reflog of a missing ref would create it.
        if repository.find_reference("refs/stash").is_err() {
            return false;
        }
        let (Ok(stashes), Some(path)) = (repository.reflog("refs/stash"), self.path(file)) else { return false };
        let mut untracked = stashes.iter().filter_map(|it| repository.find_commit(it.id_new()).ok()?.parent(2).ok());
        untracked.any(|commit| entry(&commit, &path).is_some())
    }

    /// The local branches that have gained one of these files since they parted from `HEAD`, which has none of them.
    pub fn branches_that_added(&self, files: &[&str]) -> Vec<String> {
        let Some(repository) = self.repository() else { return Vec::new() };
        let paths: Vec<_> = files.iter().filter_map(|file| self.path(file)).collect();
        let holds = |commit: &Commit| paths.iter().any(|path| entry(commit, path).is_some());
        let head = self.head();
        if head.as_ref().is_some_and(holds) {
            return Vec::new();
        }
        let mut names = Vec::new();
        for (branch, _) in repository.branches(Some(BranchType::Local)).into_iter().flatten().flatten() {
            let Ok(tip) = branch.get().peel_to_commit() else { continue };
            let base = || repository.find_commit(repository.merge_base(head.as_ref()?.id(), tip.id()).ok()?).ok();
            if holds(&tip) && !base().as_ref().is_some_and(holds) {
                let name = String::from_utf8_lossy(branch.name_bytes().unwrap_or_default()).into_owned();
                names.push((std::cmp::Reverse(tip.time().seconds()), name));
            }
        }
        names.sort();
        names.into_iter().map(|(_, name)| name).collect()
    }
}

fn entry(commit: &Commit, path: &Path) -> Option<Oid> {
    Some(commit.tree().ok()?.get_path(path).ok()?.id())
}
