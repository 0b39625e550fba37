//! Reading refs and changing our own. They may lie in files or in a reftable, so only git is asked.

use std::path::Path;

use super::Repo;
use super::run::{self, command, step};
use crate::error::{Code, Error, Result};

impl Repo {
    /// The commit that `revision` names in the main checkout.
    pub fn resolve(&self, flag: &str, revision: &str) -> Result<String> {
        self.resolve_in(&self.top, flag, revision)
    }

    pub(super) fn resolve_in(&self, worktree: &Path, flag: &str, revision: &str) -> Result<String> {
        self.commit_named(worktree, revision)?
            .ok_or_else(|| Error::new(Code::NotFound, format!("{flag} {revision:?} is no commit of the project")))
    }

    pub(super) fn commit_named(&self, worktree: &Path, revision: &str) -> Result<Option<String>> {
        let mut parse = command(worktree, &["rev-parse", "--verify", "--quiet", "--end-of-options", revision]);
        let object = run::answer(&mut parse)?.and_then(|id| self.objects.find_object(self.id(&id).ok()?, None).ok());
        Ok(object.and_then(|object| object.peel_to_commit().ok()).map(|commit| commit.id().to_string()))
    }

    /// The branch that the main checkout is on.
    pub fn current_branch(&self) -> Option<String> {
        self.branch_of("HEAD")
    }

    /// The branch that a worktree's `HEAD` names, whether or not it has a commit.
    pub(super) fn branch_of(&self, head: &str) -> Option<String> {
        let name = run::answer(&mut command(&self.top, &["symbolic-ref", "--quiet", head])).ok()??;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        self.ref_target(&format!("refs/heads/{branch}"))
    }

    /// What the remotes held on this branch when they were last fetched, as after a clone.
    pub fn fetched_tips(&self, branch: &str) -> Result<Vec<String>> {
        let pattern = format!("refs/remotes/**/{branch}");
        run::lines(&mut command(&self.top, &["for-each-ref", "--format=%(objectname)", &pattern]))
    }

    pub fn ref_target(&self, name: &str) -> Result<Option<String>> {
        self.describe_ref(name, "%(objectname)")
    }

    /// One of `git for-each-ref`'s fields, for the ref of exactly this name.
    fn describe_ref(&self, name: &str, field: &str) -> Result<Option<String>> {
        let format = format!("--format=%(refname) {field}");
        let found = run::lines(&mut command(&self.top, &["for-each-ref", &format, "--", name]))?;
        Ok(found.iter().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned())))
    }

    /// Keeps a commit from being pruned. A ref that already holds another commit is never moved.
    pub fn protect(&self, name: &str, commit: &str) -> Result<()> {
        match self.ref_target(name)? {
            Some(held) if held == commit => Ok(()),
            Some(held) => Err(Error::new(Code::Conflict, format!("{name} holds {held}, not {commit}"))),
            None => step("protect", &self.common, || {
                let commit = self.commit(commit)?.id().to_string();
                // An empty old value means that the ref must not exist yet.
                run::output(&mut command(&self.top, &["update-ref", "-m", "agent-team", "--", name, &commit, ""]))
                    .map(drop)
            }),
        }
    }

    /// Deletes one of our branches, unless it has left `tip` or is checked out somewhere.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let _lock = self.lock_worktrees()?;
        step("delete-branch", &self.common, || {
            if self.ref_target(&name)?.as_deref() != Some(tip) {
                return Err(Error::new(Code::Conflict, format!("{branch} has moved since its tip was kept")));
            }
            if let Some(place) = self.describe_ref(&name, "%(worktreepath)")?.filter(|place| !place.is_empty()) {
                return Err(Error::new(Code::Conflict, format!("the branch {branch} is checked out at {place}")));
            }
            run::output(&mut command(&self.top, &["update-ref", "-d", &name, tip]))?;
            // The branch has settings only if somebody gave it an upstream, so this usually fails.
            run::attempt(&mut command(&self.top, &["config", "--remove-section", &format!("branch.{branch}")]))
                .map(drop)
        })
    }
}
