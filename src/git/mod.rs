//! The one door to the `git` executable. It finds the repository and does whatever concerns refs, history, an index,
//! a working tree or configuration, so every layout and setting works as it does for the user. git2 reads single
//! commits and trees.

mod branch;
mod checkout;
mod conflicts;
mod history;
mod kept_files;
mod lost_work;
mod merge;
mod refs;
mod run;
mod submodules;
mod tracking;
mod workspace;
mod worktrees;

use std::path::{Path, PathBuf};

use git2::{Commit, Oid, Repository};

pub use self::kept_files::KeptFiles;
pub use self::merge::Merge;
pub use self::run::{command, forget_repository};
pub use self::tracking::Ignored;
pub use self::workspace::{Presence, Workspace};
pub use self::worktrees::ScratchCheckout;
use crate::error::{Code, Error, Result};
use crate::store::disk;
use crate::store::{fault, repository};

/// The repository that holds a project. Commits and trees are named by their full ids.
pub struct Repo {
    objects: Repository,
    /// The top of the main checkout.
    top: PathBuf,
    /// The folder that all worktrees share, usually `.git`.
    common: PathBuf,
    /// The project's folder below `top`: empty, or ending in `/`.
    prefix: String,
}

impl Repo {
    pub fn open(project: &Path) -> Result<Self> {
        Self::find(project)?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("{} is not in a git checkout, which this step needs", project.display()))
                .hint("if the user agrees: git init, and commit the project")
        })
    }

    /// `None` if the project is in no checkout. It is an error if git refuses the one that is there.
    pub fn find(project: &Path) -> Result<Option<Self>> {
        if repository::top(project).is_none() {
            return Ok(None);
        }
        let folders = run::output(&mut command(project, &["rev-parse", "--show-toplevel", "--git-common-dir"]))
            .map_err(|error| error.or_hint(|error| error.hint("have the user mend that, so that git status works")))?;
        let mut folders = folders.split(|byte| *byte == b'\n').map(|line| project.join(run::native(line)));
        let mut next_folder = || {
            let path = folders.next().unwrap_or_default();
            disk::canonical(&path).map_err(|error| Error::io("enter", &path, error))
        };
        let top = next_folder()?;
        let common = next_folder()?;
        let Ok(below) = project.strip_prefix(&top) else { return Ok(None) };
        let prefix = below.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        Ok(Some(Self { objects: repository::objects_in(&common)?, top, common, prefix }))
    }

    /// A host's sandbox often leaves `.git` read-only. Checking that first avoids a half-done operation.
    pub fn require_writable(&self) -> Result<()> {
        fault::point("probe-git").and_then(|()| tempfile::tempfile_in(&self.common)).map(drop).map_err(|error| {
            Error::io("write in", &self.common, error)
                .hint("this step changes git's own folder: ask the user to allow that, then run it again")
        })
    }

    /// Whether this commit is in the repository.
    pub fn has(&self, commit: &str) -> bool {
        self.commit(commit).is_ok()
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        Ok(self.commit(commit)?.tree_id().to_string())
    }

    /// An id from a record passes through here before git gets it, so it cannot be taken for a flag.
    fn id(&self, full: &str) -> Result<Oid> {
        Ok(Oid::from_str_ext(full, self.objects.object_format())?)
    }

    fn commit(&self, full: &str) -> Result<Commit<'_>> {
        Ok(self.objects.find_commit(self.id(full)?)?)
    }

    /// A path from the top of the repository, as the project spells it. Outside the project it starts with `/`.
    fn in_project(&self, path: &[u8]) -> String {
        let path = String::from_utf8_lossy(path);
        let path = path.trim_end_matches('/');
        path.strip_prefix(&self.prefix).map_or_else(|| format!("/{path}"), str::to_owned)
    }
}
