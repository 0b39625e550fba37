//! A digest of the files that a task delivered, by which a pass is bound to those bytes.
//!
//! Hashing can take minutes, so no caller holds a lock meanwhile. Each file's digest is cached under its stamp, and
//! taking the fingerprint again costs one `stat` a file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::repository::IgnoreRules;
use super::{Layer, Stamp, disk};
use crate::model::lang::{LAYER, LOCKS};
use crate::model::task::Task;
use crate::model::{TaskId, ids, paths};

/// A larger file is hashed as it is, without a look at its line endings.
const TEXT_LIMIT: u64 = 16 << 20;
/// Reading fewer bytes than this costs no more than reading the cache.
const WORTH_CACHING: u64 = 64 << 10;

/// The fingerprint of `work`, where it was delivered. An outsourced delivery is a commit, which cannot change.
pub fn take(layer: &Layer, work: &Task) -> String {
    if work.temporary_executor.is_some() {
        return String::new();
    }
    let worktree = layer.root().join(&work.delivered_in);
    digest(layer, work, if worktree.is_dir() { &worktree } else { layer.root() })
}

/// Whether the bytes that gave `recorded` are still where they were delivered, or have reached the main checkout.
pub fn holds(layer: &Layer, work: &Task, recorded: &str) -> bool {
    take(layer, work) == recorded || (!work.delivered_in.is_empty() && digest(layer, work, layer.root()) == recorded)
}

/// Drops the cache of a task whose files are no longer watched.
pub fn forget(layer: &Layer, id: TaskId) {
    let _ = disk::remove(&layer.folder().join(cache_file(id)));
}

fn cache_file(id: TaskId) -> String {
    format!("{LOCKS}/files-{id}.cache")
}

/// The fingerprint of these artifacts as `place` has them, whichever task they are for.
pub(super) fn of_files(layer: &Layer, artifacts: &[String], place: &Path) -> String {
    let files: Vec<_> = artifacts.iter().flat_map(|artifact| files_of(layer, place, artifact)).collect();
    digest_of(layer, &format!("{LOCKS}/files-of-results.cache"), &files, hash)
}

/// The fingerprint of `work` as the checkout at `place` has it.
pub fn digest(layer: &Layer, work: &Task, place: &Path) -> String {
    let files: Vec<_> = work.artifacts.iter().flat_map(|artifact| files_of(layer, place, artifact)).collect();
    digest_of(layer, &cache_file(work.task_id), &files, hash)
}

/// A file's path within the project, its path on disk, and its metadata.
pub(super) type FoundFile = (String, PathBuf, std::fs::Metadata);

pub(super) fn digest_of(
    layer: &Layer,
    cache_file: &str,
    files: &[FoundFile],
    hash: fn(&Path, &std::fs::Metadata) -> std::io::Result<[u8; 32]>,
) -> String {
    let is_cached = files.len() > 16 || files.iter().map(|(.., found)| found.len()).sum::<u64>() > WORTH_CACHING;
    let cache = if is_cached && layer.may_cache() { layer.path_for_writing(cache_file).ok() } else { None };
    let stored = cache.as_ref().and_then(|path| disk::read(path, 1 << 30).ok()?).unwrap_or_default();
    let mut known: HashMap<Stamp, [u8; 32]> = postcard::from_bytes(&stored).unwrap_or_default();
    // The stamps of files that have changed since would otherwise pile up.
    if known.len() > 4 * files.len() {
        known.clear();
    }
    let count = known.len();
    let started = SystemTime::now();
    let mut whole = Sha256::new();
    for (name, path, found) in files {
        let stamp = Stamp::of(found);
        let content = known.get(&stamp).copied().or_else(|| hash(path, found).ok());
        if let (Some(stamp), Some(content)) = (stamp.if_settled(started), content) {
            known.insert(stamp, content);
        }
        whole.update(format!("{name}\0{}\0", content.map(|content| ids::hex(&content)).unwrap_or_default()));
    }
    if let Some(path) = cache
        && known.len() > count
    {
        let _ = disk::replace_unsynced(&path, postcard::to_stdvec(&known).unwrap_or_default());
    }
    ids::hex(&whole.finalize())
}

/// Each file of an artifact in name order.
/// Links are followed. What git ignores within a folder is skipped, unless it ignores all of that folder.
fn files_of(layer: &Layer, place: &Path, artifact: &str) -> Vec<FoundFile> {
    // A report lies in the layer, which all worktrees share.
    let is_there = !paths::within(artifact, LAYER) && place.join(artifact).exists();
    let base = if is_there { place } else { layer.base_of(artifact) };
    let top = base.join(artifact);
    let walk = |heeds_git: bool| {
        let ours = [base.join(LAYER), base.join(paths::PRIVATE)];
        let mut walk = ignore::WalkBuilder::new(&top);
        walk.standard_filters(heeds_git).hidden(false).ignore(false).follow_links(true).sort_by_file_name(Ord::cmp);
        walk.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            name != ".git" && !disk::is_desktop_litter(&name) && !ours.iter().any(|own| own == entry.path())
        });
        let entries = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let describe = |path: PathBuf| {
            let name = path.strip_prefix(base).ok()?.to_string_lossy().replace('\\', "/");
            path.metadata().ok().map(|found| (name, path, found))
        };
        entries.filter_map(|entry| describe(entry.into_path())).collect::<Vec<_>>()
    };
    let files = if top.is_dir() && !is_ignored_inside(&top) { walk(true) } else { Vec::new() };
    if files.is_empty() { walk(false) } else { files }
}

/// Whether git would ignore a file of any name in this folder.
fn is_ignored_inside(folder: &Path) -> bool {
    let folder = disk::canonical(folder).unwrap_or_default();
    IgnoreRules::around(&folder).is_some_and(|mut rules| rules.cover(&folder.join("any-name"), false))
}

/// Text counts with LF for CRLF, so that every checkout gives the same digest.
fn hash(path: &Path, found: &std::fs::Metadata) -> std::io::Result<[u8; 32]> {
    if found.len() > TEXT_LIMIT {
        return hash_exactly(path, Sha256::new());
    }
    let digest = match String::from_utf8(disk::read_limited(File::open(path)?, found.len(), TEXT_LIMIT)?) {
        Ok(text) => Sha256::digest(text.replace("\r\n", "\n")),
        Err(binary) => Sha256::digest(binary.as_bytes()),
    };
    Ok(digest.into())
}

/// Adds a file's bytes to `digest`.
pub(super) fn hash_exactly(path: &Path, mut digest: Sha256) -> std::io::Result<[u8; 32]> {
    let mut file = File::open(path)?;
    let mut block = [0; 64 << 10];
    while let length @ 1.. = file.read(&mut block)? {
        digest.update(&block[..length]);
    }
    Ok(digest.finalize().into())
}
