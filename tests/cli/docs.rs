//! The manual is true: its walk-throughs run as printed, its other commands exist, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Command;

#[cfg(unix)]
use crate::support::{Project, Ran, fixture};

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let entries = [repository(), &repository().join("docs")].map(|folder| folder.read_dir().unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages =
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "md") && !path.ends_with("commands.md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"))).collect()
}

/// Runs a page's `sh` blocks in order, stopping at the first command that fails.
#[cfg(unix)]
fn run_as_printed(project: &Project, page: &str) {
    let page = fs::read_to_string(repository().join("docs").join(page)).unwrap().replace("\r\n", "\n");
    let blocks: Vec<_> = page.split("```sh\n").skip(1).map(|block| block.split("\n```").next().unwrap()).collect();
    run_script(project, &blocks.join("\n"));
}

#[cfg(unix)]
fn run_script(project: &Project, script: &str) {
    let folder = Path::new(project.command("").get_program()).parent().unwrap().to_owned();
    let script = format!("set -euo pipefail\nPATH={}:$PATH\n{script}", crate::support::quote(folder));
    let ran = Ran::from(project.program("bash").args(["-c", &script]).output().unwrap());
    assert!(ran.code == Some(0) && !ran.stdout.is_empty(), "{}{}", ran.stdout, ran.stderr);
}

#[cfg(unix)]
#[test]
fn the_guide_runs_as_printed() {
    for page in ["guide.md", "guide.zh.md"] {
        let project = Project::empty();
        run_as_printed(&project, page);
        let tasks = project.json("task list");
        assert_eq!([&tasks["tasks"][0]["round"], &tasks["total"]], [2, 6], "{page}");
        assert_eq!(project.json("task list --state queued")["total"], 2, "{page}");
    }
}

#[cfg(unix)]
#[test]
fn the_commands_of_an_earlier_versions_guide_still_run() {
    let project = Project::empty();
    run_script(&project, &fs::read_to_string(fixture("guide-2.0.0.sh")).unwrap());
    assert_eq!(project.json("task list")["tasks"][0]["round"], 2);
}

#[cfg(unix)]
#[test]
fn so_do_the_other_pages() {
    run_as_printed(&Project::from_fixture("layer-1.4.10-lived-in"), "migrating.md");
    for (page, made) in [("hosts.md", ".mcp.json"), ("board.md", "board.html"), ("experts.md", "release-team")] {
        let project = Project::team();
        run_as_printed(&project, page);
        assert!(project.path(made).exists(), "{page}");
    }
}

/// Every `agent-team …` in a code span or block, up to where the command ends.
fn commands(page: &str) -> Vec<String> {
    let page = page.replace("\\\n", " ");
    let in_code = page.split("```").enumerate().flat_map(|(at, part)| match at % 2 {
        0 => part.split('`').skip(1).step_by(2).collect::<Vec<_>>(),
        _ => part.lines().filter(|line| line.trim_start_matches("$ ").starts_with("agent-team ")).collect(),
    });
    in_code
        .filter_map(|code| {
            Some(
                code.trim_start_matches("$ ")
                    .strip_prefix("agent-team ")?
                    .split(['|', '#', ';', '>'])
                    .next()?
                    .to_owned(),
            )
        })
        .collect()
}

#[test]
fn every_command_and_flag_that_a_page_names_exists() {
    let mut root = agent_team::cli::definition();
    root.build();
    let mut checked = 0;
    for (path, page) in pages() {
        for line in commands(&page) {
            let mut command: &Command = &root;
            for word in shlex::split(&line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect()) {
                let word = word.trim_matches(['[', ']']);
                if let Some(flag) = word.strip_prefix("--").and_then(|flag| flag.split('=').next()) {
                    let is_known = |arg: &clap::Arg| {
                        arg.get_long() == Some(flag) || arg.get_all_aliases().unwrap_or_default().contains(&flag)
                    };
                    assert!(command.get_arguments().any(is_known), "{}: --{flag} in {line}", path.display());
                } else if command.has_subcommands() && word.starts_with(|c: char| c.is_ascii_lowercase()) {
                    command =
                        command.find_subcommand(word).unwrap_or_else(|| panic!("{}: {word} in {line}", path.display()));
                }
            }
            checked += 1;
        }
    }
    assert!(checked > 60, "{checked}");
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(|c: char| !(c.is_alphanumeric() || " -_".contains(c)), "").replace(' ', "-")
    };
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(file.exists(), "{}: {target}", path.display());
            assert!(anchor.is_empty() || anchors(&file).iter().any(|it| it == anchor), "{}: {target}", path.display());
        }
    }
}

/// The README shortens what `run` prints, so each of its lines need only appear, in order.
#[cfg(unix)]
#[test]
fn the_readmes_transcripts_are_real() {
    let varying = regex::Regex::new(r"TASK-\S+|http://\S+|/\S+/(bakery|project)").unwrap();
    for readme in ["README.md", "README.zh.md"] {
        let project = Project::empty().with_fake_hosts();
        project.host_script(serde_json::from_slice(&fs::read(fixture("readme-agent.json")).unwrap()).unwrap());
        let page = fs::read_to_string(repository().join(readme)).unwrap();
        let transcript = page.split("```console\n").nth(1).unwrap().split("```").next().unwrap();
        for step in transcript.split("$ agent-team ").skip(1) {
            let (line, printed) = step.split_once('\n').unwrap();
            // The reader of the README has one host, and stops the run by hand.
            let line =
                line.replace("init ", "init --host claude ").replace("run", "run --until-idle --port 0 --host claude");
            let real = project.ok(&line);
            let mut real_lines = real.lines().map(|line| varying.replace_all(line, "X"));
            for printed in printed.lines().filter(|line| *line != "…") {
                assert!(
                    real_lines.any(|real| real == varying.replace_all(printed, "X")),
                    "{readme}: {printed}\n{real}"
                );
            }
        }
        assert_eq!(project.json("task list --open")["total"], 0, "{readme}");
    }
}
