//! Recording one act.

use crate::model::attention::attention;
use crate::model::principal::Principal;
use crate::model::rules::Command;
use crate::model::task::{Key, Task};
use crate::model::team::{Standing, Team};
use crate::model::user::{self, Act, ActFault, Item, Offers, Place};
use crate::ops::prelude::*;
use crate::ops::task::fresh_id;
use crate::ops::{check, request_digest, temporary};
use crate::store::Index;
use crate::store::run::RunView;
use crate::views::user as words;

/// These tell an agent what to do next. The user gets [`Acted::message`] instead.
const GUIDANCE: [&str; 6] = ["HANDOFF", "NOT_WOKEN", "NO_SESSION", "NEXT", "WAITS_ON_USER", "TASK_NEEDS_USER"];

/// What `reply` gives for the act, since the item decides which one that is.
pub(super) const YES: &str = "yes";
pub(super) const NO: &str = "no";

#[derive(Clone, Debug, Serialize)]
pub struct ActRequest {
    /// An [`Item`] as it is written. A unique ending of a task's id will do, and so will a session's id alone.
    #[serde(skip)]
    pub item: String,
    /// The word of an [`Act`].
    pub act: String,
    pub text: String,
    /// The digest of what the user saw, from the act's [`user::Offer`].
    pub shown: Option<String>,
    /// Any text that is new for each form. The same request with the same text is recorded once.
    pub once: String,
    pub place: Place,
}

#[derive(Debug, Serialize)]
pub struct Acted {
    pub act: Act,
    /// For a request, the task that holds it.
    pub item: Item,
    /// In the layer's language.
    pub message: String,
    /// True if it was on record already.
    pub idempotent: bool,
}

impl Outcome for Acted {
    fn text(&self) -> String {
        let receipt = text::retried(receipt!("USER_ACT_OK", self.act, self.item), self.idempotent);
        format!("{receipt}\n{}", text::printable(&self.message))
    }
}

#[derive(Debug)]
pub struct NotActed {
    /// Its message is in the layer's language, and holds the new wording if the item has changed.
    pub error: Error,
    /// Whether the item is no longer what was shown.
    pub changed: bool,
}

impl From<NotActed> for Error {
    fn from(refused: NotActed) -> Self {
        refused.error
    }
}

