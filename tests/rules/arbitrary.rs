//! Commands that nobody offered, from any caller. Many are refused, which is part of the test.

use agent_team::model::attention::{Attention, attention};
use agent_team::model::dispatch::WorkMode;
use agent_team::model::principal::{Caller, Identity, Principal};
use agent_team::model::rules::{Command, NewQuestion, NewTask, OutsourcingCommand, SessionCommand, TaskCommand};
use agent_team::model::staffing::DepartmentSpec;
use agent_team::model::task::{Amendment, Ask, Authorization, Question, ResolutionState, State, Summary, USER};
use agent_team::model::temporary::{AcceptanceState, SessionState, Stage};
use agent_team::model::user::{self, Act, Item, Offer, Offers, Place};
use agent_team::model::{Action, TaskId};

use crate::calls::{self, Mood, act, closing, create, holder, lead, new_task, on_tasks, outsourcing, single};
use crate::checks::Run;
use crate::world::{Call, Dice, ROLES, TREE, World};

/// Gets a sequence to where things can go wrong: a result or an outsourced task, and a task that waits for it.
pub fn opening(world: &World, dice: &mut Dice) -> Vec<Call> {
    let mut work = new_task(world, &world.name("dev"), dice);
    let id = work.task_id;
    if dice.one_in(2) {
        work.authorization = Some(Authorization::UserConfirmed);
        work.authorization_evidence = "outsource it".to_owned();
    }
    if dice.one_in(4) {
        work.brief.review_by = vec![world.name("test")];
    }
    let mut calls = vec![create(lead(world), work)];
    let mut gate = id;
    for role in ["test", "security", "test"].into_iter().take(dice.below(4)) {
        let audit = NewTask { reviews: Some(id), ..new_task(world, &world.name(role), dice) };
        gate = *dice.pick(&[gate, audit.task_id]);
        calls.push(create(lead(world), audit));
    }
    if dice.one_in(2) {
        let mut next = new_task(world, &world.name("design"), dice);
        next.brief.after = vec![gate];
        calls.push(create(lead(world), next));
    }
    calls
}

/// A caller of any kind: past and present sessions, strangers, labels, nested hosts and the user.
fn anybody(world: &World, dice: &mut Dice) -> Principal {
    let mut threads: Vec<_> = ROLES.iter().map(|role| format!("{role}-1")).chain(["stranger".to_owned()]).collect();
    threads.extend(world.team.departments.values().flat_map(|department| department.threads().map(str::to_owned)));
    threads.extend(world.tasks.known().values().filter_map(|task| Some(task.temporary.as_ref()?.thread_id.clone())));
    threads.retain(|thread| !thread.is_empty());
    let label = |dice: &mut Dice| match dice.below(6) {
        0 => Some(dice.pick(&threads).clone()),
        1 => Some((*dice.pick(&["a helper", USER, "lead/lead-1", "test/test-1"])).to_owned()),
        _ => None,
    };
    let caller = Caller {
        actor: label(dice),
        session_ids: (0..*dice.pick(&[0, 1, 1, 1, 2])).map(|_| dice.pick(&threads).clone()).collect(),
        is_in_other_host: dice.one_in(10),
        is_unattended: false,
    };
    let given = label(dice);
    let Ok(by) = Principal::identify(&world.team, &world.tasks, &caller, "--actor", given.as_deref()) else {
        return Principal::user();
    };
    if let Some(own) = caller.own_session().and_then(|thread| world.team.session(thread)) {
        assert_eq!(by.identity, Identity::Session(own), "{caller:?} passes as another with {given:?}");
    }
    by
}

/// A task that `suits`, if there is one, and now and then any task.
fn some_task(world: &World, dice: &mut Dice, suits: impl Fn(&Summary) -> bool) -> TaskId {
    let suitable: Vec<_> = world.ids.iter().copied().filter(|id| suits(&world.tasks.known()[id])).collect();
    if suitable.is_empty() || dice.one_in(8) { *dice.pick(&world.ids) } else { *dice.pick(&suitable) }
}

