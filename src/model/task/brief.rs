//! What a task asks for: making it, and changing it without losing the old words.

use serde::Serialize;
use serde_json::{Map, Value};

use super::transitions::UNFINISHED;
use super::{Authorization, CompletionClass, DEFAULT_PRIORITY, HistoryEntry, State, Task};
use crate::clock::Timestamp;
use crate::error::Error;
use crate::model::role::Tier;
use crate::model::rules::{Refusal, Result, Rewording};
use crate::model::{Action, Lang, TaskId, json};

/// The keys whose text the user confirms and a department works to.
pub const WORDING: [&str; 7] =
    ["title", "node", "details", "acceptance_exit", "failure_paths", "confirmation", "pointers"];

/// The `confirmation` of a task that was given none.
pub fn no_confirmation(lang: Lang) -> &'static str {
    lang.pick("无需额外确认", "no further confirmation needed")
}

/// What `report` holds for work that has none.
pub fn no_report(lang: Lang) -> &'static str {
    lang.pick("不适用", "not applicable")
}

/// Checked values for a new task.
#[derive(Clone, Debug, Default)]
pub struct Brief {
    pub title: String,
    /// This, `confirmation` and `domain_stage` have defaults if empty.
    pub node: String,
    pub details: String,
    pub acceptance_exit: String,
    pub failure_paths: Vec<String>,
    pub confirmation: String,
    pub domain_stage: String,
    pub pointers: Vec<String>,
    pub priority: Option<u8>,
    pub after: Vec<TaskId>,
    pub review_by: Vec<String>,
    pub checks: Vec<String>,
}

/// Checked values for a change; `None` leaves a key as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amendment {
    pub title: Option<String>,
    pub node: Option<String>,
    pub details: Option<String>,
    pub acceptance_exit: Option<String>,
    pub failure_paths: Option<Vec<String>>,
    pub confirmation: Option<String>,
    pub pointers: Option<Vec<String>>,
    pub priority: Option<u8>,
    pub after: Option<Vec<TaskId>>,
    pub review_by: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    pub department: Option<(String, Tier)>,
    /// The user's agreement to the new wording.
    pub evidence: Option<String>,
}

impl Amendment {
    /// Checks are all that `task amend` may change of an outsourced task.
    pub fn is_of_checks_alone(&self) -> bool {
        self.checks.is_some() && *self == Self { checks: self.checks.clone(), ..Self::default() }
    }
}

fn class(tier: Tier) -> CompletionClass {
    if tier == Tier::Audit { CompletionClass::Audit } else { CompletionClass::Standard }
}

impl Task {
    /// A queued task at revision 0; recording its first event makes that 1.
    pub fn new(
        id: TaskId,
        brief: Brief,
        (department, tier): (&str, Tier),
        from: &str,
        lang: Lang,
        at: Timestamp,
    ) -> Self {
        let or = |given: String, default: &str| if given.is_empty() { default.to_owned() } else { given };
        Self {
            schema_version: 1,
            task_id: id,
            department: department.to_owned(),
            from_department: from.to_owned(),
            node: or(brief.node, &brief.title),
            title: brief.title,
            details: brief.details,
            acceptance_exit: brief.acceptance_exit,
            failure_paths: brief.failure_paths,
            confirmation: or(brief.confirmation, no_confirmation(lang)),
            pointers: brief.pointers,
            domain_stage: or(brief.domain_stage, lang.pick("通用执行", "general")),
            completion_class: class(tier),
            execution_state: State::Queued,
            revision: 0,
            created_at: at.clone(),
            updated_at: at,
            authorization_state: Authorization::None,
            authorization_evidence: String::new(),
            authorization_history: Vec::new(),
            claimed_by: String::new(),
            block_reason: String::new(),
            artifacts: Vec::new(),
            external_artifacts: Vec::new(),
            verified: Vec::new(),
            unverified: Vec::new(),
            mistake_check: String::new(),
            report: String::new(),
            event_receipts: Vec::new(),
            resolution: None,
            acknowledged_by: String::new(),
            impact_declaration: None,
            temporary_executor: None,
            arrival: 0,
            priority: brief.priority,
            after: brief.after,
            blocked_on: Vec::new(),
            review_by: brief.review_by,
            checks: brief.checks,
            check_runs: Vec::new(),
            reviews: None,
            replaces: None,
            verdict: None,
            question: None,
            question_only: false,
            trial: None,
            rejection: String::new(),
            reworded: Vec::new(),
            delivered_in: String::new(),
            origin: None,
            proposed: false,
            client_key: String::new(),
            earlier_rounds: Vec::new(),
            history: Vec::new(),
            merged_from: None,
            extra: json::Extra::default(),
        }
    }

    /// Gives a new task its authorization. A decision of the user's needs evidence.
    pub fn start_authorization(&mut self, state: Authorization, evidence: &str) -> Result<()> {
        match state {
            _ if !evidence.is_empty() => self.set_authorization(state, evidence, self.created_at.clone()),
            Authorization::None | Authorization::UserRequired => self.authorization_state = state,
            _ => {
                return Err(
                    Error::flag("--authorization-state", format!("{state} needs --authorization-evidence")).into()
                );
            }
        }
        Ok(())
    }

