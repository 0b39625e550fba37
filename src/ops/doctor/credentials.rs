//! Credentials that an older version stored, or that somebody typed into a file: naming them, and removing them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::FindingKind::StoredCredential;
use super::{Finding, FindingList};
use crate::model::credentials::redact;
use crate::model::lang::{LAYER, LOCKS};
use crate::model::merge::RecordFile;
use crate::model::team::PINNED_EXPERTS;
use crate::model::temporary::rule_path;
use crate::model::{endings, paths};
use crate::ops::derived;
use crate::ops::prelude::*;
use crate::store::{COPIES, Stamp};
use crate::views::derived::DerivedFile;
use crate::views::documents::{GUIDE, OVERVIEW};

pub(super) const REDACT: &str = "agent-team doctor --redact";

/// The files of the project, and the safe copies, that hold a credential.
///
/// A pinned expert lost its credentials when it was pinned. A cache holds only what a record does or did.
fn holders(layer: &Layer) -> BTreeSet<String> {
    let root = layer.root();
    let mut files = disk::files_below(root, LAYER);
    files.extend([OVERVIEW, GUIDE].map(str::to_owned));
    let workspaces = disk::list(&root.join(paths::PRIVATE).join("workspaces")).unwrap_or_default();
    files.extend(workspaces.iter().filter_map(|name| Some(rule_path(TaskId::parse(name).ok()?, layer.lang))));
    files.extend(disk::files_below(root, COPIES));
    let experts = format!("{}/", in_project(PINNED_EXPERTS));
    files.retain(|file| !file.contains(&experts) && !is_cache(file));

    // Most safe copies are hard links to a file that was just found clean.
    let mut clean = rustc_hash::FxHashSet::default();
    let holds_one = |file: &String| {
        let path = root.join(file);
        if file.starts_with(COPIES) && Stamp::at(&path).is_some_and(|stamp| clean.contains(&stamp)) {
            return false;
        }
        let Ok(Some((bytes, stamp))) = disk::read_stamped(&path, disk::WEEK_LIMIT) else { return false };
        let is_clean = matches!(redact(&String::from_utf8_lossy(&bytes)), Cow::Borrowed(_));
        clean.extend(is_clean.then_some(stamp));
        !is_clean
    };
    files.into_iter().filter(holds_one).collect()
}

fn is_cache(file: &str) -> bool {
    file.ends_with(".cache") && file.contains(&in_project(LOCKS))
}

pub(super) fn examine(layer: &Layer, findings: &mut FindingList) {
    let holders = holders(layer);
    for file in &holders {
        // A copy is named only if its file is not.
        if file.split_once(&format!("/{LAYER}/")).is_some_and(|(_, within)| holders.contains(&in_project(within))) {
            continue;
        }
        let is_text = disk::read_text(&layer.root().join(file), disk::WEEK_LIMIT).is_ok();
        findings.0.push(Finding {
            kind: StoredCredential,
            file: file.clone(),
            message: "it holds a key or token, which the user should revoke".to_owned(),
            remedy: if is_text { REDACT.to_owned() } else { format!("save it as UTF-8, then: {REDACT}") },
            severity: "warning",
        });
    }
}

/// What is to become of the files that hold a credential.
struct Redaction {
    lang: Lang,
    /// Each file's text without it, by the file's path within the project.
    texts: BTreeMap<String, String>,
    /// The digest of each such document, old and new. A verdict is bound to its report's, and a session to its rules'.
    digests: Vec<[String; 2]>,
}

impl Redaction {
    fn plan(layer: &Layer) -> Self {
        let mut texts = BTreeMap::new();
        let mut digests = Vec::new();
        for file in holders(layer) {
            let bytes = disk::read(&layer.root().join(&file), disk::WEEK_LIMIT).ok().flatten();
            let Some(old) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) else { continue };
            let new = redact(&old).into_owned();
            if !file.ends_with(".json") {
                digests.push([&old, &new].map(|text| ids::text_digest(text.trim_start_matches(endings::BOM))));
            }
            texts.insert(file, new);
        }
        Self { lang: layer.lang, texts, digests }
    }

    /// The new text of a file of the layer or of its copy, if it changes. No sound record is made unreadable.
    fn apply_to(&self, file: &str, old: &str) -> Option<String> {
        let mut new = redact(old).into_owned();
        let Some(record) = RecordFile::of(file, self.lang) else { return (new != old).then_some(new) };
        for [old_digest, new_digest] in &self.digests {
            new = new.replace(old_digest, new_digest);
        }
        let is_sound = |text: &str| record.compare(text, text, self.lang).is_ok();
        (new != old && (is_sound(&new) || !is_sound(old))).then_some(new)
    }
}

/// Removes them for good, so unlike any other repair it keeps no copy of what it replaces.
///
/// The records go first and the documents last. After a crash the documents thus still give the digests to replace.
pub(super) fn remove(call: &Call, layer: &Layer) -> Result<()> {
    let mut change = Change::begin_at(call, layer.clone(), Check::NoTasks)?;
    let layer = change.layer.clone();
    let redaction = Redaction::plan(&layer);
    let is_record = |file: &str| RecordFile::of(file, layer.lang).is_some();
    layer.rewrite_copies(|file, text| is_record(file).then(|| redaction.apply_to(file, text)).flatten())?;

    let inboxes: Vec<_> = DerivedFile::files(layer.lang, &change.team).collect();
    let prefix = in_project("");
    let files = disk::files_below(layer.root(), LAYER);
    for file in files.iter().filter_map(|file| file.strip_prefix(&prefix)).filter(|file| is_record(file)) {
        let bytes = disk::read(&layer.path(file)?, disk::WEEK_LIMIT).ok().flatten().unwrap_or_default();
        if let Some(text) = str::from_utf8(&bytes).ok().and_then(|text| redaction.apply_to(file, text)) {
            change.stage_text(file.to_owned(), text);
        }
    }
    change.commit_records()?;

    for (path, text) in &redaction.texts {
        let is_ours_to_write = match path.strip_prefix(&prefix) {
            Some(file) => !is_record(file) && !inboxes.iter().any(|inbox| inbox == file),
            None => !path.split_once(&format!("/{prefix}")).is_some_and(|(_, file)| is_record(file)),
        };
        if is_ours_to_write {
            disk::replace(&layer.root().join(path), text)?;
        }
    }
    // The caches go even if nothing was found, because they may hold what somebody took out of a record by hand.
    files.iter().filter(|file| is_cache(file)).try_for_each(|file| disk::remove(&layer.root().join(file)))?;
    drop(change);
    derived::rebuild(Change::begin_at(call, call.layer()?, Check::AllTasks)?)?;
    derived::remove_spares(&layer)
}
