//! The rules, run in process on random sequences of commands. No file is touched.
//!
//! A sequence mixes steps that `attention` offers with arbitrary commands from arbitrary callers, and then follows
//! only the offered steps until the project has ended. `checks` holds the properties that every step must keep.
//!
//! `merging` does the same in several clones, whose records are merged now and then. `sharing` does it in a shared
//! team, whose machines exchange their records over an unreliable network.
//!
//! `AGENT_TEAM_CASES=50000` runs more sequences, and `AGENT_TEAM_SEED=N` only that one.
#![allow(clippy::disallowed_methods, reason = "the test reads its own settings")]

/// Ends the sequence with this message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

mod arbitrary;
mod calls;
mod checks;
mod merge_checks;
mod merging;
mod oracle;
mod sharing;
mod world;

use std::collections::BTreeMap;

use agent_team::model::Action;
use agent_team::model::attention::{Matter, attention};

use self::calls::Mood;
use self::checks::{Checked, Run};
use self::world::{Call, Dice, World};

const CASES: u64 = 2000;

/// How often each kind of step was taken.
type Counts = BTreeMap<String, u64>;
type Play = fn(&mut Run, &mut Dice) -> Checked;

fn play(run: &mut Run, dice: &mut Dice) -> Checked {
    // Most sequences are short, which keeps the test quick and its failures easy to read.
    let length = if run.is_thorough { 20 + dice.below(60) } else { 10 + dice.below(20) };
    if dice.one_in(3) {
        add_checks(run);
    }
    for call in arbitrary::opening(&run.world, dice) {
        let _may_be_refused = run.attempt(&call)?;
    }
    if dice.one_in(2) {
        let first = run.world.ids[0];
        let provision = calls::act(&run.world, calls::lead(&run.world), Action::Provision, first, dice, Mood::Any);
        let _may_be_refused = run.attempt(&provision)?;
    }
    for _ in 0..dice.below(16) {
        follow(run, dice, Mood::Any)?;
    }
    for _ in 0..length {
        run.world.move_clock(dice);
        if dice.one_in(30) {
            run.world.edit_audited_files(dice);
        }
        if dice.one_in(2)
            && let Some(call) = arbitrary::at_a_gate(run, dice)
        {
            let _may_be_refused = run.attempt(&call)?;
        }
        if dice.one_in(2) {
            follow(run, dice, Mood::Any)?;
        } else {
            let call = arbitrary::call(run, dice);
            let _may_be_refused = run.attempt(&call)?;
        }
    }
    for _ in 0..50 + 40 * run.world.records.len() {
        run.world.move_clock(dice);
        if !follow(run, dice, Mood::Agreeable)? {
            let left: Vec<_> = run.world.tasks.unsettled().map(|task| task.task_id).collect();
            ensure!(left.is_empty(), "nobody must act, but tasks are left: {left:?}");
            return Ok(());
        }
    }
    Err("following the offered steps does not end the project".to_owned())
}

/// Gives the project checks, and has the user approve what they are asked to. That writes no record.
fn add_checks(run: &mut Run) {
    run.world.define_checks();
    let agenda = attention(&run.world.state());
    let asked: Vec<_> = agenda.matters.iter().filter_map(|it| it.check_name().map(str::to_owned)).collect();
    for name in asked {
        run.count(Matter::CheckApproval.as_str());
        run.world.approve(&name);
    }
}

/// One of the offered steps, with its matter. `None` if nobody has anything to do.
fn offered(world: &World, dice: &mut Dice, mood: Mood) -> Option<(Matter, Call)> {
    let agenda = attention(&world.state());
    // Passing a message on changes no record.
    let has_session = |department: &str| world.team.departments[department].acting_thread().is_some();
    let matters: Vec<_> =
        agenda.matters.iter().filter(|it| it.matter != Matter::Relay || !has_session(it.department)).collect();
    if matters.is_empty() {
        return None;
    }
    let matter = *dice.pick(&matters);
    let step = if mood == Mood::Any && dice.one_in(4) { dice.below(matter.steps.len().max(1)) } else { 0 };
    Some((matter.matter, calls::offered(world, matter, step, dice, mood)))
}

/// Takes one offered step, which must succeed. Returns false if nobody has anything to do.
fn follow(run: &mut Run, dice: &mut Dice, mood: Mood) -> Checked<bool> {
    let Some((label, call)) = offered(&run.world, dice, mood) else { return Ok(false) };
    *run.counts.entry(label.to_string()).or_default() += 1;
    match run.attempt(&call)? {
        Ok(()) => Ok(true),
        Err(refusal) => Err(format!("an offered step of {label} was refused: {refusal:?}")),
    }
}

/// Runs these seeds, and returns their counts and the story of each failure.
fn run_seeds(play: Play, seeds: impl Iterator<Item = u64>) -> (Counts, Vec<String>) {
    let mut counts = Counts::new();
    let mut failures = Vec::new();
    for seed in seeds {
        let mut dice = Dice::new(seed);
        let mut run = Run::new(&mut dice, seed.is_multiple_of(8));
        if let Err(fault) = play(&mut run, &mut dice) {
            failures.push(format!("{fault}\nAGENT_TEAM_SEED={seed}\n{}", run.story.join("\n")));
        }
        for (name, count) in run.counts {
            *counts.entry(name).or_default() += count;
        }
    }
    (counts, failures)
}

#[test]
fn every_sequence_keeps_the_rules_and_can_be_ended() {
    let matters = <Matter as clap::ValueEnum>::value_variants()
        .iter()
        .filter(|matter| ![Matter::Merged, Matter::Moved].contains(matter));
    run_cases(play, CASES, matters.map(|matter| matter.as_str()).chain(checks::MUST_HAPPEN));
}

#[test]
fn clones_that_merge_keep_the_rules_and_converge() {
    run_cases(merging::play, merging::CASES, merging::MUST_HAPPEN.into_iter());
}

/// Each of `must_happen` names a count that the sequences must reach, or they would prove nothing about it.
fn run_cases(play: Play, cases: u64, must_happen: impl Iterator<Item = &'static str>) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds = match setting("AGENT_TEAM_SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..setting("AGENT_TEAM_CASES").unwrap_or(cases),
    };
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
    let mut counts = Counts::new();
    let mut failures = Vec::new();
    std::thread::scope(|scope| {
        let share = |thread| seeds.clone().filter(move |seed| seed / 8 % threads == thread);
        let running: Vec<_> =
            (0..threads).map(share).map(|seeds| scope.spawn(move || run_seeds(play, seeds))).collect();
        for (some, failed) in running.into_iter().map(|thread| thread.join().unwrap()) {
            failures.extend(failed);
            for (name, count) in some {
                *counts.entry(name).or_default() += count;
            }
        }
    });
    println!("{counts:?}");

    // The shortest story of each kind of failure. A message gives its kind before the first colon.
    failures.sort_by_key(String::len);
    let mut kinds = BTreeMap::new();
    for failure in &failures {
        kinds.entry(failure.split([':', '\n']).next()).or_insert(failure.as_str());
    }
    assert!(
        failures.is_empty(),
        "{} sequences failed\n\n{}",
        failures.len(),
        Vec::from_iter(kinds.into_values()).join("\n\n")
    );

    if seeds.count() as u64 >= cases {
        for name in must_happen {
            assert!(counts.get(name).is_some_and(|count| *count >= 5), "the sequences hardly reach {name}");
        }
    }
}
