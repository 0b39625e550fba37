//! MAN: the package's identity and the files that it declares.

use serde_json::Value;

use crate::expert::finding::Findings;
use crate::expert::manifest::{Manifest, is_slug};
use crate::expert::package::{SKILL_FILE, skills_at};
use crate::expert::{Package, path};

pub fn check(package: &Package, findings: &mut Findings) {
    let Package { manifest, files, name, .. } = package;
    let file = manifest.file;
    findings.require(is_slug(name), "MAN-02", file, format_args!("the name is {name:?}"));
    let version = &manifest.json["version"];
    findings.require(!manifest.text("version").is_empty() || version.is_number(), "MAN-03", file, "version is missing");
    findings.require(!manifest.text("description").is_empty(), "MAN-03", file, "description is missing");
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let numbers: Vec<_> = manifest.text("version").split('.').collect();
    let has_form = numbers.len() == 3 && numbers.into_iter().all(is_number);
    let is_absent = version.is_null() || version == "";
    findings.require(has_form || is_absent, "MAN-04", file, format_args!("version is {version}"));
    types(manifest, findings);

    let agent_name = manifest.text("agentName");
    let loaded_as = format_args!("agentName is missing; {} is taken as the entry agent", package.entry);
    findings.require(!agent_name.is_empty(), "MAN-07", file, loaded_as);
    findings.require(agent_name != "team-lead", "MAN-09", file, "agentName is the bare team-lead");
    for path in manifest.paths("agents").iter().filter(|path| !files.has(path) && !files.has_folder(path)) {
        findings.add("MAN-10", file, format!("agents names {path}, which is missing"));
    }
    for path in manifest.paths("skills") {
        // One string may name the folder of all skills; an item of a list names one skill.
        let holds_several = manifest.json["skills"].is_string() && !skills_at(files, &path).is_empty();
        let found = holds_several || files.has(&path::join(&path, SKILL_FILE));
        findings.require(found, "MAN-11", file, format_args!("skills names {path}, which has no {SKILL_FILE}"));
    }
    match &manifest.json["plugin"] {
        Value::Null => findings.add("MAN-13", file, "plugin is missing"),
        plugin if plugin != name => findings.add("MAN-12", file, format!("plugin is {plugin}, but name is {name:?}")),
        _ => {}
    }
}

fn types(manifest: &Manifest, findings: &mut Findings) {
    fn texts(value: &Value) -> bool {
        value.as_array().is_some_and(|items| items.iter().all(Value::is_string))
    }
    fn record(value: &Value, required: &str, optional: &str) -> bool {
        value[required].is_string() && (value[optional].is_string() || value[optional].is_null())
    }
    let mut require = |key: &str, holds: fn(&Value) -> bool, expected: &str| {
        let sound = !manifest.has(key) || holds(&manifest.json[key]);
        findings.require(sound, "MAN-05", manifest.file, format_args!("{key} should be {expected}"));
    };
    require("author", |value| record(value, "name", "email"), "{\"name\": …, \"email\": …}");
    require("homepage", |value| value.is_string() || record(value, "url", "type"), "text or {\"url\": …, \"type\": …}");
    require("license", Value::is_string, "text");
    require("avatar", Value::is_string, "a path");
    require("keywords", texts, "a list of words");
    for key in ["agents", "skills"] {
        require(key, |value| value.is_string() || texts(value), "a list of paths");
    }
}
