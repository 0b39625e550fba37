//! A shared team of 8 machines, on the real rules, merge and exchange. Only the disk, the network and the clocks are
//! made up: machines drop off the network, processes are killed, replies are lost, pushes race, and each clock jumps.
//!
//! `.ci/run` runs the long one. `AGENT_TEAM_SEED=N` gives another sequence, and `AGENT_TEAM_CASES=N`
//! more of the short ones.

mod ledger;
mod network;
mod node;

use std::cell::{Cell, RefCell};

use agent_team::error::Result;
use agent_team::model::attention::{Attention, Matter, Who, attention};
use agent_team::model::ids;
use agent_team::model::log::Event;
use agent_team::model::rules::{Command, Record, SessionCommand, TaskCommand};
use agent_team::model::sharing::HEADER;
use agent_team::model::task::{Amendment, State};

use self::ledger::Ledger;
use self::network::{Life, Link, Server};
use self::node::{Node, file_of};
use crate::calls::{self, Mood};
use crate::checks::{Checked, Run};
use crate::world::{Call, Dice, ROLES, World};
use crate::{Counts, arbitrary};

const MACHINES: usize = 8;
/// The lead queues new work while fewer tasks than this are open.
const OPEN_TASKS: usize = 12;
/// Past this many history entries a task gets no arbitrary command, so that it can end.
const LONG_HISTORY: usize = 25;

const MUST_HAPPEN: [&str; 11] = [
    "claim",
    "complete",
    "transfer",
    "offline",
    "killed",
    "lost reply",
    "rejected push",
    "see-move",
    "set aside: claim",
    "set aside: complete",
    "set aside: enqueue",
];

struct Simulation {
    dice: Dice,
    server: RefCell<Server>,
    nodes: Vec<Node>,
    ledger: Ledger,
    /// `arbitrary` makes its calls for this one's world.
    run: Run,
}

fn sound_link<'a>(server: &'a RefCell<Server>, life: &'a Life) -> Link<'a> {
    let [loses_reply, was_rejected] = Default::default();
    Link {
        server,
        life,
        is_up: Cell::new(true),
        loses_reply,
        stays_down: false,
        meanwhile: RefCell::default(),
        was_rejected,
    }
}

fn sync(node: &mut Node, server: &RefCell<Server>, call: Option<&Call>) -> Result<Vec<Record>> {
    node.exchange(&sound_link(server, &Life::new(usize::MAX)), call)
}

