//! Commits that are built without any checkout.

use std::collections::BTreeSet;

use git2::{ObjectType, Oid, Tree, TreeEntry};

use super::Repo;
use super::run::{self, command, step};
use crate::error::Result;
use crate::model::temporary::Outsourced;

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
        let added = self.commits_between(&[main.to_owned(), delivery.to_owned()], &[commit.to_owned()])?;
        let is_merge = |commit_and_parents: &Vec<String>| commit_and_parents.len() > 2;
        let mut extra: Vec<_> = added.iter().filter(|line| !is_merge(line)).map(|line| line[0].clone()).collect();
        if extra.is_empty()
            && let Some(fork) = self.merge_base(main, delivery)?
        {
            let on_main = BTreeSet::from_iter(self.changed(&fork, main)?);
            extra.extend(self.changed(delivery, commit)?.into_iter().filter(|path| !on_main.contains(path)));
        }
        Ok(extra)
    }

    /// The tree of `tested`, with the team's records as `main` has them.
    pub fn tree_with_records(&self, work: &Outsourced, tested: &str, main: &str) -> Result<String> {
        let mut tree = self.commit(tested)?.tree()?;
        let main = self.commit(main)?.tree()?;
        for record in work.records_outside() {
            let path = format!("{}{record}", self.prefix);
            let entry_in = |tree: &Tree| tree.get_path(path.as_ref()).ok().map(|entry| describe(&entry));
            if entry_in(&tree) != entry_in(&main) {
                let parts: Vec<_> = path.split('/').collect();
                let made = step("write-tree", &self.common, || self.tree_with(Some(&tree), &parts, entry_in(&main)))?;
                tree = self.objects.find_tree(made)?;
            }
        }
        Ok(tree.id().to_string())
    }

    /// `tree` with the entry that [`describe`] gave at `path`, or with nothing there.
    fn tree_with(&self, tree: Option<&Tree>, path: &[&str], entry: Option<String>) -> Result<Oid> {
        let name = path[0];
        let child = match &path[1..] {
            [] => entry,
            rest => {
                let inner = tree.and_then(|tree| tree.get_name(name)).map(|entry| self.objects.find_tree(entry.id()));
                let grafted = self.tree_with(inner.transpose()?.as_ref(), rest, entry)?;
                (!self.objects.find_tree(grafted)?.is_empty()).then(|| format!("40000 tree {grafted}"))
            }
        };
        let mut entries = Vec::new();
        for entry in tree.into_iter().flatten().filter(|entry| entry.name_bytes() != name.as_bytes()) {
            entries.extend(format!("{}\t", describe(&entry)).bytes());
            entries.extend(entry.name_bytes().iter().chain(b"\0"));
        }
        entries.extend(child.map(|child| format!("{child}\t{name}\0")).unwrap_or_default().bytes());
        // A partial clone need not have the objects that the entries name.
        let made = run::output_for(&mut command(&self.top, &["mktree", "-z", "--missing"]), &entries)?;
        self.id(String::from_utf8_lossy(&made).trim())
    }

    /// A merge commit under the user's name, signed if they sign theirs.
    pub fn commit_tree(&self, tree: &str, [first, second]: [&str; 2], message: &str) -> Result<String> {
        let setting = run::answer(&mut command(&self.top, &["config", "--type=bool", "--get", "commit.gpgsign"]))?;
        let signs = setting.is_some_and(|setting| setting == "true");
        let mut commit = command(&self.top, &["commit-tree", "-p", first, "-p", second, "-m", message]);
        step("commit-tree", &self.common, || run::line(commit.args(signs.then_some("-S")).arg(tree)))
    }
}

/// An entry's mode, kind and id, as `git mktree` reads them.
fn describe(entry: &TreeEntry) -> String {
    format!("{:o} {} {}", entry.filemode_raw(), entry.kind().unwrap_or(ObjectType::Blob), entry.id())
}
