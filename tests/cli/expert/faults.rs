//! A crash, a full disk and a refused permission at every step of each command that writes.

use super::*;
use crate::support::LAYER;
use crate::support::faults::{Fault, sweep};

const OWN: &str = "workbuddy/plugins/marketplaces/my-experts";

/// The smallest package that loads, in two versions, so that there are few points to strike at.
fn write_package(project: &Project, version: &str) {
    let manifest =
        serde_json::json!({"name": "tiny", "version": version, "description": version, "expertType": "agent"});
    project.write(&format!("tiny/{MANIFEST}"), manifest.to_string());
    project.write("tiny/agents/tiny.md", format!("Persona {version}"));
}

/// The installed version, which must be that of the persona too.
fn installed(project: &Project) -> Option<String> {
    let listed = project.json("expert list");
    assert!(listed.get("warnings").is_none(), "{listed}");
    let card = listed["experts"].get(0)?;
    let version = card["version"].as_str().unwrap();
    assert_eq!(
        project.read(&format!("{}/agents/tiny.md", card["path"].as_str().unwrap())),
        format!("Persona {version}")
    );
    Some(version.to_owned())
}

/// The version that WorkBuddy finds by its list, and the one that the list describes.
fn in_workbuddy(project: &Project) -> Option<(String, String)> {
    let list = fs::read(project.path(&format!("{OWN}/.codebuddy-plugin/marketplace.json"))).ok()?;
    let list: Value = serde_json::from_slice(&list).unwrap();
    let entry = list["plugins"].get(0)?;
    let [source, described] = ["source", "description"].map(|key| entry[key].as_str().unwrap());
    Some((project.read(&format!("{OWN}/{source}/agents/tiny.md")).replace("Persona ", ""), described.to_owned()))
}

/// A project in which `command` has installed the version `old`, and whose source is now at version 2.
fn start(command: &str, old: Option<&str>) -> Project {
    let project = with_library(Project::new());
    if let Some(old) = old {
        write_package(&project, old);
        project.ok(command);
    }
    write_package(&project, "2");
    project
}

fn personas(project: &Project, below: &str) -> usize {
    project.files().keys().filter(|path| path.starts_with(below) && path.ends_with("tiny.md")).count()
}

fn install_is_all_or_nothing(flag: &str, old: Option<&str>) {
    let command = format!("expert install ./tiny {flag}");
    sweep(
        || start(&command, old),
        &command,
        |project, ran, fault| {
            let (now, crashed) = (installed(project), fault == Fault::Abort);
            let expected = if ran.code == Some(0) { Some("2") } else { old };
            assert!(now.as_deref() == expected || (crashed && now.as_deref() == Some("2")), "{now:?} after {ran:?}");
            if !flag.is_empty() {
                let (found, described) = in_workbuddy(project).unzip();
                assert!(found == now && (crashed || described == now), "{found:?} after {ran:?}");
            }
            project.ok(&command);
            assert_eq!(installed(project).as_deref(), Some("2"));
            assert!(flag.is_empty() || in_workbuddy(project) == Some(("2".into(), "2".into())));
            assert_eq!(personas(project, ""), 2);
        },
    );
}

