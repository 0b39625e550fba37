//! A workspace's submodules are repositories of their own, whose commits a promotion does not carry.

use std::path::Path;

use git2::Config;

use super::Repo;
use super::run::native;
use crate::error::Result;
use crate::store::{disk, repository};

impl Repo {
    /// The submodules that `new` moves to a commit which the main checkout's copy lacks, each with that commit.
    pub fn unfetched_submodules(&self, old: &str, new: &str) -> Result<Vec<(String, String)>> {
        let moved = self.differences(old, new)?.into_iter().filter(|difference| difference.is_submodule);
        let unfetched = moved.filter_map(|difference| {
            let commit = difference.new?;
            let id = self.id(&commit).ok();
            let copy = repository::objects_around(&self.top.join(native(&difference.path))).ok();
            let has_it = copy.zip(id).is_some_and(|(copy, id)| copy.find_commit(id).is_ok());
            (!has_it).then(|| (self.in_project(&difference.path), commit))
        });
        Ok(unfetched.collect())
    }
}

/// Repairs the submodule repositories that were moved to `kept/modules`, and links each to its files if those were kept
/// too. `workspace` is where the files used to lie, within the project.
pub(super) fn relink(kept: &Path, modules: &str, workspace: &str) -> Result<()> {
    let folder = kept.join(modules);
    if folder.is_symlink() || !folder.is_dir() {
        return Ok(());
    }
    if !folder.join("HEAD").is_file() {
        return disk::list(&folder)?.iter().try_for_each(|name| relink(kept, &format!("{modules}/{name}"), workspace));
    }
    let mut config = Config::open(&folder.join("config"))?;
    if let Ok(old) = config.get_string("core.worktree") {
        if let Some((_, path)) = old.split_once(&format!("{workspace}/"))
            && let Ok(link) = disk::real_path(kept, &format!("{path}/.git"))
            && link.is_file()
        {
            disk::replace(&link, format!("gitdir: {}{modules}\n", "../".repeat(path.split('/').count())))?;
        }
        config.remove("core.worktree")?;
    }
    relink(kept, &format!("{modules}/modules"), workspace)
}
