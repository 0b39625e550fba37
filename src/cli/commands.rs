//! Every command, with its operation and its line of help. Its flags are the fields of the operation's request.

use std::path::PathBuf;

use clap::Args;

use super::reply::{self, Runner};
use super::table::{TableEntry, command, custom, group, heading};
use super::{init, manual, terminal};
use crate::board::{Board, BoardOptions};
use crate::error::Result;
use crate::ops::expert::{assign, author, browse, check, export, install, prompt};
use crate::ops::{self, log, mistake, session, task, temporary, user};

pub fn all() -> Vec<TableEntry> {
    vec![
        heading("For the user"),
        custom("init", init::init, "Begin here: make a team for this project, and set up your agent programs"),
        command("tell", user::tell, "Send the lead a request (user)"),
        custom("run", run, "Let the team work by itself: give each session its turns, and serve the board"),
        custom("status", status, "Show what waits on the user, who is doing what, and what is stuck"),
        custom(
            "board",
            board,
            "Show the team on a live page, where the user can answer, or export that page as one file",
        ),
        command("reply", user::reply, "Answer a question, approve a task or judge a result (user)"),
        command("stop", user::stop, "Stop a task that has begun; an outsourced one is abandoned (user)"),
        command("freeze", user::freeze, "Stop new work from starting (user)"),
        command("unfreeze", user::unfreeze, "Lift the freeze (user)"),
        command("demo", ops::demo::demo, "Make a sample project and run the real commands on it"),
        heading("For the agents' daily work"),
        command("onboard", ops::onboard::onboard, "Print all that a department's new session needs"),
        group("task", task_commands, "Dispatch, do, correct and close tasks"),
        command(
            "ask",
            task::ask,
            "Put a question to the user; their answer closes it, and is logged as their decision",
        ),
        command(
            "search",
            ops::search::search,
            "Find words in tasks, logs, reports, handovers, conclusions and mistakes",
        ),
        group("log", log_commands, "Record and find the facts that changed the project's course"),
        group("mistake", mistake_commands, "Keep the list of mistakes that could recur"),
        heading("Setting up and looking after a team"),
        command("doctor", ops::doctor::doctor, "Check all of the team's files, and say how to mend each fault"),
        command(
            "share",
            ops::sync::share,
            "Move the records to a branch of your git remote, for a team on several machines",
        ),
        custom("sync", super::sync::sync, "Exchange the records with the other machines; a fresh clone joins the team"),
        group("session", session_commands, "Record which session holds each department, and change it"),
        group(
            "temporary",
            temporary_commands,
            "Have one task done by an outside session, in a git worktree of its own",
        )
        .with_flags::<TemporaryFlags>(),
        group("check", check_commands, "List and approve the commands that checks.toml names"),
        group("expert", expert_commands, "Write, check, install and use expert packages"),
        command(
            "scaffold",
            ops::scaffold::scaffold,
            "Make a team's folder, docs/collaboration, change its departments, or upgrade it",
        ),
        command("roles", ops::roles::roles, "List the built-in roles, and when a project needs each"),
        command(
            "setup",
            ops::setup::setup,
            "Install the skill, instructions, MCP server and hook in this project, for one agent host",
        ),
        heading("For agent hosts and shells"),
        custom("hook", hook, "Answer an agent host's event, given on standard input; `setup` installs this"),
        custom("mcp", mcp, "Serve the commands of daily work as MCP tools; `setup` installs this"),
        custom("completions", manual::completions, "Print a shell's completion script"),
        custom("man", manual::man, "Print the man page"),
    ]
}

fn expert_commands() -> Vec<TableEntry> {
    vec![
        command("list", browse::list, "List the experts in the library and in WorkBuddy's marketplaces"),
        command("show", browse::show, "Show an expert's card: names, profession, tags, prompts and members"),
        command("recommend", browse::recommend, "Rank the installed experts that fit a question"),
        command(
            "audit",
            check::audit,
            "Report what a package injects, what it can do and where it came from; nothing is run or fetched",
        ),
        command("install", install::install, "Add a package to the library, or to WorkBuddy; it need only load"),
        command("update", install::update, "Install experts again from their sources; no department changes"),
        command("remove", install::remove, "Take an expert out of the library, or out of WorkBuddy"),
        command(
            "use",
            assign::assign,
            "Have a department work as an expert, pinned in the layer (lead, with the user's word)",
        ),
        command("prompt", prompt::prompt, "Print the assembled prompt of an expert, or of a department"),
        command("new", author::new, "Start a package, with marked gaps to fill"),
        command(
            "validate",
            check::validate,
            "Check packages against the format's rules; exits 0 if valid, 1 with errors, 2 if one does not load",
        ),
        command("avatars", author::avatars, "Print an image prompt for each of a package's avatars"),
        command("pack", author::pack, "Write a valid package as a reproducible zip"),
        command("export", export::export, "Write this project's team as an expert-team package"),
    ]
}

