//! What must hold of every merge. It reads none of the keys in which a merge keeps its own account.

use agent_team::model::attention::{Matter, Who, attention};
use agent_team::model::dispatch::DispatchControl;
use agent_team::model::merge::{Order, RecordFile, dispatch, task, team};
use agent_team::model::task::{Authorization, HistoryEntry, ObjectionState, State, Task};
use agent_team::model::team::{Lifecycle, Team};
use agent_team::model::{Action, Lang, json};

use crate::checks::{Checked, Run};
use crate::merging::Consents;
use crate::world::World;

pub fn check(run: &mut Run, [one, other]: [&World; 2], merged: &World, consents: &Consents) -> Checked {
    let agenda = attention(&merged.state());
    let lead = Who::Department(merged.team.lead().0);
    let told: Vec<_> = agenda.of(lead).filter(|it| it.matter == Matter::Merged).collect();
    for (id, ours) in &one.records {
        let Some(theirs) = other.records.get(id).filter(|theirs| *theirs != ours) else { continue };
        let result = &merged.records[id];
        let texts = [ours, theirs, result].map(json::render);
        if laws(RecordFile::Task(*id), &texts, one.lang)? {
            run.count(if result.temporary_executor.is_some() { "merged: outsourced task" } else { "merged: task" });
        }
        let is_told = told.iter().any(|it| it.task_id() == Some(*id));
        let is_agreed = consents.contains(&(*id, result.brief_wording()));
        ensure!(result.authorization_state != Authorization::UserConfirmed || is_agreed, "consent carried over: {id}");
        for (side, other) in [(ours, theirs), (theirs, ours)] {
            check_task(run, side, other, result, is_told).map_err(|fault| format!("{fault}: {id}"))?;
        }
    }
    if laws(RecordFile::Sessions, &[one, other, merged].map(|world| json::render(&world.team)), one.lang)? {
        run.count("merged: sessions");
    }
    let switches = [one, other, merged].map(|world| world.dispatch.as_ref().unwrap());
    if laws(RecordFile::Freeze, &switches.map(json::render), one.lang)? {
        run.count("merged: freeze");
    }
    for (side, other) in [(one, other), (other, one)] {
        let is_told = |name: &str| told.iter().any(|it| it.task.is_none() && it.department == name);
        check_team(run, &side.team, &other.team, &merged.team, is_told)?;
    }
    check_freeze(switches[0], switches[1], switches[2])?;
    check_freeze(switches[1], switches[0], switches[2])
}

/// Symmetric, valid, idempotent, and in order. Returns whether the two had diverged.
fn laws(file: RecordFile, [one, other, merged]: &[String; 3], lang: Lang) -> Checked<bool> {
    let merge = |one, other| file.merge(None, one, other, lang).map(|merged| merged.text);
    let compare = |one, other| file.compare(one, other, lang).map_err(|error| format!("invalid: {file:?} {error}"));
    let order = compare(one, other)?;
    ensure!(merge(other, one).as_ref() == Ok(merged), "not symmetric, or invalid: {file:?} {:?}", merge(other, one));
    for side in [one, other] {
        ensure!(merge(merged, side).as_ref() == Ok(merged), "not idempotent: {file:?} {side} {merged}");
        let order = compare(side, merged)?;
        // Departments that a merge had to correct may be corrected otherwise once more is known.
        let is_corrected = file == RecordFile::Sessions && order == Order::Edited;
        ensure!([Order::Earlier, Order::Same].contains(&order) || is_corrected, "out of order: {file:?} {order:?}");
    }
    if file != RecordFile::Sessions {
        let expected = match order {
            Order::Same | Order::Later => Some(one),
            Order::Earlier => Some(other),
            Order::Edited | Order::Diverged => None,
        };
        ensure!(expected.is_none_or(|later| later == merged), "the later version is not the merge: {file:?}");
    }
    Ok(order == Order::Diverged)
}

/// Where commands made every change, the history says all that the common base could.
pub fn base_changes_nothing(base: &World, one: &World, other: &World) -> Checked {
    let lang = base.lang;
    for (id, old) in &base.records {
        let [ours, theirs] = [one, other].map(|world| &world.records[id]);
        ensure!(matches!(task::compare(old, ours), Order::Same | Order::Earlier), "a change is not later: {id}");
        let is_same = task::merge(Some(old), ours, theirs, lang) == task::merge(None, ours, theirs, lang);
        ensure!(is_same, "the base changes the merge: {id}");
    }
    ensure!(matches!(team::compare(&base.team, &one.team), Order::Same | Order::Earlier), "a team is not later");
    let merge = |base| team::merge(base, &one.team, &other.team, lang);
    ensure!(merge(Some(&base.team)) == merge(None), "the base changes the merge of sessions");
    let [old, new] = [base, one].map(|world| world.dispatch.as_ref().unwrap());
    ensure!(matches!(dispatch::compare(old, new), Order::Same | Order::Earlier), "a freeze is not later");
    Ok(())
}

fn has_entry(task: &Task, entry: &HistoryEntry) -> bool {
    task.history.iter().any(|own| *own == HistoryEntry { overridden: own.overridden.clone(), ..entry.clone() })
}

