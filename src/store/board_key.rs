//! The secret in the board's address. It lasts across restarts, in the user's private folder for the project.

use std::path::Path;

use super::{disk, home};
use crate::error::{Code, Error, Result};
use crate::random;

const FILE: &str = "board-key";

pub fn read_or_make(project: &Path) -> Result<String> {
    let file = home::make_project_folder(project)?.join(FILE);
    if file.symlink_metadata().is_err() {
        // Of two boards that start at once, one writes the key and both read it.
        let created = disk::create(&file, random::secret() + "\n").and_then(|()| disk::set_mode(&file, Some(0o600)));
        if !file.exists() {
            created?;
        }
    }
    let key = disk::read_text(&file, 1024)?.unwrap_or_default().trim().to_owned();
    if key.len() < random::SECRET_DIGITS || !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = format!("{} does not hold a key", file.display());
        return Err(Error::new(Code::Damaged, message).hint_command("board --new-key"));
    }
    Ok(key)
}

pub fn replace(project: &Path) -> Result<String> {
    let key = random::secret();
    home::write_private(project, FILE, &format!("{key}\n")).map(|_| key)
}
