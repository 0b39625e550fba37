//! The overview as one screen of text.

use anstyle::{AnsiColor, Style};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{FreezeNotice, Item, ItemKind, Section, Tone, Topic};
use crate::model::{Lang, text};

const LINES: usize = 60;
/// The title, the freeze, the files that are behind, and the line that says nothing waits on the user.
const HEAD_LINES: usize = 5;
/// The width of a row where no terminal sets one.
const PIPE_COLUMNS: usize = 180;
/// Below this width an item takes two lines.
const NARROW: usize = 76;
/// Below this width an id is shown by its ending, which commands accept too.
const FULL_IDS: usize = 120;
/// How far a department's name may push the next column.
const DEPARTMENT_COLUMNS: usize = 16;
/// How many lines of a command the overview shows.
const EXACT_LINES: usize = 5;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

fn is_narrow(columns: Option<usize>) -> bool {
    columns.is_some_and(|columns| columns < NARROW)
}

/// What the user is asked gets a line of its own sooner than the rest, so that it can be read whole.
fn takes_two_lines(topic: Topic, columns: Option<usize>) -> bool {
    is_narrow(columns)
        || ([Topic::User, Topic::Requests].contains(&topic) && columns.is_some_and(|columns| columns < PIPE_COLUMNS))
}

/// How many items of each section fit on the screen. Every section that has any gets at least one.
/// `further` counts the [`further_lines`] of each of the first items that wait on the user.
pub fn quotas(totals: &[(Topic, usize)], further: &[usize], columns: Option<usize>) -> Vec<usize> {
    let lines = |quotas: &[usize]| -> usize {
        let section = |(topic, total): (Topic, usize), shown: usize| {
            let rows = shown * if takes_two_lines(topic, columns) { 2 } else { 1 };
            let rows = rows + if topic == Topic::User { further.iter().take(shown).sum() } else { 0 };
            let is_cut = usize::from(shown < total);
            // A heading and, if it is cut, the command; a wide screen adds a blank line, a narrow one a count.
            1 + rows + is_cut + if is_narrow(columns) { is_cut } else { 1 }
        };
        let filled = totals.iter().zip(quotas).filter(|((_, total), _)| *total > 0);
        HEAD_LINES + filled.map(|(counted, shown)| section(*counted, *shown)).sum::<usize>()
    };
    let mut quotas: Vec<_> = totals.iter().map(|(_, total)| 1.min(*total)).collect();
    for _round in 1..8 {
        for (at, (topic, total)) in totals.iter().enumerate() {
            let share = match topic {
                Topic::Departments => 14,
                Topic::Sessions => 2,
                Topic::User => 3,
                _ => 1,
            };
            for _ in 0..share.min(total - quotas[at]) {
                quotas[at] += 1;
                if lines(&quotas) > LINES {
                    quotas[at] -= 1;
                }
            }
        }
    }
    quotas
}

pub struct Screen<'a> {
    pub lang: Lang,
    /// The terminal's width, if there is one.
    pub columns: Option<usize>,
    pub project: &'a str,
    pub open: usize,
    pub frozen: Option<&'a FreezeNotice>,
    pub files_behind: usize,
    pub has_damage: bool,
    pub sections: &'a [Section],
}

