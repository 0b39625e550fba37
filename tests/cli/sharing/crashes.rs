//! `share`, its undo, a join and a sync die at each step at which they touch the disk or the remote.

use super::*;
use crate::support::faults::Fault;

/// Kills `line` at each point, every time in a copy of the project and of its remote. After `line` has been run again,
/// `check` sees the copy.
fn sweep(start: &Project, line: &str, check: impl Fn(&Project)) {
    for point in 1.. {
        let project = start.duplicate();
        copy_tree(&start.remote_folder(), &project.outside().join("remote.git"));
        project.git("remote set-url origin ../remote.git");
        if project.strike(line, point, Fault::Abort).is_none() {
            return eprintln!("{line}: killed at {} points", point - 1);
        }
        let ran = project.run(line);
        assert!(ran.code == Some(0) && !ran.stderr.contains("SYNC_"), "{line} after a kill at {point}: {ran:?}");
        check(&project);
        assert!(!project.records().keys().any(|file| file.contains("-conflict-")), "{line} at {point}");
        assert_eq!(project.json("doctor")["healthy"], true, "{line} at {point}");
    }
}

fn small_team() -> Project {
    with_remote(Project::team_with("--language en", &["lead", "dev", "test"]))
}

fn assert_in_step(project: &Project) {
    assert_eq!(project.ok("sync"), "SYNC_OK | origin | received=0 | sent=0\n");
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn share_can_be_killed_at_any_step() {
    let team = small_team();
    let id = team.claimed("dev", "");
    sweep(&team, SHARE, |project| {
        assert_in_step(project);
        assert!(!project.git("ls-files").contains("sessions.json"));
        project.ok(&format!("task block {id} --reason 'Still held here'"));
        assert!(project.on_remote("ls-tree -r --name-only agent-team").contains(&id));
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn an_undo_and_a_join_can_be_killed_at_any_step() {
    let team = shared(small_team());
    let id = team.enqueue("dev", "");
    team.multiply(&id, 10);
    team.ok("sync");
    sweep(&team.fresh_clone(""), "sync", |project| assert_eq!(project.records(), team.records()));
    sweep(&team, "share --undo", |project| {
        project.refused("sync", "sharing was undone");
        assert!(project.git("status --porcelain -uall").contains(&id));
    });
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_sync_and_a_takeover_can_be_killed_at_any_step() {
    let team = shared(small_team());
    let id = team.enqueue("dev", "");
    team.ok("sync");
    let clone = team.joined_clone("second");
    team.ok(&format!("task note {id} --text Theirs"));
    team.write(HANDOVER, "# Dev\n\nTheirs.\n");
    team.ok("sync");
    clone.ok(&format!("task note {id} --text Ours"));
    clone.write(&format!("{LAYER}/conclusions/ours.md"), "Ours.\n");
    let has_both = |project: &Project| {
        assert_in_step(project);
        assert!(["Theirs", "Ours"].iter().all(|words| project.read(&task_path(&id)).contains(words)));
        assert_eq!(project.read(HANDOVER), "# Dev\n\nTheirs.\n");
        assert_eq!(project.on_remote("show agent-team:conclusions/ours.md"), "Ours.");
    };
    sweep(&clone, "sync", has_both);
    sweep(&clone, "session takeover --department dev --thread-id dev-2 --evidence 'It works here now'", |project| {
        has_both(project);
        let holder = project.json("session show")["departments"]["dev"]["holder"].clone();
        assert_eq!((holder["machine"]["name"].as_str(), holder["number"].as_u64()), (Some("second"), Some(2)));
    });
}
