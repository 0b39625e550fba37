//! Finding the shared files that have changed here, at the cost of one `stat` each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirEntry;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::lang::LOCKS;
use crate::model::sharing::SharedFile;
use crate::store::{Layer, Stamp, disk, listing};

pub(super) const STAMPS: &str = "shared.cache";

/// A cache: the stamp that each file had when it said the same as in one commit. A file without one must be read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Stamps {
    pub commit: Option<String>,
    pub files: FxHashMap<String, Option<Stamp>>,
}

impl Stamps {
    pub fn load(layer: &Layer) -> Self {
        let bytes = disk::read(&layer.own_path(STAMPS), u64::from(u32::MAX)).ok().flatten().unwrap_or_default();
        let checked = bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
        checked.and_then(|(body, _)| postcard::from_bytes(body).ok()).unwrap_or_default()
    }

    pub fn save(&self, layer: &Layer) -> Result<()> {
        let mut bytes = postcard::to_stdvec(self).expect("stamps can be encoded");
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        disk::replace_unsynced(&layer.own_path(STAMPS), bytes)
    }

    /// The files that are new, changed or gone. A record that git has removed since a command wrote it is not among
    /// them, but in the list of what is unsent.
    pub fn changed(&self, layer: &Layer) -> BTreeSet<String> {
        let parts = walk(layer, layer.folder(), "", &|(changed, found): &mut (Vec<String>, usize), file, entry| {
            let is_changed = match self.files.get(&file) {
                Some(known) => {
                    *found += 1;
                    known.is_none() || *known != entry.metadata().ok().map(|found| Stamp::of(&found))
                }
                None => SharedFile::of(&file, layer.lang).is_some(),
            };
            changed.extend(is_changed.then_some(file));
        });
        let found: usize = parts.iter().map(|(_, found)| found).sum();
        let mut changed: BTreeSet<_> = parts.into_iter().flat_map(|(changed, _)| changed).collect();
        if found < self.files.len() {
            changed.extend(self.files.keys().filter(|file| !layer.folder().join(file).is_file()).cloned());
        }
        changed
    }
}

/// Every shared file in the layer or among its safe copies.
pub(super) fn all(layer: &Layer) -> BTreeMap<String, SharedFile> {
    let add = |files: &mut Vec<_>, file: String, _: &DirEntry| {
        files.extend(SharedFile::of(&file, layer.lang).map(|kind| (file, kind)));
    };
    [layer.folder(), &layer.copies.copy_path("")]
        .into_iter()
        .flat_map(|top| walk(layer, top, "", &add))
        .flatten()
        .collect()
}

/// Visits the regular files below `top/folder`, as [`listing::fold`] does. No link is followed.
fn walk<A: Default + Send>(
    layer: &Layer,
    top: &Path,
    folder: &str,
    visit: &(impl Fn(&mut A, String, &DirEntry) + Sync),
) -> Vec<A> {
    let listed = listing::fold(&top.join(folder), |(found, below): &mut (A, Vec<String>), entry| {
        let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { return };
        let path = [folder, &name].concat();
        if kind.is_file() {
            visit(found, path, entry);
        } else if kind.is_dir() && path != LOCKS && path != layer.names().backups && name != "node_modules" {
            below.push(path + "/");
        }
    });
    let (mut parts, below): (Vec<_>, Vec<_>) = listed.unwrap_or_default().into_iter().unzip();
    parts.extend(below.iter().flatten().flat_map(|folder| walk(layer, top, folder, visit)));
    parts
}
