//! Keys and tokens that are known by their form. Every command's text passes through here, and so does every line of
//! an expert package, so for speed it uses no regular expression.

use std::borrow::Cow;
use std::ops::Range;

/// What stands where a credential was.
pub const REDACTED: &str = "REDACTED";

/// The starts of well-known services' keys.
const PREFIXES: [&str; 17] = [
    "sk-",
    "sk_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "AKIA",
    "AKID",
    "AIza",
];
/// How each of a web token's first two parts starts: `{"` in base64.
const WEB_TOKEN: &str = "eyJ";
const SHORTEST_KEY: usize = 19;
/// No word or number that people write is this long and mixes letters with digits.
const RANDOM_RUN: usize = 16;

/// `text` with [`REDACTED`] for each credential whose form is certain. It is borrowed if there was none.
/// Escapes such as `\n` are left whole, so JSON stays valid.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut places: Vec<_> = known_key_forms(text).filter(|place| is_certain(&text[place.clone()])).collect();
    places.extend(private_keys(text).into_iter().flatten());
    replace(text, places)
}

/// `text` with [`REDACTED`] at each of these places.
pub fn replace(text: &str, mut places: Vec<Range<usize>>) -> Cow<'_, str> {
    if places.is_empty() {
        return text.into();
    }
    places.sort_by_key(|place| place.start);
    let mut replaced = String::with_capacity(text.len());
    let mut end = 0;
    for place in places {
        if place.start >= end {
            replaced.extend([&text[end..place.start], REDACTED]);
        }
        end = end.max(place.end);
    }
    (replaced + &text[end..]).into()
}

/// Where a word starts as a well-known service's key or a web token does. Some of them are only names or samples.
pub fn known_key_forms(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut end = 0;
    (0..bytes.len().saturating_sub(SHORTEST_KEY - 1)).filter_map(move |start| {
        if !matches!(bytes[start], b's' | b'g' | b'x' | b'A' | b'e') || start < end || !starts_word(&bytes[..start]) {
            return None;
        }
        let rest = &text[start..];
        let is_web_token = rest.starts_with(WEB_TOKEN);
        if !is_web_token && !PREFIXES.iter().any(|prefix| rest.starts_with(prefix)) {
            return None;
        }
        let belongs = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || (is_web_token && c == '.');
        let word = rest.split(|c| !belongs(c)).next()?.trim_end_matches('.');
        end = start + word.len();
        (word.len() >= SHORTEST_KEY && (!is_web_token || word.contains('.'))).then_some(start..end)
    })
}

/// Whether a word can start after this text. An escape such as `\n` or `%20` ends the word before it.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => true,
        [.., b'\\', b'u', _, _, _, last] if last.is_ascii_hexdigit() => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether one of the [`known_key_forms`] is random enough to be a real key, unlike `sk-learn-1-5-migration`.
fn is_certain(word: &str) -> bool {
    let Some(prefix) = PREFIXES.iter().find(|prefix| word.starts_with(**prefix)) else {
        return word.split('.').nth(2).is_some_and(|signature| signature.len() >= RANDOM_RUN);
    };
    let rest = &word[prefix.len()..];
    let lower = rest.to_ascii_lowercase();
    if ["example", "xxxxxx", "redacted"].iter().any(|sample| lower.contains(sample)) {
        return false;
    }
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let mut long_runs = rest.split(['_', '-']).filter(|run| run.len() >= RANDOM_RUN);
    match *prefix {
        // Many ordinary names start like this.
        "sk-" | "sk_" => long_runs.any(|run| has_digit(run) && run.contains(char::is_alphabetic)),
        // These keys may hold so many hyphens that no run is long.
        _ if has_digit(rest) && rest.contains(char::is_lowercase) && rest.contains(char::is_uppercase) => true,
        _ => long_runs.next().is_some(),
    }
}

/// Whether the line holds the header of a private key.
pub fn is_private_key(line: &str) -> bool {
    line.split_once(KEY_START).is_some_and(|(_, rest)| rest.contains("PRIVATE KEY"))
}

const KEY_START: &str = "-----BEGIN ";
const KEY_END: &str = "-----END ";

/// For each private key, where the pieces of its body lie. Its lines may be quoted, indented or joined by `\n`.
pub fn private_keys(text: &str) -> Vec<Vec<Range<usize>>> {
    let mut keys = Vec::new();
    for (at, _) in text.match_indices(KEY_START) {
        let Some((kind, rest)) = text[at + KEY_START.len()..].split_once("-----") else { break };
        if kind.contains("PRIVATE KEY") && !kind.contains('\n') {
            let start = text.len() - rest.len();
            let body = key_body(rest.split(KEY_START).next().unwrap_or_default());
            keys.push(body.into_iter().map(|piece| start + piece.start..start + piece.end).collect::<Vec<_>>());
        }
    }
    keys.retain(|body| !body.is_empty());
    keys
}

