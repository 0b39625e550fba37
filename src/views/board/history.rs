//! A task's history, in words for somebody who has never seen a command.

use serde::Serialize;
use serde_json::Value;

use super::terms;
use crate::clock::Timestamp;
use crate::model::task::HistoryEntry;
use crate::model::{Action, Lang, json};

#[derive(Debug, Serialize)]
pub struct HistoryRow<'a> {
    label: String,
    tone: &'static str,
    revision: u64,
    at: &'a Timestamp,
    by: String,
    text: &'a str,
    artifacts: &'a [String],
    /// What it replaced, each under a heading.
    previous: Vec<(&'static str, String)>,
}

/// The newest first. The start of a step is left out if the next entry is its end.
pub fn history(lang: Lang, events: &[HistoryEntry]) -> Vec<HistoryRow<'_>> {
    let mut rows = Vec::new();
    for (at, event) in events.iter().enumerate().rev() {
        let is_ended = |step: &str| events.get(at + 1).is_some_and(|next| next.action == step);
        if event.text.is_empty() && event.action.strip_suffix("-started").is_some_and(is_ended) {
            continue;
        }
        let (outcome, text) = outcome(lang, event);
        let mut label = label(lang, &event.action);
        if !outcome.is_empty() {
            label = format!("{label}{}{outcome}", lang.pick("：", ": "));
        }
        if event.set_aside {
            label += lang.pick("（未生效：部门已不在那台机器上）", " (not in force: a department had changed hands)");
        } else if !event.overridden.is_empty() {
            label += lang.pick("（合并时未生效）", " (lost in a merge)");
        }
        let lost = event.lost.iter().flatten().filter(|(_, value)| !json::is_blank(value));
        rows.push(HistoryRow {
            label,
            tone: tone(&event.action),
            revision: event.revision,
            at: &event.at,
            by: author(lang, event),
            text,
            artifacts: &event.artifacts,
            previous: event.previous.iter().chain(lost).filter_map(|(key, value)| named(lang, key, value)).collect(),
        });
    }
    rows
}

/// Some entries' text starts with the state that they set. Returns that state in words, and the rest.
fn outcome(lang: Lang, event: &HistoryEntry) -> (String, &str) {
    use Action::*;
    let stating = [Authorize, Trial, Lift, MarkSession, AcceptCandidate, ReviewCandidate, RecordTest, Absorb];
    if stating.into_iter().any(|action| event.is(action))
        && let Some((words, rest)) = event.text.split_once(':')
        && let Some(states) = words.split(", ").map(|word| terms::state(lang, word)).collect::<Option<Vec<_>>>()
    {
        return (states.join(lang.pick("、", ", ")), rest.trim_start());
    }
    (String::new(), &event.text)
}

/// Who made the change, and whose word they passed on.
fn author(lang: Lang, event: &HistoryEntry) -> String {
    let mut by = terms::person(lang, &event.by).to_owned();
    if !event.session.is_empty() {
        by += &lang.pick(format!("（会话 {}）", event.session), format!(" (session {})", event.session));
    }
    by += terms::place(lang, &event.via);
    match terms::person(lang, &event.on_behalf_of) {
        "" => by,
        speaker => lang.pick(format!("{speaker}，由 {by} 转述"), format!("{speaker}, passed on by {by}")),
    }
}

/// An entry of a step that has not ended well, or not yet, says so at the end of its name.
fn label(lang: Lang, name: &str) -> String {
    let endings = [
        ("-started", "（已开始）", " (begun)"),
        ("-failed", "（失败）", " (failed)"),
        ("-blocked", "（暂缓）", " (put off)"),
    ];
    for (ending, zh, en) in endings {
        if let Some(step) = name.strip_suffix(ending) {
            return format!("{}{}", action(lang, step), lang.pick(zh, en));
        }
    }
    action(lang, name).to_owned()
}

