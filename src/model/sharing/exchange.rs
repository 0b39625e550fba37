//! One exchange: look at the branch, merge its tip into the layer, and push what differs on top of that tip.
//!
//! The remote accepts only a commit that comes from its tip. So whatever was decided between a look and an accepted
//! push was decided on the latest state of the whole team: the accepted push is the lock.

use std::collections::BTreeSet;

use super::plan::{Notice, Plan, Planner};
use super::{BRANCH, Checkout, Files, HEADER, OFFLINE, Pace, Progress, Remote, pace};
use crate::error::{Code, Error, Result};
use crate::model::json;

/// How often a push is tried while others keep coming first.
const TRIES: usize = 40;

#[derive(Clone, Copy, Debug)]
pub enum Sending {
    Now,
    /// Only if the pace allows a push just now.
    Paced(Pace),
    Never,
}

/// What the caller did between receiving and sending.
#[derive(Debug, Default)]
pub struct Decided {
    /// Records to push with the rest. The layer gets them only once that push is accepted.
    pub staged: Files,
    /// Whether it changed the layer itself.
    pub has_written: bool,
}

#[derive(Debug, Default)]
pub struct Exchanged {
    pub received: BTreeSet<String>,
    pub sent: usize,
    /// How many files wait for a later push.
    pub unsent: usize,
    /// How many could not be merged or sent. A notice says why.
    pub stuck: usize,
    pub notices: Vec<Notice>,
    /// Whether another checkout has pushed under this one's id, as a copy of its folder would.
    pub has_twin: bool,
    /// The remote's tip, with which the layer is now merged.
    pub tip: Option<String>,
}

pub struct Exchange<'a, C> {
    pub sending: Sending,
    /// Whether the user has said to share. Only then is the branch made, or taken as it is after it was rewritten.
    pub may_start: bool,
    checkout: &'a mut C,
    remote: &'a dyn Remote,
    progress: Progress,
    done: Exchanged,
}

impl<'a, C: Checkout> Exchange<'a, C> {
    pub fn new(checkout: &'a mut C, remote: &'a dyn Remote) -> Self {
        let progress = checkout.progress();
        Self { sending: Sending::Now, may_start: false, checkout, remote, progress, done: Exchanged::default() }
    }

    /// `decide` runs after each receiving, and hears whether that brought anything. If the push is rejected, what it
    /// staged is dropped and it runs again.
    pub fn run(mut self, mut decide: impl FnMut(&mut C, bool) -> Result<Decided>) -> Result<Exchanged> {
        let mut is_refusal = false;
        let ran = self.until_accepted(&mut |checkout, has_brought| {
            decide(checkout, has_brought).inspect_err(|_| is_refusal = true)
        });
        let fault = ran.as_ref().err().filter(|_| !is_refusal);
        self.progress.tried_at = Some(self.checkout.now());
        self.progress.fault = fault.map(|error| error.message.clone());
        self.progress.failures = if fault.is_some() { self.progress.failures.saturating_add(1) } else { 0 };
        let saved = self.checkout.save(&self.progress);
        ran.and(saved)?;
        Ok(Exchanged { stuck: self.progress.stuck.len(), tip: self.progress.base, ..self.done })
    }

    fn until_accepted(&mut self, decide: &mut dyn FnMut(&mut C, bool) -> Result<Decided>) -> Result<()> {
        let mut tip = self.remote.look(self.progress.base.as_deref())?;
        for _ in 0..TRIES {
            let mut plan = self.receive(tip.as_deref())?;
            let decided = decide(self.checkout, !plan.bring.is_empty())?;
            if decided.has_written {
                plan = self.receive(tip.as_deref())?;
            }
            self.done.unsent = plan.send.len();
            let may_push = match self.sending {
                Sending::Now => true,
                Sending::Paced(pace) => pace.may_push(&self.progress, self.checkout.now()),
                Sending::Never => false,
            };
            let files = self.outgoing(tip.as_deref(), plan, decided.staged)?;
            if files.is_empty() || !may_push {
                return Ok(());
            }
            let commit = self.remote.commit(tip.as_deref(), &files, self.checkout.machine())?;
            self.progress.built.insert(0, commit.clone());
            self.progress.built.truncate(TRIES);
            self.checkout.save(&self.progress)?;
            let (is_accepted, now_at) = self.push(&commit, tip.as_deref())?;
            if is_accepted {
                self.done.sent = files.iter().filter(|(file, _)| file != HEADER).count();
                // This writes what was staged. If we die first, the next exchange brings it like any other change.
                self.done.unsent = self.receive(now_at.as_deref())?.send.len();
                for (file, _) in &files {
                    self.done.received.remove(file);
                }
                return Ok(());
            }
            tip = now_at;
        }
        let message = format!("other machines pushed first {TRIES} times in a row; nothing is lost");
        Err(Error::new(Code::Conflict, message).hint("run the same command again").exit(OFFLINE))
    }

