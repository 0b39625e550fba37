//! The flags of `run`.

use crate::model::run::limits::LimitChoice;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args)]
pub struct Request {
    /// The program for new sessions: claude, codex, codebuddy, opencode, qwen, gemini, copilot or acp. Repeat it as
    /// DEPT=HOST for single departments [default: your settings, then the team's own, then the only one on PATH]
    #[arg(long, value_name = "[DEPT=]HOST")]
    pub host: Vec<String>,
    /// A program that speaks the Agent Client Protocol, with its arguments. It is the host acp
    #[arg(long, value_name = "COMMAND")]
    pub acp: Option<String>,
    /// The model, as the host spells it [default: the host's]
    #[arg(long, value_name = "[DEPT=]MODEL")]
    pub model: Vec<String>,
    /// What a session may do unasked: ask (only what the host holds safe), edits, or host-settings [default: ask]
    #[arg(long, value_name = "[DEPT=]MODE")]
    pub permission_mode: Vec<String>,
    /// Drive only this department; it can be repeated [default: all]
    #[arg(long, value_name = "DEPT")]
    pub department: Vec<String>,
    /// Exit once nothing is left to do (0), or a limit holds what is left (4)
    #[arg(long)]
    pub until_idle: bool,
    /// Replace a session whose context is full, without asking you
    #[arg(long)]
    pub auto_shift: bool,
    /// Do not wait out a rate limit, or the pause after a failure, that an earlier run met
    #[arg(long)]
    pub retry_now: bool,
    /// The board's port on 127.0.0.1; 0 picks a free one [default: 7420, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: LimitChoice,
}
