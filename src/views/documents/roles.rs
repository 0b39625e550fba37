//! What each role is for, in words. `roles.toml` holds them for each language.

use std::sync::OnceLock;

use serde::Serialize;
use toml_edit::DocumentMut;

use crate::model::role::Tier;
use crate::model::team::Department;
use crate::model::{Lang, text};

#[derive(Clone, Debug, Serialize)]
pub struct RoleDescription {
    pub needed_when: String,
    pub duty: String,
    pub boundary: String,
    pub inputs: String,
    pub outputs: String,
    pub writes: String,
    pub confirms: String,
}

impl RoleDescription {
    /// `id` must be that of a built-in role.
    pub fn built_in(lang: Lang, id: &str) -> Self {
        static TABLES: [OnceLock<DocumentMut>; 2] = [OnceLock::new(), OnceLock::new()];
        let source = lang.pick(include_str!("zh/roles.toml"), include_str!("en/roles.toml"));
        let table = TABLES[lang.pick(0, 1)].get_or_init(|| source.parse().expect("the compiled-in roles are TOML"));
        let field = |name: &str| table[id][name].as_str().expect("every role has every field").to_owned();
        Self {
            needed_when: field("needed_when"),
            duty: field("duty"),
            boundary: field("boundary"),
            inputs: field("inputs"),
            outputs: field("outputs"),
            writes: field("writes"),
            confirms: field("confirms"),
        }
    }
}

/// A custom role has its own duty, and the limits of its layer's general role.
pub fn role_description(lang: Lang, department: &Department) -> RoleDescription {
    if let Some(role) = department.built_in_role() {
        return RoleDescription::built_in(lang, role.id);
    }
    let custom = department.custom_role.as_ref().expect("a role is built in or custom");
    let general = if custom.layer == Tier::Audit { "review" } else { "do" };
    RoleDescription { duty: text::markdown_lines(&custom.duty), ..RoleDescription::built_in(lang, general) }
}
