//! What every operation is given.

use std::cell::RefCell;
use std::path::PathBuf;

use crate::env;
use crate::error::Result;
use crate::model::host::Host;
use crate::model::team::Caller;
use crate::model::text;
use crate::store::Layer;

/// One call from the command line, a hook, MCP or the board: from where, and by whom.
#[derive(Debug)]
pub struct Call {
    /// The folder from which the layer is looked for.
    pub start: PathBuf,
    pub caller: Caller,
    warnings: RefCell<Vec<String>>,
}

impl Call {
    pub fn new(start: PathBuf, caller: Caller) -> Self {
        Self { start, caller, warnings: RefCell::default() }
    }

    /// A call by whoever the process's environment names.
    pub fn from_environment(start: PathBuf) -> Self {
        let mut session_ids: Vec<_> = Host::ALL.map(Host::session_variable).into_iter().filter_map(env::text).collect();
        session_ids.dedup();
        Self::new(start, Caller { actor: env::text(env::ACTOR_VARIABLE), session_ids })
    }

    pub fn layer(&self) -> Result<Layer> {
        Layer::open(&self.start)
    }

    /// Notes something that the caller should know although the command goes on: `TOKEN | what`.
    pub fn warn(&self, token: &str, message: impl std::fmt::Display) {
        let line = format!("{token} | {}", text::one_line(&message.to_string()));
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&line) {
            warnings.push(line);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}