impl Screen<'_> {
    pub fn render(&self) -> String {
        let lang = self.lang;
        let open = lang.pick(format!(" · {} 项未结任务", self.open), format!(" · {} open", self.open));
        let mut lines = vec![self.line().put(BOLD, self.project).put(DIM, &open).text];
        if let Some(FreezeNotice { age, reason, .. }) = self.frozen {
            let notice = lang.pick(format!("新工作已冻结（{age}）："), format!("New work is frozen ({age}): "));
            lines.push(self.line().put(style(Tone::Bad).bold(), &notice).put(PLAIN, reason).text);
        }
        if self.files_behind > 0 {
            let count = self.files_behind;
            let files = if count == 1 { "file is" } else { "files are" };
            let notice = lang.pick(
                format!("{count} 个文件落后，以安全副本为准。写回：agent-team doctor --fix"),
                format!("{count} {files} behind; safe copies are in force. To write back: agent-team doctor --fix"),
            );
            lines.push(self.line().put(style(Tone::Warning), &notice).text);
        }
        for section in self.sections {
            if section.total == 0 && section.topic != Topic::User && self.sections.len() > 1 {
                continue;
            }
            lines.extend((!is_narrow(self.columns)).then(String::new));
            lines.push(self.heading(section));
            self.rows(section, &mut lines);
            self.rest(section, &mut lines);
        }
        lines.join("\n")
    }

    fn width(&self) -> usize {
        self.columns.unwrap_or(PIPE_COLUMNS)
    }

    fn line(&self) -> ScreenLine {
        ScreenLine { text: String::new(), room: self.width() }
    }

    fn heading(&self, section: &Section) -> String {
        let tone = match section.topic {
            Topic::User if section.total == 0 && self.has_damage => {
                let notice = self.lang.pick(
                    "有记录已损坏，其中可能有需要你处理的事。",
                    "A damaged record may hold something that waits on you.",
                );
                return self.line().put(style(Tone::Bad), notice).text;
            }
            Topic::User if section.total == 0 => {
                let notice = self.lang.pick("没有需要你处理的事。", "Nothing waits on you.");
                return self.line().put(style(Tone::Good), notice).text;
            }
            Topic::User => Tone::Warning,
            Topic::Problems => Tone::Bad,
            _ => Tone::Plain,
        };
        let heading = self.line().put(style(tone).bold(), section.topic.heading(self.lang));
        // Whoever reads it from a pipe is most likely an agent, and would be refused that command.
        let is_for_user = section.topic == Topic::User && self.columns.is_some();
        let how = if is_for_user { " · agent-team reply" } else { "" };
        heading.put(DIM, &format!(" ({}){how}", section.total)).text
    }

    fn rows(&self, section: &Section, lines: &mut Vec<String>) {
        let id = |item: &Item| match item.task_id {
            Some(id) if self.width() >= FULL_IDS => id.to_string(),
            Some(id) => id.as_str().rsplit('-').next().unwrap_or_default().to_owned(),
            None => String::new(),
        };
        let widest = |width: &dyn Fn(&Item) -> usize| section.items.iter().map(width).max().unwrap_or(0);
        let departments = widest(&|item| columns_of(item).0.width()).min(DEPARTMENT_COLUMNS);
        let ids = widest(&|item| id(item).len());
        let ages = widest(&|item| item.age.width());
        let flags_width = |item: &Item| item.flags.iter().map(|flag| flag.text.width() + 2).sum::<usize>();
        let flags = widest(&flags_width).min(self.width() / 2);
        for item in &section.items {
            let mut line = self.line().put(PLAIN, "  ").cell(BOLD, columns_of(item).0, departments);
            line = line.cell(DIM, &id(item), ids).cell(PLAIN, &item.age, ages);
            for (at, flag) in item.flags.iter().enumerate() {
                line = line.put(DIM, if at == 0 { "" } else { ", " }).put(style(flag.tone), &flag.text);
            }
            if is_narrow(self.columns) {
                lines.push(std::mem::replace(&mut line, self.line().put(PLAIN, "    ")).finish());
            } else {
                let gap = if item.flags.is_empty() { 0 } else { 2 };
                line = line.put(PLAIN, &" ".repeat(gap + flags.saturating_sub(flags_width(item))));
            }
            if item.run_ask.is_some() {
                lines.push(line.put(PLAIN, &item.title).finish());
                lines.extend(further_lines(item, self.columns, self.sections.len() == 1, self.lang));
                continue;
            }
            let mut title = columns_of(item).1.to_owned();
            if item.kind == ItemKind::Check {
                title = format!("agent-team check approve {title}");
            }
            let mut detail = item.detail.clone();
            // A question that `ask` put has its own first line as its title.
            if item.kind == ItemKind::Question && item.detail.lines().next() == Some(&title) {
                detail = item.detail[title.len()..].trim_start().to_owned();
            }
            if !item.options.is_empty() {
                detail = format!("{detail} [{}]", item.options.join(" / ")).trim_start().to_owned();
            }
            if !is_narrow(self.columns) && takes_two_lines(section.topic, self.columns) {
                lines.push(line.put(PLAIN, &title).finish());
                let detail = self.line().put(PLAIN, "    ").put(DIM, &detail).finish();
                lines.extend(Some(detail).filter(|line| !line.is_empty()));
                continue;
            }
            // A long title leaves room for the reason, which is often what matters.
            let shared = (line.room / 2).max(line.room.saturating_sub(detail.width() + 3));
            let title = if detail.is_empty() { title } else { fit(&title, shared) };
            let joint = if title.is_empty() || detail.is_empty() { "" } else { " · " };
            let line = line.put(PLAIN, &title).put(DIM, joint).put(DIM, &detail).finish();
            lines.extend(Some(line).filter(|line| !line.is_empty()));
        }
    }

    /// A command is never cut: it has to run as printed.
    fn rest(&self, section: &Section, lines: &mut Vec<String>) {
        let Some(command) = &section.more else { return };
        let count = section.total - section.items.len();
        let count = self.lang.pick(format!("  另有 {count} 项："), format!("  {count} more: "));
        if is_narrow(self.columns) {
            lines.extend([self.line().put(DIM, count.trim_end()).text, format!("  {command}")])
        } else {
            lines.push(format!("{DIM}{count}{DIM:#}{command}"))
        }
    }
}

