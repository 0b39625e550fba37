//! The copy of a package that a layer keeps, so that a clone has it and no later update reaches a running session.

use std::collections::BTreeSet;

use super::audit::{self, Redactions};
use super::files::FileSet;
use super::manifest::PLACES;
use super::{Package, path};
use crate::error::{Error, Result};
use crate::model::team::PinnedExpert;
use crate::model::{Lang, json, paths};

/// The manifest keys that describe the expert. The others are left out: they configure things that a department never
/// starts, or are unknown to us, and they may hold credentials.
const PINNED_KEYS: &str = "name|version|description|description_zh|expertType|author|homepage|license|keywords|agents\
                           |skills|displayName|profession|displayDescription|defaultInitPrompt|tags|quickPrompts\
                           |categoryId|teamInfo|members";
const ALWAYS_PINNED: [&str; 3] = ["rules", "references", "templates"];
const NEVER_PINNED: [&str; 6] = ["hooks", "commands", "bin", "avatars", "dist", "mcp-config.json"];

/// A package's personas, rules, skills and what they refer to.
pub struct PinnedCopy {
    /// The copy, which is itself a package that loads. It holds no credential, so its text may go into records.
    pub package: Package,
    pub redactions: Redactions,
    digest: String,
}

/// Who asked for an expert, on whose word, and when.
pub struct Consent<'a> {
    pub actor: &'a str,
    pub evidence: &'a str,
    pub at: &'a str,
}

impl PinnedCopy {
    pub fn new(package: &Package) -> Result<Self> {
        let mut files = needed_files(package)?;
        let mut manifest = package.manifest.only(|key| PINNED_KEYS.split('|').any(|pinned| pinned == key));
        manifest.insert("agentName".to_owned(), package.entry.clone().into());
        files.put(PLACES[0], json::render(&manifest));
        // The layer is committed, so nothing private goes into it.
        let redactions = audit::redact(&mut files, &package.files)?;
        let digest = files.digest()?;
        let copy = Package::from_files(package.path.clone(), files).map_err(|findings| {
            Error::from(findings).at(format_args!("{} does not load without its hidden files", package.name))
        })?;
        Ok(Self { package: copy, redactions, digest })
    }

    pub fn record(&self, agent: &str, lang: Lang, consent: &Consent) -> Result<PinnedExpert> {
        let person = self.package.person(agent)?;
        Ok(PinnedExpert {
            package: self.package.name.clone(),
            agent: agent.to_owned(),
            title: crate::model::text::cut(&person.title(lang), 120).into_owned(),
            version: super::visible::line(&self.package.manifest.version()),
            digest: self.digest.clone(),
            max_turns: person.max_turns,
            actor: consent.actor.to_owned(),
            evidence: consent.evidence.to_owned(),
            at: consent.at.to_owned(),
            extra: json::Extra::default(),
        })
    }
}

fn needed_files(package: &Package) -> Result<FileSet> {
    // An unreadable rule or skill is refused now, because it would make every later prompt fail.
    let skills = package.skills().map(|skill| Ok(skill?.document));
    let documents = package.rules().chain(skills).collect::<Result<Vec<_>>>()?;
    let documents: Vec<_> = documents.iter().chain(package.agents.values()).collect();
    let tops: BTreeSet<_> = package.files.0.keys().filter_map(|path| Some(path.split_once('/')?.0)).collect();
    let is_named = |top: &&str| documents.iter().any(|document| document.body().contains(&format!("{top}/")));
    let mut folders = package.skill_folders();
    folders.extend(tops.into_iter().filter(is_named).chain(ALWAYS_PINNED).map(str::to_owned));
    let is_needed = |path: &str| {
        path.to_lowercase().starts_with("license")
            || folders.iter().any(|folder| folder.is_empty() || paths::within_exactly(path, folder))
    };
    let is_barred = |path: &str| NEVER_PINNED.iter().any(|top| paths::within_exactly(path, top));
    let is_document = |path: &str| documents.iter().any(|document| document.file == path);
    let is_public = |path: &str| path::is_shareable(path) && !path.starts_with('.');
    Ok(package.files.only(|path| is_public(path) && (is_document(path) || (is_needed(path) && !is_barred(path)))))
}
