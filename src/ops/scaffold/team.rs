//! `--add-roles` and `--deactivate-roles`. A new department's folder is written before the session state
//! names it and the lists after, so a crash leaves a valid layer and the same command finishes the job.

use std::path::Path;

use super::receipt::{Member, TeamChanged};
use super::{Request, exit};
use crate::model::json;
use crate::model::managed::DOCUMENT;
use crate::model::protocol::Protocol;
use crate::model::rules::Command;
use crate::model::staffing::{self, DepartmentSpec, Staffed};
use crate::ops::prelude::*;
use crate::ops::snapshot::warn_of_damage;
use crate::store::draft::Draft;
use crate::store::{Kind, Transaction};
use crate::upgrade::{self, Refresh};
use crate::views::documents::Documents;

/// A change of departments, with the documents that go with it.
struct Restaffing<'a> {
    change: Change<'a>,
    draft: Draft,
    refresh: Refresh,
}

fn unusable(error: Error) -> Error {
    error.exit(exit::LAYER)
}

/// Adds these departments to an existing layer, or reactivates them.
pub fn add(call: &Call, root: &Path, specs: &[DepartmentSpec]) -> Result<TeamChanged> {
    if specs.is_empty() {
        return Err(Error::invalid("--add-roles names no role").hint_command("roles").exit(exit::ROLES));
    }
    let mut restaffing = Restaffing::begin(call, root)?;
    let change = &mut restaffing.change;
    let staffed =
        change.team.clone().staff(specs, change.layer.lang, change.now).map_err(|error| error.exit(exit::ROLES))?;
    let applied = change.apply(Command::AddDepartments(specs.to_vec()));
    let applied =
        applied.map_err(|error| if error.code == Code::Frozen { error.exit(exit::FROZEN) } else { unusable(error) })?;
    for (spec, (name, how)) in specs.iter().zip(&staffed) {
        restaffing.plan_missing_files(name, *how, &spec.role_text).map_err(unusable)?;
    }
    let those =
        |wanted| staffed.iter().filter(|(_, how)| *how == wanted).map(|(name, _)| restaffing.member(name)).collect();
    let added = those(Staffed::Added);
    let reactivated = those(Staffed::Reactivated);
    let skipped = those(Staffed::Present);
    Ok(TeamChanged { added, reactivated, skipped, ..restaffing.commit(!applied.records.is_empty())? })
}

pub(super) fn deactivate(call: &Call, root: &Path, request: &Request) -> Result<TeamChanged> {
    let refused = |error: Error| error.exit(exit::ROLES);
    let evidence = request.deactivation_evidence.as_deref().unwrap_or_default();
    let evidence = evidence::line("--deactivation-evidence", evidence).map_err(refused)?;
    let mut restaffing = Restaffing::begin(call, root)?;
    let mut faults = Faults::default();
    let roles: Vec<_> = staffing::items(request.deactivate_roles.as_deref().unwrap_or_default()).collect();
    faults.require(!roles.is_empty(), "--deactivate-roles names no role");
    let names = faults.each(roles, |role| Ok(restaffing.change.team.find(role)?.0.to_owned()));
    let applied =
        faults.take(restaffing.change.apply(Command::DeactivateDepartments { names: names.clone(), evidence }));
    faults.finish().map_err(refused)?;
    let deactivated = names.iter().map(|name| restaffing.member(name)).collect();
    Ok(TeamChanged { deactivated, ..restaffing.commit(!applied.records.is_empty())? })
}

impl<'a> Restaffing<'a> {
    fn begin(call: &'a Call, root: &Path) -> Result<Self> {
        let change = Change::begin_at(call, Layer::open(root).map_err(unusable)?, Check::AllTasks);
        let change = change.map_err(|error| {
            if [Code::Locked, Code::Io].contains(&error.code) { error.exit(exit::LOCKED) } else { unusable(error) }
        })?;
        warn_of_damage(call, &change.tasks().damaged);
        let mut draft = Draft::new(root);
        // A document that git took away would be started afresh, without what people wrote in it.
        change.layer.plan_restoring(&mut draft, |kind| matches!(kind, Kind::Scaffolded | Kind::Handover))?;
        Ok(Self { draft, refresh: Refresh::new(change.layer.lang, change.now), change })
    }

    fn member(&self, name: &str) -> Member {
        Member::from((name, &self.change.team.departments[name]))
    }

    /// Plans whichever of a department's folders and documents are missing.
    fn plan_missing_files(&mut self, name: &str, how: Staffed, role_text: &str) -> Result<()> {
        let names = self.change.layer.names();
        let documents = Documents::new(self.change.layer.lang, &self.change.team);
        if how == Staffed::Added {
            self.require_own_folder(name)?;
        }
        documents.department_folders(name).iter().try_for_each(|folder| self.draft.make_folder(folder))?;
        for document in documents.department(name, &self.change.team.departments[name]) {
            if how == Staffed::Added || !self.draft.exists(&document.path)? {
                self.refresh.document(&mut self.draft, &document)?;
            }
        }
        upgrade::append(&mut self.draft, &in_project(&names.of(name, names.role)), role_text)
    }

    /// A folder that the team does not know is reused only if an interrupted add left it.
    fn require_own_folder(&self, name: &str) -> Result<()> {
        let names = self.change.layer.names();
        let folder = self.change.layer.path(&names.of(name, ""))?;
        let onboarding = self.change.layer.read(&names.of(name, names.onboarding))?.unwrap_or_default();
        let is_content = |entry: walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_dir() && !disk::is_leftover(&name) && !disk::is_desktop_litter(&name)
        };
        let has_content = walkdir::WalkDir::new(&folder).into_iter().flatten().any(is_content);
        if !has_content || matches!(DOCUMENT.find(&onboarding), Ok(Some(_))) {
            return Ok(());
        }
        Err(Error::new(Code::Conflict, format!("{} exists, but is no department's", in_project(&names.of(name, ""))))
            .hint("ask the user whose files those are and move them away; then run the same command again"))
    }

    /// The documents come first and the record last. They are undone if the record cannot be saved.
    fn commit(mut self, changed: bool) -> Result<TeamChanged> {
        self.plan_documents(changed).map_err(unusable)?;
        let Self { mut change, draft, refresh } = self;
        draft.apply_then(|| match change.commit_records() {
            // A write that reported failure may still have happened, so the disk is asked.
            Err(error) if changed && change.layer.team().is_ok_and(|saved| saved == change.team) => {
                change.call.warn("SCAFFOLD_UNSYNCED", error);
                Ok(())
            }
            saved => saved,
        })?;
        if let Err(error) = change.layer.keep_edits(&draft) {
            change.call.warn("NO_SAFE_COPY", error);
        }
        let path = change.layer.folder().to_owned();
        let language = change.layer.lang;
        let protocol = change.layer.protocol.protocol_version.clone();
        Ok(TeamChanged { path, language, protocol, kept: refresh.kept, idempotent: !changed, ..TeamChanged::default() })
    }

    fn plan_documents(&mut self, changed: bool) -> Result<()> {
        let Transaction { layer, team, index, now, .. } = &*self.change;
        if changed {
            // Read again: the version file may have changed while we waited for the lock.
            let protocol = Protocol { generated_on: now.date(), ..Layer::open(layer.root())?.protocol };
            self.draft.write(&in_project(layer.names().protocol), json::render(&protocol))?;
        }
        let lists = Documents::new(layer.lang, team).team_lists();
        lists.iter().try_for_each(|document| self.refresh.document(&mut self.draft, document))?;
        self.refresh.derived(&mut self.draft, layer.lang, team, index.tasks())
    }
}
