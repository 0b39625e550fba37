//! Reading the files of the shared branch from the object database.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use git2::Oid;
use rustc_hash::FxHashMap;

use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::limits::WEEK_LIMIT;
use crate::model::sharing::{BRANCH, file_at, place_of};

const FOLDER: i32 = 0o040000;
const PLAIN_FILES: [i32; 2] = [0o100644, 0o100755];
/// A few small trees that name each other can stand for billions of files.
const MOST_ENTRIES: usize = 2_000_000;
const DEEPEST: usize = 64;
const CACHED_FOLDERS: usize = 4096;

/// Each name with its object and its mode.
type Folder = BTreeMap<String, (Oid, i32)>;

pub(super) struct Trees<'a> {
    repo: &'a Repo,
    folders: RefCell<FxHashMap<Oid, Rc<Folder>>>,
}

#[derive(Default)]
struct Differences {
    /// Each path on the branch, with what the newer side has there.
    files: Vec<(String, Option<Oid>)>,
    entries: usize,
}

impl<'a> Trees<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, folders: RefCell::default() }
    }

    fn folder(&self, id: Oid) -> Result<Rc<Folder>> {
        let mut folders = self.folders.borrow_mut();
        if let Some(folder) = folders.get(&id) {
            return Ok(Rc::clone(folder));
        }
        let tree = self.repo.objects.find_tree(id)?;
        let entries =
            tree.iter().map(|it| (String::from_utf8_lossy(it.name_bytes()).into_owned(), (it.id(), it.filemode())));
        let folder = Rc::new(entries.collect());
        if folders.len() == CACHED_FOLDERS {
            folders.clear();
        }
        folders.insert(id, Rc::clone(&folder));
        Ok(folder)
    }

    pub fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        let mut entry = (self.repo.commit(commit)?.tree_id(), FOLDER);
        for name in place_of(file).split('/') {
            let found = if entry.1 == FOLDER { self.folder(entry.0)?.get(name).copied() } else { None };
            let Some(found) = found else { return Ok(None) };
            entry = found;
        }
        let (id, mode) = entry;
        if !PLAIN_FILES.contains(&mode) {
            return Err(Error::invalid("it is a link, a folder or a submodule"));
        }
        let objects = self.repo.objects.odb()?;
        if objects.read_header(id)?.0 as u64 > WEEK_LIMIT {
            return Err(Error::invalid(format!("it is larger than the limit of {} MiB", WEEK_LIMIT >> 20)));
        }
        Ok(Some(objects.read(id)?.data().to_vec()))
    }

    pub fn changes(&self, from: Option<&str>, to: &str) -> Result<Vec<String>> {
        Ok(self.differences(from, to)?.into_iter().map(|(place, _)| file_at(place)).collect())
    }

    /// Whether the repository holds every file that is new in `to`.
    pub fn has_files(&self, from: Option<&str>, to: &str) -> bool {
        let (Ok(differences), Ok(objects)) = (self.differences(from, to), self.repo.objects.odb()) else {
            return false;
        };
        differences.into_iter().filter_map(|(_, id)| id).all(|id| objects.exists(id))
    }

    fn differences(&self, from: Option<&str>, to: &str) -> Result<Vec<(String, Option<Oid>)>> {
        let top = |commit| self.repo.commit(commit).map(|commit| commit.tree_id());
        let mut found = Differences::default();
        self.compare("", from.map(top).transpose()?, Some(top(to)?), &mut found)?;
        Ok(found.files)
    }

    fn compare(&self, path: &str, old: Option<Oid>, new: Option<Oid>, found: &mut Differences) -> Result<()> {
        let open = |id: Option<Oid>| id.map_or_else(|| Ok(Rc::default()), |id| self.folder(id));
        let old = open(old)?;
        let new = open(new)?;
        found.entries += old.len() + new.len();
        if found.entries > MOST_ENTRIES || path.matches('/').count() > DEEPEST {
            let message = format!("the remote's branch {BRANCH} holds far more files or folders than any team has");
            return Err(Error::new(Code::Damaged, message)
                .hint("nothing is lost; have the user revert the commit that added them"));
        }
        let names: BTreeSet<_> = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
        for name in names {
            let sides = [old.get(name), new.get(name)];
            let [old_folder, new_folder] = sides.map(|side| side.filter(|it| it.1 == FOLDER).map(|it| it.0));
            if old_folder.is_some() || new_folder.is_some() {
                self.compare(&format!("{path}{name}/"), old_folder, new_folder, found)?;
            }
            if sides.iter().flatten().any(|(_, mode)| *mode != FOLDER) {
                let file = sides[1].filter(|(_, mode)| PLAIN_FILES.contains(mode)).map(|(id, _)| *id);
                found.files.push((format!("{path}{name}"), file));
            }
        }
        Ok(())
    }
}
