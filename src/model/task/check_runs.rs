//! What a task's checks came to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::clock::Timestamp;
use crate::model::checks::ShellCommand;
use crate::model::json::{Extra, is_default};
use crate::model::{Action, Lang, text};

/// One run of a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckRun {
    pub name: String,
    pub command: String,
    /// Absent if a signal or the time-out ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timed_out: bool,
    pub duration_ms: u64,
    /// The fingerprint of the working tree when it began, or the id of the git tree that was checked out for it.
    pub tree: String,
    pub at: Timestamp,
    /// The ignored file that holds the end of its output, on the machine that ran it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(flatten)]
    pub extra: Extra,
}

impl CheckRun {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// Such as `tests failed with exit code 1 in 2.5 s`.
    pub fn describe(&self, lang: Lang) -> String {
        let name = &self.name;
        let seconds = format!("{:.1}", self.duration_ms as f64 / 1000.0);
        match self.exit_code {
            Some(0) => lang.pick(format!("{name} 通过，用时 {seconds} 秒"), format!("{name} passed in {seconds} s")),
            Some(code) => lang.pick(
                format!("{name} 未通过，退出码 {code}，用时 {seconds} 秒"),
                format!("{name} failed with exit code {code} in {seconds} s"),
            ),
            None if self.timed_out => {
                lang.pick(format!("{name} 在 {seconds} 秒后超时"), format!("{name} timed out after {seconds} s"))
            }
            None => {
                lang.pick(format!("{name} 在 {seconds} 秒后被信号终止"), format!("{name} was killed after {seconds} s"))
            }
        }
    }
}

impl Task {
    /// The run on record, if it is a pass of this very command on this very tree.
    pub fn pass_of(&self, name: &str, command: &ShellCommand, tree: &str) -> Option<&CheckRun> {
        let run = self.check_runs.iter().find(|run| run.name == name)?;
        (run.passed() && run.tree == tree && run.command == command.shown()).then_some(run)
    }

    pub(super) fn has_failed_check(&self) -> bool {
        self.check_runs.iter().any(|run| !run.passed() && self.checks.contains(&run.name))
            && self.since_last_move().iter().any(|entry| entry.is(Action::Check))
    }

    /// Whether its result can still change, so that checks can be attached and their runs kept.
    pub fn takes_checks(&self) -> bool {
        match &self.temporary_executor {
            Some(executor) => executor.is_undecided(),
            None => self.resolution.is_none() && !self.execution_state.is_finished(),
        }
    }

    /// Keeps the latest run of each of its checks.
    pub fn record_check_runs(&mut self, runs: &[CheckRun]) {
        let latest = |name: &String| runs.iter().chain(&self.check_runs).find(|run| run.name == *name).cloned();
        self.check_runs = self.checks.iter().filter_map(latest).collect();
    }

    /// A line for each of its checks, with the latest run.
    pub fn check_results(&self, lang: Lang) -> Vec<String> {
        let line = |name: &String| match self.check_runs.iter().find(|run| run.name == *name) {
            Some(run) => format!("{} ({}): {}", run.describe(lang), run.at, text::one_line(&run.command)),
            None => lang.pick(format!("{name} 尚未运行"), format!("{name} has not run")),
        };
        self.checks.iter().map(line).collect()
    }
}
