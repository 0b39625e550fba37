//! Finding experts: by path, in our library, and in WorkBuddy's marketplaces.

use std::path::{Path, PathBuf};

use super::card::Card;
use super::install::{InstallFolder, LIBRARY};
use super::manifest::Manifest;
use super::{Package, workbuddy};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::paths;
use crate::store::disk;

/// The source of a package that was named by its path.
pub const BY_PATH: &str = "path";

#[derive(Clone, Debug)]
pub struct Located {
    pub path: PathBuf,
    pub source: String,
}

/// Every installed folder. Of two packages with one name, the first counts.
fn folders(faults: &mut Vec<Error>) -> Vec<Located> {
    let mut located = Vec::new();
    let mut add = |source: String, folders: Result<Vec<PathBuf>>| match folders {
        Ok(folders) => located.extend(folders.into_iter().map(|path| Located { path, source: source.clone() })),
        Err(error) => faults.push(error),
    };
    for destination in [InstallFolder::library(), InstallFolder::workbuddy()].into_iter().flatten() {
        add(destination.label(), destination.folders());
    }
    let Some(all) = workbuddy::marketplaces() else { return located };
    for market in disk::list(&all).unwrap_or_default().into_iter().filter(|market| market != workbuddy::OWN) {
        let plugins = all.join(&market).join("plugins");
        if plugins.is_dir() {
            let folders = disk::list(&plugins).map(|names| names.iter().map(|name| plugins.join(name)).collect());
            let only_folders = |paths: Vec<PathBuf>| paths.into_iter().filter(|path| path.is_dir()).collect();
            add(format!("workbuddy/{market}"), folders.map(only_folders));
        }
    }
    located
}

/// The cards of the installed experts, sorted by name, and an error for each that cannot be read.
pub fn cards() -> (Vec<Card>, Vec<Error>) {
    let mut cards = Vec::new();
    let mut faults = Vec::new();
    for Located { path, source } in folders(&mut faults) {
        match Manifest::from_folder(&path) {
            Ok(Some(manifest)) => cards.extend(Card::new(&manifest, &source, path)),
            Ok(None) if source == LIBRARY => faults.push(Error::from(Manifest::missing()).at(path.display())),
            // A marketplace also holds plugins of other kinds.
            Ok(None) => {}
            Err(error) => faults.push(error),
        }
    }
    cards.sort_by(|a, b| a.name.cmp(&b.name));
    (cards, faults)
}

fn installed(name: &str) -> Option<Located> {
    if let Some(path) = InstallFolder::library().ok().and_then(|destination| destination.find(name)) {
        return Some(Located { path, source: LIBRARY.to_owned() });
    }
    // A marketplace's folder may have another name than its package.
    let by_name = cards().0.into_iter().find(|card| card.name == name);
    by_name
        .map(|card| Located { path: card.path, source: card.source })
        .or_else(|| folders(&mut Vec::new()).into_iter().find(|found| found.path.ends_with(name)))
}

/// A path from the command line.
pub fn given_path(start: &Path, given: impl Into<PathBuf>) -> PathBuf {
    let path = start.join(env::expand_home(given));
    std::path::absolute(&path).unwrap_or(path)
}

/// What a `PACKAGE` argument stands for. A bare word is an installed name first; `./word` is always the folder.
pub fn locate(start: &Path, given: &str) -> Result<Located> {
    let path = given_path(start, given);
    let by_path = || (!given.is_empty() && path.exists()).then(|| Located { path, source: BY_PATH.to_owned() });
    paths::is_file_name(given).then(|| installed(given)).flatten().or_else(by_path).ok_or_else(|| not_found(given))
}

/// As [`locate`], for the commands of an author: a package in the working directory comes before its installed copy.
pub fn locate_nearest(start: &Path, given: &str) -> Result<Located> {
    let path = given_path(start, given);
    if !given.is_empty() && (path.is_file() || Manifest::is_in(&path)) {
        return Ok(Located { path, source: BY_PATH.to_owned() });
    }
    locate(start, given)
}

fn not_found(given: &str) -> Error {
    Error::new(Code::NotFound, format!("{given:?} is neither a folder, an archive nor an installed expert"))
        .hint_command("expert list")
}

/// The package and the persona that `NAME` or `NAME:AGENT` stands for.
pub fn persona(start: &Path, given: &str) -> Result<(Package, String)> {
    let whole = locate(start, given).map(|found| (found, None));
    let (found, agent) = whole.or_else(|error| {
        let (name, agent) = given.rsplit_once(':').ok_or(error)?;
        Ok::<_, Error>((locate(start, name)?, Some(agent)))
    })?;
    let package = Package::open(&found.path)?;
    let agent = agent.unwrap_or(&package.entry).to_owned();
    package.agent(&agent)?;
    Ok((package, agent))
}
