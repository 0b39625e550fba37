//! What git or a sync tool could not merge: naming it, and merging the records among it.

use std::collections::BTreeSet;
use std::path::Path;

use super::FindingKind::{Conflict, ConflictCopy, ConflictMarkers, DamagedRecord, StrayFile};
use super::{FIX, Finding, FindingList};
use crate::git::Repo;
use crate::model::conflict::{self, Sides};
use crate::model::merge::{Merged, Order, RecordFile};
use crate::model::protocol::{self, Protocol};
use crate::model::{endings, json};
use crate::ops::prelude::*;
use crate::store::task_files::looks_like_record;
use crate::store::{LAYER_LOCK, how_to_restore, locate};
use crate::views::derived::DerivedFile;

/// This comes after the findings about records, because it replaces some of them.
pub(super) fn examine(layer: &Layer, present: &BTreeSet<String>, findings: &mut FindingList) {
    let damaged: BTreeSet<_> =
        findings.0.iter().filter(|it| it.kind == DamagedRecord).map(|it| it.file.clone()).collect();
    let team = layer.team().ok();
    let derived: Vec<_> = team.iter().flat_map(|team| DerivedFile::files(layer.lang, team)).collect();
    for file in present {
        let record = RecordFile::of(file, layer.lang);
        let is_damaged = damaged.contains(&in_project(file));
        if let Some(original) = original_of(layer, file, present) {
            findings.withdraw(StrayFile, file);
            let message = format!("it looks like a conflict copy of {}, and is not read", in_project(&original));
            let by_hand = "keep what it adds in the original, then move it out of the layer";
            findings.add(
                ConflictCopy,
                file,
                message,
                if merge_copy(layer, file, &original).is_some() { FIX } else { by_hand },
            );
        } else if let Some(record) = record.filter(|record| is_damaged || !matches!(record, RecordFile::Task(_))) {
            examine_record(layer, file, record, findings);
        } else if record.is_none() && !derived.contains(file) && has_markers(layer, file) {
            findings.add(
                ConflictMarkers,
                file,
                conflict::CAUSE,
                "keep what holds of both sides, and remove the markers",
            );
        }
    }
}

fn examine_record(layer: &Layer, file: &str, record: RecordFile, findings: &mut FindingList) {
    match merge_sides(layer, file, record) {
        Ok(None) => {}
        Ok(Some(_)) => {
            findings.withdraw(DamagedRecord, file);
            findings.add(Conflict, file, "git could not merge its two versions", FIX);
        }
        Err(error) => {
            findings.withdraw(DamagedRecord, file);
            let message = format!("{}, and its sides cannot be merged: {}", conflict::CAUSE, error.message);
            findings.add(DamagedRecord, file, message, how_to_restore(file));
        }
    }
}

/// The file itself, whatever its safe copy says.
fn text_on_disk(layer: &Layer, file: &str) -> Option<String> {
    disk::read_text(&layer.path(file).ok()?, disk::WEEK_LIMIT).ok().flatten()
}

fn has_markers(layer: &Layer, file: &str) -> bool {
    text_on_disk(layer, file).is_some_and(|text| conflict::has_markers(&text))
}

/// The merge of a record that git left unreadable. `None` if it is sound, or if no merge is to blame for its damage.
fn merge_sides(layer: &Layer, file: &str, record: RecordFile) -> Result<Option<Merged>> {
    let Some(text) = text_on_disk(layer, file) else { return Ok(None) };
    if record.check(&text, layer.lang).is_ok() {
        return Ok(None);
    }
    let merged = sides_of(layer.root(), file, &text).and_then(|sides| merge(record, sides, &text, layer.lang));
    match merged {
        Err(_) if !conflict::has_markers(&text) => Ok(None),
        merged => merged.map(Some),
    }
}

