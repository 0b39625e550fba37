//! Our entries in a host's settings, as changes to text that leave the rest of it alone.

mod json;
mod toml;

use std::path::Path;

use crate::error::{Code, Error, PROGRAM, Result};
use crate::model::endings::BOM;

/// An entry runs the program by its name alone, so that the file works on every machine that has it on `PATH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// `agent-team hook` on each of these events. The time-out is in the host's own unit.
    Hooks {
        events: &'static [&'static str],
        timeout: u32,
    },
    JsonServer,
    OpenCodeServer,
    TomlServer,
}

impl Setting {
    /// `text` with this entry. If it is there already, it is left as the user has adjusted it.
    pub fn add_to(self, text: &str) -> Result<String> {
        keeping_bom(text, |text| match self {
            Self::Hooks { events, timeout } => {
                json::with_line_feeds(text, |text| json::add_hooks(text, events, timeout))
            }
            Self::JsonServer => json::with_line_feeds(text, json::add_server),
            Self::OpenCodeServer => json::with_line_feeds(text, json::add_opencode_server),
            Self::TomlServer => toml::add_server(text),
        })
    }

    /// `text` without this entry. It is empty if nothing else was in it.
    pub fn remove_from(self, text: &str) -> Result<String> {
        keeping_bom(text, |text| match self {
            Self::Hooks { .. } => json::with_line_feeds(text, json::remove_hooks),
            Self::JsonServer => json::with_line_feeds(text, |text| json::remove_server(text, json::SERVERS)),
            Self::OpenCodeServer => {
                json::with_line_feeds(text, |text| json::remove_server(text, json::OPENCODE_SERVERS))
            }
            Self::TomlServer => toml::remove_server(text),
        })
    }
}

/// Edits the text after any byte-order mark, and keeps the mark.
fn keeping_bom(text: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let rest = text.trim_start_matches(BOM);
    Ok(format!("{}{}", &text[..text.len() - rest.len()], edit(rest)?))
}

/// Whether a command is this program, by any path.
fn is_program(command: &str) -> bool {
    Path::new(command).file_stem().is_some_and(|name| name == PROGRAM)
}

fn unusable(cause: impl Into<String>) -> Error {
    Error::new(Code::Damaged, cause)
}

fn name_taken() -> Error {
    Error::new(Code::Conflict, format!("its MCP server {PROGRAM} runs another program; rename or remove that entry"))
}
