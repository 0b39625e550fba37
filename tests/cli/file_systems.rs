//! File systems that lack a call, and drives on which each flush is slow.

use crate::support::{AS_LEAD, Project, Ran, enqueue_line, field};

fn with_fault(project: &Project, line: &str, plan: &str) -> Ran {
    let ran = Ran::from(project.command(line).env("AGENT_TEAM_TEST_FAULT", plan).output().unwrap());
    assert_eq!(ran.code, Some(0), "{plan}: {ran:?}");
    ran
}

#[test]
fn a_change_is_saved_where_a_full_sync_or_a_folders_sync_is_unsupported() {
    let team = Project::team();
    for plan in ["sync:unsupported", "sync-folder:unsupported"] {
        let ran = with_fault(&team, &enqueue_line("dev", ""), plan);
        assert!(ran.stderr.contains("TEST_FAULT"), "{ran:?}");
        assert_eq!(team.task(&field(&ran.stdout, 1))["execution_state"], "queued");
    }
}

#[test]
fn a_team_works_with_the_plain_rename_alone() {
    let mut team = Project::team();
    for missing in ["AGENT_TEAM_TEST_NO_SWAP", "AGENT_TEAM_TEST_NO_LINK"] {
        team.set_env(missing, "1");
        let id = team.completed("dev", "");
        assert!(team.inbox("lead").contains(&id));
        team.ok(&format!("task ack {id} {AS_LEAD}"));
        assert!(!team.inbox("lead").contains(&id));
        assert!(team.files().keys().all(|file| file.extension().is_none_or(|it| it != "tmp")));
    }
    assert!(team.ok("doctor").starts_with("DOCTOR_OK"));
}

#[test]
fn scaffold_and_the_demo_flush_the_drive_only_a_few_times() {
    let flushes = |line: &str| -> usize {
        let count = |point: &str| {
            let project = Project::new();
            project.write("docs/spec.md", "# Goal\n");
            let ran = with_fault(&project, line, &format!("{point}:none"));
            (ran.stdout + &ran.stderr).matches("TEST_FAULT").count()
        };
        count("sync") + count("sync-folder")
    };
    assert_eq!(flushes("scaffold . --session-mode manual --foundation-file docs/spec.md"), 8);
    assert_eq!(flushes("demo sample"), 2);
}

#[test]
#[cfg(unix)]
fn a_backup_that_linked_an_inbox_keeps_its_text_and_the_inbox_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let team = Project::team();
    let inbox = team.path("docs/collaboration/departments/dev/inbox.md");
    let first = team.enqueue("dev", "");
    let before = team.inbox("dev");
    std::fs::hard_link(&inbox, team.path("backup.md")).unwrap();
    std::fs::set_permissions(&inbox, PermissionsExt::from_mode(0o640)).unwrap();
    for _ in 0..4 {
        let next = team.enqueue("dev", "");
        assert!([&first, &next].iter().all(|id| team.inbox("dev").contains(*id)));
        assert_eq!(inbox.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
    assert_eq!(team.read("backup.md"), before);
}
