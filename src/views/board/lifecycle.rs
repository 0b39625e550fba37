//! Where an outsourced task is on its way into the main branch.

use std::cmp::Ordering;

use clap::ValueEnum;
use serde::Serialize;

use crate::model::Lang;
use crate::model::temporary::{Outsourcing, Stage};

#[derive(Debug, Serialize)]
pub struct StageMark {
    label: &'static str,
    /// `done`, `current`, `ahead` or `stopped`.
    state: &'static str,
}

/// An abandoned task never passed the stages that it skipped, so one step stands for them.
pub fn lifecycle(lang: Lang, outsourced: &Outsourcing) -> Vec<StageMark> {
    let step = |stage: Stage| StageMark {
        label: stage.label(lang),
        state: match stage.cmp(&outsourced.stage) {
            Ordering::Less => "done",
            Ordering::Equal => "current",
            Ordering::Greater => "ahead",
        },
    };
    let stopped =
        outsourced.is_abandoned().then(|| StageMark { label: lang.pick("已放弃", "abandoned"), state: "stopped" });
    let stages =
        Stage::value_variants().iter().copied().filter(|stage| !outsourced.is_abandoned() || *stage >= Stage::Cleaning);
    stopped.into_iter().chain(stages.map(step)).collect()
}
