//! Comparing commits. Git does it, because it knows where a shallow clone ends and fetches what a partial one lacks.

use std::collections::BTreeSet;
use std::process::Command;

use super::Repo;
use super::run::{self, command};
use crate::error::Result;
use crate::model::paths;
use crate::model::temporary::{Outsourced, TemporaryExecutor};

/// A path that differs between two commits, from the top of the repository, and what it holds in the second.
pub(super) struct Difference {
    pub path: Vec<u8>,
    /// The id of its content, or `None` if it is gone.
    pub new: Option<String>,
    pub is_submodule: bool,
}

impl Repo {
    /// Whether `ancestor` is `commit` or lies in its history.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.merge_base(commit, ancestor)?.is_some_and(|base| base == ancestor))
    }

    /// `None` if they share no history, or if one of them was pruned.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        if !self.has(one) || !self.has(other) {
            return Ok(None);
        }
        if one == other {
            return Ok(Some(one.to_owned()));
        }
        run::answer(&mut self.reading(&["merge-base", one, other]))
    }

    /// The paths that differ, within the project. A renamed file appears under both its old and its new path.
    pub fn changed(&self, old: &str, new: &str) -> Result<Vec<String>> {
        Ok(self.differences(old, new)?.iter().map(|difference| self.in_project(&difference.path)).collect())
    }

    /// Whether `new` is `old`, or comes after it and differs in nothing but the records that `work` cannot touch.
    pub fn adds_only_records(&self, work: &Outsourced, old: &str, new: &str) -> Result<bool> {
        let records = work.records_outside();
        let is_record = |path: &String| records.iter().any(|record| paths::within_exactly(path, record));
        Ok(self.contains(new, old)? && self.changed(old, new)?.iter().all(is_record))
    }

    /// Whether the main branch has lost what a promotion brought, as after `git reset`. A rebase or a squash gives the
    /// work other commits, and loses nothing. A clone that lacks the branch or the commits cannot tell, and says no.
    pub fn has_lost_promotion(&self, executor: &TemporaryExecutor) -> Result<bool> {
        let Some(promotion) = executor.promotion_before_cleanup() else { return Ok(false) };
        let before = &promotion.expected_old;
        let promoted = &promotion.candidate_commit;
        let Some(tip) = self.branch_tip(&promotion.main_branch)? else { return Ok(false) };
        if !self.has(before) || !self.has(promoted) || self.contains(&tip, promoted)? {
            return Ok(false);
        }
        let different = BTreeSet::from_iter(self.changed(promoted, &tip)?);
        if self.changed(before, promoted)?.iter().all(|path| !different.contains(path)) {
            return Ok(false);
        }
        // Git marks a commit with `+` if no commit of the branch makes the same change.
        let commits = run::lines(&mut self.reading(&["cherry", &tip, promoted, before]))?;
        Ok(commits.iter().any(|line| line.starts_with('+')))
    }

    pub(super) fn differences(&self, old: &str, new: &str) -> Result<Vec<Difference>> {
        if old == new {
            return Ok(Vec::new());
        }
        let mut compare = self.reading(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"]);
        let output = run::output(compare.args([self.tree_of(old)?, self.tree_of(new)?]).arg("--"))?;
        let items: Vec<_> = run::items(&output).collect();
        // Each path follows `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`.
        let read = |[summary, path]: &[&[u8]; 2]| {
            let summary = String::from_utf8_lossy(summary);
            let fields: Vec<_> = summary.split(' ').collect();
            let new = fields.get(3).filter(|_| !summary.ends_with('D')).map(|id| (*id).to_owned());
            Difference { path: path.to_vec(), new, is_submodule: fields.get(1) == Some(&"160000") }
        };
        Ok(items.as_chunks().0.iter().map(read).collect())
    }

    /// The commits that `wanted` reach and `hidden` do not, each followed by its parents.
    pub(super) fn commits_between(&self, hidden: &[String], wanted: &[String]) -> Result<Vec<Vec<String>>> {
        let mut input = String::new();
        for (mark, commits) in [("", wanted), ("^", hidden)] {
            input.extend(commits.iter().filter(|commit| self.has(commit)).map(|commit| format!("{mark}{commit}\n")));
        }
        let output = run::output_for(&mut self.reading(&["rev-list", "--parents", "--stdin"]), input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).lines().map(|line| line.split(' ').map(str::to_owned).collect()).collect())
    }

    /// A command that reads commits as they are stored and pushed, whatever `git replace` shows in their place.
    fn reading(&self, arguments: &[&str]) -> Command {
        let mut reading = command(&self.top, &["--no-replace-objects"]);
        reading.args(arguments);
        reading
    }
}
