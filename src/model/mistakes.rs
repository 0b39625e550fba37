//! The shared list of mistakes: Markdown that agents also edit by hand, newest entry first.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use super::merge::Block;
use super::{Lang, endings, formatting, ids};
use crate::clock;
use crate::error::{Code, Error, Result};

/// How the last line of an entry starts. Its id tells the entry from others, even after its words were edited.
const ID: &str = "<!-- agent-team:mistake:";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Mistake {
    pub date: String,
    pub department: String,
    pub title: String,
    pub wrong: String,
    pub right: String,
    /// The event that it came from.
    pub event: String,
}

fn labels(lang: Lang) -> [&'static str; 3] {
    lang.pick(["错误:", "正确:", "关联:"], ["Wrong: ", "Right: ", "Related: "])
}

/// One entry as it is stored.
#[derive(Clone, Debug, Default)]
struct Entry {
    /// Its bytes in the file.
    span: Range<usize>,
    date: String,
    department: String,
    title: String,
    /// The text under each of the [`labels`].
    values: [Option<String>; 3],
    id: Option<String>,
    /// We write no blank line below a heading, and formatters do.
    is_reformatted: bool,
    /// Whether it has no heading of its own, because a merge found that the same as the one above.
    shares_heading: bool,
}

impl Entry {
    fn from_heading(line: &str, at: usize) -> Option<Self> {
        let is_gap = |c: char| c == '·' || c.is_whitespace();
        let heading = line.strip_prefix("##")?.trim_start_matches('#').trim();
        let (date, rest) = heading.split_once(is_gap).filter(|(date, _)| clock::starts_with_date(date))?;
        let rest = rest.trim_start_matches(is_gap);
        // A department's name may itself hold the dot.
        let is_bracketed = |name: &str| name.trim_start_matches('\\').starts_with('[') && !name.contains(']');
        let bracketed = rest.split_once("] ·").filter(|(name, _)| is_bracketed(name));
        let (department, title) = bracketed.or_else(|| rest.split_once('·')).unwrap_or(("", rest));
        Some(Self {
            span: at..at,
            date: date.to_owned(),
            department: department.trim().trim_matches(['[', ']', '\\']).to_owned(),
            title: title.trim().to_owned(),
            ..Self::default()
        })
    }

    fn mistake(&self) -> Mistake {
        let read = |stored: &str| formatting::read(stored, self.is_reformatted).into_owned();
        let [wrong, right, event] =
            self.values.each_ref().map(|value| read(value.as_deref().unwrap_or_default().trim()));
        Mistake {
            date: self.date.clone(),
            department: read(&self.department),
            title: read(&self.title),
            wrong,
            right,
            event,
        }
    }
}

/// Which of the [`labels`] a list item has, and its text.
fn labelled(line: &str) -> Option<(usize, &str)> {
    let (label, value) = formatting::list_item(line)?.split_once([':', '：'])?;
    let is_bold = label.starts_with(['*', '_']) && !label.ends_with(['*', '_']);
    let label = label.trim_matches(['*', '_', ' ']);
    let is_label = |ours: &str| ours.trim_end_matches([':', ' ']).eq_ignore_ascii_case(label);
    let position = [Lang::Zh, Lang::En].into_iter().find_map(|lang| labels(lang).into_iter().position(is_label))?;
    Some((position, if is_bold { value.trim_start_matches(['*', '_']) } else { value }))
}

/// The entries of a file, and where each line lies that has a label but belongs to none.
#[derive(Default)]
struct Reading {
    entries: Vec<Entry>,
    strays: Vec<usize>,
    in_entry: bool,
    /// The value that a wrapped line would go on with.
    open_value: Option<usize>,
}

impl Reading {
    /// Headings in a code fence or a comment are examples.
    fn of(text: &str) -> Self {
        let mut reading = Self::default();
        let mut fenced = false;
        let mut commented = false;
        for (at, whole) in endings::lines(text) {
            let line = whole.trim();
            let open_value = reading.open_value.take();
            if commented || (!fenced && line.starts_with("<!--")) {
                commented = !line.contains("-->");
                if let Some((id, entry)) = line.strip_prefix(ID).zip(reading.current()) {
                    entry.id = id.split(' ').next().map(str::to_owned);
                }
            } else if line.starts_with("```") || line.starts_with("~~~") {
                fenced = !fenced;
            } else if !fenced {
                reading.read_line(at, whole, open_value);
            }
            if let Some(entry) = reading.current() {
                entry.span.end = at + whole.len();
            }
        }
        reading
    }

    fn current(&mut self) -> Option<&mut Entry> {
        self.entries.last_mut().filter(|_| self.in_entry)
    }

    fn read_line(&mut self, at: usize, whole: &str, open_value: Option<usize>) {
        let line = whole.trim();
        let heading = Entry::from_heading(line, at);
        if heading.is_some() || line.starts_with("## ") {
            self.in_entry = heading.is_some();
            self.entries.extend(heading);
            return;
        }
        let Some(entry) = self.current() else { return self.strays.extend(labelled(line).map(|_| at)) };
        if let Some((position, value)) = labelled(line) {
            // Git's union merge writes once the first lines that two entries have in common.
            if entry.values[position].is_some() {
                let mut next = Entry { span: at..at, id: None, shares_heading: true, ..entry.clone() };
                next.values[position..].fill(None);
                self.entries.push(next);
            }
            self.entries.last_mut().expect("there is an entry").values[position] = Some(value.to_owned());
            self.open_value = Some(position);
        } else if line.is_empty() {
            entry.is_reformatted |= entry.values.iter().all(Option::is_none);
        } else if let Some(position) =
            open_value.filter(|_| whole.starts_with([' ', '\t']) && formatting::continues(line))
        {
            formatting::unwrap_into(entry.values[position].get_or_insert_default(), line);
            self.open_value = open_value;
        }
    }
}

