//! `task enqueue --plan`

use serde_json::json;

use crate::support::{AS_LEAD, Project, field};

/// One item in YAML. `more` is further fields, each after a comma.
pub fn item(key: &str, more: &str) -> String {
    format!("- {{key: {key}, title: {key}, details: d, acceptance_exit: a, failure_paths: [f]{more}}}\n")
}

fn enqueue_line() -> String {
    format!("task enqueue --plan plan.yaml {AS_LEAD}")
}

#[test]
fn seven_dependent_tasks_take_one_call_in_any_order_and_a_retry_adds_none() {
    let team = Project::team();
    let earlier = team.enqueue("design", "");
    let mut plan: String =
        (2..=6).rev().map(|n| item(&n.to_string(), &format!(", department: dev, after: {}", n - 1))).collect();
    plan += &item("check", ", department: test, reviews: '6'");
    plan += &item(
        "1",
        &format!(", department: dev, after: [{earlier}], review-by: test, priority: '0', pointer: docs/spec.md"),
    );
    team.write("plan.yaml", format!("\u{feff}# The plan\r\n{}", plan.replace('\n', "\r\n")));
    let receipts = team.ok(&enqueue_line());
    let ids: Vec<_> = receipts.lines().map(|line| field(line, 1)).collect();
    assert_eq!(
        receipts.lines().map(|line| field(line, 4)).collect::<Vec<_>>().join(" "),
        "key:6 key:5 key:4 key:3 key:2 key:check key:1"
    );
    assert_eq!(team.task(&ids[0])["after"], json!([ids[1]]));
    assert_eq!(team.task(&ids[5])["reviews"]["task_id"], ids[0]);
    let first = team.task(&ids[6]);
    assert_eq!(
        json!([first["after"], first["review_by"], first["priority"], first["pointers"]]),
        json!([[earlier], ["test"], 0, ["docs/spec.md"]])
    );

    let before = team.files();
    assert_eq!(team.json(&enqueue_line())["idempotent"], true);
    assert_eq!(team.files(), before);
    team.write("plan.yaml", plan.clone() + &item("more", ", department: dev, after: '6'"));
    assert_eq!(team.ok(&enqueue_line()).matches("TASK_ENQUEUED").count(), 1);
    team.write("plan.yaml", plan.replace("priority: '0'", "priority: 1"));
    team.refused(&enqueue_line(), &format!("item 1: it was queued as {} with other fields", ids[6]));
}

#[test]
fn every_fault_is_named_and_nothing_is_queued() {
    let team = Project::team();
    let plan = [
        item("good", ", department: dev"),
        item("a", ", department: nobody, after: b"),
        item("b", ", department: dev, after: [a, missing], colour: red"),
        item("good", ", department: dev, priority: high"),
        item("c", ", department: dev, review_by: design"),
        "- {department: dev, title: Bare}\n- just words\n".to_owned(),
    ];
    team.write("plan.yaml", plan.concat());
    let refusal = team.refused(&enqueue_line(), "item a: department: there is no department \"nobody\"");
    for fault in [
        "a -> b -> a",
        "no task id ends in MISSING",
        "no field \"colour\"",
        "the same key",
        "priority must be a whole number",
        "item c: review_by needs an audit department",
        "item #6: details is blank; acceptance_exit is blank",
        "item #7: it must have fields",
    ] {
        assert!(refusal.contains(fault), "no {fault:?} in {refusal}");
    }
    assert_eq!(team.ok("task list").trim(), "NO_TASKS");

    team.refused(&format!("{} --title Other", enqueue_line()), "takes no flag of a single task");
    team.refused("task enqueue --plan plan.yaml --actor dev/dev-1", "only the lead");
    team.refused(&format!("task enqueue --title Alone {AS_LEAD}"), "--department");
    for (text, cause) in [("", "must hold a list"), ("[]", "has 0 items"), ("- a: [", "not valid YAML")] {
        team.write("plan.yaml", text);
        team.refused(&enqueue_line(), cause);
    }
}

#[test]
fn a_plan_may_be_json_and_keeps_no_credential() {
    let team = Project::team();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let details = format!("no\n{token}");
    let task =
        json!({"department": "dev", "title": "no", "details": details, "acceptance_exit": "a", "failure_paths": ["f"]});
    team.write("plan.yaml", serde_json::to_string_pretty(&json!([task, task])).unwrap().replace("  ", "\t"));
    let receipts = team.ok(&enqueue_line());
    assert_eq!(receipts.matches("TASK_ENQUEUED").count(), 2);
    assert!(!team.task(&field(&receipts, 1)).to_string().contains(&token));
}
