//! The things that `setup` installs, each as a change to one file.

use std::path::Path;

use super::files::Files;
use crate::error::Result;
use crate::host::layout::{Layout, SHARED_INSTRUCTIONS};
use crate::host::settings::Entry;
use crate::host::skill::{self, FRONT_MATTER, Text};
use crate::model::managed::{DOCUMENT, Markers};
use crate::model::{Lang, endings};

const INSTRUCTIONS: Markers = Markers::html("agent-team-setup");
const IMPORT: &str = "@AGENTS.md";

#[derive(Debug)]
pub struct Piece {
    pub path: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Skill(Text),
    /// `hides_shared`: while this file exists, the host does not read what the user wrote in `AGENTS.md`.
    Instructions {
        hides_shared: bool,
    },
    /// An instructions file that the host may once have read. It must not keep a block.
    FormerInstructions,
    Settings(Entry),
}

impl Piece {
    /// In the order of writing. The hook is last, since it marks a host as set up.
    pub fn all(root: &Path, layout: &Layout) -> Vec<Self> {
        let piece = |path: &str, kind| Self { path: path.to_owned(), kind };
        let mut pieces = Vec::new();
        for text in skill::REFERENCES {
            let path = format!("{}/{}/{}", layout.skill, skill::REFERENCES_FOLDER, text.name);
            pieces.push(piece(&path, Kind::Skill(*text)));
        }
        pieces.push(piece(&format!("{}/{}", layout.skill, skill::MAIN.name), Kind::Skill(skill::MAIN)));

        let mut existing = layout.instructions.iter().copied().filter(|path| root.join(path).exists());
        let chosen = existing.next().unwrap_or(layout.instructions[layout.instructions.len() - 1]);
        let shared = Files::peek(root, SHARED_INSTRUCTIONS);
        let hides_shared = !layout.instructions.contains(&SHARED_INSTRUCTIONS) && has_users_text(&shared);
        pieces.push(piece(chosen, Kind::Instructions { hides_shared }));
        pieces.extend(existing.filter(|path| *path != chosen).map(|path| piece(path, Kind::FormerInstructions)));

        pieces.extend([layout.server, layout.hooks].map(|(path, entry)| piece(path, Kind::Settings(entry))));
        pieces
    }

    pub fn install(&self, files: &mut Files, lang: Lang) -> Result<()> {
        files.edit(&self.path, |old| match self.kind {
            Kind::Skill(text) => install_skill(text, old, lang),
            Kind::Instructions { hides_shared } => {
                let block = INSTRUCTIONS.find(old)?;
                let mut body = skill::INSTRUCTIONS.get(lang).to_owned();
                let imported = block.is_some_and(|block| block.body.split_whitespace().any(|word| word == IMPORT));
                // A file that exists only for our block must not cost the user their instructions.
                if imported || (hides_shared && !has_users_text(old)) {
                    body = format!("{IMPORT}\n\n{body}");
                }
                Ok(Edited { text: INSTRUCTIONS.put(old, &body)?, loses_words: block.is_some_and(|b| b.is_edited()) })
            }
            Kind::FormerInstructions => Ok(Edited::unchanged(old)),
            Kind::Settings(entry) => Ok(Edited { text: entry.add_to(old)?, loses_words: false }),
        })
    }

    pub fn remove(&self, files: &mut Files) -> Result<()> {
        files.edit(&self.path, |old| match self.kind {
            Kind::Skill(_) => {
                let Some(block) = DOCUMENT.find(old)? else { return Ok(Edited::unchanged(old)) };
                let before = FRONT_MATTER.strip_from(block.before).map_or(block.before, |(_, rest)| rest);
                let added = [before, block.after].concat().contains(char::is_alphanumeric);
                Ok(Edited { text: String::new(), loses_words: block.is_edited() || added })
            }
            Kind::Instructions { .. } | Kind::FormerInstructions => {
                let loses_words = INSTRUCTIONS.find(old)?.is_some_and(|block| block.is_edited());
                Ok(Edited { text: INSTRUCTIONS.remove(old)?, loses_words })
            }
            Kind::Settings(entry) => {
                let text = entry.remove_from(old)?;
                // What setting up again would not bring back is the user's: a comment, a path, a further key.
                let loses_words = text != old && letters(&entry.add_to(&text)?) != letters(old);
                Ok(Edited { text, loses_words })
            }
        })
    }
}

/// A file's new text, where empty stands for no file.
pub struct Edited {
    pub text: String,
    /// Whether the old text may hold something of the user's that the new one lacks.
    pub loses_words: bool,
}

impl Edited {
    fn unchanged(text: &str) -> Self {
        Self { text: text.to_owned(), loses_words: false }
    }
}

fn has_users_text(instructions: &str) -> bool {
    INSTRUCTIONS.remove(instructions).is_ok_and(|rest| rest.contains(char::is_alphanumeric))
}

fn install_skill(text: Text, old: &str, lang: Lang) -> Result<Edited> {
    let front_matter = if text.name == skill::MAIN.name { FRONT_MATTER.get(lang) } else { "" };
    let Some(block) = DOCUMENT.find(old)? else {
        // Another skill of this name, such as the one that this program replaces.
        return Ok(Edited { text: DOCUMENT.put(front_matter, text.get(lang))?, loses_words: !old.is_empty() });
    };
    let start = match FRONT_MATTER.strip_from(old) {
        Some((installed, rest)) if installed != lang => endings::like(old, front_matter) + rest,
        _ => old.to_owned(),
    };
    Ok(Edited { text: DOCUMENT.put(&start, text.get(lang))?, loses_words: block.is_edited() })
}

/// The letters and digits of a text, in an order that neither layout nor the order of keys changes.
fn letters(text: &str) -> Vec<char> {
    let mut letters: Vec<_> = text.chars().filter(|c| c.is_alphanumeric()).collect();
    letters.sort_unstable();
    letters
}
