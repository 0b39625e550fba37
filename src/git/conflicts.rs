//! The versions of a file that git tried to merge.

use super::Repo;
use super::run::{self, command};
use crate::error::Result;
use crate::model::conflict::Sides;
use crate::model::endings;

impl Repo {
    /// The versions in the index, if git has stopped at a conflict in this file of the project.
    pub fn unmerged(&self, file: &str) -> Result<Option<Sides>> {
        self.sides(file, Some(":1"), ":2", ":3")
    }

    /// The versions in the two parents, if the file's present `text` is what a merge commit made of them.
    pub fn merged_into(&self, file: &str, text: &str) -> Result<Option<Sides>> {
        if self.version("HEAD", file)?.is_none_or(|committed| committed != endings::with_lf(text)) {
            return Ok(None);
        }
        let path = format!("{}{file}", self.prefix);
        let last_change = ["--literal-pathspecs", "rev-list", "--parents", "--max-count=1", "HEAD", "--", &path];
        let line = run::line(&mut command(&self.top, &last_change))?;
        let [_, ours, theirs] = line.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
        self.sides(file, self.merge_base(ours, theirs)?.as_deref(), ours, theirs)
    }

    fn sides(&self, file: &str, base: Option<&str>, ours: &str, theirs: &str) -> Result<Option<Sides>> {
        let Some((ours, theirs)) = self.version(ours, file)?.zip(self.version(theirs, file)?) else { return Ok(None) };
        let base = base.map(|base| self.version(base, file)).transpose()?.flatten();
        Ok(Some(Sides { ours, theirs, base }))
    }

    /// A file's text in a commit or in a stage of the index, as a checkout would give it but with LF.
    fn version(&self, revision: &str, file: &str) -> Result<Option<String>> {
        let name = format!("{revision}:{}{file}", self.prefix);
        if run::answer(&mut command(&self.top, &["rev-parse", "--verify", "--quiet", &name]))?.is_none() {
            return Ok(None);
        }
        let bytes = run::output(&mut command(&self.top, &["cat-file", "--filters", &name]))?;
        Ok(Some(endings::plain(&bytes)))
    }
}
