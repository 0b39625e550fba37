//! Taking an acknowledged audit's verdict as the test of one exact commit.

use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use super::promote::main_branch;
use crate::git::Repo;
use crate::model::json::Extra;
use crate::model::rules::OutsourcingCommand;
use crate::model::task::{AuditReport, Decision, State, Task, Verdict};
use crate::model::temporary::{Integration, Outsourced, integration_ref, require_in_bounds};
use crate::ops::prelude::*;
use crate::store::project_files;
use crate::views::refusal::audit_to_redo;

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct RecordTest {
    /// The acknowledged audit [default: the one that `integrate` queued]
    #[arg(long, value_name = "TASK")]
    pub test_task_id: Option<String>,
    /// Refuse unless this is the audit's report
    #[arg(long, value_name = "PATH")]
    pub report: Option<String>,
    /// Refuse unless this is the audit's verdict
    #[arg(long)]
    pub result: Option<Decision>,
    /// Refuse unless the report names this commit
    #[arg(long, value_name = "REVISION")]
    pub commit: Option<String>,
    /// The commit of the main branch that it builds on [default: found from the commit]
    #[arg(long, value_name = "REVISION")]
    pub tested_base: Option<String>,
    /// What was tested [default: what the audit verified]
    #[arg(long, value_name = "TEXT")]
    pub test_definition: Option<String>,
    /// Where it was tested [default: see the report]
    #[arg(long, value_name = "TEXT")]
    pub environment: Option<String>,
    /// What was found [default: the report's summary]
    #[arg(long, value_name = "TEXT")]
    pub evidence: Option<String>,
    /// What was not tested [default: what the audit left unverified]
    #[arg(long, value_name = "TEXT")]
    pub unverified: Option<String>,
}

pub fn record_integration_test(call: &Call, request: ForTask<RecordTest>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::RecordTest, &request, |job| record_test(job, &request.flags))
}

pub(super) fn record_test(job: &mut OutsourcingJob, flags: &RecordTest) -> Result<String> {
    let outsourced = job.outsourced()?;
    let id = job.id();
    outsourced.delivery_to_test()?;
    let named = flags.test_task_id.clone().or(outsourced.default_audit().map(|audit| audit.to_string()));
    let named = named.ok_or_else(|| job.refusal("has no audit yet", "integrate"))?;
    let (audit, verdict) = job.look(|change| acknowledged_audit(change, id, &named))?;
    let report = acknowledged_report(&job.layer, &audit, &verdict)?;
    let repo = job.writable_repo()?;
    let (commit, tree) = tested(&job.layer, &repo, id, (&audit, &verdict, &report), flags)?;
    let given = flags.tested_base.as_deref().map(|given| given_base(&repo, &outsourced, given)).transpose()?;
    let tested_base = base(&repo, &outsourced, &commit, verdict.decision, given)
        .map_err(|error| with_way_to_a_test(error, &outsourced, &audit, &commit))?;

    let mut faults = Faults::default();
    let see_report = job.layer.lang.pick("见报告", "see the report");
    let summary = text::one_line(report.summary.as_deref().unwrap_or(see_report));
    let evidence = faults.take(evidence::line_or("--evidence", flags.evidence.as_deref(), &summary));
    let mut or = |flag, given: &Option<String>, default: &str| {
        faults.take(text::line_or(flag, given.as_deref(), 2000, &text::one_line(default)))
    };
    let test = Integration {
        candidate_commit: commit.clone(),
        tested_commit: commit.clone(),
        tested_base,
        tree_oid: tree.clone(),
        test_definition: or("--test-definition", &flags.test_definition, &audit.verified.join("; ")),
        environment: or("--environment", &flags.environment, see_report),
        evidence,
        unverified: or("--unverified", &flags.unverified, &audit.unverified.join("; ")),
        test_task_id: audit.task_id.to_string(),
        report: audit.report.clone(),
        report_sha256: verdict.report_sha256,
        result: verdict.decision,
        tested_at: job.layer.now()?.stamp(),
        audited_commit: String::new(),
        promoted_at: None,
        main_branch: String::new(),
        extra: Extra::default(),
    };
    faults.finish()?;
    job.check(OutsourcingCommand::RecordTest(test.clone()))?;
    repo.protect(&integration_ref(id, &commit), &commit)?;
    job.apply(OutsourcingCommand::RecordTest(test))?;
    Ok(receipt!("TEMP_INTEGRATION_OK", id, verdict.decision, format!("tree:{tree}")))
}

/// An acknowledged audit of this task, with its verdict.
fn acknowledged_audit(change: &mut Change, id: TaskId, named: &str) -> Result<(Task, Verdict)> {
    let audit = change.task(named).map_err(|error| error.at_flag("--test-task-id"))?;
    let audit_id = audit.task_id;
    let about_it = audit.pointers.contains(&id.path()) || audit.reviews.as_ref().is_some_and(|it| it.task_id == id);
    let mut faults = Faults::default();
    faults.require(audit.is_audit(), format_args!("{audit_id} is not an audit"));
    faults.require(about_it, format_args!("{audit_id} neither audits {id} nor has the pointer {}", id.path()));
    faults.keep(audit.require_state(Action::RecordTest, &[State::Acknowledged]).map_err(Error::from));
    faults.finish().map_err(|error| error.hint_command(format!("task show {audit_id}")))?;
    let verdict = audit.verdict.clone().filter(|verdict| !verdict.report_sha256.is_empty());
    Ok((audit, verdict.ok_or_else(|| audit_to_redo(audit_id, "was completed before reports had a digest"))?))
}

