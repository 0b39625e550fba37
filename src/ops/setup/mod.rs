//! `setup`: installing the skill, instructions, MCP entry and hook in a project, and taking them out again.

mod files;
mod pieces;

use std::path::{Path, PathBuf};

use self::files::{HostFiles, SetupChange};
use self::pieces::Piece;
use crate::env;
use crate::error::PROGRAM;
use crate::host::layout::Layout;
use crate::host::skill;
use crate::model::host::Host;
use crate::model::text::retried;
use crate::ops::prelude::*;
use crate::store::locate;

#[derive(Clone, Debug, Args)]
pub struct Request {
    /// The program that the agents run in
    #[arg(long)]
    pub host: Host,
    /// The language of the skill [default: the layer's, else the installed skill's, else zh]
    #[arg(long)]
    pub language: Option<Lang>,
    /// Show what would change, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Take our entries out again; the layer stays
    #[arg(long)]
    pub remove: bool,
}

#[derive(Debug, Serialize)]
pub struct SetUp {
    host: Host,
    remove: bool,
    dry_run: bool,
    changes: Vec<SetupChange>,
    /// What the host will ask the user. We grant none of it.
    approvals: &'static [&'static str],
}

impl SetUp {
    pub(super) fn changed_nothing(&self) -> bool {
        self.changes.is_empty()
    }

    pub(super) fn changed_files(self) -> impl Iterator<Item = String> {
        self.changes.into_iter().map(|change| change.path)
    }
}

impl Outcome for SetUp {
    fn text(&self) -> String {
        let token = match (self.dry_run, self.remove) {
            (true, _) => "SETUP_DRY_RUN",
            (false, true) => "SETUP_REMOVED",
            (false, false) => "SETUP_OK",
        };
        let receipt = receipt!(token, self.host, format_args!("changes={}", self.changes.len()));
        let mut lines = vec![retried(receipt, self.changes.is_empty())];
        lines.extend(self.changes.iter().map(SetupChange::line));
        if !self.approvals.is_empty() {
            let host = self.host.title();
            lines.push(format!("Nothing was approved for you. In a new session, {host} will ask you to:"));
            lines.extend(self.approvals.iter().map(|approval| format!("- {approval}")));
        }
        lines.join("\n")
    }
}

pub fn setup(call: &Call, request: Request) -> Result<SetUp> {
    let (root, layer_lang) = project(call)?;
    let layout = Layout::of(request.host).ok_or_else(|| {
        Error::flag("--host", format_args!("{} has no settings that setup knows", request.host))
            .hint("a session that this program starts needs no setup: ")
            .and_command("session launch --help")
    })?;
    let pieces = Piece::all(&root, layout);
    let mut files = HostFiles::open(&root, pieces.iter().map(|piece| piece.path.as_str()))?;

    let mut faults = Faults::default();
    if request.remove {
        let needed = needed_by_other_hosts(&root, layout);
        for piece in pieces.iter().filter(|piece| !needed.contains(&files::resolved(&root, &piece.path))) {
            faults.keep(piece.remove(&mut files));
        }
    } else {
        let lang = request.language.or(layer_lang).or_else(|| installed_language(&root, layout)).unwrap_or_default();
        for piece in &pieces {
            faults.keep(piece.install(&mut files, lang));
        }
        if which::which(PROGRAM).is_err() {
            call.warn("SETUP_NOT_ON_PATH", "the host will look for agent-team on PATH, where it is not; put it there");
        }
    }
    faults.finish()?;

    if !request.dry_run {
        files.apply()?;
    }
    let approvals = if request.remove { &[] } else { layout.approvals };
    Ok(SetUp {
        host: request.host,
        remove: request.remove,
        dry_run: request.dry_run,
        changes: files.changes,
        approvals,
    })
}

/// The folder that a host is started in, and the layer's language. There need not be a layer yet.
fn project(call: &Call) -> Result<(PathBuf, Option<Lang>)> {
    let start = disk::canonical(&call.start).map_err(|error| Error::io("enter", &call.start, error))?;
    let (root, lang) = match locate::project(&start) {
        Ok(place) => {
            let root = place.worktree.clone().unwrap_or_else(|| place.root.clone());
            (root, Layer::open_any_version(place).ok().map(|layer| layer.lang))
        }
        Err(_) => {
            let top = start.ancestors().find(|folder| folder.join(".git").exists());
            if let Some(top) = top.filter(|top| *top != start).map(Path::display) {
                let note = format!("this is for a host started in {}; the repository's top is {top}", start.display());
                call.warn("SETUP_IN_SUBFOLDER", note);
            }
            (start, None)
        }
    };
    refuse_home_folder(&root)?;
    Ok((root, lang))
}

pub(super) fn refuse_home_folder(root: &Path) -> Result<()> {
    if disk::canonical(env::expand_home("~")).is_ok_and(|home| home == root) {
        return Err(Error::new(Code::UnsafePath, "this is the home folder, whose settings apply to every project")
            .hint("run this inside the project, or give --project DIR"));
    }
    Ok(())
}

fn installed_language(root: &Path, layout: &Layout) -> Option<Lang> {
    let text = HostFiles::peek(root, &format!("{}/{}", layout.skill, skill::MAIN.name));
    skill::FRONT_MATTER.strip_from(&text).map(|(lang, _)| lang)
}

/// Hosts share files: several read `.mcp.json` or `AGENTS.md`, and people link one's instructions or skills to another's.
fn needed_by_other_hosts(root: &Path, leaving: &Layout) -> Vec<PathBuf> {
    let last_file = |layout: &Layout| files::resolved(root, layout.last_entry().0);
    let is_set_up = |layout: &&Layout| {
        let (path, entry) = layout.last_entry();
        let text = HostFiles::peek(root, path);
        // Hosts that share their hooks can only be set up and removed together.
        last_file(layout) != last_file(leaving) && entry.remove_from(&text).is_ok_and(|rest| rest != text)
    };
    let others = Host::ALL.into_iter().filter_map(Layout::of).filter(is_set_up);
    others.flat_map(|layout| Piece::all(root, layout)).map(|piece| files::resolved(root, &piece.path)).collect()
}
