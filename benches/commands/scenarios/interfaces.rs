//! Each hook event as a whole process; each MCP tool and each page of the board as a request to a running server.

use super::{AUTO, ENQUEUE, Scenario};
use crate::sample::details;
use crate::step::{Action, RESTORE, Step, given, hook, page, run, step, tool};

pub const ALL: Scenario = &[HOOK, MCP_READING, MCP_WORK, MCP_LEAD, MCP_FACTS, BOARD, &[RESTORE]];

/// The members of a tool's arguments that describe a task.
pub fn brief() -> String {
    format!(
        r#""department": "dev", "title": "导出本月账单", "details": "{}",
           "acceptance_exit": "表格软件能打开导出的文件", "failure_paths": ["账单为空"]"#,
        details()
    )
}

const HOOK: &[Step] = &[
    AUTO,
    given("session set-notification --department test --mode auto --evidence 同意 {lead}", "_OK"),
    hook("SessionStart", r#""session_id": "dev-1""#, "ONBOARD_OK"),
    hook("SessionStart", r#""session_id": "guest""#, "guest").variant("of no department"),
    hook("Stop", r#""session_id": "test-1""#, "^$"),
    ENQUEUE.untimed(),
    hook("Stop", r#""session_id": "dev-1""#, "有新工作").variant("with new work"),
    hook("SessionEnd", r#""session_id": "design-1", "reason": "clear""#, "^$"),
];

const MCP_READING: &[Step] = &[
    step(Action::StartMcp, ""),
    tool("onboard", r#""department": "dev""#, "^ONBOARD_OK"),
    tool("status", "", "开发部"),
    tool("task_list", r#""state": "queued""#, "^TASK-"),
    tool("task_next", r#""department": "dev""#, "^TASK-"),
    tool("task_show", r#""task_id": "{id}""#, "{id}").only_reads(),
];

const MCP_WORK: &[Step] = &[
    tool("task_enqueue", "{json brief}, {as lead}", r"^TASK_ENQUEUED \| (?<id>\S+)"),
    tool("task_claim", r#""task_id": "{id}""#, "^TASK_CLAIMED"),
    tool("task_release", r#""task_id": "{id}""#, "^TASK_RELEASED"),
    given("task claim {id}", "^TASK_CLAIMED"),
    tool("task_note", r#""task_id": "{id}", "text": "表头已完成""#, "^TASK_NOTED"),
    tool("task_block", r#""task_id": "{id}", "reason": "缺数据""#, "^TASK_BLOCKED"),
    tool("task_wait", r#""task_id": "{id}", "for": "user", "reason": "哪种格式""#, "^TASK_WAITING_INPUT"),
    tool("task_answer", r#""task_id": "{id}", "text": "CSV""#, "^TASK_ANSWERED"),
    tool("task_resume", r#""task_id": "{id}""#, "^TASK_RESUMED"),
    tool(
        "task_complete",
        r#""task_id": "{id}", "artifacts": ["src/app.txt"], "verified": ["已打开"], "unverified": ["无"],
           "mistake_check": "无命中""#,
        "^TASK_STATE_OK",
    ),
    tool("task_ack", r#""task_ids": ["{id}"], "acknowledged_by": "lead/lead-1""#, "^TASK_ACK"),
];

const PROPOSE: Step =
    tool("task_propose", r#"{json brief}, "actor": "product/product-1""#, r"^TASK_PROPOSED \| (?<id>\S+)");

const MCP_LEAD: &[Step] = &[
    PROPOSE,
    tool("task_decline", r#""task_id": "{id}", "reason": "不做", {as lead}"#, "^TASK_RESOLUTION_OK"),
    PROPOSE.untimed(),
    tool("task_accept", r#""task_id": "{id}", {as lead}"#, "^TASK_ACCEPTED"),
    tool("task_amend", r#""task_id": "{id}", "priority": 1, "reason": "加急", {as lead}"#, "^TASK_AMENDED"),
    tool(
        "task_authorize",
        r#""task_id": "{id}", "state": "user_confirmed", "evidence": "同意", {as lead}"#,
        "^TASK_AUTH",
    ),
    given("task claim {id}", "^TASK_CLAIMED"),
    given("task complete {id} --artifact src/app.txt {checked}", "^TASK_STATE_OK"),
    tool("task_rework", r#""task_id": "{id}", "reason": "再改", {as lead}"#, "^TASK_REWORK"),
];

const MCP_FACTS: &[Step] = &[
    tool(
        "log_append",
        r#""department": "dev", "type": "MILESTONE", "initiator": "agent", "fact": "导出完成", "result": "可以导出",
           "pointer": "docs/spec.md""#,
        r"^LOG_OK .* (?<event>MIL-\S+)",
    ),
    tool("log_list", "", "{event}"),
    tool("mistake_add", r#""title": "漏了表头", "wrong": "没写", "right": "先写", "event": "{event}""#, "^MISTAKE_OK"),
    tool("mistake_list", "", "漏了表头"),
    tool("ask", r#""text": "哪种格式", "actor": "lead/lead-1""#, "^TASK_ASKED"),
    tool("search", r#""words": "表头 漏了""#, "^1 . mistake"),
];

const BOARD: &[Step] = &[
    step(Action::StartBoard, ""),
    page("/", "开发部"),
    page("/task/{id}", "Keep the column order"),
    page("/plan", "计划"),
    page("/tasks", "/task/TASK-"),
    page("/tasks?q=csv", "/task/TASK-"),
    page("/log", "可以导出"),
    page("/revision", "."),
    step(Action::Act("act=tell&text=chart-{n}"), r#""ok":true"#),
    page("/board.css", "color"),
    page("/board.js", "revision"),
    run("board --export ../board.html", "^BOARD_EXPORTED").variant("--export"),
];
