//! Finding the project from any folder in it, without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};
use crate::model::lang::LAYER;
use crate::model::paths::PRIVATE;
use crate::model::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectLocation {
    /// The project's folder in the main checkout, with links resolved.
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

/// The nearest project with a layer, at or above `start`. A linked worktree leads to the main checkout.
pub fn project(start: &Path) -> Result<ProjectLocation> {
    let missing = |message: String| {
        Error::new(Code::NoLayer, message)
            .hint("run this inside the project or give --project DIR; to make a layer, see ")
            .and_command("scaffold --help")
    };
    let start =
        dunce::canonicalize(start).map_err(|error| missing(format!("cannot enter {}: {error}", start.display())))?;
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

fn has_layer(folder: &Path) -> bool {
    fs::symlink_metadata(folder.join(LAYER)).is_ok()
}

/// The top of the linked worktree that holds `start`, and the top of its main checkout.
pub fn linked_worktree(start: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    for top in start.ancestors() {
        let dot_git = top.join(".git");
        match fs::metadata(&dot_git) {
            Ok(found) if found.is_dir() => break,
            Ok(found) if found.is_file() => {}
            _ => continue,
        }
        let link = fs::read_to_string(&dot_git).map_err(|error| Error::io("read", &dot_git, error))?;
        let Some(git_dir) = link.strip_prefix("gitdir:").map(|path| top.join(path.trim())) else { continue };
        let Ok(common) = fs::read_to_string(git_dir.join("commondir")) else {
            if git_dir.parent().is_some_and(|parent| parent.ends_with("worktrees")) {
                let message = format!("{} is a linked worktree whose main checkout has moved", top.display());
                return Err(Error::new(Code::NoLayer, message).hint("in the main checkout: git worktree repair"));
            }
            // A submodule: the worktree that holds it may still be a linked one.
            continue;
        };
        let common =
            dunce::canonicalize(git_dir.join(common.trim())).map_err(|error| Error::io("find", &git_dir, error))?;
        return Ok(main_checkout(&common).map(|main| (top.to_owned(), main)));
    }
    Ok(None)
}

/// The main checkout of a git folder. A bare repository has none, and a submodule names its own in its configuration.
fn main_checkout(common: &Path) -> Option<PathBuf> {
    if common.ends_with(".git") {
        return common.parent().map(Path::to_owned);
    }
    let configured = git2::Config::open(&common.join("config")).ok()?.get_path("core.worktree").ok()?;
    dunce::canonicalize(common.join(configured)).ok()
}
