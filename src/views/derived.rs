//! Files that are rebuilt from the records, and telling whether somebody typed into one.

use super::{inbox, roster};
use crate::model::attention::{Agenda, attention};
use crate::model::dispatch::DispatchControl;
use crate::model::rules::LayerState;
use crate::model::task::Tasks;
use crate::model::team::Team;
use crate::model::{Lang, endings};

const SEAL: &str = "<!-- agent-team:checksum:";

/// An inbox or the roster, with the text that it should have.
#[derive(Clone, Debug)]
pub struct DerivedFile {
    /// Its path within the layer.
    pub file: String,
    pub text: String,
}

/// Ends `body` with a checksum of it, which shows that nobody has edited the file, even if it is out of date.
pub(super) fn seal(body: String) -> String {
    format!("{body}\n{SEAL}{:08x} -->\n", crc32fast::hash(body.as_bytes()))
}

impl DerivedFile {
    /// Every inbox, and the roster. A freeze changes neither.
    pub fn all(lang: Lang, team: &Team, tasks: &Tasks) -> Vec<Self> {
        let unfrozen = Ok(DispatchControl::default());
        let state = LayerState::new(lang, team, tasks, &unfrozen);
        Self::of(&state, &attention(&state))
    }

    /// The same, for a caller who has the agenda already.
    pub fn of(state: &LayerState, agenda: &Agenda) -> Vec<Self> {
        let team = state.team;
        let inboxes = team.departments.keys().map(|name| inbox::render(state, agenda, name));
        let texts = inboxes.chain([roster::render(state.lang, team)]);
        Self::files(state.lang, team).zip(texts).map(|(file, text)| Self { file, text }).collect()
    }

    /// The path within the layer of every inbox, and last the roster's.
    pub fn files(lang: Lang, team: &Team) -> impl Iterator<Item = String> {
        let names = lang.names();
        team.departments.keys().map(|name| names.of(name, names.inbox)).chain([names.roster.to_owned()])
    }

    /// Whether `found` says the same. A checkout may have changed its line endings.
    pub fn matches(&self, found: &str) -> bool {
        found == self.text || endings::with_lf(found).lines().eq(self.text.lines())
    }

    /// Whether `found` has a line that may be a person's.
    pub fn has_foreign_lines(&self, found: &str, lang: Lang, tasks: &Tasks) -> bool {
        let found = endings::with_lf(found);
        if found.rsplit_once(&format!("\n{SEAL}")).is_some_and(|(body, _)| seal(body.to_owned()) == found) {
            return false;
        }
        let is_seal = |line: &str| line.starts_with(SEAL) && line.ends_with(" -->");
        // A merge keeps both sides' rows and seals. Anywhere else, a row that differs was typed into.
        let merged = found.lines().filter(|line| is_seal(line)).count() > 1;
        let known = |line: &str| {
            let is_current = line.is_empty() || is_seal(line) || self.text.lines().any(|ours| ours == line);
            is_current || inbox::is_frame(line, lang) || (merged && inbox::is_row(line, tasks))
        };
        !found.lines().map(str::trim_end).all(known)
    }
}
