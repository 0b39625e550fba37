//! What every operation is given.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::error::{Code, Error, Result};
use crate::host::identity;
use crate::model::credentials::{self, REDACTED};
use crate::model::host::Host;
use crate::model::principal::{Caller, Principal};
use crate::model::sharing::Remote;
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
    /// Takes the place of git's remote, as in a simulation.
    pub remote: Option<Arc<dyn Remote + Send + Sync>>,
    /// Whether the caller is a shell. A server runs outside its caller's sandbox, so it runs no check.
    pub(super) may_run_commands: bool,
    /// The session id that each host has put in the environment.
    pub(super) hosts: Vec<(Host, String)>,
    /// Set from when the layer is opened until the command has seen to the inboxes and the roster.
    pub(super) derived_files_are_unchecked: Cell<bool>,
    warnings: RefCell<Vec<(String, String)>>,
}

impl Call {
    pub fn new(start: PathBuf, caller: Caller) -> Self {
        Self {
            start,
            caller,
            actor: None,
            remote: None,
            may_run_commands: false,
            hosts: Vec::new(),
            derived_files_are_unchecked: Cell::new(false),
            warnings: RefCell::default(),
        }
    }

    /// A call by whoever the process's environment names.
    pub fn from_environment(start: PathBuf) -> Self {
        let (caller, hosts) = identity::from_environment();
        Self { hosts, may_run_commands: true, ..Self::new(start, caller) }
    }

    /// Who is calling, as far as the surroundings tell.
    pub fn principal(&self, team: &Team, tasks: &Tasks) -> Result<Principal> {
        Ok(Principal::identify(team, tasks, &self.caller, "--actor", self.actor.as_deref())?)
    }

    /// Refuses a session under `run` a command that waits for work or starts a host, which the run does within its limits.
    pub(super) fn require_no_run(&self, command: &str) -> Result<()> {
        if !identity::is_supervised() {
            return Ok(());
        }
        Err(Error::new(
            Code::WrongActor,
            format!("{command} is not for a session under run, which gives every turn itself"),
        )
        .hint("end your turn when nothing is left to do; each department is told of its work"))
    }

    pub fn layer(&self) -> Result<Layer> {
        self.derived_files_are_unchecked.set(true);
        Layer::open(&self.start)
    }

    /// What a command may use of a text that it was given. The command line, MCP and [`super::long_text`] pass all
    /// their input through here first, so no operation, record or retry digest ever sees a credential.
    pub fn without_credentials<'a>(&self, given: &'a str) -> Cow<'a, str> {
        let text = credentials::redact(given);
        if matches!(text, Cow::Owned(_)) {
            let advice = "keep it in an environment variable or a vault, and name that instead";
            self.warn(
                "CREDENTIAL_REDACTED",
                format_args!("a key or token was not stored; {REDACTED} stands for it | {advice}"),
            );
        }
        text
    }

    /// The same for every text in a tool's arguments or a plan.
    pub fn remove_credentials(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.without_credentials(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove_credentials(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.remove_credentials(field)),
            _ => {}
        }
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

    pub fn drop_warnings(&self, unwanted: &[&str]) {
        self.warnings.borrow_mut().retain(|(token, _)| !unwanted.contains(&token.as_str()));
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take().iter().map(|(token, text)| format!("{token} | {text}")).collect()
    }
}
