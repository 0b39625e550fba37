//! No work is lost.

use super::*;

#[test]
fn commits_that_were_never_submitted_outlive_their_branch() {
    let case = Case::new().active();
    let on_branch = case.work("export/a", "never submitted");
    case.git_inside("switch -q --detach HEAD~");
    let detached = case.work("export/b", "on no branch");
    case.step("abandon --evidence no");
    let receipt = case.step(CLEANUP);
    case.assert_gone();
    case.prune();
    for commit in [on_branch, detached] {
        let name = case.git(&format!("for-each-ref --format=%(refname) --points-at {commit}"));
        assert!(name.starts_with("refs/agent-team/") && receipt.contains(&name), "{receipt}");
    }
}

#[test]
fn a_commit_made_after_the_submit_is_kept_and_not_promoted() {
    let case = Case::new().taken_over();
    case.work("export/late.csv", "late");
    case.pass();
    let kept = value(&case.finish(), "kept_ref");
    case.prune();
    assert_eq!(case.git(&format!("show {kept}:export/late.csv")), "late");
    assert!(!case.path("export/late.csv").exists());
}

#[test]
fn untracked_files_stop_a_cleanup_and_ignored_or_hidden_ones_are_moved() {
    let case = Case::new().active();
    case.git("config status.showUntrackedFiles no");
    case.step("abandon --evidence no");
    case.write(&case.inside("export/draft.txt"), "draft");
    case.no(&format!("{CLEANUP} --discard-ignored"), "export/draft.txt");
    case.work("export/draft.txt", "draft");
    case.git_inside("update-index --assume-unchanged src/app.txt");
    let unsaved = ["export/本地.db", "cache/deep/a", ".agent-team/notes.md", ".agent-team/rules.md", "src/app.txt"];
    unsaved.iter().for_each(|path| case.write(&case.inside(path), path));
    assert_eq!(value(&case.step(CLEANUP), "kept_files"), format!(".agent-team/kept/{}", case.id));
    case.assert_gone();
    unsaved.iter().for_each(|path| assert_eq!(case.kept(path), *path));
}

#[test]
fn ignored_files_go_only_when_that_is_asked_for() {
    let case = Case::new().active();
    case.write(&case.inside("local.db"), "rows");
    case.step("abandon --evidence no");
    assert!(!case.step(&format!("{CLEANUP} --discard-ignored")).contains("kept_files"));
    assert!(!case.path(".agent-team/kept").exists());
}

#[test]
fn a_promotion_overwrites_no_file_ignored_or_not() {
    let case = Case::new().active();
    for path in ["export/seed.db", "export/cache/table", "export/folder/a", "export/file"] {
        case.work(path, "delivered");
    }
    case.hand_in();
    case.pass();
    for mine in ["export/seed.db", "export/cache/table", "export/folder", "export/file/mine.db"] {
        case.write(mine, "mine");
        case.no("promote", "would overwrite");
        std::fs::remove_dir_all(case.path("export")).unwrap();
    }
    case.write("export/cache/other", "mine");
    case.step("promote");
    assert_eq!([case.read("export/cache/other"), case.read("export/cache/table")], ["mine", "delivered"]);
}

#[test]
fn an_edited_rule_file_is_copied_before_it_is_written_again() {
    let case = Case::new().active();
    case.write(&case.inside(".agent-team/rules.md"), "my notes");
    assert!(case.next().contains("reconcile"));
    assert!(case.run(&case.line("reconcile")).stderr.contains("TEMP_KEPT"));
    assert_eq!(case.kept("rules.md"), "my notes");
    case.no("candidate", "awaiting_rule_confirmation");
}

#[test]
fn commits_that_the_workspace_has_left_behind_are_kept() {
    let case = Case::new().active();
    let candidate = case.work("export/a", "fixed");
    case.step("candidate");
    case.git_inside("reset -q --hard HEAD~");
    case.git("reflog expire --expire=now --all");
    case.git_inside("switch -q --detach");
    case.work("export/b", "first");
    let detached = case.work("export/b", "second");
    case.git_inside("switch -q -");
    case.step("abandon --evidence no");
    let receipt = case.step(CLEANUP);
    case.prune();
    assert_eq!(receipt.matches("kept_ref:").count(), 3, "{receipt}");
    for commit in [candidate, detached] {
        assert!(receipt.contains(&case.git(&format!("describe --all --exact-match {commit}"))));
    }
}

#[test]
fn edits_that_a_stopped_rebase_has_stashed_are_kept() {
    let case = Case::new().active();
    case.work("export/a", "a");
    case.write(&case.inside("export/a"), "precious");
    case.git_inside("-c 'sequence.editor=echo break >' rebase -q -i --autostash HEAD~");
    let stash = case.read(&format!(".git/worktrees/{}/rebase-merge/autostash", case.id));
    case.step("abandon --evidence no");
    assert!(case.step(CLEANUP).contains(&stash[..12]));
    case.prune();
    assert_eq!(case.git(&format!("show {}:export/a", stash.trim())), "precious");
}

#[test]
fn what_was_staged_in_a_deleted_workspace_is_kept() {
    let case = Case::new().active();
    case.write(&case.inside("export/a"), "staged");
    case.git_inside("add export");
    std::fs::remove_dir_all(case.path(&case.inside(""))).unwrap();
    let said = case.run(&case.line("reconcile")).stderr;
    case.prune();
    let kept = case.git("for-each-ref --format=%(refname) refs/agent-team/tips");
    assert!(said.contains(&kept), "{said}");
    assert_eq!(case.git(&format!("show {kept}:export/a")), "staged");
}

#[test]
fn an_edited_rule_file_is_kept_although_ignored_files_are_not() {
    let case = Case::new().active();
    case.write(&case.inside(".agent-team/rules.md"), "my notes");
    case.step("abandon --evidence no");
    case.step(&format!("{CLEANUP} --discard-ignored"));
    assert_eq!(case.kept(".agent-team/rules.md"), "my notes");
}

#[test]
fn a_redaction_reaches_the_rule_file_and_the_work_goes_on() {
    let case = Case::of(repository());
    let record = crate::support::task_path(&case.id);
    case.write(&record, case.read(&record).replace("the month", &crate::credentials::token()));
    let case = case.active();
    assert!(case.read(&case.inside(".agent-team/rules.md")).contains(&crate::credentials::token()));
    case.ok("doctor --redact");
    assert_eq!(crate::credentials::holders(&case), [""; 0]);
    assert!(case.step("reconcile").contains("idempotent"));
    case.work("export/a", "a");
    case.hand_in();
}
