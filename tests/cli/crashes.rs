//! A crash, a full disk and a refused permission at every write, sync and rename of the daily commands.
#![cfg(debug_assertions)]

use serde_json::{Value, json};

use crate::field_faults::EVENT;
use crate::plan::item;
use crate::support::faults::sweep;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line, field};

/// What the records say, without the ids and times that differ from run to run.
fn essence(team: &Project) -> Value {
    let files = team.files();
    let text_of = |wanted: fn(&str) -> bool| {
        let chosen = files.iter().filter(move |(path, _)| wanted(&path.to_string_lossy()));
        chosen.map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned())
    };
    let mut tasks: Vec<_> = text_of(|path| path.contains("tasks/TASK-"))
        .map(|text| serde_json::from_str::<Value>(&text).unwrap())
        .map(|task| {
            json!([task["title"], task["execution_state"], task["revision"], task["resolution"]["state"]]).to_string()
        })
        .collect();
    tasks.sort();
    let sessions = team.read_json(&format!("{LAYER}/sessions.json"));
    let sessions = sessions["departments"].as_object().unwrap().values().map(|entry| {
        json!([
            entry["step"],
            entry["thread_id"],
            entry["notification_mode"],
            entry["lifecycle_history"].as_array().unwrap().len()
        ])
    });
    let events: usize = text_of(|path| path.contains("logs/20")).map(|text| text.matches(" | fact:").count()).sum();
    let mistakes = team.read(&format!("{LAYER}/mistakes.md")).matches("- Wrong:").count();
    let freezes = team.read_json(&format!("{LAYER}/dispatch-control.json"))["history"].as_array().unwrap().len();
    json!([tasks, sessions.collect::<Vec<_>>(), events, mistakes, freezes])
}

/// Sweeps each command in turn, then runs it undisturbed so that the next starts from its result.
fn survive(team: &Project, lines: &[String]) {
    for line in lines {
        let undisturbed = team.duplicate();
        undisturbed.ok(line);
        let expected = essence(&undisturbed);
        sweep(
            || team.duplicate(),
            line,
            |struck, ran, _| {
                assert!(
                    ran.code != Some(0) || essence(struck) == expected,
                    "{line} gave a receipt for nothing: {ran:?}"
                );
                struck.ok("doctor");
                struck.ok(line);
                assert_eq!(essence(struck), expected, "{line} after {ran:?}");
                assert!(!struck.ok("doctor").contains("wrong_derived_file"), "{line} after {ran:?}");
            },
        );
        team.ok(line);
    }
}

fn small_team() -> Project {
    Project::team_with("--language en", &["lead", "dev", "test"])
}

#[test]
fn the_steps_of_the_work() {
    let team = small_team();
    std::fs::remove_dir(team.path(&format!("{LAYER}/tasks"))).unwrap();
    survive(&team, &[enqueue_line("dev", "--client-key first")]);
    let id = field(&team.ok("task list"), 0);
    let steps = [
        "claim --claimed-by me",
        "declare-impact --write-path src",
        "note --text halfway",
        "block --reason stuck",
        "wait --for user --reason which",
        "answer --text this",
        "resume",
        "release",
    ];
    survive(&team, &steps.map(|step| format!("task {step} {id}")));
    survive(
        &team,
        &[
            "task next --department dev --claim --claimed-by me".to_owned(),
            format!("task complete {id} --artifact src {CHECKED}"),
        ],
    );
}

