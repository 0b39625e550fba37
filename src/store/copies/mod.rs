//! Safe copies: the newest version of each record that this checkout wrote, kept where git does not reach.
//!
//! Records stay uncommitted for hours in a working tree where agents stash, reset, clean and switch. So every record
//! that is written gets a second name, a hard link, in [`FOLDER`]. Git never edits a file in place, so the link keeps its
//! content when git takes the file back. A reader then compares the two, and uses the version that is *in force*.
//!
//! - `place` finds and makes the folder of a layer's copies.
//! - `kind` says which files have copies.
//! - `in_force` is the one door through which records are read, and `judge` compares a file with its copy.
//! - `keep` writes records and copies.
//! - `behind` finds the files that git took back, and restores or accepts them.
//! - `shared` serves a layer that is shared with a remote.

mod behind;
mod in_force;
mod judge;
mod keep;
mod kind;
mod place;
mod shared;

use std::path::PathBuf;
use std::sync::Weak;

pub use self::behind::Behind;
pub use self::in_force::{InForce, Source};
pub use self::kind::Kind;
pub use self::place::{FOLDER, exist, has_had_id, has_layer, make_folder};
pub use self::shared::SHARING;
use super::git_objects::GitObjects;
use super::lock::Lock;
use crate::model::Lang;
use crate::model::lang::LAYER;

/// The safe copies of one layer. Paths given to its methods are within the layer.
#[derive(Clone, Debug)]
pub struct Copies {
    project: PathBuf,
    lang: Lang,
    /// The folder of this layer's copies. They lie in it as the files do in the project, so it can stand in for that.
    home: PathBuf,
    /// Whether the files in the layer are those of a team that was deleted, and that git has brought back since.
    /// None of them counts then.
    has_foreign_files: bool,
    /// The layer's lock, while this process holds it.
    held_lock: Weak<Lock>,
}

impl Copies {
    /// Where the copy of a file lies, or would lie.
    pub(super) fn copy_path(&self, file: &str) -> PathBuf {
        self.home.join(LAYER).join(file)
    }

    fn file_path(&self, file: &str) -> PathBuf {
        self.project.join(LAYER).join(file)
    }

    fn git(&self) -> GitObjects {
        GitObjects::of(&self.project)
    }

    /// Differs whenever the same files would read differently.
    pub(super) fn identity(&self) -> String {
        format!("{} {}", self.home.file_name().unwrap_or_default().display(), self.has_foreign_files)
    }

    pub fn has_foreign_files(&self) -> bool {
        self.has_foreign_files
    }
}
