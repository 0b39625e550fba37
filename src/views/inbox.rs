//! A department's inbox: an index of its open tasks that stays short however many there are.

use std::fmt::Write;

use super::{attention, derived};
use crate::model::attention::{Agenda, Attention, Matter, Who};
use crate::model::rules::LayerState;
use crate::model::task::{Authorization, DEFAULT_PRIORITY, State, Summary, Tasks, USER};
use crate::model::text::Reader;
use crate::model::{Lang, TaskId, text};

pub const MARKER: &str = "<!-- agent-team task index; use agent-team task -->";
/// The bytes that all sections' rows share, which keeps an inbox under 8 KB.
const ROW_BUDGET: usize = 6000;
const ROWS_PER_SECTION: usize = 20;
const TITLE_BYTES: usize = 300;

#[derive(Clone, Copy, PartialEq)]
enum InboxSection {
    Requests,
    Ready,
    Behind,
    Gated,
    InHand,
    Questions,
    Proposals,
    Results,
    ToSettle,
}

const SECTIONS: [InboxSection; 9] = {
    use InboxSection::*;
    [Requests, Ready, Behind, Gated, InHand, Questions, Proposals, Results, ToSettle]
};

impl InboxSection {
    fn heading(self, lang: Lang) -> &'static str {
        match self {
            Self::Requests => lang.pick("## 用户的请求", "## Requests from the user"),
            Self::Ready => lang.pick("## 待领取", "## Ready to claim"),
            Self::Behind => lang.pick("## 等待前置任务", "## Waiting for other tasks"),
            Self::Gated => lang.pick("## 待授权 / 已拒绝", "## Needs the user / rejected"),
            Self::InHand => lang.pick("## 当前在办 / 阻断", "## In hand / blocked"),
            Self::Questions => lang.pick("## 待答复", "## Questions to answer"),
            Self::Proposals => lang.pick("## 待审提案", "## Proposals"),
            Self::Results => lang.pick("## 待核收回报", "## Results to acknowledge"),
            Self::ToSettle => lang.pick("## 待统筹处理", "## To settle"),
        }
    }

    /// A section without one is left out when it is empty.
    fn placeholder(self, lang: Lang) -> Option<&'static str> {
        match self {
            Self::Ready => Some(lang.pick("_(没有待领取任务)_", "_(nothing to claim)_")),
            Self::Gated => Some(lang.pick("_(没有授权闸任务)_", "_(nothing needs the user)_")),
            Self::InHand => Some(lang.pick("_(没有在办任务)_", "_(nothing in hand)_")),
            Self::Results => Some(lang.pick("_(没有待核收回报)_", "_(nothing to acknowledge)_")),
            Self::Requests | Self::Behind | Self::Questions | Self::Proposals | Self::ToSettle => None,
        }
    }
}

pub fn render(state: &LayerState, agenda: &Agenda, department: &str) -> String {
    let lang = state.lang;
    let title = lang.pick("收件箱", "Inbox");
    let notice = lang.pick("由工具生成，请勿手改；以 ../../tasks/ 为准。", "Generated from ../../tasks/; do not edit.");
    let sections = sections(state, agenda, department, ROW_BUDGET, Reader::Site);
    derived::seal(format!("# {} · {title}\n\n{MARKER}\n> {notice}\n{sections}", text::markdown(department)))
}

/// The inbox for an onboarding: no links and no blank lines, in about `budget` bytes.
pub fn brief(state: &LayerState, agenda: &Agenda, department: &str, budget: usize) -> String {
    // Headings and fold lines take about half of a small budget.
    let sections = sections(state, agenda, department, (budget / 2).min(ROW_BUDGET), Reader::Agent);
    sections.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

/// A task in a section, with the matter that it is for this department, if it is one.
type InboxRow<'a> = (&'a Summary, Option<&'a Attention<'a>>);

