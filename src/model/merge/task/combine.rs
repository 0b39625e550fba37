//! Making one task of versions that have diverged: which side each part is taken from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::super::versions::{Values, contenders, copy_key, digest, from_values, union};
use super::losses::Losses;
use super::side::{AUTHORIZATION, IMPACT, SHARED, STATE, Side, TRIAL, changes, part_of};
use super::{MERGE, results, unrecorded_revisions};
use crate::model::task::{Authorization, HistoryEntry, ResolutionState, State, Task, TrialState, WORDING};
use crate::model::{Action, Lang, TaskId, json};

/// The side that each part is taken from.
pub(super) type Winners<'a> = BTreeMap<&'a str, &'a Side>;

pub(super) fn combine(sources: &[Task], lang: Lang) -> Task {
    let sides: Vec<_> = sources.iter().cloned().map(Side::new).collect();
    let is_common = |name: &&str| sides.iter().all(|side| side.knows(name));
    let common: BTreeSet<_> = sides[0].names.iter().map(String::as_str).filter(is_common).collect();
    let mut ranked: Vec<_> = sides.iter().collect();
    ranked.sort_by_cached_key(|side| Reverse(side.rank(&common)));

    let mut winners = choose(&ranked);
    if let Some(task) = assemble(&ranked, &winners, lang).filter(|task| task.validate().is_ok()) {
        return task;
    }
    // Edits by hand can give parts that do not fit together. One side's parts always do.
    let whole = winners[AUTHORIZATION];
    winners.values_mut().for_each(|winner| *winner = whole);
    assemble(&ranked, &winners, lang).expect("one side's keys make a task")
}

/// The best of those sides that are `eligible`, or of all if none is. Sides come best first, and `prefer` goes before.
fn pick<'a, Preference: Ord>(
    sides: &[&'a Side],
    part: &str,
    eligible: impl Fn(&Side) -> bool,
    prefer: impl Fn(&Side) -> Preference,
) -> &'a Side {
    let some: Vec<_> = sides.iter().copied().filter(|side| eligible(side)).collect();
    let left = contenders(if some.is_empty() { sides } else { &some }, |one, other| one.supersedes(other, part));
    left.into_iter().min_by_key(|side| Reverse(prefer(side))).expect("there is always a contender")
}

fn strictness(side: &Side) -> u8 {
    match side.task.authorization_state {
        Authorization::None => 0,
        Authorization::UserConfirmed => 1,
        Authorization::UserRequired => 2,
        Authorization::UserRejected => 3,
    }
}

/// Whether its wording can no longer be amended.
fn is_wording_fixed(task: &Task) -> bool {
    task.execution_state.is_finished() || task.temporary_executor.is_some()
}

fn choose<'a>(sides: &[&'a Side]) -> Winners<'a> {
    let strictest = pick(sides, AUTHORIZATION, |_| true, strictness).task.authorization_state;
    let is_allowed = |side: &Side| match strictest {
        Authorization::UserRejected => !is_wording_fixed(&side.task) && side.task.execution_state != State::Claimed,
        Authorization::UserRequired => !is_wording_fixed(&side.task),
        _ => true,
    };
    let state = pick(sides, STATE, is_allowed, |_| ());
    let is_outsourced = |side: &Side| side.task.temporary_executor.is_some();
    // A result keeps the wording and the consent that it was made under.
    let shares_wording = |side: &Side| {
        if is_outsourced(state) {
            is_outsourced(side)
        } else {
            !is_wording_fixed(&state.task) || side.has_result_of(state)
        }
    };

    let mut winners = Winners::from([(STATE, state)]);
    let parts: BTreeSet<_> = sides.iter().flat_map(|side| side.values.keys()).map(|key| part_of(key)).collect();
    for part in parts.into_iter().filter(|part| ![STATE, AUTHORIZATION, SHARED].contains(part)) {
        let is_set = |side: &Side| side.values.contains_key(part);
        let winner = match part {
            IMPACT if is_outsourced(state) => state,
            IMPACT => pick(sides, part, |side| !is_outsourced(side), is_set),
            TRIAL if is_outsourced(state) || !state.task.execution_state.is_finished() => state,
            TRIAL => pick(sides, part, |side| side.has_result_of(state), trial_strictness),
            _ if WORDING.contains(&part) => pick(sides, part, shares_wording, is_set),
            _ => pick(sides, part, |_| true, is_set),
        };
        winners.insert(part, winner);
    }

    let has_wording = |side: &Side| WORDING.iter().all(|key| side.values.get(*key) == winners[key].values.get(*key));
    let authorization = if state.task.resolution.as_ref().is_some_and(|it| it.state == ResolutionState::RejectedByUser)
    {
        state
    } else {
        pick(sides, AUTHORIZATION, shares_wording, |side| (strictness(side), has_wording(side)))
    };
    winners.insert(AUTHORIZATION, authorization);
    winners
}

fn trial_strictness(side: &Side) -> Option<u8> {
    side.task.trial.as_ref().map(|trial| match trial.state {
        TrialState::Accepted => 0,
        TrialState::Requested => 1,
        TrialState::Rejected => 2,
    })
}

