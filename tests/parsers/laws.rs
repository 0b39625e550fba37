//! What our parsers must do with any text at all. The property tests and the fuzzer both check these.

use agent_team::model::log::{Event, Week};
use agent_team::model::managed::DOCUMENT;
use agent_team::model::task::AuditReport;
use agent_team::model::{Lang, TaskId, endings, front_matter, mistakes, paths, team, text};

pub const ALL: [fn(&str); 7] =
    [week_file, event_line, archive_receipt, managed_block, front_matter, path, mistakes_list];

fn event(fact: &str, executor_type: &str) -> Event {
    let line = format!(
        "- 2027-01-04T10:00+00:00 | MIL-20270104T100000-ABCDEF | MILESTONE | task:TASK-20270104-000001 | initiator:agent | \
         executor_type:{executor_type} | executor_id:- | parent_department:dev | fact:x | trigger:- | impact:- | result:y | -> docs"
    );
    Event { fact: fact.to_owned(), ..Event::parse(&line, "dev").unwrap() }
}

/// A file that is accepted keeps every event, takes new ones, and is accepted again unchanged.
pub fn week_file(input: &str) {
    let input = &endings::without_lone_cr(input.to_owned());
    let Ok(mut week) = Week::parse(input.to_owned(), Lang::En) else { return };
    let added = [event("a formal probe", "formal"), event("a temporary probe", "temporary")];
    added.iter().for_each(|event| week.insert(event, Some(&event.fact)));
    let kept: Vec<_> = Week::events(week.text(), "dev").collect();
    for event in Week::events(input, "dev").chain(added) {
        assert!(kept.contains(&event), "{event:?} is lost from {:?}", week.text());
    }
    assert_eq!(
        Week::parse(week.text().to_owned(), Lang::En).map(|again| again.text().to_owned()).as_deref(),
        Ok(week.text())
    );
}

/// Any accepted text is one column of one line, and reads back exactly.
pub fn event_line(input: &str) {
    let Ok(fact) = text::line("--fact", input, 500) else { return };
    let event = event(&fact, "formal");
    let line = event.line();
    assert!(line.split(" | ").count() == 13 && line.lines().count() == 1 && !line.contains("<!--"), "{line:?}");
    assert_eq!(Event::parse(&line, "dev"), Some(event));
}

/// A receipt names one thread in so many words, whatever their order.
pub fn archive_receipt(input: &str) {
    let reversed = input.split_whitespace().rev().collect::<Vec<_>>().join(" ");
    let thread = team::archived_thread(input).ok();
    assert_eq!(thread, team::archived_thread(&reversed).ok());
    if let Some(thread) = thread {
        assert!(input.contains(&format!("={thread}")) && input.to_lowercase().contains("archived=true"));
        assert!(team::require_archive_receipt(input, &format!("{thread}x")).is_err());
    }
}

/// A block can be put and found, twice changes nothing, and the user's own lines all stay.
pub fn managed_block(input: &str) {
    let Ok(with_block) = DOCUMENT.put(input, "ours\n") else { return };
    let block = DOCUMENT.find(&with_block).unwrap().unwrap();
    assert!(block.body.trim() == "ours" && !block.is_edited(), "{with_block:?}");
    assert_eq!(DOCUMENT.put(&with_block, "ours\n").as_ref(), Ok(&with_block));
    match DOCUMENT.find(input).unwrap() {
        Some(old) => assert_eq!((block.before, block.after), (old.before, old.after)),
        None => assert_eq!(DOCUMENT.remove(&with_block).unwrap(), input),
    }
}

/// The header and body are parts of the text, and no verdict comes from nowhere.
pub fn front_matter(input: &str) {
    if let Some((header, body)) = front_matter::split(input) {
        assert!(input.contains(header) && input.ends_with(body));
    }
    let report = AuditReport::parse(&format!("---\n{input}\n---\nbody\n"));
    if let Some(verdict) = report.ok().and_then(|report| report.verdict(TaskId::parse("TASK-20270104-000001").unwrap()))
    {
        assert!(
            agent_team::model::search::fold(input).contains(verdict.as_str()) || input.contains(['\\', '!']),
            "{input:?}"
        );
    }
}

/// An accepted path stays inside the project and out of what is reserved, and is already in its final form.
pub fn path(input: &str) {
    let Ok(path) = paths::write_path(input) else { return };
    assert!(!path.contains('\\') && path.split('/').all(|part| !["", ".", ".."].contains(&part)), "{path:?}");
    assert!(![".git", ".agent-team", "docs/collaboration"].iter().any(|reserved| paths::within(&path, reserved)));
    assert!(paths::overlap(&path, &format!("{path}/below")) && !paths::overlap(&path, &format!("{path}-old")));
    assert_eq!(paths::relative(&path), Ok(path));
}

/// Adding a mistake keeps those that were there, as they were.
pub fn mistakes_list(input: &str) {
    let new = mistakes::Mistake {
        date: "2027-01-04".into(),
        department: "dev".into(),
        title: "probe".into(),
        ..Default::default()
    };
    let Ok(added) = mistakes::add(input, &new, Lang::En) else { return };
    let after = mistakes::parse(&added);
    assert!(after.contains(&new) && mistakes::parse(input).iter().all(|old| after.contains(old)), "{added:?}");
}
