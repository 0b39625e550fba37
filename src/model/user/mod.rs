//! What the user can do themselves, on the board or in their own terminal.

mod commands;
mod offers;
mod run;

use std::fmt;

use serde::{Serialize, Serializer};

pub use self::commands::{command, request};
pub use self::offers::{Offer, Offers};
use super::{Lang, TaskId, words};

words! {
    Act {
        Answer = "answer",
        Approve = "approve",
        Refuse = "refuse",
        Accept = "accept",
        Reject = "reject",
        Stop = "stop",
        Freeze = "freeze",
        Unfreeze = "unfreeze",
        /// The user confirms that a session is archived.
        Archive = "archive",
        /// A request to the lead.
        Tell = "tell",
        /// This and the rest are for what `run` asks. Its "no" is [`Act::Refuse`].
        AllowOnce = "allow-once",
        AllowAlways = "allow-always",
        GoOn = "go-on",
        ChangeShift = "change-shift",
        /// The user takes back what they allowed for good.
        Revoke = "revoke",
    }
}

impl Act {
    pub fn needs_text(self) -> bool {
        matches!(self, Self::Answer | Self::Tell)
    }

    /// The words on its button.
    pub fn label(self, lang: Lang) -> &'static str {
        match self {
            Self::Answer => lang.pick("答复", "Answer"),
            Self::Approve => lang.pick("同意", "Approve"),
            Self::Refuse => lang.pick("拒绝", "Refuse"),
            Self::Accept => lang.pick("认可", "Accept"),
            Self::Reject => lang.pick("不认可", "Reject"),
            Self::Stop => lang.pick("叫停", "Stop"),
            Self::Freeze => lang.pick("冻结新工作", "Freeze new work"),
            Self::Unfreeze => lang.pick("解除冻结", "Lift the freeze"),
            Self::Archive => lang.pick("已归档", "It is archived"),
            Self::Tell => lang.pick("发给统筹", "Send to the lead"),
            Self::AllowOnce => lang.pick("允许一次", "Allow once"),
            Self::AllowAlways => lang.pick("总是允许", "Always allow"),
            Self::GoOn => lang.pick("继续", "Go on"),
            Self::ChangeShift => lang.pick("换班", "Change the shift"),
            Self::Revoke => lang.pick("收回", "Take it back"),
        }
    }

    /// What goes on record as the user's word if they typed none.
    fn plain_words(self, lang: Lang) -> &'static str {
        match self {
            Self::Approve => lang.pick("用户同意", "approved by the user"),
            Self::Refuse => lang.pick("用户拒绝", "refused by the user"),
            Self::Accept => lang.pick("用户认可", "accepted by the user"),
            Self::Reject => lang.pick("用户不认可", "rejected by the user"),
            Self::Stop => lang.pick("用户叫停", "stopped by the user"),
            Self::Freeze => lang.pick("用户冻结", "frozen by the user"),
            Self::Unfreeze => lang.pick("用户解冻", "lifted by the user"),
            _ => "",
        }
    }
}

words! {
    /// Where the user acted.
    Place {
        Terminal = "terminal",
        Board = "board",
        /// The board, through the user's tunnel.
        Tunnel = "tunnel",
    }
}

/// What an act is done to. It is written as a task's id, `team`, `session:ID`, `check:NAME`, `run:N` or `grant:N`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Task(TaskId),
    /// The team as a whole, which can be frozen and whose lead takes requests.
    Team,
    /// A department's earlier session.
    Session(String),
    /// Something in `checks.toml`, by its name.
    Check(String),
    /// Something that `run` asks, by its number.
    Run(u64),
    /// Something that the user has allowed for good, by the number of the item that asked for it.
    Grant(u64),
}

impl Item {
    pub const TEAM: &str = "team";
    pub const SESSION: &str = "session:";
    pub const CHECK: &str = "check:";
    const RUN: &str = "run:";
    const GRANT: &str = "grant:";

    /// The item that `given` names, if it lies in the records of `run`.
    pub fn of_run(given: &str) -> Option<Self> {
        let number = |prefix| given.trim().strip_prefix(prefix)?.parse().ok();
        number(Self::RUN).map(Self::Run).or_else(|| number(Self::GRANT).map(Self::Grant))
    }

    pub fn task_id(&self) -> Option<TaskId> {
        match self {
            Self::Task(id) => Some(*id),
            _ => None,
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(id) => id.fmt(f),
            Self::Team => f.write_str(Self::TEAM),
            Self::Session(thread) => write!(f, "{}{thread}", Self::SESSION),
            Self::Check(name) => write!(f, "{}{name}", Self::CHECK),
            Self::Run(number) => write!(f, "{}{number}", Self::RUN),
            Self::Grant(number) => write!(f, "{}{number}", Self::GRANT),
        }
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Why an act is not recorded. `views::user` puts it into words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActFault {
    /// The caller is an agent's session, by this name or id.
    NotTheUser(String),
    UnknownAct(String),
    UnknownItem(String),
    /// The item asks for nothing that this act gives, or no longer does.
    NotOpen,
    /// The item is not what was shown.
    Changed,
    Frozen,
    NoText,
    /// The words would reach nobody.
    TakesNoText,
    TextTooLong {
        length: usize,
        limit: usize,
    },
    ControlCharacter(char),
    Placeholder(String),
}
