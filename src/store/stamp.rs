//! Telling that a file changed without reading it, as git does.

use std::fs::{self, File, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::random;

const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    size: u64,
    inode: u64,
    /// Both in nanoseconds since the epoch.
    modified: i64,
    changed: i64,
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(found: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let modified = joined(found.mtime(), found.mtime_nsec());
        let changed = joined(found.ctime(), found.ctime_nsec());
        Self { size: found.len(), inode: found.ino(), modified, changed }
    }

    #[cfg(not(unix))]
    pub fn of(found: &Metadata) -> Self {
        let modified = found.modified().map_or(0, nanos);
        Self { size: found.len(), inode: found.created().map_or(0, nanos) as u64, modified, changed: modified }
    }

    /// `None` if there is nothing at `path`.
    pub fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().map(|found| Self::of(&found))
    }

    /// As [`Self::at`] for the names in one folder, whose path the system then walks only once.
    #[cfg(unix)]
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn within(folder: &Path) -> impl Fn(&str) -> Option<Self> + use<> {
        let folder = File::open(folder).ok();
        move |name| {
            let found = rustix::fs::statat(folder.as_ref()?, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW).ok()?;
            Some(Self {
                size: found.st_size as u64,
                inode: found.st_ino as u64,
                modified: joined(found.st_mtime as i64, found.st_mtime_nsec as i64),
                changed: joined(found.st_ctime as i64, found.st_ctime_nsec as i64),
            })
        }
    }

    #[cfg(not(unix))]
    pub fn within(folder: &Path) -> impl Fn(&str) -> Option<Self> + use<> {
        let folder = folder.to_owned();
        move |name| Self::at(&folder.join(name))
    }

    /// This stamp, unless the file changed within the last tick of the clock. A second change within that same tick
    /// could leave the stamp as it is, so it would prove nothing.
    pub fn if_settled(self, now: SystemTime) -> Option<Self> {
        is_past(self.changed, now).then_some(self)
    }

    /// The same for a folder. It goes by the modification time, so a folder counts as settled right after [`backdate`].
    pub fn if_folder_settled(self, now: SystemTime) -> Option<Self> {
        is_past(self.modified, now).then_some(self)
    }
}

fn is_past(time: i64, now: SystemTime) -> bool {
    let tick = if time % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
    // A time far ahead was set by another clock, and the present one cannot repeat it.
    nanos(now).abs_diff(time) > tick as u64
}

#[cfg(unix)]
fn joined(seconds: i64, nanos: i64) -> i64 {
    seconds.saturating_mul(SECOND).saturating_add(nanos)
}

fn nanos(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// Gives a folder a modification time in the past, so that the next change shows however soon it comes.
/// The time is random, so that a cache from before a crash cannot match by chance.
pub fn backdate(folder: &Path) -> Option<Stamp> {
    let random = random::below(600 * SECOND as u64);
    let mut options = File::options();
    options.read(true);
    // FILE_WRITE_ATTRIBUTES and FILE_FLAG_BACKUP_SEMANTICS, without which Windows opens no folder.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::custom_flags(
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, 0x180),
        0x0200_0000,
    );
    let folder = options.open(folder).ok()?;
    folder.set_modified(SystemTime::now() - Duration::from_secs(5) - Duration::from_nanos(random)).ok()?;
    Stamp::of(&folder.metadata().ok()?).if_folder_settled(SystemTime::now())
}
