//! A key or token of a known form is never stored. The tokens are invented, and assembled as the tests run.

use serde_json::json;

use crate::field_faults::EVENT;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, enqueue_line, feed, field, task_path};

/// The random part of every token here.
fn secret() -> String {
    "q7Zx2Lm9Rt4V".repeat(3)
}

pub fn token() -> String {
    format!("{}_{}", "ghp", secret())
}

fn private_key() -> String {
    let kind = "PRIVATE KEY-----";
    format!("-----BEGIN {kind}\n{0}/{0}\n{0}+{0}\n-----END {kind}", secret())
}

/// Every file that holds a part of the secret, git's aside, but with the caches and the copies.
pub fn holders(project: &Project) -> Vec<String> {
    let entries = walkdir::WalkDir::new(&project.root).into_iter().filter_entry(|it| it.path() != project.path(".git"));
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let holds = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(&secret()[..12]);
    files.filter(|file| holds(std::fs::read(file.path()).unwrap())).map(|it| it.path().display().to_string()).collect()
}

#[track_caller]
fn assert_one_warning(said: &str) {
    assert_eq!(said.matches("CREDENTIAL_REDACTED").count(), 1, "{said}");
    assert!(!said.contains(&secret()), "{said}");
}

#[test]
fn no_flag_file_or_tool_call_stores_one_and_a_retry_still_matches() {
    let team = Project::team();
    let token = token();
    let enqueue = enqueue_line("dev", &format!("--title 'Use {token}' --details=key:{token} --client-key once"));
    let queued = team.run(&enqueue);
    assert_one_warning(&queued.stderr);
    let id = field(&queued.stdout, 1);
    assert_eq!([&team.task(&id)["title"], &team.task(&id)["details"]], ["Use REDACTED", "key:REDACTED"]);
    assert_eq!(team.json(&enqueue)["idempotent"], true);

    team.write("../key.pem", private_key());
    let from_file = format!("task note {id} --text-file ../key.pem {AS_LEAD}");
    assert_one_warning(&team.run(&from_file).stderr);
    assert_eq!(team.json(&from_file)["idempotent"], true);
    let piped = feed(team.command(&format!("task amend {id} --details-file - --reason r {AS_LEAD}")), &token);
    assert_one_warning(&piped.stderr);

    team.ok(&format!("task claim {id}"));
    let result = json!({"task_id": id, "artifacts": ["src/app.txt"], "verified": ["ran", format!("with {token}")],
        "unverified": ["none"], "mistake_check": token});
    assert_one_warning(&crate::mcp::call(&team, "dev-1", "task_complete", result.clone()).unwrap());
    assert!(crate::mcp::call(&team, "dev-1", "task_complete", result).unwrap().contains("NOOP"));
    for line in
        [format!("{EVENT} --fact {token}"), format!("task freeze-new-work --evidence 'leaked {token}' {AS_LEAD}")]
    {
        assert_one_warning(&team.ok(&format!("{line} --json")));
    }
    assert!(!team.run(&format!("task list --limit {token}")).stderr.contains(&secret()));
    assert_eq!(holders(&team), [""; 0]);
}

#[test]
fn a_report_loses_its_credentials_as_it_is_handed_in() {
    let team = Project::team();
    let work = team.completed("dev", "");
    let audit = team.claimed("test", &format!("--reviews {work}"));
    let report = team.audit_report(&audit, "pass", "");
    team.write(&report, format!("{}I logged in with {}\n", team.read(&report), token()));
    let complete = format!("task complete {audit} --report {report} --artifact {report} {CHECKED}");
    assert_one_warning(&team.run(&complete).stderr);
    assert!(team.read(&report).ends_with("I logged in with REDACTED\n"));
    assert_eq!(team.json(&complete)["idempotent"], true);
    assert_eq!((holders(&team), team.findings("changed_report")), (vec![], vec![]));
}

