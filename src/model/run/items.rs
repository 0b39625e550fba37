//! What a run asks of the user, their answers, and what they have allowed for good.

use serde::{Deserialize, Serialize};

use super::records::{Grant, RunRecords, short_line};
use crate::model::host::Host;
use crate::model::{TaskId, credentials, ids, json, text, words};

/// The longest command that is shown, in bytes. A longer one can only be refused.
const COMMAND: usize = 64 << 10;
const DETAIL: usize = 4000;
/// How many answered items are kept, so that an answer that is sent twice is known as a repeat.
const ANSWERED_KEPT: usize = 10;

/// Its wording never changes. Another question is another item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunItem {
    pub number: u64,
    /// Empty if it concerns the whole run.
    pub department: String,
    pub task: Option<TaskId>,
    pub asked_at: i64,
    pub question: Question,
    pub answer: Option<Answer>,
    /// Whether `run` has acted on the answer.
    #[serde(default)]
    pub is_taken: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Question {
    /// `detail` holds the agent's own words, which may lie.
    Permission {
        grant: Grant,
        detail: String,
        shown: Shown,
    },
    Limit {
        limit: Limit,
    },
    /// `percent` says how full the session's context is.
    Shift {
        percent: Option<u32>,
        compactions: u32,
    },
    Login {
        host: Host,
        message: String,
    },
}

words! {
    /// How much of a command the user gets to see.
    Shown {
        Exactly = "exactly",
        WithoutCredentials = "without-credentials",
        /// It is too long, and was cut.
        InPart = "in-part",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub enum Limit {
    NoProgress {
        turns: u32,
    },
    FailedAudits {
        audits: u32,
    },
    TaskTurns {
        turns: u32,
    },
    RunTurns {
        turns: u32,
    },
    Silence {
        seconds: u64,
    },
    Budget {
        spent_usd: f64,
        budget_usd: f64,
    },
    Tokens {
        spent: u64,
        budget: u64,
    },
    /// There is a budget, and this host did not say what a turn used.
    Unmeasured {
        host: Host,
    },
    /// The host no longer has a session that `run` did not make.
    LostSession {
        host: Host,
    },
    /// The work that an audit is to judge lies on another machine.
    MissingFiles {
        message: String,
    },
    /// The host cannot start, or keeps failing.
    Failures {
        message: String,
    },
}

words! {
    Answer {
        Once = "once",
        Always = "always",
        /// Go on past a limit, change the shift, or try the login again.
        Yes = "yes",
        No = "no",
    }
}

/// What the user has allowed one department for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandingGrant {
    /// That of the item which they answered.
    pub number: u64,
    pub department: String,
    pub grant: Grant,
}

impl Question {
    pub fn permission(asked: &Grant, detail: &str) -> Self {
        let command = credentials::redact(&asked.command);
        let grant = Grant { tool: short_line(&asked.tool), command: text::cut(&command, COMMAND).into_owned() };
        let shown = if command.len() > COMMAND {
            Shown::InPart
        } else if grant == *asked {
            Shown::Exactly
        } else {
            Shown::WithoutCredentials
        };
        Self::Permission { grant, detail: text::cut(&credentials::redact(detail), DETAIL).into_owned(), shown }
    }

    pub fn is_permission(&self) -> bool {
        matches!(self, Self::Permission { .. })
    }

    /// The answers that it takes. Nobody can allow what they cannot read, or allow for good what cannot be recognized.
    pub fn answers(&self) -> &'static [Answer] {
        match self {
            Self::Permission { shown: Shown::InPart, .. } => &[Answer::No],
            Self::Permission { grant, shown: Shown::Exactly, .. } if !grant.command.is_empty() => {
                &[Answer::Once, Answer::Always, Answer::No]
            }
            Self::Permission { .. } => &[Answer::Once, Answer::No],
            Self::Shift { .. } => &[Answer::Yes, Answer::No],
            Self::Limit { .. } | Self::Login { .. } => &[Answer::Yes],
        }
    }

    /// Whether one answer settles both. Each request for permission needs its own.
    fn is_like(&self, other: &Self) -> bool {
        use std::mem::discriminant;
        match (self, other) {
            (Self::Limit { limit }, Self::Limit { limit: other }) => discriminant(limit) == discriminant(other),
            _ => !self.is_permission() && discriminant(self) == discriminant(other),
        }
    }
}

impl RunItem {
    /// What binds an answer to the wording that was shown.
    pub fn digest(&self) -> String {
        let wording = (self.number, &self.department, self.task, self.asked_at, &self.question);
        ids::sha256(json::render(&wording))[..8].to_owned()
    }
}

