//! What of the layer is in git: every record, and no file that can be made again.

use std::fs;

use serde_json::json;

use crate::field_faults::EVENT;
use crate::support::{LAYER, Project, field};

const SCAFFOLD: &str = "scaffold . --roles lead,dev,test --session-mode manual --foundation-file docs/spec.md";

fn derived() -> [String; 2] {
    ["departments/dev/inbox.md", "roster.md"].map(|file| format!("{LAYER}/{file}"))
}

fn tracked(project: &Project) -> String {
    project.git("-c core.quotePath=false ls-files")
}

#[test]
fn any_command_makes_the_missing_inboxes_and_roster_and_git_sees_none_of_it() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.commit("Start");
    assert!(!tracked(&team).contains("inbox.md") && !tracked(&team).contains("roster.md"));
    let expected = derived().map(|file| team.read(&file));
    let remove = || derived().iter().for_each(|file| fs::remove_file(team.path(file)).unwrap());
    let show = format!("task show {id}");
    for line in ["status", &show, "task list --search x", "log list", "mistake list", "session show", "doctor"] {
        remove();
        assert!(!team.ok(line).contains("wrong_derived_file"));
        assert_eq!(derived().map(|file| team.read(&file)), expected, "{line}");
    }
    remove();
    crate::mcp::call(&team, "dev-1", "log_list", json!({})).unwrap();
    assert_eq!(derived().map(|file| team.read(&file)), expected);
    assert_eq!(team.git("status --porcelain"), "");
    remove();
    team.ok(&format!("{EVENT} --fact logged"));
    assert_eq!(derived().map(|file| team.read(&file)), expected);
}

#[test]
fn a_report_renews_an_inbox_after_a_pull_but_keeps_what_was_typed() {
    let team = Project::team();
    let first = team.enqueue("dev", "");
    team.commit("Start");
    let pulled = team.multiply(&first, 1).remove(0);
    team.ok("status");
    assert!(team.inbox("dev").contains(&pulled));
    let typed = team.inbox("dev") + "Call the bank\n";
    team.write(&derived()[0], &typed);
    team.ok("status");
    assert_eq!(team.inbox("dev"), typed);
}

#[test]
fn a_read_never_writes_an_inbox_that_git_tracks() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.commit("Start");
    team.git(&format!("add -f {}", derived().join(" ")));
    team.multiply(&id, 1);
    team.commit("An inbox that is out of date");
    for index in ["--no-split-index", "--split-index"] {
        team.git(&format!("update-index {index}"));
        team.ok("status");
        assert_eq!(team.git("status --porcelain"), "", "{index}");
    }
}

#[cfg(unix)]
#[test]
fn a_read_works_where_the_missing_files_cannot_be_made() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    derived().iter().for_each(|file| fs::remove_file(team.path(file)).unwrap());
    let chmod = |mode| assert!(team.program("chmod").args(["-R", mode, LAYER]).status().unwrap().success());
    chmod("a-w");
    let ran = team.run_unprivileged("task list");
    chmod("u+w");
    assert_eq!((field(&ran.stdout, 0), ran.stderr.as_str()), (id, ""));
    assert!(!team.path(&derived()[0]).exists());
}

#[test]
fn doctor_gives_an_older_layer_the_rules_and_prints_the_command_that_untracks() {
    for (name, roster) in [("2.0.0-en", "roster.md"), ("2.0.0-zh", "部门表.md")] {
        let project = Project::from_fixture(&format!("released/{name}"));
        project.write(".gitignore", "tasks/\n");
        let rules = format!("{LAYER}/.gitignore");
        project.write(&rules, project.read(&rules) + "/mine.txt\n");
        project.commit("Start");
        assert!(project.findings("ignored_record")[0]["message"].as_str().unwrap().contains(".gitignore:1:tasks/"));

        let fixed = project.ok("doctor --fix");
        assert!(fixed.contains("fixed | old_ignore_rules") && fixed.contains("fixed | ignored_record"), "{fixed}");
        assert!(project.read(&rules).ends_with("/mine.txt\n") && tracked(&project).contains(roster));
        project.git(fixed.split_once("and commit: git ").unwrap().1.lines().next().unwrap());
        project.commit("Untrack");
        assert!(!tracked(&project).contains(roster) && tracked(&project).contains("/tasks/TASK-"));
        assert!(project.path(&format!("{LAYER}/{roster}")).exists());
        assert_eq!(project.findings("tracked_derived_file").len(), 0);
    }
}

#[test]
fn the_projects_rules_hide_no_record_and_still_hide_its_own_files() {
    for language in ["en", "zh"] {
        let team = Project::team_with(&format!("--language {language}"), &["lead", "dev", "test"]);
        let work = team.completed("dev", "");
        team.audit(&team.enqueue("test", &format!("--reviews {work}")), "pass");
        let week = field(&team.ok(&format!("{EVENT} --fact kept")), 4);
        team.commit("With no rules");
        let whole = team.git(&format!("ls-files {LAYER}"));
        fs::remove_dir_all(team.path(".git")).unwrap();
        team.write(".gitignore", "logs\n日志\ntasks/\ntest\nreports\ntemplates\n*.json\n*.md\n.env\n");
        let folder = week.rsplit_once('/').unwrap().0;
        for litter in [".env", ".DS_Store", "._2027-W01.md"] {
            team.write(&format!("{folder}/{litter}"), "x");
        }
        team.commit("With rules");
        assert_eq!(team.git(&format!("ls-files {LAYER}")), whole);
        assert_eq!(team.findings("ignored_record").len(), 0);
    }
}

#[test]
fn a_rule_that_the_layer_cannot_take_back_is_named_by_scaffold_and_doctor() {
    for rule in ["docs/", ".gitattributes"] {
        let project = Project::new();
        project.write(".gitignore", format!("{rule}\n"));
        project.commit("Start");
        let said = project.run(SCAFFOLD).stderr;
        assert!(said.starts_with("RECORDS_IGNORED") && said.contains(&format!(".gitignore:1:{rule}")), "{said}");
        assert!(project.findings("ignored_record")[0]["message"].as_str().unwrap().contains(rule));
    }
}

#[test]
fn what_macos_leaves_in_the_layer_is_not_remarked_on() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    for litter in ["tasks/.DS_Store", &format!("tasks/._{id}.json"), "departments/dev/logs/._2027-W01.md", "._a.md"] {
        team.write(&format!("{LAYER}/{litter}"), b"\0\x05\x16\x07");
    }
    assert_eq!(team.ok("doctor"), "DOCTOR_OK | tasks=1 | damage=0 | warnings=0 | fixed=0\n");
    assert_eq!(team.run("status").stderr, "");
}

#[cfg(unix)]
#[test]
fn a_record_that_this_user_may_not_read_is_not_called_damaged() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    for file in [format!("tasks/{id}.json"), "sessions.json".to_owned()] {
        let path = team.path(&format!("{LAYER}/{file}"));
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o000)).unwrap();
        let said = team.run_unprivileged(&format!("task claim {id}")).stderr;
        assert!(said.contains("cannot read") && said.contains("chmod") && !said.contains("restore"), "{said}");
        let found = team.run_unprivileged("doctor").stdout;
        assert!(found.contains(&format!("forbidden_record | {LAYER}/{file}")) && !found.contains("restore"), "{found}");
    }
}