/// What stops an act, before it is put into words.
pub(super) enum Obstacle {
    /// With the item, and its wording as it is now.
    Fault(ActFault, Option<Item>, String),
    Failure(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

impl From<ActFault> for Obstacle {
    fn from(fault: ActFault) -> Self {
        Self::Fault(fault, None, String::new())
    }
}

impl Obstacle {
    pub fn in_words(self, lang: Lang) -> NotActed {
        match self {
            Self::Fault(fault, item, now) => NotActed {
                error: words::refusal(&fault, item.as_ref(), &now, lang),
                changed: matches!(fault, ActFault::Changed | ActFault::NotOpen),
            },
            Self::Failure(error) => NotActed { error: words::failure(error, lang), changed: false },
        }
    }
}

pub fn act(call: &Call, request: ActRequest) -> Result<Acted, NotActed> {
    let named = <Act as clap::ValueEnum>::from_str(&request.act, false);
    act_as(call, &request, |_, _| named.clone().map_err(|_| ActFault::UnknownAct(text::cut(&request.act, 40).into())))
}

/// As [`act`], where `choose` picks the act under the lock, from what the item offers then.
pub(super) fn act_as(
    call: &Call,
    request: &ActRequest,
    choose: impl Fn(&Offers, &Item) -> Result<Act, ActFault>,
) -> Result<Acted, NotActed> {
    let layer = call.layer().map_err(|error| NotActed { error, changed: false })?;
    let lang = layer.lang;
    let request = ActRequest { text: call.without_credentials(&request.text).into_owned(), ..request.clone() };
    record(call, layer, &request, choose).map_err(|obstacle| obstacle.in_words(lang))
}

fn record(
    call: &Call,
    layer: Layer,
    request: &ActRequest,
    choose: impl Fn(&Offers, &Item) -> Result<Act, ActFault>,
) -> Result<Acted, Obstacle> {
    let lang = layer.lang;
    require_user(call)?;
    if let Some(item) = Item::of_run(&request.item).filter(|_| request.act != Act::Tell.as_str()) {
        return super::run::record(&layer, item, request);
    }
    let run = RunView::of(layer.root()).unwrap_or_default();
    let mut change = Change::begin_at(call, layer.clone(), Check::OpenTasks)?;
    let team = change.team.clone();
    let given = if request.act == Act::Tell.as_str() { Item::TEAM } else { &request.item };
    let item = find_item(&team, &mut change.index, given)?;
    let mut outsourcing_lock = None;
    if let Some(id) = item.task_id().filter(|id| change.tasks().get(*id).is_some_and(|task| task.temporary.is_some())) {
        // That lock comes before the layer's, and keeps an act out of the middle of a git step.
        drop(change);
        outsourcing_lock = Some(layer.lock(&temporary::lock_name(id))?);
        change = Change::begin_at(call, layer, Check::OpenTasks)?;
    }
    change.by = Principal::user_at(request.place);
    change.request = request_digest(&format!("user {item}"), request);
    let task = item.task_id().map(|id| change.record(id).cloned()).transpose()?;
    let done = |act, item, idempotent| Acted { act, item, message: words::recorded(act, lang).to_owned(), idempotent };
    if let Some(act) = task.as_ref().and_then(|task| done_before(task, &change.request, request)) {
        return Ok(done(act, item, true));
    }

    let state = change.state();
    let offers = Offers { state, agenda: &attention(&state) };
    let refuse = |fault: ActFault| {
        Obstacle::Fault(fault, Some(item.clone()), words::wording(&state, &item, task.as_ref(), &offers.open(&item)))
    };
    let act = choose(&offers, &item).map_err(refuse)?;
    // In a shared team, the freeze that is seen here may have been lifted elsewhere.
    let freezes_anew = act == Act::Freeze && state.here.is_some() && request.shown.is_none();
    if !is_so_already(&change, &item, act) {
        offers.require(&item, task.as_ref(), act, request.shown.as_deref()).map_err(refuse)?;
    } else if !freezes_anew {
        return Ok(done(act, item, true));
    }
    if let Item::Check(name) = &item {
        // An approval is no record of the layer's, and binds itself to the wording that has just been judged.
        let shown = offers.open(&item).pop().map(|offer| offer.shown);
        let message = words::check_approved(&state, name);
        drop(change);
        check::approve(call, check::Approve { names: vec![name.clone()], shown, place: Some(request.place) })?;
        return Ok(Acted { message, ..done(act, item, false) });
    }
    let typed = match request.act.as_str() {
        YES | NO if act == Act::Answer => words::yes_or_no(request.act == YES, &request.text, lang),
        _ => request.text.clone(),
    };
    let typed = act.words(&typed, lang).map_err(refuse)?;

    let (item, command) = if act == Act::Tell {
        if let Some(id) = told_before(&mut change, request, &typed)? {
            return Ok(done(act, Item::Task(id), true));
        }
        let mut new = user::request(&change.team, fresh_id(&change), typed, lang);
        new.client_key = client_key(&change, request);
        (Item::Task(new.task_id), Command::Create(new.into()))
    } else {
        let mut command = user::command(&change.team, (&item, task.as_ref()), act, typed, request.place)?;
        if let Command::SetWorkMode { is_lost, .. } = &mut command {
            *is_lost = change.layer.dispatch_if_present()?.is_none();
        }
        (item, command)
    };
    let mut acted = done(act, item, change.apply(command)?.records.is_empty());
    let mut handoffs = change.commit()?;
    drop(outsourcing_lock);
    call.drop_warnings(&GUIDANCE);
    handoffs.retain(|it| !run.drives(&it.department));
    handoffs.dedup_by(|one, other| one.department == other.department);
    for it in handoffs {
        acted.message += &format!("\n{}", words::pass_on(&it.department, it.session.is_some(), &it.message, lang));
    }
    Ok(acted)
}

/// An agent passes the user's word on with the commands that say so. It never speaks as the user.
pub(super) fn require_user(call: &Call) -> Result<(), ActFault> {
    call.caller.agent().map_or(Ok(()), |agent| Err(ActFault::NotTheUser(agent.to_owned())))
}

pub(super) fn find_item(team: &Team, index: &mut Index, given: &str) -> Result<Item, Obstacle> {
    let given = given.trim();
    let thread = given.strip_prefix(Item::SESSION).unwrap_or(given);
    if given == Item::TEAM {
        return Ok(Item::Team);
    }
    if let Some(name) = given.strip_prefix(Item::CHECK) {
        return Ok(Item::Check(name.to_owned()));
    }
    if team.session(thread).is_some() {
        return Ok(Item::Session(thread.to_owned()));
    }
    let id = match index.resolve(given) {
        Err(error) if matches!(error.code, Code::NotFound | Code::Invalid | Code::Conflict) => {
            index.with_key(Key::Thread(thread))?.pop()
        }
        found => Some(found?),
    };
    match id.map(|id| index.read(id)) {
        Some(Ok(task)) => Ok(Item::Task(task.task_id)),
        Some(Err(error)) if error.code != Code::NotFound => Err(error.into()),
        _ => Err(ActFault::UnknownItem(text::cut(&text::one_line(given), 80).into()).into()),
    }
}

/// The act that this same request has put in a task's history. Without a client key, only the last entry counts.
fn done_before(task: &Task, digest: &str, request: &ActRequest) -> Option<Act> {
    let entry = task.history.iter().rfind(|entry| entry.request == digest)?;
    if request.once.is_empty() && !task.is_result_of(digest) {
        return None;
    }
    Act::of_entry(entry)
}

/// The freeze and the sessions keep no digest of each request, so a repeat is known by its effect.
fn is_so_already(change: &Change, item: &Item, act: Act) -> bool {
    let is_frozen = change.dispatch.as_ref().ok().map(|dispatch| dispatch.is_frozen());
    match (item, act) {
        (Item::Team, Act::Freeze) => is_frozen == Some(true),
        (Item::Team, Act::Unfreeze) => is_frozen == Some(false),
        (Item::Check(name), Act::Approve) => change.state().checks.approvable(name).is_ok_and(|it| it.approved),
        (Item::Session(thread), Act::Archive) => change.team.session(thread).is_some_and(|session| {
            let mut pending = change.team.departments[&session.department].threads_to_archive();
            session.standing == Standing::Replaced && pending.all(|other| other != thread)
        }),
        _ => false,
    }
}

fn client_key(change: &Change, request: &ActRequest) -> String {
    if request.once.is_empty() { String::new() } else { format!("tell-{}", change.request) }
}

/// The request that this one repeats: it has the same client key, or the same words and no answer yet.
fn told_before(change: &mut Change, request: &ActRequest, words: &str) -> Result<Option<TaskId>> {
    let key = client_key(change, request);
    if !key.is_empty()
        && let Some(id) = change.index.with_key(Key::Client(&key))?.pop()
    {
        return Ok(Some(id));
    }
    let open: Vec<_> = change.tasks().open().filter(|task| task.is_open_request()).map(|task| task.task_id).collect();
    for id in open {
        if change.record(id)?.details == words {
            return Ok(Some(id));
        }
    }
    Ok(None)
}
