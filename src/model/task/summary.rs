//! A task without its long texts: what lists, inboxes and rules across tasks need.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Ask, Authorization, CompletionClass, DEFAULT_PRIORITY, Decision, Failure, Footprint, HistoryEntry, MovedFrom,
    ObjectionState, ResolutionState, State, Task, TrialState,
};
use crate::clock::Timestamp;
use crate::model::temporary::{Outsourcing, SessionState};
use crate::model::{Action, Lang, TaskId, ids, text};

/// How much of a reason or note a summary keeps, in bytes.
const EXCERPT: usize = 300;

/// The cache stores this by position, so no field may be skipped or flattened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub task_id: TaskId,
    pub department: String,
    pub from_department: String,
    pub title: String,
    pub execution_state: State,
    pub authorization_state: Authorization,
    pub completion_class: CompletionClass,
    pub resolution: Option<Closure>,
    pub revision: u64,
    pub priority: u8,
    pub round: u32,
    pub arrival: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// When it entered its present state, in seconds since the epoch.
    pub since: i64,
    /// The revision of its last change other than a note.
    pub news_revision: u64,
    /// The last round that was acknowledged or, if outsourced, promoted; 0 if none was.
    pub settled_round: u32,
    pub claimed_by: String,
    /// Other names and session ids under which a round of it was claimed or completed.
    pub makers: Vec<String>,
    /// An excerpt, as is `latest_note`.
    pub block_reason: String,
    pub latest_note: String,
    pub proposed: bool,
    /// Whether it began as the user's request to the lead.
    pub is_request: bool,
    pub after: Vec<TaskId>,
    pub blocked_on: Vec<TaskId>,
    /// Whether completing it queues its audits.
    pub queues_audits: bool,
    /// The task and round that this audit judges.
    pub reviews: Option<(TaskId, u32)>,
    pub replaces: Option<TaskId>,
    /// `None` on a finished audit means unknown.
    pub verdict: Option<Decision>,
    /// The start of the digest of that verdict's report.
    pub verdict_digest: String,
    /// What this audit has failed, in any of its rounds.
    pub failures: Vec<Failure>,
    /// See [`super::Verdict::unanswered`].
    pub unanswered: bool,
    /// Whether it is an older audit, whose verdict only its report holds.
    pub verdict_in_report: bool,
    /// A finished audit's report.
    pub report: String,
    /// Whom an unanswered question is for.
    pub asks: Option<String>,
    /// Whether the answer or authorization that it waited for has come.
    pub answered: bool,
    pub question_only: bool,
    /// An excerpt of the answer that closed it, until the department that asked has seen that.
    pub unheard_answer: Option<String>,
    /// Whether it is paused, and the lead has amended it since.
    pub replanned: bool,
    /// Whether its wording has changed since it was claimed.
    pub brief_changed: bool,
    /// Whether it is queued because somebody gave it back.
    pub released: bool,
    /// Each ask that awaits an answer, with the guard for its wording.
    pub guards: Vec<(Ask, String)>,
    pub trial: Option<TrialState>,
    /// Whether the user's rejection of a result stands.
    pub rejected: bool,
    /// Whether a check has failed since it entered its present state, and has not passed since.
    pub has_failed_check: bool,
    pub impact: Option<Footprint>,
    pub temporary: Option<Outsourcing>,
    pub client_key: String,
    /// Whether something lost in a merge, and the lead has not acknowledged that.
    pub has_unseen_merge: bool,
    pub moved_from: Vec<MovedFrom>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closure {
    pub state: ResolutionState,
    pub replacement_task_id: Option<TaskId>,
}

/// Something by which a closed task is found without reading them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    Client(&'a str),
    Thread(&'a str),
    Reviews(TaskId),
    /// Every request of the user's has this one.
    Request,
}

