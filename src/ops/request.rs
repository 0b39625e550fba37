//! What many requests need: long text from a file, and the digest that tells a retry.

use std::path::Path;

use serde::Serialize;

use super::Call;
use crate::env;
use crate::error::{Error, Result};
use crate::model::{ids, json, text};
use crate::store::disk;

/// Long text from its flag, or from the file that `<flag>-file` names (`-` is standard input).
pub fn long_text(call: &Call, flag: &str, value: Option<&str>, file: Option<&Path>) -> Result<Option<String>> {
    let Some(path) = file else { return value.map(|value| text::long(flag, value)).transpose() };
    // Four bytes a character, and room for CRLF and surrounding blanks.
    let flag = format!("{flag}-file");
    let value = file_text(path, 8 * text::LONG as u64).map_err(|error| error.at(&flag))?;
    text::long(&flag, &call.without_credentials(&value)).map(Some)
}

/// The text of a file that a flag names, or of standard input for `-`. It still has its credentials.
pub fn file_text(path: &Path, limit: u64) -> Result<String> {
    let bytes = if path == Path::new("-") {
        disk::read_limited(std::io::stdin(), 0, limit)
    } else {
        std::fs::File::open(env::expand_home(path)).and_then(|file| disk::read_limited(file, 0, limit))
    };
    bytes.map_err(|error| Error::io("read", path, error)).and_then(disk::decode)
}

/// The digest by which a retry is known: the command and its arguments, however the task id was spelt.
pub fn request_digest(command: &str, request: &impl Serialize) -> String {
    let mut arguments = json::to_value(request);
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|name, value| !value.is_null() && !matches!(name.as_str(), "task_id" | "task_ids"));
    }
    ids::short_digest(format!("{command} {arguments}"))
}
