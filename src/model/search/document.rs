//! What a search finds: a task, an event, a mistake or a written page, each as a title and a text.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use crate::model::lang::in_project;
use crate::model::log::{Event, Week};
use crate::model::merge::RecordFile;
use crate::model::mistakes::{self, Mistake};
use crate::model::task::{Task, no_confirmation, no_report};
use crate::model::{Lang, TaskId, endings, front_matter, handover, text, words};

words! {
    DocumentKind {
        Task = "task",
        Event = "event",
        Report = "report",
        Handover = "handover",
        Conclusion = "conclusion",
        Mistake = "mistake",
    }
}

impl DocumentKind {
    /// What a file of the layer holds, or `None` if it is not searched.
    pub fn of(file: &str, lang: Lang) -> Option<Self> {
        match RecordFile::of(file, lang) {
            Some(RecordFile::Task(_)) => return Some(Self::Task),
            Some(RecordFile::Week) => return Some(Self::Event),
            Some(RecordFile::Mistakes) => return Some(Self::Mistake),
            _ => {}
        }
        // Screenshots and raw output lie among the reports too.
        let ending = file.rsplit('.').next()?.to_ascii_lowercase();
        if !["md", "markdown", "txt"].contains(&ending.as_str()) {
            return None;
        }
        let names = lang.names();
        match file.split('/').collect::<Vec<_>>()[..] {
            [top, _, ..] if top == names.conclusions => Some(Self::Conclusion),
            [top, _, name] if top == names.departments && name == names.handover => Some(Self::Handover),
            [top, _, folder, _, ..] if top == names.departments && folder == names.reports => Some(Self::Report),
            _ => None,
        }
    }
}

/// Words are looked for in `title` and `text`, and nowhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Document {
    pub kind: DocumentKind,
    /// A task's or an event's id. Anything else is known by its file.
    pub id: Option<String>,
    /// Within the project.
    pub file: String,
    /// The task that it is, or is about.
    pub task_id: Option<TaskId>,
    /// Empty if it has none, as is each of the next two.
    pub department: String,
    /// A task's state in the layer's language, an event's type, or a report's decision.
    pub label: String,
    /// A date, or a date and time.
    pub date: String,
    pub title: String,
    pub text: String,
}

impl Document {
    pub fn of_task(task: &Task, lang: Lang) -> Self {
        let mut texts = task_texts(task);
        let mut seen = HashSet::from(["", &task.title, no_confirmation(lang), no_report(lang)]);
        texts.retain(|text| seen.insert(text));
        Self {
            kind: DocumentKind::Task,
            id: Some(task.task_id.to_string()),
            file: task.task_id.path(),
            task_id: Some(task.task_id),
            department: task.department.clone(),
            label: task.summary().label(lang).to_owned(),
            date: task.updated_at.to_string(),
            title: task.title.clone(),
            text: texts.join("\n"),
        }
    }

    /// What a file of the layer holds, unless it is a task's. Also the numbers of its lines that cannot be read.
    pub fn all_in(file: &str, text: &str, lang: Lang) -> (Vec<Self>, Vec<usize>) {
        let within = file.strip_prefix(lang.names().departments);
        let department = within.and_then(|rest| rest.split('/').nth(1)).unwrap_or_default();
        match DocumentKind::of(file, lang) {
            None | Some(DocumentKind::Task) => Default::default(),
            Some(DocumentKind::Handover) if handover::is_unfilled(text) => Default::default(),
            Some(DocumentKind::Event) => {
                let events = Week::events(text, department).map(|event| Self::of_event(event, department, file));
                (events.collect(), Week::unreadable_lines(text))
            }
            Some(DocumentKind::Mistake) => {
                let all = mistakes::parse(text).into_iter().map(|mistake| Self::of_mistake(mistake, file));
                (all.collect(), mistakes::unreadable_lines(text))
            }
            Some(kind) => (vec![Self::of_page(kind, text, department, file)], Vec::new()),
        }
    }

    fn of_event(event: Event, department: &str, file: &str) -> Self {
        Self {
            kind: DocumentKind::Event,
            file: in_project(file),
            task_id: TaskId::parse(&event.task_id).ok(),
            department: department.to_owned(),
            text: event.searched_text(),
            id: Some(event.event_id),
            label: event.kind,
            date: event.time,
            title: event.fact,
        }
    }

