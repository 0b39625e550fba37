//! Reading the items of a plan, and putting them in an order in which each comes after those that it names.

use serde_json::{Map, Value, json};

use super::create::Enqueue;
use crate::model::json;
use crate::ops::prelude::*;
use crate::ops::schema;

const MOST_ITEMS: usize = 500;

pub(super) struct Item {
    /// `#` and its number, if it was given none.
    pub key: String,
    pub task: Enqueue,
}

impl Item {
    /// A fault of this item, which speaks of fields where a command's would speak of flags.
    pub fn blame(&self, error: Error) -> Error {
        let as_field = |word: &str| match word.strip_prefix("--") {
            Some(flag) => flag.replace('-', "_"),
            None => word.to_owned(),
        };
        let message = error.message.split(' ').map(as_field).collect::<Vec<_>>().join(" ");
        Error::new(error.code, format!("\n  item {}: {message}", self.key))
    }
}

/// Every item that can be read at all. A field with a fault is left out, so that the others are still checked.
pub(super) fn read_items(plan: Vec<Value>, faults: &mut Faults) -> Vec<Item> {
    if !(1..=MOST_ITEMS).contains(&plan.len()) {
        faults.add(Error::invalid(format!("the plan has {} items; give 1 to {MOST_ITEMS}", plan.len())));
        return Vec::new();
    }
    let mut known = schema::of::<Enqueue>()["properties"].clone();
    known["key"] = json!({"type": "string"});
    let mut items: Vec<Item> = Vec::new();
    for (number, given) in (1..).zip(plan) {
        let mut own = Faults::default();
        let mut item = Item { key: format!("#{number}"), task: Enqueue::default() };
        let Value::Object(given) = given else {
            faults.add(item.blame(Error::invalid("it must have fields, such as `title: Export`")));
            continue;
        };
        let mut fields = checked_fields(given, &known, &mut own);
        if let Some(Value::String(key)) = fields.remove("key") {
            item.key = own.keep(text::line("key", &key, 100)).unwrap_or(item.key);
        }
        own.require(items.iter().all(|other| other.key != item.key), "an earlier item has the same key");
        // What is missing is then blank, and is named together with the other faults of the values.
        let mut whole = json::to_value(&item.task);
        fields.into_iter().for_each(|(name, value)| whole[name] = value);
        item.task = own.take(serde_json::from_value(whole).map_err(|error| Error::invalid(error.to_string())));
        faults.keep(own.finish().map_err(|error| item.blame(error)));
        items.push(item);
    }
    items
}

/// Takes a field as people write it: under the flag's name, with one value for a list, or a number for a text.
fn checked_fields(given: Map<String, Value>, known: &Value, faults: &mut Faults) -> Map<String, Value> {
    let mut fields = Map::new();
    for (written, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let name = written.trim().to_lowercase().replace('-', "_");
        let Some(name) = [format!("{name}s"), name].into_iter().find(|name| known.get(name).is_some()) else {
            let names = text::list(known.as_object().into_iter().flat_map(Map::keys));
            faults.add(Error::invalid(format!("there is no field {:?} (there are {names})", text::cut(&written, 80))));
            continue;
        };
        let as_text = |value: Value| if value.is_u64() { Value::from(value.to_string()) } else { value };
        let value = match (known[&name]["type"].as_str(), value) {
            (Some("array"), Value::Array(values)) => values.into_iter().map(as_text).collect(),
            (Some("array"), value) => json!([as_text(value)]),
            (Some("string"), value) => as_text(value),
            (Some("integer"), Value::String(text)) => text.trim().parse::<u64>().map_or(text.into(), Value::from),
            (_, value) => value,
        };
        if let Some(wanted) = schema::mismatch(&known[&name], &value) {
            let advice = if wanted.contains("string") { " (put quotes around a text that holds `: `)" } else { "" };
            faults.add(Error::invalid(format!("{name} must be {wanted}{advice}")));
        } else if fields.insert(name.clone(), value).is_some() {
            faults.add(Error::invalid(format!("{name} is given twice")));
        }
    }
    fields
}

/// The places of the items, in the plan's own order as far as that can be. A cycle is a fault.
pub(super) fn in_order(items: &[Item], faults: &mut Faults) -> Vec<usize> {
    let mut order = Vec::new();
    for at in 0..items.len() {
        visit(items, at, &mut Vec::new(), &mut order, faults);
    }
    order
}

/// `path` holds the items that are waiting for this one.
fn visit(items: &[Item], at: usize, path: &mut Vec<usize>, order: &mut Vec<usize>, faults: &mut Faults) {
    if order.contains(&at) {
        return;
    }
    if let Some(start) = path.iter().position(|waiting| *waiting == at) {
        let keys: Vec<_> = path[start..].iter().chain([&at]).map(|at| items[*at].key.as_str()).collect();
        faults.add(items[at].blame(Error::invalid(format!("it waits for itself, in the cycle {}", keys.join(" -> ")))));
        return;
    }
    path.push(at);
    let brief = &items[at].task.brief;
    for name in brief.after.iter().chain(&brief.reviews) {
        if let Some(other) = items.iter().position(|other| other.key == *name) {
            visit(items, other, path, order, faults);
        }
    }
    path.pop();
    order.push(at);
}
