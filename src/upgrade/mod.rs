//! Bringing a layer up to date: older layouts are known here and nowhere else. Everything is planned
//! into a [`Draft`], under locks that the caller holds, so a refusal has changed nothing.

mod documents;
mod inboxes;
mod journal;

mod refresh;
mod scripts;
mod tasks;
mod team;
mod version;

use serde::Serialize;
use serde_json::Value;

pub use self::journal::{Marker, Recovery, RollbackManifest, recovery};
pub use self::refresh::{Kept, Refresh, append};
pub use self::scripts::OLD_LOCKS;
pub use self::version::LayerVersion;
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::lang::{DISPATCH, TASKS, in_project};
use crate::model::protocol::{Protocol, VERSION};
use crate::model::task::{Damage, Tasks};
use crate::model::team::Team;
use crate::model::{TaskId, ids, json};
use crate::random;
use crate::store::draft::Draft;
use crate::store::{Layer, damaged};
use crate::views::derived::DerivedFile;
use crate::views::documents::Documents;

/// The exit code for a layer that is missing or unsafe.
pub const UNUSABLE: u8 = 3;
/// The exit code of an upgrade that stopped before changing anything.
pub const STOPPED: u8 = 9;

/// A record that moves. Both are paths in the project.
#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    pub from: String,
    pub to: String,
}

/// An outsourced session that still has to be archived.
#[derive(Clone, Debug, Serialize)]
pub struct ArchiveRequired {
    pub thread_id: String,
    pub task_id: TaskId,
    pub reason: &'static str,
}

/// What an upgrade does, and what the user must hear of it.
#[derive(Debug, Default, Serialize)]
pub struct UpgradePlan {
    #[serde(skip)]
    pub draft: Draft,
    pub operation_id: String,
    pub from_protocol: String,
    /// The backup's folder, relative to the project.
    pub backup: String,
    pub kept: Vec<Kept>,
    /// Replaced files of which nobody can tell whether they were edited by hand.
    pub unchecked: Vec<String>,
    pub moved: Vec<Moved>,
    /// The roles whose overlays became text.
    pub overlays: Vec<String>,
    pub archives: Vec<ArchiveRequired>,
    pub frozen: bool,
    /// The user's files that still name the Python scripts.
    pub mentions: Vec<String>,
    #[serde(skip)]
    pub warnings: Vec<(&'static str, String)>,
    #[serde(skip)]
    pub damaged: Vec<Damage>,
    #[serde(skip)]
    was_old: bool,
    /// The inboxes and the roster, relative to the project.
    #[serde(skip)]
    derived_files: Vec<String>,
}

/// Plans the upgrade of an older layer, or the repair of a current one, after what `draft` holds already.
pub fn plan(draft: Draft, timezone: Option<&str>) -> Result<UpgradePlan> {
    let stored = LayerVersion::read(&draft)?;
    let now = stored.now(timezone)?;
    let operation_id = ids::operation_id("UPGRADE", now, &random::hex(8));

    let mut plan = UpgradePlan {
        backup: in_project(&format!("{}/{operation_id}", stored.lang.names().backups)),
        from_protocol: stored.version.clone(),
        was_old: stored.is_old(),
        draft,
        operation_id,
        ..UpgradePlan::default()
    };
    plan.fill(&stored, timezone, now).map_err(stopped)?;
    Ok(plan)
}

/// Gives an error the upgrade's exit code, unless it has a special one already.
fn stopped(error: Error) -> Error {
    match error.exit_code {
        2 if error.code == Code::UnsafePath => error.exit(UNUSABLE),
        2 => error.exit(STOPPED),
        _ => error,
    }
}

impl UpgradePlan {
    /// The scripts are removed first and the version is written last, so neither tool works on a half-upgraded layer.
    fn fill(&mut self, stored: &LayerVersion, timezone: Option<&str>, now: Moment) -> Result<()> {
        let mut task_ids = tasks::ids_in(&self.draft, &in_project(TASKS))?;
        if self.was_old {
            scripts::require_no_journal(&self.draft)?;
            scripts::remove_scripts(&mut self.draft)?;
            scripts::move_records(self)?;
            scripts::carry_freeze(self, stored, now)?;
            scripts::note_lost_slices(self, stored)?;
            task_ids.extend(tasks::flatten(&mut self.draft)?);
            task_ids.sort();
            task_ids.dedup();
        } else {
            self.note_lost_records(stored)?;
        }
        let team = team::carry_over(&mut self.draft, stored, now)?;
        tasks::settle_archives(self, &task_ids, self.was_old, now)?;
        self.documents(stored, &team)?;
        let layer = Layer::planned(self.draft.root(), stored.lang, Protocol::new(now.date(), None));
        let tasks = tasks::as_planned(&self.draft, &layer, &team, &task_ids)?;
        self.derived(stored, &team, &tasks)?;
        self.damaged = tasks.damaged;
        self.version_file(stored, timezone, now)?;
        if self.was_old {
            self.mentions = scripts::find_mentions(&self.draft, stored.lang);
        }
        Ok(())
    }

