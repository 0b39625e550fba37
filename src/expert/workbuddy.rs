//! Where WorkBuddy keeps experts, and its list of them. It sees only the experts that are in the list.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstRootNode};
use serde_json::Value;

use super::manifest;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::store::disk;

pub const CONFIG_VARIABLE: &str = "WORKBUDDY_CONFIG_DIR";
/// The marketplace of the user's own experts.
pub const OWN: &str = "my-experts";

const EMPTY: &str = "{\n  \"name\": \"my-experts\",\n  \"description\": \"My experts\",\n  \"plugins\": []\n}\n";

pub fn marketplaces() -> Option<PathBuf> {
    let config =
        env::path(CONFIG_VARIABLE).map(env::expand_home).or_else(|| Some(dirs::home_dir()?.join(".workbuddy")));
    Some(config?.join("plugins").join("marketplaces"))
}

/// `marketplace.json`, edited in place so that every other entry keeps its text.
pub struct Registry {
    path: PathBuf,
    /// `None` if there was no file.
    before: Option<String>,
    entries: Vec<Value>,
    document: CstRootNode,
}

impl Registry {
    pub fn read(marketplace: &Path) -> Result<Self> {
        let path = marketplace.join(".codebuddy-plugin").join("marketplace.json");
        // A link to a file that the user keeps elsewhere must survive.
        let path = disk::canonical(&path).unwrap_or(path);
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::new(Code::Damaged, format!("{} cannot be used: {cause}", path.display()))
                .hint("have the user repair that file, which lists their other experts")
        };
        let before = disk::read_text(&path, disk::RECORD_LIMIT)?;
        let text = before.as_deref().unwrap_or(EMPTY);
        let entries = match manifest::parse_object(text).map_err(|error| damaged(&error))?.get("plugins") {
            None => Vec::new(),
            Some(Value::Array(entries)) => entries.clone(),
            Some(_) => return Err(damaged(&"plugins is not a list")),
        };
        let document = CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| damaged(&error))?;
        Ok(Self { path, before, entries, document })
    }

    fn plugins(&self) -> CstArray {
        self.document.object_value_or_set().array_value_or_set("plugins")
    }

    fn positions(&self, name: &str) -> impl Iterator<Item = usize> {
        let is_it = move |entry: &Value| entry["name"] == name || entry["source"] == source(name).as_str();
        self.entries.iter().enumerate().filter(move |(_, entry)| is_it(entry)).map(|(at, _)| at)
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions(name).next().is_some()
    }

    pub fn add(&self, name: &str, description: &str) {
        let fields = [("name", name.to_owned()), ("source", source(name)), ("description", description.to_owned())];
        if !self.update(name, &fields) {
            let fields = fields.map(|(key, value)| (key.to_owned(), CstInputValue::String(value)));
            self.plugins().append(CstInputValue::Object(fields.into()));
        }
    }

    /// Tells WorkBuddy to read a listed package from `folder` of the marketplace, or with `None` from its own place.
    pub fn point(&self, name: &str, folder: Option<&str>) {
        let source = folder.map_or_else(|| source(name), |folder| format!("./{folder}/{name}"));
        self.update(name, &[("name", name.to_owned()), ("source", source)]);
    }

    /// False if the package has no entry.
    fn update(&self, name: &str, fields: &[(&str, String)]) -> bool {
        let found = self.positions(name).find_map(|at| Some((at, self.plugins().elements().get(at)?.as_object()?)));
        let Some((at, entry)) = found else { return false };
        for (key, value) in fields.iter().filter(|(key, value)| self.entries[at][key] != value.as_str()) {
            let value = CstInputValue::String(value.clone());
            match entry.get(key) {
                Some(field) => field.set_value(value),
                None => drop(entry.append(key, value)),
            }
        }
        true
    }

    pub fn remove(&self, name: &str) {
        let elements = self.plugins().elements();
        self.positions(name).filter_map(|at| elements.get(at).cloned()).for_each(|entry| entry.remove());
    }

    /// Writes the edits, if there are any. On failure the file is as it was.
    pub fn save(&self) -> Result<bool> {
        let after = self.document.to_string();
        if self.before.as_deref().unwrap_or(EMPTY) == after {
            return Ok(false);
        }
        disk::make_folders(self.path.parent().unwrap_or(&self.path), "")?;
        disk::replace(&self.path, &after).map(|()| true).inspect_err(|_| {
            let is_written =
                disk::read_text(&self.path, disk::RECORD_LIMIT).is_ok_and(|now| now == Some(after.clone()));
            let _ = match &self.before {
                _ if !is_written => Ok(()),
                Some(before) => disk::replace(&self.path, before),
                None => disk::remove(&self.path),
            };
        })
    }
}

fn source(name: &str) -> String {
    format!("./plugins/{name}")
}
