//! The YAML header of a Markdown file.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::endings;
use super::search::fold;
use crate::error::{Error, Result};

/// A longer header is refused before it is parsed.
const LIMIT: usize = 64 * 1024;

/// The header between the first two `---` lines, and the body after it. Only blank lines may come before it.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(endings::BOM).trim_start();
    let mut lines = endings::lines(text);
    let start = lines.next().filter(|(_, first)| first.trim_end() == "---")?.1.len();
    let (end, closing) = lines.find(|(_, line)| line.trim_end() == "---")?;
    Some((&text[start..end], &text[end + closing.len()..]))
}

/// A header whose keys are spelt as YAML needs them: `Related task：X` becomes `related_task: X`.
pub fn with_plain_keys(header: &str) -> String {
    let plain = |line: &str| {
        let (key, value) = line.split_once([':', '：'])?;
        let key = fold(key.trim_end());
        let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_- ".contains(c));
        is_key.then(|| format!("{}: {}", key.replace(['-', ' '], "_"), value.trim_start()))
    };
    header.lines().map(|line| plain(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Parses a header as YAML. Read scalars into `String`: untyped, the commit `0012e45` is a float.
pub fn yaml<T: serde::de::DeserializeOwned>(header: &str) -> Result<T> {
    if header.len() > LIMIT {
        return Err(Error::invalid(format!("the front matter has {} bytes; the limit is {LIMIT}", header.len())));
    }
    // Aliases can multiply a short header, so what they expand to has limits of its own.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: 20_000, max_total_scalar_bytes: 16 * LIMIT, },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 10_000, },
    };
    // The blank line stands for `---`, so that an error's line number is the file's.
    serde_saphyr::from_str_with_options(&format!("\n{header}"), options).map_err(|error| {
        let cause = error.without_snippet().to_string();
        Error::invalid(format!("the front matter is not valid YAML: {}", cause.lines().next().unwrap_or_default()))
    })
}

/// A whole file of YAML or JSON, such as a plan. Only `true` and `false` are booleans, so a title can be `no`.
pub fn document(text: &str) -> Result<Value> {
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 100_000, },
    };
    serde_saphyr::from_str_with_options(&endings::with_lf(text), options).map_err(|error| {
        let cause = error.without_snippet().to_string();
        Error::invalid(format!("it is not valid YAML or JSON: {}", cause.lines().next().unwrap_or_default()))
    })
}

/// A header that is not YAML, read as `key: value` lines: people leave a `: ` unquoted in a sentence.
/// Indented lines are passed over, and `None` means that a key repeats or a line has no key.
pub fn lines(header: &str) -> Option<BTreeMap<String, String>> {
    if header.len() > LIMIT {
        return None;
    }
    let mut fields = BTreeMap::new();
    let entries = header.lines().filter(|line| !line.trim().is_empty() && !line.starts_with([' ', '\t', '#', '-']));
    for line in entries {
        let (key, value) = line.split_once(':')?;
        if fields.insert(key.trim().to_owned(), unquoted(value.trim()).to_owned()).is_some() {
            return None;
        }
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

/// A header of any shape, and why it is not strict YAML if it is not. Each top-level entry is then read by itself,
/// so that one unquoted `: ` spoils no other. Top-level scalars are text, as written.
pub fn lenient(header: &str) -> (Map<String, Value>, Option<Error>) {
    let (mut fields, fault) = match yaml::<Option<Map<String, Value>>>(header) {
        Ok(fields) => (fields.unwrap_or_default(), None),
        Err(error) => (Map::new(), Some(error)),
    };
    for entry in entries(&header[..header.floor_char_boundary(LIMIT)]) {
        let Some((key, written)) = entry.split_once([':', '：']) else { continue };
        let key = key.trim();
        let written = written.split_whitespace().collect::<Vec<_>>().join(" ");
        if fault.is_some() {
            let alone = yaml(&entry.replace("\n\t", "\n  "));
            fields.extend::<Map<_, _>>(
                alone.unwrap_or_else(|_| Map::from_iter([(key.into(), unquoted(&written).into())])),
            );
        }
        if let Some(value) = fields.get_mut(key).filter(|value| value.is_boolean() || value.is_number()) {
            *value = written.split(" #").next().unwrap_or_default().into();
        }
    }
    (fields, fault)
}

/// Each top-level line, with the indented lines and list items that follow it.
fn entries(header: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in header.split_inclusive('\n').filter(|line| !line.starts_with('#')) {
        match entries.last_mut() {
            Some(entry) if line.starts_with([' ', '\t', '-', '\r', '\n']) => entry.push_str(line),
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}

fn unquoted(value: &str) -> &str {
    ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote)).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_block_is_the_header() {
        assert_eq!(split("---\r\na: 1\r\n---\r\nbody\n---\n"), Some(("a: 1\r\n", "body\n---\n")));
        assert_eq!(split("---\na: 1\n---"), Some(("a: 1\n", "")));
        assert_eq!(split("# title\n---\na: 1\n---\n"), None);
    }

    #[test]
    fn the_fallback_keeps_a_whole_sentence_and_refuses_a_repeated_key() {
        assert_eq!(lines("summary: result: fine\nid: 'x'\n").unwrap()["summary"], "result: fine");
        assert_eq!(lines("decision: fail\ndecision: pass\n"), None);
    }

    #[test]
    fn one_broken_entry_spoils_no_other_and_scalars_stay_as_written() {
        let (fields, fault) =
            lenient("name: no\nabout: a: b\n  c\ntitle:\n  zh: 林\nid: 0012e45 # note\nskills:\n- x\n");
        let expected = r#"{"about":"a: b c","id":"0012e45","name":"no","skills":["x"],"title":{"zh":"林"}}"#;
        assert_eq!((Value::from(fields).to_string().as_str(), fault.is_some()), (expected, true));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn sound_entries_survive_any_neighbour(noise in "[a-c:：'\"#&*!|>{}\\[\\], \t\\-账\n]{0,40}", word in "[a-z账]{5,9}") {
            let (fields, _) = lenient(&format!("first: x{word}\nnoise: a: {noise}\nlast:\n  zh: x{word}\n"));
            let word = format!("x{word}");
            proptest::prop_assert_eq!(fields["first"].as_str(), Some(&*word));
            proptest::prop_assert_eq!(fields["last"]["zh"].as_str(), Some(&*word));
        }
    }
}
