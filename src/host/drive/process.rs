//! Running a host's program. No shell is involved, and the program is stopped unless it is left running on purpose.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::Driver;
use crate::env;
use crate::error::{Error, Result};
use crate::model::host::Host;
use crate::model::text;

/// Variables of the calling session, besides its id. A host that inherited them would take them for its own identity.
const OUTER_VARIABLES: [&str; 6] = [
    env::ACTOR_VARIABLE,
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_SESSION_ID",
    "CODEBUDDY_PROJECT_DIR",
    "CODEX_SESSION_ID",
];

/// How long a host has to save its session and exit before it is stopped.
const GRACE: Duration = Duration::from_secs(10);
/// A longer line is a tool's output, never one of the events that we wait for.
const LINE_LIMIT: u64 = 8 << 20;

pub enum HostOutput {
    Json(Value),
    /// The time is up.
    TimedOut,
    /// The program has exited, and all its output is read.
    End,
}

/// A running host. It writes to nameless files, not pipes, so it never waits for us and can outlive us.
pub struct Process<'a> {
    driver: Driver<'a>,
    child: Child,
    output: BufReader<File>,
    errors: File,
    line: Vec<u8>,
    deadline: Instant,
    left_running: bool,
}

impl<'a> Process<'a> {
    pub fn start(driver: Driver<'a>, arguments: &[&str], input: impl Into<Stdio>) -> Result<Self> {
        Self::spawn(driver, &mut command(driver, arguments, input.into()))
    }

    /// As [`Self::start`], in a process group of its own, which signals to the caller's shell command do not reach.
    pub fn start_detached(driver: Driver<'a>, arguments: &[&str], input: File) -> Result<Self> {
        let mut command = command(driver, arguments, input.into());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Self::spawn(driver, &mut command)
    }

    fn spawn(driver: Driver<'a>, command: &mut Command) -> Result<Self> {
        let scratch = || {
            let ends = tempfile::NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file.into_file())));
            ends.map_err(|error| driver.failure(format_args!("cannot keep its output: {error}")))
        };
        let (output, stdout) = scratch()?;
        let (errors, stderr) = scratch()?;
        let child = command.stdout(stdout).stderr(stderr).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => driver.failure("there is no such program on PATH"),
            _ => driver.failure(format_args!("cannot start it: {error}")),
        })?;
        let output = BufReader::new(output);
        let deadline = Instant::now() + driver.timeout;
        Ok(Self { driver, child, output, errors, line: Vec::new(), deadline, left_running: false })
    }

    /// Sends one line to a program that was started with a pipe. If it has gone, its output says why.
    pub fn send(&mut self, message: &Value) {
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(format!("{message}\n").as_bytes());
        }
    }

    /// The next line of output that is JSON.
    pub fn next_line(&mut self) -> Result<HostOutput> {
        let started = Instant::now();
        loop {
            // Asked before reading, so that nothing written just before the exit is missed.
            let exited = self.status().is_some();
            if !exited && Instant::now() >= self.deadline {
                return Ok(HostOutput::TimedOut);
            }
            let read = (&mut self.output).take(LINE_LIMIT).read_until(b'\n', &mut self.line);
            read.map_err(|error| self.driver.failure(format_args!("cannot read its output: {error}")))?;
            if exited && self.line.is_empty() {
                return Ok(HostOutput::End);
            }
            if !exited && !self.line.ends_with(b"\n") && (self.line.len() as u64) < LINE_LIMIT {
                pause(started);
            } else if let Ok(line) = serde_json::from_slice(&std::mem::take(&mut self.line)) {
                return Ok(HostOutput::Json(line));
            }
        }
    }

    /// The next line, where the end or a time-out is a failure.
    pub fn expect_line(&mut self) -> Result<Value> {
        match self.next_line()? {
            HostOutput::Json(line) => Ok(line),
            HostOutput::TimedOut => Err(self.timed_out()),
            HostOutput::End => Err(self.ended_early()),
        }
    }

    /// Waits for a program that answers with its exit code alone.
    pub fn expect_success(mut self) -> Result<()> {
        match self.wait(self.driver.timeout) {
            Some(status) if status.success() => Ok(()),
            Some(_) => Err(self.ended_early()),
            None => Err(self.timed_out()),
        }
    }

    pub fn wait_at_most(&mut self, limit: Duration) {
        self.deadline = self.deadline.min(Instant::now() + limit);
    }

    pub fn timed_out(&self) -> Error {
        self.driver.failure(format_args!("it had not answered after {} s (--timeout)", self.driver.timeout.as_secs()))
    }

    /// The error for a program that exited without an answer. It quotes the last line of its standard error.
    pub fn ended_early(&mut self) -> Error {
        let mut last = Vec::new();
        // The seek fails on a short file, which is then read whole.
        let _ = self.errors.seek(SeekFrom::End(-2000));
        let _ = (&self.errors).take(2000).read_to_end(&mut last);
        let last = String::from_utf8_lossy(&last);
        let words = last.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
        let status = self.status().map(|status| status.to_string()).unwrap_or_default();
        self.driver.failure(format_args!("{} ({status})", text::cut(words.trim(), 300)))
    }

    /// Lets the program leave by itself, so that the session is saved and free when this returns.
    pub fn finish(&mut self) {
        self.child.stdin = None;
        self.wait(GRACE);
    }

    pub fn leave_running(mut self) {
        self.left_running = true;
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let started = Instant::now();
        while self.status().is_none() && started.elapsed() < limit {
            pause(started);
        }
        self.status()
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if self.left_running || self.status().is_some() {
            return;
        }
        // A host's launcher passes SIGTERM on to the real program, which a kill would leave running.
        #[cfg(unix)]
        if kill_process(Pid::from_child(&self.child), Signal::TERM).is_ok() {
            self.wait(GRACE);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The time between two polls grows with the wait, so a prompt answer is seen at once and a long turn costs little.
fn pause(waiting_since: Instant) {
    std::thread::sleep((waiting_since.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(10)));
}

fn command(driver: Driver, arguments: &[&str], input: Stdio) -> Command {
    let mut command = Command::new(driver.host.as_str());
    command.args(arguments).current_dir(driver.folder).stdin(input);
    for name in Host::ALL.map(Host::session_variable).into_iter().chain(OUTER_VARIABLES) {
        command.env_remove(name);
    }
    command
}