    fn of_mistake(mistake: Mistake, file: &str) -> Self {
        Self {
            kind: DocumentKind::Mistake,
            id: None,
            file: in_project(file),
            task_id: None,
            department: mistake.department,
            label: String::new(),
            date: mistake.date,
            title: mistake.title,
            text: format!("{} → {}\n{}", mistake.wrong, mistake.right, mistake.event),
        }
    }

    /// A report, handover or conclusion. Its header's keys are the same in all, so only the values are searched.
    fn of_page(kind: DocumentKind, text: &str, department: &str, file: &str) -> Self {
        let text = endings::with_lf(text);
        let (header, body) = front_matter::split(&text).unwrap_or(("", &text));
        let (fields, _) = front_matter::lenient(&front_matter::with_plain_keys(header));
        let field = |key: &str| fields.get(key).and_then(Value::as_str).unwrap_or_default().trim();
        let name = file.rsplit('/').next().unwrap_or(file);
        let heading = body.lines().find_map(|line| line.strip_prefix("# "));
        let title = [field("summary"), heading.unwrap_or_default()].into_iter().find(|title| !title.trim().is_empty());
        let mut texts = vec![body];
        for (_, value) in fields.iter().filter(|(key, _)| !["type", "status", "summary"].contains(&key.as_str())) {
            push_strings(&mut texts, value);
        }
        texts.push(name);
        let full_title = title.unwrap_or(name).trim();
        let title = text::cut(&text::one_line(full_title), 300).into_owned();
        if title != full_title {
            texts.push(full_title);
        }
        Self {
            kind,
            id: None,
            file: in_project(file),
            task_id: TaskId::parse(field("related_task")).ok(),
            department: if department.is_empty() { field("department") } else { department }.to_owned(),
            label: if kind == DocumentKind::Report { field("decision") } else { "" }.to_owned(),
            date: field("date").to_owned(),
            title,
            text: texts.join("\n"),
        }
    }
}

/// All that people wrote in a task: its brief, its results in every round, its history and its earlier wordings.
fn task_texts(task: &Task) -> Vec<&str> {
    let mut texts = vec![&task.details, &task.acceptance_exit, &task.node, &task.confirmation, &task.block_reason];
    texts.extend(task.failure_paths.iter().chain(&task.verified).chain(&task.unverified));
    texts.extend(task.history.iter().map(|entry| &entry.text));
    texts.extend(task.question.iter().flat_map(|question| question.options.iter().chain([&question.answer])));
    texts.extend(task.trial.iter().map(|trial| &trial.evidence));
    texts.extend(task.authorization_history.iter().map(|entry| &entry.evidence));
    texts.extend(task.resolution.iter().flat_map(|resolution| [&resolution.reason, &resolution.evidence]));
    for round in &task.earlier_rounds {
        texts.extend([&round.reason, &round.mistake_check, &round.report]);
        texts.extend(
            [&round.verified, &round.unverified, &round.artifacts, &round.external_artifacts].into_iter().flatten(),
        );
        texts.extend(round.trial.iter().map(|trial| &trial.evidence));
    }
    if let Some(executor) = &task.temporary_executor {
        texts.extend([&executor.current_brief, &executor.display_name, &executor.user_acceptance.evidence]);
        texts.extend(executor.review.iter().map(|review| &review.evidence));
        texts.extend(executor.absorption.receipts.iter().map(|receipt| &receipt.evidence));
    }
    texts.extend([&task.rejection, &task.authorization_evidence, &task.mistake_check, &task.report]);
    texts.extend([&task.pointers, &task.artifacts, &task.external_artifacts, &task.checks].into_iter().flatten());
    texts.extend(task.history.iter().flat_map(|entry| &entry.artifacts));
    texts.extend([&task.domain_stage, &task.claimed_by]);

    let mut texts: Vec<&str> = texts.into_iter().map(String::as_str).collect();
    for replaced in task.history.iter().flat_map(|entry| entry.lost.iter().chain([&entry.previous])) {
        replaced.values().for_each(|value| push_strings(&mut texts, value));
    }
    texts.push(task.task_id.as_str());
    texts
}

fn push_strings<'a>(texts: &mut Vec<&'a str>, value: &'a Value) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| push_strings(texts, item)),
        Value::Object(fields) => fields.values().for_each(|field| push_strings(texts, field)),
        _ => {}
    }
}
