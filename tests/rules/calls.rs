//! The calls that a caller makes for an action, with their arguments filled in and git's answers made up.

use agent_team::model::attention::{Attention, Matter, NextStep, Who};
use agent_team::model::dispatch::WorkMode;
use agent_team::model::json::Extra;
use agent_team::model::principal::{Caller, Principal};
use agent_team::model::rules::{AdmissionFacts, Command, NewTask, OutsourcingCommand, SessionCommand, TaskCommand};
use agent_team::model::task::*;
use agent_team::model::temporary::*;
use agent_team::model::{Action, TaskId};

use crate::world::{Call, Dice, TREE, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    /// Audits fail, the user says no, and git fails or is killed, each now and then.
    Any,
    Agreeable,
}

impl Mood {
    fn goes_wrong(self, dice: &mut Dice, one_in: usize) -> bool {
        self == Self::Any && dice.one_in(one_in)
    }
}

/// The caller to whom a host has given this session id.
pub fn session(world: &World, thread: Option<&str>) -> Principal {
    let caller = Caller { session_ids: thread.map(str::to_owned).into_iter().collect(), ..Caller::default() };
    Principal::identify(&world.team, &world.tasks, &caller, "--actor", None).unwrap()
}

pub fn holder(world: &World, department: &str) -> Principal {
    session(world, world.team.departments[department].acting_thread())
}

pub fn lead(world: &World) -> Principal {
    holder(world, world.team.lead().0)
}

pub fn single(by: Principal, command: Command) -> Call {
    Call { by, arguments: format!("{command:?}"), commands: vec![command], has_git_steps: false }
}

pub fn on_tasks(by: Principal, ids: &[TaskId], command: TaskCommand) -> Call {
    let commands = ids.iter().map(|id| Command::Task(*id, command.clone().into())).collect();
    Call { by, commands, arguments: format!("{command:?}"), has_git_steps: false }
}

pub fn archive_receipt(thread: &str) -> String {
    format!("user_confirmation=message-4 thread_id={thread} archived=true")
}

pub fn footprint(path: &str) -> Footprint {
    Footprint::from_flags(&[path.to_owned()], &[], &[]).unwrap()
}

pub fn closing(state: ResolutionState, dice: &mut Dice) -> Closing {
    Closing { state, reason: dice.words(), evidence: "message 7".to_owned() }
}

pub fn new_task(world: &World, department: &str, dice: &mut Dice) -> NewTask {
    let brief = Brief {
        title: dice.words(),
        details: "d".to_owned(),
        acceptance_exit: "a".to_owned(),
        failure_paths: vec!["f".to_owned()],
        ..Brief::default()
    };
    NewTask {
        task_id: dice.task_id(),
        brief,
        department: department.to_owned(),
        from_department: world.name("lead"),
        is_proposal: false,
        is_request: false,
        reviews: None,
        replaces: None,
        authorization: None,
        authorization_evidence: String::new(),
        client_key: dice.unique("key"),
        made_before: None,
    }
}

pub fn create(by: Principal, new: NewTask) -> Call {
    let arguments = format!(
        "new {} for {} after {:?} reviews {:?} replaces {:?} {:?} proposal {}",
        new.task_id, new.department, new.brief.after, new.reviews, new.replaces, new.authorization, new.is_proposal
    );
    Call { by, commands: vec![Command::Create(new.into())], arguments, has_git_steps: false }
}

