//! Striking a command at every point at which it touches the disk. Only a debug build has such points.

use super::{Project, Ran, copy_tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Abort,
    Full,
    Denied,
}

impl Project {
    /// A copy of the project's files and variables, in a folder of its own.
    pub fn duplicate(&self) -> Self {
        let mut copy = Self::empty();
        copy_tree(&self.root, &copy.root);
        copy.env.clone_from(&self.env);
        copy
    }

    /// Runs a command with a fault at its `point`th fault point. `None` if it has fewer, and so ran to its end.
    pub fn strike(&self, line: &str, point: usize, fault: Fault) -> Option<Ran> {
        let plan = format!("{point}:{fault:?}").to_lowercase();
        let ran = Ran::from(self.command(line).env("AGENT_TEAM_TEST_FAULT", plan).output().unwrap());
        if !ran.stderr.contains("TEST_FAULT") {
            assert!(point > 3 && ran.code == Some(0), "{line} has too few fault points, or fails without one: {ran:?}");
            return None;
        }
        let explained = ran.code == Some(0) || (ran.stderr.contains("_ERROR | ") && ran.stderr.contains("\nhint: "));
        assert!(if fault == Fault::Abort { ran.code != Some(0) } else { explained }, "{line}: {ran:?}");
        Some(ran)
    }
}

/// Strikes `line` with each fault at each point, every time in a project fresh from `start`, which `check` then sees.
pub fn sweep(start: impl Fn() -> Project, line: &str, check: impl Fn(&Project, &Ran, Fault)) {
    for fault in [Fault::Abort, Fault::Full, Fault::Denied] {
        for point in 1.. {
            let project = start();
            match project.strike(line, point, fault) {
                Some(ran) => check(&project, &ran, fault),
                None => break,
            }
        }
    }
}
