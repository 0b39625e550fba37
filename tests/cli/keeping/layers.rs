//! Whole layers: never committed, on another branch, deleted, upgraded, or from before there were copies.

use super::*;

const SCAFFOLD: &str = "scaffold . --roles lead,do,review --session-mode manual --foundation-file docs/spec.md";

/// A team in a repository whose only commit is older than the layer.
fn uncommitted() -> Project {
    let team = Project::team();
    team.git("init -q -b main");
    team.git("add src docs/spec.md");
    team.git("commit -qm Code");
    team
}

#[test]
fn a_layer_that_was_never_committed_outlasts_clean_and_stash() {
    for (line, is_stashed) in [("clean -qfdx", false), ("clean -qfd", false), ("stash -qu", true), ("stash -qa", true)]
    {
        let team = uncommitted();
        let id = team.claimed("dev", "");
        let in_layer = || Vec::from_iter(team.files().into_iter().filter(|(path, _)| path.starts_with(LAYER)));
        let before = in_layer();
        team.git(line);
        assert!(state(&team, &id) == "claimed" && files_behind(&team) > 20, "{line}");
        assert!(team.ok("onboard --department dev").contains("## Duty"), "{line}");
        if is_stashed {
            team.git("stash pop -q");
        } else {
            team.ok("task rebuild-index");
        }
        assert!(in_layer() == before, "{line}");
    }
}

#[test]
fn on_a_branch_older_than_the_layer_commands_say_where_the_team_is() {
    let team = uncommitted();
    team.git("switch -qc with-team");
    let id = team.enqueue("dev", "");
    team.commit("Team");
    team.git("switch -q main");
    for line in ["status", "doctor --fix", &format!("task claim {id}"), SCAFFOLD, "scaffold . --upgrade-collaboration"]
    {
        let said = team.refused(line, "the team is on the branch with-team");
        assert!(said.ends_with("git switch with-team\n"), "{said}");
    }
    assert_eq!(team.git("status --porcelain -uall"), "");
    team.git("switch -q with-team");
    team.ok(&format!("task claim {id}"));
}

#[test]
fn a_layer_that_is_deleted_and_scaffolded_again_inherits_nothing() {
    for with_git in [false, true] {
        let (team, _) = committed();
        team.git("branch has-the-layer");
        let old = team.claimed("design", "");
        team.ok(&format!("task freeze-new-work --evidence stop {AS_LEAD}"));
        if with_git {
            team.commit("Work");
            team.git(&format!("rm -rq {LAYER}"));
            team.git("commit -qm 'No team'");
        } else {
            std::fs::remove_dir_all(team.path(LAYER)).unwrap();
        }
        let ran = team.run(&format!("{SCAFFOLD} --language en"));
        let kept = ran.stderr.lines().find(|line| line.contains("the safe copies of the deleted layer")).unwrap();
        assert!(team.read(&format!("{}/tasks/{old}.json", kept.rsplit(' ').next().unwrap())).contains(&old));
        assert_eq!((team.ok("task list").as_str(), files_behind(&team)), ("NO_TASKS\n", 0));
        assert!(team.ok("task work-mode").contains("normal") && !team.ok("session show").contains("dev"));
    }
}

#[test]
fn a_deleted_team_that_git_brings_back_does_not_displace_the_new_one() {
    let start = || {
        let (team, old) = committed();
        std::fs::remove_dir_all(team.path(LAYER)).unwrap();
        team.ok(&format!("{SCAFFOLD} --language en"));
        team.ok("session register --department lead --thread-id lead-1");
        let new = team.enqueue("do", "");
        take_all_back(&team);
        (team, old, new)
    };
    let has_only = |team: &Project, id: &str| team.json("task list")["total"] == 1 && team.ok("task list").contains(id);

    let (team, old, new) = start();
    assert!(has_only(&team, &new));
    team.ok(&format!("task claim {new}"));
    team.ok("doctor --fix");
    assert!(has_only(&team, &new) && files_behind(&team) == 0 && !team.path(&task_path(&old)).exists());
    assert!(
        team.files().keys().any(|path| path.starts_with(layer("backups")) && path.ends_with(format!("{old}.json")))
    );

    let (team, old, _) = start();
    team.ok("doctor --accept-files --evidence 'the old team was better'");
    assert!(has_only(&team, &old) && files_behind(&team) == 0);
}

#[test]
fn the_user_can_give_up_a_deleted_layer_for_good() {
    let (team, _) = committed();
    std::fs::remove_dir_all(team.path(LAYER)).unwrap();
    assert!(team.ok("doctor --accept-files --evidence 'no more team'").contains("FILES_ACCEPTED"));
    team.refused("status", "there is no docs/collaboration");
}

#[test]
fn the_first_use_of_an_existing_layer_takes_what_is_there() {
    for name in ["2.0.0-en", "2.0.0-zh"] {
        let team = Project::from_fixture(&format!("released/{name}"));
        team.git("init -q -b main");
        let read = || ["task list", "log list", "mistake list", "session show"].map(|line| team.ok(line));
        let files = team.files();
        let before = read();
        assert!(team.files().keys().eq(files.keys()));
        team.git("clean -qfdx");
        assert_eq!(read(), before);
    }
}

#[test]
fn a_new_department_outlasts_git() {
    let (team, _) = committed();
    team.ok("scaffold . --add-roles --custom-role 'legal:Legal:audit:Read every contract'");
    take_all_back(&team);
    assert!(team.ok("onboard --department legal").contains("Read every contract"));
    team.ok("scaffold . --add-roles data");
    assert!(team.ok("doctor").contains("warnings=0") && team.read(&layer("routing.md")).contains("legal"));
}

#[test]
fn an_upgrade_and_the_work_after_it_outlast_git() {
    for (name, maker) in [("layer-1.4.10-lived-in", "dev"), ("layer-1.5.1-small", "do")] {
        let team = Project::from_fixture(name);
        team.commit("Before the upgrade");
        team.ok("scaffold . --upgrade-collaboration");
        team.ok(&format!("session takeover --department {maker} --thread-id new --evidence lost"));
        let read = || ["task list", "session show", "task work-mode"].map(|line| team.ok(line));
        let before = read();
        take_all_back(&team);
        assert_eq!(read(), before, "{name}");
        assert!(team.ok("doctor --fix").contains("--upgrade-collaboration"));
        team.ok("scaffold . --upgrade-collaboration");
        assert_eq!((read(), files_behind(&team)), (before, 0), "{name}");
    }
}
