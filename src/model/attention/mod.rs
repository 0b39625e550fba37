//! Who must act now, on what, and how. It is computed from the records alone, and a matter stays until it is dealt
//! with. The hook, `watch`, inboxes, `onboard`, `status`, hand-off lines, next steps and the board all show this.

mod outsourced;
mod results;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::rules::LayerState;
use super::task::{Ask, Summary};
use super::team::Mode;
use super::{Action, TaskId, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Who<'a> {
    User,
    Department(&'a str),
    /// The temporary session of this outsourced task.
    Executor(TaskId),
}

words! {
    /// Why somebody must act, the most pressing first. Each word is the token with which `task watch` reports it.
    Matter {
        Question = "TASK_QUESTION",
        Consent = "TASK_NEEDS_CONSENT",
        Trial = "TASK_TO_TRY",
        /// Something in `checks.toml` that the user has not approved.
        CheckApproval = "CHECK_NEEDS_APPROVAL",
        /// The user has sent the lead a request.
        Request = "TASK_REQUEST",
        /// The user has answered a question that `ask` put, and the department that asked has not seen that.
        Answered = "TASK_HAS_ANSWER",
        /// The task in hand was amended after its claim.
        BriefChanged = "TASK_BRIEF_CHANGED",
        /// A change to a task or a department lost when two versions of its record were merged.
        Merged = "TASK_MERGED",
        /// A failed audit or the user's rejection stands against this result.
        Objection = "TASK_OBJECTION",
        /// The work has changed since its audit.
        AuditAgain = "TASK_TO_AUDIT_AGAIN",
        Acknowledge = "TASK_TO_ACKNOWLEDGE",
        /// It is paused for a reason in prose, which no other task will remove.
        Blocked = "TASK_IS_BLOCKED",
        /// What it waits for will never come, or its department cannot do it.
        Stranded = "TASK_STRANDED",
        /// The user said no, so it is to be closed or changed.
        Refused = "TASK_REFUSED",
        Proposal = "TASK_PROPOSAL",
        /// The next step of an outsourced task.
        Outsourcing = "TASK_OUTSOURCING",
        InHand = "TASK_IN_HAND",
        Resume = "TASK_RESUMABLE",
        Claim = "TASK_READY",
        /// The task was moved from a department on another machine, which has yet to say that it knows.
        Moved = "TASK_MOVED",
        /// A department has work, and only the user can tell it so or open its session.
        Relay = "RELAY",
        Archive = "ARCHIVE",
        Unfreeze = "UNFREEZE",
    }
}

/// What the holder of a task can do with it.
pub const WORKING_STEPS: [Action; 4] = [Action::Complete, Action::Note, Action::Block, Action::Wait];

/// A command that is offered for a task. `views::attention` writes it out.
/// `Reply` records the user's yes or no, and `WaitOnlyFor` amends a task to have only these dependencies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NextStep {
    Do(Action, TaskId),
    Reply {
        task_id: TaskId,
        ask: Ask,
        yes: bool,
    },
    AckWithReason(TaskId),
    WaitOnlyFor(TaskId, Vec<TaskId>),
    NewAudit {
        work: TaskId,
        department: String,
    },
    /// The lead makes a task of the user's request.
    TaskFromRequest(TaskId),
    ConfirmRule(TaskId),
    /// The candidate, the user's acceptance and the submission in one.
    Deliver(TaskId),
    /// Whatever is left from acknowledging the passed audit to the cleanup.
    Land(TaskId),
    IntegrateIn {
        work: TaskId,
        department: String,
    },
    RecordTest {
        work: TaskId,
        audit: TaskId,
    },
    AckMergeOfDepartment(String),
    ApproveCheck {
        name: String,
        guard: String,
    },
    Show(TaskId),
    Doctor,
    Sync,
}

impl NextStep {
    fn is_stopped_by_freeze(&self) -> bool {
        match self {
            Self::Do(action, _) => action.effect().is_stopped_by_freeze(),
            Self::Reply { ask, yes, .. } => *ask == Ask::Consent && *yes,
            Self::NewAudit { .. } | Self::ConfirmRule(_) | Self::IntegrateIn { .. } | Self::RecordTest { .. } => true,
            Self::AckWithReason(_) | Self::WaitOnlyFor(..) | Self::AckMergeOfDepartment(_) => false,
            Self::TaskFromRequest(_) | Self::Deliver(_) | Self::Land(_) => true,
            Self::ApproveCheck { .. } | Self::Show(_) | Self::Doctor | Self::Sync => false,
        }
    }
}