fn task_commands() -> Vec<TableEntry> {
    vec![
        heading("Every day"),
        command("enqueue", task::enqueue_or_plan, "Give a department a task, or queue a whole plan (lead)"),
        command("next", task::next, "Find, and with --claim take, the first task that a department can claim"),
        command("claim", task::claim, "Take a queued task; a department holds one at a time"),
        command("complete", task::complete, "Run the task's checks and hand in the result"),
        command("ack", task::ack, "Acknowledge finished tasks and close them; this is no verdict on the work (lead)"),
        command("rework", task::rework, "Send a result back as the task's next round (lead)"),
        command("show", task::show, "Print a task with its history and next steps"),
        command("list", task::list, "List or search tasks, in order of arrival"),
        heading("When work cannot go on"),
        command("note", task::note, "Record progress on an open task"),
        command("block", task::block, "Pause a task that cannot go on"),
        command("wait", task::wait, "Pause a task for a question or other input"),
        command("answer", task::answer, "Answer a waiting task's question"),
        command("resume", task::resume, "Go on with a paused task"),
        command("release", task::release, "Give a claim back to the queue"),
        command("watch", task::watch, "Wait until a department has something to do"),
        command(
            "check",
            ops::check::check,
            "Run a task's checks, except those that have already passed on the same files",
        ),
        heading("Changing the plan"),
        command("propose", task::propose, "Draft a task for the lead to accept or decline"),
        command("accept", task::accept, "Put a proposal in the queue (lead)"),
        command("decline", task::decline, "Close a proposal (lead)"),
        command("amend", task::amend, "Change an unfinished task, keeping its old text (lead)"),
        command("trial", task::trial, "Record that the user was asked to try a result, then what they said (lead)"),
        command(
            "authorize",
            task::authorize,
            "Record that a task needs the user's consent, or that they gave or refused it (lead)",
        ),
        command("resolve", task::resolve, "Close queued or paused tasks that will not be done (lead)"),
        command("supersede", task::supersede, "Close a queued or paused task in favour of another (lead)"),
        heading("Seldom needed"),
        command(
            "declare-impact",
            task::declare_impact,
            "Say what a task will change, so that it can run beside outsourced work",
        ),
        command(
            "ack-merge",
            task::ack_merge,
            "Say that you have seen the changes to a task that a merge set aside (lead)",
        ),
        command("freeze-new-work", task::freeze, "Stop new work from starting (lead)"),
        command("unfreeze-new-work", task::unfreeze, "Lift the freeze, on the user's word (lead)"),
        command("work-mode", task::work_mode, "Say whether new work is frozen"),
        command("rebuild-index", task::rebuild_index, "Write the inboxes afresh from the records"),
        command("doctor", task::doctor, "Validate every task record"),
    ]
}

fn check_commands() -> Vec<TableEntry> {
    vec![
        command("list", ops::check::list, "List the checks with their commands, and say which are approved"),
        command("approve", ops::check::approve, "Let a command run on this machine until it changes (the user)"),
        command("revoke", ops::check::revoke, "Take an approval back (the user)"),
    ]
}

fn log_commands() -> Vec<TableEntry> {
    vec![
        command("append", log::append, "Record a fact that changes the course of the project"),
        command("list", log::list, "Find events"),
    ]
}

fn mistake_commands() -> Vec<TableEntry> {
    vec![
        command("add", mistake::add, "Add a mistake that could recur, citing its logged event"),
        command("list", mistake::list, "List the mistakes, newest first"),
    ]
}

