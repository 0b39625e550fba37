//! The records of `run`. They grant permissions, so they lie in the user's own folder and never in the repository.

mod rolling;
mod transcript;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::rolling::RollingFile;
pub use self::transcript::Transcript;
use super::lock::{Lock, PATIENCE};
use super::{Watcher, disk, home};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::json;
use crate::model::run::records::{Activity, Doing, RunRecords, Turn, TurnEnd, short_line};

pub(super) const FOLDER: &str = "run";
const RECORDS: &str = "records.json";
const RECORDS_LOCK: &str = "records.lock";
/// Held for as long as `run` lives.
const RUN_LOCK: &str = "run.lock";
const ACTIVITIES: &str = "activities.json";
const TURNS: &str = "turns.jsonl";
const TRANSCRIPTS: &str = "transcripts";
const READ_LIMIT: u64 = 64 << 20;
/// A file of turns holds about 10,000.
const TURNS_LIMIT: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub struct RunStore {
    project: PathBuf,
    folder: PathBuf,
}

/// The records as the user is shown them.
#[derive(Clone, Debug, Default)]
pub struct RunView {
    pub records: RunRecords,
    pub is_running: bool,
    /// By department. Empty unless `run` lives.
    pub activities: BTreeMap<String, Activity>,
}

impl RunView {
    /// It is empty if the project never ran, which takes one `stat` to find out.
    pub fn of(project: &Path) -> Result<Self> {
        RunStore::of(project).ok().filter(|store| store.folder.exists()).map_or_else(|| Ok(Self::default()), Self::read)
    }

    fn read(store: RunStore) -> Result<Self> {
        let mut view = Self { records: store.read()?, is_running: store.is_running(), ..Self::default() };
        if view.is_running {
            let text = disk::read_text(&store.folder.join(ACTIVITIES), READ_LIMIT).ok().flatten();
            view.activities = text.and_then(|text| json::parse(&text).ok()).unwrap_or_default();
        } else {
            drop_permission_requests(&mut view.records);
        }
        Ok(view)
    }

    /// Whether a live `run` gives this department its turns, so that nobody has to pass a message on to it.
    pub fn drives(&self, department: &str) -> bool {
        self.activities.get(department).is_some_and(|activity| activity.doing != Doing::OpenElsewhere)
    }
}

impl RunStore {
    pub fn of(project: &Path) -> Result<Self> {
        Ok(Self { project: project.to_owned(), folder: home::project_folder(project)?.join(FOLDER) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn make_folder(&self) -> Result<PathBuf> {
        disk::make_folders(&home::make_project_folder(&self.project)?, FOLDER)
    }

    /// Takes the lock that one `run` holds for the checkout, unless another holds it. What died with an earlier run
    /// is dropped.
    pub fn start(&self) -> Result<Option<Lock>> {
        // A reader holds it for an instant, to see whether it is free.
        let lock = match Lock::take(&self.make_folder()?.join(RUN_LOCK), Duration::from_millis(500)) {
            Err(_) if self.is_running() => return Ok(None),
            taken => taken?,
        };
        self.update(drop_permission_requests)?;
        self.set_activities(&BTreeMap::new())?;
        Ok(Some(lock))
    }

    pub fn is_running(&self) -> bool {
        Lock::is_held(&self.folder.join(RUN_LOCK))
    }

    /// A project that never ran has empty records.
    pub fn read(&self) -> Result<RunRecords> {
        let path = self.folder.join(RECORDS);
        let Some(text) = disk::read_text(&path, READ_LIMIT)? else { return Ok(RunRecords::default()) };
        json::parse(&text).map_err(|error| {
            Error::new(Code::Damaged, format!("{} cannot be read: {}", path.display(), error.message))
                .hint("move that file away; the costs, the limits' counts and what you allowed for good start afresh")
        })
    }

    /// Changes the records under their lock, since the user answers from other processes.
    pub fn update<T>(&self, change: impl FnOnce(&mut RunRecords) -> T) -> Result<T> {
        let _lock = Lock::take(&self.make_folder()?.join(RECORDS_LOCK), PATIENCE)?;
        let before = self.read()?;
        let mut records = before.clone();
        let result = change(&mut records);
        if records != before {
            disk::replace(&self.folder.join(RECORDS), compact(&records))?;
        }
        Ok(result)
    }

    /// Says when the records may have changed.
    pub fn watcher(&self) -> Watcher {
        Watcher::of_paths(vec![self.folder.join(RECORDS)])
    }

    /// Ends a turn, makes the change `also` in the same write, and then adds the turn to the list of turns.
    pub fn end_turn<T>(
        &self,
        department: &str,
        end: TurnEnd,
        now: Moment,
        also: impl FnOnce(&mut RunRecords) -> T,
    ) -> Result<(Option<Turn>, T)> {
        let (turn, result) = self.update(|records| (records.end_turn(department, end, now), also(records)))?;
        if let Some(turn) = &turn {
            RollingFile::new(self.folder.join(TURNS), TURNS_LIMIT).append(&compact(turn))?;
        }
        Ok((turn, result))
    }

    /// Replaces what the sessions are shown to be doing. It is not synced, because it is of no use after a crash.
    pub fn set_activities(&self, activities: &BTreeMap<String, Activity>) -> Result<()> {
        let mut activities = activities.clone();
        activities.values_mut().for_each(|it| it.detail = short_line(&it.detail));
        disk::replace_unsynced(&self.folder.join(ACTIVITIES), compact(&activities))
    }

    pub fn transcript(&self, department: &str) -> Transcript {
        Transcript::new(&self.folder, TRANSCRIPTS, department)
    }
}

/// The session that asked has died with its run, so no answer could reach it.
fn drop_permission_requests(records: &mut RunRecords) {
    records.withdraw_where(|item| item.question.is_permission());
}

fn compact(value: &impl serde::Serialize) -> String {
    format!("{}\n", json::to_value(value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::run::items::{Limit, Question};
    use crate::model::run::records::Grant;

    #[test]
    fn a_request_for_permission_dies_with_its_run_and_a_limit_stays() {
        let home = tempfile::tempdir().unwrap();
        let store = RunStore { project: PathBuf::new(), folder: home.path().to_owned() };
        let mut records = RunRecords::default();
        records.ask("do", None, Question::permission(&Grant { tool: "Bash".into(), command: "make".into() }, ""), 0);
        records.ask("do", None, Question::Limit { limit: Limit::Budget { spent_usd: 1.5, budget_usd: 1.0 } }, 0);
        records.unknown.insert("newer".to_owned(), 1.into());
        disk::replace(&home.path().join(RECORDS), compact(&records)).unwrap();

        let lock = Lock::try_take(&home.path().join(RUN_LOCK)).unwrap();
        assert_eq!(RunView::read(store.clone()).unwrap().records, records);
        drop(lock);
        assert_eq!(RunView::read(store).unwrap().records.items, records.items[1..]);
    }
}
