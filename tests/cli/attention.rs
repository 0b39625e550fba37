//! Whoever must act hears of it, in every view, for as long as the matter stands.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::hook::{automatic_team, context, event, stop};
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, Ran, enqueue_line, task_path};

/// The token and the task of each line of `task watch`.
fn watched(team: &Project, department: &str) -> Vec<String> {
    let ran = team.run(&format!("task watch --department {department} --timeout 0"));
    let lines = ran.stdout.lines().map(|line| line.split(" | ").take(2).collect::<Vec<_>>().join(" "));
    if ran.code == Some(4) { Vec::new() } else { lines.collect() }
}

/// What a watch prints that is still waiting when `meanwhile` runs.
fn watch_until(team: &Project, department: &str, meanwhile: impl FnOnce()) -> Ran {
    let mut command = team.command(&format!("task watch --department {department} --timeout 60"));
    let mut watch = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(Duration::from_millis(1000));
    assert!(watch.try_wait().unwrap().is_none(), "it did not wait");
    meanwhile();
    watch.wait_with_output().unwrap().into()
}

#[test]
fn the_lead_hears_of_a_blocked_task_in_every_view() {
    let team = automatic_team();
    let id = team.claimed("dev", "");
    team.ok(&format!("task block {id} --reason 'The disk is full'"));
    assert!(stop(&team, "lead-1").unwrap().contains(&format!("{id} is blocked")));
    assert!(team.inbox("lead").contains("is blocked"));
    assert!(team.ok("onboard --department lead").contains(&format!("task answer {id}")));
    team.ok(&format!("task amend {id} --priority 0 --reason urgent {AS_LEAD}"));
    for _ in 0..2 {
        assert_eq!(watched(&team, "lead"), [format!("TASK_IS_BLOCKED {id}")]);
    }
    team.ok(&format!("task answer {id} --text 'I made room' {AS_LEAD}"));
    assert_eq!((watched(&team, "lead"), watched(&team, "dev")), (vec![], vec![format!("TASK_RESUMABLE {id}")]));
}

#[test]
fn a_holder_hears_of_an_amendment_a_release_and_a_dead_dependency() {
    let team = automatic_team();
    let id = team.claimed("dev", "");
    context(&team, "dev-1", "startup");
    let hears = |token: &str, words: &str| {
        assert_eq!(watched(&team, "dev"), [format!("{token} {id}")]);
        assert!(stop(&team, "dev-1").unwrap().contains(&format!("{id} {words}")), "{words}");
    };
    team.ok(&format!("task amend {id} --details 'Export the year' --reason asked {AS_LEAD}"));
    hears("TASK_BRIEF_CHANGED", "was amended");
    assert!(team.inbox("dev").contains("was amended"));
    team.ok(&format!("task release {id} {AS_LEAD}"));
    hears("TASK_READY", "was given back");

    let other = team.enqueue("test", "");
    team.ok(&format!("task claim {id}"));
    team.ok(&format!("task block {id} --on {other}"));
    team.ok(&format!("task resolve {other} --state abandoned --reason r --evidence e {AS_LEAD}"));
    hears("TASK_STRANDED", "cannot go on");
    assert_eq!(watched(&team, "lead"), [format!("TASK_STRANDED {id}")]);
}

#[test]
fn the_leads_watch_waits_for_the_user_and_the_auditor_and_then_lists_everything() {
    let team = automatic_team();
    let asking = team.claimed("dev", "");
    team.ok(&format!("task wait {asking} --for user --reason 'Which month?'"));
    let work = team.completed("dev", "");
    let audit = team.enqueue("test", &format!("--reviews {work}"));
    let woken = watch_until(&team, "lead", || team.audit(&audit, "pass"));
    assert!(woken.stdout.contains(&work) && woken.stdout.contains(&audit), "{woken:?}");

    let blocked = team.claimed("dev", "");
    team.ok(&format!("task block {blocked} --reason 'No data'"));
    let expected = [("TO_ACKNOWLEDGE", work), ("TO_ACKNOWLEDGE", audit), ("IS_BLOCKED", blocked)];
    assert_eq!(watched(&team, "lead"), expected.map(|(token, id)| format!("TASK_{token} {id}")));
}

#[test]
fn watch_says_when_no_work_is_left() {
    let team = Project::team();
    let id = team.completed("dev", "");
    assert_eq!(team.run("task watch --department test --timeout 0").stdout, "NO_TASKS | timeout\n");
    let ended = watch_until(&team, "test", || drop(team.ok(&format!("task ack {id} {AS_LEAD}"))));
    assert_eq!((ended.code, &*ended.stdout), (Some(4), "NO_TASKS | finished | no work is left in the project\n"));
    assert!(team.run("task watch --department test --timeout 0").stdout.contains("no work is left"));
    team.write(&task_path(&id), "{");
    assert!(!team.run("task watch --department test --timeout 0").stdout.contains("no work is left"));
}

