//! Where an outsourced task stands and what comes next. It waits for no lock and starts no git.

use super::job::ForTask;
use super::{next, rule};
use crate::git::Workspace;
use crate::model::task::Task;
use crate::model::temporary::{Outsourced, Stage, rule_path};
use crate::ops::prelude::*;

#[derive(Debug, Serialize)]
pub struct OutsourcingDetails {
    pub task: Task,
    pub stage: Stage,
    /// Within the project.
    pub rule_file: String,
    pub rule_sha256: String,
    /// What has to happen before the next command.
    pub first: Option<String>,
    pub next: Vec<String>,
    #[serde(skip)]
    outsourced: Outsourced,
    #[serde(skip)]
    workspace_is_whole: bool,
}

pub fn show(call: &Call, request: ForTask) -> Result<OutsourcingDetails> {
    let mut snapshot = Snapshot::take(call, Check::OpenTasks)?;
    let id = snapshot.index.resolve(request.task.given())?;
    let task = snapshot.index.read(id)?;
    let lang = snapshot.layer.lang;
    let outsourced = Outsourced::try_from(task.clone())?;
    let workspace = Workspace::of(snapshot.layer.root(), &outsourced)?;
    let digest = &outsourced.temp.rule.digest;
    // Only the machine that has the workspace can tell.
    let workspace_is_whole = snapshot.layer.is_elsewhere(outsourced.temp.machine.as_ref())
        || (workspace.is_marked()
            && workspace.looks_linked()
            && rule::on_disk(&workspace, lang).as_ref() == Some(digest));
    let next = next::steps(&snapshot.layer, &snapshot.state(), &outsourced, workspace_is_whole);
    Ok(OutsourcingDetails {
        task,
        stage: outsourced.temp.stage(),
        rule_file: rule_path(id, lang),
        rule_sha256: digest.clone(),
        first: next::first(&snapshot.state(), &outsourced, workspace_is_whole),
        next,
        outsourced,
        workspace_is_whole,
    })
}

impl OutsourcingDetails {
    fn facts(&self) -> Vec<(&'static str, Option<String>)> {
        let Outsourced { task, temp } = &self.outsourced;
        let workspace = &temp.workspace;
        let acceptance = &temp.user_acceptance;
        let present = !temp.is_cleaned();
        let filled = |value: &str| (!value.is_empty()).then(|| value.to_owned());
        let condition = if self.workspace_is_whole { "" } else { " (missing, moved or changed)" };
        let cleanup = temp.cleanup_operation.as_ref();
        let plan = temp.test_plan.as_ref();
        let test = temp.integration.as_ref();
        vec![
            ("title", filled(&task.title)),
            ("executor", Some(format!("{} ({}) for {}", temp.executor_id, temp.display_name, task.department))),
            ("thread", filled(&temp.temporary_session.thread_id)),
            ("paused", filled(&task.block_reason)),
            ("sent back", self.outsourced.sent_back_for().map(str::to_owned)),
            ("attempt", Some(format!("{}, brief revision {}", temp.attempt, temp.brief_revision))),
            (
                "write paths",
                Some(format!("{} (admission: {})", text::list(&temp.impact.write_paths), temp.impact.admission)),
            ),
            ("manual decision", temp.manual_decisions.last().map(|decision| decision.evidence.clone())),
            ("workspace", present.then(|| format!("{} on {}{condition}", workspace.path, workspace.branch))),
            ("machine", temp.machine.as_ref().map(|machine| machine.name.clone())),
            ("base", filled(&workspace.base_revision)),
            ("rule file", present.then(|| self.rule_file.clone())),
            ("candidate", temp.candidate.as_ref().map(|it| format!("{} (revision {})", it.locator, it.revision))),
            ("acceptance", temp.candidate.as_ref().map(|_| format!("{} {}", acceptance.state, acceptance.evidence))),
            ("review", temp.review.as_ref().map(|review| format!("{} {}", review.decision, review.evidence))),
            ("delivery", temp.delivery.as_ref().map(|delivery| delivery.protected_ref.clone())),
            ("to test", plan.and_then(|plan| Some(format!("{} by {}", plan.commit, plan.test_task_id?)))),
            ("test", test.map(|test| format!("{} for {} by {}", test.result, test.tested_commit, test.test_task_id))),
            (
                "retested",
                test.and_then(|test| filled(&test.audited_commit))
                    .map(|it| format!("by its checks; the audit saw {it}")),
            ),
            ("checks", filled(&task.check_results(Lang::En).join("; "))),
            ("promoted", test.and_then(|test| Some(format!("{} to {}", test.promoted_at.as_ref()?, test.main_branch)))),
            ("to absorb", if temp.is_promoted() { filled(&text::list(temp.absorption.pending())) } else { None }),
            ("abandoned", filled(&temp.operation.abandon_evidence)),
            ("kept refs", cleanup.and_then(|cleanup| filled(&text::list(&cleanup.kept_refs)))),
            ("kept files", cleanup.and_then(|cleanup| filled(&cleanup.kept_files))),
            ("first", self.first.clone()),
        ]
    }
}

impl Outcome for OutsourcingDetails {
    fn text(&self) -> String {
        let Outsourced { task, temp } = &self.outsourced;
        let head = receipt!(
            "TEMP_STATE",
            task.task_id,
            self.stage,
            format!("execution:{}", task.execution_state),
            format!("promotion:{}", temp.promotion_state),
            format!("session:{}", temp.temporary_session.state),
            rule::field(&self.outsourced),
        );
        let facts = self.facts().into_iter().filter_map(|(name, value)| Some((name, value?)));
        let lines = facts.chain(self.next.iter().map(|step| ("next", step.clone())));
        lines.fold(head, |all, (name, value)| format!("{all}\n{name}: {}", text::one_line(value.trim())))
    }
}
