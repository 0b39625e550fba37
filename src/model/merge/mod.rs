//! Two versions of one record: which is the later, and what they come to together. `docs/merging.md` gives the rules.
//!
//! [`RecordFile::compare`] and [`RecordFile::merge`] take a file's text. The modules below do the same for records
//! that are parsed already. No clock decides anything, and it makes no difference which version is given first.

mod blocks;
mod department;
pub mod dispatch;
pub mod task;
pub mod team;
mod versions;

use serde::de::DeserializeOwned;

pub use self::blocks::Block;
pub use self::versions::MergedFrom;
use super::dispatch::DispatchControl;
use super::lang::{DISPATCH, TASKS};
use super::limits::{RECORD_LIMIT, WEEK_LIMIT};
use super::log::{Week, is_week_name};
use super::task::Task;
use super::team::Team;
use super::{Lang, TaskId, conflict, json, mistakes};
use crate::error::{Code, Error, Result};

/// How one version stands to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// They say the same. A JSON record may be laid out differently.
    Same,
    /// The other has every change of this one, and more.
    Earlier,
    Later,
    /// They have the same history but other text, as after an edit by hand or a formatter.
    Edited,
    /// Each has a change that the other lacks.
    Diverged,
}

impl Order {
    /// For two versions that differ: whether the other has all of this one's history, and the reverse.
    fn of(is_within_other: bool, holds_other: bool) -> Self {
        match (is_within_other, holds_other) {
            (true, true) => Self::Edited,
            (true, false) => Self::Earlier,
            (false, true) => Self::Later,
            (false, false) => Self::Diverged,
        }
    }
}

/// A file of the layer whose versions can be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordFile {
    Task(TaskId),
    Sessions,
    Freeze,
    Week,
    Mistakes,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    /// The whole file. It is valid, and within its size limit.
    pub text: String,
    /// What lost and has not been acknowledged, in the layer's language. The record keeps it too.
    pub lost: Vec<String>,
    /// Whether long texts were cut to keep the limit. Whoever writes it must then keep both versions, and say where.
    pub is_cut: bool,
}

impl RecordFile {
    /// `file` is a path within the layer.
    pub fn of(file: &str, lang: Lang) -> Option<Self> {
        let names = lang.names();
        match file.split('/').collect::<Vec<_>>()[..] {
            [DISPATCH] => Some(Self::Freeze),
            [name] if name == names.sessions => Some(Self::Sessions),
            [name] if name == names.mistakes => Some(Self::Mistakes),
            [TASKS, name] => TaskId::parse(name.strip_suffix(".json")?).ok().map(Self::Task),
            [departments, _, logs, name] if departments == names.departments && logs == names.logs => {
                is_week_name(name.strip_suffix(".md")?).then_some(Self::Week)
            }
            _ => None,
        }
    }

    /// The most that this file may hold, in bytes.
    pub fn limit(self) -> u64 {
        if self == Self::Week { WEEK_LIMIT } else { RECORD_LIMIT }
    }

    /// Fails if this text is damaged or holds conflict markers.
    pub fn check(self, text: &str, lang: Lang) -> Result<()> {
        match self {
            Self::Task(id) => Task::parse(id, text).map(drop),
            _ => self.compare(text, text, lang).map(drop),
        }
    }

    /// How `one` stands to `other`. It fails if either is damaged or holds conflict markers.
    pub fn compare(self, one: &str, other: &str, lang: Lang) -> Result<Order> {
        Ok(match self {
            Self::Task(id) => task::compare(&Task::parse(id, one)?, &Task::parse(id, other)?),
            Self::Sessions => team::compare(&read_team(one, lang)?, &read_team(other, lang)?),
            Self::Freeze => dispatch::compare(&read_dispatch(one)?, &read_dispatch(other)?),
            Self::Week => blocks::compare(&read_week(one, lang)?, &read_week(other, lang)?, Week::blocks),
            Self::Mistakes => {
                blocks::compare(&read_mistakes(one, lang)?, &read_mistakes(other, lang)?, mistakes::blocks)
            }
        })
    }

    /// Merges two versions, whatever their order. `base` is the version that both came from, if that is known. It is
    /// needed only to tell who edited what by hand, so a damaged one is ignored.
    ///
    /// It fails if either version is damaged, or if they cannot be made to fit the limit together.
    pub fn merge(self, base: Option<&str>, one: &str, other: &str, lang: Lang) -> Result<Merged> {
        let mut merged = Merged::default();
        match self {
            Self::Task(id) => {
                let (base, one, other) = read_all(base, one, other, |text| Task::parse(id, text))?;
                let mut task = task::merge(base.as_ref(), &one, &other, lang);
                merged.is_cut = task != one && task != other && task::cut_to_fit(&mut task, lang);
                merged.lost = task.unseen_merges().map(|entry| entry.text.clone()).collect();
                merged.text = json::render(&task);
            }
            Self::Sessions => {
                let (base, one, other) = read_all(base, one, other, |text| read_team(text, lang))?;
                let team = team::merge(base.as_ref(), &one, &other, lang);
                team.validate(lang)?;
                for (name, department) in team.ordered() {
                    merged.lost.extend(department.unseen_merges().map(|event| format!("{name}: {}", event.evidence)));
                }
                merged.text = json::render(&team);
            }
            Self::Freeze => {
                let (_, one, other) = read_all(None, one, other, read_dispatch)?;
                let dispatch = dispatch::merge(&one, &other);
                merged.lost.extend(dispatch::lost_unfreeze(&one, &other, lang));
                merged.text = json::render(&dispatch);
            }
            Self::Week => {
                let (base, one, other) = read_all(base, one, other, |text| read_week(text, lang))?;
                merged.text = read_week(&blocks::merge(base.as_deref(), &one, &other, Week::blocks), lang)?;
            }
            Self::Mistakes => {
                let (base, one, other) = read_all(base, one, other, |text| read_mistakes(text, lang))?;
                merged.text = blocks::merge(base.as_deref(), &one, &other, mistakes::blocks);
            }
        }
        if merged.text.len() as u64 > self.limit() {
            return Err(Error::invalid(format!("together they would pass the limit of {} MiB", self.limit() >> 20)));
        }
        Ok(merged)
    }
}

fn read_all<T>(
    base: Option<&str>,
    one: &str,
    other: &str,
    read: impl Fn(&str) -> Result<T>,
) -> Result<(Option<T>, T, T)> {
    Ok((base.and_then(|base| read(base).ok()), read(one)?, read(other)?))
}

fn read_valid<T: DeserializeOwned>(text: &str, validate: impl Fn(&T) -> Result<()>) -> Result<T> {
    let record = json::parse(text)?;
    validate(&record).map(|()| record)
}

fn read_team(text: &str, lang: Lang) -> Result<Team> {
    read_valid(text, |team: &Team| team.validate(lang))
}

fn read_dispatch(text: &str) -> Result<DispatchControl> {
    read_valid(text, DispatchControl::validate)
}

fn read_week(text: &str, lang: Lang) -> Result<String> {
    Week::parse(text.to_owned(), lang).map(Week::into_text)
}

fn read_mistakes(text: &str, lang: Lang) -> Result<String> {
    if conflict::has_markers(text) {
        Err(Error::new(Code::Damaged, conflict::CAUSE))
    } else {
        Ok(mistakes::untangle(text, lang))
    }
}
