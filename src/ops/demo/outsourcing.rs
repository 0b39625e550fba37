//! The demo's outsourcing: the bakery's opening hours, written by an outside session.

use super::Demo;
use super::story::{LEAD, checked};
use crate::git;
use crate::ops::prelude::*;

/// The demo's commits are not the user's, so the user's name, hooks and signing key stay out of them.
const SETTINGS: [(&str, &str); 4] = [
    ("user.name", "agent-team demo"),
    ("user.email", "demo@example.invalid"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", ".git/hooks"),
];

pub fn tell(demo: &mut Demo) -> Result<()> {
    if which::which("git").is_err() {
        demo.say(
            "外包需要 git，而这里没有安装，所以跳过。",
            "Outsourcing needs git, which is not installed, so it is skipped.",
        );
        return Ok(());
    }
    let task = deliver(demo)?;
    test(demo, &task)?;
    demo.say(
        "只有测试过的那棵树进入主分支；之后吸收知识、清理、归档会话。",
        "Only the tested tree enters the main branch. Then its knowledge is kept, and its workspace and session go.",
    );
    let evidence = demo.lang.pick("已记入日志", "'In the log'");
    demo.run(&format!("temporary promote {task}"))?;
    let scopes = "preflight,parent-department,project-global,final";
    demo.run(&format!("temporary absorb {task} --scope {scopes} --evidence {evidence}"))?;
    demo.run(&format!("temporary cleanup {task} --evidence {evidence}"))?;
    let receipt = "'user_confirmation=demo thread_id=temp-1 archived=true'";
    demo.run(&format!("temporary session-mark --state archived --evidence {receipt}")).map(drop)
}

fn deliver(demo: &mut Demo) -> Result<String> {
    let lang = demo.lang;
    demo.say(
        "用户要求把一个任务外包：外部会话在自己的 git 工作区里做。",
        "The user wants one task outsourced: an outside session does it in a git worktree of its own.",
    );
    run_git(demo, "-c init.defaultBranch=main init -q --template=")?;
    let mut config = git2::Config::open(&demo.root.join(".git/config"))?;
    SETTINGS.iter().try_for_each(|(key, value)| config.set_str(key, value))?;
    run_git(demo, "add -A")?;
    run_git(demo, "commit -qm 'Start the bakery'")?;
    let brief = lang.pick(
        "--title 营业时间 --details 写出每天的营业时间 --acceptance-exit 七天都有 --failure-path 漏了休息日",
        "--title 'Opening hours' --details 'List the hours' --acceptance-exit 'All seven days' --failure-path 'A closed day'",
    );
    let said = lang.pick("用户要求外包", "'The user asked for it'");
    let asked = format!("--authorization-state user_confirmed --authorization-evidence {said}");
    let task = demo.run(&format!("task enqueue {LEAD} --department do {brief} {asked}"))?.remove(1);
    let scan = lang.pick("没有监视程序", "'No watcher runs'");
    let made =
        demo.run(&format!("temporary provision {task} --write-path hours.md --scan-boundary-evidence {scan}"))?;
    let workspace = &made[2];
    let digest = value(&made[3]);
    let read = lang.pick("已通读", "'Read it through'");
    demo.run(&format!(
        "temporary session-mark {task} --state active --thread-id temp-1 --rule-digest {digest} --evidence {read}"
    ))?;
    let hours = lang.pick("周二至周日 7–18 点，周一休息\n", "Tue–Sun 7–18, closed Mon\n");
    demo.write(&format!("{workspace}/hours.md"), hours)?;
    run_git(demo, &format!("-C {workspace} add hours.md"))?;
    run_git(demo, &format!("-C {workspace} commit -qm 'Add the opening hours'"))?;
    demo.run(&format!("temporary candidate {task}"))?;
    let accepted = lang.pick("用户满意", "'Looks right'");
    demo.run(&format!("temporary accept {task} --state confirmed --evidence {accepted}"))?;
    demo.run(&format!("temporary submit {task} --evidence {read}"))?;
    Ok(task)
}

fn test(demo: &mut Demo, task: &str) -> Result<()> {
    demo.say(
        "统筹接收交付，检验部测试那个确切的提交。",
        "The lead acknowledges it, and the auditor tests that exact commit.",
    );
    demo.run(&format!("temporary acknowledge {task} {LEAD}"))?;
    let plan = demo.run(&format!("temporary integrate {task} {LEAD}"))?;
    let audit = value(&plan[4]);
    let report = value(&plan[5]);
    demo.run(&format!("task claim {audit} --claimed-by review/review-1"))?;
    let template = disk::read_text(&demo.root.join(report), disk::RECORD_LIMIT)?.unwrap_or_default();
    let finding = demo.lang.pick("七天都有", "All seven days are there");
    let settled = template.replace("status: pending", "status: final").replace("decision: pending", "decision: pass");
    demo.write(report, &format!("{}\n{finding}\n", settled.replace("TODO", finding)))?;
    demo.run(&format!("task complete {audit} --report {report} --artifact {report} {}", checked(demo)))?;
    demo.run(&format!("task ack {audit} {LEAD}"))?;
    demo.run(&format!("temporary record-integration-test {task}")).map(drop)
}

/// The value of a receipt's `key:value` field.
fn value(field: &str) -> &str {
    field.split_once(':').map_or(field, |(_, value)| value)
}

fn run_git(demo: &mut Demo, arguments: &str) -> Result<()> {
    demo.step(git::command(&demo.root, &[]), "git", arguments).map(drop)
}
