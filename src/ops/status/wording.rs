//! Which of a record's texts says what the user is asked, or why the work came back.

use crate::model::Lang;
use crate::model::task::{Task, TrialState, no_confirmation};
use crate::views::status::ItemKind;

/// All that the user is asked. `None` if `kind` asks nothing.
pub fn asked_text(kind: ItemKind, task: &Task, lang: Lang) -> Option<String> {
    let text = match kind {
        ItemKind::Question => &task.block_reason,
        ItemKind::Authorization if !["", no_confirmation(lang)].contains(&&*task.confirmation) => &task.confirmation,
        ItemKind::Authorization => reason_for_consent(task).unwrap_or(&task.details),
        // An outsourced result is offered without a trial, and is tried against its acceptance exit.
        ItemKind::Trial => match &task.trial {
            Some(trial) if trial.state == TrialState::Requested => &trial.evidence,
            _ => &task.acceptance_exit,
        },
        _ => return None,
    };
    Some(text.to_owned())
}

/// Why a go-ahead was asked for. Evidence such as `msg-7` only points at a message, and tells the user nothing.
pub fn reason_for_consent(task: &Task) -> Option<&str> {
    let evidence = task.authorization_evidence.as_str();
    let is_reference = evidence.bytes().all(|byte| byte.is_ascii_graphic());
    if !is_reference {
        return Some(evidence);
    }
    Some(task.block_reason.as_str()).filter(|reason| !reason.is_empty())
}

/// Why the task was last sent back, and then the latest note since. Older notes are about another result.
pub(super) fn sent_back(task: &Task, lang: Lang) -> Option<String> {
    let rework = task.last_rework()?;
    let reason = format!("{}{}", lang.pick("退回：", "Sent back: "), rework.text);
    Some(match task.notes().next().filter(|note| note.revision > rework.revision) {
        Some(note) => format!("{reason} · {}", note.text),
        None => reason,
    })
}

/// The answer to a task's question, or the user's confirmation that it waited for.
pub(super) fn answer(task: Task) -> String {
    task.question.map_or(task.authorization_evidence, |question| question.answer)
}
