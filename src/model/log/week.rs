//! A week file. Adding an event keeps every other byte, hand-written text and line endings included.

use std::collections::HashSet;
use std::ops::Range;

use super::event::COLUMN;
use super::reading::pieces;
use super::{Event, ExecutorType};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::{Lang, conflict, endings, formatting, ids};

/// In every section marker, and not in the comments of which a week may hold thousands.
const IN_MARKER: &str = "-log:";
pub(super) const MARKERS: [&str; 4] = [
    "<!-- agent-team:formal-log:start -->",
    "<!-- agent-team:formal-log:end -->",
    "<!-- agent-team:temporary-log:start -->",
    "<!-- agent-team:temporary-log:end -->",
];
const GROUP: &str = "<!-- agent-team:temporary-task:";
pub(super) const KEY: &str = "<!-- agent-team:client-key:";

/// `2027-W01`
pub fn is_week_name(name: &str) -> bool {
    let digits = |part: &str, count| part.len() == count && part.bytes().all(|c| c.is_ascii_digit());
    name.split_once("-W").is_some_and(|(year, week)| digits(year, 4) && digits(week, 2))
}

/// Text that has each of the four markers once, in order. Its lines end in LF or CRLF, as the store reads them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Week {
    text: String,
    newline: &'static str,
    /// Where the formal section's end marker starts. An insertion never has to look at the events before it.
    formal_end: usize,
}

impl Week {
    pub fn new(lang: Lang, department: &str, now: Moment) -> Self {
        let (monday, sunday) = now.week_span();
        let week = now.week();
        let head = match lang {
            Lang::Zh => format!(
                "---\n部门: {department}\n覆盖: {monday} ~ {sunday}\n---\n\n# {department} · 日志 · {week}\n\n\
                 > 只记改变项目走向的事实，分正式与临时两区。平时不必读，查找用 `agent-team log list`。"
            ),
            Lang::En => format!(
                "---\ndepartment: {department}\ncovers: {monday} ~ {sunday}\n---\n\n# {department} · log · {week}\n\n\
                 > Facts that changed the project's course, formal and temporary. Not daily reading: \
                 search with `agent-team log list`."
            ),
        };
        Self::with_sections(lang, &head, "", "\n")
    }

    fn with_sections(lang: Lang, head: &str, events: &str, newline: &'static str) -> Self {
        let [formal_start, formal_end, temporary_start, temporary_end] = MARKERS;
        let (formal, temporary, caution) = lang.pick(
            ("正式部门日志", "临时外包日志", "临时任务的判断不代表部门或项目的结论。"),
            (
                "Department log",
                "Outsourcing log",
                "A temporary executor's judgement is not the department's or the project's.",
            ),
        );
        let before = format!("\n\n## {formal}\n\n{formal_start}\n").replace('\n', newline);
        let after = format!("{formal_end}\n\n## {temporary}\n\n> {caution}\n\n{temporary_start}\n{temporary_end}\n")
            .replace('\n', newline);
        let gap = if events.is_empty() { "" } else { newline };
        let text = format!("{head}{before}{events}{gap}{after}");
        Self { formal_end: text.len() - after.len(), text, newline }
    }

    /// Takes a sectioned file, a flat one of protocol 1.3, or several whole ones that a merge set end to end.
    /// Any other arrangement of markers is refused, never guessed at.
    pub fn parse(text: String, lang: Lang) -> Result<Self> {
        let newline = endings::last(&text);
        let found = markers(&text);
        if conflict::has_markers(&text) {
            return Err(Error::new(Code::Damaged, conflict::CAUSE));
        }
        if found.is_empty() {
            let is_event = |(_, line): &(usize, &str)| formatting::list_item(line).is_some() && line.contains(COLUMN);
            let (head, events) = text.split_at(lines(&text).find(is_event).map_or(text.len(), |(at, _)| at));
            return Ok(Self::with_sections(lang, head.trim_end(), events.trim(), newline));
        }
        if !found.len().is_multiple_of(4) || found.iter().enumerate().any(|(at, (which, _))| *which != at % 4) {
            return Err(Error::new(Code::Damaged, "its four section markers are missing, repeated or out of order"));
        }
        let formal_end = found[1].1.start;
        if found.len() == 4 {
            return Ok(Self { text, newline, formal_end });
        }
        let (first, rest) = text.split_at(found[3].1.end);
        let mut week = Self { text: first.to_owned(), newline, formal_end };
        week.fold_in(rest);
        Ok(week)
    }

