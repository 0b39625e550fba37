//! Building the commit that has to be tested, and queuing the audit that tests it.

use super::checking::{can_retest, is_outdated, require_checks_pass, retest};
use super::job::{ForTask, OutsourcingJob, TemporaryChanged};
use super::promote::main_branch;
use crate::git::{Merge, Repo};
use crate::model::json::Extra;
use crate::model::rules::{Command, OutsourcingCommand};
use crate::model::team::Team;
use crate::model::temporary::{Outsourced, Stage, TEST_PLAN, TestPlan, integration_ref, require_in_bounds};
use crate::ops::prelude::*;
use crate::ops::task::{self, BriefArgs, Enqueue};
use crate::store::checks;
use crate::views::outsourcing::{audit_brief, report_file, report_template};

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Integrate {
    /// The audit department that tests it [default: test, then the team's first]
    #[arg(long)]
    pub department: Option<String>,
    /// The branch that it will enter [default: the one that the main checkout was on at provision]
    #[arg(long, value_name = "BRANCH")]
    pub main_branch: Option<String>,
}

pub fn integrate(call: &Call, request: ForTask<Integrate>) -> Result<TemporaryChanged> {
    OutsourcingJob::run(call, Action::Integrate, &request, |job| {
        if job.outsourced()?.temp.stage() == Stage::Submitted {
            tester(&job.team, request.flags.department.as_deref())?;
            job.part(Action::ReceiveDelivery, |job| job.apply(OutsourcingCommand::Acknowledge))?;
        }
        let outsourced = job.outsourced()?;
        let id = job.id();
        let delivery = outsourced.delivery_to_test()?;
        let earlier = job.look(|change| {
            let is_open = |audit| change.tasks().get(audit).is_some_and(|audit| audit.resolution.is_none());
            Ok(outsourced.temp.test_plan.clone().filter(|plan| plan.test_task_id.is_none_or(is_open)))
        })?;
        let given = request.flags.department.as_deref().or(earlier.as_ref().map(|plan| plan.department.as_str()));
        let department = tester(&job.team, given.or(outsourced.task.review_by.first().map(String::as_str)))?;
        let repo = job.writable_repo()?;
        let (branch, main) = main_branch(&repo, &outsourced, request.flags.main_branch.as_deref())?;
        if request.flags.department.is_none() && can_retest(&checks::load(&job.layer), &repo, &outsourced, &main)? {
            retest(job, &repo, (&branch, &main))?;
        }
        if request.flags.department.is_none()
            && let Some(receipt) = receipt_of_retest(&repo, &job.outsourced()?, &main)?
        {
            return Ok(receipt);
        }
        let rework = format!("temporary rework {id} --evidence TEXT");
        let mut plan = match earlier {
            Some(plan) if plan.main_branch == branch && repo.adds_only_records(&outsourced, &plan.base, &main)? => plan,
            _ => match build(&repo, &outsourced, &delivery.locator, (&branch, &main))? {
                IntegrationBuild::Commit { commit, base } => TestPlan {
                    id: String::new(),
                    tree: repo.tree_of(&commit)?,
                    commit,
                    base,
                    main_branch: branch,
                    department: String::new(),
                    test_task_id: None,
                    extra: Extra::default(),
                },
                IntegrationBuild::Conflicts(files) => {
                    // Git has written the objects of the merge, so the receipt must not say `idempotent`.
                    job.changed = true;
                    job.blocked = Some(vec![format!("send it back, to be rebased onto {branch}: agent-team {rework}")]);
                    return Ok(receipt!("TEMP_INTEGRATE_BLOCKED", id, "conflicts", text::some_of(&files, ", ")));
                }
            },
        };
        if plan.department != department {
            plan = TestPlan {
                id: ids::operation_id(TEST_PLAN, job.layer.now()?, &random::hex(8)),
                department,
                test_task_id: None,
                ..plan
            };
        }
        let rebase = format!("send it back, to have only its own commits rebased onto {}: ", plan.main_branch);
        require_in_bounds("the merge", &repo.changed(&plan.base, &plan.commit)?, &outsourced.temp.impact.write_paths)
            .map_err(|error| error.hint(rebase).and_command(rework))?;
        require_checks_pass(job, &repo, &plan.commit)?;
        repo.protect(&integration_ref(id, &plan.commit), &plan.commit)?;
        let audit = match plan.test_task_id {
            Some(audit) => audit,
            None => queue(job, &outsourced, &plan)?,
        };
        Ok(receipt!(
            "TEMP_INTEGRATE_OK",
            id,
            format!("commit:{}", plan.commit),
            format!("tree:{}", plan.tree),
            format!("audit:{audit}"),
            format!("report:{}", in_project(&report_file(job.layer.lang, &plan.department, audit))),
        ))
    })
}

