//! How a department gets, changes and gives up its session.

use super::{Department, Lifecycle, LifecycleEvent, SessionStep, archived_thread, require_archive_receipt};
use crate::error::Error;
use crate::model::rules::{Facts, SessionFault};

type Result<T> = std::result::Result<T, SessionFault>;

impl Department {
    /// The last step that succeeded. `None` if `failed_from` makes no sense.
    pub fn reached(&self) -> Option<SessionStep> {
        if self.step != SessionStep::Failed {
            return Some(self.step);
        }
        [SessionStep::Pending, SessionStep::Created, SessionStep::Onboarded]
            .into_iter()
            .find(|step| step.as_str() == self.failed_from)
    }

    /// Records the next step, or a failure. `thread` is needed for all but a failure.
    pub fn mark(&mut self, step: SessionStep, thread: Option<&str>, evidence: &str, note: &str) -> Result<()> {
        let reached = self.reached().unwrap_or(SessionStep::Pending);
        let next = match reached {
            SessionStep::Pending => Some(SessionStep::Created),
            SessionStep::Created => Some(SessionStep::Onboarded),
            SessionStep::Onboarded => Some(SessionStep::Registered),
            SessionStep::Registered | SessionStep::Failed => None,
        };
        let foreign = !self.thread_id.is_empty() && thread.is_some_and(|thread| thread != self.thread_id);
        if foreign || next.is_none() {
            return Err(self.held());
        }
        if step == SessionStep::Failed {
            self.failed_from = reached.to_string();
        } else if let Some(next) = next.filter(|next| *next != step) {
            return Err(SessionFault::WrongStep { reached, next, given: step });
        } else {
            self.thread_id =
                thread.ok_or_else(|| Error::invalid(format!("--step {step} needs --thread-id")))?.to_owned();
            self.failed_from.clear();
        }
        self.step = step;
        self.set_words(evidence, note);
        Ok(())
    }

    /// Makes whichever marks are still missing, up to `last`.
    pub fn advance(&mut self, thread: &str, last: SessionStep, evidence: impl Fn(SessionStep) -> String) -> Result<()> {
        if !self.thread_id.is_empty() && self.thread_id != thread {
            return Err(self.held());
        }
        let reached = self.reached().unwrap_or(SessionStep::Pending);
        let steps = [SessionStep::Created, SessionStep::Onboarded, SessionStep::Registered].into_iter();
        let mut missing = steps.filter(|step| reached < *step && *step <= last);
        missing.try_for_each(|step| self.mark(step, Some(thread), &evidence(step), ""))
    }

    pub fn begin_switch(&mut self, old_thread: Option<&str>, reason: &str, facts: &Facts) -> Result<()> {
        self.require_settled()?;
        require_same("--old-thread-id", old_thread, &self.thread_id)?;
        self.previous_thread_id = std::mem::take(&mut self.thread_id);
        // Before protocol 2, the last switch's receipt was kept only here, where the next mark would replace it.
        if let Ok(earlier) = archived_thread(&self.evidence).map(str::to_owned)
            && !self.lifecycle_history.iter().any(|event| event.thread_id == earlier)
        {
            self.record(Lifecycle::Switched, &self.updated_at.clone(), "-", &self.evidence.clone(), &earlier);
        }
        self.begin_operation("SWITCH", SessionStep::Pending, facts);
        self.note = reason.to_owned();
        Ok(())
    }

    pub fn finish_switch(&mut self, new_thread: Option<&str>, receipt: &str, by: &str, facts: &Facts) -> Result<()> {
        self.require_switching()?;
        if self.step != SessionStep::Registered {
            return Err(SessionFault::SuccessorUnregistered);
        }
        require_same("--new-thread-id", new_thread, &self.thread_id)?;
        require_archive_receipt(receipt, &self.previous_thread_id)?;
        let old = self.previous_thread_id.clone();
        self.record(Lifecycle::Switched, facts.at().as_str(), by, receipt, &old);
        self.settle(self.thread_id.clone(), receipt, receipt, facts);
        Ok(())
    }

    /// Gives up a switch. A new session that exists must have been archived first.
    pub fn restore_old(&mut self, note: &str, receipt: &str, by: &str, facts: &Facts) -> Result<()> {
        self.require_switching()?;
        let new = self.thread_id.clone();
        let evidence = if new.is_empty() { note } else { receipt };
        if !new.is_empty() {
            require_archive_receipt(evidence, &new)?;
        }
        self.record(Lifecycle::Restored, facts.at().as_str(), by, evidence, &new);
        self.settle(self.previous_thread_id.clone(), evidence, note, facts);
        Ok(())
    }

