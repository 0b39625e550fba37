//! Two runs on two clones of a shared team.

use super::*;
use crate::sharing::{shared, with_remote};
use crate::support::CHECKED;

#[test]
#[cfg(debug_assertions)]
fn a_lead_on_one_clone_and_dev_on_another_finish_a_reviewed_task() {
    let mut office = shared(with_remote(empty_team()));
    let mut laptop = office.joined_clone("laptop").with_fake_hosts();
    for machine in [&mut office, &mut laptop] {
        machine.set_env("AGENT_TEAM_TEST_NO_PACE", "1");
    }
    let brief = json!({"department": "dev", "title": "Export", "details": "As CSV", "acceptance_exit": "It opens",
        "failure_paths": ["No entries"], "review_by": ["test"], "replaces": "{task}"});
    office.host_script(json!([
        {"when": r"^.*lead\.\n\S+ is a request", "do": [tool("task_enqueue", brief)]},
        {"when": r"^.*lead\.\n\S+ is done and passed", "do": [tool("task_ack", json!({"task_ids": ["{task}"]}))]},
        {"when": r"^.*test\.", "do": [{"run": "git pull -q --ff-only"}, sessions::audit("pass")[0], sessions::audit("pass")[1]]},
    ]));
    let result =
        json!({"artifacts": ["src/app.txt"], "verified": ["it runs"], "unverified": ["none"], "mistake_check": "none"});
    laptop.host_script(json!([{"do": [
        tool("task_next", json!({"claim": true})),
        {"run": "echo export >> src/app.txt && git commit -qam Export && git push -q"},
        tool("task_complete", result),
    ]}]));

    let at_office = Run::start(&office, "--host claude --department lead --department test");
    let on_laptop = Run::start(&laptop, "--host codex --department dev");
    office.ok("tell 'I want an export'");
    at_office.line("RUN_TURN_END", 3);
    let done = || laptop.json("task list --department dev")["tasks"][0].clone();
    eventually(|| done()["execution_state"] == "acknowledged");
    let outputs = [at_office.interrupt(), on_laptop.interrupt()];

    let turns = |ran: &Ran| Vec::from_iter(lines(&ran.stdout, "RUN_TURN |").into_iter().map(|line| field(line, 1)));
    assert_eq!(turns(&outputs[0]), ["lead", "test", "lead"], "{outputs:?}");
    assert_eq!(turns(&outputs[1]), ["dev"], "{outputs:?}");
    let id = done()["task_id"].as_str().unwrap().to_owned();
    laptop.ok("sync");
    for machine in [&office, &laptop] {
        assert_eq!(machine.json(&format!("task show {id}"))["reviews"][0]["state"], "pass");
        assert_eq!(machine.json("task list --open")["tasks"], json!([]));
        assert_eq!(machine.read("src/app.txt"), "v1\nexport\n");
        assert_eq!(entry(machine, "dev")["holder"]["machine"]["name"], "laptop");
        assert_no_host_is_left(machine);
    }
    assert_eq!(laptop.records(), office.records());
}

/// The test plays the lead at the office. The laptop holds nothing yet.
fn office_and_laptop() -> (Project, Project) {
    let mut office = shared(with_remote(team()));
    let mut laptop = office.joined_clone("laptop").with_fake_hosts();
    for machine in [&mut office, &mut laptop] {
        machine.set_env("AGENT_TEAM_TEST_NO_PACE", "1");
    }
    (office, laptop)
}

#[test]
fn a_turn_is_cancelled_when_its_department_moves_to_another_machine() {
    let (office, laptop) = office_and_laptop();
    office.host_script(json!([{"do": [tool("task_next", json!({"claim": true})), "idle"]}]));
    office.enqueue("dev", "");
    let run = Run::start(&office, "--host claude");
    run.line("RUN_TURN | dev", 1);
    office.ok("sync");
    laptop.ok("session transfer --department dev --evidence 'It works here now'");
    office.ok("sync");
    assert_eq!(field(&run.line("RUN_TURN_END", 1), 2), "cancelled");
    assert!(run.line("RUN_LEFT_ALONE | dev", 1).ends_with("another machine holds it"));

    // The run made that session, so the user is not asked to archive it.
    assert_eq!(entry(&laptop, "dev")["pending_archives"], json!([field(&run.line("RUN_SESSION_CLOSED | dev", 1), 2)]));
    office.ok("sync");
    laptop.ok("sync");
    assert_eq!(entry(&laptop, "dev").get("pending_archives"), None);
}

