//! One turn, from its prompt to its end: the transcript, the requests for permission, and the limits on time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::job::{Job, Message, Order, Setback, Shared};
use super::line::Line;
use crate::host::drive::{self, Event, Grant, Remote, Request, RequestId, Session, Turn, TurnOutcome, Usage};
use crate::model::run::items::{Answer, Question};
use crate::model::run::records::Doing;
use crate::model::run::schedule::Purpose;
use crate::model::run::tally::{Ending, Report};
use crate::ops::prelude::*;
use crate::store::run::Transcript;

/// How soon a turn notices an answer, or the end of the run.
pub const POLL: Duration = Duration::from_millis(25);
/// How often the tool that a session is using is shown anew.
const DETAIL_PAUSE: Duration = Duration::from_secs(1);

pub struct TurnInProgress<'a> {
    shared: &'a Shared,
    orders: &'a Receiver<Order>,
    job: &'a Job,
    transcript: Transcript,
    /// The user's word for a shift change covers this file.
    handover: Option<PathBuf>,
    /// The requests that wait for the user, by the numbers of their items.
    requests: BTreeMap<u64, RequestId>,
    is_cancelled: bool,
    doing: Doing,
    /// A tool call that has not been shown yet, and when the last was.
    detail: Option<String>,
    shown_at: Option<Instant>,
}

impl<'a> TurnInProgress<'a> {
    pub fn new(shared: &'a Shared, orders: &'a Receiver<Order>, job: &'a Job, layer: &Layer, doing: Doing) -> Self {
        let name = &job.turn.seat.name;
        let handover = layer.folder().join(layer.names().of(name, layer.names().handover));
        Self {
            shared,
            orders,
            job,
            transcript: shared.store.transcript(name),
            handover: (job.turn.purpose == Purpose::HandOver).then_some(handover),
            requests: BTreeMap::new(),
            is_cancelled: false,
            doing,
            detail: None,
            shown_at: None,
        }
    }

    pub fn see_through(mut self, session: &mut Session, prompt: &str, report: &mut Report) -> Result<(), Setback> {
        let remote = session.remote();
        remote.prompt(prompt);
        self.transcript.line("prompt", prompt);
        let about = self.job.about.clone();
        self.shared.send(Message::Say(Line::Turn { department: self.seat().to_owned(), about }));
        self.show(String::new());
        let mut clock = TurnClock::start();
        let mut cut_short = None;
        loop {
            let event = session.next_event(POLL);
            clock.advance(event.is_some(), !self.requests.is_empty());
            match event {
                Some(Event::TurnEnded(turn)) => return self.end(turn, cut_short, report),
                Some(Event::Closed(failure)) => return Err(failure.map_or(Ending::Failed.into(), Setback::from)),
                Some(event) => self.hear(event, &remote, report)?,
                None => {}
            }
            self.take_orders(&remote);
            if let Some(detail) = self.detail.take_if(|_| self.shown_at.is_none_or(|at| at.elapsed() >= DETAIL_PAUSE)) {
                self.shown_at = Some(Instant::now());
                self.show(detail);
            }
            if cut_short.is_none()
                && let Some(ending) = self.reason_to_stop(&clock)
            {
                cut_short = Some(ending);
                remote.cancel();
            }
        }
    }

    fn seat(&self) -> &str {
        &self.job.turn.seat.name
    }

    fn reason_to_stop(&self, clock: &TurnClock) -> Option<Ending> {
        let limits = &self.shared.limits;
        if self.is_cancelled || self.shared.is_ending() {
            Some(Ending::Cancelled)
        } else if clock.silent.as_secs() >= limits.silence_seconds.into() {
            Some(Ending::Silent)
        } else {
            (clock.at_work.as_secs() >= limits.turn_seconds.into()).then_some(Ending::TooLong)
        }
    }

    fn hear(&mut self, event: Event, remote: &Remote, report: &mut Report) -> Result<()> {
        match event {
            Event::Received => report.was_received = true,
            Event::Text(piece) => self.transcript.say(&piece),
            Event::Tool(line) => {
                self.transcript.line("tool", &line);
                self.detail = Some(line);
            }
            Event::Permission(request) => self.ask(&request, remote)?,
            Event::Withdrawn(id) => {
                let numbers = Vec::from_iter(self.requests.extract_if(.., |_, open| *open == id));
                self.shared.store.update(|records| numbers.iter().for_each(|(number, _)| records.withdraw(*number)))?;
                self.show(String::new());
            }
            Event::Usage(usage) => measure(report, &usage),
            Event::Compacted => report.compactions += 1,
            _ => {}
        }
        Ok(())
    }

