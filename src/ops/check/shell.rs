//! Running one approved command in a shell, within its time, and keeping the end of its output.

use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::error::{Code, Error, Result};
use crate::model::checks::ShellCommand;
use crate::model::credentials;
use crate::process::{ProcessTree, shell};

/// How much of the output is kept, in bytes.
const OUTPUT_LIMIT: usize = 256 << 10;
/// How long a command that has run out of time gets to clean up.
const GRACE: Duration = Duration::from_secs(2);

pub struct Ended {
    /// `None` if a signal or the time-out ended it.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub duration: Duration,
    /// The end of both streams, without styles or credentials.
    pub output: String,
}

pub fn run(command: &ShellCommand, folder: &Path) -> Result<Ended> {
    let cannot_start =
        |error| Error::new(Code::External, format!("cannot start a shell in {}: {error}", folder.display()));
    let (reader, writer) = io::pipe().map_err(cannot_start)?;
    let mut shell = shell(&command.text);
    crate::git::forget_repository(&mut shell);
    shell.current_dir(folder).stdin(Stdio::null()).stdout(writer.try_clone().map_err(cannot_start)?).stderr(writer);
    let started = Instant::now();
    let mut tree = ProcessTree::spawn(shell).map_err(cannot_start)?;
    let tail = Arc::new(Mutex::new(Vec::new()));
    let (closed, on_close) = mpsc::channel();
    let filled = Arc::clone(&tail);
    std::thread::spawn(move || {
        keep_tail(reader, &filled);
        let _ = closed.send(());
    });
    let status = tree.wait(command.timeout);
    let duration = started.elapsed();
    tree.end(GRACE);
    // A daemon that the command left behind may hold the pipe open for ever.
    let _ = on_close.recv_timeout(Duration::from_secs(1));
    let output = readable(&tail.lock().expect("its only other user cannot panic"));
    Ok(Ended { exit_code: status.and_then(|status| status.code()), timed_out: status.is_none(), duration, output })
}

/// Leaves more than [`OUTPUT_LIMIT`] bytes in `tail` if there were more, so that a cut shows.
fn keep_tail(mut source: impl Read, tail: &Mutex<Vec<u8>>) {
    let mut block = vec![0; 64 << 10];
    while let Ok(length @ 1..) = source.read(&mut block) {
        let Ok(mut tail) = tail.lock() else { return };
        tail.extend(&block[..length]);
        if tail.len() > 4 * OUTPUT_LIMIT {
            tail.drain(..2 * OUTPUT_LIMIT);
        }
    }
}

/// Credentials go before the cut, which could otherwise leave half of one that is no longer recognized.
fn readable(bytes: &[u8]) -> String {
    let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string();
    let text = credentials::redact(&plain.replace("\r\n", "\n").replace('\r', "\n")).into_owned();
    if text.len() <= OUTPUT_LIMIT {
        return text;
    }
    let notice = "[earlier output was dropped]\n";
    format!("{notice}{}", end_of(&text, OUTPUT_LIMIT - notice.len()))
}

/// At most the last `limit` bytes, from the start of a line if there is one.
pub fn end_of(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - limit)..];
    end.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.trim().is_empty()).unwrap_or(end)
}
