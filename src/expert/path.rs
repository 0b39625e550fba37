//! Paths within a package, as text with `/` between the parts, and what a file's path says about it.

pub use crate::model::paths::{is_key_file, is_portable};

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Where `path` leads from `folder`, or `None` if that is outside the package. The package itself is `""`.
pub fn resolve(folder: &str, path: &str) -> Option<String> {
    let on_a_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if path.starts_with(['/', '\\']) || path.starts_with("~/") || on_a_drive {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// What a file manager or an interpreter leaves behind.
pub fn is_clutter(path: &str) -> bool {
    path.split('/')
        .any(|part| matches!(part, "__MACOSX" | "__pycache__" | ".DS_Store" | "Thumbs.db") || part.starts_with("._"))
}

/// Whether a file belongs in a package that is shared. Hidden files such as `.env`, and `node_modules`, do not.
pub fn is_shareable(path: &str) -> bool {
    let rest = [".codebuddy-plugin/", ".workbuddy-plugin/"].iter().find_map(|top| path.strip_prefix(top));
    let private = rest.unwrap_or(path).split('/').any(|part| part.starts_with('.') || part == "node_modules");
    path == ".mcp.json" || !(private || is_clutter(path))
}