#[test]
fn the_hook_names_the_second_task_once_the_first_is_finished() {
    for was_told_of_both in [true, false] {
        let team = automatic_team();
        let second = team.enqueue("dev", "");
        context(&team, "dev-1", "startup");
        let first = team.enqueue("dev", "--priority 0");
        if was_told_of_both {
            assert!(stop(&team, "dev-1").unwrap().contains(&first));
        }
        team.ok(&format!("task claim {first}"));
        team.ok(&format!("task complete {first} --artifact src/app.txt {CHECKED}"));
        let held = json!({"hook_event_name": "Stop", "session_id": "dev-1", "stop_hook_active": true});
        assert!(event(&team, &held)["reason"].as_str().unwrap().contains(&second));
        assert!(event(&team, &held).is_null() && stop(&team, "dev-1").is_none(), "nothing has moved since");
    }
}

#[test]
fn in_manual_mode_a_chain_of_tasks_is_one_hand_off_and_the_rest_are_planned() {
    let team = Project::team();
    let mut ids: Vec<String> = Vec::new();
    let mut handoffs = 0;
    for _ in 0..7 {
        let ran = team.run(&enqueue_line("dev", &ids.last().map(|last| format!("--after {last}")).unwrap_or_default()));
        handoffs += ran.stderr.matches("HANDOFF").count();
        ids.push(crate::support::field(&ran.stdout, 1));
    }
    let status = team.ok("status");
    assert!(handoffs == 1 && status.contains(&format!("Tell dev: {} is new", ids[0])), "{status}");
    assert!(status.contains("Planned (6)") && !status.contains("Blocked") && !status.contains("Nothing waits"));
}

#[test]
fn blocking_again_in_prose_is_not_undone_by_the_task_that_it_first_waited_for() {
    let team = Project::team();
    let (id, other) = (team.claimed("dev", ""), team.completed("design", ""));
    team.ok(&format!("task block {id} --on {other}"));
    team.ok(&format!("task ack {other} {AS_LEAD}"));
    assert_eq!(watched(&team, "dev"), [format!("TASK_RESUMABLE {id}")]);
    team.ok(&format!("task block {id} --reason 'The server is down'"));
    assert_eq!((watched(&team, "dev"), watched(&team, "lead")), (vec![], vec![format!("TASK_IS_BLOCKED {id}")]));
}

#[test]
fn a_damaged_dependency_is_repaired_first() {
    let team = Project::team();
    let first = team.enqueue("dev", "");
    let second = team.enqueue("design", &format!("--after {first}"));
    team.write(&task_path(&first), format!("<<<<<<< ours\n{}=======\n>>>>>>> theirs\n", team.read(&task_path(&first))));
    let findings = team.run("doctor").stdout;
    assert!(findings.contains("repair that record first") && !findings.contains("abandoned"), "{findings}");
    assert_eq!(team.next_step(&second), "doctor");
}

#[test]
fn a_department_that_is_removed_by_hand_gives_one_answer_with_and_without_the_cache() {
    let team = Project::team();
    team.enqueue("design", "");
    team.acknowledged("design", "");
    std::thread::sleep(Duration::from_millis(50));
    team.ok("status");
    let file = format!("{LAYER}/sessions.json");
    let mut sessions = team.read_json(&file);
    sessions["departments"].as_object_mut().unwrap().remove("design");
    sessions["role_order"] = json!(["lead", "dev", "test"]);
    team.write(&file, sessions.to_string());
    let cached = team.run("task list");
    std::fs::remove_dir_all(team.path(&format!("{LAYER}/.locks"))).unwrap();
    let fresh = team.run("task list");
    assert_eq!((cached.stdout, cached.stderr), (fresh.stdout, fresh.stderr));
}

#[test]
fn status_counts_a_pending_trial_and_names_each_task_once() {
    let team = Project::team();
    let id = team.acknowledged("dev", "");
    team.ok(&format!("task trial {id} --evidence 'Open the export' {AS_LEAD}"));
    let status = team.ok("status");
    assert!(status.contains("1 open") && status.contains("Waiting on you (1)"), "{status}");

    let old = Project::from_fixture("layer-1.4.10-lived-in");
    old.ok("scaffold . --upgrade-collaboration");
    let status = old.json("status");
    let items = status["sections"].as_object().unwrap().values().flat_map(|it| it["items"].as_array().unwrap());
    let ids: Vec<_> = items.filter_map(|item| item["task_id"].as_str()).collect();
    assert!(ids.len() > 3 && ids.len() == std::collections::BTreeSet::from_iter(&ids).len(), "{ids:?}");
}

#[test]
fn the_lead_is_told_that_a_result_has_passed_its_audit() {
    let team = Project::team();
    let work = team.completed("dev", "--review-by test");
    let audit = team.json("task next --department test --claim")["task"]["task_id"].as_str().unwrap().to_owned();
    let ran = team.run(&format!("task complete {audit} --verdict pass --summary fine {}", crate::support::CHECKED));
    assert!(ran.stderr.contains(&format!("{work} is done and passed its audit: agent-team task ack")), "{ran:?}");
}
