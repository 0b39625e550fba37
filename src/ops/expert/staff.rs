//! `scaffold --from-expert`: an expert team's lead and members as lasting departments.

use std::fmt::Write;

use crate::clock::Moment;
use crate::expert::author::export::{PROVENANCE, Provenance};
use crate::expert::card::TEAM_COST;
use crate::expert::files::FileSet;
use crate::expert::manifest::{ExpertType, slug};
use crate::expert::package::Person;
use crate::expert::pin::{Consent, PinnedCopy};
use crate::expert::{Package, library, visible};
use crate::model::managed::TEAM_RULES;
use crate::model::role::{LEAD, Role, Tier};
use crate::model::staffing::{self, DepartmentSpec};
use crate::model::{endings, paths};
use crate::ops::prelude::*;
use crate::ops::scaffold::{self, Scaffolded};

pub fn scaffold(call: &Call, request: &scaffold::Request, given: &str) -> Result<Scaffolded> {
    let package = Package::open(&library::locate(&call.start, given)?.path)?;
    let exported_in = provenance(&package, &package.entry).map(|provenance| provenance.language);
    let lang = request.language.or(exported_in).unwrap_or_default();
    let pin = super::pinned::pin(call, &package)?;
    let mut files = FileSet::default();
    let specs = specs(call, request, &pin, lang);
    if let Some(expert) = specs.iter().flatten().flat_map(|spec| &spec.experts).next() {
        files.copy_folder(&expert.folder(), &pin.package.files, "");
    }
    let created =
        scaffold::create(call, &scaffold::Request { language: Some(lang), ..request.clone() }, specs, &files)?;
    if package.kind == ExpertType::Team {
        call.warn("EXPERT_COST", TEAM_COST);
    }
    Ok(created)
}

fn provenance(package: &Package, id: &str) -> Option<Provenance> {
    serde_json::from_value(package.manifest.member(id)[PROVENANCE].clone()).ok()
}

fn tier(spec: &DepartmentSpec) -> Option<Tier> {
    let built_in = || Role::find(&spec.role_id).or_else(|| Some(Role::numbered(&spec.role_id)?.0));
    spec.custom_role.as_ref().map(|role| role.layer).or_else(|| Some(built_in()?.tier))
}

fn specs(call: &Call, request: &scaffold::Request, pin: &PinnedCopy, lang: Lang) -> Result<Vec<DepartmentSpec>> {
    let package = &pin.package;
    let today = Moment::now(request.timezone.as_deref())?.date();
    let consent = Consent { actor: "scaffold/from-expert", evidence: "--from-expert", at: &today };
    let mut people = package.people();
    let mut specs = vec![DepartmentSpec::named(LEAD)];
    if package.kind == ExpertType::Team {
        specs[0].experts.push(pin.record(&people.remove(0).id, lang, &consent)?);
    }
    for id in package.declared_members() {
        if let Err(error) = package.agent(id) {
            call.warn("EXPERT_MEMBER_SKIPPED", visible::line(&error.message));
        }
    }
    let auditors = auditors(request, &people)?;
    for person in &people {
        let mut spec = member_spec(package, person, auditors.contains(&person.id.as_str()), lang, &specs)?;
        spec.experts.push(pin.record(&person.id, lang, &consent)?);
        specs.push(spec);
    }
    let mut further = staffing::specs(request.roles.as_deref().unwrap_or_default(), &request.custom_role)?;
    further.retain(|new| new.custom_role.is_some() || specs.iter().all(|spec| spec.role_id != new.role_id));
    specs.extend(further);
    if !specs.iter().any(|spec| tier(spec) == Some(Tier::Audit)) {
        specs.push(DepartmentSpec::named("review"));
    }
    if package.kind == ExpertType::Team {
        specs[0].role_text = TEAM_RULES.put("", &lead_rules(package, &specs, lang))?;
        let member_rules = lang.pick(include_str!("zh/member-rules.md"), include_str!("en/member-rules.md"));
        for spec in specs[1..].iter_mut().filter(|spec| !spec.experts.is_empty()) {
            spec.role_text = TEAM_RULES.put("", &endings::with_lf(member_rules))?;
        }
    }
    Ok(specs)
}

