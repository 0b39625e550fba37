//! The backup of an upgrade, and the marker by which an interrupted one is found and rolled back.
//! Both keep the shape that the Python generator gave them, so that we can recover from its interruptions too.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::refresh::{Kept, Refresh, name_of_copy};
use super::version::read_object;
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::lang::{LAYER, UPGRADE_MARKER, in_project};
use crate::model::protocol::{self, OLDEST};
use crate::model::text::receipt;
use crate::model::{Lang, ids, json, paths, text};
use crate::store::draft::{Draft, ROLLBACK_FAILED};
use crate::views::documents::GUIDE;

const TEAM_MARKERS: [&str; 2] = [".add-roles-transaction.json", ".deactivate-roles-transaction.json"];
const MANIFEST: &str = "rollback-manifest.json";

/// Present in the layer while an upgrade is unfinished.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Marker<'a> {
    schema_version: u32,
    kind: &'a str,
    phase: &'a str,
    operation_id: &'a str,
    backup_dir: &'a str,
    rollback_manifest_sha256: String,
}

/// The files that an upgrade changed, and their copies in its backup.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RollbackManifest {
    schema_version: u32,
    files: Vec<BackedUpFile>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct BackedUpFile {
    target: String,
    existed: bool,
    backup: Option<String>,
    sha256: Option<String>,
    mode: Option<String>,
    /// The digest of what the upgrade puts there, or empty for a removal. The Python generator did not record it.
    written_sha256: Option<String>,
}

fn digest(bytes: Option<&[u8]>) -> String {
    bytes.map(ids::sha256).unwrap_or_default()
}

/// The same changes, preceded by their backup in `folder` and, if they need rolling back after a crash, the marker.
pub(super) fn with_backup(changes: &Draft, operation: &str, folder: &str, marked: bool) -> Result<Draft> {
    let mut draft = Draft::new(changes.root());
    changes.folders().iter().try_for_each(|folder| draft.make_folder(folder))?;
    let edits: Vec<_> = changes.edits().filter(|edit| !paths::within_exactly(&edit.path, folder)).collect();
    let mut files = Vec::new();
    for edit in &edits {
        let backup = edit.before.as_ref().map(|_| name_of_copy(&edit.path));
        if let Some(backup) = &backup {
            draft.set_with_mode(&format!("{folder}/{backup}"), edit.before.clone(), edit.mode)?;
        }
        files.push(BackedUpFile {
            target: edit.path.clone(),
            existed: backup.is_some(),
            backup,
            sha256: edit.before.as_ref().map(ids::sha256),
            mode: edit.mode.map(|mode| format!("{mode:04o}")),
            written_sha256: Some(digest(edit.after.as_deref())),
        });
    }
    let manifest = json::render(&RollbackManifest { schema_version: 1, files });
    let marker = Marker {
        schema_version: 1,
        kind: "upgrade",
        phase: "applying",
        operation_id: operation,
        backup_dir: folder,
        rollback_manifest_sha256: ids::sha256(&manifest),
    };
    draft.write(&format!("{folder}/{MANIFEST}"), manifest)?;
    if marked {
        draft.write(&in_project(UPGRADE_MARKER), json::render(&marker))?;
    }
    edits.iter().try_for_each(|edit| draft.set(&edit.path, edit.after.clone()))?;
    Ok(draft)
}

/// The changes that finish or roll back an interrupted operation.
#[derive(Debug)]
pub struct Recovery {
    pub draft: Draft,
    pub receipt: String,
    pub kept: Vec<Kept>,
}

/// Plans the recovery, if a marker says that one is needed.
pub fn recovery(root: &Path, now: Moment) -> Result<Option<Recovery>> {
    plan_recovery(Draft::new(root), now).map_err(|error| {
        Error::new(Code::Damaged, format!("an interrupted scaffold cannot be settled: {error}"))
            .hint(format!("have the user restore {LAYER} from git or its backup, and delete its .*-transaction.json"))
            .exit(ROLLBACK_FAILED)
    })
}

