//! `expert install`, `update` and `remove`.

use std::path::Path;

use super::check::{self, NoteCount};
use super::{command, open_nearest, shown};
use crate::expert::card::TEAM_COST;
use crate::expert::install::{FolderChange, InstallFolder, Origin};
use crate::expert::manifest::{ExpertType, Manifest};
use crate::expert::{Package, audit, library, validate, visible};
use crate::model::paths;
use crate::ops::prelude::*;

#[derive(Debug, Args)]
pub struct Install {
    /// A folder, a .zip, a .tar.gz, or the name of an expert in another source
    pub package: String,
    /// Install and register it among WorkBuddy's own experts instead of in the library
    #[arg(long)]
    pub workbuddy: bool,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub name: String,
    pub version: String,
    pub kind: ExpertType,
    pub valid: bool,
    /// The version that was there before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,
    #[serde(flatten)]
    pub change: FolderChange,
    pub audit: Vec<NoteCount>,
}

fn destination(workbuddy: bool) -> Result<InstallFolder> {
    if workbuddy { InstallFolder::workbuddy() } else { InstallFolder::library() }
}

pub fn install(call: &Call, request: Install) -> Result<Installed> {
    let (package, found) = open_nearest(call, &request.package)?;
    put(&destination(request.workbuddy)?, &package, &found.source)
}

fn put(destination: &InstallFolder, package: &Package, source: &str) -> Result<Installed> {
    let audit = check::note_counts(&audit::audit_without_quotes(package, source)?);
    let before = destination.find(&package.name).and_then(|folder| Manifest::from_folder(&folder).ok()?);
    let change = destination.install(package)?;
    Ok(Installed {
        name: package.name.clone(),
        version: package.manifest.version(),
        kind: package.kind,
        valid: validate::is_valid(&validate::check(package)),
        replaced: if change.changed { before.map(|manifest| manifest.version()) } else { None },
        change,
        audit,
    })
}

fn kept_in(backup: &Path) -> String {
    format!("the former files are kept in {}", shown(backup))
}

impl Installed {
    fn lines(&self, token: &str) -> Vec<String> {
        let path = &self.change.path;
        let mut first =
            receipt!(token, visible::line(&self.name), visible::line(&self.version), self.kind, shown(path));
        if let Some(version) = &self.replaced {
            first = format!("{first} | replaced {}", text::field(&visible::line(version)));
        }
        let mut lines = vec![text::retried(first, !self.change.changed)];
        lines.extend(self.change.backups.iter().map(|backup| kept_in(backup)));
        lines.push(format!("audit: {}", check::summary(&self.audit)));
        lines.push(format!("before using it, read: {}", command("audit", path)));
        if !self.valid {
            lines.push(format!("it works, but could not be published: {}", command("validate", path)));
        }
        lines.extend((self.kind == ExpertType::Team).then(|| TEAM_COST.to_owned()));
        lines
    }
}

impl Outcome for Installed {
    fn text(&self) -> String {
        self.lines("EXPERT_INSTALLED").join("\n")
    }
}

