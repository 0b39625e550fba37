//! Generated layers: real records made by the real commands, then copied under other ids.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use crate::meter::{Ran, clean, ok};

pub const AS_LEAD: &str = "--actor lead/lead-1";
pub const CHECKED: &str = "--verified 已打开 --unverified 无 --mistake-check 无命中";
pub const EVENT: &str =
    "--department dev --type MILESTONE --initiator agent --fact 导出完成 --result 可以导出 --pointer docs/spec.md";
pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const ROLES: [&str; 15] = [
    "lead", "dev", "test", "product", "design", "do", "research", "planning", "data", "auto", "content", "growth",
    "review", "security", "finance",
];
/// How the id of each copied task begins.
const COPY: &str = "TASK-20260101-";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layer {
    Hundred,
    Thousand,
    TenThousand,
    Huge,
    /// A queue that has fallen out of use, and a week of 5,000 events.
    Clogged,
    /// Every role at work, and the same week.
    Wide,
    /// Protocol 1.4.10, with so many closed tasks.
    Old(usize),
    /// A thousand tasks in a repository of 2,000 files.
    Repository,
    /// No layer, but 400 installed experts.
    Library,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub closed: usize,
    pub queued: usize,
    pub blocked: usize,
    pub departments: usize,
}

impl Layer {
    pub fn shape(self) -> Shape {
        let usual = |closed| Shape { closed, queued: 20, blocked: 0, departments: 5 };
        match self {
            Self::Hundred => usual(100),
            Self::Thousand | Self::Repository => usual(1000),
            Self::TenThousand => usual(10_000),
            Self::Huge => usual(100_000),
            Self::Clogged => Shape { closed: 10_000, queued: 50, blocked: 500, departments: 5 },
            Self::Wide => Shape { closed: 1000, queued: 150, blocked: 150, departments: 15 },
            Self::Old(closed) => usual(closed),
            Self::Library => usual(0),
        }
    }

    pub fn heading(self) -> String {
        match (self, self.shape().closed) {
            (Self::Clogged, _) => "Clogged".to_owned(),
            (Self::Wide, _) => "Wide".to_owned(),
            (Self::Repository | Self::Library, _) => "ms".to_owned(),
            (_, closed @ 1000..) => format!("{},000", closed / 1000),
            (_, closed) => closed.to_string(),
        }
    }

    /// What chooses it on the command line.
    pub fn word(self) -> String {
        match self {
            Self::Repository => "repository".to_owned(),
            Self::Library => "library".to_owned(),
            _ => self.heading().replace(',', "").to_lowercase(),
        }
    }
}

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
        match layer {
            Layer::Library => crate::experts::fill_library(&sample),
            Layer::Old(closed) => sample.fill_old(closed),
            _ => sample.fill(layer.shape()),
        }
        if matches!(layer, Layer::Clogged | Layer::Wide) {
            sample.fill_week(5000);
        }
        if layer == Layer::Repository {
            for number in 0..2000 {
                let path = format!("src/part-{}/file-{number}.txt", number % 40);
                sample.write(&path, &format!("line {number}\n").repeat(400));
            }
        }
        sample.refresh();
        if layer != Layer::Library {
            sample.shell("git add -A; git commit -qm Start; git gc -q");
        }
        sample.built = sample.changeable().into_iter().map(|path| (path.clone(), fs::read(path).ok())).collect();
        sample
    }

    fn fill(&self, shape: Shape) {
        let roles = &ROLES[..shape.departments];
        self.ok(&format!(
            "scaffold . --roles {} --session-mode manual --foundation-file docs/spec.md",
            roles.join(",")
        ));
        for role in roles {
            self.ok(&format!("session register --department {role} --thread-id {role}-1"));
        }
        let makers: Vec<_> =
            roles[1..].iter().filter(|role| !["test", "review", "security", "finance"].contains(role)).collect();
        let finish = [format!("complete --artifact src/app.txt {CHECKED}"), format!("ack {AS_LEAD}")];
        let kinds: [(_, &[&str]); 3] = [
            (shape.closed, &["claim", &finish[0], &finish[1]]),
            (shape.blocked, &["claim", "block --reason 缺少样例数据"]),
            (shape.queued, &[]),
        ];
        let mut first = 1;
        for (count, steps) in kinds.into_iter().filter(|(count, _)| *count > 0) {
            let models: Vec<_> = makers.iter().map(|role| self.model(role, steps)).collect();
            self.copy(&models, first..first + count);
            first += count;
        }
    }

    /// Takes a task through `steps`, and returns its id and record after removing the file.
    fn model(&self, department: &str, steps: &[&str]) -> (String, String) {
        let id = self.ok(&enqueue(department)).split(" | ").nth(1).unwrap().to_owned();
        steps.iter().for_each(|step| drop(self.ok(&format!("task {step} {id}"))));
        let text = fs::read_to_string(self.record(&id)).unwrap();
        fs::remove_file(self.record(&id)).unwrap();
        (id, text)
    }

    fn copy(&self, models: &[(String, String)], numbers: std::ops::Range<usize>) {
        for (number, (id, text)) in numbers.zip(models.iter().cycle()) {
            let copy = format!("{COPY}{number:06X}");
            fs::write(self.record(&copy), text.replace(id, &copy)).unwrap();
        }
    }

    fn fill_old(&self, closed: usize) {
        const ACKNOWLEDGED: &str = "TASK-20260507-4B7E21";
        self.shell(&format!("cp -R '{FIXTURES}/layer-1.4.10-lived-in/docs' ."));
        let text = fs::read_to_string(self.record(ACKNOWLEDGED)).unwrap();
        let longer = text.replace(r#""details": ""#, &format!(r#""details": "{}"#, details()));
        self.copy(&[(ACKNOWLEDGED.to_owned(), longer)], 0..closed);
    }

    fn fill_week(&self, events: usize) {
        let week = self.root().join(self.ok(&format!("log append {EVENT}")).trim_end().rsplit(" | ").next().unwrap());
        let text = fs::read_to_string(&week).unwrap();
        let event = text.lines().find(|line| line.starts_with("- ")).unwrap();
        let id = event.split(" | ").nth(1).unwrap();
        let copy = |number| {
            let fact = format!("导出第 {number} 批账单，并逐笔核对了金额与分类");
            event.replace("导出完成", &fact).replace(id, &format!("{}{number:06X}", &id[..id.len() - 6]))
        };
        fs::write(&week, text.replace(event, &(0..events).map(copy).collect::<Vec<_>>().join("\n"))).unwrap();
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
            fs::rename(path, self.scratch.path().join(format!("trash/{}", uuid::Uuid::new_v4()))).unwrap();
        }
        for (path, bytes) in self.built.iter().filter_map(|(path, bytes)| Some((path, bytes.as_ref()?))) {
            if fs::read(path).ok().as_ref() != Some(bytes) {
                fs::write(path, bytes).unwrap();
            }
        }
        self.refresh();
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

    fn write(&self, relative: &str, content: &str) {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// `agent-team` with these arguments, split and quoted as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let executable = std::env::var_os("AGENT_TEAM").unwrap_or(env!("CARGO_BIN_EXE_agent-team").into());
        let beside = |name| self.scratch.path().join(name);
        // The stand-in comes first, so that no real host is ever started.
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([beside("bin")].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = self.program(executable, line);
        command.env("PATH", path).env("HOME", beside("home"));
        command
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
