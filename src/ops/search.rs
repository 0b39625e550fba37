//! `agent-team search`

use std::collections::{BTreeMap, BTreeSet};

use super::{how_to_get_the_rest, list_text};
use crate::model::merge::RecordFile;
use crate::model::search::{Document, DocumentKind, Excerpt, Query};
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::search::{SearchedFiles, Unsearched};

const DEFAULT_LIMIT: usize = 10;

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// All of them must occur, in any order and letter case
    #[arg(required = true)]
    #[serde(deserialize_with = "one_text")]
    #[schemars(with = "String")]
    pub words: Vec<String>,
    /// Only this kind
    #[arg(long, ignore_case = true)]
    pub kind: Option<DocumentKind>,
    /// Only this department's
    #[arg(long)]
    pub department: Option<String>,
    /// The best this many [default: 10]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// A shell splits the words, and MCP gives them as one text.
fn one_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    String::deserialize(deserializer).map(|words| vec![words])
}

/// A document that matches. Its fields are explained at [`Document`].
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    /// 1 for the best.
    pub rank: usize,
    pub kind: DocumentKind,
    pub id: Option<String>,
    pub file: String,
    pub task_id: Option<TaskId>,
    pub department: String,
    pub label: String,
    pub date: String,
    pub title: Excerpt,
    pub excerpt: Excerpt,
}

#[derive(Debug, Serialize)]
pub struct Found {
    /// The best first, and among equals the newest.
    pub hits: Vec<Hit>,
    /// How many match, listed or not.
    pub total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
    /// The files that could not be searched, or not all of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<Unsearched>,
}

/// A document that matches, before it is read for its excerpt.
struct Candidate {
    score: f64,
    date: String,
    file: String,
    position: usize,
}

pub fn search(call: &Call, request: Request) -> Result<Found> {
    let query = Query::parse("WORDS", &request.words.join(" "))?;
    let layer = call.layer()?;
    let team = layer.team()?;
    let department = request.department.as_ref().map(|name| team.find(name)).transpose();
    let department = department.map_err(|error| error.at_flag("--department"))?;
    let files = SearchedFiles::new(&layer, &team)?;
    let (mut candidates, damaged) = files.scan(|place, it| {
        let is_wanted = request.kind.is_none_or(|kind| it.kind == kind)
            && department.is_none_or(|(name, entry)| it.department == name || it.department == entry.role_id);
        if !is_wanted {
            return None;
        }
        let score = query.score(it.title, it.text)?;
        Some(Candidate { score, date: it.date.to_owned(), file: place.file.to_owned(), position: place.position })
    })?;
    warn_of_unsearched(call, &damaged);

    let total = candidates.len();
    candidates.sort_unstable_by(|a, b| {
        let newest_first = || (&b.date, &b.file, b.position).cmp(&(&a.date, &a.file, a.position));
        b.score.total_cmp(&a.score).then_with(newest_first)
    });
    let mut read = BTreeMap::new();
    let mut hits = Vec::new();
    for Candidate { file, position, .. } in candidates.iter().take(request.limit.unwrap_or(DEFAULT_LIMIT)) {
        let documents = read.entry(file).or_insert_with(|| files.read(file).0);
        // The file may have lost the document since the scan.
        if let Some(document) = documents.get(*position) {
            hits.push(Hit::new(hits.len() + 1, document.clone(), &query));
        }
    }
    Ok(Found { more: how_to_get_the_rest(hits.len(), total), hits, total, damaged })
}

/// The tasks that [`search`] would find.
pub fn matching_tasks(layer: &Layer, team: &Team, query: &Query) -> Result<BTreeSet<TaskId>> {
    let (ids, _) = SearchedFiles::new(layer, team)?.scan(|place, it| {
        if it.kind != DocumentKind::Task || query.score(it.title, it.text).is_none() {
            return None;
        }
        let Some(RecordFile::Task(id)) = RecordFile::of(place.file, layer.lang) else { return None };
        Some(id)
    })?;
    Ok(ids.into_iter().collect())
}

/// All that [`search`] looks through, by file, and what it cannot read.
pub fn documents(layer: &Layer, team: &Team) -> Result<(Vec<Document>, Vec<Unsearched>)> {
    let files = SearchedFiles::new(layer, team)?;
    let (mut names, damaged) = files.scan(|place, _| (place.position == 0).then(|| place.file.to_owned()))?;
    names.sort_unstable();
    Ok((names.iter().flat_map(|file| files.read(file).0).collect(), damaged))
}

fn warn_of_unsearched(call: &Call, damaged: &[Unsearched]) {
    const NAMED: usize = 10;
    for Unsearched { file, cause } in damaged.iter().take(NAMED) {
        call.warn("SEARCH_DAMAGED", format_args!("{file} | {cause}"));
    }
    if damaged.len() > NAMED {
        call.warn("SEARCH_DAMAGED", format_args!("and {} more | --json names them all", damaged.len() - NAMED));
    }
}

impl Hit {
    fn new(rank: usize, document: Document, query: &Query) -> Self {
        let Document { kind, id, file, task_id, department, label, date, title, text } = document;
        let excerpt = Excerpt::of(query, &title, &text);
        Self { rank, kind, id, file, task_id, department, label, date, title: Excerpt::whole(query, &title), excerpt }
    }

    fn lines(&self) -> String {
        let name = self.id.as_ref().unwrap_or(&self.file);
        let about = self.task_id.filter(|_| self.kind != DocumentKind::Task).map(|id| format!("task:{id}"));
        let day = self.date.get(..10).unwrap_or(&self.date);
        let title = marked(&self.title);
        let fields =
            [self.kind.as_str(), name, &self.label, &self.department, day, about.as_deref().unwrap_or(""), &title];
        let fields: Vec<_> = fields.into_iter().filter(|field| !field.is_empty()).map(text::field).collect();
        format!("{} | {}\n    {}", self.rank, fields.join(" | "), text::one_line(&marked(&self.excerpt)))
    }
}

/// The marks are characters and not styles, because an agent reads this through a pipe.
fn marked(excerpt: &Excerpt) -> String {
    let mark = |(text, is_match): (&str, bool)| if is_match { format!("«{text}»") } else { text.to_owned() };
    excerpt.pieces().into_iter().map(mark).collect()
}

impl Outcome for Found {
    fn text(&self) -> String {
        // A damaged file may hold the very thing that was looked for, so that is never shown as absent.
        let if_empty = match self.damaged.len() {
            0 => "NO_MATCH".to_owned(),
            count => format!("NO_READABLE_MATCH | damaged={count} | agent-team doctor"),
        };
        list_text(self.hits.iter().map(Hit::lines).collect(), self.total, &if_empty)
    }
}
