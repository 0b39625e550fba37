//! What a merge keeps of the sides that lose the state: their results, their objections and the user's rejection.

use super::super::versions::{digest, numbered, union};
use super::losses::Losses;
use super::side::Side;
use crate::model::task::{ObjectionState, Round, Task, TrialState, Verdict};
use crate::model::temporary::PromotionState;
use crate::model::{Action, Lang};

/// Every result of a task, the present one last, each with a name that is the same in every version.
fn results(task: &Task, lang: Lang) -> Vec<(String, Round)> {
    let reason = lang.pick("合并时未被采用", "another version won in a merge");
    let present = task.clone().rework(reason, task.updated_at.clone()).ok();
    let rounds: Vec<_> = task.earlier_rounds.iter().cloned().chain(present).collect();
    let names = numbered(rounds.iter().map(|round| {
        let report = round.verdict.as_ref().map_or("", |verdict| &verdict.report_sha256);
        let lists = [&round.artifacts, &round.external_artifacts, &round.verified, &round.unverified];
        digest(&(&round.claimed_by, lists, &round.mistake_check, &round.report, report))
    }));
    names.into_iter().zip(rounds).collect()
}

/// Makes each result that the `winner` lacks an earlier round. An audit's failure in it then goes on standing, and
/// because the task's round moves on, no pass that was for one of two results counts for the other.
pub(super) fn keep_rounds(task: &mut Task, sides: &[&Side], winner: &Side, lang: Lang) {
    let mut known: Vec<_> = results(&winner.task, lang).into_iter().map(|(name, _)| name).collect();
    let sent_back = task.earlier_rounds.len();
    let own = known.len();
    for side in sides {
        let mut theirs = side.task.clone();
        // Protocol 2.0.0 did not record that a failure stands, and counted only that of an audit's last round.
        for failure in side.task.failures().iter().filter(|failure| failure.state.is_none()) {
            theirs.set_objection(failure, ObjectionState::Standing);
        }
        let mut results = results(&theirs, lang);
        if task.temporary_executor.is_some() && theirs.temporary_executor.is_some() {
            // A delivery is a commit, and its test names that commit.
            results.truncate(theirs.earlier_rounds.len());
        }
        for (name, round) in results {
            let verdict = match known.iter().position(|known| *known == name) {
                Some(at) if at < sent_back => &mut task.earlier_rounds[at].verdict,
                Some(at) if at < own => &mut task.verdict,
                Some(at) => &mut task.earlier_rounds[at - own + sent_back].verdict,
                None => {
                    if stands(round.verdict.as_ref()) && (task.reviews.is_none() || task.resolution.is_some()) {
                        task.reviews.clone_from(&theirs.reviews);
                    }
                    known.push(name);
                    task.earlier_rounds.push(Round { round: task.earlier_rounds.len() as u32 + 1, ..round });
                    continue;
                }
            };
            // A failure that was lifted never stands again.
            if round.verdict.as_ref().is_some_and(|theirs| theirs.objection.is_some() && !stands(Some(theirs))) {
                *verdict = round.verdict;
            }
        }
    }
}

fn stands(verdict: Option<&Verdict>) -> bool {
    let state = verdict.and_then(|verdict| verdict.objection.as_ref()).map(|objection| objection.state.known());
    matches!(state, Some(None | Some(ObjectionState::Standing)))
}

/// Lets the user's rejection stand unless the side that the `trial` is taken from knew of it.
pub(super) fn keep_rejection(task: &mut Task, sides: &[&Side], trial: &Side, losses: &mut Losses) {
    task.rejection.clone_from(&trial.task.rejection);
    for side in sides.iter().filter(|side| side.task.is_rejected()) {
        let rejection = side.entries().rev().find_map(|(name, entry)| {
            let is_verdict = entry.is(Action::Trial) || entry.is(Action::AcceptCandidate);
            Some((name, entry.text.strip_prefix("rejected: ").filter(|_| is_verdict)?))
        });
        let Some((_, words)) = rejection.filter(|(name, _)| !trial.knows(name) && !task.is_rejected()) else {
            continue;
        };
        if let Some(executor) = &mut task.temporary_executor {
            // No step answers a rejection once the work is submitted, so it is left to the lead.
            if executor.promotion_state != PromotionState::NotSubmitted {
                losses.add_verdict_of_user("rejection", words);
                continue;
            }
            if executor.user_acceptance.state.allows_submit() {
                losses.add_verdict_of_user("user_acceptance", &executor.user_acceptance.evidence);
                executor.await_acceptance(executor.user_acceptance.candidate_digest.clone());
            }
        }
        if let Some(accepted) = task.trial.take_if(|trial| trial.state == TrialState::Accepted) {
            losses.add_verdict_of_user("trial", &accepted.evidence);
        }
        words.clone_into(&mut task.rejection);
    }
}

/// Keeps the failed reviews of outsourced work, and gives no candidate the number that another one had on any side.
pub(super) fn keep_candidates_apart(task: &mut Task, sides: &[&Side]) {
    let Some(executor) = &mut task.temporary_executor else { return };
    let mut others: Vec<_> = sides.iter().filter_map(|side| side.task.temporary_executor.clone()).collect();
    let commit = executor.candidate.as_ref().map(|candidate| candidate.locator.clone());
    others.retain(|other| other.candidate.as_ref().map(|candidate| &candidate.locator) != commit.as_ref());
    others.iter_mut().for_each(|other| other.remember_failed_review());
    let lists = [&executor.failed_reviews].into_iter().chain(others.iter().map(|other| &other.failed_reviews));
    executor.failed_reviews = union(lists, |failed| failed.tree.clone());

    let highest = others.iter().map(|other| other.candidate_revision).max();
    let Some(highest) = highest.filter(|highest| *highest >= executor.candidate_revision) else { return };
    let number = highest.saturating_add(1);
    executor.candidate_revision = number;
    executor.user_acceptance.candidate_revision = number;
    executor.candidate.iter_mut().for_each(|candidate| candidate.revision = number);
    executor.review.iter_mut().for_each(|review| review.candidate_revision = number);
    executor.delivery.iter_mut().for_each(|delivery| delivery.candidate_revision = number);
}
