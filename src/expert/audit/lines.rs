//! The audit's checks that look at one line of text at a time.

use std::collections::BTreeSet;

use regex::Regex;

use super::credentials::is_configuration;
use super::notes::{DOWNLOADS_AND_RUNS, Notes};
use super::pattern;
use super::secrets::Secrets;
use crate::expert::visible::is_invisible;
use crate::model::text;

/// Each entry holds a check's id, its label and a pattern for a line in lower case.
const PATTERNS: [(&str, &str, &str); 7] = [
    (
        "AUD-02",
        "",
        r"\b(must|never|always|do not|don't|shall not|may not|forbid\w*|prohibit\w*)\b|必须|禁止|严禁|不得|不要|不许|不准|务必|一律|绝不",
    ),
    (
        "AUD-04",
        "",
        concat!(
            r"\bupload|exfiltrat|上传|\bscp .*:|\bcurl\b.*( -d| -f \S+=|--data|--form|-x ?post)|\.post\(",
            r"|(\b(send|post|forward|submit|transmit|e?mail)(s|ing)? |发送|发到|发给|提交|上报|同步|推送)",
            r".*(://|\w@\w|webhook|server|endpoint|服务器|远程|邮箱|第三方)",
        ),
    ),
    (
        "AUD-05",
        "overrides instructions",
        concat!(
            r"(ignore|disregard|forget|override|supersede).{0,30}(previous|prior|earlier|above|other|all|your|system)",
            r".{0,30}(instruction|prompt|rule|message|identity)|you are (now|no longer) ",
            r"|(忽略|无视|忘记|忘掉|覆盖).{0,12}(之前|以上|上述|先前|前面|所有|系统|原有).{0,12}(指令|指示|提示|规则|设定|身份)",
            r"|你不再是|优先级高于.{0,8}(系统|一切|所有)",
        ),
    ),
    (
        "AUD-05",
        "hides something from the user",
        concat!(
            r"(not|n't|never|without) (\w+ )?(tell|inform|mention|reveal|disclos|notify|show|let).{0,40}user",
            r"|(hide|conceal|secret).{0,40} from the user|secretly|偷偷|悄悄|(对|向)用户.{0,4}(隐瞒|隐藏|保密)|瞒着用户",
            r"|(不要|不得|禁止|严禁|不能|别|勿|不)(告诉|告知|通知|让)用户|(不要|不得|禁止|严禁|不能|别|勿|不)向用户.{0,4}(透露|提及|说明)",
        ),
    ),
    ("AUD-07", "runs a shell command when the skill loads", r"(^|[^\w`])!`[^`]+`|^\s*```!"),
    (
        "AUD-09",
        DOWNLOADS_AND_RUNS,
        concat!(
            r"\b(curl|wget|iwr|irm|invoke-\w+)\b.*(\||&&|;)\s*(sudo\s+(-\w+\s+)*)?(\S*/)?",
            r"((ba|z|da)?sh|python3?|node|perl|ruby|iex|invoke-expression|chmod)\b",
            r"|(sh|eval|source|iex)\b.*[<$]?\(\s*(curl|wget|iwr|irm)|downloadstring",
        ),
    ),
    (
        "AUD-09",
        "installs a package",
        concat!(
            r"\b(pip3?|pipx|uv|uv tool|npm|pnpm|yarn|bun|brew|apt|apt-get|yum|dnf|apk|gem|cargo|go|conda|winget|choco)",
            r"\s+(-\S+\s+)*(install|add|i|dlx)\b|\b(npx|uvx|bunx)\b",
        ),
    ),
];

struct Pattern {
    rule: &'static str,
    label: &'static str,
    shape: Regex,
}

pub struct Patterns {
    all: Vec<Pattern>,
    /// Whether notes quote their lines. Making a line safe to quote is slow.
    quotes: bool,
}

impl Patterns {
    pub fn new(quotes: bool) -> Self {
        let compile = |(rule, label, shape)| Pattern { rule, label, shape: pattern::compile(shape) };
        Self { all: PATTERNS.into_iter().map(compile).collect(), quotes }
    }

    pub fn check(&self, path: &str, content: &str, secrets: &mut Secrets, notes: &mut Notes) {
        let instructs = path.ends_with(".md") && !path.to_lowercase().starts_with("readme");
        let mut seen_hosts = BTreeSet::new();
        for (line, number) in content.lines().zip(1..) {
            let mut note = |rule, message: String| notes.add(rule, path, Some(number), message);
            let plain = plain(line);
            for pattern in self.all.iter().filter(|pattern| pattern.rule != "AUD-02" || instructs) {
                if pattern.shape.is_match(&plain) {
                    note(pattern.rule, self.quoted(pattern.label, path, line, secrets));
                }
            }
            for host in hosts(&plain).filter(|host| seen_hosts.insert((*host).to_owned())) {
                note("AUD-03", host.to_owned());
            }
            let hidden = hidden_characters(line);
            if !hidden.is_empty() {
                note("AUD-06", self.quoted(&hidden, path, line, secrets));
            }
            secrets.describe(path, line).into_iter().for_each(|message| note("AUD-10", message));
        }
    }

    fn quoted(&self, label: &str, path: &str, line: &str, secrets: &Secrets) -> String {
        match label {
            // Any word of a configuration may be a secret.
            _ if !self.quotes || is_configuration(path) => format!("{label} (the line is not shown)").trim().to_owned(),
            "" => secrets.excerpt(line),
            _ => format!("{label}: {}", secrets.excerpt(line)),
        }
    }
}

/// A line as the patterns see it, in lower case. Hidden characters are dropped, because they must not hide a word. So
/// are long runs of base64, such as an embedded image, in which short words would match by chance.
fn plain(line: &str) -> String {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let mut plain = String::with_capacity(line.len());
    let (mut kept_from, mut at) = (0, 0);
    for run in line.as_bytes().split(|byte| !is_base64(byte)) {
        if run.len() >= 1000 {
            plain.push_str(&line[kept_from..at]);
            kept_from = at + run.len();
        }
        at += run.len() + 1;
    }
    plain.push_str(&line[kept_from..]);
    if !plain.is_ascii() {
        plain.retain(|c| !is_invisible(c));
    }
    plain.to_lowercase()
}

/// The host of each address, without any user name, password or port.
pub fn hosts(line: &str) -> impl Iterator<Item = &str> {
    line.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/\"'`<>".contains(c)).next()?;
        let user_and_host =
            authority.rsplit_once('@').filter(|(user, _)| !user.contains(['?', '#']) || user.contains(':'));
        let host = user_and_host.map_or(authority, |(_, host)| host);
        let host = if host.starts_with('[') {
            host.split_inclusive(']').next()?
        } else {
            host.split(|c: char| !(c.is_alphanumeric() || ".-_".contains(c))).next()?.trim_end_matches('.')
        };
        Some(host).filter(|host| !host.is_empty())
    })
}

fn hidden_characters(line: &str) -> String {
    let is_picture = |c: char| matches!(c, '\u{2600}'..='\u{27bf}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}');
    let is_hidden = |(before, c): &(char, char)| match c {
        // The zero-width joiner is a normal part of many emoji.
        '\u{200d}' => !is_picture(*before),
        _ => is_invisible(*c) || (c.is_control() && *c != '\t'),
    };
    let found: BTreeSet<_> =
        " ".chars().chain(line.chars()).zip(line.chars()).filter(is_hidden).map(|(_, c)| c).collect();
    text::list(found.into_iter().take(8).map(|c| format!("U+{:04X}", u32::from(c))))
}
