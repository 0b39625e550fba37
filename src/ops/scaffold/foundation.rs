//! The document that says what a project is for. This checks that it can be read, never what it says.

use std::path::Path;

use crate::model::foundation::SPEC;
use crate::model::paths;
use crate::ops::prelude::*;
use crate::views::documents::{Foundation, OVERVIEW};

const FILE_LIMIT: u64 = 256 << 10;
const ANSWER_LIMIT: usize = 2000;
const HEADING: &str = "The foundation";

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct FoundationFlags {
    /// The agreed description of the project's goal, deliverable and acceptance, normally docs/spec.md
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub foundation_file: Option<String>,
    /// The user agrees to a foundation other than docs/spec.md
    #[arg(long, help_heading = HEADING)]
    pub allow_without_foundation: bool,
    /// Write docs/overview.md from the six answers below
    #[arg(long, help_heading = HEADING)]
    pub create_minimal_foundation: bool,
    /// What the project is to achieve
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_goal: Option<String>,
    /// What is handed over in the end
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_deliverable: Option<String>,
    /// Who it is for
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_audience: Option<String>,
    /// How the user will judge it
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_acceptance: Option<String>,
    /// What there is to work with
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_resources: Option<String>,
    /// What could go wrong, and how that is checked
    #[arg(long, value_name = "TEXT", help_heading = HEADING)]
    pub foundation_risks: Option<String>,
}

pub enum FoundationSource {
    /// An existing file, by its path in the project.
    File(String),
    Minimal(Foundation),
}

impl FoundationSource {
    pub fn path(&self) -> &str {
        match self {
            Self::File(path) => path,
            Self::Minimal(_) => OVERVIEW,
        }
    }
}

impl FoundationFlags {
    pub(super) fn check(&self, root: &Path) -> Result<FoundationSource> {
        let source = match (&self.foundation_file, self.create_minimal_foundation) {
            (Some(_), true) => {
                Err(Error::invalid("--foundation-file and --create-minimal-foundation exclude each other"))
            }
            (_, false) if self.answers().iter().any(|(_, answer)| answer.is_some()) => {
                Err(Error::invalid("the six --foundation-… answers go with --create-minimal-foundation"))
            }
            (Some(file), false) => read_foundation(root, file).map(|(path, _)| FoundationSource::File(path)),
            (None, true) => self.minimal().map(FoundationSource::Minimal),
            (None, false) => Err(no_foundation(root)),
        }?;
        if source.path() == SPEC || self.allow_without_foundation {
            return Ok(source);
        }
        Err(Error::invalid(format!("a foundation other than {SPEC} needs --allow-without-foundation"))
            .hint(format!("ask the user whether {} is enough to start from; if so, add that flag", source.path())))
    }

    fn answers(&self) -> [(&'static str, Option<&str>); 6] {
        [
            ("--foundation-goal", self.foundation_goal.as_deref()),
            ("--foundation-deliverable", self.foundation_deliverable.as_deref()),
            ("--foundation-audience", self.foundation_audience.as_deref()),
            ("--foundation-acceptance", self.foundation_acceptance.as_deref()),
            ("--foundation-resources", self.foundation_resources.as_deref()),
            ("--foundation-risks", self.foundation_risks.as_deref()),
        ]
    }

    fn minimal(&self) -> Result<Foundation> {
        let mut faults = Faults::default();
        let [goal, deliverable, audience, acceptance, resources, risks] =
            self.answers().map(|(flag, answer)| faults.take(check_answer(flag, answer)));
        faults.finish().map_err(|error| error.hint("ask the user for what is missing; do not invent it"))?;
        Ok(Foundation { goal, deliverable, audience, acceptance, resources, risks })
    }
}

/// The answer as Markdown that can start no section or comment of its own.
fn check_answer(flag: &str, answer: Option<&str>) -> Result<String> {
    let answer = answer.ok_or_else(|| Error::invalid(format!("{flag} is missing")))?;
    let answer = text::long(flag, answer)?;
    let length = answer.chars().count();
    if length > ANSWER_LIMIT {
        return Err(Error::invalid(format!("{flag} has {length} characters; the limit is {ANSWER_LIMIT}")));
    }
    Ok(text::markdown_lines(&answer))
}

/// A foundation's path within the project, and its text.
pub fn read_foundation(root: &Path, given: &str) -> Result<(String, String)> {
    read_file(root, given).map_err(|error| error.at_flag("--foundation-file"))
}

fn read_file(root: &Path, given: &str) -> Result<(String, String)> {
    let path = paths::relative(&text::line("the path", given, paths::LIMIT)?)?;
    let folded = path.to_lowercase();
    let fault = if !folded.ends_with(".md") {
        "is not a .md file"
    } else if folded.split('/').any(|part| part == "collaboration") {
        "lies in a collaboration folder, and so does not describe the project"
    } else {
        match disk::read_text(&disk::real_path(root, &path)?, FILE_LIMIT)? {
            None => "does not exist",
            Some(content) if content.trim().is_empty() => "is blank",
            Some(content) => return Ok((path, content)),
        }
    };
    Err(Error::invalid(format!("{path} {fault}")))
}

fn no_foundation(root: &Path) -> Error {
    let error = Error::invalid("a team needs a foundation: --foundation-file or --create-minimal-foundation");
    if root.join(SPEC).is_file() {
        error.hint(format!(
            "read {SPEC}; if it gives the goal, deliverable and acceptance, add --foundation-file {SPEC}"
        ))
    } else {
        error
            .hint(format!("write {SPEC} with the user, or see --create-minimal-foundation in "))
            .and_command("scaffold --help")
    }
}