/// The label of an action. An unknown one, which a newer version wrote, is shown by its name.
fn action(lang: Lang, action: &str) -> &str {
    let (zh, en) = match action.strip_prefix("temporary-").unwrap_or(action) {
        _ if action == "temporary-accept" => ("用户验收", "Acceptance by the user"),
        "enqueue" => ("派发", "Queued"),
        "propose" => ("提议", "Proposed"),
        "tell" => ("用户的请求", "Request from the user"),
        "stop" => ("叫停", "Stopped"),
        "accept" => ("采纳", "Accepted"),
        "decline" => ("不采纳", "Declined"),
        "claim" => ("领取", "Claimed"),
        "note" => ("进展", "Note"),
        "block" => ("阻断", "Blocked"),
        "wait" => ("等待", "Waiting"),
        "ask" => ("提问", "Asked"),
        "heard" => ("已看到答复", "Answer seen"),
        "check" => ("运行检查", "Checks run"),
        "answer" => ("答复", "Answered"),
        "resume" => ("恢复", "Resumed"),
        "release" => ("交还", "Given back"),
        "complete" => ("完成", "Completed"),
        "ack" => ("核收", "Acknowledged"),
        "ack-with-work" => ("随被审工作一并核收", "Acknowledged with its work"),
        "lift" => ("不通过的结论已了结", "Objection lifted"),
        "rework" => ("退回返工", "Sent back"),
        "trial" => ("用户体验", "Trial by the user"),
        "amend" => ("修改", "Amended"),
        "authorize" => ("用户授权", "Authorization"),
        "resolve" => ("收口", "Closed"),
        "supersede" => ("取代", "Superseded"),
        "declare-impact" => ("声明影响范围", "Declared its impact"),
        "merge" => ("合并两个版本", "Versions merged"),
        "edit" => ("手工改动", "Edited by hand"),
        "ack-merge" => ("统筹已看过合并", "Merge seen by the lead"),
        "see-move" => ("原部门的机器已知道改派", "Move seen by its old department"),
        "locate-workspace" => ("记下工作区所在的机器", "Machine of its workspace noted"),
        "provision" => ("转为临时外包", "Outsourced"),
        "reset-failed-provision" => ("撤销失败的外包", "Failed outsourcing undone"),
        "session-mark" => ("会话状态", "Session"),
        "pause" => ("暂停", "Paused"),
        "candidate" => ("给出候选成果", "Offered a result"),
        "review" => ("审查", "Reviewed"),
        "submit" => ("提交", "Submitted"),
        "acknowledge" => ("统筹接收", "Received by the lead"),
        "integrate" => ("准备集成", "Prepared for testing"),
        "record-integration-test" => ("集成测试", "Integration test"),
        "retest" => ("用检查重新测试", "Tested again by the checks"),
        "promote" => ("并入主分支", "Promotion to the main branch"),
        "absorb" => ("吸收知识", "Knowledge absorbed"),
        "abandon" => ("放弃", "Abandoned"),
        "cleanup" => ("清理", "Cleanup"),
        other if other.starts_with("reconcile") => ("核对并修复", "Checked and repaired"),
        _ => return action,
    };
    lang.pick(zh, en)
}

fn tone(action: &str) -> &'static str {
    match action {
        "complete" | "ack" => "good",
        "block" | "wait" => "warning",
        "rework" => "bad",
        "claim" => "accent",
        _ => "plain",
    }
}

/// A value under its heading. Of a record within the record, only the parts that mean something to the user.
fn named(lang: Lang, key: &str, value: &Value) -> Option<(&'static str, String)> {
    let words = in_words(lang, key, value);
    Some((terms::field(lang, key)?, if words.is_empty() { "–".to_owned() } else { words }))
}

fn in_words(lang: Lang, key: &str, value: &Value) -> String {
    let lines: Vec<_> = match value {
        Value::Null => Vec::new(),
        Value::String(word) if terms::holds_state(key) => vec![terms::state(lang, word).unwrap_or(word).to_owned()],
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().map(|item| in_words(lang, key, item)).collect(),
        Value::Object(parts) => {
            let parts = parts.iter().filter(|(_, part)| !json::is_blank(part));
            let parts = parts.filter_map(|(key, part)| named(lang, key, part));
            parts.map(|(name, words)| format!("{name}{}{words}", lang.pick("：", ": "))).collect()
        }
        other => vec![other.to_string()],
    };
    lines.join(
        "
",
    )
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::{Action, Lang, label};

    #[test]
    fn every_action_on_a_task_has_a_label() {
        // The freeze, and the actions after it, change no task.
        for action in Action::value_variants().iter().take_while(|action| **action != Action::Freeze) {
            assert!(!label(Lang::Zh, action.as_str()).is_ascii(), "{action}");
        }
    }
}
