//! The copy of a package that a layer keeps, so that a clone has it and no later update reaches a running session.

use std::collections::BTreeSet;

use super::manifest::PLACES;
use super::package::SETTINGS;
use super::tree::Tree;
use super::{Package, audit};
use crate::error::{Error, Result};
use crate::model::team::PinnedExpert;
use crate::model::{Lang, json, paths};

/// Keys of a manifest that configure what a department never starts, and may hold credentials.
const UNPINNED_KEYS: [&str; 6] = ["mcpServers", "mcps", "dependencies", "hooks", "commands", "lspServers"];

/// A package's personas, rules, skills and what they refer to. It is itself a package that loads.
pub struct Pin<'a> {
    pub package: &'a Package,
    pub files: Tree,
    /// Files that a skill may miss, but that hold credentials.
    pub withheld: BTreeSet<String>,
    digest: String,
}

/// Who asked for an expert, on whose word, and when.
pub struct Consent<'a> {
    pub actor: &'a str,
    pub evidence: &'a str,
    pub at: &'a str,
}

impl<'a> Pin<'a> {
    pub fn new(package: &'a Package) -> Result<Self> {
        // What cannot be read now could not be put into a prompt later.
        package
            .rules()
            .map(|rule| rule.map(drop))
            .chain(package.skills().map(|skill| skill.map(drop)))
            .collect::<Result<()>>()?;
        let mut folders = package.skill_folders();
        folders.extend(["rules", "references", "templates", "license"].map(str::to_owned));
        let is_needed = |path: &str| {
            path == SETTINGS
                || path == "setting.json"
                || path.to_lowercase().starts_with("license")
                || folders.iter().any(|folder| folder.is_empty() || paths::within_exactly(path, folder))
                || package.agents.values().any(|agent| agent.file == path)
        };
        // The layer is committed, so nothing private goes into it.
        let is_public = |path: &str| super::tree::is_shareable(path) && !path.starts_with('.');
        let mut files = package.files.only(|path| is_needed(path) && is_public(path));
        let shipped = audit::shipped_secrets(&files.only(audit::is_configuration))?.into_iter().map(|(file, _)| file);
        let key_files = package.files.0.keys().filter(|path| is_needed(path) && audit::is_key_file(path)).cloned();
        let withheld: BTreeSet<_> = shipped.chain(key_files).collect();
        files.0.retain(|path, _| !withheld.contains(path));
        files.put(PLACES[0], json::render(&package.manifest.only(|key| !UNPINNED_KEYS.contains(&key))));
        if let Err(findings) = Package::from_tree(package.path.clone(), files.clone()) {
            let cause = Error::from(findings.0[0].clone());
            return Err(cause.at(format_args!("{} does not load without its hidden files", package.name)));
        }
        Ok(Self { package, digest: files.digest()?, files, withheld })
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