    pub fn retire(&mut self, receipt: &str, by: &str, facts: &Facts) -> Result<()> {
        if self.is_lead() {
            return Err(SessionFault::LeadCannotRetire);
        }
        self.require_settled()?;
        require_archive_receipt(receipt, &self.thread_id)?;
        let old = std::mem::take(&mut self.thread_id);
        self.record(Lifecycle::Retired, facts.at().as_str(), by, receipt, &old);
        self.begin_operation("RETIRED", SessionStep::Pending, facts);
        self.set_words(receipt, receipt);
        Ok(())
    }

    /// Puts `thread` in place of every other session on record, at any step. Those await their archive receipts.
    pub fn take_over(&mut self, thread: &str, evidence: &str, by: &str, facts: &Facts) -> Result<()> {
        if self.threads().all(|old| old == thread) {
            return Err(SessionFault::NothingToTakeOver);
        }
        self.replace_sessions(Some(thread), evidence, by, facts);
        Ok(())
    }

    /// Leaves `thread` as the one session, or leaves none. Any other on record awaits its archive receipt.
    pub fn replace_sessions(&mut self, thread: Option<&str>, evidence: &str, by: &str, facts: &Facts) {
        let lost: Vec<_> = self.threads().filter(|old| Some(*old) != thread).map(str::to_owned).collect();
        for old in lost {
            self.record(Lifecycle::TakenOver, facts.at().as_str(), by, evidence, &old);
            self.pending_archives.push(old);
        }
        self.settle(thread.unwrap_or_default().to_owned(), evidence, evidence, facts);
        if thread.is_none() {
            self.planned_thread_id.clear();
            self.begin_operation("INIT", SessionStep::Pending, facts);
        }
    }

    /// Files the receipt of a session in `pending_archives`.
    pub fn record_archive(&mut self, thread: &str, receipt: &str, by: &str, facts: &Facts) -> Result<()> {
        let pending = self.pending_archives.iter().position(|pending| pending == thread);
        self.pending_archives.remove(pending.ok_or_else(|| SessionFault::NoArchiveAwaited(thread.to_owned()))?);
        self.record(Lifecycle::Archived, facts.at().as_str(), by, receipt, thread);
        Ok(())
    }

    /// Records that the lead has seen what lost in merges, if anything did.
    pub fn ack_merges(&mut self, reason: &str, by: &str, facts: &Facts) {
        let merges_seen: Vec<_> = self.unseen_merges().map(LifecycleEvent::id).collect();
        if !merges_seen.is_empty() {
            let event = LifecycleEvent::new(Lifecycle::MergeSeen, facts.at().as_str(), by, reason, "");
            self.lifecycle_history.push(LifecycleEvent { merges_seen, ..event });
        }
    }

    /// Leaves `thread` as the one registered session.
    fn settle(&mut self, thread: String, evidence: &str, note: &str, facts: &Facts) {
        self.thread_id = thread;
        self.begin_operation("ACTIVE", SessionStep::Registered, facts);
        self.set_words(evidence, note);
        self.previous_thread_id.clear();
        self.failed_from.clear();
    }

    fn begin_operation(&mut self, prefix: &str, step: SessionStep, facts: &Facts) {
        self.step = step;
        self.operation_id = format!("{prefix}-{}", &facts.random[..10]);
    }

    fn set_words(&mut self, evidence: &str, note: &str) {
        self.evidence = evidence.to_owned();
        self.note = note.to_owned();
    }

    pub fn require_settled(&self) -> Result<()> {
        if self.is_switching() {
            return Err(SessionFault::SwitchOpen(self.previous_thread_id.clone()));
        }
        if self.step == SessionStep::Registered { Ok(()) } else { Err(SessionFault::NotRegistered(self.step)) }
    }

    fn require_switching(&self) -> Result<()> {
        if self.is_switching() { Ok(()) } else { Err(SessionFault::NoSwitch) }
    }

    fn held(&self) -> SessionFault {
        SessionFault::Held { thread: self.thread_id.clone(), step: self.step }
    }
}

fn require_same(flag: &'static str, given: Option<&str>, recorded: &str) -> Result<()> {
    match given {
        Some(given) if given != recorded => {
            Err(SessionFault::OtherThread { flag, given: given.to_owned(), recorded: recorded.to_owned() })
        }
        _ => Ok(()),
    }
}
