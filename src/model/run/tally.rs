//! What the end of a turn does to the counters, and what it has the user asked.

use super::counters::{SeatCounters, Shift, ShiftStep};
use super::items::{Limit, Question};
use super::limits::Limits;
use super::records::{Doing, Outcome, RunRecords, TurnEnd};
use super::schedule::{Assignment, Purpose};
use crate::model::TaskId;

/// A shift change is due above this share of the context, or at this many compactions.
const FULL_PERCENT: u32 = 70;
const COMPACTIONS: u32 = 2;
/// How many seconds pass before a session that is open in a window is looked at again.
const WINDOW_PAUSE: i64 = 15;
/// Vendors have weekly limits. A later reset is a mistake.
const LONGEST_SLEEP: i64 = 7 * crate::clock::DAY;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The agent stopped, which says nothing of what it achieved.
    Finished,
    /// It was ended at the limit on a turn's time.
    TooLong,
    /// The run is ending, or the turn is no longer wanted.
    Cancelled,
    /// The run was killed.
    Interrupted,
    Silent,
    RateLimited {
        resets_at: Option<i64>,
    },
    Login,
    CannotStart,
    Failed,
    /// The host does not have the session, and `run` may not replace it unasked.
    SessionLost,
    /// No turn took place, because a person has the session open.
    InWindow,
    /// No turn took place, because another command is giving the session one, or its department could not be taken.
    Busy,
}

/// How a turn went. `None` means that the host did not say.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub ending: Ending,
    /// The host's words for a failure, or else the agent's last words.
    pub message: String,
    pub was_received: bool,
    /// Whether a task or the working tree changed. For a handover, whether that is now up to date.
    pub has_progressed: bool,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub session_cost_usd: Option<f64>,
    pub context_percent: Option<u32>,
    pub compactions: u32,
}

impl Report {
    pub fn new(ending: Ending) -> Self {
        Self {
            ending,
            message: String::new(),
            was_received: false,
            has_progressed: false,
            tokens: None,
            cost_usd: None,
            session_cost_usd: None,
            context_percent: None,
            compactions: 0,
        }
    }

    /// Whether the agent had its prompt and the time to work on it.
    pub fn has_run_its_course(&self) -> bool {
        matches!(self.ending, Ending::Finished | Ending::TooLong) && self.was_received
    }

    /// What goes on record, if a turn took place.
    pub fn turn_end(&self) -> Option<TurnEnd> {
        let outcome = match self.ending {
            Ending::Finished | Ending::TooLong if self.has_progressed => Outcome::Progress,
            Ending::Finished | Ending::TooLong => Outcome::NoChange,
            Ending::Cancelled => Outcome::Cancelled,
            Ending::Interrupted => Outcome::Interrupted,
            Ending::Silent => Outcome::Silent,
            Ending::RateLimited { .. } => Outcome::RateLimited,
            Ending::Login | Ending::CannotStart | Ending::Failed | Ending::SessionLost => Outcome::Failed,
            Ending::InWindow | Ending::Busy => return None,
        };
        let needs_no_note = outcome == Outcome::Progress && self.ending == Ending::Finished;
        let note = if needs_no_note { String::new() } else { self.message.clone() };
        Some(TurnEnd { outcome, note, tokens: self.tokens, cost_usd: self.cost_usd })
    }
}

