//! Sessions, and the commands that change the team. The host is the stand-in of `host.rs`.

use super::{AUTO, ENQUEUE, Scenario};
use crate::step::{RESTORE, Step, given, run, shell};

pub const ALL: Scenario = &[BY_HAND, BY_A_HOST, TEAM, &[RESTORE]];

const BY_HAND: &[Step] = &[
    run("session show", "thread:dev-1"),
    run("session begin-switch --department dev --reason 换班", "^SESSION_SWITCH_READY"),
    run("session restore-old --department dev --note 不换了", "^SESSION_RESTORED"),
    given("session begin-switch --department dev --reason 再换班", "^SESSION_SWITCH_READY"),
    run("session mark --department dev --step created --thread-id dev-2 --evidence 已建", "^SESSION_OK"),
    run("session register --department dev --thread-id dev-2", "^SESSION_OK"),
    run("session finish-switch --department dev --evidence 'host=app thread_id=dev-1 archived=true'", "_DONE"),
    run("session takeover --department dev --thread-id dev-3 --evidence 会话丢了", "^SESSION_TAKEOVER_OK"),
    // This marks the department as a merge would in which something lost.
    shell(
        r#"sed 's/"taken_over"/"merged"/' docs/collaboration/会话启动状态.json > s && mv s docs/collaboration/会话启动状态.json"#,
    ),
    run("session ack-merge --department dev {lead}", "^SESSION_MERGE_SEEN"),
    run("session pending-archives", "dev-2"),
    run("session record-archive --evidence 'host=app thread_id=dev-2 archived=true'", "^SESSION_ARCHIVED"),
    run("session retire --department dev --evidence 'host=app thread_id=dev-3 archived=true' {lead}", "_RETIRED"),
    run("session rebuild-registry", "^SESSION_REGISTRY_OK"),
];

const BY_A_HOST: &[Step] = &[
    run("session launch --department dev --host codex", "^SESSION_LAUNCHED"),
    Step { is_timed: true, ..AUTO },
    ENQUEUE.untimed(),
    run("session notify --department dev {id}", "^SESSION_NOTIFIED.*answered"),
    run("session shift --department dev --evidence 换班 --waive-handover 同意", "SESSION_SWITCH_DONE"),
    given("session takeover --department dev --thread-id dev-4 --evidence 又丢了", "^SESSION_TAKEOVER_OK"),
    run("session archive --department dev", "^SESSION_ARCHIVED"),
    run("run --host codex --department test --until-idle --port 0", "RUN_IDLE").variant("with nothing to do"),
];

const TEAM: &[Step] = &[
    run("roles", "^lead"),
    run("scaffold . --add-roles spare --custom-role spare:备用部:execution:备用", "added=spare").variant("--add-roles"),
    run("scaffold . --deactivate-roles spare --deactivation-evidence 同意", "_OK").variant("--deactivate-roles"),
    run("scaffold . --upgrade-collaboration", "^UPGRADE_NOT_NEEDED").variant("with nothing to upgrade"),
    run("expert use {fixtures}/experts/changelog-editor --department dev --evidence 同意 {lead}", "^EXPERT_OK"),
    run("expert prompt --department dev", "<expert_specialization").variant("--department"),
    run("expert export ../team-{n}", "^EXPERT_EXPORTED"),
    run("setup --host claude", "^SETUP_OK"),
    run("setup --host claude --remove", "^SETUP_REMOVED").variant("--remove"),
];
