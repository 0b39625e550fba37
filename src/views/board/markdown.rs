//! A report as HTML that can do nothing: it has no tag of the author's, no link and no image.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

pub fn html(source: &str) -> String {
    let mut targets = Vec::new();
    let events = Parser::new_ext(source, Options::ENABLE_TABLES).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let is_own_text = matches!(link_type, LinkType::Autolink | LinkType::Email);
                targets.push((!is_own_text).then_some(dest_url));
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Text(format!(" ({})", targets.pop()??).into()),
            // An alignment becomes a style attribute, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            Event::Start(Tag::Heading { level, .. }) => {
                Event::Start(Tag::Heading { level: below_ours(level), id: None, classes: vec![], attrs: vec![] })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_ours(level))),
            Event::SoftBreak => Event::HardBreak,
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn below_ours(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::html;

    #[test]
    fn structure_is_kept_while_tags_links_and_images_become_text() {
        assert_eq!(html("# A\n\n**b** <i>c</i>"), "<h3>A</h3>\n<p><strong>b</strong> &lt;i&gt;c&lt;/i&gt;</p>\n");
        assert_eq!(html("[a](javascript:b) ![c](d.png)"), "<p>a (javascript:b) c (d.png)</p>\n");
        assert_eq!(html("<script>a</script>"), "<pre><code>&lt;script&gt;a&lt;/script&gt;</code></pre>\n");
        assert_eq!(html("<https://a.example>"), "<p>https://a.example</p>\n");
        assert!(!html("| a |\n|--:|\n| 1 |").contains("style"));
    }
}
