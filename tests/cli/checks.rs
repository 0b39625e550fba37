//! Checks: they really run, only with the user's approval, and a pass counts only for the files that it saw.

use serde_json::json;

use crate::mcp;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line};

pub const FILE: &str = "docs/collaboration/checks.toml";

/// A team whose check `tests` runs `command`, and counts its runs outside the project.
fn team_with_check(command: &str, more: &str) -> Project {
    let team = Project::team();
    define(&team, command, more);
    team.ok("check approve tests");
    team
}

fn define(team: &Project, command: &str, more: &str) {
    let counter = team.outside().join("runs");
    team.write(FILE, format!("[checks.tests]\nrun = '''\necho run >> {}\n{command}\n'''\n{more}", counter.display()));
}

fn runs(team: &Project) -> usize {
    std::fs::read_to_string(team.outside().join("runs")).unwrap_or_default().lines().count()
}

fn complete(id: &str) -> String {
    format!("task complete {id} --artifact src/app.txt {CHECKED}")
}

#[test]
fn a_failure_refuses_the_result_with_the_end_of_its_output_and_a_pass_is_on_record() {
    let team = team_with_check("seq 200000; grep v2 src/app.txt || { echo 'wanted v2' >&2; exit 3; }", "");
    let id = team.claimed("dev", "--check tests");
    let failed = team.run(&complete(&id));
    assert_eq!(failed.code, Some(2));
    assert!(failed.stderr.starts_with("TASK_ERROR | check tests failed with exit code 3 in "), "{failed:?}");
    assert!(failed.stderr.contains("    200000\n    wanted v2\nhint: ") && failed.stderr.len() < 6000, "{failed:?}");
    let task = team.task(&id);
    assert_eq!((&task["execution_state"], &task["check_runs"][0]["exit_code"]), (&json!("claimed"), &json!(3)));
    let output = task["check_runs"][0]["output"].as_str().unwrap();
    assert!(team.read(output).len() <= 256 << 10 && team.read(output).ends_with("wanted v2\n"));
    team.commit("all");
    assert_eq!(team.git(&format!("ls-files {output}")), "");

    team.write("src/app.txt", "v2\n");
    let passed = team.run(&format!("{} --expected-revision 2", complete(&id)));
    assert!(passed.stdout.starts_with("TASK_STATE_OK") && passed.stderr.contains("CHECK_OK | tests | passed |"));
    let run = &team.task(&id)["check_runs"][0];
    assert!(run["command"].as_str().unwrap().contains("grep v2") && run["duration_ms"].is_u64());
    assert_eq!((&run["exit_code"], run["tree"].as_str().unwrap().len()), (&json!(0), 64));
    assert!(team.ok(&format!("task show {id}")).contains("checks:\n  - tests passed in "));
    assert!(team.ok(&format!("{} --expected-revision 2", complete(&id))).starts_with("TASK_STATE_NOOP"));
    assert_eq!(runs(&team), 2);
    team.ok("doctor");
}

#[test]
fn a_pass_holds_for_the_same_tree_and_the_same_command_only() {
    let team = team_with_check("true", "");
    team.write(".gitignore", "*.log\n");
    team.write("tracked.log", "1");
    team.commit("start");
    team.git("add -f tracked.log");
    let id = team.claimed("dev", "--check tests");
    let check = format!("task check {id}");
    assert!(team.ok(&check).starts_with(&format!("CHECK_OK | {id} | tests | passed |")));
    team.write("build.log", "ignored");
    team.write("docs/progress.md", "the lead's");
    team.ok(&format!("task note {id} --text halfway"));
    assert!(team.ok(&check).contains("| passed_before |"));
    assert_eq!(runs(&team), 1);

    let changes: [&dyn Fn(); 6] = [
        &|| team.write("src/new.txt", ""),
        &|| team.write("src/app.txt", "v1\r\n"),
        &|| team.write("tracked.log", "2"),
        &|| assert!(team.program("chmod").args(["+x", "src/app.txt"]).status().unwrap().success()),
        &|| std::fs::remove_file(team.path("src/new.txt")).unwrap(),
        &|| {
            define(&team, "true again", "");
            team.ok("check approve tests");
        },
    ];
    for (done, change) in changes.iter().enumerate() {
        change();
        team.ok(&check);
        assert_eq!(runs(&team), done + 2);
    }
    team.ok(&format!("{check} --again"));
    team.ok(&complete(&id));
    assert_eq!(runs(&team), 8);

    let handed_in = team.task(&id);
    team.ok(&format!("{check} --again"));
    assert_eq!((runs(&team), team.task(&id)), (9, handed_in));
}

