//! `expert`: writing, checking and keeping expert packages, and having departments work as them.

pub mod assign;
pub mod author;
pub mod browse;
pub mod check;
pub mod export;
pub mod install;
pub mod pinned;
pub mod prompt;
pub mod staff;

use std::path::Path;

use crate::error::PROGRAM;
use crate::expert::audit::Redactions;
use crate::expert::library::{self, Located};
use crate::expert::{Package, visible};
use crate::ops::prelude::*;

/// Opens a package. One in the working directory comes before an installed one of the same name.
fn open_nearest(call: &Call, given: &str) -> Result<(Package, Located)> {
    let found = library::locate_nearest(&call.start, given)?;
    Ok((Package::open(&found.path)?, found))
}

fn report_redactions(call: &Call, redactions: &Redactions) {
    if let Some(report) = redactions.report() {
        call.warn("EXPERT_SECRET_WITHHELD", report);
    }
}

fn shown(path: &Path) -> String {
    visible::line(&path.to_string_lossy())
}

/// The arguments `expert VERB PATH`, quoted for a shell.
fn arguments(verb: &str, path: &Path) -> String {
    format!("expert {verb} {}", text::shell_word(&shown(path)))
}

/// The whole command, for a receipt.
fn command(verb: &str, path: &Path) -> String {
    format!("{PROGRAM} {}", arguments(verb, path))
}
