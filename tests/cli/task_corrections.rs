//! Correcting a task instead of multiplying it: amendments, rounds, dependencies, reviews and questions.

use std::process::Stdio;

use serde_json::json;

use crate::support::{AS_LEAD, CHECKED, Project, Ran, enqueue_line, field};

const CONFIRMED: &str = "--authorization-state user_confirmed --authorization-evidence 'message 12'";
const ABANDON: &str = "--state abandoned --reason dead --evidence agreed --actor lead/lead-1";

fn finish(team: &Project, id: &str) {
    team.ok(&format!("task claim {id}"));
    team.ok(&format!("task complete {id} --artifact src/app.txt {CHECKED}"));
}

fn progress(team: &Project, id: &str) -> serde_json::Value {
    team.json(&format!("task show {id}"))["waits_for"][0]["progress"].clone()
}

#[test]
fn a_note_records_progress_and_leaves_the_other_axes_alone() {
    let team = Project::team();
    let id = team.completed("dev", "");
    team.ok(&format!("task note {id} --text 'sent to print' --artifact docs/spec.md --domain-stage printing"));
    let task = team.task(&id);
    assert_eq!([&task["execution_state"], &task["domain_stage"]], ["completed", "printing"]);
    assert!(team.ok(&format!("task show {id}")).contains("note unnamed: sent to print\n    artifact: docs/spec.md"));
    team.ok(&format!("task ack {id} {AS_LEAD}"));
    team.refused(&format!("task note {id} --text late"), "is acknowledged");
}

#[test]
fn work_to_a_changed_brief_is_refused_until_the_change_is_seen() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    let complete = format!("task complete {id} --artifact src {CHECKED}");
    team.refused(
        &format!("task amend {id} --department design --reason moved {AS_LEAD}"),
        "only a task that is queued",
    );
    team.ok(&format!("task amend {id} --details 'Export as PDF' --reason 'the printer asked' {AS_LEAD}"));
    team.ok(&format!("task block {id} --reason lunch"));
    team.ok(&format!("task resume {id}"));
    let refusal =
        team.refused(&complete, "details was: \"Export the month as CSV\"\n  details is now: \"Export as PDF\"");
    assert!(refusal.ends_with("--expected-revision 5\n"), "{refusal}");
    team.refused(&format!("{complete} --expected-revision 2"), "changed during the work");
    team.ok(&format!("{complete} --expected-revision 5"));
}

#[test]
fn consent_does_not_carry_over_to_other_words() {
    let team = Project::team();
    let id = team.claimed("dev", CONFIRMED);
    let axes = || json!([team.task(&id)["execution_state"], team.task(&id)["authorization_state"]]);
    team.ok(&format!("task amend {id} --priority 0 --reason urgent {AS_LEAD}"));
    team.ok(&format!("task amend {id} --title PDF --reason asked --evidence 'message 13' {AS_LEAD}"));
    assert_eq!(axes(), json!(["claimed", "user_confirmed"]));

    team.ok(&format!("task amend {id} --acceptance-exit 'It is mailed' --reason wider {AS_LEAD}"));
    assert_eq!(axes(), json!(["waiting_input", "user_required"]));
    team.refused(&format!("task resume {id}"), "needs the user's confirmation");
    let yes = format!("task authorize {id} --state user_confirmed --evidence 'message 14' {AS_LEAD}");
    let refusal = team.refused(&yes, "acceptance_exit: It is mailed");
    team.ok(&format!("{yes} --shown {}", refusal.split_whitespace().last().unwrap()));
    assert!(team.inbox("dev").contains("can resume"));
    team.ok(&format!("task resume {id}"));
}

#[test]
fn a_queued_task_moved_to_an_audit_department_becomes_an_audit() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.ok(&format!("task amend {id} --department test --reason 'wrong desk' {AS_LEAD}"));
    assert_eq!(team.task(&id)["completion_class"], "audit");
    assert!(team.inbox("test").contains(&id) && !team.inbox("dev").contains(&id));
}

