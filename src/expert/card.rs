//! What a listing shows of a package. It comes from the manifest alone, so that listing hundreds is fast.

use std::path::PathBuf;

use serde::Serialize;

use super::manifest::{self, ExpertType, Localized, Manifest};
use crate::model::Lang;

#[derive(Clone, Debug, Serialize)]
pub struct Card {
    pub name: String,
    pub kind: ExpertType,
    pub version: String,
    /// `library`, `workbuddy/<marketplace>`, or `path` for a package that is not installed.
    pub source: String,
    pub path: PathBuf,
    pub display_name: Localized,
    pub profession: Localized,
    pub description: Localized,
    pub category: String,
    pub avatar: String,
    pub tags: Vec<Localized>,
    pub opening_prompt: Localized,
    pub quick_prompts: Vec<Localized>,
    /// Further words by which it is found: keywords, the plain description and the members' professions.
    #[serde(skip)]
    pub keywords: Vec<Localized>,
}

impl Card {
    /// `None` for a plugin without a persona.
    pub fn new(manifest: &Manifest, source: &str, path: PathBuf) -> Option<Self> {
        let kind = manifest.kind()?;
        let list = |key: &str| manifest::items(&manifest.json[key]).iter().map(Localized::read).collect::<Vec<_>>();
        let plain = Localized::new(manifest.text("description"), manifest.text("description_zh"));
        let mut keywords = list("keywords");
        keywords.extend(manifest.members().iter().map(|member| Localized::read(&member["profession"])));
        keywords.push(plain.clone());
        Some(Self {
            name: manifest.text("name").to_owned(),
            kind,
            version: manifest.version(),
            source: source.to_owned(),
            path,
            display_name: manifest.localized("displayName").or(|| Localized::same(manifest.text("name"))),
            profession: manifest.localized("profession"),
            description: manifest.localized("displayDescription").or(|| plain),
            category: manifest.text("categoryId").to_owned(),
            avatar: manifest.text("avatar").to_owned(),
            tags: list("tags"),
            opening_prompt: manifest.localized("defaultInitPrompt"),
            quick_prompts: list("quickPrompts"),
            keywords,
        })
    }

    /// What it does, in a few words.
    pub fn headline(&self, lang: Option<Lang>) -> String {
        let job = if self.profession.is_empty() { &self.description } else { &self.profession };
        if job.is_empty() || *job == self.display_name {
            return self.display_name.shown(lang);
        }
        format!("{} ({})", crate::model::text::cut(&job.shown(lang), 160), self.display_name.shown(lang))
    }
}

pub const TEAM_COST: &str = "a team costs about 3 to 5 times as much as an ordinary conversation";
