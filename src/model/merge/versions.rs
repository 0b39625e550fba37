//! What merging a task and merging a department share: finding the newest versions, and keeping them.
//!
//! A merged record keeps the versions that it came from, its *sources*, until its next change. Merging it again starts
//! from those. So the result depends only on which versions went in, and not on the order in which they met.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Order;
use crate::model::{ids, json};

/// The key under which a record holds its [`MergedFrom`].
const MERGED_FROM: &str = "merged_from";

/// A record as JSON.
pub(super) type Values = Map<String, Value>;

/// The versions that a merge made this record from. Its next change drops them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MergedFrom {
    /// A digest of the record as the merge left it. After an edit by hand, the versions no longer count.
    seal: String,
    versions: Vec<Difference>,
}

/// How one version differs from the merged record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Difference {
    values: Values,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    absent: Vec<String>,
}

impl MergedFrom {
    pub(super) fn new(merged: &Values, sources: impl Iterator<Item = Values>) -> Self {
        let difference = |mut source: Values| {
            let absent = merged.keys().filter(|key| !source.contains_key(*key)).cloned().collect();
            source.retain(|key, value| merged.get(key) != Some(value));
            Difference { values: source, absent }
        };
        let versions: Vec<_> = sources.map(difference).collect();
        Self { seal: digest(&(merged, &versions)), versions }
    }

    /// `None` if the record is no longer as the merge left it.
    pub(super) fn sources(&self, merged: &Values) -> Option<Vec<Values>> {
        let source = |difference: &Difference| {
            let mut source = merged.clone();
            source.retain(|key, _| !difference.absent.contains(key));
            source.extend(difference.values.clone());
            source
        };
        (self.seal == digest(&(merged, &self.versions))).then(|| self.versions.iter().map(source).collect())
    }
}

pub(super) fn digest(value: &impl Serialize) -> String {
    ids::short_digest(json::render(value))
}

/// A record's keys, but for its sources.
pub(super) fn values_of(record: &impl Serialize) -> Values {
    let Value::Object(mut values) = json::to_value(record) else { unreachable!("a record is an object") };
    values.remove(MERGED_FROM);
    values.sort_keys();
    values
}

pub(super) fn from_values<T: DeserializeOwned>(values: Values) -> Option<T> {
    serde_json::from_value(values.into()).ok()
}

/// The keys that either has, and whose values are not the same.
pub(super) fn differing_keys<'a>(one: &'a Values, other: &'a Values) -> BTreeSet<&'a str> {
    one.keys().chain(other.keys()).filter(|key| one.get(*key) != other.get(*key)).map(String::as_str).collect()
}

/// Gives `values` the value that `source` has for this key, or removes the key if it has none.
pub(super) fn copy_key(values: &mut Values, source: &Values, key: &str) {
    match source.get(key) {
        Some(value) => values.insert(key.to_owned(), value.clone()),
        None => values.remove(key),
    };
}

/// Makes names distinct by counting their repeats, so that a list can be treated as a set.
pub(super) fn numbered(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut counts = std::collections::HashMap::<String, usize>::new();
    let number = |name: String| {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        format!("{name} #{count}")
    };
    names.map(number).collect()
}

/// The items of all these lists, once each and in their order. `name` tells which are the same.
pub(super) fn union<'a, T: Clone + 'a>(lists: impl Iterator<Item = &'a Vec<T>>, name: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let named = lists.flat_map(|list| numbered(list.iter().map(&name)).into_iter().zip(list));
    named.filter(|(name, _)| seen.insert(name.clone())).map(|(_, item)| item.clone()).collect()
}

/// Those whose change no other one `supersedes`, in the order given. There is always one.
pub(super) fn contenders<'a, T>(sides: &[&'a T], supersedes: impl Fn(&T, &T) -> bool) -> Vec<&'a T> {
    let left: Vec<_> =
        sides.iter().copied().filter(|side| !sides.iter().any(|other| supersedes(other, side))).collect();
    if left.is_empty() { sides.to_vec() } else { left }
}

/// What a version knows of its own past.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Lineage {
    /// A name for each change that led to it.
    pub changes: BTreeSet<String>,
    /// Orders versions with the same changes, which an older program wrote without recording any.
    pub progress: u32,
}

impl Lineage {
    fn is_before(&self, other: &Self) -> bool {
        self.changes.is_subset(&other.changes)
            && (self.changes.len() < other.changes.len() || self.progress < other.progress)
    }
}

pub(super) trait Versioned: Clone + PartialEq + Serialize {
    fn lineage(&self) -> Lineage;

    fn has_merged_from(&self) -> bool;

    /// The versions that it was merged from, if nothing has changed it since.
    fn sources(&self) -> Option<Vec<Self>>;

    /// Records as a change whatever differs from `base` although no recorded change explains it.
    fn record_edits(&mut self, base: &Self);
}

struct Version<T> {
    record: T,
    lineage: Lineage,
}

fn versions<T: Versioned>(record: &T) -> Vec<Version<T>> {
    let sources = record.sources().unwrap_or_else(|| vec![record.clone()]);
    sources.into_iter().map(|record| Version { lineage: record.lineage(), record }).collect()
}

pub(super) fn compare<T: Versioned>(one: &T, other: &T) -> Order {
    if one == other {
        return Order::Same;
    }
    let is_edited_merge = |record: &T| record.has_merged_from() && record.sources().is_none();
    if (is_edited_merge(one) || is_edited_merge(other)) && one.lineage() == other.lineage() {
        return Order::Edited;
    }
    let ours = versions(one);
    let theirs = versions(other);
    let are_within = |some: &[Version<T>], others: &[Version<T>]| {
        some.iter()
            .all(|it| others.iter().any(|other| it.record == other.record || it.lineage.is_before(&other.lineage)))
    };
    match Order::of(are_within(&ours, &theirs), are_within(&theirs, &ours)) {
        Order::Diverged if ours.len() + theirs.len() == 2 && ours[0].lineage == theirs[0].lineage => Order::Edited,
        order => order,
    }
}

/// The versions within these two that no other one comes after, in an order that depends only on their content.
pub(super) fn newest<T: Versioned>(base: Option<&T>, one: &T, other: &T) -> Vec<T> {
    let mut sides = [one.clone(), other.clone()];
    if let Some(base) = base.filter(|_| one != other) {
        match sides.iter().position(|side| side == base) {
            Some(unchanged) if compare(base, &sides[1 - unchanged]) == Order::Edited => {
                sides[unchanged] = sides[1 - unchanged].clone();
            }
            Some(_) => {}
            None => {
                // In a cherry-pick or a revert, git's base is not always an ancestor.
                let is_descendant = |side: &T| matches!(compare(base, side), Order::Earlier | Order::Edited);
                for side in sides.iter_mut().filter(|side| side.sources().is_none() && is_descendant(side)) {
                    side.record_edits(base);
                }
            }
        }
    }
    let all: Vec<_> = sides.iter().flat_map(versions).collect();
    let is_newest = |version: &&Version<T>| !all.iter().any(|other| version.lineage.is_before(&other.lineage));
    let mut newest: Vec<_> = all.iter().filter(is_newest).map(|version| version.record.clone()).collect();
    newest.sort_by_cached_key(digest);
    newest.dedup();
    newest
}
