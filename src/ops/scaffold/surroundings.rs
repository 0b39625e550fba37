//! What the project's own tools would do to a layer: keep it out of git, or publish it.

use std::path::Path;

use crate::git::Repo;
use crate::ops::prelude::*;
use crate::ops::{doctor, sites, unshared};

pub(super) fn warn(call: &Call, root: &Path) {
    for site in sites::publishing(root) {
        call.warn("LAYER_PUBLISHED", format_args!("{} | {}", site.risk(), site.remedy()));
    }
    // The layer is made, whatever git says. If git fails, `doctor` tells why.
    for hidden in hidden_from_git(root).unwrap_or_default() {
        let file = in_project(&hidden.file);
        call.warn("RECORDS_IGNORED", format_args!("{file} | {} | {}", hidden.message, hidden.remedy));
    }
}

fn hidden_from_git(root: &Path) -> Result<Vec<unshared::Hidden>> {
    let Some(repo) = Repo::find(root)? else { return Ok(Vec::new()) };
    if let Some(whole) = unshared::ignored_layer(&repo)? {
        return Ok(vec![whole]);
    }
    let layer = Layer::open(root)?;
    let team = layer.team()?;
    let tracked = repo.tracked_in_layer()?;
    unshared::ignored_files(&repo, &layer, &team, &doctor::walk(&layer).collect(), &tracked)
}
