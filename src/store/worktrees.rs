//! Which checkout of a repository holds the layer that all its worktrees share. It is found without running git.
//!
//! That is the main checkout. A bare repository has none, so one of its worktrees is chosen. A separate git folder does
//! not know its main checkout, so a command that runs there leaves a note of it in that folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::copies::{self, has_layer};
use super::disk;
use crate::error::{Code, Error, Result};
use crate::model::lang::{LOCKS, in_project};
use crate::model::paths::PRIVATE;

/// The file in a separate git folder that holds the path of its main checkout.
const NOTE: &str = "agent-team-checkout";

/// The top of the linked worktree that holds `start`, and the top of the checkout whose layer it uses.
/// `None` if `start` is in that checkout itself.
pub fn linked_worktree(start: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
    for top in start.ancestors() {
        match fs::metadata(top.join(".git")) {
            Ok(found) if found.is_dir() => break,
            Ok(found) if found.is_file() => {}
            _ => continue,
        }
        let Some(git_folder) = git_folder_of(top)? else { continue };
        let Ok(common) = fs::read_to_string(git_folder.join("commondir")) else {
            if git_folder.parent().is_some_and(|parent| parent.ends_with("worktrees")) {
                let message = format!("{} is a linked worktree whose main checkout has moved", top.display());
                return Err(Error::new(Code::NoLayer, message).hint("in the main checkout: git worktree repair"));
            }
            if holds_layer(top, start.strip_prefix(top).unwrap_or(start)) {
                note_main_checkout(&git_folder, top);
            }
            // This may be a submodule, and the worktree that holds it may still be a linked one.
            continue;
        };
        let common =
            disk::canonical(git_folder.join(common.trim())).map_err(|error| Error::io("find", &git_folder, error))?;
        let shared = shared_checkout(&common, top, start.strip_prefix(top).unwrap_or(start))?;
        return Ok(shared.filter(|shared| shared != top).map(|shared| (top.to_owned(), shared)));
    }
    Ok(None)
}

/// The folder that a checkout's `.git` file names.
fn git_folder_of(top: &Path) -> Result<Option<PathBuf>> {
    let dot_git = top.join(".git");
    let link = fs::read_to_string(&dot_git).map_err(|error| Error::io("read", &dot_git, error))?;
    Ok(link.strip_prefix("gitdir:").map(|path| top.join(path.trim())))
}

/// The project with a layer at or above the folder `below` of a checkout.
fn project_in(top: &Path, below: &Path) -> Option<PathBuf> {
    below.ancestors().map(|folder| top.join(folder)).find(|folder| has_layer(folder))
}

fn holds_layer(top: &Path, below: &Path) -> bool {
    project_in(top, below).is_some()
}

/// The checkout whose layer the linked worktree `top` uses. `None` if no worktree of a bare repository has one.
fn shared_checkout(common: &Path, top: &Path, below: &Path) -> Result<Option<PathBuf>> {
    let around = common.parent().filter(|_| common.ends_with(".git"));
    if let Some(main) = around.filter(|main| holds_layer(main, below)) {
        return Ok(Some(main.to_owned()));
    }
    if let Some(main) = noted_main_checkout(common) {
        return Ok(Some(main));
    }
    // With `extensions.worktreeConfig`, git moves both of these settings to the second file.
    let configs = ["config.worktree", "config"].map(|name| git2::Config::open(&common.join(name)).ok());
    if let Some(configured) = configs.iter().flatten().find_map(|config| config.get_path("core.worktree").ok()) {
        return Ok(disk::canonical(common.join(configured)).ok());
    }
    if configs.iter().flatten().any(|config| config.get_bool("core.bare").unwrap_or(false)) {
        return Ok(chosen_worktree(common, below));
    }
    if around.is_some() || !holds_layer(top, below) {
        return Ok(around.map(Path::to_owned));
    }
    let message = format!(
        "{} is a linked worktree, and the separate git folder {} does not say where the main checkout is",
        top.display(),
        common.display()
    );
    Err(Error::new(Code::NoLayer, message)
        .hint("run this once in the main checkout, where that git folder can be written: ")
        .and_command("status"))
}

/// The worktree of a bare repository that holds the layer. The choice must not depend on who asks, and must not change
/// later. So one that has safe copies comes first, then one that 2.0.0 has used, then the one on the default branch.
fn chosen_worktree(common: &Path, below: &Path) -> Option<PathBuf> {
    let mut candidates = Vec::new();
    for name in disk::list(&common.join("worktrees")).ok()? {
        let git_folder = common.join("worktrees").join(name);
        if let Ok(dot_git) = fs::read_to_string(git_folder.join("gitdir"))
            && let Some(top) = git_folder.join(dot_git.trim()).parent().and_then(|top| disk::canonical(top).ok())
            && !top.ancestors().skip(1).take(2).any(|folder| folder.ends_with(PRIVATE))
            && let Some(project) = project_in(&top, below)
        {
            let uses = (copies::exist(&project), project.join(in_project(LOCKS)).is_dir());
            candidates.push((uses, git_folder, top));
        }
    }
    let most_used = candidates.iter().map(|(uses, ..)| *uses).max()?;
    candidates.retain(|(uses, ..)| *uses == most_used);
    let mut position = 0;
    if candidates.len() > 1 {
        let default = branch_of(common);
        position = candidates.iter().position(|(_, git_folder, _)| branch_of(git_folder) == default).unwrap_or(0);
    }
    Some(candidates.swap_remove(position).2)
}

fn branch_of(git_folder: &Path) -> Option<Vec<u8>> {
    let repository = git2::Repository::open(git_folder).ok()?;
    repository.find_reference("HEAD").ok()?.symbolic_target_bytes().map(<[u8]>::to_vec)
}

/// The checkout that the note names, unless it has moved or belongs to another repository now.
fn noted_main_checkout(git_folder: &Path) -> Option<PathBuf> {
    let main = PathBuf::from(fs::read_to_string(git_folder.join(NOTE)).ok()?);
    let its_own = disk::canonical(git_folder_of(&main).ok()??).ok()?;
    (its_own == disk::canonical(git_folder).ok()?).then_some(main)
}

/// If the note cannot be written, it is the linked worktrees that say so.
fn note_main_checkout(git_folder: &Path, top: &Path) {
    if noted_main_checkout(git_folder).is_none() {
        let _ = disk::replace_unsynced(&git_folder.join(NOTE), top.to_string_lossy().as_bytes());
    }
}