impl Simulation {
    /// The first machine shares its team, the others join, and the departments spread over them.
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let run = Run::new(&mut dice, false);
        let World { team, lang, dispatch, .. } = run.world.clone();
        let server = RefCell::default();
        let mut nodes: Vec<_> = (0..MACHINES).map(|number| Node::new(run.world.clone(), number)).collect();
        nodes[0].write(file_of(&Record::Team(team.clone().into()), lang));
        nodes[0].write(file_of(&Record::Dispatch(dispatch.unwrap()), lang));
        for name in team.sessions_without_holder() {
            sync(&mut nodes[0], &server, Some(&Node::user_call(name, SessionCommand::Hold))).unwrap();
        }
        for call in arbitrary::opening(&nodes[0].world, &mut dice) {
            nodes[0].run(&call, usize::MAX).unwrap();
        }
        for node in &mut nodes {
            sync(node, &server, None).unwrap();
        }
        Self { dice, server, nodes, ledger: Ledger::new(team, lang), run }
    }

    fn operate(&mut self) -> Checked {
        let holds_any = |node: &Node| ROLES.iter().any(|role| node.world.state().is_here(&node.world.name(role)));
        // Most of what happens, happens where the departments are, or are thought to be.
        let busy: Vec<_> = (0..MACHINES).filter(|at| holds_any(&self.nodes[*at])).collect();
        let at =
            if busy.is_empty() || self.dice.one_in(6) { self.dice.below(MACHINES) } else { *self.dice.pick(&busy) };
        if self.dice.one_in(10) {
            self.nodes[at].world.move_clock(&mut self.dice);
        }
        match self.dice.below(100) {
            0..=1 => self.change_network(),
            2..=3 => self.transfer()?,
            4..=27 => drop(self.exchange(at, None)),
            28..=29 => self.log(at),
            30..=34 => self.move_a_task(at)?,
            35..=49 => self.do_anything(at)?,
            _ => self.do_what_is_offered(at)?,
        }
        self.ledger.follow(&self.server.borrow())?;
        self.ledger.check(&self.nodes)
    }

    /// Cuts a few machines off, and lets the rest back on.
    fn change_network(&mut self) {
        for node in &mut self.nodes {
            node.is_online = !self.dice.one_in(4);
        }
    }

    fn transfer(&mut self) -> Checked {
        let at = self.dice.below(MACHINES);
        let role = *self.dice.pick(&ROLES);
        let evidence = self.dice.unique("the-user-said");
        let command = if self.dice.one_in(4) {
            SessionCommand::Transfer { evidence: evidence.clone() }
        } else {
            SessionCommand::TakeOver { thread: self.dice.unique(role), evidence: evidence.clone() }
        };
        let world = &self.nodes[at].world;
        let name = world.name(role);
        let sessions = world.lang.names().sessions;
        let before = world.team.clone();
        if self.exchange(at, Some(&Node::user_call(role, command))).is_ok_and(|records| !records.is_empty()) {
            let node = &self.nodes[at];
            let now = &node.world.team.departments[&name];
            self.ledger.follow(&self.server.borrow())?;
            ensure!(*now != before.departments[&name], "a receipt for a transfer that is not on record: {name}");
            // With no session to replace and no machine to take it from, no event holds the words.
            if now.lifecycle_history.iter().any(|event| event.evidence.contains(&evidence)) {
                self.ledger.expect_words(sessions, &evidence);
            }
            self.ledger.count("transfer");
        }
        Ok(())
    }

    /// An exchange in which anything may go wrong.
    fn exchange(&mut self, at: usize, call: Option<&Call>) -> Result<Vec<Record>> {
        let Self { dice, server, nodes, ledger, .. } = self;
        let life = Life::new(if dice.one_in(8) { 1 + dice.below(16) } else { usize::MAX });
        let [node, rival] = nodes.get_disjoint_mut([at, (at + 1 + dice.below(MACHINES - 1)) % MACHINES]).unwrap();
        let loses_reply = dice.one_in(8);
        let link = Link { stays_down: dice.one_in(2), ..sound_link(server, &life) };
        link.is_up.set(node.is_online);
        link.loses_reply.set(loses_reply);
        if rival.is_online && dice.one_in(5) {
            // The rival may want a department too, and then often the same one.
            let role = match call.and_then(|call| call.commands.first()) {
                Some(Command::Session(department, _)) => Some(department.clone()),
                _ => dice.one_in(10).then(|| (*dice.pick(&ROLES)).to_owned()),
            };
            let take = SessionCommand::TakeOver { thread: dice.unique("rival"), evidence: dice.words() };
            let take = role.map(|role| Node::user_call(&role, take));
            let server = &*server;
            link.meanwhile.replace(Some(Box::new(move || drop(sync(rival, server, take.as_ref())))));
        }
        let exchanged = node.exchange(&link, call);
        for (name, has_happened) in [
            ("offline", !node.is_online),
            ("killed", life.is_over()),
            ("lost reply", loses_reply && !link.loses_reply.get()),
            ("rejected push", link.was_rejected.get()),
            ("exchange", exchanged.is_ok()),
        ] {
            if has_happened {
                ledger.count(name);
            }
        }
        exchanged
    }

    fn log(&mut self, at: usize) {
        let node = &mut self.nodes[at];
        let department = node.world.name(self.dice.pick::<&str>(&ROLES));
        let fact = self.dice.unique("fact");
        let dash = || "-".to_owned();
        let event = Event {
            time: node.world.now.stamp().to_string(),
            event_id: ids::operation_id("DEC", node.world.now, &fact[7..].to_uppercase()),
            kind: "DECISION".to_owned(),
            task_id: "PROJECT".to_owned(),
            initiator: "user".to_owned(),
            executor_type: "formal".to_owned(),
            executor_id: dash(),
            parent_department: department.clone(),
            fact: fact.clone(),
            trigger: dash(),
            impact: dash(),
            result: dash(),
            pointer: dash(),
        };
        node.log(&department, &event);
        let names = node.world.lang.names();
        self.ledger.expect_words(&names.of(&department, names.logs), &fact);
    }

    /// The lead takes a task from its department, whoever may be at work on it, and gives it to another.
    fn move_a_task(&mut self, at: usize) -> Checked {
        let world = &self.nodes[at].world;
        let movable = world.tasks.open().filter(|task| task.is_unfinished() && task.temporary.is_none());
        let movable: Vec<_> = movable.cloned().collect();
        if movable.is_empty() {
            return Ok(());
        }
        let task = self.dice.pick(&movable);
        let name = world.name(self.dice.pick::<&str>(if task.is_audit() { &ROLES[3..] } else { &ROLES[..3] }));
        let amendment = Amendment {
            department: Some((name.clone(), world.team.departments[&name].tier())),
            ..Amendment::default()
        };
        let release = (!task.is(State::Queued)).then(|| TaskCommand::Release { reason: self.dice.unique("why") });
        let lead = calls::lead(world);
        for command in release.into_iter().chain([TaskCommand::Amend {
            amendment,
            reason: self.dice.unique("why"),
            revision: None,
        }]) {
            let _may_be_refused = self.attempt(at, &calls::on_tasks(lead.clone(), &[task.task_id], command))?;
        }
        Ok(())
    }

    /// Any command from any caller, whether or not this machine may give it.
    fn do_anything(&mut self, at: usize) -> Checked {
        let world = &mut self.nodes[at].world;
        // Long-closed tasks are left in peace, as they are in a real project.
        let is_live = |id: &_| world.tasks.known()[id].is_current() && world.records[id].history.len() < LONG_HISTORY;
        let live: Vec<_> = world.ids.iter().copied().filter(is_live).collect();
        if live.is_empty() {
            return Ok(());
        }
        let all = std::mem::replace(&mut world.ids, live);
        std::mem::swap(world, &mut self.run.world);
        let call = arbitrary::call(&self.run, &mut self.dice);
        std::mem::swap(world, &mut self.run.world);
        world.ids = all;
        self.attempt(at, &call).map(drop)
    }

    fn do_what_is_offered(&mut self, at: usize) -> Checked {
        let world = &self.nodes[at].world;
        let state = world.state();
        let (lead, _) = world.team.lead();
        if state.is_here(lead) && world.tasks.open().count() < OPEN_TASKS && self.dice.one_in(2) {
            for call in arbitrary::opening(world, &mut self.dice) {
                if self.attempt(at, &call)?.is_err() {
                    break;
                }
            }
            return Ok(());
        }
        let agenda = attention(&state);
        let has_session = |name: &str| world.team.departments[name].acting_thread().is_some();
        let is_for_here = |it: &&_| {
            let Attention { who, matter, task, department, .. } = *it;
            let has_workspace = task.is_none_or(|task| state.workspace_elsewhere(task).is_none());
            match who {
                Who::Department(name) => state.is_here(name) && has_session(name),
                Who::Executor(_) => has_workspace,
                Who::User if *matter == Matter::Relay => !has_session(department),
                Who::User if *matter == Matter::Archive && task.is_none() => !state.is_elsewhere(department),
                Who::User if *matter == Matter::Stranded => false,
                Who::User => has_workspace || ![Matter::Archive, Matter::Outsourcing].contains(matter),
            }
        };
        let matters: Vec<_> = agenda.matters.iter().filter(is_for_here).collect();
        if matters.is_empty() {
            drop(self.exchange(at, None));
            return Ok(());
        }
        let matter = *self.dice.pick(&matters);
        let mood = if self.dice.one_in(3) { Mood::Any } else { Mood::Agreeable };
        // A task in hand is often paused or given a note instead, so that transfers and moves find work under way.
        let step = if matter.matter == Matter::InHand { self.dice.below(matter.steps.len()) } else { 0 };
        let call = calls::offered(world, matter, step, &mut self.dice, mood);
        let offered = format!("{:?} of {:?}", matter.steps.get(step), matter.task);
        let needs_remote = self.nodes[at].needs_accepted_push(&call);
        match self.attempt(at, &call)? {
            Err(refusal) if !needs_remote => Err(format!("an offered step was refused: {refusal}: {offered}")),
            _ => Ok(()),
        }
    }

    fn attempt(&mut self, at: usize, call: &Call) -> Checked<Result<()>> {
        if self.nodes[at].needs_accepted_push(call) {
            return Ok(self.exchange(at, Some(call)).map(drop));
        }
        let limit = if self.dice.one_in(20) { 1 } else { usize::MAX };
        match self.nodes[at].run(call, limit) {
            Ok(records) => self.ledger.note(&self.nodes[at], &records).map(Ok),
            Err(refusal) => Ok(Err(refusal.into())),
        }
    }

    /// With the network whole again, a few rounds of syncs leave every machine with the remote's records.
    fn converge(&mut self) -> Checked {
        for round in 0.. {
            ensure!(round < 5, "the machines keep pushing");
            let length = self.server.borrow().length();
            for node in &mut self.nodes {
                sync(node, &self.server, None).map_err(|error| error.message)?;
            }
            if self.server.borrow().length() == length {
                break;
            }
        }
        let server = self.server.borrow();
        for node in &self.nodes {
            let theirs = server.latest().filter(|(file, _)| *file != HEADER);
            ensure!(theirs.eq(&node.files), "{:?} has other records than the remote", node.world.here);
            let state = node.world.state();
            let waiting = node.world.tasks.open().find(|task| state.awaited_department(task).is_some());
            ensure!(waiting.is_none(), "a moved task waits although every machine has synced: {waiting:?}");
        }
        self.ledger.follow(&server)?;
        self.ledger.check(&self.nodes)?;
        self.ledger.check_words(&server)
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

fn simulate(seed: u64, operations: usize) -> Counts {
    let mut simulation = Simulation::new(seed);
    for number in 0..operations {
        simulation.operate().unwrap_or_else(|fault| panic!("AGENT_TEAM_SEED={seed}, operation {number}: {fault}"));
    }
    simulation.converge().unwrap_or_else(|fault| panic!("AGENT_TEAM_SEED={seed}, at the end: {fault}"));
    println!("{} tasks, {:?}", simulation.nodes[0].world.records.len(), simulation.ledger.counts);
    simulation.ledger.counts
}

#[test]
fn a_shared_team_converges_with_one_holder_and_one_claim_at_a_time() {
    let first = setting("AGENT_TEAM_SEED").unwrap_or(1);
    let seeds = first..first + setting("AGENT_TEAM_CASES").unwrap_or(2);
    let counts: Counts = seeds.flat_map(|seed| simulate(seed, 1000)).collect();
    assert!(["claim", "killed", "lost reply"].iter().all(|name| counts.contains_key(*name)));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_same_holds_through_ten_thousand_operations() {
    let counts = simulate(setting("AGENT_TEAM_SEED").unwrap_or(2), 10_000);
    for name in MUST_HAPPEN {
        assert!(counts.get(name).is_some_and(|count| *count >= 5), "the simulation hardly reaches {name}");
    }
}
