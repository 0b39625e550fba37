//! What can be wrong with a handover. It is never taken for task state, and never rejected.

use serde::Serialize;

use super::{Lang, TaskId, conflict, text};

/// Past this many bytes a handover no longer fits in an onboarding.
pub const SIZE_LIMIT: usize = 6000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "flaw", rename_all = "snake_case")]
pub enum Flaw {
    Unreadable {
        cause: String,
    },
    Unfilled,
    /// It holds merge conflict markers.
    Conflicted,
    Oversized {
        bytes: usize,
    },
    /// The department took up or moved this task after the file was last saved.
    OlderThan {
        task_id: TaskId,
    },
    NamesClosed {
        task_ids: Vec<TaskId>,
    },
}

impl Flaw {
    pub fn describe(&self, lang: Lang) -> String {
        match self {
            Self::Unreadable { cause } => format!("{}{cause}", lang.pick("无法读取:", "it cannot be read: ")),
            Self::Unfilled => lang.pick("还没有填写", "it is unfilled").to_owned(),
            Self::Conflicted => lang.pick("含有合并冲突标记", conflict::CAUSE).to_owned(),
            Self::Oversized { bytes } => lang.pick(
                format!("过长（{bytes} 字节，应在 {SIZE_LIMIT} 以内）"),
                format!("it is oversized ({bytes} bytes; keep it under {SIZE_LIMIT})"),
            ),
            Self::OlderThan { task_id } => lang
                .pick(format!("比 {task_id} 的最近进展旧"), format!("it is older than the latest work on {task_id}")),
            Self::NamesClosed { task_ids } => {
                let more = task_ids.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!(" (+{more})"));
                let ids = text::list(task_ids.iter().take(3)) + &more.unwrap_or_default();
                format!("{}{ids}", lang.pick("提到了已关闭的任务:", "it names closed tasks: "))
            }
        }
    }
}

/// Whether nobody has written anything: there are only headings, quotes, comments and empty items.
pub fn is_unfilled(text: &str) -> bool {
    text.lines().map(str::trim).all(|line| {
        let item = line.trim_start_matches(['-', '*']).trim();
        let value = item.rsplit([':', '：']).next().unwrap_or(item).trim();
        line.starts_with(['#', '>'])
            || line.starts_with("<!--")
            || (item.starts_with("_(") && item.ends_with(")_"))
            || matches!(value, "" | "无" | "none")
    })
}

/// The task ids that `text` holds, each once, in order of appearance.
pub fn task_ids(text: &str) -> Vec<TaskId> {
    let mut seen = std::collections::BTreeSet::new();
    let found = text
        .match_indices("TASK-")
        .filter_map(|(at, _)| TaskId::from_bytes(text.as_bytes().get(at..at + TaskId::LENGTH)?));
    found.filter(|id| seen.insert(*id)).collect()
}
