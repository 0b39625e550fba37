//! The daily commands, beside Taskwarrior.

use super::{ENQUEUE, LOG};
use crate::step::{Step, peer, run};

const READY: Step = peer("ready", "ready", "导出本月账单");

/// One task's life.
pub const CHANGES: &[Step] = &[
    ENQUEUE,
    peer("add", "add 导出本月账单 'details:{details}'", r"(?<short>\d+)"),
    run("task claim {id}", "^TASK_CLAIMED"),
    peer("start", "{short} start", ""),
    run("task show {id}", "{id}").only_reads(),
    peer("export", "{short} export", "导出本月账单"),
    run("task note {id} --text 表头已完成", "^TASK_NOTED"),
    peer("annotate", "{short} annotate 表头已完成", ""),
    run("task complete {id} --artifact src/app.txt {checked}", "^TASK_STATE_OK"),
    peer("done", "{short} done", ""),
    run("task ack {id} {lead}", "^TASK_ACK"),
    // Moves the finished task out of the peer's pending file, as any of its reports would.
    READY.untimed(),
    LOG,
];

pub const STATUS: &[Step] = &[run("status", "开发部"), READY];

pub const REPORTS: &[Step] = &[
    run("task list --state queued", "^TASK-").variant("--state queued"),
    READY,
    run("task next --department dev", "^TASK-"),
    READY,
    run("onboard --department dev", "^ONBOARD_OK"),
    READY,
];

pub const LISTS: &[Step] = &[
    run("task list", "^TASK-"),
    peer("all", "all", "导出本月账单"),
    run("task list --search 'column order' --limit 20", "^TASK-").variant("--search"),
    peer("count", "details.has:column count", "^[1-9]"),
    run("search order column", "^1 . task"),
    peer("count", "details.has:column count", "^[1-9]"),
    run("doctor", "^DOCTOR_OK"),
];