fn auditors<'a>(request: &'a scaffold::Request, people: &[Person]) -> Result<Vec<&'a str>> {
    let ids: Vec<_> = request.audit_member.iter().flat_map(|list| staffing::items(list)).collect();
    let mut faults = Faults::default();
    for id in ids.iter().filter(|id| people.iter().all(|person| person.id != **id)) {
        let known = text::list(people.iter().map(|person| &person.id));
        faults.add(Error::new(Code::NotFound, format!("--audit-member {id} is not among the members: {known}")));
    }
    faults.finish().map(|()| ids)
}

/// The department that a member was exported from, or else one named after its id and profession.
fn member_spec(
    package: &Package,
    person: &Person,
    audits: bool,
    lang: Lang,
    taken: &[DepartmentSpec],
) -> Result<DepartmentSpec> {
    let is_free = |word: &str| {
        let names = taken.iter().filter_map(|spec| Some(&spec.custom_role.as_ref()?.name));
        let mut words = taken.iter().map(|spec| &spec.role_id).chain(names);
        !words.any(|used| used.to_lowercase() == word.to_lowercase())
    };
    let layer = if audits { Tier::Audit } else { Tier::Execution };
    let exported = provenance(package, &person.id).and_then(|Provenance { role, custom, .. }| match custom {
        Some(custom) if custom.based_on.is_some() && Role::numbered(&role).is_some_and(|(it, _)| it.tier >= layer) => {
            Some(DepartmentSpec::named(&role))
        }
        Some(custom) => DepartmentSpec::custom(&role, &custom.name, layer.max(custom.layer), &custom.duty).ok(),
        None => {
            Role::find(&role).filter(|role| !audits || role.tier == layer).map(|role| DepartmentSpec::named(role.id))
        }
    });
    if let Some(spec) = exported.filter(|spec| is_free(&spec.role_id)) {
        return Ok(spec);
    }
    let short = |text: &str, length: usize| text.chars().take(length).collect::<String>().trim().to_owned();
    let base = short(&slug(&person.id), 32);
    let ids = [base.clone(), format!("{base}-expert"), format!("member-{}", taken.len())];
    let folder = |text: &str| short(&visible::line(text).replace(|c| "/\\:*?\"<>|`[]".contains(c), " "), 30);

    let described = [person.description.as_str(), package.agent(&person.id)?.introduction(), &person.id];
    let duty = described.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
    let duty = text::cut(&visible::line(duty), 600).into_owned();
    let mut candidates = ids.iter().filter(|id| is_free(id)).flat_map(|id| {
        let names = [folder(person.profession.get(lang)), folder(person.name.get(lang)), id.clone()];
        names.into_iter().filter(|name| paths::is_file_name(name) && is_free(name)).map(move |name| (id, name))
    });
    candidates
        .find_map(|(id, name)| DepartmentSpec::custom(id, &name, layer, &duty).ok())
        .ok_or_else(|| Error::invalid(format!("no department can be named after the member {:?}", person.id)))
}

fn lead_rules(package: &Package, specs: &[DepartmentSpec], lang: Lang) -> String {
    let mut rules =
        endings::with_lf(lang.pick(include_str!("zh/lead-rules.md"), include_str!("en/lead-rules.md"))).into_owned();
    // The prompt has the whole workflow. `onboard` prints these rules, and has room only for an outline.
    for (title, body) in package.agents[&package.entry].phases().into_iter().take(10) {
        let phase = format!("{title}\n{body}");
        let words: Vec<_> = phase.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).collect();
        let takes_part =
            |spec: &&DepartmentSpec| spec.experts.iter().any(|expert| words.contains(&expert.agent.as_str()));
        let departments = text::list(specs[1..].iter().filter(takes_part).map(|spec| format!("`{}`", spec.role_id)));
        let arrow = if departments.is_empty() { "" } else { " → " };
        let _ = writeln!(rules, "- {}{arrow}{departments}", text::markdown(&text::cut(&visible::line(title), 90)));
    }
    rules
}
