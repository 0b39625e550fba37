//! Four clones work at once with real processes, while they are cut off, killed and taken over from, and their clocks
//! disagree. The remote refuses force and deletion, and loses replies.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use super::*;

const DEPARTMENTS: [&str; 3] = ["dev", "design", "test"];

/// One clone, and the receipts that it was given.
struct Worker<'a> {
    clone: &'a Project,
    name: String,
    address: &'a str,
    seed: u64,
    words: Vec<String>,
    /// Each department with the number under which this clone got it. A takeover on the holder's own machine keeps it.
    holds: BTreeSet<(String, u64)>,
    kills: usize,
}

impl Worker<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 33) as usize % limit
    }

    /// A command may be refused or be offline, but never finds damage and never crashes.
    fn attempt(&self, line: &str) -> Option<String> {
        let ran = self.clone.run(line);
        let is_alarming =
            ["damaged", "SYNC_STUCK", "SYNC_COPIED", "rewritten"].iter().any(|it| ran.stderr.contains(it));
        assert!(matches!(ran.code, Some(0 | 2 | 4)) && !is_alarming, "{line}: {ran:?}");
        (ran.code == Some(0)).then_some(ran.stdout)
    }

    fn write(&mut self, line: &str, words: String) {
        if self.attempt(&format!("{line} '{words}'")).is_some() {
            self.words.push(words);
        }
    }

    fn some_task(&mut self, flags: &str) -> Option<String> {
        let tasks = self.clone.json(&format!("task list {flags}"))["tasks"].as_array()?.clone();
        Some(tasks.get(self.below(tasks.len().max(1)))?["task_id"].as_str()?.to_owned())
    }

    fn step(&mut self, number: usize) -> Option<()> {
        let words = format!("{} step {number} end", self.name);
        let department = DEPARTMENTS[self.below(2)];
        let brief = "--details x --acceptance-exit y --failure-path z";
        match self.below(20) {
            0..=2 if self.name == "first" => {
                self.write(&format!("task enqueue {AS_LEAD} --department {department} {brief} --title"), words);
            }
            0..=2 => {
                let task = self.some_task("")?;
                self.write(&format!("task note {task} --text"), words);
            }
            3..=5 => {
                let task = self.some_task(&format!("--state queued --department {department}"))?;
                self.attempt(&format!("task claim {task}"));
            }
            6..=7 => {
                let task = self.some_task("--state claimed")?;
                let flags = "--artifact docs/spec.md --unverified none --mistake-check clear --verified";
                self.write(&format!("task complete {task} {flags}"), words);
            }
            8 => {
                let flags = "--type MILESTONE --initiator agent --result Done --pointer docs/spec.md";
                self.write(&format!("log append --department {department} {flags} --fact"), words);
            }
            9 => {
                let file = format!("{LAYER}/conclusions/{}.md", self.name);
                self.clone
                    .write(&file, std::fs::read_to_string(self.clone.path(&file)).unwrap_or_default() + &words + "\n");
                self.words.push(words);
            }
            10 => {
                let thread = format!("--thread-id {}-{number}", self.name);
                let taken = self.attempt(&format!(
                    "session takeover --department {department} {thread} --evidence '{words}' --json"
                ))?;
                let taken: serde_json::Value = serde_json::from_str(&taken).unwrap();
                self.holds.insert((department.to_owned(), taken["session"]["holder"]["number"].as_u64().unwrap()));
                self.words.push(words);
            }
            11..=12 => {
                let address = if self.below(3) == 0 { "../unplugged.git" } else { self.address };
                self.clone.git(&format!("remote set-url origin {address}"));
            }
            13..=14 => {
                let mut sync = self.clone.command("sync").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
                std::thread::sleep(Duration::from_millis(self.below(200) as u64));
                sync.kill().unwrap();
                self.kills += usize::from(sync.wait().unwrap().code().is_none());
            }
            _ => drop(self.attempt("sync")),
        }
        Some(())
    }
}