#[test]
fn an_audit_whose_files_are_elsewhere_takes_one_turn_says_why_and_goes_on_when_they_come() {
    let (office, laptop) = office_and_laptop();
    let id = office.enqueue("dev", "--review-by test");
    office.ok("sync");
    laptop.ok("session register --department dev --thread-id dev-1");
    laptop.ok(&format!("task claim {id}"));
    laptop.write("src/app.txt", "v2\n");
    let completed = laptop.run(&format!("task complete {id} --artifact src/app.txt {CHECKED}"));
    assert!(completed.stderr.contains("RESULT_TO_PUSH"), "{completed:?}");
    laptop.ok("sync");

    office.host_script(json!([{"do": sessions::audit("pass")}]));
    let run = Run::start(&office, "--host claude --department test");
    assert!(run.line("RUN_ASKS", 1).contains("ask laptop to commit and push them"));
    assert_eq!(outcomes(&run.output()), ["no-change"]);
    laptop.commit("The second version");
    laptop.git("push -q");
    office.git("pull -q --ff-only");
    assert_eq!(field(&run.line("RUN_TURN_END", 2), 2), "progress");
    assert_eq!(office.json(&format!("task show {id}"))["reviews"][0]["state"], "pass");
}

#[test]
fn offline_it_works_on_with_its_own_departments_and_puts_off_what_needs_the_remote() {
    let (office, _laptop) = office_and_laptop();
    office.host_script(json!([{"do": [{"usage": {"used": 90, "size": 100}}, "work"]}]));
    office.enqueue("dev", "--title first");
    assert!(until_idle(&office, "--host claude").contains("90% full"));
    office.ok("reply run:1 --yes");
    let (session, second) = (thread(&office, "dev"), office.enqueue("dev", "--title second"));
    office.enqueue("design", "");
    office.git("remote set-url origin ../nowhere");

    let ran = Run::start(&office, "--host claude --until-idle").end();
    assert!(ran.code == Some(4) && ran.stdout.contains("cannot be taken while the sync fails"), "{ran:?}");
    assert_eq!(outcomes(&ran.stdout), ["progress"]);
    assert_eq!((thread(&office, "dev"), &office.task(&second)["execution_state"]), (session, &json!("completed")));
}

#[test]
fn ctrl_c_does_not_wait_for_a_remote_that_hangs() {
    let (mut office, _laptop) = office_and_laptop();
    office.set_env("AGENT_TEAM_REMOTE_TIMEOUT", "3600");
    office.enqueue("dev", "");
    office.git("config remote.origin.uploadpack 'sleep 3600; git-upload-pack'");
    let run = Run::start(&office, "--host claude");
    run.line("RUN_OK", 1);
    let ran = run.interrupt();
    assert!(ran.code == Some(130) && ran.stderr.contains("the remote has not answered yet"), "{ran:?}");
}

#[test]
fn only_the_lead_s_machine_asks_about_failed_audits() {
    let (office, laptop) = office_and_laptop();
    for department in ["dev", "test"] {
        office.ok(&format!("session register --department {department} --thread-id {department}-1"));
    }
    let id = office.completed("dev", "");
    office.audit(&office.enqueue("test", &format!("--reviews {id}")), "fail");
    office.ok(&format!("task rework {id} --reason Wrong {AS_LEAD}"));
    office.ok("sync");
    laptop.ok("session transfer --department dev --evidence 'It works here now'");
    laptop.host_script(json!([{"do": ["work"]}]));
    assert_eq!(outcomes(&until_idle(&laptop, "--host claude --department dev --max-failed-audits 1")), ["progress"]);
}
