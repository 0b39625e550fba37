//! Reading and writing the three cache files, which the parent module describes.
//!
//! They are written in place and never synced. A checksum shows when one is torn, and the records are then read again.

use std::collections::BTreeMap;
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
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/13");
pub const OPEN: &str = "tasks-open.cache";
const CLOSED: &str = "tasks-closed.cache";
const KEYS: &str = "tasks-keys.cache";
const LIMIT: u64 = 1 << 30;

/// Where the summary of a task came from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SummarySource {
    /// The stamp of the task's file at the time. `None` if the file was too fresh for a stamp to prove anything.
    pub stamp: Option<Stamp>,
    /// Whether the closed file holds this same summary.
    pub is_in_closed_file: bool,
    /// Whether the summary is of a safe copy, because git has taken the file back.
    pub is_behind: bool,
}

/// The first part of the open file. The summaries of the tasks in `sources` follow it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct OpenList {
    /// The stamp that `tasks/` had when the cache last knew every file in it.
    pub folder_stamp: Option<Stamp>,
    pub sources: Vec<(TaskId, SummarySource)>,
    pub damaged: Vec<Damage>,
}

/// One task in the closed file. Its summary is decoded only when it is needed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClosedEntry<'a> {
    pub id: TaskId,
    pub stamp: Stamp,
    pub is_behind: bool,
    summary: &'a [u8],
}

impl ClosedEntry<'_> {
    pub fn summary(&self) -> Option<Summary> {
        postcard::from_bytes(self.summary).ok()
    }
}

/// Some closed tasks, encoded as the closed file and the keys file hold them.
#[derive(Debug, Default)]
pub struct ClosedTasks {
    entries: Vec<u8>,
    /// A line `<id>` for each task, and a line `<key> <id>` for each of its keys.
    pub keys: Vec<u8>,
}

impl ClosedTasks {
    pub fn push(&mut self, stamp: Stamp, is_behind: bool, task: &Summary) {
        let id = task.task_id;
        let summary = encode(task, Vec::new());
        self.entries.extend(encode(&ClosedEntry { id, stamp, is_behind, summary: &summary }, Vec::new()));
        self.keys.extend(format!("{id}\n").bytes());
        self.keys.extend(task.keys().flat_map(|key| format!("{} {id}\n", key.word()).into_bytes()));
    }

    pub fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.keys.extend(other.keys);
    }

    pub fn entries(&self) -> impl Iterator<Item = ClosedEntry<'_>> {
        let mut rest = self.entries.as_slice();
        std::iter::from_fn(move || {
            let (entry, after) = postcard::take_from_bytes(rest).ok()?;
            rest = after;
            Some(entry)
        })
    }
}

/// Returns `bytes` with the value added at their end.
fn encode(value: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("cached types have no maps of unknown length")
}

/// The part of a growing file that can be trusted. Whatever follows it was left by an interrupted write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct ValidPrefix {
    length: u64,
    checksum: u32,
}

impl ValidPrefix {
    fn followed_by(self, bytes: &[u8]) -> Self {
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        Self { length: self.length + bytes.len() as u64, checksum: checksum.finalize() }
    }

    /// This part of the file, or `None` if it is missing or has another checksum.
    fn read(self, path: &Path) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.length > 0 {
            let (file, found) = disk::open(path, File::options().read(true)).ok()?;
            bytes.reserve_exact(self.length.min(found.len()).min(LIMIT) as usize);
            file.take(self.length.min(LIMIT)).read_to_end(&mut bytes).ok()?;
        }
        (Self::default().followed_by(&bytes) == self).then_some(bytes)
    }
}

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    /// The open file's first line. It names the departments, because a task is valid only if the team has its own.
    header: String,
    /// The open file as it was read, so that it is not written again unchanged.
    open_file: Vec<u8>,
    /// Where the summaries start within it.
    summaries_at: usize,
    closed: ValidPrefix,
    keys: ValidPrefix,
}