/// The call for step number `step` of a matter, made by the one who must act.
pub fn offered(world: &World, matter: &Attention, step: usize, dice: &mut Dice, mood: Mood) -> Call {
    let by = match matter.who {
        Who::User => Principal::user(),
        Who::Department(name) => holder(world, name),
        Who::Executor(id) => session(world, Some(&world.tasks.known()[&id].temporary.as_ref().unwrap().thread_id)),
    };
    let Some(step) = matter.steps.get(step) else { return errand(world, matter, dice) };
    let guard = |id: &TaskId, ask| world.tasks.known()[id].guard(ask).map(str::to_owned);
    match step {
        NextStep::Do(action, id) => act(world, by, *action, *id, dice, mood),
        NextStep::Reply { task_id, ask, yes } => {
            reply(by, *task_id, *ask, *yes && !mood.goes_wrong(dice, 3), guard(task_id, *ask), dice)
        }
        NextStep::AckWithReason(id) => on_tasks(by, &[*id], TaskCommand::Ack { reason: dice.words(), is_alone: true }),
        NextStep::WaitOnlyFor(id, others) => {
            let amendment = Amendment { after: Some(others.clone()), ..Amendment::default() };
            on_tasks(by, &[*id], TaskCommand::Amend { amendment, reason: dice.words(), revision: None })
        }
        NextStep::NewAudit { work, department } => {
            create(by, NewTask { reviews: Some(*work), ..new_task(world, department, dice) })
        }
        NextStep::TaskFromRequest(id) => {
            create(by, NewTask { replaces: Some(*id), ..new_task(world, &world.name("lead"), dice) })
        }
        NextStep::ConfirmRule(id) => {
            let recorded = &world.tasks.known()[id].temporary.as_ref().unwrap().thread_id;
            let thread = Some(if recorded.is_empty() { dice.unique("temp") } else { recorded.clone() });
            let mark = OutsourcingCommand::MarkSession { state: SessionState::Active, evidence: dice.words(), thread };
            outsourcing(by, *id, Action::MarkSession, vec![mark])
        }
        NextStep::Deliver(id) => deliver(world, by, *id, dice),
        NextStep::Land(id) => first_part_of_landing(world, by, *id, dice, mood),
        NextStep::IntegrateIn { work, department } => integrate(world, by, *work, Some(department), dice),
        NextStep::RecordTest { work, audit } => record_test(world, by, *work, *audit),
        NextStep::AckMergeOfDepartment(role_id) => {
            single(by, Command::Session(role_id.clone(), SessionCommand::AckMerge { reason: dice.words() }))
        }
        NextStep::ApproveCheck { .. } => unreachable!("every check was approved at the start"),
        NextStep::Sync => unreachable!("a sync is no call"),
        NextStep::Show(_) | NextStep::Doctor => unreachable!("{step:?} is offered although no record is damaged"),
    }
}

/// What the user has done for a matter that concerns no task.
fn errand(world: &World, matter: &Attention, dice: &mut Dice) -> Call {
    let (name, thread) = (matter.department.to_owned(), matter.thread.to_owned());
    let receipt = archive_receipt(&thread);
    let command = match matter.matter {
        Matter::Unfreeze => Command::SetWorkMode { mode: WorkMode::Normal, evidence: dice.words(), is_lost: false },
        Matter::Archive if world.team.departments[&name].pending_archives.contains(&thread) => {
            Command::Session(name, SessionCommand::RecordArchive { thread, receipt })
        }
        Matter::Archive => Command::Session(name, SessionCommand::FinishSwitch { new_thread: None, receipt }),
        Matter::Relay => {
            Command::Session(name, SessionCommand::Register { thread: dice.unique("new"), evidence: dice.words() })
        }
        other => unreachable!("{other} comes with no step"),
    };
    single(Principal::user(), command)
}

pub fn reply(by: Principal, id: TaskId, ask: Ask, yes: bool, shown: Option<String>, dice: &mut Dice) -> Call {
    let evidence = dice.words();
    let command = match (ask, yes) {
        (Ask::Question, _) => TaskCommand::Answer { text: evidence, shown },
        (Ask::Consent, true) => TaskCommand::Authorize { state: Authorization::UserConfirmed, evidence, shown },
        (Ask::Consent, false) => TaskCommand::Authorize { state: Authorization::UserRejected, evidence, shown },
        (Ask::Trial, true) => TaskCommand::Trial { state: TrialState::Accepted, evidence, shown },
        (Ask::Trial, false) => TaskCommand::Trial { state: TrialState::Rejected, evidence, shown },
    };
    on_tasks(by, &[id], command)
}

