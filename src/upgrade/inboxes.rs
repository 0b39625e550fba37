//! The inboxes of an older layer: telling what the scripts wrote from what somebody typed.

use super::UpgradePlan;
use super::documents::HandEdit;
use crate::error::{Code, Error, Result};
use crate::model::lang::in_project;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::model::{Lang, TaskId, endings, text};

const MARKER: &str = "<!-- agent-team task index";
const FIXED_LINES: [&str; 9] = [
    "## 待领取",
    "## 待授权 / 已拒绝",
    "## 当前在办 / 阻断",
    "## 冻结恢复任务",
    "## 待核收回报",
    "_(没有待领取任务)_",
    "_(没有授权闸任务)_",
    "_(没有在办任务)_",
    "_(没有待核收回报)_",
];
const ROW_LABELS: [&str; 7] = ["待领取", "进行中", "阻断", "等待输入", "待统筹核收", "待用户确认", "用户已拒绝"];

struct Inbox<'a> {
    department: &'a str,
    path: String,
    /// Trimmed, without the blank ones.
    lines: Vec<String>,
}

/// Has the receipt name each inbox that was typed in, and refuses one from the time when tasks were prose in it.
pub(super) fn check(plan: &mut UpgradePlan, lang: Lang, team: &Team, tasks: &Tasks) -> Result<()> {
    let mut inboxes = Vec::new();
    for (department, _) in team.ordered() {
        let path = in_project(&lang.names().of(department, lang.names().inbox));
        let text = endings::plain(&plan.draft.read(&path)?.unwrap_or_default());
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
        inboxes.push(Inbox { department, path, lines });
    }
    for inbox in &inboxes {
        let edited = if !inbox.lines.iter().any(|line| line.contains(MARKER)) {
            inbox.require_no_prose()?;
            if inbox.lines.is_empty() { HandEdit::No } else { HandEdit::Unknown }
        } else if inbox.is_generated(&inboxes, tasks) {
            HandEdit::No
        } else {
            HandEdit::Yes
        };
        edited.report(plan, &inbox.path);
    }
    Ok(())
}

impl Inbox<'_> {
    /// The scripts wrote a title, the marker, one quoted line, and then only sections of rows.
    fn is_generated(&self, all: &[Self], tasks: &Tasks) -> bool {
        // Versions word the marker and the quote differently, but each gave all inboxes the same.
        let is_shared = |place, line| all.iter().filter(|inbox| inbox.lines.get(place) == Some(line)).count() > 1;
        self.lines.iter().enumerate().all(|(place, line)| match place {
            0 => *line == format!("# {} · 收件箱", self.department),
            1 | 2 if line.starts_with(MARKER) || line.starts_with('>') => is_shared(place, line),
            _ => FIXED_LINES.contains(&line.as_str()) || is_row(line, tasks),
        })
    }

    fn require_no_prose(&self) -> Result<()> {
        let is_boilerplate = |line: &str| {
            (line.starts_with("_(没有") && line.ends_with(")_"))
                || ["# ", "## ", ">"].iter().any(|start| line.starts_with(start))
        };
        let heading = self.lines.iter().position(|line| line.starts_with("## 待办")).unwrap_or_default();
        let Some(first) = self.lines[heading..].iter().find(|line| !is_boilerplate(line)) else { return Ok(()) };
        let message = format!("{} holds tasks as prose, starting with {:?}", self.path, text::cut(first, 120));
        Err(Error::new(Code::WrongState, message)
            .hint("move that text to another file, upgrade, then enqueue the tasks that are still wanted"))
    }
}

/// Whether a line is a link to a task, at most a label, and the task's title. The label may be out of date.
fn is_row(line: &str, tasks: &Tasks) -> bool {
    let row = || {
        let (id, rest) = line.strip_prefix("- [`")?.split_once("`](../../tasks/")?;
        let task = tasks.get(TaskId::parse(id).ok()?)?;
        let label = rest.split_once(&format!("{id}.json)"))?.1.strip_suffix(&format!(" · {}", task.title.trim()))?;
        let Some(label) = label.strip_prefix(" · ") else { return Some(label.is_empty()) };
        Some(ROW_LABELS.contains(&label) || label.strip_prefix("来自:") == Some(&task.department))
    };
    row().unwrap_or(false)
}
