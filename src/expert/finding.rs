//! The rules of the package format, each with its severity and remedy, and the findings that a package breaks one.

use serde::Serialize;

use super::visible;
use crate::error::{Code, Error, Faults, PROGRAM};
use crate::model::words;

words! {
    Severity {
        /// The package does not load.
        Fatal = "fatal",
        /// It loads, but cannot be published.
        Error = "error",
        Warn = "warn",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PackageFinding {
    pub rule: &'static str,
    pub severity: Severity,
    pub file: String,
    pub message: String,
    pub remedy: &'static str,
}

impl PackageFinding {
    pub fn new(rule: &'static str, file: &str, message: impl AsRef<str>) -> Self {
        let (_, severity, remedy) = RULES.into_iter().find(|(id, ..)| *id == rule).expect("a rule of the table");
        Self { rule, severity, file: visible::line(file), message: visible::line(message.as_ref()), remedy }
    }
}

/// The package's files cannot be read at all.
pub fn unreadable(file: &str, cause: impl ToString) -> PackageFinding {
    let remedy = "give a readable folder, .zip or .tar.gz that is within the limits";
    PackageFinding { remedy, ..PackageFinding::new("PKG-01", file, cause.to_string()) }
}

pub fn outside(file: &str, what: impl std::fmt::Display) -> PackageFinding {
    PackageFinding::new("PKG-03", file, format!("{what} leads outside the package"))
}

impl From<PackageFinding> for Error {
    fn from(finding: PackageFinding) -> Self {
        let code = if finding.rule == "PKG-03" { Code::UnsafePath } else { Code::Invalid };
        let error = Self::new(code, format!("{} {}: {}", finding.rule, finding.file, finding.message));
        // A remedy is one sentence, for `expert validate` to print. A hint keeps our command apart from its words.
        match finding.remedy.split_once(PROGRAM) {
            Some((words, arguments)) => error.hint(words).and_command(arguments.trim_start()),
            None => error.hint(finding.remedy),
        }
    }
}

#[derive(Debug, Default)]
pub struct Findings(pub Vec<PackageFinding>);

impl Findings {
    pub fn add(&mut self, rule: &'static str, file: &str, message: impl AsRef<str>) {
        self.0.push(PackageFinding::new(rule, file, message));
    }

    /// Adds a finding unless `holds`.
    pub fn require(&mut self, holds: bool, rule: &'static str, file: &str, message: impl std::fmt::Display) {
        if !holds {
            self.add(rule, file, message.to_string());
        }
    }
}

impl From<PackageFinding> for Findings {
    fn from(finding: PackageFinding) -> Self {
        Self(vec![finding])
    }
}

impl From<Findings> for Error {
    fn from(findings: Findings) -> Self {
        let mut faults = Faults::default();
        findings.0.into_iter().for_each(|finding| faults.add(finding.into()));
        faults.finish().expect_err("a package that does not load has a finding")
    }
}

pub const RULES: [(&str, Severity, &str); 55] = {
    use Severity::{Error, Fatal, Warn};
    [
        ("PKG-01", Fatal, "save one JSON object, in UTF-8, as .codebuddy-plugin/plugin.json"),
        ("PKG-02", Warn, "move the manifest to .codebuddy-plugin/"),
        ("PKG-03", Fatal, "put the file itself in the package and name it by a relative path"),
        ("PKG-04", Error, "remove it: an expert has no hooks, commands or language servers"),
        ("PKG-05", Error, "move the folder to the top of the package"),
        ("PKG-06", Warn, "add a README.md that says what the expert is for"),
        ("PKG-07", Error, "replace each [TODO …] with real text"),
        ("PKG-08", Warn, "save the file as UTF-8 without a byte-order mark"),
        ("MAN-01", Fatal, "set name to a word such as changelog-editor"),
        ("MAN-02", Error, "use two or more of a-z, 0-9 and -, with no - at either end"),
        ("MAN-03", Error, "add it to the manifest"),
        ("MAN-04", Warn, "use three numbers, such as 1.0.0"),
        ("MAN-05", Warn, "give the field that type, or leave it out"),
        ("MAN-06", Fatal, "set expertType to agent or team; agent-team expert new --from makes an expert of a plugin"),
        ("MAN-07", Error, "set agentName to the entry agent's file name without .md"),
        ("MAN-08", Fatal, "add the file, or set agentName to an agent that the package has"),
        ("MAN-09", Error, "rename the agent and its file to <team>-team-lead"),
        ("MAN-10", Error, "add the file, or take the path out of agents"),
        ("MAN-11", Error, "add the SKILL.md, or take the path out of skills"),
        ("MAN-12", Error, "set plugin to the value of name"),
        ("MAN-13", Warn, "add plugin, with the value of name"),
        ("DSP-01", Error, "give the field as {\"en\": …, \"zh\": …}"),
        ("DSP-02", Warn, "write 40 to 50 characters, punctuation included"),
        ("DSP-03", Error, "list exactly 3 tags"),
        ("DSP-04", Error, "list exactly 3 quick prompts"),
        ("DSP-05", Warn, "give the entry as {\"en\": …, \"zh\": …}"),
        ("DSP-06", Warn, "make the first quick prompt the opening prompt"),
        ("DSP-07", Error, "use a category that agent-team expert new --help lists"),
        ("DSP-08", Warn, "add it, so that the marketplace can list the expert"),
        ("DSP-09", Error, "give a team's profession.zh the value of displayName.zh"),
        ("DSP-10", Warn, "give a team's profession.en the value of displayName.en"),
        ("TEAM-01", Error, "add teamInfo with leadAgent and a list of memberAgents"),
        ("TEAM-02", Error, "take the lead out of memberAgents"),
        ("TEAM-03", Error, "list everyone under members, the lead with \"role\": \"lead\""),
        ("TEAM-04", Error, "save {\"agent\": \"<the lead's id>\"} as settings.json"),
        ("TEAM-05", Error, "use the lead's id in all three places"),
        ("TEAM-06", Error, "add the agent's file, or take the id out of memberAgents"),
        ("TEAM-07", Warn, "list the lead and each member once under members, with their role"),
        ("TEAM-08", Warn, "give each member an id, a name and a profession in en and zh, an avatar and a role"),
        ("TEAM-09", Warn, "in a new package, name the lead <team>-team-lead"),
        ("TEAM-10", Warn, "use a person's name as the name and the job as the profession"),
        ("TEAM-11", Warn, "choose a name that reads as a real person's"),
        ("TEAM-12", Warn, "name the lead's trade, such as Kitchen Director"),
        ("TEAM-13", Warn, "tell the member to report to the lead with SendMessage"),
        ("TEAM-14", Warn, "have the lead call TeamCreate and address each member by Agent ID"),
        ("AGT-01", Error, "start the file with name and description between two --- lines"),
        ("AGT-02", Error, "set name to the file's name without .md"),
        ("AGT-03", Error, "remove the key: the host assigns tools"),
        ("AGT-04", Warn, "add the keys to the front matter"),
        ("AGT-05", Warn, "quote any value that holds a colon and a space, and use each key once"),
        ("AGT-06", Warn, "use a whole number above 0"),
        ("AVA-01", Warn, "add the image; agent-team expert avatars gives a prompt for it"),
        ("AVA-02", Warn, "save the image as PNG"),
        ("AVA-03", Warn, "resize the image to 512x512"),
        ("AVA-04", Warn, "compress the image to 500 KB or less"),
    ]
};
