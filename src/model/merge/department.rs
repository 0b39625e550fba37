//! Merging one department's entry in the sessions file.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::task::MERGE;
use super::versions::{
    Lineage, Values, Versioned, contenders, copy_key, differing_keys, digest, from_values, numbered, union, values_of,
};
use crate::model::team::{Department, ExpertChange, Lifecycle, LifecycleEvent, SessionStep};
use crate::model::{Lang, text};

/// A *part* is what is taken from one side as a whole. Each key that these do not hold is a part of its own.
const SESSION: &str = "session";
/// The lists, to which every side contributes.
const LISTS: &str = "lists";
/// What only goes along with other changes.
const NO_PART: &str = "";

fn part_of(key: &str) -> &str {
    match key {
        "role_id" | "custom_role" | "active" | "step" | "thread_id" | "previous_thread_id" | "failed_from"
        | "evidence" | "operation_id" | "planned_thread_id" | "holder" => SESSION,
        "lifecycle_history" | "expert_history" | "pending_archives" | "hosts" => LISTS,
        "updated_at" | "last_request" | "changes" => NO_PART,
        _ => key,
    }
}

/// It leaves out the event's words, so that scrubbing them does not make another event.
fn event_name(event: &LifecycleEvent) -> String {
    digest(&(&event.event, &event.at, &event.actor, &event.thread_id))
}

fn expert_change_name(change: &ExpertChange) -> String {
    digest(&(&change.at, &change.actor, &change.experts))
}

fn change_ids<'a>(department: &'a Department, part: &str) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
    department.changes.get(part).map_or("", String::as_str).split_whitespace()
}

/// Adds an id to each part that differs from `before`, unless the part has one that `before` lacks.
pub(super) fn record_change(department: &mut Department, before: &Department) {
    department.merged_from = None;
    let old = values_of(before);
    let new = values_of(department);
    let parts: BTreeSet<_> = differing_keys(&old, &new).into_iter().map(part_of).collect();
    if parts.is_empty() {
        return;
    }
    let id = &digest(&(&old, &new))[..10];
    for part in parts.into_iter().filter(|part| *part != NO_PART) {
        if department.changes.get(part) == before.changes.get(part) {
            let ids: Vec<_> = change_ids(department, part).chain([id]).collect();
            department.changes.insert(part.to_owned(), ids.join(" "));
        }
    }
}

impl Versioned for Department {
    /// Protocol 2.0.0 recorded no ids. Its versions are put in order by their events, sessions and steps.
    fn lineage(&self) -> Lineage {
        let ids = self.changes.values().flat_map(|ids| ids.split_whitespace());
        let past = self.lifecycle_history.iter().map(|event| event.thread_id.as_str());
        let threads = self.threads().chain(past).filter(|thread| !thread.is_empty());
        let mut changes: BTreeSet<_> = ids.chain(threads).map(str::to_owned).collect();
        changes.extend(numbered(self.lifecycle_history.iter().map(event_name)));
        changes.extend(numbered(self.expert_history.iter().map(expert_change_name)));
        let step = self.reached().unwrap_or(SessionStep::Pending) as u32;
        let steps_before_switch = if self.is_switching() { SessionStep::Registered as u32 + 1 } else { 0 };
        Lineage { changes, progress: steps_before_switch + step }
    }

    fn has_merged_from(&self) -> bool {
        self.merged_from.is_some()
    }

    fn sources(&self) -> Option<Vec<Self>> {
        let sources = self.merged_from.as_ref()?.sources(&values_of(self))?;
        sources.into_iter().map(from_values).collect::<Option<Vec<_>>>().filter(|sources| !sources.is_empty())
    }

    fn record_edits(&mut self, base: &Self) {
        record_change(self, base);
    }
}

/// Whether `one` changed the part when it already knew how `other` left it.
fn supersedes(one: &Department, other: &Department, part: &str) -> bool {
    knows(one, other, part) && !knows(other, one, part)
}

fn knows(one: &Department, other: &Department, part: &str) -> bool {
    change_ids(other, part).next_back().is_none_or(|last| change_ids(one, part).any(|id| id == last))
}

/// The greater wins the session. The holder's number goes first, because the remote has decided that. Then a stop beats a
/// start: a deactivation, the end of a session, or its takeover.
fn rank(side: &Department, all: &[Department]) -> impl Ord + use<> {
    let events = || all.iter().flat_map(|other| &other.lifecycle_history);
    let holds_ended_session = side.threads().any(|thread| events().any(|event| event.thread_id == thread));
    let takeovers = side.lifecycle_history.iter().filter(|event| event.event.is(Lifecycle::TakenOver)).count();
    let progress = (side.lifecycle_history.len(), side.acting_thread().is_some(), side.lineage().progress);
    (side.holder_number(), !side.active, !holds_ended_session, takeovers, progress, digest(side))
}

