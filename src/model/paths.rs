//! Paths and addresses as text. Whether a path exists is the store's business.

use super::lang::LAYER;
use super::text;
use crate::error::{Error, Result};

/// The folder of temporary workspaces and whatever else the tool keeps outside the layer.
pub const PRIVATE: &str = ".agent-team";
pub const LIMIT: usize = 500;

/// Whether `name` can be one file or folder name on every platform.
pub fn is_file_name(name: &str) -> bool {
    !name.is_empty()
        && name.len() <= 200
        && !name.starts_with(['.', ' '])
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c))
}

/// Whether Windows takes this name for a device, as it does `aux` and `con.md`. Git cannot check such a file out there.
pub fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&stem.as_str())
        || port.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number))
}

/// Whether every system takes this path for the same file below its folder. On Windows, `x/C:/y` leads to a drive.
pub fn is_portable(path: &str) -> bool {
    path.split('/').all(|part| {
        !part.ends_with(['.', ' '])
            && !part.contains(|c: char| c.is_control() || r#":*?"<>|"#.contains(c))
            && !is_device_name(part)
    })
}

/// Whether a file of this name usually holds secrets.
pub fn is_key_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_sample = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    let known = [".netrc", ".npmrc", ".pypirc", "id_rsa", "id_ed25519", "credentials", "credentials.json"];
    let by_ending = [".env", ".pem", ".key", ".p12", ".pfx"].iter().any(|ending| name.ends_with(ending));
    !is_sample && (by_ending || name.starts_with(".env.") || known.contains(&&*name))
}

/// The lead's summary of the project for the user.
pub const PROGRESS: &str = "docs/progress.md";
/// The team's account of its own work. A change to it voids no test.
pub const TEAMS_RECORDS: [&str; 2] = [LAYER, PROGRESS];

/// A relative path with `/` between its components and no empty, `.` or `..` among them.
pub fn relative(path: &str) -> Result<String> {
    let path = path.replace('\\', "/");
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let drive =
        parts.first().is_some_and(|first| matches!(first.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic()));
    let fault = if path.starts_with('/') || drive {
        "must be relative to the project"
    } else if parts.contains(&"..") {
        "must not hold \"..\""
    } else if parts.is_empty() {
        "must name something within the project, not all of it"
    } else {
        return Ok(parts.join("/"));
    };
    Err(Error::invalid(format!("{path:?} {fault}")))
}

/// A file or folder that a task may change. It need not exist.
pub fn write_path(given: &str) -> Result<String> {
    let path = relative(&text::line("--write-path", given, LIMIT)?).map_err(|error| error.at_flag("--write-path"))?;
    let fault = match [".git", PRIVATE, LAYER].into_iter().find(|reserved| within(&path, reserved)) {
        Some(reserved) => format!("lies in {reserved}, which is reserved"),
        // Brackets are left alone: web frameworks name real folders `[id]`.
        None if path.contains(['*', '?', '\t']) => "looks like a pattern; name a file or a folder".to_owned(),
        None => return Ok(path),
    };
    Err(Error::invalid(format!("--write-path {path:?} {fault}")))
}

/// Whether `path` is `folder` or lies below it, by whole components.
pub fn within_exactly(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// As [`within_exactly`] in any letter case, because `Src/` is `src/` on macOS and Windows.
pub fn within(path: &str, folder: &str) -> bool {
    within_exactly(&path.to_lowercase(), &folder.to_lowercase())
}

pub fn overlap(a: &str, b: &str) -> bool {
    within(a, b) || within(b, a)
}

/// An `http` or `https` address without credentials. It is stored as given and never fetched.
pub fn web_address(flag: &str, given: &str) -> Result<String> {
    let address = text::line(flag, given, 1000)?;
    let rest = address.split_once("://").filter(|(scheme, _)| matches!(&*scheme.to_lowercase(), "http" | "https"));
    let fault = match rest.and_then(|(_, rest)| rest.split(['/', '?', '#']).next()) {
        // The address is not repeated: it may hold a secret.
        Some(authority) if authority.contains('@') => "must not hold a user name or password",
        Some(authority) if !authority.is_empty() && !authority.contains(char::is_whitespace) => return Ok(address),
        _ => "must be an http or https address with a host",
    };
    Err(Error::flag(flag, fault))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_paths_are_normalized_and_reserved_ones_refused() {
        assert_eq!(write_path(".\\src//app/[id]/").unwrap(), "src/app/[id]");
        for path in ["./", "/etc", "C:\\x", "a/../b", ".GIT/hooks", "docs/collaboration", "src/*.rs"] {
            assert!(write_path(path).is_err(), "{path}");
        }
    }

    #[test]
    fn overlap_is_by_whole_components_in_any_case() {
        assert!(overlap("Src", "src/a") && overlap("src/a", "src"));
        assert!(!overlap("src", "src-old"));
    }
}
