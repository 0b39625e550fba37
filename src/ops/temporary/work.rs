//! Changing course: amending the brief, pausing and resuming, sending a delivery back, and giving up.

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::admission::{ManualArg, without_effects};
use super::integrate::close_stale_audits;
use super::job::{Edit, Job, TemporaryChanged, WithEvidence};
use super::rule;
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::model::evidence;
use crate::model::task::{Footprint, State};
use crate::model::temporary::{Judgement, Outsourced};
use crate::model::text::{self, receipt};
use crate::ops::Call;
use crate::ops::change::Change;
use crate::ops::task::TaskArg;
use crate::store::Depth;

/// Judges `footprint` afresh and saves what `decide` makes of the answer. Returns the judgement if it is "not now".
fn readmit(
    job: &mut Job,
    repo: &Repo,
    (footprint, manual): (&Footprint, &ManualArg),
    decide: impl FnOnce(&mut Outsourced, &mut Edit, Result<(), &Judgement>) -> Result<()>,
) -> Result<Option<Judgement>> {
    let (decision, checkout) = (manual.checked()?, repo.checkout(&footprint.write_paths)?);
    let mut refused = None;
    job.depth = Depth::All;
    job.update(|outsourced, edit| {
        let judgement = Judgement::of(outsourced.id(), footprint, edit.change.tasks(), &checkout);
        if outsourced.temp.admit(&judgement, decision.as_deref(), edit.at()) {
            return decide(outsourced, edit, Ok(()));
        }
        decide(outsourced, edit, Err(refused.insert(judgement)))
    })?;
    job.blocked = refused.as_ref().map(|judgement| vec![judgement.remedy().to_owned()]);
    Ok(refused)
}

