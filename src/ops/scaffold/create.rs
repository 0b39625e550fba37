//! A new layer. It is built beside its place and renamed into it last, so it appears whole or not at all.

use std::path::Path;

use super::foundation::FoundationSource;
use super::receipt::{Created, Member, Scaffolded};
use super::{Request, exit, surroundings, target};
use crate::clock::Moment;
use crate::expert::files::FileSet;
use crate::model::dispatch::DispatchControl;
use crate::model::foundation::SPEC;
use crate::model::json;
use crate::model::lang::{DISPATCH, LAYER, LOCKS};
use crate::model::protocol::Protocol;
use crate::model::staffing::DepartmentSpec;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::draft::{Draft, ROLLBACK_FAILED, ROLLED_BACK};
use crate::store::locate::{self, ProjectLocation};
use crate::store::lock::Lock;
use crate::store::{DeletedLayer, flush};
use crate::upgrade::{self, Kept, Refresh};
use crate::views::documents::{Documents, GUIDE, OVERVIEW, PROGRESS};

/// Holds the lock of a creation and, under `docs/collaboration`, the layer being built.
const BUILD_FOLDER: &str = "docs/.collaboration-build";

struct NewLayer {
    lang: Lang,
    protocol: Protocol,
    team: Team,
    specs: Vec<DepartmentSpec>,
    foundation_source: FoundationSource,
    now: Moment,
}

/// Creates a layer with these departments, whatever the request's own role flags say.
/// `pinned` holds the files of their experts, by their path within the layer.
/// A fault in `specs` is reported after those of the target, the mode and the foundation.
pub fn create(
    call: &Call,
    request: &Request,
    specs: Result<Vec<DepartmentSpec>>,
    pinned: &FileSet,
) -> Result<Scaffolded> {
    let root = target(call, request)?;
    check_place(&root).map_err(|error| error.exit(exit::TARGET))?;
    let plan = match plan(&root, request, specs) {
        Err(error) if error.exit_code == exit::ROLES && has_layer(&root) => return Err(exists(&root)),
        plan => plan?,
    };
    let mut created = Created {
        path: root.join(LAYER),
        language: plan.lang,
        session_mode: plan.team.session_mode,
        departments: plan.team.ordered().map(Member::from).collect(),
        kept: Vec::new(),
        idempotent: has_layer(&root),
    };
    if !created.idempotent {
        // Planning these files can refuse, and that should happen before anything is made.
        outside_files(&root, &plan)?;
        let deleted = DeletedLayer::find(&root).map_err(|error| error.exit(exit::LAYER))?;
        match in_build_folder(&root, || build(call, &root, &plan, pinned, deleted))? {
            Some(kept) => created.kept = kept,
            None => created.idempotent = true,
        }
    }
    if created.idempotent {
        if !is_as_planned(&root, &plan) {
            return Err(exists(&root));
        }
        let _ = disk::real_path(&root, BUILD_FOLDER).and_then(|build_folder| disk::remove(&build_folder));
    }
    // Opening a layer for the first time makes its safe copies.
    let _ = Layer::open(&root);
    surroundings::warn(call, &root);
    Ok(Scaffolded::Created(created))
}

fn check_place(root: &Path) -> Result<()> {
    if let Some(project) = root.ancestors().find(|folder| root.starts_with(folder.join("docs")) && has_layer(folder)) {
        let message = format!("{} is within the docs of {}, which has a layer", root.display(), project.display());
        return Err(Error::new(Code::Conflict, message).hint_command("status shows that layer"));
    }
    for name in [SPEC, OVERVIEW, PROGRESS, GUIDE] {
        let path = disk::real_path(root, name)?;
        if path.exists() && !path.is_file() {
            return Err(Error::new(Code::UnsafePath, format!("{name} is not a regular file")));
        }
    }
    let Some((_, main)) = locate::linked_worktree(root)? else { return Ok(()) };
    Err(Error::new(Code::UnsafePath, format!("{} is in a linked worktree, whose layer is never used", root.display()))
        .hint(format!("run this in the main checkout, {}", main.display())))
}

