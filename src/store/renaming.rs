//! Renaming a file with the best call that its file system has.
#![expect(clippy::disallowed_methods, reason = "`disk` renames files through this module")]

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::fault;
use super::flush::is_unsupported;

/// How long a rename waits for another program to close the file.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) const CAN_SWAP: bool = cfg!(any(target_os = "linux", target_os = "macos"));

/// Replaces whatever file lies at `to`.
pub(super) fn over(from: &Path, to: &Path) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && started.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(5)),
            renamed => return renamed,
        }
    }
}

/// Windows refuses to replace, move or remove what a reader, an indexer or a virus scanner has open.
pub(super) fn is_in_use(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

/// Fails if anything lies at `to`.
pub(super) fn to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match unless_taken(from, to) {
        Err(error) if is_unsupported(&error) => {}
        renamed => return renamed,
    }
    match link(from, to) {
        Ok(()) => {
            // The file has its name. A temporary name that stays is cleared later.
            let _ = fs::remove_file(from);
            Ok(())
        }
        // Without links the check is a step of its own, which is safe for whoever holds a lock.
        Err(error) if error.kind() != ErrorKind::AlreadyExists && to.symlink_metadata().is_err() => over(from, to),
        Err(_) => Err(ErrorKind::AlreadyExists.into()),
    }
}

pub(super) fn link(from: &Path, to: &Path) -> io::Result<()> {
    if fault::may_link() { fs::hard_link(from, to) } else { Err(ErrorKind::Unsupported.into()) }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod system {
    use rustix::fs::{CWD, RenameFlags, renameat_with};

    use super::*;

    fn rename_with(from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        if fault::may_swap() {
            Ok(renameat_with(CWD, from, CWD, to, flags)?)
        } else {
            Err(ErrorKind::Unsupported.into())
        }
    }

    pub fn unless_taken(from: &Path, to: &Path) -> io::Result<()> {
        rename_with(from, to, RenameFlags::NOREPLACE)
    }

    pub fn swap(one: &Path, other: &Path) -> io::Result<()> {
        rename_with(one, other, RenameFlags::EXCHANGE)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod system {
    use super::*;

    pub fn unless_taken(_: &Path, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub use self::unless_taken as swap;
}

pub(super) use self::system::swap;
use self::system::unless_taken;
