//! All our use of git. git2 reads objects and swaps our own refs. The `git` executable does whatever touches an
//! index, a working tree or the user's branches, so that filters, hooks and sparse checkouts still apply.

mod checkout;
mod kept_files;
mod lost_work;
mod merge;
mod run;
mod submodules;
mod workspace;

use std::path::{Path, PathBuf};

use git2::{BranchType, Commit, ErrorCode, Oid, Repository};

pub use self::kept_files::KeptFiles;
pub use self::merge::Merge;
pub use self::run::command;
use self::run::step;
pub use self::workspace::{Presence, Workspace};
use crate::error::{Code, Error, Result};
use crate::model::lang::LAYER;
use crate::model::paths;
use crate::store::fault;

/// The repository that holds a project. Commits and trees are named by their full ids.
pub struct Repo {
    objects: Repository,
    /// The top of the main checkout.
    top: PathBuf,
    /// The folder that all worktrees share, usually `.git`.
    common: PathBuf,
    /// The project's folder below `top`: empty, or ending in `/`.
    prefix: String,
}

/// A path that differs between two commits, from the top of the repository, and what it holds in the second.
struct Difference {
    path: Vec<u8>,
    new: Option<Oid>,
    is_submodule: bool,
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::new(Code::External, format!("git: {}", error.message().trim()))
    }
}

impl Repo {
    pub fn open(project: &Path) -> Result<Self> {
        let outside = || {
            Error::new(Code::NotFound, format!("{} is not in a git checkout, which this step needs", project.display()))
                .hint("if the user agrees: git init, and commit the project")
        };
        let objects = Repository::discover(project)
            .map_err(|error| if error.code() == ErrorCode::NotFound { outside() } else { error.into() })?;
        let real = |path: &Path| dunce::canonicalize(path).map_err(|error| Error::io("enter", path, error));
        let top = real(objects.workdir().ok_or_else(outside)?)?;
        let common = real(objects.commondir())?;
        let below = project.strip_prefix(&top).map_err(|_| outside())?;
        let prefix = below.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        Ok(Self { objects, top, common, prefix })
    }

    /// A host's sandbox often leaves `.git` read-only. Checking that first avoids a half-done operation.
    pub fn require_writable(&self) -> Result<()> {
        fault::point("probe-git").and_then(|()| tempfile::tempfile_in(&self.common)).map(drop).map_err(|error| {
            Error::io("write in", &self.common, error)
                .hint("this step changes git's own folder: ask the user to allow that, then run it again")
        })
    }

    /// The commit that `revision` names in the main checkout.
    pub fn resolve(&self, flag: &str, revision: &str) -> Result<String> {
        resolve_in(&self.objects, flag, revision)
    }

    /// Whether this commit is in the repository.
    pub fn has(&self, commit: &str) -> bool {
        self.commit(commit).is_ok()
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        Ok(self.commit(commit)?.tree_id().to_string())
    }

    /// The branch that the main checkout is on.
    pub fn current_branch(&self) -> Option<String> {
        branch_of(&self.objects)
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        self.ref_target(&format!("refs/heads/{branch}"))
    }

    /// What the remotes held on this branch when they were last fetched, as after a clone.
    pub fn fetched_tips(&self, branch: &str) -> Result<Vec<String>> {
        let found = self.objects.references_glob(&format!("refs/remotes/*/{branch}"))?;
        Ok(found.flatten().filter_map(|reference| reference.target()).map(|id| id.to_string()).collect())
    }

