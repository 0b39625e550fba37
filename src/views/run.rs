//! What the user reads of a run, in the layer's language: its questions, its sessions and its costs.

use super::status::{ItemFlag, ItemKind, Tone, age};
use crate::model::run::costs::Spent;
use crate::model::run::items::{Limit, Question, RunItem, Shown, StandingGrant};
use crate::model::run::records::{Doing, Grant};
use crate::model::{Lang, text};

/// The hosts' names for the two kinds of tool that are asked about most. They only choose the wording.
const SHELL_TOOLS: [&str; 5] = ["Bash", "bash", "commandExecution", "execute", "run_shell_command"];

/// One question of a run. Only `exact` and `claim` hold an agent's or a host's words.
#[derive(Debug)]
pub struct Wording {
    pub kind: ItemKind,
    /// What is wanted of the user, in two or three words.
    pub wanted: &'static str,
    pub title: String,
    /// The command that is to be allowed, or the host's words for a failure.
    pub exact: String,
    /// What follows from the answer, or what to do before it.
    pub advice: String,
    /// What the agent says about its request.
    pub claim: String,
}

impl Wording {
    pub fn of(item: &RunItem, lang: Lang) -> Self {
        let plain = |kind, wanted, title, advice: &str| Self {
            kind,
            wanted,
            title,
            exact: String::new(),
            advice: advice.to_owned(),
            claim: String::new(),
        };
        match &item.question {
            Question::Permission { grant, detail, shown } => {
                let tool = &grant.tool;
                let title = match tool.as_str() {
                    name if SHELL_TOOLS.contains(&name) => {
                        lang.pick("想运行一条命令", "Wants to run a command").to_owned()
                    }
                    _ if grant.is_edit() => lang.pick("想修改文件", "Wants to change files").to_owned(),
                    _ => lang.pick(format!("想使用 {tool}"), format!("Wants to use {tool}")),
                };
                let wanted = lang.pick("请求许可", "allow or refuse");
                let wording = plain(ItemKind::Permission, wanted, title, permission_advice(grant, *shown, lang));
                Self { exact: visible(&grant.command), claim: visible(detail), ..wording }
            }
            Question::Limit { limit } => {
                let (title, advice) = limit_words(limit, lang);
                let exact = match limit {
                    Limit::Failures { message } | Limit::MissingFiles { message } => visible(message),
                    _ => String::new(),
                };
                Self { exact, ..plain(ItemKind::Limit, lang.pick("已暂停", "stopped"), title, advice) }
            }
            Question::Shift { percent, compactions } => {
                let title = match percent {
                    Some(percent) if *compactions == 0 => lang.pick(
                        format!("会话的上下文已用 {percent}%"),
                        format!("Its session's context is {percent}% full"),
                    ),
                    _ => lang.pick(
                        format!("会话已被压缩 {compactions} 次"),
                        format!("Its session has been compacted {}", count(u64::from(*compactions), "time")),
                    ),
                };
                let advice = lang.pick(
                    "换班时，它先更新交接班文档，再由新会话接手。在你答复之前，它照常工作。",
                    "In a shift change it updates its handover, and a fresh session takes over. Until you answer, it keeps working.",
                );
                plain(ItemKind::Shift, lang.pick("是否换班", "change the shift?"), title, advice)
            }
            Question::Login { host, message } => {
                let host = host.title();
                let title = lang.pick(format!("{host} 登录失败"), format!("{host} is not signed in"));
                let advice = lang.pick(
                    "请先在你自己的终端里登录它，再让它继续。",
                    "Sign in to it in your own terminal, and then let it go on.",
                );
                Self {
                    exact: visible(message),
                    ..plain(ItemKind::Login, lang.pick("请登录", "sign in"), title, advice)
                }
            }
        }
    }
}

/// No character may hide a part of what the user is to allow.
pub fn visible(words: &str) -> String {
    text::in_plain_order(&text::printable(words)).into_owned()
}

