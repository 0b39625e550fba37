//! Keeping the layer's disposable files out of git on every branch.
//!
//! The layer's `.gitignore` is a tracked file, so it is gone on a branch from before the layer, while the files that it
//! covers stay. `.git/info/exclude` holds for all branches.

use std::path::Path;

use super::{disk, repository};
use crate::error::Result;
use crate::model::Lang;
use crate::model::lang::{LAYER, LOCKS};

/// Adds the rules that are missing. It fails where git's folder is read-only.
pub fn add_rules(project: &Path, lang: Lang) -> Result<()> {
    let Some(below) = repository::top(project).and_then(|top| project.strip_prefix(top).ok()) else { return Ok(()) };
    let mut layer = String::new();
    for part in below.iter().map(|part| part.to_string_lossy()) {
        layer += &format!("/{}", part.replace('\\', "\\\\").replace('[', "\\[").replace(['*', '\n'], "?"));
    }
    let names = lang.names();
    let files = [format!("{LOCKS}/"), format!("{}/", names.backups), names.of("*", names.inbox), names.roster.into()];
    let (_, common) = repository::git_folders(project)?;
    let path = disk::real_path(&common, "info/exclude")?;
    let mut text = disk::read_text_as_saved(&path, disk::RECORD_LIMIT)?.unwrap_or_default();
    let rules = files.iter().map(|file| format!("{layer}/{LAYER}/{file}"));
    let missing: Vec<_> = rules.filter(|rule| text.lines().all(|line| line != rule)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    disk::make_folders(&common, "info")?;
    disk::replace(&path, format!("{text}# agent-team: also on a branch without the layer\n{}\n", missing.join("\n")))
}
