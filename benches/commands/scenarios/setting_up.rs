//! Making and upgrading a layer, and the commands that read none.

use super::Scenario;
use crate::step::{RESTORE, Step, run, shell};

pub const UPGRADE: Scenario = &[&[
    run("scaffold . --upgrade-collaboration --dry-run", "^UPGRADE_DRY_RUN")
        .variant("--upgrade-collaboration --dry-run"),
    run("scaffold . --upgrade-collaboration", "^UPGRADE_OK").variant("--upgrade-collaboration"),
    RESTORE,
]];

pub const WITHOUT_A_LAYER: Scenario = &[STARTING, EXPERTS];

const STARTING: &[Step] = &[
    shell(
        "for name in plain staffed; do mkdir $name-{n}; cp -R docs $name-{n}; done; mkdir minimal-{n} new-project-{n}",
    ),
    run("init -C new-project-{n} --yes --goal 记清每月的家庭账目 --host claude", "^INIT_OK"),
    run("scaffold plain-{n} --session-mode manual --foundation-file docs/spec.md", "^SCAFFOLD_OK"),
    run(
        "scaffold minimal-{n} --session-mode manual --create-minimal-foundation --allow-without-foundation \
         --foundation-goal 记清每月的家庭账目 \
         --foundation-deliverable 一个能导出的记账本 --foundation-audience 不懂会计的家庭用户 \
         --foundation-acceptance 表格软件能打开导出的文件 --foundation-resources 三本手工账和一台电脑 \
         --foundation-risks 金额算错，所以逐笔核对",
        "^SCAFFOLD_OK",
    )
    .variant("--create-minimal-foundation"),
    run(
        "scaffold staffed-{n} --session-mode manual --foundation-file docs/spec.md --from-expert team-7",
        "^SCAFFOLD_OK",
    )
    .variant("--from-expert"),
    run("demo demo-{n}", "TASK_ACK"),
    run("completions bash", "complete -F"),
    run("man", ".TH agent-team"),
];

const EXPERTS: &[Step] = &[
    run("expert list", r"^EXPERT_LIST \| 400\n"),
    run("expert recommend 'check the budgets of our menus 帮我核对菜单的预算'", r"^EXPERT_MATCHES \| [1-9]"),
    run("expert show team-7", r"^EXPERT \| team-7"),
    run("expert new new-{n} --type team", "^EXPERT_NEW"),
    run("expert validate ./large", "^EXPERT_VALID").variant("team of 22"),
    run("expert audit ./large", "^EXPERT_AUDIT").variant("team of 22"),
    run("expert prompt ./large", "<expert_specialization").variant("team of 22"),
    run("expert avatars ./large", "^EXPERT_AVATARS").variant("team of 22"),
    run("expert pack ./large --output large-{n}.zip", "^EXPERT_PACKED").variant("team of 22"),
    run("expert install ./large", "^EXPERT_INSTALLED").variant("team of 22"),
    shell("echo {n} >>large/agents/member-1.md"),
    run("expert update large", "^EXPERT_UPDATED").variant("team of 22"),
    run("expert remove large", "^EXPERT_REMOVED").variant("team of 22"),
];