    fn ask(&mut self, request: &Request, remote: &Remote) -> Result<()> {
        let Request { id, grant, detail } = request;
        let asked = self.shared.store.update(|records| {
            let is_allowed = records.allows(self.seat(), grant) || self.is_for_handover(grant);
            let question = Question::permission(grant, detail);
            (!is_allowed).then(|| records.ask(self.seat(), self.job.turn.task, question, super::now()))
        })?;
        self.transcript
            .line(if asked.is_some() { "asks" } else { "allowed" }, &format!("{} {}", grant.tool, grant.command));
        match asked {
            Some(number) => {
                self.requests.insert(number, *id);
                self.show(String::new());
            }
            None => remote.answer(*id, drive::Answer::Once),
        }
        Ok(())
    }

    fn is_for_handover(&self, grant: &Grant) -> bool {
        grant.is_edit() && self.handover.as_deref() == Some(Path::new(&grant.command))
    }

    fn take_orders(&mut self, remote: &Remote) {
        while let Ok(order) = self.orders.try_recv() {
            self.is_cancelled |= matches!(order, Order::Cancel);
            let Order::Answer(number, answer) = order else { continue };
            let Some(id) = self.requests.remove(&number) else { continue };
            // The records keep an "always", so that the user can take it back while the host lives.
            let is_allowed = matches!(answer, Answer::Once | Answer::Always);
            remote.answer(id, if is_allowed { drive::Answer::Once } else { drive::Answer::No });
            self.transcript.line("user", answer.as_str());
            self.show(String::new());
        }
    }

    fn show(&self, detail: String) {
        let doing = if self.requests.is_empty() { self.doing } else { Doing::WaitingForUser };
        self.shared.send(Message::Doing { seat: self.seat().to_owned(), doing, detail });
    }

    fn end(mut self, turn: Turn, cut_short: Option<Ending>, report: &mut Report) -> Result<(), Setback> {
        measure(report, &turn.usage);
        report.message = turn.reply;
        let ended = match (turn.outcome, cut_short) {
            (TurnOutcome::Failed(failure), _) => Err(Setback::from(failure)),
            (TurnOutcome::Cancelled, Some(Ending::TooLong)) => {
                let message = format!("it was ended after {} s", self.shared.limits.turn_seconds);
                Err(Setback { ending: Ending::TooLong, message })
            }
            (TurnOutcome::Cancelled, Some(ending)) => Err(ending.into()),
            // Some hosts end a turn as cancelled when a request is denied.
            (TurnOutcome::Finished | TurnOutcome::Cancelled, _) => Ok(()),
        };
        // A turn that ends well has had its prompt, whatever the host said before.
        report.was_received |= ended.is_ok();
        self.transcript.line("end", ended.as_ref().err().map_or("", |setback| &setback.message));
        ended
    }
}

fn measure(report: &mut Report, usage: &Usage) {
    report.tokens = usage.tokens();
    report.cost_usd = usage.cost_usd;
    report.session_cost_usd = usage.session_cost_usd;
    let percent =
        usage.context_used.zip(usage.context_size).and_then(|(used, size)| used.saturating_mul(100).checked_div(size));
    report.context_percent = percent.map(|percent| percent.min(100) as u32);
}

/// Time that is spent waiting for the user counts for neither limit.
struct TurnClock {
    read_at: Instant,
    at_work: Duration,
    silent: Duration,
}

impl TurnClock {
    fn start() -> Self {
        Self { read_at: Instant::now(), at_work: Duration::ZERO, silent: Duration::ZERO }
    }

    fn advance(&mut self, has_spoken: bool, waits_for_user: bool) {
        let passed = std::mem::replace(&mut self.read_at, Instant::now()).elapsed();
        if !waits_for_user {
            self.at_work += passed;
        }
        self.silent = if has_spoken || waits_for_user { Duration::ZERO } else { self.silent + passed };
    }
}
