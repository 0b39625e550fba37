//! Running a command as somebody whom file permissions bind.

use std::os::unix::process::CommandExt;

use super::{Project, Ran};

const NOBODY: u32 = 65534;

impl Project {
    /// Gives the project and all beside it to another user. Only root can.
    pub fn give_away(&self) {
        for entry in walkdir::WalkDir::new(self.outside()) {
            std::os::unix::fs::lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    /// Permissions do not bind root, so the project then goes to another user, with a program that they can reach.
    pub fn run_unprivileged(&self, line: &str) -> Ran {
        let mut command = self.command(line);
        if rustix::process::geteuid().is_root() {
            let program = self.outside().join("agent-team");
            // If this process wrote the copy, a child that another test forks could still have it open when it is run.
            assert!(self.program("cp").arg(command.get_program()).arg(&program).status().unwrap().success());
            self.give_away();
            let arguments: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
            command = self.program(program);
            command.args(arguments).uid(NOBODY).gid(NOBODY);
        }
        command.output().unwrap().into()
    }
}
