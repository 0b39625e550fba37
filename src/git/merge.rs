//! Commits that are built without any checkout.

use std::collections::BTreeSet;

use git2::{FileMode, Oid, Tree};

use super::Repo;
use super::run::{self, command, step};
use crate::error::Result;
use crate::model::lang::LAYER;

#[derive(Debug)]
pub enum Merge {
    Clean(String),
    /// The files, within the project.
    Conflicts(Vec<String>),
}

impl Repo {
    /// Merges with the `git` executable, because git2 ignores merge drivers and misses some conflicts.
    pub fn merge(&self, main: &str, delivery: &str, message: &str) -> Result<Merge> {
        let mut merge = command(&self.top, &["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let ran = step("merge-tree", &self.common, || run::attempt(merge.args([main, delivery])))?;
        let mut items = run::items(&ran.stdout);
        match (ran.status.code(), items.next()) {
            (Some(0), Some(tree)) => {
                self.commit_tree(&String::from_utf8_lossy(tree), [main, delivery], message).map(Merge::Clean)
            }
            (Some(1), Some(_)) => Ok(Merge::Conflicts(items.map(|path| self.in_project(path)).collect())),
            _ => Err(run::failure(&merge, &ran)),
        }
    }

    /// What `commit` adds to a plain merge of `main` and `delivery`. That is any extra commits, or else any changed
    /// files that `main` did not touch, since those had no conflict to resolve.
    pub fn beyond_merge(&self, commit: &str, [main, delivery]: [&str; 2]) -> Result<Vec<String>> {
        let mut walk = self.objects.revwalk()?;
        walk.push(self.id(commit)?)?;
        walk.hide(self.id(main)?)?;
        walk.hide(self.id(delivery)?)?;
        let mut extra = Vec::new();
        for id in walk {
            let found = self.objects.find_commit(id?)?;
            extra.extend((found.parent_count() < 2).then(|| found.id().to_string()));
        }
        if extra.is_empty()
            && let Some(fork) = self.merge_base(main, delivery)?
        {
            let on_main = BTreeSet::from_iter(self.changed(&fork, main)?);
            extra.extend(self.changed(delivery, commit)?.into_iter().filter(|path| !on_main.contains(path)));
        }
        Ok(extra)
    }

    /// The tree of `tested`, with the layer as `main` has it.
    pub fn tree_with_records(&self, tested: &str, main: &str) -> Result<String> {
        let path = format!("{}{LAYER}", self.prefix);
        let tested = self.commit(tested)?.tree()?;
        let main = self.commit(main)?.tree()?;
        let layer = |tree: &Tree| tree.get_path(path.as_ref()).ok().map(|entry| entry.id());
        if layer(&tested) == layer(&main) {
            return Ok(tested.id().to_string());
        }
        let parts: Vec<_> = path.split('/').collect();
        step("write-tree", &self.common, || Ok(self.tree_with_folder(Some(&tested), &parts, layer(&main))?.to_string()))
    }

    /// `tree` with `folder` at `path`, or with nothing there.
    fn tree_with_folder(&self, tree: Option<&Tree>, path: &[&str], folder: Option<Oid>) -> Result<Oid> {
        let name = path[0];
        let mut builder = self.objects.treebuilder(tree)?;
        let child = match &path[1..] {
            [] => folder,
            rest => {
                let inner = builder.get(name)?.map(|entry| self.objects.find_tree(entry.id())).transpose()?;
                let grafted = self.tree_with_folder(inner.as_ref(), rest, folder)?;
                (!self.objects.find_tree(grafted)?.is_empty()).then_some(grafted)
            }
        };
        match child {
            Some(child) => drop(builder.insert(name, child, FileMode::Tree.into())?),
            None if builder.get(name)?.is_some() => builder.remove(name)?,
            None => {}
        }
        Ok(builder.write()?)
    }

    /// A merge commit under the user's name, signed if they sign theirs.
    pub fn commit_tree(&self, tree: &str, [first, second]: [&str; 2], message: &str) -> Result<String> {
        let signs = self.objects.config()?.get_bool("commit.gpgsign").unwrap_or(false);
        let mut commit = command(&self.top, &["commit-tree", "-p", first, "-p", second, "-m", message]);
        step("commit-tree", &self.common, || run::line(commit.args(signs.then_some("-S")).arg(tree)))
    }
}