/// `action` on a task, with the arguments that `views::attention` prints for it.
pub fn act(world: &World, by: Principal, action: Action, id: TaskId, dice: &mut Dice, mood: Mood) -> Call {
    let task = &world.tasks.known()[&id];
    let reason = dice.words();
    let command = match action {
        Action::Accept => TaskCommand::Accept,
        Action::Decline => TaskCommand::Decline(closing(ResolutionState::Abandoned, dice)),
        Action::Claim => TaskCommand::Claim { fingerprint: "bytes".to_owned() },
        Action::Note => TaskCommand::Note { text: reason, artifacts: Vec::new(), domain_stage: None },
        Action::Block => TaskCommand::Block { reason, on: Vec::new() },
        Action::Wait => TaskCommand::Wait { reason, question: Some(Question::to(USER)) },
        Action::Heard => TaskCommand::Heard,
        Action::Answer => TaskCommand::Answer { text: reason, shown: task.guard(Ask::Question).map(str::to_owned) },
        Action::Resume => TaskCommand::Resume,
        Action::Release => TaskCommand::Release { reason },
        Action::Complete => {
            let decision = if mood.goes_wrong(dice, 2) { Decision::Fail } else { Decision::Pass };
            let verified = dice.unique("checked");
            let delivery = Delivery {
                artifacts: vec!["out.md".to_owned()],
                verified: vec![verified.clone()],
                unverified: vec!["u".to_owned()],
                mistake_check: "m".to_owned(),
                report: "out.md".to_owned(),
                verdict: task.is_audit().then(|| Verdict::new(decision, &format!("{decision}: {reason}"))),
                ..Delivery::default()
            };
            let revision = task.brief_changed.then_some(task.revision);
            let mut call = on_tasks(by, &[id], TaskCommand::Complete { delivery, revision });
            if !world.records[&id].checks.is_empty() {
                call.commands.insert(0, Command::Task(id, check_run(0, TREE, true).into()));
            }
            return Call { arguments: format!("complete {decision} {verified} {revision:?}"), ..call };
        }
        Action::Ack => TaskCommand::Ack { reason: String::new(), is_alone: true },
        Action::AckMerge => TaskCommand::AckMerge { reason },
        Action::Rework => TaskCommand::Rework { reason },
        Action::Trial => TaskCommand::Trial { state: TrialState::Requested, evidence: reason, shown: None },
        Action::Resolve if task.authorization_state == Authorization::UserRejected => {
            TaskCommand::close(closing(ResolutionState::RejectedByUser, dice), None)
        }
        Action::Resolve => TaskCommand::close(closing(ResolutionState::Abandoned, dice), None),
        Action::DeclareImpact => declare(&dice.unique("own")),
        _ => return outsourcing_step(world, by, action, id, dice, mood),
    };
    on_tasks(by, &[id], command)
}

pub fn check_run(exit_code: i32, tree: &str, is_for_completion: bool) -> TaskCommand {
    let run = serde_json::json!({
        "name": "tests", "command": "true", "exit_code": exit_code, "duration_ms": 5, "tree": tree,
        "at": "2027-01-04T10:00+00:00",
    });
    TaskCommand::RecordChecks { runs: vec![serde_json::from_value(run).unwrap()], is_for_completion }
}

pub fn declare(path: &str) -> TaskCommand {
    TaskCommand::DeclareImpact {
        footprint: footprint(path),
        base: "HEAD".into(),
        revision: None,
        asks_admission: false,
    }
}

pub fn outsourcing(by: Principal, id: TaskId, action: Action, steps: Vec<OutsourcingCommand>) -> Call {
    let has_git_steps = [Action::Provision, Action::Promote, Action::Cleanup, Action::Reconcile].contains(&action);
    let arguments = match steps.first() {
        Some(OutsourcingCommand::StartCleanup { evidence, .. }) => format!("{action} with {evidence:?}"),
        _ if has_git_steps => format!("{action} in {} step(s)", steps.len()),
        _ => format!("{steps:?}"),
    };
    let commands = steps.into_iter().map(|step| Command::Outsourcing(id, action, step.into())).collect();
    Call { by, commands, arguments, has_git_steps }
}

