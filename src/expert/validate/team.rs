//! TEAM: a team's lead and members.

use serde_json::Value;

use crate::expert::Package;
use crate::expert::finding::Findings;
use crate::expert::manifest::{self, Localized, text};
use crate::expert::package::{MISSPELT_SETTINGS, SETTINGS};
use crate::model::text::list;

const STOCK_NAMES: [&str; 8] = ["张三", "李四", "王五", "赵六", "小明", "某某", "john doe", "jane doe"];
const BARE_TITLES: [&str; 3] = ["团长", "主理人", "team lead"];

pub fn check(package: &Package, findings: &mut Findings) {
    let Package { manifest, entry: lead, .. } = package;
    let file = manifest.file;
    let members = manifest.member_agents();
    findings.require(!manifest.lead_agent().is_empty(), "TEAM-01", file, "teamInfo.leadAgent is missing");
    let is_listed = !members.is_empty() && manifest.json["teamInfo"]["memberAgents"].is_array();
    findings.require(is_listed, "TEAM-01", file, "teamInfo.memberAgents is missing, empty or not a list");
    findings.require(
        !members.contains(&lead.as_str()),
        "TEAM-02",
        file,
        format_args!("memberAgents holds the lead, {lead}"),
    );
    let has_lead = manifest.members().iter().any(|member| member["role"] == "lead");
    findings.require(has_lead, "TEAM-03", file, "no entry of members has the role lead");
    settings(package, findings);
    for id in members.iter().filter(|id| !package.files.has(&format!("agents/{id}.md"))) {
        let fault = format_args!("the member {id} has no file");
        findings.require(package.agents.contains_key(*id), "TEAM-06", &format!("agents/{id}.md"), fault);
    }
    roster(package, findings);
    let has_form = lead.strip_suffix("-team-lead").is_some_and(|team| !team.is_empty());
    findings.require(has_form, "TEAM-09", file, format_args!("the lead's id is {lead}"));
    for (index, member) in manifest.members().iter().enumerate() {
        entry(file, index, member, findings);
    }
    bodies(package, findings);
}

fn settings(package: &Package, findings: &mut Findings) {
    let Package { manifest, entry: lead, .. } = package;
    match package.files.get(SETTINGS).map(|file| manifest::parse_object(&file.text()?.text)) {
        None if package.files.has(MISSPELT_SETTINGS) => {
            findings.add("TEAM-04", SETTINGS, format!("it is misspelt as {MISSPELT_SETTINGS}"))
        }
        None => findings.add("TEAM-04", SETTINGS, "the file is missing"),
        Some(Err(error)) => findings.add("TEAM-04", SETTINGS, error.message),
        Some(Ok(settings)) => {
            let agent = text(&settings["agent"]);
            findings.require(agent == lead, "TEAM-05", SETTINGS, format_args!("agent is {agent:?}, not {lead:?}"));
        }
    }
    let named = manifest.lead_agent();
    let fault = format_args!("leadAgent is {named:?}, not {lead:?}");
    findings.require(named.is_empty() || named == lead, "TEAM-05", manifest.file, fault);
}

fn roster(package: &Package, findings: &mut Findings) {
    let Package { manifest, entry: lead, .. } = package;
    let members = manifest.member_agents();
    let expected = members.iter().filter(|id| **id != lead).map(|id| (*id, "member")).chain([(lead.as_str(), "lead")]);
    for (id, role) in expected {
        let entries: Vec<_> = manifest.members().iter().filter(|member| text(&member["id"]) == id).collect();
        let is_sound = matches!(entries[..], [entry] if entry["role"] == role);
        findings.require(is_sound, "TEAM-07", manifest.file, format_args!("members must list {id} once, as {role}"));
    }
    for id in manifest.members().iter().map(|member| text(&member["id"])) {
        let belongs = id.is_empty() || id == lead || members.contains(&id);
        findings.require(belongs, "TEAM-07", manifest.file, format_args!("members lists {id}, but teamInfo does not"));
    }
}

fn entry(file: &str, index: usize, member: &Value, findings: &mut Findings) {
    let id = text(&member["id"]);
    let who = if id.is_empty() { format!("members[{index}]") } else { id.to_owned() };
    let present = [
        ("id", !id.is_empty()),
        ("name", Localized::is_complete(&member["name"]) || Localized::is_complete(&member["displayName"])),
        ("profession", Localized::is_complete(&member["profession"])),
        ("avatar", !text(&member["avatar"]).is_empty()),
        ("role", !text(&member["role"]).is_empty()),
    ];
    let missing = list(present.iter().filter(|(_, is_present)| !is_present).map(|(key, _)| key));
    findings.require(missing.is_empty(), "TEAM-08", file, format_args!("{who} lacks {missing}"));

    let name = manifest::member_name(member);
    let [profession, nickname] = ["profession", "nickname"].map(|key| Localized::read(&member[key]));
    let clash = |a: &Localized, b: &Localized| (!a.zh.is_empty() && a.zh == b.zh) || (!a.en.is_empty() && a.en == b.en);
    let differ = !(clash(&name, &profession) || clash(&name, &nickname) || clash(&profession, &nickname));
    findings.require(differ, "TEAM-10", file, format_args!("{who}'s name, profession and nickname do not all differ"));
    let is_id = !id.is_empty() && name.en.eq_ignore_ascii_case(id);
    let is_real = !(is_id || is_placeholder_name(&name.zh) || is_placeholder_name(&name.en));
    findings.require(is_real, "TEAM-11", file, format_args!("{who} is called {}", name.shown(None)));
    let is_bare = [&profession.zh, &profession.en].iter().any(|title| BARE_TITLES.contains(&&*title.to_lowercase()));
    let fault = format_args!("the lead's profession is {}", profession.shown(None));
    findings.require(member["role"] != "lead" || !is_bare, "TEAM-12", file, fault);
}

fn is_placeholder_name(name: &str) -> bool {
    match name.chars().collect::<Vec<_>>()[..] {
        [_] => true,
        [first, second] if first == second => true,
        _ => STOCK_NAMES.contains(&&*name.to_lowercase()),
    }
}

fn bodies(package: &Package, findings: &mut Findings) {
    let members = package.declared_members();
    for agent in members.iter().filter_map(|id| package.agents.get(*id)) {
        findings.require(agent.body().contains("SendMessage"), "TEAM-13", &agent.file, "the body lacks SendMessage");
    }
    let lead = &package.agents[&package.entry];
    let missing = list(["TeamCreate"].into_iter().chain(members).filter(|word| !lead.body().contains(word)));
    findings.require(missing.is_empty(), "TEAM-14", &lead.file, format_args!("the body does not mention {missing}"));
}
