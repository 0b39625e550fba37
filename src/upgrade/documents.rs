//! The documents of an older layer: telling hand edits from the old wording, and keeping what was added.

use serde_json::Value;

use super::UpgradePlan;
use super::refresh::{Kept, append, name_of_copy};
use super::version::LayerVersion;
use crate::error::Result;
use crate::model::lang::{LAYER, LOCKS, in_project};
use crate::model::managed::Markers;
use crate::model::team::Team;
use crate::model::{endings, ids, json, text};
use crate::store::draft::Draft;

/// In the name of an edited document's old text, which stays beside the new one.
pub(super) const BEFORE_UPGRADE: &str = ".before-upgrade.";
const SLICE_BLOCK: Markers = Markers::html("agent-team current-slice");
const HOT_STATE: &str = "<!-- agent-team hot-state:";
const OVERLAY_SECTIONS: [(&str, &str); 7] = [
    ("mission", "负责什么"),
    ("not_responsible", "不负责什么"),
    ("inputs", "输入"),
    ("outputs", "输出"),
    ("can_write", "可写范围"),
    ("cannot_write", "禁止写入"),
    ("confirm", "确认节点"),
];

/// Compares each replaced document with its digest in the old manifest. Backups are not committed, so a document that
/// was certainly edited also stays beside the new one, which points to it.
pub(super) fn keep_hand_edits(plan: &mut UpgradePlan, stored: &LayerVersion, replaced: Vec<Kept>) -> Result<()> {
    for Kept { path, copy } in replaced {
        let old = plan.draft.read(&copy)?.unwrap_or_default();
        let within_layer = path.strip_prefix(LAYER).unwrap_or(&path).trim_start_matches('/');
        let recorded = stored.protocol.get("managed_files").and_then(|files| files[within_layer]["sha256"].as_str());
        let overrides = stored.protocol.get("role_policy_overrides").and_then(Value::as_array);
        let overridden = overrides.is_some_and(|list| !list.is_empty()) && path.ends_with(stored.lang.names().role);
        match recorded {
            Some(recorded) if !overridden && is_untouched(&old, recorded) => {}
            None if !overridden => plan.unchecked.push(path),
            _ => {
                let beside = format!("{}{BEFORE_UPGRADE}md", path.trim_end_matches(".md"));
                if plan.draft.exists(&beside)? {
                    plan.kept.push(Kept { path, copy });
                    continue;
                }
                plan.draft.write(&beside, old)?;
                let name = beside.rsplit('/').next().unwrap_or_default();
                let pointer = format!(
                    "> 本项目手改过的旧版在 [{name}]({name})，其中的定制仍然有效。把它们移到这里后，可删去该文件和本行。"
                );
                append(&mut plan.draft, &path, &pointer)?;
                plan.kept.push(Kept { path, copy: beside });
            }
        }
    }
    Ok(())
}

/// Whether a file has the recorded digest, ignoring what an editor or a checkout does to the ends of lines.
fn is_untouched(bytes: &[u8], recorded: &str) -> bool {
    let text = endings::plain(bytes);
    let trimmed: String = text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    ids::sha256(&text) == recorded || ids::sha256(trimmed) == recorded
}

/// Writes each role's overlay below the block of its role document, where it is the user's own text.
pub(super) fn apply_overlays(plan: &mut UpgradePlan, stored: &LayerVersion, team: &Team) -> Result<()> {
    let names = stored.lang.names();
    let overlays = stored.protocol.get("role_policy_overlays").and_then(Value::as_object);
    for (role, overlay) in overlays.into_iter().flatten() {
        let (Some((name, _)), Some(additions)) = (team.by_role(role), overlay["additions"].as_array()) else {
            let kept = format!("the overlay for {role} fits no department; it stays in {}", in_project(names.protocol));
            plan.warnings.push(("OVERLAY_NOT_APPLIED", kept));
            continue;
        };
        let rank = |addition: &Value| OVERLAY_SECTIONS.iter().position(|(key, _)| addition["section"] == *key);
        let mut additions: Vec<_> = additions.iter().map(|addition| (rank(addition), addition)).collect();
        additions.sort_by_key(|(rank, _)| *rank);
        let mut parts = vec!["## 项目定制职责".to_owned()];
        for section in additions.chunk_by(|a, b| a.0 == b.0) {
            parts.push(format!("### {} · 项目补充", section[0].0.map_or("其他", |rank| OVERLAY_SECTIONS[rank].1)));
            let texts = section.iter().filter_map(|(_, addition)| addition["text"].as_str());
            parts.extend(texts.map(text::markdown_lines));
        }
        append(&mut plan.draft, &in_project(&names.of(name, names.role)), &parts.join("\n\n"))?;
        plan.overlays.push(role.clone());
    }
    Ok(())
}

/// Takes out the block that 1.5 generated in a handover, which would go on showing old state.
pub(super) fn clear_handover(plan: &mut UpgradePlan, department: &str, path: &str) -> Result<()> {
    let Some(old) = plan.draft.read(path).ok().flatten().and_then(|bytes| String::from_utf8(bytes).ok()) else {
        return Ok(());
    };
    if let Ok(Some(block)) = SLICE_BLOCK.find(&old) {
        note_block_edit(plan, department, path, &old[block.before.len()..old.len() - block.after.len()]);
    }
    let Ok(new) = SLICE_BLOCK.remove(&old) else {
        let advice = format!("{path}: remove its current-slice block, whose markers are broken");
        plan.warnings.push(("STALE_BLOCK", advice));
        return Ok(());
    };
    let lines = endings::lines(&new).map(|(_, line)| line);
    let lines = lines.filter(|line| !line.starts_with(HOT_STATE) || !line.trim_end().ends_with("-->"));
    plan.draft.write(path, lines.collect::<String>())
}

/// Names a handover whose block is not what the old tool last wrote there.
fn note_block_edit(plan: &mut UpgradePlan, department: &str, path: &str, block: &str) {
    // Read from the disk, because in the plan's own draft this file is removed already.
    let state = Draft::new(plan.draft.root()).read_text(&in_project(&format!("{LOCKS}/hot-state.json")));
    let state: Value = state.ok().flatten().and_then(|text| json::parse(&text).ok()).unwrap_or_default();
    let edited = match state["handoff_block_hashes"][department].as_str() {
        Some(recorded) if ids::sha256(&*endings::with_lf(block.trim_end())) == recorded => HandEdit::No,
        Some(_) => HandEdit::Yes,
        None => HandEdit::Unknown,
    };
    edited.report(plan, path);
}

/// Whether somebody typed into generated text that the upgrade replaces.
#[derive(Clone, Copy)]
pub(super) enum HandEdit {
    No,
    Yes,
    Unknown,
}

impl HandEdit {
    /// Has the receipt point to the file's copy in the backup.
    pub fn report(self, plan: &mut UpgradePlan, path: &str) {
        let copy = format!("{}/{}", plan.backup, name_of_copy(path));
        match self {
            Self::No => {}
            Self::Yes => plan.kept.push(Kept { path: path.to_owned(), copy }),
            Self::Unknown => plan.unchecked.push(path.to_owned()),
        }
    }
}
