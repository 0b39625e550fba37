//! What the demo's team does: a bakery's price list, from the first task to a shift change.

use super::Demo;
use crate::model::role::Role;
use crate::ops::prelude::*;

pub(super) const LEAD: &str = "--actor lead/lead-1";

pub fn tell(demo: &mut Demo) -> Result<()> {
    form_the_team(demo)?;
    let task = make_and_review(demo)?;
    learn(demo, &task)?;
    change_shift(demo)?;
    super::outsourcing::tell(demo)?;
    super::open_work::tell(demo)?;
    demo.say("用户随时可以看全局。", "The user can see where things stand at any time.");
    demo.run("status").map(drop)
}

fn form_the_team(demo: &mut Demo) -> Result<()> {
    let lang = demo.lang;
    let spec = lang.pick(
        "# 目标\n\n为面包店做一份价目表。每样面包都要有价格。\n",
        "# Goal\n\nA price list for a bakery. Every bread has a price.\n",
    );
    demo.write("docs/spec.md", spec)?;
    demo.say("建立三个部门，并登记各自的会话。", "Form a team of three departments, and record each one's session.");
    demo.run(&format!(
        "scaffold . --roles lead,do,review --session-mode manual --foundation-file docs/spec.md --language {lang}"
    ))?;
    for role in ["lead", "do", "review"] {
        demo.run(&format!("session register --department {role} --thread-id {role}-1"))?;
    }
    Ok(())
}

fn make_and_review(demo: &mut Demo) -> Result<String> {
    let lang = demo.lang;
    demo.say("统筹派出一个任务，以及对它的独立检验。", "The lead dispatches a task, and an independent audit of it.");
    let brief = lang.pick(
        "--title 价目表 --details 列出所有面包 --acceptance-exit 每样都有价格 --failure-path 漏了价格",
        "--title 'Price list' --details 'List every bread' --acceptance-exit 'Each has a price' --failure-path 'A price is missing'",
    );
    let task = demo.run(&format!("task enqueue {LEAD} --department do {brief}"))?.remove(1);
    let brief = lang.pick(
        "--title 检验价目表 --details 逐行核对 --acceptance-exit 有结论 --failure-path 漏了价格",
        "--title 'Check the list' --details 'Read each line' --acceptance-exit 'A verdict' --failure-path 'A price is missing'",
    );
    let audit = demo.run(&format!("task enqueue {LEAD} --department review --reviews {task} {brief}"))?.remove(1);

    demo.say(
        "执行部做完交出；检验部发现漏了一个价格。",
        "The work is handed in, and the auditor finds a price missing.",
    );
    deliver(demo, &task, lang.pick("- 黑麦面包 28\n- 法棍\n", "- Rye 4.00\n- Baguette\n"))?;
    review(demo, &audit, &task, "fail", lang.pick("法棍没有价格", "The baguette has no price"))?;

    demo.say(
        "统筹把同一个任务退回返工，而不是另开新任务。",
        "The lead sends the same task back instead of making a new one.",
    );
    let reason = lang.pick("补上法棍的价格", "'Add the baguette price'");
    demo.run(&format!("task rework {task} {LEAD} --reason {reason}"))?;
    demo.run(&format!("task rework {audit} {LEAD} --reason {}", lang.pick("再查第二轮", "'Check round 2'")))?;
    deliver(demo, &task, lang.pick("- 黑麦面包 28\n- 法棍 16\n", "- Rye 4.00\n- Baguette 2.50\n"))?;
    review(demo, &audit, &task, "pass", lang.pick("每样都有价格", "Every bread has a price"))?;
    demo.run(&format!("task ack {task} {audit} {LEAD}"))?;
    Ok(task)
}

pub(super) fn checked(demo: &Demo) -> &'static str {
    demo.lang.pick(
        "--verified 逐行读过 --unverified 无 --mistake-check 无命中",
        "--verified 'Read it through' --unverified none --mistake-check clear",
    )
}

fn deliver(demo: &mut Demo, task: &str, prices: &str) -> Result<()> {
    demo.run("task next --department do --claim --claimed-by do/do-1")?;
    demo.write("prices.md", prices)?;
    demo.run(&format!("task complete {task} --artifact prices.md {}", checked(demo))).map(drop)
}

fn review(demo: &mut Demo, audit: &str, task: &str, decision: &str, finding: &str) -> Result<()> {
    demo.run(&format!("task claim {audit} --claimed-by review/review-1"))?;
    let names = demo.lang.names();
    let department = department(demo, "review");
    let report = in_project(&format!("{}/{decision}.md", names.of(department, names.reports)));
    let date = crate::clock::Moment::now(None)?.date();
    let text = format!(
        "---\ntype: audit_report\ndepartment: {department}\ntarget: {task}\nstatus: final\ndate: {date}\n\
         related_task: {audit}\ndecision: {decision}\ntags: []\nsummary: {finding}\n---\n\nprices.md: {finding}\n"
    );
    demo.write(&report, &text)?;
    demo.run(&format!("task complete {audit} --report {report} --artifact {report} {}", checked(demo))).map(drop)
}

fn learn(demo: &mut Demo, task: &str) -> Result<()> {
    let lang = demo.lang;
    demo.say("改变项目走向的事实记入周日志。", "A fact that changes the project's course goes in the week's log.");
    let fact =
        lang.pick("--fact 价目表完成 --result 可以印刷", "--fact 'The price list is done' --result 'Ready to print'");
    demo.run(&format!(
        "log append --department lead --type MILESTONE --initiator agent --task-id {task} {fact} --pointer prices.md"
    ))
    .map(drop)
}

fn change_shift(demo: &mut Demo) -> Result<()> {
    let lang = demo.lang;
    demo.say(
        "换班：新会话登记之后，旧会话才归档。",
        "A shift change: the old session is archived only once the new one is registered.",
    );
    let handover = lang.pick(
        "# 交接班文档\n\n## 已定、不再回退的决策\n\n- 价格含税。\n",
        "# Handover\n\n## Settled decisions\n\n- Prices include tax.\n",
    );
    demo.write(&in_project(&lang.names().of(department(demo, "do"), lang.names().handover)), handover)?;
    let reason = lang.pick("用户要求换班", "'The user asked for a fresh session'");
    demo.run(&format!("session begin-switch --department do --reason {reason}"))?;
    demo.run("session register --department do --thread-id do-2")?;
    demo.run("session finish-switch --department do --evidence 'user_confirmation=demo thread_id=do-1 archived=true'")
        .map(drop)
}

fn department(demo: &Demo, role: &str) -> &'static str {
    Role::find(role).expect("the demo uses built-in roles").department(demo.lang)
}
