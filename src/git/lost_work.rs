//! Finding the work that would be lost with a worktree's registration, which is its folder in `.git/worktrees/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::Repo;
use super::run::{self, command};
use crate::error::Result;

/// Where a stopped rebase has put the uncommitted edits. These are files in every repository; a merge uses a ref.
const REBASE_AUTOSTASHES: [&str; 2] = ["rebase-merge/autostash", "rebase-apply/autostash"];

/// The name by which the main checkout knows a ref of the worktree that is registered in `git_dir`.
pub(super) fn worktree_ref(git_dir: &Path, name: &str) -> String {
    format!("worktrees/{}/{name}", git_dir.file_name().unwrap_or_default().display())
}

impl Repo {
    /// The fewest commits to protect so that `wanted`, and whatever only the registration knows of, stay reachable.
    /// It leaves out what `held` or the main checkout's head reaches already.
    pub(super) fn endangered_commits(
        &self,
        git_dir: Option<&Path>,
        wanted: &[String],
        held: &[String],
    ) -> Result<Vec<String>> {
        let mut wanted = wanted.to_vec();
        if let Some(git_dir) = git_dir {
            wanted.extend(self.autostashes(git_dir)?);
            wanted.extend(self.past_heads(git_dir)?);
        }
        let mut held = held.to_vec();
        held.extend(self.commit_named(&self.top, "HEAD")?);
        let commits = self.commits_between(&held, &wanted)?;
        let parents: BTreeSet<_> = commits.iter().flat_map(|line| &line[1..]).collect();
        let heads: BTreeSet<_> = commits.iter().map(|line| &line[0]).filter(|id| !parents.contains(id)).collect();
        Ok(heads.into_iter().cloned().collect())
    }

    fn autostashes(&self, git_dir: &Path) -> Result<Vec<String>> {
        let of_rebases = REBASE_AUTOSTASHES.iter().filter_map(|name| fs::read_to_string(git_dir.join(name)).ok());
        let of_merge = self.commit_named(&self.top, &worktree_ref(git_dir, "MERGE_AUTOSTASH"))?;
        Ok(of_rebases.map(|id| id.trim().to_owned()).chain(of_merge).collect())
    }

    /// Every commit that the worktree's `HEAD` was ever at.
    fn past_heads(&self, git_dir: &Path) -> Result<Vec<String>> {
        let head = worktree_ref(git_dir, "HEAD");
        if self.commit_named(&self.top, &head)?.is_some() {
            return run::lines(&mut command(&self.top, &["rev-list", "--walk-reflogs", &head, "--"]));
        }
        if self.branch_of(&head).is_none() {
            // Git never finished the registration, so no work was done there.
            return Ok(Vec::new());
        }
        // Its branch was deleted, and git lists no reflog of a `HEAD` that leads nowhere. So this takes the commits
        // of all reflogs that the worktree sees, without those that the main checkout sees too.
        let logged = ["rev-list", "--single-worktree", "--no-walk", "--reflog"];
        let elsewhere = BTreeSet::from_iter(run::lines(&mut command(&self.top, &logged))?);
        let mut own = run::lines(&mut self.in_registration(git_dir, &logged))?;
        own.retain(|commit| !elsewhere.contains(commit));
        Ok(own)
    }

    /// A commit of what the registration's index holds beyond `head`. The same index gives the same commit.
    pub(super) fn commit_staged(&self, git_dir: &Path, head: &str) -> Result<Option<String>> {
        if !git_dir.join("index").exists() {
            return Ok(None);
        }
        // An index with conflicts has no tree.
        let ran = run::attempt(&mut self.in_registration(git_dir, &["write-tree"]))?;
        let tree = String::from_utf8_lossy(&ran.stdout);
        if !ran.status.success() || tree.trim() == self.tree_of(head)? {
            return Ok(None);
        }
        let date = format!("@{} +0000", self.commit(head)?.time().seconds());
        let mut commit =
            command(&self.top, &["commit-tree", "-p", head, "-m", "Staged in a lost workspace", tree.trim()]);
        for who in ["AUTHOR", "COMMITTER"] {
            for (what, value) in [("NAME", "agent-team"), ("EMAIL", ""), ("DATE", &date)] {
                commit.env(format!("GIT_{who}_{what}"), value);
            }
        }
        run::line(&mut commit).map(Some)
    }

    /// A command on the registration itself, whose working tree may be gone.
    fn in_registration(&self, git_dir: &Path, arguments: &[&str]) -> Command {
        let mut command = command(&self.top, arguments);
        command.env("GIT_DIR", git_dir);
        command
    }
}