/// One thing that somebody must do.
#[derive(Clone, Debug, PartialEq)]
pub struct Attention<'a> {
    pub who: Who<'a>,
    pub matter: Matter,
    pub task: Option<&'a Summary>,
    /// The department that it concerns.
    pub department: &'a str,
    /// The session that is to be archived.
    pub thread: &'a str,
    /// The usual one first. The user's errands that concern no task have none.
    pub steps: Vec<NextStep>,
    /// Whether a result that is to be acknowledged has passed its audit.
    pub has_passed: bool,
    /// A digest of what makes it this matter and lies in other records: the failures that stand, or the news to pass on.
    cause: u64,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Attention<'a> {
    fn new(who: Who<'a>, matter: Matter, task: &'a Summary, steps: Vec<NextStep>) -> Self {
        Self {
            who,
            matter,
            task: Some(task),
            department: &task.department,
            thread: "",
            steps,
            has_passed: false,
            cause: 0,
        }
    }

    fn for_user(matter: Matter, department: &'a str, thread: &'a str) -> Self {
        Self { who: Who::User, matter, task: None, department, thread, steps: Vec::new(), has_passed: false, cause: 0 }
    }

    pub fn task_id(&self) -> Option<TaskId> {
        self.task.map(|task| task.task_id)
    }

    /// The name in `checks.toml` that the user is to approve.
    pub fn check_name(&self) -> Option<&str> {
        match self.steps.first()? {
            NextStep::ApproveCheck { name, .. } => Some(name),
            _ => None,
        }
    }

    /// It changes when the matter does: in another state or round, or with another question, but not after a note.
    pub fn key(&self) -> u64 {
        let task = self.task.map(|task| (task.task_id, task.news_revision));
        digest((self.who, self.matter, task, self.department, self.thread, self.steps.first(), self.cause))
    }
}

/// What becomes of one task.
enum Outlook<'a> {
    Act(Vec<Attention<'a>>),
    /// Nobody can do anything for it before this other task moves.
    WaitsFor(TaskId),
}

#[derive(Clone, Debug, Default)]
pub struct Agenda<'a> {
    /// What can be done now: the most pressing kind first, then by priority and arrival.
    pub matters: Vec<Attention<'a>>,
    /// What could be done but for the freeze, in the same order.
    pub frozen: Vec<Attention<'a>>,
    /// Every other unsettled task, with the one that it waits for.
    pub waiting: BTreeMap<TaskId, TaskId>,
}

pub fn attention<'a>(state: &LayerState<'a>) -> Agenda<'a> {
    let rules = Rules(*state);
    let mut agenda = Agenda::default();
    for task in state.tasks.unsettled() {
        match rules.outlook(task) {
            Outlook::Act(matters) => agenda.matters.extend(matters),
            Outlook::WaitsFor(other) => drop(agenda.waiting.insert(task.task_id, other)),
        }
    }
    for ring in agenda.rings() {
        if let Some(way_out) = rules.break_ring(&ring) {
            agenda.waiting.retain(|id, _| way_out.task_id() != Some(*id));
            agenda.matters.push(way_out);
        }
    }
    agenda.matters.extend(rules.unseen_merges());
    agenda.matters.extend(rules.missing_approvals());
    agenda.matters.extend(rules.unheard_answers());
    for (name, department) in state.team.ordered() {
        for thread in department.threads_to_archive() {
            agenda.matters.push(Attention::for_user(Matter::Archive, name, thread));
        }
    }
    agenda.matters.sort_by_cached_key(|it| (it.matter, it.task.map(Summary::queue_order)));
    if !state.dispatch.as_ref().is_ok_and(|dispatch| !dispatch.is_frozen()) {
        agenda.apply_freeze(state);
    }
    agenda.add_relays(state);
    agenda
}

/// The rules that say who must act on a task. `work`, `results` and `outsourced` each hold a part.
struct Rules<'a>(LayerState<'a>);

