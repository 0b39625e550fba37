//! Going through a large folder on every core.

use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;
use std::sync::Mutex;

use crate::error::{Error, Result};

/// With fewer entries than this, starting a thread costs more than it saves.
const FEW: usize = 200;
/// How many entries a thread takes at once.
const BATCH: usize = 64;
const MOST_THREADS: usize = 4;

/// Calls `visit` for each entry. Each thread fills an `A` of its own. A folder that is missing has no entries.
pub(super) fn fold<A: Default + Send>(folder: &Path, visit: impl Fn(&mut A, &DirEntry) + Sync) -> Result<Vec<A>> {
    let cannot_list = |error| Error::io("list", folder, error);
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => Mutex::new(entries.map_err(cannot_list)?),
    };
    // The threads take turns at listing, so one lists while the others read.
    let take = |count: usize| -> Result<Vec<_>> {
        let mut listing = entries.lock().expect("a reader does not panic");
        // Git may remove the folder while it is listed.
        let is_gone =
            |entry: &io::Result<DirEntry>| entry.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::NotFound);
        listing.by_ref().take_while(|entry| !is_gone(entry)).take(count).collect::<io::Result<_>>().map_err(cannot_list)
    };
    let finish = |mut batch: Vec<DirEntry>| {
        let mut found = A::default();
        while !batch.is_empty() {
            batch.iter().for_each(|entry| visit(&mut found, entry));
            batch = take(BATCH)?;
        }
        Ok(found)
    };
    let first = take(FEW)?;
    let threads = if first.len() < FEW { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(MOST_THREADS)).map(|_| scope.spawn(|| finish(take(BATCH)?))).collect();
        let own = finish(first);
        [own]
            .into_iter()
            .chain(helpers.into_iter().map(|helper| helper.join().expect("a reader does not panic")))
            .collect()
    })
}