impl Cache {
    /// `copies` tells one layer's safe copies from another's.
    pub fn new(folder: PathBuf, copies: &str, team: &Team) -> Self {
        let header = format!("{FORMAT} {copies} {}\n", text::list(team.departments.keys()));
        let empty = ValidPrefix::default();
        Self { folder, header, open_file: Vec::new(), summaries_at: 0, closed: empty, keys: empty }
    }

    /// Reads the open file. `None` if it is missing or torn, or was written for another version or team.
    pub fn read_open(&mut self) -> Option<OpenList> {
        for _attempt in 0..3 {
            let bytes = disk::read(&self.folder.join(OPEN), LIMIT).ok()??;
            if bytes.split_last_chunk().is_none_or(|(body, sum)| crc32fast::hash(body) != u32::from_le_bytes(*sum)) {
                // A reader takes no lock, so it may have met a write. That is over in microseconds.
                std::thread::sleep(std::time::Duration::from_micros(300));
                continue;
            }
            let body = bytes.strip_prefix(self.header.as_bytes())?;
            let ((closed, keys, list), summaries) = postcard::take_from_bytes(body).ok()?;
            self.closed = closed;
            self.keys = keys;
            self.summaries_at = bytes.len() - summaries.len();
            self.open_file = bytes;
            return Some(list);
        }
        None
    }

    /// The summaries in the file that [`Self::read_open`] has read.
    pub fn open_summaries(&self) -> Option<BTreeMap<TaskId, Box<Summary>>> {
        postcard::from_bytes(&self.open_file[self.summaries_at..]).ok()
    }

    pub fn read_keys(&self) -> Option<Vec<u8>> {
        self.keys.read(&self.folder.join(KEYS))
    }

    pub fn read_closed(&self) -> Option<ClosedTasks> {
        Some(ClosedTasks { entries: self.closed.read(&self.folder.join(CLOSED))?, keys: self.read_keys()? })
    }

    /// Makes the next save write the closed file and the keys file from their start.
    pub fn forget_closed(&mut self) {
        self.closed = ValidPrefix::default();
        self.keys = ValidPrefix::default();
    }

    /// Replaces the open file and appends `added` to the other two, unless that would change nothing.
    /// Only then is `lock` called, which returns `None` if the files must not be written now.
    pub fn save<Guard>(
        &self,
        list: &OpenList,
        summaries: &[(TaskId, &Summary)],
        added: &[&ClosedTasks],
        lock: impl FnOnce() -> Option<Guard>,
    ) {
        let closed = added.iter().fold(self.closed, |prefix, tasks| prefix.followed_by(&tasks.entries));
        let keys = added.iter().fold(self.keys, |prefix, tasks| prefix.followed_by(&tasks.keys));
        let mut open_file = Vec::with_capacity(self.open_file.len() + 4096);
        open_file.extend(self.header.bytes());
        let mut open_file = encode(&(closed, keys, list, summaries), open_file);
        open_file.extend(crc32fast::hash(&open_file).to_le_bytes());
        if open_file == self.open_file && closed == self.closed {
            return;
        }
        let Some(_lock) = lock() else { return };
        // A failure costs only time, so it is not reported.
        if closed != self.closed {
            let _ = self.write(CLOSED, self.closed.length, added.iter().map(|tasks| &tasks.entries));
            let _ = self.write(KEYS, self.keys.length, added.iter().map(|tasks| &tasks.keys));
        }
        let _ = self.write(OPEN, 0, [&open_file].into_iter());
    }

    /// Writes in place, because ext4 flushes a file that is renamed over another.
    fn write<'a>(&self, name: &str, offset: u64, parts: impl Iterator<Item = &'a Vec<u8>>) -> std::io::Result<()> {
        fault::point("write-cache")?;
        let (mut file, found) = disk::open(&self.folder.join(name), File::options().write(true).create(true))?;
        let mut end = file.seek(SeekFrom::Start(offset))?;
        for bytes in parts {
            file.write_all(bytes)?;
            end += bytes.len() as u64;
        }
        if found.len() > end { file.set_len(end) } else { Ok(()) }
    }
}
