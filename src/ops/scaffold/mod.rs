//! `scaffold`: creating a layer, changing its departments, and upgrading it.

mod create;
mod foundation;
mod receipt;
mod surroundings;
mod team;
mod upgrade;

use std::path::{Path, PathBuf};

pub use self::create::create;
pub use self::foundation::{FoundationFlags, read_foundation};
pub use self::receipt::Scaffolded;

use crate::env;
use crate::expert::files::FileSet;
use crate::model::lang::LAYER;
use crate::model::staffing;
use crate::model::team::Mode;
use crate::ops::prelude::*;
use crate::store::locate;

const DEFAULT_ROLES: &str = "lead,product,design,dev,test";

/// Exit codes. A broken flag or foundation is 2, as in every command; `store::draft` has those of a failed write.
mod exit {
    pub const TARGET: u8 = 1;
    pub const LAYER: u8 = crate::upgrade::UNUSABLE;
    pub const ROLES: u8 = 4;
    pub const SESSION_MODE: u8 = 5;
    pub const FROZEN: u8 = 5;
    pub const LOCKED: u8 = 7;
}

#[derive(Clone, Debug, Default, Args)]
pub struct Request {
    /// The project's folder
    #[arg(value_name = "DIR", default_value = ".")]
    pub target: PathBuf,
    /// Who creates the departments' sessions: an agent's tools, or the user. Needed to create a layer
    #[arg(long, value_name = "MODE")]
    pub session_mode: Option<Mode>,
    /// Role ids, separated by commas; `agent-team roles` lists them [default: lead,product,design,dev,test]
    #[arg(long)]
    pub roles: Option<String>,
    /// A role of your own; KIND is execution or audit. Repeatable, also with --add-roles
    #[arg(long, value_name = "ID:NAME:KIND:DUTY")]
    pub custom_role: Vec<String>,
    /// Make the departments from an expert team: a folder, an archive or an installed name. --roles adds others
    #[arg(long, value_name = "PACKAGE", conflicts_with_all = ["add_roles", "deactivate_roles", "upgrade_collaboration"])]
    pub from_expert: Option<String>,
    /// A member of that team who audits the others' work. Repeatable [default: add a review department]
    #[arg(long, value_name = "ID", requires = "from_expert")]
    pub audit_member: Vec<String>,
    /// What kind of project this is, in a few words
    #[arg(long, value_name = "TEXT")]
    pub profile: Option<String>,
    /// The language of the layer's documents and file names [default: zh]
    #[arg(long)]
    pub language: Option<Lang>,
    /// Pin all dates and weeks to an IANA zone such as Asia/Shanghai, also with --upgrade-collaboration
    #[arg(long, value_name = "ZONE")]
    pub timezone: Option<String>,
    #[command(flatten)]
    pub foundation: FoundationFlags,
    /// Add departments to the team, or reactivate them
    #[arg(long, value_name = "ROLES", num_args = 0..=1, default_missing_value = "", help_heading = EXISTING)]
    pub add_roles: Option<String>,
    /// Deactivate departments that have no session and no open task; nothing is deleted
    #[arg(long, value_name = "ROLES", help_heading = EXISTING)]
    pub deactivate_roles: Option<String>,
    /// What the user said in agreeing to the deactivation
    #[arg(long, value_name = "TEXT", help_heading = EXISTING)]
    pub deactivation_evidence: Option<String>,
    /// Bring an older layer to this version, or restore what a current one lacks
    #[arg(long, help_heading = EXISTING)]
    pub upgrade_collaboration: bool,
    /// Show what the upgrade would change, and write nothing
    #[arg(long, help_heading = EXISTING)]
    pub dry_run: bool,
}

const EXISTING: &str = "An existing layer";

