//! A new package with every part that the format asks for. What only the author can write is left as a marked gap.

use std::path::Path;

use serde_json::json;

use super::import::{self, Imported};
use super::{Blueprint, LEAD_TURNS, Persona, lead_body, lead_id, member_body, with_reporting};
use crate::error::Result;
use crate::expert::document::MarkdownFile;
use crate::expert::manifest::{ExpertType, GAP, Localized, slug};
use crate::model::{Lang, text};

pub struct Starter<'a> {
    pub name: &'a str,
    pub kind: ExpertType,
    /// The language of the personas' bodies.
    pub lang: Lang,
    pub category: Option<String>,
    /// Agent IDs of a team's members.
    pub members: &'a [String],
    pub from: Option<&'a Path>,
}

fn gap(what: &str) -> String {
    format!("{GAP}: {what}]")
}

fn gaps(en: &str, zh: &str) -> Localized {
    Localized::new(gap(en), gap(zh))
}

/// `text`, with a gap for each language that it lacks.
fn or_gaps(text: Localized, en: &str, zh: &str) -> Localized {
    let or_gap = |text: String, what| if text.is_empty() { gap(what) } else { text };
    Localized::new(or_gap(text.en, en), or_gap(text.zh, zh))
}

impl Starter<'_> {
    pub fn blueprint(&self) -> Result<Blueprint> {
        let mut imported = self.from.map(import::read).transpose()?.unwrap_or_default();
        let is_team = self.kind == ExpertType::Team;
        let personas = if is_team { self.team(&mut imported) } else { self.single(&mut imported) };
        let team_name = gaps("the team's name", "团队名称");
        let described = imported.manifest.as_ref().map(|manifest| manifest.text("description"));
        let described = described.filter(|text| !text.is_empty()).map(str::to_owned);
        Ok(Blueprint {
            name: self.name.to_owned(),
            kind: self.kind,
            lang: self.lang,
            description: described.unwrap_or_else(|| gap("one English sentence on what it does")),
            display_name: if is_team { team_name.clone() } else { personas[0].name.clone() },
            profession: if is_team { team_name } else { personas[0].profession.clone() },
            display_description: gaps(
                "the main ability first, then what the user gets",
                "先写最主要的能力，再写用户最后能拿到什么，连标点在内共四十到五十个字符",
            ),
            category: self.category.clone(),
            tags: [1, 2, 3].map(|n| gaps(&format!("tag {n}"), &format!("标签 {n}"))),
            quick_prompts: [1, 2, 3].map(|n| gaps(&format!("typical request {n}"), &format!("典型请求 {n}"))),
            personas,
            files: imported.files,
        })
    }

    /// Takes out the imported agent that is meant to be the entry, if there is one.
    fn imported_entry(&self, imported: &mut Imported) -> Option<(String, MarkdownFile)> {
        let named = imported.manifest.as_ref().map(|manifest| slug(manifest.text("agentName")));
        let has_one = self.kind == ExpertType::Agent && imported.agents.len() == 1;
        let only = if has_one { imported.agents.keys().next() } else { None };
        let usual = if self.kind == ExpertType::Team { lead_id(self.name) } else { self.name.to_owned() };
        let candidates = [named, only.cloned(), Some(usual)];
        let (id, document) = candidates.into_iter().flatten().find_map(|id| imported.agents.remove_entry(&id))?;
        Some((if id == "team-lead" { lead_id(self.name) } else { id }, document))
    }

    fn single(&self, imported: &mut Imported) -> Vec<Persona> {
        let entry =
            self.imported_entry(imported).map_or_else(|| self.blank(self.name), |(id, found)| from_file(&id, &found));
        std::iter::once(entry).chain(imported.agents.iter().map(|(id, document)| from_file(id, document))).collect()
    }

    fn team(&self, imported: &mut Imported) -> Vec<Persona> {
        let lead = self.imported_entry(imported);
        let mut members: Vec<_> = imported.agents.iter().map(|(id, document)| from_file(id, document)).collect();
        let wanted = self.members.iter().filter(|id| !imported.agents.contains_key(*id));
        members.extend(wanted.map(|id| self.blank(id)));
        if members.is_empty() {
            members.extend(["analyst", "reviewer"].map(|id| self.blank(id)));
        }
        members.iter_mut().for_each(|member| member.body = with_reporting(&member.body, self.lang));
        let lead = match lead {
            Some((id, document)) => from_file(&id, &document),
            None => self.blank_lead(&members),
        };
        members.retain(|member| member.id != lead.id);
        std::iter::once(lead).chain(members).collect()
    }

    fn blank(&self, id: &str) -> Persona {
        Persona { body: member_body(self.lang, &json!({})), ..from_file(id, &MarkdownFile::default()) }
    }

    fn blank_lead(&self, members: &[Persona]) -> Persona {
        let row = |Persona { id, description, .. }: &Persona| {
            if description.starts_with(GAP) {
                return json!({"id": id});
            }
            json!({"id": id, "strengths": text::field(description)})
        };
        let values = json!({"members": Vec::from_iter(members.iter().map(row)), "phases": [{}, {}]});
        Persona { max_turns: LEAD_TURNS, body: lead_body(self.lang, &values), ..self.blank(&lead_id(self.name)) }
    }
}

/// The persona that an existing agent's file describes. Its tools are never copied.
fn from_file(id: &str, document: &MarkdownFile) -> Persona {
    let described = Some(document.text("description")).filter(|text| !text.is_empty());
    Persona {
        id: id.to_owned(),
        name: or_gaps(document.localized("displayName"), "the surname in pinyin", "三个字的人名，与职业略带谐趣"),
        profession: or_gaps(document.localized("profession"), "profession", "职业"),
        description: described.map_or_else(|| gap("in English, when to activate this agent"), str::to_owned),
        max_turns: document.max_turns(),
        skills: document.names("skills").into_iter().map(str::to_owned).collect(),
        body: document.body().to_owned(),
        extra: serde_json::Map::new(),
    }
}
