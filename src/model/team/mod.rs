//! The team: its departments, and which session holds each.

mod archive;
mod expert;
mod holder;
mod standing;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::archive::{archive_receipt_flag, archived_thread, require_archive_receipt, thread_id};
pub use self::expert::{ExpertChange, PINNED_EXPERTS, PinnedExpert};
pub use self::holder::{Hold, Holder, Machine};
pub use self::standing::{Session, Standing};
use super::host::Host;
use super::json::{self, Extra, OrUnknown};
use super::merge::MergedFrom;
use super::role::{CustomRole, LEAD, Role, Tier};
use super::{Lang, ids, paths, protocol, text, words};
use crate::error::{Code, Error, Faults, Result};

words! {
    /// Whether a tool or the user creates sessions and carries messages.
    Mode {
        Auto = "auto",
        Manual = "manual",
    }
}

words! {
    SessionStep {
        Pending = "pending",
        Created = "created",
        Onboarded = "onboarded",
        Registered = "registered",
        Failed = "failed",
    }
}

/// The session state file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Team {
    pub schema_version: u32,
    pub protocol_version: String,
    pub created_at: String,
    pub updated_at: String,
    pub profile: String,
    pub session_mode: Mode,
    /// Each department's role id, in display order.
    pub role_order: Vec<String>,
    /// By name, which is also the name of the department's folder.
    #[serde(deserialize_with = "json::unique_map")]
    pub departments: BTreeMap<String, Department>,
    #[serde(flatten)]
    pub extra: Extra,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Department {
    pub role_id: String,
    pub active: bool,
    pub notification_mode: Mode,
    pub step: SessionStep,
    /// The current session, or the incoming one during a switch.
    pub thread_id: String,
    /// The outgoing session during a switch.
    pub previous_thread_id: String,
    /// The last step that succeeded, while `step` is `failed`.
    pub failed_from: String,
    pub evidence: String,
    pub note: String,
    pub operation_id: String,
    pub updated_at: String,
    pub lifecycle_history: Vec<LifecycleEvent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom_role: Option<CustomRole>,
    /// The experts that the department works as, in the order of its prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub experts: Vec<PinnedExpert>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expert_history: Vec<ExpertChange>,
    /// Replaced sessions that have no archive receipt yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_archives: Vec<String>,
    /// The host of each session on record, where it is known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "json::unique_map")]
    pub hosts: BTreeMap<String, OrUnknown<Host>>,
    /// The id of a session that is being launched and may exist already. A retry uses it again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub planned_thread_id: String,
    /// In a shared team, the machine on which the department works.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    /// A digest of the command that last changed this entry, by which its retry is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_request: String,
    /// For each part of this entry, an id for each change to it, oldest first. They put two versions in order.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "json::unique_map")]
    pub changes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_from: Option<MergedFrom>,
    #[serde(flatten)]
    pub extra: Extra,
}

