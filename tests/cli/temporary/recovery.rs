//! No state is a dead end, and only what is provably ours is touched.

use std::fs;

use super::*;
use crate::support::copy_tree;

impl Case {
    fn delete_workspace(&self) {
        fs::remove_dir_all(self.path(&self.inside(""))).unwrap();
    }

    /// Aborts a command at the named fault point.
    #[cfg(debug_assertions)]
    pub(super) fn kill(&self, rest: &str, point: &str) {
        let ran = self.command(&self.line(rest)).env("AGENT_TEAM_TEST_FAULT", format!("{point}:abort")).output();
        assert!(ran.unwrap().stderr.starts_with(b"TEST_FAULT"));
    }
}

#[test]
fn a_deleted_workspace_is_made_again_from_its_branch_or_cleaned_up() {
    let case = Case::new().active();
    case.work("export/a", "committed");
    case.delete_workspace();
    assert!(case.no("candidate", "is gone").contains("temporary reconcile") && case.next().contains("reconcile"));
    case.step("reconcile");
    assert!(case.step("reconcile").contains("idempotent"));
    case.step("candidate");
    case.delete_workspace();
    case.step("abandon --evidence no");
    let kept = value(&case.step(CLEANUP), "kept_ref");
    case.assert_gone();
    assert_eq!(case.git(&format!("show {kept}:export/a")), "committed");
}

#[test]
fn a_moved_project_gets_on_and_stores_no_absolute_path() {
    let mut case = Case::new().active();
    case.work("export/a", "a");
    assert!(!case.temp().to_string().contains(case.outside().to_str().unwrap()));
    let moved = case.outside().join("新 place");
    fs::rename(&case.root, &moved).unwrap();
    case.project.root = moved;
    case.no("candidate", "was moved");
    case.ok("temporary reconcile");
    case.hand_in();
    case.pass();
    case.finish();
}

#[test]
fn a_copied_project_leaves_the_original_alone() {
    let mut case = Case::new().active();
    let (original, copy) = (case.root.clone(), case.outside().join("copy"));
    copy_tree(&original, &copy);
    case.project.root = copy;
    case.step("abandon --evidence no");
    case.step(CLEANUP);
    case.assert_gone();
    case.project.root = original;
    case.work("export/a", "a");
    case.step("candidate");
}

#[test]
fn a_workspace_that_git_has_forgotten_is_kept_whole() {
    let case = Case::new().active();
    case.write(&case.inside("export/draft"), "uncommitted");
    fs::remove_dir_all(case.path(".git/worktrees")).unwrap();
    assert!(case.run(&case.line("reconcile")).stderr.contains("TEMP_KEPT"));
    assert_eq!(case.kept("workspace/export/draft"), "uncommitted");
    case.step("candidate");
}

#[test]
fn whatever_else_lies_at_the_workspaces_path_is_left_alone() {
    for make in ["init -q", "worktree add -q -f -b other"] {
        let case = Case::new().active();
        let commit = case.work("export/a", "unintegrated");
        case.delete_workspace();
        case.git(&format!("{make} {}", case.inside("")));
        case.write(&case.inside("theirs.txt"), "theirs");
        case.no("reconcile", "is not the workspace");
        case.step("abandon --evidence no");
        assert!(case.run(&case.line(CLEANUP)).stderr.contains("TEMP_LEFT_ALONE"));
        assert!(case.git_inside("status --porcelain").contains("theirs.txt"));
        assert!(case.git(&format!("for-each-ref --points-at {commit}")).contains("refs/agent-team/tips/"));
    }
}

#[test]
fn a_cleanup_works_from_inside_the_workspace_and_spares_other_worktrees() {
    let case = Case::new().active();
    case.git("worktree add -q --detach ../unplugged");
    fs::remove_dir_all(case.outside().join("unplugged")).unwrap();
    case.step("abandon --evidence no");
    let ran = case.command(&case.line(CLEANUP)).current_dir(case.path(&case.inside("src"))).output().unwrap();
    assert!(ran.status.success() && !case.path(&case.inside("")).exists(), "{ran:?}");
    assert!(case.git("worktree list").contains("unplugged"));
}

#[test]
fn a_lost_marker_rule_and_protected_ref_come_back() {
    let case = Case::new().taken_over();
    case.git_inside("clean -qfdx");
    case.git(&format!("update-ref -d refs/agent-team/deliveries/{}-C1", case.id));
    case.step("reconcile");
    assert!(case.read(&case.inside(".agent-team/rules.md")).contains(&case.id));
    case.pass();
    case.step("promote");
    case.step(&format!("{ABSORB} --state not_applicable"));
    assert!(!case.step(CLEANUP).contains("kept_files"));
}

