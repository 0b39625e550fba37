//! Finding the shared files that have changed here, at the cost of one `stat` each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::lang::LOCKS;
use crate::model::sharing::SharedFile;
use crate::store::{Layer, Stamp, disk};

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
        let mut changed = BTreeSet::new();
        let mut found = 0;
        walk(layer, layer.folder(), "", &mut |file, stamp| match self.files.get(file) {
            Some(known) => {
                found += 1;
                changed.extend((known.is_none() || *known != stamp).then(|| file.to_owned()));
            }
            None => changed.extend(SharedFile::of(file, layer.lang).map(|_| file.to_owned())),
        });
        if found < self.files.len() {
            changed.extend(self.files.keys().filter(|file| !layer.folder().join(file).is_file()).cloned());
        }
        changed
    }
}

/// Every shared file in the layer or among its safe copies.
pub(super) fn all(layer: &Layer) -> BTreeMap<String, SharedFile> {
    let mut files = BTreeMap::new();
    for top in [layer.folder(), &layer.copies.copy_path("")] {
        walk(layer, top, "", &mut |file, _| {
            files.extend(SharedFile::of(file, layer.lang).map(|kind| (file.to_owned(), kind)));
        });
    }
    files
}

/// Visits the regular files below `top/folder`. No link is followed.
fn walk(layer: &Layer, top: &Path, folder: &str, visit: &mut dyn FnMut(&str, Option<Stamp>)) {
    let stamp_of = Stamp::within(&top.join(folder));
    let mut path = folder.to_owned();
    for entry in fs::read_dir(top.join(folder)).into_iter().flatten().flatten() {
        let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
        path.truncate(folder.len());
        path.push_str(&name);
        if kind.is_file() {
            visit(&path, stamp_of(&name));
        } else if kind.is_dir() && path != LOCKS && path != layer.names().backups && name != "node_modules" {
            walk(layer, top, &format!("{path}/"), visit);
        }
    }
}
