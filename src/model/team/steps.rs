//! How a department gets, changes and gives up its session.

use super::{Department, Lifecycle, Standing, Step, Team, archived_thread, require_archive_receipt};
use crate::clock::Timestamp;
use crate::error::{Code, Error, Result};
use crate::model::ids;

impl Team {
    /// Refuses a thread id that any department holds or once held.
    pub fn require_unused_thread(&self, thread: &str) -> Result<()> {
        let Some(session) = self.session(thread) else { return Ok(()) };
        let relation = if session.standing == Standing::Replaced { "an earlier session" } else { "the session" };
        Err(Error::new(Code::Conflict, format!("{thread} is {relation} of {}", session.department))
            .hint("give the id of a fresh session; ")
            .and_command("session show lists those on record"))
    }
}

impl Department {
    /// The last step that succeeded. `None` if `failed_from` makes no sense.
    pub fn reached(&self) -> Option<Step> {
        if self.step != Step::Failed {
            return Some(self.step);
        }
        [Step::Pending, Step::Created, Step::Onboarded].into_iter().find(|step| step.as_str() == self.failed_from)
    }

    /// Records the next step, or a failure. `thread` is needed for all but a failure.
    pub fn mark(&mut self, step: Step, thread: Option<&str>, evidence: &str, note: &str) -> Result<()> {
        let reached = self.reached().unwrap_or(Step::Pending);
        let next = match reached {
            Step::Pending => Some(Step::Created),
            Step::Created => Some(Step::Onboarded),
            Step::Onboarded => Some(Step::Registered),
            Step::Registered | Step::Failed => None,
        };
        let foreign = !self.thread_id.is_empty() && thread.is_some_and(|thread| thread != self.thread_id);
        if foreign || next.is_none() {
            return Err(self.held());
        }
        if step == Step::Failed {
            self.failed_from = reached.to_string();
        } else if let Some(next) = next.filter(|next| *next != step) {
            let hint = format!("agent-team session mark --department {} --step {next} --help", self.role_id);
            return Err(
                wrong_step(format!("the last step was {reached}, so the next is {next}, not {step}")).hint(hint)
            );
        } else {
            self.thread_id =
                thread.ok_or_else(|| Error::invalid(format!("--step {step} needs --thread-id")))?.to_owned();
            self.failed_from.clear();
        }
        (self.step, self.evidence, self.note) = (step, evidence.to_owned(), note.to_owned());
        Ok(())
    }

    /// Makes whichever of the three marks are still missing.
    pub fn register(&mut self, thread: &str, evidence: &str, note: &str) -> Result<()> {
        if !self.thread_id.is_empty() && self.thread_id != thread {
            return Err(self.held());
        }
        let reached = self.reached().unwrap_or(Step::Pending);
        let missing = [Step::Created, Step::Onboarded, Step::Registered].into_iter().filter(|step| *step > reached);
        missing.into_iter().try_for_each(|step| self.mark(step, Some(thread), evidence, note))
    }

    pub fn begin_switch(&mut self, old_thread: Option<&str>, reason: &str) -> Result<()> {
        self.require_settled()?;
        require_same("--old-thread-id", old_thread, &self.thread_id)?;
        self.previous_thread_id = std::mem::take(&mut self.thread_id);
        // Before protocol 2, the last switch's receipt was kept only here, where the next mark would replace it.
        if let Ok(earlier) = archived_thread(&self.evidence).map(str::to_owned)
            && !self.lifecycle_history.iter().any(|event| event.thread_id == earlier)
        {
            self.record(Lifecycle::Switched, &self.updated_at.clone(), "-", &self.evidence.clone(), &earlier);
        }
        (self.step, self.operation_id, self.note) = (Step::Pending, operation("SWITCH"), reason.to_owned());
        Ok(())
    }

    pub fn finish_switch(&mut self, new_thread: Option<&str>, receipt: &str, by: &str, at: &Timestamp) -> Result<()> {
        self.require_switching()?;
        if self.step != Step::Registered {
            return Err(
                wrong_step("the new session is not registered yet, so the old one stays").hint(self.register_hint())
            );
        }
        require_same("--new-thread-id", new_thread, &self.thread_id)?;
        require_archive_receipt(receipt, &self.previous_thread_id)?;
        let old = self.previous_thread_id.clone();
        self.record(Lifecycle::Switched, at.as_str(), by, receipt, &old);
        self.settle(self.thread_id.clone(), receipt, receipt);
        Ok(())
    }

