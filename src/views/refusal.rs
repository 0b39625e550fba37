//! The rules' refusals in English, each with its code and its hint. The command line and MCP share these words.

use super::attention::arguments;
use crate::error::{Code, Error};
use crate::model::principal::Identity;
use crate::model::rules::{CheckFault, OutsourcingFault, Refusal, Rewording, SessionFault, UsersWord};
use crate::model::task::{Admission, Ask, Authorization, IDLE, ReviewState, State};
use crate::model::team::Standing;
use crate::model::temporary::Judgement;
use crate::model::{Action, Lang, TaskId, text};

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        let show =
            |code, message: String, id: TaskId| Error::new(code, message).hint_command(format!("task show {id}"));
        let actor = |message: String| Error::new(Code::WrongActor, message);
        match refusal {
            Invalid(error) => *error,
            Several(faults) => faults.into_iter().map(Error::from).reduce(Error::and).expect("there are several"),
            Frozen(event) => Error::new(
                Code::Frozen,
                format!("P0_FREEZE_ACTIVE | new work is frozen since {}: {}", event.at, event.evidence),
            )
            .hint("only the user can lift the freeze; finish or close the work in hand: ")
            .and_command("status"),
            NotLead { department, thread: None, .. } => {
                actor(format!("only the lead may do this, and {department} has no registered session"))
                    .hint("once the user has opened it: ")
                    .and_command("session register --department lead --thread-id ID")
            }
            NotLead { department, thread: Some(thread), flag, caller } => {
                let (caller, advice) = match caller {
                    Some(name) => (format!("{flag} is {name}"), "leave this step to the lead's session".to_owned()),
                    None => (
                        format!("{flag} is missing"),
                        format!("only if you are that session, give {flag} or set AGENT_TEAM_ACTOR"),
                    ),
                };
                actor(format!("only the lead may do this: {department}/{thread} is registered, and {caller}"))
                    .about(flag)
                    .hint(format!("{advice}. Replacing that session needs the user's word: "))
                    .and_command("session takeover --help")
            }
            NotForUser(action) => actor(format!("{action} is a step for an agent")).hint("ask the lead for it"),
            OnlyUser(action) => actor(format!("{action} is a step for the user")).hint("leave it to them"),
            Unattended(word) => unattended(word),
            Replaced(session) => {
                actor(format!("{} was replaced and no longer works for {}", session.actor(), session.department))
                    .hint("stop and tell the user; ")
                    .and_command("session show names the successor")
            }
            PassesAsAnother { flag, named, own } => {
                actor(format!("{flag} names {}, but this call comes from {}", session(&named), session(&own)))
                    .about(flag)
                    .hint(format!("leave {flag} out, and leave that session's steps to it"))
            }
            TemporarySession(own) => actor(format!("the temporary session of {own} takes no other task"))
                .hint_command(format!("temporary show {own}")),
            AuditByMaker { task_id, department, actor: name } => {
                actor(format!("{task_id} is an audit, and {name} is an execution department's session"))
                    .hint(format!("leave it to the session of {department}"))
            }
            AuditOfOwnWork { work, actor: name } => actor(format!("{name} made {work}, so it cannot audit it"))
                .hint("leave it to a session that had no part in the work"),
            NotAddressee { task_id, to, department } => {
                actor(format!("the question is for {to}, not for {department}"))
                    .hint("add what you know instead: ")
                    .and_command(format!("task note {task_id} --text TEXT"))
            }
            NoTask(id) => Error::new(Code::NotFound, format!("there is no task {id}")).hint_command("task list --open"),
            WrongState { task_id, action, state, allowed, holder } => {
                let holder = if state == State::Claimed { format!(" by {holder}") } else { String::new() };
                let only = format!("only a task that is {} can be {}", text::list(allowed), participle(action));
                let error = show(Code::WrongState, format!("{task_id} is {state}{holder}; {only}"), task_id);
                match state {
                    State::Queued if allowed.contains(&State::Claimed) => {
                        error.hint_command(format!("task claim {task_id}"))
                    }
                    _ if state.is_paused() && allowed.contains(&State::Claimed) => {
                        error.hint_command(format!("task resume {task_id}"))
                    }
                    State::Claimed if allowed == IDLE => error
                        .hint("its holder first pauses it, or gives it back: ")
                        .and_command(format!("task release {task_id}")),
                    _ => error,
                }
            }
            Closed { task_id, action, state, replacement } => {
                let by = replacement.map(|other| format!(" by {other}")).unwrap_or_default();
                let message = format!("{task_id} is closed ({state}{by}) and cannot be {}", participle(action));
                show(Code::WrongState, message, replacement.unwrap_or(task_id))
            }
            OtherRevision { task_id, flag, expected, found } => {
                show(Code::Conflict, format!("{flag} is {expected}, but {task_id} is at revision {found}"), task_id)
                    .about(flag)
            }
            ClientKeyUsed(id) => show(
                Code::Conflict,
                format!("IDEMPOTENCY_CONFLICT | --client-key already made {id}, from other arguments"),
                id,
            ),
            OnlyQuestion { task_id, action } => {
                let message = format!("{task_id} is a question to the user, and cannot be {}", participle(action));
                show(Code::WrongState, message, task_id)
            }
            NoProposal(id) => show(Code::WrongState, format!("{id} is not a proposal"), id),
            StillProposed(id) => {
                Error::new(Code::WrongState, format!("{id} is a proposal that the lead has not accepted"))
                    .hint("leave it to the lead, in whose inbox it is")
            }
            NotAuthorized { task_id, state } => {
                let why = if state == Authorization::UserRejected {
                    "was rejected by the user"
                } else {
                    "needs the user's confirmation"
                };
                Error::new(Code::NeedsUser, format!("{task_id} {why} ({state})"))
                    .hint("leave it until the lead has recorded the user's answer; ")
                    .and_command("status shows it to them")
            }
            DepartmentBusy { department, holding, by } => {
                show(Code::Conflict, format!("{department} is already working on {holding}, claimed by {by}"), holding)
            }
            Waits { task_id, unmet } => {
                let waits = text::list(unmet.iter().map(|dependency| dependency.describe(Lang::En)));
                show(Code::Conflict, format!("{task_id} waits for {waits}"), unmet[0].task_id)
            }
            Cycle(cycle) => {
                let chain = cycle.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" -> ");
                show(
                    Code::Conflict,
                    format!("that would make a cycle, in which each task waits for the next: {chain}"),
                    cycle[1],
                )
            }
            ImpactUndeclared { task_id, outsourced } => Error::new(
                Code::Conflict,
                format!("{outsourced} is being outsourced, so {task_id} must first say what it will change"),
            )
            .hint_command(format!("task declare-impact {task_id} --write-path PATH")),
            ImpactClashes { task_id, outsourced, why } => {
                Error::new(Code::Conflict, format!("{task_id} cannot run beside the outsourced {outsourced}: {why}"))
                    .hint_command(format!("temporary show {outsourced}"))
            }
            NotAdmitted(judgement) => with_remedy(&judgement),
            NoAuditDepartment { flag, department } => {
                Error::flag(flag, format!("needs an audit department, and {department} is not one"))
            }
            ReviewsItself { department } => {
                Error::flag("--review-by", format!("names {department}, which does the task and so cannot audit it"))
            }
            NothingToRework(id) => {
                Error::flag("--reason", format!("is needed, because no failed audit or rejection stands against {id}"))
                    .hint_command(format!("task rework {id} --reason TEXT"))
            }
            MoveBegun { task_id, state } => {
                let message =
                    format!("{task_id} is {state}; only a task that is queued can be moved to another department");
                show(Code::WrongState, message, task_id)
            }
            Checks(task_id, fault) => about_checks(task_id, fault),
            NothingToAmend => Error::invalid("nothing would change: give at least one new value"),
            ReplacesItself => Error::invalid("a task cannot replace itself"),
            BriefChanged { task_id, revision, reasons, changes } => {
                let change = |it: &Rewording| format!("\n  {0} was: {1}\n  {0} is now: {2}", it.key, it.old, it.new);
                let reasons = text::list(reasons);
                let changes = changes.iter().map(change).collect::<String>();
                Error::new(
                    Code::Conflict,
                    format!("the brief of {task_id} changed during the work ({reasons}):{changes}"),
                )
                .about("--expected-revision")
                .hint(format!(
                    "check the work against the new brief, then repeat this command with --expected-revision {revision}"
                ))
            }
            Reworded { task_id, ask, wording, flag, guard } => {
                let what = match ask {
                    Ask::Consent => "brief",
                    Ask::Question => "question",
                    Ask::Trial => "result to try",
                };
                let wording = wording.trim_end().replace('\n', "\n  ");
                let changed = format!("the {what} of {task_id} has changed, and this may answer the old one");
                Error::new(Code::Conflict, format!("{changed}. It is now:\n  {wording}"))
                    .about(flag)
                    .hint(format!("get an answer to these words, then repeat this command with {flag} {guard}"))
            }
            NeedsReason { task_id, review } => {
                let why = match &review {
                    Some(review) => format!("{} ({})", review.state.label(Lang::En), review.task_id),
                    None => "the user rejected it, and no reason overrules them".to_owned(),
                };
                Error::new(Code::Conflict, format!("{task_id} needs --reason: {why}"))
                    .about("--reason")
                    .hint("its audits and its next step are in ")
                    .and_command(format!("task show {task_id}"))
            }
            Hold(fault) => super::holders::refusal(fault),
            Outsourcing(id, fault) => outsourcing(id, fault),
            Session { department, role_id, fault } => session_fault(&role_id, fault).at(department),
            ThreadOfDepartment(session) => {
                let relation =
                    if session.standing == Standing::Replaced { "an earlier session" } else { "the session" };
                Error::new(Code::Conflict, format!("{} is {relation} of {}", session.thread, session.department))
                    .hint("give the id of a fresh session; ")
                    .and_command("session show lists those on record")
            }
            ThreadOfTask { thread, task_id } => {
                Error::new(Code::Conflict, format!("{thread} is the temporary session of {task_id}"))
                    .hint("give the id of a fresh session")
            }
        }
    }
}

