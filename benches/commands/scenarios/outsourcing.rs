//! The `temporary` commands. Each accident is staged, so that the command that mends it has work to do.

use super::Scenario;
use crate::step::{Action, RESTORE, Step, given, run, shell, step};

pub const ALL: Scenario = &[
    &[ENQUEUE.untimed()],
    BEFORE_THE_WORK,
    CHANGING_COURSE,
    &[CONFIRM.untimed(), WORK, CANDIDATE],
    &[run("temporary review {id} --decision pass --evidence 没有问题", "^TEMP_REVIEW_OK")],
    DELIVERY,
    &[run("temporary rework {id} --evidence 再改 {decided}", r"^TEMP_REWORK_OK.*rule_sha256:(?<rule>\w+)")],
    &[CONFIRM.untimed(), CANDIDATE.untimed()],
    DELIVERY,
    &[INTEGRATE, CLAIM.untimed(), REPORT, COMPLETE.untimed(), ACK.untimed(), RECORD],
    CUT_PROMOTION,
    &[ABSORB, CLEANUP, run("temporary pending-archives", "{id}"), ARCHIVED],
    SHORT_PATH,
    GIVING_UP,
    &[RESTORE],
];

/// The sixteen single steps of `docs/outsourcing.md`, beside the worktree that they cannot avoid. Git trusts no file from
/// the second in which its index was written, so without a pause each check for changes reads the whole workspace.
pub const BESIDE_GIT: Scenario = &[
    START,
    &[shell("sleep 1.1"), WORK, CANDIDATE],
    DELIVERY,
    FINISH,
    &[step(Action::TotalBesideGit("All 16", PLAIN), ""), step(Action::OnlySum, "")],
    START,
    &[WORK, CANDIDATE],
    DELIVERY,
    FINISH,
    &[step(Action::TotalBesideGit("All 16, in the second of the checkout", PLAIN), "")],
];

const PLAIN: &[&str] = &["worktree add -q --detach .agent-team/plain", "worktree remove .agent-team/plain"];
const START: &[Step] = &[ENQUEUE, PROVISION, CONFIRM];
const DELIVERY: &[Step] = &[
    run("temporary accept {id} --state confirmed --evidence 满意", "^TEMP_ACCEPTANCE_OK"),
    run("temporary submit {id} --evidence 自测通过", "^TEMP_SUBMIT_OK"),
    run("temporary acknowledge {id} {lead}", "^TEMP_ACK_OK"),
];
const FINISH: &[Step] = &[INTEGRATE, CLAIM, REPORT, COMPLETE, ACK, RECORD, PROMOTE, ABSORB, CLEANUP, ARCHIVED];

const SHORT_PATH: &[Step] = &[
    ENQUEUE.untimed(),
    PROVISION.untimed(),
    CONFIRM.untimed(),
    WORK,
    run("temporary deliver {id} --commit HEAD --evidence 满意", "^TEMP_DELIVER_OK"),
    INTEGRATE.untimed(),
    CLAIM.untimed(),
    REPORT,
    COMPLETE.untimed(),
    run("temporary land {id} --evidence 已记日志 {lead}", "^TEMP_LAND_OK"),
    ARCHIVED.untimed(),
];

const ENQUEUE: Step = run("task enqueue --department dev {brief} {asked} {lead}", r"^TASK_ENQUEUED \| (?<id>\S+)");
const PROVISION: Step = run(
    "temporary provision {id} --write-path export --scan-boundary-evidence 无 {decided}",
    r"^TEMP_PROVISION_OK \| \S+ \| (?<workspace>\S+) \| rule_sha256:(?<rule>\w+)",
);
const CONFIRM: Step = run(
    "temporary session-mark {id} --state active --thread-id for-{id} --rule-digest {rule} --evidence 已读",
    "^TEMP_SESSION_OK",
);
const WORK: Step =
    shell("cd {workspace}; mkdir -p export; echo a,b >export/{id}.csv; git add export; git commit -qm Add");
const CANDIDATE: Step = run("temporary candidate {id}", "^TEMP_CANDIDATE_OK");
const INTEGRATE: Step =
    run("temporary integrate {id} {lead}", r"^TEMP_INTEGRATE_OK.*audit:(?<audit>\S+).*report:(?<report>\S+)");
