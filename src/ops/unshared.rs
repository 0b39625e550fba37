//! Records that ignore rules keep out of git, so that no clone would have them. `scaffold` and `doctor` name them.

use std::collections::{BTreeMap, BTreeSet};

use crate::git::Repo;
use crate::model::lang::{DISPATCH, LAYER, TASKS};
use crate::model::paths;
use crate::model::team::{PINNED_EXPERTS, Team};
use crate::ops::prelude::*;

/// What one ignore rule hides.
pub(super) struct Hidden {
    /// The first of the files, within the layer.
    pub file: String,
    pub message: String,
    pub remedy: String,
}

/// Git reads no rules within a folder that it ignores, so the layer's own cannot take this one back.
pub(super) fn ignored_layer(repo: &Repo) -> Result<Option<Hidden>> {
    Ok(repo.ignoring_rules(&[LAYER.to_owned()])?.pop().map(|ignored| Hidden {
        file: String::new(),
        message: format!("git ignores the whole layer by the rule {}, so a clone will lack its records", ignored.rule),
        remedy: format!("unless the user wants that, change the rule so that it leaves out {LAYER}"),
    }))
}

/// Whether a clone needs this file of the layer. Whatever else somebody put there is for the project's rules to judge.
fn belongs_in_git(layer: &Layer, team: &Team, file: &str) -> bool {
    let names = layer.names();
    let is_derived = file == names.roster || team.departments.keys().any(|name| file == names.of(name, names.inbox));
    let is_record = [names.protocol, names.sessions, DISPATCH, ".gitignore", ".gitattributes"].contains(&file)
        || (file.ends_with(".json")
            && [TASKS, PINNED_EXPERTS].iter().any(|folder| paths::within_exactly(file, folder)));
    let is_installed = file.split('/').any(|part| ["node_modules", ".venv"].contains(&part));
    (is_record || file.ends_with(".md")) && !is_derived && !is_installed && !layer.is_off_code(file)
}

/// One entry for each rule that hides untracked records. Both sets hold paths within the layer.
pub(super) fn ignored_files(
    repo: &Repo,
    layer: &Layer,
    team: &Team,
    present: &BTreeSet<String>,
    tracked: &BTreeSet<String>,
) -> Result<Vec<Hidden>> {
    let files = present.difference(tracked).filter(|file| belongs_in_git(layer, team, file));
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for ignored in repo.ignoring_rules(&Vec::from_iter(files.map(|file| in_project(file))))? {
        by_rule.entry(ignored.rule).or_default().push(ignored.path);
    }
    let describe = |(rule, paths): (String, Vec<String>)| {
        let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        Hidden {
            file: paths[0].strip_prefix(&in_project("")).unwrap_or(&paths[0]).to_owned(),
            message: format!("git ignores it{more} by the rule {rule}, so a clone will lack them"),
            remedy: format!(
                "unless the user wants that, change the rule, or take it back with `!` in {LAYER}/.gitignore"
            ),
        }
    };
    Ok(by_rule.into_iter().map(describe).collect())
}
