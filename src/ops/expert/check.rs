//! `expert validate` and `expert audit`.

use std::path::PathBuf;

use super::{command, open_nearest, shown};
use crate::expert::audit::{self, AuditNote, CHECKS, Concern};
use crate::expert::finding::{PackageFinding, Severity};
use crate::expert::{Package, library, validate, visible};
use crate::ops::prelude::*;

#[derive(Debug, Args)]
pub struct Validate {
    /// A folder, a .zip, a .tar.gz or an installed name
    #[arg(value_name = "PACKAGE", required = true)]
    pub packages: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Validated {
    pub packages: Vec<Validation>,
}

#[derive(Debug, Serialize)]
pub struct Validation {
    /// The manifest's name; as given if the package does not load.
    pub name: String,
    pub path: PathBuf,
    pub loads: bool,
    pub valid: bool,
    pub findings: Vec<PackageFinding>,
    /// `file:line` of each marked gap.
    pub gaps: Vec<String>,
}

impl Validation {
    fn of(package: Package) -> Self {
        let findings = validate::check(&package);
        let gaps = validate::gaps(&package);
        Self {
            name: package.name,
            path: package.path,
            loads: true,
            valid: validate::is_valid(&findings),
            findings,
            gaps,
        }
    }

    fn text(&self) -> String {
        let token = match (self.loads, self.valid) {
            (false, _) => "EXPERT_UNLOADABLE",
            (true, false) => "EXPERT_INVALID",
            (true, true) => "EXPERT_VALID",
        };
        let warnings = self.findings.iter().filter(|finding| finding.severity == Severity::Warn).count();
        let counts = format!("errors: {}, warnings: {warnings}", self.findings.len() - warnings);
        let mut lines = vec![receipt!(token, visible::line(&self.name), counts, shown(&self.path))];
        for PackageFinding { rule, severity, file, message, remedy } in &self.findings {
            lines.push(format!("{severity:5} {rule:7} {file}: {message}\n              fix: {remedy}"));
        }
        if !self.gaps.is_empty() {
            lines.push(format!("gaps to fill: {}", by_file(&self.gaps)));
        }
        lines.join("\n")
    }
}

/// Groups `file:line` places by file, as in `a.md:1,4; b.md:2`.
fn by_file(places: &[String]) -> String {
    let places: Vec<_> = places.iter().filter_map(|place| place.rsplit_once(':')).collect();
    let files = places.chunk_by(|a, b| a.0 == b.0).map(|places| {
        format!("{}:{}", places[0].0, places.iter().map(|(_, line)| *line).collect::<Vec<_>>().join(","))
    });
    files.collect::<Vec<_>>().join("; ")
}

pub fn validate(call: &Call, request: Validate) -> Result<Validated> {
    let judge = |given: String| {
        let path = library::locate_nearest(&call.start, &given)?.path;
        Ok(match Package::read(&path) {
            Ok(package) => Validation::of(package),
            Err(fatal) => {
                Validation { name: given, path, loads: false, valid: false, findings: fatal.0, gaps: Vec::new() }
            }
        })
    };
    Ok(Validated { packages: request.packages.into_iter().map(judge).collect::<Result<_>>()? })
}

impl Outcome for Validated {
    fn text(&self) -> String {
        self.packages.iter().map(Validation::text).collect::<Vec<_>>().join("\n")
    }

    fn exit_code(&self) -> u8 {
        self.packages
            .iter()
            .map(|validation| u8::from(!validation.loads) + u8::from(!validation.valid))
            .max()
            .unwrap_or(0)
    }
}

/// The notes shown for each check without `--all`.
const SHOWN: usize = 10;
/// The check for words such as "must". Any persona is full of them, so without `--all` they are only counted.
const COMMANDS: &str = "AUD-02";

#[derive(Debug, Args)]
pub struct Audit {
    /// A folder, a .zip, a .tar.gz or an installed name
    pub package: String,
    /// Show every note: more than 10 of a check, and each command or prohibition
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Serialize)]
pub struct Audited {
    pub name: String,
    pub path: PathBuf,
    pub verdict: Concern,
    pub findings: Vec<AuditNote>,
    #[serde(skip)]
    all: bool,
}

