//! The project's checks, as `checks.toml` names them, and what the user has approved of that file.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::lang::{CHECKS, LAYER, in_project};
use super::team::Team;
use super::{Lang, TaskId, credentials, ids, paths, text};
use crate::clock::Timestamp;
use crate::error::{Code, Error, Faults, Result};

/// The name under which the user approves `[workspace]`.
pub const SETUP: &str = "setup";
/// The name under which the user approves `retest = "checks"`.
pub const RETEST: &str = "retest";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const COMMAND_LIMIT: usize = 2000;
const NAME_LIMIT: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct ProjectChecks {
    pub checks: BTreeMap<String, CheckDefinition>,
    pub workspace: WorkspaceSetup,
    /// Whether the file says that checks may stand in for a second audit.
    pub retests_by_checks: bool,
    /// The user's approvals by name. One for other wording than the file's has lapsed.
    pub approvals: BTreeMap<String, Approval>,
    /// Why the file cannot be read. Nothing is then defined.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand {
    pub text: String,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckDefinition {
    pub command: ShellCommand,
    /// The departments, by name or role id, whose new tasks get it.
    pub default_for: Vec<String>,
}

/// What makes a fresh checkout ready for work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkspaceSetup {
    pub command: Option<ShellCommand>,
    /// Ignored files and folders of the main checkout.
    pub copy: Vec<String>,
}

/// Something in the file that counts only once the user has approved it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Approvable {
    pub name: String,
    /// All that the approval covers. For a check it is the command.
    pub wording: String,
    /// Binds an approval to this wording.
    pub guard: String,
    pub approved: bool,
}

/// A file in the user's own folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    /// Of the name and the wording, which may hold a credential.
    pub sha256: String,
    pub approved_at: Timestamp,
    /// Where the user gave it: `terminal`, `board` or `tunnel`.
    #[serde(default)]
    pub via: String,
    /// The tasks in hand that lacked only this approval, each with its revision then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub freed: Vec<(TaskId, u64)>,
}

impl ShellCommand {
    /// The command as records and output give it.
    pub fn shown(&self) -> String {
        credentials::redact(&self.text).into_owned()
    }
}

impl ProjectChecks {
    pub fn require_readable(&self) -> Result<()> {
        let Some(fault) = &self.fault else { return Ok(()) };
        Err(Error::new(Code::Damaged, format!("{}: {fault}", in_project(CHECKS)))
            .hint("correct that file, then: ")
            .and_command("check list"))
    }

    pub fn find(&self, name: &str) -> Result<&CheckDefinition> {
        self.require_readable()?;
        self.checks.get(name).ok_or_else(|| no_such_name(name, self.checks.keys()))
    }

    /// Adds the checks that a department's tasks get unasked.
    pub fn add_defaults(&self, names: &mut Vec<String>, team: &Team, department: &str) {
        let is_meant = |given: &String| team.find(given).is_ok_and(|(name, _)| name == department);
        for (name, check) in &self.checks {
            if check.default_for.iter().any(is_meant) && !names.contains(name) {
                names.push(name.clone());
            }
        }
    }

    /// A line for each `default_for` that names no department, and so attaches its check to nothing.
    pub fn unknown_departments(&self, team: &Team) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, check) in &self.checks {
            for given in check.default_for.iter().filter(|given| team.find(given).is_err()) {
                lines.push(format!(
                    "{}: default_for of {name} has {given:?}, which is no department",
                    in_project(CHECKS)
                ));
            }
        }
        lines
    }

    fn wordings(&self) -> Vec<(&str, String)> {
        let mut all: Vec<_> = self.checks.iter().map(|(name, it)| (name.as_str(), it.command.text.clone())).collect();
        let WorkspaceSetup { command, copy } = &self.workspace;
        let mut lines = Vec::new();
        if !copy.is_empty() {
            lines.push(format!("copy = {}", serde_json::json!(copy)));
        }
        if let Some(command) = command {
            lines.push(format!("setup = {}", command.text));
        }
        if !lines.is_empty() {
            all.push((SETUP, lines.join("\n")));
        }
        if self.retests_by_checks {
            all.push((RETEST, "retest = \"checks\"".to_owned()));
        }
        all
    }

    pub fn approvables(&self) -> Vec<Approvable> {
        let describe = |(name, wording): (&str, String)| {
            let sha256 = ids::sha256(format!("{name}\n{wording}"));
            Approvable {
                name: name.to_owned(),
                wording: credentials::redact(&wording).into_owned(),
                approved: self.approvals.get(name).is_some_and(|approval| approval.sha256 == sha256),
                guard: sha256,
            }
        };
        self.wordings().into_iter().map(describe).collect()
    }

    pub fn approvable(&self, name: &str) -> Result<Approvable> {
        self.require_readable()?;
        let all = self.approvables();
        let found = all.iter().find(|it| it.name == name).cloned();
        found.ok_or_else(|| no_such_name(name, all.iter().map(|it| &it.name)))
    }

    /// Those of these names that the file has and the user has not approved.
    pub fn unapproved(&self, names: &[impl AsRef<str>]) -> Vec<String> {
        let is_named = |it: &Approvable| names.iter().any(|name| name.as_ref() == it.name);
        self.approvables().into_iter().filter(|it| !it.approved && is_named(it)).map(|it| it.name).collect()
    }

    pub fn may_retest(&self) -> bool {
        self.retests_by_checks && self.unapproved(&[RETEST]).is_empty()
    }

    /// Whether the task has stood still since the user gave the last approval that it lacked.
    pub fn has_freed(&self, id: TaskId, revision: u64) -> bool {
        self.approvals.values().any(|approval| approval.freed.contains(&(id, revision)))
    }
}