/// What stands first in a row, and its title. A sum that is no task's begins with what it is the sum of.
fn columns_of(item: &Item) -> (&str, &str) {
    if item.spent.is_some() && item.task_id.is_none() { (&item.title, "") } else { (&item.department, &item.title) }
}

/// The lines that follow an item of `run`, in the overview or in a section that `is_whole`. A command is wrapped, and
/// the ways to answer follow only if all of it fits, so that nobody allows what they have not seen.
pub fn further_lines(item: &Item, columns: Option<usize>, is_whole: bool, lang: Lang) -> Vec<String> {
    let Some(ask) = &item.run_ask else { return Vec::new() };
    let width = columns.unwrap_or(PIPE_COLUMNS).saturating_sub(6).max(2);
    let exact: Vec<_> = item.detail.lines().flat_map(|line| wrap(&line.replace('\t', " "), width)).collect();
    let shown = if is_whole { exact.len() } else { EXACT_LINES.min(exact.len()) };
    let mut lines: Vec<_> = exact[..shown].iter().map(|line| format!("    {DIM}>{DIM:#} {line}")).collect();
    if shown < exact.len() {
        let words = lang.pick("未显示完，全文：", "That is not all of it: ");
        lines.push(format!("    {DIM}{words}{DIM:#}agent-team reply {}", ask.item));
    } else {
        lines.extend(item.next.iter().map(|command| format!("    {command}")));
    }
    lines
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => AnsiColor::Cyan.on_default(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

/// A line that takes text until it is full.
struct ScreenLine {
    text: String,
    room: usize,
}

impl ScreenLine {
    fn put(mut self, style: Style, text: &str) -> Self {
        let text = fit(text, self.room);
        self.room = self.room.saturating_sub(text.width());
        if text.trim().is_empty() {
            self.text.push_str(&text)
        } else {
            self.text.push_str(&format!("{style}{text}{style:#}"))
        }
        self
    }

    /// A column of this width and the gap after it, or nothing if the column is empty in every row.
    fn cell(self, style: Style, text: &str, width: usize) -> Self {
        if width == 0 {
            return self;
        }
        let text = fit(text, width);
        let padding = " ".repeat((width + 2).saturating_sub(text.width()));
        self.put(style, &text).put(PLAIN, &padding)
    }

    fn finish(self) -> String {
        self.text.trim_end().to_owned()
    }
}

/// One line of text in pieces of at most `columns`.
fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut used = 0;
    for character in text.graphemes(true) {
        if used + character.width() > columns {
            pieces.push(std::mem::take(&mut piece));
            used = 0;
        }
        used += character.width();
        piece += character;
    }
    pieces.push(piece);
    pieces
}

/// `text` on one line of at most `columns`, ending in `…` if it was cut. What reads as one character stays whole.
fn fit(text: &str, columns: usize) -> String {
    let text = text::in_plain_order(&text::one_line(text)).replace('\t', " ");
    if text.width() <= columns {
        return text;
    }
    let Some(mut room) = columns.checked_sub(1) else { return String::new() };
    let fits = |character: &&str| room.checked_sub(character.width()).map(|left| room = left).is_some();
    text.graphemes(true).take_while(fits).chain(["…"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_counts_columns_and_keeps_joined_characters_whole() {
        assert_eq!(fit("账本导出", 8), "账本导出");
        assert_eq!(fit("账本导出", 6), "账本…");
        assert_eq!(fit("a👨‍👩‍👧bcd", 4), "a👨‍👩‍👧…");
        assert_eq!(fit("a🇨🇳bcd", 3), "a…");
        assert_eq!(fit("a\x1b[2J\tb", 20), "a [2J b");
    }
}
