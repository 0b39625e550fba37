//! `agent-team expert` and `scaffold --from-expert`.

mod archives;
mod audit;
mod authoring;
mod departments;
#[cfg(debug_assertions)]
mod faults;
mod library;
mod prompt;
mod rules;
mod secrets;
mod teams;

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Project, copy_tree, fixture};

const MANIFEST: &str = ".codebuddy-plugin/plugin.json";
const EDITOR: &str = "changelog-editor";
const MENU: &str = "menu-planning-team";
const BIRDS: &str = "bird-survey-team";
const COUPONS: &str = "coupon-finder";
const SCAFFOLD: &str = "scaffold . --session-mode manual --foundation-file docs/spec.md";

/// A project with the sample packages in `packages/`. The library and WorkBuddy's folder lie within it too,
/// so that `Project::refused` sees any change to them.
fn shop() -> Project {
    let project = Project::new();
    copy_tree(&fixture("experts"), &project.path("packages"));
    with_library(project)
}

fn with_library(mut project: Project) -> Project {
    for (variable, folder) in [("AGENT_TEAM_HOME", "home"), ("WORKBUDDY_CONFIG_DIR", "workbuddy")] {
        let path = project.path(folder);
        project.set_env(variable, path.to_str().unwrap());
    }
    project
}

/// As [`shop`], with an English `lead,do,review` layer whose lead is the caller.
fn staffed_shop() -> Project {
    let mut project = shop();
    project.ok(&format!("{SCAFFOLD} --roles lead,do,review --language en"));
    become_lead(&mut project);
    project
}

fn become_lead(project: &mut Project) {
    project.ok("session register --department lead --thread-id lead-1");
    project.set_env("AGENT_TEAM_ACTOR", "lead/lead-1");
}

fn edit_manifest(project: &Project, package: &str, edit: impl FnOnce(&mut Value)) {
    let file = format!("packages/{package}/{MANIFEST}");
    let mut manifest = serde_json::from_str(project.read(&file).trim_start_matches('\u{feff}')).unwrap();
    edit(&mut manifest);
    project.write(&file, format!("{manifest:#}"));
}

#[track_caller]
fn replace(project: &Project, file: &str, from: &str, to: &str) {
    let text = project.read(file);
    assert!(text.contains(from), "{file} lacks {from:?}");
    project.write(file, text.replace(from, to));
}

fn append(project: &Project, file: &str, text: &str) {
    project.write(file, project.read(file) + text);
}

fn delete(project: &Project, path: &str) {
    let path = project.path(path);
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
}

/// The exit code of `validate`, and its verdict on the one package.
fn verdict(project: &Project, package: &str) -> (i32, Value) {
    let ran = project.run(&format!("expert validate {package} --json"));
    (ran.code.unwrap(), serde_json::from_str::<Value>(&ran.stdout).unwrap()["packages"][0].take())
}

/// One text field of each item.
fn column<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

fn rules(verdict: &Value) -> BTreeSet<&str> {
    column(&verdict["findings"], "rule").into_iter().collect()
}

/// Asserts that `text` holds each of `parts`, in that order.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or out of order in\n{text}")).1;
    }
}