#[test]
fn a_branch_called_codex_is_no_obstacle_and_a_taken_name_is_refused() {
    let case = Case::new();
    let taken = format!("codex-temp-{}", case.id.to_lowercase());
    case.git("branch codex");
    case.git(&format!("branch {taken}"));
    case.no(PROVISION, "exists already");
    case.git(&format!("branch -m {taken} mine"));
    case.step(PROVISION);
    assert_eq!(case.git_inside("branch --show-current"), taken);
}

#[cfg(debug_assertions)]
#[test]
fn a_promotion_is_found_although_main_has_moved_on() {
    let case = Case::new().ready();
    case.kill("promote", "after-fast-forward");
    case.work_on_main("src/app.txt", "v2\n");
    assert!(case.ok("doctor").contains(&format!("temporary reconcile {}", case.id)));
    assert_eq!(field(&case.step("reconcile"), 2), "integrated");
}

#[cfg(debug_assertions)]
#[test]
fn files_that_a_killed_git_had_written_do_not_stop_the_next_promotion() {
    let case = Case::new().ready();
    case.kill("promote", "before-fast-forward");
    case.not_now("reconcile");
    case.write("export/month.csv", "somebody's\n");
    case.no("promote", "would overwrite");
    case.write("export/month.csv", "a,b\n");
    case.finish();
    assert_eq!(case.git("status --porcelain -- :!docs"), "");
}

#[cfg(debug_assertions)]
#[test]
fn a_checkout_that_git_never_finished_is_made_again() {
    let case = Case::new();
    case.kill(PROVISION, "after-worktree-add");
    case.write(&format!(".git/worktrees/{}/locked", case.id), "initializing");
    fs::remove_dir_all(case.path(&case.inside("src"))).unwrap();
    case.step("reconcile-provision");
    assert_eq!([case.git_inside("status --porcelain"), case.read(&case.inside("src/app.txt"))], ["", "v1\n"]);
}

#[test]
fn a_worktree_that_git_moved_is_named_with_the_way_back() {
    let case = Case::new().active();
    case.git(&format!("worktree move {} ../elsewhere", case.inside("")));
    case.no("reconcile", "elsewhere");
    case.step("abandon --evidence no");
    let said = case.no(CLEANUP, "is checked out at");
    case.git(said.split_once("after: git ").unwrap().1.lines().next().unwrap());
    case.step(CLEANUP);
    case.assert_gone();
}

#[test]
fn the_private_folder_is_ignored_again_after_a_git_clean() {
    let case = Case::new().active();
    case.commit("Records");
    case.git("clean -qfdx");
    assert!(!case.step("reconcile").contains("idempotent"));
    assert_eq!(case.git("status --porcelain -- :!docs"), "");
}

#[cfg(debug_assertions)]
#[test]
fn a_project_that_moved_before_the_marker_was_written_gets_on() {
    let mut case = Case::new();
    case.kill(PROVISION, "after-worktree-add");
    let moved = case.outside().join("moved");
    fs::rename(&case.root, &moved).unwrap();
    case.project.root = moved;
    case.step("reconcile");
    case.step(&case.confirmation());
    case.step("candidate");
}

#[test]
fn a_clone_gets_the_work_that_came_with_it() {
    let case = Case::new().active();
    let commit = case.work("export/a", "committed");
    case.commit("Records");
    case.git("clone -q . ../clone");
    let in_clone = |line: &str| case.run(&format!("-C ../clone {line}"));
    assert!(in_clone("doctor").stdout.contains("its workspace is not in this checkout"));
    assert!(!in_clone(&case.line("show")).stdout.contains("first:"));
    let ran = in_clone(&case.line("reconcile"));
    assert!(ran.stderr.contains("TEMP_BRANCH_LOST") && ran.stderr.contains(&commit), "{ran:?}");
    assert_eq!(case.read(&format!("../clone/{}", case.inside("export/a"))), "committed");
    assert!(!in_clone("doctor").stdout.contains("its workspace is not"));
}

#[test]
fn a_hard_reset_after_provisioning_loses_neither_the_task_nor_its_workspace() {
    let case = Case::new();
    case.step(PROVISION);
    let before = case.step("show");
    case.git("reset -q --hard");
    case.git("clean -qfdx");
    assert!(!case.path(&crate::support::task_path(&case.id)).exists());
    assert_eq!(case.step("show"), before);
    assert!(case.ok("temporary reconcile").contains(&case.id) && case.path(&case.inside("src/app.txt")).exists());
}
