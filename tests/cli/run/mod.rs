//! `agent-team run`, against a scripted agent that works, hangs, floods, crashes, lies and loops.

mod consent;
mod endings;
mod errands;
mod hosts;
mod limits;
mod outsourcing;
mod permissions;
mod sessions;
mod shifts;

use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::automatic::{eventually, is_running};
use crate::support::{AS_LEAD, LAYER, Project, Ran, field};

/// A team without any session.
fn empty_team() -> Project {
    let project = Project::new().with_fake_hosts();
    project.ok(
        "scaffold . --roles lead,dev,design,test --session-mode manual --foundation-file docs/spec.md --language en",
    );
    project
}

/// The same, but the test plays the lead.
fn team() -> Project {
    let project = empty_team();
    project.ok("session register --department lead --thread-id lead-1");
    project
}

/// The same with one task for `dev`, whose every turn has these steps.
fn one_task(steps: Value) -> (Project, String) {
    let project = team();
    project.host_script(json!([{"do": steps}]));
    let id = project.enqueue("dev", "");
    (project, id)
}

fn tool(name: &str, arguments: Value) -> Value {
    json!({"mcp": {"tool": name, "arguments": arguments}})
}

/// A step that changes a file each time.
fn edit() -> Value {
    json!({"run": "echo more >> src/app.txt"})
}

fn entry(project: &Project, department: &str) -> Value {
    project.read_json(&format!("{LAYER}/sessions.json"))["departments"][department].take()
}

fn thread(project: &Project, department: &str) -> String {
    entry(project, department)["thread_id"].as_str().unwrap().to_owned()
}

/// All that the department's present session was told.
fn heard(project: &Project, department: &str) -> String {
    project.read(&format!("../host/sessions/{}", thread(project, department)))
}

/// A file of the scripted agent's, which may not be there yet.
fn host_file(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(&format!("../host/{name}"))).unwrap_or_default()
}

fn assert_no_host_is_left(project: &Project) {
    assert!(!host_file(project, "processes").lines().any(is_running));
}

fn lines<'a>(output: &'a str, start: &str) -> Vec<&'a str> {
    output.lines().filter(|line| line.starts_with(start)).collect()
}

/// How each turn ended.
fn outcomes(output: &str) -> Vec<String> {
    lines(output, "RUN_TURN_END").into_iter().map(|line| field(line, 2)).collect()
}

/// Runs until nothing is left to do, and returns the output.
#[track_caller]
fn until_idle(project: &Project, flags: &str) -> String {
    let ran = Run::start(project, &format!("--until-idle {flags}")).end();
    assert!(ran.code == Some(0) && ran.stdout.ends_with("\nRUN_IDLE\n"), "{ran:?}");
    ran.stdout
}

/// Runs until a limit stops the work for this `reason`. Returns the output, and the user's one item.
#[track_caller]
fn until_stopped(project: &Project, flags: &str, reason: &str) -> (String, String) {
    let ran = Run::start(project, &format!("--until-idle {flags}")).end();
    let last = ran.stdout.lines().last().unwrap_or_default();
    assert!(ran.code == Some(4) && last.starts_with("RUN_STOPPED") && last.contains(reason), "{ran:?}");
    let asks = lines(&ran.stdout, "RUN_ASKS");
    assert_eq!(asks.len(), 1, "{ran:?}");
    let item = field(asks[0], 1);
    (ran.stdout, item)
}

/// A run in the background. Dropping it kills it.
struct Run<'a> {
    project: &'a Project,
    child: Child,
    file: String,
}

impl<'a> Run<'a> {
    fn start(project: &'a Project, flags: &str) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let file = format!("../run-{}", STARTED.fetch_add(1, Ordering::Relaxed));
        let create = |ending| std::fs::File::create(project.path(&format!("{file}.{ending}"))).unwrap();
        let mut command = project.command(&format!("run --port 0 {flags}"));
        let child = command.stdout(create("out")).stderr(create("err")).spawn().unwrap();
        Self { project, child, file }
    }

    fn output(&self) -> String {
        self.project.read(&format!("{}.out", self.file))
    }

    /// Waits for the `count`th line that starts so, and returns it.
    #[track_caller]
    fn line(&self, start: &str, count: usize) -> String {
        let find = || {
            let output = self.output();
            lines(&output[..output.rfind('\n')?], start).get(count - 1).map(|line| (*line).to_owned())
        };
        eventually(|| find().is_some());
        find().unwrap()
    }

    /// Answers the `count`th item, and returns its line.
    #[track_caller]
    fn answer(&self, count: usize, flag: &str) -> String {
        let line = self.line("RUN_ASKS", count);
        self.project.ok(&format!("reply {} {flag}", field(&line, 1)));
        line
    }

    #[track_caller]
    fn end(mut self) -> Ran {
        let child = std::cell::RefCell::new(&mut self.child);
        eventually(|| child.borrow_mut().try_wait().unwrap().is_some());
        let stderr = self.project.read(&format!("{}.err", self.file));
        Ran { code: self.child.wait().unwrap().code(), stdout: self.output(), stderr }
    }

    #[track_caller]
    fn interrupt(self) -> Ran {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::INT)
            .unwrap();
        self.end()
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}{}", self.output(), host_file(self.project, "results"));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
