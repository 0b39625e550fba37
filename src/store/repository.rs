//! What daily work needs to know of the project's git repository. No child process runs here.
//!
//! git2 refuses to open repositories that git accepts: a partial clone with `extensions.partialClone`, or another
//! user's that the environment declares safe. So it is given the object database alone, which it only reads.

use std::path::{Path, PathBuf};

use git2::{Config, Index, ObjectFormat, Odb, Repository};
use ignore::{IncrementalIgnore, WalkBuilder};

use super::disk;
use crate::error::{Code, Error, Result};

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::new(Code::External, format!("git: {}", error.message().trim()))
    }
}

/// The top of the checkout that holds `folder`, if one does.
pub fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(".git").exists())
}

/// The git folder of the checkout that holds `folder`, and the one that all its worktrees share.
pub(super) fn git_folders(folder: &Path) -> Result<(PathBuf, PathBuf)> {
    let own = Repository::discover_path(folder, None::<&Path>)?;
    let link = disk::read_text(&own.join("commondir"), disk::RECORD_LIMIT)?.unwrap_or_default();
    let common = own.join(link.trim());
    Ok((own, common))
}

fn object_format(common: &Path) -> Result<ObjectFormat> {
    let format = Config::open(&common.join("config"))?.get_string("extensions.objectformat");
    Ok(if format.is_ok_and(|format| format == "sha256") { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 })
}

/// The objects of the repository that holds `folder`.
pub fn objects_around(folder: &Path) -> Result<Repository> {
    let (_, common) = git_folders(folder)?;
    objects_in(&common)
}

/// The objects in the git folder `common`. The result has no refs, index or configuration, and cannot write.
pub fn objects_in(common: &Path) -> Result<Repository> {
    let database = Odb::new_ext(object_format(common)?)?;
    let folder = common.join("objects");
    let not_text = || Error::invalid(format!("the path {} is not UTF-8", folder.display()));
    database.add_disk_alternate(folder.to_str().ok_or_else(not_text)?)?;
    Ok(Repository::from_odb(database)?)
}

/// Those of these files, all in the checkout around `folder`, that can be written without git seeing a change.
/// git2 cannot read a split or a sparse index. There an ignored file counts as untracked only if it is missing.
pub fn unseen_by_git(folder: &Path, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let Some(mut rules) = IgnoreRules::around(folder) else { return files };
    files.retain(|file| rules.cover(file, false));
    if files.is_empty() {
        return files;
    }
    let index = index_around(folder);
    files.retain(|file| match (&index, file.strip_prefix(&rules.top)) {
        (Ok(index), Ok(path)) => (0..=3).all(|stage| index.get_path(path, stage).is_none()),
        _ => !file.exists(),
    });
    files
}

fn index_around(folder: &Path) -> Result<Index> {
    let (own, common) = git_folders(folder)?;
    Ok(Index::open_ext(&own.join("index"), object_format(&common)?)?)
}

/// The files below `folder` that git tracks. It gives none for an index that git2 cannot read.
pub(super) fn tracked_files(folder: &Path) -> Vec<PathBuf> {
    let Some((top, index)) = top(folder).zip(index_around(folder).ok()) else { return Vec::new() };
    let paths = index.iter().map(|entry| top.join(&*String::from_utf8_lossy(&entry.path)));
    paths.filter(|path| path.starts_with(folder)).collect()
}

/// The ignore rules of one checkout. They say nothing of what git tracks in spite of them.
pub struct IgnoreRules {
    top: PathBuf,
    matcher: IncrementalIgnore,
}

impl IgnoreRules {
    /// `None` outside a repository.
    pub fn around(folder: &Path) -> Option<Self> {
        let top = top(folder)?;
        let mut rules = WalkBuilder::new(top);
        rules.current_dir(top).hidden(false).ignore(false);
        Some(Self { top: top.to_owned(), matcher: rules.build_matchers().pop()? })
    }

    /// Whether a rule covers this path of the checkout, or a folder above it.
    pub fn cover(&mut self, path: &Path, is_folder: bool) -> bool {
        path.strip_prefix(&self.top).is_ok_and(|path| self.matcher.matched(path, is_folder).is_ignore())
    }
}
