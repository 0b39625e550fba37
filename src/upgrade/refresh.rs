//! Putting generated documents in place without losing a word that somebody wrote.

use serde::Serialize;

use crate::clock::Moment;
use crate::error::{Error, Result};
use crate::model::lang::{LAYER, in_project};
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::model::{Lang, endings, ids};
use crate::random;
use crate::store::draft::{Draft, ROLLED_BACK};
use crate::views::derived::DerivedFile;
use crate::views::documents::{Document, DocumentKind, Documents, GUIDE, GUIDE_BLOCK};

/// The heading that the guide's section had before it got markers, and what it becomes.
const OLD_SECTION: [&str; 2] = ["## 多会话协作(三层框架)", "## 多会话协作(旧版参考;以前置受管区块为准)"];

/// A file whose hand-written text was replaced, and where that text is now. Both are paths in the project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Kept {
    pub path: String,
    pub copy: String,
}

#[derive(Debug)]
pub struct Refresh {
    copies: String,
    pub kept: Vec<Kept>,
}

impl Refresh {
    pub fn new(lang: Lang, now: Moment) -> Self {
        Self::with_copies_in(in_project(&format!(
            "{}/{}",
            lang.names().backups,
            ids::operation_id("EDIT", now, &random::hex(8))
        )))
    }

    pub fn with_copies_in(folder: String) -> Self {
        Self { copies: folder, kept: Vec::new() }
    }

    /// Plans the document's current wording. A hand edit that this replaces is copied aside first.
    pub fn document(&mut self, draft: &mut Draft, document: &Document) -> Result<()> {
        let path = &document.path;
        let Some(markers) = document.markers() else { return draft.seed(path, document.text.as_str()) };
        let bytes = draft.read(path)?.unwrap_or_default();
        let found = str::from_utf8(&bytes)
            .map_err(|_| Error::invalid("it is not UTF-8").hint("save it as UTF-8, then run the same command again"))
            .and_then(|text| Ok((text, markers.find(text)?)));
        let (around, edited) = match (found, document.kind) {
            (Ok((text, Some(block))), _) => (text, block.is_edited()),
            (Ok((text, None)), DocumentKind::Guest(_)) => (text, false),
            (Err(error), DocumentKind::Guest(_)) => return Err(error.at(path).exit(ROLLED_BACK)),
            // Without valid markers our text cannot be told from the user's, so a copy of the whole file is kept.
            _ => ("", !bytes.trim_ascii().is_empty()),
        };
        if edited {
            self.keep(draft, path, &bytes)?;
        }
        draft.write(path, markers.put(around, &document.text)?)
    }

    /// As [`Self::document`] for the project's guide, which is started if there is none.
    pub fn guide(&mut self, draft: &mut Draft, documents: &Documents, foundation: Option<&str>) -> Result<()> {
        draft.seed(GUIDE, documents.guide_opening(foundation))?;
        let guide = documents.guide();
        let text = String::from_utf8(draft.read(GUIDE)?.unwrap_or_default()).unwrap_or_default();
        let is_old_heading = |line: &str| line.trim_start_matches(endings::BOM).trim_end() == OLD_SECTION[0];
        let old_heading = endings::lines(&text).find(|(_, line)| is_old_heading(line));
        let (Some((at, heading)), Ok(None)) = (old_heading, GUIDE_BLOCK.find(&text)) else {
            return self.document(draft, &guide);
        };
        let (before, section) = text.split_at(at + heading.find('#').unwrap_or_default());
        let block = endings::like(&text, &(GUIDE_BLOCK.put("", &guide.text)? + "\n"));
        draft.write(GUIDE, format!("{before}{block}{}", section.replacen(OLD_SECTION[0], OLD_SECTION[1], 1)))
    }

    /// Plans the inboxes and the roster. One that somebody typed into is copied aside first.
    pub fn derived(&mut self, draft: &mut Draft, lang: Lang, team: &Team, tasks: &Tasks) -> Result<()> {
        for derived in DerivedFile::all(lang, team, tasks) {
            let path = in_project(&derived.file);
            let bytes = draft.read(&path)?.unwrap_or_default();
            let found = endings::plain(&bytes);
            if derived.has_foreign_lines(&found, lang, tasks) {
                self.keep(draft, &path, &bytes)?;
            }
            if !derived.matches(&found) {
                draft.write(&path, derived.text)?;
            }
        }
        Ok(())
    }

    /// Plans a copy of a file that is about to be replaced.
    pub fn keep(&mut self, draft: &mut Draft, path: &str, bytes: &[u8]) -> Result<()> {
        let copy = format!("{}/{}", self.copies, name_of_copy(path));
        draft.write(&copy, bytes)?;
        self.kept.push(Kept { path: path.to_owned(), copy });
        Ok(())
    }
}

/// Where a file of the project lies within a backup.
pub(super) fn name_of_copy(path: &str) -> String {
    match path.strip_prefix(LAYER).and_then(|rest| rest.strip_prefix('/')) {
        Some(within_layer) => within_layer.to_owned(),
        None => format!("project-{}", path.replace('/', "-")),
    }
}

/// Plans `addition` at the end of a document, where it is the user's, unless the document holds it already.
pub fn append(draft: &mut Draft, path: &str, addition: &str) -> Result<()> {
    let mut bytes = draft.read(path)?.unwrap_or_default();
    if endings::plain(&bytes).contains(addition.trim()) {
        return Ok(());
    }
    let added = endings::like(&String::from_utf8_lossy(&bytes), &format!("\n\n{}\n", addition.trim()));
    bytes.truncate(bytes.trim_ascii_end().len());
    bytes.extend(added.bytes());
    draft.write(path, bytes)
}