pub fn audit(call: &Call, request: Audit) -> Result<Audited> {
    let (package, found) = open_nearest(call, &request.package)?;
    let findings = audit::audit(&package, &found.source)?;
    let verdict = findings.iter().map(AuditNote::concern).max().unwrap_or(Concern::Ordinary);
    Ok(Audited { name: package.name, path: package.path, verdict, findings, all: request.all })
}

impl Audited {
    /// The subject and the notes of each check that has some of this concern.
    fn checks_with(&self, concern: Concern) -> impl Iterator<Item = (&'static str, Vec<&AuditNote>)> {
        let checks = CHECKS.into_iter().map(move |(rule, subject)| {
            let notes = self.findings.iter().filter(|note| note.rule == rule && note.concern() == concern);
            (subject, notes.collect::<Vec<_>>())
        });
        checks.filter(|(_, notes)| !notes.is_empty())
    }

    fn verdict_line(&self) -> String {
        let reasons = self.checks_with(self.verdict).map(|(subject, notes)| format!("{subject} ({})", notes.len()));
        match self.verdict {
            Concern::Suspicious => {
                format!("Suspicious: have the user read these lines first: {}.", text::list(reasons))
            }
            Concern::Caution => format!("Caution: it is more than text. Look at: {}.", text::list(reasons)),
            Concern::Ordinary => "Ordinary: no pattern found more than text for a model to read.".to_owned(),
        }
    }

    fn note_lines(&self, notes: &[&AuditNote]) -> Vec<String> {
        let show_all = format!("{} --all", command("audit", &self.path));
        if notes[0].rule == COMMANDS && !self.all {
            return vec![format!(
                "  {COMMANDS} lines with a word such as \"must\": {}; to read them: {show_all}",
                notes.len()
            )];
        }
        let limit = if self.all { notes.len() } else { SHOWN };
        let mut lines = Vec::new();
        for AuditNote { rule, file, line, message } in notes.iter().take(limit) {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            lines.push(format!("  {rule} {file}{line}: {message}"));
        }
        if notes.len() > limit {
            lines.push(format!("  … and {} more: {show_all}", notes.len() - limit));
        }
        lines
    }
}

impl Outcome for Audited {
    fn text(&self) -> String {
        let count = format!("notes: {}", self.findings.len());
        let verdict = format!("verdict: {}", self.verdict);
        let receipt = receipt!("EXPERT_AUDIT", visible::line(&self.name), count, shown(&self.path), verdict);
        let mut lines = vec![receipt, self.verdict_line()];
        for concern in [Concern::Suspicious, Concern::Caution, Concern::Ordinary] {
            for (subject, notes) in self.checks_with(concern) {
                lines.push(format!("\n{concern}: {subject}"));
                lines.extend(self.note_lines(&notes));
            }
        }
        let clear = CHECKS.into_iter().filter(|(rule, _)| self.findings.iter().all(|note| note.rule != *rule));
        let clear: Vec<_> = clear.map(|(_, subject)| subject).collect();
        if !clear.is_empty() {
            lines.push(format!("\nnothing found: {}", clear.join("; ")));
        }
        lines.push(format!("the injected text in full: {}", command("prompt", &self.path)));
        lines
            .push("Patterns miss things, and honest packages have notes too. Trust is the user's decision.".to_owned());
        lines.join("\n")
    }
}

/// How many notes one check has.
#[derive(Debug, Serialize)]
pub struct NoteCount {
    pub rule: &'static str,
    pub subject: &'static str,
    pub count: usize,
}

pub fn note_counts(notes: &[AuditNote]) -> Vec<NoteCount> {
    let tally =
        |(rule, subject)| NoteCount { rule, subject, count: notes.iter().filter(|note| note.rule == rule).count() };
    CHECKS.into_iter().map(tally).filter(|tally| tally.count > 0).collect()
}

pub fn summary(note_counts: &[NoteCount]) -> String {
    text::list(note_counts.iter().map(|NoteCount { rule, subject, count }| format!("{rule} {subject} ({count})")))
}
