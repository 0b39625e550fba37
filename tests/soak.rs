//! Sixteen processes at a time run 20,000 mixed commands, some of which are killed at a random instant.
//! They do so once undisturbed, and once while git stashes, resets, cleans and switches.
//! It is not part of plain `cargo test`: run `cargo test --release --test soak -- --nocapture`.
#![allow(clippy::disallowed_methods, reason = "tests play the user, who edits files directly")]

#[expect(dead_code, unused_imports, reason = "the soak needs only part of what the other tests do")]
#[path = "cli/support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value;
use support::{AS_LEAD, CHECKED, COPIES, Project, Ran, enqueue_line};

const EVERY_TASK: &str = "search Export --kind task --limit 1000000";
const WORKERS: usize = 16;
const DEPARTMENTS: [&str; 4] = ["dev", "design", "data", "content"];

/// `AGENT_TEAM_CASES` gives another number.
fn commands() -> usize {
    std::env::var("AGENT_TEAM_CASES").map_or(20_000, |count| count.parse().unwrap())
}

fn random(below: usize) -> usize {
    uuid::Uuid::new_v4().as_u64_pair().1 as usize % below
}

#[derive(Default)]
struct Ledger {
    commands: AtomicUsize,
    kills: AtomicUsize,
    /// Each task that a receipt reported, as the receipt's revision and state.
    tasks: Mutex<BTreeSet<(String, u64, String)>>,
    /// The id of the event or task that each client key gave.
    keys: Mutex<BTreeMap<String, String>>,
    /// The event that every mistake cites.
    first_event: String,
    /// The session ids and the titles of mistakes that got a receipt.
    sessions_and_mistakes: Mutex<Vec<String>>,
}