#[test]
fn nothing_runs_before_the_user_approves_it_or_after_it_has_changed() {
    let mut team = Project::team();
    define(&team, "true", "");
    let id = team.claimed("dev", "--check tests");
    team.refused(&complete(&id), "agent-team check approve tests");
    team.refused(&format!("task check {id}"), "has not approved tests");
    assert!(team.ok("status").contains("agent-team check approve tests"));
    let asked = |team: &Project| {
        let items = team.json("status --section user")["sections"]["user"]["items"].take();
        let item = items.as_array().unwrap().iter().find(|item| item["kind"] == "check").cloned();
        item.map(|item| item["next"][0].as_str().unwrap().replace("agent-team ", ""))
    };
    let first = asked(&team).unwrap();

    for name in ["AGENT_TEAM_ACTOR", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI"] {
        team.set_env(name, "anybody");
        team.refused("check approve tests", "only the user");
        team.set_env(name, "");
    }
    define(&team, "true changed", "");
    team.refused(&first, "true changed");
    assert_eq!(runs(&team), 0);

    let before = team.files();
    team.ok(&asked(&team).unwrap());
    assert!(team.files() == before && asked(&team).is_none());
    assert!(team.ok("task watch --department dev --timeout 1").starts_with("TASK_RESUMABLE"));
    team.ok(&format!("task check {id}"));
    team.ok("check revoke tests");
    team.refused(&format!("task check {id} --again"), "has not approved");
    team.ok("check approve tests");
    define(&team, "true once more", "");
    team.refused(&complete(&id), "has not approved");
    assert!(asked(&team).is_some());
    assert_eq!(runs(&team), 1);
}

#[test]
fn a_copy_of_the_project_has_no_approval() {
    let team = team_with_check("true", "");
    let copy = team.outside().join("copy");
    crate::support::copy_tree(&team.root, &copy);
    assert_eq!(team.json("check list")["checks"][0]["approved"], true);
    assert_eq!(team.json(&format!("-C {} check list", copy.display()))["checks"][0]["approved"], false);
}

#[test]
fn mcp_runs_nothing_and_takes_only_a_pass_on_record() {
    let team = team_with_check("true", "");
    let id = team.claimed("dev", "--check tests");
    let result =
        json!({"task_id": id, "artifacts": ["src"], "verified": ["v"], "unverified": ["u"], "mistake_check": "m"});
    let hand_in = || mcp::call(&team, "dev-1", "task_complete", result.clone());
    assert!(hand_in().unwrap_err().contains(&format!("task check {id}")));
    team.ok(&format!("task check {id}"));
    team.write("src/app.txt", "edited since");
    assert!(hand_in().unwrap_err().contains("no pass of tests"));
    team.ok(&format!("task check {id}"));
    assert!(hand_in().unwrap().starts_with("TASK_STATE_OK"));
    assert_eq!(runs(&team), 2);
}

#[test]
fn a_check_runs_outside_the_lock_in_the_callers_worktree_and_environment() {
    let program = env!("CARGO_BIN_EXE_agent-team");
    let mut team = team_with_check(&format!("test -f only-here\n{program} task note $MY_TASK --text from-check"), "");
    team.commit("start");
    team.git("worktree add -q ../side");
    std::fs::write(team.outside().join("side/only-here"), "").unwrap();
    let id = team.claimed("dev", "--check tests");
    team.set_env("MY_TASK", &id);
    assert!(team.run(&complete(&id)).stderr.contains("failed with exit code 1"));
    team.ok(&format!("-C ../side/src {}", complete(&id)));
    assert!(team.task(&id)["history"].to_string().contains("from-check"));
}

#[test]
fn other_faults_are_named_before_anything_runs() {
    let team = team_with_check("true", "");
    let id = team.enqueue("dev", "--check tests");
    team.refused(&complete(&id), "queued");
    team.ok(&format!("task claim {id}"));
    team.refused(&format!("task complete {id} --artifact missing {CHECKED}"), "does not exist");
    assert_eq!(runs(&team), 0);
}