impl RunRecords {
    /// Puts a question to the user, unless one like it is there already, and returns the item's number.
    pub fn ask(&mut self, department: &str, task: Option<TaskId>, mut question: Question, now: i64) -> u64 {
        let is_same = |it: &&RunItem| it.department == department && it.task == task && it.question.is_like(&question);
        if let Some(item) = self.items.iter().filter(|it| !it.is_taken).find(is_same) {
            return item.number;
        }
        if let Question::Login { message, .. } | Question::Limit { limit: Limit::Failures { message } } = &mut question
        {
            *message = short_line(message);
        }
        self.last_item += 1;
        let (number, department) = (self.last_item, department.to_owned());
        self.items.push(RunItem { number, department, task, asked_at: now, question, answer: None, is_taken: false });
        number
    }

    pub fn item(&self, number: u64) -> Option<&RunItem> {
        self.items.iter().find(|item| item.number == number)
    }

    pub fn open_items(&self) -> impl Iterator<Item = &RunItem> {
        self.items.iter().filter(|item| item.answer.is_none())
    }

    /// Removes an item that no longer needs an answer.
    pub fn withdraw(&mut self, number: u64) {
        self.withdraw_where(|item| item.number == number);
    }

    pub fn withdraw_where(&mut self, is_over: impl Fn(&RunItem) -> bool) {
        self.items.retain(|item| item.is_taken || !is_over(item));
    }

    /// Records the user's answer. Returns false if the item is not open, or does not take that answer.
    #[must_use]
    pub fn answer(&mut self, number: u64, answer: Answer) -> bool {
        let takes = |it: &&mut RunItem| it.answer.is_none() && it.question.answers().contains(&answer);
        let Some(item) = self.items.iter_mut().find(|it| it.number == number).filter(takes) else { return false };
        item.answer = Some(answer);
        if let (Answer::Always, Question::Permission { grant, .. }) = (answer, &item.question) {
            let new = StandingGrant { number, department: item.department.clone(), grant: grant.clone() };
            if !self.allows(&new.department, &new.grant) {
                self.grants.push(new);
            }
        }
        true
    }

    /// The answers that `run` has not yet acted on. Each is returned once.
    pub fn take_answers(&mut self) -> Vec<(RunItem, Answer)> {
        let mut answers = Vec::new();
        for item in self.items.iter_mut().filter(|item| !item.is_taken) {
            if let Some(answer) = item.answer {
                item.is_taken = true;
                answers.push((item.clone(), answer));
            }
        }
        let surplus = self.items.iter().filter(|item| item.is_taken).count().saturating_sub(ANSWERED_KEPT);
        self.items.extract_if(.., |item| item.is_taken).take(surplus).for_each(drop);
        answers
    }

    /// Whether the user has allowed this department exactly this for good.
    pub fn allows(&self, department: &str, grant: &Grant) -> bool {
        self.grants.iter().any(|it| it.department == department && it.grant == *grant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(command: &str) -> Grant {
        Grant { tool: "Bash".to_owned(), command: command.to_owned() }
    }

    #[test]
    fn always_covers_one_command_of_one_department_and_each_answer_comes_once() {
        let mut records = RunRecords::default();
        let number = records.ask("do", None, Question::permission(&shell("make"), ""), 0);
        assert!(!records.answer(number, Answer::Yes));
        assert!(records.answer(number, Answer::Always));
        assert!(!records.answer(number, Answer::No));
        assert!(records.allows("do", &shell("make")));
        assert!(!records.allows("do", &shell("make install")) && !records.allows("review", &shell("make")));
        assert_eq!(records.take_answers().len(), 1);
        assert!(records.take_answers().is_empty());
    }

    #[test]
    fn what_is_not_shown_exactly_cannot_be_allowed_for_good() {
        let answers = |command: &str| Question::permission(&shell(command), "").answers();
        let with_key = format!("deploy --token ghp_{}", "a1B2".repeat(9));
        assert_eq!(answers(&with_key), [Answer::Once, Answer::No]);
        assert!(!json::render(&Question::permission(&shell(&with_key), &with_key)).contains("a1B2"));
        assert_eq!(answers(""), [Answer::Once, Answer::No]);
        assert_eq!(answers(&"x".repeat(COMMAND + 1)), [Answer::No]);
    }

    #[test]
    fn a_limit_is_one_item_and_answered_items_do_not_pile_up() {
        let mut records = RunRecords::default();
        for turns in 0..100 {
            let number = records.ask("", None, Question::Limit { limit: Limit::RunTurns { turns } }, 0);
            assert_eq!(records.ask("", None, Question::Limit { limit: Limit::RunTurns { turns: 0 } }, 1), number);
            assert!(records.answer(number, Answer::Yes));
            records.take_answers();
        }
        assert_eq!(Vec::from_iter(records.items.iter().map(|item| item.number)), Vec::from_iter(91..=100));
    }
}
