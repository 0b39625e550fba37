//! A digest of a whole checkout of the project, by which a check's pass is bound to those bytes.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::fingerprint::{FoundFile, digest_of, hash_exactly};
use super::{Layer, disk, repository};
use crate::model::lang::{LAYER, LOCKS};
use crate::model::{ids, paths};

/// It covers each file below `folder` that git tracks or does not ignore, but for the team's own records.
pub fn fingerprint(layer: &Layer, folder: &Path) -> String {
    let mut paths = walk(folder, true);
    // A repository further up, such as one of the user's home folder, may ignore the whole project.
    if paths.is_empty() {
        paths = walk(folder, false);
    }
    paths.extend(repository::tracked_files(folder));
    let describe = |path: PathBuf| {
        let name = path.strip_prefix(folder).ok()?.to_string_lossy().replace('\\', "/");
        let own = path.symlink_metadata().ok().filter(|found| found.is_file() || found.is_symlink())?;
        // A link to a file counts as that file, since the check reads through it.
        let found = if own.is_symlink() { path.metadata().ok().filter(Metadata::is_file).unwrap_or(own) } else { own };
        let is_record = paths::TEAMS_RECORDS.iter().any(|record| paths::within_exactly(&name, record));
        (!is_record).then_some((name, path, found))
    };
    let files: Vec<FoundFile> = paths.into_iter().filter_map(describe).collect();
    let place = if folder == layer.root() {
        "main".to_owned()
    } else {
        ids::short_digest(folder.as_os_str().as_encoded_bytes())
    };
    digest_of(layer, &format!("{LOCKS}/tree-{place}.cache"), &files, hash)
}

fn walk(folder: &Path, heeds_git: bool) -> BTreeSet<PathBuf> {
    let ours = [folder.join(LAYER), folder.join(paths::PRIVATE)];
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(heeds_git).hidden(false).ignore(false).require_git(repository::top(folder).is_some());
    walk.filter_entry(move |entry| {
        let name = entry.file_name().to_string_lossy();
        name != ".git" && !disk::is_desktop_litter(&name) && !ours.iter().any(|own| own == entry.path())
    });
    let entries = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    entries.map(ignore::DirEntry::into_path).collect()
}

/// Line endings and the permission to execute count here, because either can decide a check.
fn hash(path: &Path, found: &Metadata) -> std::io::Result<[u8; 32]> {
    if found.is_symlink() {
        return Ok(Sha256::digest(path.read_link()?.as_os_str().as_encoded_bytes()).into());
    }
    if is_output_of_run(path) {
        return Ok([0; 32]);
    }
    let is_executable = disk::mode(path).is_some_and(|mode| mode & 0o100 != 0);
    hash_exactly(path, Sha256::new_with_prefix([u8::from(is_executable)]))
}

/// People keep what `run` prints in the project. It grows with every turn, and would pass for the team's progress.
fn is_output_of_run(path: &Path) -> bool {
    const STARTS: [&[u8]; 3] = [b"RUN_OK | http://", br#"{"ok":true,"event":"started""#, b"nohup: "];
    let mut start = [0; 32];
    let may_be = path.extension().is_none_or(|ending| ["log", "out", "txt", "jsonl"].iter().any(|it| ending == *it));
    let is_read = may_be && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    path.ends_with("nohup.out") || (is_read && STARTS.iter().any(|it| start.starts_with(it)))
}
