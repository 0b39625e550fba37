//! Whether a verdict still speaks for what is on disk.

use crate::model::task::{Damage, Review, ReviewState, Summary, Task};
use crate::model::{TaskId, ids};
use crate::store::{Index, Layer, disk, project_files};

/// The audits of a task, oldest first. For a closed one, ask the index for its `Key::Reviews` beforehand.
pub fn reviews_of(layer: &Layer, index: &Index, id: TaskId) -> Vec<Review> {
    index.tasks().reviews_of(id).into_iter().map(|audit| review(layer, index, audit)).collect()
}

/// Where one audit stands. It reads the judged files only if nothing cheaper settles that.
pub fn review(layer: &Layer, index: &Index, audit: &Summary) -> Review {
    let read = |id| index.files().read(id)?.ok();
    let judged = audit.reviews.filter(|_| audit.verdict.is_some()).and_then(|(id, _)| read(id));
    let subject = judged.as_ref().map(Task::summary);
    let files_changed =
        judged.filter(|judged| audit.reviews == Some((judged.task_id, judged.round()))).is_some_and(|judged| {
            let recorded = read(audit.task_id).and_then(|audit| audit.reviews).map(|subject| subject.artifacts_sha256);
            recorded.is_some_and(|recorded| !recorded.is_empty() && recorded != fingerprint(layer, &judged))
        });
    Review::of(audit, subject.as_ref(), files_changed)
}

/// A damaged record that may be an audit of this task: it is never taken for absent.
pub(super) fn damaged_review(index: &Index, id: TaskId) -> Option<Review> {
    let names_it = |other: &TaskId| {
        let bytes = disk::read(&index.files().path(*other), disk::RECORD_LIMIT).ok().flatten().unwrap_or_default();
        ["\"reviews\"", id.as_str()].iter().all(|word| memchr::memmem::find(&bytes, word.as_bytes()).is_some())
    };
    let task_id = index.tasks().damaged.iter().filter_map(Damage::id).find(names_it)?;
    Some(Review { task_id, department: String::new(), round: 0, decision: None, state: ReviewState::Unknown })
}

/// An outsourced delivery is a commit, which cannot change, so it has none.
pub(super) fn fingerprint(layer: &Layer, judged: &Task) -> String {
    if judged.temporary_executor.is_some() {
        String::new()
    } else {
        project_files::fingerprint(layer, &judged.artifacts)
    }
}

/// Whether an audit's report is there but is no longer the one that its verdict came from.
pub fn report_changed(layer: &Layer, audit: &Task) -> bool {
    audit.verdict.as_ref().is_some_and(|verdict| match project_files::read(layer, &audit.report) {
        Ok(text) => text.is_some_and(|text| ids::text_digest(&text) != verdict.report_sha256),
        Err(_) => true,
    })
}
