//! Noting where a result of a shared team comes from, and comparing another machine's result with the files here.
//! Both hash files, so the caller holds no lock.

use std::path::{Path, PathBuf};

use git2::{Oid, Repository, StatusOptions};

use super::{Layer, disk, fingerprint, repository};
use crate::model::json::Extra;
use crate::model::lang::LAYER;
use crate::model::paths;
use crate::model::task::{Lack, Origin, Task};
use crate::model::team::Machine;

/// The origin of a result that is being handed in here.
pub fn take(layer: &Layer, machine: Machine, artifacts: &[String], delivered_in: &str) -> Origin {
    let place = disk::canonical(layer.root().join(delivered_in)).unwrap_or_else(|_| layer.root().to_owned());
    let code = code_among(artifacts);
    let repository = Repository::discover(&place).ok();
    let head = repository.as_ref().and_then(|repository| repository.head().ok());
    let commit = head.as_ref().and_then(|head| head.target());
    let branch = head.as_ref().filter(|head| head.is_branch()).map(|head| head.shorthand_bytes());
    let is_committed = commit.is_some() && repository.as_ref().is_some_and(|it| is_committed(it, &place, &code));
    Origin {
        machine,
        commit: commit.map(|id| id.to_string()).unwrap_or_default(),
        branch: String::from_utf8_lossy(branch.unwrap_or_default()).into_owned(),
        uncommitted: !code.is_empty() && !is_committed,
        files_sha256: if code.is_empty() { String::new() } else { fingerprint::of_files(layer, &code, &place) },
        extra: Extra::default(),
    }
}

/// The artifacts that a sync does not carry.
fn code_among(artifacts: &[String]) -> Vec<String> {
    artifacts.iter().filter(|path| !paths::within(path, LAYER)).cloned().collect()
}

fn is_committed(repository: &Repository, place: &Path, artifacts: &[String]) -> bool {
    let top = repository.workdir().and_then(|top| disk::canonical(top).ok());
    let Some(project) = top.and_then(|top| place.strip_prefix(top).ok()) else { return false };
    let Ok(tree) = repository.head().and_then(|head| head.peel_to_tree()) else { return false };
    let mut options = StatusOptions::new();
    options.include_untracked(true).disable_pathspec_match(true);
    for artifact in artifacts {
        let path = project.join(artifact);
        if tree.get_path(&path).is_err() || options.pathspec(path).is_err() {
            return false;
        }
    }
    // A folder such as `docs` holds the layer, whose files are no part of the result.
    let is_of_layer = |path: &[u8]| Path::new(&*String::from_utf8_lossy(path)).starts_with(project.join(LAYER));
    artifacts.is_empty()
        || repository.statuses(Some(&mut options)).is_ok_and(|all| all.iter().all(|it| is_of_layer(it.path_bytes())))
}

/// How the files here stand to a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It was handed in here, or has no file that a sync does not bring.
    Local,
    /// Another machine's, and this checkout has the same bytes.
    In(PathBuf),
    Lacking(Lack),
}

/// The caller's linked worktree counts too, so that an auditor can look at a commit beside the main checkout.
pub fn reach(layer: &Layer, work: &Task) -> Reach {
    let Some(origin) =
        work.origin.as_ref().filter(|it| !it.files_sha256.is_empty() && layer.is_elsewhere(Some(&it.machine)))
    else {
        return Reach::Local;
    };
    let code = code_among(&work.artifacts);
    let mut places = layer.place.worktree.as_deref().into_iter().chain([layer.root()]);
    if let Some(place) = places.find(|place| fingerprint::of_files(layer, &code, place) == origin.files_sha256) {
        return Reach::In(place.to_owned());
    }
    Reach::Lacking(if origin.uncommitted {
        Lack::Uncommitted
    } else if !has_commit(layer, &origin.commit) {
        Lack::NotFetched
    } else if is_checked_out(layer, &origin.commit).unwrap_or(false) {
        Lack::Changed
    } else {
        Lack::NotCheckedOut
    })
}

impl Layer {
    /// Whether a record names a machine, and the team is shared with this checkout as another.
    pub fn is_elsewhere(&self, machine: Option<&Machine>) -> bool {
        machine.is_some_and(|machine| self.sharing().is_some_and(|sharing| !sharing.machine.is(machine)))
    }
}

pub fn has_commit(layer: &Layer, commit: &str) -> bool {
    repository::objects_around(layer.root()).is_ok_and(|objects| find(&objects, commit).is_some())
}

fn find(repository: &Repository, commit: &str) -> Option<Oid> {
    repository.find_commit_by_prefix(commit).ok().map(|commit| commit.id())
}

/// Whether `commit` is the caller's `HEAD` or leads to it.
fn is_checked_out(layer: &Layer, commit: &str) -> Option<bool> {
    let repository = Repository::discover(layer.place.worktree.as_deref().unwrap_or(layer.root())).ok()?;
    let head = repository.head().ok()?.target()?;
    let commit = find(&repository, commit)?;
    Some(head == commit || repository.graph_descendant_of(head, commit).ok()?)
}