fn plan(root: &Path, request: &Request, specs: Result<Vec<DepartmentSpec>>) -> Result<NewLayer> {
    let mode = request.session_mode.ok_or_else(|| {
        Error::new(Code::NeedsUser, "--session-mode is missing")
            .hint("ask the user who creates the sessions: an agent's tools (auto) or they themselves (manual)")
            .exit(exit::SESSION_MODE)
    })?;
    let foundation_source = request.foundation.check(root)?;
    let lang = request.language.unwrap_or_default();
    let now = Moment::now(request.timezone.as_deref()).map_err(|error| error.at_flag("--timezone"))?;
    let profile = text::line_or("--profile", request.profile.as_deref(), 500, lang.pick("待确认", "to be confirmed"))?;
    let mut team = Team::new(profile, mode, &now.date());
    let specs = specs.map_err(|error| error.exit(exit::ROLES))?;
    team.staff(&specs, lang, now).map_err(|error| error.exit(exit::ROLES))?;
    team.validate(lang)?;
    Ok(NewLayer {
        lang,
        protocol: Protocol {
            layer_id: Some(Layer::new_id(root, now)),
            foundation: (foundation_source.path() != SPEC).then(|| foundation_source.path().to_owned()),
            ..Protocol::new(now.date(), request.timezone.clone())
        },
        team,
        specs,
        foundation_source,
        now,
    })
}

fn has_layer(root: &Path) -> bool {
    root.join(LAYER).exists() && !is_only_remains(root)
}

/// Whether the layer's folder holds nothing but what git ignores, as after `git rm -r` of a layer.
fn is_only_remains(root: &Path) -> bool {
    let folder = root.join(LAYER);
    let is_ignored = |file: &Path| {
        [Lang::Zh, Lang::En].map(Lang::names).iter().any(|names| {
            [LOCKS, names.backups].iter().any(|name| file.starts_with(folder.join(name)))
                || [names.inbox, names.roster].iter().any(|name| file.ends_with(name))
        })
    };
    let mut files = walkdir::WalkDir::new(&folder).into_iter();
    folder.join(LOCKS).is_dir()
        && files.all(|entry| entry.is_ok_and(|entry| entry.file_type().is_dir() || is_ignored(entry.path())))
}

fn exists(root: &Path) -> Error {
    Error::new(Code::Conflict, format!("{} already exists, and is never replaced", root.join(LAYER).display()))
        .hint_command("status shows it; ")
        .and_command("scaffold --help shows --add-roles and --upgrade-collaboration")
        .exit(exit::LAYER)
}

/// Whether the layer is what this same command made, with no session recorded since.
fn is_as_planned(root: &Path, plan: &NewLayer) -> bool {
    Layer::open_any_version(ProjectLocation { root: root.to_owned(), worktree: None }).is_ok_and(|layer| {
        let planned = Protocol { layer_id: layer.protocol.layer_id.clone(), ..plan.protocol.clone() };
        (layer.lang, &layer.protocol) == (plan.lang, &planned) && layer.team().is_ok_and(|team| team == plan.team)
    })
}

/// Runs `work` under the build folder's lock, then removes that folder. Returns `None` if a layer exists by then.
fn in_build_folder<T>(root: &Path, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    let had_docs = root.join("docs").is_dir();
    let build_folder = disk::real_path(root, BUILD_FOLDER).map_err(|error| error.exit(exit::TARGET))?;
    let lock = disk::make_folders(root, BUILD_FOLDER)
        .map_err(|error| error.exit(ROLLED_BACK))
        .and_then(|_| Lock::try_take(&build_folder.join("lock")).map_err(|error| error.exit(exit::LOCKED)));
    let result = match &lock {
        Ok(None) => {
            return Err(Error::new(Code::Locked, "another scaffold is creating this layer")
                .hint_command("status, once that one has ended")
                .exit(exit::LOCKED));
        }
        _ if has_layer(root) => Ok(None),
        Ok(Some(_)) => work().map(Some),
        Err(error) => Err(error.clone()),
    };
    // Whatever stays is cleared by the next scaffold, so it is no reason to report a failure.
    let _ = disk::remove(&build_folder);
    if !had_docs {
        let _ = disk::remove_if_empty(&root.join("docs"));
    }
    result
}

