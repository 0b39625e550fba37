//! `agent-team check …` and `task check`: the commands that `checks.toml` names, and the user's approval of them.

mod approve;
mod run;
mod setup;
mod shell;

pub use self::approve::*;
pub use self::run::*;
pub use self::setup::set_up;