    /// Adds each piece of `rest` that is not here yet: events to their sections, and anything else to the formal one.
    fn fold_in(&mut self, rest: &str) {
        let first = self.text.clone();
        let mut known: HashSet<_> = pieces(&first).map(|piece| piece.text.trim_end()).collect();
        let is_structure = |text: &str| {
            MARKERS.contains(&text.trim())
                || ["### TASK-", GROUP, "> executor_type:"].iter().any(|start| text.starts_with(start))
        };
        for piece in pieces(rest) {
            let text = piece.text.trim_end();
            if text.is_empty() || is_structure(text) || !known.insert(text) {
                continue;
            }
            match piece.event("", false) {
                Some(event) => self.insert_line(&event, text),
                None => self.insert_formal(text),
            }
        }
    }

    /// `key` is the caller's `--client-key`.
    pub fn insert(&mut self, event: &Event, key: Option<&str>) {
        let note =
            key.map(|key| format!("{}{}{} -->", self.newline, key_prefix(key), event.event_id)).unwrap_or_default();
        self.insert_line(event, &(event.line() + &note));
    }

    fn insert_line(&mut self, event: &Event, line: &str) {
        if event.executor_type != ExecutorType::Temporary.as_str() {
            return self.insert_formal(line);
        }
        let found = markers(&self.text[self.formal_end..]);
        let newline = self.newline;
        let start = self.formal_end + found[1].1.end;
        let end = self.formal_end + found[2].1.start;
        let marker = format!("{GROUP}{} -->", event.task_id);
        let Some((group, _)) = lines(&self.text[start..end]).find(|(_, line)| *line == marker) else {
            let executor = formatting::write(&event.executor_id);
            let head =
                format!("\n### {}\n\n{marker}\n> executor_type:temporary · executor_id:{executor}\n\n", event.task_id);
            return self.text.insert_str(end, &format!("{}{line}{newline}", head.replace('\n', newline)));
        };
        let group = start + group;
        let end = line_starting(&self.text[group..end], "### TASK-").map_or(end, |next| group + next);
        let last = self.text[..end].trim_end().len();
        self.text.replace_range(last..end, &format!("{newline}{line}{newline}{newline}"));
    }

    fn insert_formal(&mut self, line: &str) {
        self.text.insert_str(self.formal_end, &format!("{line}{}", self.newline));
        self.formal_end += line.len() + self.newline.len();
    }

    /// Whether a merge set whole week files end to end.
    pub fn is_doubled(text: &str) -> bool {
        markers(text).len() > MARKERS.len()
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

pub(super) fn key_prefix(key: &str) -> String {
    format!("{KEY}{} ", ids::short_digest(key))
}

/// Each line, without its ending, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    endings::lines(text).map(|(at, line)| (at, line.trim_end()))
}

pub(super) fn line_starting(text: &str, start: &str) -> Option<usize> {
    memchr::memmem::find_iter(text.as_bytes(), start).find(|at| *at == 0 || text.as_bytes()[at - 1] == b'\n')
}

/// Which marker each is, and its whole line. Only a marker alone on its line counts, so an event may quote one.
fn markers(text: &str) -> Vec<(usize, Range<usize>)> {
    let found = memchr::memmem::find_iter(text.as_bytes(), IN_MARKER).filter_map(|at| {
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1);
        Some((MARKERS.iter().position(|marker| *marker == text[start..end].trim())?, start..end))
    });
    found.collect()
}
