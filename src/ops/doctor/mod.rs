//! `agent-team doctor`: every finding at once, from the files alone. It trusts no cache.

mod conflicts;
mod copies;
mod credentials;
mod files;
mod records;
mod repository;
mod sharing;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::files::walk;
use self::repository::Examined;
use super::{derived, sites};
use crate::error::HOW_TO_GET_ACCESS;
use crate::model::lang::{CHECKS, DISPATCH};
use crate::model::words;
use crate::ops::prelude::*;
use crate::store::how_to_restore;

/// How many findings of one kind the text lists without `--all`.
const LISTED: usize = 20;

#[derive(Clone, Debug, Default, Args)]
pub struct Request {
    /// Repair what can be repaired without loss: records in conflict, files that git took back, inboxes, the roster,
    /// ignore rules, leftovers of a crash
    #[arg(long)]
    pub fix: bool,
    /// Remove stored keys and tokens from records, reports, safe copies, backups and caches, keeping no copy
    #[arg(long)]
    pub redact: bool,
    /// List every finding, not only the first 20 of each kind
    #[arg(long)]
    pub all: bool,
    /// On the user's word: keep the files that git took back as they are, and move their safe copies to the backups
    #[arg(long)]
    pub accept_files: bool,
    /// What the user said in agreeing to --accept-files
    #[arg(long, value_name = "TEXT", requires = "accept_files")]
    pub evidence: Option<String>,
}

words! {
    FindingKind {
        DamagedRecord = "damaged_record",
        ForbiddenRecord = "forbidden_record",
        Conflict = "conflict",
        DoubleClaim = "double_claim",
        Cycle = "cycle",
        DeadDependency = "dead_dependency",
        Unfinished = "unfinished_operation",
        Behind = "file_behind",
        ConflictCopy = "conflict_copy",
        ConflictMarkers = "conflict_markers",
        UnreadableLine = "unreadable_line",
        StrayFile = "stray_file",
        WrongDerived = "wrong_derived_file",
        MergedLog = "merged_log",
        Leftover = "leftover",
        DeletedRecord = "deleted_record",
        MissingDocument = "missing_document",
        StaleHandover = "stale_handover",
        ChangedReport = "changed_report",
        MissingArtifact = "missing_artifact",
        IgnoredArtifact = "ignored_artifact",
        IgnoredRecord = "ignored_record",
        OldIgnoreRules = "old_ignore_rules",
        TrackedDerived = "tracked_derived_file",
        TrackedRecord = "tracked_record",
        UndonePromotion = "undone_promotion",
        GitFailed = "git_failed",
        StoredCredential = "stored_credential",
        UnreadableChecks = "unreadable_checks",
        PublishedLayer = "published_layer",
    }
}

impl FindingKind {
    /// Damage breaks a rule of the records, or keeps one from being read. Everything else can be lived with.
    fn is_damage(self) -> bool {
        matches!(self, Self::DamagedRecord | Self::ForbiddenRecord | Self::Conflict | Self::DoubleClaim | Self::Cycle)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// Within the project.
    pub file: String,
    pub message: String,
    pub remedy: String,
    /// `damage` or `warning`.
    pub severity: &'static str,
}

struct FindingList(Vec<Finding>);

impl FindingList {
    /// `file` is within the layer.
    fn add(&mut self, kind: FindingKind, file: &str, message: impl Into<String>, remedy: impl Into<String>) {
        let severity = if kind.is_damage() { "damage" } else { "warning" };
        self.0.push(Finding { kind, file: in_project(file), message: message.into(), remedy: remedy.into(), severity });
    }

    /// Takes back a finding for which there is a better one.
    fn withdraw(&mut self, kind: FindingKind, file: &str) {
        let file = in_project(file);
        self.0.retain(|finding| finding.kind != kind || finding.file != file);
    }

