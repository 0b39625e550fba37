//! A package that loads. It need not be valid: most real ones are not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::document::{MarkdownFile, Skill};
use super::files::FileSet;
use super::finding::{self, Findings};
use super::manifest::{self, ExpertType, Localized, Manifest};
use super::{archive, path};
use crate::error::{Code, Error, Result};
use crate::model::{Lang, text};
use crate::store::disk;

pub const SETTINGS: &str = "settings.json";
/// One of WorkBuddy's own templates misspells the name like this.
pub const MISSPELT_SETTINGS: &str = "setting.json";
pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Debug)]
pub struct Package {
    /// The folder or archive that it was read from.
    pub path: PathBuf,
    pub files: FileSet,
    pub manifest: Manifest,
    pub name: String,
    pub kind: ExpertType,
    /// The Agent ID of the one persona, or of the team's lead.
    pub entry: String,
    /// By Agent ID, which is the file's stem.
    pub agents: BTreeMap<String, MarkdownFile>,
    /// Agent files that are not text, each with the cause.
    pub unreadable: Vec<(String, Error)>,
}

/// A persona as it is presented.
#[derive(Clone, Debug, Serialize)]
pub struct Person {
    pub id: String,
    pub name: Localized,
    pub profession: Localized,
    pub description: String,
    pub max_turns: u32,
    /// The names of the skills that it preloads.
    pub skills: Vec<String>,
}

impl Person {
    /// `Changelog Editor (Wen)`
    pub fn title(&self, lang: Lang) -> String {
        let name = self.name.get(lang);
        let profession = self.profession.get(lang);
        super::visible::line(&match profession {
            _ if profession.is_empty() || profession == name => name.to_owned(),
            _ if name == self.id => profession.to_owned(),
            _ => lang.pick(format!("{profession}（{name}）"), format!("{profession} ({name})")),
        })
    }
}

impl Package {
    /// Reads a folder or an archive. If it does not load, the findings say why.
    pub fn read(path: &Path) -> Result<Self, Findings> {
        let path = disk::canonical(path).map_err(|error| finding::unreadable(".", error))?;
        // Checked before any file is listed, because the folder may be a whole home directory.
        if path.is_dir() && !Manifest::is_in(&path) {
            return Err(Manifest::missing().into());
        }
        let files = if path.is_dir() { FileSet::read_folder(&path) } else { archive::read(&path) };
        Self::from_files(path, files?)
    }

