//! Codex's `config.toml`. Our table is added and cut as plain text where that is safe, since even a
//! format-preserving editor moves dotted keys and takes the comments above a table with it.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

use super::{PROGRAM, is_program, name_taken, unusable};
use crate::error::Result;
use crate::model::endings;

const SERVERS: &str = "mcp_servers";
const TABLE: &str = "[mcp_servers.agent-team]\ncommand = \"agent-team\"\nargs = [\"mcp\"]";

pub fn add_server(text: &str) -> Result<String> {
    let mut document = parse(text)?;
    match server(&document) {
        Some(server) if is_ours(server) => return Ok(text.to_owned()),
        Some(_) => return Err(name_taken()),
        None if document.get(SERVERS).is_some_and(|servers| !servers.is_table_like()) => {
            return Err(unusable(format!("{SERVERS} is not a table")));
        }
        None => {}
    }
    if let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_inline_table_mut) {
        let entry = [("command", Value::from(PROGRAM)), ("args", Array::from_iter(["mcp"]).into())];
        servers.insert(PROGRAM, InlineTable::from_iter(entry).into());
        return Ok(endings::like(text, &document.to_string()));
    }
    let appended = format!("{text}{}", endings::like(text, &tail(text)));
    parse(&appended).map(|_| appended)
}

pub fn remove_server(text: &str) -> Result<String> {
    let mut document = parse(text)?;
    let Some(server) = server(&document).filter(|server| is_ours(server)) else { return Ok(text.to_owned()) };
    // With a key of the user's in our table, cutting our lines would hand that key to the table above.
    if server.as_table().is_some_and(|table| table.len() == 2) {
        let forms = [format!("\n\n{TABLE}"), format!("{TABLE}\n"), TABLE.to_owned()];
        let forms = forms.into_iter().flat_map(|form| [form.replace('\n', "\r\n"), form]);
        let mut cuts = forms.map(|form| text.replacen(&form, "", 1));
        if let Some(cut) = cuts.find(|cut| parse(cut).is_ok_and(|rest| self::server(&rest).is_none())) {
            return Ok(cut);
        }
    }
    if let Some(servers) = document.get_mut(SERVERS).and_then(Item::as_table_like_mut) {
        servers.remove(PROGRAM);
    }
    Ok(endings::like(text, &document.to_string()))
}

/// Our table after a blank line, ending as `text` does, so that cutting it gives the same bytes back.
fn tail(text: &str) -> String {
    match text.chars().last() {
        None => format!("{TABLE}\n"),
        Some('\n') => format!("\n{TABLE}\n"),
        Some(_) => format!("\n\n{TABLE}"),
    }
}

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        // The error's own text quotes the line, which may hold a secret.
        unusable(format!("it is not TOML: {} on line {}", error.message(), before.matches('\n').count() + 1))
    })
}

fn server(document: &DocumentMut) -> Option<&Item> {
    document.get(SERVERS)?.get(PROGRAM)
}

fn is_ours(server: &Item) -> bool {
    server.get("command").and_then(Item::as_str).is_some_and(is_program)
}
