//! Ordinary commands, in some order, must not add up to a way around a guard.

use serde_json::json;

use crate::support::{AS_LEAD, CHECKED, Project, quote, task_path};

const ABANDON: &str = "--state abandoned --reason dead --evidence agreed --actor lead/lead-1";

#[test]
fn a_replacement_keeps_the_gate_the_dependencies_and_the_review() {
    let team = Project::team();
    let first = team.enqueue("design", "");
    let gated = team
        .enqueue("dev", &format!("--after {first} --authorization-state user_rejected --authorization-evidence no"));
    let refusal =
        team.refused(&format!("task claim {}", team.enqueue("dev", &format!("--replaces {gated}"))), "needs the user");
    assert!(refusal.contains(&format!("waits for {first}")), "{refusal}");

    let made = team.completed("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {made}"));
    team.enqueue("test", &format!("--replaces {audit}"));
    team.refused(&format!("task ack {made} {AS_LEAD}"), "audit pending");
}

#[test]
fn the_pass_of_an_earlier_round_meets_no_dependency() {
    let team = Project::team();
    let made = team.acknowledged("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {made}"));
    let publish = team.enqueue("design", &format!("--after {audit}"));
    team.audit(&audit, "pass");
    team.ok(&format!("task ack {audit} {AS_LEAD}"));
    assert!(team.ok("task next --department design").starts_with(&publish));
    team.ok(&format!("task rework {made} --reason broken {AS_LEAD}"));
    team.refused(&format!("task claim {publish}"), "its verdict is out of date");
    assert!(team.ok("status").contains("verdict out of date"));
}

#[test]
fn a_failed_review_counts_even_if_its_audit_is_closed_or_damaged() {
    let team = Project::team();
    let made = team.completed("dev", "");
    let (audit, ack) = (team.enqueue("test", &format!("--reviews {made}")), format!("task ack {made} {AS_LEAD}"));
    team.audit(&audit, "fail");
    team.ok(&format!("task rework {audit} --reason again {AS_LEAD}"));
    team.ok(&format!("task resolve {audit} {ABANDON}"));
    team.refused(&ack, "audit failed");
    team.write(&task_path(&audit), team.read(&task_path(&audit)) + "<<<<<<< HEAD\n");
    team.refused(&ack, "verdict unknown");
}

#[test]
fn a_file_changed_during_the_audit_was_not_judged() {
    let team = Project::team();
    let made = team.completed("dev", "");
    let audit = team.claimed("test", &format!("--reviews {made}"));
    let report = quote(team.audit_report(&audit, "pass", ""));
    team.write("src/app.txt", "broken\n");
    team.ok(&format!("task complete {audit} --report {report} --artifact {report} {CHECKED}"));
    team.refused(&format!("task ack {made} {AS_LEAD}"), "audit out of date");
}

#[test]
fn no_session_audits_its_own_work() {
    let team = Project::team();
    let made = team.enqueue("dev", "");
    let claimed = team.run(&format!("task claim {made} --claimed-by test/test-1"));
    assert!(claimed.stderr.starts_with("TASK_OF_ANOTHER_DEPARTMENT"), "{claimed:?}");
    team.ok(&format!("task complete {made} --artifact src {CHECKED}"));
    let audit = team.enqueue("test", &format!("--reviews {made}"));
    team.refused(&format!("task claim {audit} --claimed-by test/test-1"), "cannot audit it");
}

#[test]
fn work_that_rests_on_something_sent_back_is_flagged() {
    let team = Project::team();
    let first = team.acknowledged("design", "");
    let second = team.claimed("dev", &format!("--after {first}"));
    for line in [
        format!("task rework {first} --reason bad {AS_LEAD}"),
        format!("task complete {second} --artifact src {CHECKED}"),
    ] {
        assert!(team.run(&line).stderr.contains("TASK_DEPENDENCY_UNMET"), "{line}");
        assert!(team.ok("status").contains("dependency sent back"));
    }
}

#[test]
fn what_the_user_said_stays_in_view() {
    let team = Project::team();
    let (id, done) = (team.claimed("dev", ""), team.acknowledged("design", ""));
    team.ok(&format!("task wait {id} --for user --reason 'Which colour?'"));
    team.ok(&format!("task answer {id} --text Navy"));
    team.ok(&format!("task resume {id}"));
    let onboarding = team.ok("onboard --department dev");
    assert!(onboarding.contains("Which colour?") && onboarding.contains("Navy"), "{onboarding}");

    team.ok(&format!("task trial {done} --state rejected --evidence ugly {AS_LEAD}"));
    let results = &team.json("status")["sections"]["results"]["items"];
    assert_eq!(json!([results[0]["task_id"], results.to_string().contains("user rejected it")]), json!([done, true]));
    team.enqueue("dev", "--authorization-state user_required");
    assert!(team.ok("onboard --department lead").contains("await the user's confirmation"));
}

#[test]
fn the_department_hears_when_the_lead_takes_its_claim_or_declines_a_proposal_that_it_waits_for() {
    let team = Project::team();
    let released = team.run(&format!("task release {} {AS_LEAD}", team.claimed("dev", "")));
    assert!(released.stderr.starts_with("HANDOFF | to:dev"), "{released:?}");
    let proposal = team.ok(
        "task propose --actor dev/dev-1 --department design --title t --details d --acceptance-exit a --failure-path f",
    );
    let proposal = crate::support::field(&proposal, 1);
    team.ok(&format!("task block {} --on {proposal}", team.claimed("dev", "")));
    let declined = team.run(&format!("task decline {proposal} --reason no {AS_LEAD}"));
    assert!(declined.stderr.contains("HANDOFF | to:dev"), "{declined:?}");
}
