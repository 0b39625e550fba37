//! The branch that holds a shared team's records, on one of the project's remotes.
//!
//! The system's `git` talks to the remote, so the user's ssh settings and credential helpers apply. Commits are built
//! without an index or a working tree, and the only refs that change are our own two and the remote-tracking one.

mod network;
mod objects;

use std::io::Write;

use self::network::{Network, without_login};
use self::objects::Trees;
use super::Repo;
use super::run::{self, command, step};
use crate::error::{Code, Error, Result};
use crate::model::sharing::{BRANCH, Commit, Remote, place_of};
use crate::model::team::Machine;
use crate::model::text;
use crate::random;

/// They keep the last fetched commit and the last one that was built here from being pruned.
const FETCHED: &str = "refs/agent-team/shared/fetched";
const BUILT: &str = "refs/agent-team/shared/built";
/// The line of a commit's message that gives its machine's id.
const MACHINE: &str = "Machine: ";

pub struct SharedBranch<'a> {
    repo: &'a Repo,
    name: &'a str,
    network: Network<'a>,
    trees: Trees<'a>,
}

impl Repo {
    /// The names of the remotes, with `origin` first.
    pub fn remotes(&self) -> Result<Vec<String>> {
        let mut names = run::lines(&mut command(&self.top, &["remote"]))?;
        names.sort_by_key(|name| name != "origin");
        Ok(names)
    }

    /// Where pushes to this remote go, without any login. It is an error if there is no such remote.
    pub fn remote_address(&self, name: &str) -> Result<String> {
        let names = self.remotes()?;
        if !names.iter().any(|known| known == name) {
            let known = if names.is_empty() { "none".to_owned() } else { text::list(names) };
            return Err(Error::new(Code::NotFound, format!("git has no remote {name:?}; it has {known}"))
                .hint("name one of those, or have the user add it with git remote add"));
        }
        Ok(without_login(&run::line(&mut command(&self.top, &["remote", "get-url", "--push", "--", name]))?))
    }

    /// Git may ask for a password only if `may_prompt`.
    pub fn shared_branch<'a>(&'a self, remote: &'a str, may_prompt: bool) -> SharedBranch<'a> {
        let network = Network { top: &self.top, remote, may_prompt };
        SharedBranch { repo: self, name: remote, network, trees: Trees::new(self) }
    }
}

impl SharedBranch<'_> {
    fn fetch(&self, more: &[&str]) -> Result<()> {
        self.repo.require_writable()?;
        let flags = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-filter", "--refmap="];
        let target = format!("+refs/heads/{BRANCH}:{FETCHED}");
        let arguments = [&["fetch", "--progress"], &flags[..], more, &["--", self.name, &target]].concat();
        self.network.run(&arguments).map(drop)
    }

    fn is_partial_clone(&self) -> Result<bool> {
        let key = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        Ok(run::answer(&mut command(&self.repo.top, &["config", "--get-regexp", key]))?.is_some())
    }

    /// The user's own name and address if git knows them, since some remotes accept no other.
    fn committer(&self) -> String {
        let known = run::line(&mut command(&self.repo.top, &["var", "GIT_COMMITTER_IDENT"]));
        known.unwrap_or_else(|_| {
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            format!("agent-team <agent-team@localhost> {now} +0000")
        })
    }
}

impl Remote for SharedBranch<'_> {
    fn look(&self, known: Option<&str>) -> Result<Option<String>> {
        let name = format!("refs/heads/{BRANCH}");
        let listed = self.network.run(&["ls-remote", "--heads", "--", self.name, &name])?;
        let Some(tip) = listed.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t')) else {
            return Ok(None);
        };
        if known == Some(tip) && self.repo.has(tip) {
            return Ok(Some(tip.to_owned()));
        }
        self.fetch(&[])?;
        // What the look saw came with the fetch, unless the branch was rewritten in between.
        let fetched =
            if self.repo.has(tip) { tip.to_owned() } else { self.repo.ref_target(FETCHED)?.unwrap_or_default() };
        // A partial clone may have got some commits without their files, and git then takes them for complete.
        if !self.trees.has_files(known.filter(|known| self.repo.has(known)), &fetched) && self.is_partial_clone()? {
            self.fetch(&["--refetch"])?;
            return self.repo.ref_target(FETCHED);
        }
        Ok(Some(fetched))
    }

    fn history(&self, tip: &str, since: Option<&str>) -> Result<Option<Vec<Commit>>> {
        let mut commits = Vec::new();
        let mut next = Some(self.repo.commit(tip)?);
        while let Some(commit) = next {
            let id = commit.id().to_string();
            if since == Some(&id) {
                return Ok(Some(commits));
            }
            let message = String::from_utf8_lossy(commit.message_bytes());
            let machine = message.lines().find_map(|line| line.strip_prefix(MACHINE)).unwrap_or_default().to_owned();
            commits.push(Commit { id, machine, seconds: commit.time().seconds() });
            next = commit.parent(0).ok();
        }
        // Somebody may have merged by hand, with our commits on the second side.
        let is_merged = |since: &str| self.repo.has(since) && self.repo.contains(tip, since).unwrap_or(false);
        Ok(since.is_none_or(is_merged).then_some(commits))
    }

    fn changes(&self, from: Option<&str>, to: &str) -> Result<Vec<String>> {
        self.trees.changes(from, to)
    }

    fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        self.trees.read(commit, file)
    }

    fn commit(&self, parent: Option<&str>, files: &[(String, Vec<u8>)], by: &Machine) -> Result<String> {
        self.repo.require_writable()?;
        // The mark keeps hosts from building or testing a branch that holds no code.
        let title = format!("Records from {} [skip ci]", text::one_line(&by.name));
        let message = format!("{title}\n\n{MACHINE}{}\nNonce: {}\n", by.id, random::uuid());
        let committer = self.committer();
        let mut script = format!("commit {BUILT}\nmark :1\ncommitter {committer}\ndata {}\n{message}", message.len());
        if let Some(parent) = parent {
            script += &format!("from {}\n", self.repo.id(parent)?);
        }
        let mut script = script.into_bytes();
        for (file, bytes) in files {
            // A shared file's name holds no quote and no line break.
            let _ = writeln!(script, "M 100644 inline {}\ndata {}", place_of(file), bytes.len());
            script.extend_from_slice(bytes);
            script.push(b'\n');
        }
        script.extend_from_slice(b"\nget-mark :1\ndone\n");
        let mut import =
            command(&self.repo.top, &["fast-import", "--quiet", "--force", "--done", "--date-format=raw-permissive"]);
        let id = step("commit", &self.repo.common, || run::output_for(&mut import, &script))?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    fn push(&self, commit: &str) -> Result<()> {
        let target = format!("{}:refs/heads/{BRANCH}", self.repo.id(commit)?);
        step("push", &self.repo.common, || self.network.push(&target))
    }
}