    /// Gives up a switch. A new session that exists must have been archived first.
    pub fn restore_old(&mut self, note: &str, receipt: Option<&str>, by: &str, at: &Timestamp) -> Result<()> {
        self.require_switching()?;
        let new = self.thread_id.clone();
        let evidence = if new.is_empty() { note } else { receipt.unwrap_or_default() };
        if !new.is_empty() {
            require_archive_receipt(evidence, &new)?;
        }
        self.record(Lifecycle::Restored, at.as_str(), by, evidence, &new);
        self.settle(self.previous_thread_id.clone(), evidence, note);
        Ok(())
    }

    pub fn retire(&mut self, receipt: &str, by: &str, at: &Timestamp) -> Result<()> {
        if self.is_lead() {
            return Err(wrong_step("the lead's session can be switched, but not retired")
                .hint_command("session begin-switch --help"));
        }
        self.require_settled()?;
        require_archive_receipt(receipt, &self.thread_id)?;
        let old = std::mem::take(&mut self.thread_id);
        self.record(Lifecycle::Retired, at.as_str(), by, receipt, &old);
        (self.step, self.operation_id) = (Step::Pending, operation("RETIRED"));
        (self.evidence, self.note) = (receipt.to_owned(), receipt.to_owned());
        Ok(())
    }

    /// Puts `thread` in place of every other session on record, at any step. Those await their archive receipts.
    pub fn take_over(&mut self, thread: &str, evidence: &str, by: &str, at: &Timestamp) -> Result<()> {
        let lost: Vec<_> = self.threads().filter(|old| *old != thread).map(str::to_owned).collect();
        if lost.is_empty() {
            return Err(wrong_step("there is no other session on record to replace").hint(self.register_hint()));
        }
        for old in lost {
            self.record(Lifecycle::TakenOver, at.as_str(), by, evidence, &old);
            self.pending_archives.push(old);
        }
        self.settle(thread.to_owned(), evidence, evidence);
        Ok(())
    }

    /// Files the receipt of a session in `pending_archives`.
    pub fn record_archive(&mut self, thread: &str, receipt: &str, by: &str, at: &Timestamp) {
        self.pending_archives.retain(|pending| pending != thread);
        self.record(Lifecycle::Archived, at.as_str(), by, receipt, thread);
    }

    fn settle(&mut self, thread: String, evidence: &str, note: &str) {
        (self.thread_id, self.step, self.operation_id) = (thread, Step::Registered, operation("ACTIVE"));
        (self.evidence, self.note) = (evidence.to_owned(), note.to_owned());
        self.previous_thread_id.clear();
        self.failed_from.clear();
    }

    fn require_settled(&self) -> Result<()> {
        if self.is_switching() {
            return Err(wrong_step(format!("a switch from {} is still open", self.previous_thread_id))
                .hint("end it with agent-team session finish-switch or ")
                .and_command("session restore-old"));
        }
        if self.step != Step::Registered {
            return Err(
                wrong_step(format!("no session is registered; the step is {}", self.step)).hint(self.register_hint())
            );
        }
        Ok(())
    }

    fn require_switching(&self) -> Result<()> {
        if self.is_switching() {
            return Ok(());
        }
        Err(wrong_step("no switch is open").hint_command("session show"))
    }

    fn held(&self) -> Error {
        wrong_step(format!("the session {} is on record, at the step {}", self.thread_id, self.step)).hint(format!(
            "replacing it needs the user's word: agent-team session begin-switch, or if it is lost, \
             agent-team session takeover --department {} --thread-id ID --evidence \"what the user said\"",
            self.role_id
        ))
    }

    fn register_hint(&self) -> String {
        format!("agent-team session register --department {} --thread-id ID", self.role_id)
    }
}

fn require_same(flag: &str, given: Option<&str>, recorded: &str) -> Result<()> {
    match given {
        Some(given) if given != recorded => {
            Err(Error::new(Code::Conflict, format!("{flag} is {given}, but the session on record is {recorded}"))
                .hint_command("session show"))
        }
        _ => Ok(()),
    }
}

fn operation(prefix: &str) -> String {
    format!("{prefix}-{}", ids::random_hex(10))
}

fn wrong_step(message: impl Into<String>) -> Error {
    Error::new(Code::WrongState, message)
}