/// Whether the process whose id a check wrote to this file has ended.
fn has_ended(team: &Project, file: &str) -> bool {
    let id = std::fs::read_to_string(team.outside().join(file)).unwrap();
    let state = team.program("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_none_or(|state| *state == b'Z')
}

fn wait_until(holds: impl Fn() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("it never came to that");
}

#[test]
fn a_time_out_ends_the_whole_tree_and_so_does_the_callers_death() {
    let script = "(trap '' TERM; sleep 600) & echo $! > ../id.new; mv ../id.new ../id; wait";
    let team = team_with_check(script, "timeout = 2");
    let id = team.claimed("dev", "--check tests");
    assert!(team.run(&complete(&id)).stderr.contains("check tests timed out after "));
    assert_eq!(team.task(&id)["check_runs"][0]["timed_out"], true);
    wait_until(|| has_ended(&team, "id"));

    define(&team, script, "");
    std::fs::remove_file(team.outside().join("id")).unwrap();
    let mut caller = team.command(&complete(&id)).spawn().unwrap();
    wait_until(|| team.outside().join("id").exists());
    caller.kill().and_then(|()| caller.wait()).unwrap();
    wait_until(|| has_ended(&team, "id"));
}

#[test]
fn departments_have_defaults_and_only_the_lead_takes_a_check_off() {
    let team = team_with_check("false", "default_for = ['dev', 'devs']\n[checks.lint]\nrun = 'true'");
    let checks = |id: &str| team.task(id)["checks"].clone();
    assert!(team.run(&enqueue_line("test", "")).stderr.contains("\"devs\", which is no department"));
    assert_eq!(checks(&team.enqueue("dev", "--check lint --check lint")), json!(["lint", "tests"]));
    team.refused(&enqueue_line("dev", "--check test"), "has no check \"test\", only lint, tests");
    let moved = team.enqueue("design", "--check lint");
    let replacement = team.enqueue("design", &format!("--replaces {moved}"));
    team.ok(&format!("task amend {replacement} --department dev --reason theirs {AS_LEAD}"));
    assert_eq!(checks(&replacement), json!(["lint", "tests"]));

    let id = team.claimed("dev", "");
    team.write(FILE, "");
    team.refused(&complete(&id), "no longer names");
    team.refused(&format!("task amend {id} --no-checks --reason slow --actor dev/dev-1"), "only the lead");
    team.ok(&format!("task amend {id} --no-checks --reason gone {AS_LEAD}"));
    team.ok(&complete(&id));
}

#[test]
fn the_file_reads_the_same_however_it_was_saved_and_a_broken_one_passes_nothing() {
    let team = team_with_check("true", "");
    let id = team.claimed("dev", "--check tests");
    let plain = team.claimed("design", "");
    let clean = team.read(FILE);
    for ending in ["\r\n", "\r"] {
        team.write(FILE, format!("\u{feff}{}", clean.replace('\n', ending)));
        assert_eq!(team.json("check list")["checks"][0]["approved"], true);
    }
    team.write(FILE, "[checks.tests]\nrun = cargo test\n");
    team.refused(&complete(&id), &format!("{LAYER}/checks.toml: line 2"));
    team.refused(&enqueue_line("dev", ""), "line 2");
    assert!(team.ok("status").contains("checks.toml"));
    assert_eq!(team.findings("unreadable_checks").len(), 1);
    team.ok(&complete(&plain));
}

#[test]
fn a_credential_in_the_output_is_not_stored() {
    let team = team_with_check("echo token ghp_$(printf 'a1B2c3D4e5F6%.0s' 1 2 3); false", "");
    let id = team.claimed("dev", "--check tests");
    let said = team.run(&format!("task check {id}")).stderr;
    let kept = team.read(team.task(&id)["check_runs"][0]["output"].as_str().unwrap());
    assert!(kept.starts_with("token ") && !(said + &kept).contains("ghp_a1B2"), "{kept}");
}

#[test]
#[cfg(debug_assertions)]
fn a_crash_at_any_point_loses_neither_the_gate_nor_the_result() {
    let team = Project::team_with("--language en", &["lead", "dev", "test"]);
    team.write(FILE, "[checks.tests]\nrun = 'true'\n");
    let id = team.claimed("dev", "--check tests");
    let approved = || {
        let copy = team.duplicate();
        copy.ok("check approve tests");
        copy
    };
    crate::support::faults::sweep(
        || team.duplicate(),
        "check approve tests",
        |struck, ran, _| {
            let is_approved = || struck.json("check list")["checks"][0]["approved"] == true;
            assert!(ran.code != Some(0) || is_approved());
            struck.ok("check approve tests");
            assert!(is_approved());
        },
    );
    crate::support::faults::sweep(approved, &complete(&id), |struck, _, _| {
        struck.ok(&complete(&id));
        let task = struck.task(&id);
        assert_eq!((&task["execution_state"], &task["check_runs"][0]["exit_code"]), (&json!("completed"), &json!(0)));
    });
}
