//! `plugin.json`, read as leniently as real packages need. `validate` says what is wrong with it.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use super::files::FileSet;
use super::finding::{self, Findings, PackageFinding};
use super::path;
use crate::error::{Error, Result};
use crate::model::{Lang, paths, words};
use crate::store::disk;

/// Where a manifest may lie; the first is where it belongs.
pub const PLACES: [&str; 2] = [".codebuddy-plugin/plugin.json", ".workbuddy-plugin/plugin.json"];
/// The start of a marked gap.
pub const GAP: &str = "[TODO";

/// The marketplace's categories, each with the background colour of its avatars.
pub const CATEGORIES: [(&str, Option<&str>); 15] = [
    ("01-ProductDesign", Some("warm orange-coral")),
    ("02-Engineering", Some("blue-purple")),
    ("03-GameSpatial", Some("purple-red gradient")),
    ("04-DataAI", Some("cyan-teal")),
    ("05-MarketingGrowth", Some("red-orange")),
    ("06-ContentCreative", Some("pink-magenta")),
    ("07-SalesCommerce", Some("golden-amber")),
    ("08-FinanceInvestment", Some("dark blue with gold accent")),
    ("09-OperationsHR", Some("navy slate-blue")),
    ("10-ProjectQuality", Some("green-emerald")),
    ("11-SecurityCompliance", Some("dark grey-blue")),
    ("12-IndustryConsultant", Some("deep teal with silver accent")),
    ("13-TencentZone", None),
    ("14-WorldWise", None),
    ("15-Education", None),
];

words! {
    ExpertType {
        /// One persona
        Agent = "agent",
        /// A lead and members
        Team = "team",
    }
}

/// Text in two languages, either of which may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Localized {
    pub en: String,
    pub zh: String,
}

impl Localized {
    pub fn new(en: impl Into<String>, zh: impl Into<String>) -> Self {
        Self { en: en.into(), zh: zh.into() }
    }

    pub fn same(text: &str) -> Self {
        Self::new(text, text)
    }

    /// `{"en": …, "zh": …}`, or a plain string for both.
    pub fn read(value: &Value) -> Self {
        match value {
            Value::String(both) => Self::same(both.trim()),
            _ => Self::new(text(&value["en"]), text(&value["zh"])),
        }
    }

    /// Whether `value` has the published form, with both languages filled.
    pub fn is_complete(value: &Value) -> bool {
        !text(&value["en"]).is_empty() && !text(&value["zh"]).is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.en.is_empty() && self.zh.is_empty()
    }

    #[must_use]
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_empty() { other() } else { self }
    }

    /// The text in `lang`, or else in the other language.
    pub fn get(&self, lang: Lang) -> &str {
        let (wanted, other) = lang.pick((&self.zh, &self.en), (&self.en, &self.zh));
        if wanted.is_empty() { other } else { wanted }
    }

    /// The text in `lang`; with none given, in each language that has its own.
    pub fn shown(&self, lang: Option<Lang>) -> String {
        let en = self.get(Lang::En);
        let zh = self.get(Lang::Zh);
        super::visible::line(&match lang {
            Some(lang) => self.get(lang).to_owned(),
            None if en == zh => en.to_owned(),
            None => format!("{en} / {zh}"),
        })
    }
}

/// A string's trimmed text; anything else is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().map_or("", str::trim)
}

/// A list's items; anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings of a list, or the one string that stands in its place.
pub fn strings(value: &Value) -> Vec<&str> {
    let values = if value.is_array() { items(value) } else { std::slice::from_ref(value) };
    values.iter().map(text).filter(|value| !value.is_empty()).collect()
}

/// A member's name, under either of the keys in use.
pub fn member_name(member: &Value) -> Localized {
    Localized::read(&member["name"]).or(|| Localized::read(&member["displayName"]))
}

/// Whether a package or an agent may be called `name`.
pub fn is_slug(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    name.len() >= 2 && name.chars().all(allowed) && !name.starts_with('-') && !name.ends_with('-')
}

/// `text` as an id of `a-z`, `0-9` and `-`. It may be empty.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

pub fn parse_object(text: &str) -> Result<Value> {
    // Parsed as any value, because serde's error for a wrong type would quote the value, which may be a secret.
    match crate::model::json::parse(text)? {
        object @ Value::Object(_) => Ok(object),
        _ => Err(Error::invalid("it is not a JSON object")),
    }
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub file: &'static str,
    pub had_bom: bool,
    /// An object. Indexing it by a key that is absent gives null.
    pub json: Value,
}

