//! `expert validate` and `expert audit`.

use std::path::PathBuf;

use super::{command, open_nearest, shown};
use crate::expert::audit::{self, AuditNote, CHECKS};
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
const SHOWN: usize = 25;

#[derive(Debug, Args)]
pub struct Audit {
    /// A folder, a .zip, a .tar.gz or an installed name
    pub package: String,
    /// Show every note, not only the first 25 of each check
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Serialize)]
pub struct Audited {
    pub name: String,
    pub path: PathBuf,
    pub findings: Vec<AuditNote>,
    #[serde(skip)]
    all: bool,
}

pub fn audit(call: &Call, request: Audit) -> Result<Audited> {
    let (package, found) = open_nearest(call, &request.package)?;
    let findings = audit::audit(&package, &found.source)?;
    Ok(Audited { name: package.name, path: package.path, findings, all: request.all })
}

impl Outcome for Audited {
    fn text(&self) -> String {
        let count = format!("notes: {}", self.findings.len());
        let mut lines = vec![receipt!("EXPERT_AUDIT", visible::line(&self.name), count, shown(&self.path))];
        let mut clear = Vec::new();
        for (rule, group, subject) in CHECKS {
            let notes: Vec<_> = self.findings.iter().filter(|note| note.rule == rule).collect();
            if notes.is_empty() {
                clear.push(subject);
                continue;
            }
            lines.push(format!("\n{group}: {subject}"));
            let limit = if self.all { notes.len() } else { SHOWN };
            for AuditNote { file, line, message, .. } in notes.iter().take(limit) {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                lines.push(format!("  {rule} {file}{line}: {message}"));
            }
            if notes.len() > limit {
                lines.push(format!("  … and {} more: {} --all", notes.len() - limit, command("audit", &self.path)));
            }
        }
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
        |(rule, _, subject)| NoteCount { rule, subject, count: notes.iter().filter(|note| note.rule == rule).count() };
    CHECKS.into_iter().map(tally).filter(|tally| tally.count > 0).collect()
}

pub fn summary(note_counts: &[NoteCount]) -> String {
    text::list(note_counts.iter().map(|NoteCount { rule, subject, count }| format!("{rule} {subject} ({count})")))
}
