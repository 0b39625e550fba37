//! Finding the work that would be lost with a worktree's registration, which is its folder in `.git/worktrees/`.

use std::fs;
use std::path::Path;

use super::Repo;
use super::run::{self, command};
use crate::error::Result;

/// Where a stopped rebase or merge has put the uncommitted edits.
const AUTOSTASHES: [&str; 3] = ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];

impl Repo {
    /// The fewest commits to protect so that `wanted`, any autostash and every commit that `HEAD` was ever at stay
    /// reachable. It leaves out what `held` or the main checkout's head reaches already.
    pub(super) fn endangered_commits(
        &self,
        git_dir: Option<&Path>,
        wanted: &[String],
        held: &[String],
    ) -> Result<Vec<String>> {
        let read = |name: &str| {
            let bytes = git_dir.and_then(|git_dir| fs::read(git_dir.join(name)).ok()).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let stashes = AUTOSTASHES.map(read);
        let log = read("logs/HEAD");
        let visited = log.lines().filter_map(|line| line.split(' ').nth(1));
        let all = wanted.iter().chain(&stashes).map(|commit| commit.trim()).chain(visited);
        let all: Vec<_> = all.filter_map(|commit| Some(self.commit(commit).ok()?.id())).collect();

        let mut walk = self.objects.revwalk()?;
        all.iter().try_for_each(|id| walk.push(*id))?;
        let main = self.resolve("the main checkout's", "HEAD").ok();
        held.iter().chain(&main).filter_map(|it| self.commit(it).ok()).try_for_each(|it| walk.hide(it.id()))?;
        let mut heads = walk.collect::<Result<std::collections::BTreeSet<_>, _>>()?;
        for id in heads.clone() {
            for parent in self.objects.find_commit(id)?.parent_ids() {
                heads.remove(&parent);
            }
        }
        Ok(heads.iter().map(ToString::to_string).collect())
    }

    /// A commit of what the registration's index holds beyond `head`. The same index gives the same commit.
    pub(super) fn commit_staged(&self, git_dir: &Path, head: &str) -> Result<Option<String>> {
        if !git_dir.join("index").exists() {
            return Ok(None);
        }
        // An index with conflicts has no tree.
        let ran = run::attempt(command(&self.top, &["write-tree"]).env("GIT_DIR", git_dir))?;
        let tree = String::from_utf8_lossy(&ran.stdout);
        let head = self.commit(head)?;
        if !ran.status.success() || tree.trim() == head.tree_id().to_string() {
            return Ok(None);
        }
        let tree = self.objects.find_tree(self.id(tree.trim())?)?;
        let by = head.committer();
        Ok(Some(self.objects.commit(None, &by, &by, "Staged in a lost workspace\n", &tree, &[&head])?.to_string()))
    }
}
