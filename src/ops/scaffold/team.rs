//! `--add-roles` and `--deactivate-roles`. A new department's folder is written before the session state
//! names it and the lists after, so a crash leaves a valid layer and the same command finishes the job.

use std::path::Path;

use super::receipt::{Member, TeamChanged};
use super::{Request, exit};
use crate::clock::Moment;
use crate::error::{Code, Error, Faults, Result};
use crate::model::evidence;
use crate::model::lang::in_project;
use crate::model::managed::DOCUMENT;
use crate::model::staffing::{self, Seat, Seated};
use crate::model::team::Team;
use crate::model::{json, text};
use crate::ops::Call;
use crate::ops::change::warn_of_damage;
use crate::store::draft::Draft;
use crate::store::lock::Lock;
use crate::store::{Depth, Index, LAYER_LOCK, Layer, disk};
use crate::upgrade::{self, Refresh};
use crate::views::documents::Documents;

/// A change of departments, under the layer's lock.
struct Restaffing {
    layer: Layer,
    team: Team,
    index: Index,
    now: Moment,
    draft: Draft,
    refresh: Refresh,
    _lock: Lock,
}

fn unusable(error: Error) -> Error {
    error.exit(exit::LAYER)
}

/// Gives each seat an active department in an existing layer.
pub fn add(call: &Call, root: &Path, seats: &[Seat]) -> Result<TeamChanged> {
    if seats.is_empty() {
        return Err(Error::invalid("--add-roles names no role").hint_command("roles").exit(exit::ROLES));
    }
    let mut change = Restaffing::begin(call, root)?;
    let seated = change.team.staff(seats, change.layer.lang, change.now).map_err(|error| error.exit(exit::ROLES))?;
    let changed = seated.iter().any(|(_, how)| *how != Seated::Present);
    if changed {
        change.layer.dispatch().map_err(unusable)?.require_unfrozen().map_err(|error| error.exit(exit::FROZEN))?;
    }
    for (seat, (name, how)) in seats.iter().zip(&seated) {
        change.furnish(name, *how, &seat.role_text).map_err(unusable)?;
    }
    let those = |wanted| seated.iter().filter(|(_, how)| *how == wanted).map(|(name, _)| change.member(name)).collect();
    let (added, reactivated, skipped) = (those(Seated::Added), those(Seated::Reactivated), those(Seated::Present));
    Ok(TeamChanged { added, reactivated, skipped, ..change.commit(changed)? })
}

pub(super) fn deactivate(call: &Call, root: &Path, request: &Request) -> Result<TeamChanged> {
    let refused = |error: Error| error.exit(exit::ROLES);
    let evidence = request.deactivation_evidence.as_deref().unwrap_or_default();
    let evidence = evidence::line("--deactivation-evidence", evidence).map_err(refused)?;
    let mut change = Restaffing::begin(call, root)?;
    let mut faults = Faults::default();
    let roles: Vec<_> = staffing::items(request.deactivate_roles.as_deref().unwrap_or_default()).collect();
    faults.require(!roles.is_empty(), "--deactivate-roles names no role");
    let names = faults.each(roles, |role| Ok(change.team.find(role)?.0.to_owned()));
    let mut changed = false;
    for (at, name) in names.iter().enumerate() {
        faults.require(!names[..at].contains(name), format_args!("{name} is given twice"));
        faults.keep(change.require_no_open_task(name));
        changed |= faults.take(change.team.deactivate(name, &evidence, change.now));
    }
    change.team.require_every_tier(&mut faults);
    faults.finish().map_err(refused)?;
    let deactivated = names.iter().map(|name| change.member(name)).collect();
    Ok(TeamChanged { deactivated, ..change.commit(changed)? })
}

