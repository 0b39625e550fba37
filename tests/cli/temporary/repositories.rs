//! Repositories that are not plain.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

/// The longest way: main moves before the test, and its records are committed after it.
pub(super) fn deliver_beside_main(case: &Case) -> String {
    case.hand_in();
    case.work_on_main("src/app.txt", "v2\n");
    let tested = case.pass();
    case.git("add docs");
    case.git("commit -qm Records");
    let receipt = case.finish();
    assert_eq!(case.git(&format!("diff --name-only {tested} main -- :/ :!docs/collaboration")), "");
    receipt
}

#[test]
fn a_filter_applies_and_a_failing_one_leaves_a_provision_that_can_be_reset() {
    let project = repository();
    project.git("config filter.rot.clean 'tr a-z n-za-m'");
    project.git("config filter.rot.required true");
    project.git("config filter.rot.smudge false");
    project.write(".gitattributes", "*.rot filter=rot\n");
    project.write("src/old.rot", "old\n");
    project.commit("Filter");
    let case = Case::of(project);
    assert_eq!(case.run(&case.line(PROVISION)).code, Some(2));
    assert!(!case.task(&case.id)["block_reason"].as_str().unwrap().contains('\n'));
    case.ok("task doctor");
    case.step("reset-failed-provision --evidence 'the filter is broken'");
    case.git("config filter.rot.smudge 'tr a-z n-za-m'");
    let case = case.active();
    assert_eq!(case.read(&case.inside("src/old.rot")), "old\n");
    case.work("export/new.rot", "abc\n");
    deliver_beside_main(&case);
    assert_eq!([case.read("export/new.rot"), case.git("show main:export/new.rot")], ["abc\n", "nop"]);
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_nothing() {
    let project = repository();
    project.write("huge/blob", "outside the cone");
    project.commit("More");
    project.git("sparse-checkout set --sparse-index docs src export");
    let case = Case::of(project).active();
    assert!(!case.path(&case.inside("huge")).exists());
    case.work("export/a", "a");
    assert!(!deliver_beside_main(&case).contains("kept_files"));
    assert!(!case.path("huge").exists() && case.git("show main:huge/blob") == "outside the cone");
}

#[test]
fn a_commit_that_exists_only_in_the_workspaces_submodule_is_kept() {
    let project = repository();
    project.git("init -q ../library");
    project.git("-C ../library commit -q --allow-empty -m Start");
    project.git("-c protocol.file.allow=always submodule -q add ../library export/library");
    project.commit("Add a submodule");
    let case = Case::of(project).active();
    case.git_inside("-c protocol.file.allow=always submodule -q update --init");
    case.git("config diff.ignoreSubmodules all");
    case.write(&case.inside("export/library/new.txt"), "only here");
    case.no("candidate", "export/library");
    case.git("config --unset diff.ignoreSubmodules");
    case.git_inside("-C export/library add new.txt");
    case.git_inside("-C export/library commit -qm New");
    case.git_inside("commit -qam 'Move the submodule'");
    case.hand_in();
    case.work_on_main("src/app.txt", "v2\n");
    case.pass();
    case.git("add docs");
    case.git("commit -qm Records");
    let said = case.run(&case.line("promote")).stderr;
    case.git(said.split_once("before the cleanup: git ").unwrap().1.lines().next().unwrap());
    case.git("submodule -q update --no-fetch");
    assert_eq!(case.read("export/library/new.txt"), "only here");
    case.finish();
    let (commit, kept) = (case.git("rev-parse main:export/library"), format!(".agent-team/kept/{}", case.id));
    let show = format!("--git-dir {kept}/.git-modules/export/library show {commit}:new.txt");
    assert_eq!(case.git(&format!("-C {kept}/export/library rev-parse HEAD")), commit);
    assert_eq!(case.git(&format!("-C {kept}/export/library status --porcelain")), "");
    assert_eq!([case.git(&show), case.kept("export/library/new.txt")], ["only here"; 2]);
}

#[test]
fn sha256_works() {
    let project = Project::team();
    project.git("init -q -b main --object-format=sha256");
    project.commit("Start");
    let case = Case::of(project).active();
    assert_eq!(case.work("export/a", "a").len(), 64);
    deliver_beside_main(&case);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_are_judged_delivered_and_kept() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let case = Case::new();
    let odd = |folder: &str, name: &[u8]| case.path(folder).join(OsStr::from_bytes(name));
    fs::write(odd("src", b"caf\xe9"), "untracked").unwrap();
    case.not_now("preflight --write-path src");
    case.step(PROVISION);
    case.step(&case.confirmation());
    case.work("export/导出 说明.txt", "a");
    fs::write(odd(&case.inside("export"), b"\xff.csv"), "delivered").unwrap();
    fs::write(odd(&case.inside("export"), b"\xfe.db"), "ignored").unwrap();
    case.git_inside("add -A");
    case.git_inside("commit -qm Odd");
    let kept = value(&deliver_beside_main(&case), "kept_files");
    assert_eq!(fs::read(odd("export", b"\xff.csv")).unwrap(), b"delivered");
    assert_eq!(fs::read(odd(&format!("{kept}/export"), b"\xfe.db")).unwrap(), b"ignored");
}

#[test]
fn a_project_in_a_subfolder_keeps_to_it() {
    let project = Project::team();
    project.write("../export/theirs", "another project's");
    project.git("init -q -b main ..");
    project.git("add -A ..");
    project.git("commit -qm Start");
    project.write("../export/draft", "not in this project");
    let case = Case::of(project).active();
    case.work("export/theirs", "changed");
    case.no("candidate", "/export/theirs");
    case.git_inside("reset -q --hard HEAD~");
    case.work("project/export/a", "a");
    let inner = case.path(&case.inside("project"));
    assert!(case.command(&case.line("candidate")).current_dir(inner).output().unwrap().status.success());
    deliver_beside_main(&case);
    assert_eq!(case.read("export/a"), "a");
}

#[test]
fn a_link_to_the_project_and_an_inherited_git_dir_lead_nowhere_else() {
    let mut case = Case::new();
    case.git("init -q ../other");
    let link = case.outside().join("link");
    std::os::unix::fs::symlink(&case.root, &link).unwrap();
    case.project.root = link;
    let mut provision = case.command(&case.line(PROVISION));
    assert!(provision.env("GIT_DIR", case.outside().join("other/.git")).output().unwrap().status.success());
    case.step(&case.confirmation());
    case.step("candidate");
    assert_eq!(case.git("-C ../other for-each-ref"), "");
}

#[test]
fn a_read_only_git_folder_is_named_before_anything_changes() {
    let case = Case::new();
    let before = case.files();
    fs::set_permissions(case.path(".git"), PermissionsExt::from_mode(0o555)).unwrap();
    let ran = case.run_unprivileged(&case.line(PROVISION));
    fs::set_permissions(case.path(".git"), PermissionsExt::from_mode(0o755)).unwrap();
    assert!(
        ran.stderr.starts_with(&format!("TEMP_ERROR | cannot write in {}", case.path(".git").display())),
        "{ran:?}"
    );
    assert!(case.files() == before);
}

#[test]
fn a_hook_that_stops_the_branch_after_the_files_were_written_is_no_dead_end() {
    let project = repository();
    project.write("export/changed", "old");
    project.write("export/deleted", "old");
    project.commit("More");
    let case = Case::of(project).active();
    case.git_inside("rm -q export/deleted");
    case.work("export/changed", "new");
    case.work("export/added", "new");
    case.hand_in();
    let tested = case.pass();
    let hook = ".git/hooks/reference-transaction";
    case.write(hook, "#!/bin/sh\nif grep -q refs/heads/main; then echo 'main is closed' >&2; exit 1; fi\n");
    fs::set_permissions(case.path(hook), PermissionsExt::from_mode(0o755)).unwrap();
    assert!(case.run(&case.line("promote")).stderr.contains("main is closed"));
    assert_eq!(
        [case.read("export/changed"), case.next()],
        ["new", &format!("agent-team temporary land {} --evidence WHERE_KNOWLEDGE_WENT", case.id)]
    );
    fs::remove_file(case.path(hook)).unwrap();
    case.finish();
    assert_eq!([case.git("rev-parse main"), case.git("status --porcelain -- :!docs")], [tested, String::new()]);
}
