//! What every operation is given.

use std::cell::RefCell;
use std::path::PathBuf;

use crate::env;
use crate::error::Result;
use crate::model::host::{Host, OTHER_HOST_VARIABLES};
use crate::model::principal::{Caller, Principal};
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::model::text;
use crate::store::Layer;

/// One call from the command line, a hook, MCP or the board: from where, and by whom.
#[derive(Debug)]
pub struct Call {
    /// The folder from which the layer is looked for.
    pub start: PathBuf,
    pub caller: Caller,
    /// The `--actor` of a command group whose every command takes it.
    pub actor: Option<String>,
    /// The session id that each host has put in the environment.
    pub(super) hosts: Vec<(Host, String)>,
    warnings: RefCell<Vec<(String, String)>>,
}

impl Call {
    pub fn new(start: PathBuf, caller: Caller) -> Self {
        Self { start, caller, actor: None, hosts: Vec::new(), warnings: RefCell::default() }
    }

    /// A call by whoever the process's environment names.
    pub fn from_environment(start: PathBuf) -> Self {
        let hosts =
            Vec::from_iter(Host::ALL.into_iter().filter_map(|host| Some((host, env::text(host.session_variable())?))));
        let mut session_ids: Vec<_> = hosts.iter().map(|(_, id)| id.clone()).collect();
        session_ids.dedup();
        let is_in_other_host = OTHER_HOST_VARIABLES.into_iter().any(|name| env::text(name).is_some());
        Self {
            hosts,
            ..Self::new(start, Caller { actor: env::text(env::ACTOR_VARIABLE), session_ids, is_in_other_host })
        }
    }

    /// Who is calling, as far as the surroundings tell.
    pub fn principal(&self, team: &Team, tasks: &Tasks) -> Result<Principal> {
        Ok(Principal::identify(team, tasks, &self.caller, "--actor", self.actor.as_deref())?)
    }

    pub fn layer(&self) -> Result<Layer> {
        Layer::open(&self.start)
    }

    /// Notes something that the caller should know although the command goes on: `TOKEN | what`.
    pub fn warn(&self, token: &str, message: impl std::fmt::Display) {
        let warning = (token.to_owned(), text::one_line(&message.to_string()).into_owned());
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// The text of each warning so far that has this token.
    pub fn warnings_of(&self, wanted: &str) -> Vec<String> {
        self.warnings.borrow().iter().filter(|(token, _)| token == wanted).map(|(_, text)| text.clone()).collect()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take().iter().map(|(token, text)| format!("{token} | {text}")).collect()
    }
}