/// The pieces of a key's body in the text after its header. Text that only mentions the header has none.
fn key_body(text: &str) -> Vec<Range<usize>> {
    /// The words of a key's own headers, such as `Proc-Type: 4,ENCRYPTED`, that may stand before its body.
    const HEADER_WORDS: usize = 16;
    /// A key's lines have 64 characters or more.
    const LINE: usize = 40;

    let end = text.find(KEY_END);
    let mut words = base64_words(&text[..end.unwrap_or(text.len())]);
    let is_body = |word: &Range<usize>, shortest: usize| {
        let word = &text[word.clone()];
        word.len() >= shortest && word.contains(char::is_uppercase) && word.contains(char::is_lowercase)
    };
    let shortest = if end.is_some() { RANDOM_RUN } else { LINE };
    let mut body = Vec::from_iter(words.by_ref().take(HEADER_WORDS).find(|word| is_body(word, shortest)));
    if body.is_empty() {
        return body;
    }
    // Lone signs, such as a `+` that joins two quoted lines, are no part of it.
    let mut words = words.filter(|word| word.len() > 1).peekable();
    body.extend(std::iter::from_fn(|| words.next_if(|word| word.len() >= RANDOM_RUN)));
    // The last line can be of any length, and a checksum may follow it.
    let last: Vec<_> = words.take(3).collect();
    if end.is_some() && last.len() < 3 {
        body.extend(last);
    }
    body
}

/// The runs of base64 characters. The letter of an escape such as `\n` is in none.
fn base64_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let is_base64 = move |at: usize| {
        let is_escaped = at > 0 && bytes[at - 1] == b'\\' && bytes[at] != b'/';
        let is_slash_escape = bytes[at..].starts_with(b"\\/");
        (bytes[at].is_ascii_alphanumeric() || b"+/=".contains(&bytes[at]) || is_slash_escape) && !is_escaped
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|at| is_base64(*at))?;
        end = (start..bytes.len()).find(|at| !is_base64(*at)).unwrap_or(bytes.len());
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invented(length: usize) -> String {
        "q7Zx2Lm9Rt4V".chars().cycle().take(length).collect()
    }

    #[test]
    fn a_key_goes_wherever_it_stands_and_nothing_else_does() {
        let web_token = format!("{WEB_TOKEN}{0}.{WEB_TOKEN}{0}.{0}", invented(24));
        let hyphens = format!("glpat-{0}-{0}_{0}", invented(6));
        let letters = format!("AKIA{}", "QWRT".repeat(4));
        let keys = PREFIXES.iter().map(|prefix| format!("{prefix}{}", invented(36)));
        for key in keys.chain([web_token, hyphens, letters, format!("sk-ant-api03-{0}-_{0}", invented(40))]) {
            for around in [
                "@",
                "Use @.",
                "密钥@，保密",
                "https://x:@/a?t=@&b",
                r#""a\n@""#,
                "Bearer%20@",
                r"\u0020@",
                "KEY_@ `@`",
            ] {
                assert_eq!(redact(&around.replace('@', &key)), around.replace('@', REDACTED));
            }
        }
    }

    #[test]
    fn names_samples_and_secrets_of_no_known_form_stay() {
        let texts = [
            "sk-learn-1-5-Migration-notes, sk_buff_alloc_v2_fastpath, sk_internationalization",
            "github_pat_rotation_2027.md, ghp_your_token_goes_here, AKIA-keys-in-the-vault",
            &format!("task-{0} disk_{0} password={0} {WEB_TOKEN}{0}", invented(36)),
            &format!("ghp_{} AKIA{}EXAMPLE", "x".repeat(36), "IOSFODNN7"),
            &format!("Files that start with {KEY_START}PRIVATE KEY----- are read by src/Components/KeyLoader"),
            &format!("{KEY_START}CERTIFICATE-----\n{}\n{KEY_END}CERTIFICATE-----", invented(64)),
        ];
        for text in texts {
            assert!(matches!(redact(text), Cow::Borrowed(_)), "{text}");
        }
    }

    #[test]
    fn a_private_key_loses_its_whole_body_however_its_lines_are_joined() {
        let key = |lines: [&str; 3], joint: &str| {
            let header = format!("Ours: {KEY_START}RSA PRIVATE KEY-----");
            let end = format!("{KEY_END}RSA PRIVATE KEY----- and AnotherLongIdentifier");
            [&header, "Proc-Type: 4,ENCRYPTED", lines[0], lines[1], lines[2], &end].join(joint)
        };
        let line = invented(64);
        for joint in ["\n", "\r\n  ", " ", "\\n", "\\n\" +\n\""] {
            let redacted = key([REDACTED; 3], joint);
            assert_eq!(redact(&key([&line, &line, "Ab3="], joint)), redacted);
            assert!(matches!(redact(&redacted), Cow::Borrowed(_)));
        }
        let cut = format!("{KEY_START}PRIVATE KEY-----\n{line}\n{line}\nThen deploy it");
        assert_eq!(redact(&cut), cut.replace(&line, REDACTED));
    }
}
