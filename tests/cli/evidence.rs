//! A placeholder that we print never goes on record as somebody's word.

use std::fs;
use std::path::Path;

use agent_team::model::evidence::is_placeholder;
use serde_json::json;

use crate::support::{AS_LEAD, Project, enqueue_line};

#[test]
fn every_command_that_records_the_users_word_refuses_a_placeholder() {
    let project = Project::team();
    let (queued, done, asking) =
        (project.enqueue("design", ""), project.completed("dev", ""), project.claimed("dev", ""));
    project.ok(&format!("task wait {asking} --for user --reason 'Which month?'"));
    for line in [
        enqueue_line("dev", "--authorization-state user_confirmed --authorization-evidence"),
        format!("task amend {queued} {AS_LEAD} --reason wider --details more --authorization-evidence"),
        format!("task authorize {queued} {AS_LEAD} --state user_confirmed --evidence"),
        format!("task resolve {queued} {AS_LEAD} --state abandoned --reason late --evidence"),
        format!("task ack {done} {AS_LEAD} --reason"),
        format!("task trial {done} {AS_LEAD} --evidence"),
        format!("task answer {asking} {AS_LEAD} --text"),
        format!("task unfreeze-new-work {AS_LEAD} --user-confirmation"),
        format!("session set-notification {AS_LEAD} --department dev --mode auto --evidence"),
        "session begin-switch --department dev --reason".to_owned(),
        "session takeover --department dev --thread-id dev-2 --evidence".to_owned(),
        "session takeover --department dev --evidence lost --thread-id".to_owned(),
        "session shift --department dev --evidence".to_owned(),
        "session shift --department dev --evidence asked --waive-handover".to_owned(),
        "scaffold . --deactivate-roles design --deactivation-evidence".to_owned(),
        format!("expert use editor --department dev {AS_LEAD} --evidence"),
        format!("temporary provision {queued} --write-path art --scan-boundary-evidence none --manual-decision"),
        format!("temporary abandon {queued} --evidence"),
    ] {
        for placeholder in ["TEXT", "' What the user said '", "用户的原话"] {
            project.refused(&format!("{line} {placeholder}"), "placeholder");
        }
    }
    let authorize = |evidence: &str| {
        let arguments = json!({"task_id": queued, "state": "user_confirmed", "evidence": evidence});
        crate::mcp::call(&project, "lead-1", "task_authorize", arguments)
    };
    assert!(authorize("USER_MESSAGE").unwrap_err().contains("placeholder"));
    authorize("The user: export it as TEXT").unwrap();
    assert_eq!(project.task(&queued)["authorization_evidence"], "The user: export it as TEXT");
}

#[test]
fn the_manuals_placeholders_are_refused_but_a_one_word_answer_is_not() {
    let project = Project::team();
    let takeover = "session takeover --department dev --evidence lost --thread-id";
    project.refused(&format!("{takeover} THREAD_ID"), "placeholder");
    project.ok(&format!("{takeover} dev-2"));
    project
        .refused("session record-archive --evidence 'user_confirmation=WHERE thread_id=dev-1 archived=true'", "WHERE");
    let asking = project.claimed("design", "");
    project.ok(&format!("task wait {asking} --for user --reason 'OLD or NEW?'"));
    project.ok(&format!("task answer {asking} --text NEW"));
}

/// A value in capitals is a placeholder, and so is a quoted one that speaks of the user's words.
#[test]
fn every_placeholder_in_a_hint_or_a_document_is_known_as_one() {
    let flags = ["-evidence ", "--manual-decision ", "--waive-handover ", "--user-confirmation ", "--thread-id "];
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap);
    let mut checked = 0;
    for text in files.filter_map(|file| fs::read_to_string(file.path()).ok()).map(|text| text.replace("\\\"", "\"")) {
        for rest in flags.iter().flat_map(|flag| text.split(flag).skip(1)) {
            let printed = match rest.strip_prefix('"') {
                Some(quoted) => quoted.split('"').next().filter(|it| it.ends_with(" said") || it.ends_with("原话")),
                None => rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().filter(|it| it.len() > 1),
            };
            assert!(printed.is_none_or(is_placeholder), "{printed:?}");
            checked += usize::from(printed.is_some());
        }
    }
    assert!(checked > 30, "{checked}");
}