/// A department's own tasks by where they stand, and other tasks by what it must do for them.
fn rows<'a>(state: &LayerState<'a>, agenda: &'a Agenda<'a>, department: &str) -> [Vec<InboxRow<'a>>; SECTIONS.len()] {
    let is_lead = state.team.lead().0 == department;
    let mut lists: [Vec<InboxRow>; SECTIONS.len()] = Default::default();
    let mut own_matters = Vec::new();
    for (it, task) in agenda.all().filter_map(|it| Some((it, it.task?))) {
        // The lead talks to the user, so it sees their questions too.
        if it.who != Who::Department(department) && !(is_lead && it.who == Who::User && it.matter == Matter::Question) {
            continue;
        }
        let section = match it.matter {
            Matter::Question => InboxSection::Questions,
            Matter::Request => InboxSection::Requests,
            Matter::Proposal => InboxSection::Proposals,
            Matter::Acknowledge | Matter::Answered => InboxSection::Results,
            Matter::Outsourcing if task.is(State::Completed) => InboxSection::Results,
            Matter::Claim | Matter::InHand => continue,
            // This follows from an approval, which is one machine's, and an inbox says only what the records do.
            Matter::Resume if task.is(State::Claimed) => continue,
            Matter::Resume | Matter::BriefChanged | Matter::Stranded if task.department == department => {
                own_matters.push(it);
                continue;
            }
            Matter::Refused if !is_lead => continue,
            _ => InboxSection::ToSettle,
        };
        lists[section as usize].push((task, Some(it)));
    }
    for task in state.tasks.open().filter(|task| task.department == department && !task.proposed) {
        let section = match task.execution_state {
            State::Completed | State::Acknowledged => continue,
            State::Queued if !task.authorization_state.allows_work() => InboxSection::Gated,
            State::Queued if state.tasks.unmet(task).is_empty() => InboxSection::Ready,
            State::Queued => InboxSection::Behind,
            _ => InboxSection::InHand,
        };
        let matter = own_matters.iter().copied().find(|it| it.task_id() == Some(task.task_id));
        lists[section as usize].push((task, matter));
    }
    for list in &mut lists {
        list.sort_by_key(|(task, matter)| (!task.is(State::Claimed), matter.is_none(), task.queue_order()));
    }
    lists
}

/// The rows share `budget` bytes, but each section shows at least one.
fn sections(state: &LayerState, agenda: &Agenda, department: &str, budget: usize, reader: Reader) -> String {
    let LayerState { lang, team, tasks, .. } = *state;
    let is_lead = team.lead().0 == department;
    let lists = rows(state, agenda, department);
    let share = budget / lists.iter().filter(|list| !list.is_empty()).count().max(1);
    let mut out = String::new();
    if !tasks.damaged.is_empty() {
        let notice = lang.pick("个任务文件已损坏，未列出", "task file(s) are damaged and not listed");
        let _ = writeln!(out, "\n{FOLD}{} {notice}: `agent-team doctor`)_", tasks.damaged.len());
    }
    for it in agenda.of(Who::Department(department)).filter(|it| it.task.is_none()) {
        let (name, show) = attention::subject(it);
        let _ = writeln!(out, "\n{FOLD}{} {}: `{show}`)_", text::markdown(&name), attention::status(it, lang));
    }
    for (section, list) in SECTIONS.into_iter().zip(lists) {
        if list.is_empty() {
            if let Some(line) = section.placeholder(lang)
                && (is_lead || section != InboxSection::Results)
            {
                out.extend(["\n", section.heading(lang), "\n\n", line, "\n"]);
            }
            continue;
        }
        out.extend(["\n", section.heading(lang), "\n\n"]);
        let start = out.len();
        let mut shown = 0;
        for (task, matter) in list.iter().take(ROWS_PER_SECTION) {
            let row = row(reader, task, &labels(lang, section, task, tasks, *matter));
            if shown > 0 && out.len() - start + row.len() > share {
                break;
            }
            out.push_str(&row);
            shown += 1;
        }
        if shown < list.len() {
            let own = !matches!(
                section,
                InboxSection::Questions | InboxSection::Proposals | InboxSection::Results | InboxSection::ToSettle
            );
            let filter =
                if own { format!(" --department {}", team.departments[department].role_id) } else { String::new() };
            let more = lang.pick("项未列出", "more not listed");
            let _ = writeln!(out, "{FOLD}{} {more}: `agent-team task list --open{filter}`)_", list.len() - shown);
        }
    }
    out
}

const FOLD: &str = "- _(";

