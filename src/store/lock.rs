//! Exclusive locks between processes. The system frees one when its holder dies, so none can stick.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use fs4::{FileExt, TryLockError};

use super::{disk, fault};
use crate::error::{Code, Error, Result};

/// How long a command waits for its turn.
pub const PATIENCE: Duration = Duration::from_secs(20);
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

thread_local! {
    /// Tells whether this thread's caller has given up.
    static IS_CANCELLED: RefCell<Option<Box<dyn Fn() -> bool>>> = const { RefCell::new(None) };
}

/// Runs `work`, in which no lock is waited for or taken once `is_cancelled` holds. So work that has not yet begun to
/// write changes nothing, and work that holds its lock is finished.
pub fn unless_cancelled<T>(is_cancelled: impl Fn() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    IS_CANCELLED.set(Some(Box::new(is_cancelled)));
    let done = work();
    IS_CANCELLED.set(None);
    done
}

fn require_not_cancelled() -> Result<()> {
    if IS_CANCELLED.with_borrow(|is_cancelled| is_cancelled.as_ref().is_some_and(|is_cancelled| is_cancelled())) {
        return Err(Error::new(Code::Locked, "the call was cancelled while it waited for a lock"));
    }
    Ok(())
}

/// Held until dropped. We never remove a lock's file: two processes could then lock two different files.
/// Others may, so a lock can hold several files, and keeps the next process out while any one of them is left.
#[derive(Debug)]
#[must_use]
pub struct Lock(Vec<File>);

impl Lock {
    /// Takes the lock if it is free.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::try_take_opened(open(path).map_err(|error| cannot_open(path, error))?, path)
    }

    pub(super) fn try_take_opened(file: File, path: &Path) -> Result<Option<Self>> {
        Ok(attempt(&file, path)?.then(|| Self(vec![file])))
    }

    /// Whether some process holds the lock. Two that ask at once do not take each other for its holder.
    pub fn is_held(path: &Path) -> bool {
        let Ok((file, _)) = disk::open(path, File::options().read(true)) else { return false };
        let attempt = FileExt::try_lock_shared(&file);
        drop(Self(vec![file]));
        matches!(attempt, Err(TryLockError::WouldBlock))
    }

    /// Waits for the lock, but no longer than `patience`.
    pub fn take(path: &Path, patience: Duration) -> Result<Self> {
        Self::take_opened(open(path).map_err(|error| cannot_open(path, error))?, path, patience)
    }

    pub(super) fn take_opened(file: File, path: &Path, patience: Duration) -> Result<Self> {
        let started = Instant::now();
        let mut pause = Duration::from_micros(200);
        let mut announced = false;
        while !attempt(&file, path)? {
            require_not_cancelled()?;
            if started.elapsed() >= patience {
                let message = format!("another process has held {} for {} s", path.display(), patience.as_secs());
                return Err(
                    Error::new(Code::Locked, message).hint("run the same command again when that one has ended")
                );
            }
            if !announced && started.elapsed() >= ANNOUNCE_AFTER && io::stderr().is_terminal() {
                announced = writeln!(io::stderr(), "waiting for {}", path.display()).is_ok();
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(4));
        }
        let lock = Self(vec![file]);
        require_not_cancelled().map(|()| lock)
    }

    /// A second handle, which keeps the lock for as long as it is open if this process is killed.
    pub fn share(&self) -> io::Result<File> {
        self.0[0].try_clone()
    }

    /// One lock that holds the files of both.
    pub fn and(mut self, mut other: Self) -> Self {
        self.0.append(&mut other.0);
        self
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread forked still has the descriptor.
        for file in self.0.iter().rev() {
            let _ = FileExt::unlock(file);
        }
    }
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    disk::open(path, File::options().read(true).write(true).create(true))
        // In a shared checkout the file may be another user's; reading is enough to lock it.
        .or_else(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => disk::open(path, File::options().read(true)).map_err(|_| error),
            _ => Err(error),
        })
        .map(|(file, _)| file)
}

pub(super) fn cannot_open(path: &Path, error: io::Error) -> Error {
    Error::io("open the lock", path, error)
}

fn attempt(file: &File, path: &Path) -> Result<bool> {
    match fault::point("lock").map_err(TryLockError::Error).and_then(|()| FileExt::try_lock(file)) {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(Error::new(
            Code::Locked,
            format!("cannot lock {}: {error}; nothing is written unlocked", path.display()),
        )
        .hint("keep the project on a file system that supports file locks")),
    }
}
