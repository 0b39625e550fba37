//! Which acts are open to the user, and binding each to what they were shown.

use serde::Serialize;

use super::{Act, ActFault, Item};
use crate::model::attention::{Agenda, Attention, Matter, Who};
use crate::model::rules::LayerState;
use crate::model::task::{Ask, Authorization, Summary, Task, TrialState};
use crate::model::temporary::Stage;
use crate::model::{Action, Lang, ids};

/// One act that the user can do now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Offer {
    pub item: Item,
    pub act: Act,
    /// The words on its button, in the layer's language.
    pub label: &'static str,
    /// The digest to send with it. It changes when the item does.
    pub shown: String,
    /// Whether the item waits for this. The user can also stop a task, or judge a result, without being asked.
    pub is_asked: bool,
    pub needs_text: bool,
    #[serde(skip)]
    is_frozen: bool,
}

impl Offer {
    pub(super) fn new(item: &Item, act: Act, shown: String, is_asked: bool, lang: Lang) -> Self {
        let label = act.label(lang);
        Self { item: item.clone(), act, label, shown, is_asked, needs_text: act.needs_text(), is_frozen: false }
    }

    pub(super) fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    pub(super) fn was_shown_as(&self, digest: &str) -> bool {
        digest.trim().eq_ignore_ascii_case(&self.shown)
    }
}

/// The user's view of one state of the records.
#[derive(Clone, Copy)]
pub struct Offers<'a> {
    pub state: LayerState<'a>,
    pub agenda: &'a Agenda<'a>,
}

impl Attention<'_> {
    /// What the user acts on to deal with this matter. Passing a message on is no act, and has none.
    pub fn item(&self) -> Option<Item> {
        match (self.matter, self.task_id()) {
            (_, Some(id)) => Some(Item::Task(id)),
            (Matter::Archive, None) => Some(Item::Session(self.thread.to_owned())),
            (Matter::CheckApproval, None) => self.check_name().map(|name| Item::Check(name.to_owned())),
            (Matter::Unfreeze, None) => Some(Item::Team),
            _ => None,
        }
    }
}

impl Act {
    /// The ask whose wording this act answers.
    pub fn ask(self) -> Option<Ask> {
        match self {
            Self::Answer => Some(Ask::Question),
            Self::Approve | Self::Refuse => Some(Ask::Consent),
            Self::Accept | Self::Reject => Some(Ask::Trial),
            _ => None,
        }
    }
}

