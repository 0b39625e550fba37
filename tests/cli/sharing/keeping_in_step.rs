//! `sync --watch`, the board and the hook exchange records by themselves.

use std::process::{Child, Stdio};

use super::*;

/// A command that runs until this is dropped.
pub struct Running(Child);

impl Running {
    /// It does not wait between pushes.
    pub fn start(project: &Project, line: &str) -> Self {
        let mut command = project.command(line);
        Self(command.env("AGENT_TEAM_TEST_NO_PACE", "1").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[cfg(debug_assertions)]
fn a_watch_and_a_board_keep_two_clones_in_step() {
    let team = shared_team();
    let clone = team.fresh_clone("");
    let _running = [Running::start(&team, "board --port 0"), Running::start(&clone, "sync --watch")];
    let id = team.enqueue("dev", "");
    eventually("the task arrives", || clone.run(&format!("task show {id}")).code == Some(0));
    eventually("the inbox follows", || {
        clone.path("docs/collaboration/departments/dev/inbox.md").exists() && clone.inbox("dev").contains(&id)
    });
    clone.ok(&format!("task note {id} --text 'Seen over here'"));
    clone.write(HANDOVER, "# Dev\n\nTyped, and read by no command.\n");
    eventually("the note arrives", || team.read(&task_path(&id)).contains("Seen over here"));
    eventually("the handover arrives", || team.read(HANDOVER).contains("read by no command"));
}

#[test]
#[cfg(all(unix, debug_assertions))]
fn the_hook_answers_while_the_remote_has_not_and_the_records_arrive_later() {
    let mut team = shared_team();
    team.set_env("AGENT_TEAM_TEST_NO_PACE", "1");
    team.set_env("AGENT_TEAM_REMOTE_TIMEOUT", "120");
    assert!(crate::hook::context(&team.fresh_clone(""), "dev-1", "startup").contains("hint: join it"));
    // The push stays open until the test lets it go, or its folder is gone.
    team.remote_hook("pre-receive", Some("while [ -e HEAD ] && [ ! -e go ]; do sleep 0.1; done"));
    let id = team.enqueue("dev", "");
    let is_sent = || team.on_remote("ls-tree -r --name-only agent-team").contains(&id);
    assert!(crate::hook::context(&team, "dev-1", "startup").contains(&id));
    team.ok(&format!("task claim {id}"));
    assert!(!is_sent());
    team.write("../remote.git/go", "");
    eventually("the task is sent", is_sent);
    let layer = agent_team::store::Layer::open(&team.root).unwrap();
    eventually("the claim follows", || layer.unsent().is_empty());
    eventually("the process ends", || layer.lock_if_free("sync-background.lock").unwrap().is_some());
}