impl Ledger {
    /// Runs a command until it is not killed, as an agent that lost its receipt would. `None` is a refusal.
    fn run(&self, team: &Project, line: &str) -> Option<Value> {
        loop {
            self.commands.fetch_add(1, Relaxed);
            let mut child =
                team.command(&format!("{line} --json")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
            if random(6) == 0 {
                std::thread::sleep(Duration::from_micros(random(40_000) as u64));
                child.kill().unwrap();
            }
            let ran = Ran::from(child.wait_with_output().unwrap());
            if ran.code.is_none() {
                self.kills.fetch_add(1, Relaxed);
                continue;
            }
            let reply: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{line}: {ran:?}"));
            assert!(!ran.stdout.contains("TASK_DAMAGED") && !ran.stdout.contains("EDIT_KEPT"), "{line}: {reply}");
            if reply["ok"] == false {
                assert!(
                    ["wrong_state", "conflict"].contains(&reply["error"]["code"].as_str().unwrap()),
                    "{line}: {reply}"
                );
                return None;
            }
            if let Some(last) = reply["task"]["history"].as_array().and_then(|history| history.last()) {
                let entry =
                    (text(&reply["task"]["task_id"]), last["revision"].as_u64().unwrap(), text(&last["action"]));
                self.tasks.lock().unwrap().insert(entry);
            }
            return Some(reply);
        }
    }

    fn step(&self, team: &Project, worker: usize) {
        let (department, key) = (DEPARTMENTS[random(DEPARTMENTS.len())], uuid::Uuid::new_v4().to_string());
        let some_task = |state: &str| {
            let listed = self.run(team, &format!("task list --department {department} --state {state} --limit 1"))?;
            listed["tasks"].get(0).map(|task| text(&task["task_id"]))
        };
        let on = |state: &str, step: &str| {
            drop(some_task(state).and_then(|id| self.run(team, &format!("task {step} {id}"))))
        };
        match random(17) {
            0 => {
                let made = self.run(team, &enqueue_line(department, &format!("--client-key {key}"))).unwrap();
                self.keys.lock().unwrap().insert(key, text(&made["task"]["task_id"]));
            }
            1..=2 => {
                let event = format!(
                    "--type MILESTONE --initiator agent --fact {key} --result ok --pointer docs --client-key {key}"
                );
                let logged = self.run(team, &format!("log append --department {department} {event}")).unwrap();
                self.keys.lock().unwrap().insert(key, text(&logged["event"]["event_id"]));
            }
            3..=5 => drop(
                self.run(team, &format!("task next --department {department} --claim --claimed-by worker-{worker}")),
            ),
            6..=7 => on("claimed", &format!("complete --artifact src {CHECKED}")),
            8 => on("claimed", &format!("note --text {key}")),
            9 => on("claimed", "block --reason stuck"),
            10 => on("blocked", "resume"),
            11 => on("completed", &format!("ack {AS_LEAD}")),
            12 => on("completed", &format!("rework --reason again {AS_LEAD}")),
            13 | 15 => {
                let line = match random(2) {
                    0 => format!("session takeover --department {department} --thread-id {key} --evidence lost"),
                    _ => format!("mistake add --title {key} --wrong w --right r --event {}", self.first_event),
                };
                if self.run(team, &line).is_some() {
                    self.sessions_and_mistakes.lock().unwrap().push(key);
                }
            }
            14 => drop(self.run(team, ["status", "onboard --department dev"][random(2)])),
            _ => assert_one_claim_each(team),
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// A search reads each hit from its file, whatever a cache says. The lock is held so that it sees one instant.
fn assert_one_claim_each(team: &Project) {
    let lock = File::open(team.path(&format!("{COPIES}/tasks.lock"))).unwrap();
    lock.lock().unwrap();
    let mut holders = BTreeSet::new();
    let found = team.json(EVERY_TASK);
    for task in found["hits"].as_array().unwrap().iter().filter(|task| task["label"] == "in progress") {
        assert!(holders.insert(text(&task["department"])), "a department holds two claims");
    }
    lock.unlock().unwrap();
}

/// Runs one of git's commands at random, and returns whether it went through. It may fail, since the files keep moving.
fn disturb(team: &Project) -> bool {
    const LINES: [&str; 14] = [
        "stash",
        "stash -u",
        "stash -a",
        "stash clear",
        "reset --hard",
        "restore .",
        "clean -fd",
        "clean -fdx",
        "switch main",
        "switch -f main",
        "switch -f other",
        "switch -f --detach start",
        "add docs/collaboration/tasks",
        "commit -am Work",
    ];
    std::thread::sleep(Duration::from_millis(random(60) as u64));
    team.program("git").args(LINES[random(LINES.len())].split(' ')).output().unwrap().status.success()
}

#[test]
fn every_receipt_is_on_disk_once_and_no_department_holds_two_claims() {
    soak(false);
}

#[test]
fn no_receipt_is_lost_while_git_takes_the_files_back() {
    soak(true);
}

fn soak(with_git: bool) {
    let team = Project::team_with("--language en", &[&["lead", "test"], &DEPARTMENTS[..]].concat());
    team.commit("Start");
    for line in ["branch other", "tag start", "config gc.auto 0"] {
        team.git(line);
    }
    let first =
        "log append --department dev --type MILESTONE --initiator agent --fact first --result ok --pointer docs";
    let first_event = text(&team.json(first)["event"]["event_id"]);
    let keys = Mutex::new(BTreeMap::from([("first".to_owned(), first_event.clone())]));
    let ledger = Ledger { first_event, keys, ..Ledger::default() };
    let mut git_commands = 0;
    std::thread::scope(|scope| {
        let (team, ledger) = (&team, &ledger);
        let work = |worker| {
            scope.spawn(move || {
                while ledger.commands.load(Relaxed) < commands() {
                    ledger.step(team, worker);
                }
            })
        };
        let workers: Vec<_> = (0..WORKERS).map(work).collect();
        while with_git && !workers.iter().all(|worker| worker.is_finished()) {
            git_commands += usize::from(disturb(team));
        }
    });
    if with_git {
        team.git("reset --hard start");
        team.git("clean -fdx");
        team.ok("doctor --fix");
    }

    let written = team.read("docs/collaboration/sessions.json") + &team.read("docs/collaboration/mistakes.md");
    for key in ledger.sessions_and_mistakes.into_inner().unwrap() {
        assert!(written.contains(&key), "the session or mistake {key} was lost");
    }
    let (receipts, keys) = (ledger.tasks.into_inner().unwrap(), ledger.keys.into_inner().unwrap());
    for (id, revision, action) in &receipts {
        assert_eq!(team.task(id)["history"][*revision as usize - 1]["action"], *action, "{id} revision {revision}");
    }
    let (tasks, events) = (team.json("task list"), team.json("log list --limit 1000000"));
    let tasks =
        tasks["tasks"].as_array().unwrap().iter().map(|task| (text(&task["client_key"]), text(&task["task_id"])));
    let events =
        events["events"].as_array().unwrap().iter().map(|event| (text(&event["fact"]), text(&event["event_id"])));
    let mut on_disk: Vec<_> = tasks.chain(events).collect();
    on_disk.sort();
    assert!(on_disk.iter().map(|(key, id)| (key, id)).eq(&keys), "a task or an event was lost or doubled");
    assert_one_claim_each(&team);
    assert_eq!(team.json(EVERY_TASK)["total"], team.json("task list")["total"]);
    team.ok("doctor");
    let (commands, kills) = (ledger.commands.into_inner(), ledger.kills.into_inner());
    println!(
        "{commands} commands, {kills} killed, {git_commands} of git; {} task revisions and {} keyed tasks and events checked",
        receipts.len(),
        keys.len()
    );
}
