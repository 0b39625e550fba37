//! Reading `tasks/`: the version in force of one record, or of all of them on every core.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::copies::Copies;
use super::layer::text_of;
use super::{Layer, Stamp, disk, listing};
use crate::error::Result;
use crate::model::lang::TASKS;
use crate::model::task::{Damage, Task};
use crate::model::team::Team;
use crate::model::{TaskId, handover};

#[derive(Clone, Debug)]
pub struct TaskFiles {
    pub folder: PathBuf,
    departments: Option<BTreeSet<String>>,
    copies: Copies,
}

/// What a name in `tasks/` stands for.
pub(super) enum TaskFileName {
    Record(TaskId),
    /// It looks like a record but cannot be one, such as a file manager's copy.
    Stray(Damage),
    Leftover(String),
    Other,
}

impl TaskFileName {
    fn of(entry: &DirEntry) -> Self {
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
        Ok(Self { folder: layer.path(TASKS)?, departments: None, copies: layer.copies.clone() })
    }

    /// The stamp of a task's file, or of its copy if the file is missing. `None` if there is no such task.
    /// A copy changes only together with its file, so one stamp tells whether the version in force has changed.
    pub fn stamp(&self, id: TaskId) -> Option<Stamp> {
        Stamp::at(&self.folder.join(id.file_name())).or_else(|| Stamp::at(&self.copies.copy_path(&id.file())))
    }

    /// `None` if there is no such task.
    pub fn read(&self, id: TaskId) -> Option<Result<Task, Damage>> {
        self.read_noting_lag(id).map(|(task, _)| task)
    }

    /// As [`Self::read`], and whether the task's file is behind.
    pub(super) fn read_noting_lag(&self, id: TaskId) -> Option<(Result<Task, Damage>, bool)> {
        let damage = |cause: String, text: &str| {
            let may_review = if text.contains("\"reviews\"") { handover::task_ids(text) } else { Vec::new() };
            Damage { file: id.file_name(), cause, may_review }
        };
        let found = self.copies.read(&id.file(), disk::RECORD_LIMIT).transpose()?;
        let is_behind = found.as_ref().is_ok_and(|found| found.is_behind());
        let text = match found {
            Ok(found) => text_of(found.bytes).map_err(|error| damage(error.message, "")),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(damage(Damage::FORBIDDEN.into(), "")),
            Err(error) => Err(damage(error.to_string(), "")),
        };
        let task = text.and_then(|text| match Task::parse(id, &text) {
            Ok(task) if self.departments.as_ref().is_none_or(|known| known.contains(&task.department)) => Ok(task),
            Ok(task) => Err(damage(format!("the team has no department {:?}", task.department), &text)),
            Err(error) => Err(damage(error.message, &text)),
        });
        Some((task, is_behind))
    }

    /// Calls `visit` for every name in the folder, and for every task that only the copies have. It also gets the
    /// entry, whose stamp is that of [`Self::stamp`]. This runs on a few threads, and each fills an `A` of its own.
    pub(super) fn fold<A: Default + Send>(
        &self,
        visit: impl Fn(&mut A, TaskFileName, &DirEntry) + Sync,
    ) -> Result<Vec<A>> {
        let listed = listing::fold(&self.folder, |(found, ids): &mut (A, Vec<TaskId>), entry| {
            let name = TaskFileName::of(entry);
            if let TaskFileName::Record(id) = name {
                ids.push(id);
            }
            visit(found, name, entry);
        })?;
        let (mut parts, ids): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
        let present: FxHashSet<_> = ids.into_iter().flatten().collect();
        parts.extend(listing::fold(&self.copies.copy_path(TASKS), |found: &mut A, entry| {
            if let TaskFileName::Record(id) = TaskFileName::of(entry)
                && !present.contains(&id)
            {
                visit(found, TaskFileName::Record(id), entry);
            }
        })?);
        Ok(parts)
    }

    /// Parses every record, trusting no cache, and keeps what `pick` returns. The order is arbitrary.
    pub fn parse_all<T: Send>(&self, pick: impl Fn(Task) -> Option<T> + Sync) -> Result<(Vec<T>, Vec<Damage>)> {
        let parts = self.fold(|(picked, damaged): &mut (Vec<T>, Vec<Damage>), name, _| match name {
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