fn build(
    call: &Call,
    root: &Path,
    plan: &NewLayer,
    pinned: &FileSet,
    deleted: Option<DeletedLayer>,
) -> Result<Vec<Kept>> {
    let build_folder = root.join(BUILD_FOLDER);
    let built = build_folder.join(LAYER);
    let place = root.join(LAYER);
    // What a creation that crashed left behind.
    let cleared = disk::remove(&build_folder.join("docs")).and_then(|()| disk::remove_leftovers(&root.join("docs")));
    cleared.map_err(|error| error.exit(ROLLED_BACK))?;
    flush::once_after(&build_folder, || {
        pinned.stage(&built)?;
        layer_files(&build_folder, plan)?.apply()
    })
    .map_err(|error| if error.exit_code == ROLLBACK_FAILED { error } else { error.exit(ROLLED_BACK) })?;
    let (outside, kept) = outside_files(root, plan)?;
    if place.exists() {
        let remains = DeletedLayer::move_remains(root).map_err(|error| error.exit(ROLLED_BACK))?;
        call.warn("OLD_TEAM_KEPT", format_args!("what git had left of the deleted layer is now in {remains}"));
    }
    outside.apply_then(|| {
        disk::rename(&built, &place).or_else(|error| {
            // The rename took effect but its sync failed, so it is undone with the rest.
            if !built.exists() {
                disk::rename(&place, &built)?;
            }
            Err(error)
        })
    })?;
    // The new layer has another id, so it inherits nothing even if this fails.
    if let Some(Ok(folder)) = deleted.map(DeletedLayer::retire) {
        call.warn("OLD_TEAM_KEPT", format_args!("the safe copies of the deleted layer are now in {folder}"));
    }
    Ok(kept)
}

fn layer_files(build_folder: &Path, plan: &NewLayer) -> Result<Draft> {
    let names = plan.lang.names();
    let documents = Documents::new(plan.lang, &plan.team);
    let mut draft = Draft::new(build_folder);
    documents.folders().iter().try_for_each(|folder| draft.make_folder(folder))?;
    let mut refresh = Refresh::new(plan.lang, plan.now);
    documents.all().iter().try_for_each(|document| refresh.document(&mut draft, document))?;
    for spec in &plan.specs {
        let (name, _) = plan.team.by_role(&spec.role_id).expect("every department was added");
        upgrade::append(&mut draft, &in_project(&names.of(name, names.role)), &spec.role_text)?;
    }
    refresh.derived(&mut draft, plan.lang, &plan.team, &Tasks::default())?;
    draft.write(&in_project(DISPATCH), json::render(&DispatchControl::default()))?;
    draft.write(&in_project(names.sessions), json::render(&plan.team))?;
    draft.write(&in_project(names.protocol), json::render(&plan.protocol))?;
    Ok(draft)
}

/// The overview, the progress file and the guide. After a crash they may be there already, as we wrote them.
fn outside_files(root: &Path, plan: &NewLayer) -> Result<(Draft, Vec<Kept>)> {
    let documents = Documents::new(plan.lang, &plan.team);
    let mut draft = Draft::new(root);
    if let FoundationSource::Minimal(foundation) = &plan.foundation_source {
        let overview = documents.overview(foundation).into_bytes();
        if draft.read(OVERVIEW)?.is_some_and(|found| found != overview) {
            let hint = format!("read it; if it will do, give --foundation-file {OVERVIEW} --allow-without-foundation");
            return Err(Error::new(Code::Conflict, format!("{OVERVIEW} exists, and is never replaced")).hint(hint));
        }
        draft.write(OVERVIEW, overview)?;
    }
    draft.seed(PROGRESS, documents.progress())?;
    // A copy in the layer's backup folder would create `docs/collaboration`, and the new layer could not move there.
    let mut refresh = Refresh::with_copies_in(format!("docs/{}", ids::operation_id("EDIT", plan.now, &random::hex(8))));
    refresh.guide(&mut draft, &documents, Some(plan.foundation_source.path()))?;
    Ok((draft, refresh.kept))
}