fn plan_recovery(mut draft: Draft, now: Moment) -> Result<Option<Recovery>> {
    let mut found = Vec::new();
    for name in TEAM_MARKERS.into_iter().chain([UPGRADE_MARKER]) {
        found.extend(read_object(&draft, name)?.map(|marker| (name, Value::Object(marker))));
    }
    // Only the Python generator's layers, which are all Chinese, are ever rolled back.
    let mut refresh = Refresh::new(Lang::Zh, now);
    let receipt = match &found[..] {
        [] => return Ok(None),
        [(UPGRADE_MARKER, marker)] => settle_upgrade(&mut draft, &mut refresh, marker)?,
        [(_, marker)] => settle_team_change(&mut draft, &mut refresh, marker)?,
        _ => return Err(Error::invalid(format!("{} are all there", text::list(found.iter().map(|found| found.0))))),
    };
    draft.remove(&in_project(found[0].0))?;
    Ok(Some(Recovery { draft, receipt, kept: refresh.kept }))
}

fn settle_upgrade(draft: &mut Draft, refresh: &mut Refresh, marker: &Value) -> Result<String> {
    let names = Lang::Zh.names();
    let operation = marker["operation_id"].as_str().filter(|id| paths::is_file_name(id));
    let operation = operation.ok_or_else(|| Error::invalid(format!("{UPGRADE_MARKER} names no operation")))?;
    let folder = in_project(&format!("{}/{operation}", names.backups));
    // The version file is written last, so this upgrade finished. Commands may have run since, so it is not undone.
    let version_file = Value::Object(read_object(draft, names.protocol)?.unwrap_or_default());
    if version_file["protocol_version"].as_str().is_some_and(|found| !protocol::is_before(found, OLDEST)) {
        return Ok(receipt!("RECOVERY_OK", format!("{operation} had finished; its backup is {folder}")));
    }
    let manifest = checked_copy(draft, &format!("{folder}/{MANIFEST}"), marker["rollback_manifest_sha256"].as_str())?;
    let manifest: RollbackManifest = json::parse(&String::from_utf8_lossy(&manifest))?;
    for entry in manifest.files.iter().rev() {
        let target = paths::relative(&entry.target)?;
        if !paths::within_exactly(&target, LAYER) && target != GUIDE {
            return Err(Error::invalid(format!("{MANIFEST} names {target}, which no upgrade changes")));
        }
        let original = match &entry.backup {
            Some(copy) if entry.existed => {
                Some(checked_copy(draft, &format!("{folder}/{}", paths::relative(copy)?), entry.sha256.as_deref())?)
            }
            _ => None,
        };
        let current = draft.read(&target)?;
        match (&entry.written_sha256, &current) {
            _ if current == original => continue,
            // Somebody changed it after the crash. The new upgrade starts from their version.
            (Some(written), _) if *written != digest(current.as_deref()) => continue,
            (None, Some(bytes)) => refresh.keep(draft, &target, bytes)?,
            _ => {}
        }
        let mode = entry.mode.as_deref().and_then(|mode| u32::from_str_radix(mode, 8).ok());
        draft.set_with_mode(&target, original, mode)?;
    }
    Ok(receipt!("UPGRADE_RECOVERY_OK", operation, format!("restored_from:{}", draft.path(&folder)?.display())))
}

fn checked_copy(draft: &Draft, path: &str, sha256: Option<&str>) -> Result<Vec<u8>> {
    let sound = draft.read(path)?.filter(|bytes| Some(ids::sha256(bytes).as_str()) == sha256);
    sound.ok_or_else(|| Error::invalid(format!("{path} is missing or has changed")))
}

/// The Python generator's unfinished add or deactivation. Its marker holds the five files' earlier text.
fn settle_team_change(draft: &mut Draft, refresh: &mut Refresh, marker: &Value) -> Result<String> {
    let operation = marker["operation_id"].as_str().unwrap_or("a change of departments");
    if marker["phase"] == "committed" {
        return Ok(receipt!("RECOVERY_OK", format!("{operation} had finished")));
    }
    let names = Lang::Zh.names();
    for name in [names.roster, names.routing, names.launch, names.sessions, names.protocol] {
        let path = in_project(name);
        let original = marker["originals"][name].as_str();
        let original = original.ok_or_else(|| Error::invalid(format!("the marker lacks the earlier {name}")))?;
        if let Some(current) = draft.read(&path)?.filter(|current| current != original.as_bytes()) {
            refresh.keep(draft, &path, &current)?;
        }
        draft.write(&path, original)?;
    }
    Ok(receipt!("RECOVERY_OK", format!("{operation} was rolled back")))
}
