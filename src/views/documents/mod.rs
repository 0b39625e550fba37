//! The documents that `scaffold` generates. Each follows from the language and the team alone, so
//! generating them again changes nothing.

mod roles;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::roles::{RoleDescription, role_description};
use crate::model::lang::{DISPATCH, LAYER, LOCKS, TASKS, UPGRADE_MARKER, in_project};
use crate::model::managed::{DOCUMENT, Markers};
use crate::model::team::{Department, Team};
use crate::model::{Lang, endings, json, protocol, text};

pub const GUIDE: &str = "docs/agent-guide.md";
pub use crate::model::paths::PROGRESS;
pub const OVERVIEW: &str = "docs/overview.md";
pub const GUIDE_BLOCK: Markers = Markers::html("agent-team-guide");
pub const GIT_BLOCK: Markers = Markers::hash("agent-team");

/// Who a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentKind {
    /// Ours: it is a managed block, around which the user may write.
    Managed,
    /// The user's, with a block of ours in it.
    Guest(Markers),
    /// Written once, and from then on the agents'.
    Seed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Relative to the project.
    pub path: String,
    pub kind: DocumentKind,
    /// The block's body, or all of a seed.
    pub text: String,
}

impl Document {
    pub fn markers(&self) -> Option<Markers> {
        match self.kind {
            DocumentKind::Managed => Some(DOCUMENT),
            DocumentKind::Guest(markers) => Some(markers),
            DocumentKind::Seed => None,
        }
    }
}

/// The six answers from which a minimal foundation is written.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Foundation {
    pub goal: String,
    pub deliverable: String,
    pub audience: String,
    pub acceptance: String,
    pub resources: String,
    pub risks: String,
}

/// The Chinese and the English text of a template, from the folders beside the calling file.
macro_rules! template {
    ($name:literal) => {
        [include_str!(concat!("zh/", $name, ".md")), include_str!(concat!("en/", $name, ".md"))]
    };
}
pub(super) use template;

pub(super) fn render(engine: &Environment, lang: Lang, [zh, en]: [&str; 2], values: &Value) -> String {
    // A source checkout with CRLF must generate the same bytes.
    engine.render_str(&endings::with_lf(lang.pick(zh, en)), Serde(values)).expect("the compiled-in templates are valid")
}

/// The settings under which all our Markdown templates are written.
pub fn engine() -> Environment<'static> {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).trim_blocks(true).build();
    engine.set_syntax(syntax.expect("the default delimiters are valid"));
    engine
}

/// Renders one team's documents.
pub struct Documents<'a> {
    lang: Lang,
    team: &'a Team,
    engine: Environment<'static>,
}

impl<'a> Documents<'a> {
    pub fn new(lang: Lang, team: &'a Team) -> Self {
        Self { lang, team, engine: engine() }
    }

    /// Every document within the layer, but for the inboxes and the roster.
    pub fn all(&self) -> Vec<Document> {
        let departments = self.team.ordered().flat_map(|(name, department)| self.department(name, department));
        self.shared().into_iter().chain(self.team_lists()).chain(departments).collect()
    }

    /// The folders of a complete layer, relative to the project. Git drops them while they are empty.
    pub fn folders(&self) -> Vec<String> {
        let shared = [TASKS, self.lang.names().conclusions].map(in_project);
        shared.into_iter().chain(self.team.ordered().flat_map(|(name, _)| self.department_folders(name))).collect()
    }

    pub fn department_folders(&self, name: &str) -> [String; 2] {
        let names = self.lang.names();
        [names.logs, names.reports].map(|folder| in_project(&names.of(name, folder)))
    }

    fn shared(&self) -> Vec<Document> {
        let names = self.lang.names();
        let managed = |path: &str, template| document(path, DocumentKind::Managed, self.render(template, json!({})));
        let in_templates = |name: &str| format!("{}/{name}", names.templates);
        let merged = [
            names.of("*", &format!("{}/*.md", names.logs)),
            names.of("*", names.inbox),
            names.roster.into(),
            names.mistakes.into(),
        ];
        let merged = merged.map(|pattern| format!("/{pattern} merge=union\n")).concat();
        vec![
            self.ignore_rules(),
            document(".gitattributes", DocumentKind::Guest(GIT_BLOCK), merged),
            managed("README.md", template!("readme")),
            managed(names.task_flow, template!("task-flow")),
            managed(&in_templates(names.work_report), template!("work-report")),
            managed(&in_templates(names.audit_report), template!("audit-report")),
            managed(&in_templates(names.conclusion), template!("conclusion")),
            document(names.mistakes, DocumentKind::Seed, self.render(template!("mistakes"), json!({}))),
        ]
    }