fn assemble(sides: &[&Side], winners: &Winners, lang: Lang) -> Option<Task> {
    let state = winners[STATE];
    let mut values = state.values.clone();
    for key in sides.iter().flat_map(|side| side.values.keys()) {
        if let Some(winner) = winners.get(part_of(key)) {
            copy_key(&mut values, &winner.values, key);
        }
    }
    let mut task: Task = from_values(values)?;
    let times = sides.iter().map(|side| &side.task.updated_at);
    task.updated_at = times.max_by_key(|at| (at.seconds(), at.as_str()))?.clone();
    task.after = dependencies(sides);
    task.history = history(sides, winners);

    let mut losses = Losses::of(sides, winners, lang);
    authorize(&mut task, sides, winners[AUTHORIZATION], &mut losses, lang);
    results::keep_rounds(&mut task, sides, state, lang);
    results::keep_rejection(&mut task, sides, winners.get(TRIAL).unwrap_or(&state), &mut losses);
    results::keep_candidates_apart(&mut task, sides);
    task.reworded = union(sides.iter().map(|side| &side.task.reworded), digest);
    for side in sides {
        task.note_rewordings(&side.task);
    }

    let mut entry = HistoryEntry::new(Action::Merge, MERGE.to_owned(), task.updated_at.clone());
    entry.request = digest(&BTreeSet::from_iter(sides.iter().map(|side| digest(&side.task))));
    entry.previous = wording_known_to_holder(&task, sides, state);
    losses.write_into(&mut entry, sides.len());
    // It passes every side's revision, so that `--expected-revision` from any of them is refused.
    let recorded = task.history.len() as u64;
    let revisions =
        sides.iter().map(|side| side.task.revision.max(unrecorded_revisions(&side.task).saturating_add(recorded)));
    task.revision = revisions.max()?.min(u64::MAX - 1);
    task.record(entry);
    Some(task)
}

/// Every side's dependencies, but for those that another side dropped without this one knowing.
fn dependencies(sides: &[&Side]) -> Vec<TaskId> {
    let has_dropped = |other: &Side, side: &Side, id: &TaskId| {
        let amendments = other.entries().filter(|(name, entry)| entry.is(Action::Amend) && !side.knows(name));
        let mut replaced = amendments.flat_map(|(_, entry)| ["after", "blocked_on"].map(|key| entry.previous.get(key)));
        !other.task.after.contains(id)
            && replaced
                .any(|ids| ids.and_then(|ids| ids.as_array()).is_some_and(|ids| ids.contains(&json::to_value(id))))
    };
    let mut after = Vec::new();
    for side in sides {
        for id in &side.task.after {
            if !after.contains(id) && !sides.iter().any(|other| has_dropped(other, side, id)) {
                after.push(*id);
            }
        }
    }
    after
}

/// Every side's entries. Those that only another side has go before the winner's own, which led to the state in force.
fn history(sides: &[&Side], winners: &Winners) -> Vec<HistoryEntry> {
    let mut merged: Vec<_> = winners[STATE].entries().collect();
    for side in sides {
        let present: BTreeSet<_> = merged.iter().map(|(name, _)| *name).collect();
        let at = merged.iter().rposition(|(name, _)| side.knows(name)).map_or(0, |last_shared| last_shared + 1);
        merged.splice(at..at, side.entries().filter(|(name, _)| !present.contains(name)));
    }
    let marked = |(name, entry): (&str, &HistoryEntry)| {
        let is_overridden = |part: &str, winner: &Side| match winner.entry(name) {
            Some(known) => known.overridden.iter().any(|overridden| overridden == part),
            None => changes(entry, part),
        };
        let overridden = winners.iter().filter(|(part, winner)| is_overridden(part, winner));
        // Where an entry's words were edited by hand, the shorter ones are kept: the edit may have scrubbed them.
        let copies = sides.iter().filter_map(|side| side.entry(name));
        let shortest = copies.min_by_key(|copy| copy.text.len()).unwrap_or(entry);
        HistoryEntry { overridden: overridden.map(|(part, _)| (*part).to_owned()).collect(), ..shortest.clone() }
    };
    merged.into_iter().map(marked).collect()
}

/// Joins the histories of authorization, and asks the user again if nobody agreed to the wording as it is now.
fn authorize(task: &mut Task, sides: &[&Side], winner: &Side, losses: &mut Losses, lang: Lang) {
    let own = &winner.task.authorization_history;
    let mut all = union([own].into_iter().chain(sides.iter().map(|side| &side.task.authorization_history)), digest);
    // The history must end in the entry that is in force.
    if !own.is_empty() {
        all[own.len() - 1..].rotate_left(1);
        task.authorization_history = all;
    } else if !all.is_empty() {
        task.authorization_history = all;
        task.set_authorization(task.authorization_state, &winner.task.authorization_evidence, task.updated_at.clone());
    }
    let was_claimed = task.execution_state == State::Claimed;
    let is_reworded = task.brief_wording() != winner.task.brief_wording();
    if task.authorization_state == Authorization::UserConfirmed && is_reworded && !is_wording_fixed(task) {
        losses.add_consent(winner);
        task.ask_again(lang.pick("合并了两个版本", "two versions were merged"), lang, task.updated_at.clone());
    } else if was_claimed && !task.authorization_state.allows_work() {
        task.pause_for_consent(lang.pick("等用户确认", "waits for the user's confirmation").to_owned());
    }
    if was_claimed && task.execution_state != State::Claimed {
        losses.add_pause();
    }
}

/// What the task's holder may still take for its wording. `complete` then shows the change, as after an amendment.
fn wording_known_to_holder(task: &Task, sides: &[&Side], state: &Side) -> Values {
    let mut previous = Values::new();
    let Some(claim) = state.last(Action::Claim) else { return previous };
    if task.execution_state == State::Queued || is_wording_fixed(task) {
        return previous;
    }
    let now = json::to_value(task);
    for side in sides.iter().filter(|side| side.knows(claim)) {
        for key in WORDING.into_iter().filter(|key| side.values[*key] != now[*key]) {
            previous.entry(key).or_insert_with(|| side.values[key].clone());
        }
    }
    previous
}
