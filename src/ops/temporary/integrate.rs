//! Building the commit that has to be tested, and queuing the audit that tests it.

use clap::Args;
use serde::Serialize;

use super::job::{Edit, Job, TemporaryChanged};
use super::promote::main_branch;
use crate::error::{Code, Error, Result};
use crate::git::{Merge, Repo};
use crate::model::json::Extra;
use crate::model::lang::in_project;
use crate::model::role::Tier;
use crate::model::task::{Action, Closing, Event, ResolutionState, State};
use crate::model::team::Team;
use crate::model::temporary::{Outsourced, TestPlan, command, integration_ref, require_in_bounds};
use crate::model::text::receipt;
use crate::model::{TaskId, ids, text};
use crate::ops::Call;
use crate::ops::task::{self, ActorArg, BriefArgs, Enqueue, TaskArg};
use crate::views::outsourcing::{audit_brief, report_file, report_template};

/// How the id of a test plan starts, and so the client key of every audit that `integrate` queued.
const PLAN: &str = "INTEGRATE";

#[derive(Clone, Debug, Default, Args, Serialize)]
pub struct Integrate {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskArg,
    /// The audit department that tests it [default: test, then the team's first]
    #[arg(long)]
    pub department: Option<String>,
    /// The branch that it will enter [default: the one that the main checkout was on at provision]
    #[arg(long, value_name = "BRANCH")]
    pub main_branch: Option<String>,
}

