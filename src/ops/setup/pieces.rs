//! The things that `setup` installs, each as a change to one file.

use std::path::Path;

use super::files::HostFiles;
use crate::error::Result;
use crate::host::layout::{Layout, SHARED_INSTRUCTIONS};
use crate::host::settings::Setting;
use crate::host::skill::{self, FRONT_MATTER, SkillText};
use crate::model::managed::{DOCUMENT, Markers};
use crate::model::{Lang, endings};

const INSTRUCTIONS: Markers = Markers::html("agent-team-setup");
const IMPORT: &str = "@AGENTS.md";

#[derive(Debug)]
pub struct Piece {
    pub path: String,
    kind: PieceKind,
}

#[derive(Clone, Copy, Debug)]
enum PieceKind {
    Skill(SkillText),
    /// `hides_shared`: while this file exists, the host does not read what the user wrote in `AGENTS.md`.
    Instructions {
        hides_shared: bool,
    },
    /// An instructions file that the host may once have read. It must not keep a block.
    FormerInstructions,
    Settings(Setting),
}

impl Piece {
    /// In the order of writing. The hook is last, since it marks a host as set up.
    pub fn all(root: &Path, layout: &Layout) -> Vec<Self> {
        let piece = |path: &str, kind| Self { path: path.to_owned(), kind };
        let mut pieces = Vec::new();
        for text in skill::REFERENCES {
            let path = format!("{}/{}/{}", layout.skill, skill::REFERENCES_FOLDER, text.name);
            pieces.push(piece(&path, PieceKind::Skill(*text)));
        }
        pieces.push(piece(&format!("{}/{}", layout.skill, skill::MAIN.name), PieceKind::Skill(skill::MAIN)));

        let mut existing = layout.instructions.iter().copied().filter(|path| root.join(path).exists());
        let chosen = existing.next().unwrap_or(layout.instructions[layout.instructions.len() - 1]);
        let shared = HostFiles::peek(root, SHARED_INSTRUCTIONS);
        let hides_shared = !layout.instructions.contains(&SHARED_INSTRUCTIONS) && has_users_text(&shared);
        pieces.push(piece(chosen, PieceKind::Instructions { hides_shared }));
        pieces.extend(existing.filter(|path| *path != chosen).map(|path| piece(path, PieceKind::FormerInstructions)));

        let entries = [layout.server].into_iter().chain(layout.hooks);
        pieces.extend(entries.map(|(path, entry)| piece(path, PieceKind::Settings(entry))));
        pieces
    }

    pub fn install(&self, files: &mut HostFiles, lang: Lang) -> Result<()> {
        files.edit(&self.path, |old| match self.kind {
            PieceKind::Skill(text) => install_skill(text, old, lang),
            PieceKind::Instructions { hides_shared } => {
                let block = INSTRUCTIONS.find(old)?;
                let mut body = skill::INSTRUCTIONS.get(lang).to_owned();
                let imported = block.is_some_and(|block| block.body.split_whitespace().any(|word| word == IMPORT));
                // A file that we create would stop the host from reading the user's `AGENTS.md`, so it imports that.
                if imported || (hides_shared && !has_users_text(old)) {
                    body = format!("{IMPORT}\n\n{body}");
                }
                let loses_user_text = block.is_some_and(|block| block.is_edited());
                Ok(NewText { text: INSTRUCTIONS.put(old, &body)?, loses_user_text })
            }
            PieceKind::FormerInstructions => Ok(NewText::unchanged(old)),
            PieceKind::Settings(entry) => Ok(NewText { text: entry.add_to(old)?, loses_user_text: false }),
        })
    }

    pub fn remove(&self, files: &mut HostFiles) -> Result<()> {
        files.edit(&self.path, |old| match self.kind {
            PieceKind::Skill(_) => {
                let Some(block) = DOCUMENT.find(old)? else { return Ok(NewText::unchanged(old)) };
                let before = FRONT_MATTER.strip_from(block.before).map_or(block.before, |(_, rest)| rest);
                let added = [before, block.after].concat().contains(char::is_alphanumeric);
                Ok(NewText { text: String::new(), loses_user_text: block.is_edited() || added })
            }
            PieceKind::Instructions { .. } | PieceKind::FormerInstructions => {
                let loses_user_text = INSTRUCTIONS.find(old)?.is_some_and(|block| block.is_edited());
                Ok(NewText { text: INSTRUCTIONS.remove(old)?, loses_user_text })
            }
            PieceKind::Settings(entry) => {
                let text = entry.remove_from(old)?;
                // If setting up again would not restore the text, the user had added something, such as a comment.
                let loses_user_text = text != old && letters(&entry.add_to(&text)?) != letters(old);
                Ok(NewText { text, loses_user_text })
            }
        })
    }
}

/// A file's text after a change. Empty text means that the file is removed.
pub struct NewText {
    pub text: String,
    /// Whether the old text may hold something of the user's that the new one lacks.
    pub loses_user_text: bool,
}

impl NewText {
    fn unchanged(text: &str) -> Self {
        Self { text: text.to_owned(), loses_user_text: false }
    }
}

fn has_users_text(instructions: &str) -> bool {
    INSTRUCTIONS.remove(instructions).is_ok_and(|rest| rest.contains(char::is_alphanumeric))
}

fn install_skill(text: SkillText, old: &str, lang: Lang) -> Result<NewText> {
    let front_matter = if text.name == skill::MAIN.name { FRONT_MATTER.get(lang) } else { "" };
    let Some(block) = DOCUMENT.find(old)? else {
        // Another skill of this name, such as the one that this program replaces.
        return Ok(NewText { text: DOCUMENT.put(front_matter, text.get(lang))?, loses_user_text: !old.is_empty() });
    };
    let start = match FRONT_MATTER.strip_from(old) {
        Some((installed, rest)) if installed != lang => endings::like(old, front_matter) + rest,
        _ => old.to_owned(),
    };
    Ok(NewText { text: DOCUMENT.put(&start, text.get(lang))?, loses_user_text: block.is_edited() })
}

/// The letters and digits of a text, in an order that neither layout nor the order of keys changes.
fn letters(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().filter(|c| c.is_alphanumeric()).collect();
    letters.sort_unstable();
    letters
}
