//! Sessions: registering in one step, switching, and replacing a lost one.

use serde_json::{Value, json};

use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line};

fn entry(team: &Project, department: &str) -> Value {
    team.read_json(&format!("{LAYER}/sessions.json"))["departments"][department].clone()
}

fn receipt(thread: &str) -> String {
    format!("--evidence 'host=app thread_id={thread} archived=true'")
}

#[test]
fn a_session_registers_under_its_hosts_id_and_never_an_invented_one() {
    let mut team = Project::new();
    team.ok("scaffold . --roles lead,do,review --session-mode manual --foundation-file docs/spec.md --language en");
    team.refused("session register --department do", "--thread-id is needed");
    team.set_env("CODEBUDDY_SESSION_ID", "a|b---c");
    team.ok("session register --department do");
    assert_eq!(json!([entry(&team, "do")["step"], entry(&team, "do")["thread_id"]]), json!(["registered", "a|b---c"]));
    assert!(team.read(&format!("{LAYER}/roster.md")).contains("| do | `do` | a\\|b---c | manual | active |"));
    team.refused("session register --department review", "is the session of do");
    team.refused("session register --department do --thread-id other", "session takeover");
}

#[test]
fn every_session_step_can_be_retried_and_writes_nothing() {
    let team = Project::team();
    for line in [
        "session begin-switch --department dev --reason asked".to_owned(),
        "session mark --department dev --step failed --evidence timeout".to_owned(),
        "session mark --department dev --step failed --evidence 'timeout again'".to_owned(),
        "session mark --department dev --step created --thread-id dev-2 --evidence made".to_owned(),
        "session register --department dev --thread-id dev-2".to_owned(),
        format!("session finish-switch --department dev {}", receipt("dev-1")),
        "session takeover --department dev --thread-id dev-3 --evidence lost".to_owned(),
        format!("session record-archive {}", receipt("dev-2")),
        format!("session retire --department dev {} {AS_LEAD}", receipt("dev-3")),
    ] {
        assert!(!team.ok(&line).contains("idempotent"), "{line}");
        let before = team.files();
        assert!(team.ok(&line).ends_with(" | idempotent\n") && team.files() == before, "{line}");
    }
    let history = entry(&team, "dev")["lifecycle_history"].clone();
    let events: Vec<_> = history.as_array().unwrap().iter().map(|it| json!([it["event"], it["thread_id"]])).collect();
    assert_eq!(
        json!(events),
        json!([["switched", "dev-1"], ["taken_over", "dev-2"], ["archived", "dev-2"], ["retired", "dev-3"]])
    );
    team.refused("session register --department dev --thread-id dev-1", "an earlier session of dev");
}

#[test]
fn the_old_lead_works_until_the_new_one_is_registered() {
    let team = Project::team();
    team.ok("session begin-switch --department lead --reason asked");
    team.ok("session mark --department lead --step created --thread-id lead-2 --evidence made");
    team.enqueue("dev", "");
    team.refused(&enqueue_line("dev", "--actor lead/lead-2"), "lead/lead-1 is registered");
    assert!(team.read(&format!("{LAYER}/roster.md")).contains("lead-1 → lead-2"));
    team.ok("session register --department lead --thread-id lead-2");
    team.refused(&enqueue_line("dev", ""), "lead/lead-2 is registered");
    assert!(team.ok("session pending-archives").starts_with("ARCHIVE_THREAD_REQUIRED:lead-1 | lead"));
}

#[test]
fn a_takeover_keeps_the_old_id_on_record_and_the_tasks_with_the_department() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    team.ok(&format!("task claim {id} --claimed-by dev/dev-1"));
    team.refused("session takeover --department dev --thread-id test-1 --evidence lost", "is the session of test");
    team.refused("session takeover --department dev --thread-id dev-2 --evidence ' '", "--evidence is blank");
    let taken =
        team.ok("session takeover --department dev --thread-id dev-2 --evidence 'the user: the window is gone'");
    assert_eq!(taken, "SESSION_TAKEOVER_OK | dev | dev-2 | ARCHIVE_THREAD_REQUIRED:dev-1\n");

    let complete = format!("task complete {id} --artifact src {CHECKED}");
    team.refused(&format!("{complete} --actor dev/dev-1"), "was replaced");
    team.refused(&format!("task claim {} --claimed-by dev-1", team.enqueue("design", "")), "was replaced");
    team.ok(&format!("{complete} --actor dev/dev-2"));
    assert_eq!(team.json("session pending-archives")["pending"][0]["thread_id"], "dev-1");
    team.refused(&format!("session record-archive {}", receipt("dev-2")), "not a session that was taken over");
    team.ok(&format!("session record-archive {}", receipt("dev-1")));
    assert_eq!(team.ok("session pending-archives"), "NO_PENDING_THREAD_ARCHIVES\n");
}

#[test]
fn a_session_lost_in_the_middle_of_a_switch_is_no_dead_end() {
    let team = Project::team();
    team.ok("session begin-switch --department lead --reason asked");
    team.ok("session mark --department lead --step created --thread-id lead-2 --evidence made");
    team.refused("session mark --department lead --step failed --thread-id other --evidence x", "lead-2 is on record");
    team.ok("session takeover --department lead --thread-id lead-3 --evidence 'the user: both are gone'");
    assert_eq!(entry(&team, "lead")["pending_archives"], json!(["lead-2", "lead-1"]));
    team.enqueue("dev", "--actor lead/lead-3");
}

#[test]
fn a_switch_warns_of_a_poor_handover_and_says_why() {
    let team = Project::team();
    let (closed, file) = (team.acknowledged("dev", ""), format!("{LAYER}/departments/dev/handover.md"));
    let warnings = || {
        let ran = team.run("session begin-switch --department dev --reason asked");
        assert_eq!(entry(&team, "dev")["previous_thread_id"], "dev-1");
        team.ok("session restore-old --department dev --note later");
        ran.stderr
    };
    assert!(warnings().contains("it is unfilled"));
    team.write(&file, format!("- Working on {closed}\n{}", "- and more\n".repeat(700)));
    assert!(warnings().contains(&format!("names closed tasks: {closed}")) && warnings().contains("oversized"));
    let held = team.claimed("dev", "");
    team.write(&file, "- Prices include tax.\n");
    assert_eq!(warnings(), "");
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_400);
    std::fs::File::options().write(true).open(team.path(&file)).unwrap().set_modified(yesterday).unwrap();
    assert!(warnings().contains(&format!("older than the latest work on {held}")));
}

#[test]
fn a_session_that_holds_a_task_is_not_retired() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    team.refused(
        &format!("session retire --department dev {} {AS_LEAD}", receipt("dev-1")),
        &format!("still working on {id}"),
    );
}
