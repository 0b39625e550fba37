//! Writing a package: from nothing, from an existing project, or from a layer's departments.

pub mod export;
mod import;
pub mod starter;

use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::files::FileSet;
use super::manifest::{ExpertType, Localized, PLACES};
use super::package::{SETTINGS, skills_at};
use crate::model::{Lang, endings, json};

/// The turns that a lead needs to see a whole workflow through.
const LEAD_TURNS: u32 = 150;

/// A package that is about to be written.
pub struct Blueprint {
    pub name: String,
    pub kind: ExpertType,
    pub lang: Lang,
    pub description: String,
    pub display_name: Localized,
    pub profession: Localized,
    pub display_description: Localized,
    pub category: Option<String>,
    pub tags: [Localized; 3],
    pub quick_prompts: [Localized; 3],
    /// The entry agent first.
    pub personas: Vec<Persona>,
    /// Skills and rules.
    pub files: FileSet,
}

pub struct Persona {
    pub id: String,
    pub name: Localized,
    pub profession: Localized,
    pub description: String,
    pub max_turns: u32,
    pub skills: Vec<String>,
    pub body: String,
    /// Further keys of its entry under `members`.
    pub extra: Map<String, Value>,
}

/// The manifest, with its keys in the order in which an author looks for them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    name: &'a str,
    version: &'a str,
    description: &'a str,
    expert_type: ExpertType,
    agent_name: &'a str,
    agents: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skills: Vec<String>,
    display_name: &'a Localized,
    profession: &'a Localized,
    display_description: &'a Localized,
    avatar: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    category_id: Option<&'a str>,
    default_init_prompt: &'a Localized,
    plugin: &'a str,
    tags: &'a [Localized],
    quick_prompts: &'a [Localized],
    #[serde(skip_serializing_if = "Option::is_none")]
    team_info: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<Value>,
}

impl Blueprint {
    pub fn build(&self) -> FileSet {
        let mut files = self.files.clone();
        files.put(PLACES[0], self.manifest());
        files.put("README.md", self.readme());
        files.put("avatars/.gitkeep", "");
        for persona in &self.personas {
            files.put(format!("agents/{}.md", persona.id), persona.document());
        }
        if self.kind == ExpertType::Team {
            files.put(SETTINGS, json::render(&json!({"agent": self.personas[0].id})));
        }
        files
    }

    fn manifest(&self) -> String {
        let (entry, is_team) = (&self.personas[0].id, self.kind == ExpertType::Team);
        let others: Vec<_> = self.personas[1..].iter().map(|persona| &persona.id).collect();
        let members = self.personas.iter().filter(|_| is_team).map(|persona| persona.member(persona.id == *entry));
        let written = Written {
            name: &self.name,
            version: "1.0.0",
            description: &self.description,
            expert_type: self.kind,
            agent_name: entry,
            agents: self.personas.iter().map(|persona| format!("./agents/{}.md", persona.id)).collect(),
            skills: skills_at(&self.files, "skills").iter().map(|folder| format!("./{folder}")).collect(),
            display_name: &self.display_name,
            profession: &self.profession,
            display_description: &self.display_description,
            avatar: if is_team { "avatars/team.png" } else { "avatars/expert.png" },
            category_id: self.category.as_deref(),
            default_init_prompt: &self.quick_prompts[0],
            plugin: &self.name,
            tags: &self.tags,
            quick_prompts: &self.quick_prompts,
            team_info: is_team.then(|| json!({"leadAgent": entry, "memberAgents": others})),
            members: members.collect(),
        };
        serde_json::to_string_pretty(&written).expect("a manifest has string keys only") + "\n"
    }

    fn readme(&self) -> String {
        let (lang, name) = (self.lang, &self.name);
        let people = self.personas.iter().map(|persona| format!("- `agents/{}.md`\n", persona.id)).collect::<String>();
        format!(
            "# {name}\n\n{}\n\n{people}\n{}\n\n```sh\nagent-team expert validate .\nagent-team expert avatars .\n```\n",
            self.display_description.get(lang),
            lang.pick(
                "在本目录检查这个专家包，并取得头像提示词：",
                "In this folder, check the package and get prompts for its avatars:"
            ),
        )
    }
}

impl Persona {
    fn member(&self, is_lead: bool) -> Value {
        // The format's table calls the key `name`, its template `displayName`; readers of either are served.
        let mut member = json!({
            "id": self.id,
            "name": self.name,
            "displayName": self.name,
            "profession": self.profession,
            "avatar": format!("avatars/{}.png", self.id),
            "role": if is_lead { "lead" } else { "member" },
        });
        self.extra.iter().for_each(|(key, value)| member[key] = value.clone());
        member
    }

    fn document(&self) -> String {
        // A JSON string is a YAML string.
        let quoted = |text: &str| json!(text).to_string();
        let both = |text: &Localized| format!("\n  en: {}\n  zh: {}", quoted(&text.en), quoted(&text.zh));
        let skills = if self.skills.is_empty() { String::new() } else { format!("skills: {}\n", json!(self.skills)) };
        format!(
            "---\nname: {}\ndescription: {}\ndisplayName:{}\nprofession:{}\nmaxTurns: {}\n{skills}---\n\n{}\n",
            self.id,
            quoted(&self.description),
            both(&self.name),
            both(&self.profession),
            self.max_turns,
            self.body.trim(),
        )
    }
}

/// What a persona's body says, part by part.
#[derive(Serialize)]
struct MemberBody<'a> {
    profession: &'a str,
    name: &'a str,
    introduction: &'a str,
    abilities: Vec<&'a str>,
    steps: Vec<&'a str>,
    inputs: &'a str,
    outputs: &'a str,
    limits: Vec<&'a str>,
}

#[derive(Serialize)]
struct LeadBody<'a> {
    team: &'a str,
    introduction: &'a str,
    members: Vec<RosterRow>,
    trigger: &'a str,
    phases: Vec<Phase>,
}

#[derive(Serialize)]
struct RosterRow {
    id: String,
    strengths: String,
    questions: String,
}

#[derive(Serialize)]
struct Phase {
    title: String,
    text: String,
}

impl MemberBody<'_> {
    fn render(&self, lang: Lang) -> String {
        render(lang.pick(include_str!("zh/member.md"), include_str!("en/member.md")), self)
    }
}

impl LeadBody<'_> {
    fn render(&self, lang: Lang) -> String {
        render(lang.pick(include_str!("zh/lead.md"), include_str!("en/lead.md")), self)
    }
}

fn render(template: &str, values: &impl Serialize) -> String {
    let rendered = crate::views::documents::engine().render_str(&endings::with_lf(template), Serde(values));
    rendered.expect("the compiled-in templates are valid")
}

/// A member's body, ending in the duty to report unless it already states that.
fn with_reporting(body: &str, lang: Lang) -> String {
    let duty = lang.pick(
        "## 回传\n做完后用 SendMessage 把完整结果交给主理人，不直接联系其他成员。",
        "## Reporting\nWhen you are done, send your whole result to the lead with SendMessage. Contact no other member.",
    );
    if body.contains("SendMessage") { body.to_owned() } else { format!("{}\n\n{duty}", body.trim_end()) }
}

fn lead_id(name: &str) -> String {
    format!("{}-team-lead", name.strip_suffix("-team").unwrap_or(name))
}
