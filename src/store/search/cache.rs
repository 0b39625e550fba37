//! `search.cache`: the folded text of every searched file, under the file's stamp.
//!
//! Entries are added at its end and read one at a time, so a search needs little memory however large it grows. It is
//! never synced. Each entry has its length and a checksum, which show when it is torn.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::model::lang::LOCKS;
use crate::model::search::{Document, DocumentKind, fold};
use crate::model::team::Team;
use crate::model::text;
use crate::store::{Layer, Stamp, disk};

/// Raise the number when a document's text or its folding changes within one version of the program.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
pub const FILE: &str = "search.cache";
const READ_AT_ONCE: usize = 256 * 1024;
/// A cache is not made anew for fewer bytes than this that are out of date.
const SLACK: u64 = 64 * 1024;

/// What is needed of a document to filter and rank it. Bytes, because checking UTF-8 would cost more than the search.
#[derive(Debug, Serialize, Deserialize)]
pub struct Folded<'a> {
    pub kind: DocumentKind,
    pub department: &'a str,
    pub date: &'a str,
    pub title: &'a [u8],
    pub text: &'a [u8],
}

/// One file in the cache.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub file: &'a str,
    pub stamp: Stamp,
    /// As [`encode`] gives them.
    pub documents: &'a [u8],
}

pub fn encode(documents: &[Document]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Document { kind, department, date, title, text, .. } in documents {
        let [title, text] = [fold(title), fold(text)];
        let folded = Folded { kind: *kind, department, date, title: title.as_bytes(), text: text.as_bytes() };
        bytes = postcard::to_extend(&folded, bytes).expect("a vector grows");
    }
    bytes
}

/// The values that were encoded one after another.
pub fn decode<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || {
        let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
        bytes = rest;
        Some(value)
    })
}

/// The cache of one layer. Any failure costs only time, so none is reported.
pub struct Cache<'a> {
    layer: &'a Layer,
    /// The first line. It names the departments, because a task is valid only if the team has its own.
    header: String,
    /// Open for adding, from when the first entry is added.
    adding: OnceLock<Option<File>>,
}

impl<'a> Cache<'a> {
    pub fn new(layer: &'a Layer, team: &Team) -> Self {
        let header = format!("{FORMAT} {} {}\n", layer.copies.identity(), text::list(team.departments.keys()));
        Self { layer, header, adding: OnceLock::new() }
    }

    fn path(&self) -> Option<PathBuf> {
        self.layer.path(LOCKS).ok().map(|folder| folder.join(FILE))
    }

    /// Shows `visit` each entry, and is told whether it is still current. A cache that is torn, is for another version
    /// or team, or is mostly out of date is removed, and a later search fills a new one.
    pub fn read(&self, visit: impl FnMut(Entry<'_>) -> bool) {
        let Some(path) = self.path() else { return };
        let Ok((file, found)) = disk::open(&path, File::options().read(true)) else { return };
        let current = self.current_bytes(BufReader::with_capacity(READ_AT_ONCE, file.take(found.len())), visit);
        if current.is_none_or(|current| current + SLACK < found.len() / 2) {
            let _ = disk::remove(&path);
        }
    }

    fn current_bytes(&self, mut source: impl BufRead, mut visit: impl FnMut(Entry<'_>) -> bool) -> Option<u64> {
        let mut bytes = vec![0; self.header.len()];
        source.read_exact(&mut bytes).ok().filter(|()| bytes == self.header.as_bytes())?;
        let mut current = 0;
        while !source.fill_buf().ok()?.is_empty() {
            let mut head = [[0; 4]; 2];
            source.read_exact(head.as_flattened_mut()).ok()?;
            let [length, sum] = head.map(u32::from_le_bytes);
            bytes.clear();
            source.by_ref().take(length.into()).read_to_end(&mut bytes).ok()?;
            if crc32fast::hash(&bytes) != sum {
                return None;
            }
            let ((file, stamp), documents) = postcard::take_from_bytes(&bytes).ok()?;
            if visit(Entry { file, stamp, documents }) {
                current += u64::from(length);
            }
        }
        Some(current)
    }

    /// Adds an entry in one write, so that searches which run at once do not mix theirs.
    pub fn add(&self, Entry { file, stamp, documents }: Entry<'_>) {
        let Some(mut adding) = self.adding.get_or_init(|| self.open_for_adding()).as_ref() else { return };
        let mut body = postcard::to_stdvec(&(file, stamp)).expect("a vector grows");
        body.extend_from_slice(documents);
        let Ok(length) = u32::try_from(body.len()) else { return };
        let head = [length, crc32fast::hash(&body)].map(u32::to_le_bytes);
        let _ = adding.write_all(&[head.as_flattened(), &body].concat());
    }

    fn open_for_adding(&self) -> Option<File> {
        if !self.layer.may_cache() {
            return None;
        }
        let path = self.layer.path_for_writing(&format!("{LOCKS}/{FILE}")).ok()?;
        if !path.exists() {
            disk::replace_unsynced(&path, &self.header).ok()?;
        }
        disk::open(&path, File::options().append(true)).ok().map(|(file, _)| file)
    }
}