/// The report, if it has not changed since the verdict was taken from it.
fn acknowledged_report(layer: &Layer, audit: &Task, verdict: &Verdict) -> Result<AuditReport> {
    let text = project_files::read(layer, &audit.report)?;
    match text.filter(|text| ids::text_digest(text) == verdict.report_sha256) {
        Some(text) => AuditReport::parse(&text).map_err(|error| error.at(&audit.report)),
        None => Err(audit_to_redo(audit.task_id, format!("handed in {}, which has changed since", audit.report))),
    }
}

/// The commit and tree that the report names, checked against git and against whatever the caller expects.
fn tested(
    layer: &Layer,
    repo: &Repo,
    id: TaskId,
    (audit, verdict, report): (&Task, &Verdict, &AuditReport),
    expected: &RecordTest,
) -> Result<(String, String)> {
    let said = |value: &Option<String>| value.as_deref().unwrap_or_default().trim().to_owned();
    let commit = said(&report.tested_commit);
    let decision = verdict.decision;
    let tree = repo.resolve("tested_commit", &commit).ok().filter(|full| *full == commit);
    let tree = tree.map(|commit| repo.tree_of(&commit)).transpose()?;
    let mut faults = Faults::default();
    faults.require(report.targets().contains(&id.to_string()), format_args!("target must be {id}"));
    faults.require(tree.is_some(), "tested_commit must be the full id of a commit");
    if let Some(tree) = &tree {
        faults.require(said(&report.tested_tree) == *tree, format_args!("tested_tree must be that commit's, {tree}"));
    }
    let agrees = report.result.is_none() || said(&report.result) == decision.as_str();
    faults.require(agrees, format_args!("result must be {decision}, as decision is"));
    faults
        .finish()
        .map_err(|error| audit_to_redo(audit.task_id, format!("handed in {}, in which {error}", audit.report)))?;

    let mut faults = Faults::default();
    if let Some(given) = &expected.report {
        let same = project_files::existing(layer, "--report", given)? == audit.report;
        faults.require(same, format_args!("--report is not the audit's, {}", audit.report));
    }
    if let Some(given) = &expected.commit {
        let same = repo.resolve("--commit", &text::line("--commit", given, 300)?)? == commit;
        faults.require(same, format_args!("--commit is not the one that was tested, {commit}"));
    }
    let same = expected.result.is_none_or(|result| result == decision);
    faults.require(same, format_args!("--result is not the audit's verdict, {decision}"));
    faults.finish().map(|()| (commit, tree.unwrap_or_default()))
}

/// Adds the hint. `integrate` queues no second audit, so if its own tested another commit, that one must be reworked.
fn with_way_to_a_test(error: Error, outsourced: &Outsourced, audit: &Task, commit: &str) -> Error {
    match &outsourced.temp.test_plan {
        Some(plan) if plan.test_task_id == Some(audit.task_id) && plan.commit != commit => error
            .hint(format!("have it test {}: ", plan.commit))
            .and_command(format!("task rework {} --reason TEXT", audit.task_id)),
        _ => error.hint_command(format!("temporary integrate {}", outsourced.id())),
    }
}

/// The content of the base is not checked, so it must be on the main branch: the recorded one, or the current one.
fn given_base(repo: &Repo, outsourced: &Outsourced, given: &str) -> Result<String> {
    let base = repo.resolve("--tested-base", &text::line("--tested-base", given, 300)?)?;
    for branch in [None, repo.current_branch()] {
        if let Ok((_, tip)) = main_branch(repo, outsourced, branch.as_deref())
            && repo.contains(&tip, &base)?
        {
            return Ok(base);
        }
    }
    Err(Error::invalid(format!("--tested-base {base} is not on the main branch")).hint("leave that flag out"))
}

/// The commit of the main branch that `commit` builds on. A pass must add nothing to it but the delivery.
fn base(repo: &Repo, outsourced: &Outsourced, commit: &str, result: Decision, given: Option<String>) -> Result<String> {
    let lacks = |what: &str| Error::new(Code::Conflict, format!("the tested commit does not contain {what}"));
    let delivery = &outsourced.delivery_to_test()?.locator;
    if !repo.contains(commit, delivery)? {
        return Err(lacks("the delivery"));
    }
    let planned = outsourced.temp.test_plan.as_ref().filter(|plan| plan.commit == commit);
    let named = match given.or_else(|| planned.map(|plan| plan.base.clone())) {
        Some(named) => named,
        None => main_branch(repo, outsourced, None)?.1,
    };
    if result == Decision::Fail {
        return Ok(named);
    }
    let base = match repo.merge_base(&named, commit)? {
        Some(base) if repo.adds_only_records(outsourced, &base, &named)? => base,
        _ => return Err(lacks(&format!("its base, {named}"))),
    };
    require_in_bounds("the tested commit", &repo.changed(&base, commit)?, &outsourced.temp.impact.write_paths)?;
    let extra = if planned.is_some() { Vec::new() } else { repo.beyond_merge(commit, [&base, delivery])? };
    if extra.is_empty() {
        return Ok(base);
    }
    let extra = text::some_of(&extra, ", ");
    Err(Error::new(Code::Conflict, format!("the tested commit holds work that was never delivered: {extra}")))
}