#[test]
fn rework_keeps_the_earlier_result_and_release_frees_the_claim() {
    let team = Project::team();
    let id = team.acknowledged("dev", "");
    assert!(team.ok(&format!("task rework {id} --reason 'no header' {AS_LEAD}")).ends_with("round:2\n"));
    let task = team.task(&id);
    assert_eq!(
        json!([task["execution_state"], task["artifacts"], task.get("acknowledged_by")]),
        json!(["queued", [], null])
    );
    assert_eq!(
        json!([task["earlier_rounds"][0]["artifacts"], task["earlier_rounds"][0]["reason"]]),
        json!([["src/app.txt"], "no header"])
    );

    team.ok(&format!("task claim {id} --claimed-by first"));
    team.ok(&format!("task release {id} --reason 'out of time'"));
    team.ok(&format!("task claim {id} --claimed-by second"));
}

#[test]
fn a_dependency_is_met_on_acknowledgement_and_follows_replacements() {
    let team = Project::team();
    let first = team.enqueue("design", "");
    let later = team.enqueue("dev", &format!("--after {first}"));
    let second = team.enqueue("design", &format!("--replaces {first}"));
    let third = team.enqueue("design", &format!("--replaces {second}"));
    assert_eq!(team.task(&first)["resolution"]["replacement_task_id"], second.as_str());
    finish(&team, &third);
    team.refused(&format!("task claim {later}"), &format!("waits for {third} (not done yet)"));

    let acknowledged = team.run(&format!("task ack {third} {AS_LEAD}"));
    assert!(
        acknowledged.stderr.contains(&format!("HANDOFF | to:dev | session:dev-1 | {later} can go ahead")),
        "{acknowledged:?}"
    );
    assert_eq!(team.json(&format!("task show {later}"))["waits_for"][0]["artifacts"], json!(["src/app.txt"]));
    team.ok(&format!("task rework {third} --reason again {AS_LEAD}"));
    assert_eq!(progress(&team, &later), "sent_back");
    team.ok(&format!("task resolve {third} {ABANDON}"));
    assert_eq!(progress(&team, &later), "abandoned");
    team.ok(&format!("task amend {later} --no-after --reason 'do without' {AS_LEAD}"));
    team.ok(&format!("task claim {later}"));
}

#[test]
fn a_failed_audit_meets_no_dependency() {
    let team = Project::team();
    let audit = team.enqueue("test", "");
    let release = team.enqueue("dev", &format!("--after {audit}"));
    team.audit(&audit, "fail");
    team.ok(&format!("task ack {audit} {AS_LEAD}"));
    team.refused(&format!("task claim {release}"), "its audit failed");
}

#[test]
fn a_cycle_is_refused_however_it_would_arise() {
    let team = Project::team();
    let first = team.claimed("dev", "");
    let second = team.enqueue("design", &format!("--after {first}"));
    let audit = team.enqueue("test", &format!("--reviews {first}"));
    for on in [&first, &second, &audit] {
        team.refused(&format!("task block {first} --on {on}"), "cycle");
    }
    team.ok(&format!("task release {first}"));
    team.refused(&format!("task amend {first} --after {second} --reason r {AS_LEAD}"), "cycle");
    team.refused(
        &format!("task supersede {first} --replacement-task {second} --reason r --evidence e {AS_LEAD}"),
        "cycle",
    );
    team.refused(&enqueue_line("dev", &format!("--after {second} --replaces {first}")), "cycle");
}

#[test]
fn a_task_blocked_on_another_resumes_only_when_that_is_acknowledged() {
    let team = Project::team();
    let (id, other) = (team.claimed("dev", ""), team.completed("design", ""));
    team.ok(&format!("task block {id} --on {other}"));
    team.refused(&format!("task resume {id}"), "waits for");
    team.ok(&format!("task ack {other} {AS_LEAD}"));
    assert!(team.ok("task watch --department dev --timeout 0").starts_with(&format!("TASK_RESUMABLE | {id}")));
    team.ok(&format!("task resume {id}"));
}

#[test]
fn a_verdict_speaks_only_for_the_round_and_the_files_that_it_judged() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {id}"));
    team.refused(&format!("task claim {audit}"), "waits for");
    team.ok(&format!("task complete {id} --artifact src {CHECKED}"));
    let (ack, state) =
        (format!("task ack {id} {AS_LEAD}"), || team.json(&format!("task show {audit}"))["review"]["state"].clone());
    team.refused(&ack, "audit pending");
    team.audit(&audit, "pass");
    team.ok(&format!("task ack {audit} {AS_LEAD}"));

    team.write("src/app.txt", "v1\r\n");
    assert_eq!(state(), "pass");
    team.write("src/new.txt", "slipped in\n");
    assert_eq!(state(), "out_of_date");
    team.refused(&ack, "audit out of date");
    std::fs::remove_file(team.path("src/new.txt")).unwrap();
    team.ok(&ack);
    team.ok(&format!("task rework {id} --reason again {AS_LEAD}"));
    assert_eq!(state(), "out_of_date");
}

