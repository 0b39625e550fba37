//! A package's files, from a folder or an archive. There is no link among them, and no path leaves the package.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Cursor, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::finding::{self, PackageFinding};
use super::path::{is_clutter, is_key_file, join, resolve};
use crate::error::{Code, Error, Result};
use crate::model::{endings, ids};
use crate::random;
use crate::store::disk;

/// The most that a package may hold, unpacked, in bytes.
pub const SIZE_LIMIT: u64 = 128 << 20;
/// The most files, folders and links.
pub const ENTRY_LIMIT: usize = 10_000;
/// The most components in a path.
pub const DEPTH_LIMIT: usize = 24;

/// Where an installed package came from.
pub const ORIGIN: &str = ".agent-team-origin.json";
pub const CREATED_BY: &str = ".created-by-session";
pub const DOWNLOADED_AT: &str = ".downloaded_at";

#[derive(Clone, Debug)]
enum Content {
    /// Read only when it is needed.
    Disk(PathBuf),
    Memory(Arc<Vec<u8>>),
}

#[derive(Clone, Debug)]
pub struct File {
    pub size: u64,
    pub executable: bool,
    content: Content,
}

pub trait Stream: BufRead + Seek {}
impl<T: BufRead + Seek> Stream for T {}

impl File {
    pub fn new(bytes: impl Into<Vec<u8>>, executable: bool) -> Self {
        let bytes = bytes.into();
        Self { size: bytes.len() as u64, executable, content: Content::Memory(Arc::new(bytes)) }
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.as_slice().into()),
            Content::Disk(path) => disk::read(path, SIZE_LIMIT)?
                .map(Cow::Owned)
                .ok_or_else(|| Error::io("read", path, io::ErrorKind::NotFound.into())),
        }
    }

    /// Opens the file for a caller that needs only its first bytes.
    pub fn open(&self) -> io::Result<Box<dyn Stream + '_>> {
        Ok(match &self.content {
            Content::Memory(bytes) => Box::new(Cursor::new(bytes.as_slice())),
            Content::Disk(path) => Box::new(BufReader::new(disk::open(path, fs::File::options().read(true))?.0)),
        })
    }

    pub fn text(&self) -> Result<DecodedText> {
        if self.size > disk::RECORD_LIMIT {
            return Err(Error::invalid(format!("it is larger than the limit of {} MiB", disk::RECORD_LIMIT >> 20)));
        }
        let bytes = self.bytes()?.into_owned();
        let had_bom = bytes.starts_with("\u{feff}".as_bytes());
        Ok(DecodedText { text: endings::with_lf(&disk::decode(bytes)?).into_owned(), had_bom })
    }
}

/// A file's text with LF line endings and no byte-order mark.
#[derive(Debug)]
pub struct DecodedText {
    pub text: String,
    pub had_bom: bool,
}

/// Counts what has been read against the limits.
#[derive(Debug, Default)]
pub struct Usage {
    entries: usize,
    bytes: u64,
}

impl Usage {
    pub fn count(&mut self, path: &str, size: u64) -> Result<(), PackageFinding> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(size);
        let passed = if self.entries > ENTRY_LIMIT {
            format!("{ENTRY_LIMIT} entries")
        } else if self.bytes > SIZE_LIMIT {
            format!("{} MiB unpacked", SIZE_LIMIT >> 20)
        } else if path.trim_end_matches('/').split('/').count() > DEPTH_LIMIT {
            format!("{DEPTH_LIMIT} levels of nesting")
        } else {
            return Ok(());
        };
        let path = crate::model::text::cut(path, 200);
        Err(finding::unreadable(&path, format!("the package passes the limit of {passed}")))
    }
}

/// Files by their path within the package, with `/`.
#[derive(Clone, Debug, Default)]
pub struct FileSet(pub BTreeMap<String, File>);

impl FileSet {
    pub fn read_folder(folder: &Path) -> Result<Self, PackageFinding> {
        Self::read_part(folder, folder)
    }

    /// The files of `folder`. A link stands for its target, which must lie within `boundary`.
    pub fn read_part(folder: &Path, boundary: &Path) -> Result<Self, PackageFinding> {
        let boundary = disk::canonical(boundary).map_err(|error| finding::unreadable(".", error))?;
        let real = disk::canonical(folder).map_err(|error| finding::unreadable(".", error))?;
        if !real.starts_with(&boundary) {
            return Err(finding::outside(&folder.to_string_lossy(), "the link"));
        }
        let mut walk = Walk { boundary, usage: Usage::default(), files: Self::default() };
        walk.folder(&real, "")?;
        Ok(walk.files)
    }

    pub fn get(&self, path: &str) -> Option<&File> {
        self.0.get(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn put(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), File::new(bytes, false));
    }