words! {
    Lifecycle {
        Retired = "retired",
        Deactivated = "deactivated",
        Reactivated = "reactivated",
        /// `session shift` began; `evidence` holds the user's words, and any waiver of the handover.
        ShiftAsked = "shift_asked",
        /// A switch finished; `thread_id` is the outgoing session.
        Switched = "switched",
        /// A switch was given up; `thread_id` is the incoming session, if it had one.
        Restored = "restored",
        /// A lost session was replaced; `thread_id` is that session.
        TakenOver = "taken_over",
        /// The department went to another machine; `evidence` holds the user's words, and names both machines.
        Transferred = "transferred",
        /// The archive receipt of a session that was taken over.
        Archived = "archived",
        /// Something lost in a merge; `evidence` says what, and `thread_id` is the session that lost, if one did.
        Merged = "merged",
        /// The lead has seen what lost in a merge.
        MergeSeen = "merge_seen",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LifecycleEvent {
    pub event: OrUnknown<Lifecycle>,
    pub at: String,
    pub actor: String,
    pub evidence: String,
    pub thread_id: String,
    /// On `merge_seen`: a digest of each `merged` event that the lead has seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merges_seen: Vec<String>,
    #[serde(flatten)]
    pub extra: Extra,
}

impl LifecycleEvent {
    fn new(event: Lifecycle, at: &str, actor: &str, evidence: &str, thread_id: &str) -> Self {
        let [at, actor, evidence, thread_id] = [at, actor, evidence, thread_id].map(str::to_owned);
        let event = OrUnknown::Known(event);
        Self { event, at, actor, evidence, thread_id, merges_seen: Vec::new(), extra: Extra::default() }
    }

    /// By this an acknowledgement names a merge.
    pub fn id(&self) -> String {
        ids::short_digest(format!("{} {} {}", self.at, self.thread_id, self.evidence))
    }
}

impl Department {
    /// A department that has no session yet. `date` is `YYYY-MM-DD`.
    pub fn new(role_id: &str, custom_role: Option<CustomRole>, notification_mode: Mode, date: &str) -> Self {
        Self {
            role_id: role_id.to_owned(),
            active: true,
            notification_mode,
            step: SessionStep::Pending,
            thread_id: String::new(),
            previous_thread_id: String::new(),
            failed_from: String::new(),
            evidence: String::new(),
            note: String::new(),
            operation_id: format!("INIT-{}", ids::sha256(format!("{date}:{role_id}"))[..10].to_uppercase()),
            updated_at: date.to_owned(),
            lifecycle_history: Vec::new(),
            custom_role,
            experts: Vec::new(),
            expert_history: Vec::new(),
            pending_archives: Vec::new(),
            hosts: BTreeMap::new(),
            planned_thread_id: String::new(),
            holder: None,
            last_request: String::new(),
            changes: BTreeMap::new(),
            merged_from: None,
            extra: Extra::default(),
        }
    }

    pub fn tier(&self) -> Tier {
        match &self.custom_role {
            Some(role) => role.layer,
            None => Role::find(&self.role_id).map_or(Tier::Execution, |role| role.tier),
        }
    }

    /// The built-in role whose rules it has: `dev` for both `dev` and `dev2`.
    pub fn built_in_role(&self) -> Option<Role> {
        match &self.custom_role {
            Some(custom) => Role::find(custom.based_on.as_ref()?),
            None => Role::find(&self.role_id),
        }
    }

    pub fn is_lead(&self) -> bool {
        self.role_id == LEAD
    }

    pub fn is_switching(&self) -> bool {
        !self.previous_thread_id.is_empty()
    }

    /// The session that speaks for the department: during a switch the old one, until the new one is registered.
    pub fn acting_thread(&self) -> Option<&str> {
        let thread = if self.step == SessionStep::Registered { &self.thread_id } else { &self.previous_thread_id };
        Some(thread.as_str()).filter(|thread| !thread.is_empty())
    }

    /// The one or two sessions on record now.
    pub fn threads(&self) -> impl Iterator<Item = &str> {
        [self.thread_id.as_str(), self.previous_thread_id.as_str()].into_iter().filter(|thread| !thread.is_empty())
    }

    pub fn host_of(&self, thread: &str) -> Option<Host> {
        self.hosts.get(thread)?.known()
    }

    /// Sessions that were taken over, and one whose successor is registered.
    pub fn threads_to_archive(&self) -> impl Iterator<Item = &str> {
        let replaced =
            (self.is_switching() && self.step == SessionStep::Registered).then_some(&self.previous_thread_id);
        self.pending_archives.iter().chain(replaced).map(String::as_str)
    }

    /// Drops what is known of sessions that are no longer on record.
    pub fn forget_past_hosts(&mut self) {
        if !self.thread_id.is_empty() {
            self.planned_thread_id.clear();
        }
        let current = [&self.thread_id, &self.previous_thread_id, &self.planned_thread_id];
        self.hosts.retain(|thread, _| current.contains(&thread) || self.pending_archives.contains(thread));
    }

    pub fn record(&mut self, event: Lifecycle, at: &str, actor: &str, evidence: &str, thread_id: &str) {
        self.lifecycle_history.push(LifecycleEvent::new(event, at, actor, evidence, thread_id));
    }

    /// What lost in merges, unless the lead has acknowledged it.
    pub fn unseen_merges(&self) -> impl Iterator<Item = &LifecycleEvent> {
        let is_seen =
            |merge: &LifecycleEvent| self.lifecycle_history.iter().any(|it| it.merges_seen.contains(&merge.id()));
        self.lifecycle_history.iter().filter(move |event| event.event.is(Lifecycle::Merged) && !is_seen(event))
    }

    fn check(&self, name: &str, lang: Lang, faults: &mut Faults) {
        let mut require = |holds: bool, rule: &str| faults.require(holds, format_args!("{name}: {rule}"));
        require(paths::is_file_name(name), "this cannot name a folder");
        match (&self.custom_role, Role::find(&self.role_id)) {
            (None, Some(role)) => require(role.department(lang) == name, "the name is not that of its role_id"),
            (Some(role), None) => require(role.layer != Tier::Management, "only the lead is management"),
            _ => require(false, "role_id must be either built in or described by custom_role"),
        }
        require(
            (self.step == SessionStep::Failed) != self.failed_from.is_empty(),
            "failed_from goes with the step failed",
        );
        match self.reached() {
            Some(step) => {
                require((step == SessionStep::Pending) == self.thread_id.is_empty(), "thread_id does not fit the step")
            }
            None => require(false, "failed_from must be pending, created or onboarded"),
        }
        require(!self.operation_id.is_empty(), "operation_id is empty");
        require(
            self.operation_id.starts_with("SWITCH-") == self.is_switching(),
            "previous_thread_id goes with a SWITCH- operation_id",
        );
        require(
            self.active || (self.step == SessionStep::Pending && !self.is_switching()),
            "it is inactive but has a session",
        );
        require(
            self.experts.iter().all(|expert| paths::is_file_name(&format!("{}-{}", expert.package, expert.digest))),
            "an expert's package and digest cannot name a folder",
        );
        require(self.machine().is_none_or(|machine| !machine.id.is_empty()), "its holder has no id");
        require(self.threads().all(archive::is_thread_id), "a thread id is malformed");
    }
}

impl Team {
    /// A team with no department yet. `date` is `YYYY-MM-DD`.
    pub fn new(profile: String, session_mode: Mode, date: &str) -> Self {
        Self {
            schema_version: 1,
            protocol_version: protocol::VERSION.to_owned(),
            created_at: date.to_owned(),
            updated_at: date.to_owned(),
            profile,
            session_mode,
            role_order: Vec::new(),
            departments: BTreeMap::new(),
            extra: Extra::default(),
        }
    }

    /// Checks every invariant of the file. It is run on loading and before saving.
    pub fn validate(&self, lang: Lang) -> Result<()> {
        let mut faults = Faults::default();
        faults.require(self.schema_version == 1, "schema_version must be 1");
        let mut threads = BTreeSet::new();
        for (name, department) in &self.departments {
            department.check(name, lang, &mut faults);
            for thread in department.threads() {
                faults.require(threads.insert(thread), format_args!("the thread id {thread} is on record twice"));
            }
        }
        let roles: BTreeSet<_> = self.departments.values().map(|department| &department.role_id).collect();
        faults.require(
            [self.departments.len(), self.role_order.len()] == [roles.len(); 2]
                && self.role_order.iter().collect::<BTreeSet<_>>() == roles,
            "role_order must list each department's role once",
        );
        self.require_every_tier(&mut faults);
        faults.finish().map_err(|error| Error { code: Code::Damaged, ..error })
    }

    /// Every department with its name, in display order.
    pub fn ordered(&self) -> impl Iterator<Item = (&str, &Department)> {
        self.role_order.iter().filter_map(|role| self.by_role(role))
    }

    pub fn active(&self) -> impl Iterator<Item = (&str, &Department)> {
        self.ordered().filter(|(_, department)| department.active)
    }

    /// The active audit departments. The first is the one that tests an outsourced delivery unless another is named.
    pub fn testers(&self) -> Vec<&str> {
        let mut auditors: Vec<_> = self.active().filter(|(_, department)| department.tier() == Tier::Audit).collect();
        auditors.sort_by_key(|(_, department)| department.role_id != "test");
        auditors.into_iter().map(|(name, _)| name).collect()
    }

    pub fn by_role(&self, role_id: &str) -> Option<(&str, &Department)> {
        self.departments.iter().find(|(_, entry)| entry.role_id == role_id).map(|(name, entry)| (name.as_str(), entry))
    }

    pub fn lead(&self) -> (&str, &Department) {
        self.by_role(LEAD).expect("a valid team has a lead")
    }

    /// The department that a name, a role id or a custom role's name stands for.
    pub fn find(&self, given: &str) -> Result<(&str, &Department)> {
        let given = given.trim();
        let by_name = self.departments.get_key_value(given).map(|(name, entry)| (name.as_str(), entry));
        let by_custom_name =
            || self.ordered().find(|(_, entry)| entry.custom_role.as_ref().is_some_and(|role| role.name == given));
        by_name.or_else(|| self.by_role(given)).or_else(by_custom_name).ok_or_else(|| {
            let known = text::list(self.active().map(|(name, entry)| {
                if name == entry.role_id { name.to_owned() } else { format!("{name} ({})", entry.role_id) }
            }));
            Error::new(Code::NotFound, format!("there is no department {given:?}; the team has {known}"))
                .hint_command("session show")
        })
    }

    pub fn find_active(&self, given: &str) -> Result<(&str, &Department)> {
        let (name, department) = self.find(given)?;
        if department.active {
            return Ok((name, department));
        }
        Err(Error::new(Code::WrongState, format!("{name} is deactivated"))
            .hint("if the user wants it back: ")
            .and_command(format!("scaffold . --add-roles {}", department.role_id)))
    }
}
