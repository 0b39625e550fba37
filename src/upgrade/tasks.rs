//! The two changes that an upgrade makes to tasks. Every other task keeps its bytes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::scripts::relocate;
use super::version::read_object;
use super::{ArchiveRequired, UpgradePlan};
use crate::clock::{Moment, Timestamp};
use crate::error::{Code, Error, Result};
use crate::model::TaskId;
use crate::model::json::{self, StrictValue};
use crate::model::lang::{LEGACY, TASKS, in_project};
use crate::model::task::{Damage, Task, Tasks};
use crate::model::team::{Team, require_archive_receipt};
use crate::store::draft::Draft;
use crate::store::{Check, Index, Layer, disk};

/// Before 1.3 a task lay in the folder of its state.
pub(super) const STATE_FOLDERS: [&str; 6] =
    ["queued", "claimed", "blocked", "waiting_input", "completed", "acknowledged"];

/// The tasks in a folder of the project. Other files there are ignored.
pub(super) fn ids_in(draft: &Draft, folder: &str) -> Result<Vec<TaskId>> {
    let mut names = BTreeSet::from_iter(disk::list(&draft.path(folder)?)?);
    names.extend(draft.edits().filter_map(|edit| Some(edit.path.strip_prefix(folder)?.strip_prefix('/')?.to_owned())));
    Ok(names.iter().filter_map(|name| TaskId::parse(name.strip_suffix(".json")?).ok()).collect())
}

/// Moves tasks up out of the state folders, and returns their ids.
pub(super) fn flatten(draft: &mut Draft) -> Result<Vec<TaskId>> {
    let mut moved = Vec::new();
    for state in STATE_FOLDERS {
        let folder = in_project(&format!("{TASKS}/{state}"));
        for id in ids_in(draft, &folder)? {
            let from = format!("{folder}/{id}.json");
            let task = draft.read_text(&from)?.and_then(|text| json::parse::<Value>(&text).ok()).unwrap_or_default();
            if let Some(stated) = task["execution_state"].as_str().filter(|stated| *stated != state) {
                return Err(Error::new(Code::Damaged, format!("{from} says that it is {stated}"))
                    .hint("ask the user which is true, and move the file to that state's folder; then upgrade"));
            }
            relocate(draft, &from, &id.path())?;
            moved.push(id);
        }
    }
    Ok(moved)
}

/// Gives each outsourced session that says `archived` its receipt. One that has none goes back to awaiting it.
pub(super) fn settle_archives(plan: &mut UpgradePlan, ids: &[TaskId], may_rewrite: bool, now: Moment) -> Result<()> {
    // Protocol 1.5 recorded a late receipt only in this ledger, not in the task.
    let ledger = read_object(&plan.draft, &format!("{LEGACY}/legacy-archive-recovery.json"))?;
    let ledger = Value::Object(ledger.unwrap_or_default());
    for &id in ids {
        let text = plan.draft.read_text(&id.path()).ok().flatten().filter(|text| text.contains("temporary_session"));
        let Some(Ok(StrictValue(mut task))) = text.map(|text| json::parse(&text)) else { continue };
        let session = &task["temporary_executor"]["temporary_session"];
        let [state, thread, evidence] =
            ["state", "thread_id", "evidence"].map(|key| session[key].as_str().unwrap_or_default().to_owned());
        let mut require =
            |reason| plan.archives.push(ArchiveRequired { thread_id: thread.clone(), task_id: id, reason });
        if state == "standby" && task["temporary_executor"]["promotion_state"] == "archived" {
            require("existing-standby-archive");
        }
        if !may_rewrite || state != "archived" || require_archive_receipt(&evidence, &thread).is_ok() {
            continue;
        }
        let late = ledger["entries"][id.as_str()]["receipt"].as_str();
        let (state, evidence) = match late.filter(|receipt| require_archive_receipt(receipt, &thread).is_ok()) {
            Some(receipt) => ("archived", receipt.to_owned()),
            None if thread.is_empty() => ("cancelled", evidence),
            None => {
                require("legacy-unverified-archive");
                ("standby", format!("升级时未找到有效的归档回执。原证据:{evidence}"))
            }
        };
        let session = &mut task["temporary_executor"]["temporary_session"];
        session["state"] = json!(state);
        session["evidence"] = json!(evidence);
        task["revision"] = json!(task["revision"].as_u64().unwrap_or(1).saturating_add(1));
        let updated = task["updated_at"].as_str().and_then(|at| Timestamp::try_from(at.to_owned()).ok());
        if updated.is_none_or(|at| at.seconds() < now.stamp().seconds()) {
            task["updated_at"] = json!(now.stamp());
        }
        plan.draft.write(&id.path(), json::render(&task))?;
    }
    Ok(())
}

/// The open tasks as they will be once the draft is applied. `layer` is read as it is now.
pub(super) fn as_planned(draft: &Draft, layer: &Layer, team: &Team, ids: &[TaskId]) -> Result<Tasks> {
    let mut tasks = Index::load(layer, team, Check::AllTasks)?.tasks().clone();
    for &id in ids.iter().filter(|id| draft.is_planned(&id.path())) {
        tasks.known_mut().remove(&id);
        tasks.damaged.retain(|damage| damage.id() != Some(id));
        match draft.read_text(&id.path()).and_then(|text| Task::parse(id, &text.unwrap_or_default())) {
            Ok(task) => drop(tasks.known_mut().insert(id, task.summary().into())),
            Err(error) => {
                tasks.damaged.push(Damage { may_review: Vec::new(), file: format!("{id}.json"), cause: error.message })
            }
        }
    }
    Ok(tasks)
}