fn outsourcing_step(world: &World, by: Principal, action: Action, id: TaskId, dice: &mut Dice, mood: Mood) -> Call {
    use OutsourcingCommand::*;
    let task = &world.records[&id];
    let executor = task.temporary_executor.as_deref();
    let evidence = dice.words();
    let admission = AdmissionFacts::default();
    let rule_digest = "rules".to_owned();
    let via = if action == Action::Reconcile { Via::Reconcile } else { Via::Itself };
    let reason = "git failed".to_owned();
    let finish_cleanup = FinishCleanup { kept_files: String::new(), delivered: vec!["export".to_owned()], via };
    // A git step ends well, fails, or is killed.
    let mut git_step = |start, finish, fail| {
        if !mood.goes_wrong(dice, 4) {
            vec![start, finish]
        } else if dice.one_in(2) {
            vec![start, fail]
        } else {
            vec![start]
        }
    };
    let steps = match action {
        Action::Provision => {
            let assignment = Assignment {
                executor_id: "temp".to_owned(),
                brief: evidence,
                footprint: footprint(["export", "import"][task.revision as usize % 2]),
                ..Assignment::default()
            };
            let workspace = WorkspaceRecord::planned(task, "codex/temp".into(), "base".into(), "main".into());
            let admission = AdmissionFacts { manual_decision: Some("go ahead".to_owned()), ..admission };
            let start = StartProvision { assignment, workspace, admission };
            git_step(start, FinishProvision { rule_digest, via }, FailProvision { reason })
        }
        Action::Promote => {
            let test = executor.and_then(|it| TaskId::parse(&it.integration.as_ref()?.test_task_id).ok());
            let [main_branch, old, target, tree] = ["main", "base", "tested", "tree"].map(str::to_owned);
            let start = StartPromotion { main_branch, old, target, tree, test };
            git_step(start, FinishPromotion { via }, FailPromotion { reason })
        }
        Action::Cleanup => {
            let start = StartCleanup { head: "head".into(), evidence, discard_ignored: false, kept_refs: vec![], via };
            git_step(start, finish_cleanup, FailCleanup { reason, via })
        }
        Action::Reconcile => match executor {
            Some(it) if it.stage() == Stage::Provisioning => vec![FinishProvision { rule_digest, via }],
            Some(it) if it.cleanup_is_open() => vec![finish_cleanup],
            Some(it) if it.promotion_is_open() && dice.one_in(2) => vec![FinishPromotion { via }],
            Some(it) if it.promotion_is_open() => vec![FailPromotion { reason }],
            Some(it) if it.is_promoted() => vec![UndoPromotion],
            _ => Vec::new(),
        },
        Action::ResetProvision => vec![Reset { evidence }],
        Action::MarkSession => {
            let evidence = archive_receipt(executor.map_or("", |it| &it.temporary_session.thread_id));
            vec![MarkSession { state: SessionState::Archived, evidence, thread: None }]
        }
        Action::AmendOutsourced => {
            let footprint = footprint(dice.pick::<&str>(&["export", "import", "src"]));
            vec![Amend { brief: evidence, footprint, rule_digest, admission }]
        }
        Action::PauseOutsourced => {
            vec![Pause { state: *dice.pick(&[State::Blocked, State::WaitingInput]), reason: evidence }]
        }
        Action::ResumeOutsourced => vec![Resume { evidence, admission }],
        Action::Candidate => {
            vec![Candidate { commit: dice.unique("commit"), tree: dice.unique("tree"), base: "base".to_owned() }]
        }
        Action::AcceptCandidate => {
            let state = if mood.goes_wrong(dice, 4) { AcceptanceState::Rejected } else { AcceptanceState::Confirmed };
            let candidate = world.tasks.known()[&id].guard(Ask::Trial).map(|guard| guard.parse().unwrap());
            vec![Accept { state, evidence, candidate }]
        }
        Action::ReviewCandidate => {
            vec![Review { decision: *dice.pick(&[Decision::Pass, Decision::Fail]), evidence, candidate: None }]
        }
        Action::Submit => vec![Submit { evidence, candidate: None }],
        Action::ReceiveDelivery => vec![Acknowledge],
        Action::ReworkOutsourced => vec![Rework { evidence, rule_digest, admission }],
        Action::Integrate => return integrate(world, by, id, None, dice),
        Action::Absorb => {
            let scopes = executor.map(|it| it.absorption.pending()).unwrap_or_default();
            vec![Absorb { scopes, state: Absorbed::Completed, evidence }]
        }
        Action::Abandon => vec![Abandon { evidence }],
        _ => unreachable!("{action} is no step of a task"),
    };
    outsourcing(by, id, action, steps)
}

