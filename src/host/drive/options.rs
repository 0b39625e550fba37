//! What a session is started with.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::event::Grant;
use super::failure::{Failure, FailureKind};
use crate::env;
use crate::error::{Error, PROGRAM, Result};
use crate::host::identity;
use crate::model::host::Host;
pub use crate::model::host::PermissionMode;

/// A host's program, and the folder in which it works.
#[derive(Clone, Debug)]
pub struct Program {
    pub host: Host,
    pub folder: PathBuf,
    /// The executable and its first arguments.
    words: Vec<String>,
}

impl Program {
    /// `acp` is the command line of [`Host::Acp`], quoted as for a shell. The other hosts are found on `PATH`.
    pub fn new(host: Host, acp: Option<&str>, folder: &Path) -> Result<Self> {
        let words = match (host, acp) {
            (Host::Acp, None) => return Err(Error::flag("--acp", "is needed, to name the program of the host acp")),
            (Host::Acp, Some(line)) => crate::process::words_of(line)
                .ok_or_else(|| Error::flag("--acp", "must be a program and its arguments, with every quote closed"))?,
            _ => vec![host.to_string()],
        };
        Ok(Self::with_words(host, words, folder))
    }

    /// A host that is started with this executable and these first arguments. There must be at least one word.
    pub fn with_words(host: Host, words: Vec<String>, folder: &Path) -> Self {
        Self { host, folder: folder.to_owned(), words }
    }

    pub fn require_installed(&self) -> Result<(), Failure> {
        self.command().map(drop)
    }

    /// The program with nothing of our own caller's identity. No shell is involved.
    pub(super) fn command(&self) -> Result<Command, Failure> {
        let name = &self.words[0];
        // On Windows this also finds the `.cmd` that npm installs.
        let executable = which::which(name).map_err(|_| {
            let which = if self.host == Host::Acp { format!("{name}: ") } else { String::new() };
            Failure::new(FailureKind::CannotStart, format_args!("{which}there is no such program on PATH"))
        })?;
        let mut command = Command::new(std::path::absolute(&executable).unwrap_or(executable));
        command.args(&self.words[1..]).current_dir(&self.folder);
        for name in identity::variables() {
            command.env_remove(name);
        }
        Ok(command)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// A new session, with this title where the host keeps one. The host saves nothing before the first prompt, so an
    /// id that is recorded at [`super::Event::Opened`] is never lost.
    New { name: String },
    /// The session with this id.
    Resume(String),
}

#[derive(Clone, Debug)]
pub struct Options {
    pub program: Program,
    pub opening: Opening,
    /// In the host's own spelling.
    pub model: Option<String>,
    pub mode: PermissionMode,
    /// Added to the host's instructions. Hosts forget it, so give it again when resuming.
    pub persona: Option<String>,
    /// The most steps in one turn. Claude Code and CodeBuddy take such a limit.
    pub max_turns: Option<u32>,
    /// Where the session may write besides its working folder, such as the layer when it works in a worktree.
    pub writable_roots: Vec<PathBuf>,
    /// What the user has already answered with [`super::Answer::Always`].
    pub grants: Vec<Grant>,
    /// The last [`super::Usage::session_cost_usd`] of a session that is resumed. Without it, the first turn's cost is
    /// unknown where the host gives only a running total.
    pub earlier_cost_usd: Option<f64>,
    /// The `agent-team` that serves the session's MCP calls.
    pub own_program: PathBuf,
    /// Set by `run`, which tells the session of its work itself, so that the hook does not. It is a locked file, which
    /// stays open until the host is gone even if this process is killed.
    pub supervision: Option<Arc<File>>,
}

impl Options {
    pub fn new(program: Program, opening: Opening) -> Self {
        Self {
            program,
            opening,
            model: None,
            mode: PermissionMode::Ask,
            persona: None,
            max_turns: None,
            writable_roots: Vec::new(),
            grants: Vec::new(),
            earlier_cost_usd: None,
            own_program: std::env::current_exe().unwrap_or_else(|_| PROGRAM.into()),
            supervision: None,
        }
    }

    pub(super) fn resumed(&self) -> Option<&str> {
        match &self.opening {
            Opening::New { .. } => None,
            Opening::Resume(thread) => Some(thread),
        }
    }

    /// The host's program, with a `PATH` on which the session's shell finds `agent-team`.
    pub(super) fn command(&self) -> Result<Command, Failure> {
        let mut command = self.program.command()?;
        command.envs(self.supervision.is_some().then_some((identity::SUPERVISED, "1")));
        if which::which(PROGRAM).is_err() {
            let folders = std::env::split_paths(&env::path("PATH").unwrap_or_default()).collect::<Vec<_>>();
            if let Ok(path) =
                std::env::join_paths(folders.iter().map(PathBuf::as_path).chain(self.own_program.parent()))
            {
                command.env("PATH", path);
            }
        }
        Ok(command)
    }

    /// `flag=FOLDER` for each further root.
    pub(super) fn root_arguments(&self, flag: &str) -> Vec<String> {
        self.writable_roots.iter().map(|root| format!("{flag}={}", root.display())).collect()
    }
}
