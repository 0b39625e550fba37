//! Who is calling. This is an audit trail, not authentication: it stops mistakes, not liars.

use super::role::Tier;
use super::rules::Refusal;
use super::task::{Tasks, USER};
use super::team::{Session, Standing, Team};
use super::user::Place;
use super::{TaskId, text};

/// Long enough for a department's name, a slash and the longest thread id.
const LABEL_LIMIT: usize = 400;
/// The author of a history entry whose caller gave no name.
pub const UNNAMED: &str = "unnamed";

/// What the surroundings say about the caller, before any flag.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// `AGENT_TEAM_ACTOR`
    pub actor: Option<String>,
    /// The host's session id. A host that was started from another's shell has that one's too.
    pub session_ids: Vec<String>,
    /// Whether the caller runs in a host that gives no id, so that any id above is inherited.
    pub is_in_other_host: bool,
    /// Whether this program started the caller's host, so that no user speaks in its conversation.
    pub is_unattended: bool,
}

impl Caller {
    /// What marks the caller as an agent, if anything does. Nothing marks the user's own terminal.
    pub fn agent(&self) -> Option<&str> {
        let named = self.session_ids.first().or(self.actor.as_ref()).map(String::as_str);
        named.or((self.is_in_other_host || self.is_unattended).then_some("an agent host"))
    }

    /// The id of the session that is calling, if there is no doubt about it.
    pub fn own_session(&self) -> Option<&str> {
        match self.session_ids.as_slice() {
            [id] if !self.is_in_other_host => Some(id),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// The person whose project it is.
    User,
    /// A department's present or past session.
    Session(Session),
    /// The session of an outsourced task.
    Temporary { task_id: TaskId, thread: String },
    /// A caller who is known by a label at most.
    Unknown,
}

impl Identity {
    /// The session that a label or a host's id names.
    fn named(team: &Team, tasks: &Tasks, name: &str) -> Option<Self> {
        team.session_named(name).map(Self::Session).or_else(|| {
            let task = tasks.open().find(|task| task.temporary.as_ref().is_some_and(|it| it.thread_id == name))?;
            Some(Self::Temporary { task_id: task.task_id, thread: name.to_owned() })
        })
    }

    pub fn name(&self) -> Option<String> {
        match self {
            Self::User => Some(USER.to_owned()),
            Self::Session(session) => Some(session.actor()),
            Self::Temporary { thread, .. } => Some(thread.clone()),
            Self::Unknown => None,
        }
    }
}

/// On whose authority a command runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub identity: Identity,
    /// What the caller called itself. It may be any text.
    pub label: Option<String>,
    /// The flag in which this command takes the label.
    pub flag: &'static str,
    /// The id that the host gave the caller, whether or not it is on record.
    pub host_session: Option<String>,
    /// Where the user acts.
    pub place: Option<Place>,
    /// See [`Caller::is_unattended`].
    pub is_unattended: bool,
}

impl Principal {
    pub fn user() -> Self {
        Self { identity: Identity::User, label: None, flag: "", host_session: None, place: None, is_unattended: false }
    }

    pub fn user_at(place: Place) -> Self {
        Self { place: Some(place), ..Self::user() }
    }

    /// The place as it goes on record. It is empty for an agent.
    pub fn via(&self) -> String {
        self.place.map(|place| place.to_string()).unwrap_or_default()
    }

    /// The flag's value wins, then `AGENT_TEAM_ACTOR`, then the host's session id. But a caller whom the host
    /// names as a session on record cannot pass as another.
    pub fn identify(
        team: &Team,
        tasks: &Tasks,
        caller: &Caller,
        flag: &'static str,
        given: Option<&str>,
    ) -> Result<Self, Refusal> {
        let named = |name: &str| Identity::named(team, tasks, name.trim());
        let hosted: Vec<_> = caller.session_ids.iter().filter_map(|id| named(id)).collect();
        let is_known = !hosted.is_empty() && hosted.len() == caller.session_ids.len() && !caller.is_in_other_host;
        let names_another = |label: &str| is_known && named(label).is_some_and(|session| !hosted.contains(&session));
        if let Some(other) = given.filter(|label| names_another(label)).and_then(named) {
            return Err(Refusal::PassesAsAnother { flag, named: other.into(), own: hosted[0].clone().into() });
        }
        // The variable may be inherited from another session's shell.
        let inherited = caller.actor.as_deref().filter(|label| !names_another(label));
        let label = given.or(inherited).map(|label| text::line(flag, label, LABEL_LIMIT)).transpose()?;
        let identity = [given, inherited, caller.own_session()].into_iter().flatten().find_map(named);
        let host_session = caller.own_session().map(str::to_owned);
        Ok(Self {
            identity: identity.unwrap_or(Identity::Unknown),
            label,
            flag,
            host_session,
            place: None,
            is_unattended: caller.is_unattended,
        })
    }

    pub fn session(&self) -> Option<&Session> {
        match &self.identity {
            Identity::Session(session) => Some(session),
            _ => None,
        }
    }

    pub fn department(&self) -> Option<&str> {
        self.session().map(|session| session.department.as_str())
    }

    /// Nobody is taken for the lead by default, nor under a label that names somebody else.
    pub fn is_lead(&self, team: &Team) -> bool {
        self.session().is_some_and(|session| {
            let is_named = self.label.as_ref().is_none_or(|label| team.session_named(label).as_ref() == Some(session));
            session.tier == Tier::Management && session.standing == Standing::Acting && is_named
        })
    }

    /// The name that goes on record, if the caller has one. The lead always goes by the same, and no label
    /// makes an agent the user.
    pub fn name(&self, team: &Team) -> Option<String> {
        if self.is_lead(team) {
            return self.identity.name();
        }
        let unregistered = || Some(format!("unregistered/{}", self.host_session.as_ref().or(self.label.as_ref())?));
        let label = self.label.clone().filter(|label| !label.eq_ignore_ascii_case(USER));
        label.or_else(|| self.identity.name()).or_else(unregistered)
    }

    pub fn author(&self, team: &Team) -> String {
        self.name(team).unwrap_or_else(|| UNNAMED.to_owned())
    }

    /// The session behind a name that does not show it, as with a free label.
    pub fn hidden_session(&self, team: &Team) -> Option<String> {
        let thread = self.host_session.clone().or_else(|| Some(self.session()?.thread.clone()))?;
        (!self.author(team).ends_with(&thread)).then_some(thread)
    }
}
