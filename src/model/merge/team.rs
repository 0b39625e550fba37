//! Merging the sessions file: department by department, and then whatever would break a rule between departments.

use std::collections::{BTreeMap, BTreeSet};

use super::Order;
use super::department::{combine, record_change};
use super::task::MERGE;
use super::versions::{self, MergedFrom, Values, copy_key, differing_keys, from_values, values_of};
use crate::model::role::Tier;
use crate::model::team::{Department, Lifecycle, SessionStep, Team};
use crate::model::{Lang, protocol};

/// Records in each department what differs from `before`, so that the two versions can be put in order.
pub fn record_changes(team: &mut Team, before: &Team) {
    for (name, department) in &mut team.departments {
        if let Some(old) = before.departments.get(name) {
            record_change(department, old);
        }
    }
}

fn names<'a>(one: &'a Team, other: &'a Team) -> BTreeSet<&'a String> {
    one.departments.keys().chain(other.departments.keys()).collect()
}

pub fn compare(one: &Team, other: &Team) -> Order {
    if one == other {
        return Order::Same;
    }
    let order = |name| match (one.departments.get(name), other.departments.get(name)) {
        (Some(ours), Some(theirs)) => versions::compare(ours, theirs),
        (Some(_), None) => Order::Later,
        (None, _) => Order::Earlier,
    };
    let orders: Vec<_> = names(one, other).into_iter().map(order).collect();
    let has_none = |order| !orders.contains(&order) && !orders.contains(&Order::Diverged);
    Order::of(has_none(Order::Later), has_none(Order::Earlier))
}

pub fn merge(base: Option<&Team>, one: &Team, other: &Team, lang: Lang) -> Team {
    if one == other {
        return one.clone();
    }
    let mut team = own_keys(base, one, other);
    let mut sources = BTreeMap::new();
    for name in names(one, other) {
        let sides: Vec<_> = [one, other].into_iter().filter_map(|side| side.departments.get(name)).collect();
        let base = base.and_then(|base| base.departments.get(name));
        let newest = versions::newest(base, sides[0], sides[sides.len() - 1]);
        let entry = if newest.len() == 1 { newest[0].clone() } else { combine(&newest, lang) };
        team.departments.insert(name.clone(), entry);
        sources.insert(name, newest);
    }
    separate_sessions(&mut team, lang);
    separate_roles(&mut team, lang);
    staff_every_tier(&mut team, lang);
    for (name, entry) in &mut team.departments {
        if sources[name].len() > 1 || sources[name][0] != *entry {
            entry.merged_from = Some(MergedFrom::new(&values_of(entry), sources[name].iter().map(values_of)));
        }
    }
    team.role_order = role_order(&team, &one.role_order, &other.role_order);
    team
}

/// The file's own keys, with no department yet. No command changes any but the date.
fn own_keys(base: Option<&Team>, one: &Team, other: &Team) -> Team {
    let keys = |team: &Team| values_of(&Team { departments: BTreeMap::new(), role_order: Vec::new(), ..team.clone() });
    let ours = keys(one);
    let theirs = keys(other);
    let base = base.map(keys);
    let order = compare(one, other);
    let mut merged = ours.clone();
    for key in differing_keys(&ours, &theirs) {
        let rank = |side: &Values, is_later: bool| {
            let value = side.get(key);
            let has_changed = base.as_ref().is_some_and(|base| base.get(key) != value);
            let version = value.and_then(|value| protocol::version(value.as_str()?).ok());
            (has_changed, value.is_some(), version, is_later, value.map(ToString::to_string))
        };
        if rank(&theirs, order == Order::Earlier) > rank(&ours, order == Order::Later) {
            copy_key(&mut merged, &theirs, key);
        }
    }
    from_values(merged).expect("each key comes from a team")
}

/// What the two orders begin with, and then the other roles by their ids.
fn role_order(team: &Team, one: &[String], other: &[String]) -> Vec<String> {
    let shared = one.iter().zip(other).take_while(|(ours, theirs)| ours == theirs).count();
    let start = match (shared == one.len(), shared == other.len()) {
        (true, _) => other,
        (false, true) => one,
        (false, false) => &one[..shared],
    };
    let mut rest: BTreeSet<_> = team.departments.values().map(|department| &department.role_id).collect();
    let mut order: Vec<_> = start.iter().filter(|role| rest.remove(role)).cloned().collect();
    order.extend(rest.into_iter().cloned());
    order
}

/// Changes a department so that the team is valid, and records why. `thread` is the session that it loses, if any.
fn correct(entry: &mut Department, why: &str, thread: &str, change: impl FnOnce(&mut Department)) {
    let before = entry.clone();
    change(entry);
    entry.record(Lifecycle::Merged, &before.updated_at, MERGE, why, thread);
    entry.last_request.clear();
    record_change(entry, &before);
}

/// A session that each side gave to another department stays with the lead, or else with the first by name.
fn separate_sessions(team: &mut Team, lang: Lang) {
    let mut departments: Vec<_> = team.departments.iter_mut().collect();
    departments.sort_by_key(|(_, entry)| !entry.is_lead());
    let mut holders = BTreeMap::<String, &String>::new();
    for (name, entry) in departments {
        for thread in entry.threads().map(str::to_owned).collect::<Vec<_>>() {
            let Some(holder) = holders.get(&thread) else {
                holders.insert(thread, name);
                continue;
            };
            let why = lang
                .pick(format!("会话 {thread} 担任的是{holder}"), format!("session {thread} holds {holder} instead"));
            correct(entry, &why, &thread, |entry| {
                if entry.thread_id == thread {
                    entry.thread_id.clear();
                    entry.failed_from.clear();
                    entry.step = SessionStep::Pending;
                } else {
                    entry.previous_thread_id.clear();
                    entry.operation_id = entry.operation_id.replacen("SWITCH", "ACTIVE", 1);
                }
                entry.forget_past_hosts();
            });
        }
    }
}

/// Each side may have added a role of its own under the same id. The second by name gets a number.
fn separate_roles(team: &mut Team, lang: Lang) {
    let mut taken: BTreeSet<_> = team.departments.values().map(|entry| entry.role_id.clone()).collect();
    let mut seen = BTreeSet::new();
    for entry in team.departments.values_mut().filter(|entry| entry.custom_role.is_some()) {
        let old = entry.role_id.clone();
        if !seen.insert(old.clone()) {
            let new = (2..).map(|number| format!("{old}-{number}")).find(|id| taken.insert(id.clone()));
            let new = new.expect("some number is free");
            let why = lang
                .pick(format!("另一部门也用 {old}，其 id 改为 {new}"), format!("{old} is taken, so its id is {new}"));
            correct(entry, &why, "", |entry| entry.role_id = new);
        }
    }
}

/// If the two sides together deactivated a whole layer, its department that changed last stays active.
fn staff_every_tier(team: &mut Team, lang: Lang) {
    for tier in Tier::ALL {
        let of_tier = team.departments.values_mut().filter(|entry| entry.tier() == tier);
        let last = of_tier.max_by_key(|entry| (entry.active, entry.updated_at.clone()));
        if let Some(entry) = last.filter(|entry| !entry.active) {
            let why =
                lang.pick("未停用：它所在的层没有别的部门", "it stays active, since its layer has no other department");
            correct(entry, why, "", |entry| entry.active = true);
        }
    }
}
