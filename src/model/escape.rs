//! Escaping users' text for Markdown, so that it stays text for whoever reads the file or builds a site from it.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use super::text::{changes_direction, field, is_control};

/// An invisible word joiner. Within an address it keeps a site from making a link, which no other escape does.
const NO_LINK: &str = "&#8288;";

/// Who reads a piece of Markdown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// Only a model, for which each escape is noise. The text must not open a tag, a comment or a link.
    Agent,
    /// Also whatever builds the project's `docs/`. Vue, Liquid, MDX and Hugo run what stands in braces, MDX takes
    /// most `<` for a tag, and a build fails on some addresses.
    Site,
}

/// As [`field`], for a Markdown file in `docs/`.
pub fn markdown(text: &str) -> Cow<'_, str> {
    markdown_for(Reader::Site, text)
}

pub fn markdown_for(reader: Reader, text: &str) -> Cow<'_, str> {
    let text = field(text);
    if !text.contains(|c| matches!(c, '&' | '<' | ']' | '{' | '/' | '.') || changes_direction(c)) {
        return text;
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for (at, c) in text.char_indices() {
        let after = &text[at + c.len_utf8()..];
        let is_special = match (c, reader) {
            ('&', _) => entity_at(&text[at..]).is_some(),
            (']', _) => after.starts_with('('),
            ('<', Reader::Agent) => after.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)),
            ('<', Reader::Site) => !after.starts_with(' '),
            (_, Reader::Site) => c == '{' || changes_direction(c),
            (_, Reader::Agent) => false,
        };
        if reader == Reader::Site && is_within_bad_address(&text, at) {
            escaped.push_str(NO_LINK);
        }
        if is_special {
            escaped.push_str(&entity(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

pub(super) fn has_bad_address(text: &str) -> bool {
    text.match_indices(['/', '.']).any(|(at, _)| is_within_bad_address(text, at))
}

/// Whether an address goes on at `at` that would fail a site's build as a link. Docusaurus stops at one that it cannot
/// parse, such as `http://host:port`, and VitePress at one to localhost.
fn is_within_bad_address(text: &str, at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    let follows = |start: &str| {
        before
            .len()
            .checked_sub(start.len())
            .and_then(|at| before.get(at..))
            .is_some_and(|it| it.eq_ignore_ascii_case(start))
    };
    let address = match rest.as_bytes().first() {
        Some(b'/') if follows(":/") => &rest[1..],
        Some(b'.') if follows("www") => rest,
        _ => return false,
    };
    let authority = address.split([' ', '/', '?', '#']).next().unwrap_or_default();
    let authority = authority.trim_end_matches(['.', ',', ';', ':', '!', ')']).to_ascii_lowercase();
    let (host, port) = authority.split_once(':').unwrap_or((&authority, "80"));
    let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
        && host.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_alphabetic))
        && !host.starts_with("localhost")
        && !host.contains("xn--");
    let has_port = port.bytes().all(|c| c.is_ascii_digit()) && port.parse::<u16>().is_ok();
    !(has_port && (is_name || host.parse::<Ipv4Addr>().is_ok()))
}

/// As [`markdown`] for several lines, none of which can start a heading, a rule or a code fence.
pub fn markdown_lines(text: &str) -> String {
    markdown_lines_for(Reader::Site, text)
}

pub fn markdown_lines_for(reader: Reader, text: &str) -> String {
    let escape = |line: &str| {
        let line = markdown_for(reader, line);
        let start = line.trim_start();
        let starts_with_any = |marks: &[&str]| marks.iter().any(|mark| start.starts_with(mark));
        if starts_with_any(&["#", "```", "~~~", "--", "=="]) {
            format!("\\{start}")
        } else if reader == Reader::Agent {
            line.into_owned()
        } else if starts_with_any(&["import ", "export ", ":::"]) {
            // MDX would run the line as JavaScript, or open a container.
            start.chars().take(1).map(entity).collect::<String>() + &start[1..]
        } else {
            // `[name]: page` would define a link, which may be dead.
            line.replace("]:", "&#93;:")
        }
    };
    text.lines().map(escape).collect::<Vec<_>>().join("\n")
}

fn entity(c: char) -> String {
    match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        _ => format!("&#{};", u32::from(c)),
    }
}

/// The character and the length of the entity with which `text` starts, if [`entity`] could have written it.
fn entity_at(text: &str) -> Option<(char, usize)> {
    let length = text.bytes().take(10).position(|byte| byte == b';')? + 1;
    let c = match &text[..length] {
        "&amp;" => '&',
        "&lt;" => '<',
        numbered => char::from_u32(numbered.strip_prefix("&#")?.strip_suffix(';')?.parse().ok()?)?,
    };
    (!is_control(c) && entity(c) == text[..length]).then_some((c, length))
}

/// Undoes [`markdown`].
pub fn from_markdown(text: &str) -> Cow<'_, str> {
    if !text.contains(['&', '|']) {
        return text.into();
    }
    let text = text.replace("\\|", "|");
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.as_str();
    while let Some(at) = rest.find('&') {
        let (c, length) = entity_at(&rest[at..]).unwrap_or(('&', 1));
        plain.push_str(&rest[..at]);
        if !rest[at..].starts_with(NO_LINK) {
            plain.push(c);
        }
        rest = &rest[at + length..];
    }
    (plain + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_stays_text_and_reads_back_exactly() {
        assert_eq!(markdown("a | b <!-- [x](y) 1 < 2 & 3"), "a \\| b &lt;!-- [x&#93;(y) 1 < 2 & 3");
        for text in ["a \\| b", "&lt;b> &amp;lt; <b>", "C:\\new [x](y) &#93;"] {
            assert_eq!(from_markdown(&markdown(text)), text);
        }
    }

    #[test]
    fn markdown_holds_nothing_that_a_site_generator_runs() {
        let text = "{{ a }} {% b %} {{< c >}} x<=1 http://localhost:3000 &#123; \u{202e}";
        let escaped = "&#123;&#123; a }} &#123;% b %} &#123;&#123;< c >}} x&lt;=1 http:/&#8288;/localhost:3000 &amp;#123; &#8238;";
        assert_eq!(markdown(text), escaped);
        assert_eq!(from_markdown(escaped), text);
        assert_eq!(markdown("http://host:port www.a:b"), "http:/&#8288;/host:port www&#8288;.a:b");
        for sound in ["https://www.example.com:8080/a?b, or http://127.0.0.1.", "a/b // c.d"] {
            assert_eq!(markdown(sound), sound);
        }
        assert_eq!(markdown_lines("import a\n::: b\n[c]: d"), "&#105;mport a\n&#58;:: b\n[c&#93;: d");
        assert_eq!(markdown_lines_for(Reader::Agent, "import {a}\nx<=1 <b>"), "import {a}\nx<=1 &lt;b>");
    }
}