#[test]
fn a_first_install_is_all_or_nothing() {
    install_is_all_or_nothing("", None);
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_replacing_install_is_all_or_nothing() {
    install_is_all_or_nothing("", Some("1"));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_first_install_into_workbuddy_is_all_or_nothing() {
    install_is_all_or_nothing("--workbuddy", None);
}

#[cfg(unix)]
#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_replacing_install_into_workbuddy_is_all_or_nothing() {
    install_is_all_or_nothing("--workbuddy", Some("1"));
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn without_a_swap_workbuddy_still_never_misses_a_package_that_is_being_replaced() {
    let command = "expert install ./tiny --workbuddy";
    let start = || {
        let mut project = start(command, Some("1"));
        project.set_env("AGENT_TEAM_TEST_NO_SWAP", "1");
        project
    };
    sweep(start, command, |project, ran, fault| {
        let (ours, theirs) = (installed(project).unwrap(), in_workbuddy(project).unwrap().0);
        let expected = if ran.code == Some(0) { "2" } else { "1" };
        assert!(fault == Fault::Abort || (ours == expected && theirs == expected), "{ours} {theirs} after {ran:?}");
        project.ok(command);
        assert_eq!(in_workbuddy(project), Some(("2".into(), "2".into())));
        assert!(project.read(&format!("{OWN}/.codebuddy-plugin/marketplace.json")).contains("\"./plugins/tiny\""));
        assert_eq!(personas(project, ""), 2, "{ran:?}");
    });
}

#[test]
fn a_removal_from_workbuddy_is_all_or_nothing() {
    let install = "expert install ./tiny --workbuddy";
    sweep(
        || start(install, Some("1")),
        "expert remove tiny --workbuddy",
        |project, ran, _| {
            assert_eq!(installed(project), in_workbuddy(project).unzip().0, "{ran:?}");
            project.ok(install);
            assert_eq!((installed(project).as_deref(), personas(project, "workbuddy")), (Some("2"), 1));
        },
    );
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn a_department_has_its_old_expert_or_its_new_one_whatever_strikes() {
    let original = staffed_shop();
    delete(&original, "packages");
    let command = "expert use ./tiny --department do --evidence yes";
    write_package(&original, "1");
    original.ok(command);
    write_package(&original, "2");
    let persona = |project: &Project| {
        let ran = project.run("expert prompt --department do");
        assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{ran:?}");
        ran.stdout
    };
    sweep(
        || original.duplicate(),
        command,
        |project, ran, _| {
            let prompt = persona(project);
            assert_eq!(project.json("doctor")["healthy"], true);
            assert!(prompt.contains("Persona 2") || (ran.code != Some(0) && prompt.contains("Persona 1")), "{ran:?}");
            project.ok(command);
            assert!(persona(project).contains("Persona 2"));
            assert_eq!(personas(project, LAYER), 1);
        },
    );
}

#[test]
fn a_department_keeps_its_expert_or_has_none_whatever_strikes() {
    let original = staffed_shop();
    delete(&original, "packages");
    write_package(&original, "1");
    original.ok("expert use ./tiny --department do --evidence yes");
    let command = "expert use --none --department do --evidence yes";
    sweep(
        || original.duplicate(),
        command,
        |project, ran, _| {
            let prompt = project.run("expert prompt --department do");
            let is_kept = ran.code != Some(0) && prompt.stdout.contains("Persona 1");
            assert!(is_kept || prompt.stderr.contains("uses no expert"), "{prompt:?} after {ran:?}");
            project.ok(command);
            assert_eq!(personas(project, LAYER), 0);
        },
    );
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn an_update_gives_the_old_package_or_the_new_and_its_retry_finishes_it() {
    sweep(
        || start("expert install ./tiny --workbuddy", Some("1")),
        "expert update tiny",
        |project, ran, _| {
            assert_eq!(installed(project).unwrap(), in_workbuddy(project).unwrap().0, "{ran:?}");
            project.ok("expert update tiny");
            assert_eq!(in_workbuddy(project), Some(("2".into(), "2".into())), "{ran:?}");
            assert_eq!(personas(project, ""), 2, "{ran:?}");
        },
    );
}

/// Whatever strikes `command`, its output is as before or whole, and where it is not whole a retry makes it so.
fn output_is_all_or_nothing(original: &Project, command: &str, output: &str) {
    let state = |project: &Project| {
        let mut files = project.files();
        files.retain(|path, _| path.starts_with(output));
        files
    };
    let unstruck = original.duplicate();
    unstruck.ok(command);
    let (before, after) = (state(original), state(&unstruck));
    assert!(before != after);
    sweep(
        || original.duplicate(),
        command,
        |project, ran, _| {
            if state(project) != after {
                assert!(ran.code != Some(0) && state(project) == before, "{ran:?}");
                project.ok(command);
                assert!(state(project) == after, "{ran:?}");
            }
        },
    );
}

#[test]
fn a_new_package_is_all_or_nothing() {
    output_is_all_or_nothing(&Project::new(), "expert new poet --type agent", "poet");
}

#[test]
fn a_retry_finishes_a_new_package_in_the_working_directory() {
    let empty = || {
        let project = Project::new();
        ["docs", "src"].into_iter().for_each(|folder| delete(&project, folder));
        project
    };
    let (whole, command) = (empty(), "expert new poet --type agent --output .");
    whole.ok(command);
    sweep(empty, command, |project, ran, _| {
        if project.files() != whole.files() {
            project.ok(command);
            assert!(ran.code != Some(0) && project.files() == whole.files(), "{ran:?}");
        }
    });
    whole.refused(command, "already exists");
}

#[test]
fn an_exported_team_is_all_or_nothing() {
    output_is_all_or_nothing(
        &Project::team_with("--language en", &["lead", "do", "review"]),
        "expert export crew",
        "crew",
    );
}

#[test]
fn a_zip_and_the_list_of_missing_avatars_are_all_or_nothing() {
    let project = Project::team_with("--language en", &["lead", "do", "review"]);
    project.ok("expert export crew");
    project.ok("expert pack crew");
    output_is_all_or_nothing(&project, "expert avatars crew --readme", "crew/README.md");
    project.ok("expert avatars crew --readme");
    output_is_all_or_nothing(&project, "expert pack crew", "crew.zip");
}
