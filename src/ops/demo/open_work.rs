//! What the demo's team leaves open, so that the first look at the board has something to answer.

use super::Demo;
use super::story::{LEAD, checked};
use crate::ops::prelude::*;

pub fn tell(demo: &mut Demo) -> Result<()> {
    let lang = demo.lang;
    demo.say(
        "还有三件事等用户：一个待试的成果、一个问题、一项待同意的任务。",
        "Three things are left for the user: a result to try, a question, and a go-ahead.",
    );
    let brief = lang.pick(
        "--title 橱窗招牌 --details 写一块吸引路人的招牌 --acceptance-exit 隔街也能读 --failure-path 字太多",
        "--title 'Window sign' --details 'Write a sign that draws people in' --acceptance-exit 'It reads from across the street' --failure-path 'Too many words'",
    );
    let sign = enqueue_and_claim(demo, brief)?;
    demo.write("sign.md", lang.pick("# 七点出炉\n", "# Warm bread from seven\n"))?;
    demo.run(&format!("task complete {sign} --artifact sign.md {}", checked(demo)))?;
    let request = lang.pick("读一读招牌。你会因为它进店吗？", "'Read the sign. Would it bring you in?'");
    demo.run(&format!("task trial {sign} {LEAD} --evidence {request}"))?;

    let brief = lang.pick(
        "--title 周末特价 --details 选一款周末特价面包 --acceptance-exit 价目表上有特价 --failure-path 低于成本",
        "--title 'Weekend offer' --details 'Put one bread on offer' --acceptance-exit 'The list shows it' --failure-path 'It sells below cost'",
    );
    let offer = enqueue_and_claim(demo, brief)?;
    let question = lang.pick(
        "--reason 周末哪款面包打八折？ --option 黑麦面包 --option 法棍 --option 每周轮换",
        "--reason 'Which bread should be 20% off at weekends?' --option Rye --option Baguette --option 'Take turns'",
    );
    demo.run(&format!("task wait {offer} --for user {question}"))?;

    let brief = lang.pick(
        "--title 印传单 --details 把招牌和特价印成传单 --acceptance-exit 传单送到店里 --failure-path 价格印错 --confirmation '印 500 份要花 300 元。'",
        "--title 'Print flyers' --details 'Put the sign and the offer on a flyer' --acceptance-exit 'They are in the shop' --failure-path 'A wrong price' --confirmation 'Printing 500 costs 40 euros.'",
    );
    let gates = format!("--after {sign} --after {offer} --authorization-state user_required");
    demo.run(&format!("task enqueue {LEAD} --department do {brief} {gates}")).map(drop)
}

fn enqueue_and_claim(demo: &mut Demo, brief: &str) -> Result<String> {
    let task = demo.run(&format!("task enqueue {LEAD} --department do {brief}"))?.remove(1);
    demo.run(&format!("task claim {task} --claimed-by do/do-2"))?;
    Ok(task)
}
