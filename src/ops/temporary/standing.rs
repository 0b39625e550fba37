//! Whether an audit's pass counts. Recording it, promoting on it and naming the next step all ask here.

use crate::error::{Code, Error, Faults, Result};
use crate::model::TaskId;
use crate::model::task::{AuditReport, Decision, State, Summary, Task, Verdict};
use crate::model::temporary::{Integration, Outsourced, command};
use crate::ops::change::Change;
use crate::store::{Index, Layer, Transaction, project_files};
use crate::views::next_steps::for_task;

/// A commit and its tree.
pub(super) type Tested<'a> = (&'a str, &'a str);

/// Why a pass does not count.
pub(super) struct Objection {
    refusal: Error,
    /// The commands that get on from here.
    pub next: Vec<String>,
}

/// An acknowledged audit of this task, with its verdict.
pub(super) fn acknowledged_audit(change: &mut Change, id: TaskId, named: &str) -> Result<(Task, Verdict)> {
    let audit = change.task(named).map_err(|error| error.at_flag("--test-task-id"))?;
    let audit_id = audit.task_id;
    let about_it = audit.pointers.contains(&id.path()) || audit.reviews.as_ref().is_some_and(|it| it.task_id == id);
    let mut faults = Faults::default();
    faults.require(audit.is_audit(), format_args!("{audit_id} is not an audit"));
    faults.require(about_it, format_args!("{audit_id} neither reviews {id} nor has the pointer {}", id.path()));
    faults.keep(audit.require_state("taken as the test", &[State::Acknowledged]));
    faults.finish().map_err(|error| error.hint_command(format!("task show {audit_id}")))?;
    let verdict = audit.verdict.clone().ok_or_else(|| redo(&audit, "was completed before reports had a digest"))?;
    Ok((audit, verdict))
}

pub(super) fn redo(audit: &Task, fault: &str) -> Error {
    Error::new(Code::Conflict, format!("{} {fault}", audit.task_id))
        .hint(format!("have it handed in again: {}", send_back(audit.task_id)))
}

pub(super) fn send_back(audit: TaskId) -> String {
    format!("agent-team task rework {audit} --reason TEXT")
}

/// Refuses unless the recorded pass is still what its audit says, and still counts.
pub(super) fn require_recorded_pass(change: &mut Change, outsourced: &Outsourced, test: &Integration) -> Result<()> {
    let audit = if test.has_digest() {
        acknowledged_audit(change, outsourced.id(), &test.test_task_id)?.0
    } else {
        let Ok(audit) = change.task(&test.test_task_id) else { return Ok(()) };
        audit
    };
    if !test.is_verdict_of(&audit) {
        let fault = format!("has been tested again by {} since its test was recorded", audit.task_id);
        return Err(outsourced.refusal(fault, &format!("record-integration-test --test-task-id {}", audit.task_id)));
    }
    require_pass(change, outsourced, &audit, (&test.tested_commit, &test.tree_oid))
}

pub(super) fn require_pass(change: &mut Change, outsourced: &Outsourced, passed: &Task, tested: Tested) -> Result<()> {
    let Transaction { layer, index, .. } = &mut **change;
    objection(layer, index, outsourced, passed, tested)?.map_or(Ok(()), |objection| Err(objection.refusal))
}

/// A pass is for one attempt. It falls with the failure of a later audit, or of any audit of the same tree,
/// until that audit itself passes.
pub(super) fn objection(
    layer: &Layer,
    index: &mut Index,
    outsourced: &Outsourced,
    passed: &Task,
    tested: Tested,
) -> Result<Option<Objection>> {
    for failed in failed_audits(index, outsourced)? {
        let fault = if failed.summary().arrival_order() > passed.summary().arrival_order() {
            format!("passed {}, but failed the later {}", passed.task_id, failed.task_id)
        } else if has_tested(layer, &failed, tested) {
            format!("passed {}, but the same tree failed {}", passed.task_id, failed.task_id)
        } else {
            continue;
        };
        return Ok(Some(overruled(layer, index, outsourced, &failed, fault)));
    }
    Ok(outsourced.outdates(passed).then(|| Objection {
        refusal: redo(passed, &format!("tested an earlier attempt at {}", outsourced.id())),
        next: vec![send_back(passed.task_id)],
    }))
}

/// The audits whose last verdict on the task was a failure, even if they have been sent back since.
fn failed_audits(index: &mut Index, outsourced: &Outsourced) -> Result<Vec<Task>> {
    let recorded = outsourced.recorded_audit().inspect(|audit| index.include(*audit));
    let tasks = index.tasks();
    let audits = tasks.reviews_of(outsourced.id()).into_iter().chain(recorded.and_then(|id| tasks.get(id)));
    let has_failed = |audit: &&Summary| audit.verdict.map_or(audit.failed_before, |it| it == Decision::Fail);
    let failed: Vec<_> = audits.filter(has_failed).map(|audit| audit.task_id).collect();
    failed.into_iter().map(|id| index.read(id)).collect()
}

fn has_tested(layer: &Layer, audit: &Task, (commit, tree): Tested) -> bool {
    let sent_back = audit.earlier_rounds.last().filter(|_| audit.verdict.is_none());
    let report = project_files::read(layer, sent_back.map_or(&audit.report, |round| &round.report));
    let report = report.ok().flatten().and_then(|text| AuditReport::parse(&text).ok());
    report.and_then(|report| report.tested_tree).is_some_and(|named| named.trim() == tree)
        || audit.details.contains(commit)
}

fn overruled(layer: &Layer, index: &Index, outsourced: &Outsourced, failed: &Task, fault: String) -> Objection {
    let (id, rework) = (failed.task_id, command(outsourced.id(), "rework --evidence TEXT"));
    let (hint, next) = if failed.resolution.is_some() {
        (rework.clone(), vec![rework])
    } else if failed.execution_state.is_finished() {
        (format!("{rework}; or if that verdict is wrong: {}", send_back(id)), vec![rework])
    } else {
        let hint = format!("{rework}; or wait until {id} has passed");
        (hint, [for_task(&failed.summary(), index.tasks(), !layer.takes_new_work()), vec![rework]].concat())
    };
    Objection { refusal: outsourced.refusal(fault, "show").hint(hint), next }
}
