//! The user's acts on what `run` asks, and on what they have allowed it for good. These change this machine's
//! records, and none of the layer's.

use super::{Act, ActFault, Item, Offer};
use crate::model::run::items::{Answer, Question};
use crate::model::run::records::RunRecords;
use crate::model::{Lang, ids, json};

fn act_for(answer: Answer, question: &Question) -> Act {
    match (answer, question) {
        (Answer::Once, _) => Act::AllowOnce,
        (Answer::Always, _) => Act::AllowAlways,
        (Answer::Yes, Question::Shift { .. }) => Act::ChangeShift,
        (Answer::Yes, _) => Act::GoOn,
        (Answer::No, _) => Act::Refuse,
    }
}

impl RunRecords {
    /// The acts that are open on an item, each bound to its wording.
    pub fn offers(&self, item: &Item, lang: Lang) -> Vec<Offer> {
        let is_open = self.open_items().any(|open| Item::Run(open.number) == *item);
        let mut offers = self.offers_ever(item, lang);
        offers.retain(|offer| is_open || !offer.is_asked);
        offers
    }

    /// As [`Self::offers`], even if the item has its answer.
    pub fn offers_ever(&self, item: &Item, lang: Lang) -> Vec<Offer> {
        let offer = |act, shown, is_asked| Offer::new(item, act, shown, is_asked, lang);
        match item {
            Item::Run(number) => (self.item(*number).into_iter())
                .flat_map(|it| it.question.answers().iter().map(move |answer| (it, act_for(*answer, &it.question))))
                .map(|(it, act)| match (act, &it.question) {
                    (Act::Refuse, Question::Shift { .. }) => {
                        offer(act, it.digest(), true).labelled(lang.pick("不换班", "Keep the session"))
                    }
                    _ => offer(act, it.digest(), true),
                })
                .collect(),
            Item::Grant(number) => (self.grants.iter().filter(|it| it.number == *number))
                .map(|it| offer(Act::Revoke, ids::sha256(json::render(it))[..8].to_owned(), false))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Records an act, and says whether it was on record already. Without `shown`, the item's number alone binds it,
    /// since an item is never reworded.
    pub fn record_act(&mut self, item: &Item, act: Act, shown: Option<&str>) -> Result<bool, ActFault> {
        let offer = self.offers_ever(item, Lang::En).into_iter().find(|offer| offer.act == act);
        let offer = offer.ok_or(ActFault::NotOpen)?;
        if shown.is_some_and(|shown| !offer.was_shown_as(shown)) {
            return Err(ActFault::Changed);
        }
        let Item::Run(number) = *item else {
            self.grants.retain(|it| Item::Grant(it.number) != *item);
            return Ok(false);
        };
        let asked = self.item(number).ok_or(ActFault::NotOpen)?;
        let answer = asked.question.answers().iter().copied().find(|it| act_for(*it, &asked.question) == act);
        let answer = answer.ok_or(ActFault::NotOpen)?;
        // An "always" that has since been taken back is not in force, so repeating it must not say that it is.
        let is_revoked = matches!(&asked.question, Question::Permission { grant, .. }
            if answer == Answer::Always && !self.allows(&asked.department, grant));
        if asked.answer == Some(answer) && !is_revoked {
            return Ok(true);
        }
        if self.answer(number, answer) { Ok(false) } else { Err(ActFault::NotOpen) }
    }
}
