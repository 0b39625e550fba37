//! Generated layers: real records made by the real commands, then copied under other ids.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::meter::{clean, timed};

pub const AS_LEAD: &str = "--actor lead/lead-1";
pub const CHECKED: &str = "--verified 已打开 --unverified 无 --mistake-check 无命中";
const ROLES: [&str; 15] = [
    "lead", "dev", "test", "product", "design", "do", "research", "planning", "data", "auto", "content", "growth",
    "review", "security", "finance",
];

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub closed: usize,
    pub queued: usize,
    pub blocked: usize,
    pub departments: usize,
}

impl Shape {
    /// Five departments and twenty open tasks.
    pub const fn usual(closed: usize) -> Self {
        Self { closed, queued: 20, blocked: 0, departments: 5 }
    }

    /// A queue that has fallen out of use.
    pub const CLOGGED: Self = Self { closed: 10_000, queued: 50, blocked: 500, departments: 5 };

    /// Every role at work.
    pub const WIDE: Self = Self { closed: 1000, queued: 150, blocked: 150, departments: 15 };

    /// What each interface is timed on.
    pub const ALL: [Self; 5] = [Self::usual(100), Self::usual(1000), Self::usual(10_000), Self::CLOGGED, Self::WIDE];

    pub fn describe(self) -> String {
        format!(
            "{} closed and {} open tasks, {} departments",
            self.closed,
            self.queued + self.blocked,
            self.departments
        )
    }
}

/// A Chinese layer whose sessions are `lead-1`, `dev-1` and so on. No task is claimed.
pub struct Sample {
    scratch: tempfile::TempDir,
}

/// About 3 KB, which makes a closed task about 4.
pub fn details() -> String {
    "把本月账单导出为 CSV，核对每一笔的日期、金额与分类。Keep the column order. ".repeat(28)
}

pub fn executable() -> PathBuf {
    std::env::var_os("AGENT_TEAM").map_or(env!("CARGO_BIN_EXE_agent-team").into(), PathBuf::from)
}

impl Sample {
    /// A project with only `docs/spec.md` and `src/app.txt`.
    pub fn bare() -> Self {
        // Not the system's temporary folder, which may be in memory, where a sync costs nothing.
        let sample = Self { scratch: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
        sample.write("docs/spec.md", "# 目标\n");
        sample.write("src/app.txt", "v1\n");
        // A repository of its own, so that the checkout around it plays no part.
        let _ = clean("git").args(["init", "-q", "-b", "main"]).current_dir(sample.root()).status();
        sample
    }

    pub fn new(shape: Shape) -> Self {
        let (sample, roles) = (Self::bare(), &ROLES[..shape.departments]);
        sample.ok(&format!(
            "scaffold . --roles {} --session-mode manual --foundation-file docs/spec.md",
            roles.join(",")
        ));
        for role in roles {
            sample.ok(&format!("session register --department {role} --thread-id {role}-1"));
        }
        let makers: Vec<_> =
            roles[1..].iter().filter(|role| !["test", "review", "security", "finance"].contains(role)).collect();
        let finish = [format!("complete --artifact src/app.txt {CHECKED}"), format!("ack {AS_LEAD}")];
        let kinds: [(_, &[&str]); 3] = [
            (shape.closed, &["claim", &finish[0], &finish[1]]),
            (shape.blocked, &["claim", "block --reason 缺少样例数据"]),
            (shape.queued, &[]),
        ];
        let mut number = 0;
        for (count, steps) in kinds.into_iter().filter(|(count, _)| *count > 0) {
            let models: Vec<_> = makers.iter().map(|role| sample.model(role, steps)).collect();
            for (id, text) in models.iter().cycle().take(count) {
                number += 1;
                let copy = format!("TASK-20260101-{number:06X}");
                fs::write(sample.record(&copy), text.replace(id, &copy)).unwrap();
            }
        }
        sample.settle();
        sample
    }

    /// Takes a task through `steps`, and returns its id and record after removing the file.
    fn model(&self, department: &str, steps: &[&str]) -> (String, String) {
        let id = id_in(&self.ok(&enqueue(department)));
        steps.iter().for_each(|step| drop(self.ok(&format!("task {step} {id}"))));
        let text = fs::read_to_string(self.record(&id)).unwrap();
        fs::remove_file(self.record(&id)).unwrap();
        (id, text)
    }

    /// Flushes what was generated, so that no measured sync pays for it, and builds the cache.
    pub fn settle(&self) {
        let _ = clean("sync").status();
        std::thread::sleep(std::time::Duration::from_millis(50));
        self.ok("task rebuild-index");
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    fn record(&self, id: &str) -> PathBuf {
        self.root().join(format!("docs/collaboration/tasks/{id}.json"))
    }

    pub fn write(&self, relative: &str, content: &str) {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn drop_cache(&self) {
        fs::remove_dir_all(self.root().join("docs/collaboration/.locks")).unwrap();
    }

    /// `agent-team` with these arguments, split and quoted as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = clean(executable());
        command.args(shlex::split(line).unwrap()).current_dir(self.root());
        command
    }

    /// Runs a command outside the measurement.
    pub fn ok(&self, line: &str) -> String {
        String::from_utf8(timed(self.command(line), "").0.stdout).unwrap()
    }
}

pub fn enqueue(department: &str) -> String {
    format!(
        "task enqueue {AS_LEAD} --department {department} --title 导出本月账单 --details '{}' \
         --acceptance-exit 表格软件能打开导出的文件 --failure-path 账单为空",
        details()
    )
}

/// The first task id in a receipt.
pub fn id_in(receipt: &str) -> String {
    receipt[receipt.find("TASK-").unwrap()..][..20].to_owned()
}