impl Approvable {
    /// How much of the guard a printed command holds.
    const SHORT_GUARD: usize = 16;

    pub fn short_guard(&self) -> &str {
        &self.guard[..Self::SHORT_GUARD]
    }

    pub fn has_guard(&self, shown: &str) -> bool {
        shown.len() >= Self::SHORT_GUARD && self.guard.starts_with(shown)
    }

    /// What the user would be agreeing to.
    pub fn meaning(&self, lang: Lang) -> &'static str {
        match self.name.as_str() {
            SETUP => lang.pick("这样准备每个新的外包工作区", "prepare each new outsourcing workspace like this"),
            RETEST => lang.pick(
                "无冲突的合并通过检查后不再重新审核",
                "skip the second audit of a clean merge that passes its checks",
            ),
            _ => lang.pick("允许各会话运行这条命令", "let sessions run this command"),
        }
    }
}

fn no_such_name<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let known = text::list(known);
    let rest = if known.is_empty() { String::new() } else { format!(", only {known}") };
    Error::new(Code::NotFound, format!("{} has no check {name:?}{rest}", in_project(CHECKS)))
        .hint("a check is a table [checks.NAME] with run = \"COMMAND\" in that file; see ")
        .and_command("check list")
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) && name.chars().count() <= NAME_LIMIT
}

// The file as it is written. An unknown key is refused, because a misspelt one would silently check less.

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileAsWritten {
    retest: Option<Retest>,
    #[serde(default)]
    checks: BTreeMap<String, CheckAsWritten>,
    #[serde(default)]
    workspace: WorkspaceAsWritten,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Retest {
    Audit,
    Checks,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with run = \"COMMAND\"")]
struct CheckAsWritten {
    run: String,
    timeout: Option<Timeout>,
    #[serde(default)]
    default_for: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with setup or copy")]
struct WorkspaceAsWritten {
    setup: Option<String>,
    timeout: Option<Timeout>,
    #[serde(default)]
    copy: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a timeout is a whole number of seconds, or text such as \"90s\", \"10m\" or \"1h\"")]
enum Timeout {
    Seconds(u64),
    WithUnit(String),
}

impl ProjectChecks {
    pub fn parse(text: &str) -> Result<Self> {
        let file: FileAsWritten = toml_edit::de::from_str(text).map_err(|error| {
            let line = error.span().map(|span| text[..text.floor_char_boundary(span.start)].matches('\n').count() + 1);
            let mut message = credentials::redact(error.message().trim()).into_owned();
            if message.contains("field `retest`") {
                message = "retest belongs at the top of the file, above every [table]".to_owned();
            }
            Error::invalid(line.map(|line| format!("line {line}: ")).unwrap_or_default() + &message)
        })?;
        let mut faults = Faults::default();
        let mut checks = BTreeMap::new();
        for (name, check) in file.checks {
            faults.require(
                is_valid_name(&name),
                format_args!("the name {name:?} must be at most {NAME_LIMIT} letters, digits, - or _"),
            );
            faults.require(name != SETUP && name != RETEST, format_args!("the name {name} is reserved"));
            if let Some(command) = faults.keep(command(&format!("[checks.{name}]"), &check.run, check.timeout)) {
                checks.insert(name, CheckDefinition { command, default_for: check.default_for });
            }
        }
        let WorkspaceAsWritten { setup, timeout, copy } = file.workspace;
        let workspace = WorkspaceSetup {
            command: setup.and_then(|setup| faults.keep(command("[workspace]", &setup, timeout))),
            copy: faults.each(&copy, |path| path_to_copy(path).map_err(|error| error.at("copy in [workspace]"))),
        };
        faults.finish()?;
        Ok(Self { checks, workspace, retests_by_checks: file.retest == Some(Retest::Checks), ..Self::default() })
    }
}

