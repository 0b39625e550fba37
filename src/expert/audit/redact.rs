//! Taking the credentials out of files that are about to be copied into a project, and so into its repository.

use std::collections::BTreeSet;
use std::ops::Range;

use super::credentials::{self, is_configuration, readable};
use crate::error::Result;
use crate::expert::files::{File, FileSet};
use crate::expert::manifest::PLACES;
use crate::expert::path::is_key_file;
use crate::expert::visible;
use crate::model::credentials::{REDACTED, is_private_key, private_keys, replace};
use crate::model::text;

/// What [`redact`] took out.
#[derive(Debug, Default)]
pub struct Redactions {
    /// Files that are left out.
    pub withheld: BTreeSet<String>,
    /// `file:line` of each line in which a value was replaced.
    pub masked: Vec<String>,
}

impl Redactions {
    /// What to tell the user, if anything was taken out.
    pub fn report(&self) -> Option<String> {
        let masked = format!("{REDACTED} stands for a value at");
        let lists = [("left out", text::list(&self.withheld)), (&masked, text::list(&self.masked))];
        let lists = lists.iter().filter(|(_, list)| !list.is_empty());
        let parts: Vec<_> = lists.map(|(label, list)| format!("{label}: {}", text::cut(list, 600))).collect();
        let advice = "a skill that needs one must read it from an environment variable";
        (!parts.is_empty())
            .then(|| visible::line(&format!("credentials are not copied | {} | {advice}", parts.join(" | "))))
    }
}

/// The files and lines at which `files` ship what looks like a real credential.
pub fn shipped_secrets(files: &FileSet) -> Result<Vec<(String, usize)>> {
    let mut places = Vec::new();
    for (path, file) in &files.0 {
        let bytes = file.bytes()?;
        for (line, number) in readable(path, &bytes).unwrap_or_default().lines().zip(1_usize..) {
            if !credentials::shipped(path, line).is_empty() || is_private_key(line) {
                places.push((path.clone(), number));
            }
        }
    }
    Ok(places)
}

/// Leaves out each key file, and each configuration that holds a credential, since its other values may be secret too.
/// In other files it replaces the credentials, including any that appear in a configuration in `context`.
pub fn redact(files: &mut FileSet, context: &FileSet) -> Result<Redactions> {
    let mut known = BTreeSet::new();
    let beside = context.0.iter().filter(|(path, _)| is_configuration(path) && !files.has(path));
    for (path, file) in files.0.iter().chain(beside) {
        let text = readable(path, &file.bytes()?).unwrap_or_default();
        let values = text.lines().flat_map(|line| credentials::shipped(path, line)).map(|(_, value)| value);
        // A password that is a short, ordinary word stays in other files, where it is probably just that word.
        let is_distinct =
            |value: &&str| value.len() >= 12 || (value.len() >= 8 && credentials::has_letters_and_digits(value));
        known.extend(values.filter(is_distinct).map(str::to_owned));
    }
    let mut redactions = Redactions::default();
    for (path, file) in std::mem::take(&mut files.0) {
        let bytes = file.bytes()?;
        let (text, lines) = mask(&path, &readable(&path, &bytes).unwrap_or_default(), &known);
        let can_mask = || (!is_configuration(&path) || PLACES.contains(&&*path)) && str::from_utf8(&bytes).is_ok();
        if is_key_file(&path) || (!lines.is_empty() && !can_mask()) {
            redactions.withheld.insert(path);
        } else if lines.is_empty() {
            files.0.insert(path, file.clone());
        } else {
            redactions.masked.extend(lines.iter().map(|number| format!("{path}:{number}")));
            files.0.insert(path, File::new(text, file.executable));
        }
    }
    Ok(redactions)
}

/// The text without its credentials, and the numbers of the lines that held one.
fn mask(path: &str, text: &str, known: &BTreeSet<String>) -> (String, Vec<usize>) {
    let (text, mut numbers) = without_private_keys(text);
    let present: Vec<_> = known.iter().map(String::as_str).filter(|value| text.contains(value)).collect();
    let mut masked = String::new();
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let shipped = credentials::shipped(path, line).into_iter().map(|(_, value)| value);
        let mut values: Vec<_> = shipped.chain(present.iter().copied()).filter(|value| line.contains(value)).collect();
        // The longest first, so that no part of a value is left over.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        numbers.extend((!values.is_empty()).then_some(number));
        masked.push_str(&values.iter().fold(line.to_owned(), |line, value| line.replace(value, REDACTED)));
    }
    numbers.sort_unstable();
    numbers.dedup();
    (masked, numbers)
}

/// The text with the body of each private key replaced, line for line, and the lines on which those start.
fn without_private_keys(text: &str) -> (String, Vec<usize>) {
    let keys = private_keys(text);
    let header_line = |body: &Vec<Range<usize>>| {
        let lines = text[..body[0].start].lines().zip(1..);
        lines.filter(|(line, _)| is_private_key(line)).last().map(|(_, number)| number)
    };
    let numbers = keys.iter().filter_map(header_line).collect();
    (replace(text, keys.concat()).into_owned(), numbers)
}