/// The receipt for a test that the checks have renewed, if that still holds.
fn receipt_of_retest(repo: &Repo, outsourced: &Outsourced, main: &str) -> Result<Option<String>> {
    let Ok(test) = outsourced.passed_test() else { return Ok(None) };
    if test.audited_commit.is_empty() || is_outdated(repo, outsourced, test, main)? {
        return Ok(None);
    }
    Ok(Some(receipt!(
        "TEMP_INTEGRATE_OK",
        outsourced.id(),
        format!("commit:{}", test.tested_commit),
        format!("tree:{}", test.tree_oid),
        format!("audit:{}", test.test_task_id),
        format!("report:{}", test.report),
        "retest:checks",
    )))
}

fn tester(team: &Team, given: Option<&str>) -> Result<String> {
    let testers = team.testers();
    let name = match given {
        Some(given) => team.find_active(given).map_err(|error| error.at_flag("--department"))?.0,
        None => testers[0],
    };
    if !testers.contains(&name) {
        return Err(Error::invalid(format!("--department must be an audit department: {}", text::list(testers))));
    }
    Ok(name.to_owned())
}

enum IntegrationBuild {
    /// The commit to test, and the commit of the main branch that it builds on.
    Commit {
        commit: String,
        base: String,
    },
    Conflicts(Vec<String>),
}

fn build(
    repo: &Repo,
    outsourced: &Outsourced,
    delivery: &str,
    (branch, main): (&str, &str),
) -> Result<IntegrationBuild> {
    let id = outsourced.id();
    let fork = repo.merge_base(main, delivery)?;
    let fork =
        fork.ok_or_else(|| Error::new(Code::Conflict, format!("the delivery shares no history with {branch}")))?;
    Ok(if repo.adds_only_records(outsourced, &fork, main)? {
        IntegrationBuild::Commit { commit: delivery.to_owned(), base: fork }
    } else if fork == delivery {
        IntegrationBuild::Commit { commit: main.to_owned(), base: main.to_owned() }
    } else {
        match repo.merge(main, delivery, &format!("Merge {id} into {branch}"))? {
            Merge::Clean(commit) => IntegrationBuild::Commit { commit, base: main.to_owned() },
            Merge::Conflicts(files) => IntegrationBuild::Conflicts(files),
        }
    })
}

/// The plan is saved first, so that a retry finds the same commit and, by the plan's id, the same audit.
fn queue(job: &mut OutsourcingJob, outsourced: &Outsourced, plan: &TestPlan) -> Result<TaskId> {
    job.apply(OutsourcingCommand::PlanTest(plan.clone()))?;
    let lang = job.layer.lang;
    let subject = &outsourced.task;
    let brief = BriefArgs {
        department: plan.department.clone(),
        title: lang.pick("集成测试：", "Integration test: ").chars().chain(subject.title.chars()).take(200).collect(),
        details: Some(audit_brief(lang, outsourced, plan)),
        acceptance_exit: subject.acceptance_exit.clone(),
        failure_paths: subject.failure_paths.clone(),
        pointers: vec![subject.task_id.path()],
        priority: subject.priority,
        reviews: Some(subject.task_id.to_string()),
        client_key: Some(plan.id.clone()),
        ..BriefArgs::default()
    };
    let queued = task::enqueue(job.call, Enqueue { brief, ..Enqueue::default() })?;
    let id = job.id();
    let audit = queued.task.expect("enqueue gives its one task").task_id;
    job.save(|change| {
        let report = report_file(lang, &plan.department, audit);
        if change.layer.read(&report)?.is_none() {
            let template = report_template(lang, id, plan, audit, &change.now.date());
            change.stage_text(report, template);
        }
        let planned = OutsourcingCommand::PlanTest(TestPlan { test_task_id: Some(audit), ..plan.clone() });
        Ok(Command::Outsourcing(id, Action::Integrate, planned.into()))
    })?;
    Ok(audit)
}