fn blocked(token: &str, job: &Job, judgement: &Judgement) -> String {
    receipt!(token, job.id(), format!("admission:{}", judgement.verdict), judgement.describe())
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Amend {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// The whole new brief [default: as it is]
    #[arg(long, value_name = "TEXT", required_unless_present = "write_paths")]
    pub current_brief: Option<String>,
    /// The whole new list of write paths (repeatable) [default: the impact stays as it is]
    #[arg(long = "write-path", value_name = "PATH")]
    pub write_paths: Vec<String>,
    /// The whole new list of interfaces or formats that it changes (repeatable)
    #[arg(long = "shared-contract", value_name = "NAME", requires = "write_paths")]
    pub shared_contracts: Vec<String>,
    /// Only `none` is possible
    #[arg(long = "external-effect", value_name = "TEXT", requires = "write_paths")]
    pub external_effects: Vec<String>,
    /// Refuse unless the brief is at this revision
    #[arg(long, value_name = "N")]
    pub expected_brief_revision: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    pub manual: ManualArg,
}

pub fn amend(call: &Call, request: Amend) -> Result<TemporaryChanged> {
    let brief = request.current_brief.as_deref().map(|brief| text::long("--current-brief", brief)).transpose()?;
    let given = Footprint::from_flags(&request.write_paths, &request.shared_contracts, &request.external_effects);
    let given = Some(without_effects(given?)?).filter(|footprint| !footprint.write_paths.is_empty());
    Job::run(call, ("amend", &request), &request.task, |job| {
        let before = job.outsourced()?;
        // A paused task can be amended too, or one that an amendment blocked could never take it back.
        let paused = before.task.execution_state.is_paused();
        if !job.is_retry || paused {
            before.require_unsubmitted("amended")?;
            let repo = job.repo()?;
            job.workspace()?.require_owned(&repo)?;
            if !paused {
                before.require_confirmed()?;
                rule::require_unedited(job, &before)?;
            }
            let current = before.temp.brief_revision;
            if let Some(other) = request.expected_brief_revision.filter(|n| *n != current && !job.is_retry) {
                let message = format!("--expected-brief-revision is {other}, but the brief is at revision {current}");
                return Err(Error::new(Code::Conflict, message));
            }
            let brief = brief.unwrap_or_else(|| before.temp.current_brief.clone());
            let footprint = given.unwrap_or_else(|| before.temp.impact.footprint());
            readmit(job, &repo, (&footprint, &request.manual), |outsourced, edit, admitted| {
                if brief != outsourced.temp.current_brief || footprint != outsourced.temp.impact.footprint() {
                    edit.event.previous = outsourced.amend(brief, footprint.clone());
                    rule::reissue(outsourced, edit, None)?;
                }
                admitted.unwrap_or_else(|judgement| outsourced.hold(judgement));
                Ok(())
            })?;
        }
        let outsourced = job.outsourced()?;
        if job.is_retry || outsourced.temp.rule.digest != before.temp.rule.digest {
            rule::write(job, &outsourced, &before.temp.rule.digest)?;
        }
        let revision = format!("brief_revision:{}", outsourced.temp.brief_revision);
        let admission = format!("admission:{}", outsourced.temp.impact.admission);
        let receipt = receipt!("TEMP_AMEND_OK", job.id(), revision, admission, rule::field(&outsourced));
        Ok(match job.blocked {
            Some(_) => format!("{receipt} | {}", text::field(&outsourced.task.block_reason)),
            None => receipt,
        })
    })
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Paused {
    Blocked,
    WaitingInput,
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Pause {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// Whether something is in the way, or an answer is awaited
    #[arg(long, default_value = "blocked")]
    pub state: Paused,
    /// What is in the way, or what is awaited
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
}

pub fn pause(call: &Call, request: Pause) -> Result<TemporaryChanged> {
    let reason = text::line("--reason", &request.reason, 2000)?;
    let state = match request.state {
        Paused::Blocked => State::Blocked,
        Paused::WaitingInput => State::WaitingInput,
    };
    let task = |change: &mut Change| change.task(request.task.given());
    Job::run_even_if_frozen(call, ("pause", &request), task, |job| {
        job.step(&reason, |outsourced, _| {
            outsourced.require_working("paused").map(|()| outsourced.pause(state, &reason))
        })?;
        Ok(receipt!("TEMP_PAUSE_OK", job.id(), state))
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Restart {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: WithEvidence,
    #[command(flatten)]
    #[serde(flatten)]
    pub manual: ManualArg,
}

pub fn resume(call: &Call, request: Restart) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.given.evidence)?;
    Job::run(call, ("resume", &request), &request.given.task, |job| {
        if !job.is_retry {
            let before = job.outsourced()?;
            before.require_resumable()?;
            let (repo, footprint) = (job.repo()?, before.temp.impact.footprint());
            let refused = readmit(job, &repo, (&footprint, &request.manual), |outsourced, edit, admitted| {
                edit.event.text.clone_from(&evidence);
                match admitted {
                    Ok(()) => outsourced.resume(&evidence),
                    Err(judgement) => hold(outsourced, edit, judgement),
                }
                Ok(())
            })?;
            if let Some(judgement) = refused {
                return Ok(blocked("TEMP_RESUME_BLOCKED", job, &judgement));
            }
        }
        Ok(receipt!("TEMP_RESUME_OK", job.id(), job.outsourced()?.temp.temporary_session.state))
    })
}

/// The same command again is judged afresh. A finished task stays finished.
fn hold(outsourced: &mut Outsourced, edit: &mut Edit, judgement: &Judgement) {
    edit.unfinished("blocked");
    if !outsourced.task.execution_state.is_finished() {
        outsourced.hold(judgement);
    }
}

pub fn rework(call: &Call, request: Restart) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.given.evidence)?;
    Job::run(call, ("rework", &request), &request.given.task, |job| {
        let before = job.outsourced()?;
        if !job.is_retry {
            before.require_reworkable()?;
            let (repo, footprint) = (job.repo()?, before.temp.impact.footprint());
            job.workspace()?.require_owned(&repo)?;
            let refused = readmit(job, &repo, (&footprint, &request.manual), |outsourced, edit, admitted| {
                edit.event.text.clone_from(&evidence);
                if let Err(judgement) = admitted {
                    hold(outsourced, edit, judgement);
                    return Ok(());
                }
                close_stale_audits(edit, outsourced.id(), None)?;
                edit.event.previous = outsourced.rework(edit.at());
                rule::reissue(outsourced, edit, Some(&evidence))
            })?;
            if let Some(judgement) = refused {
                return Ok(blocked("TEMP_REWORK_BLOCKED", job, &judgement));
            }
        }
        let outsourced = job.outsourced()?;
        rule::write(job, &outsourced, &before.temp.rule.digest)?;
        let attempt = format!("attempt:{}", outsourced.temp.attempt);
        Ok(receipt!("TEMP_REWORK_OK", job.id(), attempt, rule::field(&outsourced)))
    })
}

pub fn abandon(call: &Call, request: WithEvidence) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.evidence)?;
    let task = |change: &mut Change| change.task(request.task.given());
    Job::run_even_if_frozen(call, ("abandon", &request), task, |job| {
        job.step(&evidence, |outsourced, edit| {
            outsourced.abandon(&evidence)?;
            close_stale_audits(edit, outsourced.id(), None)
        })?;
        Ok(receipt!("TEMP_ABANDONED", job.id()))
    })
}