pub fn scaffold(call: &Call, request: Request) -> Result<Scaffolded> {
    let folder = target(call, &request)?;
    check_flags(&request).map_err(|error| error.exit(exit::ROLES))?;
    if let Some(package) = &request.from_expert {
        return super::expert::staff::scaffold(call, &request, package);
    }
    if request.add_roles.is_none() && request.deactivate_roles.is_none() && !request.upgrade_collaboration {
        let specs = staffing::specs(request.roles.as_deref().unwrap_or(DEFAULT_ROLES), &request.custom_role);
        return create(call, &request, specs, &FileSet::default());
    }
    warn_of_creation_flags(call, &request);
    let root = project(&folder, &request).map_err(|error| Error { code: Code::NotFound, ..error }.exit(exit::LAYER))?;
    if let Some(roles) = &request.add_roles {
        let specs = staffing::specs(roles, &request.custom_role).map_err(|error| error.exit(exit::ROLES))?;
        team::add(call, &root, &specs).map(Scaffolded::TeamChanged)
    } else if request.upgrade_collaboration {
        let upgraded = upgrade::upgrade(call, &root, &request)?;
        surroundings::warn(call, &root);
        Ok(Scaffolded::Upgraded(Box::new(upgraded)))
    } else {
        team::deactivate(call, &root, &request).map(Scaffolded::TeamChanged)
    }
}

/// The project whose layer is meant. `.` is the one that the caller is in, as for every other command,
/// but a folder that was named must be a project itself.
fn project(folder: &Path, request: &Request) -> Result<PathBuf> {
    let place = locate::project(folder)?;
    if request.target != Path::new(".") && place.root != folder && place.worktree.as_deref() != Some(folder) {
        let above = text::shell_word(&place.root.to_string_lossy()).into_owned();
        return Err(Error::invalid(format!("there is no {LAYER} in {}", folder.display()))
            .hint(format!("if you mean the project above it, give {above}")));
    }
    disk::real_path(&place.root, LAYER)?;
    Ok(place.root)
}

fn warn_of_creation_flags(call: &Call, request: &Request) {
    let upgrading = request.upgrade_collaboration;
    let flags = [
        ("--session-mode", request.session_mode.is_some()),
        ("--roles", request.roles.is_some()),
        ("--profile", request.profile.is_some()),
        ("--language", request.language.is_some() && !upgrading),
        ("--timezone", request.timezone.is_some() && !upgrading),
        ("the foundation's flags", request.foundation != FoundationFlags::default()),
    ];
    let given = text::list(flags.into_iter().filter(|(_, given)| *given).map(|(flag, _)| flag));
    if !given.is_empty() {
        call.warn("FLAGS_IGNORED", format!("only a new layer takes {given}"));
    }
}

/// The project's folder, with links resolved.
fn target(call: &Call, request: &Request) -> Result<PathBuf> {
    let given = call.start.join(env::expand_home(&request.target));
    let refuse = |fault: String| Error::new(Code::NotFound, fault).exit(exit::TARGET);
    let root = disk::canonical(&given)
        .map_err(|error| refuse(format!("cannot enter {}: {error}", request.target.display())))?;
    if !root.is_dir() {
        return Err(refuse(format!("{} is not a folder", root.display())));
    }
    disk::real_path(&root, LAYER).map_err(|error| error.exit(exit::TARGET))?;
    if root.join("docs").is_file() {
        return Err(refuse(format!("{} is not a folder", root.join("docs").display())));
    }
    Ok(root)
}

fn check_flags(request: &Request) -> Result<()> {
    let modes = [request.add_roles.is_some(), request.deactivate_roles.is_some(), request.upgrade_collaboration];
    let fault = if modes.into_iter().filter(|given| *given).count() > 1 {
        "--add-roles, --deactivate-roles and --upgrade-collaboration exclude one another"
    } else if request.deactivate_roles.is_some() != request.deactivation_evidence.is_some() {
        "--deactivate-roles and --deactivation-evidence go together"
    } else if request.dry_run && !request.upgrade_collaboration {
        "--dry-run goes with --upgrade-collaboration"
    } else if !request.custom_role.is_empty() && (request.deactivate_roles.is_some() || request.upgrade_collaboration) {
        "--custom-role goes with a new layer or with --add-roles"
    } else {
        return Ok(());
    };
    Err(Error::new(Code::Usage, fault))
}
