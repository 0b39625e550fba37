//! The cache's three files in `.locks/`. They are written in place and never synced: a checksum
//! tells a torn one, and then everything is read from the records again.
//!
//! `tasks-open.cache` is small and rewritten by every change. `tasks-closed.cache` and `tasks-keys.cache`
//! only grow, so closing a task costs the same however many came before.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::task::{Damage, Summary};
use crate::model::team::Team;
use crate::model::{TaskId, text};
use crate::store::stamp::Stamp;
use crate::store::{disk, fault};

/// Raise the number when `Summary` or a task's invariants change within one version of the program.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/5");
const OPEN: &str = "tasks-open.cache";
const CLOSED: &str = "tasks-closed.cache";
const KEYS: &str = "tasks-keys.cache";
const LIMIT: u64 = 1 << 30;

/// How a task's file looked when its summary was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// `None` if the file was too fresh for its stamp to prove anything.
    pub stamp: Option<Stamp>,
    /// Whether the closed file holds this very summary.
    pub filed: bool,
}

/// The trusted start of a file that grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Extent {
    length: u64,
    checksum: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Head<S> {
    /// The stamp of `tasks/` at which the three files together listed all of it.
    pub folder: Option<Stamp>,
    pub tasks: Vec<(Seen, S)>,
    pub damaged: Vec<Damage>,
}

/// One closed task in the closed file. Its summary is decoded only when somebody asks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Row<'a> {
    id: &'a [u8],
    pub stamp: Stamp,
    summary: &'a [u8],
}

impl Row<'_> {
    pub fn id(&self) -> Option<TaskId> {
        TaskId::from_bytes(self.id)
    }

    pub fn summary(&self) -> Option<Summary> {
        postcard::from_bytes(self.summary).ok()
    }
}

/// Closed tasks, encoded. `keys` has a line `<id>` for each, and a line `<key> <id>` for each of its keys.
#[derive(Debug, Default)]
pub struct Closed {
    rows: Vec<u8>,
    pub keys: Vec<u8>,
}

impl Closed {
    pub fn push(&mut self, stamp: Stamp, task: &Summary) {
        let (id, summary) = (task.task_id, encode(task));
        self.rows.extend(encode(&Row { id: id.as_str().as_bytes(), stamp, summary: &summary }));
        self.keys.extend(format!("{id}\n").bytes());
        self.keys.extend(task.keys().flat_map(|key| format!("{} {id}\n", key.word()).into_bytes()));
    }

    pub fn append(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.keys.extend(other.keys);
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut rest = self.rows.as_slice();
        std::iter::from_fn(move || {
            let row;
            (row, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(row)
        })
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("cached types have no maps of unknown length")
}

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    rows: Extent,
    keys: Extent,
    /// Of the open file as it was read, so that an unchanged one is not written.
    checksum: Option<u32>,
    /// How the open file starts. A task is sound only for a team that has its department, so the names are part of it.
    header: String,
}

impl Cache {
    pub fn open(folder: PathBuf, team: &Team) -> (Self, Option<Head<Summary>>) {
        let header = format!("{FORMAT} {}\n", text::list(team.departments.keys()));
        let mut cache = Self { folder, rows: Extent::default(), keys: Extent::default(), checksum: None, header };
        // A reader takes no lock and may meet a write; that is over in microseconds.
        let head = (0..3).map_while(|_| disk::read(&cache.folder.join(OPEN), LIMIT).ok()?).find_map(|bytes| {
            let (body, checksum) = bytes.split_last_chunk().map(|(body, sum)| (body, u32::from_le_bytes(*sum)))?;
            if crc32fast::hash(body) != checksum {
                std::thread::sleep(std::time::Duration::from_micros(300));
                return None;
            }
            Some((checksum, postcard::from_bytes::<(_, _, _)>(body.strip_prefix(cache.header.as_bytes())?).ok()?))
        });
        let Some((checksum, (rows, keys, head))) = head else { return (cache, None) };
        (cache.rows, cache.keys, cache.checksum) = (rows, keys, Some(checksum));
        (cache, Some(head))
    }

    pub fn read_keys(&self) -> Option<Vec<u8>> {
        read(&self.folder.join(KEYS), self.keys)
    }

    pub fn read_closed(&self) -> Option<Closed> {
        Some(Closed { rows: read(&self.folder.join(CLOSED), self.rows)?, keys: self.read_keys()? })
    }

    /// The next save starts the closed files afresh.
    pub fn forget_closed(&mut self) {
        (self.rows, self.keys) = Default::default();
    }

    /// What [`Self::save`] would write, or `None` if the files already say that.
    pub fn prepare<'a>(&self, head: &Head<&Summary>, more: &'a Closed) -> Option<Update<'a>> {
        let (rows, keys) = (self.rows.extended(&more.rows), self.keys.extended(&more.keys));
        let mut open = postcard::to_extend(&(rows, keys, head), self.header.as_bytes().to_vec()).ok()?;
        let checksum = crc32fast::hash(&open);
        open.extend(checksum.to_le_bytes());
        (self.checksum != Some(checksum) || !more.rows.is_empty()).then_some(Update { open, more })
    }

    /// The caller holds the layer's lock. A failure costs only time, so it is not reported.
    pub fn save(&self, Update { open, more }: Update<'_>) {
        if !more.rows.is_empty() {
            let _ = write(&self.folder.join(CLOSED), self.rows.length, &more.rows);
            let _ = write(&self.folder.join(KEYS), self.keys.length, &more.keys);
        }
        let _ = write(&self.folder.join(OPEN), 0, &open);
    }
}

pub struct Update<'a> {
    open: Vec<u8>,
    more: &'a Closed,
}

impl Extent {
    fn extended(self, bytes: &[u8]) -> Self {
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        Self { length: self.length + bytes.len() as u64, checksum: checksum.finalize() }
    }
}

fn read(path: &Path, extent: Extent) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    if extent.length > 0 {
        let (file, found) = disk::open(path, File::options().read(true)).ok()?;
        bytes.reserve_exact(extent.length.min(found.len()).min(LIMIT) as usize);
        file.take(extent.length.min(LIMIT)).read_to_end(&mut bytes).ok()?;
    }
    (Extent::default().extended(&bytes) == extent).then_some(bytes)
}

/// In place, because ext4 flushes a file that replaces another.
fn write(path: &Path, offset: u64, bytes: &[u8]) -> std::io::Result<()> {
    fault::point("write-cache")?;
    let (mut file, found) = disk::open(path, File::options().write(true).create(true))?;
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)?;
    let end = offset + bytes.len() as u64;
    if found.len() > end { file.set_len(end) } else { Ok(()) }
}