impl Restaffing {
    fn begin(call: &Call, root: &Path) -> Result<Self> {
        let lock = Layer::open(root).map_err(unusable)?.lock(LAYER_LOCK).map_err(|error| error.exit(exit::LOCKED))?;
        // Opened again, because its version file is rewritten and may have changed while we waited.
        let layer = Layer::open(root).map_err(unusable)?;
        let (team, now) = (layer.team().map_err(unusable)?, layer.now().map_err(unusable)?);
        let index = Index::load(&layer, &team, Depth::All).map_err(unusable)?;
        warn_of_damage(call, &index.tasks().damaged);
        let (draft, refresh) = (Draft::new(root), Refresh::new(layer.lang, now));
        Ok(Self { layer, team, index, now, draft, refresh, _lock: lock })
    }

    fn require_no_open_task(&self, name: &str) -> Result<()> {
        let open: Vec<_> = self.index.tasks().open().filter(|task| task.department == name).collect();
        if open.is_empty() {
            return Ok(());
        }
        let (count, some) = (open.len(), text::list(open.iter().take(5).map(|task| task.task_id)));
        let role = &self.team.departments[name].role_id;
        Err(Error::new(Code::Conflict, format!("{name} has {count} open task(s), such as {some}"))
            .hint("finish, move or close them first: ")
            .and_command(format!("task list --open --department {role}")))
    }

    fn member(&self, name: &str) -> Member {
        Member::from((name, &self.team.departments[name]))
    }

    /// Plans whichever of a department's folders and documents are missing.
    fn furnish(&mut self, name: &str, how: Seated, role_text: &str) -> Result<()> {
        let (names, documents) = (self.layer.names(), Documents::new(self.layer.lang, &self.team));
        if how == Seated::Added {
            self.require_own_folder(name)?;
        }
        documents.department_folders(name).iter().try_for_each(|folder| self.draft.make_folder(folder))?;
        for document in documents.department(name, &self.team.departments[name]) {
            if how == Seated::Added || !self.draft.exists(&document.path)? {
                self.refresh.document(&mut self.draft, &document)?;
            }
        }
        upgrade::append(&mut self.draft, &in_project(&names.of(name, names.role)), role_text)
    }

    /// A folder that the team does not know is taken over only if an interrupted add left it.
    fn require_own_folder(&self, name: &str) -> Result<()> {
        let names = self.layer.names();
        let folder = self.layer.path(&names.of(name, ""))?;
        let onboarding = self.layer.read(&names.of(name, names.onboarding))?.unwrap_or_default();
        let is_content = |entry: walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_dir() && !disk::is_leftover(&name) && name != ".DS_Store"
        };
        let has_content = walkdir::WalkDir::new(&folder).into_iter().flatten().any(is_content);
        if !has_content || matches!(DOCUMENT.find(&onboarding), Ok(Some(_))) {
            return Ok(());
        }
        Err(Error::new(Code::Conflict, format!("{} exists, but is no department's", in_project(&names.of(name, ""))))
            .hint("ask the user whose files those are and move them away; then run the same command again"))
    }

    fn commit(mut self, changed: bool) -> Result<TeamChanged> {
        self.plan_records(changed).map_err(unusable)?;
        self.draft.apply()?;
        let (path, language) = (self.layer.folder().to_owned(), self.layer.lang);
        Ok(TeamChanged { path, language, kept: self.refresh.kept, idempotent: !changed, ..TeamChanged::default() })
    }

    fn plan_records(&mut self, changed: bool) -> Result<()> {
        let names = self.layer.names();
        if changed {
            self.team.updated_at = self.now.date();
            self.team.validate(self.layer.lang)?;
            self.layer.protocol.generated_on = self.now.date();
            self.draft.write(&in_project(names.protocol), json::render(&self.layer.protocol))?;
            self.draft.write(&in_project(names.sessions), json::render(&self.team))?;
        }
        let lists = Documents::new(self.layer.lang, &self.team).team_lists();
        lists.iter().try_for_each(|document| self.refresh.document(&mut self.draft, document))?;
        self.refresh.derived(&mut self.draft, self.layer.lang, &self.team, self.index.tasks())
    }
}
