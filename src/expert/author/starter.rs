//! A new package: everything that the format's guides ask for, with a marked gap wherever only the author can speak.

use std::path::Path;

use super::import::{self, Imported};
use super::{Blueprint, LEAD_TURNS, LeadBody, MemberBody, Persona, Phase, RosterRow, lead_id, with_reporting};
use crate::error::Result;
use crate::expert::document::MarkdownFile;
use crate::expert::manifest::{ExpertType, GAP, Localized, slug};
use crate::model::{Lang, text};

pub struct Starter<'a> {
    pub name: &'a str,
    pub kind: ExpertType,
    /// Of the personas' bodies.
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

fn filled(text: Localized, or: Localized) -> Localized {
    let pick = |text: String, or: String| if text.is_empty() { or } else { text };
    Localized::new(pick(text.en, or.en), pick(text.zh, or.zh))
}

impl Starter<'_> {
    pub fn blueprint(&self) -> Result<Blueprint> {
        let mut imported = self.from.map(import::read).transpose()?.unwrap_or_default();
        let personas =
            if self.kind == ExpertType::Team { self.team(&mut imported) } else { self.single(&mut imported) };
        let (display_name, profession) = match self.kind {
            ExpertType::Team => [(); 2].map(|()| gaps("the team's name", "团队名称")).into(),
            ExpertType::Agent => (personas[0].name.clone(), personas[0].profession.clone()),
        };
        let described = imported.manifest.as_ref().map(|manifest| manifest.text("description"));
        let described = described.filter(|text| !text.is_empty()).map(str::to_owned);
        Ok(Blueprint {
            name: self.name.to_owned(),
            kind: self.kind,
            lang: self.lang,
            description: described.unwrap_or_else(|| gap("one English sentence on what it does")),
            display_name,
            profession,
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
        let only =
            imported.agents.keys().next().filter(|_| self.kind == ExpertType::Agent && imported.agents.len() == 1);
        let usual = if self.kind == ExpertType::Team { lead_id(self.name) } else { self.name.to_owned() };
        let candidates = [named, only.cloned(), Some(usual)];
        let (id, document) = candidates.into_iter().flatten().find_map(|id| imported.agents.remove_entry(&id))?;
        Some((if id == "team-lead" { lead_id(self.name) } else { id }, document))
    }

    fn single(&self, imported: &mut Imported) -> Vec<Persona> {
        let entry =
            self.imported_entry(imported).map_or_else(|| self.blank(self.name), |(id, found)| taken(&id, &found));
        std::iter::once(entry).chain(imported.agents.iter().map(|(id, document)| taken(id, document))).collect()
    }

    fn team(&self, imported: &mut Imported) -> Vec<Persona> {
        let lead = self.imported_entry(imported);
        let mut members: Vec<_> = imported.agents.iter().map(|(id, document)| taken(id, document)).collect();
        let wanted = self.members.iter().filter(|id| !imported.agents.contains_key(*id));
        members.extend(wanted.map(|id| self.blank(id)));
        if members.is_empty() {
            members.extend(["analyst", "reviewer"].map(|id| self.blank(id)));
        }
        members.iter_mut().for_each(|member| member.body = with_reporting(&member.body, self.lang));
        let lead = match lead {
            Some((id, document)) => taken(&id, &document),
            None => {
                Persona { max_turns: LEAD_TURNS, body: self.lead_body(&members), ..self.blank(&lead_id(self.name)) }
            }
        };
        members.retain(|member| member.id != lead.id);
        std::iter::once(lead).chain(members).collect()
    }

    fn gap(&self, zh: &str, en: &str) -> String {
        gap(self.lang.pick(zh, en))
    }

    fn blank(&self, id: &str) -> Persona {
        let ability = self.gap("一项具体的能力，共三到五项", "one concrete strength, of three to five");
        let step = self.gap("一个步骤：做什么，得到什么", "one step: what is done, and what comes of it");
        let limit = self.gap(
            "不做什么。代价高的多步工作，其硬性关卡写进 rules/",
            "what you do not do. Hard gates for costly work of several steps go in rules/",
        );
        let body = MemberBody {
            profession: &self.gap("职业", "profession"),
            name: &self.gap("名字", "name"),
            introduction: &self
                .gap("一句话：你是谁，为谁解决什么", "one line: who you are, and what you solve for whom"),
            abilities: vec![&ability; 3],
            steps: vec![&step; 3],
            inputs: &self.gap(
                "读哪些文件、查哪些来源，拿不到时怎么办",
                "the files and sources to read, and what to do without them",
            ),
            outputs: &self.gap("产出的模板：格式、栏目、长度", "a template of the output: its form, parts and length"),
            limits: vec![&limit],
        }
        .render(self.lang);
        Persona { body, ..taken(id, &MarkdownFile::default()) }
    }

    fn lead_body(&self, members: &[Persona]) -> String {
        let row = |member: &Persona| RosterRow {
            id: member.id.clone(),
            strengths: match member.description.starts_with(GAP) {
                true => self.gap("三到五项专长", "three to five strengths"),
                false => text::field(&member.description).into_owned(),
            },
            questions: self.gap("只该问这位成员的问题", "a question for this member alone"),
        };
        let phase = || Phase {
            title: self.gap("阶段名（并行或串行）", "name (parallel or serial)"),
            text: self.gap(
                "交给哪些 Agent ID，输入从哪来，产出交到哪去",
                "the Agent IDs, where their input comes from and where their output goes",
            ),
        };
        LeadBody {
            team: &self.gap("团队名称", "the team's name"),
            introduction: &self
                .gap("一句话：这个团队解决什么，你如何指挥", "one line: what the team solves, and how you direct it"),
            members: members.iter().map(row).collect(),
            trigger: &self.gap("哪种常见的请求走这个流程", "the frequent request that this workflow serves"),
            phases: vec![phase(), phase()],
        }
        .render(self.lang)
    }
}

/// A persona with all that an existing agent's file says, but never its tools.
fn taken(id: &str, document: &MarkdownFile) -> Persona {
    let described = Some(document.text("description")).filter(|text| !text.is_empty());
    Persona {
        id: id.to_owned(),
        name: filled(document.localized("displayName"), gaps("the surname in pinyin", "三个字的人名，与职业略带谐趣")),
        profession: filled(document.localized("profession"), gaps("profession", "职业")),
        description: described.map_or_else(|| gap("in English, when to activate this agent"), str::to_owned),
        max_turns: document.max_turns(),
        skills: document.names("skills").into_iter().map(str::to_owned).collect(),
        body: document.body().to_owned(),
        extra: serde_json::Map::new(),
    }
}