/// A team as 2.0.0 could have left it, with credentials in every kind of file. Also returns a task that holds one.
fn leaky() -> (Project, String) {
    const MARK: &str = "LEAK";
    let team = Project::team();
    let work = team.completed("dev", &format!("--title 'Use {MARK}' --details 'See\n{MARK}\nKEYFILE'"));
    let audit = team.claimed("test", &format!("--reviews {work}"));
    let report = team.audit_report(&audit, "pass", &format!("login: {MARK}\n"));
    team.ok(&format!("task complete {audit} --report {report} --artifact {report} {CHECKED}"));
    team.ok(&format!("task ack {audit} {AS_LEAD}"));
    let event = field(&team.ok(&format!("{EVENT} --fact 'Rotated {MARK}'")), 3);
    team.ok(&format!("mistake add --title Pasted --wrong 'Sent {MARK}' --right Vault --event {event}"));
    team.ok(&format!("task freeze-new-work --evidence 'leaked {MARK}' {AS_LEAD}"));
    team.write(&format!("{LAYER}/departments/dev/handover.md"), MARK);
    team.write(&format!("{LAYER}/backups/EDIT-1/notes.md"), MARK);

    let digest = |text: &str| agent_team::model::ids::text_digest(text);
    let old_digest = digest(&team.read(&report));
    let new_digest = digest(&team.read(&report).replace(MARK, &token()));
    for (path, bytes) in team.files().iter().filter(|(path, _)| path.starts_with(LAYER)) {
        let text = str::from_utf8(bytes).unwrap().replace(MARK, &token()).replace(&old_digest, &new_digest);
        team.write(path.to_str().unwrap(), text.replace("KEYFILE", &private_key().replace('\n', "\\n")));
    }
    team.ok("task rebuild-index");
    (team, work)
}

#[test]
fn doctor_names_those_that_are_stored_and_redact_removes_them_everywhere() {
    let (team, work) = leaky();
    team.commit("With credentials");
    team.ok("board --export board.html");
    let export = team.read("board.html");
    assert!(export.contains("Use REDACTED") && export.contains("login: REDACTED") && !export.contains(&secret()[..12]));
    let named = team.findings("stored_credential");
    let named: Vec<_> = named.iter().map(|finding| finding["file"].as_str().unwrap()).collect();
    for file in [&work, "/reports/", "/logs/", "mistakes.md", "dispatch-control", "handover.md", "/backups/"] {
        assert!(named.iter().any(|it| it.contains(file)), "{file} in {named:?}");
    }
    assert!(!team.ok("doctor --fix").contains(&secret()) && holders(&team).iter().any(|it| it.contains("/copies/")));

    let ran = team.run("doctor --redact");
    assert!(ran.stdout.contains("fixed | stored_credential") && ran.stderr.contains("git's history"), "{ran:?}");
    assert_eq!(holders(&team), [""; 0]);
    let left = team.ok("doctor");
    assert!(left.lines().skip(1).all(|line| line.contains("stale_handover")), "{left}");
    assert_eq!([&team.json("log list")["total"], &team.json("mistake list")["total"]], [1, 1]);
    let before = team.files();
    assert!(team.ok("doctor --redact").contains("fixed=0") && team.files() == before);

    team.git("reset -q --hard");
    assert_eq!(team.json(&format!("task show {work}"))["task"]["title"], "Use REDACTED");
    team.ok("doctor --redact --fix");
    assert_eq!(holders(&team), [""; 0]);
    team.ok(&format!("task ack {work} {AS_LEAD}"));
}

#[test]
fn a_credential_that_only_a_safe_copy_holds_is_found_too() {
    let (team, work) = leaky();
    std::fs::remove_file(team.path(&task_path(&work))).unwrap();
    assert!(team.findings("stored_credential").iter().any(|it| it["file"].as_str().unwrap().contains("/copies/")));
    team.ok("doctor --redact");
    assert_eq!(holders(&team), [""; 0]);
    assert_eq!(team.json(&format!("task show {work}"))["task"]["title"], "Use REDACTED");
}

#[cfg(debug_assertions)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_redaction_that_was_interrupted_is_finished_by_running_it_again() {
    let (team, _) = leaky();
    crate::support::faults::sweep(
        || team.duplicate(),
        "doctor --redact",
        |struck, ran, _| {
            let again = struck.ok("doctor --redact");
            assert!(holders(struck).is_empty() && !again.contains("changed_report"), "{again} after {ran:?}");
        },
    );
}
