//! The projects that scenarios are played on, and how commands run in them.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::layer::Layer;
use crate::meter::{Ran, clean, ok};

pub const AS_LEAD: &str = "--actor lead/lead-1";
pub const CHECKED: &str = "--verified 已打开 --unverified 无 --mistake-check 无命中";
pub const EVENT: &str =
    "--department dev --type MILESTONE --initiator agent --fact 导出完成 --result 可以导出 --pointer docs/spec.md";
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// How the id of each copied task begins.
pub const COPY: &str = "TASK-20260101-";

/// Each layer is built when it is first needed, and deleted only at the end of the run.
#[derive(Default)]
pub struct Samples(HashMap<Layer, Sample>);

impl Samples {
    pub fn get(&mut self, layer: Layer) -> &Sample {
        self.0.entry(layer).or_insert_with(|| Sample::new(layer))
    }
}

/// A committed project with a Chinese layer, whose sessions are `lead-1`, `dev-1` and so on. No task is claimed.
pub struct Sample {
    pub layer: Layer,
    /// The project, and beside it a home folder and the stand-in host.
    scratch: tempfile::TempDir,
    /// The layer as it was built: each file's bytes, and `None` for a folder.
    built: HashMap<PathBuf, Option<Vec<u8>>>,
    rounds: Cell<usize>,
}

/// The `agent-team` that is timed.
pub fn executable() -> PathBuf {
    std::env::var_os("AGENT_TEAM").map_or(env!("CARGO_BIN_EXE_agent-team").into(), PathBuf::from)
}

/// About 3 KB, which makes a closed task about 4.
pub fn details() -> String {
    "把本月账单导出为 CSV，核对每一笔的日期、金额与分类。Keep the column order. ".repeat(28)
}

/// The flags that describe a task.
pub fn brief() -> String {
    format!(
        "--title 导出本月账单 --details '{}' --acceptance-exit 表格软件能打开导出的文件 --failure-path 账单为空",
        details()
    )
}

pub fn enqueue(department: &str) -> String {
    format!("task enqueue {AS_LEAD} --department {department} {}", brief())
}

impl Sample {
    fn new(layer: Layer) -> Self {
        // Not the system's temporary folder, which may be in memory, where a sync costs nothing.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut sample = Self { layer, scratch, built: HashMap::new(), rounds: Cell::new(0) };
        sample.write("docs/spec.md", "# 目标\n");
        sample.write("src/app.txt", "v1\n");
        // The records stay uncommitted, or checking them out would be most of what an outsourcing takes.
        sample.write(".gitignore", "/docs/collaboration/tasks/\n");
        sample.shell(&format!(
            "git init -q -b main; git config user.name Bench; git config user.email bench@example.invalid
             git config gc.auto 0; mkdir ../bin ../home ../trash; ln -s {} ../bin/{}",
            shlex::try_quote(std::env::current_exe().unwrap().to_str().unwrap()).unwrap(),
            crate::host::PROGRAM
        ));
        crate::generate::contents(&sample);
        sample.refresh();
        if layer != Layer::Library {
            // Straight into a pack. Deleting thousands of loose objects would make ext4 slow to create the next files.
            sample.shell("git -c core.bigFileThreshold=1 add -A; git commit -qm Start");
        }
        sample.built = sample.changeable().into_iter().map(|path| (path.clone(), fs::read(path).ok())).collect();
        sample
    }

    /// Everything in the layer that a scenario may change, each folder after what it holds.
    fn changeable(&self) -> Vec<PathBuf> {
        let is_changeable = |name: &str| name != ".locks" && !name.starts_with(COPY);
        let all = WalkDir::new(self.root().join("docs/collaboration")).into_iter();
        let entries = all.filter_entry(|entry| is_changeable(&entry.file_name().to_string_lossy()));
        let mut paths: Vec<_> = entries.flatten().map(walkdir::DirEntry::into_path).collect();
        paths.reverse();
        paths
    }

    /// Puts the layer back as it was built, so that all scenarios can share it. Nothing is deleted before the run ends.
    pub fn restore(&self) {
        for path in self.changeable().into_iter().filter(|path| !self.built.contains_key(path)) {
            // A safe copy would keep the record in force.
            for path in self.safe_copy(&path).into_iter().chain([path]) {
                fs::rename(path, self.scratch.path().join(format!("trash/{}", uuid::Uuid::new_v4()))).unwrap();
            }
        }
        for (path, bytes) in self.built.iter().filter_map(|(path, bytes)| Some((path, bytes.as_ref()?))) {
            if fs::read(path).ok().as_ref() != Some(bytes) {
                fs::write(path, bytes).unwrap();
            }
        }
        self.refresh();
    }

    fn safe_copy(&self, path: &Path) -> Option<PathBuf> {
        let within = path.strip_prefix(self.root()).ok()?;
        let homes = fs::read_dir(self.root().join(".agent-team/copies/.git/kept")).ok()?;
        homes.map(|home| home.unwrap().path().join(within)).find(|copy| copy.exists())
    }

    /// Flushes what was generated, so that no measured sync pays for it.
    pub fn settle(&self) {
        ok(clean("sync"));
    }

    /// Builds the cache, once the newest file is old enough for it to be trusted.
    fn refresh(&self) {
        match self.layer {
            Layer::Library => {}
            Layer::Old(_) => self.drop_cache(),
            _ => {
                std::thread::sleep(std::time::Duration::from_millis(50));
                self.ok("task rebuild-index");
            }
        }
    }

    pub fn drop_cache(&self) {
        let locks = self.root().join("docs/collaboration/.locks");
        if locks.exists() {
            fs::remove_dir_all(locks).unwrap();
        }
    }

    /// A number that no earlier round on this sample had.
    pub fn next_round(&self) -> usize {
        self.rounds.replace(self.rounds.get() + 1)
    }

    pub fn root(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    pub fn record(&self, id: &str) -> PathBuf {
        self.root().join(format!("docs/collaboration/tasks/{id}.json"))
    }

    pub fn write(&self, relative: &str, content: &str) {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// `agent-team` with these arguments, split and quoted as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let beside = |name| self.scratch.path().join(name);
        // The stand-in comes first, so that no real host is ever started.
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([beside("bin")].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = self.program(executable(), line);
        command.env("PATH", path).env("HOME", beside("home"));
        command
    }

    /// Has the user's notifier append each item to the file whose path this returns.
    pub fn notify_into_file(&self) -> PathBuf {
        let data = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
        let own = self.scratch.path().join("home").join(data).join("agent-team");
        fs::create_dir_all(&own).unwrap();
        fs::write(own.join("settings.toml"), "[notify]\ncommand = 'cat >>told.jsonl'\n").unwrap();
        own.join("told.jsonl")
    }

    pub fn git(&self, line: &str) -> Command {
        self.program("git", line)
    }

    fn program(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = clean(program.as_ref());
        command.args(shlex::split(line).unwrap()).current_dir(self.root());
        command
    }

    /// Runs a command outside the measurement.
    pub fn ok(&self, line: &str) -> String {
        ok(self.command(line)).output
    }

    pub fn shell(&self, script: &str) -> Ran {
        let mut shell = self.program("sh", "-euc");
        shell.arg(script);
        ok(shell)
    }
}
