//! The task, log and mistake commands that have no peer.

use super::{ENQUEUE, LOG, Scenario};
use crate::step::{RESTORE, Step, given, run, shell};

pub const ALL: Scenario = &[USER, CORRECTIONS, AUDITED, QUEUE, CHECKS, UPKEEP, FACTS, &[RESTORE]];

const USER: &[Step] = &[
    given(
        "task enqueue --department dev {brief} --authorization-state user_required {lead}",
        r"^TASK_ENQUEUED \| (?<id>\S+)",
    ),
    run("reply", "{id}").variant("listing").only_reads(),
    run("reply {id} --yes", "^USER_ACT_OK"),
    given("task claim {id}", "^TASK_CLAIMED"),
    run("stop {id}", "^USER_ACT_OK"),
    given("task resolve {id} --state abandoned --reason 叫停 --evidence 用户 {lead}", "^TASK_RESOLUTION_OK"),
    run("tell -- 加一张图表{n}", "^USER_ACT_OK"),
    run("freeze", "^USER_ACT_OK"),
    run("unfreeze", "^USER_ACT_OK"),
];

const CORRECTIONS: &[Step] = &[
    given("task enqueue --department dev {brief} {lead}", r"^TASK_ENQUEUED \| (?<id>TASK-\d+-(?<ending>\w+))"),
    run("task show {ending}", "{id}").variant("by an ending").only_reads(),
    run("task amend {id} --priority 0 --reason 加急 {lead}", "^TASK_AMENDED"),
    run("task authorize {id} --state user_confirmed --evidence 同意 {lead}", "^TASK_AUTH_RECORDED"),
    run("task declare-impact {id} --write-path src", "^TASK_IMPACT_OK"),
    run("task next --department dev --claim", r"^TASK_CLAIMED \| {id}").variant("--claim"),
    run("task release {id}", "^TASK_RELEASED"),
    given("task claim {id}", "^TASK_CLAIMED"),
    run("task block {id} --reason 缺数据", "^TASK_BLOCKED"),
    run("task wait {id} --for user --reason 哪种格式", "^TASK_WAITING_INPUT"),
    run("task answer {id} --text CSV", "^TASK_ANSWERED"),
    run("task resume {id}", "^TASK_RESUMED"),
    given("task complete {id} --artifact src {checked}", "^TASK_STATE_OK"),
    run("task trial {id} --evidence 请试用 {lead}", "^TASK_TRIAL_OK"),
    run("task rework {id} --reason 再改 {lead}", "^TASK_REWORK"),
    run("task resolve {id} --state abandoned --reason 不做 --evidence 用户 {lead}", "^TASK_RESOLUTION_OK"),
];

const PROPOSE: Step =
    run("task propose --department dev {brief} --actor product/product-1", r"^TASK_PROPOSED \| (?<proposal>\S+)");

const AUDITED: &[Step] = &[
    shell(
        "for n in 1 2 3 4 5 6 7; do echo \"- key: k$$-$n\n  department: dev\n  title: t\n  details: d\n  \
         acceptance_exit: a\n  failure_paths: f\"; done > plan.yaml",
    ),
    run("task enqueue --plan plan.yaml {lead}", "^TASK_ENQUEUED").variant("--plan of seven"),
    given("task enqueue --department dev {brief} --review-by test {lead}", r"^TASK_ENQUEUED \| (?<id>\S+)"),
    given("task claim {id}", "^TASK_CLAIMED"),
    run("task complete {id} --artifact src {checked}", r"^TASK_STATE_OK").variant("with --review-by"),
    given("task show {id}", r"reviewed_by:\s+- (?<audit>\S+)"),
    given("task claim {audit}", "^TASK_CLAIMED"),
    run("task complete {audit} --verdict pass --summary 可以导出 {checked}", "^TASK_STATE_OK").variant("--verdict"),
    run("task ack {id} {lead}", "^TASK_ACK").variant("with its audit"),
];

const QUEUE: &[Step] = &[
    run("ask 哪种格式 --option CSV --option PDF {lead}", r"^TASK_ASKED \| (?<question>\S+)"),
    run("task answer {question} --text CSV {lead}", "^TASK_ANSWERED").variant("to ask"),
    PROPOSE.untimed(),
    run("task decline {proposal} --reason 不做 {lead}", "^TASK_RESOLUTION_OK"),
    PROPOSE,
    run("task accept {proposal} {lead}", "^TASK_ACCEPTED"),
    ENQUEUE.untimed(),
    run(
        "task supersede {id} --replacement-task {proposal} --reason 重复 --evidence 用户 {lead}",
        "^TASK_RESOLUTION_OK",
    ),
    run("task enqueue --department dev {brief} --client-key k{n} {lead}", "^TASK_ENQUEUED").variant("--client-key"),
    run("task watch --department dev --timeout 5", "^TASK_READY").variant("with work waiting").only_reads(),
];

const CHECKS: &[Step] = &[
    shell("printf '[checks.tests]\\nrun = \"true\"\\n' > docs/collaboration/checks.toml"),
    run("check approve tests", "^CHECK_APPROVED"),
    run("check list", r"^CHECK \| tests \| approved"),
    given("task enqueue --department dev {brief} --check tests {lead}", r"^TASK_ENQUEUED \| (?<id>\S+)"),
    run("task check {id}", r"^CHECK_OK \| {id} \| tests \| passed \|"),
    run("check revoke tests", "^CHECK_REVOKED"),
    shell("rm docs/collaboration/checks.toml"),
];

const UPKEEP: &[Step] = &[
    run("task freeze-new-work --evidence 暂停 {lead}", "^WORK_FREEZE_OK"),
    run("task work-mode", r"^WORK_MODE \| frozen"),
    run("task unfreeze-new-work --user-confirmation 继续 {lead}", "^WORK_UNFREEZE_OK"),
    ENQUEUE.untimed(),
    // This marks the record as a merge would in which something lost.
    shell(r#"sed -i.old 's/"action": "enqueue",/& "lost": [{"title": "t"}],/' docs/collaboration/tasks/{id}.json"#),
    shell("rm docs/collaboration/tasks/{id}.json.old"),
    run("task ack-merge {id} {lead}", "^TASK_MERGE_SEEN"),
    run("task rebuild-index", "^TASK_INDEX_OK"),
    run("task doctor", "^TASK_DOCTOR_OK"),
    run("doctor --fix", "^DOCTOR_OK").variant("--fix"),
    run("doctor --redact", "^DOCTOR_OK").variant("--redact"),
];

const FACTS: &[Step] = &[
    LOG.untimed(),
    run("log list", "{event}"),
    run("log list --search 导出完成", "{event}").variant("--search"),
    run("mistake add --title 漏了表头 --wrong 没写 --right 先写 --event {event}", "^MISTAKE_OK"),
    run("mistake list", "漏了表头"),
];
