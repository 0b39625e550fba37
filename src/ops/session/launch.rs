//! Giving a department a real session in an agent host.

use super::entry::{TEXT, update};
use super::host::{TurnArgs, new_session_name, one_turn, with_experts};
use crate::host::drive::{Event, FailureKind, Opening, Options, Program};
use crate::model::host::Host;
use crate::model::rules::SessionCommand;
use crate::model::team::{self, Department, SessionStep};
use crate::ops::onboard;
use crate::ops::prelude::*;
use crate::store::lock::Lock;

/// How much of a session's first answer is passed on, in bytes.
const REPLY: usize = 1000;

#[derive(Clone, Debug, Args)]
pub struct Launch {
    /// A department's name or role id
    #[arg(long)]
    pub department: String,
    #[command(flatten)]
    pub host: TurnArgs,
}

#[derive(Debug, Serialize)]
pub struct Launched {
    pub department: String,
    pub host: Host,
    pub thread_id: String,
    /// What the session answered to its onboarding.
    pub reply: String,
    pub idempotent: bool,
}

impl Launched {
    /// A department that has its session already.
    pub(super) fn already(locked: &LockedDepartment, host: Host) -> Self {
        let department = locked.name.clone();
        let thread_id = locked.entry.thread_id.clone();
        Self { department, host, thread_id, reply: String::new(), idempotent: true }
    }
}

impl Outcome for Launched {
    fn text(&self) -> String {
        let receipt = receipt!("SESSION_LAUNCHED", self.department, self.host, self.thread_id, SessionStep::Registered);
        let receipt = text::retried(receipt, self.idempotent);
        let reply = if self.reply.is_empty() { String::new() } else { format!("\nit said: {}", self.reply) };
        let open = self.host.open_command(&self.thread_id).map(|command| format!("\nto open it: {command}"));
        format!("{receipt}{reply}{}", open.unwrap_or_default())
    }
}

pub fn launch(call: &Call, request: Launch) -> Result<Launched> {
    call.require_no_run("session launch")?;
    let mut locked = LockedDepartment::take(call, &request.department)?;
    locked.require_not_elsewhere(call)?;
    let host = locked.next_host(request.host.host()?)?;
    if locked.entry.step == SessionStep::Registered {
        let recorded = locked.entry.host_of(&locked.entry.thread_id).filter(|recorded| Some(*recorded) == host);
        return recorded.map(|host| Launched::already(&locked, host)).ok_or_else(|| {
            Error::new(Code::WrongState, format!("{} has the session {}", locked.name, locked.entry.thread_id))
                .hint("replacing it needs the user's word: ")
                .and_command(format!(
                    "session shift --department {} --evidence \"what the user said\"",
                    locked.entry.role_id
                ))
        });
    }
    let program = request.host.program(&locked.layer, host)?;
    locked.launch(call, program, &request.host)
}

/// A department whose sessions only this process is creating or archiving. The layer's lock is not held.
pub(super) struct LockedDepartment {
    pub layer: Layer,
    pub name: String,
    /// As it was last read or written.
    pub entry: Department,
    _lock: Lock,
}

impl LockedDepartment {
    pub fn take(call: &Call, department: &str) -> Result<Self> {
        let layer = call.layer()?;
        let role =
            layer.team()?.find_active(department).map_err(|error| error.at_flag("--department"))?.1.role_id.clone();
        let lock = layer.lock_if_free(&format!("launch-{role}.lock"))?.ok_or_else(|| {
            Error::new(Code::Locked, format!("another command is launching or archiving a session of {role}"))
                .hint("let it finish; then ")
                .and_command("session show")
        })?;
        let team = layer.team()?;
        let (name, entry) = team.find_active(&role)?;
        Ok(Self { name: name.to_owned(), entry: entry.clone(), layer, _lock: lock })
    }

    /// Changes the entry as it is now, which the user may have changed while the host ran.
    pub fn update(&mut self, call: &Call, request: (&str, &impl Serialize), command: SessionCommand) -> Result<()> {
        self.entry = update(Change::begin(call)?, &self.name, request, command, |_, _| String::new())?.session;
        Ok(())
    }

    /// Refuses a department that another machine holds, once the remote has confirmed that it still does.
    pub fn require_not_elsewhere(&mut self, call: &Call) -> Result<()> {
        if self.entry.machine().is_some() { self.hold(call) } else { Ok(()) }
    }

    /// In a shared team, takes the department for this machine, so that no other makes a session for it.
    fn hold(&mut self, call: &Call) -> Result<()> {
        if self.layer.sharing().is_none() {
            return Ok(());
        }
        self.update(call, ("hold", &()), SessionCommand::Hold)
    }

    /// The session of an attempt that did not finish, which a retry must use.
    fn unfinished(&self) -> Option<&str> {
        [&self.entry.thread_id, &self.entry.planned_thread_id].into_iter().map(String::as_str).find(|id| !id.is_empty())
    }

    /// The host for the department's next session: the one given, or else the one that it has used so far.
    pub fn next_host(&self, given: Option<Host>) -> Result<Option<Host>> {
        let Department { thread_id, previous_thread_id, role_id, step, .. } = &self.entry;
        if let Some((recorded, given)) = self.entry.host_of(thread_id).zip(given)
            && recorded != given
            && *step != SessionStep::Registered
        {
            let message =
                format!("{} has the unfinished session {thread_id} in {recorded}, and gets no second", self.name);
            return Err(Error::new(Code::Conflict, message)
                .hint(format!("go on with --host {recorded}; or, with the user's word, from a session in {given}: "))
                .and_command(format!("session takeover --department {role_id} --evidence \"what the user said\"")));
        }
        Ok(given.or_else(|| self.entry.host_of(self.unfinished()?)).or_else(|| self.entry.host_of(previous_thread_id)))
    }