/// Git's own versions come first: the text between the markers is mixed with whatever git did merge.
fn sides_of(project: &Path, file: &str, text: &str) -> Result<Sides> {
    let path = in_project(file);
    if let Ok(Some(repo)) = Repo::find(project)
        && let Some(sides) = repo.unmerged(&path)?.map_or_else(|| repo.merged_into(&path, text), |it| Ok(Some(it)))?
    {
        return Ok(sides);
    }
    conflict::sides(text).ok_or_else(|| Error::new(Code::Damaged, "the markers are not whole"))
}

/// A side may itself hold a conflict that was committed. The result has the line endings of `model`.
fn merge(record: RecordFile, sides: Sides, model: &str, lang: Lang) -> Result<Merged> {
    let whole = |text: String| match conflict::sides(&text) {
        Some(inner) => merge(record, inner, &text, lang).map(|merged| merged.text),
        None => Ok(text),
    };
    let mut merged = record.merge(sides.base.as_deref(), &whole(sides.ours)?, &whole(sides.theirs)?, lang)?;
    merged.text = endings::like(model, &endings::with_lf(&merged.text));
    Ok(merged)
}

/// The file beside it that `file` is another version of. Sync tools and merge tools add words to a name, each in its
/// own way: `sessions 2.json`, `sessions-LAPTOP.json`, `sessions.sync-conflict-20270104.json`, `sessions.json.orig`.
fn original_of(layer: &Layer, file: &str, present: &BTreeSet<String>) -> Option<String> {
    if RecordFile::of(file, layer.lang).is_some() {
        return None;
    }
    let name_start = file.rfind('/').map_or(0, |slash| slash + 1);
    let breaks = file.char_indices().filter(|(at, c)| *at > name_start && !c.is_alphanumeric());
    let mut candidates = breaks.flat_map(|(at, _)| [".json", ".md"].map(|extension| (at, extension)));
    candidates.find_map(|(at, extension)| {
        let original = format!("{}{extension}", &file[..at]);
        let added = file[at..].to_lowercase();
        let is_record = RecordFile::of(&original, layer.lang).is_some() || original == layer.names().protocol;
        // People give documents such names on purpose, so one of those needs a plainer sign.
        let has_sign = ["conflict", "冲突", ".orig"].iter().any(|sign| added.contains(sign))
            || (original.ends_with(layer.names().handover) && added.contains(|c: char| c.is_ascii_digit()));
        let is_copy = original != file && added.contains(extension) && (is_record || has_sign);
        // A tool may have renamed the only version of a task or a week.
        let has_original = present.contains(&original) || (is_record && !looks_like_record(&file[name_start..]));
        (is_copy && has_original).then_some(original)
    })
}

/// The merge of a record with its conflict copy. `None` if only a person can tell what the copy is for.
fn merge_copy(layer: &Layer, copy: &str, original: &str) -> Option<Merged> {
    let record = RecordFile::of(original, layer.lang)?;
    let theirs = text_on_disk(layer, copy)?;
    let ours = layer.read_week(original).ok()?.unwrap_or_else(|| theirs.clone());
    // The same history with other text is somebody's draft, not another machine's work.
    if record.compare(&ours, &theirs, layer.lang).ok()? == Order::Edited {
        return None;
    }
    record.merge(None, &ours, &theirs, layer.lang).ok()
}

