//! The requests for permission that a session has open, and what the user has allowed for good.

use std::collections::BTreeMap;

use serde_json::Value;

use super::event::{Answer, Grant, Request, RequestId};
use super::wire::Question;
use crate::model::text;

/// More requests than this at once are refused: nobody could read them.
const OPEN_LIMIT: usize = 16;
const DETAIL_LIMIT: usize = 4000;

pub struct Permissions {
    grants: Vec<Grant>,
    open: BTreeMap<RequestId, Question>,
    asked: u64,
}

pub enum Handling {
    /// It needs nobody, and this is the message for the host.
    Reply(Value),
    AskUser(Request),
}

impl Permissions {
    pub fn new(grants: Vec<Grant>) -> Self {
        Self { grants, open: BTreeMap::new(), asked: 0 }
    }

    pub fn handle(&mut self, mut question: Question) -> Handling {
        // Without a command, two requests that look the same may do different things.
        if question.is_ours || (!question.grant.command.is_empty() && self.grants.contains(&question.grant)) {
            return Handling::Reply(question.yes);
        }
        if self.open.len() >= OPEN_LIMIT {
            return Handling::Reply(question.no);
        }
        self.asked += 1;
        let id = RequestId(self.asked);
        let detail = text::cut(&std::mem::take(&mut question.detail), DETAIL_LIMIT).into_owned();
        let request = Request { id, grant: question.grant.clone(), detail };
        self.open.insert(id, question);
        Handling::AskUser(request)
    }

    /// The message for the host, unless the request is no longer open.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> Option<Value> {
        let question = self.open.remove(&id)?;
        if answer == Answer::Always && !self.grants.contains(&question.grant) {
            self.grants.push(question.grant);
        }
        Some(if answer == Answer::No { question.no } else { question.yes })
    }

    pub fn withdraw(&mut self, key: &Value) -> Option<RequestId> {
        let id = *self.open.iter().find(|(_, question)| question.key == *key)?.0;
        self.open.remove(&id).map(|_| id)
    }

    /// Closes every open request, and returns the messages that say so.
    pub fn cancel_all(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.open).into_values().map(|question| question.cancelled).collect()
    }
}
