//! Which files of the layer have safe copies, and how two versions of each are compared.

use crate::model::Lang;
use crate::model::lang::LEGACY;
use crate::model::merge::RecordFile;
use crate::model::team::PINNED_EXPERTS;
use crate::store::disk;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It holds its own history.
    Record(RecordFile),
    // These do not, so the versions that each has had are noted beside its copy.
    Version,
    Handover,
    Report,
    // The copy of one of these counts only while the file is missing.
    PinnedExpert,
    /// What `scaffold` or an upgrade wrote once, such as a role's document.
    Scaffolded,
}

impl Kind {
    /// `None` for a file that has no copy, such as an inbox or a backup.
    pub fn of(file: &str, lang: Lang) -> Option<Self> {
        if let Some(record) = RecordFile::of(file, lang) {
            return Some(Self::Record(record));
        }
        let names = lang.names();
        let parts: Vec<_> = file.split('/').collect();
        let name = *parts.last()?;
        if disk::is_leftover(name) || disk::is_desktop_litter(name) {
            return None;
        }
        let shared = ["README.md", ".gitignore", ".gitattributes", names.routing, names.launch, names.task_flow];
        let templates = [names.work_report, names.audit_report, names.conclusion];
        match parts[..] {
            [_] if name == names.protocol => Some(Self::Version),
            [_] if shared.contains(&name) => Some(Self::Scaffolded),
            [PINNED_EXPERTS, _, _, ..] => Some(Self::PinnedExpert),
            [LEGACY, _, ..] => Some(Self::Scaffolded),
            [folder, _] if folder == names.templates && templates.contains(&name) => Some(Self::Scaffolded),
            [folder, _, ..] if folder == names.conclusions => Some(Self::Report),
            [folder, _, ref within @ ..] if folder == names.departments => Self::within_department(within, lang),
            _ => None,
        }
    }

    fn within_department(parts: &[&str], lang: Lang) -> Option<Self> {
        let names = lang.names();
        match *parts {
            [name] if name == names.handover => Some(Self::Handover),
            [name] if name == names.onboarding || name == names.role => Some(Self::Scaffolded),
            [folder, _, ..] if folder == names.reports => Some(Self::Report),
            _ => None,
        }
    }

    pub(super) fn is_task(self) -> bool {
        matches!(self, Self::Record(RecordFile::Task(_)))
    }

    pub(super) fn has_noted_versions(self) -> bool {
        matches!(self, Self::Version | Self::Handover | Self::Report)
    }
}