    /// The files below `folder`, by their path within it.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = (&str, &File)> + use<'_> {
        let prefix = join(folder, "");
        let from = self.0.range(prefix.clone()..);
        from.map_while(move |(path, file)| Some((path.strip_prefix(&prefix)?, file)))
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        self.below(folder).next().is_some()
    }

    /// Copies what `other` holds below `from` to `to`.
    pub fn copy_folder(&mut self, to: &str, other: &Self, from: &str) {
        self.0.extend(other.below(from).map(|(path, file)| (join(to, path), file.clone())));
    }

    #[must_use]
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|(path, _)| keep(path)).map(|(path, file)| (path.clone(), file.clone())).collect())
    }

    /// A digest of names and contents. It ignores line endings, modes and what an installer or file manager adds.
    pub fn digest(&self) -> Result<String> {
        let mut digest = Sha256::new();
        let added = |path: &str| [ORIGIN, CREATED_BY, DOWNLOADED_AT].contains(&path) || is_clutter(path);
        for (path, file) in self.0.iter().filter(|(path, _)| !added(path)) {
            let bytes = file.bytes()?;
            let content = str::from_utf8(&bytes).map_or_else(|_| ids::sha256(&bytes), ids::text_digest);
            digest.update(format!("{path}\0{content}\n"));
        }
        Ok(ids::hex(&digest.finalize()[..6]))
    }

    /// Writes the files to `staging` and renames that to `target`, on the same disk, so it appears whole or not at all.
    pub fn publish(&self, staging: &Path, target: &Path) -> Result<()> {
        let published = self.stage(staging).and_then(|()| disk::rename(staging, target));
        if published.is_err() {
            let _ = disk::remove(staging);
        }
        published
    }

    /// Writes and syncs every file in `folder`, after removing whatever an interrupted run left there.
    pub fn stage(&self, folder: &Path) -> Result<()> {
        disk::remove(folder)?;
        for (path, file) in &self.0 {
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            let target = disk::make_folders(folder, parent)?.join(name);
            disk::create(&target, file.bytes()?)?;
            if is_key_file(path) {
                disk::set_mode(&target, Some(0o600))?;
            } else if file.executable {
                // Whoever may read it may also run it. That way the umask still applies.
                disk::set_mode(&target, disk::mode(&target).map(|mode| mode | (mode & 0o444) >> 2))?;
            }
        }
        Ok(())
    }

    /// Writes the files as the folder `target`, which is new or empty.
    pub fn create(&self, target: &Path) -> Result<()> {
        let target = std::path::absolute(target).map_err(|error| Error::io("find", target, error))?;
        let is_folder = !target.is_symlink() && target.is_dir();
        let is_here = is_folder && disk::canonical(&target).ok() == disk::canonical(".").ok();
        let is_free = (is_folder && disk::list(&target)?.is_empty()) || (is_here && self.is_begun_in(&target)?);
        if fs::symlink_metadata(&target).is_ok() && !is_free {
            return Err(Error::new(Code::Conflict, format!("{} already exists", target.display()))
                .hint("name a folder that does not exist yet"));
        }
        let staging = target.with_file_name(format!(".agent-team-{}.tmp", random::hex(8)));
        if is_here { self.fill(&staging, &target) } else { self.publish(&staging, &target) }
    }

    /// Whether `folder` holds just what an interrupted [`Self::fill`] leaves: some of the top-level entries, whole.
    fn is_begun_in(&self, folder: &Path) -> Result<bool> {
        let names = disk::list(folder)?;
        if !names.iter().all(|name| self.has(name) || self.has_folder(name)) {
            return Ok(false);
        }
        let begun = self.only(|path| names.iter().any(|name| path.split('/').next() == Some(name)));
        Ok(begun.0.len() < self.0.len() && Self::read_folder(folder)?.digest()? == begun.digest()?)
    }

    /// Moves the files into the working directory one by one, since replacing it would strand the user's shell.
    /// They go in reverse order, so that the manifest comes last and a half-filled folder does not load as a package.
    fn fill(&self, staging: &Path, target: &Path) -> Result<()> {
        let mut names = Vec::new();
        let filled = self.stage(staging).and_then(|()| {
            names = disk::list(staging)?;
            names.retain(|name| !target.join(name).exists());
            names.iter().rev().try_for_each(|name| disk::rename(&staging.join(name), &target.join(name)))
        });
        if filled.is_err() {
            names.iter().for_each(|name| drop(disk::remove(&target.join(name))));
        }
        let _ = disk::remove(staging);
        filled
    }
}

struct Walk {
    boundary: PathBuf,
    usage: Usage,
    files: FileSet,
}

impl Walk {
    fn folder(&mut self, real: &Path, prefix: &str) -> Result<(), PackageFinding> {
        let unreadable = |error| finding::unreadable(if prefix.is_empty() { "." } else { prefix }, error);
        for entry in fs::read_dir(real).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().into_string().map_err(|name| {
                finding::unreadable(&join(prefix, &name.to_string_lossy()), "the file's name is not UTF-8")
            })?;
            if name != ".git" {
                self.entry(&entry, join(prefix, &name))?;
            }
        }
        Ok(())
    }

    fn entry(&mut self, entry: &fs::DirEntry, path: String) -> Result<(), PackageFinding> {
        let unreadable = |error| finding::unreadable(&path, error);
        let mut real = entry.path();
        let mut found = entry.metadata().map_err(unreadable)?;
        if found.is_symlink() {
            real =
                disk::canonical(&real).map_err(|_| PackageFinding::new("PKG-03", &path, "the link leads nowhere"))?;
            if !real.starts_with(&self.boundary) {
                return Err(finding::outside(&path, "the link"));
            }
            if entry.path().starts_with(&real) {
                return Err(PackageFinding::new("PKG-03", &path, "the link leads to a folder that holds it"));
            }
            found = fs::metadata(&real).map_err(unreadable)?;
        }
        self.usage.count(&path, if found.is_file() { found.len() } else { 0 })?;
        if found.is_dir() {
            return self.folder(&real, &path);
        }
        if !found.is_file() {
            return Err(finding::unreadable(&path, "it is neither a file nor a folder"));
        }
        // Windows and many unpackers take a backslash for a separator too.
        if path.contains('\\') && resolve("", &path).is_none() {
            return Err(finding::outside(&path, "the name"));
        }
        let file = File { size: found.len(), executable: is_executable(&found), content: Content::Disk(real) };
        self.files.0.insert(path, file);
        Ok(())
    }
}

fn is_executable(_metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&_metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    false
}
