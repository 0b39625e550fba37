//! One layer and one lock for all worktrees, whatever the repository's layout.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use super::*;
use crate::support::{COPIES, Ran};

/// A claim in the worktree `first` keeps out one in `second`, and lands in the checkout `home`.
fn assert_shared(team: &Project, id: &str, first: &str, second: &str, home: &str) {
    team.ok(&format!("-C {first} task claim {id} --claimed-by dev/dev-1"));
    team.refused(&format!("-C {second} task claim {id} --claimed-by dev/dev-2"), "claimed");
    assert_eq!(team.read_json(&format!("{home}/{}", task_path(id)))["execution_state"], "claimed");
}

#[test]
fn the_worktrees_of_a_bare_repository_share_the_layer_of_the_default_branch() {
    for bare in ["../hub/.bare", "../hub/.git", "../hub.git"] {
        let (team, id) = committed();
        team.git(&format!("clone -q --bare . {bare}"));
        for (name, branch) in [("a-side", "-b side"), ("trunk", "main")] {
            team.git(&format!("-C {bare} worktree add -q {}/hub/{name} {branch}", team.outside().display()));
        }
        assert_shared(&team, &id, "../hub/a-side/src", "../hub/trunk", "../hub/trunk");
        // The choice stays, whichever worktree has that branch later.
        team.git("-C ../hub/trunk switch -qc other");
        team.git("-C ../hub/a-side switch -q main");
        assert_eq!(team.json(&format!("-C ../hub/a-side task show {id}"))["task"]["execution_state"], "claimed");
    }
}

#[test]
fn a_layer_is_scaffolded_in_only_one_worktree_of_a_bare_repository() {
    let project = Project::new();
    project.commit("Code");
    project.git("clone -q --bare . ../hub.git");
    ["../one", "../two"].iter().for_each(|top| drop(project.git(&format!("-C ../hub.git worktree add -q {top}"))));
    let flags = "--roles lead,do,review --session-mode manual --foundation-file docs/spec.md";
    project.ok(&format!("scaffold ../two {flags}"));
    project.refused(&format!("scaffold ../one {flags}"), "linked worktree");
    project.ok("-C ../one status");
}

#[test]
fn the_worktrees_of_a_separate_git_folder_share_the_layer_of_the_main_checkout() {
    let (team, id) = committed();
    team.git("clone -q --separate-git-dir ../store . ../main");
    team.git("-C ../main worktree add -q ../side");
    team.refused(&format!("-C ../side task claim {id}"), "once in the main checkout");
    team.ok("-C ../main status");
    assert_shared(&team, &id, "../side", "../main", "../main");

    std::fs::rename(team.path("../main"), team.path("../moved")).unwrap();
    team.ok("-C ../moved status");
    assert!(team.ok("-C ../side task list --state claimed").contains(&id));
}

#[test]
fn copies_hold_in_every_format_of_repository() {
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let team = Project::team();
        // Reftable needs git 2.45.
        if !try_git(&team, &format!("init -q -b main {format}")) {
            continue;
        }
        team.git("commit -q --allow-empty -m Root");
        team.git("branch old");
        let id = team.enqueue("dev", "");
        team.commit("Team");
        team.ok(&format!("task claim {id}"));
        team.git("stash -q -a");
        assert_eq!((state(&team, &id).as_str(), files_behind(&team)), ("claimed", 1));
        team.git("stash pop -q");
        team.git("stash -q");
        team.ok(&format!("{EVENT} --fact meanwhile"));
        team.git("stash pop -q");
        team.commit("Work");
        team.git("switch -q old");
        team.refused("status", "the team is on the branch main");
    }
}

#[test]
fn a_change_that_is_made_where_git_is_read_only_outlasts_git() {
    let (team, id) = committed();
    std::fs::remove_dir_all(team.path(".agent-team")).unwrap();
    let executable = team.outside().join("agent-team");
    let shell = |line: &str| {
        assert!(team.program("sh").args(["-c", line]).arg(team.command("").get_program()).status().unwrap().success())
    };
    shell("cp \"$0\" ../agent-team && chmod -R a+rwX .. && chmod -R a-w .git");
    // Permissions mean nothing to root.
    let mut command = team.program(executable);
    if team.root.metadata().unwrap().uid() == 0 {
        command.uid(65534).gid(65534);
    }
    let ran = Ran::from(command.args(["task", "claim", &id]).output().unwrap());
    assert!(ran.code == Some(0) && !ran.stderr.contains("NO_SAFE_COPY"), "{ran:?}");
    shell("chmod -R u+w .git");
    take_all_back(&team);
    team.git("add -A");
    assert_eq!((state(&team, &id), team.git("status --porcelain")), ("claimed".to_owned(), String::new()));
}

#[test]
fn a_lock_file_that_is_deleted_while_held_lets_no_second_writer_in() {
    use agent_team::store::{LAYER_LOCK, Layer};

    let (team, _) = committed();
    let layer = Layer::open(&team.root).unwrap();
    let delete_in_layer = || drop(team.git("clean -qfdX"));
    let delete_beside_copies = || std::fs::remove_file(team.path(&format!("{COPIES}/{LAYER_LOCK}"))).unwrap();
    for (name, delete) in [
        (LAYER_LOCK, &delete_in_layer as &dyn Fn()),
        (LAYER_LOCK, &delete_beside_copies),
        ("other.lock", &delete_in_layer),
    ] {
        let held = layer.lock(name).unwrap();
        delete();
        assert!(layer.lock_if_free(name).unwrap().is_none());
        drop(held);
        assert!(layer.lock_if_free(name).unwrap().is_some());
    }
    // Version 2.0.0 knows only the file in the layer.
    let _held = layer.lock(LAYER_LOCK).unwrap();
    assert!(File::open(team.path(&format!("{LAYER}/.locks/{LAYER_LOCK}"))).unwrap().try_lock().is_err());
}
