//! What lost in the merge of a task, in words for the lead and as values for the history.

use super::super::versions::{Values, contenders, differing_keys};
use super::combine::Winners;
use super::side::{AUTHORIZATION, CHECK_RUNS, STATE, Side, is_overridden, part_of};
use crate::model::task::{Authorization, HistoryEntry};
use crate::model::{Action, Lang, text};

/// How much of an entry's own text is repeated, in bytes.
const EXCERPT: usize = 120;

pub(super) struct Losses {
    lang: Lang,
    words: Vec<String>,
    values: Vec<Values>,
}

impl Losses {
    /// What each side had in a part that was taken from another one.
    pub fn of(sides: &[&Side], winners: &Winners, lang: Lang) -> Self {
        let mut losses = Self { lang, words: Vec::new(), values: Vec::new() };
        for (&part, &winner) in winners.iter().filter(|(part, _)| **part != CHECK_RUNS) {
            for side in contenders(sides, |one, other| one.supersedes(other, part)) {
                let keys = differing_keys(&side.values, &winner.values).into_iter().filter(|key| part_of(key) == part);
                let values: Values =
                    keys.map(|key| (key.to_owned(), side.values.get(key).cloned().unwrap_or_default())).collect();
                if values.is_empty() {
                    continue;
                }
                let words = losses.describe(sides, side, winner, part);
                if !words.is_empty() {
                    losses.add(words, values);
                }
            }
        }
        losses
    }

    /// The changes of `side` that the winner overrides. Those that an earlier merge reported are left out.
    fn describe(&self, sides: &[&Side], side: &Side, winner: &Side, part: &str) -> Vec<String> {
        if part == AUTHORIZATION {
            let task = &side.task;
            let is_lost = task.authorization_state != winner.task.authorization_state
                && (!winner.knows_authorization_of(side) || side.names == winner.names);
            let words = format!("{} ({})", task.authorization_state, excerpt(&task.authorization_evidence));
            return Vec::from_iter(is_lost.then_some(words));
        }
        let was_reported = |name: &str| sides.iter().filter_map(|it| it.entry(name)).any(|it| is_overridden(it, part));
        // The same command was given on both sides. Two results can differ all the same, in their reports.
        let was_repeated = |entry: &HistoryEntry| {
            let own = winner.in_force(part).rev().filter(|(name, _)| !side.knows(name));
            // A claim that was given back since stands for no other.
            let mut own = own.take_while(|(_, other)| entry.is(Action::Release) || !other.is(Action::Release));
            !entry.is(Action::Complete)
                && is_stopped(winner) == is_stopped(side)
                && own.any(|(_, other)| !other.request.is_empty() && other.request == entry.request)
        };
        let unknown: Vec<_> = side.in_force(part).filter(|(name, _)| !winner.knows(name)).collect();
        let is_unexplained = if part == STATE {
            side.names == winner.names
        } else {
            unknown.is_empty() && side.values.contains_key(part) && !winner.supersedes(side, part)
        };
        if is_unexplained {
            return vec![self.lang.pick(format!("手工改动的 {part}"), format!("an edit of {part} by hand"))];
        }
        let lost = unknown.into_iter().filter(|(name, entry)| !was_reported(name) && !was_repeated(entry));
        lost.map(|(_, entry)| describe_entry(entry, self.lang)).collect()
    }

    fn add(&mut self, words: Vec<String>, values: Values) {
        for words in words {
            if !self.words.contains(&words) {
                self.words.push(words);
            }
        }
        if !self.values.contains(&values) {
            self.values.push(values);
        }
    }

    fn add_key(&mut self, words: &str, key: &str, value: &str) {
        self.add(vec![words.to_owned()], Values::from_iter([(key.to_owned(), value.into())]));
    }

    pub fn add_consent(&mut self, side: &Side) {
        let words = self.lang.pick("用户的确认（针对的是别的措辞）", "the user's consent, which was for other wording");
        self.add_key(words, "authorization_evidence", &side.task.authorization_evidence);
    }

    pub fn add_pause(&mut self) {
        let words = self.lang.pick("正在进行的工作（等用户确认）", "the work in hand, which now waits for the user");
        self.add_key(words, "execution_state", "claimed");
    }

    /// The user accepted a result on one side and rejected one on the other, and this word of theirs cannot hold.
    pub fn add_verdict_of_user(&mut self, key: &str, evidence: &str) {
        let said = excerpt(evidence);
        let words =
            self.lang.pick(format!("用户对成果的意见（{said}）"), format!("the user's word on a result ({said})"));
        self.add_key(&words, key, evidence);
    }

    pub fn write_into(self, entry: &mut HistoryEntry, versions: usize) {
        entry.text = self.lang.pick(format!("合并了 {versions} 个版本"), format!("{versions} versions were merged"));
        if !self.words.is_empty() {
            entry.text += self.lang.pick("；未生效：", "; not in force: ");
            entry.text += &text::some_of(&self.words, "; ");
        }
        entry.lost = self.values;
    }
}

pub(super) fn describe_entry(entry: &HistoryEntry, lang: Lang) -> String {
    let action = &entry.action;
    let author = entry.author();
    let said = if entry.text.is_empty() { String::new() } else { format!(" ({})", excerpt(&entry.text)) };
    lang.pick(format!("{author} 的 {action}{said}"), format!("{action} by {author}{said}"))
}

fn is_stopped(side: &Side) -> bool {
    side.task.summary().is_given_up() || side.task.authorization_state == Authorization::UserRejected
}

fn excerpt(words: &str) -> String {
    text::cut(&text::one_line(words), EXCERPT).into_owned()
}