impl RunRecords {
    /// Counts a turn that has ended, and decides when its seat may have the next.
    pub fn count(&mut self, turn: &Assignment, report: &Report, limits: &Limits, now: i64) {
        let name = &turn.seat.name;
        self.running.remove(name);
        self.withdraw_where(|item| item.department == *name && item.question.is_permission());
        self.count_spending(turn, report, limits, now);
        let seat = self.counters.seat(name);
        seat.pause = None;
        if let Some(notes) = seat.session.as_mut().filter(|_| report.was_received) {
            // A host may forget a prompt that it could not answer.
            notes.needs_onboarding = report.compactions > 0 || (notes.needs_onboarding && !report.has_run_its_course());
            notes.compactions += report.compactions;
            notes.cost_usd = report.session_cost_usd.or(notes.cost_usd);
        }
        let message = report.message.clone();
        let limit = |limit| Some(Question::Limit { limit });
        let question = match report.ending {
            Ending::Finished | Ending::TooLong => seat.finish(turn, report, limits),
            Ending::Cancelled | Ending::Interrupted => None,
            Ending::Silent => limit(Limit::Silence { seconds: limits.silence_seconds.into() }),
            Ending::Login => Some(Question::Login { host: turn.host, message }),
            Ending::CannotStart => limit(Limit::Failures { message }),
            Ending::SessionLost => limit(Limit::LostSession { host: turn.host }),
            Ending::Failed if seat.failures >= limits.retries => limit(Limit::Failures { message }),
            Ending::Failed => {
                seat.pause = Some((Doing::Retrying, now + 1 + (1 << (2 * seat.failures.min(5)))));
                seat.failures += 1;
                None
            }
            Ending::RateLimited { resets_at } => {
                let guess = now + (60 << seat.rate_limits.min(5));
                seat.rate_limits += 1;
                // A host that keeps naming a reset that is near or past must not be tried in a tight loop.
                let soonest = now + (1 << seat.rate_limits.min(11));
                self.counters
                    .rate_limits
                    .insert(turn.host, resets_at.map_or(guess, |at| at.clamp(soonest, now + LONGEST_SLEEP)));
                None
            }
            Ending::InWindow => {
                seat.pause = Some((Doing::OpenElsewhere, now + WINDOW_PAUSE));
                None
            }
            Ending::Busy => {
                seat.pause = Some((Doing::Retrying, now + 2));
                None
            }
        };
        let is_same_login = |asked: &Question| matches!(asked, Question::Login { host, .. } if *host == turn.host && report.ending == Ending::Login);
        if let Some(question) = question.filter(|_| !self.open_items().any(|item| is_same_login(&item.question))) {
            let task = turn.task.filter(|_| matches!(question, Question::Limit { .. }));
            self.ask(name, task, question, now);
        }
    }

    fn count_spending(&mut self, turn: &Assignment, report: &Report, limits: &Limits, now: i64) {
        let counters = &mut self.counters;
        // What was spent before the user set a budget is no part of it.
        if limits.budget_usd.is_some() {
            let cost = report.cost_usd.filter(|cost| *cost > 0.0).unwrap_or(0.0);
            counters.cost_usd = (counters.cost_usd + cost).min(f64::MAX);
        }
        if limits.budget_tokens.is_some() {
            counters.tokens = counters.tokens.saturating_add(report.tokens.unwrap_or(0));
        }
        if report.was_received && !matches!(report.ending, Ending::RateLimited { .. } | Ending::Login) {
            self.count_turn(turn.task);
        }
        let is_unmeasured = (limits.budget_usd.is_some() && report.cost_usd.is_none())
            || (limits.budget_tokens.is_some() && report.tokens.is_none());
        let is_excused = self.counters.unmeasured.contains(&turn.host);
        let has_crashed_at_work = report.was_received && report.ending == Ending::Failed;
        if is_unmeasured && !is_excused && (report.has_run_its_course() || has_crashed_at_work) {
            self.ask("", None, Question::Limit { limit: Limit::Unmeasured { host: turn.host } }, now);
        }
    }

    pub fn count_turn(&mut self, task: Option<TaskId>) {
        self.counters.turns += 1;
        if let Some(task) = task {
            *self.counters.task_turns.entry(task).or_default() += 1;
        }
    }
}

impl SeatCounters {
    /// Returns the question about a shift change, if that is due.
    fn finish(&mut self, turn: &Assignment, report: &Report, limits: &Limits) -> Option<Question> {
        self.failures = 0;
        self.rate_limits = 0;
        self.told = turn.told;
        self.idle_turns = if report.has_progressed { 0 } else { self.idle_turns + 1 };
        match turn.purpose {
            Purpose::Work if turn.seat.outsourced.is_none() => return self.consider_shift(report, limits),
            Purpose::HandOver if report.has_progressed => self.shift.as_mut()?.step = ShiftStep::HandedOver,
            Purpose::TakeOver => self.shift = None,
            _ => {}
        }
        None
    }

