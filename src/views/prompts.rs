//! What `run` tells a session. It names tasks by id and status, and passes on none of their text.

use super::attention::{command, first_command, status, subject, temporary_command};
use crate::model::attention::{Attention, NextStep};
use crate::model::handover::Flaw;
use crate::model::task::Tasks;
use crate::model::{Lang, TaskId};

/// How many matters one prompt names.
const NAMED: usize = 5;

pub fn work(department: &str, matters: &[&Attention], lang: Lang) -> String {
    if matters.is_empty() {
        return lang.pick(
            format!("agent-team: 你接任{department}。眼下没有工作：读完下面的材料，用一句话确认，然后停下。"),
            format!("agent-team: you are taking over {department}. There is no work now: read what follows, confirm it in one sentence, and stop."),
        );
    }
    let mut lines =
        vec![lang.pick(format!("agent-team: {department}有工作。"), format!("agent-team: work for {department}."))];
    lines.extend(matters.iter().take(NAMED).map(|it| format!("{}: {}", headline(it, lang), first_command(it))));
    if matters.len() > NAMED {
        let more = matters.len() - NAMED;
        lines.push(lang.pick(format!("另有 {more} 项，见收件箱"), format!("and {more} more in your inbox")));
    }
    lines.join("\n")
}

pub fn headline(matter: &Attention, lang: Lang) -> String {
    format!("{} {}", subject(matter).0, status(matter, lang))
}

/// For the session of an outsourced task. It cannot deliver, since that records the user's acceptance.
pub fn outsourced_work(id: TaskId, matter: &Attention, tasks: &Tasks, lang: Lang) -> String {
    match matter.steps.first() {
        Some(step @ NextStep::Do(..)) => {
            let command = command(step, tasks);
            lang.pick(format!("agent-team: {id} 可以继续：{command}"), format!("agent-team: {id} can go on: {command}"))
        }
        _ => lang.pick(
            format!(
                "agent-team: 你是 {id} 的临时执行者，会话已代为登记。按规则工作并提交，然后用 \
                 agent-team temporary candidate {id} 请用户验收。用户的意见见 task_show。"
            ),
            format!(
                "agent-team: you are the temporary executor of {id}, and your session is on record. Do the work by your \
                 rules and commit it. Then offer it to the user: agent-team temporary candidate {id}. task_show has \
                 anything that they have said."
            ),
        ),
    }
}

pub fn hand_over(path: &str, flaws: &[Flaw], lang: Lang) -> String {
    let order = lang.pick(
        format!("agent-team: 即将换班，新会话将接替你。把它需要知道的写进 {path}，不要做别的，然后停下。"),
        format!(
            "agent-team: a shift change is due, and a fresh session will take over from you. Write what it needs to know \
             in {path}, do nothing else, and stop."
        ),
    );
    flaws.iter().fold(order, |text, flaw| format!("{text}\n- {}", flaw.describe(lang)))
}

/// How to work with no user in the conversation.
pub fn advice(outsourced: Option<TaskId>, lang: Lang) -> String {
    let ask = match outsourced {
        Some(id) => temporary_command(id, "pause --state waiting_input --reason QUESTION"),
        None => lang.pick("task_wait 或 ask", "task_wait or ask").to_owned(),
    };
    lang.pick(
        format!(
            "本会话无人值守，用户看不到这段对话。请用 MCP 服务器 agent-team 的工具(如用 task_show 代替 agent-team task show)；\
             命令和改文件可能要等用户批准。任务带检查时，先在 shell 里运行 agent-team task check。\
             你不能代用户记录同意、答复或验收；要问用户，用 {ask}。\
             不要等待、轮询或唤醒别的会话：没事可做就结束本轮，有新消息时会再叫你。"
        ),
        format!(
            "You run unattended, and no user reads this conversation. Use the tools of the MCP server agent-team, such as \
             task_show for agent-team task show; a command or an edit may have to wait for the user's permission. If a \
             task has checks, run agent-team task check in the shell before you complete it. You cannot record the user's \
             consent, answer or acceptance: ask them with {ask}. Do not watch, poll or wake another session. End your \
             turn when nothing is left to do, and you will be told of any news."
        ),
    )
}

pub fn onboarding(text: &str, lang: Lang) -> String {
    let opening = lang.pick(
        "你的上岗材料如下，不必再运行 onboard，登记也已代办。",
        "Your onboarding follows, so you need not run onboard. You are registered already.",
    );
    format!("{opening}\n{text}")
}
