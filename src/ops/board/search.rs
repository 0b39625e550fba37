//! Which tasks a search finds: those whose record holds every word, or a report that the record names.

use std::collections::BTreeSet;

use crate::model::merge::RecordFile;
use crate::model::search::{Document, DocumentKind, Query, fold};
use crate::model::task::Task;
use crate::ops::prelude::*;
use crate::store::search::SearchedFiles;

/// How much of one text a file keeps for its search, in bytes.
const TEXT: usize = 64 << 10;

enum Found {
    /// With the folded paths in the layer that its record names.
    Task { id: TaskId, is_match: bool, paths: Vec<String> },
    /// A report that matches, by its folded path.
    Report(String),
}

pub fn matching_tasks(snapshot: &Snapshot, words: &str) -> Result<BTreeSet<TaskId>> {
    let query = Query::parse("the search", words)?;
    let (found, _) = SearchedFiles::new(&snapshot.layer, &snapshot.team)?.scan(|place, it| {
        let is_match = || query.score(it.title, it.text).is_some();
        match RecordFile::of(place.file, snapshot.layer.lang) {
            Some(RecordFile::Task(id)) => {
                let paths = files_named(&String::from_utf8_lossy(it.text)).map(str::to_owned).collect();
                Some(Found::Task { id, is_match: is_match(), paths })
            }
            _ if is_report(it.kind) && is_match() => Some(Found::Report(fold(place.file))),
            _ => None,
        }
    })?;
    let mut reports = BTreeSet::new();
    for found in &found {
        if let Found::Report(path) = found {
            reports.insert(path);
        }
    }
    let ids = found.iter().filter_map(|found| match found {
        Found::Task { id, is_match, paths } if *is_match || paths.iter().any(|path| reports.contains(path)) => {
            Some(*id)
        }
        _ => None,
    });
    Ok(ids.collect())
}

/// The texts in which [`matching_tasks`] looks for this task, so that an exported file can find the same.
pub fn texts_of(snapshot: &Snapshot, task: &Task) -> Result<Vec<String>> {
    let lang = snapshot.layer.lang;
    let files = SearchedFiles::new(&snapshot.layer, &snapshot.team)?;
    let record = Document::of_task(task, lang);
    let reports = files_named(&record.text).filter(|file| DocumentKind::of(file, lang).is_some_and(is_report));
    let reports: Vec<_> = reports.flat_map(|file| files.read(file).0).collect();
    let text = |it: &Document| text::cut(&format!("{}\n{}", it.title, it.text), TEXT).into_owned();
    Ok([&record].into_iter().chain(&reports).map(text).collect())
}

fn is_report(kind: DocumentKind) -> bool {
    kind == DocumentKind::Report || kind == DocumentKind::Conclusion
}

/// The files within the layer that a record's text names. Each of its paths is a line of that text.
fn files_named(text: &str) -> impl Iterator<Item = &str> {
    let folder = in_project("");
    text.lines().filter_map(move |line| line.strip_prefix(&folder)).filter(|file| !file.contains(".."))
}
