//! From the candidate to the main branch: acceptance, review, submission, rework, the test and promotion.

use std::mem::take;

use serde_json::{Map, Value, json};

use super::{
    Absorption, Acceptance, AcceptanceState, Candidate, CandidateReview, FailedReview, Integration, Outsourced,
    PROMOTION_UNDONE, PromotionState, SessionState, Submission, TemporaryExecutor, Via, delivery_ref,
};
use crate::clock::Timestamp;
use crate::model::json::Extra;
use crate::model::lang::LAYER;
use crate::model::rules::{OutsourcingFault, Result};
use crate::model::task::{Ask, Decision, Delivery, State, Task, no_report};
use crate::model::{Action, Lang, TaskId, paths};

impl TemporaryExecutor {
    pub fn review_failed(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.decision == Decision::Fail)
    }

    /// Called before the candidate goes, so that its failure outlives it.
    pub fn remember_failed_review(&mut self) {
        let Some((candidate, review)) = self.candidate.as_ref().zip(self.review.clone()) else { return };
        self.failed_reviews.retain(|failed| failed.tree != candidate.digest);
        if review.decision == Decision::Fail {
            self.failed_reviews.push(FailedReview { tree: candidate.digest.clone(), review, extra: Extra::default() });
        }
    }

    pub fn await_acceptance(&mut self, candidate_digest: String) {
        let candidate_revision = self.candidate_revision;
        let extra = take(&mut self.user_acceptance.extra);
        self.user_acceptance = Acceptance { candidate_revision, candidate_digest, extra, ..Acceptance::default() };
    }

    /// The same commit again is the same candidate, with its acceptance and its review.
    pub fn set_candidate(&mut self, commit: &str, tree: &str, base: &str, created_at: Timestamp) {
        self.workspace.base_revision = base.to_owned();
        self.impact.base_revision = base.to_owned();
        if self.candidate.as_ref().is_some_and(|candidate| candidate.locator == commit) {
            return;
        }
        self.remember_failed_review();
        self.candidate_revision += 1;
        let revision = self.candidate_revision;
        self.candidate = Some(Candidate {
            revision,
            kind: "git_commit".to_owned(),
            locator: commit.to_owned(),
            digest: tree.to_owned(),
            brief_revision: self.brief_revision,
            created_at,
            extra: Extra::default(),
        });
        let failed = self.failed_reviews.iter().find(|failed| failed.tree == tree);
        self.review = failed.map(|failed| CandidateReview { candidate_revision: revision, ..failed.review.clone() });
        self.delivery = None;
        self.await_acceptance(tree.to_owned());
    }
}

impl Integration {
    /// A test that the Python scripts recorded has none, and its audit no verdict to compare with.
    pub fn has_digest(&self) -> bool {
        !self.report_sha256.is_empty()
    }

    /// Whether it was taken from the report that `audit` last handed in.
    pub fn is_verdict_of(&self, audit: &Task) -> bool {
        let digest = audit.verdict.as_ref().map_or("", |verdict| &verdict.report_sha256);
        self.test_task_id == audit.task_id.as_str() && (!self.has_digest() || self.report_sha256 == digest)
    }
}

impl Outsourced {
    /// The candidate of a task at work. `expected` is the value of `--candidate-revision`.
    fn candidate(&self, action: Action, expected: Option<u32>) -> Result<&Candidate> {
        self.require_working(action)?;
        let candidate = self.temp.candidate.as_ref().ok_or_else(|| self.refusal(OutsourcingFault::NoCandidate))?;
        match expected {
            Some(expected) if expected != candidate.revision => {
                Err(self.refusal(OutsourcingFault::OtherCandidate { found: candidate.revision, expected }))
            }
            _ => Ok(candidate),
        }
    }

    pub fn accept(&mut self, state: AcceptanceState, evidence: &str, expected: Option<u32>) -> Result<()> {
        let tree = self.candidate(Action::AcceptCandidate, expected)?.digest.clone();
        if expected.is_none() {
            Task::from(self.clone()).require_shown(Ask::Trial, None)?;
        }
        match state {
            AcceptanceState::Rejected => evidence.clone_into(&mut self.task.rejection),
            // Only the user's own word lifts their rejection.
            AcceptanceState::NotApplicable if self.task.is_rejected() => {
                return Err(self.refusal(OutsourcingFault::NotAccepted(AcceptanceState::Rejected)));
            }
            _ => self.task.rejection.clear(),
        }
        self.temp.await_acceptance(tree);
        self.temp.user_acceptance.state = state;
        self.temp.user_acceptance.evidence = evidence.to_owned();
        Ok(())
    }

    pub fn review(&mut self, decision: Decision, evidence: &str, expected: Option<u32>, at: Timestamp) -> Result<()> {
        let candidate_revision = self.candidate(Action::ReviewCandidate, expected)?.revision;
        self.require_confirmed()?;
        let evidence = evidence.to_owned();
        let extra = Extra::default();
        self.temp.review = Some(CandidateReview { candidate_revision, decision, evidence, reviewed_at: at, extra });
        Ok(())
    }

