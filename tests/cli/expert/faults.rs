//! A crash, a full disk and a refused permission at every step of `install` and `use`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::*;
use crate::support::faults::Fault;
use crate::support::{LAYER, Ran};

/// Runs `command` once for each fault point and kind of fault, each time on the files that `project` has now.
/// After each strike `check` sees what is left; then a retry must succeed, and `finished` sees that.
fn strike_everywhere(project: &Project, command: &str, check: impl Fn(&Ran, bool), finished: impl Fn()) {
    let start = project.outside().join("start");
    copy_tree(&project.root, &start);
    for fault in [Fault::Abort, Fault::Full, Fault::Denied] {
        for point in 1.. {
            // In the same place, since the library records where a package came from.
            fs::remove_dir_all(&project.root).unwrap();
            copy_tree(&start, &project.root);
            let Some(ran) = project.strike(command, point, fault) else { break };
            check(&ran, fault == Fault::Abort);
            project.ok(command);
            finished();
        }
    }
}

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

fn install_is_all_or_nothing(flag: &str, old: Option<&str>) {
    let project = shop();
    delete(&project, "packages");
    let command = format!("expert install ./tiny {flag}");
    if let Some(old) = old {
        write_package(&project, old);
        project.ok(&command);
    }
    write_package(&project, "2");
    let registry = project.path("workbuddy/plugins/marketplaces/my-experts/.codebuddy-plugin/marketplace.json");
    let registered = || {
        let registry: Value = serde_json::from_slice(&fs::read(&registry).ok()?).unwrap();
        Some(column(&registry["plugins"], "description").concat())
    };
    let check = |ran: &Ran, crashed: bool| {
        let (now, expected) = (installed(&project), if ran.code == Some(0) { Some("2") } else { old });
        assert!(now.as_deref() == expected || (crashed && now.as_deref() == Some("2")), "{now:?} after {ran:?}");
        assert!(flag.is_empty() || crashed || registered() == now, "{ran:?}");
    };
    strike_everywhere(&project, &command, check, || {
        assert_eq!(installed(&project).as_deref(), Some("2"));
        assert!(flag.is_empty() || registered().as_deref() == Some("2"));
        assert_eq!(project.files().keys().filter(|path| path.ends_with("tiny.md")).count(), 2);
    });
}

#[test]
fn a_first_install_is_all_or_nothing() {
    install_is_all_or_nothing("", None);
}

#[test]
fn a_replacing_install_is_all_or_nothing() {
    install_is_all_or_nothing("", Some("1"));
}

#[test]
fn a_first_install_into_workbuddy_is_all_or_nothing() {
    install_is_all_or_nothing("--workbuddy", None);
}

#[test]
fn a_replacing_install_into_workbuddy_is_all_or_nothing() {
    install_is_all_or_nothing("--workbuddy", Some("1"));
}

#[test]
fn a_department_has_its_old_expert_or_its_new_one_whatever_strikes() {
    let project = staffed_shop();
    delete(&project, "packages");
    let command = "expert use ./tiny --department do --evidence yes";
    write_package(&project, "1");
    project.ok(command);
    write_package(&project, "2");
    let persona = || {
        let ran = project.run("expert prompt --department do");
        assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{ran:?}");
        ran.stdout
    };
    let check = |ran: &Ran, _| {
        let prompt = persona();
        assert_eq!(project.json("doctor")["healthy"], true);
        assert!(prompt.contains("Persona 2") || (ran.code != Some(0) && prompt.contains("Persona 1")), "{ran:?}");
    };
    strike_everywhere(&project, command, check, || {
        assert!(persona().contains("Persona 2"));
        let copies: BTreeMap<PathBuf, _> = project
            .files()
            .into_iter()
            .filter(|(path, _)| path.starts_with(LAYER) && path.ends_with("tiny.md"))
            .collect();
        assert_eq!(copies.len(), 1, "{:?}", copies.keys());
    });
}
