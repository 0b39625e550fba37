//! Which departments a run drives, and in which programs. Only flags and the user's own settings can name a command.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use clap::ValueEnum;

use super::request::Request;
use crate::host::drive::Program;
use crate::model::host::{Host, PermissionMode};
use crate::model::run::choice::HostChoice;
use crate::model::run::limits::Limits;
use crate::model::run::seat::Seat;
use crate::model::team::Team;
use crate::ops::prelude::*;
use crate::store::settings::RunSettings;

/// The key of the flags that name no department.
const ALL: &str = "";

pub struct Hosts {
    /// By the department's name.
    flags: BTreeMap<String, HostChoice>,
    settings: RunSettings,
    /// Empty if the run drives every department.
    selected: BTreeSet<String>,
    /// For a department that has no session and for which nothing is chosen.
    fallback: Host,
}

/// How one session is started.
#[derive(Clone, Debug)]
pub struct HostSetup {
    pub program: Program,
    pub model: Option<String>,
    pub mode: PermissionMode,
}

impl Hosts {
    pub fn new(request: &Request, settings: RunSettings, team: &Team) -> Result<Self> {
        let mut faults = Faults::default();
        let name = |given: &String| Ok(team.find_active(given).map_err(|it| it.at_flag("--department"))?.0.to_owned());
        let selected = faults.each(&request.department, name).into_iter().collect();
        let mut flags = BTreeMap::<String, HostChoice>::new();
        for (name, host) in faults.take(by_department(team, "--host", &request.host, word)) {
            flags.entry(name).or_default().host = Some(host);
        }
        let model = |flag: &str, value: &str| text::line(flag, value, 200);
        for (name, model) in faults.take(by_department(team, "--model", &request.model, model)) {
            flags.entry(name).or_default().model = Some(model);
        }
        for (name, mode) in faults.take(by_department(team, "--permission-mode", &request.permission_mode, word)) {
            flags.entry(name).or_default().permission_mode = Some(mode);
        }
        faults.finish()?;
        let mut hosts = Self { flags, settings, selected, fallback: Host::Acp };
        if let Some(acp) = &request.acp {
            hosts.give_acp(acp)?;
        }
        hosts.fallback = hosts.find_fallback(team)?;
        Ok(hosts)
    }

    /// `--acp` serves the departments whose `--host` is acp, or all of them if none is.
    fn give_acp(&mut self, command: &str) -> Result<()> {
        let mut named = self.flags.values_mut().filter(|choice| choice.host == Some(Host::Acp)).peekable();
        if named.peek().is_some() {
            named.for_each(|choice| choice.acp = Some(command.to_owned()));
            return Ok(());
        }
        let general = self.flags.entry(ALL.to_owned()).or_default();
        general.acp = Some(command.to_owned());
        general.host.map_or(Ok(()), |host| {
            Err(Error::flag("--acp", format_args!("would serve no department beside --host {host}"))
                .hint("name those that it serves with --host DEPT=acp"))
        })
    }

    fn find_fallback(&self, team: &Team) -> Result<Host> {
        let on_record = team.active().find_map(|(_, entry)| entry.host_of(entry.threads().next()?));
        let chosen = || team.active().find_map(|(name, _)| self.choice(team, name, None).host);
        let general = self.choice(team, ALL, None).host;
        if let Some(host) = general.or(on_record).or_else(chosen) {
            return Ok(host);
        }
        let is_installed =
            |host: &Host| self.program(*host, None, Path::new("")).is_ok_and(|it| it.require_installed().is_ok());
        match Vec::from_iter(Host::ALL.into_iter().filter(is_installed)).as_slice() {
            [only] => Ok(*only),
            [] => Err(Error::new(Code::NotFound, format!("none of {} is on PATH", text::list(Host::ALL)))
                .hint("install one, or name a program that speaks the Agent Client Protocol: ")
                .and_command("run --acp 'PROGRAM ARGS'")),
            found => Err(Error::flag("--host", format_args!("is needed, because PATH has {}", text::list(found)))
                .hint_command(format!("run --host {}", found[0]))),
        }
    }

