//! An abort, a full disk and a refused permission at every fault point of the commands that run a host.

use super::*;
use crate::support::copy_tree;
use crate::support::faults::sweep;

/// A copy with hosts of its own, which have the same sessions.
fn copy(project: &Project) -> Project {
    let copy = project.duplicate().with_fake_hosts();
    copy_tree(&project.path("../host"), &copy.path("../host"));
    copy
}

fn all_sessions(project: &Project) -> Vec<String> {
    [project.host_sessions("sessions"), project.host_sessions("archived_sessions")].concat()
}

fn a_launch_is_finished_by_one_retry(host: &str) {
    let project = team();
    let check = |project: &Project, _: &Ran, _| {
        let thread = field(&project.ok(&launch(host)), 3);
        assert_eq!(dev(project)["step"], "registered");
        assert_eq!(all_sessions(project), [thread]);
        project.ok("doctor");
    };
    sweep(|| copy(&project), &launch(host), check);
}

fn a_shift_is_finished_by_one_retry(host: &str) {
    let (project, old) = launched(host);
    let check = |project: &Project, _: &Ran, _| {
        let entry = dev(project);
        assert!(entry.to_string().contains(&old));
        assert!(entry["step"] == "registered" || project.host_sessions("archived_sessions").is_empty());

        let new = field(&project.ok(SHIFT), 3);
        let mut sessions = all_sessions(project);
        sessions.retain(|session| *session != old);
        assert_eq!(sessions, [new]);
        assert_eq!(dev(project)["previous_thread_id"] == "", host == "codex");
        project.ok("doctor");
    };
    sweep(|| copy(&project), SHIFT, check);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_launch_in_claude_code() {
    a_launch_is_finished_by_one_retry("claude");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_launch_in_codex() {
    a_launch_is_finished_by_one_retry("codex");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_shift_in_claude_code() {
    a_shift_is_finished_by_one_retry("claude");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_shift_in_codex() {
    a_shift_is_finished_by_one_retry("codex");
}

#[test]
fn the_archiving_of_a_replaced_session() {
    const ARCHIVE: &str = "session archive --department dev";
    let (project, old) = launched("codex");
    project.ok("session takeover --department dev --thread-id dev-2 --evidence lost");
    let check = |project: &Project, _: &Ran, _| {
        project.ok(ARCHIVE);
        let entry = dev(project);
        let receipts = entry["lifecycle_history"].as_array().unwrap().iter().filter(|it| it["event"] == "archived");
        assert_eq!((receipts.count(), &entry["pending_archives"]), (1, &Value::Null));
        assert_eq!(project.host_sessions("archived_sessions"), [old.as_str()]);
        project.ok("doctor");
    };
    sweep(|| copy(&project), ARCHIVE, check);
}

/// So it has nothing to strike.
#[test]
fn a_notification_changes_no_record() {
    let (project, _) = launched("claude");
    let (id, before) = (project.enqueue("dev", ""), project.files());
    project.ok(&format!("session notify --department dev --task-id {id}"));
    assert!(project.files() == before);
}