fn session(identity: &Identity) -> String {
    match identity {
        Identity::Temporary { task_id, .. } => format!("the temporary session of {task_id}"),
        other => other.name().unwrap_or_default(),
    }
}

/// Completes "cannot be …".
fn participle(action: Action) -> &'static str {
    use Action::*;
    match action {
        Enqueue => "audited",
        Accept | AcceptCandidate => "accepted",
        Decline => "declined",
        Claim => "claimed",
        Note => "given a note",
        Block => "blocked",
        Wait => "set waiting",
        Answer => "answered",
        Resume | ResumeOutsourced => "resumed",
        Release => "released",
        Complete => "completed",
        Ack | ReceiveDelivery => "acknowledged",
        Rework | ReworkOutsourced => "sent back",
        Trial => "tried by the user",
        Amend | AmendOutsourced => "amended",
        Authorize => "authorized",
        Stop => "stopped",
        Resolve => "closed",
        Supersede => "a replacement",
        DeclareImpact => "given an impact",
        Provision => "outsourced",
        MarkSession => "given such a session",
        PauseOutsourced => "paused",
        Candidate => "given a candidate",
        ReviewCandidate => "reviewed",
        Submit => "submitted",
        RecordTest => "tested, or taken as the test",
        Promote => "promoted",
        Absorb => "absorbed in that scope",
        Abandon => "abandoned",
        Cleanup => "cleaned up before it is promoted or abandoned",
        _ => "given its rule again",
    }
}

