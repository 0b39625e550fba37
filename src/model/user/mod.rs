//! What the user can do themselves, on the board or in their own terminal.

mod commands;
mod offers;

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
            Self::Accept => lang.pick("通过", "Accept"),
            Self::Reject => lang.pick("不通过", "Reject"),
            Self::Stop => lang.pick("叫停", "Stop"),
            Self::Freeze => lang.pick("冻结新工作", "Freeze new work"),
            Self::Unfreeze => lang.pick("解除冻结", "Lift the freeze"),
            Self::Archive => lang.pick("已归档", "It is archived"),
            Self::Tell => lang.pick("发给统筹", "Send to the lead"),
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
            Self::Answer | Self::Archive | Self::Tell => "",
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

/// What an act is done to. It is written as a task's id, `team`, `session:ID` or `check:NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Task(TaskId),
    /// The team as a whole, which can be frozen and whose lead takes requests.
    Team,
    /// A department's earlier session.
    Session(String),
    /// Something in `checks.toml`, by its name.
    Check(String),
}

impl Item {
    pub const TEAM: &str = "team";
    pub const SESSION: &str = "session:";
    pub const CHECK: &str = "check:";

    pub fn task_id(&self) -> Option<TaskId> {
        match self {
            Self::Task(id) => Some(*id),
            Self::Team | Self::Session(_) | Self::Check(_) => None,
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
    TextTooLong {
        length: usize,
        limit: usize,
    },
    ControlCharacter(char),
    Placeholder(String),
}
