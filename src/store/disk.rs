//! The only module that changes files. Every step passes a fault point, so that crash tests reach them all.
#![expect(clippy::disallowed_methods, reason = "other modules change files through this one")]

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

#[cfg(unix)]
use rustix::fs::OFlags;
use tempfile::NamedTempFile;

pub use super::flush::sync_folder;
use super::{Stamp, fault, flush, renaming};
use crate::error::{Code, Error, Result};
use crate::model::endings;
pub use crate::model::limits::{GROWTH_LIMIT, RECORD_LIMIT, WEEK_LIMIT};

/// Opens a regular file. It never follows a link at the last component, nor hangs on a pipe.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<(File, fs::Metadata)> {
    let not_regular = || io::Error::other("it is a link or not a regular file");
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        options,
        (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed(),
    );
    #[cfg(not(unix))]
    if path.is_symlink() {
        return Err(not_regular());
    }
    let file = options.open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => error,
        _ if path.is_symlink() => not_regular(),
        _ => error,
    })?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(not_regular()) }
}

/// A regular file's bytes, or `None` if it is absent. Links and files past `limit` are refused.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    read_bytes(path, limit).map_err(|error| Error::io("read", path, error))
}

/// As [`read`], for a caller who names the file itself.
pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    Ok(read_stamped(path, limit)?.map(|(bytes, _)| bytes))
}

/// As [`read_bytes`], with the stamp that the file had when it was opened.
pub fn read_stamped(path: &Path, limit: u64) -> io::Result<Option<(Vec<u8>, Stamp)>> {
    match open(path, File::options().read(true)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok((_, found)) if found.len() > limit => Err(too_large(limit)),
        Ok((file, found)) => Ok(Some((read_limited(file, found.len(), limit)?, Stamp::of(&found)))),
    }
}

/// As [`read`], as UTF-8 without its byte-order mark, in lines that end in LF or CRLF.
pub fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    Ok(read_text_as_saved(path, limit)?.map(endings::without_lone_cr))
}

/// As [`read_text`] with the line endings as they are, for text whose digest is on record.
pub fn read_text_as_saved(path: &Path, limit: u64) -> Result<Option<String>> {
    read(path, limit)?.map(|bytes| decode(bytes).map_err(|error| error.at(path.display()))).transpose()
}

/// All that `source` gives, unless that passes `limit`. `expected` sizes the buffer.
pub fn read_limited(source: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(expected).unwrap_or(0) + 1);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

fn too_large(limit: u64) -> io::Error {
    io::Error::other(format!("it is larger than the limit of {} KiB", limit / 1024))
}

/// UTF-8 text without its byte-order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut text =
        String::from_utf8(bytes).map_err(|_| Error::new(Code::Damaged, "it is not UTF-8; save it as UTF-8"))?;
    if text.starts_with(endings::BOM) {
        text.remove(0);
    }
    Ok(text)
}

/// Replaces or creates a file. After a crash it holds the old bytes or the new; once this returns, the new.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    publish(path, bytes.as_ref(), false)
}

/// As [`replace`], but an existing file is an error.
pub fn create(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    publish(path, bytes.as_ref(), true)
}

/// As [`replace`], for what can be rebuilt: a power cut may leave it old or empty.
pub fn replace_unsynced(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_unsynced(path, bytes.as_ref()).map_err(|error| Error::io("write", path, error))
}

/// Adds to the end of a file, which is made if it is missing. A crash may lose the addition, or a part of it.
pub fn append_unsynced(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    open(path, File::options().append(true).create(true))
        .and_then(|(mut file, _)| file.write_all(bytes.as_ref()))
        .map_err(|error| Error::io("write", path, error))
}

/// Whether a file name is that of a write that never finished.
pub fn is_leftover(name: &str) -> bool {
    // The Python scripts wrote `.<name>.<32 hex digits>.tmp`.
    let theirs = |stem: &str| stem.rsplit('.').next().is_some_and(|hex| hex.len() == 32);
    name.strip_suffix(".tmp")
        .is_some_and(|stem| stem.starts_with(".agent-team-") || (stem.starts_with('.') && theirs(stem)))
}

/// Whether a file is one that macOS leaves in any folder that it shows or copies.
pub fn is_desktop_litter(name: &str) -> bool {
    name == ".DS_Store" || name.starts_with("._")
}

fn publish(path: &Path, bytes: &[u8], is_new: bool) -> Result<()> {
    write_beside(path, bytes)
        .and_then(|beside| put_in_place(beside, path, is_new))
        .map_err(|error| Error::io("write", path, error))?;
    sync_after_writing(path)
}

/// The first step of [`replace`]: a synced temporary file beside `path`.
pub(super) fn write_beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let beside = temporary_file(path, bytes)?;
    flush::sync_file(beside.as_file())?;
    Ok(beside)
}

/// The second step. If the file `is_new`, an existing one is an error.
pub(super) fn put_in_place(beside: NamedTempFile, path: &Path, is_new: bool) -> io::Result<()> {
    fault::point("rename")?;
    // Not tempfile's `persist`, which on Windows fails beside a reader and with a long path.
    let mut beside = beside.into_temp_path();
    if is_new { renaming::to_free_name(&beside, path) } else { renaming::over(&beside, path) }?;
    beside.disable_cleanup(true);
    Ok(())
}

