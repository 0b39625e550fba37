//! Changing what a task asks for, and recording what the user said about it.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::arguments::{OnTask, ShownArg, existing_tasks, reviewers};
use super::limits;
use super::run::TaskChanged;
use crate::model::rules::TaskCommand;
use crate::model::task::{Amendment, Authorization};
use crate::ops::prelude::*;
use crate::ops::{check, long_text};

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Amend {
    /// Why it changes
    #[arg(long)]
    pub reason: String,
    /// The new title
    #[arg(long)]
    pub title: Option<String>,
    /// The new details
    #[arg(long)]
    pub details: Option<String>,
    /// Read the new details from this file, or from standard input if it is `-`
    #[arg(long, value_name = "PATH", conflicts_with = "details")]
    #[serde(skip)]
    pub details_file: Option<PathBuf>,
    /// What the user will now see when it is done
    #[arg(long)]
    pub acceptance_exit: Option<String>,
    /// Replaces all failure paths (one to three)
    #[arg(long = "failure-path", value_name = "TEXT")]
    pub failure_paths: Option<Vec<String>>,
    /// The new label for the part of the project
    #[arg(long)]
    pub node: Option<String>,
    /// What the user now has to confirm before the task is finished
    #[arg(long)]
    pub confirmation: Option<String>,
    /// Replaces all pointers (repeatable)
    #[arg(long = "pointer", value_name = "TEXT")]
    pub pointers: Option<Vec<String>>,
    /// 0 is the most urgent, 3 the least
    #[arg(long)]
    pub priority: Option<u8>,
    /// Replaces all dependencies (repeatable)
    #[arg(long, value_name = "TASK")]
    pub after: Option<Vec<String>>,
    /// Drops all dependencies
    #[arg(long, conflicts_with = "after")]
    #[serde(skip_deserializing)]
    pub no_after: bool,
    /// Replaces all the departments that audit each result (repeatable)
    #[arg(long, value_name = "DEPARTMENT")]
    pub review_by: Option<Vec<String>>,
    /// Replaces all checks (repeatable)
    #[arg(long = "check", value_name = "NAME")]
    #[serde(skip_deserializing)]
    pub checks: Option<Vec<String>>,
    /// Drops all checks
    #[arg(long, conflicts_with = "checks")]
    #[serde(skip_deserializing, skip_serializing_if = "std::ops::Not::not")]
    pub no_checks: bool,
    /// Moves a queued task to this department
    #[arg(long)]
    pub department: Option<String>,
    /// Where the user agreed to the new wording; without it, a confirmed task needs them again
    #[arg(long, alias = "evidence")]
    pub authorization_evidence: Option<String>,
    /// Refuse unless the task is at this revision
    #[arg(long, value_name = "N")]
    pub expected_revision: Option<u64>,
}

pub fn amend(call: &Call, mut request: OnTask<Amend>) -> Result<TaskChanged> {
    request.flags.details =
        long_text(call, "--details", request.flags.details.as_deref(), request.flags.details_file.take().as_deref())?;
    request.run(call, Action::Amend, |change, flags| {
        let mut faults = Faults::default();
        let reason = faults.take(text::line("--reason", &flags.reason, 1000));
        let amendment = amendment(change, flags, &mut faults);
        faults.finish().map(|()| TaskCommand::Amend { amendment, reason, revision: flags.expected_revision })
    })
}

fn amendment(change: &mut Change, given: &Amend, faults: &mut Faults) -> Amendment {
    let evidence = given.authorization_evidence.as_ref();
    let evidence = evidence.and_then(|words| faults.keep(evidence::line("--authorization-evidence", words)));
    let mut line = |flag: limits::LineLimit, value: &Option<String>| faults.keep(flag.check(value.as_ref()?));
    let wording = Amendment {
        title: line(limits::TITLE, &given.title),
        node: line(limits::NODE, &given.node),
        acceptance_exit: line(limits::ACCEPTANCE_EXIT, &given.acceptance_exit),
        confirmation: line(limits::CONFIRMATION, &given.confirmation),
        evidence,
        details: given.details.clone(),
        ..Amendment::default()
    };
    let after = given.after.as_deref().or(given.no_after.then_some(&[]));
    let checks = given.checks.as_deref().or(given.no_checks.then_some(&[]));
    Amendment {
        checks: checks.and_then(|names| faults.keep(check::known_names(&change.checks, names))),
        failure_paths: given.failure_paths.as_ref().and_then(|paths| faults.keep(limits::failure_paths(paths))),
        pointers: given.pointers.as_ref().and_then(|pointers| faults.keep(limits::pointers(pointers))),
        priority: faults.take(limits::priority(given.priority)),
        after: after.and_then(|after| faults.keep(existing_tasks(change, "--after", after))),
        review_by: given.review_by.as_ref().and_then(|names| faults.keep(reviewers(&change.team, names))),
        department: given.department.as_ref().and_then(|name| {
            let (name, entry) =
                faults.keep(change.team.find_active(name).map_err(|error| error.at_flag("--department")))?;
            Some((name.to_owned(), entry.tier()))
        }),
        ..wording
    }
}

#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct Authorize {
    /// What the user has to do, or did
    #[arg(long, value_parser = PossibleValuesParser::new(["user_required", "user_confirmed", "user_rejected"])
        .try_map(|word| <Authorization as clap::ValueEnum>::from_str(&word, false)))]
    pub state: Authorization,
    /// Where the user said so
    #[arg(long)]
    pub evidence: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub shown: ShownArg,
}

pub fn authorize(call: &Call, request: OnTask<Authorize>) -> Result<TaskChanged> {
    request.run(call, Action::Authorize, |_, flags| {
        if flags.state == Authorization::None {
            return Err(Error::flag("--state", "cannot be none: only the user lifts a need for their word"));
        }
        let evidence = evidence::line("--evidence", &flags.evidence)?;
        Ok(TaskCommand::Authorize { state: flags.state, evidence, shown: flags.shown.shown.clone() })
    })
}
