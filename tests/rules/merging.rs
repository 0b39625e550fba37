//! Clones of one layer, each changed by the real rules, whose records are merged in a random order.

use std::collections::BTreeSet;

use agent_team::model::attention::{Matter, attention};
use agent_team::model::merge::{dispatch, task, team};
use agent_team::model::role::Tier;
use agent_team::model::rules::{Command, Record, Refusal, SessionCommand};
use agent_team::model::staffing::DepartmentSpec;
use agent_team::model::task::Authorization;
use agent_team::model::team::Mode;
use agent_team::model::{Action, TaskId, json};

use crate::calls::{self, Mood};
use crate::checks::{Checked, Run};
use crate::world::{Call, Dice, ROLES, World};
use crate::{arbitrary, merge_checks, offered};

pub const CASES: u64 = 160;

pub const MUST_HAPPEN: [&str; 9] = [
    Matter::Merged.as_str(),
    "merged: task",
    "merged: outsourced task",
    "merged: three versions",
    "merged: sessions",
    "merged: freeze",
    "lost: result",
    "lost: start",
    "lost: session",
];

/// Each wording of each task that the user has confirmed, in any clone.
pub type Consents = BTreeSet<(TaskId, String)>;

struct Clones {
    worlds: Vec<World>,
    consents: Consents,
}

pub fn play(run: &mut Run, dice: &mut Dice) -> Checked {
    let mut clones = Clones { worlds: Vec::new(), consents: Consents::new() };
    for call in arbitrary::opening(&run.world, dice) {
        let _may_be_refused = clones.attempt(run, &call);
    }
    if dice.one_in(2) {
        let first = run.world.ids[0];
        let provision = calls::act(&run.world, calls::lead(&run.world), Action::Provision, first, dice, Mood::Any);
        let _may_be_refused = clones.attempt(run, &provision);
    }
    for _ in 0..dice.below(12) {
        clones.step(run, dice)?;
    }
    let base = run.world.clone();
    let count = if run.is_thorough { 8 } else { 2 + dice.below(2) };
    clones.worlds = vec![base.clone(); count];
    for round in 0..2 + count / 2 {
        for number in 0..count {
            run.story.push(format!("in clone {number}:"));
            std::mem::swap(&mut run.world, &mut clones.worlds[number]);
            for _ in 0..dice.below(6) {
                clones.step(run, dice)?;
            }
            std::mem::swap(&mut run.world, &mut clones.worlds[number]);
        }
        if round == 0 {
            merge_checks::base_changes_nothing(&base, &clones.worlds[0], &clones.worlds[1])?;
        }
        for _ in 0..count / 2 {
            let into = dice.below(count);
            let from = (into + 1 + dice.below(count - 1)) % count;
            clones.pull(run, into, from)?;
        }
    }
    run.world = clones.converge(run, dice)?;
    run.story.push("in every clone:".to_owned());
    clones.end_project(run, dice)
}