#[test]
fn taking_work_that_failed_its_review_needs_a_reason_even_after_the_audit_closed() {
    let team = Project::team();
    let (id, other) = (team.completed("dev", ""), team.completed("design", ""));
    let audit = team.enqueue("test", &format!("--reviews {id}"));
    team.audit(&audit, "fail");
    team.ok(&format!("task ack {audit} {AS_LEAD}"));
    for _ in 0..2 {
        std::thread::sleep(std::time::Duration::from_millis(30));
        team.ok("task list");
        team.refused(&format!("task ack {other} {id} {AS_LEAD}"), "audit failed");
        std::fs::remove_dir_all(team.path("docs/collaboration/.locks")).unwrap();
    }
    team.refused(&format!("task ack {id} {AS_LEAD}"), "audit failed");
    assert_eq!(team.ok(&format!("task ack {other} {id} --reason 'cosmetic only' {AS_LEAD}")).lines().count(), 2);
    assert_eq!(team.task(&id)["history"][3]["text"], "cosmetic only");
}

#[test]
fn a_trial_belongs_to_its_round() {
    let team = Project::team();
    let id = team.completed("dev", "");
    team.ok(&format!("task trial {id} --evidence 'open the file' {AS_LEAD}"));
    assert_eq!(team.task(&id)["trial"]["state"], "requested");
    team.ok(&format!("task trial {id} --state rejected --evidence 'too slow' {AS_LEAD}"));
    team.ok(&format!("task rework {id} --reason slow {AS_LEAD}"));
    let task = team.task(&id);
    assert_eq!(json!([task.get("trial"), task["earlier_rounds"][0]["trial"]["state"]]), json!([null, "rejected"]));
}

#[test]
fn work_is_offered_by_priority_then_arrival() {
    let team = Project::team();
    assert_eq!(team.ok("task next --department dev"), "NO_TASKS\n");
    let mut ids: Vec<_> = (0..5).map(|_| team.enqueue("dev", "")).collect();
    team.enqueue("dev", "--priority 0 --authorization-state user_required");
    ids.insert(0, team.enqueue("dev", "--priority 1"));
    let inbox = team.inbox("dev");
    assert!(ids.iter().map(|id| inbox.find(id).unwrap()).is_sorted(), "{inbox}");
    for id in &ids {
        assert_eq!(field(&team.ok("task next --department dev"), 0), *id);
        assert_eq!(field(&team.ok("task next --department dev --claim --claimed-by me"), 1), *id);
        assert_eq!(field(&team.ok("task next --department dev --claim --claimed-by me"), 0), "TASK_STATE_NOOP");
        assert_eq!(team.ok("task next --department dev --claim --claimed-by you"), "NO_TASKS\n");
        team.ok(&format!("task complete {id} --artifact src {CHECKED}"));
    }
}

