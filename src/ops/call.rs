//! What every operation is given, and what it gives back.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::env;
use crate::error::{Error, Result};
use crate::model::team::Caller;
use crate::model::{ids, json, text};
use crate::store::{Layer, disk};

/// One call from the command line, a hook, MCP or the board: from where, and by whom.
#[derive(Debug)]
pub struct Call {
    /// The folder from which the layer is looked for.
    pub start: PathBuf,
    pub caller: Caller,
    warnings: RefCell<Vec<String>>,
}

impl Call {
    pub fn new(start: PathBuf, caller: Caller) -> Self {
        Self { start, caller, warnings: RefCell::default() }
    }

    /// A call by whoever the process's environment names.
    pub fn from_environment(start: PathBuf) -> Self {
        let mut session_ids: Vec<_> = env::HOST_SESSION_VARIABLES.into_iter().filter_map(env::text).collect();
        session_ids.dedup();
        Self::new(start, Caller { actor: env::text(env::ACTOR_VARIABLE), session_ids })
    }

    pub fn layer(&self) -> Result<Layer> {
        Layer::open(&self.start)
    }

    /// Notes something that the caller should know although the command goes on: `TOKEN | what`.
    pub fn warn(&self, token: &str, message: impl std::fmt::Display) {
        let line = format!("{token} | {}", text::one_line(&message.to_string()));
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&line) {
            warnings.push(line);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}

/// What a command did. It gives both the receipt and, through `Serialize`, the fields of `--json`.
pub trait Outcome: Serialize {
    /// The text for standard output, without a final newline. It may hold ANSI styles, which a pipe never sees.
    fn text(&self) -> String;

    /// 4 stands for "not now".
    fn exit_code(&self) -> u8 {
        0
    }
}

/// Long text from its flag, or from the file that `<flag>-file` names (`-` is standard input).
pub fn long_text(flag: &str, value: Option<&str>, file: Option<&Path>) -> Result<Option<String>> {
    let Some(path) = file else { return value.map(|value| text::long(flag, value)).transpose() };
    // Four bytes a character, and room for CRLF and surrounding blanks.
    let limit = 8 * text::LONG as u64;
    let bytes = match path == Path::new("-") {
        true => disk::read_limited(std::io::stdin(), 0, limit),
        false => std::fs::File::open(env::expand_home(path)).and_then(|file| disk::read_limited(file, 0, limit)),
    };
    let flag = format!("{flag}-file");
    let value = bytes.map_err(|error| Error::io("read", path, error)).and_then(disk::decode);
    text::long(&flag, &value.map_err(|error| error.at(&flag))?).map(Some)
}

/// The digest by which a retry is known: the command and its arguments, however the task id was spelt.
pub fn request_digest(command: &str, request: &impl Serialize) -> String {
    let mut arguments = json::to_value(request);
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|name, value| !value.is_null() && !matches!(name.as_str(), "task_id" | "task_ids"));
    }
    ids::short_digest(format!("{command} {arguments}"))
}

/// What a list that shows only some of its rows says under `more`.
pub fn how_to_get_the_rest(shown: usize, total: usize) -> Option<String> {
    (shown < total).then(|| format!("repeat the command with --limit {total}"))
}

/// A list's rows, and a last line if they are not all. `if_empty` stands for a list with nothing to show.
pub fn list_text(mut rows: Vec<String>, total: usize, if_empty: &str) -> String {
    let shown = rows.len();
    rows.extend(
        how_to_get_the_rest(shown, total).map(|more| format!("LIST_CUT | shown={shown} | total={total} | {more}")),
    );
    if rows.is_empty() { if_empty.to_owned() } else { rows.join("\n") }
}
