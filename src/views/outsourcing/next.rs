//! The commands that move an outsourced task on. Words in capitals are for the caller to fill in.

use crate::model::task::{Decision, State, Summary, Tasks};
use crate::model::team::archive_receipt_flag;
use crate::model::temporary::{Outsourced, PromotionState, SessionState, Stage, command, rule_path};
use crate::model::{Lang, text};
use crate::views::next_steps::for_task;

/// What the record alone does not say.
pub struct Surroundings<'a> {
    pub tasks: &'a Tasks,
    /// Whether the workspace and its rule file are as they were left.
    pub workspace_is_whole: bool,
}

/// What a person or the session has to do before the next command, which only records it.
pub fn first_step(outsourced: &Outsourced, lang: Lang) -> Option<String> {
    let (temp, paused) = (&outsourced.temp, outsourced.task.execution_state.is_paused());
    match temp.stage() {
        Stage::Confirming if !paused => Some(format!(
            "the temporary session, working in {}, reads {}",
            temp.workspace.path,
            rule_path(outsourced.id(), lang)
        )),
        Stage::Accepting if !paused => Some("show the user the candidate, and record only what they answer".to_owned()),
        Stage::Archiving => Some(format!("have the session \"{}\" archived in its host", temp.display_name)),
        _ => None,
    }
}

/// The usual step comes first.
pub fn next_steps(outsourced: &Outsourced, around: &Surroundings) -> Vec<String> {
    let (task, temp) = (&outsourced.task, &outsourced.temp);
    let (stage, thread) = (temp.stage(), outsourced.thread());
    let one = |rest: &str| vec![command(task.task_id, rest)];
    let at_work = temp.promotion_state == PromotionState::NotSubmitted;
    let session = temp.temporary_session.state;
    match stage {
        _ if temp.needs_reconcile() || (at_work && !around.workspace_is_whole) => one("reconcile"),
        _ if at_work && (task.execution_state.is_paused() || session == SessionState::Standby) => {
            one("resume --evidence TEXT")
        }
        _ if at_work && (stage == Stage::Confirming || session != SessionState::Active) => one(&format!(
            "session-mark --state active --thread-id {} --rule-digest {} --evidence TEXT",
            text::shell_word(thread.unwrap_or("THREAD")),
            temp.rule.digest
        )),
        Stage::Provisioning | Stage::Confirming | Stage::Working => one("candidate"),
        Stage::Accepting => one("accept --state confirmed --evidence USER_MESSAGE"),
        Stage::Submitting => one("submit --evidence TEXT"),
        Stage::Submitted => one("acknowledge"),
        Stage::Testing => testing(outsourced, around.tasks),
        Stage::Promoting if planned_audit(outsourced, around.tasks).is_some_and(|it| !is_recorded(outsourced, it)) => {
            testing(outsourced, around.tasks)
        }
        Stage::Promoting => one("promote"),
        Stage::Absorbing => {
            let scopes: Vec<_> = temp.absorption.pending().iter().map(|scope| scope.as_str()).collect();
            one(&format!("absorb --scope {} --state completed --evidence TEXT", scopes.join(",")))
        }
        Stage::Cleaning => one("cleanup --evidence TEXT"),
        Stage::Archiving | Stage::Done => {
            let archive = format!("session-mark --state archived {}", archive_receipt_flag(thread.unwrap_or_default()));
            let open =
                [(stage == Stage::Archiving, &*archive), (task.execution_state == State::Completed, "acknowledge")];
            open.into_iter().filter(|(is_open, _)| *is_open).flat_map(|(_, rest)| one(rest)).collect()
        }
    }
}

fn planned_audit<'a>(outsourced: &Outsourced, tasks: &'a Tasks) -> Option<&'a Summary> {
    tasks.get(outsourced.temp.test_plan.as_ref()?.test_task_id?).filter(|audit| audit.resolution.is_none())
}

/// Whether the recorded test is this audit's, with the verdict that it has now.
fn is_recorded(outsourced: &Outsourced, audit: &Summary) -> bool {
    let test = outsourced.temp.integration.as_ref();
    test.is_some_and(|test| test.test_task_id == audit.task_id.as_str() && Some(test.result) == audit.verdict)
}

fn testing(outsourced: &Outsourced, tasks: &Tasks) -> Vec<String> {
    let failed = outsourced.temp.integration.as_ref().is_some_and(|test| test.result == Decision::Fail);
    let rest = match planned_audit(outsourced, tasks) {
        Some(audit) if !audit.is(State::Acknowledged) => return for_task(audit, tasks, false),
        Some(audit) if !is_recorded(outsourced, audit) => "record-integration-test",
        _ if failed => "rework --evidence TEXT",
        _ => "integrate",
    };
    vec![command(outsourced.id(), rest)]
}
