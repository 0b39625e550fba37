//! What the user reads about their own acts, in the layer's language.

use crate::error::{Code, Error, PROGRAM};
use crate::model::rules::LayerState;
use crate::model::task::{Ask, Authorization, Task, TrialState, no_confirmation};
use crate::model::user::{Act, ActFault, Item, Offer};
use crate::model::{Lang, credentials, text};

/// What has been recorded, and what follows from it.
pub fn recorded(act: Act, lang: Lang) -> &'static str {
    match act {
        Act::Answer => lang.pick("已记下你的答复。", "Your answer is recorded."),
        Act::Approve => lang.pick("已记下：你同意了。", "Your approval is recorded."),
        Act::Refuse => lang.pick("已记下：你拒绝了。", "Your refusal is recorded."),
        Act::Accept => lang.pick("已记下：你认可这个成果。", "You have accepted the result."),
        Act::Reject => lang.pick("已记下：你不认可这个成果。", "You have rejected the result."),
        Act::Stop => {
            lang.pick("任务已叫停，已做的内容都还在。", "The task is stopped. Nothing that was made is removed.")
        }
        Act::Freeze => lang.pick("新工作已冻结，在办的可以做完。", "New work is frozen. Work in hand can be finished."),
        Act::Unfreeze => lang.pick("冻结已解除。", "The freeze is lifted."),
        Act::Archive => lang.pick("已记下：会话已归档。", "The session is recorded as archived."),
        Act::Tell => lang.pick(
            "请求已交给统筹，答复会出现在“你的请求”里。",
            "The lead has your request. Its answer will be under “Your requests”.",
        ),
        Act::AllowOnce => lang.pick("已允许这一次。", "It is allowed this once."),
        Act::AllowAlways => lang.pick(
            "今后总是允许。可以在看板上收回，或见 agent-team status --section allowed",
            "It is allowed from now on. Take that back on the board, or see agent-team status --section allowed",
        ),
        Act::GoOn => lang.pick("已记下：可以继续。", "It may go on."),
        Act::ChangeShift => lang.pick("已记下：换班。", "The shift will be changed."),
        Act::Revoke => lang.pick("已收回，下次会再问你。", "It is taken back. You will be asked next time."),
    }
}

/// A wording for a terminal. The agents' words are set off, so that none can pose as one of our commands.
pub fn set_off(wording: &str) -> String {
    Vec::from_iter(text::printable(wording).lines().map(|line| format!("  > {line}"))).join("\n")
}

/// The answer that `--yes` or `--no` gives to a question, with any comment.
pub fn yes_or_no(is_yes: bool, comment: &str, lang: Lang) -> String {
    let word = if is_yes { lang.pick("是", "yes") } else { lang.pick("否", "no") };
    if comment.trim().is_empty() {
        word.to_owned()
    } else {
        format!("{word}{}{}", lang.pick("：", ": "), comment.trim())
    }
}

/// For a department that hears of its work only from the user.
pub fn pass_on(department: &str, has_session: bool, message: &str, lang: Lang) -> String {
    if has_session {
        return lang.pick(format!("请告诉{department}：{message}"), format!("Tell {department}: {message}"));
    }
    lang.pick(
        format!("{department}还没有会话。运行 agent-team run，或者为它打开一个会话，它就会看到。"),
        format!(
            "{department} has no session yet. It will see this once you start agent-team run, or open its session."
        ),
    )
}