/// Admission's "not now", with what would change it.
pub fn with_remedy(judgement: &Judgement) -> Error {
    let error = Error::new(Code::Conflict, judgement.verdict_and_reasons());
    match judgement.verdict {
        Admission::Safe | Admission::Unsafe => error.hint("wait until that task is finished, or choose other write paths"),
        Admission::WaitingBase => error.hint("have the owner of those files commit them, then run this again"),
        Admission::Manual => error.hint("have each task in hand run ").and_command(
            "task declare-impact TASK --write-path PATH; or, if the user judges it safe, add --manual-decision \"what they said\"",
        ),
    }
}

/// A refusal about an outsourced task. `next` is the `temporary` subcommand that gets on, with its flags.
pub fn about_outsourced(id: TaskId, fault: impl std::fmt::Display, next: &str) -> Error {
    Error::new(Code::WrongState, format!("{id} {fault}")).hint_command(arguments("temporary", id, next))
}

/// For an audit whose verdict cannot be taken as it is.
pub fn audit_to_redo(audit: TaskId, fault: impl std::fmt::Display) -> Error {
    Error::new(Code::Conflict, format!("{audit} {fault}"))
        .hint("have it handed in again: ")
        .and_command(format!("task rework {audit} --reason TEXT"))
}

fn outsourcing(id: TaskId, fault: OutsourcingFault) -> Error {
    use OutsourcingFault::*;
    let refuse = |fault: &str, next: &str| about_outsourced(id, fault, next);
    let with_code = |code, error: Error| Error { code, ..error };
    match fault {
        IsOutsourced => refuse("is outsourced, so `temporary` commands move it", "show"),
        NotOutsourced => refuse("is not outsourced", "").hint_command(format!("task show {id}")),
        NotAskedFor => Error::new(Code::NeedsUser, format!("only the user starts outsourcing, and has not for {id}"))
            .hint("once they have asked for it: ")
            .and_command(format!("task authorize {id} --state user_confirmed --evidence TEXT")),
        NoExecutionDepartment(name) => Error::new(
            Code::WrongState,
            format!("only an execution department's task can be outsourced, and {name} is none"),
        )
        .hint_command(format!("task show {id}")),
        WrongStage { action, execution, promotion } => {
            refuse(&format!("is {execution} and {promotion}, and cannot be {}", participle(action)), "show")
        }
        UnfinishedProvision => refuse("has a provision that never finished", "reconcile"),
        ProvisionInDoubt => refuse("has a provision whose outcome is not known yet", "reconcile-provision"),
        UnfinishedPromotion => refuse("has a promotion that never finished", "reconcile"),
        UnfinishedCleanup => refuse("is being cleaned up", "reconcile"),
        CleanedUp => refuse("has been cleaned up", "show"),
        NothingToReset => refuse("was provisioned, so there is nothing to reset", "show"),
        RuleUnconfirmed(state) => refuse(&format!("has no session that confirmed its rule (it is {state})"), "show"),
        SessionCannotBecome { from, to } => {
            refuse(&format!("has a session that is {from} and cannot become {to}"), "show")
        }
        OtherSession { recorded, given } => refuse(&format!("has the session {recorded}, not {given}"), "show"),
        NoSessionToArchive => refuse("has no cleaned-up session to archive", "show"),
        NeedsAudit => refuse("needs another audit, which no approved checks can replace", "integrate"),
        NoCandidate => refuse("has no candidate", "candidate"),
        OtherCandidate { found, expected } => {
            with_code(Code::Conflict, refuse(&format!("is at candidate revision {found}, not {expected}"), "show"))
        }
        NotAccepted(state) => with_code(
            Code::NeedsUser,
            refuse(&format!("has a candidate whose acceptance by the user is {state}"), "show"),
        ),
        CandidateFailedReview => refuse("has a candidate that failed its review", "")
            .hint("commit a fix, then: ")
            .and_command(format!("temporary candidate {id}")),
        Unabsorbed(scopes) => refuse(&format!("has yet to be absorbed in: {}", text::list(scopes)), "show"),
        HeldByAudit(review) if review.state == ReviewState::Failed => {
            refuse(&format!("failed {}, and that objection stands", review.task_id), "")
                .hint("send it back with ")
                .and_command(format!("temporary rework {id} --evidence TEXT; or if that verdict is wrong: "))
                .and_command(format!("task rework {} --reason TEXT", review.task_id))
        }
        HeldByAudit(review) => refuse(&format!("has no verdict from {} yet", review.task_id), "show"),
        EarlierAttempt(audit) => audit_to_redo(audit, format!("tested an earlier attempt at {id}")),
        TestedAgain(audit) => refuse(
            &format!("has been tested again by {audit} since its test was recorded"),
            &format!("record-integration-test --test-task-id {audit}"),
        ),
    }
}

