//! Keeping in step without being asked: from a thread of `run`, `board` or `sync --watch`, or from a process that the
//! hook leaves behind. They all go by what the checkout has saved, so several at once ask no more often than one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::Synced;
use super::exchange::{self, Errand};
use crate::env;
use crate::model::principal::Caller;
use crate::model::sharing::{Pace, Sending};
use crate::ops::prelude::*;
use crate::process::{self, ProcessTree};

/// The changes of about this long go into one push at the least.
const TICK: Duration = Duration::from_millis(500);
/// Held by the one process that the hook has left behind.
const BACKGROUND_LOCK: &str = "sync-background.lock";
const BACKGROUND_LIMIT: Duration = Duration::from_secs(150);

fn pace() -> Pace {
    let is_lifted = cfg!(debug_assertions) && env::text("AGENT_TEAM_TEST_NO_PACE").is_some();
    if is_lifted { Pace::default() } else { Pace::USUAL }
}

/// Whether there is something that a push would take.
fn has_news(layer: &Layer) -> bool {
    let stuck = layer.last_exchange().stuck;
    layer.unsent().iter().any(|file| !stuck.contains_key(file))
}

/// Runs an exchange if the layer is shared and `is_due`. The call is nobody's, so git asks no questions.
fn exchange_if(call: &Call, sending: Sending, is_due: impl Fn(&Layer) -> Result<bool>) -> Result<Option<Synced>> {
    // While git has the layer away, or it cannot be read, there is nothing to keep in step.
    let Ok(layer) = call.layer() else { return Ok(None) };
    if layer.sharing().is_none() || !is_due(&layer)? {
        return Ok(None);
    }
    let _lock = exchange::lock(&layer)?;
    // Another process may have done it, or ended the sharing, while we waited.
    let Some(sharing) = layer.sharing() else { return Ok(None) };
    if !is_due(&layer)? {
        return Ok(None);
    }
    let exchanged = Errand { sending, ..Errand::new(call, &layer, &sharing) }.run()?;
    Ok(Some(Synced::new(&sharing, exchanged)))
}

fn exchange_if_due(call: &Call) -> Result<Option<Synced>> {
    exchange_if(call, Sending::Paced(pace()), |layer| {
        Ok(pace().is_due(&layer.last_exchange(), has_news(layer), layer.now()?.seconds()))
    })
}

/// A thread that keeps a project in step until this is dropped. It waits quietly while the layer is not shared.
pub struct InStep {
    project: PathBuf,
    _stop: Sender<()>,
}

impl InStep {
    /// `on_change` hears of each exchange that moved a file. `on_warning` gets each warning and failure once, as a line.
    pub fn start(
        project: &Path,
        on_change: impl Fn(&Synced) + Send + 'static,
        on_warning: impl Fn(&str) + Send + 'static,
    ) -> Self {
        let (stop, stopped) = mpsc::channel();
        let root = project.to_owned();
        std::thread::spawn(move || {
            let mut last_lines = Vec::new();
            loop {
                let call = Call::new(root.clone(), Caller::default());
                if let Some(result) = exchange_if_due(&call).transpose() {
                    result.iter().filter(|synced| synced.received + synced.sent > 0).for_each(&on_change);
                    let lines = lines_of(&call, result.err());
                    lines.iter().filter(|line| !last_lines.contains(*line)).for_each(|line| on_warning(line));
                    last_lines = lines;
                }
                // The spread keeps two machines from always trying at the same instant.
                let pause = TICK + Duration::from_millis(random::below(TICK.as_millis() as u64));
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self { project: project.to_owned(), _stop: stop }
    }

    /// Stops, and sends at once whatever is left, unless it `gives_up` first. Returns a line for each warning or failure.
    pub fn finish(self, gives_up: impl Fn() -> bool) -> Vec<String> {
        let project = self.project.clone();
        drop(self);
        exchange_unless(&project, gives_up, |call| exchange_if(call, Sending::Now, |layer| Ok(has_news(layer))))
    }
}

/// Receives without waiting for a turn, unless it `gives_up` first. Returns a line for each warning or failure.
pub fn exchange_now(project: &Path, gives_up: impl Fn() -> bool) -> Vec<String> {
    exchange_unless(project, gives_up, |call| exchange_if(call, Sending::Paced(pace()), |_| Ok(true)))
}

/// An exchange that is given up ends with this process, which is safe at any step.
fn exchange_unless(
    project: &Path,
    gives_up: impl Fn() -> bool,
    exchange: fn(&Call) -> Result<Option<Synced>>,
) -> Vec<String> {
    let (project, started) = (project.to_owned(), Instant::now());
    let thread = std::thread::spawn(move || {
        let call = Call::new(project, Caller::default());
        lines_of(&call, exchange(&call).err())
    });
    while !thread.is_finished() {
        if gives_up() {
            return vec![receipt!(
                "SYNC_FAILED",
                "the remote has not answered yet",
                "agent-team sync sends what is left"
            )];
        }
        process::pause(started);
    }
    thread.join().unwrap_or_default()
}

fn lines_of(call: &Call, failure: Option<Error>) -> Vec<String> {
    call.take_warnings().into_iter().chain(failure.as_ref().map(failure_line)).collect()
}

pub fn failure_line(error: &Error) -> String {
    let hint = error.hint.as_ref().map(|hint| format!(" | {hint}")).unwrap_or_default();
    receipt!("SYNC_FAILED", error) + &hint
}

/// Starts a process that does [`catch_up`], unless one is at it, and does not wait for it.
pub fn start_catching_up(call: &Call) {
    let Ok(layer) = call.layer() else { return };
    if layer.sharing().is_none() || !matches!(layer.lock_if_free(BACKGROUND_LOCK), Ok(Some(_))) {
        return;
    }
    let Ok(program) = std::env::current_exe() else { return };
    let mut command = Command::new(program);
    command.args(["sync", "--background"]).current_dir(layer.root());
    // A host waits until the hook's output is closed.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Ok(mut process) = ProcessTree::spawn(command) {
        process.release();
    }
}

/// Waits for its turn, and exchanges until nothing is left to send. A failure is saved for `status`.
pub fn catch_up(call: &Call) -> Result<()> {
    let layer = call.layer()?;
    let Some(_lock) = layer.lock_if_free(BACKGROUND_LOCK)? else { return Ok(()) };
    let call = Call::new(layer.root().to_owned(), Caller::default());
    let began = layer.now()?.seconds();
    let started = Instant::now();
    while started.elapsed() < BACKGROUND_LIMIT && layer.sharing().is_some() {
        let has_exchanged = exchange_if_due(&call)?.is_some() || layer.last_exchange().seen_at > Some(began);
        if has_exchanged && !has_news(&layer) {
            break;
        }
        std::thread::sleep(TICK);
    }
    Ok(())
}
