//! Setting aside what a machine did to a task after it had lost the department.
//!
//! No clock says what came after. A step is *late* if it relied on a hold that has ended, and the remote does not have it.
//! A machine learns of the transfer before it can push again, so it sets its own late steps aside, and no other machine
//! ever sees them in force.

use std::collections::BTreeSet;

use super::super::versions::{Values, copy_key, differing_keys, digest, from_values, values_of};
use super::MERGE;
use super::losses::describe_entry;
use super::side::{AUTHORIZATION, IMPACT, STATE, Side, TRIAL, changes, is_overridden, part_of};
use crate::model::role::Tier;
use crate::model::task::{
    Authorization, CompletionClass, HistoryEntry, ObjectionState, State, Task, TrialState, Verdict, WORDING,
};
use crate::model::team::Team;
use crate::model::{Action, Lang, json, text};

/// Gives the next version of `ours`, in which its late steps and whatever was built on them are kept but not in force.
/// `None` if it has no late step. `team` includes the remote's sessions, and the result is still to be merged with `remote`.
pub fn set_aside(ours: &Task, remote: Option<&Task>, team: &Team, lang: Lang) -> Option<Task> {
    let has_ended = |entry: &HistoryEntry| entry.holds.iter().any(|hold| team.has_ended(hold));
    // A question to the user holds no work.
    if ours.question_only || !ours.history.iter().any(has_ended) {
        return None;
    }
    let ours = Side::new(ours.clone());
    let remote = remote.cloned().map(Side::new);
    let is_unsent = |at: &usize| remote.as_ref().is_none_or(|remote| !remote.knows(&ours.names[*at]));
    let unsent: Vec<_> = (0..ours.names.len()).filter(is_unsent).collect();
    let is_late = |entry: &HistoryEntry| has_ended(entry) && !entry.set_aside && has_force(entry);
    let late: Vec<_> = unsent.iter().copied().filter(|at| is_late(&ours.task.history[*at])).collect();
    // An outsourced task stays with its workspace, unless it was outsourced too late.
    let stays = ours.task.temporary_executor.is_some() && !late.iter().any(|at| is_provision(&ours.task.history[*at]));
    if late.is_empty() || stays {
        return None;
    }
    Some(Undoing { task: ours.task.clone(), ours: &ours, remote: remote.as_ref(), unsent, late }.finish(team, lang))
}

/// The others only add words, which stay whoever wrote them.
fn has_force(entry: &HistoryEntry) -> bool {
    use Action::*;
    ![Propose, Note, Check, AckMerge, SeeMove].into_iter().any(|action| entry.is(action))
}

fn is_provision(entry: &HistoryEntry) -> bool {
    entry.action.strip_suffix("-started") == Some(Action::Provision.as_str())
}

struct Undoing<'a> {
    task: Task,
    ours: &'a Side,
    remote: Option<&'a Side>,
    /// Places in the history, as is `late`.
    unsent: Vec<usize>,
    late: Vec<usize>,
}