/// As `temporary integrate`: the plan, its audit, and the plan again with that audit's id.
pub fn integrate(world: &World, by: Principal, id: TaskId, department: Option<&str>, dice: &mut Dice) -> Call {
    let department = department.unwrap_or(world.team.testers()[0]);
    let audit = NewTask { reviews: Some(id), client_key: dice.unique(TEST_PLAN), ..new_task(world, department, dice) };
    let plan = TestPlan {
        id: audit.client_key.clone(),
        commit: "tested".to_owned(),
        tree: "tree".to_owned(),
        base: "base".to_owned(),
        main_branch: "main".to_owned(),
        department: department.to_owned(),
        test_task_id: None,
        extra: Extra::default(),
    };
    let queued = TestPlan { test_task_id: Some(audit.task_id), ..plan.clone() };
    let save = |plan| Command::Outsourcing(id, Action::Integrate, OutsourcingCommand::PlanTest(plan).into());
    let arguments = format!("integrate, audit {} in {department}", audit.task_id);
    let mut commands = vec![save(plan), Command::Create(audit.into()), save(queued)];
    if world.tasks.known()[&id].temporary.as_ref().is_some_and(|it| it.stage == Stage::Submitted) {
        commands.insert(0, Command::Outsourcing(id, Action::ReceiveDelivery, OutsourcingCommand::Acknowledge.into()));
    }
    Call { by, commands, arguments, has_git_steps: true }
}

/// As `temporary deliver`.
fn deliver(world: &World, by: Principal, id: TaskId, dice: &mut Dice) -> Call {
    use OutsourcingCommand::*;
    let commit = dice.unique("commit");
    let arguments = format!("deliver {commit}");
    let candidate = Some(world.records[&id].temporary_executor.as_ref().unwrap().candidate_revision + 1);
    let parts = [
        (Action::Candidate, Candidate { commit, tree: dice.unique("tree"), base: "base".to_owned() }),
        (Action::AcceptCandidate, Accept { state: AcceptanceState::Confirmed, evidence: dice.words(), candidate }),
        (Action::Submit, Submit { evidence: dice.words(), candidate: None }),
    ];
    let commands = parts.map(|(action, part)| Command::Outsourcing(id, action, part.into())).into();
    Call { by, commands, arguments, has_git_steps: true }
}

/// `temporary land` can stop after any of its parts, and is then offered again.
fn first_part_of_landing(world: &World, by: Principal, id: TaskId, dice: &mut Dice, mood: Mood) -> Call {
    let outsourcing = world.tasks.known()[&id].temporary.as_ref().unwrap();
    let test = outsourcing.test.as_ref();
    let named = outsourcing.planned_audit.into_iter().chain(test.and_then(|test| test.audit));
    let audit = named.filter_map(|audit| world.tasks.get(audit)).find(|audit| audit.resolution.is_none());
    match (outsourcing.stage, audit) {
        (Stage::Absorbing, _) => act(world, by, Action::Absorb, id, dice, mood),
        (Stage::Cleaning, _) => act(world, by, Action::Cleanup, id, dice, mood),
        (_, Some(audit)) if audit.is(State::Completed) => act(world, by, Action::Ack, audit.task_id, dice, mood),
        (_, Some(audit)) if !test.is_some_and(|test| test.is_verdict_of(audit)) => {
            record_test(world, by, id, audit.task_id)
        }
        _ => {
            let mut call = act(world, by, Action::Promote, id, dice, mood);
            if !world.records[&id].checks.is_empty() {
                if dice.one_in(2) {
                    let [commit, tree, base] = ["merged", TREE, "moved"].map(str::to_owned);
                    let retest = OutsourcingCommand::Retest { commit, tree, base };
                    call.commands.insert(0, Command::Outsourcing(id, Action::Retest, retest.into()));
                }
                call.commands.insert(0, Command::Task(id, check_run(0, TREE, false).into()));
            }
            call
        }
    }
}

pub fn record_test(world: &World, by: Principal, work: TaskId, audit: TaskId) -> Call {
    let verdict = world.records[&audit].verdict.clone().unwrap_or_else(|| Verdict::new(Decision::Pass, ""));
    let test = Integration {
        candidate_commit: "tested".to_owned(),
        tested_commit: "tested".to_owned(),
        tested_base: "base".to_owned(),
        tree_oid: "tree".to_owned(),
        test_definition: "v".to_owned(),
        environment: "e".to_owned(),
        evidence: "e".to_owned(),
        test_task_id: audit.to_string(),
        report: "out.md".to_owned(),
        report_sha256: verdict.report_sha256,
        unverified: "u".to_owned(),
        result: verdict.decision,
        tested_at: world.now.stamp(),
        audited_commit: String::new(),
        promoted_at: None,
        main_branch: String::new(),
        extra: Extra::default(),
    };
    let call = outsourcing(by, work, Action::RecordTest, vec![OutsourcingCommand::RecordTest(test)]);
    Call { arguments: format!("record the test {audit}"), ..call }
}
