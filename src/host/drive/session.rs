//! A live session: one host process that takes one turn after another.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::event::{Answer, Event, RequestId, Turn, TurnOutcome, Usage};
use super::failure::{Failure, FailureKind};
use super::options::Options;
use super::permissions::{Handling, Permissions};
use super::pipes::{Heard, Pipes, Waker};
use super::wire::{McpServer, Outbox, Step, Wire};
use super::{acp, claude, codex};
use crate::host::identity::{self, Driven, SessionFile};
use crate::model::host::Host;
use crate::model::{team, text};

/// How long a host has to end a cancelled turn before it is ended itself.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);
/// How long an idle host has to leave by itself once its input is closed.
const CLOSE_PATIENCE: Duration = Duration::from_secs(3);
/// The most bytes in a piece of text, in a reply, and in the line for a tool.
const TEXT_LIMIT: usize = 32_000;

enum Order {
    Prompt(String),
    Answer(RequestId, Answer),
    Cancel,
    Close,
}

/// Steers a session from any thread. No call waits: each takes effect within [`Session::next_event`], and does nothing
/// once the session is closed.
#[derive(Clone)]
pub struct Remote {
    orders: Sender<Order>,
    waker: Waker,
}

impl Remote {
    /// Starts a turn, as soon as the session is open and the turn before has ended.
    pub fn prompt(&self, text: impl Into<String>) {
        self.order(Order::Prompt(text.into()));
    }

    pub fn answer(&self, request: RequestId, answer: Answer) {
        self.order(Order::Answer(request, answer));
    }

    /// Cancels the turn, and drops the prompts that wait. A host that does not obey within five seconds is closed.
    pub fn cancel(&self) {
        self.order(Order::Cancel);
    }

    /// Ends the host and all that it started, in the middle of a turn too. The session can be resumed later.
    pub fn close(&self) {
        self.order(Order::Close);
    }

    fn order(&self, order: Order) {
        if self.orders.send(order).is_ok() {
            self.waker.wake();
        }
    }
}

#[derive(Default)]
struct RunningTurn {
    is_received: bool,
    reply: String,
    cancelled_at: Option<Instant>,
}

/// Dropping it closes it.
pub struct Session {
    host: Host,
    pipes: Pipes,
    wire: Box<dyn Wire>,
    out: Outbox,
    file: SessionFile,
    permissions: Permissions,
    remote: Remote,
    orders: Receiver<Order>,
    prompts: VecDeque<String>,
    events: VecDeque<Event>,
    thread: Option<String>,
    turn: Option<RunningTurn>,
    is_closed: bool,
}

