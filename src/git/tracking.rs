//! Which of the project's files git tracks, and which it ignores.

use std::collections::BTreeSet;

use super::Repo;
use super::checkout::status;
use super::run::{self, command};
use crate::error::Result;
use crate::model::lang::LAYER;

/// A path that an ignore rule covers.
#[derive(Debug)]
pub struct Ignored {
    /// Within the project.
    pub path: String,
    /// The rule and where it stands, as in `.gitignore:3:logs`.
    pub rule: String,
}

impl Repo {
    /// The files that git tracks in the layer, by their path within it. A sparse checkout's absent ones are left out.
    pub fn tracked_in_layer(&self) -> Result<BTreeSet<String>> {
        let folder = format!("{}{LAYER}/", self.prefix);
        let mut list = command(&self.top, &["--literal-pathspecs", "ls-files", "-z", "-t", "--sparse"]);
        let output = run::output(list.args(["--", &folder]))?;
        let present = run::items(&output).filter(|item| !item.starts_with(b"S "));
        let within_layer = |item: &[u8]| Some(str::from_utf8(item.get(2..)?).ok()?.strip_prefix(&folder)?.to_owned());
        Ok(present.filter_map(within_layer).collect())
    }

    /// Takes these files of the layer out of the index. They stay on disk, and nothing else in the index changes.
    pub fn untrack(&self, files: &[String]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let input: String = files.iter().map(|file| format!("{}{LAYER}/{file}\0", self.prefix)).collect();
        let mut remove = command(&self.top, &["update-index", "--force-remove", "-z", "--stdin"]);
        run::step("untrack", &self.common, || run::output_for(&mut remove, input.as_bytes())).map(drop)
    }

    /// Whether committing the layer's folder would change anything.
    pub fn has_uncommitted_in_layer(&self) -> Result<bool> {
        Ok(!status(&self.top, &["--", &format!(":(literal){}{LAYER}", self.prefix)])?.is_empty())
    }

    /// Those of these paths of the project that an ignore rule covers.
    pub fn ignoring_rules(&self, paths: &[String]) -> Result<Vec<Ignored>> {
        // Git refuses all paths if one leads through a link. The leading `./` keeps a name from being read as magic.
        let project = self.top.join(&self.prefix);
        let is_direct = |path: &&String| {
            project.join(path).ancestors().skip(1).take_while(|it| *it != project).all(|it| !it.is_symlink())
        };
        let input: String = paths.iter().filter(is_direct).map(|path| format!("./{path}\0")).collect();
        if input.is_empty() {
            return Ok(Vec::new());
        }
        // With the index, git would search all of it for each path, and refuse a path in a submodule.
        let mut check = command(&project, &["check-ignore", "--no-index", "--verbose", "--stdin", "-z"]);
        let ran = run::attempt_with(&mut check, input.as_bytes())?;
        if !matches!(ran.status.code(), Some(0 | 1)) {
            return Err(run::failure(&check, &ran));
        }
        let fields: Vec<_> = run::items(&ran.stdout).map(String::from_utf8_lossy).collect();
        let mut ignored = Vec::new();
        for [file, line, pattern, path] in fields.as_chunks().0 {
            if !pattern.starts_with('!') {
                let path = path.strip_prefix("./").unwrap_or(path).to_owned();
                ignored.push(Ignored { path, rule: format!("{file}:{line}:{pattern}") });
            }
        }
        Ok(ignored)
    }

    /// As [`Self::ignoring_rules`], without the files that git tracks anyway and the folders that hold one.
    pub fn ignored(&self, paths: &[String]) -> Result<Vec<Ignored>> {
        let mut ignored = self.ignoring_rules(paths)?;
        if ignored.is_empty() {
            return Ok(ignored);
        }
        let output = run::output(&mut command(&self.top.join(&self.prefix), &["ls-files", "-z", "--sparse"]))?;
        let tracked: BTreeSet<_> = run::items(&output).collect();
        ignored.retain(|it| {
            let folder = format!("{}/", it.path);
            let next = tracked.range(folder.as_bytes()..).next();
            !tracked.contains(it.path.as_bytes()) && !next.is_some_and(|next| next.starts_with(folder.as_bytes()))
        });
        Ok(ignored)
    }
}
