//! What becomes of each file that may differ between the layer and the branch's tip. Nothing is ever deleted.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{SharedFile, fault_of_name, holds_credential};
use super::incoming::{Branch, Incoming};
use super::{Checkout, Files, HEADER, Progress, Remote, documents};
use crate::error::{Error, Result};
use crate::model::lang::in_project;
use crate::model::merge::{self, Order, RecordFile};
use crate::model::task::Task;
use crate::model::team::Team;
use crate::model::{Lang, endings, json, paths, text};

#[derive(Debug, Default)]
pub struct Plan {
    /// To write in the layer, in this order.
    pub bring: Files,
    pub send: Files,
    /// Versions to keep among the backups, before anything is brought.
    pub backups: Files,
    /// The files that were read here and found to say what the tip does.
    pub same: Vec<String>,
    /// The files that the layer has no use for now. They are looked at again next time.
    pub unwanted: Vec<String>,
    /// As in [`Progress`].
    pub stuck: BTreeMap<String, Option<String>>,
    pub notices: Vec<Notice>,
}

/// Something about one file that the caller should hear.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub token: &'static str,
    pub file: String,
    pub what: String,
}

impl Notice {
    /// The name and the cause may come from the remote, so they are cut and hold no control character.
    pub fn text(&self) -> String {
        let line = format!("{}: {}", text::cut(&in_project(&self.file), 300), text::cut(&self.what, 1000));
        text::one_line(&line).into_owned()
    }
}

/// The version that both sides are to have, and whether each lacks it.
pub(super) struct Settled {
    bytes: Vec<u8>,
    is_new_here: bool,
    is_new_there: bool,
}

impl Settled {
    pub fn same(bytes: Vec<u8>) -> Self {
        Self { bytes, is_new_here: false, is_new_there: false }
    }

    pub fn ours(bytes: Vec<u8>) -> Self {
        Self { is_new_there: true, ..Self::same(bytes) }
    }

    pub fn theirs(bytes: Vec<u8>) -> Self {
        Self { is_new_here: true, ..Self::same(bytes) }
    }
}