/// What a task puts before the user for this act, as it reads now.
fn wording_of_act(task: &Task, act: Act, lang: Lang) -> String {
    let mut lines = vec![task.title.clone()];
    match act.ask() {
        Some(Ask::Question) if task.question_only => lines = vec![task.wording(Ask::Question)],
        Some(Ask::Question) => lines.push(task.wording(Ask::Question)),
        Some(Ask::Consent) => {
            lines.extend([task.details.clone(), task.acceptance_exit.clone()]);
            lines.extend(Some(task.confirmation.clone()).filter(|text| text != no_confirmation(lang)));
            if task.authorization_state == Authorization::UserRequired {
                lines.push(task.authorization_evidence.clone());
            }
        }
        Some(Ask::Trial) => {
            let requested = task.trial.as_ref().filter(|trial| trial.state == TrialState::Requested);
            lines.push(requested.map_or(&task.acceptance_exit, |trial| &trial.evidence).clone());
            let workspace = task.temporary_executor.iter().map(|executor| &executor.workspace.path);
            let to_open: Vec<_> = task.artifacts.iter().chain(&task.external_artifacts).chain(workspace).collect();
            if !to_open.is_empty() {
                lines.push(format!("{}{}", lang.pick("请打开：", "Open: "), text::list(to_open)));
            }
        }
        None => {
            let summary = task.summary();
            if summary.is_request {
                lines = vec![task.details.clone()];
            }
            lines.push(format!("[{}]", summary.label(lang)));
            lines.extend(task.resolution.iter().map(|closed| closed.reason.clone()));
        }
    }
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    lines.join("\n")
}

/// What an item puts before the user, for every ask that these acts answer. `record` is the item's, if it is a task.
pub fn wording(state: &LayerState, item: &Item, record: Option<&Task>, offers: &[Offer]) -> String {
    let lang = state.lang;
    let task = match (item, record) {
        (_, Some(task)) => task,
        (Item::Check(name), None) => return check_wording(state, name),
        (_, None) => return String::new(),
    };
    let mut acts: Vec<_> = offers.iter().map(|offer| offer.act).filter(|act| act.ask().is_some()).collect();
    acts.dedup_by_key(|act| act.ask());
    if acts.is_empty() {
        acts.push(Act::Stop);
    }
    acts.into_iter().map(|act| wording_of_act(task, act, lang)).collect::<Vec<_>>().join("\n\n")
}

fn check_wording(state: &LayerState, name: &str) -> String {
    let check = state.checks.approvable(name);
    check
        .map(|it| format!("{}{}\n{}", it.meaning(state.lang), state.lang.pick("：", ":"), it.wording))
        .unwrap_or_default()
}

/// It repeats what was approved, since a command in a terminal need not have shown that.
pub fn check_approved(state: &LayerState, name: &str) -> String {
    format!("{}{}", state.lang.pick("已批准，", "Approved: "), check_wording(state, name))
}

/// The command with which the user takes up an offer in their own terminal.
pub fn command(offer: &Offer) -> String {
    let item = text::shell_word(&offer.item.to_string()).into_owned();
    let shown = &offer.shown;
    let arguments = match offer.act {
        Act::Answer => format!("reply {item} TEXT --shown {shown}"),
        Act::Approve | Act::Accept | Act::AllowOnce | Act::GoOn | Act::ChangeShift => {
            format!("reply {item} --yes --shown {shown}")
        }
        Act::AllowAlways => format!("reply {item} --always --shown {shown}"),
        Act::Refuse | Act::Reject | Act::Revoke => format!("reply {item} --no --shown {shown}"),
        Act::Archive => format!("reply {item} --yes"),
        Act::Stop => format!("stop {item}"),
        Act::Freeze | Act::Unfreeze => offer.act.to_string(),
        Act::Tell => "tell TEXT".to_owned(),
    };
    format!("{PROGRAM} {arguments}")
}