impl<'a> Rules<'a> {
    fn outlook(&self, task: &'a Summary) -> Outlook<'a> {
        match &task.temporary {
            Some(outsourcing) => self.with_workspace_in_reach(task, self.of_outsourced(task, outsourcing)),
            None if task.execution_state.is_finished() => self.of_result(task),
            None => self.of_unfinished(task),
        }
    }

    fn for_lead(&self, matter: Matter, task: &'a Summary, steps: Vec<NextStep>) -> Attention<'a> {
        let cause = digest(Vec::from_iter(self.0.tasks.objections(task).map(|it| (it.audit, it.audit_round))));
        Attention { cause, ..Attention::new(Who::Department(self.0.team.lead().0), matter, task, steps) }
    }

    fn lead_must(&self, matter: Matter, task: &'a Summary, steps: Vec<NextStep>) -> Outlook<'a> {
        Outlook::Act(vec![self.for_lead(matter, task, steps)])
    }

    /// These come beside whatever else is to be done, and hold nothing up.
    fn unseen_merges(&self) -> Vec<Attention<'a>> {
        let tasks = self.0.tasks.iter().filter(|task| task.has_unseen_merge);
        let of_task =
            |task: &'a Summary| self.for_lead(Matter::Merged, task, vec![NextStep::Do(Action::AckMerge, task.task_id)]);
        let mut matters: Vec<_> = tasks.map(of_task).collect();
        for (name, department) in &self.0.team.departments {
            let Some(last) = department.unseen_merges().last() else { continue };
            matters.push(Attention {
                who: Who::Department(self.0.team.lead().0),
                steps: vec![NextStep::AckMergeOfDepartment(department.role_id.clone())],
                cause: digest(last.id()),
                ..Attention::for_user(Matter::Merged, name, "")
            });
        }
        matters
    }

    fn missing_approvals(&self) -> Vec<Attention<'a>> {
        let missing = self.0.checks.approvables().into_iter().filter(|it| !it.approved);
        let steps = missing.map(|it| NextStep::ApproveCheck { guard: it.short_guard().to_owned(), name: it.name });
        let lead = self.0.team.lead().0;
        steps
            .map(|step| Attention { steps: vec![step], ..Attention::for_user(Matter::CheckApproval, lead, "") })
            .collect()
    }

    fn ask_user(&self, matter: Matter, ask: Ask, task: &'a Summary) -> Attention<'a> {
        let steps = [true, false].map(|yes| NextStep::Reply { task_id: task.task_id, ask, yes });
        Attention::new(Who::User, matter, task, steps.into())
    }
}

impl<'a> Agenda<'a> {
    /// What `who` can act on now.
    pub fn of(&self, who: Who<'_>) -> impl Iterator<Item = &Attention<'a>> {
        self.matters.iter().filter(move |it| it.who == who)
    }

    /// Every matter, frozen or not.
    pub fn all(&self) -> impl Iterator<Item = &Attention<'a>> {
        self.matters.iter().chain(&self.frozen)
    }

    /// The commands that move a task on, or that show the task for which it waits.
    pub fn next_steps(&self, id: TaskId) -> Vec<NextStep> {
        let own = self.matters.iter().filter(|it| it.task_id() == Some(id)).flat_map(|it| it.steps.clone());
        own.chain(self.waiting.get(&id).map(|other| NextStep::Show(*other))).collect()
    }

    /// The rings of tasks that wait for each other, each task with the one that it waits for. A merge can make such
    /// a ring, and so can an audit that is to come after the work which waits for its verdict.
    fn rings(&self) -> Vec<Vec<(TaskId, TaskId)>> {
        let mut seen = BTreeSet::new();
        let mut rings = Vec::new();
        for mut id in self.waiting.keys().copied() {
            let mut path = Vec::new();
            while let Some(&next) = self.waiting.get(&id)
                && seen.insert(id)
            {
                path.push((id, next));
                id = next;
            }
            if let Some(start) = path.iter().position(|(member, _)| *member == id) {
                rings.push(path.split_off(start));
            }
        }
        rings
    }

    /// Sets aside each matter whose usual step the freeze stops. The user is then the one who can get those going.
    fn apply_freeze(&mut self, state: &LayerState<'a>) {
        let is_stopped = |it: &mut Attention| it.steps.first().is_some_and(NextStep::is_stopped_by_freeze);
        self.frozen = self.matters.extract_if(.., is_stopped).collect();
        self.matters.iter_mut().for_each(|it| it.steps.retain(|step| !step.is_stopped_by_freeze()));
        if !self.frozen.is_empty() {
            self.matters.push(Attention::for_user(Matter::Unfreeze, state.team.lead().0, ""));
        }
    }

    /// A session in manual mode hears of its work only from the user, and a missing one is the user's to open.
    /// One that holds a task is at work, and finds the rest when it has finished.
    fn add_relays(&mut self, state: &LayerState<'a>) {
        for (name, department) in state.team.active().filter(|(name, _)| !state.is_elsewhere(name)) {
            let has_session = department.acting_thread().is_some();
            let is_at_work = has_session && self.of(Who::Department(name)).any(|it| it.matter == Matter::InHand);
            let is_reachable = has_session && department.notification_mode == Mode::Auto;
            if is_at_work || is_reachable {
                continue;
            }
            let news = self.of(Who::Department(name)).next().map(Attention::key);
            if let Some(cause) = news {
                self.matters.push(Attention { cause, ..Attention::for_user(Matter::Relay, name, "") });
            }
        }
    }
}