#[test]
fn watch_waits_for_work_and_exits_4_without_any() {
    let team = Project::team();
    assert_eq!(team.run("task watch --department dev --timeout 0.1").code, Some(4));
    let watch = |department: &str| {
        team.command(&format!("task watch --department {department} --timeout 60"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let (dev, lead) = (watch("dev"), watch("lead"));
    let id = team.enqueue("dev", "");
    assert!(Ran::from(dev.wait_with_output().unwrap()).stdout.starts_with(&format!("TASK_READY | {id}")));
    finish(&team, &id);
    assert!(Ran::from(lead.wait_with_output().unwrap()).stdout.starts_with(&format!("TASK_TO_ACKNOWLEDGE | {id}")));
}

#[test]
fn a_question_reaches_its_addressee_and_the_answer_comes_back() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    let asked = team.run(&format!("task wait {id} --for design --reason 'Which blue?'"));
    assert!(asked.stderr.starts_with("HANDOFF | to:design | session:design-1"), "{asked:?}");
    assert!(team.inbox("design").contains("Which blue?"));
    assert_eq!(field(&team.ok("task watch --department design --timeout 0"), 0), "TASK_QUESTION");
    team.refused(&format!("task answer {id} --text red --actor test/test-1"), "is for design");

    team.ok(&format!("task answer {id} --text navy --actor design/design-1"));
    assert!(!team.inbox("design").contains(&id) && team.inbox("dev").contains("answered, can resume"));
    assert_eq!(field(&team.ok("task watch --department dev --timeout 0"), 0), "TASK_RESUMABLE");
    team.ok(&format!("task resume {id}"));
    let shown = team.ok(&format!("task show {id}"));
    assert!(shown.contains("wait unnamed: Which blue?") && shown.contains("answer design/design-1: navy"), "{shown}");
}

#[test]
fn a_proposal_is_nobodys_work_until_the_lead_accepts_it() {
    let team = Project::team();
    let propose = enqueue_line("design", "").replace("enqueue --actor lead/lead-1", "propose --actor dev/dev-1");
    let (wanted, unwanted) = (field(&team.ok(&propose), 1), field(&team.ok(&propose), 1));
    assert!(team.inbox("lead").contains("from: dev") && !team.inbox("design").contains(&wanted));
    team.refused(&format!("task claim {wanted}"), "proposal");
    team.refused(&format!("task accept {wanted} --actor dev/dev-1"), "only the lead");
    team.ok(&format!("task accept {wanted} {AS_LEAD}"));
    team.ok(&format!("task decline {unwanted} --reason duplicate {AS_LEAD}"));
    assert_eq!(team.task(&unwanted)["resolution"]["reason"], "duplicate");
    team.ok(&format!("task claim {wanted}"));
}

#[test]
fn a_hand_off_names_its_session_or_says_that_there_is_none() {
    let team = Project::team();
    let errors = || team.run(&enqueue_line("dev", "")).stderr;
    assert!(errors().starts_with("HANDOFF | to:dev | session:dev-1 | TASK-"));
    team.ok(&format!("session set-notification --department dev --mode auto --evidence agreed {AS_LEAD}"));
    assert!(errors().starts_with("NOT_WOKEN | no run wakes dev, so tell its session unless that is watching | TASK-"));
    team.ok(&format!("session retire --department dev --evidence 'host=app thread_id=dev-1 archived=true' {AS_LEAD}"));
    assert!(errors().starts_with("NO_SESSION | dev has no session"));
}

#[test]
fn closing_several_tasks_is_all_or_nothing_and_can_be_rehearsed() {
    let mut team = Project::team();
    let (old, held) = (team.enqueue("dev", ""), team.claimed("design", ""));
    team.refused(&format!("task resolve {old} {held} {ABANDON}"), "is claimed");
    team.set_env("AGENT_TEAM_TEST_NOW", "2099-01-01T00:00Z");
    let fresh = team.enqueue("dev", "");
    let (stale, before) = (format!("task resolve --in-state queued --older-than 30 {ABANDON}"), team.files());
    assert_eq!(team.ok(&format!("{stale} --dry-run")), format!("TASK_WOULD_RESOLVE | {old} | queued | dev | Export\n"));
    assert!(team.files() == before);
    team.ok(&stale);
    assert_eq!(field(&team.ok("task list --state queued"), 0), fresh);
}

#[test]
fn lists_filter_search_and_say_what_they_left_out() {
    let team = Project::team();
    let (closed, open) = (team.acknowledged("dev", "--title 'Ärger report'"), team.claimed("dev", ""));
    team.ok(&format!("task note {open} --text 'more ÄRGER here'"));
    let ids = |flags: &str| team.ok(&format!("task list {flags}")).lines().map(|row| field(row, 0)).collect::<Vec<_>>();
    assert_eq!(ids("--search ärger"), [closed.as_str(), &open]);
    assert_eq!(ids("--search ärger --open"), [open]);
    assert!(
        team.ok("task list --limit 1").ends_with("LIST_CUT | shown=1 | total=2 | repeat the command with --limit 2\n")
    );
    let cut = team.json("task list --limit 1");
    assert_eq!(json!([cut["total"], cut["more"]]), json!([2, "repeat the command with --limit 2"]));
    team.refused("task list --department devv", "there is no department");
}