    pub fn ref_target(&self, name: &str) -> Result<Option<String>> {
        match self.objects.refname_to_id(name) {
            Ok(id) => Ok(Some(id.to_string())),
            Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::InvalidSpec) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether `ancestor` is `commit` or lies in its history.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.merge_base(commit, ancestor)?.is_some_and(|base| base == ancestor))
    }

    /// `None` if they share no history, or if one of them was pruned.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        match self.objects.merge_base(self.id(one)?, self.id(other)?) {
            Ok(base) => Ok(Some(base.to_string())),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The paths that differ, within the project. A renamed file appears under both its old and its new path.
    pub fn changed(&self, old: &str, new: &str) -> Result<Vec<String>> {
        Ok(self.differences(old, new)?.iter().map(|difference| self.in_project(&difference.path)).collect())
    }

    /// Whether `new` is `old`, or comes after it and differs in nothing but the layer.
    pub fn adds_only_records(&self, old: &str, new: &str) -> Result<bool> {
        Ok(self.contains(new, old)? && self.changed(old, new)?.iter().all(|path| paths::within_exactly(path, LAYER)))
    }

    /// Keeps a commit from being pruned. A ref that already holds another commit is never moved.
    pub fn protect(&self, name: &str, commit: &str) -> Result<()> {
        match self.ref_target(name)? {
            Some(held) if held == commit => Ok(()),
            Some(held) => Err(Error::new(Code::Conflict, format!("{name} holds {held}, not {commit}"))),
            None => step("protect", &self.common, || {
                self.objects.reference(name, self.commit(commit)?.id(), false, "agent-team")?;
                Ok(())
            }),
        }
    }

    /// Deletes one of our branches, unless it has left `tip` or is checked out somewhere.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        step("delete-branch", &self.common, || {
            let mut found = self.objects.find_branch(branch, BranchType::Local)?;
            if found.get().target() != Some(self.id(tip)?) {
                return Err(Error::new(Code::Conflict, format!("{branch} has moved since its tip was kept")));
            }
            Ok(found.delete()?)
        })
    }

    fn id(&self, full: &str) -> Result<Oid> {
        Ok(Oid::from_str_ext(full, self.objects.object_format())?)
    }

    fn commit(&self, full: &str) -> Result<Commit<'_>> {
        Ok(self.objects.find_commit(self.id(full)?)?)
    }

    fn differences(&self, old: &str, new: &str) -> Result<Vec<Difference>> {
        if old == new {
            return Ok(Vec::new());
        }

        let mut found = Vec::new();
        self.compare_trees(&[], Some(self.commit(old)?.tree()?), Some(self.commit(new)?.tree()?), &mut found)?;
        Ok(found)
    }

    /// Unlike git2's diff, this skips equal subtrees, and no setting can hide a mode or a submodule from it.
    fn compare_trees(
        &self,
        folder: &[u8],
        old: Option<git2::Tree>,
        new: Option<git2::Tree>,
        found: &mut Vec<Difference>,
    ) -> Result<()> {
        let mut entries = std::collections::BTreeMap::<Vec<u8>, [Option<(Oid, i32)>; 2]>::new();
        for (side, tree) in [old, new].iter().enumerate() {
            for entry in tree.iter().flat_map(git2::Tree::iter) {
                entries.entry(entry.name_bytes().to_vec()).or_default()[side] = Some((entry.id(), entry.filemode()));
            }
        }
        let is_tree = |(_, mode): &(Oid, i32)| *mode == i32::from(git2::FileMode::Tree);
        for (name, sides) in entries.into_iter().filter(|(_, [old, new])| old != new) {
            let path = [folder, &name].concat();
            let [old_file, new_file] = sides.map(|side| side.filter(|entry| !is_tree(entry)));
            if old_file != new_file {
                let is_submodule = new_file.is_some_and(|(_, mode)| mode == i32::from(git2::FileMode::Commit));
                found.push(Difference { path: path.clone(), new: new_file.map(|(id, _)| id), is_submodule });
            }
            let [old, new] = sides.map(|side| side.filter(is_tree).map(|(id, _)| self.objects.find_tree(id)));
            self.compare_trees(&[&path[..], b"/"].concat(), old.transpose()?, new.transpose()?, found)?;
        }
        Ok(())
    }

    /// A path from the top of the repository, as the project spells it. Outside the project it starts with `/`.
    fn in_project(&self, path: &[u8]) -> String {
        let path = String::from_utf8_lossy(path);
        let path = path.trim_end_matches('/');
        path.strip_prefix(&self.prefix).map_or_else(|| format!("/{path}"), str::to_owned)
    }
}

fn resolve_in(objects: &Repository, flag: &str, revision: &str) -> Result<String> {
    let commit = objects.revparse_single(revision).and_then(|object| object.peel_to_commit());
    commit
        .map(|commit| commit.id().to_string())
        .map_err(|error| Error::new(Code::NotFound, format!("{flag} {revision:?} is no commit: {}", error.message())))
}

fn branch_of(objects: &Repository) -> Option<String> {
    let head = objects.head().ok()?;
    head.name().ok()?.strip_prefix("refs/heads/").map(str::to_owned)
}
