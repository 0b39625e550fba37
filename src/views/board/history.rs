//! A task's history, in words for somebody who has never seen a command.

use serde::Serialize;
use serde_json::Value;

use crate::clock::Timestamp;
use crate::model::task::HistoryEntry;
use crate::model::{Lang, json};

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
    previous: Vec<(&'a str, String)>,
}

/// The newest first. The start of a step is left out if the next entry is its end.
pub fn history(lang: Lang, events: &[HistoryEntry]) -> Vec<HistoryRow<'_>> {
    let mut rows = Vec::new();
    for (at, event) in events.iter().enumerate().rev() {
        let label = match event.action.strip_suffix("-started") {
            Some(whole) if event.text.is_empty() && events.get(at + 1).is_some_and(|next| next.action == whole) => {
                continue;
            }
            Some(whole) => format!("{}{}", action(lang, whole), lang.pick("（已开始）", " (begun)")),
            None => action(lang, &event.action).to_owned(),
        };
        let lost =
            if event.overridden.is_empty() { "" } else { lang.pick("（合并时未生效）", " (lost in a merge)") };
        let label = label + lost;
        let HistoryEntry { revision, at, text, artifacts, .. } = event;
        let lost = event.lost.iter().flatten().filter(|(_, value)| !json::is_blank(value));
        let previous =
            event.previous.iter().chain(lost).map(|(key, value)| (field(lang, key), in_words(value))).collect();
        rows.push(HistoryRow {
            label,
            tone: tone(&event.action),
            revision: *revision,
            at,
            by: event.author(),
            text,
            artifacts,
            previous,
        });
    }
    rows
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
        "answer" => ("答复", "Answered"),
        "resume" => ("恢复", "Resumed"),
        "release" => ("交还", "Given back"),
        "complete" => ("完成", "Completed"),
        "ack" => ("核收", "Acknowledged"),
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

fn field(lang: Lang, key: &str) -> &str {
    let (zh, en) = match key {
        "title" => ("标题", "Title"),
        "node" => ("节点", "Node"),
        "details" | "current_brief" => ("任务说明", "Brief"),
        "acceptance_exit" => ("验收出口", "Done when"),
        "failure_paths" => ("失败路径", "Failures to handle"),
        "confirmation" => ("确认点", "To confirm"),
        "pointers" => ("参考", "Pointers"),
        "priority" => ("优先级", "Priority"),
        "after" | "blocked_on" => ("前置任务", "Waits for"),
        "department" => ("部门", "Department"),
        "block_reason" => ("受阻原因", "Held up by"),
        "claimed_by" => ("领取人", "Claimed by"),
        "domain_stage" => ("业务阶段", "Stage"),
        _ => return key,
    };
    lang.pick(zh, en)
}

fn in_words(value: &Value) -> String {
    let words = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    };
    if words.is_empty() { "–".to_owned() } else { words }
}