#[derive(Debug, Args)]
pub struct UpdateExperts {
    /// Installed experts, each read again from the folder or archive that it came from
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    pub names: Vec<String>,
    /// Every expert that agent-team installed, in the library and in WorkBuddy
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Updated {
    pub updated: Vec<Installed>,
    pub current: Vec<String>,
    pub failed: Vec<UpdateFailure>,
}

#[derive(Debug, Serialize)]
pub struct UpdateFailure {
    pub name: String,
    pub message: String,
}

pub fn update(call: &Call, request: UpdateExperts) -> Result<Updated> {
    let mut wanted = Vec::new();
    for destination in [InstallFolder::library()?, InstallFolder::workbuddy()?] {
        // After a crash the package may be current already, while WorkBuddy's list is not.
        match destination.recover() {
            Ok(backups) => backups.iter().for_each(|backup| call.warn("EXPERT_BACKUP", kept_in(backup))),
            Err(error) => call.warn("EXPERT_UNSETTLED", error),
        }
        for folder in destination.folders()? {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if request.all || request.names.contains(&name) {
                wanted.extend(Origin::of(&folder).map(|origin| (destination.clone(), name, origin)));
            }
        }
    }
    if let Some(name) = request.names.iter().find(|name| wanted.iter().all(|(_, found, _)| found != *name)) {
        let message = format!("agent-team did not install {name:?}, so it knows no source to read again");
        return Err(Error::new(Code::NotFound, message).hint_command("expert list"));
    }
    let mut outcome = Updated::default();
    let is_single = !request.all && wanted.len() == 1;
    for (destination, name, origin) in wanted {
        match refresh(&destination, &name, &origin) {
            Ok(Some(installed)) => outcome.updated.push(installed),
            Ok(None) => outcome.current.push(name),
            Err(error) if is_single => return Err(error),
            Err(error) => outcome.failed.push(UpdateFailure { name, message: error.message }),
        }
    }
    Ok(outcome)
}

/// Installs a package again. `None` if its source has not changed, in which case edits to the installed copy stay.
fn refresh(destination: &InstallFolder, name: &str, origin: &Origin) -> Result<Option<Installed>> {
    let stale = |fault: &str| {
        Error::new(Code::NotFound, format!("{}, the source of {name}, {fault}", origin.source.display()))
            .hint_command("expert install PACKAGE, with the folder or archive that now holds it")
    };
    if !origin.source.exists() {
        return Err(stale("is gone"));
    }
    let package = Package::open(&origin.source)?;
    if package.name != name {
        return Err(stale(&format!("now holds {}", package.name)));
    }
    (package.files.digest()? != origin.digest).then(|| put(destination, &package, library::BY_PATH)).transpose()
}

impl Outcome for Updated {
    fn text(&self) -> String {
        let mut lines: Vec<_> = self.updated.iter().flat_map(|installed| installed.lines("EXPERT_UPDATED")).collect();
        lines.extend(self.current.iter().map(|name| receipt!("EXPERT_CURRENT", visible::line(name))));
        for UpdateFailure { name, message } in &self.failed {
            lines.push(receipt!("EXPERT_NOT_UPDATED", visible::line(name), visible::line(message)));
        }
        if lines.is_empty() {
            lines.push(receipt!("EXPERT_CURRENT", "nothing is installed"));
        }
        if !self.updated.is_empty() {
            lines.push("departments keep their pinned copy until agent-team expert use is run again".to_owned());
        }
        lines.join("\n")
    }

    fn exit_code(&self) -> u8 {
        u8::from(!self.failed.is_empty())
    }
}

#[derive(Debug, Args)]
pub struct Remove {
    /// An installed expert. Departments that use it keep their pinned copy
    pub name: String,
    /// Remove and unregister it among WorkBuddy's own experts instead of in the library
    #[arg(long)]
    pub workbuddy: bool,
}

#[derive(Debug, Serialize)]
pub struct Removed {
    pub name: String,
    #[serde(flatten)]
    pub change: FolderChange,
}

pub fn remove(_: &Call, Remove { name, workbuddy }: Remove) -> Result<Removed> {
    let holds_it = |folder: &InstallFolder| paths::is_file_name(&name) && folder.find(&name).is_some();
    let wanted = destination(workbuddy)?;
    let other = destination(!workbuddy)?;
    if holds_it(&wanted) {
        return Ok(Removed { change: wanted.remove(&name)?, name });
    }
    let error = Error::new(Code::NotFound, format!("{name:?} is not in {}", wanted.label()));
    if !holds_it(&other) {
        return Err(error.hint_command("expert list"));
    }
    let remove = format!("expert remove {}{}", text::shell_word(&name), if workbuddy { "" } else { " --workbuddy" });
    Err(error.hint(format!("it is in {}: ", other.label())).and_command(remove))
}

impl Outcome for Removed {
    fn text(&self) -> String {
        let first = receipt!("EXPERT_REMOVED", visible::line(&self.name), shown(&self.change.path));
        std::iter::once(first)
            .chain(self.change.backups.iter().map(|backup| kept_in(backup)))
            .collect::<Vec<_>>()
            .join("\n")
    }
}
