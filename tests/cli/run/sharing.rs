//! Two runs on two clones of a shared team.

use super::*;
use crate::sharing::{shared, with_remote};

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