/// The last step.
pub(super) fn sync_after_writing(path: &Path) -> Result<()> {
    sync_folder(parent(path)).map_err(|error| error.at(format_args!("{} is written but may not last", path.display())))
}

pub(super) fn write_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let beside = temporary_file(path, bytes)?;
    // ext4 gives disk blocks at once to a file that is renamed over another, and the next change then waits
    // to free them. A swapped file needs none yet. The old one goes when `beside` is dropped.
    if exchange(beside.path(), path).map_err(io::Error::other)? { Ok(()) } else { put_in_place(beside, path, false) }
}

/// Makes a file appear whole. It survives a power cut once [`flush::sync_many`] has run.
pub(super) fn write_one_of_many(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let beside = temporary_file(path, bytes)?;
    if !flush::CAN_SYNC_MANY {
        flush::sync_file(beside.as_file())?;
    }
    put_in_place(beside, path, false)
}

/// As [`replace_unsynced`], for a file that nearly every change rewrites. Making a file can cost as much as all the rest
/// of a change, so the bytes go into `spare`, which is then swapped with the file. The caller holds a lock for both.
pub fn replace_with_spare(path: &Path, spare: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let bytes = bytes.as_ref();
    let fill_spare = || -> io::Result<bool> {
        let old = fs::symlink_metadata(path)?;
        let (mut file, found) = open(spare, File::options().write(true).create(true))?;
        // It was the file itself once, and a backup may have kept that under another name.
        if !old.is_file() || !has_one_name(&found) {
            return Ok(false);
        }
        if found.permissions() != old.permissions() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64).map(|()| true)
    };
    if renaming::CAN_SWAP && fill_spare().unwrap_or(false) && exchange(spare, path)? {
        return Ok(());
    }
    remove(spare)?;
    replace_unsynced(path, bytes)
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn has_one_name(file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(file) == 1;
    #[cfg(not(unix))]
    false
}

fn temporary_file(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".agent-team-").suffix(".tmp");
    let old = fs::symlink_metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is a link or not a regular file"));
    }
    // tempfile's own mode would shut out the other users of a shared checkout, and Windows would mark it as temporary.
    let mut beside = builder.make_in(parent(path), |path| File::create_new(path))?;
    if let Some(old) = old {
        beside.as_file().set_permissions(old.permissions())?;
    }
    fault::point("write")?;
    beside.write_all(bytes)?;
    Ok(beside)
}

/// Gives a file the second name `to`, at which nothing lies. Where hard links are unsupported, it is copied there.
/// It does not sync.
pub(super) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    match fault::point("link").and_then(|()| renaming::link(from, to)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound && to.symlink_metadata().is_err() => copy(from, to),
        linked => linked,
    }
}

/// Moves a file, also to another file system, and replaces any at `to`. It does not sync.
pub(super) fn move_unsynced(from: &Path, to: &Path) -> io::Result<()> {
    match fault::point("rename").and_then(|()| renaming::over(from, to)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy(from, to).and_then(|()| fs::remove_file(from))
        }
        moved => moved,
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (file, found) = open(from, File::options().read(true))?;
    let beside = temporary_file(to, &read_limited(file, found.len(), found.len())?)?;
    beside.as_file().set_permissions(found.permissions())?;
    put_in_place(beside, to, false)
}

/// Copies a file with its permissions, in place of whatever lies at `to`. Unless it `follows` links, a link stays one.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn copy_unsynced(from: &Path, to: &Path, follows: bool) -> Result<()> {
    remove(to)?;
    #[cfg(unix)]
    if !follows && let Ok(target) = from.read_link() {
        return std::os::unix::fs::symlink(target, to).map_err(|error| Error::io("write", to, error));
    }
    // A socket or a pipe is no file to copy, and reading one could hang.
    if !from.is_file() {
        return Ok(());
    }
    fault::point("write").and_then(|()| fs::copy(from, to)).map(drop).map_err(|error| Error::io("copy", from, error))
}

/// An absolute path with every link resolved. On Windows it has the everyday form, which is the only one that git takes.
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = dunce::canonicalize(path)?;
    // dunce leaves the path of a network drive as it is.
    let on_network = path.to_str().and_then(|path| path.strip_prefix(r"\\?\UNC\"));
    Ok(on_network.map(|rest| format!(r"\\{rest}").into()).unwrap_or(path))
}

/// `base/relative`, refused if any part of `relative` that exists is a link.
pub fn real_path(base: &Path, relative: &str) -> Result<PathBuf> {
    let mut path = base.to_owned();
    for part in relative.split('/').filter(|part| !part.is_empty()) {
        path.push(part);
        if part == ".." || path.is_symlink() {
            return Err(Error::new(
                Code::UnsafePath,
                format!("{} is a link, which is never followed here", path.display()),
            )
            .hint("put a real file or folder in its place"));
        }
    }
    Ok(path)
}

/// As [`real_path`] for a folder, which is made and synced if it is missing.
pub fn make_folders(base: &Path, relative: &str) -> Result<PathBuf> {
    let path = real_path(base, relative)?;
    let missing: Vec<_> =
        path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()).collect();
    for folder in missing.into_iter().rev() {
        match fault::point("make-folder").and_then(|()| fs::create_dir(folder)) {
            Err(_) if folder.is_dir() => {}
            // Git has just removed the folder above it.
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && parent(folder).symlink_metadata().is_err()
                    && parent(folder) != Path::new(".") =>
            {
                return make_folders(base, relative);
            }
            made => made.map_err(|error| Error::io("make the folder", folder, error))?,
        }
        sync_folder(parent(folder))?;
    }
    Ok(path)
}

