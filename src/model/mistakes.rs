//! The shared list of mistakes: Markdown that agents also edit by hand, newest entry first.

use std::cmp::Reverse;

use serde::Serialize;

use super::text::{from_markdown, markdown};
use super::{Lang, endings};
use crate::clock;
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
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
    lang.pick(["- 错误:", "- 正确:", "- 关联:"], ["- Wrong: ", "- Right: ", "- Related: "])
}

impl Mistake {
    fn from_heading(line: &str) -> Option<Self> {
        let is_gap = |c: char| c == '·' || c.is_whitespace();
        let heading = line.strip_prefix("##")?.trim_start_matches('#').trim();
        let (date, rest) = heading.split_once(is_gap).filter(|(date, _)| clock::starts_with_date(date))?;
        let date = date.to_owned();
        let rest = rest.trim_start_matches(is_gap);
        // A department's name may itself hold the dot.
        let bracketed = rest.split_once("] ·").filter(|(name, _)| name.starts_with('[') && !name.contains(']'));
        let (department, title) = bracketed.or_else(|| rest.split_once('·')).unwrap_or(("", rest));
        let department = department.trim().trim_matches(['[', ']']);
        let title = title.trim();
        Some(Self { date, department: department.to_owned(), title: from_markdown(title).into(), ..Self::default() })
    }

    fn read_line(&mut self, line: &str) {
        let Some((label, value)) = line.split_once([':', '：']) else { return };
        let label = label.replace('*', "");
        let is_label = |ours: &str| ours.trim_end_matches([':', ' ']).eq_ignore_ascii_case(label.trim());
        let position = [Lang::Zh, Lang::En].into_iter().find_map(|lang| labels(lang).into_iter().position(is_label));
        if let Some(at) = position {
            *[&mut self.wrong, &mut self.right, &mut self.event][at] = from_markdown(value.trim()).into();
        }
    }
}

/// The entries, each with the offset of its heading. Headings in a code fence or a comment are examples.
fn entries(text: &str) -> Vec<(usize, Mistake)> {
    let mut found = Vec::<(usize, Mistake)>::new();
    let mut fenced = false;
    let mut commented = false;
    let mut in_entry = false;
    for (at, line) in endings::lines(text).map(|(at, line)| (at, line.trim())) {
        if commented || (!fenced && line.starts_with("<!--")) {
            commented = !line.contains("-->");
        } else if line.starts_with("```") || line.starts_with("~~~") {
            fenced = !fenced;
        } else if !fenced && (line.starts_with("## ") || Mistake::from_heading(line).is_some()) {
            let entry = Mistake::from_heading(line);
            in_entry = entry.is_some();
            found.extend(entry.map(|entry| (at, entry)));
        } else if in_entry
            && !fenced
            && let Some((_, entry)) = found.last_mut()
        {
            entry.read_line(line);
        }
    }
    found
}

/// Newest first, even if somebody added one at the end.
pub fn parse(text: &str) -> Vec<Mistake> {
    let mut mistakes: Vec<_> = entries(text).into_iter().map(|(_, mistake)| mistake).collect();
    mistakes.sort_by_cached_key(|mistake| Reverse(clock::leading_date(&mistake.date)));
    mistakes
}

/// `text` with one more entry, before the others. Every other byte is kept.
pub fn add(text: &str, mistake: &Mistake, lang: Lang) -> Result<String> {
    let [wrong, right, related] = labels(lang);
    let Mistake { date, department, event, .. } = mistake;
    let [title, what, instead] = [&mistake.title, &mistake.wrong, &mistake.right].map(|text| markdown(text));
    let entry = format!("## {date} · [{department}] · {title}\n{wrong}{what}\n{right}{instead}\n{related}{event}\n");
    let (at, entry) = match entries(text).first() {
        Some((at, _)) => (*at, entry + "\n"),
        None => (text.len(), format!("{}{entry}", if endings::strip(text).is_some() { "\n" } else { "\n\n" })),
    };
    let added = [&text[..at], &endings::like(text, &entry), &text[at..]].concat();
    if parse(&added).contains(mistake) {
        return Ok(added);
    }
    Err(Error::new(Code::Damaged, "it ends inside a code fence or a comment, where a new entry would be hidden"))
}
