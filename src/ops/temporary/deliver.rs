//! Fixing a candidate, the answers to it, and handing it to the lead.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::job::{ForTask, NoteArg, OutsourcingJob, TemporaryChanged};
use super::promote::main_branch;
use super::rule;
use crate::git::Repo;
use crate::model::rules::OutsourcingCommand;
use crate::model::task::Decision;
use crate::model::temporary::{AcceptanceState, Outsourced, require_in_bounds};
use crate::ops::prelude::*;

/// The head of a workspace that is ours, clean, and worked in under the issued rule.
fn clean_head(job: &OutsourcingJob, repo: &Repo, outsourced: &Outsourced) -> Result<String> {
    let workspace = job.workspace()?;
    let head = workspace.require_owned(repo)?;
    rule::require_unedited(job, outsourced)?;
    workspace.require_clean().map(|()| head)
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct FixCandidate {
    /// Refuse unless this is the workspace's head
    #[arg(long, value_name = "REVISION")]
    pub commit: Option<String>,
}

pub fn candidate(call: &Call, request: ForTask<FixCandidate>) -> Result<TemporaryChanged> {
    let named = request.flags.commit.as_deref().map(|commit| text::line("--commit", commit, 300)).transpose()?;
    OutsourcingJob::run(call, Action::Candidate, &request, |job| fix_candidate(job, named.as_deref()))
}

fn fix_candidate(job: &mut OutsourcingJob, named: Option<&str>) -> Result<String> {
    let before = job.outsourced()?;
    before.require_working(Action::Candidate)?;
    before.require_confirmed()?;
    let repo = job.repo()?;
    let head = clean_head(job, &repo, &before)?;
    if let Some(named) = named
        && job.workspace()?.resolve(&repo, "--commit", named)? != head
    {
        return Err(Error::new(Code::Conflict, format!("--commit {named} is not the workspace's head, {head}")));
    }
    let base = base_of(&repo, &before, &head)?;
    let tree = repo.tree_of(&head)?;
    require_in_bounds("the commit", &repo.changed(&base, &head)?, &before.temp.impact.write_paths).map_err(
        |error| {
            error
                .hint("undo those changes, or ask the lead for: ")
                .and_command(format!("temporary amend {} --help", job.id()))
        },
    )?;
    job.apply(OutsourcingCommand::Candidate { commit: head.clone(), tree: tree.clone(), base: base.clone() })?;
    if base != before.temp.workspace.base_revision {
        job.workspace()?.write_marker()?;
    }
    let revision = format!("revision:{}", job.outsourced()?.temp.candidate_revision);
    Ok(receipt!("TEMP_CANDIDATE_OK", job.id(), revision, format!("commit:{head}"), format!("tree:{tree}")))
}

/// The commit at which the work forks from the main branch. A rebase or a merge moves it from the recorded base.
fn base_of(repo: &Repo, outsourced: &Outsourced, head: &str) -> Result<String> {
    let recorded = &outsourced.temp.workspace.base_revision;
    // The branch that the main checkout was on at provision may have been deleted since.
    let current = |_| main_branch(repo, outsourced, repo.current_branch().as_deref());
    let Ok((_, main)) = main_branch(repo, outsourced, None).or_else(current) else { return Ok(recorded.clone()) };
    Ok(match repo.merge_base(&main, head)? {
        Some(fork) if repo.contains(&fork, recorded)? || !repo.contains(head, recorded)? => fork,
        _ => recorded.clone(),
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct OnCandidate {
    /// Refuse unless the candidate is at this revision
    #[arg(long, value_name = "N")]
    pub candidate_revision: Option<u32>,
    /// What was said or checked
    #[arg(long, value_name = "TEXT")]
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, Serialize, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum UserAnswer {
    /// The user has seen this candidate and is content
    Confirmed,
    /// The user is not
    Rejected,
    /// The user leaves the judgement to the team
    Delegated,
    /// There is nothing for the user to see
    NotApplicable,
}

impl From<UserAnswer> for AcceptanceState {
    fn from(answer: UserAnswer) -> Self {
        match answer {
            UserAnswer::Confirmed => Self::Confirmed,
            UserAnswer::Rejected => Self::Rejected,
            UserAnswer::Delegated => Self::Delegated,
            UserAnswer::NotApplicable => Self::NotApplicable,
        }
    }
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Accept {
    #[command(flatten)]
    #[serde(flatten)]
    pub on: OnCandidate,
    /// The user's answer
    #[arg(long)]
    pub state: UserAnswer,
}

pub fn accept(call: &Call, request: ForTask<Accept>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.on.evidence)?;
    let state = AcceptanceState::from(request.flags.state);
    OutsourcingJob::run(call, Action::AcceptCandidate, &request, |job| {
        job.apply(OutsourcingCommand::Accept { state, evidence, candidate: request.flags.on.candidate_revision })?;
        Ok(receipt!("TEMP_ACCEPTANCE_OK", job.id(), state))
    })
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Review {
    #[command(flatten)]
    #[serde(flatten)]
    pub on: OnCandidate,
    /// The reviewer's verdict
    #[arg(long)]
    pub decision: Decision,
}

pub fn review(call: &Call, request: ForTask<Review>) -> Result<TemporaryChanged> {
    let evidence = evidence::line("--evidence", &request.flags.on.evidence)?;
    let decision = request.flags.decision;
    OutsourcingJob::run(call, Action::ReviewCandidate, &request, |job| {
        job.apply(OutsourcingCommand::Review { decision, evidence, candidate: request.flags.on.candidate_revision })?;
        Ok(receipt!(
            "TEMP_REVIEW_OK",
            job.id(),
            decision,
            format!("revision:{}", job.outsourced()?.temp.candidate_revision)
        ))
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Submit {
    /// Refuse unless the candidate is at this revision
    #[arg(long, value_name = "N")]
    pub candidate_revision: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    pub given: NoteArg,
}

pub fn submit(call: &Call, request: ForTask<Submit>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::Submit, &request, |job| hand_over(job, "TEMP_SUBMIT_OK", &request.flags))
}

/// Submits the candidate, and returns a receipt with this token.
fn hand_over(job: &mut OutsourcingJob, token: &str, flags: &Submit) -> Result<String> {
    let evidence = flags.given.or(job.layer.lang.pick("已交付", "handed in"))?;
    let before = job.outsourced()?;
    let submission = match before.temp.delivery.clone() {
        Some(submission) if job.is_retry => submission,
        _ => {
            let submission = before.submission(&evidence, flags.candidate_revision, job.layer.now()?.stamp())?;
            let repo = job.writable_repo()?;
            if clean_head(job, &repo, &before)? != submission.locator {
                return Err(job.refusal("has commits that came after its candidate", "candidate"));
            }
            repo.protect(&submission.protected_ref, &submission.locator)?;
            job.apply(OutsourcingCommand::Submit { evidence, candidate: flags.candidate_revision })?;
            submission
        }
    };
    let delivery = submission.locator;
    let protected = submission.protected_ref;
    Ok(receipt!(token, job.id(), format!("delivery:{delivery}"), format!("protected:{protected}")))
}

#[derive(Clone, Debug, Args, Serialize)]
pub struct Deliver {
    /// The commit that the user's answer is about; it must be the workspace's head
    #[arg(long, value_name = "REVISION")]
    pub commit: String,
    /// What the user said
    #[arg(long, value_name = "TEXT")]
    pub evidence: String,
    /// The user's answer
    #[arg(long, default_value = "confirmed", value_parser = PossibleValuesParser::new(["confirmed", "delegated", "not_applicable"])
        .try_map(|word| UserAnswer::from_str(&word, false)))]
    pub state: UserAnswer,
}

/// `candidate`, `accept` and `submit` in one.
pub fn deliver(call: &Call, request: ForTask<Deliver>) -> Result<TemporaryChanged> {
    let mut faults = Faults::default();
    let commit = faults.take(text::line("--commit", &request.flags.commit, 300));
    let evidence = faults.take(evidence::line("--evidence", &request.flags.evidence));
    faults.finish()?;
    OutsourcingJob::run(call, Action::Submit, &request, |job| {
        if !job.is_retry {
            job.writable_repo()?;
            job.part(Action::Candidate, |job| fix_candidate(job, Some(&commit)))?;
            // The caller has named the commit, so the answer cannot be for an earlier candidate.
            let candidate = Some(job.outsourced()?.temp.candidate_revision);
            let accept = OutsourcingCommand::Accept { state: request.flags.state.into(), evidence, candidate };
            job.part(Action::AcceptCandidate, |job| job.apply(accept))?;
        }
        hand_over(job, "TEMP_DELIVER_OK", &Submit::default())
    })
}

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Acknowledge {
    /// The lead, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long, value_name = "ACTOR")]
    pub acknowledged_by: Option<String>,
}

pub fn acknowledge(call: &Call, request: ForTask<Acknowledge>) -> Result<TemporaryChanged> {
    let find = |change: &mut Change| change.task(request.task.given());
    OutsourcingJob::begin(call, Action::ReceiveDelivery, &request, request.flags.acknowledged_by.clone(), find)?.finish(
        |job| {
            job.apply(OutsourcingCommand::Acknowledge)?;
            let token = if job.outsourced()?.temp.is_cleaned() { "TEMP_ACK_ABANDONED_OK" } else { "TEMP_ACK_OK" };
            Ok(receipt!(token, job.id(), job.task.acknowledged_by))
        },
    )
}