pub fn session_fault(role: &str, fault: SessionFault) -> Error {
    use SessionFault::*;
    let refuse = |message: &str, next: &str| Error::new(Code::WrongState, message).hint_command(next);
    let register = format!("session register --department {role} --thread-id ID");
    match fault {
        Invalid(error) => *error,
        Held { thread, step } => refuse(&format!("the session {thread} is on record, at the step {step}"), "")
            .hint("replacing it needs the user's word: ")
            .and_command("session begin-switch, or if it is lost, ")
            .and_command(format!(
                "session takeover --department {role} --thread-id ID --evidence \"what the user said\""
            )),
        WrongStep { reached, next, given } => refuse(
            &format!("the last step was {reached}, so the next is {next}, not {given}"),
            &format!("session mark --department {role} --step {next} --help"),
        ),
        NotRegistered(step) => refuse(&format!("no session is registered; the step is {step}"), &register),
        SwitchOpen(old) => refuse(&format!("a switch from {old} is still open"), "")
            .hint("end it with ")
            .and_command("session finish-switch or ")
            .and_command("session restore-old"),
        NoSwitch => refuse("no switch is open", "session show"),
        SuccessorUnregistered => refuse("the new session is not registered yet, so the old one stays", &register),
        OtherThread { flag, given, recorded } => {
            Error::new(Code::Conflict, format!("{flag} is {given}, but the session on record is {recorded}"))
                .hint_command("session show")
        }
        LeadCannotRetire => {
            refuse("the lead's session can be switched, but not retired", "session begin-switch --help")
        }
        StillWorking(held) => Error::new(Code::Conflict, format!("it is still working on {held}"))
            .hint_command(format!("task release {held} --reason TEXT")),
        NothingToTakeOver => refuse("there is no other session on record to replace", &register),
        NotShared => refuse("the team is not shared through a remote, so every department is here", "share --help"),
        NoArchiveAwaited(thread) => {
            Error::new(Code::NotFound, format!("{thread} is not a session that was taken over and awaits its receipt"))
                .hint_command("session pending-archives gives the command for each")
        }
    }
}