/// Merges every record that a finding offers to. It takes no transaction, since the sessions may be among them.
pub(super) fn repair(call: &Call, layer: &mut Layer, findings: &[Finding]) -> Result<()> {
    let present: BTreeSet<_> = super::walk(layer).collect();
    let files_of = |kind| {
        let is_found = move |file: &&String| {
            findings.iter().any(|it| it.kind == kind && it.remedy == FIX && it.file == in_project(file))
        };
        present.iter().filter(is_found)
    };
    let mut merged_files = Vec::new();
    for file in files_of(Conflict) {
        // Git is asked before the lock is taken. No command changes a record that it cannot read.
        let found = text_on_disk(layer, file);
        let Some(record) = RecordFile::of(file, layer.lang) else { continue };
        let Some(merged) = merge_sides(layer, file, record)? else { continue };
        let _lock = layer.lock_records()?;
        if let Some(replaced) = found.filter(|found| Some(found) == text_on_disk(layer, file).as_ref()) {
            let backup = layer.copy_aside(file, replaced.as_bytes())?;
            layer.write_merged(file, &merged.text)?;
            report(call, file, &merged, &backup);
            merged_files.push(file.as_str());
        }
    }
    for copy in files_of(ConflictCopy) {
        let _lock = layer.lock_records()?;
        let Some(original) = original_of(layer, copy, &present) else { continue };
        let Some(merged) = merge_copy(layer, copy, &original) else { continue };
        let backup = layer.copy_aside(copy, text_on_disk(layer, copy).unwrap_or_default().as_bytes())?;
        if merged.is_cut {
            let kept = layer.copy_aside(&original, layer.read_week(&original)?.unwrap_or_default().as_bytes())?;
            call.warn("EDIT_KEPT", format_args!("the whole of {} is in {kept}", in_project(&original)));
        }
        layer.write_merged(&original, &merged.text)?;
        disk::remove(&layer.path(copy)?)?;
        report(call, &original, &merged, &backup);
    }
    advise_on_git(call, layer.root(), &merged_files);
    Ok(())
}

fn report(call: &Call, file: &str, merged: &Merged, backup: &str) {
    call.warn("MERGED", format_args!("{} | what it replaces is in {backup}", in_project(file)));
    for lost in &merged.lost {
        call.warn("MERGE_LOST", format_args!("{} | {}", in_project(file), text::one_line(lost)));
    }
}

/// The index is the user's, so this only prints the command.
fn advise_on_git(call: &Call, project: &Path, files: &[&str]) {
    let Ok(Some(repo)) = Repo::find(project) else { return };
    let paths = files.iter().map(|file| in_project(file));
    let unmerged = paths.filter(|path| repo.unmerged(path).is_ok_and(|sides| sides.is_some()));
    let words: Vec<_> = unmerged.map(|path| text::shell_word(&path).into_owned()).collect();
    if !words.is_empty() {
        let command = format!("git -C {} add -- {}", text::shell_word(&project.to_string_lossy()), words.join(" "));
        call.warn("MERGE_UNFINISHED", format_args!("tell git, then go on with its merge or rebase: {command}"));
    }
}

/// Settles a conflict in the version file, without which the layer does not open. The higher version wins.
pub(super) fn repair_version(call: &Call) -> Result<()> {
    let root = locate::project(&call.start)?.root;
    for lang in [Lang::Zh, Lang::En] {
        let file = lang.names().protocol;
        let found = disk::read_text(&disk::real_path(&root, &in_project(file))?, disk::RECORD_LIMIT)?;
        let Some(text) = found.filter(|text| conflict::has_markers(text)) else { continue };
        let sides = sides_of(&root, file, &text)?;
        let ours: Protocol = json::parse(&sides.ours)?;
        let theirs: Protocol = json::parse(&sides.theirs)?;
        if ours.layer_id != theirs.layer_id && ours.layer_id.is_some() && theirs.layer_id.is_some() {
            return Err(Error::new(Code::NeedsUser, "the two sides of this merge each scaffolded a team of their own")
                .hint("ask the user which team to keep, and take all of docs/collaboration from that side"));
        }
        let merged = Merged { text: json::render(&protocol::later(ours, theirs)), ..Merged::default() };
        let layer = Layer::planned(&root, lang, json::parse(&merged.text)?);
        let _lock = layer.lock(LAYER_LOCK)?;
        let backup = layer.copy_aside(file, text.as_bytes())?;
        disk::replace(&layer.path(file)?, &merged.text)?;
        report(call, file, &merged, &backup);
        advise_on_git(call, &root, &[file]);
    }
    Ok(())
}