impl Session {
    /// Starts the host and returns at once. [`Event::Opened`] or [`Event::Closed`] follows.
    pub fn start(options: Options) -> Result<Self, Failure> {
        let host = options.program.host;
        let file = SessionFile::new().map_err(cannot_write)?;
        let server = McpServer::new(&options, file.path());
        let mut command = options.command()?;
        command.env(identity::VARIABLE, file.path());
        let permissions = Permissions::new(options.grants.clone());
        let cost_before = if options.resumed().is_some() { options.earlier_cost_usd } else { Some(0.0) };
        let mut out = Outbox { cost_before, ..Outbox::default() };
        let supervision = options.supervision.clone();
        let mut wire: Box<dyn Wire> = match host {
            Host::Claude => Box::new(claude::Claude::new(options, &server, &mut command)),
            Host::Codex => Box::new(codex::Codex::new(options, server, &mut command)),
            _ => Box::new(acp::Acp::new(options, server, &mut command)),
        };
        let pipes = Pipes::start_holding(command, supervision.as_deref())?;
        wire.open(&mut out);
        let (sender, orders) = mpsc::channel();
        let remote = Remote { orders: sender, waker: pipes.waker() };
        let mut session = Self {
            host,
            pipes,
            wire,
            out,
            file,
            permissions,
            remote,
            orders,
            prompts: VecDeque::new(),
            events: VecDeque::new(),
            thread: None,
            turn: None,
            is_closed: false,
        };
        session.take_steps();
        Ok(session)
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// The session's id, once it is open.
    pub fn thread(&self) -> Option<&str> {
        self.thread.as_deref()
    }

    /// The next event, or `None` if `limit` passes without one. After [`Event::Closed`] it is `None` at once.
    pub fn next_event(&mut self, limit: Duration) -> Option<Event> {
        let started = Instant::now();
        let mut has_listened = false;
        loop {
            if let Some(event) = self.events.pop_front() {
                return Some(event);
            }
            if self.is_closed {
                return None;
            }
            self.obey();
            if !self.events.is_empty() {
                continue;
            }
            if has_listened && started.elapsed() >= limit {
                return None;
            }
            self.listen(limit.saturating_sub(started.elapsed()));
            has_listened = true;
        }
    }

    fn obey(&mut self) {
        while !self.is_closed
            && let Ok(order) = self.orders.try_recv()
        {
            match order {
                Order::Prompt(text) => self.prompts.push_back(text),
                Order::Answer(id, answer) => self.out.steps.extend(self.permissions.answer(id, answer).map(Step::Send)),
                Order::Cancel => self.cancel(),
                Order::Close => self.close(None),
            }
            self.begin_turn();
        }
        self.begin_turn();
        if self.turn.as_ref().and_then(|turn| turn.cancelled_at).is_some_and(|at| at.elapsed() >= CANCEL_PATIENCE) {
            self.close(None);
        }
    }

    /// Sends the next prompt, if the session is free for it.
    fn begin_turn(&mut self) {
        if self.thread.is_some()
            && self.turn.is_none()
            && let Some(text) = self.prompts.pop_front()
        {
            self.turn = Some(RunningTurn::default());
            self.out.cost_before = self.out.usage.session_cost_usd.or(self.out.cost_before);
            self.out.usage = Usage { context_size: self.out.usage.context_size, ..Usage::default() };
            self.wire.prompt(text, &mut self.out);
        }
        self.take_steps();
    }

    fn cancel(&mut self) {
        self.prompts.clear();
        if let Some(turn) = &mut self.turn {
            turn.cancelled_at.get_or_insert_with(Instant::now);
            self.wire.cancel(&mut self.out);
        }
        self.out.steps.extend(self.permissions.cancel_all().into_iter().map(Step::Send));
    }

    fn listen(&mut self, limit: Duration) {
        match self.pipes.listen(limit) {
            Heard::Nothing => {}
            Heard::End => {
                let failure = self.pipes.ended_early();
                self.close(Some(failure));
            }
            Heard::Message(message) => {
                let usage = self.out.usage;
                self.wire.receive(message, &mut self.out);
                if self.out.usage != usage {
                    self.out.steps.insert(0, Step::Tell(Event::Usage(self.out.usage)));
                }
                self.take_steps();
                if self.events.is_empty() && self.turn.is_some() {
                    self.events.push_back(Event::Activity);
                }
            }
        }
    }

    fn take_steps(&mut self) {
        for step in std::mem::take(&mut self.out.steps) {
            if !self.is_closed
                && let Err(failure) = self.take(step)
            {
                self.close(Some(failure));
            }
        }
    }

    fn take(&mut self, step: Step) -> Result<(), Failure> {
        match step {
            Step::Send(message) => self.pipes.send(&message)?,
            Step::Opened(_) if self.thread.is_some() => {}
            Step::Opened(thread) => {
                let thread = team::thread_id("its session id", &thread)
                    .map_err(|error| Failure::new(FailureKind::Crash, error.message))?;
                self.file.fill(&Driven { host: self.host, thread: thread.clone() }).map_err(cannot_write)?;
                self.thread = Some(thread.clone());
                self.events.push_back(Event::Opened(thread));
            }
            Step::Tell(event) => self.tell(event),
            Step::Ask(question) if self.turn.as_ref().is_none_or(|turn| turn.cancelled_at.is_some()) => {
                self.pipes.send(&question.cancelled)?;
            }
            Step::Ask(question) => match self.permissions.handle(question) {
                Handling::Reply(message) => self.pipes.send(&message)?,
                Handling::AskUser(request) => self.events.push_back(Event::Permission(request)),
            },
            Step::Withdraw(key) => self.events.extend(self.permissions.withdraw(&key).map(Event::Withdrawn)),
            Step::EndTurn(outcome) => {
                self.end_turn(outcome);
                self.permissions.cancel_all().iter().try_for_each(|message| self.pipes.send(message))?;
            }
            Step::Fail(failure) => return Err(failure),
        }
        Ok(())
    }

    /// Outside a turn a host only replays its history, which is no news.
    fn tell(&mut self, event: Event) {
        let Some(turn) = &mut self.turn else { return };
        let event = match event {
            Event::Received if turn.is_received => return,
            Event::Received => {
                turn.is_received = true;
                event
            }
            Event::Text(piece) if piece.is_empty() => return,
            Event::Text(piece) => {
                turn.reply.push_str(&piece[..piece.floor_char_boundary(TEXT_LIMIT.saturating_sub(turn.reply.len()))]);
                Event::Text(text::cut(&piece, TEXT_LIMIT).into_owned())
            }
            Event::Tool(line) => {
                turn.reply.clear();
                Event::Tool(text::cut(&line, TEXT_LIMIT).into_owned())
            }
            _ => event,
        };
        self.events.push_back(event);
    }

    fn end_turn(&mut self, outcome: TurnOutcome) {
        let Some(turn) = self.turn.take() else { return };
        // Hosts differ in how they report a turn that they were told to stop.
        let outcome = if turn.cancelled_at.is_some() { TurnOutcome::Cancelled } else { outcome };
        let reply = turn.reply.trim().to_owned();
        self.events.push_back(Event::TurnEnded(Turn { outcome, reply, usage: self.out.usage }));
    }

    fn close(&mut self, failure: Option<Failure>) {
        if self.is_closed {
            return;
        }
        self.is_closed = true;
        // CodeBuddy stays when its input closes, and so may a host that is at work.
        let leaves_by_itself = self.thread.is_some() && self.turn.is_none() && self.host != Host::CodeBuddy;
        self.pipes.close(if leaves_by_itself { CLOSE_PATIENCE } else { Duration::ZERO });
        self.end_turn(failure.clone().map_or(TurnOutcome::Cancelled, TurnOutcome::Failed));
        self.events.push_back(Event::Closed(failure));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close(None);
    }
}

fn cannot_write(error: std::io::Error) -> Failure {
    Failure::new(FailureKind::CannotStart, format_args!("cannot write a temporary file: {error}"))
}
