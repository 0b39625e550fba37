//! Telling the caller who must act because of a change: they themselves, the user, or a department that only the
//! user can reach.

use std::cell::LazyCell;
use std::path::Path;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::model::TaskId;
use crate::model::attention::{Agenda, Matter, Who};
use crate::model::principal::Principal;
use crate::model::rules::LayerState;
use crate::model::team::Mode;
use crate::model::text::receipt;
use crate::store::run::RunView;
use crate::views::attention::{command, message, status};

/// How many matters are named for one department. Its inbox has the rest.
const NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Handoff {
    pub department: String,
    pub role_id: String,
    /// `None` if the department has no session.
    pub session: Option<String>,
    /// A task id and a short status: the task's own text is never passed on.
    pub message: String,
}

#[derive(Debug, Default)]
pub struct News {
    pub handoffs: Vec<Handoff>,
    /// Each a token and a text for standard error, so that standard output stays the receipt that scripts read.
    pub lines: Vec<(&'static str, String)>,
}

/// The matters whose keys are not among the `earlier` ones. The operation itself says what is next for `explained`.
pub fn news(
    state: &LayerState,
    agenda: &Agenda,
    earlier: &FxHashSet<u64>,
    by: &Principal,
    explained: Option<TaskId>,
    project: &Path,
) -> News {
    let run = LazyCell::new(|| RunView::of(project).unwrap_or_default());
    let mut news = News::default();
    let mut told = Vec::new();
    for it in agenda
        .matters
        .iter()
        .filter(|it| ![Matter::InHand, Matter::Moved].contains(&it.matter) && !earlier.contains(&it.key()))
    {
        let Some(id) = it.task_id().filter(|id| explained != Some(*id)) else { continue };
        if told.iter().filter(|who| **who == it.who).count() == NAMED {
            continue;
        }
        told.push(it.who);
        let next = || command(&it.steps[0], state.tasks);
        match it.who {
            // Nobody would carry a message from this session, and it cannot record what the user says.
            Who::Department(name) if by.is_unattended && by.department() != Some(name) => {}
            Who::User if it.matter == Matter::Outsourcing && run.drives(it.department) => {}
            Who::User if by.is_unattended => {
                let line = format!("{id} {} | they are asked on the board", status(it, state.lang));
                news.lines.push(("WAITS_ON_USER", line));
            }
            Who::Department(name) if by.department() != Some(name) => {
                // Another machine passes the news on itself, after the next sync.
                if state.is_elsewhere(name) || run.drives(name) {
                    continue;
                }
                let entry = &state.team.departments[name];
                let session = entry.acting_thread();
                let message = message(it, id, state.lang);
                if session.is_some() && entry.notification_mode == Mode::Auto {
                    let line = format!("no run wakes {name}, so tell its session unless that is watching");
                    news.lines.push(("NOT_WOKEN", format!("{line} | {message}")));
                    continue;
                }
                let role_id = entry.role_id.clone();
                news.lines.push(match session {
                    Some(session) => ("HANDOFF", receipt!(format!("to:{name}"), format!("session:{session}"), message)),
                    None => {
                        let register = format!("agent-team session register --department {role_id} --thread-id ID");
                        let unseen = format!("{name} has no session, so nobody will see this yet");
                        ("NO_SESSION", format!("{unseen} | once the user has opened one: {register}"))
                    }
                });
                let session = session.map(str::to_owned);
                news.handoffs.push(Handoff { department: name.to_owned(), role_id, session, message });
            }
            Who::User => {
                let line = format!("{id} {} | once they have spoken: {}", status(it, state.lang), next());
                news.lines.push(("WAITS_ON_USER", line));
            }
            Who::Department(_) | Who::Executor(_) => news.lines.push(("NEXT", next())),
        }
    }
    news
}