pub fn call(run: &Run, dice: &mut Dice) -> Call {
    let world = &run.world;
    let is_for_outsourcing = |task: &Summary| match task.temporary {
        Some(_) => task.is_open(),
        None => task.is(State::Queued) && task.authorization_state == Authorization::UserConfirmed,
    };
    let has_outsourcing = world.tasks.known().values().map(|task| &**task).any(is_for_outsourcing);
    let mut call = match dice.below(20) {
        0..=2 if world.ids.len() < 8 => new(world, dice),
        3 => of_team(world, dice),
        4 if dice.one_in(2) => return of_user(world, dice),
        4..=5 => answer(run, dice),
        6..=12 if has_outsourcing => of_outsourced(world, some_task(world, dice, is_for_outsourcing), dice),
        _ => of_task(world, dice),
    };
    if dice.one_in(4) {
        call.by = if dice.one_in(6) { Principal::user() } else { anybody(world, dice) };
    }
    call
}

/// A call that aims at a gate: it raises an objection late, replaces what was asked, or tries to get past either.
pub fn at_a_gate(run: &Run, dice: &mut Dice) -> Option<Call> {
    let world = &run.world;
    let mut aims = Vec::new();
    for (&id, task) in world.tasks.known() {
        let stage = task.temporary.as_ref().map(|outsourced| outsourced.stage);
        if run.oracle.stands(id) {
            aims.push((id, if stage.is_some() { Action::Promote } else { Action::Ack }));
        }
        if task.is_open() && task.dependencies().next().is_some() && !task.is(State::Claimed) {
            let start = if task.is(State::Queued) { Action::Claim } else { Action::Resume };
            aims.push((id, if stage.is_some() { Action::ResumeOutsourced } else { start }));
        }
        let is_awaited = task.is_settled() && world.tasks.dependents(id).next().is_some();
        if (is_awaited || stage == Some(Stage::Promoting)) && world.ids.len() < 8 {
            aims.extend([(id, Action::Enqueue); 2]);
        }
        for (ask, _) in &task.guards {
            aims.push(match ask {
                Ask::Consent => (id, Action::Amend),
                Ask::Question => (id, Action::Wait),
                Ask::Trial => (id, if stage.is_some() { Action::Candidate } else { Action::Trial }),
            });
            aims.push((id, Action::Answer));
        }
    }
    let (id, action) = *aims.get(dice.below(aims.len() + 1))?;
    let by = lead(world);
    Some(match action {
        Action::Enqueue => create(by, NewTask { reviews: Some(id), ..new_task(world, &world.name("security"), dice) }),
        Action::Amend => {
            let amendment = Amendment { title: Some(dice.words()), ..Amendment::default() };
            on_tasks(by, &[id], TaskCommand::Amend { amendment, reason: dice.words(), revision: None })
        }
        Action::Answer => reply(world, id, world.tasks.known()[&id].guards[0].0, None, dice),
        _ => act(world, by, action, id, dice, Mood::Any),
    })
}

fn new(world: &World, dice: &mut Dice) -> Call {
    if dice.one_in(6) {
        let department = world.name(dice.pick::<&str>(&ROLES));
        let by = holder(world, &department);
        let options = vec![dice.words(); dice.below(2)];
        return single(
            by,
            Command::Ask(NewQuestion { task_id: dice.task_id(), department, text: dice.words(), options }),
        );
    }
    let is_audit = dice.one_in(2);
    let role = if is_audit { *dice.pick(&ROLES[3..]) } else { *dice.pick(&ROLES) };
    let mut new = new_task(world, &world.name(role), dice);
    if is_audit {
        new.reviews = Some(some_task(world, dice, |task| !task.is_audit()));
    }
    if dice.one_in(3) {
        new.brief.review_by = ROLES[3..].iter().take(1 + dice.below(2)).map(|role| world.name(role)).collect();
    }
    if dice.one_in(3) {
        new.brief.after = vec![*dice.pick(&world.ids)];
    }
    match dice.below(8) {
        0 => new.is_proposal = true,
        1..=2 => new.replaces = Some(some_task(world, dice, Summary::is_unfinished)),
        _ => {}
    }
    if !new.is_proposal && dice.one_in(3) {
        use Authorization::*;
        new.authorization = Some(*dice.pick(&[None, UserRequired, UserConfirmed]));
        new.authorization_evidence = dice.words();
    }
    create(lead(world), new)
}