impl Offers<'_> {
    /// The acts that are open on an item, those that it asks for first.
    pub fn open(&self, item: &Item) -> Vec<Offer> {
        self.with_frozen(item).into_iter().filter(|offer| !offer.is_frozen).collect()
    }

    /// Refuses an act that is not open, or that may be meant for an earlier wording. `record` is the item's, if it is
    /// a task. Without `shown`, an act passes unless its ask was reworded before anybody answered it.
    pub fn require(&self, item: &Item, record: Option<&Task>, act: Act, shown: Option<&str>) -> Result<(), ActFault> {
        let offer = self.with_frozen(item).into_iter().find(|offer| offer.act == act).ok_or(ActFault::NotOpen)?;
        let is_current = match shown {
            Some(shown) => act == Act::Tell || offer.was_shown_as(shown),
            None => record.zip(act.ask()).is_none_or(|(task, ask)| task.require_shown(ask, None).is_ok()),
        };
        if !is_current {
            return Err(ActFault::Changed);
        }
        if offer.is_frozen { Err(ActFault::Frozen) } else { Ok(()) }
    }

    /// The first of `acts` that the item would take, if no freeze were in the way.
    pub fn first_of(&self, item: &Item, acts: &[Act]) -> Option<Act> {
        let offers = self.with_frozen(item);
        acts.iter().copied().find(|act| offers.iter().any(|offer| offer.act == *act))
    }

    fn with_frozen(&self, item: &Item) -> Vec<Offer> {
        let task = item.task_id().and_then(|id| self.state.tasks.get(id));
        let is_frozen = !self.state.dispatch.as_ref().is_ok_and(|dispatch| !dispatch.is_frozen());
        let mut offers: Vec<Offer> = Vec::new();
        let mut add = |act: Act, shown: String, is_asked: bool| {
            if offers.iter().all(|offer| offer.act != act) {
                let is_frozen = is_frozen && is_stopped_by_freeze(act, task);
                offers.push(Offer { is_frozen, ..Offer::new(item, act, shown, is_asked, self.state.lang) });
            }
        };
        let matters = self.agenda.all().filter(|it| it.who == Who::User && it.item().as_ref() == Some(item));
        for matter in matters {
            for &act in acts_for(matter.matter) {
                let guard = task.zip(act.ask()).and_then(|(task, ask)| task.guard(ask));
                add(act, guard.map_or_else(|| self.digest(item, task), str::to_owned), true);
            }
        }
        for act in task.map_or_else(|| self.unasked_of_team(item), unasked_of_task) {
            add(act, self.digest(item, task), false);
        }
        offers
    }

    fn unasked_of_team(&self, item: &Item) -> Vec<Act> {
        match self.state.dispatch {
            _ if *item != Item::Team => Vec::new(),
            Ok(dispatch) if !dispatch.is_frozen() => vec![Act::Tell, Act::Freeze],
            _ => vec![Act::Tell, Act::Unfreeze],
        }
    }

    /// What stands for an item that has no ask with a wording of its own. A note on a task does not change it.
    fn digest(&self, item: &Item, task: Option<&Summary>) -> String {
        if let Item::Check(name) = item {
            return self.state.checks.approvable(name).map(|it| it.short_guard().to_owned()).unwrap_or_default();
        }
        let revision = match (task, self.state.dispatch) {
            (Some(task), _) => task.news_revision,
            (None, Ok(dispatch)) if *item == Item::Team => dispatch.history.len() as u64,
            (None, _) => 0,
        };
        ids::sha256(format!("{item} {revision}"))[..8].to_owned()
    }
}

/// The acts that settle a matter of the user's.
fn acts_for(matter: Matter) -> &'static [Act] {
    match matter {
        Matter::Question => &[Act::Answer],
        Matter::Consent => &[Act::Approve, Act::Refuse],
        Matter::Trial => &[Act::Accept, Act::Reject],
        Matter::CheckApproval => &[Act::Approve],
        Matter::Archive => &[Act::Archive],
        Matter::Unfreeze => &[Act::Unfreeze],
        _ => &[],
    }
}

/// The user may stop work that has begun, judge any result, and take back their own "no".
fn unasked_of_task(task: &Summary) -> Vec<Act> {
    let (act, other) = match &task.temporary {
        _ if task.is_given_up() => (None, None),
        Some(it) => ((it.stage <= Stage::Promoting && !it.needs_reconcile).then_some(Act::Stop), None),
        None if task.question_only || (task.execution_state.is_finished() && task.is_audit()) => (None, None),
        None if task.execution_state.is_finished() => (
            (task.trial != Some(TrialState::Accepted)).then_some(Act::Accept),
            (task.trial != Some(TrialState::Rejected)).then_some(Act::Reject),
        ),
        None if task.authorization_state == Authorization::UserRejected => (Some(Act::Approve), None),
        None => ((!task.claimed_by.is_empty() && task.authorization_state.allows_work()).then_some(Act::Stop), None),
    };
    act.into_iter().chain(other).collect()
}

fn is_stopped_by_freeze(act: Act, task: Option<&Summary>) -> bool {
    let action = match act {
        Act::Approve if task.is_some() => Action::Authorize,
        Act::Accept | Act::Reject if task.is_some_and(|task| task.temporary.is_some()) => Action::AcceptCandidate,
        _ => return false,
    };
    action.effect().is_stopped_by_freeze()
}