/// `now` is the item's present wording, if it has one.
pub fn refusal(fault: &ActFault, item: Option<&Item>, now: &str, lang: Lang) -> Error {
    let now =
        if now.is_empty() { String::new() } else { format!("{}\n{now}", lang.pick("现在是：", " It is now:")) };
    let (code, zh, en) = match fault {
        ActFault::NotTheUser(session) => {
            let message = format!("only the user does this, in their own terminal, and this call comes from {session}");
            return Error::new(Code::WrongActor, message)
                .hint("leave it to the user. To pass on what they told you, take the step that this names: ")
                .and_command("task show TASK");
        }
        ActFault::UnknownAct(act) => {
            (Code::Usage, format!("没有“{act}”这种操作。"), format!("There is no act “{act}”."))
        }
        ActFault::UnknownItem(given) => (
            Code::NotFound,
            format!("没有任务或会话叫“{given}”，或者不止一个。请写出完整的编号。"),
            format!("“{given}” does not name exactly one task or session. Copy its whole id from agent-team status."),
        ),
        ActFault::NotOpen => (
            Code::WrongState,
            format!("没有记录：这一项现在不等这个答复。{now}"),
            format!("Nothing was recorded: this item does not wait for that now.{now}"),
        ),
        ActFault::Changed => (
            Code::Conflict,
            format!("没有记录：这一项有过改动，请看过再答复。{now}"),
            format!("Nothing was recorded: this item has changed, so read it before you answer.{now}"),
        ),
        ActFault::Frozen => {
            let message = lang.pick(
                "没有记录：新工作已冻结，请先解除冻结。",
                "Nothing was recorded: new work is frozen. Lift the freeze first.",
            );
            return Error::new(Code::Frozen, message).hint_command("unfreeze");
        }
        ActFault::NoText => {
            (Code::Invalid, "请先写下你要说的话。".to_owned(), "Write what you want to say first.".to_owned())
        }
        ActFault::TakesNoText => (
            Code::Invalid,
            "没有记录：这一项不能附言。有话请用 agent-team tell 告诉统筹。".to_owned(),
            "Nothing was recorded: this item takes no comment. Send your words to the lead with agent-team tell."
                .to_owned(),
        ),
        ActFault::TextTooLong { length, limit } => (
            Code::Invalid,
            format!("文字有 {length} 个字符，最多 {limit} 个。"),
            format!("The text has {length} characters; the limit is {limit}."),
        ),
        ActFault::ControlCharacter(hidden) => {
            let hidden = format!("U+{:04X}", u32::from(*hidden));
            (
                Code::Invalid,
                format!("文字里有控制字符 {hidden}。"),
                format!("The text holds the control character {hidden}."),
            )
        }
        ActFault::Placeholder(word) => {
            (Code::Invalid, format!("请把 {word} 换成你自己的话。"), format!("Put your own words in place of {word}."))
        }
    };
    let item = item.map(|item| format!(" {}", text::shell_word(&item.to_string()))).unwrap_or_default();
    Error::new(code, lang.pick(zh, en)).hint_command(format!("reply{item}"))
}

/// A failure that is not the act's own. Its cause names files and comes from the system, so it stays in English.
pub fn failure(error: Error, lang: Lang) -> Error {
    let (zh, en) = match error.code {
        Code::Locked => ("另一条命令正在写入，请稍后再试", "another command is writing, so try again in a moment"),
        Code::Damaged => ("有记录已损坏，需要先修复", "a record is damaged and needs repair first"),
        Code::Protocol => ("程序与项目的版本不一致", "the program and the project are of different versions"),
        Code::Io | Code::UnsafePath => ("无法读写项目的文件", "the project's files cannot be read or written"),
        _ => ("现在不能这样做", "that is not possible now"),
    };
    let cause = &error.message;
    let message = lang.pick(format!("未能完成：{zh}（{cause}）"), format!("It did not go through: {en} ({cause})"));
    Error { message, ..error }
}

/// What a plain form gets if its act is refused. It gives the typed text back, and `back` leads to the form's page.
pub fn refusal_page(message: &str, typed: &str, back: &str, lang: Lang) -> Result<String, Error> {
    let values = minijinja::context! {
        language => lang.pick("zh-Hans", "en"),
        title => lang.pick("没有记录", "Not recorded"),
        message => text::in_plain_order(&credentials::redact(message)).into_owned(),
        typed,
        typed_label => lang.pick("你写的内容，可以复制：", "What you wrote, to copy:"),
        back,
        back_label => lang.pick("回到看板", "Back to the board"),
    };
    let page = super::documents::engine().render_named_str("refusal.html", include_str!("user-refusal.html"), values);
    page.map_err(|error| Error::new(Code::Io, format!("cannot draw the page: {error}")))
}