#[test]
fn a_question_to_the_user() {
    let team = small_team();
    survive(&team, &[format!("ask 'Which colour?' --option teal {AS_LEAD}")]);
    let id = field(&team.ok("task list"), 0);
    survive(&team, &[format!("task answer {id} --text teal"), format!("task ack {id} {AS_LEAD}")]);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn audits_that_follow_the_work() {
    let team = small_team();
    let id = team.enqueue("dev", "--review-by test");
    for (verdict, settle) in [("fail", "rework"), ("pass", "ack")] {
        team.ok(&format!("task claim {id}"));
        survive(&team, &[format!("task complete --artifact src {CHECKED} --actor dev/dev-1")]);
        team.ok("task next --claim --actor test/test-1");
        let judge = format!("task complete --verdict {verdict} --summary seen {CHECKED} --actor test/test-1");
        survive(&team, &[judge, format!("task {settle} {id} {AS_LEAD}")]);
    }
}

#[test]
fn a_plan() {
    let team = small_team();
    team.write("plan.yaml", item("b", ", department: dev, after: a") + &item("a", ", department: dev"));
    survive(&team, &[format!("task enqueue --plan plan.yaml {AS_LEAD}")]);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn the_leads_decisions() {
    let team = small_team();
    let (first, second) = (team.completed("dev", "--title First"), team.completed("dev", "--title Second"));
    let lines = [
        format!("trial {first} --evidence try"),
        format!("ack {first} {second}"),
        format!("rework {first} --reason again"),
        format!("amend {first} --department test --reason moved"),
        format!("authorize {first} --state user_required --evidence ask"),
        format!("supersede {first} --replacement-task {second} --reason r --evidence e"),
        "freeze-new-work --evidence full".to_owned(),
        "unfreeze-new-work --user-confirmation go".to_owned(),
    ];
    survive(&team, &lines.map(|line| format!("task {line} {AS_LEAD}")));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn commands_that_make_or_close_several_tasks() {
    let team = small_team();
    let propose = |title: &str| {
        enqueue_line("dev", &format!("--title {title} --client-key {title}")).replace("enqueue", "propose")
    };
    let (old, unwanted) = (team.enqueue("dev", "--title Old"), field(&team.ok(&propose("Unwanted")), 1));
    survive(&team, &[enqueue_line("dev", &format!("--title New --replaces {old}")), propose("Wanted")]);
    let wanted = field(team.ok("task list --open").lines().last().unwrap(), 0);
    let lines = [
        format!("accept {wanted}"),
        format!("decline {unwanted} --reason no"),
        "resolve --in-state queued --older-than 0 --state abandoned --reason r --evidence e".to_owned(),
    ];
    survive(&team, &lines.map(|line| format!("task {line} {AS_LEAD}")));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn every_change_of_session() {
    let receipt = |thread: &str| format!("--evidence 'host=app thread_id={thread} archived=true'");
    let lines = [
        "begin-switch --department dev --reason asked".to_owned(),
        "restore-old --department dev --note later".to_owned(),
        "begin-switch --department dev --reason now".to_owned(),
        "mark --department dev --step created --thread-id dev-2 --evidence made".to_owned(),
        "register --department dev --thread-id dev-2".to_owned(),
        format!("finish-switch --department dev {}", receipt("dev-1")),
        "takeover --department dev --thread-id dev-3 --evidence lost".to_owned(),
        format!("record-archive {}", receipt("dev-2")),
        format!("set-notification --department dev --mode auto --evidence yes {AS_LEAD}"),
        format!("retire --department dev {} {AS_LEAD}", receipt("dev-3")),
    ];
    survive(&small_team(), &lines.map(|line| format!("session {line}")));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn logs_mistakes_and_repairs() {
    let team = small_team();
    survive(&team, &["first", "second"].map(|key| format!("{EVENT} --fact {key} --client-key {key}")));
    let event = field(&team.ok("log list"), 1);
    survive(&team, &[format!("mistake add --title t --wrong w --right r --event {event}")]);
    for repair in ["task rebuild-index", "session rebuild-registry", "doctor --fix"] {
        team.write(&format!("{LAYER}/departments/dev/inbox.md"), "my own words\n");
        sweep(
            || team.duplicate(),
            repair,
            |struck, ran, _| {
                assert!(struck.files().values().any(|bytes| bytes == b"my own words\n"), "{repair} after {ran:?}");
                struck.ok(repair);
                assert!(struck.inbox("dev").starts_with("# dev"));
            },
        );
    }
}
