//! `init`: the one command to begin. It proposes what `scaffold` and `setup` would be asked for, and then runs them.

mod proposal;

use std::path::Path;

pub use self::proposal::{Beginning, NewTeam, Proposal, propose};
use super::scaffold::{self, FoundationFlags, Scaffolded};
use super::setup::{self, SetUp};
use crate::model::foundation::SPEC;
use crate::model::host::Host;
use crate::model::team::Mode;
use crate::ops::prelude::*;
use crate::store::draft::Draft;

#[derive(Clone, Debug, Default, Args)]
pub struct Request {
    /// What the team is to achieve. It is written to docs/spec.md, and is needed only if that file is missing
    #[arg(long, value_name = "TEXT", conflicts_with = "foundation_file")]
    pub goal: Option<String>,
    /// A Markdown file that already describes the goal [default: docs/spec.md]
    #[arg(long, value_name = "FILE")]
    pub foundation_file: Option<String>,
    /// The language of the team's documents and of the board [default: that of the goal]
    #[arg(long)]
    pub language: Option<Lang>,
    /// The departments, as role ids with commas; `agent-team roles` lists them [default: lead,dev,test for software,
    /// or else lead,do,review]
    #[arg(long)]
    pub roles: Option<String>,
    /// An agent program to set up in this project. Repeatable [default: those on the PATH]
    #[arg(long = "host", value_name = "HOST")]
    pub hosts: Vec<Host>,
    /// Set up no agent program
    #[arg(long, conflicts_with = "hosts")]
    pub no_hosts: bool,
    /// Take the proposal without asking. For a team of an older version, that is its upgrade
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Debug, Serialize)]
pub struct Initialized {
    #[serde(flatten)]
    proposal: Proposal,
    /// What `scaffold` did, if there was anything to do.
    scaffold: Option<Scaffolded>,
    setup: Vec<SetUp>,
}

/// Does what was proposed.
pub fn apply(call: &Call, proposal: Proposal) -> Result<Initialized> {
    let scaffold = match &proposal.beginning {
        Beginning::New(team) => Some(create(call, &proposal, team)?),
        Beginning::Upgrade { .. } => Some(scaffold::scaffold(call, upgrade_request(&proposal.project, false))?),
        Beginning::Existing => None,
    };
    let setup = proposal.hosts.iter().map(|host| set_up(call, *host, false)).collect::<Result<_>>()?;
    Ok(Initialized { proposal, scaffold, setup })
}

fn create(call: &Call, proposal: &Proposal, team: &NewTeam) -> Result<Scaffolded> {
    let request = scaffold::Request {
        target: proposal.project.clone(),
        session_mode: Some(if proposal.hosts.is_empty() { Mode::Manual } else { Mode::Auto }),
        roles: Some(team.roles.clone()),
        language: Some(proposal.language),
        foundation: FoundationFlags {
            foundation_file: Some(team.foundation.clone()),
            allow_without_foundation: true,
            ..FoundationFlags::default()
        },
        ..scaffold::Request::default()
    };
    let mut goal = Draft::new(&proposal.project);
    if let Some(document) = &team.new_foundation {
        goal.seed(SPEC, document.clone())?;
    }
    // The goal stays even if the rest fails, so that nobody has to type it again.
    goal.apply()?;
    scaffold::scaffold(call, request)
}

fn upgrade_request(project: &Path, dry_run: bool) -> scaffold::Request {
    scaffold::Request { target: project.to_owned(), upgrade_collaboration: true, dry_run, ..Default::default() }
}

fn set_up(call: &Call, host: Host, dry_run: bool) -> Result<SetUp> {
    setup::setup(call, setup::Request { host, language: None, dry_run, remove: false })
}

impl Outcome for Initialized {
    fn text(&self) -> String {
        let Proposal { project, language: lang, hosts, .. } = &self.proposal;
        let names = hosts.iter().map(Host::to_string).collect::<Vec<_>>().join(",");
        let receipt = receipt!("INIT_OK", project.display(), format!("hosts={names}"));
        let is_retry = self.scaffold.is_none() && self.setup.iter().all(SetUp::changed_nothing);
        let mut lines = vec![text::retried(receipt, is_retry)];
        // An upgrade's receipt names its backup, and what the user has to see to.
        if let Some(upgraded @ Scaffolded::Upgraded(_)) = &self.scaffold {
            lines.push(upgraded.text());
        }
        lines.push(String::new());
        lines.push(if hosts.is_empty() {
            let known = text::list(Host::ALL.map(Host::title));
            lang.pick(
                format!("团队已建好，但它要靠以下任一智能体程序才能工作：{known}。"),
                format!("The team is made. To work, it needs one of these agent programs: {known}."),
            )
        } else {
            lang.pick("团队已就绪。", "The team is ready.").to_owned()
        });
        let steps = lang.pick(
            "告诉统筹部先做什么，再启动团队：\n    agent-team tell \"你想要什么\"",
            "Tell its lead what to do first, then start it:\n    agent-team tell \"what you want\"",
        );
        // Of several hosts, `run` chooses none by itself.
        let host = hosts.first().filter(|_| self.proposal.has_several_hosts).map(|host| format!(" --host {host}"));
        lines.push(format!("{steps}\n    agent-team run{}", host.unwrap_or_default()));
        lines.join("\n")
    }
}
