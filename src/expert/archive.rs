//! Packages as `.zip` and `.tar.gz`. An archive is read into memory, within the limits:
//! no entry reaches the disk from here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipArchive, ZipWriter};

use super::files::{DEPTH_LIMIT, ENTRY_LIMIT, File, FileSet, SIZE_LIMIT, Usage};
use super::finding::{self, PackageFinding};
use super::{manifest, path};
use crate::error::{Code, Error, Result};
use crate::store::disk;

/// Room for the headers of the most entries that a package may have.
const OVERHEAD: u64 = 4096 * ENTRY_LIMIT as u64;

/// Reads an archive that has the package at its root or under one folder. Its first bytes say which format it is.
pub fn read(path: &Path) -> Result<FileSet, PackageFinding> {
    let (file, found) = disk::open(path, fs::File::options().read(true)).map_err(damaged)?;
    if found.len() > SIZE_LIMIT + OVERHEAD {
        return Err(finding::unreadable(".", format!("the archive passes the limit of {} MiB", SIZE_LIMIT >> 20)));
    }
    let mut source = BufReader::new(file);
    let mut entries = ArchiveReader::default();
    match source.fill_buf().map_err(damaged)? {
        [b'P', b'K', ..] => entries.read_zip(source)?,
        [0x1f, 0x8b, ..] => entries.read_tar(source)?,
        _ => return Err(finding::unreadable(".", "the file is neither a .zip nor a .tar.gz archive")),
    }
    entries.into_files()
}

fn damaged(cause: impl std::fmt::Display) -> PackageFinding {
    finding::unreadable(".", format!("the archive cannot be read: {cause}"))
}

#[derive(Default)]
struct ArchiveReader {
    usage: Usage,
    files: FileSet,
    /// Each link's path, and its target's within the archive.
    links: Vec<(String, String)>,
}

