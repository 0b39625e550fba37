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
