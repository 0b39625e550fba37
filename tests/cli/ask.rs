//! `agent-team ask`, and the options of a question.

use serde_json::json;

use crate::support::{AS_LEAD, Project, field};

const AS_DEV: &str = "--actor dev/dev-1";

#[test]
fn the_answer_closes_the_question_and_is_logged_as_the_users_decision() {
    let team = Project::team();
    let ask = format!("ask 'Which colour?\n1. Open the page\n2. Compare' --option Teal --option Red {AS_LEAD}");
    let id = field(&team.ok(&ask), 1);
    assert_eq!(field(&team.ok(&ask), 2), id, "a retry asks nothing new");
    assert_eq!(team.task(&id)["question"], json!({"to": "user", "options": ["Teal", "Red"]}));
    assert_eq!(team.task(&id)["block_reason"], "Which colour?\n1. Open the page\n2. Compare");
    assert!(team.ok("status").contains("answer  Which colour? · 1. Open the page 2. Compare [Teal / Red]"));
    let work = team.enqueue("dev", &format!("--after {id}"));
    team.refused(&format!("task claim {work}"), "waits for");

    let answer = format!("task answer {id} --text Teal {AS_LEAD}");
    team.ok(&answer);
    team.ok(&answer);
    assert!(team.ok(&format!("task show {id}")).starts_with(&format!("{id} | answered")));
    assert!(!team.ok("task list --open").contains(&id));
    let events = team.json("log list")["events"].clone();
    let [event] = &events.as_array().unwrap()[..] else { panic!("{events}") };
    assert_eq!(
        json!([event["type"], event["initiator"], event["task_id"], event["fact"], event["department"]]),
        json!(["DECISION", "user", id, "Teal", "lead"])
    );
    assert_eq!(team.next_step(&id), "");
    team.ok(&format!("task claim {work}"));
    assert_ne!(field(&team.ok(&ask), 1), id, "the same words ask anew");
    team.ok("doctor");
}

#[test]
fn the_asker_hears_of_an_answer_that_somebody_else_recorded() {
    let team = Project::team();
    let held = team.claimed("dev", "");
    let id = field(&team.ok(&format!("ask 'May I delete it?' {AS_DEV}")), 1);
    team.ok(&format!("task answer {id} --text 'Keep a copy' {AS_LEAD}"));
    assert!(team.ok("task watch --department dev --timeout 0").starts_with(&format!("TASK_HAS_ANSWER | {id}")));
    assert!(team.inbox("dev").contains("answer: Keep a copy"));
    assert_eq!(team.next_step(&id), format!("task ack {id}"));
    team.refused(&format!("task ack {id} {held} {AS_DEV}"), "only the lead");
    team.ok(&format!("task ack {id} {AS_DEV}"));
    assert!(!team.ok("task watch --department dev --timeout 0").contains(&id));
}

#[test]
fn a_question_is_no_work_and_can_be_withdrawn() {
    let team = Project::team();
    team.refused("ask 'Which?'", "--department");
    team.refused(&format!("ask ' ' --option a --option a {AS_LEAD}"), "TEXT is blank; --option \"a\" is given twice");
    let id = field(&team.ok(&format!("ask 'Which?' {AS_LEAD}")), 1);
    for step in ["resume", "release", "wait --reason other", "amend --title Other --reason r"] {
        team.refused(&format!("task {step} {id} {AS_LEAD}"), "is a question to the user");
    }
    team.ok(&format!(
        "task resolve {id} --state abandoned --reason 'no longer needed' --evidence 'message 4' {AS_LEAD}"
    ));
    team.refused(&format!("task answer {id} --text late"), "is closed");
    assert_eq!(team.ok("log list").trim(), "NO_EVENTS");
}

#[test]
fn an_answer_is_bound_to_the_options_that_were_shown() {
    let team = Project::team();
    let id = team.claimed("dev", "");
    team.refused(&format!("task wait {id} --reason Which --option A"), "--option needs --for");
    team.ok(&format!("task wait {id} --for user --reason 'Which?\n1. Look\n2. Say' --option A --option B"));
    assert!(team.ok(&format!("task show {id}")).contains("options:\n  - A\n  - B"));
    let offered = team.next_step(&id).replace("TEXT", "A");
    team.ok(&format!("task wait {id} --for user --reason 'Which?\n1. Look\n2. Say' --option C"));
    team.refused(&offered, "has changed");
}
