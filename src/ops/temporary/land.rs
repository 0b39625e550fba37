//! Everything from a passed audit to the cleanup, in one command. Each part is skipped if the record shows it done.

use super::cleanup::{clean, receipt_tail};
use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use super::promote::{Promote, bring_to_main};
use super::verdict::{RecordTest, record_test};
use crate::model::rules::{Command, OutsourcingCommand, TaskCommand};
use crate::model::task::{Decision, State, Task};
use crate::model::temporary::{Absorbed, Via};
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Land {
    /// Where the lessons of the work were written down, or that there are none; not needed after `absorb`
    #[arg(long, value_name = "TEXT")]
    pub evidence: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub promote: Promote,
    /// Delete the workspace's ignored files instead of moving them to .agent-team/kept/
    #[arg(long)]
    pub discard_ignored: bool,
}

pub fn land(call: &Call, request: ForTask<Land>) -> Result<TemporaryChanged> {
    let flags = &request.flags;
    let evidence = flags.evidence.as_deref().map(|given| evidence::line("--evidence", given)).transpose()?;
    OutsourcingJob::run(call, Action::Cleanup, &request, |job| {
        // Like the acknowledgement that it begins with, it is the lead's.
        job.look(|change| change.permit(Action::Ack, "--actor", None))?;
        let temp = job.outsourced()?.temp;
        if !temp.is_promoted() && !temp.promotion_is_open() {
            job.outsourced()?.delivery_to_test().map_err(|_| job.refusal("has no audited delivery to land", "show"))?;
        }
        let scopes = temp.absorption.pending();
        if !scopes.is_empty() && evidence.is_none() {
            return Err(Error::flag("--evidence", "is needed, to say where what the work taught is kept")
                .hint_command(format!("temporary land {} --evidence TEXT", job.id())));
        }
        if !temp.is_promoted() {
            if !temp.promotion_is_open() {
                take_verdict(job)?;
            }
            job.part(Action::Promote, |job| bring_to_main(job, flags.promote.main_branch.as_deref()))?;
        }
        if let Some(evidence) = evidence.filter(|_| !scopes.is_empty()) {
            let absorb = OutsourcingCommand::Absorb { scopes, state: Absorbed::Completed, evidence };
            job.part(Action::Absorb, |job| job.apply(absorb))?;
        }
        if !temp.is_cleaned() {
            clean(
                job,
                job.layer.lang.pick("已并入并吸收", "promoted and absorbed"),
                flags.discard_ignored,
                Via::Itself,
            )?;
        }
        let outsourced = job.outsourced()?;
        let done = outsourced.temp.promotion_operation.as_ref();
        let place =
            done.map(|it| format!(" | {}", receipt!(it.main_branch, format!("commit:{}", it.candidate_commit))));
        Ok(receipt!("TEMP_LAND_OK", job.id()) + &place.unwrap_or_default() + &receipt_tail(&outsourced))
    })
}

/// Acknowledges the audit if it passed, and records its verdict as the test.
fn take_verdict(job: &mut OutsourcingJob) -> Result<()> {
    let id = job.id();
    let outsourced = job.outsourced()?;
    let recorded = outsourced.temp.integration.as_ref();
    let audit = job.look(|change| {
        let named = outsourced.default_audit().into_iter().chain(outsourced.recorded_audit());
        let mut audits = named.filter_map(|audit| change.record(audit).ok().cloned());
        Ok(audits.find(|audit| audit.resolution.is_none()))
    })?;
    let Some(audit) = audit else {
        // A test that the Python scripts recorded stands without its audit.
        return if recorded.is_some() { Ok(()) } else { Err(job.refusal("has no audit yet", "integrate")) };
    };
    let is_recorded = recorded.is_some_and(|test| test.is_verdict_of(&audit) && test.result == Decision::Pass);
    if is_recorded && audit.execution_state == State::Acknowledged {
        return Ok(());
    }
    require_pass(id, &audit)?;
    if audit.execution_state == State::Completed {
        let ack = TaskCommand::Ack { reason: String::new(), is_alone: true };
        job.part(Action::Ack, |job| job.save(|_| Ok(Command::Task(audit.task_id, ack.into()))))?;
    }
    let flags = RecordTest { test_task_id: Some(audit.task_id.to_string()), ..RecordTest::default() };
    job.part(Action::RecordTest, |job| record_test(job, &flags)).map(drop)
}

fn require_pass(work: TaskId, audit: &Task) -> Result<()> {
    let id = audit.task_id;
    if !audit.execution_state.is_finished() {
        let message = format!("{work} waits for its audit {id}, which is {}", audit.execution_state);
        return Err(Error::new(Code::WrongState, message).hint_command(format!("task show {id}")));
    }
    if audit.verdict.as_ref().is_some_and(|verdict| verdict.decision == Decision::Fail) {
        return Err(Error::new(Code::WrongState, format!("{work} failed its audit {id}: {}", audit.report))
            .hint("send it back: ")
            .and_command(format!("temporary rework {work} --evidence TEXT")));
    }
    Ok(())
}
