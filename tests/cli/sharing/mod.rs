//! One team on several machines, with real processes and a bare remote that refuses force and deletion.

#[cfg(all(unix, debug_assertions))]
mod crashes;
mod exchanging;
mod faults;
mod holders;
mod incoming;
mod keeping_in_step;
mod moving;
#[cfg(unix)]
mod proofs;
mod results;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::support::*;

pub const HANDOVER: &str = "docs/collaboration/departments/dev/handover.md";
pub const SHARE: &str = "share --remote origin --name first";

/// Commits a project, and pushes its `main` to a new remote that lies beside it.
pub fn with_remote(project: Project) -> Project {
    project.commit("Begin");
    let remote = quote(project.outside().join("remote.git"));
    project.git(&format!("init -q --bare -b main {remote}"));
    for setting in ["receive.denyNonFastForwards", "receive.denyDeletes", "receive.fsckObjects"] {
        project.git(&format!("-C {remote} config {setting} true"));
    }
    project.git("remote add origin ../remote.git");
    project.git("push -q -u origin main");
    project
}

/// Shares a project that has a remote, and pushes the commit of the move.
pub fn shared(project: Project) -> Project {
    project.ok(SHARE);
    project.commit("Move the records");
    project.git("push -q");
    project
}

/// [`Project::team`], shared from a machine named `first`. Its clones must not outlive it.
pub fn shared_team() -> Project {
    shared(with_remote(Project::team()))
}

/// The command for [`Project::commit_by_hand`] that gives a file of the layer this text.
pub fn put(file: &str, text: &str) -> String {
    format!("M 100644 inline {}\ndata {}\n{text}\n", agent_team::model::sharing::place_of(file), text.len())
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never came about: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Project {
    pub fn remote_folder(&self) -> PathBuf {
        self.path(&self.git("remote get-url origin"))
    }

    /// Runs git in the remote.
    #[track_caller]
    pub fn on_remote(&self, line: &str) -> String {
        self.git(&format!("-C {} -c core.quotePath=false {line}", quote(self.remote_folder())))
    }

    /// Gives the remote a hook, or with `None` takes it away.
    #[cfg(unix)]
    pub fn remote_hook(&self, name: &str, script: Option<&str>) {
        use std::os::unix::fs::PermissionsExt;
        let path = self.remote_folder().join("hooks").join(name);
        let Some(script) = script else { return std::fs::remove_file(path).unwrap() };
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Commits to the remote's branch as somebody with plain git would. `changes` are commands of `git fast-import`.
    #[track_caller]
    pub fn commit_by_hand(&self, changes: &str) {
        let head = "commit refs/heads/agent-team\ncommitter A <a@example.invalid> 1 +0000\ndata 0\nfrom refs/heads/agent-team^0";
        let mut import = self.program("git");
        import.current_dir(self.remote_folder()).args(["fast-import", "--quiet"]);
        let ran = feed(import, format!("{head}\n{changes}"));
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }

    /// A clone of this project's remote, made with these flags of `git clone`.
    pub fn fresh_clone(&self, flags: &str) -> Self {
        let clone = Self::new();
        std::fs::remove_dir_all(&clone.root).unwrap();
        self.git(&format!("clone -q {flags} {} {}", quote(self.remote_folder()), quote(&clone.root)));
        clone
    }

    /// A clone that has joined the team under this name.
    #[track_caller]
    pub fn joined_clone(&self, name: &str) -> Self {
        let clone = self.fresh_clone("");
        assert_eq!(field(&clone.ok(&format!("sync --name {name}")), 0), "SYNC_JOINED");
        clone
    }

    /// Makes a task, as a machine that does not hold the lead can. Returns its id.
    #[track_caller]
    pub fn propose(&self, title: &str) -> String {
        let brief = "--details d --acceptance-exit a --failure-path f";
        field(&self.ok(&format!("task propose --department dev --title {} {brief}", quote(title))), 1)
    }

    /// The text of each file in the layer that travels.
    pub fn records(&self) -> BTreeMap<String, String> {
        let layer = agent_team::store::Layer::open(&self.root).unwrap();
        let read = |file: String| {
            (file.clone(), String::from_utf8_lossy(&std::fs::read(layer.folder().join(file)).unwrap()).into_owned())
        };
        layer.shared_files().into_iter().map(read).collect()
    }
}