fn row(reader: Reader, task: &Summary, labels: &[String]) -> String {
    let id = task.task_id.as_str();
    let mut row = String::with_capacity(256);
    match reader {
        Reader::Site => row.extend(["- [`", id, "`](../../tasks/", id, ".json)"]),
        Reader::Agent => row.extend(["- ", id]),
    }
    labels.iter().for_each(|label| row.extend([" · ", &text::markdown_for(reader, label)]));
    row.extend([" · ", &title(reader, task), "\n"]);
    row
}

/// It is cut before it is escaped, because a cut could turn harmless text into a tag or a broken address.
fn title(reader: Reader, task: &Summary) -> String {
    let mut limit = TITLE_BYTES;
    loop {
        let title = text::markdown_for(reader, &text::cut(&task.title, limit)).into_owned();
        if title.len() <= TITLE_BYTES {
            return title;
        }
        limit = limit * 3 / 4;
    }
}

fn labels(lang: Lang, section: InboxSection, task: &Summary, tasks: &Tasks, matter: Option<&Attention>) -> Vec<String> {
    let can_resume = matter.is_some_and(|it| it.matter == Matter::Resume);
    let from = |department: &str| format!("{}{department}", lang.pick("来自:", "from: "));
    let mut labels = match section {
        InboxSection::Requests | InboxSection::Ready => Vec::new(),
        InboxSection::Behind => tasks.unmet(task).iter().take(1).map(|first| first.describe(lang)).collect(),
        InboxSection::Gated if task.authorization_state == Authorization::UserRejected => {
            vec![lang.pick("用户已拒绝", "rejected by the user").to_owned()]
        }
        InboxSection::Gated | InboxSection::InHand => vec![task.label(lang).to_owned()],
        InboxSection::Questions => {
            vec![from(&task.department), text::cut(&text::one_line(&task.block_reason), 150).into_owned()]
        }
        InboxSection::Proposals => vec![from(&task.from_department)],
        InboxSection::Results | InboxSection::ToSettle => vec![from(&task.department)],
    };
    let is_telling = |it: &&Attention| {
        section == InboxSection::ToSettle || (section == InboxSection::InHand && it.matter != Matter::Resume)
    };
    labels.extend(matter.filter(is_telling).map(|it| attention::status(it, lang).to_owned()));
    let remarks = [
        (task.asks.as_deref() == Some(USER), lang.pick("问用户", "for the user")),
        (can_resume && task.answered, lang.pick("已答复，可恢复", "answered, can resume")),
        (can_resume && !task.answered, lang.pick("前置已完成，可恢复", "unblocked, can resume")),
        (task.temporary.is_some(), lang.pick("临时外包", "outsourced")),
        (task.round > 1 && task.temporary.is_none(), lang.pick("返工", "rework")),
    ];
    labels.extend(remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark.to_owned()));
    let answer = |text: &String| format!("{}{}", lang.pick("答复:", "answer: "), text::cut(&text::one_line(text), 150));
    labels.extend(task.unheard_answer.as_ref().map(answer));
    labels.extend(task.verdict_word().map(|word| format!("{}{word}", lang.pick("结论:", "verdict: "))));
    labels.extend((task.priority != DEFAULT_PRIORITY).then(|| format!("P{}", task.priority)));
    labels
}

/// Whether the line is a heading or a stand-in that an inbox of another moment could have held.
pub(super) fn is_frame(line: &str, lang: Lang) -> bool {
    SECTIONS.iter().any(|section| line == section.heading(lang) || Some(line) == section.placeholder(lang))
        || (line.starts_with(FOLD) && line.contains("`agent-team ") && line.ends_with("`)_"))
}

/// Whether the line starts and ends as a task's row does. Its labels may be of another moment.
pub(super) fn is_row(line: &str, tasks: &Tasks) -> bool {
    let task = line.strip_prefix("- [`").and_then(|rest| tasks.get(TaskId::parse(rest.get(..TaskId::LENGTH)?).ok()?));
    // Version 2.0.0 escaped a title only as far as an agent needs.
    task.is_some_and(|task| {
        [Reader::Site, Reader::Agent].iter().any(|it| line.ends_with(&format!(" · {}", title(*it, task))))
    })
}
