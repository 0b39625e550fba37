//! The folder for files that would otherwise be deleted or overwritten, and that git has no copy of.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::checkout::is_absent;
use crate::error::{Error, Result};
use crate::model::TaskId;
use crate::model::paths::PRIVATE;
use crate::store::disk;

/// One task's folder in `.agent-team/kept/`. Nothing in it is ever replaced.
#[derive(Clone, Debug)]
pub struct KeptFiles {
    project: PathBuf,
    /// Within the project.
    pub folder: String,
}

impl KeptFiles {
    pub fn new(project: &Path, id: TaskId) -> Self {
        Self { project: project.to_owned(), folder: format!("{PRIVATE}/kept/{id}") }
    }

    pub fn holds_anything(&self) -> Result<bool> {
        Ok(!disk::list(&disk::real_path(&self.project, &self.folder)?)?.is_empty())
    }

    /// Moves a file or folder to `name` in the folder. Returns where it now lies, within the project.
    pub fn move_in(&self, from: &Path, name: &Path) -> Result<String> {
        let (to, shown) = self.free_place(name)?;
        disk::rename(from, &to).map(|()| shown)
    }

    pub fn copy(&self, bytes: &[u8], name: &Path) -> Result<String> {
        let (to, shown) = self.free_place(name)?;
        disk::create(&to, bytes).map(|()| shown)
    }

    /// A free path for `name`: itself, or else `name.1` and so on. A file or link among its parents is numbered too.
    fn free_place(&self, name: &Path) -> Result<(PathBuf, String)> {
        let mut place = disk::real_path(&self.project, &self.folder)?;
        let mut parts = name.iter().peekable();
        while let Some(part) = parts.next() {
            disk::make_folders(&place, "")?;
            let is_parent = parts.peek().is_some();
            let usable = |path: &Path| is_absent(path) || (is_parent && path.is_dir() && !path.is_symlink());
            let numbered = (1..=u16::MAX).map(|number| place.join(part).with_added_extension(number.to_string()));
            let free = std::iter::once(place.join(part)).chain(numbered).find(|path| usable(path));
            place = free.ok_or_else(|| Error::io("find a free name in", &place, ErrorKind::AlreadyExists.into()))?;
        }
        let shown = place.strip_prefix(&self.project).unwrap_or(&place).to_string_lossy().replace('\\', "/");
        Ok((place, shown))
    }
}
