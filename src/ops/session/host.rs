//! What the commands that run a host have in common: their flags, and seeing one turn through.

use std::time::{Duration, Instant};

use crate::host::drive::{
    self, Answer, Event, Failure, Opening, Options, PermissionMode, Program, Session, Turn, TurnOutcome,
};
use crate::model::host::Host;
use crate::model::team::Team;
use crate::ops::expert;
use crate::ops::prelude::*;

// What every command that runs a host takes.
#[derive(Clone, Debug, Args)]
pub struct HostArgs {
    /// The program that the session runs in [default: the one on record]
    #[arg(long)]
    pub host: Option<Host>,
    /// How long the host may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
}

impl HostArgs {
    pub(super) fn limit(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}

pub(super) fn required(host: Option<Host>) -> Result<Host> {
    host.ok_or_else(|| Error::invalid("--host is needed, because no host is on record for this session"))
}

// What every command that gives a session a turn takes.
#[derive(Clone, Debug, Args)]
pub struct TurnArgs {
    #[command(flatten)]
    pub common: HostArgs,
    /// A program that speaks the Agent Client Protocol, with its arguments. It implies --host acp
    #[arg(long, value_name = "COMMAND")]
    pub acp: Option<String>,
    /// The model, as the host spells it [default: the host's]
    #[arg(long)]
    pub model: Option<String>,
    /// What the session may do besides calling our MCP tools. Whatever would need asking is denied
    #[arg(long, value_name = "MODE", default_value_t = PermissionMode::HostSettings)]
    pub permission_mode: PermissionMode,
}

impl TurnArgs {
    /// The host that the flags name.
    pub(super) fn host(&self) -> Result<Option<Host>> {
        match (&self.acp, self.common.host) {
            (None, host) => Ok(host),
            (Some(_), None | Some(Host::Acp)) => Ok(Some(Host::Acp)),
            (Some(_), Some(host)) => Err(Error::flag("--acp", format_args!("cannot go with --host {host}"))),
        }
    }

    pub(super) fn program(&self, layer: &Layer, host: Option<Host>) -> Result<Program> {
        Program::new(required(host)?, self.acp.as_deref(), layer.root())
    }

    pub(super) fn options(&self, program: Program, opening: Opening) -> Options {
        Options { model: self.model.clone(), mode: self.permission_mode, ..Options::new(program, opening) }
    }
}

/// The title under which a host lists the session.
pub fn new_session_name(layer: &Layer, holder: &str) -> String {
    let project = layer.root().file_name().unwrap_or_default().to_string_lossy();
    text::one_line(&format!("{holder} · {project}")).into_owned()
}

/// `options` with the persona and the limit on steps of the department's experts, if it has any.
pub fn with_experts(call: &Call, layer: &Layer, team: &Team, department: &str, options: Options) -> Result<Options> {
    let Some(persona) = expert::pinned::persona(call, layer, team, department)? else { return Ok(options) };
    Ok(Options { persona: Some(persona.prompt), max_turns: Some(persona.max_turns), ..options })
}

/// Opens a session, gives it one turn and closes it. Nobody is there to allow anything, so each
/// request is denied. `watch` sees each event first, and returns a new time limit if it wants one; if it fails, the host
/// is stopped. `Ok(Err(_))` is the host's failure.
pub(super) fn one_turn(
    options: Options,
    prompt: &str,
    mut limit: Duration,
    mut watch: impl FnMut(&Event) -> Result<Option<Duration>>,
) -> Result<Result<Turn, Failure>> {
    let mut session = match Session::start(options) {
        Ok(session) => session,
        Err(failure) => return Ok(Err(failure)),
    };
    let remote = session.remote();
    let mut since = Instant::now();
    while let Some(left) = limit.checked_sub(since.elapsed())
        && let Some(event) = session.next_event(left)
    {
        if let Some(longer) = watch(&event)? {
            limit = longer;
            since = Instant::now();
        }
        match event {
            Event::Opened(_) => remote.prompt(prompt),
            Event::Permission(request) => remote.answer(request.id, Answer::No),
            Event::Closed(Some(failure)) => return Ok(Err(failure)),
            Event::TurnEnded(turn) => match turn.outcome {
                TurnOutcome::Failed(failure) => return Ok(Err(failure)),
                // Some hosts end a turn as cancelled when a request is denied.
                TurnOutcome::Finished | TurnOutcome::Cancelled => return Ok(Ok(turn)),
            },
            _ => {}
        }
    }
    Ok(Err(drive::timed_out(limit)))
}