    /// Flags come before settings, and in each a department's own choice comes first.
    fn choice(&self, team: &Team, department: &str, present: Option<Host>) -> HostChoice {
        let RunSettings { host, acp, model, permission_mode, departments, .. } = self.settings.clone();
        let role = team.departments.get(department).map(|entry| &entry.role_id);
        let own_settings = departments.get(department).or_else(|| departments.get(role?));
        let general = HostChoice { host, acp, model, permission_mode };
        let sources = [self.flags.get(department), self.flags.get(ALL), own_settings, Some(&general)];
        HostChoice::combine(&Vec::from_iter(sources.into_iter().flatten().cloned()), present)
    }

    /// The host of a new session, given that of the `present` one. `None` if this run does not drive the department.
    pub fn next_host(&self, team: &Team, department: &str, present: Option<Host>) -> Option<Host> {
        let is_driven = self.selected.is_empty() || self.selected.contains(department);
        is_driven.then(|| self.choice(team, department, None).host.or(present).unwrap_or(self.fallback))
    }

    pub fn setup(&self, team: &Team, department: &str, host: Host, folder: &Path) -> Result<HostSetup> {
        let HostChoice { acp, model, permission_mode, .. } = self.choice(team, department, Some(host));
        let program = self.program(host, acp.as_deref(), folder)?;
        Ok(HostSetup { program, model, mode: permission_mode.unwrap_or(PermissionMode::Ask) })
    }

    fn program(&self, host: Host, acp: Option<&str>, folder: &Path) -> Result<Program> {
        match self.settings.programs.get(&host).filter(|_| host != Host::Acp || acp.is_none()) {
            None => Program::new(host, acp, folder),
            Some(line) => match crate::process::words_of(line) {
                Some(words) => Ok(Program::with_words(host, words, folder)),
                None => Err(Error::invalid(format!("settings.toml: run.programs.{host} is no command line"))),
            },
        }
    }

    /// Refuses now what would otherwise stop a seat's first turn, perhaps hours after the user has left.
    pub fn check(&self, team: &Team, seats: &[Seat], limits: &Limits) -> Result<()> {
        if limits.budget_usd.is_some_and(|budget| !budget.is_finite() || budget <= 0.0) {
            return Err(Error::flag("--budget", "must be an amount above 0"));
        }
        for seat in seats {
            for host in [seat.host(), seat.next_host] {
                let program = self.setup(team, &seat.department, host, Path::new(""))?.program;
                let refusal = |flag, what| {
                    Error::flag(
                        flag,
                        format_args!("cannot be kept: {} runs in {}, which reports no {what}", seat.name, host.title()),
                    )
                };
                if limits.budget_usd.is_some() && !host.may_report_cost() {
                    let instead = if host.may_report_tokens() { "--budget-tokens N" } else { "--max-turns N" };
                    return Err(refusal("--budget", "cost").hint(format!("give {instead} instead")));
                }
                if limits.budget_tokens.is_some() && !host.may_report_tokens() {
                    return Err(refusal("--budget-tokens", "tokens").hint("give --max-turns N instead"));
                }
                program.require_installed().map_err(|failure| {
                    let hint = "install it, choose another with --host, or leave that department out with --department";
                    failure.to_error(host).at(&seat.name).hint(hint)
                })?;
            }
        }
        Ok(())
    }
}

/// The values of a flag that is given as `VALUE` or `DEPT=VALUE`.
fn by_department<T>(
    team: &Team,
    flag: &'static str,
    given: &[String],
    parse: impl Fn(&str, &str) -> Result<T>,
) -> Result<BTreeMap<String, T>> {
    let mut values = BTreeMap::new();
    for value in given {
        let (name, value) = match value.split_once('=') {
            Some((name, value)) => (team.find_active(name).map_err(|error| error.at_flag(flag))?.0, value),
            None => (ALL, value.as_str()),
        };
        if values.insert(name.to_owned(), parse(flag, value)?).is_some() {
            let whom = if name == ALL { "all departments" } else { name };
            return Err(Error::flag(flag, format_args!("is given twice for {whom}")));
        }
    }
    Ok(values)
}

fn word<T: ValueEnum + std::fmt::Display>(flag: &str, value: &str) -> Result<T> {
    T::from_str(value.trim(), false).map_err(|_| {
        Error::flag(flag, format_args!("must be one of {}, not {value:?}", text::list(T::value_variants())))
    })
}
