//! Running beside the departments.

use super::*;
use crate::support::task_path;

impl Case {
    fn verdict(&self, path: &str) -> String {
        let ran = self.run(&self.line(&format!("preflight --write-path {path}")));
        field(&ran.stdout, 0).replace("TEMP_ADMISSION_", "")
    }
}

#[test]
fn a_staged_rename_and_a_file_in_an_untracked_folder_are_seen() {
    let case = Case::new();
    case.git("config status.showUntrackedFiles no");
    case.git("mv src/app.txt moved.txt");
    case.write("drafts/deep/a.txt", "draft");
    case.write("plain", "a file where a folder is wanted");
    for path in ["src", "Src/App.txt", "moved.txt", "drafts/deep/a.txt", "plain/a"] {
        assert_eq!(case.verdict(path), "WAITING_BASE", "{path}");
    }
    for path in ["drafts/other", "docs"] {
        assert_eq!(case.verdict(path), "SAFE", "{path}");
    }
    case.no("provision --write-path src --scan-boundary-evidence x --manual-decision go", "waiting_base");
}

#[test]
fn a_department_that_has_begun_editing_declares_and_both_run() {
    let case = Case::new();
    let formal = case.claimed("dev", "");
    case.write("src/app.txt", "half done\n");
    assert_eq!(case.verdict("export"), "MANUAL");
    assert!(case.ok(&format!("temporary declare-impact {formal} --write-path src")).contains("admission:safe"));
    assert_eq!(case.verdict("SRC/new"), "UNSAFE");
    case.no("provision --write-path SRC/new --scan-boundary-evidence x --manual-decision go", "unsafe");
    let case = case.ready();
    case.write("notes.txt", "untracked");
    case.write("staged.txt", "staged");
    case.git("add staged.txt");
    case.git("config merge.autoStash true");
    case.finish();
    assert_eq!(case.git("status --porcelain -- :!docs"), "M src/app.txt\nA  staged.txt\n?? notes.txt");
    assert_eq!(case.task(&formal)["execution_state"], "claimed");
}

#[test]
fn a_manual_decision_is_recorded_and_covers_only_the_doubts_it_met() {
    let case = Case::new();
    case.write("export/cache/a.pyc", "");
    case.no(PROVISION, "export/cache is ignored");
    case.step(&format!("{PROVISION} --manual-decision 'message 14: only a cache'"));
    assert_eq!(case.temp()["manual_decisions"][0]["evidence"], "message 14: only a cache");
    case.step("pause --reason lunch");
    case.step("resume --evidence back");
    case.step("pause --reason dinner");
    case.write("export/local.db", "");
    assert!(case.not_now("resume --evidence back").contains("local.db"));
    assert!(case.not_now("resume --evidence back").contains("idempotent"));
    case.step("resume --evidence back --manual-decision 'that too'");
}

#[test]
fn a_damaged_record_counts_as_unknown() {
    let case = Case::new();
    let other = case.acknowledged("design", "");
    case.write(&task_path(&other), "{");
    assert!(case.not_now("preflight --write-path export").contains(&format!("{other}.json cannot be read")));
}

#[test]
fn a_department_claims_only_clear_of_a_live_executor() {
    let case = Case::new().active();
    let (formal, audit) = (case.enqueue("dev", ""), case.enqueue("test", ""));
    case.refused(&format!("task claim {formal}"), "must first say what it will change");
    case.refused(&format!("task declare-impact {formal} --write-path Export/a"), "both write to");
    case.refused(&format!("task claim {audit} --claimed-by temp-1"), "takes no other task");
    case.ok(&format!("task claim {audit}"));
    let second = Case { id: case.enqueue("design", ASKED), project: case.project };
    assert_eq!([second.verdict("export"), second.verdict("art")], ["UNSAFE", "SAFE"]);
    second.ok(&format!("temporary abandon {} --evidence no", case.id));
    assert_eq!(second.verdict("export"), "SAFE");
    second.ok(&format!("task claim {formal}"));
}

#[test]
fn of_two_provisions_for_one_path_at_once_only_one_runs() {
    let case = Case::new();
    let ids = [case.id.clone(), case.enqueue("design", ASKED)];
    let mut commands = ids.map(|id| case.command(&format!("temporary {PROVISION} {id}")));
    let quiet = std::process::Stdio::null;
    let children = commands.each_mut().map(|command| command.stdout(quiet()).stderr(quiet()).spawn().unwrap());
    let won = children.map(|mut child| child.wait().unwrap().success());
    assert_ne!(won[0], won[1]);
    assert_eq!(case.git("worktree list").lines().count(), 2);
}

