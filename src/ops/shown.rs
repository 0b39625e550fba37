//! Which matters a department's session was last shown, so that the hook does not repeat itself while nothing moves.
//! This is a cache: without it, the session is told once more.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::attention::{Agenda, Attention, Matter, Who};
use crate::model::json;
use crate::model::lang::LOCKS;
use crate::model::team::Team;
use crate::store::{Layer, disk};

/// A department's own matters. The lead talks to the user, so it hears of their questions too.
pub fn matters<'a>(team: &Team, agenda: &'a Agenda, department: &str) -> Vec<&'a Attention<'a>> {
    let is_lead = team.lead().0 == department;
    let is_to_pass_on = |it: &Attention| is_lead && it.who == Who::User && it.matter == Matter::Question;
    agenda.matters.iter().filter(|it| it.who == Who::Department(department) || is_to_pass_on(it)).collect()
}

pub struct LastShown<'a> {
    layer: &'a Layer,
    file: String,
    pub keys: BTreeSet<u64>,
}

impl<'a> LastShown<'a> {
    pub fn load(layer: &'a Layer, team: &Team, department: &str) -> Self {
        let file = format!("{LOCKS}/shown-{}.json", team.departments[department].role_id);
        let keys = layer.read(&file).ok().flatten().and_then(|text| json::parse(&text).ok()).unwrap_or_default();
        Self { layer, file, keys }
    }

    /// Notes that the session is shown these matters now.
    pub fn save(&self, matters: &[&Attention]) -> Result<()> {
        let keys: BTreeSet<_> = matters.iter().map(|it| it.key()).collect();
        if keys == self.keys { Ok(()) } else { self.write(&keys) }
    }

    fn write(&self, keys: &BTreeSet<u64>) -> Result<()> {
        if !self.layer.may_cache() {
            return Ok(());
        }
        disk::replace_unsynced(&self.layer.path_for_writing(&self.file)?, json::render(keys))
    }
}

/// Notes that the session has seen all that stands now. If that fails, the worst is one notice too many.
pub fn mark_all(layer: &Layer, team: &Team, agenda: &Agenda, department: &str) {
    let _ = LastShown::load(layer, team, department).save(&matters(team, agenda, department));
}

/// Notes that the department has claimed a task, which the hook may never have named. It then counts as a matter that
/// was dealt with, so that the session hears again of those that are left.
pub fn mark_claim(layer: &Layer, team: &Team, department: &str) {
    const CLAIMED: u64 = 0;
    let mut last = LastShown::load(layer, team, department);
    if !last.keys.is_empty() && last.keys.insert(CLAIMED) {
        let _ = last.write(&last.keys);
    }
}
