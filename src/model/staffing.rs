//! Which departments a team has: reading the roles that were asked for, adding them and deactivating them.

use super::role::{BUILT_IN, CustomRole, LEAD, Role, Tier};
use super::team::{Department, Lifecycle, PinnedExpert, SessionStep, Team};
use super::{Lang, paths, text};
use crate::clock::Moment;
use crate::error::{Code, Error, Faults, Result};

/// A role that older layers had. Its work is now shared by `product` and `dev`.
pub const RETIRED_ROLE: &str = "ai";

/// One department that was asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct DepartmentSpec {
    pub role_id: String,
    pub custom_role: Option<CustomRole>,
    /// Markdown for below the managed block of a new role document, where it is the user's.
    pub role_text: String,
    /// The experts that a new department works as.
    pub experts: Vec<PinnedExpert>,
}

/// What became of a department that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staffed {
    Added,
    Reactivated,
    Present,
}

impl DepartmentSpec {
    /// A built-in role, a numbered one such as `dev2`, or a custom one that the team already describes.
    pub fn named(role_id: &str) -> Self {
        Self { role_id: role_id.to_owned(), custom_role: None, role_text: String::new(), experts: Vec::new() }
    }

    pub fn custom(id: &str, name: &str, layer: Tier, duty: &str) -> Result<Self> {
        let mut faults = Faults::default();
        let sound_id = id.len() <= 40
            && id.starts_with(|c: char| c.is_ascii_lowercase())
            && id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        faults.require(sound_id, format_args!("the id {id:?} must be a letter and up to 39 more of a-z, 0-9, - and _"));
        faults.require(id != RETIRED_ROLE, format_args!("the id {id} is that of a retired role"));
        let name = faults.take(text::line("the name", name, 40));
        let sound_name = name.is_empty() || (paths::is_file_name(&name) && !name.contains(['`', '[', ']']));
        faults.require(sound_name, format_args!("the name {name:?} cannot name a folder"));
        for word in [id, &name] {
            let taken = BUILT_IN.iter().any(|role| same(word, role.id) || word == role.department(Lang::Zh));
            faults.require(!taken, format_args!("{word} is a built-in role"));
            faults.require(!paths::is_device_name(word), format_args!("{word} cannot name a folder on Windows"));
        }
        faults.require(layer != Tier::Management, "the kind must be execution or audit");
        let duty = faults.take(text::line("the duty", duty, 1000));
        faults.finish()?;
        Ok(Self {
            custom_role: Some(CustomRole { name, layer, duty, based_on: None, extra: Default::default() }),
            ..Self::named(id)
        })
    }

    /// Reads `ID:NAME:KIND:DUTY`. The duty may hold colons.
    fn parse_custom(given: &str) -> Result<Self> {
        let parts: Vec<_> = given.splitn(4, ':').map(str::trim).collect();
        let [id, name, layer, duty] = parts[..] else {
            return Err(Error::invalid(format!("--custom-role {given:?} is not ID:NAME:KIND:DUTY")));
        };
        let layer = Tier::ALL.into_iter().find(|tier| layer == tier.as_str() || layer == tier.label(Lang::Zh));
        Self::custom(id, name, layer.unwrap_or(Tier::Management), duty)
            .map_err(|error| error.at(format_args!("--custom-role {id}")))
    }
}

/// The items of a comma list, trimmed, without empty ones.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', '，']).map(str::trim).filter(|item| !item.is_empty())
}

/// The departments of a role list, in its order, followed by any custom role that it does not place.
pub fn specs(list: &str, custom_roles: &[String]) -> Result<Vec<DepartmentSpec>> {
    let mut faults = Faults::default();
    let mut customs = faults.each(custom_roles, |given| DepartmentSpec::parse_custom(given));
    let mut specs = Vec::new();
    for id in items(list) {
        let id = BUILT_IN.iter().find(|role| role.department(Lang::Zh) == id).map_or(id, |role| role.id);
        let id = &Role::numbered(id).map_or(id.to_owned(), |(role, number)| format!("{}{number}", role.id));
        let custom = customs.iter().position(|spec| spec.role_id == *id);
        specs.push(custom.map_or_else(|| DepartmentSpec::named(id), |at| customs.remove(at)));
    }
    specs.append(&mut customs);
    faults.finish().map_err(|error| error.hint_command("roles"))?;
    Ok(specs)
}

