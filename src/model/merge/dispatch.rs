//! Merging the freeze switch. An unfreeze lifts only the freezes that it came after, so any other one still stands.

use std::collections::{BTreeMap, BTreeSet};

use super::Order;
use super::versions::{digest, numbered};
use crate::model::Lang;
use crate::model::dispatch::{DispatchAction, DispatchControl, DispatchEvent, WorkMode};
use crate::model::json::Extra;

/// A name for each event. `words` gives what tells apart two that protocol 2.0.0 wrote, which have no id.
fn names(dispatch: &DispatchControl, words: impl Fn(&DispatchEvent) -> &str) -> Vec<String> {
    numbered(dispatch.history.iter().map(|event| match event.id.as_str() {
        "" => format!("{} {} {} {}", event.at, event.action, event.actor, words(event)),
        id => id.to_owned(),
    }))
}

pub fn compare(one: &DispatchControl, other: &DispatchControl) -> Order {
    if one == other {
        return Order::Same;
    }
    let [ours, theirs] = [one, other].map(|dispatch| BTreeSet::from_iter(names(dispatch, |_| "")));
    Order::of(ours.is_subset(&theirs), theirs.is_subset(&ours))
}

pub fn merge(one: &DispatchControl, other: &DispatchControl) -> DispatchControl {
    let mut sides = [one, other];
    sides.sort_by_key(digest);
    let mut merged = match compare(one, other) {
        Order::Same | Order::Later => one.clone(),
        Order::Earlier => other.clone(),
        Order::Edited | Order::Diverged => with_all_events(sides),
    };
    for (key, value) in sides.iter().flat_map(|side| side.extra.iter()) {
        merged.extra.entry(key).or_insert_with(|| value.clone());
    }
    merged
}

fn with_all_events(sides: [&DispatchControl; 2]) -> DispatchControl {
    // Each event, and whether it is a freeze that stands in every version that has it.
    let mut events = BTreeMap::<String, (bool, DispatchEvent)>::new();
    for side in sides {
        let last_unfreeze = side.history.iter().rposition(|event| event.action == DispatchAction::Unfreeze);
        for (at, (name, event)) in names(side, |event| &event.evidence).into_iter().zip(&side.history).enumerate() {
            let revision = if event.revision == 0 { at + 1 } else { event.revision };
            let (stands, _) = events.entry(name).or_insert((true, DispatchEvent { revision, ..event.clone() }));
            *stands &= last_unfreeze.is_none_or(|last| last < at);
        }
    }
    let mut events: Vec<_> = events.into_values().collect();
    // The history must end in the freezes that stand, or else in an unfreeze.
    events.sort_by_key(|(stands, event)| (*stands, event.revision, event.action));
    let last_unfreeze = events.iter().rposition(|(_, event)| event.action == DispatchAction::Unfreeze);
    if let Some(last) = last_unfreeze {
        events[last..].sort_by_key(|(stands, event)| (*stands, event.action));
    }
    let is_frozen = events.last().is_some_and(|(_, event)| event.action == DispatchAction::Freeze);
    DispatchControl {
        schema_version: sides[0].schema_version.max(sides[1].schema_version),
        mode: if is_frozen { WorkMode::Frozen } else { WorkMode::Normal },
        updated_at: events.last().map(|(_, event)| event.at.to_string()).unwrap_or_default(),
        history: events.into_iter().map(|(_, event)| event).collect(),
        extra: Extra::default(),
    }
}

/// Says so if one side lifted the freeze, and one that it did not know of still stands.
pub(super) fn lost_unfreeze(one: &DispatchControl, other: &DispatchControl, lang: Lang) -> Option<String> {
    let unfreeze = [one, other].into_iter().find(|side| !side.is_frozen())?.history.last()?;
    let is_lost = compare(one, other) == Order::Diverged && merge(one, other).is_frozen();
    let DispatchEvent { actor, evidence, .. } = unfreeze;
    is_lost.then(|| {
        lang.pick(
            format!("新工作仍然冻结；未生效：{actor} 解冻（{evidence}）"),
            format!("new work stays frozen; not in force: unfreeze by {actor} ({evidence})"),
        )
    })
}