/// One of the acts that are offered to the user. The rules must take every one of them.
fn of_user(world: &World, dice: &mut Dice) -> Call {
    let state = world.state();
    let agenda = attention(&state);
    let items = world.ids.iter().map(|id| Item::Task(*id)).chain(agenda.all().filter_map(Attention::item));
    let offers = Offers { state, agenda: &agenda };
    let open: Vec<_> = items.chain([Item::Team]).flat_map(|item| offers.open(&item)).collect();
    let Offer { item, act, .. } = dice.pick(&open);
    let command = if *act == Act::Tell {
        let request = user::request(&world.team, dice.task_id(), dice.words(), world.lang);
        Command::Create(NewTask { client_key: dice.unique("key"), ..request }.into())
    } else {
        let record = item.task_id().map(|id| &world.records[&id]);
        user::command(&world.team, (item, record), *act, dice.words(), Place::Board).unwrap()
    };
    single(Principal::user_at(Place::Board), command)
}

fn of_team(world: &World, dice: &mut Dice) -> Call {
    let role = *dice.pick(&ROLES);
    let name = world.name(role);
    let department = &world.team.departments[&name];
    let (thread, evidence) = (dice.unique(role), dice.words());
    let command = match dice.below(9) {
        _ if !department.active => Command::AddDepartments(vec![DepartmentSpec::named(role)]),
        _ if department.acting_thread().is_none() => Command::DeactivateDepartments { names: vec![name], evidence },
        _ if department.is_switching() => Command::Session(name, SessionCommand::Register { thread, evidence }),
        0..=2 => Command::SetWorkMode { mode: WorkMode::Frozen, evidence, is_lost: false },
        3..=4 => Command::Session(name, SessionCommand::TakeOver { thread, evidence }),
        5 => Command::Session(name, SessionCommand::BeginSwitch { old_thread: None, reason: evidence }),
        _ => Command::Session(name, SessionCommand::Retire { receipt: calls::archive_receipt(&department.thread_id) }),
    };
    single(lead(world), command)
}

/// An answer with no guard, or with one that was offered at some time.
fn answer(run: &Run, dice: &mut Dice) -> Call {
    let world = &run.world;
    let shown = &run.oracle.shown;
    let (id, ask, mut guard) = if shown.is_empty() {
        (*dice.pick(&world.ids), *dice.pick(&[Ask::Consent, Ask::Question, Ask::Trial]), None)
    } else {
        let shown = dice.pick(shown);
        (shown.task_id, shown.ask, Some(shown.guard.clone()))
    };
    if dice.one_in(2) {
        guard = None;
    }
    reply(world, id, ask, guard, dice)
}

fn reply(world: &World, id: TaskId, ask: Ask, guard: Option<String>, dice: &mut Dice) -> Call {
    if ask == Ask::Trial && world.records[&id].temporary_executor.is_some() {
        use AcceptanceState::*;
        let state = *dice.pick(&[Confirmed, Rejected, Delegated, NotApplicable]);
        let candidate = guard.and_then(|guard| guard.parse().ok());
        let accept = OutsourcingCommand::Accept { state, evidence: dice.words(), candidate };
        return outsourcing(lead(world), id, Action::AcceptCandidate, vec![accept]);
    }
    calls::reply(lead(world), id, ask, !dice.one_in(3), guard, dice)
}

