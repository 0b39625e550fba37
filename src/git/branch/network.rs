//! Running a git command that talks to the remote, and saying why it failed.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::run::{self, command};
use crate::model::sharing::{BRANCH, OFFLINE};
use crate::model::{credentials, text};
use crate::process::ProcessTree;

/// The seconds for which the remote may stay silent. A slow transfer goes on for as long as git reports progress.
const PATIENCE_VARIABLE: &str = "AGENT_TEAM_REMOTE_TIMEOUT";
const PATIENCE: u64 = 30;
/// The user may be typing a password.
const PATIENCE_AT_TERMINAL: u64 = 120;
/// How often a push is tried while the remote is busy with another one.
const TRIES_WHILE_BUSY: u32 = 5;

/// Git gives no exit code for these. They only choose the wording, never what is done.
const NO_LOGIN: [&str; 9] = [
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Permission denied (",
    "Host key verification failed",
    "Access denied",
    "Invalid username or",
    "returned error: 401",
    "returned error: 403",
];

pub(super) struct Network<'a> {
    pub top: &'a Path,
    pub remote: &'a str,
    pub may_prompt: bool,
}

struct Ran {
    /// `None` if the remote stayed silent for too long.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
}

impl Network<'_> {
    /// The standard output of a command that must succeed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let ran = self.attempt(arguments)?;
        if ran.status.is_some_and(|status| status.success()) { Ok(ran.stdout) } else { Err(self.unreachable(&ran)) }
    }

    /// Pushes `target` and nothing else, whatever the user's settings would add. Their `pre-push` hook is for code, and
    /// may run all its tests.
    pub fn push(&self, target: &str) -> Result<()> {
        let no_mirror = format!("remote.{}.mirror=false", self.remote);
        let flags = ["--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
        let arguments = [&["-c", &no_mirror, "push"], &flags[..], &["--", self.remote, target]].concat();
        let mut tries = 1;
        loop {
            let ran = self.attempt(&arguments)?;
            if ran.status.is_some_and(|status| status.success()) {
                return Ok(());
            }
            let Some(verdict) = ran.stdout.lines().find_map(|line| line.strip_prefix("!\t")?.split('\t').nth(1)) else {
                return Err(self.unreachable(&ran));
            };
            if ran.stderr.contains(".lock': File exists") && tries < TRIES_WHILE_BUSY {
                std::thread::sleep(Duration::from_millis(100) * tries);
                tries += 1;
                continue;
            }
            let said = in_short(&format!("{verdict}\n{}", ran.stderr));
            let message =
                format!("{} refused the push to {BRANCH}; every record is kept here. It said: {said}", self.remote);
            return Err(Error::new(Code::External, message)
                .hint(format!("ask the user to allow pushes to the branch {BRANCH} there; then run "))
                .and_command("sync"));
        }
    }

    fn unreachable(&self, ran: &Ran) -> Error {
        let remote = self.remote;
        let said = in_short(&ran.stderr);
        let error = if ran.status.is_none() {
            let seconds = self.patience().as_secs();
            Error::new(Code::External, format!("{remote} gave no answer for {seconds} s; every record is kept here"))
                .hint(format!(
                    "work goes on here; run the same command later, or allow more seconds in {PATIENCE_VARIABLE}"
                ))
        } else if NO_LOGIN.iter().any(|words| ran.stderr.contains(words)) {
            let message =
                format!("{remote} wants a login, or refused this one; every record is kept here. Git said: {said}");
            let word = text::shell_word(remote);
            Error::new(Code::External, message).hint(format!(
                "have the user log in, so that git fetch {word} and git push ask nothing; then run the same command"
            ))
        } else {
            Error::new(
                Code::External,
                format!("{remote} cannot be reached; every record is kept here. Git said: {said}"),
            )
            .hint("work goes on here; run the same command when the remote can be reached")
        };
        error.exit(OFFLINE)
    }

    fn patience(&self) -> Duration {
        let given =
            env::text(PATIENCE_VARIABLE).and_then(|seconds| seconds.parse().ok()).filter(|seconds| *seconds > 0);
        Duration::from_secs(given.unwrap_or(if self.may_prompt { PATIENCE_AT_TERMINAL } else { PATIENCE }))
    }

    fn attempt(&self, arguments: &[&str]) -> Result<Ran> {
        let mut git = command(self.top, arguments);
        git.env("LC_ALL", "C");
        if !self.may_prompt {
            // ssh then asks a program that always fails, and git asks nobody.
            git.envs([("SSH_ASKPASS_REQUIRE", "force"), ("SSH_ASKPASS", "false"), ("GIT_ASKPASS", "")]);
            git.envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")]);
        }
        self.watch(git).map_err(run::cannot_run)
    }

    /// The output goes to files, because ssh may leave a process behind that would hold a pipe open.
    fn watch(&self, mut git: Command) -> io::Result<Ran> {
        let mut stdout = tempfile::tempfile()?;
        let mut stderr = tempfile::tempfile()?;
        git.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = if self.may_prompt {
            // Only a process in the terminal's own group can ask there.
            let mut child = git.spawn()?;
            let status = self.wait(&stderr, || child.try_wait().ok().flatten());
            if status.is_none() {
                child.kill()?;
                child.wait()?;
            }
            status
        } else {
            let mut tree = ProcessTree::spawn(git)?;
            let status = self.wait(&stderr, || tree.status());
            // A shared ssh connection or a credential cache is meant to stay.
            if status.is_some() {
                tree.release()
            } else {
                tree.end(Duration::from_secs(1))
            }
            status
        };
        Ok(Ran { status, stdout: contents(&mut stdout)?, stderr: contents(&mut stderr)? })
    }

    fn wait(&self, progress: &File, mut status: impl FnMut() -> Option<ExitStatus>) -> Option<ExitStatus> {
        let patience = self.patience();
        let started = Instant::now();
        let mut last_heard = started;
        let mut heard = 0;
        while last_heard.elapsed() < patience {
            if let Some(status) = status() {
                return Some(status);
            }
            // Finer than `process::pause`: this poll is cheap, and every sync waits for it several times.
            std::thread::sleep((started.elapsed() / 64).clamp(Duration::from_micros(250), Duration::from_millis(20)));
            let length = progress.metadata().map_or(heard, |found| found.len());
            if length > heard {
                heard = length;
                last_heard = Instant::now();
            }
        }
        None
    }
}

