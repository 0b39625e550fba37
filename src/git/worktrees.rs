//! Adding and removing worktrees while others do, and the throwaway one in which a commit is checked.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::Repo;
use super::run::{self, command, step};
use super::workspace::{follow, link_ends_with, make_ignored_folder};
use crate::error::Result;
use crate::model::TaskId;
use crate::model::paths::PRIVATE;
use crate::process;
use crate::store::disk;
use crate::store::lock::{Lock, PATIENCE};

impl Repo {
    /// Git fails on another worktree's half-written registration, so we change registrations one at a time.
    pub(super) fn lock_worktrees(&self) -> Result<Lock> {
        Lock::take(&self.common.join("agent-team-worktrees.lock"), PATIENCE)
    }

    /// `git worktree add`, still without its flags. Git checks the files out on every core.
    pub(super) fn adding_worktree(&self) -> Command {
        command(&self.top, &["-c", "checkout.workers=0", "worktree", "add", "--quiet"])
    }

    /// Runs `add`, and holds the lock only until git has gone on to the checkout, which may take minutes.
    pub(super) fn add_worktree(&self, mut add: Command, path: &Path) -> Result<()> {
        let is_checking_out = || {
            let git_dir = follow(&path.join(".git"), "gitdir:");
            git_dir.is_some_and(|it| it.join("index.lock").exists() || it.join("index").exists())
        };
        step("worktree-add", path, || {
            let lock = self.lock_worktrees()?;
            let started = Instant::now();
            std::thread::scope(|scope| {
                let git = scope.spawn(|| run::output(&mut add));
                while !git.is_finished() && !is_checking_out() {
                    process::pause(started);
                }
                drop(lock);
                git.join().expect("running git does not panic").map(drop)
            })
        })
    }

    pub(super) fn remove_registration(&self, git_dir: &Path) -> Result<()> {
        let _lock = self.lock_worktrees()?;
        step("unregister", git_dir, || disk::remove(git_dir))?;
        disk::remove_if_empty(&self.common.join("worktrees"))
    }

    /// The project's folder in a worktree of this repository.
    pub fn project_in(&self, worktree: &Path) -> PathBuf {
        worktree.join(&self.prefix).components().collect()
    }
}

/// A checkout in which a task's checks run. Nobody works in it, so nothing in it is kept.
pub struct ScratchCheckout<'a> {
    repo: &'a Repo,
    project: &'a Path,
    name: String,
}

impl<'a> ScratchCheckout<'a> {
    const FOLDER: &'static str = "checking";

    pub fn new(repo: &'a Repo, project: &'a Path, id: TaskId) -> Self {
        Self { repo, project, name: format!("checks-{id}") }
    }

    fn relative(&self) -> String {
        format!("{PRIVATE}/{}/{}", Self::FOLDER, self.name)
    }

    /// Checks `commit` out afresh, and returns the project's folder there.
    pub fn make(&self, commit: &str) -> Result<PathBuf> {
        self.remove()?;
        make_ignored_folder(self.project, PRIVATE)?;
        let path = disk::real_path(self.project, &self.relative())?;
        let mut add = self.repo.adding_worktree();
        add.arg("--detach").arg(&path).arg(self.repo.id(commit)?.to_string());
        self.repo.add_worktree(add, &path)?;
        Ok(self.repo.project_in(&path))
    }

    /// It also removes what a crash has left of one.
    pub fn remove(&self) -> Result<()> {
        let path = disk::real_path(self.project, &self.relative())?;
        if path.exists() {
            disk::remove_large(&path)?;
        }
        let all = self.repo.common.join("worktrees");
        let ending = format!("/{}/.git", self.relative());
        for name in disk::list(&all)?.iter().filter(|name| name.starts_with(&self.name)) {
            if link_ends_with(&all.join(name).join("gitdir"), &ending) {
                self.repo.remove_registration(&all.join(name))?;
            }
        }
        Ok(())
    }
}