impl Clones {
    /// Makes a call in `run.world`.
    fn attempt(&mut self, run: &mut Run, call: &Call) -> Result<(), Refusal> {
        let line = run.describe(call);
        let mut writes = Vec::new();
        if let Err(refusal) = run.world.execute(call, usize::MAX, &mut writes) {
            run.world.undo(writes);
            return Err(refusal);
        }
        run.story.push(format!("  {line}"));
        for write in writes {
            if let Record::Task(task) = write.new {
                assert_eq!(task.validate(), Ok(()), "{}", run.story.join("\n"));
                let was_confirmed = matches!(write.old, Some(Record::Task(old)) if old.authorization_history == task.authorization_history);
                if task.authorization_state == Authorization::UserConfirmed && !was_confirmed {
                    self.consents.insert((task.task_id, task.brief_wording()));
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, run: &mut Run, dice: &mut Dice, mood: Mood) -> Checked<bool> {
        let Some((matter, call)) = offered(&run.world, dice, mood) else { return Ok(false) };
        run.count(matter.as_str());
        let followed = self.attempt(run, &call);
        followed.map(|()| true).map_err(|refusal| format!("an offered step of {matter} was refused: {refusal:?}"))
    }

    fn step(&mut self, run: &mut Run, dice: &mut Dice) -> Checked {
        run.world.move_clock(dice);
        let call = match dice.below(12) {
            0..=4 => return self.follow(run, dice, Mood::Any).map(drop),
            5..=6 => arbitrary::at_a_gate(run, dice),
            7 => Some(of_team(&run.world, dice)),
            _ => Some(arbitrary::call(run, dice)),
        };
        call.iter().for_each(|call| drop(self.attempt(run, call)));
        Ok(())
    }

    fn pull(&mut self, run: &mut Run, into: usize, from: usize) -> Checked {
        run.story.push(format!("clone {into} pulls clone {from}"));
        let merged = merge(&self.worlds[into], &self.worlds[from]);
        merge_checks::check(run, [&self.worlds[into], &self.worlds[from]], &merged, &self.consents)?;
        self.worlds[into] = merged;
        Ok(())
    }

    /// Has each clone take in all the others, each in an order of its own. They must come to the same records.
    fn converge(&mut self, run: &mut Run, dice: &mut Dice) -> Checked<World> {
        let mut results = Vec::new();
        for _ in 0..2 {
            let mut left = self.worlds.clone();
            while left.len() > 1 {
                let one = left.swap_remove(dice.below(left.len()));
                let other = left.swap_remove(dice.below(left.len()));
                left.push(merge(&one, &other));
            }
            results.extend(left);
        }
        let [one, other] = &results[..] else { unreachable!("there are two") };
        for (id, task) in &one.records {
            ensure!(*task == other.records[id], "the order of merges matters: {task:#?} {:#?}", other.records[id]);
            if task.history.last().is_some_and(|merge| merge.text.contains('3')) {
                run.count("merged: three versions");
            }
        }
        ensure!(one.dispatch == other.dispatch, "the order of merges matters for the freeze");
        ensure!(one.team.departments == other.team.departments, "the order of merges matters for sessions");
        // Only the order in which new departments are shown can differ, and one more round of merges settles that.
        let mut settled = merge(one, other);
        for world in &self.worlds {
            settled.team.role_order = team::merge(None, &world.team, &settled.team, settled.lang).role_order;
        }
        for world in self.worlds.iter().chain(&results) {
            let again = merge(world, &settled);
            for (id, task) in &settled.records {
                let versions = [task, &again.records[id], world.records.get(id).unwrap_or(task)];
                ensure!(
                    versions[0] == versions[1],
                    "a task does not converge: {}",
                    versions.map(json::render).concat()
                );
            }
            ensure!(again.team == settled.team, "the sessions do not converge: {:#?} {:#?}", again.team, settled.team);
            ensure!(again.dispatch == settled.dispatch, "the freeze does not converge");
        }
        Ok(settled)
    }

    /// No merge leaves a dead end.
    fn end_project(&mut self, run: &mut Run, dice: &mut Dice) -> Checked {
        for _ in 0..80 + 40 * run.world.records.len() {
            if !self.follow(run, dice, Mood::Agreeable)? {
                let left: Vec<_> = run.world.tasks.unsettled().map(|task| task.task_id).collect();
                ensure!(left.is_empty(), "nobody must act, but tasks are left: {left:?}");
                return Ok(());
            }
        }
        run.story.truncate(run.story.len() - 60);
        let agenda = attention(&run.world.state());
        Err(format!("following the offered steps does not end the project: {:?}", agenda.matters[0].steps))
    }
}

/// Changes to the team that two clones can make differently.
fn of_team(world: &World, dice: &mut Dice) -> Call {
    let name = world.name(dice.pick::<&str>(&ROLES));
    let evidence = dice.words();
    let command = match dice.below(6) {
        0 => Command::Session(
            name,
            SessionCommand::SetNotification { mode: *dice.pick(&[Mode::Auto, Mode::Manual]), evidence },
        ),
        1 => Command::Session(name, SessionCommand::TakeOver { thread: format!("spare-{}", dice.below(2)), evidence }),
        2 => Command::Session(name, SessionCommand::RestoreOld { note: evidence, receipt: String::new() }),
        3 => {
            let name = *dice.pick(&["Legal", "Press"]);
            Command::AddDepartments(vec![DepartmentSpec::custom("extra", name, Tier::Execution, &evidence).unwrap()])
        }
        4 => Command::AddDepartments(vec![DepartmentSpec::named(dice.pick::<&str>(&["product", "research"]))]),
        _ => Command::DeactivateDepartments { names: vec![name], evidence },
    };
    calls::single(calls::lead(world), command)
}

/// Every record of the two, merged.
pub fn merge(one: &World, other: &World) -> World {
    let mut merged = one.clone();
    for id in &other.ids {
        let theirs = &other.records[id];
        let task = task::merge(None, one.records.get(id).unwrap_or(theirs), theirs, one.lang);
        merged.put(Record::Task(task.into()));
    }
    merged.team = team::merge(None, &one.team, &other.team, one.lang);
    merged.dispatch = Ok(dispatch::merge(one.dispatch.as_ref().unwrap(), other.dispatch.as_ref().unwrap()));
    merged
}
