//! There is no way around a guard.

use super::*;

#[test]
fn a_report_edited_after_its_acknowledgement_is_not_taken() {
    let case = Case::new().taken_over();
    let plan = case.audited("fail");
    let (report, original) = (value(&plan, "report"), case.read(&value(&plan, "report")));
    case.write(&report, original.replace("decision: fail", "decision: pass"));
    case.no("record-integration-test --result pass", "has changed since");
    case.write(&report, format!("\u{feff}{}", original.replace('\n', "\r\n")));
    case.no("record-integration-test --result pass", "not the audit's verdict");
    assert_eq!(field(&case.step("record-integration-test"), 2), "fail");
    case.no("promote", "cannot be promoted");
    assert!(case.next().contains("rework"));
}

#[test]
fn the_untouched_template_is_no_report() {
    let case = Case::new().taken_over();
    case.no("integrate --actor dev/dev-1", "only the lead");
    case.no(&format!("integrate {AS_LEAD} --department dev"), "must be an audit department");
    let plan = case.step(&format!("integrate {AS_LEAD}"));
    let (audit, report) = (value(&plan, "audit"), value(&plan, "report"));
    assert!(case.read(&report).contains(&format!("tested_tree: {}", value(&plan, "tree"))));
    case.ok(&format!("task claim {audit}"));
    case.refused(&format!("task complete {audit} --report {report} --artifact {report} {CHECKED}"), "no evidence");
    case.no("record-integration-test", "is claimed");
}

#[test]
fn a_pass_falls_with_a_later_failure_or_when_its_audit_is_sent_back() {
    let case = Case::new().ready();
    let test = case.temp()["integration"].take();
    let audit = test["test_task_id"].as_str().unwrap();
    case.ok(&format!("task rework {audit} {AS_LEAD} --reason again"));
    case.no("promote", "is queued");
    case.complete_audit(audit, test["report"].as_str().unwrap());
    case.audited_by_hand(test["tested_commit"].as_str().unwrap(), "fail");
    case.no("promote", "that objection stands");
    case.no("record-integration-test", "that objection stands");
}

#[test]
fn a_failed_review_stays_with_its_tree_until_a_review_passes_it() {
    let case = Case::new().active();
    case.work("export/a", "a");
    case.step("candidate");
    case.step("review --decision fail --evidence 'no header'");
    let still_fails = || {
        case.step("candidate");
        let revision = &case.temp()["candidate_revision"];
        case.step(&format!("accept --state confirmed --evidence fine --candidate-revision {revision}"));
        case.no("submit --evidence tried", "failed its review");
    };
    still_fails();
    case.git_inside("commit -q --amend -m Reworded");
    still_fails();
    case.work("export/a", "b");
    case.step("candidate");
    case.git_inside("reset -q --hard HEAD~");
    case.step("amend --current-brief 'Something else'");
    case.step(&case.confirmation());
    still_fails();
    case.step("review --decision pass --evidence 'no header is wanted'");
    case.step("submit --evidence tried");
}

#[test]
fn a_rename_into_the_write_paths_counts_where_it_came_from() {
    let case = Case::new().active();
    let start = case.work("export/a", "a");
    for source in ["src/app.txt", "docs/collaboration/README.md"] {
        case.git_inside(&format!("mv {source} export/"));
        case.git_inside("commit -qm Move");
        case.no("candidate", source);
        case.git_inside(&format!("reset -q --hard {start}"));
    }
    case.git_inside("update-index --chmod=+x src/app.txt");
    case.git_inside("commit -qm Mode");
    case.git("config core.fileMode false");
    case.no("candidate", "src/app.txt");
}

#[test]
fn a_write_path_above_the_layer_does_not_include_it() {
    let case = Case::new();
    case.step("provision --write-path docs --scan-boundary-evidence none");
    case.step(&case.confirmation());
    case.work("docs/collaboration/README.md", "mine");
    case.no("candidate", "docs/collaboration/README.md");
}

#[test]
fn a_hand_made_integration_commit_may_add_nothing_else() {
    let case = Case::new().taken_over();
    let smuggled = case.work("src/app.txt", "smuggled\n");
    let audit = case.audited_by_hand(&smuggled, "pass");
    case.no(&format!("record-integration-test --test-task-id {audit}"), "outside its write paths");
    case.no(&format!("record-integration-test --test-task-id {audit} --tested-base {smuggled}"), "not on the main");
}

