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

/// The cache is written anew once this much text had to be read without it. Reading less is faster than the writing.
const WORTH_SAVING: usize = 128 * 1024;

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

pub struct SearchedFiles<'a> {
    layer: &'a Layer,
    team: &'a Team,
    tasks: TaskFiles,
}

/// What one thread found.
struct ScanPart<'a, T> {
    picked: Vec<T>,
    unsearched: Vec<Unsearched>,
    unchanged: Vec<Entry<'a>>,
    /// The sound files that had to be read, each with its stamp and its encoded documents.
    read: Vec<(String, Stamp, Vec<u8>)>,
}

impl<T> Default for ScanPart<'_, T> {
    fn default() -> Self {
        Self { picked: Vec::new(), unsearched: Vec::new(), unchanged: Vec::new(), read: Vec::new() }
    }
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
        let cache = Cache::read(self.layer, self.team);
        let scan = Scan { files: self, cached: cache.entries(), pick, now };
        let mut parts = self.tasks.fold(|part: &mut ScanPart<'_, T>, name, entry| match name {
            TaskFileName::Record(id) => scan.visit(part, &id.file(), entry.metadata().ok().as_ref().map(Stamp::of)),
            TaskFileName::Stray(damage) => part.unsearched.push(damage.into()),
            TaskFileName::Leftover(_) | TaskFileName::Other => {}
        })?;
        let mut others = ScanPart::default();
        for file in self.besides_tasks(&mut others.unsearched) {
            let stamp = Stamp::at(&self.layer.folder().join(&file));
            scan.visit(&mut others, &file, stamp.or_else(|| Stamp::at(&self.layer.copies.copy_path(&file))));
        }
        parts.push(others);

        let read = || parts.iter().flat_map(|part| &part.read);
        if read().map(|(_, _, documents)| documents.len()).sum::<usize>() >= WORTH_SAVING {
            let new = read().map(|(file, stamp, documents)| Entry { file, stamp: *stamp, documents });
            cache.save(parts.iter().flat_map(|part| part.unchanged.iter().copied()).chain(new));
        }
        let mut picked = Vec::new();
        let mut unsearched = Vec::new();
        for part in parts {
            picked.extend(part.picked);
            unsearched.extend(part.unsearched);
        }
        unsearched.sort();
        Ok((picked, unsearched))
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

struct Scan<'a, Pick> {
    files: &'a SearchedFiles<'a>,
    cached: FxHashMap<&'a str, Entry<'a>>,
    pick: Pick,
    now: SystemTime,
}

impl<'a, T, Pick: Fn(Place<'_>, &Folded<'_>) -> Option<T>> Scan<'a, Pick> {
    /// `stamp` was taken before this reads the file, so that a change in between makes it out of date.
    fn visit(&self, part: &mut ScanPart<'a, T>, file: &str, stamp: Option<Stamp>) {
        let mut pick_from = |documents: &[u8]| {
            let documents = cache::decode(documents).enumerate();
            part.picked.extend(documents.filter_map(|(position, it)| (self.pick)(Place { file, position }, &it)));
        };
        if let Some(entry) = self.cached.get(file).filter(|entry| Some(entry.stamp) == stamp) {
            pick_from(entry.documents);
            part.unchanged.push(*entry);
            return;
        }
        let (documents, unsearched) = self.files.read(file);
        let documents = cache::encode(&documents);
        pick_from(&documents);
        // A damaged file stays out of the cache, so that every search names it.
        if let Some(unsearched) = unsearched {
            part.unsearched.push(unsearched);
        } else if let Some(stamp) = stamp.and_then(|stamp| stamp.if_settled(self.now)) {
            part.read.push((file.to_owned(), stamp, documents));
        }
    }
}