fn session_commands() -> Vec<TableEntry> {
    vec![
        heading("Every day"),
        command("show", session::show, "List the departments and their sessions"),
        command("register", session::register, "Record a department's session in one step"),
        command(
            "launch",
            session::launch,
            "Create a department's session in an agent host, onboard it and register it",
        ),
        command("notify", session::notify, "Wake a department's session with a task's id and status"),
        command(
            "shift",
            session::shift,
            "Change shift: check the handover, launch a fresh session, archive the old one",
        ),
        heading("Seldom needed"),
        command("takeover", session::takeover, "Replace a lost session, on the user's word"),
        command(
            "transfer",
            session::transfer,
            "Bring a department of a shared team to this machine, on the user's word",
        ),
        command("retire", session::retire, "End a department's session without a successor (lead)"),
        command("archive", session::archive, "Archive a session that has stopped working, where its host can"),
        command("pending-archives", session::pending_archives, "List the sessions that still await an archive receipt"),
        command("record-archive", session::record_archive, "File the archive receipt of a session that was taken over"),
        command(
            "set-notification",
            session::set_notification,
            "Say whether a tool or the user carries a department's messages (lead)",
        ),
        command(
            "ack-merge",
            session::ack_merge,
            "Say that you have seen the changes to a department that a merge set aside (lead)",
        ),
        command("rebuild-registry", session::rebuild_registry, "Write the roster afresh from the session state"),
        heading("Single steps of register and shift, as the Python scripts had them"),
        command("mark", session::mark, "Record one step of a session's start, or its failure"),
        command(
            "begin-switch",
            session::begin_switch,
            "Start a shift change; the old session works until the new one is registered",
        ),
        command("finish-switch", session::finish_switch, "End a shift change with the old session's archive receipt"),
        command("restore-old", session::restore_old, "Give up a shift change and keep the old session"),
    ]
}

fn temporary_commands() -> Vec<TableEntry> {
    vec![
        heading("The usual steps"),
        command(
            "provision",
            temporary::provision,
            "Give a task that the user wants outsourced its branch, worktree and rule file",
        ),
        command(
            "session-mark",
            temporary::session_mark,
            "Record the temporary session: active once it has read its rules, and archived at the end",
        ),
        command(
            "deliver",
            temporary::deliver,
            "Hand in the commit that the user has accepted: candidate, accept and submit in one",
        ),
        command(
            "integrate",
            temporary::integrate,
            "Acknowledge the delivery, run its checks on the merged commit, and queue its audit (lead)",
        ),
        command(
            "land",
            temporary::land,
            "After a passed audit: acknowledge it, promote, absorb and clean up; it can be repeated (lead)",
        ),
        command("show", temporary::show, "Say where an outsourced task stands, with the command that comes next"),
        heading("When plans change or a step fails"),
        command(
            "amend",
            temporary::amend,
            "Change the brief or the write paths; the session must read its rules and deliver again",
        ),
        command("pause", temporary::pause, "Stop the work for now; nothing is removed"),
        command("resume", temporary::resume, "Go on after a pause, unless other work now changes the same files"),
        command("rework", temporary::rework, "Send the work back for a new attempt; its files and commits stay"),
        command("abandon", temporary::abandon, "Give the task up, on the user's explicit word; nothing is removed"),
        command(
            "cleanup",
            temporary::cleanup,
            "Remove the worktree and its branch, keeping their commits and ignored files",
        ),
        command(
            "reconcile",
            temporary::reconcile,
            "Recover from a crash, a deleted workspace or a moved project; without a task, for every task",
        ),
        command("preflight", temporary::preflight, "Ask whether a task could be outsourced now; it changes nothing"),
        command(
            "declare-impact",
            temporary::declare_impact,
            "Say what a department's own task will change, so that outsourced work can run beside it",
        ),
        command(
            "pending-archives",
            temporary::pending_archives,
            "List the temporary sessions that still await an archive receipt",
        ),
        heading("Single steps of deliver, integrate, land and reconcile, as the Python scripts had them"),
        command("candidate", temporary::candidate, "Name the workspace's last commit as the one to deliver"),
        command("accept", temporary::accept, "Record the user's answer to the candidate"),
        command(
            "review",
            temporary::review,
            "Record an independent review of the candidate, if the user asked for one",
        ),
        command("submit", temporary::submit, "Hand the accepted commit to the lead, and protect it with a git ref"),
        command(
            "acknowledge",
            temporary::acknowledge,
            "Acknowledge a delivery, or close an abandoned task after its cleanup (lead)",
        ),
        command(
            "record-integration-test",
            temporary::record_integration_test,
            "Take an acknowledged audit's verdict as the test of its commit",
        ),
        command("promote", temporary::promote, "Move the main branch to the tested tree"),
        command("absorb", temporary::absorb, "Record where the lessons of the work were written down"),
        command("reconcile-provision", temporary::reconcile_provision, "Finish a provision that was interrupted"),
        command(
            "reset-failed-provision",
            temporary::reset_failed_provision,
            "Return a task whose provision made nothing to the queue",
        ),
        command(
            "reconcile-rule",
            temporary::reconcile_rule,
            "Write an edited rule file afresh; the session must confirm it again",
        ),
        command(
            "reconcile-promotion",
            temporary::reconcile_promotion,
            "After an interrupted promotion, record whether the main branch has the work",
        ),
        command("reconcile-cleanup", temporary::reconcile_cleanup, "Finish a cleanup that was interrupted"),
    ]
}

