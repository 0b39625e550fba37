//! A scratch project, and running the executable in it with an environment of its own.

#[cfg(unix)]
mod accounts;
#[cfg(debug_assertions)]
pub mod faults;
mod hosts;
mod team;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub use self::hosts::feed;
pub use self::team::*;

pub const LAYER: &str = "docs/collaboration";
/// Holds a folder of safe copies for each layer that the project has had.
pub const COPIES: &str = ".agent-team/copies/.git/kept";

/// A project folder with `docs/spec.md` and `src/app.txt`, but no layer and no repository yet.
pub struct Project {
    scratch: tempfile::TempDir,
    pub root: PathBuf,
    env: BTreeMap<String, String>,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap().join("project");
        let project = Self { scratch, root, env: BTreeMap::new() };
        project.write("docs/spec.md", "# Goal\n\nA bookkeeping app.\n");
        project.write("src/app.txt", "v1\n");
        project
    }

    /// A project whose folder holds nothing.
    pub fn empty() -> Self {
        let project = Self::new();
        fs::remove_dir_all(&project.root).and_then(|()| fs::create_dir(&project.root)).unwrap();
        project
    }

    /// A project that holds a copy of `tests/fixtures/<name>`.
    pub fn from_fixture(name: &str) -> Self {
        let project = Self::new();
        copy_tree(&fixture(name), &project.root);
        project
    }

    /// A folder beside the project, for whatever must lie outside it.
    pub fn outside(&self) -> PathBuf {
        dunce::canonicalize(self.scratch.path()).unwrap()
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn read_json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    /// Where the safe copy of a file of the project lies, if it has one.
    #[track_caller]
    pub fn safe_copy(&self, relative: &str) -> Option<PathBuf> {
        let mut copies = self.safe_copies(relative);
        assert!(copies.len() < 2, "it is not clear which copy is meant: {copies:?}");
        copies.pop()
    }

    /// A file has a copy for each layer that the checkout has held.
    fn safe_copies(&self, relative: &str) -> Vec<PathBuf> {
        let homes = self.path(COPIES).read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        homes.map(|home| home.join(relative)).filter(|copy| copy.exists()).collect()
    }

    /// Removes a file or folder together with its safe copies, as if this checkout had never had it.
    pub fn lose(&self, relative: &str) {
        for path in self.safe_copies(relative).into_iter().chain([self.path(relative)]) {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        }
    }

    /// Every file of the project but git's, the locks and the caches.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = walkdir::WalkDir::new(&self.root).into_iter();
        let entries = entries.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".locks");
        entries
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| (entry.path().strip_prefix(&self.root).unwrap().to_owned(), fs::read(entry.path()).unwrap()))
            .collect()
    }

    /// A program to run in the project, with nothing of this machine's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", self.outside().join("home"));
        command.envs([("TZ", "UTC"), ("LANG", "C"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for who in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{who}_NAME"), "Test").env(format!("GIT_{who}_EMAIL"), "test@example.invalid");
        }
        command.envs(&self.env);
        command
    }

    /// `agent-team` with these arguments, split and quoted as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_agent-team"));
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, Some(0), "{line}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Runs a command that must be refused for `cause`, with a hint, and change no file. Returns standard error.
    #[track_caller]
    pub fn refused(&self, line: &str, cause: &str) -> String {
        let before = self.files();
        let ran = self.run(line);
        assert!(ran.code.is_some_and(|code| code != 0) && ran.stdout.is_empty(), "{line}\n{ran:?}");
        let token = ran.stderr.split(" | ").next().unwrap();
        assert!(
            token.ends_with("_ERROR") && ran.stderr.contains(cause),
            "{line}\nexpected {cause:?} in\n{}",
            ran.stderr
        );
        assert!(ran.stderr.lines().last().unwrap().starts_with("hint: "), "{}", ran.stderr);
        assert!(self.files() == before, "{line} was refused but changed a file");
        ran.stderr
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let ran = Ran::from(self.program("git").args(words(line)).output().unwrap());
        assert_eq!(ran.code, Some(0), "git {line}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout.trim().to_owned()
    }

    /// The findings of `doctor` that are of this kind.
    pub fn findings(&self, kind: &str) -> Vec<Value> {
        let reply: Value = serde_json::from_str(&self.run("doctor --json").stdout).unwrap();
        reply["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == kind).cloned().collect()
    }

    /// Commits everything, in a new repository on `main` if there is none.
    pub fn commit(&self, message: &str) {
        if !self.path(".git").exists() {
            self.git("init -q -b main");
        }
        self.git("add -A");
        self.git(&format!("commit -q --allow-empty -m {}", quote(message)));
    }
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

#[track_caller]
fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes in {line}"))
}

pub fn quote(text: impl AsRef<OsStr>) -> String {
    shlex::try_quote(&text.as_ref().to_string_lossy()).unwrap().into_owned()
}

/// Field `index` of a receipt's first line; the token is field 0.
#[track_caller]
pub fn field(receipt: &str, index: usize) -> String {
    let found = receipt.lines().next().and_then(|line| line.split(" | ").nth(index));
    found.unwrap_or_else(|| panic!("no field {index} in {receipt:?}")).to_owned()
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn copy_tree(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::write(target, fs::read(entry.path()).unwrap()).unwrap();
        }
    }
}
