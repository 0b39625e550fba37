//! A remote in memory, and what can go wrong on the way to it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use agent_team::error::{Code, Error, Result};
use agent_team::model::sharing::{Commit, Files, OFFLINE, Remote};
use agent_team::model::team::Machine;

/// A branch that only moves forward. A commit's id is `c` and its number among all that were ever made.
#[derive(Default)]
pub struct Server {
    /// Each with its parent, its files and its machine.
    made: Vec<(Option<String>, Files, String)>,
    /// The accepted commits, oldest first.
    branch: Vec<String>,
    places: BTreeMap<String, usize>,
    /// Each file's versions, with the place on the branch at which each came.
    versions: BTreeMap<String, Vec<(usize, Vec<u8>)>>,
}

impl Server {
    pub fn length(&self) -> usize {
        self.branch.len()
    }

    fn made(&self, id: &str) -> &(Option<String>, Files, String) {
        &self.made[id[1..].parse::<usize>().unwrap()]
    }

    pub fn files_at(&self, place: usize) -> &Files {
        &self.made(&self.branch[place]).1
    }

    /// A file as it was when the branch had this many commits.
    pub fn read(&self, length: usize, file: &str) -> Option<&[u8]> {
        self.versions.get(file)?.iter().rfind(|(place, _)| *place < length).map(|(_, bytes)| &bytes[..])
    }

    pub fn latest(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.versions.iter().map(|(file, versions)| (file, &versions.last().unwrap().1))
    }
}

/// Counts down the steps that a process has left before it is killed. From then on every step fails and does nothing.
pub struct Life(Cell<usize>);

impl Life {
    pub fn new(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    pub fn step(&self) -> Result<()> {
        self.0.set(self.0.get().saturating_sub(1));
        if self.is_over() { Err(Error::new(Code::Io, "killed")) } else { Ok(()) }
    }

    pub fn is_over(&self) -> bool {
        self.0.get() == 0
    }
}

/// One process's way to the remote.
pub struct Link<'a> {
    pub server: &'a RefCell<Server>,
    pub life: &'a Life,
    pub is_up: Cell<bool>,
    /// Whether its next push arrives, and gets no answer.
    pub loses_reply: Cell<bool>,
    /// Whether the network goes down with that reply.
    pub stays_down: bool,
    /// What other machines do between its first look and its first push.
    pub meanwhile: RefCell<Option<Box<dyn FnOnce() + 'a>>>,
    pub was_rejected: Cell<bool>,
}

impl Link<'_> {
    fn reach(&self) -> Result<()> {
        self.life.step()?;
        if self.is_up.get() { Ok(()) } else { Err(offline()) }
    }
}

fn offline() -> Error {
    Error::new(Code::External, "no answer").exit(OFFLINE)
}

impl Remote for Link<'_> {
    fn look(&self, _: Option<&str>) -> Result<Option<String>> {
        self.reach()?;
        Ok(self.server.borrow().branch.last().cloned())
    }

    fn history(&self, tip: &str, since: Option<&str>) -> Result<Option<Vec<Commit>>> {
        let server = self.server.borrow();
        let Some(first) = since.map_or(Some(0), |since| server.places.get(since).map(|place| place + 1)) else {
            return Ok(None);
        };
        let commit = |id: &String| Commit { id: id.clone(), machine: server.made(id).2.clone(), seconds: 0 };
        Ok(server.branch.get(first..server.places[tip] + 1).map(|ids| ids.iter().rev().map(commit).collect()))
    }

    fn changes(&self, from: Option<&str>, to: &str) -> Result<Vec<String>> {
        let server = self.server.borrow();
        let places = from.map_or(0, |from| server.places[from] + 1)..=server.places[to];
        let files: BTreeSet<_> =
            places.flat_map(|place| server.files_at(place)).map(|(file, _)| file.clone()).collect();
        Ok(files.into_iter().collect())
    }

    fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        let server = self.server.borrow();
        Ok(server.read(server.places[commit] + 1, file).map(<[u8]>::to_vec))
    }

    fn commit(&self, parent: Option<&str>, files: &[(String, Vec<u8>)], by: &Machine) -> Result<String> {
        self.life.step()?;
        let mut server = self.server.borrow_mut();
        server.made.push((parent.map(str::to_owned), files.to_vec(), by.id.clone()));
        Ok(format!("c{}", server.made.len() - 1))
    }

    fn push(&self, commit: &str) -> Result<()> {
        if let Some(others) = self.meanwhile.take() {
            others();
        }
        self.reach()?;
        let mut server = self.server.borrow_mut();
        let (parent, files, _) = server.made(commit).clone();
        if parent.as_ref() != server.branch.last() {
            self.was_rejected.set(true);
            return Err(Error::new(Code::External, "rejected"));
        }
        let place = server.branch.len();
        server.branch.push(commit.to_owned());
        server.places.insert(commit.to_owned(), place);
        for (file, bytes) in files {
            server.versions.entry(file).or_default().push((place, bytes));
        }
        if self.loses_reply.take() {
            self.is_up.set(!self.stays_down);
            return Err(offline());
        }
        Ok(())
    }
}
