//! Which files of the layer travel between machines. Roles, rules and `checks.toml` do not: they stay with the code.

use std::borrow::Cow;

use crate::model::lang::{DISPATCH, TASKS};
use crate::model::limits::RECORD_LIMIT;
use crate::model::merge::RecordFile;
use crate::model::team::PINNED_EXPERTS;
use crate::model::{Lang, TaskId, credentials, paths};

/// The longest name that common file systems take, in bytes.
const NAME_LIMIT: usize = 255;
/// The one hidden folder of a pinned expert, which holds its manifest.
const MANIFEST_FOLDER: &str = ".codebuddy-plugin";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedFile {
    Record(RecordFile),
    Handover,
    /// A report or a conclusion, or a file that goes with one.
    Report,
    PinnedExpert,
}

impl SharedFile {
    /// `None` for a path within the layer that does not travel. No hidden file does, so neither `.env` nor `.git`.
    pub fn of(file: &str, lang: Lang) -> Option<Self> {
        let names = lang.names();
        let parts: Vec<_> = file.split('/').collect();
        let is_manifest = |at: usize| parts[0] == PINNED_EXPERTS && at == 2 && parts[at] == MANIFEST_FOLDER;
        let is_left_out = |(at, part): (usize, &&str)| {
            part.is_empty() || *part == "node_modules" || (part.starts_with('.') && !is_manifest(at))
        };
        if parts.iter().enumerate().any(is_left_out) {
            return None;
        }
        match parts[..] {
            [PINNED_EXPERTS, _, _, ..] => Some(Self::PinnedExpert),
            [top, _, ..] if top == names.conclusions => Some(Self::Report),
            [top, _, name] if top == names.departments && name == names.handover => Some(Self::Handover),
            [top, _, folder, _, ..] if top == names.departments && folder == names.reports => Some(Self::Report),
            _ => RecordFile::of(file, lang).map(Self::Record),
        }
    }

    /// The most that such a file may hold, in bytes.
    pub fn limit(self) -> u64 {
        match self {
            Self::Record(record) => record.limit(),
            _ => RECORD_LIMIT,
        }
    }

    /// Files are written in this order, so that what a record names is there before it.
    pub(super) fn turn(self) -> u8 {
        match self {
            Self::PinnedExpert | Self::Report | Self::Handover => 0,
            Self::Record(RecordFile::Sessions) => 1,
            Self::Record(RecordFile::Task(_)) => 3,
            Self::Record(_) => 2,
        }
    }
}

/// Where a file of the layer lies on the branch. GitHub asks for at most 3,000 entries in a folder, so tasks are spread
/// over folders named by the last two characters of their ids. That also keeps each commit small.
pub fn place_of(file: &str) -> Cow<'_, str> {
    let task = file.split_once('/').filter(|(top, _)| *top == TASKS).and_then(|(_, name)| name.strip_suffix(".json"));
    match task.filter(|id| TaskId::parse(id).is_ok()) {
        Some(id) => format!("{TASKS}/{}/{id}.json", &id[id.len() - 2..]).into(),
        None => file.into(),
    }
}

/// The reverse of [`place_of`].
pub fn file_at(place: String) -> String {
    let as_task = place.rsplit_once('/').map(|(_, name)| format!("{TASKS}/{name}"));
    as_task.filter(|file| place_of(file) == place).unwrap_or(place)
}

/// Why a file of this name can travel in neither direction, if it cannot.
pub(super) fn fault_of_name(file: &str) -> Option<&'static str> {
    // macOS leaves these characters out of a name, so one of them could disguise `.git`.
    let is_unseen =
        |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let is_odd = |part: &str| part.len() > NAME_LIMIT || part.to_ascii_lowercase().starts_with("git~");
    if !paths::is_portable(file)
        || file.chars().count() > paths::LIMIT
        || file.contains(|c| c == '\\' || is_unseen(c))
        || file.split('/').any(is_odd)
    {
        return Some("not every system can hold a file of this name");
    }
    paths::is_key_file(file).then_some("a file of this name usually holds a secret")
}

pub(super) fn holds_credential(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    // UTF-16 has a zero byte beside each letter of a key.
    let text = if bytes.contains(&0) { text.replace('\0', "").into() } else { text };
    matches!(credentials::redact(&text), Cow::Owned(_))
}

/// The lines of the layer's `.gitignore` that keep the shared files off code branches.
pub fn ignore_rules(lang: Lang) -> String {
    let names = lang.names();
    let folders = [TASKS, PINNED_EXPERTS, names.conclusions, &names.of("*", names.logs), &names.of("*", names.reports)];
    let folders = folders.map(|folder| format!("/{folder}/\n"));
    let files = [names.sessions, DISPATCH, names.mistakes, &names.of("*", names.handover)];
    folders.concat() + &files.map(|file| format!("/{file}\n")).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_records_and_what_agents_write_travel() {
        let travels = |file| SharedFile::of(file, Lang::En).is_some() && fault_of_name(file).is_none();
        let shared = [
            "tasks/TASK-20270104-ABCDEF.json",
            "departments/dev/handover.md",
            "departments/dev/reports/shots/页面 1.png",
            "experts/editor-1a2b/.codebuddy-plugin/plugin.json",
        ];
        let others = [
            "checks.toml",
            "protocol.json",
            "departments/dev/role.md",
            "departments/../reports/a.md",
            "departments/dev/reports/../../../../../src/main.rs",
            "departments/dev/reports/..\\..\\a.md",
            "departments/C:/handover.md",
            "conclusions/.git/config",
            "conclusions/GIT~1/config",
            "conclusions/\u{200c}.git/config",
            "conclusions/.gitattributes",
            "conclusions/server.pem",
            "conclusions//a.md",
            "conclusions/a\nb.md",
        ];
        assert_eq!(shared.map(travels), [true; 4]);
        assert_eq!(others.map(travels), [false; 14]);
    }
}