    /// Applies a change and returns the values that it replaced.
    pub fn amend(&mut self, change: Amendment, reason: &str, lang: Lang, at: Timestamp) -> Result<Map<String, Value>> {
        if !(change.is_of_checks_alone() && self.takes_checks()) {
            self.require_state(Action::Amend, UNFINISHED)?;
        }
        let mut previous = Map::new();
        set(&mut previous, "title", &mut self.title, change.title);
        set(&mut previous, "node", &mut self.node, change.node);
        set(&mut previous, "details", &mut self.details, change.details);
        set(&mut previous, "acceptance_exit", &mut self.acceptance_exit, change.acceptance_exit);
        set(&mut previous, "failure_paths", &mut self.failure_paths, change.failure_paths);
        set(&mut previous, "confirmation", &mut self.confirmation, change.confirmation);
        set(&mut previous, "pointers", &mut self.pointers, change.pointers);
        let reworded = !previous.is_empty();
        if let Some(priority) = change.priority {
            set(&mut previous, "priority", self.priority.get_or_insert(DEFAULT_PRIORITY), Some(priority));
        }
        if let Some(after) = &change.after {
            let kept = self.blocked_on.iter().copied().filter(|id| after.contains(id)).collect();
            set(&mut previous, "blocked_on", &mut self.blocked_on, Some(kept));
        }
        set(&mut previous, "after", &mut self.after, change.after);
        set(&mut previous, "review_by", &mut self.review_by, change.review_by);
        set(&mut previous, "checks", &mut self.checks, change.checks);
        if let Some((department, tier)) = change.department.filter(|(name, _)| *name != self.department) {
            if self.execution_state != State::Queued {
                return Err(Refusal::MoveBegun { task_id: self.task_id, state: self.execution_state });
            }
            if self.reviews.is_some() && tier != Tier::Audit {
                return Err(Refusal::NoAuditDepartment { flag: "--department", department });
            }
            self.completion_class = class(tier);
            set(&mut previous, "department", &mut self.department, Some(department));
        }
        if previous.is_empty() {
            return Err(Refusal::NothingToAmend);
        }
        match change.evidence {
            Some(evidence) => self.set_authorization(Authorization::UserConfirmed, &evidence, at),
            None if reworded && self.authorization_state == Authorization::UserConfirmed => {
                self.ask_again(reason, lang, at)
            }
            None => {}
        }
        Ok(previous)
    }

    /// The user agreed to other words, so their consent does not carry over.
    pub fn ask_again(&mut self, reason: &str, lang: Lang, at: Timestamp) {
        let why = format!("{}{reason}", lang.pick("用户看过之后任务有改动:", "changed since the user saw it: "));
        self.set_authorization(Authorization::UserRequired, &why, at);
        self.pause_for_consent(why);
    }

    /// Work that is under way stops until the user has spoken.
    pub fn pause_for_consent(&mut self, why: String) {
        if self.execution_state == State::Claimed {
            self.execution_state = State::WaitingInput;
            self.block_reason = why;
        }
    }

    /// The words that the user confirms and a department works to, a line for each key.
    pub fn brief_wording(&self) -> String {
        let lists = [self.failure_paths.join("; "), self.pointers.join("; ")];
        let values =
            [&self.title, &self.node, &self.details, &self.acceptance_exit, &lists[0], &self.confirmation, &lists[1]];
        let filled = WORDING.iter().zip(values).filter(|(_, value)| !value.is_empty());
        filled.map(|(key, value)| format!("{key}: {value}\n")).collect()
    }

    /// The changes of wording since the task was claimed, oldest first.
    pub fn amendments_during_work(&self) -> impl Iterator<Item = &HistoryEntry> {
        let claimed = self.history.iter().rposition(|event| event.is(Action::Claim) && event.is_move()).unwrap_or(0);
        let during_work = if self.execution_state == State::Queued { &[] } else { &self.history[claimed..] };
        let rewords = |event: &HistoryEntry| WORDING.iter().any(|key| event.previous.contains_key(*key));
        during_work.iter().filter(move |event| (event.is(Action::Amend) || event.is(Action::Merge)) && rewords(event))
    }

    /// Refuses to finish work to a brief that has changed, until the caller shows that it has seen the change.
    pub fn require_brief_seen(&self, seen: Option<u64>) -> Result<()> {
        let Some(last) = self.amendments_during_work().last() else {
            return self.require_revision("--expected-revision", seen);
        };
        if seen.is_some_and(|seen| (last.revision..=self.revision).contains(&seen)) {
            return Ok(());
        }
        let now = json::to_value(self);
        let changes = WORDING.iter().filter_map(|key| {
            let old = self.amendments_during_work().find_map(|event| event.previous.get(*key))?;
            Some(Rewording { key, old: old.clone(), new: now[key].clone() })
        });
        let reasons = self.amendments_during_work().map(|event| event.text.clone()).collect();
        Err(Refusal::BriefChanged {
            task_id: self.task_id,
            revision: self.revision,
            reasons,
            changes: changes.collect(),
        })
    }
}

fn set<T: PartialEq + Serialize>(previous: &mut Map<String, Value>, key: &str, slot: &mut T, new: Option<T>) {
    if let Some(new) = new.filter(|new| new != slot) {
        previous.insert(key.to_owned(), json::to_value(&std::mem::replace(slot, new)));
    }
}