impl ArchiveReader {
    fn read_zip(&mut self, source: BufReader<fs::File>) -> Result<(), PackageFinding> {
        let mut archive = ZipArchive::new(source).map_err(damaged)?;
        if archive.has_duplicate_names() {
            return Err(damaged("two entries have the same name"));
        }
        // The whole directory is checked before anything is inflated.
        let mut paths = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(damaged)?;
            paths.push(self.admit(entry.name_raw(), entry.size())?);
        }
        for (index, path) in paths.into_iter().enumerate() {
            let entry = archive.by_index(index).map_err(damaged)?;
            if entry.is_dir() {
                continue;
            }
            let size = entry.size();
            let is_link = entry.is_symlink();
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            let bytes = disk::read_limited(entry, size, size).map_err(|error| damaged(format!("{path}: {error}")))?;
            if is_link { self.link(path, &bytes, true)? } else { self.file(path, File::new(bytes, executable))? }
        }
        Ok(())
    }

    fn read_tar(&mut self, source: BufReader<fs::File>) -> Result<(), PackageFinding> {
        let inflated = flate2::bufread::MultiGzDecoder::new(source).take(SIZE_LIMIT + OVERHEAD);
        let mut archive = tar::Archive::new(inflated);
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            let kind = entry.header().entry_type();
            let size = entry.size();
            let path = self.admit(&entry.path_bytes(), size)?;
            if kind.is_symlink() || kind.is_hard_link() {
                self.link(path, &entry.link_name_bytes().unwrap_or_default(), kind.is_symlink())?;
            } else if kind.is_file() || kind.is_gnu_sparse() {
                let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                self.file(path, File::new(disk::read_limited(entry, size, size).map_err(damaged)?, executable))?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                return Err(finding::unreadable(&path, "it is neither a file nor a folder"));
            }
        }
        // Reading to the very end makes the decoder check its checksum.
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink()).map(drop).map_err(damaged)
    }

    /// Checks an entry's name and size, and returns its path within the archive.
    fn admit(&mut self, name: &[u8], size: u64) -> Result<String, PackageFinding> {
        let name = str::from_utf8(name).map_err(|_| {
            finding::unreadable(&String::from_utf8_lossy(name), "the name is not UTF-8; unpack it and give the folder")
        })?;
        let path = match path::resolve("", name) {
            Some(path) if !name.split(['/', '\\']).any(|part| part == "..") => path,
            _ => return Err(finding::outside(name, "the entry")),
        };
        self.usage.count(&path, size)?;
        Ok(path)
    }

    fn file(&mut self, path: String, file: File) -> Result<(), PackageFinding> {
        if path.split('/').any(|part| matches!(part, "__MACOSX" | ".git")) {
            return Ok(());
        }
        if path.is_empty() || self.files.has(&path) {
            return Err(damaged(format!("the name {path:?} is empty or is used twice")));
        }
        self.files.0.insert(path, file);
        Ok(())
    }

    /// A symbolic link's target starts at the link's folder, a hard link's at the archive's root.
    fn link(&mut self, path: String, target: &[u8], symbolic: bool) -> Result<(), PackageFinding> {
        let folder = if symbolic { path.rsplit_once('/').map_or("", |(folder, _)| folder) } else { "" };
        let target = path::resolve(folder, &String::from_utf8_lossy(target));
        let target = target.ok_or_else(|| finding::outside(&path, "the link"))?;
        self.links.push((path, target));
        Ok(())
    }

    fn into_files(mut self) -> Result<FileSet, PackageFinding> {
        let links = std::mem::take(&mut self.links);
        self.copy_links(&links)?;
        let top = self.top()?;
        let within = |path: &str| top.is_empty() || crate::model::paths::within_exactly(path, &top);
        if let Some((path, _)) = links.iter().find(|(_, target)| !within(target)) {
            return Err(finding::outside(path, "the link"));
        }
        let mut files = FileSet::default();
        files.copy_folder("", &self.files, &top);
        if let Some(path) = files.0.keys().find(|path| files.has_folder(path)) {
            return Err(damaged(format!("{path} is both a file and a folder")));
        }
        require_portable(&files).map(|()| files)
    }

    /// Puts a copy of its target in each link's place. A link to a link waits for the next round.
    fn copy_links(&mut self, links: &[(String, String)]) -> Result<(), PackageFinding> {
        let mut waiting: Vec<_> = links.iter().collect();
        for _ in 0..DEPTH_LIMIT {
            let unresolved: BTreeSet<&str> = waiting.iter().map(|(path, _)| path.as_str()).collect();
            for link @ (path, target) in std::mem::take(&mut waiting) {
                let prefix = path::join(target, "");
                let holds_link = unresolved.range(prefix.as_str()..).next().is_some_and(|at| at.starts_with(&prefix));
                let mut copies = FileSet::default();
                if !holds_link {
                    copies.0.extend(self.files.get(target).map(|file| (path.clone(), file.clone())));
                    copies.copy_folder(path, &self.files, target);
                }
                if copies.0.is_empty() {
                    waiting.push(link);
                }
                for (path, file) in copies.0 {
                    self.usage.count(&path, file.size)?;
                    self.file(path, file)?;
                }
            }
        }
        match waiting.first() {
            Some((path, _)) => Err(PackageFinding::new("PKG-03", path, "the link leads nowhere, or in a circle")),
            None => Ok(()),
        }
    }

    /// The folder of the archive that is the package.
    fn top(&self) -> Result<String, PackageFinding> {
        let has_manifest = |folder: &str| manifest::PLACES.iter().any(|at| self.files.has(&path::join(folder, at)));
        let folders: BTreeSet<_> = self.files.0.keys().filter_map(|path| Some(path.split_once('/')?.0)).collect();
        let packages: Vec<_> = folders.into_iter().filter(|folder| has_manifest(folder)).collect();
        match packages[..] {
            _ if has_manifest("") => Ok(String::new()),
            [] => Ok(String::new()),
            [folder] => Ok(folder.to_owned()),
            _ => Err(finding::unreadable(".", format!("the archive holds several packages: {}", packages.join(", ")))),
        }
    }
}

/// An archive unpacks to the same files on every system, or not at all.
fn require_portable(files: &FileSet) -> Result<(), PackageFinding> {
    let mut spellings = BTreeMap::new();
    for path in files.0.keys() {
        if !path::is_portable(path) {
            return Err(finding::unreadable(path, "Windows cannot hold a file of this name"));
        }
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        for name in folders.chain([path.as_str()]) {
            let other = *spellings.entry(name.to_lowercase()).or_insert(name);
            if other != name {
                return Err(finding::unreadable(name, format!("on macOS and Windows it is the same as {other}")));
            }
        }
    }
    Ok(())
}

/// A zip with every file under `top`. The same names, contents and executable bits give the same bytes.
pub fn zip(files: &FileSet, top: &str) -> Result<Vec<u8>> {
    let failed = |error: &dyn std::fmt::Display| Error::new(Code::Io, format!("cannot build the zip: {error}"));
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, file) in &files.0 {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(if file.executable { 0o755 } else { 0o644 });
        writer.start_file(path::join(top, path), options).map_err(|error| failed(&error))?;
        writer.write_all(&file.bytes()?).map_err(|error| failed(&error))?;
    }
    Ok(writer.finish().map_err(|error| failed(&error))?.into_inner())
}