fn permission_advice(grant: &Grant, shown: Shown, lang: Lang) -> &'static str {
    match shown {
        Shown::InPart => lang
            .pick("命令太长，无法完整显示，所以只能拒绝。", "It is too long to show whole, so it can only be refused."),
        Shown::WithoutCredentials => {
            lang.pick("命令里有凭据，这里显示为 REDACTED。", "It holds a credential, which is shown as REDACTED.")
        }
        Shown::Exactly if grant.command.is_empty() => {
            lang.pick("宿主没有说明它要做什么。", "The host did not say what it would do with it.")
        }
        Shown::Exactly if grant.is_edit() => lang.pick(
            "“总是允许”会让这个部门今后可以任意修改这些文件。",
            "“Always allow” lets this department change these files in any way from now on.",
        ),
        Shown::Exactly => lang.pick(
            "“总是允许”只对这个部门的这一条命令有效。",
            "“Always allow” covers exactly this, for this department alone.",
        ),
    }
}

fn limit_words(limit: &Limit, lang: Lang) -> (String, &'static str) {
    let again = lang.pick("继续会再给它同样多的额度。", "Going on gives it as much again.");
    let retry = lang.pick("继续会再试一次。", "Going on tries again.");
    let (zh, en, advice) = match limit {
        Limit::NoProgress { turns } => (
            format!("连续 {turns} 个回合没有改动任何记录或文件"),
            format!("{} in a row changed no record and no file", count((*turns).into(), "turn")),
            again,
        ),
        Limit::FailedAudits { audits } => (
            format!("这项任务已有 {audits} 次审核不通过"),
            format!("This task has failed {}", count((*audits).into(), "audit")),
            again,
        ),
        Limit::TaskTurns { turns } => (
            format!("这项任务已用了 {turns} 个回合"),
            format!("This task has taken {}", count((*turns).into(), "turn")),
            again,
        ),
        Limit::RunTurns { turns } => (
            format!("本次运行已用了 {turns} 个回合"),
            format!("The run has taken {}", count((*turns).into(), "turn")),
            again,
        ),
        Limit::Silence { seconds } => {
            let time = span(i64::try_from(*seconds).unwrap_or(i64::MAX), lang);
            (
                format!("会话 {time}没有动静，回合已结束"),
                format!("Its session was silent for {time}, so its turn was ended"),
                retry,
            )
        }
        Limit::Budget { spent_usd, budget_usd } => {
            let [spent, budget] = [*spent_usd, *budget_usd].map(dollars);
            (format!("已花费 {spent}，预算是 {budget}"), format!("{spent} is spent, of a budget of {budget}"), again)
        }
        Limit::Tokens { spent, budget } => (
            format!("已用 {spent} 个 token，预算是 {budget} 个"),
            format!("{spent} tokens are spent, of a budget of {budget}"),
            again,
        ),
        Limit::Unmeasured { host } => (
            format!("{} 没有报告用量，预算无法执行", host.title()),
            format!("{} did not say what a turn used, so the budget cannot be kept", host.title()),
            lang.pick(
                "继续后，这样的回合不计入预算。",
                "If it goes on, such a turn does not count against the budget.",
            ),
        ),
        Limit::LostSession { host } => (
            format!("{} 里已经没有它的会话", host.title()),
            format!("{} no longer has its session", host.title()),
            lang.pick(
                "继续会新建一个会话，由它按交接班文档接手。",
                "Going on starts a fresh one, which takes over from the handover.",
            ),
        ),
        Limit::MissingFiles { .. } => (
            "要审核的文件不在这台机器上".to_owned(),
            "The files that it is to audit are not on this machine".to_owned(),
            lang.pick("文件一到，它会自己继续。", "It goes on by itself once they are here."),
        ),
        Limit::Failures { .. } => {
            ("会话无法启动，或一再失败".to_owned(), "Its session cannot start, or keeps failing".to_owned(), retry)
        }
    };
    (lang.pick(zh, en), advice)
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn span(seconds: i64, lang: Lang) -> String {
    if seconds < 60 { format!("{}{}", seconds.max(0), lang.pick(" 秒", "s")) } else { age(lang, seconds) }
}

/// An item on one line.
pub fn item_line(item: &RunItem, lang: Lang) -> String {
    let Wording { title, exact, .. } = Wording::of(item, lang);
    if exact.is_empty() { title } else { format!("{title}{}{}", lang.pick("：", ": "), text::one_line(&exact)) }
}

/// All that an item puts before the user.
pub fn item_text(item: &RunItem, lang: Lang) -> String {
    let Wording { title, exact, advice, claim, .. } = Wording::of(item, lang);
    let task = item.task.map(|id| id.to_string()).filter(|id| *id != item.department).unwrap_or_default();
    let heading: Vec<&str> = [&*item.department, &task, &title].into_iter().filter(|it| !it.is_empty()).collect();
    let claim = if claim.is_empty() { claim } else { format!("{}{claim}", lang.pick("它的说法：", "It says: ")) };
    let mut lines =
        vec![heading.join(" · "), exact.lines().map(|line| format!("    {line}\n")).collect(), advice, claim];
    lines.retain(|line| !line.is_empty());
    Vec::from_iter(lines.iter().map(|line| line.trim_end_matches('\n'))).join("\n")
}

pub fn grant_text(it: &StandingGrant) -> String {
    format!("{} · {}\n{}", it.department, it.grant.tool, visible(&it.grant.command))
}

/// `left` is how many seconds a sleep or a pause still lasts.
pub fn doing(doing: Doing, left: Option<i64>, lang: Lang) -> ItemFlag {
    let (tone, zh, en) = match doing {
        Doing::Idle => (Tone::Plain, "空闲", "idle"),
        Doing::Starting => (Tone::Good, "正在启动", "starting"),
        Doing::Working => (Tone::Good, "回合进行中", "in a turn"),
        Doing::WaitingForUser => (Tone::Warning, "等你许可", "waits for your permission"),
        Doing::Sleeping => (Tone::Warning, "被限流", "rate-limited"),
        Doing::Retrying => (Tone::Warning, "失败，将重试", "failed, will try again"),
        Doing::OpenElsewhere => (Tone::Plain, "已在窗口中打开", "open in a window"),
        Doing::ChangingShift => (Tone::Good, "换班中", "changing shift"),
        Doing::Offline => (Tone::Warning, "等待连上远端", "waits for the remote"),
        Doing::Stopped => (Tone::Bad, "已暂停，等你答复", "stopped until you answer"),
    };
    let left =
        left.map(|left| span(left, lang)).map(|left| lang.pick(format!("（还有 {left}）"), format!(" ({left} left)")));
    tone.flag(format!("{}{}", lang.pick(zh, en), left.unwrap_or_default()))
}

/// An amount that is not zero never reads as zero.
fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.01 { format!("${:.4}", amount.max(0.0001)) } else { format!("${amount:.2}") }
}

