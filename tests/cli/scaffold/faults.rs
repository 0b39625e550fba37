//! A crash, a full disk and a refused permission at every point at which `scaffold` touches the disk.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::*;
use crate::support::copy_tree;
use crate::support::faults::Fault;

/// Every file and folder but the locks and the safe copies, with its permissions and bytes.
type Snapshot = BTreeMap<PathBuf, (fs::Permissions, Option<Vec<u8>>)>;

fn snapshot(project: &Project) -> Snapshot {
    let entries = walkdir::WalkDir::new(&project.root).into_iter().map(Result::unwrap);
    let entries = entries.filter(|entry| !entry.path().starts_with(project.path(".agent-team"))).filter(|entry| {
        let in_locks = entry.path().parent().unwrap().ends_with(".locks");
        entry.file_name() != ".locks" && (!in_locks || entry.path().extension().is_some_and(|ending| ending == "json"))
    });
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&project.root).unwrap().to_owned();
        (path, (entry.metadata().unwrap().permissions(), fs::read(entry.path()).ok()))
    };
    entries.map(describe).collect()
}

/// What a finished command leaves, apart from backups and the ignored scraps of a write that was cut off.
fn result(project: &Project) -> Snapshot {
    let mut result = snapshot(project);
    result.retain(|path, _| {
        let path = path.to_string_lossy();
        !(path.contains("升级备份") || (path.ends_with(".tmp") && path.starts_with(LAYER)))
    });
    result
}

fn copy(of: &Project) -> Project {
    let mut project = Project::new();
    delete(&project, "docs");
    copy_tree(&of.root, &project.root);
    #[cfg(unix)]
    if let Ok(script) = fs::File::open(project.path(&layer("scripts/agent_team_task.py"))) {
        script.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.set_env("AGENT_TEAM_TEST_NOW", "2027-01-04T10:00+00:00");
    project
}

fn undisturbed_result(start: &Project, line: &str) -> Snapshot {
    let project = copy(start);
    project.ok(line);
    assert!(project.ok("doctor").starts_with("DOCTOR_OK"));
    result(&project)
}

#[track_caller]
fn assert_same(found: &Snapshot, expected: &Snapshot, context: impl std::fmt::Debug) {
    let different = found.keys().chain(expected.keys()).find(|path| found.get(*path) != expected.get(*path));
    assert_eq!(different, None, "{context:?}");
}

/// After a crash the layer either works or asks for what was interrupted, and a retry finishes the job.
fn survives_every_crash(start: &Project, line: &str) {
    let expected = undisturbed_result(start, line);
    for point in 1.. {
        let project = copy(start);
        let Some(ran) = project.strike(line, point, Fault::Abort) else { return assert!(point > 10) };
        assert_eq!(ran.code, None);
        let next = project.run("doctor");
        let interrupted = ["there is no docs/collaboration", "--upgrade-collaboration"];
        assert!(
            next.code == Some(0) || interrupted.iter().any(|words| next.stderr.contains(words)),
            "{ran:?} {next:?}"
        );
        project.ok(line);
        assert_same(&result(&project), &expected, ran);
    }
}

/// A failure is reported and leaves every byte and mode as it was, unless it only struck the tidying up.
fn survives_every_failure(start: &Project, line: &str) {
    let expected = undisturbed_result(start, line);
    for kind in [Fault::Full, Fault::Denied] {
        let mut project = copy(start);
        let before = snapshot(&project);
        for point in 1.. {
            let Some(ran) = project.strike(line, point, kind) else { break };
            if ran.code == Some(0) {
                project.ok(line);
                assert_same(&result(&project), &expected, ran);
                project = copy(start);
            } else {
                assert!(matches!(ran.code, Some(6 | 7)) && ran.stderr.contains("SCAFFOLD_ERROR | "), "{ran:?}");
                assert_same(&snapshot(&project), &before, ran);
            }
        }
        assert_same(&result(&project), &expected, kind);
    }
}

macro_rules! sweeps {
    ($($(#[$slow:meta])? $name:ident: $start:expr, $line:expr;)+) => {
        $(mod $name {
            use super::*;

            #[test]
            $(#[$slow])?
            fn survives_a_crash_at_every_point() {
                survives_every_crash(&$start, $line);
            }

            #[test]
            $(#[$slow])?
            fn changes_nothing_if_any_write_fails() {
                survives_every_failure(&$start, $line);
            }
        })+
    };
}

sweeps! {
    #[ignore = "slow; .ci/run runs it"]
    creating: without_docs(), &format!("{} --roles lead,do,review", super::create::MINIMAL);
    adding: scaffolded(""), "scaffold . --add-roles dev";
    deactivating: scaffolded("--roles lead,do,dev,review"), "scaffold . --deactivate-roles dev --deactivation-evidence Agreed";
    #[ignore = "slow; .ci/run runs it"]
    upgrading: with_scripts(), UPGRADE;
}

fn without_docs() -> Project {
    let project = Project::new();
    delete(&project, "docs");
    project
}

fn with_scripts() -> Project {
    let project = Project::from_fixture("layer-1.5.1-small");
    project.write(&layer("scripts/agent_team_task.py"), "print()\n");
    project.write(&layer("README.md"), "edited by hand\n");
    project
}

#[test]
fn what_somebody_wrote_after_an_interrupted_upgrade_is_not_rolled_back() {
    let handover = layer("部门/统筹部/交接班文档.md");
    let start = with_scripts();
    let is_midway = |project: &Project| !project.read(&handover).contains("current-slice");
    let interrupted = (1..).step_by(8).map(|point| {
        let project = copy(&start);
        project.strike(UPGRADE, point, Fault::Abort).unwrap();
        project
    });
    let project = interrupted.into_iter().find(is_midway).unwrap();
    project.write(&handover, "written after the crash\n");
    assert!(project.ok(UPGRADE).starts_with("UPGRADE_RECOVERY_OK | "));
    assert_eq!(project.read(&handover), "written after the crash\n");
}
