//! The project as a whole: its goal and the user's decisions, and for the lead the plan and what happened lately.

use crate::clock::Timestamp;
use crate::model::log::{Event, PROJECT};
use crate::model::rules::LayerState;
use crate::model::task::{State, Summary};
use crate::model::{Lang, TaskId, text};

/// How much is shown of the goal, of something that was said and of a title, in bytes.
const GOAL: usize = 450;
const SAYING: usize = 200;
const TITLE: usize = 100;
/// More rows than this never fit.
const MOST_ROWS: usize = 200;

pub struct Project {
    pub foundation: Option<Foundation>,
    /// The newest first, as is `lately`.
    pub decisions: Vec<Dated>,
    /// Empty for anybody but the lead.
    pub lately: Vec<Dated>,
}

pub struct Foundation {
    /// Within the project.
    pub path: String,
    /// Or why the file cannot be read.
    pub goal: Result<String, String>,
}

pub struct Dated {
    pub at: Timestamp,
    pub what: Happening,
}

pub enum Happening {
    Event(Box<Event>),
    /// The user's answer, consent or trial result on a task.
    Word {
        task_id: TaskId,
        about: String,
        said: String,
    },
    /// A task that was finished or closed.
    Task(Box<Summary>),
}

/// The first rows of a list, and how many it has.
pub struct Rows {
    pub first: Vec<String>,
    pub total: usize,
}

fn short(words: &str, limit: usize) -> String {
    text::cut(&text::one_line(words), limit).into_owned()
}

impl Foundation {
    pub fn render(&self, lang: Lang) -> String {
        let path = format!("{}{}", lang.pick("地基文档:", "Foundation: "), text::one_line(&self.path));
        match &self.goal {
            Ok(goal) if goal.is_empty() => format!("{path}\n"),
            Ok(goal) => format!("{path}\n{}{}\n", lang.pick("目标:", "Goal: "), short(goal, GOAL)),
            Err(cause) => format!("{path} ({})\n", short(cause, SAYING)),
        }
    }
}

pub fn happenings(all: &[Dated], lang: Lang) -> Rows {
    let row = |Dated { at, what }: &Dated| {
        let words = match what {
            Happening::Event(event) => {
                let task =
                    if event.task_id == PROJECT { String::new() } else { format!(" {}", short(&event.task_id, 20)) };
                let fact = short(&event.fact, SAYING);
                // A decision such as "the second one" means nothing without what led to it.
                let cause = if event.trigger == "-" { String::new() } else { short(&event.trigger, TITLE) + " → " };
                format!("{}{task} · {cause}{fact}", short(&event.kind, 20))
            }
            Happening::Word { task_id, about, said } => {
                format!("{task_id} · {} → {}", short(about, TITLE), short(said, SAYING))
            }
            Happening::Task(task) => {
                let verdict = task.verdict_word().map(|word| format!(" (verdict: {word})")).unwrap_or_default();
                task_row(task, &format!("{}{verdict}", task.label(lang)))
            }
        };
        format!("- {} {words}\n", at.as_str().get(..10).unwrap_or_default())
    };
    Rows { first: all.iter().map(row).collect(), total: all.len() }
}

fn task_row(task: &Summary, state: &str) -> String {
    format!("{} · {} · {state} · {}", task.task_id, text::one_line(&task.department), short(&task.title, TITLE))
}

/// The other departments' unfinished work, with what has begun first. The lead's inbox has the rest.
pub fn plan(state: &LayerState) -> Rows {
    let lang = state.lang;
    let lead = state.team.lead().0;
    let is_planned =
        |task: &&Summary| task.is_unfinished() && task.department != lead && !task.proposed && task.temporary.is_none();
    let mut tasks: Vec<_> = state.tasks.open().filter(is_planned).collect();
    tasks.sort_by_cached_key(|task| (!task.is(State::Claimed), task.is(State::Queued), task.queue_order()));
    let row = |task: &&Summary| {
        let unmet = state.tasks.unmet(task);
        if unmet.is_empty() {
            return format!("- {}\n", task_row(task, task.label(lang)));
        }
        let more = if unmet.len() > 1 { format!(" +{}", unmet.len() - 1) } else { String::new() };
        let after = format!("{}{}{}{more}", task.label(lang), lang.pick("，等 ", ", after "), unmet[0].task_id);
        format!("- {}\n", task_row(task, &after))
    };
    Rows { first: tasks.iter().take(MOST_ROWS).map(row).collect(), total: tasks.len() }
}

pub fn outsourced(state: &LayerState) -> Rows {
    let mut tasks: Vec<_> = state.tasks.open().filter_map(|task| Some((task, task.temporary.as_ref()?))).collect();
    tasks.sort_by_key(|(task, _)| task.queue_order());
    let rows = tasks.iter().map(|(task, it)| format!("- {}\n", task_row(task, it.stage.label(state.lang))));
    Rows { first: rows.take(MOST_ROWS).collect(), total: tasks.len() }
}

impl Rows {
    /// As many rows as fit, and how many do not. The first row is cut rather than left out.
    pub fn render(&self, budget: usize, lang: Lang) -> String {
        const LAST_LINE: usize = 24;
        if self.first.len() == self.total && self.first.iter().map(String::len).sum::<usize>() <= budget {
            return self.first.concat();
        }
        let room = budget.saturating_sub(LAST_LINE);
        let mut out = String::new();
        let mut shown = 0;
        for row in &self.first {
            if shown > 0 && out.len() + row.len() > room {
                break;
            }
            out += &format!("{}\n", text::cut(row.trim_end(), room.saturating_sub(1)));
            shown += 1;
        }
        match self.total - shown {
            0 => out,
            more => out + &lang.pick(format!("- 另有 {more} 项\n"), format!("- and {more} more\n")),
        }
    }
}
