//! What one department's sessions were told, said and did, for the user to read.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::rolling::RollingFile;
use crate::clock::Moment;
use crate::model::{credentials, ids, text};
use crate::store::disk;

const FILE_LIMIT: u64 = 1 << 20;
/// How many files a project keeps. Each outsourced task has its own.
const FILES_KEPT: usize = 64;
/// The most that is kept of one speech or prompt, in bytes.
const ENTRY: usize = 32 << 10;
/// How much more is gathered, so that a credential which lies across the cut is still recognized.
const MARGIN: usize = 8 << 10;

/// A failure to write it never stops a turn.
#[derive(Debug)]
pub struct Transcript {
    file: RollingFile,
    /// A speech is written whole, because a credential can arrive in several pieces.
    speech: String,
}

impl Transcript {
    pub(super) fn new(parent: &Path, folder: &str, department: &str) -> Self {
        if let Ok(folder) = disk::make_folders(parent, folder) {
            remove_oldest(&folder);
        }
        let is_plain = department.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ' '));
        let name = if is_plain { department.to_owned() } else { ids::short_digest(department) };
        let file = RollingFile::new(parent.join(folder).join(format!("{name}.log")), FILE_LIMIT);
        Self { file, speech: String::new() }
    }

    /// Adds a piece of what the agent says.
    pub fn say(&mut self, piece: &str) {
        let room = (ENTRY + MARGIN).saturating_sub(self.speech.len());
        self.speech += &piece[..piece.floor_char_boundary(room)];
    }

    /// Ends the agent's speech, and adds an entry such as a prompt or a tool call.
    pub fn line(&mut self, label: &str, words: &str) {
        self.end_speech();
        self.write(label, words);
    }

    fn end_speech(&mut self) {
        let speech = std::mem::take(&mut self.speech);
        if !speech.trim().is_empty() {
            self.write("agent", &speech);
        }
    }

    /// Further lines are indented, so that no text can pose as an entry.
    fn write(&self, label: &str, words: &str) {
        let words = credentials::redact(words.trim());
        let words = text::printable(&text::cut(&words, ENTRY)).replace('\n', "\n    ");
        let time = Moment::now(None).map(|now| now.stamp().to_string()).unwrap_or_default();
        let _ = self.file.append(&format!("{time} {label}: {words}\n"));
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        self.end_speech();
    }
}

fn remove_oldest(folder: &Path) {
    let mut files: Vec<PathBuf> = disk::list(folder).unwrap_or_default().iter().map(|name| folder.join(name)).collect();
    files.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::UNIX_EPOCH));
    for oldest in &files[..files.len().saturating_sub(FILES_KEPT)] {
        let _ = disk::remove(oldest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_stays_bounded_and_a_credential_in_pieces_is_removed() {
        let home = tempfile::tempdir().unwrap();
        let mut transcript = Transcript::new(home.path(), "all", "do");
        for _ in 0..100 {
            (0..100).for_each(|_| transcript.say(&"flood ".repeat(200)));
            transcript.line("tool", "ls");
        }
        ["the key is gh", "p_a1B2a1B2a1B2a1B2", "a1B2a1B2a1B2a1B2a1B2\nend"]
            .into_iter()
            .for_each(|piece| transcript.say(piece));
        drop(transcript);
        let folder = home.path().join("all");
        assert_eq!(disk::list(&folder).unwrap(), ["do.log", "do.log.old"]);
        let text = disk::read_text(&folder.join("do.log"), FILE_LIMIT).unwrap().unwrap();
        assert!(text.ends_with("agent: the key is REDACTED\n    end\n"));
        assert!(disk::read_text(&folder.join("do.log.old"), FILE_LIMIT).is_ok());
    }
}