pub(super) struct Planner<'a> {
    pub checkout: &'a dyn Checkout,
    pub branch: Branch<'a>,
    pub lang: Lang,
    /// The team as it is once the plan is carried out, if it can be read.
    pub team: Option<Team>,
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(
        checkout: &'a dyn Checkout,
        remote: &'a dyn Remote,
        progress: &'a Progress,
        tip: Option<&'a str>,
    ) -> Self {
        let lang = checkout.header().language;
        Self { checkout, branch: Branch::new(remote, progress, tip, lang), lang, team: None, plan: Plan::default() }
    }

    pub fn plan(mut self, mut files: BTreeSet<String>) -> Result<Plan> {
        files.remove(HEADER);
        if files.is_empty() {
            return Ok(self.plan);
        }
        // The sessions come first, because they say which experts are in use and who holds each department.
        let sessions = self.lang.names().sessions;
        if files.remove(sessions) {
            self.settle(sessions, SharedFile::Record(RecordFile::Sessions))?;
        }
        let brought = self.plan.bring.first().map(|(_, bytes)| bytes.clone());
        let sessions = brought.or_else(|| self.checkout.read(sessions).ok()?);
        self.team = sessions.and_then(|bytes| json::parse(&endings::plain(&bytes)).ok());
        for file in &files {
            match SharedFile::of(file, self.lang) {
                Some(SharedFile::PinnedExpert) if !self.is_in_use(file) => self.plan.unwanted.push(file.clone()),
                Some(kind) => self.settle(file, kind)?,
                None if self.branch.has(file) => {
                    self.notice(
                        "SYNC_IGNORED",
                        file,
                        "the remote has it, but no such file is shared; it was not written",
                    );
                }
                None => {}
            }
        }
        self.plan.bring.sort_by_cached_key(|(file, _)| SharedFile::of(file, self.lang).map(SharedFile::turn));
        Ok(self.plan)
    }

    fn is_in_use(&self, file: &str) -> bool {
        let mut experts = self.team.iter().flat_map(|team| team.departments.values()).flat_map(|it| &it.experts);
        experts.any(|expert| paths::within_exactly(file, &expert.folder()))
    }

    pub fn notice(&mut self, token: &'static str, file: &str, what: impl Into<String>) {
        self.plan.notices.push(Notice { token, file: file.to_owned(), what: what.into() });
    }

    /// Leaves a file as it is on both sides.
    fn leave(&mut self, file: &str, why: String) {
        self.plan.stuck.insert(file.to_owned(), self.branch.base_commit(file).map(str::to_owned));
        self.notice("SYNC_STUCK", file, why);
    }

    fn settle(&mut self, file: &str, kind: SharedFile) -> Result<()> {
        if let Some(fault) = fault_of_name(file) {
            if self.branch.has(file) {
                self.notice("SYNC_IGNORED", file, format!("the remote has it, but {fault}; it was not written"));
            } else if !matches!(self.checkout.read(file), Ok(None)) {
                self.leave(file, format!("it was not sent, since {fault}; rename it"));
            }
            return Ok(());
        }
        let ours = match self.checkout.read(file) {
            // A power cut can leave a record empty that had just been brought.
            Ok(ours) => ours.filter(|bytes| !bytes.is_empty() || !matches!(kind, SharedFile::Record(_))),
            Err(error) => {
                self.leave(file, format!("it was neither sent nor replaced: {error}"));
                return Ok(());
            }
        };
        let (theirs, damage) = match self.branch.incoming(file, kind, ours.as_deref())? {
            Incoming::Sound(theirs) => (theirs, None),
            Incoming::Damaged { cause, last_sound } => (last_sound, Some(cause)),
            Incoming::Newer => {
                self.leave(file, "a newer program wrote the remote's version; update agent-team".to_owned());
                return Ok(());
            }
        };
        let settled = match (ours, theirs, kind) {
            (None, None, _) => {
                if let Some(cause) = damage {
                    self.leave(file, format!("the remote's version was not taken: {cause}"));
                }
                return Ok(());
            }
            (None, Some(theirs), _) => Ok(Settled::theirs(theirs)),
            (Some(ours), Some(theirs), _) if ours == theirs => Ok(Settled::same(ours)),
            (Some(ours), theirs, SharedFile::Record(record)) => {
                let base = self.branch.base(file)?;
                let has_changed_here = base.as_ref() != Some(&ours);
                match has_changed_here.then(|| self.set_aside(file, record, &ours, theirs.as_deref())).flatten() {
                    Some(ours) => {
                        self.merge(file, record, base, ours, theirs).map(|it| Settled { is_new_here: true, ..it })
                    }
                    None => self.merge(file, record, base, ours, theirs),
                }
            }
            (Some(ours), None, _) => Ok(Settled::ours(ours)),
            (Some(ours), Some(theirs), _) => Ok(documents::choose(self, file, kind, ours, theirs)?),
        };
        match settled {
            Ok(mut settled) => {
                if let Some(cause) = damage {
                    settled.is_new_there = true;
                    let what = "the last sound version takes its place, and the branch's history keeps it";
                    self.notice("SYNC_REPAIRED", file, format!("the remote's version is damaged: {cause}; {what}"));
                }
                self.carry_out(file, settled);
            }
            Err(error) => self.leave(file, format!("it was neither sent nor replaced: {error}")),
        }
        Ok(())
    }

    pub fn carry_out(&mut self, file: &str, Settled { bytes, is_new_here, is_new_there }: Settled) {
        if is_new_here {
            self.plan.bring.push((file.to_owned(), bytes.clone()));
        }
        if is_new_there && holds_credential(&bytes) {
            self.plan.stuck.insert(file.to_owned(), self.branch.tip.map(str::to_owned));
            self.notice(
                "SYNC_STUCK",
                file,
                "it holds a key or token, so it was not sent; agent-team doctor --redact removes that",
            );
        } else if is_new_there {
            self.plan.send.push((file.to_owned(), bytes));
        } else if !is_new_here {
            self.plan.same.push(file.to_owned());
        }
    }

    /// Our version of a task without the force of what was done here too late, if anything was.
    fn set_aside(&mut self, file: &str, record: RecordFile, ours: &[u8], theirs: Option<&[u8]>) -> Option<Vec<u8>> {
        let RecordFile::Task(id) = record else { return None };
        // Most tasks that a first exchange sends are older than any hold, and need not be parsed twice.
        let ours = record_text(ours).ok().filter(|text| text.contains("\"holds\""))?;
        let theirs = theirs.map(|bytes| Task::parse(id, &record_text(bytes)?)).transpose().ok()?;
        let task =
            merge::task::set_aside(&Task::parse(id, &ours).ok()?, theirs.as_ref(), self.team.as_ref()?, self.lang)?;
        self.notice("SYNC_SET_ASIDE", file, &task.history.last()?.text);
        Some(json::render(&task).into_bytes())
    }

    /// It fails if our version is damaged, or if the two do not fit the limit together.
    fn merge(
        &mut self,
        file: &str,
        record: RecordFile,
        base: Option<Vec<u8>>,
        our_bytes: Vec<u8>,
        their_bytes: Option<Vec<u8>>,
    ) -> Result<Settled> {
        let damaged = |error: Error| error.at("it is damaged here (agent-team doctor says what to do)");
        let ours = record_text(&our_bytes).map_err(damaged)?;
        let Some(their_bytes) = their_bytes else {
            return record.check(&ours, self.lang).map(|()| Settled::ours(our_bytes)).map_err(damaged);
        };
        let theirs = record_text(&their_bytes)?;
        let is_json = !matches!(record, RecordFile::Week | RecordFile::Mistakes);
        match record.compare(&ours, &theirs, self.lang).map_err(damaged)? {
            Order::Same => return Ok(Settled::same(our_bytes)),
            Order::Earlier if base.as_ref() == Some(&our_bytes) => return Ok(Settled::theirs(their_bytes)),
            Order::Later if base.as_ref() == Some(&their_bytes) => return Ok(Settled::ours(our_bytes)),
            _ => {}
        }
        let base = base.and_then(|bytes| record_text(&bytes).ok());
        let merged = record.merge(base.as_deref(), &ours, &theirs, self.lang)?;
        let differs = |side: &str| {
            side != merged.text && !(is_json && record.compare(side, &merged.text, self.lang) == Ok(Order::Same))
        };
        let is_new_here = differs(&ours);
        let is_new_there = differs(&theirs);
        if merged.is_cut {
            self.plan.backups.extend([our_bytes, their_bytes].map(|bytes| (file.to_owned(), bytes)));
        }
        if is_new_here && is_new_there {
            merged.lost.iter().for_each(|lost| self.notice("SYNC_MERGED", file, lost));
        }
        Ok(Settled { bytes: merged.text.into_bytes(), is_new_here, is_new_there })
    }
}

/// A record's text with LF, however this or another machine saved it.
pub(super) fn record_text(bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes).map(|_| endings::plain(bytes)).map_err(|_| Error::invalid("it is not UTF-8"))
}