fn contents(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// What git said, on one line, without its progress, its advice or a credential.
fn in_short(said: &str) -> String {
    let is_noise = |line: &str| {
        let line = line.trim_start_matches("remote: ");
        line.contains(" objects: ")
            || ["hint:", "Total ", "Delta compression", "Resolving deltas"].iter().any(|it| line.starts_with(it))
    };
    let words: Vec<_> =
        said.split(['\n', '\r']).filter(|line| !is_noise(line)).flat_map(str::split_whitespace).collect();
    let words: Vec<_> = words.into_iter().map(without_login).collect();
    text::cut(&text::one_line(&words.join(" ")), 600).into_owned()
}

/// An address without the user name and password that it may hold.
pub(super) fn without_login(address: &str) -> String {
    let bare = address.split_once("://").and_then(|(scheme, rest)| {
        let host_at = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@')? + 1;
        Some(format!("{scheme}://{}", &rest[host_at..]))
    });
    credentials::redact(bare.as_deref().unwrap_or(address)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_git_said_loses_its_progress_and_any_password() {
        let said = "Writing objects:  50% (1/2)\rWriting objects: 100% (2/2), done.\nTotal 2 (delta 0)\n\
                    fatal: unable to access 'https://ana:p@ss@git.example.invalid/a@b.git/'\nhint: pull first\n";
        assert_eq!(in_short(said), "fatal: unable to access 'https://git.example.invalid/a@b.git/'");
    }
}