pub fn integrate(call: &Call, request: Integrate) -> Result<TemporaryChanged> {
    Job::run(call, ("integrate", &request), &request.task, |job| {
        let lead = job.by_lead("--actor", None)?;
        let outsourced = job.outsourced()?;
        let (id, delivery) = (job.id(), outsourced.delivery_to_test()?);
        let earlier = job.look(|change| {
            let is_open = |audit| change.tasks().get(audit).is_some_and(|audit| audit.resolution.is_none());
            Ok(outsourced.temp.test_plan.clone().filter(|plan| plan.test_task_id.is_none_or(is_open)))
        })?;
        let given = request.department.as_deref().or(earlier.as_ref().map(|plan| plan.department.as_str()));
        let department = tester(&job.team, given)?;
        let repo = job.writable_repo()?;
        let (branch, main) = main_branch(&repo, &outsourced, request.main_branch.as_deref())?;
        let rework = command(id, "rework --evidence TEXT");
        let mut plan = match earlier {
            Some(plan) if plan.main_branch == branch && repo.adds_only_records(&plan.base, &main)? => plan,
            _ => match build(&repo, id, &delivery.locator, (&branch, &main))? {
                Built::Commit { commit, base } => TestPlan {
                    id: String::new(),
                    tree: repo.tree_of(&commit)?,
                    commit,
                    base,
                    main_branch: branch,
                    department: String::new(),
                    test_task_id: None,
                    extra: Extra::default(),
                },
                Built::Conflicts(files) => {
                    // Git has written the objects of the merge, so this is no repeat.
                    job.changed = true;
                    job.blocked = Some(vec![format!("send it back, to be rebased onto {branch}: {rework}")]);
                    return Ok(receipt!("TEMP_INTEGRATE_BLOCKED", id, "conflicts", text::some_of(&files, ", ")));
                }
            },
        };
        if plan.department != department {
            (plan.id, plan.department, plan.test_task_id) =
                (ids::operation_id(PLAN, job.layer.now()?), department, None);
        }
        let rebase = format!("send it back, to have only its own commits rebased onto {}: {rework}", plan.main_branch);
        require_in_bounds("the merge", &repo.changed(&plan.base, &plan.commit)?, &outsourced.temp.impact.write_paths)
            .map_err(|error| error.hint(rebase))?;
        repo.protect(&integration_ref(id, &plan.commit), &plan.commit)?;
        let audit = match plan.test_task_id {
            Some(audit) => audit,
            None => queue(job, &outsourced, &plan, lead)?,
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

fn tester(team: &Team, given: Option<&str>) -> Result<String> {
    let auditors = || team.active().filter(|(_, department)| department.tier() == Tier::Audit);
    let found = match given {
        Some(given) => Some(team.find_active(given).map_err(|error| error.at_flag("--department"))?),
        None => auditors().min_by_key(|(_, department)| department.role_id != "test"),
    };
    let found = found.filter(|(_, department)| department.tier() == Tier::Audit).map(|(name, _)| name.to_owned());
    found.ok_or_else(|| {
        Error::invalid(format!("--department must be an audit department: {}", text::list(auditors().map(|it| it.0))))
    })
}

enum Built {
    /// The commit to test, and the commit of the main branch that it builds on.
    Commit {
        commit: String,
        base: String,
    },
    Conflicts(Vec<String>),
}

fn build(repo: &Repo, id: TaskId, delivery: &str, (branch, main): (&str, &str)) -> Result<Built> {
    let fork = repo.merge_base(main, delivery)?;
    let fork =
        fork.ok_or_else(|| Error::new(Code::Conflict, format!("the delivery shares no history with {branch}")))?;
    Ok(if repo.adds_only_records(&fork, main)? {
        Built::Commit { commit: delivery.to_owned(), base: fork }
    } else if fork == delivery {
        Built::Commit { commit: main.to_owned(), base: main.to_owned() }
    } else {
        match repo.merge(main, delivery, &format!("Merge {id} into {branch}"))? {
            Merge::Clean(commit) => Built::Commit { commit, base: main.to_owned() },
            Merge::Conflicts(files) => Built::Conflicts(files),
        }
    })
}

/// The plan is saved first, so that a retry finds the same commit and, by the plan's id, the same audit.
fn queue(job: &mut Job, outsourced: &Outsourced, plan: &TestPlan, lead: String) -> Result<TaskId> {
    job.update(|outsourced, edit| {
        edit.unfinished("started");
        outsourced.temp.test_plan = Some(plan.clone());
        Ok(())
    })?;
    let (lang, subject) = (job.layer.lang, &outsourced.task);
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
    let queued =
        task::enqueue(job.call, Enqueue { brief, actor: ActorArg { actor: Some(lead) }, ..Enqueue::default() })?;
    let audit = queued.task.expect("enqueue gives its one task").task_id;
    job.update(|outsourced, edit| {
        let report = report_file(lang, &plan.department, audit);
        if edit.change.layer.read(&report)?.is_none() {
            let template = report_template(lang, outsourced.id(), plan, audit, &edit.change.now.date());
            edit.change.put_text(&report, template)?;
        }
        edit.event.text = format!("{} ({audit})", plan.commit);
        outsourced.temp.test_plan = Some(TestPlan { test_task_id: Some(audit), ..plan.clone() });
        close_stale_audits(edit, outsourced.id(), Some(&plan.commit))
    })?;
    Ok(audit)
}

/// Closes the audits that `integrate` queued and nobody has begun, unless they test the commit `current`.
pub(super) fn close_stale_audits(edit: &mut Edit, id: TaskId, current: Option<&str>) -> Result<()> {
    let audits = edit.change.tasks().reviews_of(id).into_iter();
    let queued = audits.filter(|audit| audit.is(State::Queued) && audit.client_key.starts_with(PLAN));
    for audit in queued.map(|audit| audit.task_id).collect::<Vec<_>>() {
        let mut audit = edit.change.index.read(audit)?;
        if current.is_some_and(|commit| audit.details.contains(commit)) {
            continue;
        }
        let reason = edit.lang().pick("它要测试的提交已不再需要", "the commit that it was to test is no longer wanted");
        let by = Some(&edit.event.by).filter(|by| !by.is_empty()).unwrap_or(&audit.from_department).clone();
        let closing = Closing { state: ResolutionState::Abandoned, reason: reason.to_owned(), evidence: id.path(), by };
        audit.resolve(&closing, None, edit.change.now)?;
        audit.record(Event { text: closing.reason, ..Event::new(Action::Resolve.as_str(), &closing.by, edit.at()) });
        edit.change.put_task(&audit)?;
    }
    Ok(())
}
