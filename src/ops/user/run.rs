//! Showing and recording the user's acts on the items of `run`.

use super::act::{ActRequest, Acted, NO, Obstacle, YES};
use super::terminal::ShownItem;
use crate::model::run::records::RunRecords;
use crate::model::user::{Act, ActFault, Item};
use crate::ops::prelude::*;
use crate::store::run::{RunStore, RunView};
use crate::views::{run, user as words};

pub(super) fn record(layer: &Layer, item: Item, request: &ActRequest) -> Result<Acted, Obstacle> {
    let lang = layer.lang;
    let store = RunStore::of(layer.root())?;
    let RunView { records, is_running, .. } = RunView::of(layer.root())?;
    let wording = wording(&records, &item, lang);
    let refuse = |fault| Obstacle::Fault(fault, Some(item.clone()), wording.clone());
    let is_meant = |act: &Act| match request.act.as_str() {
        YES => matches!(act, Act::AllowOnce | Act::GoOn | Act::ChangeShift),
        NO => matches!(act, Act::Refuse | Act::Revoke),
        word => word == act.as_str(),
    };
    let act = records.offers_ever(&item, lang).iter().map(|offer| offer.act).find(is_meant);
    let act = act.ok_or_else(|| refuse(ActFault::NotOpen))?;
    if !request.text.trim().is_empty() {
        return Err(refuse(ActFault::TakesNoText));
    }
    let idempotent =
        store.update(|records| records.record_act(&item, act, request.shown.as_deref()))?.map_err(refuse)?;

    // A command in a terminal need not have shown what it answers.
    let mut message = words::recorded(act, lang).to_owned();
    if request.place == super::Place::Terminal {
        message += &format!("\n{}", words::set_off(&wording));
    }
    if !is_running && act != Act::Revoke {
        message += lang.pick("\n启动 agent-team run 之后生效。", "\nIt takes effect when you start agent-team run.");
    }
    Ok(Acted { act, item, message, idempotent })
}

/// The item that is named, or else all that wait.
pub(super) fn show(layer: &Layer, named: Option<Item>) -> Result<Vec<ShownItem>, Obstacle> {
    let lang = layer.lang;
    let view = match RunView::of(layer.root()) {
        // `status` reports it, and the layer's own items can still be answered.
        Err(_) if named.is_none() => RunView::default(),
        view => view?,
    };
    let records = view.records;
    let open = || records.open_items().map(|item| Item::Run(item.number)).collect();
    let show = |item: Item| match wording(&records, &item, lang) {
        wording if wording.is_empty() => Err(Obstacle::from(ActFault::NotOpen)),
        wording => Ok(ShownItem { wording, acts: records.offers(&item, lang), item }),
    };
    named.map_or_else(open, |item| vec![item]).into_iter().map(show).collect()
}

fn wording(records: &RunRecords, item: &Item, lang: Lang) -> String {
    let found = match *item {
        Item::Run(number) => records.item(number).map(|it| run::item_text(it, lang)),
        _ => records.grants.iter().find(|it| Item::Grant(it.number) == *item).map(run::grant_text),
    };
    found.unwrap_or_default()
}
