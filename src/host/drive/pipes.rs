//! A host's process and its three streams. Each stream has a thread, so nothing that the host does can block its owner.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::failure::{Failure, FailureKind};
use crate::model::text;
use crate::process::{self, ProcessTree};

/// A longer line is a tool's output, never one of the messages that we wait for. It is skipped.
const LINE_LIMIT: u64 = 2 << 20;
/// How many messages may wait for a host that does not read them.
const UNSENT_LIMIT: usize = 256;
/// How many bytes are kept of the end of the host's standard error.
const ERRORS_KEPT: usize = 2000;
/// How often a silent host is checked for life. Its output stays open after its death if a child inherited that.
const CHECK_EVERY: Duration = Duration::from_secs(1);
/// How long a host has to save its session once it is asked to end.
const GRACE: Duration = Duration::from_secs(5);

enum Signal {
    Line(Vec<u8>),
    EndOfOutput,
    Wake,
}

pub enum Heard {
    Message(Value),
    /// The time is up, or a [`Waker`] called.
    Nothing,
    /// The host has gone, and all that it said is read.
    End,
}

/// Makes [`Pipes::listen`] return, from another thread.
#[derive(Clone)]
pub struct Waker(SyncSender<Signal>);

impl Waker {
    pub fn wake(&self) {
        // If the channel is full, the listener is about to return anyway.
        let _ = self.0.try_send(Signal::Wake);
    }
}

pub struct Pipes {
    tree: ProcessTree,
    input: Option<SyncSender<String>>,
    output: Option<Receiver<Signal>>,
    waker: Waker,
    errors: Arc<Mutex<Vec<u8>>>,
    /// When the host was first seen to have exited.
    exited: Option<Instant>,
}

impl Pipes {
    pub fn start(command: Command) -> Result<Self, Failure> {
        Self::start_holding(command, None)
    }

    /// See [`ProcessTree::spawn_holding`].
    pub fn start_holding(command: Command, held: Option<&File>) -> Result<Self, Failure> {
        Self::spawn(command, held)
            .map_err(|error| Failure::new(FailureKind::CannotStart, format_args!("cannot start it: {error}")))
    }

    fn spawn(mut command: Command, held: Option<&File>) -> io::Result<Self> {
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        command.stdin(Stdio::piped()).stdout(stdout_end).stderr(stderr_end);
        let mut tree = ProcessTree::spawn_holding(command, held)?;
        let mut stdin = tree.stdin().take().expect("the input is a pipe");

        let (input, unsent) = mpsc::sync_channel::<String>(UNSENT_LIMIT);
        std::thread::Builder::new().spawn(move || unsent.iter().try_for_each(|it| stdin.write_all(it.as_bytes())))?;
        let (lines, output) = mpsc::sync_channel(2);
        let waker = Waker(lines.clone());
        std::thread::Builder::new().spawn(move || read_lines(stdout, &lines))?;
        let errors = Arc::<Mutex<Vec<u8>>>::default();
        let kept = Arc::clone(&errors);
        std::thread::Builder::new().spawn(move || keep_the_end(stderr, &kept))?;
        Ok(Self { tree, input: Some(input), output: Some(output), waker, errors, exited: None })
    }

