//! The commands of the user's own terminal.

use std::path::PathBuf;

use super::act::{ActRequest, Acted, NO, Obstacle, YES, act, act_as, find_item, require_user};
use crate::model::attention::{Attention, Who, attention};
use crate::model::user::{Act, ActFault, Item, Offer, Offers, Place};
use crate::ops::long_text;
use crate::ops::prelude::*;
use crate::views::user as words;

#[derive(Clone, Debug, Args)]
pub struct Reply {
    /// A task's id or a unique ending of it, the id of a session to archive, check:NAME, or run:N for what `run`
    /// asks. Without it, all that you can answer is listed
    #[arg(value_name = "ID")]
    pub item: Option<String>,
    /// Your answer to a question, or a comment with --yes or --no. With no answer, the item is only shown
    #[arg(allow_negative_numbers = true)]
    pub text: Option<String>,
    /// Approve the task or the check, accept the result, confirm that the session is archived, allow a command
    /// once, or let `run` go on
    #[arg(long, requires = "item", conflicts_with = "no")]
    pub yes: bool,
    /// Allow this command to this department from now on
    #[arg(long, requires = "item", conflicts_with_all = ["yes", "no"])]
    pub always: bool,
    /// Refuse the task or the command, reject the result, or take back grant:N
    #[arg(long, requires = "item")]
    pub no: bool,
    /// Record nothing unless the item is still what was shown with this digest
    #[arg(long, value_name = "DIGEST", requires = "item")]
    pub shown: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Replied {
    Acted(Acted),
    Shown {
        items: Vec<ShownItem>,
        #[serde(skip)]
        lang: Lang,
    },
}

#[derive(Debug, Serialize)]
pub struct ShownItem {
    pub item: Item,
    pub wording: String,
    pub acts: Vec<Offer>,
}

impl Outcome for Replied {
    fn text(&self) -> String {
        match self {
            Self::Acted(acted) => acted.text(),
            Self::Shown { items, lang } if items.is_empty() => {
                lang.pick("没有可以在这里答复的事。", "There is nothing to answer here.").to_owned()
            }
            Self::Shown { items, .. } => items.iter().map(ShownItem::text).collect::<Vec<_>>().join("\n\n"),
        }
    }
}

impl ShownItem {
