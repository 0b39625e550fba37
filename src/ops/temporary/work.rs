//! Changing course: amending the brief, pausing and resuming, sending a delivery back, and giving up.

use clap::ValueEnum;

use super::admission::{ManualArg, without_effects};
use super::job::{EvidenceArg, ForTask, NoteArg, OutsourcingJob, TemporaryChanged};
use super::rule;
use crate::model::rules::OutsourcingCommand;
use crate::model::task::{Footprint, State};
use crate::ops::prelude::*;

/// The receipt of a step that admission has put off, if it has.
fn postponed(token: &str, job: &OutsourcingJob) -> Option<String> {
    job.postponed.as_ref().map(|it| receipt!(token, job.id(), format!("admission:{}", it.verdict), it.describe()))
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Amend {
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

pub fn amend(call: &Call, request: ForTask<Amend>) -> Result<TemporaryChanged> {
    let flags = &request.flags;
    let brief = flags.current_brief.as_deref().map(|brief| text::long("--current-brief", brief)).transpose()?;
    let given = Footprint::from_flags(&flags.write_paths, &flags.shared_contracts, &flags.external_effects);
    let given = Some(without_effects(given?)?).filter(|footprint| !footprint.write_paths.is_empty());
    OutsourcingJob::run(call, Action::AmendOutsourced, &request, |job| {
        let before = job.outsourced()?;
        // A paused task can be amended too, or one that an amendment blocked could never take it back.
        let paused = before.task.execution_state.is_paused();
        if !job.is_retry || paused {
            before.require_unsubmitted(Action::AmendOutsourced)?;
            let repo = job.repo()?;
            job.workspace()?.require_owned(&repo)?;
            if !paused {
                before.require_confirmed()?;
                rule::require_unedited(job, &before)?;
            }
            let current = before.temp.brief_revision;
            if let Some(other) = flags.expected_brief_revision.filter(|n| *n != current && !job.is_retry) {
                let message = format!("--expected-brief-revision is {other}, but the brief is at revision {current}");
                return Err(Error::new(Code::Conflict, message));
            }
            let brief = brief.unwrap_or_else(|| before.temp.current_brief.clone());
            let footprint = given.unwrap_or_else(|| before.temp.impact.footprint());
            let mut amended = before.clone();
            amended.amend(brief.clone(), footprint.clone());
            let rule_digest = rule::digest(job, &amended)?;
            let admission = flags.manual.facts(job, &repo, &footprint.write_paths)?;
            job.apply(OutsourcingCommand::Amend { brief, footprint, rule_digest, admission })?;
        }
        let outsourced = job.outsourced()?;
        if job.is_retry || outsourced.temp.rule.digest != before.temp.rule.digest {
            rule::write(job, &outsourced, &before.temp.rule.digest)?;
        }
        let revision = format!("brief_revision:{}", outsourced.temp.brief_revision);
        let admission = format!("admission:{}", outsourced.temp.impact.admission);
        let receipt = receipt!("TEMP_AMEND_OK", job.id(), revision, admission, rule::field(&outsourced));
        Ok(match job.postponed {
            Some(_) => format!("{receipt} | {}", text::field(&outsourced.task.block_reason)),
            None => receipt,
        })
    })
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum PausedState {
    Blocked,
    WaitingInput,
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Pause {
    /// Whether something is in the way, or an answer is awaited
    #[arg(long, default_value = "blocked")]
    pub state: PausedState,
    /// What is in the way, or what is awaited
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
}

pub fn pause(call: &Call, request: ForTask<Pause>) -> Result<TemporaryChanged> {
    let reason = text::line("--reason", &request.flags.reason, 2000)?;
    let state = match request.flags.state {
        PausedState::Blocked => State::Blocked,
        PausedState::WaitingInput => State::WaitingInput,
    };
    OutsourcingJob::run(call, Action::PauseOutsourced, &request, |job| {
        job.apply(OutsourcingCommand::Pause { state, reason })?;
        Ok(receipt!("TEMP_PAUSE_OK", job.id(), state))
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: NoteArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub manual: ManualArg,
}

pub fn resume(call: &Call, request: ForTask<Resume>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::ResumeOutsourced, &request, |job| {
        let evidence = request.flags.given.or(job.layer.lang.pick("继续工作", "the work goes on"))?;
        if !job.is_retry {
            let before = job.outsourced()?;
            before.require_resumable()?;
            let repo = job.repo()?;
            let admission = request.flags.manual.facts(job, &repo, &before.temp.impact.write_paths)?;
            job.apply(OutsourcingCommand::Resume { evidence, admission })?;
        }
        let session = job.outsourced()?.temp.temporary_session.state;
        Ok(postponed("TEMP_RESUME_BLOCKED", job).unwrap_or_else(|| receipt!("TEMP_RESUME_OK", job.id(), session)))
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Rework {
    #[command(flatten)]
    #[serde(flatten)]
    pub given: EvidenceArg,
    #[command(flatten)]
    #[serde(flatten)]
    pub manual: ManualArg,
}

pub fn rework(call: &Call, request: ForTask<Rework>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.given.evidence)?;
    OutsourcingJob::run(call, Action::ReworkOutsourced, &request, |job| {
        let before = job.outsourced()?;
        if !job.is_retry {
            before.require_reworkable()?;
            let repo = job.repo()?;
            job.workspace()?.require_owned(&repo)?;
            let admission = request.flags.manual.facts(job, &repo, &before.temp.impact.write_paths)?;
            job.apply(OutsourcingCommand::Rework { evidence, rule_digest: rule::digest(job, &before)?, admission })?;
        }
        if let Some(receipt) = postponed("TEMP_REWORK_BLOCKED", job) {
            return Ok(receipt);
        }
        let outsourced = job.outsourced()?;
        rule::write(job, &outsourced, &before.temp.rule.digest)?;
        let attempt = format!("attempt:{}", outsourced.temp.attempt);
        Ok(receipt!("TEMP_REWORK_OK", job.id(), attempt, rule::field(&outsourced)))
    })
}

pub fn abandon(call: &Call, request: ForTask<EvidenceArg>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.evidence)?;
    OutsourcingJob::run(call, Action::Abandon, &request, |job| {
        job.apply(OutsourcingCommand::Abandon { evidence })?;
        Ok(receipt!("TEMP_ABANDONED", job.id()))
    })
}