    /// The layer's `.gitignore`. Its rules outrank the project's, so a line such as `logs` there hides no record.
    /// They take back only our own kinds of file: whatever else the project ignores, such as `.env`, stays ignored.
    pub fn ignore_rules(&self) -> Document {
        let names = self.lang.names();
        let mut shared = vec![format!("{TASKS}/"), format!("{TASKS}/*.json")];
        shared.extend([names.protocol, names.sessions, DISPATCH, names.mistakes].map(str::to_owned));
        shared.extend(["README.md", names.routing, names.launch, names.task_flow].map(str::to_owned));
        shared.push(format!("{}/", names.departments));
        shared.extend(["", names.onboarding, names.role, names.handover].map(|name| names.of("*", name)));
        for folder in [&names.of("*", names.logs), &names.of("*", names.reports), names.conclusions, names.templates] {
            shared.extend([format!("{folder}/"), format!("{folder}/*.md")]);
        }
        let mut text: String = shared.iter().map(|path| format!("!/{path}\n")).collect();
        text += &format!("/{}\n/{}\n", names.of("*", names.inbox), names.roster);
        text += &format!("/{LOCKS}/\n/{}/\n/{UPGRADE_MARKER}\n.agent-team-*.tmp\n.DS_Store\n._*\n", names.backups);
        document(".gitignore", DocumentKind::Guest(GIT_BLOCK), text)
    }

    /// The documents that list the active departments.
    pub fn team_lists(&self) -> [Document; 2] {
        let names = self.lang.names();
        let rows: Vec<_> = self.team.active().map(|(name, department)| self.describe(name, department)).collect();
        [(names.routing, template!("routing")), (names.launch, template!("launch"))].map(|(path, template)| {
            document(path, DocumentKind::Managed, self.render(template, json!({"departments": rows})))
        })
    }

    /// A department's onboarding, role and fresh handover, in that order.
    pub fn department(&self, name: &str, department: &Department) -> [Document; 3] {
        let names = self.lang.names();
        let values =
            json!({"department": self.describe(name, department), "role": role_description(self.lang, department)});
        [
            (names.onboarding, DocumentKind::Managed, template!("onboarding")),
            (names.role, DocumentKind::Managed, template!("role")),
            (names.handover, DocumentKind::Seed, template!("handover")),
        ]
        .map(|(file, kind, template)| document(&names.of(name, file), kind, self.render(template, values.clone())))
    }

    /// The block that leads from the project's guide into the layer.
    pub fn guide(&self) -> Document {
        let text = self.render(template!("guide-block"), json!({}));
        Document { path: GUIDE.to_owned(), kind: DocumentKind::Guest(GUIDE_BLOCK), text }
    }

    /// What stands above that block in a guide that we start. `foundation` is the project's description.
    pub fn guide_opening(&self, foundation: Option<&str>) -> String {
        let values = json!({"foundation": foundation.map(text::markdown), "minimal": foundation == Some(OVERVIEW)});
        self.render(template!("guide"), values)
    }

    pub fn progress(&self) -> String {
        self.render(template!("progress"), json!({}))
    }

    pub fn overview(&self, foundation: &Foundation) -> String {
        self.render(template!("overview"), json::to_value(foundation))
    }

    fn describe(&self, name: &str, department: &Department) -> Value {
        json!({
            "name": text::markdown(name),
            "title": department.custom_role.as_ref().map_or(name.into(), |role| text::markdown(&role.name)),
            "id": department.role_id,
            "tier": department.tier(),
            "layer": department.tier().label(self.lang),
        })
    }

    fn render(&self, template: [&str; 2], mut values: Value) -> String {
        values["names"] = json::to_value(self.lang.names());
        values["layer"] = LAYER.into();
        values["version"] = protocol::VERSION.into();
        values["created"] = text::markdown(&self.team.created_at).into();
        values["profile"] = text::markdown(&self.team.profile).into();
        values["mode"] = self.team.session_mode.as_str().into();
        render(&self.engine, self.lang, template, &values)
    }
}

fn document(within_layer: &str, kind: DocumentKind, text: String) -> Document {
    Document { path: in_project(within_layer), kind, text }
}