#[test]
fn a_rebase_moves_the_base_and_a_retry_survives_a_newer_main() {
    let case = Case::new().active();
    case.work("export/a", "a");
    let main = case.work_on_main("src/app.txt", "v2\n");
    assert_eq!(field(&case.step(PROVISION), 0), "TEMP_PROVISION_IDEMPOTENT");
    case.git_inside("rebase -q main");
    case.hand_in();
    assert_eq!(case.temp()["workspace"]["base_revision"], main);
    assert_eq!(case.read_json(&case.inside(".agent-team/ownership.json"))["base_revision"], main);
    assert_eq!(case.pass(), case.git_inside("rev-parse HEAD"));
}

#[test]
fn committed_records_do_not_void_a_test() {
    let case = Case::new().taken_over();
    case.commit("Records before the test");
    let tested = case.pass();
    case.commit("Records after the test");
    let old = case.git("rev-parse main");
    let receipt = case.step("promote");
    assert_eq!(case.git("log -1 --format=%P main"), format!("{old} {tested}"));
    assert_eq!(case.git(&format!("diff --name-only {tested} main -- :!docs/collaboration")), "");
    assert_eq!(case.git(&format!("diff --name-only {old} main")), "export/month.csv");
    assert_eq!(case.temp()["promotion_operation"]["candidate_commit"], value(&receipt, "commit"));
}

#[test]
fn integrate_merges_a_moved_main_without_a_checkout_and_closes_the_audit_it_outdates() {
    let case = Case::new().taken_over();
    let first = value(&case.step(&format!("integrate {AS_LEAD}")), "audit");
    let main = case.work_on_main("src/app.txt", "v2\n");
    let merged = case.pass();
    assert_eq!(case.task(&first)["resolution"]["state"], "abandoned");
    assert!(case.git("rev-parse main") == main && !case.path("export").exists());
    case.prune();
    case.step("promote");
    assert_eq!([case.git("rev-parse main"), case.read("src/app.txt")], [merged, "v2\n".to_owned()]);
}

#[test]
fn a_conflict_names_its_files_and_rework_resolves_it() {
    let case = Case::new().taken_over();
    case.work_on_main("export/month.csv", "theirs\n");
    assert_eq!(field(&case.not_now(&format!("integrate {AS_LEAD}")), 3), "export/month.csv");
    assert_eq!(case.json("task list")["total"], 1);
    case.step("rework --evidence conflict");
    case.step(&case.confirmation());
    case.git_inside("merge -q -X ours main");
    case.hand_in();
    case.pass();
    case.finish();
    assert_eq!(case.read("export/month.csv"), "a,b\n");
}

#[test]
fn a_refused_amendment_has_no_claim_against_the_holder() {
    let case = Case::new();
    let (formal, second) = (case.claimed("dev", ""), case.enqueue("design", ASKED));
    case.ok(&format!("task declare-impact {formal} --write-path src"));
    let case = case.active();
    case.ok(&format!("temporary provision {second} --write-path art --scan-boundary-evidence x"));
    case.ok(&format!("temporary pause {second} --reason lunch"));
    case.ok(&format!("task block {formal} --reason lunch"));
    case.not_now("amend --write-path export --write-path art --write-path src");
    case.ok(&format!("temporary resume {second} --evidence back"));
    case.ok(&format!("task resume {formal}"));
    case.not_now("resume --evidence back");
    let third = Case::of(case.project);
    assert_eq!(third.verdict("export"), "UNSAFE");
}

#[test]
fn the_base_follows_a_rebase_although_the_branch_of_the_provision_is_gone() {
    let case = Case::new();
    case.git("switch -qc passing");
    let case = case.active();
    case.git("switch -q main");
    case.git("branch -qd passing");
    case.work("export/a", "a");
    let main = case.work_on_main("src/app.txt", "v2\n");
    case.git_inside("rebase -q main");
    case.step("candidate");
    assert_eq!(case.temp()["workspace"]["base_revision"], main);
}

#[test]
fn a_base_that_is_ahead_of_main_is_pointed_out_at_once() {
    let case = Case::new();
    case.git("switch -qc feature");
    case.work_on_main("src/app.txt", "v2\n");
    case.git("switch -q main");
    let said = case.run(&case.line(&format!("{PROVISION} --base-revision feature"))).stderr;
    assert!(said.contains("TEMP_BASE_AHEAD") && said.contains("src/app.txt"), "{said}");
    case.step(&case.confirmation());
    case.hand_in();
    assert!(case.no(&format!("integrate {AS_LEAD}"), "src/app.txt").contains("rebased onto main"));
}

#[test]
fn a_test_that_main_has_outdated_leads_to_integrate() {
    let case = Case::new().ready();
    case.commit("Records");
    assert!(case.next().contains("temporary land"));
    case.work_on_main("src/app.txt", "v2\n");
    assert!(case.next().contains("integrate"));
    assert!(case.run(&case.line("reconcile")).stderr.contains("temporary integrate"));
}