impl<'a> Undoing<'a> {
    fn entry(&self, at: usize) -> &'a HistoryEntry {
        &self.ours.task.history[at]
    }

    fn has_late(&self, is_wanted: impl Fn(&HistoryEntry) -> bool) -> bool {
        self.late.iter().any(|at| is_wanted(self.entry(*at)))
    }

    fn finish(mut self, team: &Team, lang: Lang) -> Task {
        let undone = self.undo_state(team);
        self.undo_amendments();
        self.undo_users_words();
        if self.has_late(|entry| entry.is(Action::Lift)) {
            self.undo_lifts();
        }
        self.mend(lang);

        let ours = self.ours;
        let holds = self.late.iter().flat_map(|at| &ours.task.history[*at].holds);
        let departments =
            text::list(BTreeSet::from_iter(holds.filter(|it| team.has_ended(it)).map(|it| &it.department)));
        let places = BTreeSet::from_iter(self.late.iter().copied().chain(undone));
        let steps = Vec::from_iter(places.iter().map(|at| describe_entry(self.entry(*at), lang)));
        let steps = text::some_of(&steps, "; ");
        let mut task = self.task;
        places.iter().for_each(|at| task.history[*at].set_aside = true);

        let mut entry = HistoryEntry::new(Action::Merge, MERGE.to_owned(), task.updated_at.clone());
        entry.request = digest(&ours.task);
        entry.text = lang.pick(
            format!("{departments}已不在原来的机器上；未生效：{steps}"),
            format!("{departments} had changed hands; not in force: {steps}"),
        );
        let now = values_of(&task);
        let keys = differing_keys(&ours.values, &now).into_iter().filter(|key| *key != "history");
        entry.lost =
            vec![keys.map(|key| (key.to_owned(), ours.values.get(key).cloned().unwrap_or_default())).collect()];
        task.record(entry);
        task
    }

    /// Takes back the first late change of the state and every change after it. Returns their places.
    fn undo_state(&mut self, team: &Team) -> Vec<usize> {
        let is_in_force = |at: &usize| changes(self.entry(*at), STATE) && !is_overridden(self.entry(*at), STATE);
        let moves: Vec<_> = self.unsent.iter().copied().filter(is_in_force).collect();
        let Some(first) = moves.iter().position(|at| self.late.contains(at)) else { return Vec::new() };
        // A stop beats a start, so a closing by somebody who still holds their department stands.
        if self.task.resolution.is_some() && moves.last().is_some_and(|last| !self.late.contains(last)) {
            return Vec::new();
        }
        let steps: Vec<_> = moves[first..].iter().map(|at| self.entry(*at)).collect();
        let undone = match self.remote {
            // Earlier steps of ours are in force, so the remote's version lies too far back.
            Some(_) if first > 0 && can_rewind(steps[0]) => None,
            Some(remote) => Some(self.take_state_of(remote, &moves)),
            None => None,
        };
        let undone = undone.unwrap_or_else(|| {
            rewind(&mut self.task, &steps, team);
            moves[first..].to_vec()
        });
        undone.iter().for_each(|at| self.task.history[*at].overridden.push(STATE.to_owned()));
        if self.ours.task.temporary_executor.is_some() || self.task.temporary_executor.is_some() {
            self.task.impact_declaration = self.remote.and_then(|remote| remote.task.impact_declaration.clone());
        }
        undone
    }

    fn take_state_of(&mut self, remote: &Side, moves: &[usize]) -> Vec<usize> {
        let is_other_result =
            moves.iter().any(|at| self.entry(*at).is(Action::Rework) || self.entry(*at).is(Action::Complete));
        self.copy_from(&remote.values, |key| {
            part_of(key) == STATE || key == "earlier_rounds" || (key == TRIAL && is_other_result)
        });
        // A merge that was never sent may have let a late step win over one of the remote's.
        for (name, entry) in self.ours.names.iter().zip(&mut self.task.history) {
            if let Some(theirs) = remote.entry(name) {
                entry.overridden.retain(|part| part != STATE);
                entry.overridden.extend(is_overridden(theirs, STATE).then(|| STATE.to_owned()));
            }
        }
        moves.to_vec()
    }

    fn copy_from(&mut self, source: &Values, is_wanted: impl Fn(&str) -> bool) {
        let mut values = values_of(&self.task);
        let keys: Vec<_> = differing_keys(&values, source).into_iter().map(str::to_owned).collect();
        keys.iter().filter(|key| is_wanted(key)).for_each(|key| copy_key(&mut values, source, key));
        self.task = from_values(values).expect("each key comes from a task");
    }

    /// An amendment holds the values that it replaced. A result keeps the wording that it was made under.
    fn undo_amendments(&mut self) {
        let is_finished = self.task.execution_state.is_finished();
        for at in self.late.clone().into_iter().rev() {
            let entry = self.entry(at);
            let is_undone = |key: &str| {
                entry.is(Action::Amend)
                    && entry.previous.contains_key(key)
                    && part_of(key) != STATE
                    && !(is_finished && WORDING.contains(&key))
                    && !is_overridden(entry, key)
            };
            self.copy_from(&entry.previous, is_undone);
            let parts = entry.previous.keys().filter(|key| is_undone(key) && part_of(key) == *key);
            self.task.history[at].overridden.extend(parts.cloned());
            if entry.is(Action::DeclareImpact) {
                self.task.impact_declaration = self.remote.and_then(|remote| remote.task.impact_declaration.clone());
                self.task.history[at].overridden.push(IMPACT.to_owned());
            }
        }
    }

    /// A late lead may have passed on the user's yes, which goes, or their no, which stands.
    fn undo_users_words(&mut self) {
        let is_reworded = self.task.brief_wording() != self.ours.task.brief_wording();
        let has_late_consent = is_reworded || self.has_late(|entry| entry.is(Action::Authorize));
        let has_late_trial = self.has_late(|entry| entry.is(Action::Trial));
        let task = &mut self.task;
        let remote = self.remote.map(|remote| &remote.task);
        // Work that was done with the user's consent keeps it.
        if has_late_consent
            && task.authorization_state != Authorization::UserRejected
            && !task.execution_state.is_finished()
        {
            let (state, evidence) = match remote.filter(|remote| remote.brief_wording() == task.brief_wording()) {
                Some(remote) => (remote.authorization_state, remote.authorization_evidence.as_str()),
                None if task.authorization_state == Authorization::None => (Authorization::None, ""),
                None => (Authorization::UserRequired, ""),
            };
            if state != task.authorization_state {
                task.set_authorization(state, evidence, task.updated_at.clone());
            }
        }
        if has_late_trial && task.trial.as_ref().is_some_and(|trial| trial.state != TrialState::Rejected) {
            let same_result =
                remote.filter(|remote| remote.round() == task.round() && remote.execution_state.is_finished());
            task.trial = same_result.and_then(|remote| remote.trial.clone());
            task.rejection = remote.map(|remote| remote.rejection.clone()).unwrap_or_default();
        }
    }

    /// Every failure stands again, unless the remote knows that it was lifted.
    fn undo_lifts(&mut self) {
        let remote = self.remote.map(|remote| &remote.task);
        let earlier = remote.iter().flat_map(|remote| &remote.earlier_rounds).map(|round| &round.verdict);
        let known: Vec<&Verdict> = earlier.chain(remote.map(|remote| &remote.verdict)).flatten().collect();
        let ours = self.task.earlier_rounds.iter_mut().map(|round| &mut round.verdict);
        for verdict in ours.chain([&mut self.task.verdict]).flatten().filter(|verdict| !known.contains(&&**verdict)) {
            if let Some(objection) = &mut verdict.objection {
                objection.state = json::OrUnknown::Known(ObjectionState::Standing);
            }
        }
    }

    /// The state that is back may not suit what the user has said since.
    fn mend(&mut self, lang: Lang) {
        let task = &mut self.task;
        if !task.authorization_state.allows_work() {
            task.pause_for_consent(lang.pick("等用户确认", "waits for the user's confirmation").to_owned());
        }
        if task.validate().is_ok() {
            return;
        }
        // A result, or a closing, keeps the user's word that it came with.
        match self.remote {
            Some(remote) if remote.task.execution_state == task.execution_state => {
                let remote = &remote.task;
                task.set_authorization(
                    remote.authorization_state,
                    &remote.authorization_evidence,
                    task.updated_at.clone(),
                );
            }
            _ => task.set_authorization(Authorization::None, "", task.updated_at.clone()),
        }
        let ours = self.unsent.iter().filter(|at| changes(&self.ours.task.history[**at], AUTHORIZATION));
        ours.for_each(|at| task.history[*at].overridden.push(AUTHORIZATION.to_owned()));
    }
}