    /// As [`Self::read`], with the findings as a refusal.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).map_err(|findings| Error::from(findings).at(format_args!("{} does not load", path.display())))
    }

    pub fn from_files(path: PathBuf, files: FileSet) -> Result<Self, Findings> {
        let manifest = Manifest::from_files(&files)?;
        let mut findings = Findings::default();
        manifest.check_loadable(&mut findings);
        let Some(kind) = manifest.kind() else { return Err(findings) };
        let mut agents = BTreeMap::new();
        let mut unreadable = Vec::new();
        for (id, file) in agent_files(&files, &manifest) {
            match MarkdownFile::read(&files, &file) {
                Ok(document) => drop(agents.insert(id, document)),
                Err(error) => unreadable.push((file, error)),
            }
        }
        let entry = entry_agent(&files, &manifest, &agents);
        if !agents.contains_key(&entry) {
            let file = format!("agents/{entry}.md");
            match unreadable.iter().find(|(unread, _)| *unread == file) {
                Some((_, error)) => findings.add("MAN-08", &file, &error.message),
                None if entry.is_empty() => findings.add("MAN-08", manifest.file, "nothing names the entry agent"),
                None => findings.add("MAN-08", &file, "the entry agent's file is missing"),
            }
        }
        if !findings.0.is_empty() {
            return Err(findings);
        }
        Ok(Self { path, files, name: manifest.text("name").to_owned(), manifest, kind, entry, agents, unreadable })
    }

    pub fn agent(&self, id: &str) -> Result<&MarkdownFile> {
        self.agents.get(id).ok_or_else(|| {
            let unread = self.unreadable.iter().find(|(file, _)| stem(file) == Some(id));
            let known = text::list(self.agents.keys());
            let message =
                unread.map_or_else(|| format!("it has no agent {id:?}, only {known}"), |(_, e)| e.to_string());
            let validate = format!("expert validate {}", text::shell_word(&self.path.to_string_lossy()));
            Error::new(Code::NotFound, message).at(&self.name).hint_command(validate)
        })
    }

    /// The members that a team names, in its order and without the lead. A file may be missing.
    pub fn declared_members(&self) -> Vec<&str> {
        let mut ids = self.manifest.member_agents();
        ids.extend(self.manifest.members().iter().map(|member| manifest::text(&member["id"])));
        if ids.iter().all(|id| *id == self.entry) {
            ids.extend(self.agents.keys().map(String::as_str));
        }
        let mut seen = BTreeSet::from(["", self.entry.as_str()]);
        ids.retain(|id| self.kind == ExpertType::Team && seen.insert(id));
        ids
    }

    /// The entry agent, then each member that has a file.
    pub fn people(&self) -> Vec<Person> {
        let ids = std::iter::once(self.entry.as_str()).chain(self.declared_members());
        ids.filter_map(|id| self.person(id).ok()).collect()
    }

    pub fn person(&self, id: &str) -> Result<Person> {
        let document = self.agent(id)?;
        let member = self.manifest.member(id);
        let of_package = |key| if id == self.entry { self.manifest.localized(key) } else { Localized::default() };
        let name = manifest::member_name(member).or(|| document.localized("displayName"));
        let profession = Localized::read(&member["profession"]).or(|| document.localized("profession"));
        Ok(Person {
            id: id.to_owned(),
            name: name.or(|| of_package("displayName")).or(|| Localized::same(id)),
            profession: profession.or(|| of_package("profession")),
            description: document.text("description").to_owned(),
            max_turns: document.max_turns(),
            skills: document.names("skills").into_iter().map(str::to_owned).collect(),
        })
    }

    /// The folders that hold a skill, declared or not.
    pub fn skill_folders(&self) -> BTreeSet<String> {
        let mut folders = BTreeSet::new();
        for declared in self.manifest.paths("skills").iter().map(String::as_str).chain(["skills"]) {
            folders.extend(skills_at(&self.files, declared));
        }
        folders
    }

    pub fn skills(&self) -> impl Iterator<Item = Result<Skill>> {
        self.skill_folders().into_iter().map(|folder| {
            let document = MarkdownFile::read(&self.files, &path::join(&folder, SKILL_FILE))?;
            let name = if folder.is_empty() { &self.name } else { path::file_name(&folder) }.to_owned();
            Ok(Skill { name, folder, document })
        })
    }

    /// Every rule, in file-name order, whether or not it applies.
    pub fn rules(&self) -> impl Iterator<Item = Result<MarkdownFile>> {
        let names = self.files.below("rules").map(|(name, _)| name).filter(|name| stem(name).is_some());
        names.map(|name| MarkdownFile::read(&self.files, &path::join("rules", name)))
    }
}

/// The name of a visible Markdown file, without `.md`.
pub fn stem(path: &str) -> Option<&str> {
    path::file_name(path).strip_suffix(".md").filter(|stem| !stem.is_empty() && !stem.starts_with('.'))
}

/// `folder` if it is a skill, or else the skills directly in it.
pub fn skills_at(files: &FileSet, folder: &str) -> Vec<String> {
    if files.has(&path::join(folder, SKILL_FILE)) {
        return vec![folder.to_owned()];
    }
    let inner = files.below(folder).filter_map(|(path, _)| path.split_once('/'));
    inner.filter(|(_, rest)| *rest == SKILL_FILE).map(|(name, _)| path::join(folder, name)).collect()
}

/// Each Agent ID with its file. Of two files with one stem, that in `agents/` counts.
fn agent_files(files: &FileSet, manifest: &Manifest) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for declared in manifest.paths("agents").iter().map(String::as_str).chain(["agents"]) {
        let inner = files.below(declared).filter(|(name, _)| !name.contains('/'));
        let inner = inner.map(|(name, _)| path::join(declared, name));
        for file in inner.chain(files.has(declared).then(|| declared.to_owned())) {
            found.extend(stem(&file).map(|id| (id.to_owned(), file.clone())));
        }
    }
    found
}

fn settings_agent(files: &FileSet) -> Option<String> {
    let file = files.get(SETTINGS).or_else(|| files.get(MISSPELT_SETTINGS))?;
    Some(manifest::text(&manifest::parse_object(&file.text().ok()?.text).ok()?["agent"]).to_owned())
}

fn entry_agent(files: &FileSet, manifest: &Manifest, agents: &BTreeMap<String, MarkdownFile>) -> String {
    let named = [manifest.text("agentName"), manifest.lead_agent()].into_iter().find(|id| !id.is_empty());
    named
        .map(str::to_owned)
        .or_else(|| settings_agent(files).filter(|id| !id.is_empty()))
        .or_else(|| if agents.len() == 1 { agents.keys().next().cloned() } else { None })
        .unwrap_or_default()
}