    pub fn has_exited(&mut self) -> bool {
        self.tree.status().is_some()
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Sends one line. If the host has gone, [`Self::listen`] says so.
    pub fn send(&self, message: &Value) -> Result<(), Failure> {
        match self.input.as_ref().map(|input| input.try_send(format!("{message}\n"))) {
            Some(Err(mpsc::TrySendError::Full(_))) => {
                Err(Failure::new(FailureKind::Crash, "it does not read its input"))
            }
            _ => Ok(()),
        }
    }

    /// Waits for one line. One that is no JSON object counts as nothing.
    pub fn listen(&mut self, limit: Duration) -> Heard {
        match self.next_line(limit) {
            Some(Signal::Line(line)) => match serde_json::from_slice(&line) {
                Ok(message @ Value::Object(_)) => Heard::Message(message),
                _ => Heard::Nothing,
            },
            Some(Signal::EndOfOutput) => Heard::End,
            _ => Heard::Nothing,
        }
    }

    fn next_line(&mut self, limit: Duration) -> Option<Signal> {
        let Some(output) = &self.output else { return Some(Signal::EndOfOutput) };
        let signal = output.recv_timeout(limit.min(CHECK_EVERY)).ok();
        if self.exited.is_none() && self.tree.status().is_some() {
            self.exited = Some(Instant::now());
        }
        // A child that the dead host left may keep the output open, in silence or not.
        let patience = if signal.is_none() { CHECK_EVERY } else { GRACE * 6 };
        if self.exited.is_some_and(|exited| exited.elapsed() >= patience) { Some(Signal::EndOfOutput) } else { signal }
    }

    /// All the output of a program that answers and exits, if it succeeds within `limit`.
    pub fn answer(mut self, limit: Duration) -> Result<Vec<u8>, Failure> {
        self.input = None;
        let started = Instant::now();
        let mut answer = Vec::new();
        loop {
            match self.next_line(limit.saturating_sub(started.elapsed())) {
                Some(Signal::EndOfOutput) => break,
                _ if started.elapsed() >= limit => return Err(timed_out(limit)),
                Some(Signal::Line(line)) if (answer.len() as u64) < LINE_LIMIT => answer.extend(line),
                _ => {}
            }
        }
        if self.tree.wait(GRACE).is_some_and(|status| status.success()) { Ok(answer) } else { Err(self.ended_early()) }
    }

    /// Ends what is left of a host that has gone, and quotes the last line of its standard error.
    pub fn ended_early(&mut self) -> Failure {
        let status = self.tree.wait(CHECK_EVERY).map_or("it closed its output".to_owned(), |it| it.to_string());
        self.close(Duration::ZERO);
        // The thread that reads the errors lets go of them when it has read the last.
        let started = Instant::now();
        while Arc::strong_count(&self.errors) > 1 && started.elapsed() < CHECK_EVERY {
            process::pause(started);
        }
        let errors = self.errors.lock().map(|it| String::from_utf8_lossy(&it).into_owned()).unwrap_or_default();
        let errors = anstream::adapter::strip_str(&errors).to_string();
        let words = errors.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
        Failure::sorted(None, &format!("{} ({status})", text::cut(words.trim(), 300)), FailureKind::Crash)
    }

    /// Closes the input, gives the host `patience` to leave by itself, then ends its whole tree and reaps it.
    pub fn close(&mut self, patience: Duration) {
        self.tree.note_descendants();
        self.input = None;
        self.output = None;
        self.tree.wait(patience);
        self.tree.end(GRACE);
    }
}

pub fn timed_out(limit: Duration) -> Failure {
    Failure::new(FailureKind::Other, format_args!("it had not answered after {} s (--timeout)", limit.as_secs()))
}

fn read_lines(stdout: PipeReader, owner: &SyncSender<Signal>) {
    let mut stdout = BufReader::new(stdout);
    let mut line = Vec::new();
    while (&mut stdout).take(LINE_LIMIT).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let line = std::mem::take(&mut line);
        if line.len() as u64 == LINE_LIMIT && !line.ends_with(b"\n") {
            let _ = stdout.skip_until(b'\n');
        } else {
            // Once the owner has stopped listening this goes on reading, so that the host can finish in peace.
            let _ = owner.send(Signal::Line(line));
        }
    }
    let _ = owner.send(Signal::EndOfOutput);
}

fn keep_the_end(mut stderr: PipeReader, kept: &Mutex<Vec<u8>>) {
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut piece)
        && let Ok(mut kept) = kept.lock()
    {
        kept.extend(&piece[..length]);
        let excess = kept.len().saturating_sub(ERRORS_KEPT);
        kept.drain(..excess);
    }
}
