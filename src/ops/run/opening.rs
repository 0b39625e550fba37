//! Creating or resuming a seat's session, and what it is told.

use std::time::Instant;

use super::job::{Job, Message, Setback, Shared};
use super::line::Line;
use super::sessions::{confirm_rules, hold_if_free, register};
use super::windows::{WindowWatch, require_no_window};
use crate::host::drive::{Event, Opening, Options, Session};
use crate::model::run::counters::SessionNotes;
use crate::model::run::records::Doing;
use crate::model::run::schedule::Purpose;
use crate::model::run::tally::Ending;
use crate::model::team::PinnedExpert;
use crate::model::temporary::rule_path;
use crate::ops::onboard;
use crate::ops::prelude::*;
use crate::ops::session::{lock_turn, new_session_name, with_experts};
use crate::store::lock::Lock;
use crate::store::{COPIES, project_files};
use crate::views::prompts;

/// A session whose host is running. Nobody else gives it a turn meanwhile.
pub struct LiveSession {
    pub session: Session,
    pub windows: WindowWatch,
    thread: String,
    experts: Vec<PinnedExpert>,
    /// The first turn in this process has to carry the onboarding, or the advice.
    is_new: bool,
    has_advice: bool,
    _turn_lock: Option<Lock>,
}

impl LiveSession {
    pub fn open(shared: &Shared, layer: &Layer, job: &Job) -> Result<Self, Setback> {
        let seat = &job.turn.seat;
        let entry = &job.team.departments[&seat.department];
        let lock = match seat.outsourced {
            None => Some(lock_turn(layer, entry)?.ok_or(Ending::Busy)?),
            Some(_) => None,
        };
        hold_if_free(shared, layer, job)?;
        let program = &job.setup.program;
        let wanted = thread_to_resume(job);
        let is_ours = job.notes.as_ref().is_some_and(|notes| notes.is_ours);
        if let Some(thread) = wanted {
            require_no_window(shared, program, thread, job.notes.is_none())?;
        }
        shared.send(Message::Doing { seat: seat.name.clone(), doing: Doing::Starting, detail: String::new() });
        let resumed = match wanted.map(|thread| start(shared, layer, job, Opening::Resume(thread.to_owned()))) {
            Some(Err(Setback { ending: Ending::SessionLost, .. })) if is_ours => None,
            Some(Err(lost @ Setback { ending: Ending::SessionLost, .. })) => {
                note(shared, job, SessionNotes::found(program.host, wanted.unwrap_or_default()))?;
                return Err(lost);
            }
            resumed => resumed.transpose()?,
        };
        let created = resumed.is_none();
        let name = new_session_name(layer, &seat.name);
        let (session, thread) = resumed.map_or_else(|| start(shared, layer, job, Opening::New { name }), Ok)?;
        let is_unregistered = seat.outsourced.is_none() && entry.acting_thread() != Some(&thread);
        // The notes come first. If this process dies before the host has saved the session, they let it be replaced.
        if created {
            note(shared, job, SessionNotes::created(program.host, &thread))?;
        } else if job.notes.is_none() {
            note(
                shared,
                job,
                SessionNotes { needs_onboarding: is_unregistered, ..SessionNotes::found(program.host, &thread) },
            )?;
        }
        register(shared, job, &thread, wanted.filter(|_| created))?;
        let department = seat.name.clone();
        shared.send(Message::Say(Line::Session { department, host: program.host, thread_id: thread.clone(), created }));
        Ok(Self {
            session,
            windows: WindowWatch::new(program, &thread),
            thread,
            experts: entry.experts.clone(),
            is_new: created || is_unregistered,
            has_advice: false,
            _turn_lock: lock,
        })
    }

    /// Whether it is still the session that the job is for, and was started as it now would be.
    pub fn serves(&self, job: &Job) -> bool {
        thread_to_resume(job) == Some(&self.thread)
            && job.team.departments[&job.turn.seat.department].experts == self.experts
    }

    /// The news, and whatever else the session does not know yet.
    pub fn prompt(&mut self, shared: &Shared, layer: &Layer, job: &Job) -> Result<String> {
        let seat = &job.turn.seat;
        let is_new = std::mem::take(&mut self.is_new);
        let needs_onboarding = is_new || job.has_new_rules || job.notes.as_ref().is_some_and(|it| it.needs_onboarding);
        let mut parts = vec![job.news.clone()];
        if !std::mem::replace(&mut self.has_advice, true) || needs_onboarding {
            parts.push(prompts::advice(seat.outsourced, layer.lang));
        }
        if needs_onboarding {
            let text = match seat.outsourced {
                None => onboard::text_for_new_session(layer, &seat.name)?,
                Some(id) if job.has_new_rules => confirm_rules(shared, id, &self.thread)?,
                Some(id) => project_files::read(layer, &rule_path(id, layer.lang))?.unwrap_or_default(),
            };
            parts.push(prompts::onboarding(&text, layer.lang));
        }
        Ok(parts.join("\n\n"))
    }
}

/// `None` if the job needs a new session.
fn thread_to_resume(job: &Job) -> Option<&str> {
    let is_replaced = |thread: &str| job.shift.as_ref().is_some_and(|shift| shift.thread == thread);
    job.turn.seat.thread().filter(|thread| job.turn.purpose != Purpose::TakeOver || !is_replaced(thread))
}

/// Starts the host, and waits until it has opened the session.
fn start(shared: &Shared, layer: &Layer, job: &Job, opening: Opening) -> Result<(Session, String), Setback> {
    let seat = &job.turn.seat;
    let mut options = Options {
        model: job.setup.model.clone(),
        mode: job.setup.mode,
        earlier_cost_usd: job.notes.as_ref().and_then(|notes| notes.cost_usd),
        own_program: shared.own_program.clone(),
        supervision: Some(shared.supervision.clone()),
        ..Options::new(job.setup.program.clone(), opening)
    };
    match seat.outsourced {
        None => options = with_experts(&shared.call(), layer, &job.team, &seat.name, options)?,
        Some(_) => options.writable_roots = vec![layer.folder().to_owned(), layer.root().join(COPIES)],
    }
    let mut session = Session::start(options)?;
    let started = Instant::now();
    while started.elapsed().as_secs() < shared.limits.silence_seconds.into() {
        match session.next_event(super::turn::POLL) {
            _ if shared.is_ending() => return Err(Ending::Cancelled.into()),
            Some(Event::Opened(thread)) => return Ok((session, thread)),
            Some(Event::Closed(failure)) => return Err(failure.map_or(Ending::Failed.into(), Setback::from)),
            _ => {}
        }
    }
    Err(Ending::Silent.into())
}

fn note(shared: &Shared, job: &Job, notes: SessionNotes) -> Result<()> {
    shared.store.update(|records| records.counters.seat(&job.turn.seat.name).session = Some(notes))
}
