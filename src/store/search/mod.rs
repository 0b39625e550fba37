//! Going through all that can be searched, in the versions that are in force.
//!
//! Every file is looked at with one stat, and read only if the cache has no text for its stamp. Deleting the cache
//! changes nothing but time.

mod cache;

use std::collections::BTreeSet;
use std::time::SystemTime;

use rustc_hash::FxHashMap;
use serde::Serialize;

pub(super) use self::cache::FILE as CACHE_FILE;
pub use self::cache::Folded;
use self::cache::{Cache, Entry};
use super::task_files::{TaskFileName, TaskFiles};
use super::{Layer, Stamp};
use crate::error::Result;
use crate::model::lang::in_project;
use crate::model::merge::RecordFile;
use crate::model::search::{Document, DocumentKind};
use crate::model::task::Damage;
use crate::model::team::Team;
use crate::model::text;

/// With fewer files than this to read, starting a thread costs more than it saves.
const FEW: usize = 100;

/// A file that could not be searched, or not all of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unsearched {
    /// Within the project.
    pub file: String,
    pub cause: String,
}

impl From<Damage> for Unsearched {
    fn from(damage: Damage) -> Self {
        Self { file: in_project(&super::damaged_file(&damage)), cause: damage.cause }
    }
}

/// Where a document is.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Within the layer.
    pub file: &'a str,
    /// Among the file's documents.
    pub position: usize,
}

type Stamps = FxHashMap<String, Option<Stamp>>;

pub struct SearchedFiles<'a> {
    layer: &'a Layer,
    team: &'a Team,
    tasks: TaskFiles,
}

impl<'a> SearchedFiles<'a> {
    pub fn new(layer: &'a Layer, team: &'a Team) -> Result<Self> {
        Ok(Self { layer, team, tasks: TaskFiles::new(layer, team)? })
    }

    /// The documents in one file of the layer, and what is wrong with it if anything is.
    pub fn read(&self, file: &str) -> (Vec<Document>, Option<Unsearched>) {
        let lang = self.layer.lang;
        let unsearched = |cause| Some(Unsearched { file: in_project(file), cause });
        let read = match RecordFile::of(file, lang) {
            Some(RecordFile::Task(id)) => match self.tasks.read(id) {
                Some(Ok(task)) => return (vec![Document::of_task(&task, lang)], None),
                Some(Err(damage)) => return (Vec::new(), Some(damage.into())),
                None => Ok(None),
            },
            Some(RecordFile::Week) => self.layer.read_week(file),
            _ => self.layer.read(file),
        };
        match read.map(|text| Document::all_in(file, &text.unwrap_or_default(), lang)) {
            Ok((documents, lines)) if lines.is_empty() => (documents, None),
            Ok((documents, lines)) => {
                (documents, unsearched(format!("these lines cannot be read: {}", text::some_of(&lines, ", "))))
            }
            Err(error) => (Vec::new(), unsearched(error.message)),
        }
    }

    /// Shows `pick` every document, and returns what it keeps in no particular order.
    pub fn scan<T: Send>(
        &self,
        pick: impl Fn(Place<'_>, &Folded<'_>) -> Option<T> + Sync,
    ) -> Result<(Vec<T>, Vec<Unsearched>)> {
        let now = SystemTime::now();
        // A stamp is taken before its file is read, so that a change in between makes it out of date.
        let (mut left, mut unsearched) = self.stamps()?;
        let pick_from = |file: &str, documents: &[u8], picked: &mut Vec<T>| {
            let documents = cache::decode(documents).enumerate();
            picked.extend(documents.filter_map(|(position, it)| pick(Place { file, position }, &it)));
        };
        let mut picked = Vec::new();
        let cache = Cache::new(self.layer, self.team);
        cache.read(|entry| {
            let is_current = left.get(entry.file) == Some(&Some(entry.stamp));
            if is_current {
                left.remove(entry.file);
                pick_from(entry.file, entry.documents, &mut picked);
            }
            is_current
        });

        let read_share = |share: &[(String, Option<Stamp>)]| {
            let mut picked = Vec::new();
            let mut unsearched = Vec::new();
            for (file, stamp) in share {
                let (documents, fault) = self.read(file);
                let documents = cache::encode(&documents);
                pick_from(file, &documents, &mut picked);
                // A damaged file stays out of the cache, so that every search names it.
                if let Some(fault) = fault {
                    unsearched.push(fault);
                } else if let Some(stamp) = stamp.and_then(|stamp| stamp.if_settled(now)) {
                    cache.add(Entry { file, stamp, documents: &documents });
                }
            }
            (picked, unsearched)
        };
        let left = Vec::from_iter(left);
        let (first, second) = left.split_at(left.len() / 2);
        let shares = if left.len() < FEW {
            [read_share(first), read_share(second)]
        } else {
            std::thread::scope(|scope| {
                let other = scope.spawn(|| read_share(second));
                [read_share(first), other.join().expect("a reader does not panic")]
            })
        };
        for (more_picked, more_unsearched) in shares {
            picked.extend(more_picked);
            unsearched.extend(more_unsearched);
        }
        unsearched.sort();
        Ok((picked, unsearched))
    }

    /// Every searched file with its stamp, and what cannot be listed.
    fn stamps(&self) -> Result<(Stamps, Vec<Unsearched>)> {
        let parts = self.tasks.fold(|(stamps, strays): &mut (Vec<_>, Vec<_>), name, entry| match name {
            TaskFileName::Record(id) => stamps.push((id.file(), entry.metadata().ok().as_ref().map(Stamp::of))),
            TaskFileName::Stray(damage) => strays.push(Unsearched::from(damage)),
            TaskFileName::Leftover(_) | TaskFileName::Other => {}
        })?;
        let mut stamps = Stamps::default();
        let mut unsearched = Vec::new();
        for (more_stamps, strays) in parts {
            stamps.extend(more_stamps);
            unsearched.extend(strays);
        }
        for file in self.besides_tasks(&mut unsearched) {
            let of_copy = || Stamp::at(&self.layer.copies.copy_path(&file));
            let stamp = Stamp::at(&self.layer.folder().join(&file)).or_else(of_copy);
            stamps.insert(file, stamp);
        }
        Ok((stamps, unsearched))
    }

    /// The searched files other than tasks, with those that only the safe copies have.
    fn besides_tasks(&self, unsearched: &mut Vec<Unsearched>) -> BTreeSet<String> {
        let names = self.layer.names();
        let copies = &self.layer.copies;
        let mut files = BTreeSet::from([names.mistakes.to_owned()]);
        for folder in [names.departments, names.conclusions] {
            files.extend(copies.copies_below(folder));
            if copies.has_foreign_files() {
                continue;
            }
            let within = |path: &std::path::Path| {
                let path = path.strip_prefix(self.layer.folder()).unwrap_or(path);
                path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
            };
            for entry in walkdir::WalkDir::new(self.layer.folder().join(folder)).follow_root_links(false) {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    Ok(entry) if super::disk::is_desktop_litter(&entry.file_name().to_string_lossy()) => {}
                    Ok(entry) => drop(files.insert(within(entry.path()))),
                    Err(error) => {
                        if let Some((path, cause)) = error.path().zip(error.io_error())
                            && cause.kind() != std::io::ErrorKind::NotFound
                        {
                            unsearched.push(Unsearched { file: in_project(&within(path)), cause: cause.to_string() });
                        }
                    }
                }
            }
        }
        files.retain(|file| DocumentKind::of(file, self.layer.lang).is_some());
        files
    }
}
