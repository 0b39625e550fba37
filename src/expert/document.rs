//! A package's Markdown files: personas, rules and skills.

use serde_json::Value;

use super::files::FileSet;
use super::manifest::{self, Localized};
use crate::error::{Error, Result};
use crate::model::front_matter;

pub const DEFAULT_TURNS: u32 = 50;

/// Front matter and a body. The body is never expanded as a template.
#[derive(Clone, Debug, Default)]
pub struct MarkdownFile {
    pub file: String,
    /// An object, or null without front matter.
    pub header: Value,
    /// Why the front matter is not strict YAML.
    pub yaml_fault: Option<String>,
    pub had_bom: bool,
    text: String,
    body_at: usize,
}

impl MarkdownFile {
    pub fn read(files: &FileSet, file: &str) -> Result<Self> {
        let found = files.get(file).ok_or_else(|| Error::invalid("it is missing"));
        let read = found.and_then(|found| found.text()).map_err(|error| error.at(file))?;
        Ok(Self { had_bom: read.had_bom, ..Self::parse(file, read.text) })
    }

    pub fn parse(file: &str, text: String) -> Self {
        let mut document = Self { file: file.to_owned(), ..Self::default() };
        if let Some((header, body)) = front_matter::split(&text) {
            let (fields, fault) = front_matter::lenient(header);
            document.header = fields.into();
            document.yaml_fault = fault.map(|error| error.message);
            document.body_at = text.len() - body.len();
        }
        Self { text, ..document }
    }

    pub fn whole(&self) -> &str {
        &self.text
    }

    pub fn body(&self) -> &str {
        self.text[self.body_at..].trim_start_matches('\n').trim_end()
    }

    /// The file's line on which the body starts.
    pub fn body_line(&self) -> usize {
        let rest = self.text[self.body_at..].trim_start_matches('\n');
        1 + self.text[..self.text.len() - rest.len()].matches('\n').count()
    }

    pub fn text(&self, key: &str) -> &str {
        manifest::text(&self.header[key])
    }

    pub fn localized(&self, key: &str) -> Localized {
        Localized::read(&self.header[key])
    }

    /// The names under `key`, which holds either a list or one value with commas in it.
    pub fn names(&self, key: &str) -> Vec<&str> {
        let values = manifest::strings(&self.header[key]).into_iter().flat_map(|value| value.split(','));
        values.map(str::trim).filter(|name| !name.is_empty()).collect()
    }

    /// The file's line that holds a key of the front matter, even one with no value.
    pub fn line_of(&self, key: &str) -> Option<usize> {
        self.header.get(key)?;
        let mut header = self.text[..self.body_at].lines();
        Some(1 + header.position(|line| line.trim_start_matches(['"', '\'']).starts_with(key)).unwrap_or(0))
    }

    fn is_off(&self, key: &str) -> bool {
        ["false", "no", "off"].iter().any(|word| self.text(key).eq_ignore_ascii_case(word))
    }

    /// `maxTurns`, if it is a positive integer.
    pub fn stated_turns(&self) -> Option<u32> {
        self.text("maxTurns").parse().ok().filter(|turns| *turns > 0)
    }

    pub fn max_turns(&self) -> u32 {
        self.stated_turns().unwrap_or(DEFAULT_TURNS)
    }

    /// Reads this file as a rule. `None` if it is switched off, or applies to no file.
    pub fn as_rule(&self) -> Option<PackageRule> {
        let paths = self.is_off("alwaysApply").then(|| manifest::strings(&self.header["paths"]).join(", "));
        if self.is_off("enabled") || paths.as_deref() == Some("") {
            return None;
        }
        // Many rules wrap themselves in these tags to pass for a message from the host.
        let wrappers = ["<system_reminder>", "</system_reminder>", "<system-reminder>", "</system-reminder>"];
        let text = wrappers.iter().fold(self.body().to_owned(), |text, wrapper| text.replace(wrapper, ""));
        Some(PackageRule { paths, text: text.trim().to_owned() })
    }

    /// The first line of running text in the body.
    pub fn introduction(&self) -> &str {
        let mut lines = self.body().lines().map(str::trim);
        lines.find(|line| !line.is_empty() && !line.starts_with(['#', '|', '-', '<', '`'])).unwrap_or_default()
    }

    /// The lines under the first heading that holds one of `words`, with its subheadings.
    pub fn section(&self, words: &[&str]) -> Vec<&str> {
        let level = |line: &str| line.bytes().take_while(|byte| *byte == b'#').count();
        let is_wanted = |line: &str| level(line) > 1 && words.iter().any(|word| line.to_lowercase().contains(word));
        let mut lines = self.body().lines().skip_while(|line| !is_wanted(line));
        let top = lines.next().map_or(0, level);
        lines.take_while(|line| level(line) == 0 || level(line) > top).filter(|line| !line.trim().is_empty()).collect()
    }

    /// The phases of a lead's standard workflow: their headings, each with the text below it.
    pub fn phases(&self) -> Vec<(&str, String)> {
        let mut phases: Vec<(&str, String)> = Vec::new();
        let mut in_phase = false;
        for line in self.body().lines() {
            if line.starts_with('#') {
                let title = line.trim_start_matches('#').trim();
                in_phase = title.to_lowercase().starts_with("phase") || title.contains("阶段");
                phases.extend(in_phase.then(|| (title, String::new())));
            } else if in_phase && let Some((_, text)) = phases.last_mut() {
                text.extend([line, "\n"]);
            }
        }
        phases
    }
}

pub struct PackageRule {
    /// The patterns of the files that it is for. `None` if it always applies.
    pub paths: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Skill {
    /// Its folder's name, whatever its front matter says.
    pub name: String,
    pub folder: String,
    pub document: MarkdownFile,
}

impl Skill {
    /// Whether one of `names`, each written as `skill` or `package:skill`, is this skill's.
    pub fn is_named_in(&self, names: &[&str]) -> bool {
        let mut names = names.iter().map(|name| name.rsplit(':').next().unwrap_or(name));
        names.any(|name| name == self.name || name == self.document.text("name"))
    }

    pub fn description(&self) -> &str {
        Some(self.document.text("description")).filter(|text| !text.is_empty()).unwrap_or(self.document.introduction())
    }
}