const CLAIM: Step = run("task claim {audit}", "^TASK_CLAIMED");
const REPORT: Step = shell(
    r#"text=$(sed 's/^status: .*/status: final/; s/^decision: .*/decision: pass/; s/TODO/能打开/' {report})
       printf '%s\n\n已打开。\n' "$text" >{report}"#,
);
const COMPLETE: Step = run("task complete {audit} --report {report} --artifact {report} {checked}", "^TASK_STATE_OK");
const ACK: Step = run("task ack {audit} {lead}", "^TASK_ACK");
const RECORD: Step = run("temporary record-integration-test {id}", "^TEMP_INTEGRATION_OK");
const PROMOTE: Step = run("temporary promote {id}", "^TEMP_PROMOTE_OK");
const ABSORB: Step = run(
    "temporary absorb {id} --scope preflight,parent-department,project-global,final --evidence 已记",
    "^TEMP_ABSORPTION_OK",
);
const CLEANUP: Step = run("temporary cleanup {id} --evidence 已吸收", "^TEMP_CLEANUP_OK");
const ARCHIVED: Step = run(
    "temporary session-mark --state archived --evidence 'host=app thread_id=for-{id} archived=true'",
    "^TEMP_SESSION_OK",
)
.variant("--state archived");

const BEFORE_THE_WORK: &[Step] = &[
    run("temporary declare-impact {id} --write-path export", "^TEMP_IMPACT_OK"),
    // Blocked tasks that declare nothing make the verdict `manual`, which exits 4.
    run("temporary preflight {id} --write-path export", "^TEMP_ADMISSION_(SAFE|MANUAL)").exits(&[0, 4]),
    shell("git config filter.broken.smudge false; git config filter.broken.required true"),
    shell("echo 'app.txt filter=broken' >.git/info/attributes"),
    Step { answer: "^$", ..PROVISION }.untimed().exits(&[2]),
    shell(": >.git/info/attributes"),
    run("temporary reset-failed-provision {id} --evidence 已修好", "^TEMP_PROVISION_RESET_OK"),
    PROVISION,
    CONFIRM,
    run("temporary show {id}", "^TEMP_STATE"),
];

const CHANGING_COURSE: &[Step] = &[
    run("temporary pause {id} --reason 午休", "^TEMP_PAUSE_OK"),
    run("temporary resume {id} --evidence 继续 {decided}", "^TEMP_RESUME_OK"),
    run("temporary amend {id} --current-brief 只要CSV {decided}", "^TEMP_AMEND_OK"),
    shell("mv {workspace} ../trash/{id}-once"),
    run("temporary reconcile {id}", "^TEMP_RECONCILE_OK").variant("of a lost workspace"),
    shell("mv {workspace} ../trash/{id}-twice"),
    run("temporary reconcile-provision {id}", "^TEMP_RECONCILE_OK"),
    shell("echo 改过 >>{workspace}/.agent-team/临时执行规则.md"),
    run("temporary reconcile-rule {id} --evidence 被改过", r"^TEMP_RULE_RECONCILE_OK.*rule_sha256:(?<rule>\w+)"),
];

/// A hook keeps the record as it is while the branch moves, which is what a crash would leave.
const CUT_PROMOTION: &[Step] = &[
    shell(
        r"mkdir -p .git/hooks; cd .git/hooks
          printf '#!/bin/sh\nln docs/collaboration/tasks/{id}.json ../begun.json\n' >post-merge; chmod +x post-merge",
    ),
    PROMOTE.variant("with a git hook"),
    // Writing in place takes the safe copy back too.
    shell(
        "rm .git/hooks/post-merge; cat ../begun.json >docs/collaboration/tasks/{id}.json; rm ../begun.json; sleep 0.05",
    ),
    // Or the next command would pay for a record that changed behind the cache.
    given("task rebuild-index", "^TASK_INDEX_OK"),
    run("temporary reconcile-promotion {id}", "^TEMP_PROMOTION_RECONCILE_OK"),
];

/// A second task, whose cleanup stops at a branch that git has locked.
const GIVING_UP: &[Step] = &[
    ENQUEUE.untimed(),
    PROVISION.untimed(),
    run("temporary abandon {id} --evidence 不做了", "^TEMP_ABANDONED"),
    step(
        Action::Shell("lock=.git/$(git -C {workspace} symbolic-ref HEAD).lock; touch $lock; echo $lock"),
        r"(?<lock>\S+)",
    )
    .untimed(),
    given("temporary cleanup {id} --evidence 不做了", "^$").exits(&[2]),
    shell("rm {lock}"),
    run("temporary reconcile-cleanup {id}", "^TEMP_CLEANUP_RECONCILE_OK"),
];
