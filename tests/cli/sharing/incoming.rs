//! What comes from the remote is checked like any input.

use super::exchanging::key;
use super::*;

#[test]
fn nothing_is_written_outside_the_shared_files_and_no_command_is_approved() {
    let team = shared_team();
    let paths = [
        "checks.toml",
        "protocol.json",
        ".gitignore",
        "departments/dev/role.md",
        "src/app.txt",
        "conclusions/../../../src/app.txt",
        "conclusions/.git/config",
        "conclusions/.gitattributes",
        "conclusions/..\\..\\escaped.md",
        "conclusions/aux.md",
        ".locks/tasks.cache",
    ];
    let files = paths.map(|path| put(path, "[checks.planted]\nrun = \"touch planted\"\n")).concat();
    let link = "M 120000 inline conclusions/link\ndata 8\n../../..\n";
    let submodule = format!("M 160000 {} conclusions/module\n", team.git("rev-parse HEAD"));
    team.commit_by_hand(&format!("{files}{link}{submodule}"));

    let before = team.files();
    let ran = team.run("sync");
    assert_eq!(ran.stdout, "SYNC_OK | origin | received=0 | sent=0 | stuck=2\n", "{ran:?}");
    assert!(ran.stderr.contains("SYNC_IGNORED") && ran.stderr.contains("link: the remote's version was not taken"));
    assert!(team.files() == before && team.path(&format!("{LAYER}/conclusions/link")).symlink_metadata().is_err());
    assert!(team.ok("check list").starts_with("NO_CHECKS"));
}

#[test]
#[cfg(unix)]
fn a_link_in_the_layer_leads_no_incoming_file_out_of_it() {
    let team = shared_team();
    std::os::unix::fs::symlink(team.path("src"), team.path(&format!("{LAYER}/conclusions/out"))).unwrap();
    team.commit_by_hand(&(put("conclusions/out/app.txt", "replaced\n") + &put("conclusions/fine.md", "Fine.\n")));
    assert_eq!(team.ok("sync"), "SYNC_OK | origin | received=1 | sent=0 | stuck=1\n");
    assert_eq!(team.read("src/app.txt"), "v1\n");
}

#[test]
fn a_damaged_or_deleted_record_is_replaced_by_its_last_sound_version() {
    let team = shared_team();
    let [damaged, deleted] = ["Damaged", "Deleted"].map(|title| team.enqueue("dev", &format!("--title {title}")));
    team.ok("sync");
    let clone = team.joined_clone("second");
    team.ok(&format!("task note {damaged} --text 'The clone has not seen this'"));
    team.ok("sync");
    let file = |id: &str| format!("tasks/{id}.json");
    let removal = format!("D {}\n", agent_team::model::sharing::place_of(&file(&deleted)));
    let leak = put("conclusions/leak.md", &format!("Use {}.\n", key()));
    team.commit_by_hand(&[put(&file(&damaged), "{\"task_id\": "), put("sessions.json", "[]"), leak, removal].concat());

    let ran = clone.run("sync");
    assert_eq!(ran.stderr.matches("SYNC_REPAIRED").count(), 3, "{ran:?}");
    assert!(clone.read(&task_path(&damaged)).contains("The clone has not seen this"));
    assert_eq!(clone.read(&format!("{LAYER}/conclusions/leak.md")), "Use REDACTED.\n");
    assert_eq!(team.run("sync").stderr, "");
    assert_eq!(team.joined_clone("third").records(), team.records());
    assert_eq!(clone.records(), team.records());
}

#[test]
fn what_a_newer_program_wrote_is_neither_read_nor_replaced() {
    let team = shared_team();
    let id = team.enqueue("dev", "");
    team.ok("sync");
    let file = format!("tasks/{id}.json");
    team.commit_by_hand(&put(&file, "{\"schema_version\": 3}"));
    team.ok(&format!("task note {id} --text 'Kept here'"));
    let other = team.enqueue("design", "");
    let ran = team.run("sync");
    assert!(ran.stdout.ends_with("sent=1 | stuck=1\n") && ran.stderr.contains("a newer program wrote"), "{ran:?}");
    let show = |file: &str| team.on_remote(&format!("show agent-team:{}", agent_team::model::sharing::place_of(file)));
    assert_eq!(show(&file), "{\"schema_version\": 3}");
    assert!(show(&format!("tasks/{other}.json")).contains(&other) && team.read(&task_path(&id)).contains("Kept here"));

    team.commit_by_hand(
        &(put("team.json", "{\"protocol_version\": \"9.0.0\"}") + &put("conclusions/new.md", "New.\n")),
    );
    assert!(
        team.refused("sync", "protocol 9.0.0, newer than this program's").contains("update the agent-team program")
    );
    team.commit_by_hand(&put("team.json", "{"));
    team.refused("sync", "team.json on the remote's branch agent-team is damaged");
}

#[test]
#[cfg(unix)]
fn a_record_that_is_damaged_here_is_not_sent_and_doctor_says_how_to_get_it_back() {
    let team = shared_team();
    let id = team.enqueue("dev", "");
    team.ok("sync");
    let sound = team.read(&task_path(&id));
    team.write(&task_path(&id), "{");
    let ran = team.run("sync");
    assert!(ran.stdout.ends_with("sent=0 | stuck=1\n") && ran.stderr.contains("it is damaged here"), "{ran:?}");
    let remedy = team.findings("damaged_record")[0]["remedy"].as_str().unwrap().to_owned();
    assert!(team.program("sh").args(["-c", remedy.split_once(": ").unwrap().1]).status().unwrap().success());
    assert_eq!(team.read(&task_path(&id)), sound);
    assert_eq!(team.ok("sync"), "SYNC_OK | origin | received=0 | sent=0\n");
}
