//! The skill, as `setup` installs it: small, and with commands that run as printed.

use std::collections::BTreeMap;

use crate::support::{Project, Ran, field};

/// Each file's text, by its path within the skill.
fn installed(language: &str) -> BTreeMap<String, String> {
    let project = Project::new();
    project.ok(&format!("setup --host codex --language {language}"));
    let files = project.files().into_iter().filter_map(|(path, bytes)| {
        let name =
            path.strip_prefix(".agents/skills/agent-team").ok().or(path.ends_with("AGENTS.md").then_some(&path))?;
        Some((name.to_str()?.to_owned(), String::from_utf8(bytes).ok()?))
    });
    files.collect()
}

fn shell_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines())
}

fn quoted_commands(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').filter(|span| span.starts_with("agent-team ") && !span.contains('\n'))
}

/// What a reference takes for granted: a project, and a team unless it is about forming one.
fn project_for(file: &str, language: &str) -> Project {
    let project = Project::new().with_fake_hosts();
    project.write("src/export.js", "");
    if !file.ends_with("team.md") {
        let team = "--roles lead,dev,test --session-mode manual --foundation-file docs/spec.md";
        project.ok(&format!("scaffold . {team} --language {language}"));
        // Launching a session needs a department that has none.
        for role in ["lead", "dev", "test"].into_iter().filter(|role| *role != "test" || file == "SKILL.md") {
            project.ok(&format!("session register --department {role} --thread-id {role}-1"));
        }
        let handover =
            if language == "zh" { "部门/开发部/交接班文档.md" } else { "departments/dev/handover.md" };
        project.write(&format!("docs/collaboration/{handover}"), "- Amounts are kept in cents\n");
    }
    project
}

#[test]
fn it_fits_its_budget_and_points_to_each_reference() {
    for language in ["zh", "en"] {
        let files = installed(language);
        let main = &files["SKILL.md"];
        let whole: usize = files.values().map(String::len).sum();
        assert!(main.len() <= 5200 && whole <= 19_000, "{language}: {} and {whole} bytes", main.len());
        assert!(files["AGENTS.md"].len() < 800);
        let mut named: Vec<_> = main.split('`').filter(|span| span.starts_with("references/")).collect();
        named.sort_unstable();
        assert_eq!(named, files.keys().filter(|name| name.starts_with("references/")).collect::<Vec<_>>());
    }
}

#[test]
fn its_examples_run_as_printed_in_the_session_that_their_comment_names() {
    for language in ["zh", "en"] {
        for (file, text) in installed(language) {
            let project = project_for(&file, language);
            let (mut session, mut task) = (String::new(), String::new());
            for line in shell_lines(&text) {
                if let Some(role) = line.strip_prefix("# ") {
                    session = format!("{role}-1");
                    continue;
                }
                let mut shell = project.program("sh");
                shell.args(["-c", line]).env("CLAUDE_CODE_SESSION_ID", &session).env("TASK", &task);
                let ran = Ran::from(shell.envs([("HOST", "claude"), ("MY_SESSION_ID", "fresh")]).output().unwrap());
                assert_eq!(ran.code, Some(0), "{language}/{file}: {line}\n{}", ran.stderr);
                if ran.stdout.starts_with("TASK_ENQUEUED") || ran.stdout.starts_with("TASK_ASKED") {
                    task = field(&ran.stdout, 1);
                }
            }
        }
    }
}

#[test]
fn the_commands_in_its_prose_exist_and_none_pushes() {
    let project = Project::new();
    for (file, text) in ["zh", "en"].into_iter().flat_map(installed) {
        assert!(!text.contains("git push"), "{file}");
        for command in quoted_commands(&text) {
            let line = command["agent-team ".len()..].replace("$HOST", "codex");
            let ran = project.run(&format!("{line} --json"));
            assert!(!ran.stdout.contains("\"code\":\"usage\""), "{file}: {command}\n{}", ran.stderr);
        }
    }
}

#[test]
fn its_plan_is_taken_as_printed() {
    for language in ["zh", "en"] {
        let project = project_for("SKILL.md", language);
        let skill = &installed(language)["SKILL.md"];
        project.write("plan.yaml", skill.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());
        assert_eq!(project.ok("task enqueue --plan plan.yaml --actor lead/lead-1").lines().count(), 2);
    }
}
