//! How a command or an MCP server learns which session it runs in.
//!
//! Most hosts put the session's id in a variable. Some do not, and some pick the id only after they have started. So a
//! host that we start gets [`VARIABLE`], which names a small file, and the id goes into that file once it is known.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::env;
use crate::model::host::Host;
use crate::model::principal::Caller;
use crate::store::disk;

pub const VARIABLE: &str = "AGENT_TEAM_SESSION_FILE";
/// It is set in a host that `run` has started.
pub const SUPERVISED: &str = "AGENT_TEAM_SUPERVISED";

/// What agent programs that give no session id set in their shells.
const MARKERS: [(&str, Option<Host>); 3] =
    [("OPENCODE", Some(Host::OpenCode)), ("GEMINI_CLI", Some(Host::Gemini)), ("CURSOR_AGENT", None)];

/// Further variables that belong to one session.
const OF_A_SESSION: [&str; 17] = [
    VARIABLE,
    SUPERVISED,
    env::ACTOR_VARIABLE,
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_SESSION_ID",
    "CODEBUDDY_CODE_MAX_TURNS",
    "CODEBUDDY_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "COPILOT_HOOK_DIR",
    "GEMINI_CLI_IN_SHELL",
    "GEMINI_SESSION_ID",
    "OPENCODE_PID",
    "QWEN_CODE_PROJECT_DIR",
];

/// Every variable by which a child process would take our caller's identity for its own.
pub fn variables() -> impl Iterator<Item = &'static str> {
    let session_ids = Host::ALL.into_iter().filter_map(Host::session_variable);
    session_ids.chain(MARKERS.map(|(name, _)| name)).chain(OF_A_SESSION)
}

/// A session that we started.
#[derive(Debug, Serialize, Deserialize)]
pub struct Driven {
    pub host: Host,
    pub thread: String,
}

impl Driven {
    /// The one that this process runs in, if any.
    pub fn current() -> Option<Self> {
        serde_json::from_slice(&disk::read_bytes(&env::path(VARIABLE)?, 1000).ok()??).ok()
    }
}

/// The file behind [`VARIABLE`]. It is removed when dropped, so what a session leaves running no longer speaks for it.
pub(super) struct SessionFile(NamedTempFile);

impl SessionFile {
    pub fn new() -> io::Result<Self> {
        NamedTempFile::with_prefix("agent-team-session-").map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn fill(&mut self, session: &Driven) -> io::Result<()> {
        self.0.write_all(&serde_json::to_vec(session)?)
    }
}

/// Whether `run` started the caller's host. That stays so for whatever a session leaves running.
pub fn is_supervised() -> bool {
    env::text(SUPERVISED).is_some()
}

/// Who the environment says is calling, and the host of each session id in it.
pub fn from_environment() -> (Caller, Vec<(Host, String)>) {
    let driven = Driven::current();
    let own_host = driven.as_ref().map(|driven| driven.host);
    let mut hosts = Vec::from_iter(driven.map(|driven| (driven.host, driven.thread)));
    let mut is_in_other_host = false;
    // A program that the user named may wrap any host, and so set that host's variables.
    if own_host != Some(Host::Acp) {
        hosts.extend(Host::ALL.into_iter().filter_map(|host| Some((host, env::text(host.session_variable()?)?))));
        let is_foreign = |host: Option<Host>| own_host.is_none() || host != own_host;
        is_in_other_host = MARKERS.into_iter().any(|(name, host)| is_foreign(host) && env::text(name).is_some());
    }
    let mut session_ids: Vec<_> = hosts.iter().map(|(_, id)| id.clone()).collect();
    session_ids.dedup();
    let actor = env::text(env::ACTOR_VARIABLE);
    (Caller { actor, session_ids, is_in_other_host, is_unattended: own_host.is_some() || is_supervised() }, hosts)
}