    fn consider_shift(&mut self, report: &Report, limits: &Limits) -> Option<Question> {
        let notes = self.session.as_ref()?;
        let is_full = report.context_percent.is_some_and(|percent| percent > FULL_PERCENT);
        let is_worn = notes.compactions >= COMPACTIONS;
        let is_due = match self.shift.as_ref().map(|shift| shift.step) {
            None => is_full || is_worn,
            // After a no, only further compactions bring the question back.
            Some(ShiftStep::Declined) => is_worn,
            Some(_) => false,
        };
        // A fresh session would start the count afresh, and hide that nothing moves.
        if !is_due || (limits.shifts_unasked && !report.has_progressed) {
            return None;
        }
        let step = if limits.shifts_unasked { ShiftStep::Agreed } else { ShiftStep::Asked };
        let evidence = "the user's standing word: run --auto-shift".to_owned();
        self.shift = Some(Shift { thread: notes.thread.clone(), step, evidence });
        let question = Question::Shift { percent: report.context_percent, compactions: notes.compactions };
        (step == ShiftStep::Asked).then_some(question)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::host::Host;
    use crate::model::run::counters::SessionNotes;
    use crate::model::run::items::Answer;
    use crate::model::run::seat::Seat;

    fn count(records: &mut RunRecords, report: Report, limits: &Limits) {
        let (name, host) = ("dev".to_owned(), Host::Claude);
        let seat = Seat { department: name.clone(), name, outsourced: None, session: None, next_host: host };
        records.counters.seat("dev").session.get_or_insert(SessionNotes::created(host, "dev-1"));
        let turn = Assignment { seat, purpose: Purpose::Work, host, task: None, told: 0 };
        records.count(&turn, &Report { was_received: true, ..report }, limits, 0);
    }

    fn progress() -> Report {
        Report { has_progressed: true, ..Report::new(Ending::Finished) }
    }

    #[test]
    fn the_pause_after_a_failure_grows_until_the_user_is_asked_and_a_good_turn_resets_it() {
        let (mut records, limits) = (RunRecords::default(), Limits::default());
        let fail = |records: &mut RunRecords| {
            count(records, Report::new(Ending::Failed), &limits);
            records.counters.seat("dev").pause.map(|(_, until)| until)
        };
        assert_eq!(Vec::from_iter((0..5).flat_map(|_| fail(&mut records))), [2, 5, 17, 65, 257]);
        assert_eq!((records.items.len(), fail(&mut records), records.items.len()), (0, None, 1));
        count(&mut records, progress(), &limits);
        assert_eq!(fail(&mut records), Some(2));
    }

    #[test]
    fn a_sleep_lasts_until_the_reset_and_is_neither_a_tight_loop_nor_endless() {
        let sleeps = |resets_at, times| {
            let mut records = RunRecords::default();
            let mut sleep = || {
                count(&mut records, Report::new(Ending::RateLimited { resets_at }), &Limits::default());
                assert!(records.items.is_empty() && records.counters.turns == 0);
                records.counters.rate_limits[&Host::Claude]
            };
            Vec::from_iter((0..times).map(|_| sleep()))
        };
        assert_eq!(sleeps(Some(5000), 1), [5000]);
        assert_eq!(sleeps(None, 7), [60, 120, 240, 480, 960, 1920, 1920]);
        assert_eq!(sleeps(Some(-1), 4), [2, 4, 8, 16]);
        assert_eq!(sleeps(Some(i64::MAX), 1), [LONGEST_SLEEP]);
    }

    #[test]
    fn a_budget_counts_only_what_was_spent_under_it() {
        let mut records = RunRecords::default();
        let budget = Limits { budget_usd: Some(5.0), ..Limits::default() };
        for (cost, limits) in [(50.0, &Limits::default()), (1.0, &budget), (-9.0, &budget), (f64::NAN, &budget)] {
            count(&mut records, Report { cost_usd: Some(cost), ..progress() }, limits);
        }
        assert_eq!(records.counters.cost_usd, 1.0);
    }

    #[test]
    fn a_crash_of_unknown_cost_is_put_to_the_user_only_under_a_budget() {
        let mut records = RunRecords::default();
        count(&mut records, Report::new(Ending::Failed), &Limits::default());
        assert!(records.items.is_empty());
        count(&mut records, Report::new(Ending::Failed), &Limits { budget_usd: Some(5.0), ..Limits::default() });
        assert_eq!(records.items[0].question, Question::Limit { limit: Limit::Unmeasured { host: Host::Claude } });
    }

    #[test]
    fn a_shift_is_offered_above_seventy_percent_and_after_a_no_only_for_further_compactions() {
        let mut records = RunRecords::default();
        let asks = |records: &mut RunRecords, percent, compactions| {
            count(records, Report { context_percent: Some(percent), compactions, ..progress() }, &Limits::default());
            records.open_items().count()
        };
        assert_eq!([asks(&mut records, 70, 1), asks(&mut records, 71, 0), asks(&mut records, 80, 0)], [0, 1, 1]);
        assert!(records.answer(1, Answer::No));
        records.take_answers().iter().for_each(|(item, answer)| records.counters.take_answer(item, *answer));
        assert_eq!([asks(&mut records, 90, 1), asks(&mut records, 20, 1)], [0, 1]);
    }
}
