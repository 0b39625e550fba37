//! Where the copies lie. Each layer that this checkout has held has a folder of its own, named by its id, so that one
//! never inherits from another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Weak;

use super::Copies;
use crate::error::{Error, Result};
use crate::model::Lang;
use crate::model::lang::{LAYER, in_project};
use crate::model::protocol::Protocol;
use crate::random;
use crate::store::disk;

/// Within the project. It needs no ignore rule, which `git clean -x` or an older branch would take away:
///
/// - Git never looks into a folder named `.git`, so `status`, `add` and `stash` see nothing. Nor do formatters.
/// - `git clean` does look into it, but spares `kept`, which holds the least that passes for a repository.
pub const FOLDER: &str = ".agent-team/copies/.git/kept";
/// Within [`FOLDER`]: the copies of layers that were deleted and scaffolded again, and of nothing that is in force.
const DELETED: &str = "deleted";
/// Stands for the id of a layer that has none.
const UNNAMED: &str = "unnamed";

/// Whether a project has a layer, even if git has taken all its files away.
pub fn has_layer(project: &Path) -> bool {
    fs::symlink_metadata(project.join(LAYER)).is_ok() || exist(project)
}

/// Whether a project has the copies of any layer.
pub fn exist(project: &Path) -> bool {
    Copies::last_used(project).is_some()
}

pub fn has_had_id(project: &Path, id: &str) -> bool {
    [project.join(FOLDER), project.join(FOLDER).join(DELETED)].iter().any(|folder| folder.join(id).exists())
}

/// Makes [`FOLDER`], in which the locks lie too.
pub fn make_folder(project: &Path) -> Result<()> {
    let folder = disk::real_path(project, FOLDER)?;
    let repository = folder.join(".git");
    if repository.join("HEAD").is_file() {
        return Ok(());
    }
    for name in ["objects", "refs"] {
        fs::create_dir_all(repository.join(name)).map_err(|error| Error::io("make the folder", &folder, error))?;
    }
    disk::replace_unsynced(&repository.join("HEAD"), "ref: refs/heads/none\n")
}

impl Copies {
    /// The copies of the layer with this version file. Their folder may not exist yet.
    pub(in crate::store) fn of(project: &Path, lang: Lang, protocol: &Protocol) -> Self {
        let id = protocol.layer_id.as_deref().filter(|id| !id.is_empty() && id.bytes().all(|c| c.is_ascii_hexdigit()));
        Self::at(project, lang, project.join(FOLDER).join(id.unwrap_or(UNNAMED)))
    }

    fn at(project: &Path, lang: Lang, home: PathBuf) -> Self {
        Self { project: project.to_owned(), lang, home, has_foreign_files: false, held_lock: Weak::new() }
    }

    /// The copies of the layer that was last changed here, for when no version file tells which is meant.
    pub(in crate::store) fn last_used(project: &Path) -> Option<Self> {
        let homes = fs::read_dir(project.join(FOLDER)).ok()?.flatten().map(|entry| entry.path());
        let complete = homes.filter_map(|home| {
            let has_version = |lang: &Lang| home.join(in_project(lang.names().protocol)).is_file();
            let lang = [Lang::Zh, Lang::En].into_iter().find(has_version)?;
            Some((home.metadata().ok()?.modified().ok()?, Self::at(project, lang, home)))
        });
        complete.max_by_key(|(modified, _)| *modified).map(|(_, copies)| copies)
    }

    /// If this layer was deleted and another scaffolded in its place, the copies of that one.
    pub(in crate::store) fn successor(&self) -> Option<Self> {
        if !self.place_when_deleted().is_dir() {
            return None;
        }
        Some(Self { has_foreign_files: true, ..Self::last_used(&self.project)? })
    }

    pub(in crate::store) fn lang(&self) -> Lang {
        self.lang
    }

    fn place_when_deleted(&self) -> PathBuf {
        self.project.join(FOLDER).join(DELETED).join(self.home.file_name().unwrap_or_default())
    }

    /// Whether first use is over. The version file is the last to be copied then.
    pub(in crate::store) fn are_complete(&self) -> bool {
        self.copy_path(self.lang.names().protocol).is_file()
    }

    /// Moves the layer's own folder among the deleted ones. Returns where it now lies, in the project.
    pub(in crate::store) fn move_remains(project: &Path) -> Result<String> {
        make_folder(project)?;
        let name = format!("remains-{}", random::hex(8));
        disk::rename(&project.join(LAYER), &disk::make_folders(project, &format!("{FOLDER}/{DELETED}"))?.join(&name))?;
        Ok(format!("{FOLDER}/{DELETED}/{name}"))
    }

    /// Takes these copies out of force, because their layer was deleted. Returns where they now lie, in the project.
    pub(in crate::store) fn retire(&self) -> Result<String> {
        let place = self.place_when_deleted();
        let deleted = disk::make_folders(&self.project, &format!("{FOLDER}/{DELETED}"))?;
        if place.exists() {
            disk::rename(&place, &deleted.join(random::hex(12)))?;
        }
        disk::rename(&self.home, &place)?;
        Ok(format!("{FOLDER}/{DELETED}/{}/{LAYER}", place.file_name().unwrap_or_default().to_string_lossy()))
    }
}
