//! The task in hand, as short as it has to be.

use super::fit;
use crate::model::task::{State, Task};
use crate::model::{Action, Lang, text};

/// How many of the latest notes, questions and answers are shown, newest first.
const RECENT: usize = 5;

/// The fields that a successor needs, each with its label. `inputs` are its predecessors' artifacts.
pub fn fields(lang: Lang, task: &Task, inputs: &[String]) -> Vec<(String, String)> {
    let mut fields = Vec::new();
    let mut put = |(zh, en): (&str, &str), value: &str| {
        if !value.is_empty() {
            // Indented, so that a line of the user's cannot pass for one of ours.
            fields
                .push((lang.pick(format!("{zh}:"), format!("{en}: ")), text::printable(value).replace('\n', "\n    ")));
        }
    };
    put(("标题", "Title"), &task.title);
    put(("内容", "Details"), &task.details);
    put(("验收出口", "Acceptance"), &task.acceptance_exit);
    put(("失败路径", "Failure paths"), &task.failure_paths.join("; "));
    put(("确认", "Confirmation"), &task.confirmation);
    put(("授权", "Authorization"), format!("{} {}", task.authorization_state, task.authorization_evidence).trim_end());
    put(("指针", "Pointers"), &task.pointers.join("; "));
    put(("前置任务的产出", "Predecessors' artifacts"), &inputs.join("; "));
    put(("返工原因", "Sent back because"), task.earlier_rounds.last().map_or("", |round| &round.reason));
    put(
        ("领取后有改动", "Amended since the claim"),
        &text::list(task.amendments_during_work().map(|event| &event.text)),
    );
    put((if task.execution_state == State::Blocked { "阻断原因" } else { "等待" }, "Paused for"), &task.block_reason);
    let labels =
        [(Action::Note, ("进展", "Note")), (Action::Answer, ("答复", "Answer")), (Action::Wait, ("问过", "Asked"))];
    let told = task.history.iter().rev().filter_map(|event| {
        let (_, label) = labels.into_iter().find(|(action, _)| event.is(*action))?;
        (!event.is(Action::Wait) || event.text != task.block_reason).then_some((label, event))
    });
    for (label, event) in told.take(RECENT) {
        put(label, &format!("{} {}", event.at, event.text));
    }
    fields
}

pub fn render(fields: &[(String, String)], budget: usize) -> String {
    let labels: usize = fields.iter().map(|(label, _)| label.len() + 1).sum();
    let wants: Vec<_> = fields.iter().map(|(_, value)| (value.len(), 1)).collect();
    let shares = fit::share(budget.saturating_sub(labels), &wants);
    fields
        .iter()
        .zip(shares)
        .map(|((label, value), bytes)| format!("{label}{}\n", text::cut(value, bytes.max(3))))
        .collect()
}
