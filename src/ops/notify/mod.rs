//! Telling the user, through a command from their own settings, that something new waits on them.

mod command;
mod notice;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use self::command::Failure;
use self::notice::Notice;
use crate::model::principal::Caller;
use crate::ops::prelude::*;
use crate::store::settings::{self, NotifySettings};
use crate::store::{Watcher, notices};

const POLL: Duration = Duration::from_millis(250);
/// How many commands run at once for the items of one change.
const AT_ONCE: usize = 8;

/// Watches one project. Any number of processes may do so: each item is still sent once.
pub struct Notifier {
    watcher: Watcher,
    failures: Arc<FailureLog>,
    /// Why the settings could not be read when they last were, so that this is reported once.
    settings_fault: Option<String>,
}

/// Shows failures to whoever runs the notifier, and keeps the last for `status` and the board.
struct FailureLog {
    root: PathBuf,
    lang: Lang,
    report: Box<dyn Fn(&str) + Send + Sync>,
}

impl Notifier {
    /// Watches from a thread of its own until the process ends. `report` gets a line for each failure.
    pub fn start(call: &Call, report: impl Fn(&str) + Send + Sync + 'static) -> Result<()> {
        let layer = call.layer()?;
        let failures = FailureLog { root: layer.root().to_owned(), lang: layer.lang, report: Box::new(report) };
        // A failure of an earlier run may be of settings that have been mended since.
        failures.clear();
        let mut notifier =
            Self { watcher: Watcher::for_user(&layer, []), failures: failures.into(), settings_fault: None };
        std::thread::spawn(move || {
            loop {
                notifier.poll();
                std::thread::sleep(POLL);
            }
        });
        Ok(())
    }

    fn poll(&mut self) {
        if !self.watcher.is_due() {
            return;
        }
        let Some(settings) = self.read_settings() else { return };
        // A layer that cannot be read just now is the board's to show. Its items are sent once it can be.
        let Ok((waiting, is_whole)) = notice::waiting(&Call::new(self.failures.root.clone(), Caller::default())) else {
            return;
        };
        match take_new(&self.failures.root, waiting, is_whole) {
            Ok(new) if new.is_empty() => {}
            Ok(new) => {
                // A command that hangs must not delay the next item.
                let failures = Arc::clone(&self.failures);
                std::thread::spawn(move || send_all(&settings, &new, &failures));
            }
            Err(error) => self.failures.add(&error.message, ""),
        }
    }

    /// They are read afresh each time, so a change needs no restart.
    fn read_settings(&mut self) -> Option<NotifySettings> {
        let read = settings::load();
        let fault = read.as_ref().err().map(|error| error.message.clone());
        match &fault {
            _ if fault == self.settings_fault => {}
            Some(fault) => self.failures.add(fault, ""),
            None => self.failures.clear(),
        }
        self.settings_fault = fault;
        let wanted = read.ok()?.notify.filter(|notify| !notify.command.trim().is_empty());
        if wanted.is_none() {
            self.failures.clear();
        }
        wanted
    }
}

fn take_new(root: &Path, mut waiting: Vec<Notice>, is_whole: bool) -> Result<Vec<Notice>> {
    let new = notices::take_new(root, &waiting.iter().map(|notice| notice.key.clone()).collect(), is_whole)?;
    waiting.retain(|notice| new.contains(&notice.key));
    Ok(waiting)
}

fn send_all(settings: &NotifySettings, notices: &[Notice], failures: &FailureLog) {
    let mut failed: Vec<Failure> = Vec::new();
    for some in notices.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let sends: Vec<_> =
                some.iter().map(|it| scope.spawn(|| command::send(settings, it, failures.lang))).collect();
            failed.extend(sends.into_iter().filter_map(|send| send.join().ok()?.err()));
        });
    }
    if failed.is_empty() {
        failures.clear();
    }
    failed.iter().for_each(|failure| failures.add(&failure.cause, &failure.output));
}

impl FailureLog {
    /// The command's `output` may hold a webhook's secret address, so it is not kept where agents and exports read.
    fn add(&self, cause: &str, output: &str) {
        let line = receipt!("NOTIFY_FAILED", cause);
        (self.report)(&if output.is_empty() { line } else { format!("{line} | {}", text::field(output)) });
        // It has been reported, which is all that can be done if this fails too.
        let _ = notices::set_failure(&self.root, Some(cause));
    }

    fn clear(&self) {
        let _ = notices::set_failure(&self.root, None);
    }
}
