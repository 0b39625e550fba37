//! The skill, and the block for a host's instructions file, in both languages.

use crate::model::{Lang, endings};

pub const REFERENCES_FOLDER: &str = "references";

/// One text of this folder, in Chinese and in English.
#[derive(Clone, Copy, Debug)]
pub struct SkillText {
    pub name: &'static str,
    zh: &'static str,
    en: &'static str,
}

impl SkillText {
    pub fn get(self, lang: Lang) -> &'static str {
        lang.pick(self.zh, self.en)
    }

    /// The language in which `text` begins with this one, whatever its line endings, and the rest of `text`.
    pub fn strip_from(self, text: &str) -> Option<(Lang, &str)> {
        let text = text.trim_start_matches(endings::BOM);
        [Lang::Zh, Lang::En].into_iter().find_map(|lang| {
            let mut rest = text;
            for ours in self.get(lang).lines() {
                let (_, line) = endings::lines(rest).next().filter(|(_, line)| line.trim_end() == ours)?;
                rest = &rest[line.len()..];
            }
            Some((lang, rest))
        })
    }
}

macro_rules! text {
    ($name:literal) => {
        SkillText { name: $name, zh: include_str!(concat!("zh/", $name)), en: include_str!(concat!("en/", $name)) }
    };
}

pub const INSTRUCTIONS: SkillText = text!("block.md");
pub const FRONT_MATTER: SkillText = text!("front-matter.md");
/// As installed, it must stay within 8,000 bytes. Whatever is not needed in every session is a reference.
pub const MAIN: SkillText = text!("SKILL.md");
/// The table at the top of [`MAIN`] points to each.
pub const REFERENCES: &[SkillText] =
    &[text!("team.md"), text!("tasks.md"), text!("sessions.md"), text!("outsourcing.md"), text!("experts.md")];