fn about_checks(id: TaskId, fault: CheckFault) -> Error {
    match fault {
        CheckFault::Undefined(name) => {
            Error::new(Code::NotFound, format!("{id} has the check {name:?}, which checks.toml no longer names"))
                .hint("put it back in that file, or have the lead change the task's checks: ")
                .and_command(format!("task amend {id} --check NAME --reason TEXT"))
        }
        CheckFault::Unapproved(names) => Error::new(
            Code::NeedsUser,
            format!("the user has not approved {} as checks.toml now has it, and {id} needs that", text::list(&names)),
        )
        .hint("it waits on the user in status; go on when they have run this in a terminal of their own: ")
        .and_command(format!("check approve {}", names.join(" "))),
        CheckFault::NotPassed(names) => {
            let message = format!("{id} has no pass of {} on record for the files as they are", text::list(names));
            Error::new(Code::CheckFailed, message)
                .hint("run this in your shell, then try again: ")
                .and_command(format!("task check {id}"))
        }
    }
}

fn unattended(word: UsersWord) -> Error {
    const ASKED: &str = "they are asked in status and on the board, and you hear when they have spoken; go on with other work, or end your turn";
    let refusal = |what: &str| {
        Error::new(Code::NeedsUser, format!("no user speaks in this session, so it cannot record the user's {what}"))
    };
    match word {
        UsersWord::Consent(None) => refusal("consent").hint("give --authorization-state user_required, and they are asked"),
        UsersWord::Consent(Some(id)) => refusal("consent")
            .hint("leave the consent to them; if they are not being asked yet: ")
            .and_command(format!("task authorize {id} --state user_required --evidence TEXT")),
        UsersWord::Answer => refusal("answer").hint(ASKED),
        UsersWord::Acceptance => refusal("acceptance").hint(format!(
            "offer the result with task trial --state requested, or with temporary candidate if it is outsourced. Then {ASKED}"
        )),
        UsersWord::Decision => refusal("decision").hint("ask them to take this step: ").and_command("ask QUESTION"),
    }
}