impl Key<'_> {
    pub const REVIEWS: &'static str = "reviews:";

    /// One word.
    pub fn word(self) -> String {
        match self {
            Self::Client(key) => format!("client:{}", ids::short_digest(key)),
            Self::Thread(thread) => format!("thread:{}", ids::short_digest(thread)),
            Self::Reviews(id) => format!("{}{id}", Self::REVIEWS),
            Self::Request => "request:".to_owned(),
        }
    }
}

impl Task {
    pub fn summary(&self) -> Summary {
        let excerpt = |text: &str| text::cut(text, EXCERPT).into_owned();
        let last_move = self.history.iter().rfind(|entry| entry.is_move());
        // A new priority says nothing about the obstacle.
        let replans =
            |entry: &HistoryEntry| entry.is(Action::Amend) && entry.previous.keys().any(|it| it != "priority");
        let is_news = |entry: &&HistoryEntry| {
            ![Action::Note, Action::Check, Action::AckMerge].iter().any(|it| entry.is(*it)) && !entry.is_of_sync()
        };
        let open_question = self.question.as_ref().filter(|question| question.answer.is_empty());
        Summary {
            task_id: self.task_id,
            department: self.department.clone(),
            from_department: self.from_department.clone(),
            title: self.title.clone(),
            execution_state: self.execution_state,
            authorization_state: self.authorization_state,
            completion_class: self.completion_class,
            resolution: (self.resolution.as_ref())
                .map(|closed| Closure { state: closed.state, replacement_task_id: closed.replacement_task_id }),
            revision: self.revision,
            priority: self.priority.unwrap_or(DEFAULT_PRIORITY),
            round: self.round(),
            arrival: self.arrival,
            created_at: self.created_at.clone(),
            updated_at: self.updated_at.clone(),
            since: last_move.map_or(&self.updated_at, |entry| &entry.at).seconds(),
            news_revision: self.history.iter().rfind(is_news).map_or(0, |it| it.revision),
            settled_round: self.settled_round(),
            claimed_by: self.claimed_by.clone(),
            makers: self.makers(),
            block_reason: excerpt(&self.block_reason),
            latest_note: self.notes().next().map(|note| excerpt(&note.text)).unwrap_or_default(),
            proposed: self.proposed,
            is_request: self.history.first().is_some_and(|entry| entry.is(Action::Tell)),
            after: self.after.clone(),
            blocked_on: self.blocked_on.clone(),
            queues_audits: !self.review_by.is_empty(),
            reviews: self.reviews.as_ref().map(|subject| (subject.task_id, subject.round)),
            replaces: self.replaces,
            verdict: self.verdict.as_ref().map(|verdict| verdict.decision),
            verdict_digest: self.verdict.iter().flat_map(|verdict| verdict.report_sha256.chars().take(16)).collect(),
            failures: self.failures(),
            unanswered: self.verdict.as_ref().is_some_and(|verdict| verdict.unanswered),
            verdict_in_report: self.is_audit() && self.execution_state.is_finished() && self.verdict.is_none(),
            report: if self.is_audit() { self.report.clone() } else { String::new() },
            asks: open_question.map(|question| question.to.clone()),
            answered: self.is_answered(),
            question_only: self.question_only,
            unheard_answer: self.question.as_ref().filter(|it| it.unheard).map(|it| excerpt(&it.answer)),
            replanned: self.execution_state.is_paused() && self.since_last_move().iter().any(replans),
            brief_changed: !self.execution_state.is_finished() && self.amendments_during_work().next().is_some(),
            released: last_move.is_some_and(|entry| entry.is(Action::Release)),
            guards: self.guards(),
            trial: self.trial.as_ref().map(|trial| trial.state),
            rejected: self.is_rejected(),
            has_failed_check: self.has_failed_check(),
            impact: self.impact_declaration.as_ref().map(|impact| impact.footprint()),
            temporary: self.temporary_executor.as_ref().map(|executor| executor.summary()),
            client_key: self.client_key.clone(),
            has_unseen_merge: self.unseen_merges().next().is_some(),
            moved_from: self.moved_from(),
        }
    }

