//! `scaffold` and `roles`: creating a layer, changing its team, upgrading it, and surviving faults in each.

mod create;
mod documents;
mod faults;
mod old_layers;
mod team;
mod upgrade;

use std::fs;

use serde_json::Value;

use crate::support::{LAYER, Project};

const CREATE: &str = "scaffold . --roles lead,do,review --session-mode manual --foundation-file docs/spec.md";
const UPGRADE: &str = "scaffold . --upgrade-collaboration";
const SESSIONS: &str = "docs/collaboration/会话启动状态.json";
const PROTOCOL: &str = "docs/collaboration/协议版本.json";

/// A project with a `lead,do,review` layer, made with these further flags.
fn scaffolded(flags: &str) -> Project {
    let project = Project::new();
    project.ok(&format!("{CREATE} {flags}"));
    project
}

fn layer(relative: &str) -> String {
    format!("{LAYER}/{relative}")
}

/// The command is refused for `cause` with this exit code, and changes no file.
#[track_caller]
fn refused(project: &Project, line: &str, code: i32, cause: &str) {
    let before = project.files();
    let ran = project.run(line);
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(code), ""), "{line}\n{}", ran.stderr);
    assert!(ran.stderr.starts_with("SCAFFOLD_ERROR | ") && ran.stderr.contains(cause), "{line}\n{}", ran.stderr);
    assert!(ran.stderr.lines().last().unwrap().starts_with("hint: "), "{}", ran.stderr);
    assert!(project.files() == before, "{line} was refused but changed a file");
}

fn edit_json(project: &Project, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut value = project.read_json(path);
    edit(&mut value);
    project.write(path, format!("{value:#}\n"));
}

#[track_caller]
fn replace_in(project: &Project, path: &str, from: &str, to: &str) {
    let text = project.read(path);
    assert!(text.contains(from), "{path} lacks {from:?}");
    project.write(path, text.replacen(from, to, 1));
}

fn delete(project: &Project, path: &str) {
    let path = project.path(path);
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
}

/// The value that follows `prefix` in the first receipt field that has it.
#[track_caller]
fn value_of<'a>(output: &'a str, prefix: &str) -> &'a str {
    let mut fields = output.lines().flat_map(|line| line.split(" | "));
    fields.find_map(|field| field.strip_prefix(prefix)).unwrap_or_else(|| panic!("no {prefix} in {output}"))
}

/// A fresh clone of the project, made with these options of git's.
fn clone(project: &Project, options: &str) -> Project {
    let clone = Project::new();
    for folder in ["docs", "src"] {
        delete(&clone, folder);
    }
    clone.git(&format!("clone -q {options} {} .", crate::support::quote(&project.root)));
    clone
}