fn of_task(world: &World, dice: &mut Dice) -> Call {
    let is_finished = |task: &Summary| task.execution_state.is_finished();
    let unfinished = some_task(world, dice, Summary::is_unfinished);
    let finished = some_task(world, dice, is_finished);
    let begun = some_task(world, dice, Summary::is_in_hand);
    let other = *dice.pick(&world.ids);
    let reason = dice.words();
    if !world.records[&begun].checks.is_empty() && dice.one_in(3) {
        let by = holder(world, &world.records[&begun].department);
        if dice.one_in(2) {
            let run = calls::check_run(dice.below(2) as i32, dice.pick::<&str>(&[TREE, "another tree"]), false);
            // Each run is recorded, so the same call again is no retry.
            return Call { has_git_steps: true, ..on_tasks(by, &[begun], run) };
        }
        // As through MCP, which runs nothing.
        let mut call = act(world, by, Action::Complete, begun, dice, Mood::Any);
        call.commands.remove(0);
        return call;
    }
    let (id, command) = match dice.below(24) {
        0..=4 => {
            let action = *dice.pick(&[Action::Claim, Action::Resume, Action::Complete, Action::Release]);
            let id = if action == Action::Claim { unfinished } else { begun };
            let helper = world.name(dice.pick::<&str>(&ROLES));
            let department = if dice.one_in(3) { &helper } else { &world.records[&id].department };
            return act(world, holder(world, department), action, id, dice, Mood::Any);
        }
        5..=10 => {
            let action = *dice.pick(&[Action::Ack, Action::Rework, Action::Rework, Action::Trial, Action::Note]);
            return act(world, lead(world), action, finished, dice, Mood::Any);
        }
        11 => (finished, TaskCommand::Ack { reason, is_alone: true }),
        12 => {
            let both = [finished, some_task(world, dice, |task| is_finished(task) && task.task_id != finished)];
            return on_tasks(lead(world), &both, TaskCommand::Ack { reason, is_alone: false });
        }
        13..=14 => (begun, TaskCommand::Block { reason, on: vec![other; dice.below(2)] }),
        15..=16 => {
            let department = world.name(dice.pick::<&str>(&ROLES));
            let to = *dice.pick(&[None, Some(USER), Some(&department)]);
            (begun, TaskCommand::Wait { reason, question: to.map(Question::to) })
        }
        17..=19 => (unfinished, TaskCommand::Amend { amendment: amendment(world, dice), reason, revision: None }),
        20 => {
            (unfinished, TaskCommand::Authorize { state: Authorization::UserRequired, evidence: reason, shown: None })
        }
        21 => (unfinished, calls::declare(dice.pick::<&str>(&["export", "src"]))),
        22 => (unfinished, TaskCommand::close(closing(ResolutionState::Superseded, dice), Some(other))),
        _ => {
            let some = [unfinished, some_task(world, dice, Summary::is_unfinished)];
            let close = TaskCommand::close(closing(ResolutionState::Abandoned, dice), None);
            return on_tasks(lead(world), &some[dice.below(2)..], close);
        }
    };
    on_tasks(lead(world), &[id], command)
}

fn amendment(world: &World, dice: &mut Dice) -> Amendment {
    let mut amendment = Amendment { evidence: dice.one_in(4).then(|| dice.words()), ..Amendment::default() };
    match dice.below(6) {
        0 => amendment.priority = Some(dice.below(4) as u8),
        1 => amendment.after = Some(vec![*dice.pick(&world.ids)]),
        2 => {
            let (name, department) = *dice.pick(&Vec::from_iter(world.team.active()));
            amendment.department = Some((name.to_owned(), department.tier()));
        }
        _ => amendment.title = Some(dice.words()),
    }
    amendment
}

fn of_outsourced(world: &World, id: TaskId, dice: &mut Dice) -> Call {
    use Action::*;
    let by = lead(world);
    let Some(outsourced) = &world.tasks.known()[&id].temporary else {
        return act(world, by, Provision, id, dice, Mood::Any);
    };
    let audits: Vec<_> = world.tasks.audits_of(id).map(|audit| audit.task_id).collect();
    match dice.below(12) {
        0 if !audits.is_empty() => calls::record_test(world, by, id, *dice.pick(&audits)),
        1 if world.ids.len() < 8 => calls::integrate(world, by, id, Some(&world.name("security")), dice),
        2 => {
            let state = *dice.pick(&[SessionState::Standby, SessionState::Failed]);
            let mark = OutsourcingCommand::MarkSession { state, evidence: dice.words(), thread: None };
            outsourcing(by, id, MarkSession, vec![mark])
        }
        3 => act(world, by, *dice.pick(&[Abandon, ResetProvision, Cleanup, Absorb]), id, dice, Mood::Any),
        4..=7 => {
            let changes = [AmendOutsourced, PauseOutsourced, ResumeOutsourced, Candidate, ReviewCandidate];
            act(world, by, *dice.pick(&[&changes[..], &[ReworkOutsourced, Promote]].concat()), id, dice, Mood::Any)
        }
        _ => {
            // The usual step of its stage, whatever stands in the way.
            let action = match outsourced.stage {
                Stage::Working => Candidate,
                Stage::Accepting => AcceptCandidate,
                Stage::Submitting => Submit,
                Stage::Submitted => ReceiveDelivery,
                _ => Promote,
            };
            act(world, by, action, id, dice, Mood::Agreeable)
        }
    }
}