    /// Creates the session, or finishes an earlier attempt, and records each step as it happens.
    pub fn launch(&mut self, call: &Call, program: Program, args: &TurnArgs) -> Result<Launched> {
        self.hold(call)?;
        let host = program.host;
        let reply = self.drive(call, program, args).map_err(|error| self.fail(call, host, error))?;
        let reply = text::cut(&text::one_line(&reply), REPLY).into_owned();
        let thread_id = self.entry.thread_id.clone();
        Ok(Launched { department: self.name.clone(), host, thread_id, reply, idempotent: false })
    }

    /// Returns what the session answered to its onboarding.
    fn drive(&mut self, call: &Call, program: Program, args: &TurnArgs) -> Result<String> {
        let host = program.host;
        let name = new_session_name(&self.layer, &self.name);
        let new = args.options(program, Opening::New { name });
        let new = with_experts(call, &self.layer, &self.layer.team()?, &self.name, new)?;
        let onboarding = self.onboarding()?;
        let is_here = |thread: &&str| self.entry.host_of(thread).is_none_or(|recorded| recorded == host);
        let earlier = self.unfinished().filter(is_here).map(str::to_owned);
        let is_on_record = !self.entry.thread_id.is_empty();

        let mut first_turn = |options| {
            let mut thread = String::new();
            one_turn(options, &onboarding, args.common.limit(), |event| {
                let step = match event {
                    // The id goes on record before the session can outlast a crash, so that a retry finds it.
                    Event::Opened(id) => {
                        thread.clone_from(id);
                        SessionStep::Pending
                    }
                    Event::Received => SessionStep::Onboarded,
                    _ => return Ok(None),
                };
                self.advance(call, host, &thread, step).map(|()| None)
            })
            .map(|ended| ended.map(|turn| (thread, turn.reply)))
        };
        let ended = match earlier {
            None => first_turn(new)?,
            Some(earlier) => match first_turn(Options { opening: Opening::Resume(earlier.clone()), ..new.clone() })? {
                Err(failure) if failure.kind == FailureKind::NoSuchSession && is_on_record => {
                    return Err(failure.to_error(host).at(format!("the session {earlier} cannot be read")));
                }
                // The earlier attempt ended before the host had saved anything.
                Err(failure) if failure.kind == FailureKind::NoSuchSession => first_turn(new)?,
                ended => ended,
            },
        };
        let (thread, reply) = ended.map_err(|failure| failure.to_error(host))?;
        self.advance(call, host, &thread, SessionStep::Registered).map(|()| reply)
    }

    /// The first message of a new session.
    fn onboarding(&self) -> Result<String> {
        let order = self.layer.lang.pick(
            "先接班，不要开始任务。你的上岗材料如下，不必再运行 onboard，登记也已代办。读完用两三句话汇报，然后停下。",
            "Take over, but start no task yet. Your onboarding follows, so you need not run onboard, and you are being \
             registered. Report in two or three sentences, then stop.",
        );
        Ok(format!("{order}\n\n{}", onboard::text_for_new_session(&self.layer, &self.name)?))
    }

    /// Records that `thread` has come as far as `step`. At `pending`, only its id is known.
    fn advance(&mut self, call: &Call, host: Host, thread: &str, step: SessionStep) -> Result<()> {
        let thread = team::thread_id("the host's session id", thread)?;
        self.update(
            call,
            ("launch", &(host, &thread, step)),
            SessionCommand::Advance { host, thread: thread.clone(), step },
        )
    }

    /// Records a failure, and adds a hint on how to finish the launch by hand.
    fn fail(&mut self, call: &Call, host: Host, error: Error) -> Error {
        let cause = text::cut(&text::one_line(&error.message), TEXT).into_owned();
        let thread = Some(self.entry.thread_id.clone()).filter(|ours| !ours.is_empty());
        let mark =
            SessionCommand::Mark { step: SessionStep::Failed, thread, evidence: cause.clone(), note: String::new() };
        if let Err(second) = self.update(call, ("launch", &(host, &cause)), mark) {
            call.warn("SESSION_FAILURE_NOT_RECORDED", second);
        }
        let Department { role_id, thread_id, previous_thread_id, .. } = &self.entry;
        let (open, id) = match thread_id.as_str() {
            "" => (format!("open a fresh {} session", host.title()), "ID".into()),
            thread => {
                let open = host.open_command(thread).map(|command| format!("run {command}"));
                (open.unwrap_or_else(|| format!("open the session {thread}")), text::shell_word(thread))
            }
        };
        let old = match previous_thread_id.as_str() {
            "" => String::new(),
            old => format!("; the old session {old} keeps the department"),
        };
        let error = Error { message: format!("{cause}{old}"), ..error }
            .hint(format!("run the same command again, which makes no second session. By hand: {open}, have it run "))
            .and_command(format!("onboard --department {role_id}, then "));
        let register = format!("session register --department {role_id} --thread-id {id}");
        if thread_id.is_empty() {
            return error.and_command(register);
        }
        error
            .and_command(format!(
                "{register}. If that session is gone, a fresh one can replace it with the user's word: "
            ))
            .and_command(format!("session takeover --department {role_id} --evidence \"what the user said\""))
    }
}