#[derive(Debug, Args)]
struct TemporaryFlags {
    /// Who acts, as DEPARTMENT/THREAD [default: AGENT_TEAM_ACTOR, then the host's session]
    #[arg(long, global = true, display_order = 899)]
    actor: Option<String>,
}

#[derive(Debug, Args)]
struct BoardFlags {
    #[command(flatten)]
    options: BoardOptions,
    /// Open the page in the browser
    #[arg(long)]
    open: bool,
    /// Serve nothing; write the board as one self-contained HTML file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["port", "open", "tunnel", "new_key"])]
    export: Option<PathBuf>,
}

fn board(runner: &Runner, flags: BoardFlags) -> Result<u8> {
    if let Some(file) = flags.export {
        return runner.run(ops::board::export, file);
    }
    let board = Board::bind(&runner.call, &flags.options)?;
    if flags.open {
        board.open_in_browser(&runner.call);
    }
    runner.print(&board.address)?;
    ops::notify::Notifier::start(&runner.call, reply::print_error)?;
    let _in_step = ops::sync::InStep::start(&runner.call.start, |_| (), reply::print_error);
    Err(board.serve())
}

fn run(runner: &Runner, request: ops::run::Request) -> Result<u8> {
    let options = BoardOptions { port: request.port, ..BoardOptions::default() };
    let supervisor = ops::run::Supervisor::start(&runner.call, request)?;
    let board = Board::bind(&runner.call, &options)?;
    runner.print(&supervisor.greeting(&board.address.url))?;
    ops::notify::Notifier::start(&runner.call, reply::print_error)?;
    std::thread::spawn(move || reply::print_error(&format!("RUN_WARNING | {}", board.serve())));
    let warn = |lines: Vec<String>| lines.iter().for_each(|line| reply::print_error(line));
    // The first turns are planned on what the other machines have sent.
    warn(ops::sync::exchange_now(&runner.call.start, || supervisor.is_ending()));
    let in_step = ops::sync::InStep::start(&runner.call.start, |_| (), reply::print_error);
    // The team works on if nobody can read these lines.
    let last = supervisor.run(|line| drop(runner.print(line)));
    // After Ctrl-C the user is waiting, so a remote that hangs gets only a few seconds.
    let (is_interrupted, ended) = (matches!(last, Ok(ops::run::Line::Interrupted)), std::time::Instant::now());
    warn(in_step.finish(|| is_interrupted && ended.elapsed().as_secs() >= 5));
    let last = last?;
    runner.print(&last).map(|()| ops::Outcome::exit_code(&last))
}

fn status(runner: &Runner, request: ops::status::Request) -> Result<u8> {
    runner.run(ops::status::status, ops::status::Request { columns: terminal::columns(), ..request })
}

fn hook(runner: &Runner, (): ()) -> Result<u8> {
    let given = Some(runner.call.start.as_path()).filter(|start| *start != ".");
    let reply = crate::hook::reply(given, std::io::stdin())?;
    reply::print(&reply.map(|reply| reply.to_string()).unwrap_or_default()).map(|()| 0)
}

fn mcp(runner: &Runner, (): ()) -> Result<u8> {
    crate::mcp::serve(&runner.call.start).map(|()| 0)
}
