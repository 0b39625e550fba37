//! AGT: each persona's front matter.

use crate::expert::Package;
use crate::expert::document::DEFAULT_TURNS;
use crate::expert::finding::Findings;
use crate::model::text;

pub fn check(package: &Package, findings: &mut Findings) {
    for (file, error) in &package.unreadable {
        findings.add("AGT-01", file, &error.message);
    }
    for (id, agent) in &package.agents {
        let file = &agent.file;
        if let Some(cause) = &agent.yaml_fault {
            findings.add("AGT-05", file, cause);
        }
        let at_start = agent.whole().starts_with("---");
        if !at_start || agent.header.as_object().is_none_or(|fields| fields.is_empty()) {
            findings.add("AGT-01", file, "the file does not start with front matter");
            continue;
        }
        let name = agent.text("name");
        findings.require(name.is_empty() || name == id, "AGT-02", file, format_args!("name is {name:?}, not {id:?}"));
        let has_tools = agent.line_of("tools").is_some();
        findings.require(!has_tools, "AGT-03", file, "the front matter has tools, which is ignored");
        let keys = ["name", "description", "displayName", "profession", "maxTurns"];
        let missing = text::list(keys.into_iter().filter(|key| agent.header[key].is_null() || agent.header[key] == ""));
        findings.require(missing.is_empty(), "AGT-04", file, format_args!("the front matter lacks {missing}"));
        let turns = &agent.header["maxTurns"];
        let sound = turns.is_null() || agent.stated_turns().is_some();
        findings.require(sound, "AGT-06", file, format_args!("maxTurns is {turns}; {DEFAULT_TURNS} is used"));
    }
}
