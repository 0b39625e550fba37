//! However git stores a repository, and wherever its settings come from, everything works as it does with git.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::repositories::deliver_beside_main;
use super::*;
use crate::support::{LAYER, task_path};

/// `None` with a git before 2.45.
fn with_reftable() -> Option<Project> {
    let project = Project::team();
    project.write(".gitignore", "*.db\ncache/\n");
    let init = project.program("git").args(["init", "-q", "-b", "main", "--ref-format=reftable"]).output().unwrap();
    if !init.status.success() {
        eprintln!("skipped: this git has no reftable");
        return None;
    }
    project.commit("Start");
    Some(project)
}

/// The project becomes a clone of itself. Its first commit has files that the clone never checks out.
fn cloned(flags: &str) -> Project {
    let project = repository();
    project.write("old/file", "only in history");
    project.commit("Old");
    project.git("rm -rq old");
    project.commit("New");
    project.git("config uploadpack.allowFilter true");
    project.git("config uploadpack.allowAnySHA1InWant true");
    let origin = project.outside().join("origin");
    fs::rename(&project.root, &origin).unwrap();
    fs::create_dir(&project.root).unwrap();
    project.git(&format!("clone -q {flags} {} .", quote(format!("file://{}", origin.display()))));
    project
}

/// Pointers, fingerprints and `doctor`, and then the whole life of an outsourced task.
#[track_caller]
fn everything_works(project: Project) {
    let head = project.git("rev-parse HEAD");
    let event = "log append --department dev --type MILESTONE --initiator user --fact f --result r --pointer";
    let mut pointing = project.command(&format!("{event} {}", &head[..9]));
    assert!(pointing.env("PATH", "").output().unwrap().status.success(), "daily work needs no git program");
    assert!(project.ok("log list").contains(&format!("commit:{head}")));

    // In a folder that git ignores as a whole, every file counts.
    project.write("cache/page", "built");
    project.write("cache/data.db", "first");
    let work = project.claimed("design", "");
    project.ok(&format!("task declare-impact {work} --write-path cache --base-revision main~0"));
    project.ok(&format!("task complete {work} --artifact cache {CHECKED}"));
    let audit = project.enqueue("test", &format!("--reviews {work}"));
    project.audit(&audit, "pass");
    project.write("cache/.DS_Store", "x");
    let shown = project.ok(&format!("task show {work}"));
    project.write("cache/data.db", "second");
    assert_ne!(project.ok(&format!("task show {work}")), shown);
    project.write("cache/data.db", "first");
    project.ok(&format!("task ack {work} {audit} {AS_LEAD}"));

    project.git("add docs");
    project.git("commit -qm Records");
    project.lose(&format!("{LAYER}/departments/dev/handover.md"));
    let counts = ["deleted_record", "ignored_artifact", "git_failed"].map(|kind| project.findings(kind).len());
    assert_eq!(counts, [1, 1, 0]);
    project.git("restore docs");
    assert!(project.path(&task_path(&work)).exists());

    let case = Case::of(project).active();
    let left_behind = case.work("export/first", "reset away");
    case.git_inside("reset -q --hard HEAD~");
    case.work("export/a", "a");
    let receipt = deliver_beside_main(&case);
    case.prune();
    assert!(receipt.contains(&case.git(&format!("for-each-ref --format=%(refname) --points-at {left_behind}"))));
    assert_eq!([case.git(&format!("show {left_behind}:export/first")), case.read("export/a")], ["reset away", "a"]);
}

#[test]
fn reftable() {
    with_reftable().into_iter().for_each(everything_works);
}

#[test]
fn a_split_index() {
    let project = repository();
    project.git("config core.splitIndex true");
    project.git("update-index --split-index");
    everything_works(project);
}

#[test]
fn a_sparse_index() {
    let project = repository();
    project.write("huge/blob", "outside the cone");
    project.commit("More");
    project.git("sparse-checkout set --sparse-index docs src export cache");
    everything_works(project);
}