    /// The entries that were added since the task entered its present state.
    pub(super) fn since_last_move(&self) -> &[HistoryEntry] {
        self.history.rsplit(HistoryEntry::is_move).next().unwrap_or_default()
    }

    fn settled_round(&self) -> u32 {
        match &self.temporary_executor {
            Some(executor) if executor.is_promoted() => self.round(),
            None if self.execution_state == State::Acknowledged => self.round(),
            _ => self.earlier_rounds.iter().rfind(|round| !round.acknowledged_by.is_empty()).map_or(0, |it| it.round),
        }
    }

    fn makers(&self) -> Vec<String> {
        let is_work = |entry: &&HistoryEntry| entry.is(Action::Claim) || entry.is(Action::Complete);
        let names = self.history.iter().filter(is_work).flat_map(|entry| [&entry.by, &entry.session]);
        let others: BTreeSet<_> = names.filter(|name| !name.is_empty() && **name != self.claimed_by).collect();
        others.into_iter().cloned().collect()
    }
}

impl Summary {
    /// Open until it is resolved, or acknowledged and, if outsourced, cleaned up and its session archived.
    pub fn is_open(&self) -> bool {
        let outsourced = self.temporary.as_ref().is_some_and(|it| !it.is_cleaned() || it.awaits_archive());
        self.resolution.is_none() && (self.execution_state != State::Acknowledged || outsourced)
    }

    /// Whether anybody may still have to act on it, or on the work that it failed.
    pub fn is_current(&self) -> bool {
        let may_stand = |failure: &Failure| failure.state.map_or(self.unanswered, |it| it == ObjectionState::Standing);
        let is_rejected = self.rejected && !self.is_given_up();
        let is_objected_to = is_rejected || self.failures.iter().any(may_stand);
        self.is_open()
            || self.awaits_trial()
            || is_objected_to
            || self.has_unseen_merge
            || self.unheard_answer.is_some()
    }

    /// Whether its result is still to come.
    pub fn is_unfinished(&self) -> bool {
        !self.is_given_up() && !self.execution_state.is_finished()
    }

    /// Whether it was abandoned, refused or replaced.
    pub fn is_given_up(&self) -> bool {
        self.resolution.is_some() || self.temporary.as_ref().is_some_and(Outsourcing::is_abandoned)
    }

    /// Whether it is outsourced and still to be done, and its session has failed.
    pub fn has_failed_session(&self) -> bool {
        self.is_unfinished() && self.temporary.as_ref().is_some_and(|it| it.session_state == SessionState::Failed)
    }

    /// The guard for this ask, if it awaits an answer.
    pub fn guard(&self, ask: Ask) -> Option<&str> {
        self.guards.iter().find(|(open, _)| *open == ask).map(|(_, guard)| guard.as_str())
    }

    /// A result may be acknowledged, and so closed, before the user has tried it.
    pub fn awaits_trial(&self) -> bool {
        !self.is_given_up() && self.guard(Ask::Trial).is_some()
    }

    /// Whether it is in `state` and not resolved. A resolved task keeps its last state only as history.
    pub fn is(&self, state: State) -> bool {
        self.execution_state == state && self.resolution.is_none()
    }

    /// Whether the user is to be asked for it. A proposal is the lead's to judge first.
    pub fn needs_authorization(&self) -> bool {
        self.authorization_state == Authorization::UserRequired && !self.proposed && !self.execution_state.is_finished()
    }

    /// Whether it is the user's request, and the lead has neither answered it nor made a task of it.
    pub fn is_open_request(&self) -> bool {
        self.is_request && self.proposed && self.resolution.is_none()
    }

    pub fn is_audit(&self) -> bool {
        self.completion_class == CompletionClass::Audit
    }

    pub fn replacement(&self) -> Option<TaskId> {
        self.resolution?.replacement_task_id
    }

