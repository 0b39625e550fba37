//! Users' text cannot break a documentation site or turn a row around, and a site that would publish the layer is named.

use crate::support::{LAYER, Project, field, quote};

const TEXT: &str = "Fix {{ .Name }} {% raw %} {x} a<=b http://localhost:3000";

#[test]
fn no_markdown_that_we_write_holds_what_a_site_would_run() {
    let project = Project::new();
    let text = quote(TEXT);
    let answers: String = ["goal", "deliverable", "audience", "acceptance", "resources", "risks"]
        .map(|answer| format!(" --foundation-{answer} {}", quote(format!("{TEXT}\n\nimport {answer}"))))
        .concat();
    let role = quote(format!("odd:{{{{ odd }}}}:execution:import {TEXT}"));
    project.ok(&format!(
        "scaffold . --roles lead,dev,test --custom-role {role} --session-mode manual --language en --profile {text} \
         --allow-without-foundation --create-minimal-foundation {answers}"
    ));
    project.ok("session register --department lead --thread-id lead-1");
    project.ok("session register --department odd --thread-id odd-1");
    let id = project.claimed("odd", &format!("--title {text}"));
    project.ok(&format!("task wait {id} --reason {text} --for lead"));
    let event = project.ok(&format!(
        "log append --department odd --type CORRECTION --initiator user --fact {text} --trigger {text} --impact {text} \
         --result {text} --pointer docs/spec.md"
    ));
    project.ok(&format!("mistake add --title {text} --wrong {text} --right {text} --event {}", field(&event, 3)));

    let files = project.files();
    let pages = files.iter().filter(|(path, _)| path.extension().is_some_and(|ending| ending == "md"));
    let mut holding = 0;
    for (path, bytes) in pages {
        let page = str::from_utf8(bytes).unwrap();
        holding += usize::from(page.contains(".Name"));
        // Vue, Liquid and Hugo act within a code span too.
        let outside_code: String = page.lines().flat_map(|line| line.split('`').step_by(2).chain(["\n"])).collect();
        for (text, dangers) in [(page, &["{{", "{%"][..]), (&outside_code, &["{", "<=", "//localhost", "\nimport "])] {
            assert!(!dangers.iter().any(|danger| text.contains(danger)), "{}:\n{page}", path.display());
        }
    }
    assert!(holding >= 6, "{holding}");
    for line in ["log list", "mistake list", "task list", "onboard --department odd"] {
        assert!(project.ok(line).contains(TEXT), "{line}");
    }
}

#[test]
fn a_site_that_would_publish_the_layer_is_named_until_it_has_the_line() {
    let sites = [
        ("mkdocs.yml", "site_name: Seeds", "exclude_docs: /collaboration/"),
        ("docs/.vitepress/config.mts", "export default {", "srcExclude: ['collaboration/**']"),
        ("docs/_config.yml", "title: Seeds", "exclude: [collaboration]"),
        ("docusaurus.config.js", "module.exports = {", "docs: { exclude: ['collaboration/**', '**/_*', '**/_*/**'] }"),
    ];
    for (file, start, line) in sites {
        let project = Project::new();
        project.write(file, start);
        let said = project.run("scaffold . --session-mode manual --foundation-file docs/spec.md").stderr;
        let remedy = format!("exclude it in {file}, with: {line}");
        assert!(said.starts_with("LAYER_PUBLISHED") && said.contains(&remedy), "{said}");
        assert_eq!(project.findings("published_layer")[0]["remedy"], remedy);
        project.write(file, format!("{start}\n{line}\n"));
        assert_eq!(project.findings("published_layer").len(), 0, "{file}");
    }
}

#[test]
fn a_character_that_reverses_text_is_stored_but_shown_spelt_out() {
    let team = Project::team();
    let title = "invoice \u{202e}fdp.exe";
    let id = team.enqueue("dev", &format!("--title '{title}'"));
    assert_eq!(team.json(&format!("task show {id}"))["task"]["title"], title);
    team.ok(&format!("task claim {id}"));
    team.ok("board --export board.html");
    let mut shown = vec![team.read("board.html"), team.read(&format!("{LAYER}/departments/dev/inbox.md"))];
    shown.extend(["task list", "status", "onboard --department dev", &format!("task show {id}")].map(|it| team.ok(it)));
    shown.push(crate::mcp::call(&team, "dev-1", "task_list", serde_json::json!({})).unwrap());
    for text in shown {
        assert!(text.contains("fdp.exe") && !text.contains('\u{202e}'), "{text}");
    }
}