    /// What would be delivered, if the record allows it.
    pub fn submission(&self, evidence: &str, expected: Option<u32>, at: Timestamp) -> Result<Submission> {
        let candidate = self.candidate(Action::Submit, expected)?;
        self.require_confirmed()?;
        let acceptance = self.temp.user_acceptance.state;
        if !acceptance.allows_submit() {
            return Err(self.refusal(OutsourcingFault::NotAccepted(acceptance)));
        }
        if self.temp.review_failed() {
            return Err(self.refusal(OutsourcingFault::CandidateFailedReview));
        }
        Ok(Submission {
            candidate_revision: candidate.revision,
            locator: candidate.locator.clone(),
            digest: candidate.digest.clone(),
            protected_ref: delivery_ref(self.id(), candidate.revision),
            evidence: evidence.to_owned(),
            submitted_at: at,
            extra: Extra::default(),
        })
    }

    pub fn submit(&mut self, submission: Submission, lang: Lang) -> Result<()> {
        let commit = &submission.locator;
        let verified = lang.pick(
            format!("提交 {commit} 只改动允许写入的路径，工作区干净，已有保护 ref"),
            format!("commit {commit} changes only its write paths, left a clean workspace and has a protected ref"),
        );
        let unverified =
            lang.pick("尚未做集成测试，也未并入主分支", "not yet tested with, or merged into, the main branch");
        self.temp.delivery = Some(submission);
        self.temp.promotion_state = PromotionState::Submitted;
        self.set_session(SessionState::Standby, None);
        self.hand_in(self.temp.workspace.path.clone(), verified, unverified, lang)
    }

    /// Completes the task with the tool's own account of it.
    pub(super) fn hand_in(&mut self, artifact: String, verified: String, unverified: &str, lang: Lang) -> Result<()> {
        self.go_on()?;
        self.task.complete(Delivery {
            artifacts: vec![artifact],
            verified: vec![verified],
            unverified: vec![unverified.to_owned()],
            mistake_check: lang.pick("临时外包，工具未对照错题集", "outsourced; the tool compared nothing").to_owned(),
            report: no_report(lang).to_owned(),
            ..Delivery::default()
        })
    }

    pub fn acknowledge(&mut self, by: &str) -> Result<()> {
        let waiting = matches!(self.temp.promotion_state, PromotionState::Submitted | PromotionState::Archived);
        self.require(waiting && self.task.execution_state == State::Completed, Action::ReceiveDelivery)?;
        if !self.temp.is_cleaned() {
            self.temp.promotion_state = PromotionState::Reviewing;
        }
        self.task.acknowledge(by)
    }

    pub fn require_reworkable(&self) -> Result<()> {
        self.require_settled()?;
        self.require(self.temp.is_undecided() && self.task.execution_state != State::Claimed, Action::ReworkOutsourced)
    }

    /// Returns what it voided.
    pub fn rework(&mut self, invalidated_at: Timestamp) -> Result<Map<String, Value>> {
        let Absorption { preflight, parent_department, project_global, last, receipts, mut history, extra } =
            take(&mut self.temp.absorption);
        let snapshot = json!({
            "preflight": preflight, "parent_department": parent_department, "project_global": project_global, "final": last,
        });
        let past = [
            ("attempt", json!(self.temp.attempt)),
            ("snapshot", snapshot),
            ("receipts", json!(receipts)),
            ("invalidated_at", json!(invalidated_at)),
        ];
        history.push(Extra(past.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()));
        self.temp.absorption = Absorption { history, extra, ..Absorption::default() };
        if self.task.execution_state.is_finished() {
            // The executor's attempts stand for its rounds, and it keeps the task.
            let round = self.task.rework("", invalidated_at)?;
            self.task.claim(&round.claimed_by)?;
        }
        self.go_on()?;
        Ok(self.new_attempt())
    }

    /// The delivery of a task that the lead has acknowledged and that is not yet promoted.
    pub fn delivery_to_test(&self) -> Result<&Submission> {
        use PromotionState::{Ready, Reviewing, WaitingBase};
        self.require_settled()?;
        let taken_over = self.task.execution_state == State::Acknowledged;
        let is_in_test = taken_over && matches!(self.temp.promotion_state, Reviewing | WaitingBase | Ready);
        self.require(is_in_test && self.temp.delivery.is_some(), Action::RecordTest)?;
        Ok(self.temp.delivery.as_ref().expect("that was just required"))
    }

    pub fn recorded_audit(&self) -> Option<TaskId> {
        TaskId::parse(&self.temp.integration.as_ref()?.test_task_id).ok()
    }

    /// The audit whose verdict is taken unless another is named.
    pub fn default_audit(&self) -> Option<TaskId> {
        self.temp.test_plan.as_ref().and_then(|plan| plan.test_task_id).or_else(|| self.recorded_audit())
    }

