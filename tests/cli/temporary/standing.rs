//! When a pass counts, and that the next step named is one that works.

use super::*;
use crate::support::task_path;

impl Case {
    /// The first step that `show` names, which a changing command must name too.
    #[track_caller]
    fn agreed_next(&self) -> String {
        let next = self.next();
        assert_eq!(self.json(&self.line("reconcile"))["next"][0], next);
        next.strip_prefix("agent-team ")
            .unwrap()
            .replace("TEXT", "again")
            .replace("WHERE_KNOWLEDGE_WENT", &format!("kept {AS_LEAD}"))
    }

    #[track_caller]
    fn resubmit_unchanged(&self) {
        self.step("rework --evidence 'try it on the real data'");
        self.step(&self.confirmation());
        self.hand_in();
    }

    /// Takes an audit that was sent back to its acknowledgement, with a report that has grown.
    #[track_caller]
    fn audit_again(&self, audit: &str) {
        let report = format!("docs/collaboration/departments/test/reports/{audit}.md");
        self.write(&report, self.read(&report).replace("decision: fail", "decision: pass") + "And again.\n");
        self.complete_audit(audit, &report);
    }

    fn head(&self) -> String {
        self.git_inside("rev-parse HEAD")
    }
}

#[test]
fn no_command_names_a_promotion_that_a_failure_stands_against() {
    let case = Case::new().ready();
    let failed = case.audited_by_hand(&case.head(), "fail");
    assert!(case.agreed_next().starts_with("temporary rework"));
    let said = case.run(&case.line("absorb --scope preflight --evidence listed")).stderr;
    assert!(said.starts_with("NEXT | agent-team temporary rework"), "{said}");
    case.ok(&format!("task rework {failed} {AS_LEAD} --reason 'wrong data'"));
    assert_eq!(case.agreed_next(), format!("task claim {failed}"));
    case.audit_again(&failed);
    assert_eq!(field(&case.ok(&case.agreed_next()), 0), "TEMP_LAND_OK");
}

#[test]
fn no_command_names_the_recording_of_a_pass_that_a_failure_stands_against() {
    let case = Case::new().taken_over();
    case.audited("pass");
    case.audited_by_hand(&case.head(), "fail");
    case.no("record-integration-test", "that objection stands");
    assert!(case.agreed_next().starts_with("temporary rework"));
}

#[test]
fn the_same_department_lifts_its_failure_by_passing_the_next_attempt() {
    let case = Case::new().taken_over();
    case.audited("fail");
    case.resubmit_unchanged();
    case.audited("pass");
    assert_eq!(field(&case.ok(&case.agreed_next()), 0), "TEMP_LAND_OK");
}

#[cfg(debug_assertions)]
#[test]
fn nor_does_the_reconciling_of_a_promotion_that_never_began() {
    let case = Case::new().ready();
    case.kill("promote", "before-fast-forward");
    case.audited_by_hand(&case.head(), "fail");
    let ran = case.run(&case.line("reconcile"));
    assert!(ran.code == Some(4) && ran.stderr.starts_with("NEXT | agent-team temporary rework"), "{ran:?}");
}

#[test]
fn an_audit_that_is_done_again_is_recorded_again_before_the_promotion() {
    for by_hand in [false, true] {
        let case = Case::new().taken_over();
        let audit =
            if by_hand { case.audited_by_hand(&case.head(), "pass") } else { value(&case.audited("pass"), "audit") };
        case.step(&format!("record-integration-test --test-task-id {audit}"));
        case.ok(&format!("task rework {audit} {AS_LEAD} --reason 'the empty month too'"));
        assert_eq!(case.agreed_next(), format!("task claim {audit}"));
        case.audit_again(&audit);
        case.no("promote", "tested again");
        assert_eq!(field(&case.ok(&case.agreed_next()), 0), "TEMP_LAND_OK");
    }
}

#[test]
fn a_pass_does_not_outlive_its_attempt_although_the_same_commit_comes_back() {
    for only_points_to_it in [false, true] {
        let case = Case::new().taken_over();
        let audit = value(&case.audited("pass"), "audit");
        if only_points_to_it {
            untie(&case, &audit, |_| {});
        }
        let record = format!("record-integration-test --test-task-id {audit}");
        case.step(&record);
        case.resubmit_unchanged();
        assert!(case.no(&record, "an earlier attempt").contains(&format!("task rework {audit}")));
        assert!(case.agreed_next().starts_with("temporary integrate"));
        case.ok(&format!("task rework {audit} {AS_LEAD} --reason 'the new attempt'"));
        case.audit_again(&audit);
        case.step(&record);
        case.step("promote");
    }
}

#[test]
fn nor_does_one_that_was_never_recorded_and_names_no_round() {
    let case = Case::new().taken_over();
    let audit = value(&case.audited("pass"), "audit");
    untie(&case, &audit, |event| event["at"] = "2026-01-05T09:00+00:00".into());
    case.resubmit_unchanged();
    case.no(&format!("record-integration-test --test-task-id {audit}"), "an earlier attempt");
}

