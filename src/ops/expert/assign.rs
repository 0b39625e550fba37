//! `expert use`: a department works as one or more experts, from copies that are pinned in the layer.

use super::pinned;
use crate::expert::files::FileSet;
use crate::expert::manifest::ExpertType;
use crate::expert::pin::Consent;
use crate::expert::{Package, library, visible};
use crate::model::lang::LOCKS;
use crate::model::rules::{Command, SessionCommand};
use crate::model::team::{PINNED_EXPERTS, PinnedExpert, Team};
use crate::ops::prelude::*;

#[derive(Debug, Args)]
pub struct Request {
    /// Installed names, folders or archives; NAME:AGENT is one member of a team. They replace the present experts
    #[arg(value_name = "NAME", required_unless_present = "none", conflicts_with = "none")]
    pub names: Vec<String>,
    /// The department that is to work as them
    #[arg(long, value_name = "D")]
    pub department: String,
    /// Stop using any expert
    #[arg(long)]
    pub none: bool,
    /// What the user said in agreeing to this
    #[arg(long, value_name = "TEXT", alias = "authorization-evidence")]
    pub evidence: Option<String>,
    /// The lead's session, as DEPARTMENT/THREAD [default: the session that the host names]
    #[arg(long)]
    pub actor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Assigned {
    pub department: String,
    /// The command that prints the department's prompt.
    #[serde(skip)]
    load: String,
    pub experts: Vec<PinnedExpert>,
    /// Pinned copies that somebody had edited, moved aside.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<String>,
    pub idempotent: bool,
}

pub fn assign(call: &Call, request: Request) -> Result<Assigned> {
    let evidence = evidence::line_or("--evidence", request.evidence.as_deref(), "")?;
    if evidence.is_empty() {
        return Err(Error::new(Code::NeedsUser, "--evidence is missing: which expert to trust is the user's decision")
            .hint("show the user what ")
            .and_command("expert audit reports, ask them, and give their words as --evidence"));
    }
    // Packages are read before the lock is taken: they can be large.
    let layer = call.layer()?;
    let chosen = request.names.iter().map(|given| choose(call, &layer, given)).collect::<Result<Vec<_>>>()?;
    let pins = chosen.iter().map(|(package, _)| pinned::pin(call, package)).collect::<Result<Vec<_>>>()?;

    let mut change = Change::begin(call)?;
    change.permit(Action::UseExperts, "--actor", request.actor.as_deref())?;
    let actor = change.by.author(&change.team);
    let (name, department) = change.team.find_active(&request.department)?;
    let name = name.to_owned();
    let load = pinned::command(department);
    let before = department.experts.clone();
    let at = change.now.stamp();
    let consent = Consent { actor: &actor, evidence: &evidence, at: at.as_str() };
    let mut experts: Vec<PinnedExpert> = Vec::new();
    for (pin, (_, agent)) in pins.iter().zip(&chosen) {
        let expert = pin.record(agent, layer.lang, &consent)?;
        if experts.iter().any(|earlier| earlier.label() == expert.label()) {
            return Err(Error::invalid(format!("{} is given twice", expert.label())));
        }
        experts.push(expert);
    }
    let identity = |experts: &[PinnedExpert]| experts.iter().map(|e| (e.folder(), e.agent.clone())).collect::<Vec<_>>();
    let is_retry = identity(&before) == identity(&experts);
    if !is_retry {
        // The digest only has to differ from the last one: a retry is known by the experts themselves.
        change.request = random::hex(12);
        change
            .apply(Command::Session(name.clone(), SessionCommand::UseExperts { experts: experts.clone(), evidence }))?;
    }

    // The copies come first and the record second, so that no record ever names a copy that is not there.
    let layer = change.layer.clone();
    let mut copies = PinnedCopies { layer: &layer, backups: Vec::new(), written: false };
    let saved = (pins.iter().zip(&experts).try_for_each(|(pin, expert)| copies.put(&pin.package.files, expert)))
        .and_then(|()| change.commit_records());
    // A write that reported failure may still have happened, so the team is read from the disk again.
    if let Err(error) = layer.team().and_then(|team| copies.sweep(&team)) {
        call.warn("EXPERT_PIN_LEFT", format_args!("{error} | the next expert use clears it away"));
    }
    saved.map_err(|error| error.hint("remove the cause, then run the same command again"))?;
    change.commit()?;
    for (package, _) in
        chosen.iter().filter(|(package, agent)| package.kind == ExpertType::Team && *agent == package.entry)
    {
        let note = "is a team, and this is only its lead; NAME:AGENT gives a department one of its members";
        call.warn("EXPERT_TEAM", format_args!("{} {note}", package.name));
    }
    let experts = if is_retry { before } else { experts };
    let idempotent = is_retry && !copies.written;
    Ok(Assigned { department: name, load, experts, backups: copies.backups, idempotent })
}

/// In a clone without the library, a package that the layer has pinned can still be given to another department.
fn choose(call: &Call, layer: &Layer, given: &str) -> Result<(Package, String)> {
    library::persona(&call.start, given).or_else(|error| {
        let (name, agent) = given.rsplit_once(':').map_or((given, None), |(name, agent)| (name, Some(agent)));
        let team = layer.team()?;
        let pinned = team.departments.values().flat_map(|entry| &entry.experts).find(|expert| expert.package == name);
        let (Some(expert), Err(_)) = (pinned, library::locate(&call.start, name)) else { return Err(error) };
        let package = Package::open(&layer.path_in_force(&expert.folder())?).map_err(|_| error)?;
        let agent = agent.unwrap_or(&package.entry).to_owned();
        Ok((package, agent))
    })
}

/// The layer's pinned copies, while its lock is held.
struct PinnedCopies<'a> {
    layer: &'a Layer,
    backups: Vec<String>,
    written: bool,
}