    /// Whether the task was sent back after `audit` had begun, even if the same commit has been delivered again.
    pub fn outdates(&self, audit: &Task) -> bool {
        if let Some(subject) = audit.reviews.as_ref().filter(|subject| subject.task_id == self.id()) {
            return subject.round != Task::from(self.clone()).round();
        }
        // An older audit that only points to the task names no round, and times are kept only to the minute.
        let handed_in = audit.history.iter().rfind(|event| event.is(Action::Complete));
        let mut reworks = self.task.history.iter().filter(|event| event.previous.contains_key("delivery"));
        reworks.any(|rework| {
            let voided = rework.previous.get("integration");
            let was_voided = voided.is_some_and(|test| test["test_task_id"] == audit.task_id.as_str());
            handed_in.is_some_and(|event| event.at.seconds() < rework.at.seconds())
                || (was_voided && audit.earlier_rounds.is_empty())
        })
    }

    /// Returns the test that it replaced. The same test again changes nothing.
    pub fn record_test(&mut self, test: Integration) -> Option<Integration> {
        let passed = test.result == Decision::Pass;
        self.temp.promotion_state = if passed { PromotionState::Ready } else { PromotionState::Reviewing };
        let same = |old: &Integration| *old == Integration { tested_at: old.tested_at.clone(), ..test.clone() };
        if self.temp.integration.as_ref().is_some_and(same) { None } else { self.temp.integration.replace(test) }
    }

    pub fn passed_test(&self) -> Result<&Integration> {
        self.require_settled()?;
        let passed = self.temp.integration.as_ref().filter(|test| test.result == Decision::Pass);
        self.require(self.temp.promotion_state == PromotionState::Ready && passed.is_some(), Action::Promote)?;
        Ok(passed.expect("that was just required"))
    }

    /// Moves the passed test to a clean merge of its commit with `base`.
    pub fn retest(&mut self, commit: &str, tree: &str, base: &str, at: Timestamp) -> Result<()> {
        let test = self.passed_test()?;
        let audited = if test.audited_commit.is_empty() { &test.tested_commit } else { &test.audited_commit };
        self.temp.integration = Some(Integration {
            audited_commit: audited.clone(),
            candidate_commit: commit.to_owned(),
            tested_commit: commit.to_owned(),
            tested_base: base.to_owned(),
            tree_oid: tree.to_owned(),
            tested_at: at,
            ..test.clone()
        });
        Ok(())
    }

    /// The team's records, but for any that lies in the task's own write paths and so is part of what is tested.
    pub fn records_outside(&self) -> Vec<&'static str> {
        let is_own = |record: &str| self.temp.impact.write_paths.iter().any(|path| paths::within(record, path));
        paths::TEAMS_RECORDS.into_iter().filter(|record| *record == LAYER || !is_own(record)).collect()
    }

    /// The journalled commit has been found in the main branch.
    pub fn finish_promotion(&mut self, via: Via, lang: Lang, at: Timestamp) {
        let temp = &mut self.temp;
        let Some((promotion, test)) = temp.promotion_operation.as_mut().zip(temp.integration.as_mut()) else { return };
        promotion.journal.verify(via, at.clone());
        test.promoted_at = Some(at);
        test.main_branch = promotion.main_branch.clone();
        temp.promotion_state = PromotionState::Integrated;
        self.task.verified.push(statement_of_promotion(test, lang));
        self.task.unverified = vec![test.unverified.clone()];
    }

    /// Makes it ready to be promoted again, so what depends on it waits again. Returns the reason for the history.
    pub fn undo_promotion(&mut self, lang: Lang, at: Timestamp) -> Result<String> {
        self.require(self.temp.promotion_before_cleanup().is_some(), Action::Reconcile)?;
        let temp = &mut self.temp;
        temp.promotion_state = PromotionState::Ready;
        if let Some(test) = &mut temp.integration {
            test.promoted_at = None;
            let statement = statement_of_promotion(test, lang);
            self.task.verified.retain(|line| *line != statement);
        }
        let promotion = temp.promotion_operation.as_mut().expect("that was just required");
        Ok(promotion.journal.fail(PROMOTION_UNDONE, Via::Reconcile, at))
    }
}

fn statement_of_promotion(test: &Integration, lang: Lang) -> String {
    let audit = &test.test_task_id;
    let commit = &test.tested_commit;
    let branch = &test.main_branch;
    let audited = &test.audited_commit;
    if !audited.is_empty() {
        return lang.pick(
            format!("提交 {audited} 通过了 {audit}；它的合并 {commit} 通过了检查，已并入 {branch}"),
            format!("commit {audited} passed {audit}; its merge {commit} passed the checks and is in {branch}"),
        );
    }
    lang.pick(
        format!("{audit} 测试通过的提交 {commit} 已并入 {branch}"),
        format!("commit {commit} passed {audit} and is in {branch}"),
    )
}
