//! The commands that move an outsourced task on. Words in capitals are for the caller to fill in.

use crate::model::task::State;
use crate::model::team::archive_receipt_flag;
use crate::model::temporary::{Outsourced, PromotionState, SessionState, Stage, command, rule_path};
use crate::model::{Lang, text};

/// What a person or the session has to do before the next command, which only records it.
pub fn first_step(outsourced: &Outsourced, lang: Lang) -> Option<String> {
    let (temp, paused) = (&outsourced.temp, outsourced.task.execution_state.is_paused());
    match temp.stage() {
        Stage::Confirming if !paused => {
            let (workspace, rules) = (&temp.workspace.path, rule_path(outsourced.id(), lang));
            let why = outsourced.sent_back_for().map(|why| format!(", and is told why its work came back: {why}"));
            Some(format!("the temporary session, working in {workspace}, reads {rules}{}", why.unwrap_or_default()))
        }
        Stage::Working if !paused => Some("the temporary session commits its work".to_owned()),
        Stage::Accepting if !paused => Some("show the user the candidate, and record only what they answer".to_owned()),
        Stage::Archiving => Some(format!("have the session \"{}\" archived in its host", temp.display_name)),
        _ => None,
    }
}

/// The usual step comes first. `test_steps` gives those between the lead's acknowledgement and the promotion.
pub fn next_steps(
    outsourced: &Outsourced,
    workspace_is_whole: bool,
    test_steps: impl FnOnce() -> Vec<String>,
) -> Vec<String> {
    let (task, temp) = (&outsourced.task, &outsourced.temp);
    let (stage, thread) = (temp.stage(), outsourced.thread());
    let one = |rest: &str| vec![command(task.task_id, rest)];
    let at_work = temp.promotion_state == PromotionState::NotSubmitted;
    let session = temp.temporary_session.state;
    match stage {
        _ if outsourced.needs_mending(workspace_is_whole) => one("reconcile"),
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
        Stage::Testing | Stage::Promoting => test_steps(),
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