    /// Returns whether the commit is on the branch, and the branch's tip. It is an error if nobody else came first.
    fn push(&self, commit: &str, parent: Option<&str>) -> Result<(bool, Option<String>)> {
        let Err(failure) = self.remote.push(commit) else { return Ok((true, Some(commit.to_owned()))) };
        let tip = match self.remote.look(parent) {
            Ok(tip) if tip.as_deref() == parent => return Err(failure),
            Ok(tip) => tip,
            Err(error) => {
                let message = format!("{error}; the push before that got no answer, so it may have arrived");
                return Err(Error { message, ..error });
            }
        };
        let since_ours = tip.as_deref().map(|tip| self.remote.history(tip, Some(commit))).transpose()?;
        Ok((since_ours.flatten().is_some(), tip))
    }

    /// Merges `tip` into the layer.
    fn receive(&mut self, tip: Option<&str>) -> Result<Plan> {
        let now = self.checkout.now();
        let mut next = self.progress.clone();
        let mut new_commits = None;
        if let Some(tip) = tip {
            self.checkout.header().accept(self.remote.read(tip, HEADER)?.as_deref())?;
            if let Some(base) = &next.base {
                new_commits = self.remote.history(tip, Some(base))?;
            }
        }
        match new_commits {
            Some(commits) => {
                let here = &self.checkout.machine().id;
                self.done.has_twin |= commits.iter().any(|it| it.machine == *here && !next.built.contains(&it.id));
                pace::note_pushes(&mut next, &commits, here, now);
            }
            None if !self.may_start && tip.is_none() => return Err(broken("was deleted, or was never made")),
            None if !self.may_start && next.base.is_some() => return Err(broken("was rewritten")),
            None => {
                next.base = None;
                next.stuck.clear();
            }
        }

        let known = next.base.as_deref().filter(|base| self.checkout.knows(base));
        let mut files: BTreeSet<_> = next.stuck.keys().cloned().collect();
        if let Some(tip) = tip.filter(|tip| Some(*tip) != known) {
            files.extend(self.remote.changes(known, tip)?);
        }
        let files = self.checkout.begin(files, known.is_none())?;
        let plan = Planner::new(self.checkout, self.remote, &next, tip).plan(files)?;
        self.checkout.end(&plan, tip)?;

        next.stuck.clone_from(&plan.stuck);
        next.seen_at = Some(now);
        if next.base.as_deref() != tip {
            next.base = tip.map(str::to_owned);
            next.built.clear();
            self.checkout.save(&next)?;
        }
        self.progress = next;
        self.done.received.extend(plan.bring.iter().map(|(file, _)| file.clone()));
        let new: Vec<_> = plan.notices.iter().filter(|notice| !self.done.notices.contains(notice)).cloned().collect();
        self.done.notices.extend(new);
        Ok(plan)
    }

    fn outgoing(&self, tip: Option<&str>, plan: Plan, staged: Files) -> Result<Files> {
        let is_staged = |file: &str| staged.iter().any(|(other, _)| other == file);
        // The decision was then not made on what the remote has, or would send what must not leave.
        if let Some(notice) = plan.notices.iter().find(|it| plan.stuck.contains_key(&it.file) && is_staged(&it.file)) {
            return Err(
                Error::new(Code::Damaged, notice.text()).hint("once that is mended, run the same command again")
            );
        }
        let mut files = plan.send;
        files.retain(|(file, _)| !is_staged(file));
        files.extend(staged);
        let ours = self.checkout.header();
        let header = match tip {
            Some(tip) => ours.renewing(&ours.accept(self.remote.read(tip, HEADER)?.as_deref())?),
            None => Some(ours.clone()),
        };
        files.extend(header.map(|header| (HEADER.to_owned(), json::render(&header).into_bytes())));
        Ok(files)
    }
}

/// Somebody may have done that on purpose, to get rid of what the branch held. So only the user puts it back.
fn broken(how: &str) -> Error {
    let message = format!("the remote's branch {BRANCH} {how}; nothing was exchanged, and this clone keeps all it had");
    Error::new(Code::NeedsUser, message)
        .hint("ask the user; to merge this clone's records with whatever the remote has now, and push them: ")
        .and_command("share --remote NAME --evidence TEXT")
}