#[test]
fn a_partial_clone_fetches_the_trees_that_it_lacks() {
    let project = cloned("--filter=tree:0");
    project.git("config extensions.partialClone origin");
    let case = Case::of(project);
    let provision = case.run(&case.line(&format!("{PROVISION} --base-revision HEAD~2")));
    assert_eq!(provision.code, Some(0), "{provision:?}");
    case.step("abandon --evidence no");
    case.step(CLEANUP);
    everything_works(case.project);
}

#[test]
fn a_shallow_clone() {
    everything_works(cloned("--depth 1"));
}

#[test]
fn another_users_repository_is_refused_or_trusted_as_git_decides() {
    if !rustix::process::geteuid().is_root() {
        eprintln!("skipped: only root can give a folder away");
        return;
    }
    let mut case = Case::new();
    case.give_away();
    case.refused(&case.line(PROVISION), "safe.directory");
    assert!(case.findings("git_failed")[0]["message"].as_str().unwrap().contains("safe.directory"));
    case.ok(&format!("task resolve {} --state abandoned --reason r --evidence e {AS_LEAD}", case.id));
    for (name, value) in [("COUNT", "1"), ("KEY_0", "safe.directory"), ("VALUE_0", "*")] {
        case.project.set_env(&format!("GIT_CONFIG_{name}"), value);
    }
    everything_works(case.project);
}

#[test]
fn merges_are_signed_if_the_environment_says_so() {
    for from_file in [true, false] {
        let mut project = repository();
        let signer = project.path("../signer");
        let script = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho invented-signature\n";
        // A file that this process wrote could still be open in a child that another test forks.
        project.write("../signer.txt", script);
        assert!(project.program("cp").arg("../signer.txt").arg(&signer).status().unwrap().success());
        fs::set_permissions(&signer, PermissionsExt::from_mode(0o755)).unwrap();
        project.git(&format!("config gpg.program {}", quote(&signer)));
        if from_file {
            project.write("../settings", "[commit]\ngpgsign = yes\n");
            project.set_env("GIT_CONFIG_GLOBAL", &project.path("../settings").to_string_lossy());
        } else {
            for (name, value) in [("COUNT", "1"), ("KEY_0", "commit.gpgsign"), ("VALUE_0", "true")] {
                project.set_env(&format!("GIT_CONFIG_{name}"), value);
            }
        }
        let case = Case::of(project).active();
        case.work("export/a", "a");
        deliver_beside_main(&case);
        let merges = case.git("rev-list --merges main");
        let is_signed = |merge: &str| case.git(&format!("cat-file commit {merge}")).contains("invented-signature");
        assert_eq!(merges.lines().map(is_signed).collect::<Vec<_>>(), [true, true]);
    }
}

#[test]
fn what_only_a_lost_workspace_knew_is_kept_in_files_and_in_a_reftable() {
    for project in [Some(repository()), with_reftable()].into_iter().flatten() {
        let case = Case::of(project).active();
        let branch = case.git_inside("branch --show-current");
        let side = case.work("export/a", "one side");
        case.git_inside("reset -q --hard HEAD~");
        case.work("export/a", "other side");
        case.write(&case.inside("src/app.txt"), "stashed by the merge");
        let merge = case.program("git").args(["-C", &case.inside(""), "merge", "--autostash", &side]).output();
        assert!(!merge.unwrap().status.success());
        fs::remove_dir_all(case.path(&case.inside(""))).unwrap();
        case.git(&format!("update-ref -d refs/heads/{branch}"));
        case.step("reconcile");
        case.prune();
        let kept = case.git("log -p --all -m");
        for work in ["one side", "other side", "stashed by the merge"] {
            assert!(kept.contains(&format!("+{work}")), "{work}");
        }
    }
}

#[test]
fn a_moved_workspace_is_found_in_a_reftable() {
    let Some(project) = with_reftable() else { return };
    let case = Case::of(project).active();
    case.git(&format!("worktree move {} ../elsewhere", case.inside("")));
    case.no("reconcile", "is checked out at");
}