/// Folder names that differ only in case are one folder on macOS and Windows.
fn same(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl Team {
    /// Makes each of these departments active, and returns its name and what that took.
    /// The team must then have a department of each kind.
    pub fn staff(&mut self, specs: &[DepartmentSpec], lang: Lang, now: Moment) -> Result<Vec<(String, Staffed)>> {
        let mut faults = Faults::default();
        let staffed = faults.each(specs.iter().enumerate(), |(at, spec)| {
            if specs[..at].iter().any(|earlier| earlier.role_id == spec.role_id) {
                return Err(Error::invalid(format!("the role {} is given twice", spec.role_id)));
            }
            self.staff_one(spec, lang, now)
        });
        self.require_every_tier(&mut faults);
        faults.finish().map_err(|error| error.hint_command("roles"))?;
        Ok(staffed)
    }

    fn staff_one(&mut self, spec: &DepartmentSpec, lang: Lang, now: Moment) -> Result<(String, Staffed)> {
        let id = spec.role_id.as_str();
        if let Some((name, department)) = self.departments.iter_mut().find(|(_, entry)| entry.role_id == id) {
            if spec.custom_role.is_some() && spec.custom_role != department.custom_role {
                return Err(Error::new(Code::Conflict, format!("the team already has a different role {id}")));
            }
            if department.active {
                return Ok((name.clone(), Staffed::Present));
            }
            department.active = true;
            department.updated_at = now.date();
            department.record(Lifecycle::Reactivated, now.stamp().as_str(), "scaffold/add-roles", "--add-roles", "");
            return Ok((name.clone(), Staffed::Reactivated));
        }
        let further = || Role::numbered(id).map(|(role, number)| role.further(number, lang));
        let custom_role = spec.custom_role.clone().or_else(further);
        let name = match (&custom_role, Role::find(id)) {
            (Some(custom), _) => {
                [id, &custom.name].into_iter().try_for_each(|word| self.require_free(word))?;
                lang.pick(custom.name.as_str(), id)
            }
            (None, Some(role)) => role.department(lang),
            (None, None) if id == RETIRED_ROLE => {
                return Err(Error::invalid("the role ai is retired: product owns AI behaviour, and dev builds it"));
            }
            (None, None) if id.trim_end_matches(|c: char| c.is_ascii_digit()) == LEAD => {
                return Err(Error::invalid(format!("there is no role {id:?}: a team has only one lead")));
            }
            (None, None) => return Err(Error::invalid(format!("there is no role {id:?}"))),
        };
        let mut department = Department::new(id, custom_role.clone(), self.session_mode, &now.date());
        department.experts.clone_from(&spec.experts);
        self.departments.insert(name.to_owned(), department);
        self.role_order.push(id.to_owned());
        Ok((name.to_owned(), Staffed::Added))
    }

    fn require_free(&self, word: &str) -> Result<()> {
        let holds = |entry: &&Department| {
            same(&entry.role_id, word) || entry.custom_role.as_ref().is_some_and(|role| same(&role.name, word))
        };
        match self.departments.values().find(holds) {
            Some(entry) => Err(Error::new(Code::Conflict, format!("{word} already names the role {}", entry.role_id))),
            None => Ok(()),
        }
    }

    /// Deactivates a department that has no session. Returns `false` if the same evidence already did.
    pub fn deactivate(&mut self, name: &str, evidence: &str, now: Moment) -> Result<bool> {
        let department = self.departments.get_mut(name).expect("the name came from this team");
        let refuse = |reason: &str| Error::new(Code::WrongState, format!("{name} {reason}"));
        if department.role_id == LEAD {
            return Err(refuse("is the lead, which every team needs"));
        }
        if !department.active {
            return if department.evidence == evidence { Ok(false) } else { Err(refuse("is already deactivated")) };
        }
        if department.threads().next().is_some() {
            return Err(refuse("still has a session").hint_command("session retire --help"));
        }
        department.active = false;
        department.step = SessionStep::Pending;
        department.updated_at = now.date();
        department.failed_from.clear();
        evidence.clone_into(&mut department.evidence);
        department.record(Lifecycle::Deactivated, now.stamp().as_str(), "scaffold/deactivate-roles", evidence, "");
        Ok(true)
    }

    pub fn require_every_tier(&self, faults: &mut Faults) {
        for tier in Tier::ALL {
            let staffed = self.active().any(|(_, department)| department.tier() == tier);
            faults.require(staffed, format_args!("there is no active {tier} department"));
        }
    }
}
