//! A key or token of a known form is never stored. The tokens are invented, and assembled as the tests run.

use serde_json::json;

use crate::support::{AS_LEAD, Project, enqueue_line, feed, field};

/// The random part of every token here.
fn secret() -> String {
    "q7Zx2Lm9Rt4V".repeat(3)
}

fn token() -> String {
    format!("{}_{}", "ghp", secret())
}

fn private_key() -> String {
    let kind = "PRIVATE KEY-----";
    format!("-----BEGIN {kind}\n{0}/{0}\n{0}+{0}\n-----END {kind}", secret())
}

/// Every file that holds a part of the secret, git's aside, but with the caches and the copies.
fn holders(project: &Project) -> Vec<String> {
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
    for line in [
        format!("{} --fact {token}", crate::field_faults::EVENT),
        format!("task freeze-new-work --evidence 'leaked {token}' {AS_LEAD}"),
    ] {
        assert_one_warning(&team.ok(&format!("{line} --json")));
    }
    assert!(!team.run(&format!("task list --limit {token}")).stderr.contains(&secret()));
    assert_eq!(holders(&team), [""; 0]);
}