impl PinnedCopies<'_> {
    fn put(&mut self, files: &FileSet, expert: &PinnedExpert) -> Result<()> {
        let folder = expert.folder();
        if !self.is_intact(&folder) {
            let target = self.layer.path_for_writing(&folder)?;
            if target.exists() {
                self.set_aside(&folder)?;
            }
            self.written = true;
            files.publish(&self.scratch()?, &target)?;
        }
        // Where safe copies cannot be kept, saving the record says so.
        let _ = self.layer.keep_copies(&folder);
        Ok(())
    }

    /// Clears away the copies that no department uses.
    fn sweep(&mut self, team: &Team) -> Result<()> {
        let used: Vec<_> =
            team.departments.values().flat_map(|entry| &entry.experts).map(PinnedExpert::folder).collect();
        let all = self.layer.path(PINNED_EXPERTS)?;
        let scratch = self.scratch()?;
        for folder in self.layer.list(PINNED_EXPERTS)?.iter().map(|name| format!("{PINNED_EXPERTS}/{name}")) {
            let digest = folder.rsplit('-').next().unwrap_or_default();
            let is_ours = digest.len() == 12 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
            if !is_ours || used.contains(&folder) {
                continue;
            }
            self.layer.forget_copies(&folder)?;
            if self.is_intact(&folder) {
                disk::remove(&scratch)?;
                disk::rename(&self.layer.path(&folder)?, &scratch)?;
            } else if self.layer.path(&folder)?.exists() {
                self.set_aside(&folder)?;
            }
        }
        disk::remove(&scratch)?;
        disk::remove_if_empty(&all)
    }

    /// Whether a copy still has the digest with which its folder's name ends.
    fn is_intact(&self, folder: &str) -> bool {
        let files = self.layer.path(folder).ok().and_then(|path| FileSet::read_folder(&path).ok());
        files.and_then(|files| files.digest().ok()).is_some_and(|digest| folder.ends_with(&digest))
    }

    fn set_aside(&mut self, folder: &str) -> Result<()> {
        let backup = format!("{}/{folder}", self.layer.new_backup("EDIT")?);
        self.layer.forget_copies(folder)?;
        disk::rename(&self.layer.path(folder)?, &self.layer.path_for_writing(&backup)?)?;
        self.backups.push(in_project(&backup));
        Ok(())
    }

    /// A folder that git ignores and nothing reads, for a copy that is on its way in or out.
    fn scratch(&self) -> Result<std::path::PathBuf> {
        self.layer.path(&format!("{LOCKS}/expert-copy"))
    }
}

impl Outcome for Assigned {
    fn text(&self) -> String {
        let labels = visible::line(&text::list(self.experts.iter().map(PinnedExpert::label)));
        let first = receipt!("EXPERT_OK", self.department, if labels.is_empty() { "none" } else { &labels });
        let mut lines = vec![text::retried(first, self.idempotent)];
        for expert in &self.experts {
            let folder = in_project(&expert.folder());
            lines.push(visible::line(&format!("{} {} is pinned in {folder}", expert.title, expert.version)));
        }
        lines.extend(self.backups.iter().map(|backup| format!("an edited copy is kept in {}", visible::line(backup))));
        lines.push(if self.experts.is_empty() {
            "a session that has loaded an expert keeps it until it is told, or is replaced".to_owned()
        } else {
            format!("a running session takes it up with: {}", self.load)
        });
        lines.join("\n")
    }
}