    fn add_unreadable(&mut self, file: &str, error: Error) {
        let remedy = error.hint.map_or_else(|| how_to_restore(file), |hint| hint.to_string());
        let kind = if remedy == HOW_TO_GET_ACCESS { FindingKind::ForbiddenRecord } else { FindingKind::DamagedRecord };
        self.add(kind, file, error.message, remedy);
    }
}

const FIX: &str = "agent-team doctor --fix";

#[derive(Debug, Default, Serialize)]
pub struct DoctorReport {
    /// Whether nothing is damaged.
    pub healthy: bool,
    pub task_count: usize,
    pub findings: Vec<Finding>,
    pub fixed: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<copies::Accepted>,
    #[serde(skip)]
    all: bool,
}

pub fn doctor(call: &Call, request: Request) -> Result<DoctorReport> {
    let mut accepted = None;
    if request.accept_files {
        accepted = Some(copies::accept(call, request.evidence.as_deref())?);
    }
    if request.fix {
        conflicts::repair_version(call)?;
    }
    let mut layer = match call.layer() {
        // The files that were accepted may be no layer at all, or an older one.
        Err(error) if accepted.is_some() => {
            call.warn("NO_LAYER", error);
            return Ok(DoctorReport { healthy: true, accepted, ..DoctorReport::default() });
        }
        opened => opened?,
    };
    derived::make_missing(call);
    let mut report = DoctorReport { accepted, all: request.all, ..DoctorReport::default() };
    report.examine(&layer, FIX)?;
    if request.redact {
        credentials::remove(call, &layer)?;
        report.examine(&layer, credentials::REDACT)?;
        if !report.fixed.is_empty() {
            let advice = "have the user revoke them, and commit these files";
            call.warn(
                "CREDENTIALS_IN_HISTORY",
                format_args!("git's history, stashes and clones may still hold them | {advice}"),
            );
        }
    }
    // Conflicts come first: the other repairs need records that can be read.
    if request.fix && report.fixable().any(|it| matches!(it.kind, FindingKind::Conflict | FindingKind::ConflictCopy)) {
        conflicts::repair(call, &mut layer, &report.findings)?;
        report.examine(&layer, FIX)?;
    }
    if request.fix && report.fixable().next().is_some() {
        layer = copies::restore(call, layer)?;
        repair(call, &layer, &report.findings)?;
        report.examine(&layer, FIX)?;
    }
    Ok(report)
}

impl DoctorReport {
    /// Examines the layer anew. Earlier findings that had this remedy and are gone now count as fixed.
    fn examine(&mut self, layer: &Layer, remedy: &str) -> Result<()> {
        let before = std::mem::take(&mut self.findings);
        (self.task_count, self.findings) = examine(layer)?;
        self.fixed
            .extend(before.into_iter().filter(|it| it.remedy == remedy && self.findings.binary_search(it).is_err()));
        self.healthy = !self.findings.iter().any(|finding| finding.kind.is_damage());
        Ok(())
    }

    fn fixable(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.remedy == FIX)
    }
}

fn examine(layer: &Layer) -> Result<(usize, Vec<Finding>)> {
    let mut findings = FindingList(Vec::new());
    if let Some(fault) = crate::store::checks::load(layer).fault {
        findings.add(
            FindingKind::UnreadableChecks,
            CHECKS,
            fault,
            "correct that file; until then no task can be queued",
        );
    }
    let mut unreadable = |file: &str, error: Error| findings.add_unreadable(file, error);
    let team = layer.team().map_err(|error| unreadable(layer.names().sessions, error)).ok();
    let _ = layer.dispatch().map_err(|error| unreadable(DISPATCH, error));
    let (tasks, artifacts) = records::examine(layer, team.as_ref(), &mut findings)?;
    let present: BTreeSet<_> = files::walk(layer).collect();
    files::leftovers_and_strays(layer, &present, &mut findings);
    if let Some(team) = &team {
        files::derived(layer, team, &tasks, &mut findings);
        repository::examine(
            &Examined { layer, team, tasks: &tasks, present: &present, artifacts: &artifacts },
            &mut findings,
        );
        files::documents(layer, team, &tasks, &mut findings);
        files::logs(layer, team, &mut findings);
    }
    files::mistakes(layer, &mut findings);
    conflicts::examine(layer, &present, &mut findings);
    for site in sites::publishing(layer.root()) {
        findings.add(FindingKind::PublishedLayer, "", site.risk(), site.remedy());
    }
    credentials::examine(layer, &mut findings);
    copies::examine(layer, &mut findings);
    sharing::restore_from_branch(layer, &mut findings);
    findings.0.sort();
    Ok((tasks.known().len(), findings.0))
}

fn repair(call: &Call, layer: &Layer, findings: &[Finding]) -> Result<()> {
    let mut change = Change::begin_at(call, layer.clone(), Check::AllTasks)?;
    files::repair(&mut change)?;
    if findings.iter().any(|finding| finding.kind == FindingKind::OldIgnoreRules && finding.remedy == FIX) {
        repository::renew_ignore_rules(&change)?;
    }
    derived::rebuild(change)
}

impl Outcome for DoctorReport {
    fn text(&self) -> String {
        let damaged = self.findings.iter().filter(|finding| finding.kind.is_damage()).count();
        let token = if self.healthy { "DOCTOR_OK" } else { "DOCTOR_DAMAGE" };
        let tasks = self.task_count;
        let warnings = self.findings.len() - damaged;
        let fixed = self.fixed.len();
        let mut lines =
            vec![format!("{token} | tasks={tasks} | damage={damaged} | warnings={warnings} | fixed={fixed}")];
        lines.extend(self.accepted.iter().map(copies::Accepted::line));
        lines.extend(self.fixed.iter().map(|finding| receipt!("fixed", finding.kind, finding.file)));
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        self.findings.iter().for_each(|finding| by_kind.entry(finding.kind).or_default().push(finding));
        for (kind, findings) in by_kind {
            let listed = if self.all { findings.len() } else { findings.len().min(LISTED) };
            lines.extend(findings[..listed].iter().map(|Finding { severity, file, message, remedy, .. }| {
                format!("{} | remedy: {}", receipt!(severity, kind, file, message), text::one_line(remedy))
            }));
            if listed < findings.len() {
                lines.push(format!(
                    "LIST_CUT | {kind} | shown={listed} | total={} | agent-team doctor --all",
                    findings.len()
                ));
            }
        }
        lines.join("\n")
    }

    fn exit_code(&self) -> u8 {
        u8::from(!self.healthy)
    }
}