    fn note_lost_records(&mut self, stored: &LayerVersion) -> Result<()> {
        let names = stored.lang.names();
        let lost_switch =
            "is missing; restore it from git, or ask the user and run task freeze-new-work or unfreeze-new-work";
        for (file, loss) in [
            (DISPATCH, lost_switch),
            (names.mistakes, "was missing and starts empty; restore it from git"),
            (names.protocol, "was missing; if it pinned a time zone, restore it from git or give --timezone again"),
        ] {
            let path = in_project(file);
            if !self.draft.exists(&path)? {
                self.warnings.push(("RECORD_LOST", format!("{path} {loss}")));
            }
        }
        Ok(())
    }

    fn documents(&mut self, stored: &LayerVersion, team: &Team) -> Result<()> {
        let names = stored.lang.names();
        let documents = Documents::new(stored.lang, team);
        let handovers: Vec<_> =
            team.ordered().map(|(name, _)| (name, in_project(&names.of(name, names.handover)))).collect();
        let all = documents.all();
        for (name, path) in &handovers {
            if !self.draft.path(path)?.exists() && all.iter().any(|document| document.path == *path) {
                let lost =
                    format!("{path} was missing and starts empty; restore it, and any reports of {name}, from git");
                self.warnings.push(("RECORD_LOST", lost));
            }
        }
        documents.folders().iter().try_for_each(|folder| self.draft.make_folder(folder))?;
        let mut refresh = Refresh::with_copies_in(self.backup.clone());
        all.iter().try_for_each(|document| refresh.document(&mut self.draft, document))?;
        refresh.guide(&mut self.draft, &documents, None)?;
        if !self.was_old {
            self.kept = refresh.kept;
            return Ok(());
        }
        documents::keep_hand_edits(self, stored, refresh.kept)?;
        documents::apply_overlays(self, stored, team)?;
        handovers.iter().try_for_each(|(name, path)| documents::clear_handover(self, name, path))
    }

    fn derived(&mut self, stored: &LayerVersion, team: &Team, tasks: &Tasks) -> Result<()> {
        let names = stored.lang.names();
        // The scripts worded their inboxes differently, so they need their own check for lines that a person typed.
        if self.was_old {
            inboxes::check(self, stored.lang, team, tasks)?;
        }
        let mut refresh = Refresh::with_copies_in(self.backup.clone());
        refresh.derived(&mut self.draft, stored.lang, team, tasks)?;
        self.derived_files = DerivedFile::files(stored.lang, team).map(|file| in_project(&file)).collect();
        for kept in refresh.kept {
            if !self.was_old {
                self.kept.push(kept);
            } else if kept.path == in_project(names.roster) {
                self.unchecked.push(kept.path);
            }
        }
        Ok(())
    }

    fn version_file(&mut self, stored: &LayerVersion, timezone: Option<&str>, now: Moment) -> Result<()> {
        let name = stored.lang.names().protocol;
        let mut protocol = Protocol::new(now.date(), timezone.or(stored.timezone()).map(str::to_owned));
        let unchanged = !self.is_needed() && protocol.timezone.as_deref() == stored.timezone();
        if unchanged && stored.version == VERSION && !stored.protocol.is_empty() {
            let text = Value::Object(stored.protocol.clone()).to_string();
            return json::parse::<Protocol>(&text).map(drop).map_err(|error| damaged(name, error));
        }
        // The manifest is obsolete: each block now carries its own digest.
        let ours = ["protocol_version", "generator", "generated_on", "timezone", "managed_files"];
        protocol.extra.0 = stored.protocol.clone();
        protocol.extra.retain(|key, _| !ours.contains(&key.as_str()));
        self.draft.write(&in_project(name), json::render(&protocol))
    }

    /// Whether any file changes. Making again what a clone lacks (empty folders, inboxes, the roster) does not count.
    pub fn is_needed(&self) -> bool {
        self.draft.edits().any(|edit| edit.before.is_some() || !self.derived_files.contains(&edit.path))
    }

    /// The changes with their backup. Only an upgrade needs a crash marker: a half-done repair leaves a valid layer.
    pub fn transaction(&self) -> Result<Draft> {
        journal::with_backup(&self.draft, &self.operation_id, &self.backup, self.was_old).map_err(stopped)
    }

    /// The folders that an older layout had, to be removed afterwards if they are empty.
    pub fn old_folders(&self) -> Vec<String> {
        let states = tasks::STATE_FOLDERS.map(|state| format!("{TASKS}/{state}"));
        let folders = scripts::SCRIPT_FOLDERS.into_iter().chain(states.iter().map(String::as_str));
        folders.map(in_project).collect()
    }
}