/// As [`make_folders`], for a folder that other users cannot look into.
pub fn make_private_folder(base: &Path, relative: &str) -> Result<PathBuf> {
    let folder = make_folders(base, relative)?;
    // Setting them again would move the folder's stamp, and wake whoever watches it.
    #[cfg(unix)]
    if mode(&folder) != Some(0o700) {
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(|error| Error::io("protect", &folder, error))?;
    }
    Ok(folder)
}

/// Moves a file or folder, and syncs the move. An existing file at `to` is replaced.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    let explain = |error: io::Error| {
        if renaming::is_in_use(&error) {
            io::Error::other(format!("{error}; close any session, terminal or editor that has it open"))
        } else {
            error
        }
    };
    fault::point("rename")
        .and_then(|()| renaming::over(from, to))
        .map_err(|error| Error::io("move", from, explain(error)))?;
    sync_folder(parent(to))?;
    if parent(from) == parent(to) { Ok(()) } else { sync_folder(parent(from)) }
}

/// Swaps two files or folders in one step, or returns false where the system cannot. It does not sync.
pub fn exchange(one: &Path, other: &Path) -> Result<bool> {
    // Any failure gives `false`. The caller then uses plain renames, which report what is wrong.
    fault::point("exchange").map(|()| renaming::swap(one, other).is_ok()).map_err(|error| Error::io("move", one, error))
}

/// Removes a file, a link or a whole folder. An absent one is fine. It does not sync.
pub fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|found| {
        fault::point("remove")?;
        if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    match removed {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io("remove", path, error)),
        _ => Ok(()),
    }
}

/// A file's Unix permissions, if it exists and the system has them.
pub fn mode(path: &Path) -> Option<u32> {
    let _permissions = fs::symlink_metadata(path).ok()?.permissions();
    #[cfg(unix)]
    return Some(std::os::unix::fs::PermissionsExt::mode(&_permissions) & 0o777);
    #[cfg(not(unix))]
    None
}

/// Gives a file the permissions that [`mode`] reported.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn set_mode(path: &Path, wanted: Option<u32>) -> Result<()> {
    match wanted {
        #[cfg(unix)]
        Some(wanted) if Some(wanted) != mode(path) => {
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(wanted & 0o777))
                .map_err(|error| Error::io("set the permissions of", path, error))
        }
        _ => Ok(()),
    }
}

/// Removes the temporary files of our own unfinished writes from a folder in which nobody else is writing.
pub fn remove_leftovers(folder: &Path) -> Result<()> {
    let mut scraps = list(folder)?.into_iter().filter(|name| name.starts_with(".agent-team-") && is_leftover(name));
    scraps.try_for_each(|name| remove(&folder.join(name)))
}

/// Removes a folder that holds nothing. Any other folder, or none, is fine.
pub fn remove_if_empty(folder: &Path) -> Result<()> {
    if !folder.is_dir() || !list(folder)?.is_empty() {
        return Ok(());
    }
    fault::point("remove").and_then(|()| fs::remove_dir(folder)).map_err(|error| Error::io("remove", folder, error))
}

/// As [`remove`], for a folder of thousands of files: the folders two levels down go on several threads.
pub fn remove_large(path: &Path) -> Result<()> {
    let below = walkdir::WalkDir::new(path).follow_root_links(false).min_depth(2).max_depth(2).into_iter().flatten();
    let folders: Vec<_> = below.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect();
    std::thread::scope(|scope| {
        for share in folders.chunks(folders.len().div_ceil(4).max(1)) {
            // Whatever cannot go stays for the last step, which reports it.
            scope.spawn(|| share.iter().for_each(|folder| drop(fs::remove_dir_all(folder))));
        }
    });
    remove(path)
}

/// The names in a folder, sorted. An absent folder is empty, since git drops empty ones.
pub fn list(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect::<io::Result<Vec<_>>>()
    });
    let mut names = match names {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        names => names.map_err(|error| Error::io("list", folder, error))?,
    };
    names.sort();
    Ok(names)
}

/// The regular files at or below `top/path`, by their paths within `top`, in order. No link is followed.
pub fn files_below(top: &Path, path: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(top.join(path)).follow_root_links(false).sort_by_file_name();
    let files = entries.into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let name = |file: walkdir::DirEntry| {
        Some(file.path().strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
    };
    files.filter_map(name).collect()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