/// Makes one entry of versions that have diverged.
pub(super) fn combine(sources: &[Department], lang: Lang) -> Department {
    let mut sides: Vec<_> = sources.iter().collect();
    sides.sort_by_cached_key(|side| Reverse(rank(side, sources)));
    let session = contenders(&sides, |one, other| supersedes(one, other, SESSION))[0];
    let all: Vec<_> = sides.iter().map(values_of).collect();
    let keys = all.iter().flat_map(Values::keys).map(|key| part_of(key));
    let parts: BTreeSet<_> =
        keys.chain(sides.iter().flat_map(|side| side.changes.keys().map(String::as_str))).collect();

    let mut values = values_of(session);
    let mut changes = session.changes.clone();
    let mut lost = Vec::new();
    for part in parts.into_iter().filter(|part| *part != NO_PART) {
        let mut rivals = contenders(&sides, |one, other| supersedes(one, other, part));
        if ![SESSION, LISTS].contains(&part) {
            rivals.sort_by_key(|side| !values_of(side).contains_key(part));
            copy_key(&mut values, &values_of(rivals[0]), part);
        }
        if part == "note" {
            values.insert(part.to_owned(), joined_notes(&rivals).into());
        } else if part != LISTS {
            lost.extend(rivals[1..].iter().filter_map(|loser| loss(loser, rivals[0], part)));
        }
        // The winner's last id stays the last, since it stands for the value in force.
        let last = change_ids(rivals[0], part).next_back();
        let ids = sides.iter().flat_map(|side| change_ids(side, part)).filter(|id| Some(*id) != last);
        let ids: Vec<_> = BTreeSet::from_iter(ids).into_iter().chain(last).collect();
        if !ids.is_empty() {
            changes.insert(part.to_owned(), ids.join(" "));
        }
    }

    let mut merged: Department = from_values(values).expect("each key comes from a department");
    merged.changes = changes;
    merged.updated_at = sides.iter().map(|side| side.updated_at.clone()).max().unwrap_or_default();
    join_lists(&mut merged, &sides);
    record_losses(&mut merged, &sides, lost, lang);
    merged
}

/// Every side's note stays, because it may hold the user's words.
fn joined_notes(sides: &[&Department]) -> String {
    let mut notes = Vec::<&str>::new();
    for note in sides.iter().flat_map(|side| side.note.split("; ")) {
        if !note.is_empty() && !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes.join("; ")
}

/// The values that `loser` has in this part, if they differ from the winner's and no earlier merge has said so.
fn loss(loser: &Department, winner: &Department, part: &str) -> Option<String> {
    let ours = values_of(loser);
    let theirs = values_of(winner);
    // These differ whenever both sides gave the same command.
    let is_telling = |key: &&str| part_of(key) == part && !["operation_id", "planned_thread_id"].contains(key);
    let keys = differing_keys(&ours, &theirs).into_iter().filter(is_telling);
    let has_changed = !knows(winner, loser, part);
    let values: Vec<_> = keys
        .filter(|key| has_changed || ours.contains_key(*key))
        .map(|key| format!("{key}={}", ours.get(key).unwrap_or_default()))
        .collect();
    (!values.is_empty()).then(|| text::list(values))
}

fn join_lists(merged: &mut Department, sides: &[&Department]) {
    // The events of the session in force come last, as if they had happened last.
    let own = std::mem::take(&mut merged.lifecycle_history);
    let mut events = union([&own].into_iter().chain(sides.iter().map(|side| &side.lifecycle_history)), event_name);
    let is_common = |event: &&LifecycleEvent| sides.iter().all(|side| side.lifecycle_history.contains(event));
    let common = own.iter().take_while(is_common).count();
    events[common..].rotate_left(own.len() - common);
    // Two events of one minute may differ only in their words.
    for event in sides.iter().flat_map(|side| &side.lifecycle_history) {
        if !events.contains(event) {
            events.insert(common, event.clone());
        }
    }
    merged.lifecycle_history = events;
    merged.expert_history = union(sides.iter().map(|side| &side.expert_history), digest);
    merged.pending_archives = union(sides.iter().map(|side| &side.pending_archives), String::clone);
    for (thread, host) in sides.iter().flat_map(|side| &side.hosts) {
        merged.hosts.entry(thread.clone()).or_insert_with(|| host.clone());
    }
}

/// Says what lost. A session that lost counts as replaced, and awaits its archive receipt.
fn record_losses(merged: &mut Department, sides: &[&Department], lost: Vec<String>, lang: Lang) {
    let at = merged.updated_at.clone();
    for thread in sides.iter().flat_map(|side| side.threads()) {
        let has_ended = merged.lifecycle_history.iter().any(|event| event.thread_id == thread);
        if !has_ended && merged.threads().all(|own| own != thread) {
            let words = lang.pick(format!("会话 {thread} 不再担任"), format!("session {thread} no longer holds it"));
            merged.record(Lifecycle::Merged, &at, MERGE, &words, thread);
            merged.pending_archives.push(thread.to_owned());
        }
    }
    if !lost.is_empty() {
        let words = lang.pick("未生效：", "not in force: ").to_owned() + &lost.join("; ");
        merged.record(Lifecycle::Merged, &at, MERGE, &words, "");
        merged.last_request.clear();
    }
    let has_receipt =
        |event: &&LifecycleEvent| !event.event.is(Lifecycle::TakenOver) && !event.event.is(Lifecycle::Merged);
    let archived = merged.lifecycle_history.iter().filter(has_receipt).map(|event| event.thread_id.as_str());
    let settled: BTreeSet<_> = archived.chain(merged.threads()).map(str::to_owned).collect();
    merged.pending_archives.retain(|thread| !settled.contains(thread));
    merged.forget_past_hosts();
}
