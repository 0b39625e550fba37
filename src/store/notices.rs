//! What the notifier keeps in the user's private folder: which items it has told them of, and its last failure.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::lock::Lock;
use super::{disk, home};
use crate::error::Result;
use crate::model::json;

const TOLD: &str = "notified.json";
const LOCK: &str = "notified.lock";
const FAILURE: &str = "notify-failure.txt";
const LIMIT: u64 = 16 << 20;

/// Records that the user is told of `waiting`, and returns those keys that are new. Of two processes that watch one
/// project, only one gets each. Keys that no longer wait are dropped, if the list `is_whole`.
pub fn take_new(project: &Path, waiting: &BTreeSet<String>, is_whole: bool) -> Result<BTreeSet<String>> {
    let folder = home::make_project_folder(project)?;
    let _lock = Lock::take(&folder.join(LOCK), Duration::from_secs(10))?;
    // If the file is damaged, the worst is that the user is told once more.
    let told = disk::read_text(&folder.join(TOLD), LIMIT).ok().flatten();
    let told: BTreeSet<String> = told.and_then(|text| json::parse(&text).ok()).unwrap_or_default();
    let kept = if is_whole { waiting.clone() } else { waiting | &told };
    if kept != told {
        disk::replace_unsynced(&folder.join(TOLD), json::render(&kept))?;
    }
    Ok(waiting - &told)
}

pub fn last_failure(project: &Path) -> Option<String> {
    disk::read_text(&home::project_folder(project).ok()?.join(FAILURE), LIMIT).ok()?
}

pub fn set_failure(project: &Path, failure: Option<&str>) -> Result<()> {
    if last_failure(project).as_deref() == failure {
        return Ok(());
    }
    match failure {
        Some(failure) => home::write_private(project, FAILURE, failure).map(drop),
        None => disk::remove(&home::project_folder(project)?.join(FAILURE)),
    }
}
