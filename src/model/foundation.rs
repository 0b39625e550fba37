//! Finding a project's goal in the document that describes it, whatever shape its author gave that.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::front_matter;
use super::search::fold;

/// The usual foundation. A layer records its foundation only if that is another file.
pub const SPEC: &str = "docs/spec.md";

const GOAL_WORDS: [&str; 8] = ["goal", "goals", "purpose", "objective", "objectives", "aim", "目标", "目的"];
/// These head a section that says who the project is for, or what it is not for.
const OTHER_WORDS: [&str; 6] = ["non", "非目标", "目标用户", "目标人群", "目标受众", "目标平台"];

/// A heading or a paragraph, on one line and without its markup.
struct Block {
    /// 1 to 6 for a heading.
    level: Option<usize>,
    text: String,
}

/// What stands under a heading such as "Goal", or after a label such as "Goal:". Failing that, how the text starts.
pub fn goal(document: &str) -> String {
    let blocks = blocks(front_matter::split(document).map_or(document, |(_, body)| body));
    let paragraphs = |blocks: &[Block]| {
        let first = blocks.iter().skip_while(|block| block.level.is_some()).take_while(|block| block.level.is_none());
        first.map(|block| block.text.as_str()).collect::<Vec<_>>().join(" / ")
    };
    for (at, block) in blocks.iter().enumerate() {
        let rest = &blocks[at + 1..];
        let (label, value) = block.text.split_once([':', '：']).unwrap_or((&block.text, ""));
        if !names_goal(label) || (block.level.is_none() && label == block.text) {
            continue;
        }
        let goal = if value.trim().is_empty() {
            let is_within = |other: &&Block| other.level.is_none() || other.level > block.level.or(Some(6));
            paragraphs(&rest[..rest.iter().take_while(is_within).count()])
        } else {
            value.trim().to_owned()
        };
        if !goal.is_empty() {
            return goal;
        }
    }
    match paragraphs(&blocks) {
        start if start.is_empty() => blocks.into_iter().next().map(|block| block.text).unwrap_or_default(),
        start => start,
    }
}

fn names_goal(label: &str) -> bool {
    const LONGEST: usize = 40;
    let label = fold(label);
    let has = |wanted: &&str| {
        if wanted.is_ascii() {
            label.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == *wanted)
        } else {
            label.contains(wanted)
        }
    };
    label.len() <= LONGEST && GOAL_WORDS.iter().any(has) && !OTHER_WORDS.iter().any(has)
}

/// Code, comments and pictures are left out.
fn blocks(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut text = String::new();
    let mut hidden = 0;
    for event in Parser::new(markdown) {
        let mut end_block = |level| {
            if !text.trim().is_empty() {
                blocks.push(Block { level, text: text.trim().to_owned() });
            }
            text.clear();
        };
        match event {
            Event::End(TagEnd::Heading(level)) => end_block(Some(level as usize)),
            Event::End(TagEnd::Paragraph | TagEnd::Item) | Event::Start(Tag::List(_)) => end_block(None),
            Event::Start(Tag::CodeBlock(_) | Tag::Image { .. }) => hidden += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::Image) => hidden -= 1,
            Event::Text(words) | Event::Code(words) if hidden == 0 => text.push_str(&words),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_goal_is_found_in_documents_of_any_shape() {
        for (document, expected) in [
            (
                "# App\n\nIntro.\n\n## Non-goals\nSync\n\n## 1. Goals\n\n- Keep\n  books\n- Export\n\n## Scope\nNo",
                "Keep books / Export",
            ),
            ("# 记账\r\n\r\n## 目标用户\r\n家庭\r\n\r\n## 一、项目目标\r\n\r\n记**账**\r\n", "记账"),
            ("# App\n\n- Owner: me\n- **Goal**: keep books\n- Due: May", "keep books"),
            ("# 记账\n\n目标：月底对账\n", "月底对账"),
            (
                "---\ngoal: x\n---\n# App\n![badge](b.svg)\n<!-- note -->\n\nOur goal is a ledger.\n\n## Use\nRun",
                "Our goal is a ledger.",
            ),
            ("Goal\n====\n\n```\ncode\n```\n# Scope\n\nA ledger", "A ledger"),
            ("# A ledger\n", "A ledger"),
        ] {
            assert_eq!(goal(document), expected, "{document}");
        }
    }
}
