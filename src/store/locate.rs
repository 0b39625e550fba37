//! Finding the project from any folder in it, without running git.

use std::path::{Path, PathBuf};

use super::copies::has_layer;
use super::disk;
pub use super::worktrees::linked_worktree;
use crate::error::{Code, Error, Result};
use crate::model::lang::LAYER;
use crate::model::paths::PRIVATE;
use crate::model::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectLocation {
    /// The project's folder in the checkout that holds the layer, with links resolved.
    pub root: PathBuf,
    /// The same folder in the linked worktree that the caller is in.
    pub worktree: Option<PathBuf>,
}

impl ProjectLocation {
    /// The arguments that upgrade or repair this project's layer, from the working directory.
    pub fn upgrade_arguments(&self) -> String {
        let is_here = std::env::current_dir().is_ok_and(|here| here == self.root);
        let root = if is_here { ".".into() } else { self.root.to_string_lossy() };
        format!("scaffold {} --upgrade-collaboration", text::shell_word(&root))
    }

    /// An older layer is upgraded only on the user's word, so a hint offers the dry run.
    pub(super) fn upgrade_preview(&self) -> String {
        self.upgrade_arguments() + " --dry-run"
    }
}

/// The nearest project with a layer, at or above `start`. A linked worktree leads to the one that all share.
pub fn project(start: &Path) -> Result<ProjectLocation> {
    let missing = |message: String| {
        Error::new(Code::NoLayer, message)
            .hint("run this inside the project or give --project DIR; to make a team here, run ")
            .and_command("init")
    };
    let start =
        disk::canonical(start).map_err(|error| missing(format!("cannot enter {}: {error}", start.display())))?;
    // A workspace is known by its path: after the project was moved or copied, git's own link misleads.
    let workspaces = Path::new(PRIVATE).join("workspaces");
    let workspace = start.ancestors().filter(|folder| folder.parent().is_some_and(|p| p.ends_with(&workspaces))).last();
    if let Some(root) = workspace.and_then(|folder| folder.ancestors().nth(3)).filter(|root| has_layer(root)) {
        let worktree = start.ancestors().find(|folder| has_layer(folder) && *folder != root).or(workspace);
        return Ok(ProjectLocation { root: root.to_owned(), worktree: worktree.map(Path::to_owned) });
    }
    let linked = linked_worktree(&start)?;
    let from = linked.as_ref().map_or(start.clone(), |(top, main)| main.join(start.strip_prefix(top).unwrap_or(top)));
    let root = from
        .ancestors()
        .find(|folder| has_layer(folder))
        .ok_or_else(|| missing(format!("there is no {LAYER} in {} or above it", from.display())))?;
    let worktree = linked.and_then(|(top, main)| Some(top.join(root.strip_prefix(main).ok()?)));
    Ok(ProjectLocation { root: root.to_owned(), worktree })
}