/// The entries in file order.
fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Reading::of(text).entries;
    // It writes their common last lines once too, so that one entry breaks off where the next begins.
    for at in (1..entries.len()).rev() {
        let [entry, next] = &mut entries[at - 1..=at] else { unreachable!("these are two") };
        let last_line = text[entry.span.clone()].lines().next_back().unwrap_or_default();
        let breaks_off = entry.span.end == next.span.start && labelled(last_line).is_some();
        let has_our_heading = !entry.department.is_empty() && entry.values[0].is_some();
        if breaks_off && (next.shares_heading || has_our_heading) {
            let missing = entry.values.iter_mut().zip(&next.values).rev().take_while(|(own, _)| own.is_none());
            missing.for_each(|(own, shared)| own.clone_from(shared));
        }
    }
    entries
}

/// Newest first, even if somebody added one at the end. One that a merge left twice is given once.
pub fn parse(text: &str) -> Vec<Mistake> {
    let mut seen = std::collections::HashSet::new();
    let mut mistakes: Vec<_> = entries(text).iter().map(Entry::mistake).filter(|it| seen.insert(it.clone())).collect();
    mistakes.sort_by_cached_key(|mistake| Reverse(clock::leading_date(&mistake.date)));
    mistakes
}

/// The number of each line that has an entry's label, but no heading with a date above it.
pub fn unreadable_lines(text: &str) -> Vec<usize> {
    Reading::of(text).strays.into_iter().map(|at| endings::lines(&text[..at]).count() + 1).collect()
}

fn render(mistake: &Mistake, lang: Lang) -> String {
    let Mistake { date, department, title, .. } = mistake;
    let mut entry = format!("## {date} · [{department}] · {}\n", formatting::write_in_heading(title));
    for (label, value) in labels(lang).into_iter().zip([&mistake.wrong, &mistake.right, &mistake.event]) {
        entry += &format!("- {label}{}\n", formatting::write(value));
    }
    let id = ids::short_digest(&entry);
    format!("{entry}{ID}{id} -->\n")
}

/// `text` with one more entry, before the others. Every other byte is kept.
pub fn add(text: &str, mistake: &Mistake, lang: Lang) -> Result<String> {
    let entry = render(mistake, lang);
    let (at, entry) = match entries(text).first() {
        Some(first) => (first.span.start, entry + "\n"),
        None => (text.len(), format!("{}{entry}", if endings::strip(text).is_some() { "\n" } else { "\n\n" })),
    };
    let added = [&text[..at], &endings::like(text, &entry), &text[at..]].concat();
    if parse(&added).contains(mistake) {
        return Ok(added);
    }
    Err(Error::new(Code::Damaged, "it ends inside a code fence or a comment, where a new entry would be hidden"))
}

/// `text` with a heading and all three lines for each entry that git's union merge ran into another.
pub fn untangle(text: &str, lang: Lang) -> String {
    let mut untangled = String::new();
    let mut end = 0;
    for entry in entries(text) {
        let own = &text[entry.span.clone()];
        untangled += &text[end..entry.span.start];
        end = entry.span.end;
        let own_values = own.lines().filter(|line| labelled(line.trim()).is_some()).count();
        if !entry.shares_heading && own_values == entry.values.iter().flatten().count() {
            untangled += own;
            continue;
        }
        // Whatever else was written within the entry stays below it.
        let is_ours = |line: &str| {
            labelled(line).is_some()
                || line.starts_with(ID)
                || line.is_empty()
                || Entry::from_heading(line, 0).is_some()
        };
        let remarks: String = own.lines().filter(|line| !is_ours(line.trim())).flat_map(|line| [line, "\n"]).collect();
        let gap = if end < text.len() { "\n" } else { "" };
        untangled += &endings::like(text, &format!("{}{remarks}{gap}", render(&entry.mistake(), lang)));
    }
    untangled + &text[end..]
}

/// The file as a merge sees it.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut counts = std::collections::HashMap::<String, usize>::new();
    let mut end = text.len();
    // From the oldest, so that counting the entries without an id gives each the same number in every version.
    for entry in entries(text).into_iter().rev() {
        blocks.extend(paragraphs(&text[entry.span.end..end]).into_iter().rev());
        end = entry.span.start;
        let Mistake { date, department, title, event, .. } = entry.mistake();
        let id = entry.id.unwrap_or_else(|| {
            let about = if event.is_empty() { formatting::words_digest(&title) } else { event };
            let count = counts.entry(format!("{date} {department} {about}")).or_default();
            *count += 1;
            format!("{date} {department} {about} {count}")
        });
        let day = clock::leading_date(&date).map_or(0, i64::from);
        let own = &text[entry.span];
        blocks.push(Block::entry(own, id, (-day, String::new()), own));
    }
    blocks.extend(paragraphs(&text[..end]).into_iter().rev());
    blocks.reverse();
    blocks
}

/// Splits at blank lines, but not within a code fence or a comment.
fn paragraphs(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut start = 0;
    let mut is_after_blank = false;
    let mut fenced = false;
    let mut commented = false;
    for (at, line) in endings::lines(text).map(|(at, line)| (at, line.trim())) {
        if is_after_blank && !line.is_empty() && !fenced && !commented {
            blocks.push(Block::prose(&text[start..at]));
            start = at;
        }
        is_after_blank = line.is_empty();
        if commented || (!fenced && line.starts_with("<!--")) {
            commented = !line.contains("-->");
        } else {
            fenced ^= line.starts_with("```") || line.starts_with("~~~");
        }
    }
    blocks.extend((start < text.len()).then(|| Block::prose(&text[start..])));
    blocks
}
