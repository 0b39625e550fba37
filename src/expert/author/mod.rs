//! Writing a package: from nothing, from an existing project, or from a layer's departments.

pub mod export;
mod import;
pub mod starter;

use minijinja::value::Serde;
use serde::Serializer;
use serde_json::{Map, Value, json};

use super::files::FileSet;
use super::manifest::{ExpertType, Localized, PLACES};
use super::package::{SETTINGS, skills_at};
use crate::model::{Lang, endings, json};

/// How many turns a lead needs to run a whole workflow.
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

    /// The keys are in the order in which an author looks for them. Those without a value are left out.
    fn manifest(&self) -> Vec<u8> {
        let entry = &self.personas[0].id;
        let is_team = self.kind == ExpertType::Team;
        let agents = self.personas.iter().map(|persona| format!("./agents/{}.md", persona.id));
        let others: Vec<_> = self.personas[1..].iter().map(|persona| &persona.id).collect();
        let members = self.personas.iter().map(|persona| persona.member(persona.id == *entry));
        let keys = [
            ("name", json!(self.name)),
            ("version", json!("1.0.0")),
            ("description", json!(self.description)),
            ("expertType", json!(self.kind)),
            ("agentName", json!(entry)),
            ("agents", agents.collect()),
            ("skills", skills_at(&self.files, "skills").iter().map(|folder| format!("./{folder}")).collect()),
            ("displayName", json!(self.display_name)),
            ("profession", json!(self.profession)),
            ("displayDescription", json!(self.display_description)),
            ("avatar", json!(if is_team { "avatars/team.png" } else { "avatars/expert.png" })),
            ("categoryId", json!(self.category)),
            ("defaultInitPrompt", json!(self.quick_prompts[0])),
            ("plugin", json!(self.name)),
            ("tags", json!(self.tags)),
            ("quickPrompts", json!(self.quick_prompts)),
            ("teamInfo", if is_team { json!({"leadAgent": entry, "memberAgents": others}) } else { Value::Null }),
            ("members", if is_team { members.collect() } else { Value::Null }),
        ];
        let filled = keys.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
        let mut writer = serde_json::Serializer::pretty(Vec::new());
        writer.collect_map(filled).expect("a manifest has string keys only");
        [writer.into_inner(), b"\n".into()].concat()
    }

    fn readme(&self) -> String {
        let people: String = self.personas.iter().map(|persona| format!("- `agents/{}.md`\n", persona.id)).collect();
        let advice = self.lang.pick(
            "在本目录检查这个专家包，并取得头像提示词：",
            "In this folder, check the package and get prompts for its avatars:",
        );
        let commands = "```sh\nagent-team expert validate .\nagent-team expert avatars .\n```";
        format!("# {}\n\n{}\n\n{people}\n{advice}\n\n{commands}\n", self.name, self.display_description.get(self.lang))
    }
}

impl Persona {
    fn member(&self, is_lead: bool) -> Value {
        // WorkBuddy's reference calls the key `name` and its template calls it `displayName`, so both are written.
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
        // A JSON string is valid YAML too.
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

/// The body of a member's persona. The template marks a gap for each value that is not given.
fn member_body(lang: Lang, values: &Value) -> String {
    render(lang.pick(include_str!("zh/member.md"), include_str!("en/member.md")), values)
}

/// As [`member_body`], for a team's lead.
fn lead_body(lang: Lang, values: &Value) -> String {
    render(lang.pick(include_str!("zh/lead.md"), include_str!("en/lead.md")), values)
}

fn render(template: &str, values: &Value) -> String {
    let rendered = crate::views::documents::engine().render_str(&endings::with_lf(template), Serde(values));
    rendered.expect("the compiled-in templates are valid")
}

/// Adds the duty to report to the lead to a member's body, unless the body states it already.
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
