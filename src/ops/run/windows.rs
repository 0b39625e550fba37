//! Leaving a session to the person who has it open.

use std::time::{Duration, Instant};

use super::job::Shared;
use crate::host::drive::{Program, WindowCheck};
use crate::model::run::tally::Ending;
use crate::process;

/// Asking a host takes it up to seconds of work, which a turn should not wait for. So it is asked this often while a
/// session is idle here, and the answer is good for a little longer.
const CHECK_EVERY: Duration = Duration::from_secs(10);
const GOOD_FOR: Duration = Duration::from_secs(15);

/// For a session that is not open here. One that `may_be_a_persons` is left to them if its host fails to answer.
pub fn require_no_window(
    shared: &Shared,
    program: &Program,
    thread: &str,
    may_be_a_persons: bool,
) -> Result<(), Ending> {
    let Some(check) = WindowCheck::start(program, thread, false) else { return Ok(()) };
    if wait_for(shared, check)?.unwrap_or(may_be_a_persons) { Err(Ending::InWindow) } else { Ok(()) }
}

fn wait_for(shared: &Shared, mut check: WindowCheck) -> Result<Option<bool>, Ending> {
    let started = Instant::now();
    while !check.is_over() {
        if shared.is_ending() {
            return Err(Ending::Cancelled);
        }
        process::pause(started);
    }
    Ok(check.is_open_elsewhere())
}

/// For a session that is open here.
pub struct WindowWatch {
    program: Program,
    thread: String,
    was_free_at: Instant,
    check: Option<WindowCheck>,
}

impl WindowWatch {
    pub fn new(program: &Program, thread: &str) -> Self {
        Self { program: program.clone(), thread: thread.to_owned(), was_free_at: Instant::now(), check: None }
    }

    /// Whether a person has opened it, as far as that is known without waiting.
    pub fn has_found_one(&mut self) -> bool {
        if self.check.is_none() && self.was_free_at.elapsed() >= CHECK_EVERY {
            self.check = WindowCheck::start(&self.program, &self.thread, true);
        }
        let Some(check) = self.check.take_if(WindowCheck::is_over) else { return false };
        self.was_free_at = Instant::now();
        check.is_open_elsewhere() == Some(true)
    }

    /// It waits for the host only if its last answer is too old, as after a long turn.
    pub fn require_none(&mut self, shared: &Shared) -> Result<(), Ending> {
        // The answer to a check that is under way would be stale by the end of the turn.
        let under_way = self.check.take();
        if self.was_free_at.elapsed() < GOOD_FOR {
            return Ok(());
        }
        let Some(check) = under_way.or_else(|| WindowCheck::start(&self.program, &self.thread, true)) else {
            return Ok(());
        };
        if wait_for(shared, check)? == Some(true) {
            return Err(Ending::InWindow);
        }
        self.was_free_at = Instant::now();
        Ok(())
    }
}