fn short_number(number: u64) -> String {
    match number {
        ..10_000 => number.to_string(),
        10_000..1_000_000 => format!("{}k", number / 1000),
        _ => format!("{}.{}M", number / 1_000_000, number % 1_000_000 / 100_000),
    }
}

/// The cost, the tokens and the turns. A sum that leaves out some turns is a least amount, and says so.
pub fn spent(spent: &Spent, lang: Lang) -> [String; 3] {
    let at_least = |sum: String, left_out: u64| match left_out {
        0 => sum,
        _ => lang.pick(format!("至少 {sum}"), format!("at least {sum}")),
    };
    let cost = spent.cost_usd.map(|cost| at_least(dollars(cost), spent.turns_without_cost));
    let tokens = spent.tokens.map(|sum| format!("{} {}", short_number(sum), lang.pick("token", "tokens")));
    let tokens = tokens.map(|tokens| at_least(tokens, spent.turns_without_tokens));
    [
        cost.unwrap_or_else(|| lang.pick("费用未知", "cost unknown").to_owned()),
        tokens.unwrap_or_else(|| lang.pick("token 数未知", "tokens unknown").to_owned()),
        lang.pick(format!("{} 个回合", spent.turns), count(spent.turns, "turn")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_or_tiny_cost_never_reads_as_zero() {
        let unknown = Spent { turns: 1, turns_without_cost: 1, turns_without_tokens: 1, ..Spent::default() };
        assert_eq!(spent(&unknown, Lang::En), ["cost unknown", "tokens unknown", "1 turn"]);
        let partly = Spent { turns: 2, cost_usd: Some(0.000_01), tokens: Some(1_250_000), ..unknown };
        assert_eq!(spent(&partly, Lang::En), ["at least $0.0001", "at least 1.2M tokens", "2 turns"]);
    }
}
