//! One department's view of the open tasks. Inboxes, `next`, `watch` and onboarding all read it.

use super::{State, Summary, Tasks, USER};
use crate::model::team::Team;
use crate::model::words;

/// Each list is in priority, then arrival order.
#[derive(Clone, Debug, Default)]
pub struct Agenda<'a> {
    /// Claimed, by the department or by its temporary executors.
    pub in_hand: Vec<&'a Summary>,
    /// Queued, with nothing left to wait for.
    pub ready: Vec<&'a Summary>,
    /// Queued behind other tasks.
    pub behind: Vec<&'a Summary>,
    /// Queued, and needing or refused the user's confirmation.
    pub gated: Vec<&'a Summary>,
    /// Paused, and what it waited for has come.
    pub resumable: Vec<&'a Summary>,
    pub paused: Vec<&'a Summary>,
    /// Other tasks' questions to it. Those for the user go through the lead.
    pub questions: Vec<&'a Summary>,
    /// The lead's only, as is `to_acknowledge`.
    pub proposals: Vec<&'a Summary>,
    pub to_acknowledge: Vec<&'a Summary>,
}

words! {
    /// Why a department should look up.
    Calling {
        Question = "TASK_QUESTION",
        Acknowledge = "TASK_TO_ACKNOWLEDGE",
        Proposal = "TASK_PROPOSAL",
        Resume = "TASK_RESUMABLE",
        Claim = "TASK_READY",
    }
}

impl Tasks {
    pub fn agenda(&self, team: &Team, department: &str) -> Agenda<'_> {
        let is_lead = team.lead().0 == department;
        let asked = |task: &Summary| task.asks.as_deref().is_some_and(|to| to == department || (is_lead && to == USER));
        let mut open: Vec<_> =
            self.open().filter(|task| is_lead || task.department == department || asked(task)).collect();
        open.sort_unstable_by_key(|task| task.queue_order());
        let mut agenda = Agenda::default();
        for task in open {
            if asked(task) {
                agenda.questions.push(task);
            }
            let list = match task.execution_state {
                State::Queued if task.proposed && is_lead => &mut agenda.proposals,
                State::Completed if is_lead => &mut agenda.to_acknowledge,
                _ if task.department != department || task.proposed => continue,
                State::Queued if !task.authorization_state.allows_work() => &mut agenda.gated,
                State::Queued if self.unmet(task).is_empty() => &mut agenda.ready,
                State::Queued => &mut agenda.behind,
                State::Claimed => &mut agenda.in_hand,
                State::Blocked | State::WaitingInput if self.can_resume(task) => &mut agenda.resumable,
                State::Blocked | State::WaitingInput => &mut agenda.paused,
                State::Completed | State::Acknowledged => continue,
            };
            list.push(task);
        }
        agenda
    }

    /// Whether a paused task has what it waited for. A reason in prose is never guessed at.
    fn can_resume(&self, task: &Summary) -> bool {
        let came = task.answered || (task.is(State::Blocked) && !task.blocked_on.is_empty());
        came && task.temporary.is_none() && task.authorization_state.allows_work() && self.unmet(task).is_empty()
    }

    /// Everything that a department could act on now, the most pressing kind first.
    pub fn callings<'a>(&'a self, team: &Team, department: &str, frozen: bool) -> Vec<(Calling, &'a Summary)> {
        let agenda = self.agenda(team, department);
        let startable = |list: Vec<&'a Summary>| {
            list.into_iter().filter(|task| !frozen && self.require_startable(task).is_ok()).collect()
        };
        let kinds = [
            (Calling::Question, agenda.questions),
            (Calling::Acknowledge, agenda.to_acknowledge),
            (Calling::Proposal, agenda.proposals),
            (Calling::Resume, startable(agenda.resumable)),
            (Calling::Claim, startable(agenda.ready)),
        ];
        kinds.into_iter().flat_map(|(calling, list)| list.into_iter().map(move |task| (calling, task))).collect()
    }

    /// The first task that the department could claim this instant, freeze aside.
    pub fn next(&self, team: &Team, department: &str) -> Option<&Summary> {
        self.agenda(team, department).ready.into_iter().find(|task| self.require_startable(task).is_ok())
    }
}