#[test]
fn a_failure_also_stands_against_a_pass_that_the_python_scripts_recorded() {
    let case = Case::new().ready();
    case.edit_record(|task| task["temporary_executor"]["integration"]["report_sha256"] = "".into());
    assert!(case.agreed_next().starts_with("temporary land"));
    case.audited_by_hand(&case.head(), "fail");
    case.no("promote", "that objection stands");
}

/// Makes an audit one that was queued with `--pointer` alone.
fn untie(case: &Case, audit: &str, edit_event: impl Fn(&mut Value)) {
    let mut record = case.task(audit);
    record.as_object_mut().unwrap().remove("reviews").unwrap();
    record["history"].as_array_mut().unwrap().iter_mut().for_each(edit_event);
    case.write(&task_path(audit), record.to_string());
}

#[test]
fn an_audit_that_was_queued_first_and_fails_last_stops_the_promotion() {
    let case = Case::new().taken_over();
    let early = case.enqueue("test", &format!("--reviews {}", case.id));
    case.audited("pass");
    case.no("record-integration-test", &format!("no verdict from {early}"));
    case.audit(&early, "fail");
    let refusal = case.no("record-integration-test", "that objection stands");
    assert!(refusal.contains(&format!("is wrong: agent-team task rework {early}")), "{refusal}");
    case.ok(&format!("task ack {} --reason 'The user needs no encryption' {AS_LEAD}", case.id));
    case.step("record-integration-test");
    case.step("promote");
}

#[test]
fn an_outsourced_task_does_not_go_on_past_an_objection_to_what_it_rests_on() {
    let project = repository();
    let base = project.acknowledged("design", "");
    let case = Case { id: project.enqueue("dev", &format!("{ASKED} --after {base}")), project }.taken_over();
    case.audit(&case.enqueue("test", &format!("--reviews {base}")), "fail");
    case.step("rework --evidence again");
    assert_eq!(case.task(&case.id)["execution_state"], "blocked");
    case.no("resume --evidence go", "audit failed");
    case.ok(&format!("task ack {base} --reason 'It is only a typo' {AS_LEAD}"));
    assert_eq!(field(&case.ok(&case.agreed_next()), 0), "TEMP_RESUME_OK");
}

#[test]
fn a_question_of_the_temporary_session_reaches_the_user() {
    let case = Case::new().active();
    case.step("pause --state waiting_input --reason 'Commas or tabs?'");
    let asked = &case.json("status")["sections"]["user"]["items"][0];
    assert_eq!(asked["detail"], "Commas or tabs?");
    case.ok(&case.next_step(&case.id).replace("TEXT", "Commas"));
    assert_eq!(field(&case.ok(&case.agreed_next()), 0), "TEMP_RESUME_OK");
}

#[test]
fn the_users_yes_to_a_candidate_that_was_replaced_needs_its_revision() {
    let case = Case::new().active();
    for text in ["a,b\n", "c,d\n"] {
        case.work("export/month.csv", text);
        case.step("candidate");
    }
    case.no("accept --state confirmed --evidence fine", &case.head());
    case.no("accept --state confirmed --evidence fine --candidate-revision 1", "revision 2");
    case.ok(&case.next_step(&case.id).replace("USER_MESSAGE", "fine"));
}

#[test]
fn both_commands_that_declare_an_impact_keep_one_rule() {
    let case = Case::new().active();
    let held = case.enqueue("design", "");
    case.ok(&format!("task declare-impact {held} --write-path src"));
    case.ok(&format!("task claim {held}"));
    let id = case.enqueue("dev", "");
    for group in ["task", "temporary"] {
        let declare = format!("{group} declare-impact {id} --write-path");
        case.refused(&format!("{declare} export"), "both write to export");
        case.refused(&format!("{declare} src"), "both write to src");
        case.refused(&format!("{declare} notes --base-revision no-such-commit"), "no-such-commit");
        case.ok(&format!("{declare} notes"));
    }
}

#[test]
fn a_full_record_can_be_abandoned_and_what_may_be_repeated_cannot_use_up_the_room_for_that() {
    let case = Case::new().active();
    crate::full_records::fill(&case, &case.id);
    case.step("session-mark --state failed --evidence crashed");
    case.no("session-mark --state failed --evidence 'crashed again'", "limit of 4 MiB");
    case.step("abandon --evidence 'message 30'");
    case.step(CLEANUP);
    case.step(&format!("acknowledge {AS_LEAD}"));
    case.step("session-mark --state archived --evidence 'user_confirmation=m-31 thread_id=temp-1 archived=true'");
    assert_eq!(case.ok("task list --open"), "NO_TASKS\n");
}