fn command(table: &str, run: &str, timeout: Option<Timeout>) -> Result<ShellCommand> {
    let text = run.replace("\r\n", "\n").trim().to_owned();
    let mut faults = Faults::default();
    faults.require(!text.is_empty(), format_args!("the command of {table} is blank"));
    faults.require(
        text.chars().count() <= COMMAND_LIMIT,
        format_args!("the command of {table} is longer than {COMMAND_LIMIT} characters; put it in a script"),
    );
    // The user must be able to read what they approve.
    faults.require(
        text::printable(&text) == text && !text.contains(text::changes_direction),
        format_args!("the command of {table} holds a control character"),
    );
    let timeout = timeout.map_or(Some(DEFAULT_TIMEOUT), duration).filter(|it| !it.is_zero() && *it <= LONGEST_TIMEOUT);
    faults.require(
        timeout.is_some(),
        format_args!("the timeout of {table} must be from 1 second to 24 hours, as in 90, \"90s\", \"10m\" or \"1h\""),
    );
    faults.finish().map(|()| ShellCommand { text, timeout: timeout.unwrap_or_default() })
}

fn duration(given: Timeout) -> Option<Duration> {
    let text = match given {
        Timeout::Seconds(seconds) => return Some(Duration::from_secs(seconds)),
        Timeout::WithUnit(text) => text.trim().to_lowercase(),
    };
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let seconds_each = match unit.trim() {
        "" | "s" | "sec" | "second" | "seconds" => 1,
        "m" | "min" | "minute" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        _ => return None,
    };
    Some(Duration::from_secs(number.parse::<u64>().ok()?.checked_mul(seconds_each)?))
}

fn path_to_copy(given: &str) -> Result<String> {
    let path = paths::relative(&text::line("a path", given, paths::LIMIT)?)?;
    let fault = match [".git", paths::PRIVATE, LAYER].into_iter().find(|reserved| paths::overlap(&path, reserved)) {
        Some(reserved) => format!("would take in {reserved}, which is reserved"),
        None if path.contains(['*', '?']) => "looks like a pattern; name a file or a folder".to_owned(),
        None => return Ok(path),
    };
    Err(Error::invalid(format!("{path:?} {fault}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_in_seconds_unless_it_has_a_unit() {
        for (line, seconds) in [("", 600), ("timeout = 90", 90), ("timeout = '2m'", 120), ("timeout = '1 hour'", 3600)]
        {
            let checks = ProjectChecks::parse(&format!("[checks.tests]\nrun = 'true'\n{line}")).unwrap();
            assert_eq!(checks.checks["tests"].command.timeout.as_secs(), seconds);
        }
    }

    #[test]
    fn each_fault_of_the_file_is_named() {
        let cases = [
            ("[checks.tests]\nrn = 'true'", "line 2: unknown field `rn`"),
            ("[checks]\ntests = 'true'", "expected a table with run"),
            ("[checks.tests]\nrun = 'true'\nretest = 'checks'", "line 3: retest belongs at the top"),
            ("[checks.tests]\nrun = ' '\ntimeout = 0", "is blank; the timeout of [checks.tests]"),
            ("[checks.tests]\nrun = 'true'\ntimeout = -1", "whole number of seconds"),
            ("[checks.tests]\nrun = \"true\\u001b[2K\"", "control character"),
            ("[checks.'../x']\nrun = 'true'", "letters, digits"),
            ("[checks.setup]\nrun = 'true'", "reserved"),
            ("[workspace]\ncopy = ['../secret']", "must not hold \"..\""),
            ("[workspace]\ncopy = ['.env*']", "pattern"),
        ];
        for (text, fault) in cases {
            let message = ProjectChecks::parse(text).unwrap_err().message;
            assert!(message.contains(fault), "{text}: {message}");
        }
    }
}
