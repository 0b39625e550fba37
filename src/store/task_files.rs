//! Reading `tasks/`: one record, or all of them on every core.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use super::{Layer, disk};
use crate::error::{Error, Result};
use crate::model::lang::TASKS;
use crate::model::task::{Damage, Task};
use crate::model::team::Team;
use crate::model::{TaskId, endings, handover};

/// With fewer entries than this, starting a thread costs more than it saves.
const FEW: usize = 200;
/// How many entries a thread takes at once.
const BATCH: usize = 64;
const MOST_THREADS: usize = 4;

#[derive(Clone, Debug)]
pub struct TaskFiles {
    pub folder: PathBuf,
    departments: Option<BTreeSet<String>>,
}

/// What a name in `tasks/` stands for.
pub enum TaskFileName {
    Record(TaskId),
    /// It looks like a record but cannot be one, such as a file manager's copy.
    Stray(Damage),
    Leftover(String),
    Other,
}

impl TaskFileName {
    pub fn of(entry: &DirEntry) -> Self {
        let name = entry.file_name();
        match name.as_encoded_bytes().strip_suffix(b".json").and_then(TaskId::from_bytes) {
            Some(id) => Self::Record(id),
            None => match name.to_string_lossy().into_owned() {
                file if looks_like_record(&file) => Self::Stray(Damage {
                    file,
                    cause: "its name is not a task id; if it is a copy, move it out of tasks/".into(),
                    may_review: Vec::new(),
                }),
                file if disk::is_leftover(&file) => Self::Leftover(file),
                _ => Self::Other,
            },
        }
    }
}

pub fn looks_like_record(name: &str) -> bool {
    name.starts_with("TASK-") && name.ends_with(".json")
}

impl TaskFiles {
    pub fn new(layer: &Layer, team: &Team) -> Result<Self> {
        Ok(Self { departments: Some(team.departments.keys().cloned().collect()), ..Self::of_any_team(layer)? })
    }

    /// For when the session state cannot be read: a task's department is then not checked.
    pub fn of_any_team(layer: &Layer) -> Result<Self> {
        Ok(Self { folder: layer.path(TASKS)?, departments: None })
    }

    pub fn path(&self, id: TaskId) -> PathBuf {
        self.folder.join(id.file_name())
    }

    /// `None` if there is no such file.
    pub fn read(&self, id: TaskId) -> Option<Result<Task, Damage>> {
        let damage = |cause: String, text: &str| {
            let may_review = if text.contains("\"reviews\"") { handover::task_ids(text) } else { Vec::new() };
            Damage { file: id.file_name(), cause, may_review }
        };
        let text = match disk::read_bytes(&self.path(id), disk::RECORD_LIMIT).transpose()? {
            Ok(bytes) => disk::decode(bytes).map(endings::without_lone_cr).map_err(|error| damage(error.message, "")),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(damage(Damage::FORBIDDEN.into(), "")),
            Err(error) => Err(damage(error.to_string(), "")),
        };
        Some(text.and_then(|text| match Task::parse(id, &text) {
            Ok(task) if self.departments.as_ref().is_none_or(|known| known.contains(&task.department)) => Ok(task),
            Ok(task) => Err(damage(format!("the team has no department {:?}", task.department), &text)),
            Err(error) => Err(damage(error.message, &text)),
        }))
    }

    /// Calls `visit` for every entry of the folder, on a few threads. Each thread fills an `A` of its own.
    pub fn fold<A: Default + Send>(&self, visit: impl Fn(&mut A, &DirEntry) + Sync) -> Result<Vec<A>> {
        let cannot_list = |error| Error::io("list", &self.folder, error);
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => Mutex::new(entries.map_err(cannot_list)?),
        };
        // The threads take turns at listing, so one lists while the others read.
        let take = |count: usize| -> Result<Vec<_>> {
            let mut listing = entries.lock().expect("a reader does not panic");
            listing.by_ref().take(count).collect::<io::Result<_>>().map_err(cannot_list)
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
            let helpers: Vec<_> =
                (1..threads.min(MOST_THREADS)).map(|_| scope.spawn(|| finish(take(BATCH)?))).collect();
            let own = finish(first);
            [own]
                .into_iter()
                .chain(helpers.into_iter().map(|helper| helper.join().expect("a reader does not panic")))
                .collect()
        })
    }

    /// Parses every record, trusting no cache, and keeps what `pick` returns. The order is arbitrary.
    pub fn parse_all<T: Send>(&self, pick: impl Fn(Task) -> Option<T> + Sync) -> Result<(Vec<T>, Vec<Damage>)> {
        let parts =
            self.fold(|(picked, damaged): &mut (Vec<T>, Vec<Damage>), entry| match TaskFileName::of(entry) {
                TaskFileName::Record(id) => match self.read(id) {
                    Some(Ok(task)) => picked.extend(pick(task)),
                    Some(Err(damage)) => damaged.push(damage),
                    None => {}
                },
                TaskFileName::Stray(damage) => damaged.push(damage),
                TaskFileName::Leftover(_) | TaskFileName::Other => {}
            })?;
        let (picked, damaged): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut damaged: Vec<_> = damaged.into_iter().flatten().collect();
        damaged.sort_by(|a, b| a.file.cmp(&b.file));
        Ok((picked.into_iter().flatten().collect(), damaged))
    }
}
