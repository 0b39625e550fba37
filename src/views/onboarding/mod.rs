//! All that a new session needs, in one text that fits what a host will inject.

mod fit;
pub mod project;
pub(super) mod task;

use self::project::{Project, Rows};
use super::inbox;
use crate::model::attention::Agenda;
use crate::model::lang::in_project;
use crate::model::managed::{DOCUMENT, TEAM_RULES};
use crate::model::mistakes::Mistake;
use crate::model::rules::LayerState;
use crate::model::task::Task;
use crate::model::text;

/// In bytes. Hosts inject about 10,000; 9,000 is promised, and a hook needs a little of that.
pub const LIMIT: usize = 8800;
const MISTAKES: usize = 3;

pub struct Onboarding<'a> {
    pub state: &'a LayerState<'a>,
    pub agenda: &'a Agenda<'a>,
    pub department: &'a str,
    /// The first line.
    pub receipt: String,
    /// What the session must know before it reads on.
    pub notices: Vec<String>,
    pub project: &'a Project,
    /// The texts of the onboarding, role and handover documents.
    pub documents: [String; 3],
    /// The task in hand or else the next one, with its predecessors' artifacts.
    pub task: Option<(&'a Task, Vec<String>)>,
    pub mistakes: &'a [Mistake],
    pub commands: Vec<String>,
}

struct OnboardingPart<'a> {
    heading: String,
    /// Where the whole of it is.
    source: String,
    /// Its claim on the budget when not everything fits.
    weight: usize,
    render: Box<dyn Fn(usize) -> String + 'a>,
}

impl Onboarding<'_> {
    /// The text, and the sources of the parts that had to be shortened.
    pub fn render(&self) -> (String, Vec<String>) {
        let lang = self.state.lang;
        let notices: String =
            self.notices.iter().map(|notice| format!("! {}\n", text::cut(&text::one_line(notice), 400))).collect();
        let head = format!("{}\n{}", text::cut(&self.receipt, 500), fit::ends(&notices, 1200, lang));
        let mut commands: String = self.commands.iter().map(|command| format!("{command}\n")).collect();
        if commands.is_empty() {
            commands += lang
                .pick("现在无事可做：停下，有工作会通知你。\n", "Nothing to do now: stop. You will be told of work.\n");
        }
        let foot =
            format!("\n== {} ==\n{}", lang.pick("下一步命令", "Next commands"), fit::ends(&commands, 1200, lang));

        let parts = self.parts();
        let whole: Vec<_> = parts.iter().map(|part| (part.render)(usize::MAX / 64)).collect();
        let frame = head.len() + foot.len() + parts.iter().map(|part| part.heading.len() + 8).sum::<usize>();
        let wants: Vec<_> = parts.iter().zip(&whole).map(|(part, text)| (text.len(), part.weight)).collect();
        let mut out = head;
        let mut shortened = Vec::new();
        for ((part, text), bytes) in parts.iter().zip(whole).zip(fit::share(LIMIT.saturating_sub(frame), &wants)) {
            out.extend(["\n== ", &part.heading, " ==\n"]);
            if text.len() <= bytes {
                out.push_str(&text);
                continue;
            }
            let notice = format!("[{}{}]\n", lang.pick("有删节，全文见 ", "Shortened; the whole is in: "), part.source);
            let room = bytes.saturating_sub(notice.len());
            out.extend([fit::ends(&(part.render)(room), room, lang), notice]);
            shortened.push(part.source.clone());
        }
        // Only absurdly long names could make the frame itself too large.
        (text::cut((out + &foot).trim_end(), LIMIT).into_owned(), shortened)
    }

    fn parts(&self) -> Vec<OnboardingPart<'_>> {
        let lang = self.state.lang;
        let names = self.state.lang.names();
        let document = |name: &str, weight, render| OnboardingPart {
            heading: name.to_owned(),
            source: in_project(&names.of(self.department, name)),
            weight,
            render,
        };
        let [onboarding, role, handover] = self.documents.each_ref().map(|text| readable(text));
        let mut parts = vec![
            document(names.onboarding, 11, Box::new(move |_| onboarding.clone())),
            document(names.role, 20, Box::new(move |_| role.clone())),
            document(names.handover, 16, Box::new(move |bytes| fit::handover(&handover, bytes, lang))),
            document(
                names.inbox,
                8,
                Box::new(move |bytes| inbox::brief(self.state, self.agenda, self.department, bytes)),
            ),
        ];
        parts.splice(..0, self.project_parts());
        parts.extend(self.lead_parts());
        if let Some((task, inputs)) = &self.task {
            let id = task.task_id;
            let fields = task::fields(lang, task, inputs);
            parts.push(OnboardingPart {
                heading: format!("{id} · {} · revision {}", task.summary().label(lang), task.revision),
                source: format!("agent-team task show {id}"),
                weight: 20,
                render: Box::new(move |bytes| task::render(&fields, bytes)),
            });
        }
        if !self.mistakes.is_empty() {
            let recent = self.mistakes.iter().take(MISTAKES);
            let lines: String = recent.map(|it| format!("- {}: {} → {}\n", it.title, it.wrong, it.right)).collect();
            let count = format!("{}/{}", self.mistakes.len().min(MISTAKES), self.mistakes.len());
            parts.push(OnboardingPart {
                heading: format!("{} ({count})", lang.pick("最近的错题", "Recent mistakes")),
                source: "agent-team mistake list".to_owned(),
                weight: 5,
                render: Box::new(move |_| text::printable(&lines).into_owned()),
            });
        }
        parts
    }

    fn project_parts(&self) -> Vec<OnboardingPart<'_>> {
        let lang = self.state.lang;
        let goal = self.project.foundation.as_ref().map(|foundation| OnboardingPart {
            heading: lang.pick("项目", "The project").to_owned(),
            source: text::one_line(&foundation.path).into_owned(),
            weight: 10,
            render: Box::new(move |_| foundation.render(lang)),
        });
        let heading = lang.pick("用户最近的决定", "The user's latest decisions");
        let decisions = project::happenings(&self.project.decisions, lang);
        goal.into_iter().chain(self.list(heading, "agent-team search WORDS", 12, decisions)).collect()
    }

    fn lead_parts(&self) -> Vec<OnboardingPart<'_>> {
        let lang = self.state.lang;
        if self.state.team.lead().0 != self.department {
            return Vec::new();
        }
        let lately = project::happenings(&self.project.lately, lang);
        let parts = [
            self.list(
                lang.pick("未完成的计划", "The open plan"),
                "agent-team task list --open",
                12,
                project::plan(self.state),
            ),
            self.list(lang.pick("外包中", "Outsourced"), "agent-team status", 5, project::outsourced(self.state)),
            self.list(lang.pick("近况", "Lately"), "agent-team log list", 7, lately),
        ];
        parts.into_iter().flatten().collect()
    }

    /// `None` if the list is empty.
    fn list(&self, heading: &str, source: &str, weight: usize, rows: Rows) -> Option<OnboardingPart<'_>> {
        (rows.total > 0).then(|| OnboardingPart {
            heading: heading.to_owned(),
            source: source.to_owned(),
            weight,
            render: Box::new(move |bytes| rows.render(bytes, self.state.lang)),
        })
    }
}

/// A document without our marker lines and blank lines, which cost bytes and tell a model nothing.
fn readable(document: &str) -> String {
    let stripped = TEAM_RULES.strip(&DOCUMENT.strip(document));
    let lines = stripped.lines().map(str::trim_end).filter(|line| !line.is_empty());
    lines.map(|line| text::printable(line) + "\n").collect()
}
