//! Making what was written survive a power cut.
//!
//! A sync hands the data to the drive and has the drive flush its own cache. On macOS that flush takes many
//! milliseconds and covers all that the drive holds, so work that writes many files asks for it once.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::fault;
use crate::env;
use crate::error::{Error, Result};

/// Set for a child process whose parent flushes the drive before it gives its own receipt.
pub const LEFT_TO_PARENT: &str = "AGENT_TEAM_PARENT_FLUSHES";

thread_local! {
    static IS_PUT_OFF: Cell<bool> = Cell::new(env::text(LEFT_TO_PARENT).is_some());
}

/// Runs `work`, which writes within `folder`, and flushes the drive once at its end. A power cut before that may keep
/// any part of the work, so nothing may rely on it until this returns.
pub fn once_after<T>(folder: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_put_off = IS_PUT_OFF.replace(true);
    let done = work();
    IS_PUT_OFF.set(was_put_off);
    let done = done?;
    sync_folder(folder).map(|()| done)
}

/// Whether the system can sync all the files of a disk with one call, which thousands of new files need.
pub(super) const CAN_SYNC_MANY: bool = cfg!(target_os = "linux");

/// Makes all that was written to the disk of `folder` last, where [`CAN_SYNC_MANY`].
pub(super) fn sync_many(folder: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    fault::point("sync-many")
        .and_then(|()| Ok(rustix::fs::syncfs(File::open(folder)?)?))
        .map_err(|error| Error::io("sync", folder, error))?;
    sync_folder(folder)
}

pub(super) fn sync_file(file: &File) -> io::Result<()> {
    sync(file, "sync")
}

/// Makes the renames and removals within a folder last. Windows has no such call, and some network drives refuse it.
/// A folder that git has removed meanwhile has nothing to keep.
pub fn sync_folder(folder: &Path) -> Result<()> {
    let synced = if cfg!(unix) { File::open(folder).and_then(|it| sync(&it, "sync-folder")) } else { Ok(()) };
    match synced {
        Err(error) if error.kind() != ErrorKind::NotFound && !is_unsupported(&error) => {
            Err(Error::io("sync", folder, error))
        }
        _ => Ok(()),
    }
}

fn sync(file: &File, fault_point: &str) -> io::Result<()> {
    if IS_PUT_OFF.get() {
        return fault::point("hand-over").and_then(|()| hand_to_drive(file));
    }
    match fault::point(fault_point).and_then(|()| file.sync_all()) {
        // macOS cannot flush the drive behind an SMB share.
        Err(error) if is_unsupported(&error) => hand_to_drive(file),
        synced => synced,
    }
}

/// On macOS this leaves out the drive's flush. Elsewhere it is a whole sync.
fn hand_to_drive(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    return Ok(rustix::fs::fsync(file)?);
    #[cfg(not(unix))]
    file.sync_all()
}

/// Whether the file system does not have the call, which each system reports in its own way.
pub(super) fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        if matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::NOTTY)) {
            return true;
        }
    }
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
}