/// Whether the state before this step can be told from the record.
fn can_rewind(step: &HistoryEntry) -> bool {
    use Action::*;
    [Accept, Claim, Amend, Ack, AckWithWork, Rework, Resolve, Supersede, Decline]
        .into_iter()
        .any(|action| step.is(action))
        || is_provision(step)
}

/// Puts the task back as it was before these steps. Where that cannot be told, it goes back to the queue.
fn rewind(task: &mut Task, steps: &[&HistoryEntry], team: &Team) {
    use Action::*;
    let began_with = |actions: &[Action]| actions.iter().any(|action| steps[0].is(*action));
    task.resolution = None;
    task.temporary_executor = None;
    if began_with(&[Resolve, Supersede, Decline]) {
        return;
    }
    let reworks = steps.iter().filter(|step| step.is(Rework)).count();
    let kept = task.earlier_rounds.len().saturating_sub(reworks);
    let mut results = task.earlier_rounds.split_off(kept);
    results.extend(task.rework("", task.updated_at.clone()).ok());
    let _is_queued_already = task.release();
    task.proposed |= began_with(&[Enqueue, Accept]);
    if let Some(department) = steps.iter().find_map(|step| step.previous.get("department")?.as_str()) {
        let is_audit = team.departments.get(department).is_some_and(|entry| entry.tier() == Tier::Audit);
        task.completion_class = if is_audit { CompletionClass::Audit } else { CompletionClass::Standard };
        department.clone_into(&mut task.department);
    }
    if began_with(&[Ack, AckWithWork, Rework]) && !results.is_empty() {
        task.restore(results.swap_remove(0));
        if !began_with(&[Rework]) {
            task.execution_state = State::Completed;
            task.acknowledged_by.clear();
        }
    }
}
