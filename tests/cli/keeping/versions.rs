//! A layer keeps its version until a write that an older program would misread.

use super::*;

const VERSION_FILE: &str = "docs/collaboration/protocol.json";

fn version(project: &Project) -> String {
    project.read_json(VERSION_FILE)["protocol_version"].as_str().unwrap().to_owned()
}

/// A committed layer of 2.0.0, in which everyday work has gone on, and its completed task.
fn older() -> (Project, String) {
    let team = Project::team();
    assert_eq!(version(&team), "2.1.0");
    team.write(VERSION_FILE, r#"{"protocol_version": "2.0.0", "timezone": "UTC", "theirs": 7}"#);
    std::fs::remove_dir_all(team.path(".agent-team")).unwrap();
    let work = team.completed("dev", "");
    team.audit(&team.enqueue("test", &format!("--reviews {work}")), "pass");
    team.ok(&format!("{EVENT} --fact plain"));
    assert!(team.ok("scaffold . --add-roles data").contains("protocol:2.0.0"));
    assert_eq!(version(&team), "2.0.0");
    team.commit("Everyday work");
    (team, work)
}

fn reject(team: &Project, work: &str) {
    team.ok(&format!("task trial {work} --state rejected --evidence 'too slow' {AS_LEAD}"));
}

#[test]
fn an_objection_a_rejection_or_a_guard_raises_the_version() {
    let object = |team: &Project, work: &str| team.audit(&team.enqueue("test", &format!("--reviews {work}")), "fail");
    let reword = |team: &Project, _: &str| {
        let id = team.enqueue("design", "--authorization-state user_required --authorization-evidence costly");
        team.ok(&format!("task amend {id} --details 'Something else' --reason changed {AS_LEAD}"));
    };
    for write in [object, reject, reword] {
        let (team, work) = older();
        write(&team, &work);
        let file = team.read_json(VERSION_FILE);
        assert!(file["protocol_version"] == "2.1.0" && file["timezone"] == "UTC" && file["theirs"] == 7, "{file}");
    }
}

#[test]
fn git_cannot_lower_the_version() {
    let (team, work) = older();
    reject(&team, &work);
    team.git(&format!("restore {VERSION_FILE}"));
    assert_eq!((version(&team).as_str(), files_behind(&team)), ("2.0.0", 1));
    team.enqueue("dev", "");
    assert_eq!(version(&team), "2.1.0");

    // A stash has the version file, which is left alone until a record that needs it is written.
    team.git("stash -q");
    team.ok(&format!("task note {work} --text noted"));
    assert_eq!(version(&team), "2.1.0");

    std::fs::write(team.safe_copy(VERSION_FILE).unwrap(), r#"{"protocol_version": "2.2.0"}"#).unwrap();
    team.git(&format!("restore {VERSION_FILE}"));
    team.refused("task list", "update the agent-team program");
}

#[test]
fn an_upgrade_raises_the_version_and_its_time_zone_outlasts_git() {
    let (team, _) = older();
    assert!(team.ok("scaffold . --upgrade-collaboration").contains("protocol:2.1.0"));
    team.commit("Upgrade");
    team.ok("scaffold . --upgrade-collaboration --timezone Asia/Shanghai");
    take_all_back(&team);
    assert!(team.json("status")["now"].as_str().unwrap().ends_with("+08:00"));
}

#[cfg(debug_assertions)]
#[test]
fn no_fault_leaves_a_gate_in_a_layer_of_the_older_version() {
    let (team, work) = older();
    crate::support::faults::sweep(
        || team.duplicate(),
        &format!("task trial {work} --state rejected --evidence 'too slow' {AS_LEAD}"),
        |struck, ran, _| assert!(struck.task(&work)["trial"].is_null() || version(struck) == "2.1.0", "{ran:?}"),
    );
}