    /// The tasks that must be acknowledged before it can go on.
    pub fn dependencies(&self) -> impl Iterator<Item = TaskId> + '_ {
        self.after.iter().chain(self.blocked_on.iter().filter(|id| !self.after.contains(id))).copied()
    }

    /// The tasks whose state decides this one's.
    pub fn references(&self) -> impl Iterator<Item = TaskId> + '_ {
        let waits = self.is_open().then(|| self.dependencies());
        let judges = self.resolution.is_none() || !self.failures.is_empty();
        let judged = if judges { self.reviews.map(|(id, _)| id) } else { None };
        waits.into_iter().flatten().chain(judged).chain(self.replacement())
    }

    /// Those, and the audits that an outsourced task names as its test.
    pub fn related(&self) -> impl Iterator<Item = TaskId> + '_ {
        let undecided = self.temporary.iter().filter(|it| it.is_live() && !it.promoted);
        let tests = undecided.flat_map(|it| [it.planned_audit, it.test.as_ref().and_then(|test| test.audit)]);
        self.references().chain(tests.flatten())
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let client = Some(self.client_key.as_str()).filter(|key| !key.is_empty()).map(Key::Client);
        let thread = self.temporary.iter().filter(|it| !it.thread_id.is_empty()).map(|it| Key::Thread(&it.thread_id));
        let reviews = self.reviews.map(|(id, _)| Key::Reviews(id));
        client.into_iter().chain(thread).chain(reviews).chain(self.is_request.then_some(Key::Request))
    }

    pub fn arrival_order(&self) -> (i64, i64, TaskId) {
        (self.created_at.seconds(), self.arrival, self.task_id)
    }

    /// The order in which work is offered: by priority, then by arrival.
    pub fn queue_order(&self) -> (u8, (i64, i64, TaskId)) {
        (self.priority, self.arrival_order())
    }

    /// Where it stands, in a word or two.
    pub fn label(&self, lang: Lang) -> &'static str {
        let (zh, en) =
            match (self.resolution.map(|closed| closed.state), self.execution_state, self.authorization_state) {
                (Some(ResolutionState::Answered), ..) => ("已答复", "answered"),
                (Some(ResolutionState::Superseded), ..) if self.is_request => ("已派发为任务", "made a task"),
                (Some(ResolutionState::Superseded), ..) => ("已取代", "superseded"),
                (Some(ResolutionState::RejectedByUser), ..) => ("用户拒绝后收口", "closed, rejected by the user"),
                (Some(ResolutionState::Abandoned), ..) => ("已放弃", "abandoned"),
                _ if self.is_given_up() => ("已放弃", "abandoned"),
                _ if self.has_failed_session() => ("会话失败", "its session failed"),
                _ if self.is_open_request() => ("待统筹答复", "awaiting the lead"),
                (_, State::Acknowledged, _) if self.question_only => ("已答复", "answered"),
                _ if self.proposed => ("提案待审", "proposed"),
                (_, State::Queued, Authorization::UserRequired) => ("待用户确认", "needs the user"),
                (_, State::Queued, Authorization::UserRejected) => ("用户已拒绝，待收口", "rejected by the user"),
                (_, State::Queued, _) => ("待领取", "queued"),
                (_, _, Authorization::UserRejected) => ("用户已叫停", "stopped by the user"),
                (_, State::Claimed, _) => ("进行中", "in progress"),
                (_, State::Blocked, _) => ("阻断", "blocked"),
                (_, State::WaitingInput, _) => ("等待输入", "waiting for input"),
                (_, State::Completed, _) => ("待统筹核收", "awaiting acknowledgement"),
                (_, State::Acknowledged, _) => ("统筹已核收", "acknowledged"),
            };
        lang.pick(zh, en)
    }

    /// `pass`, `fail` or `unknown` for a finished audit.
    pub fn verdict_word(&self) -> Option<&'static str> {
        (self.is_audit() && self.execution_state.is_finished())
            .then(|| self.verdict.map_or("unknown", Decision::as_str))
    }
}