fn prove(team: &Project, address: &str, steps: usize) {
    let mut others = ["second", "third", "fourth"].map(|name| (team.joined_clone(name), name));
    others[0].0.set_env("AGENT_TEAM_TEST_NOW", "2026-03-01T08:00+00:00");
    others[1].0.set_env("AGENT_TEAM_TEST_NOW", "2031-03-01T08:00+00:00");
    let clones: Vec<_> = others.iter().map(|(clone, name)| (clone, *name)).chain([(team, "first")]).collect();
    // About one push in eight arrives without a reply.
    team.remote_hook(
        "reference-transaction",
        Some(r#"[ "$1" != committed ] || [ $(($$ % 8)) != 0 ] || kill -9 $PPID"#),
    );
    let remote = quote(team.remote_folder());

    let workers: Vec<_> = std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (&(clone, name), seed) in clones.iter().zip(1..) {
            clone.git(&format!("remote set-url origin {address}"));
            let name = name.to_owned();
            let mut worker = Worker { clone, name, address, seed, words: Vec::new(), holds: BTreeSet::new(), kills: 0 };
            threads.push(scope.spawn(move || {
                for number in 0..steps {
                    worker.step(number);
                }
                worker
            }));
        }
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    for (clone, _) in &clones {
        clone.git(&format!("remote set-url origin {address}"));
    }
    let is_quiet = |(clone, _): &&(&Project, &str)| clone.run("sync").stdout.ends_with("received=0 | sent=0\n");
    eventually("all clones are quiet", || clones.iter().filter(is_quiet).count() == clones.len());
    let records = team.records();
    for (clone, name) in &clones {
        assert!(clone.records() == records, "{name} differs");
        assert_eq!(clone.json("doctor")["healthy"], true, "{}", clone.run("doctor").stdout);
    }
    let all: String = records.into_values().collect();
    let words: Vec<_> = workers.iter().flat_map(|worker| &worker.words).collect();
    let lost: Vec<_> = words.iter().filter(|words| !all.contains(words.as_str())).collect();
    assert!(lost.is_empty(), "{lost:?}");
    let holds: Vec<_> = workers.iter().flat_map(|worker| &worker.holds).collect();
    assert_eq!(BTreeSet::from_iter(&holds).len(), holds.len(), "two clones got the same number: {holds:?}");
    for department in DEPARTMENTS {
        assert!(
            team.json(&format!("task list --state claimed --department {department}"))["total"].as_u64() <= Some(1)
        );
    }
    team.git(&format!("-C {remote} fsck --strict --no-dangling"));
    assert!(words.len() > steps / 4 && !holds.is_empty());
    let pushes = team.git(&format!("-C {remote} rev-list --count agent-team"));
    let kills: usize = workers.iter().map(|worker| worker.kills).sum();
    eprintln!(
        "{address}: {} steps, {} receipts, {} takeovers, {kills} kills, {pushes} pushes",
        steps * 4,
        words.len(),
        holds.len()
    );
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn four_clones_converge_over_a_bare_remote() {
    let team = shared_team();
    prove(&team, &quote(team.remote_folder()), 150);
}

/// A `git daemon` on loopback, in a process group of its own, which ends when this is dropped.
struct Daemon(Child);

impl Daemon {
    fn start(team: &Project) -> (Self, u16) {
        loop {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let mut command = team.program("git");
            command.args([
                "daemon",
                "--listen=127.0.0.1",
                &format!("--port={port}"),
                "--export-all",
                "--enable=receive-pack",
            ]);
            command.arg(format!("--base-path={}", team.outside().display()));
            let log = team.outside().join("daemon.log");
            command.arg("--verbose").stderr(std::fs::File::create(&log).unwrap());
            let daemon = Self(command.process_group(0).spawn().unwrap());
            let has_said = |words: &str| std::fs::read_to_string(&log).unwrap().contains(words);
            // Another process may have taken the port first.
            eventually("the daemon listens", || has_said("Ready to rumble") || has_said("listen sockets"));
            if has_said("Ready to rumble") {
                return (daemon, port);
            }
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.0),
                rustix::process::Signal::KILL,
            );
            let _ = self.0.wait();
        }
    }
}

#[test]
#[ignore = "slow; .ci/run runs it"]
fn four_clones_converge_over_a_git_daemon() {
    let team = shared_team();
    let (_daemon, port) = Daemon::start(&team);
    prove(&team, &format!("git://127.0.0.1:{port}/remote.git"), 80);
}