/// Judges the `merged` task by what `side` did without `other` knowing.
fn check_task(run: &mut Run, side: &Task, other: &Task, merged: &Task, is_told: bool) -> Checked {
    // The last entry of a merged version is made afresh by each later merge.
    let entries = &side.history[..side.history.len() - usize::from(side.merged_from.is_some())];
    ensure!(entries.iter().all(|entry| has_entry(merged, entry)), "a history entry is lost");
    ensure!(merged == side || merged.revision > side.revision, "a revision stands for two versions");
    // What is in force in such a version was no command's doing, and a later change of any source can supersede it.
    if side.merged_from.is_some() {
        return Ok(());
    }
    let is_own = |entry: &HistoryEntry| !has_entry(other, entry);
    let last_is_own =
        |action| side.history.iter().rfind(|it| it.is(action) && it.overridden.is_empty()).is_some_and(is_own);
    let words = side.authorization_history.iter().all(|entry| merged.authorization_history.contains(entry));
    ensure!(words, "the user's word is lost");

    let is_started = |task: &Task| task.execution_state == State::Claimed || task.execution_state.is_finished();
    let is_own_word = side.authorization_history.last().is_some_and(|last| !other.authorization_history.contains(last));
    let is_refused = side.authorization_state == Authorization::UserRejected && is_own_word;
    if is_refused {
        ensure!(merged.authorization_state == Authorization::UserRejected, "a refusal lost");
        ensure!(!is_started(merged) && merged.temporary_executor.is_none(), "a start beat a refusal");
    }
    let is_closed = side.resolution.is_some();
    ensure!(!is_closed || merged.resolution.is_some() || merged.summary().is_given_up(), "a start beat a closing");
    let is_stopped = merged.summary().is_given_up() || !merged.authorization_state.allows_work();
    ensure!(!side.summary().is_given_up() || is_stopped, "a start beat an abandonment");
    let has_own_start = other.history.iter().any(|it| it.is(Action::Claim) && it.is_move() && !has_entry(side, it));
    if (is_refused || is_closed) && is_started(other) && has_own_start && other.merged_from.is_none() {
        run.count("lost: start");
        ensure!(is_told, "the lead is not told of a lost start");
    }

    if side.execution_state.is_finished() && side.temporary_executor.is_none() {
        let is_kept = merged.earlier_rounds.iter().any(|round| round.verified == side.verified);
        ensure!(is_kept || merged.verified == side.verified, "a result is lost");
        if is_kept && last_is_own(Action::Complete) {
            run.count("lost: result");
            ensure!(is_told, "the lead is not told of a lost result");
            ensure!(merged.round() > 1, "a pass of the lost result would count");
        }
    }
    let stands = |task: &Task, work| {
        task.failures().iter().any(|it| it.work == work && it.state == Some(ObjectionState::Standing))
    };
    for failure in side.failures().iter().filter(|it| it.audit_round == side.round() && last_is_own(Action::Complete)) {
        ensure!(
            failure.state != Some(ObjectionState::Standing) || stands(merged, failure.work),
            "an objection is lost"
        );
    }
    let rejection = side.history.iter().rfind(|entry| entry.text.starts_with("rejected: "));
    if side.is_rejected() && rejection.is_some_and(is_own) {
        let is_left_to_lead = merged.temporary_executor.is_some() && is_told;
        ensure!(merged.is_rejected() || is_left_to_lead, "the user's rejection is lost");
    }
    for (ask, guard) in
        side.summary().guards.into_iter().filter(|(ask, _)| side.is_asking(*ask) && merged.is_asking(*ask))
    {
        if side.wording(ask) != merged.wording(ask) {
            let is_taken = merged.require_shown(ask, Some(&guard)).is_ok() && merged.guard(ask) == guard;
            ensure!(!is_taken, "an answer for other wording would be taken");
        }
    }
    Ok(())
}

fn check_team(run: &mut Run, side: &Team, other: &Team, merged: &Team, is_told: impl Fn(&str) -> bool) -> Checked {
    for (name, entry) in side.departments.iter().filter(|(_, entry)| entry.merged_from.is_none()) {
        let result = &merged.departments[name];
        let events = &entry.lifecycle_history;
        ensure!(events.iter().all(|event| result.lifecycle_history.contains(event)), "an event is lost: {name}");
        let theirs = other.departments.get(name);
        let has_ended =
            |thread: &str| theirs.is_some_and(|it| it.lifecycle_history.iter().any(|it| it.thread_id == thread));
        for thread in entry.threads() {
            ensure!(merged.session(thread).is_some(), "a session is forgotten: {thread}");
            if result.threads().all(|own| own != thread) && !has_ended(thread) {
                run.count("lost: session");
                ensure!(is_told(name), "the lead is not told of a lost session: {thread}");
            }
        }
        let stops = [Lifecycle::TakenOver, Lifecycle::Retired, Lifecycle::Switched];
        let ended = events.iter().filter(|event| stops.iter().any(|stop| event.event.is(*stop)));
        // If each side has ended the other's session, one of them has to stay.
        let is_mutual = entry.threads().any(has_ended);
        for event in ended.filter(|_| !is_mutual) {
            ensure!(result.acting_thread() != Some(&event.thread_id), "a start beat a stop: {}", event.thread_id);
        }
    }
    Ok(())
}

fn check_freeze(side: &DispatchControl, other: &DispatchControl, merged: &DispatchControl) -> Checked {
    ensure!(side.history.iter().all(|event| merged.history.contains(event)), "a freeze's event is lost");
    let is_own_freeze = side.is_frozen() && side.history.last().is_some_and(|last| !other.history.contains(last));
    ensure!(!is_own_freeze || merged.is_frozen(), "an unfreeze beat a freeze that it did not know");
    ensure!(side.is_frozen() || other.is_frozen() || !merged.is_frozen(), "a freeze came from nowhere");
    Ok(())
}
