//! Creating or resuming a seat's session, putting it on record, and closing it for good.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::job::{Job, Message, Setback, Shared};
use super::line::Line;
use crate::host::drive::{self, Event, Opening, Options, Program, Session};
use crate::model::host::Host;
use crate::model::rules::{Command, OutsourcingCommand, SessionCommand};
use crate::model::run::counters::SessionNotes;
use crate::model::run::records::Doing;
use crate::model::run::schedule::Purpose;
use crate::model::run::tally::Ending;
use crate::model::team::{PinnedExpert, SessionStep};
use crate::model::temporary::{SessionState, rule_path};
use crate::ops::prelude::*;
use crate::ops::session::{lock_turn, needs_accepted_push, new_session_name, save, with_experts};
use crate::ops::temporary::{self, AnyTask, SessionMark};
use crate::ops::{onboard, request_digest};
use crate::store::lock::Lock;
use crate::store::{COPIES, project_files};
use crate::views::prompts;

/// Asking a host who has a session open can take seconds. So it is asked this often while the session is idle here, and
/// the answer is good for twice as long.
const WINDOW_CHECK: Duration = Duration::from_secs(5);
const ARCHIVE_LIMIT: Duration = Duration::from_secs(60);

/// A session whose host is running. Nobody else gives it a turn meanwhile.
pub struct LiveSession {
    pub session: Session,
    program: Program,
    thread: String,
    experts: Vec<PinnedExpert>,
    /// The first turn in this process has to carry the onboarding, or the advice.
    is_new: bool,
    has_advice: bool,
    /// When it was last known to be open in no window, and a check that is under way.
    was_free_at: Instant,
    window_check: Option<JoinHandle<bool>>,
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
        // Of two runs that find the same department free, only one may make a session for it.
        if seat.outsourced.is_none() && entry.machine().is_none() && layer.sharing().is_some() {
            apply(shared, vec![Command::Session(seat.name.clone(), SessionCommand::Hold)])?;
        }
        let program = &job.setup.program;
        let wanted = thread_to_resume(job);
        let is_ours = job.notes.as_ref().is_some_and(|notes| notes.is_ours);
        // A session that a person opened is left to them unless its host says that they have closed it.
        let may_be_a_persons = job.notes.is_none() && program.host != Host::Codex && program.host.reports_windows();
        if wanted.is_some_and(|thread| drive::is_open_elsewhere(program, thread, false).unwrap_or(may_be_a_persons)) {
            return Err(Ending::InWindow.into());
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
            program: program.clone(),
            thread,
            experts: entry.experts.clone(),
            is_new: created || is_unregistered,
            has_advice: false,
            was_free_at: Instant::now(),
            window_check: None,
            _turn_lock: lock,
        })
    }

    /// Whether it is still the session that the job is for, and was started as it now would be.
    pub fn serves(&self, job: &Job) -> bool {
        thread_to_resume(job) == Some(&self.thread)
            && job.team.departments[&job.turn.seat.department].experts == self.experts
    }

    /// Whether a person has opened it, as far as that is known without waiting.
    pub fn is_wanted_elsewhere(&mut self) -> bool {
        if self.window_check.is_none() && self.was_free_at.elapsed() >= WINDOW_CHECK {
            self.window_check = Some(self.check_windows());
        }
        self.window_check.take_if(|check| check.is_finished()).is_some_and(|check| self.is_found_by(check))
    }

    pub fn make_sure_it_is_free(&mut self) -> Result<(), Setback> {
        let is_in_window = if self.was_free_at.elapsed() < WINDOW_CHECK * 2 {
            self.window_check.take_if(|check| check.is_finished()).is_some_and(|check| self.is_found_by(check))
        } else {
            self.window_check = None;
            self.is_found_by(self.check_windows())
        };
        if is_in_window { Err(Ending::InWindow.into()) } else { Ok(()) }
    }

    fn check_windows(&self) -> JoinHandle<bool> {
        let (program, thread) = (self.program.clone(), self.thread.clone());
        std::thread::spawn(move || drive::is_open_elsewhere(&program, &thread, true) == Some(true))
    }

    fn is_found_by(&mut self, check: JoinHandle<bool>) -> bool {
        let is_in_window = check.join().unwrap_or(false);
        self.was_free_at = Instant::now();
        is_in_window
    }

    /// The news, and whatever else the session does not know yet.
    pub fn prompt(&mut self, shared: &Shared, layer: &Layer, job: &Job) -> Result<String> {
        let seat = &job.turn.seat;
        let is_new = std::mem::take(&mut self.is_new);
        let needs_onboarding = is_new || job.has_new_rules || job.notes.as_ref().is_some_and(|it| it.needs_onboarding);
        let mut parts = vec![job.news.clone()];
        if !std::mem::replace(&mut self.has_advice, true) || needs_onboarding {
            parts.push(prompts::advice(layer.lang).to_owned());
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

/// Makes `thread` the seat's session before its first turn, so that this turn can already do work. It may take the place
/// of one that its host has `lost`.
fn register(shared: &Shared, job: &Job, thread: &str, lost: Option<&str>) -> Result<()> {
    let (seat, host) = (&job.turn.seat, job.turn.host);
    let own = thread.to_owned();
    if let Some(id) = seat.outsourced {
        let replace = OutsourcingCommand::ReplaceSession { thread: own };
        return apply(
            shared,
            Vec::from_iter(lost.map(|_| Command::Outsourcing(id, Action::MarkSession, replace.into()))),
        );
    }
    let entry = &job.team.departments[&seat.name];
    if entry.acting_thread() == Some(thread) {
        return Ok(());
    }
    // Without this, replacing a lost session would bring back a department that was transferred meanwhile.
    let mut commands = vec![SessionCommand::Hold];
    if let Some(lost) = lost {
        commands.push(SessionCommand::TakeOver {
            thread: own.clone(),
            evidence: format!("{host} has lost the session {lost}"),
        });
        commands.push(SessionCommand::RecordArchive {
            thread: lost.to_owned(),
            receipt: closing_receipt(lost, "its host has lost it"),
        });
    } else if let Some(shift) = job.shift.as_ref().filter(|_| job.turn.purpose == Purpose::TakeOver) {
        commands.push(SessionCommand::AskShift { reason: shift.evidence.clone(), words: shift.evidence.clone() });
    }
    commands.push(SessionCommand::Advance { host, thread: own, step: SessionStep::Registered });
    apply(shared, commands.into_iter().map(|command| Command::Session(seat.name.clone(), command)).collect())
}

fn apply(shared: &Shared, commands: Vec<Command>) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    let call = shared.call();
    let change = Change::begin(&call)?;
    let needs_push =
        commands.iter().any(|it| matches!(it, Command::Session(name, it) if needs_accepted_push(&change, name, it)));
    save(change, needs_push, |change| {
        commands.iter().try_for_each(|command| {
            change.request = request_digest("run", &format!("{command:?}"));
            change.apply(command.clone()).map(drop)
        })
    })
}

/// Records that the session is given its rules, and returns them.
fn confirm_rules(shared: &Shared, id: TaskId, thread: &str) -> Result<String> {
    let mark = SessionMark {
        task: AnyTask { task: Some(id.to_string()), task_id: None },
        state: SessionState::Active,
        evidence: Some("run gave the session its rules".to_owned()),
        thread_id: Some(thread.to_owned()),
        rule_digest: None,
    };
    Ok(temporary::session_mark(&shared.call(), mark)?.guidance)
}

/// Ends a shift change, once the fresh session has had its first turn.
pub fn close_replaced(shared: &Shared, job: &Job) -> Result<()> {
    let name = &job.turn.seat.name;
    let team = shared.call().layer()?.team()?;
    let entry = team.find(name)?.1;
    let old = &entry.previous_thread_id;
    if job.shift.as_ref().is_none_or(|shift| shift.thread != *old) {
        return Ok(());
    }
    match archive(shared, entry.host_of(old).unwrap_or(job.turn.host), old) {
        Ok(receipt) => apply(
            shared,
            vec![Command::Session(name.clone(), SessionCommand::FinishSwitch { new_thread: None, receipt })],
        )?,
        // The shift has worked, and `status` asks the user to archive the old session.
        Err(error) => {
            shared.send(Message::Say(Line::Warning { message: format!("{name}: {error}") }));
            return Ok(());
        }
    }
    shared.send(Message::Say(Line::Closed { department: name.clone(), thread_id: old.clone() }));
    Ok(())
}

pub fn close_outsourced(shared: &Shared, job: &Job) -> Result<()> {
    let thread = job.turn.seat.thread().unwrap_or_default();
    temporary::record_archive(&shared.call(), &archive(shared, job.turn.host, thread)?)?;
    shared.send(Message::Say(Line::Closed { department: job.turn.seat.name.clone(), thread_id: thread.to_owned() }));
    Ok(())
}

/// Returns the receipt. In a host that has no archive it is enough that the session is never opened again.
fn archive(shared: &Shared, host: Host, thread: &str) -> Result<String> {
    let receipt = drive::archive(host, &shared.root, thread, ARCHIVE_LIMIT)?;
    Ok(receipt.unwrap_or_else(|| closing_receipt(thread, "closed by run; its host has no archive")))
}

fn closing_receipt(thread: &str, how: &str) -> String {
    format!("host=agent-team thread_id={thread} archived=true ({how})")
}
