//! The rules that a package must keep to be published. Those that keep it from loading are checked on loading.

mod agents;
mod listing;
mod manifest;
mod team;

use super::Package;
use super::finding::{Findings, PackageFinding, RULES, Severity};
use super::manifest::{ExpertType, GAP, PLACES};

/// Every finding, the most severe first and then in the order of the rules.
pub fn check(package: &Package) -> Vec<PackageFinding> {
    let mut findings = Findings::default();
    layout(package, &mut findings);
    manifest::check(package, &mut findings);
    listing::check(package, &mut findings);
    agents::check(package, &mut findings);
    if package.kind == ExpertType::Team {
        team::check(package, &mut findings);
    }
    findings.0.sort_by_key(|finding| (finding.severity, RULES.iter().position(|(id, ..)| *id == finding.rule)));
    findings.0
}

pub fn is_valid(findings: &[PackageFinding]) -> bool {
    findings.iter().all(|finding| finding.severity == Severity::Warn)
}

/// `file:line` of every marked gap, including those that the rules let pass.
pub fn gaps(package: &Package) -> Vec<String> {
    let read = |file: &'static str| Some((file, package.files.get(file)?.text().ok()?.text));
    let others: Vec<_> = [package.manifest.file, "README.md"].into_iter().filter_map(read).collect();
    let agents = package.agents.values().map(|agent| (agent.file.as_str(), agent.whole()));
    let mut gaps = Vec::new();
    for (file, text) in others.iter().map(|(file, text)| (*file, text.as_str())).chain(agents) {
        let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(GAP));
        gaps.extend(lines.map(|(_, number): (_, usize)| format!("{}:{number}", super::visible::line(file))));
    }
    gaps
}

fn layout(package: &Package, findings: &mut Findings) {
    let Package { files, manifest, .. } = package;
    findings.require(manifest.file == PLACES[0], "PKG-02", manifest.file, "the manifest is only in .workbuddy-plugin/");
    for folder in ["hooks", "commands"].into_iter().filter(|folder| files.has_folder(folder)) {
        findings.add("PKG-04", &format!("{folder}/"), format!("the package has {folder}"));
    }
    findings.require(!files.has(".lsp.json"), "PKG-04", ".lsp.json", "the package has a language server");
    for top in [".codebuddy-plugin", ".workbuddy-plugin"] {
        let misplaced = ["agents", "skills", "bin", "avatars"].map(|name| format!("{top}/{name}"));
        for folder in misplaced.iter().filter(|folder| files.has_folder(folder)) {
            findings.add("PKG-05", &format!("{folder}/"), "the folder is inside the manifest's folder");
        }
    }
    findings.require(files.has("README.md"), "PKG-06", "README.md", "there is no README");

    let unfilled = manifest.json.as_object().into_iter().flatten().filter(|(_, value)| value.to_string().contains(GAP));
    let keys = crate::model::text::list(unfilled.map(|(key, _)| key));
    findings.require(keys.is_empty(), "PKG-07", manifest.file, format_args!("there are gaps in {keys}"));
    let entry = &package.agents[&package.entry];
    let gaps = entry.whole().matches(GAP).count();
    findings.require(gaps <= 2, "PKG-07", &entry.file, format_args!("there are {gaps} gaps"));

    let settings = super::package::SETTINGS;
    let in_settings = files.get(settings).is_some_and(|file| file.text().is_ok_and(|text| text.had_bom));
    let agents = package.agents.values().map(|agent| (agent.file.as_str(), agent.had_bom));
    for (file, had_bom) in [(manifest.file, manifest.had_bom), (settings, in_settings)].into_iter().chain(agents) {
        findings.require(!had_bom, "PKG-08", file, "the file starts with a byte-order mark");
    }
}
