//! `search.cache`: the folded text of every searched file, under the file's stamp.
//!
//! It is replaced whole and never synced. A checksum shows when it is torn, and the files are then read again.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::lang::LOCKS;
use crate::model::search::{Document, DocumentKind, fold};
use crate::model::team::Team;
use crate::model::text;
use crate::store::{Layer, Stamp, disk};

/// Raise the number when a document's text or its folding changes within one version of the program.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/2");
pub const FILE: &str = "search.cache";
const LIMIT: u64 = 1 << 30;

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
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

pub struct Cache<'a> {
    layer: &'a Layer,
    /// The first line. It names the departments, because a task is valid only if the team has its own.
    header: String,
    bytes: Vec<u8>,
}

impl<'a> Cache<'a> {
    pub fn read(layer: &'a Layer, team: &Team) -> Self {
        let header = format!("{FORMAT} {} {}\n", layer.copies.identity(), text::list(team.departments.keys()));
        let bytes = layer.path(LOCKS).and_then(|folder| disk::read(&folder.join(FILE), LIMIT));
        Self { layer, header, bytes: bytes.ok().flatten().unwrap_or_default() }
    }

    /// By file. There are none if the cache is missing or torn, or was written for another version or team.
    pub fn entries(&self) -> FxHashMap<&str, Entry<'_>> {
        let whole =
            self.bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body) == u32::from_le_bytes(**sum));
        let body = whole.and_then(|(body, _)| body.strip_prefix(self.header.as_bytes()));
        decode(body.unwrap_or_default()).map(|entry: Entry<'_>| (entry.file, entry)).collect()
    }

    /// A failure costs only time, so it is not reported.
    pub fn save<'b>(&self, entries: impl Iterator<Item = Entry<'b>>) {
        if !self.layer.may_cache() {
            return;
        }
        let mut bytes = self.header.clone().into_bytes();
        for Entry { file, stamp, documents } in entries {
            // The same bytes as the entry itself encodes to, but serde would copy the documents one byte at a time.
            bytes = postcard::to_extend(&(file, stamp, documents.len()), bytes).expect("a vector grows");
            bytes.extend_from_slice(documents);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        let path = self.layer.path_for_writing(&format!("{LOCKS}/{FILE}"));
        let _ = path.and_then(|path| disk::replace_unsynced(&path, bytes));
    }
}
