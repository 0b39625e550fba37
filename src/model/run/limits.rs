//! The limits of a run, as the user gives them and as they are in force.

use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;

// The flags of `run` and the table `[run.limits]` of the user's settings have the same names.
#[derive(Clone, Copy, Debug, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitChoice {
    /// Ask before going on after this many turns [default: 100]
    #[arg(long, value_name = "N")]
    pub max_turns: Option<NonZeroU32>,
    /// Start no turn once this much is spent. Turns that are under way finish, so they can overshoot it
    #[arg(long, value_name = "USD", allow_negative_numbers = true)]
    pub budget: Option<f64>,
    /// The same in tokens, for hosts that do not report their cost
    #[arg(long, value_name = "N")]
    pub budget_tokens: Option<NonZeroU64>,
    /// How many sessions work at once [default: 3]
    #[arg(long, value_name = "N")]
    pub at_once: Option<NonZeroU32>,
    /// Ask after this many turns on one task [default: 20]
    #[arg(long, value_name = "N")]
    pub max_task_turns: Option<NonZeroU32>,
    /// Ask after this many turns in a row that change no task and no file [default: 3]
    #[arg(long, value_name = "N")]
    pub max_idle_turns: Option<NonZeroU32>,
    /// Ask after a task has failed its audit this often [default: 2]
    #[arg(long, value_name = "N")]
    pub max_failed_audits: Option<NonZeroU32>,
    /// End a turn and ask once its host has been silent for this long [default: 600]
    #[arg(long, value_name = "SECONDS")]
    pub silence: Option<NonZeroU32>,
    /// End a turn that has taken this long, not counting its waits for you [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    pub max_turn_time: Option<NonZeroU32>,
    /// How often a host that fails is tried again before you are asked [default: 5]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Close a host that has been idle for this long; its session is resumed later [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub keep_alive: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub run_turns: u32,
    pub budget_usd: Option<f64>,
    pub budget_tokens: Option<u64>,
    pub at_once: u32,
    pub task_turns: u32,
    pub idle_turns: u32,
    pub failed_audits: u32,
    pub silence_seconds: u32,
    pub turn_seconds: u32,
    pub retries: u32,
    pub keep_alive_seconds: u32,
    /// The user's standing word that a session whose context is full is replaced.
    pub shifts_unasked: bool,
}

impl Limits {
    pub fn new(flags: LimitChoice, settings: LimitChoice, shifts_unasked: bool) -> Self {
        let pick = |part: fn(LimitChoice) -> Option<NonZeroU32>, default| {
            part(flags).or(part(settings)).map_or(default, NonZeroU32::get)
        };
        // A budget in the flags replaces one of either kind in the settings, which this host may be unable to measure.
        let budgets = if flags.budget.is_some() || flags.budget_tokens.is_some() { flags } else { settings };
        Self {
            run_turns: pick(|it| it.max_turns, 100),
            budget_usd: budgets.budget,
            budget_tokens: budgets.budget_tokens.map(NonZeroU64::get),
            at_once: pick(|it| it.at_once, 3),
            task_turns: pick(|it| it.max_task_turns, 20),
            idle_turns: pick(|it| it.max_idle_turns, 3),
            failed_audits: pick(|it| it.max_failed_audits, 2),
            silence_seconds: pick(|it| it.silence, 600),
            turn_seconds: pick(|it| it.max_turn_time, 3600),
            retries: flags.retries.or(settings.retries).unwrap_or(5),
            keep_alive_seconds: flags.keep_alive.or(settings.keep_alive).unwrap_or(60),
            shifts_unasked,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(LimitChoice::default(), LimitChoice::default(), false)
    }
}