impl Manifest {
    pub fn from_files(files: &FileSet) -> Result<Self, PackageFinding> {
        let (file, found) = PLACES.into_iter().find_map(|at| Some((at, files.get(at)?))).ok_or_else(Self::missing)?;
        let read =
            found.text().and_then(|read| Ok(Self { file, had_bom: read.had_bom, json: parse_object(&read.text)? }));
        read.map_err(|error| PackageFinding::new("PKG-01", file, error.message))
    }

    /// The manifest of a folder, and no other file of it.
    pub fn from_folder(folder: &Path) -> Result<Option<Self>> {
        for file in PLACES {
            if let Some(text) = disk::read_text(&folder.join(file), disk::RECORD_LIMIT)? {
                let json = parse_object(&text).map_err(|error| error.at(folder.join(file).display()))?;
                return Ok(Some(Self { file, had_bom: false, json }));
            }
        }
        Ok(None)
    }

    pub fn is_in(folder: &Path) -> bool {
        PLACES.iter().any(|file| folder.join(file).symlink_metadata().is_ok())
    }

    pub fn missing() -> PackageFinding {
        PackageFinding::new("PKG-01", PLACES[0], "there is no manifest")
    }

    pub fn text(&self, key: &str) -> &str {
        text(&self.json[key])
    }

    pub fn localized(&self, key: &str) -> Localized {
        Localized::read(&self.json[key])
    }

    pub fn version(&self) -> String {
        self.json["version"].as_number().map_or_else(|| self.text("version").to_owned(), ToString::to_string)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.json[key].is_null()
    }

    pub fn kind(&self) -> Option<ExpertType> {
        [ExpertType::Agent, ExpertType::Team].into_iter().find(|kind| kind.as_str() == self.text("expertType"))
    }

    pub fn members(&self) -> &[Value] {
        items(&self.json["members"])
    }

    pub fn member(&self, id: &str) -> &Value {
        self.members().iter().find(|member| text(&member["id"]) == id).unwrap_or(&Value::Null)
    }

    pub fn lead_agent(&self) -> &str {
        text(&self.json["teamInfo"]["leadAgent"])
    }

    pub fn member_agents(&self) -> Vec<&str> {
        strings(&self.json["teamInfo"]["memberAgents"])
    }

    /// The paths under `key`, as a `FileSet` spells them.
    pub fn paths(&self, key: &str) -> Vec<String> {
        strings(&self.json[key]).into_iter().filter_map(|path| path::resolve("", path)).collect()
    }

    /// Every avatar that is declared, each once.
    pub fn avatars(&self) -> Vec<&str> {
        let mut seen = std::collections::BTreeSet::new();
        let declared = std::iter::once(&self.json).chain(self.members()).map(|owner| text(&owner["avatar"]));
        declared.filter(|path| !path.is_empty() && seen.insert(*path)).collect()
    }

    /// The manifest with only the keys that `keep` accepts.
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Map<String, Value> {
        let entries = self.json.as_object().into_iter().flatten();
        entries.filter(|(key, _)| keep(key)).map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Adds a finding for each fault in the manifest that keeps the package from loading.
    pub fn check_loadable(&self, findings: &mut Findings) {
        let name = self.json["name"].as_str().unwrap_or_default();
        if name.is_empty() {
            findings.add("MAN-01", self.file, "name is missing or is not text");
        } else if !paths::is_file_name(name) {
            findings.add("MAN-01", self.file, format!("the name {name:?} cannot name a folder"));
        }
        match self.text("expertType") {
            "agent" | "team" => {}
            "" | "plugin" => findings.add("MAN-06", self.file, "this is a plugin without a persona, not an expert"),
            other => findings.add("MAN-06", self.file, format!("expertType is {other:?}")),
        }
        let keys = ["agents", "skills", "rules", "mcpServers", "hooks", "commands"];
        let values = keys.iter().map(|key| &self.json[key]).chain([&self.json["dependencies"]["mcpServers"]]);
        for path in values.flat_map(strings).chain(self.avatars()).filter(|path| path::resolve("", path).is_none()) {
            findings.0.push(finding::outside(self.file, format_args!("the path {path:?}")));
        }
        let listed = self.members().iter().map(|member| text(&member["id"]));
        let ids = [self.text("agentName"), self.lead_agent()].into_iter().chain(self.member_agents()).chain(listed);
        for id in ids.filter(|id| id.contains(['/', '\\']) || *id == "..") {
            findings.0.push(finding::outside(self.file, format_args!("the Agent ID {id:?}")));
        }
    }
}
