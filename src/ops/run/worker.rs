//! The thread of one seat. It keeps the seat's host alive for a while after a turn, so that the next starts at once.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::job::{Job, Message, Order, Setback, Shared};
use super::opening::LiveSession;
use super::sessions;
use super::turn::TurnInProgress;
use crate::host::drive::Event;
use crate::model::run::records::Doing;
use crate::model::run::schedule::Purpose;
use crate::model::run::tally::{Ending, Report};
use crate::store::working_tree;

/// How often an idle host is listened to.
const IDLE_POLL: Duration = Duration::from_millis(200);

/// Dropping `orders` has the worker close its host and end.
pub struct WorkerHandle {
    pub orders: Sender<Order>,
    pub thread: JoinHandle<()>,
}

struct Worker {
    seat: String,
    shared: Shared,
    orders: Receiver<Order>,
    live: Option<LiveSession>,
    /// The working tree's fingerprint when the host was started, or its last turn ended.
    tree: String,
}

pub fn spawn(seat: &str, shared: &Shared) -> WorkerHandle {
    let (sender, orders) = mpsc::channel();
    let worker = Worker { seat: seat.to_owned(), shared: shared.clone(), orders, live: None, tree: String::new() };
    WorkerHandle { orders: sender, thread: std::thread::spawn(move || worker.serve()) }
}

impl Worker {
    fn serve(mut self) {
        while let Some(job) = self.next_job() {
            let mut report = Report::new(Ending::Finished);
            if let Err(Setback { ending, message }) = self.take(&job, &mut report) {
                report = Report { ending, message, ..report };
                // A host that went wrong is not trusted with another turn.
                self.live = None;
            }
            self.shared.send(Message::Ended { seat: self.seat.clone(), report });
        }
    }

    fn next_job(&mut self) -> Option<Box<Job>> {
        let idle_since = Instant::now();
        let keep_alive = Duration::from_secs(self.shared.limits.keep_alive_seconds.into());
        loop {
            self.live.take_if(|live| idle_since.elapsed() >= keep_alive || has_closed(live));
            // What the person says there would be missing from the conversation that this host holds.
            if self.live.take_if(|live| live.windows.has_found_one()).is_some() {
                self.shared.send(Message::Doing {
                    seat: self.seat.clone(),
                    doing: Doing::OpenElsewhere,
                    detail: String::new(),
                });
            }
            let order = match self.live {
                Some(_) => self.orders.recv_timeout(IDLE_POLL),
                None => self.orders.recv().map_err(RecvTimeoutError::from),
            };
            match order {
                Ok(Order::Take(job)) => return Some(job),
                Ok(Order::Close(host, thread)) => {
                    self.live = None;
                    sessions::close_taken_over(&self.shared, &self.seat, host, &thread);
                }
                Err(RecvTimeoutError::Disconnected) => return None,
                Ok(Order::Answer(..) | Order::Cancel) | Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn take(&mut self, job: &Job, report: &mut Report) -> Result<(), Setback> {
        if job.turn.purpose == Purpose::Archive {
            self.live = None;
            return Ok(sessions::close_outsourced(&self.shared, job)?);
        }
        let layer = self.shared.call().layer()?;
        let fingerprint = || working_tree::fingerprint(&layer, &job.setup.program.folder);
        self.live.take_if(|live| !live.serves(job) || has_closed(live));
        let live = match &mut self.live {
            Some(live) => live.windows.require_none(&self.shared).map(|()| live)?,
            None => {
                let live = self.live.insert(LiveSession::open(&self.shared, &layer, job)?);
                self.tree = fingerprint();
                live
            }
        };
        if self.shared.is_ending() {
            return Err(Ending::Cancelled.into());
        }
        let prompt = live.prompt(&self.shared, &layer, job)?;
        let doing = if job.turn.purpose == Purpose::Work { Doing::Working } else { Doing::ChangingShift };
        let turn = TurnInProgress::new(&self.shared, &self.orders, job, &layer, doing);
        let ended = turn.see_through(&mut live.session, &prompt, report);
        if matches!(&ended, Ok(()) | Err(Setback { ending: Ending::TooLong, .. })) {
            let before = std::mem::replace(&mut self.tree, fingerprint());
            report.has_progressed = before != self.tree;
            if job.turn.purpose == Purpose::TakeOver {
                sessions::close_replaced(&self.shared, job)?;
            }
        }
        ended
    }
}

/// It also drops what the host has said since its turn, which must not be taken for a part of the next.
fn has_closed(live: &mut LiveSession) -> bool {
    const MOST: usize = 16;
    (0..MOST).any(|_| matches!(live.session.next_event(Duration::ZERO), Some(Event::Closed(_))))
}