#[test]
fn a_failure_of_the_same_tree_stands_whenever_it_was_queued_until_its_audit_passes() {
    let case = Case::new().taken_over();
    let first = case.step(&format!("integrate {AS_LEAD}"));
    let later = case.audited_by_hand(&value(&first, "commit"), "pass");
    let record = format!("record-integration-test --test-task-id {later}");
    case.step(&record);
    case.finish_audit(&first, "fail");
    let (audit, report) = (value(&first, "audit"), value(&first, "report"));
    assert!(case.no("promote", "that objection stands").contains(&format!("task rework {audit}")));
    case.no(&record, "that objection stands");
    assert!(case.next().contains("temporary rework"));
    case.ok(&format!("task rework {audit} {AS_LEAD} --reason again"));
    case.no("promote", "that objection stands");
    case.write(&report, case.read(&report).replace("decision: fail", "decision: pass"));
    case.complete_audit(&audit, &report);
    case.step("promote");
}

#[test]
fn sending_a_failed_audit_back_does_not_revive_an_older_pass() {
    let case = Case::new().ready();
    let test = case.temp()["integration"].take();
    let failed = case.audited_by_hand(test["tested_commit"].as_str().unwrap(), "fail");
    case.step(&format!("record-integration-test --test-task-id {failed}"));
    case.ok(&format!("task rework {failed} {AS_LEAD} --reason again"));
    case.no(&format!("record-integration-test --test-task-id {}", test["test_task_id"]), "that objection stands");
}

#[test]
fn a_test_from_before_a_rework_does_not_bring_back_what_was_dropped() {
    let case = Case::new().active();
    case.work("export/a", "a");
    let bad = case.work("export/bad", "bad");
    case.hand_in();
    let audit = value(&case.audited("pass"), "audit");
    case.step("rework --evidence 'drop it'");
    case.git_inside("reset -q --hard HEAD~");
    case.step(&case.confirmation());
    case.hand_in();
    case.no(&format!("record-integration-test --test-task-id {audit}"), &format!("never delivered: {bad}"));
}

#[test]
fn an_audit_that_tested_a_commit_made_after_the_submit_is_done_again() {
    let case = Case::new().taken_over();
    let plan = case.step(&format!("integrate {AS_LEAD}"));
    let (late, report) = (case.work("export/late", "never accepted"), value(&plan, "report"));
    let text = case.read(&report).replace(&value(&plan, "commit"), &late);
    case.write(&report, text.replace(&value(&plan, "tree"), &case.git_inside("rev-parse HEAD^{tree}")));
    case.finish_audit(&plan, "pass");
    let said = case.no("record-integration-test", "never delivered");
    assert!(said.contains(&format!("task rework {}", value(&plan, "audit"))), "{said}");
}

#[test]
fn a_merge_commit_hides_no_work_of_its_own() {
    let case = Case::new().taken_over();
    case.work_on_main("src/app.txt", "v2\n");
    case.git_inside("merge -q --no-commit main");
    let audit = case.audited_by_hand(&case.work("export/hidden", "never accepted"), "pass");
    case.no(&format!("record-integration-test --test-task-id {audit}"), "never delivered: export/hidden");
}

#[test]
fn bad_input_leaves_no_trace() {
    let case = Case::new();
    for (path, cause) in [("./", "not all of it"), ("'src/*.rs'", "pattern")] {
        case.no(&format!("provision --write-path {path} --scan-boundary-evidence x"), cause);
    }
    let case = case.active();
    case.work("export/a", "a");
    case.step("candidate");
    case.step("accept --state confirmed --evidence fine");
    case.no("submit --evidence ' '", "--evidence is blank");
    case.edit_record(|task| task["temporary_executor"]["workspace"]["branch"] = "main".into());
    case.step("abandon --evidence no");
    case.no(CLEANUP, "not its own");
}

#[test]
fn a_task_waits_for_its_dependencies_and_its_dependents_for_the_promotion() {
    let case = Case::new().ready();
    let later = case.enqueue("design", &format!("{ASKED} --after {}", case.id));
    let provision = format!("temporary provision {later} --write-path art --scan-boundary-evidence x");
    case.refused(&provision, "waits for");
    case.step("promote");
    case.ok(&provision);
}
