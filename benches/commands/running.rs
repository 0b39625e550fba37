//! What `run` costs while nothing happens, how soon it passes work on, and whether it stays flat. Its host is the
//! stand-in of `host.rs`, which claims and completes each task that it is told of.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::json;

use crate::host::{CALLS_VARIABLE, PROMPT, WORKER_VARIABLE};
use crate::meter::{descriptors, figure, idle_percent, memory_mib};
use crate::sample::{AS_LEAD, Sample, executable};
use crate::servers::Running;
use crate::table::median_ms;

const RUN: &str = "run --host codex --department dev --port 0 --max-turns 100000";
const WAKES: u64 = 41;
const TURNS: usize = 5000;
/// How many tasks are queued at once.
const BATCH: usize = 50;
const PATIENCE: Duration = Duration::from_secs(600);

struct Run<'a> {
    sample: &'a Sample,
    supervisor: Running,
    /// The stand-in adds a line for its start and for each message that it gets.
    calls: PathBuf,
}

pub fn report(sample: &Sample, idle: Duration) {
    println!("\n## Running unattended, with {} closed tasks\n", sample.layer.heading());
    let mut run = Run::start(sample);
    let process = run.supervisor.process.id();
    let mib = |which| figure(memory_mib(process, which), 1);

    let wakes: Vec<_> = (0..WAKES).map(|round| run.wake(round)).collect();
    let slowest = wakes.iter().max().map(|slowest| slowest.as_secs_f64() * 1000.0);
    let [median, slowest] = [median_ms(&wakes), slowest].map(|ms| figure(ms, 0));
    println!("A live session has its prompt {median} ms after the receipt; the slowest of {WAKES} took {slowest} ms.");

    std::thread::sleep(Duration::from_secs(1));
    let calls_before = run.calls().len();
    let percent = figure(idle_percent(process, idle), 2);
    let (seconds, calls) = (idle.as_secs(), run.calls().len() - calls_before);
    println!(
        "In {seconds} idle seconds `run` makes {calls} host calls, uses {percent}% of a core and holds {} MiB.",
        mib("VmRSS")
    );

    let started = Instant::now();
    for turns in (BATCH..=TURNS).step_by(BATCH) {
        run.work(BATCH);
        if [BATCH, TURNS / 2, TURNS].contains(&turns) {
            let open = figure(descriptors(process), 0);
            println!("After {turns} more turns it holds {} MiB and {open} descriptors.", mib("VmRSS"));
        }
    }
    println!("Its peak is {} MiB. Those turns took {} s.", mib("VmHWM"), started.elapsed().as_secs());
}

impl<'a> Run<'a> {
    /// Returns once `dev` has a session of the run's own, and has done the tasks that the layer came with.
    fn start(sample: &'a Sample) -> Self {
        sample.ok(&format!(
            "session retire --department dev --evidence 'host=app thread_id=dev-1 archived=true' {AS_LEAD}"
        ));
        sample.settle();
        let queued = sample.ok("task list --department dev --state queued");
        let calls = sample.root().with_file_name("host-calls");
        let mut command = sample.command(RUN);
        command.env(CALLS_VARIABLE, &calls).env(WORKER_VARIABLE, executable());
        let mut run = Self { sample, supervisor: Running::of(command), calls };
        assert!(run.supervisor.next_line().starts_with("RUN_OK"));
        run.finish(&task_ids(&queued));
        run
    }

    fn calls(&self) -> Vec<String> {
        fs::read_to_string(&self.calls).unwrap().lines().map(str::to_owned).collect()
    }

    /// Queues tasks, and returns their ids.
    fn enqueue(&self, count: usize) -> Vec<String> {
        let round = self.sample.next_round();
        let task = |number| {
            json!({"department": "dev", "title": format!("导出 {round}-{number}"), "details": crate::sample::details(),
                   "acceptance_exit": "能打开", "failure_paths": ["账单为空"]})
        };
        self.sample.write("../plan.json", &json!(Vec::from_iter((0..count).map(task))).to_string());
        let ids = task_ids(&self.sample.ok(&format!("task enqueue --plan ../plan.json {AS_LEAD}")));
        assert_eq!(ids.len(), count);
        ids
    }

    /// Waits for one turn for each task, and acknowledges them, which is refused unless each was completed.
    fn finish(&mut self, ids: &[String]) {
        let (started, mut left) = (Instant::now(), ids.len());
        while left > 0 {
            let line = self.supervisor.next_line();
            assert!(!line.is_empty() && !line.starts_with("RUN_ASKS") && started.elapsed() < PATIENCE, "{line}");
            left -= usize::from(line.starts_with("RUN_TURN_END"));
        }
        self.sample.ok(&format!("task ack {} {AS_LEAD}", ids.join(" ")));
    }

    fn work(&mut self, turns: usize) {
        let ids = self.enqueue(turns);
        self.finish(&ids);
    }

    /// How long after a task's receipt the host has the prompt. It may have it before the command has exited.
    fn wake(&mut self, round: u64) -> Duration {
        // Uneven, so that the change falls at every point of the supervisor's rhythm.
        std::thread::sleep(Duration::from_millis(200 + 7 * round));
        let ids = self.enqueue(1);
        let queued = UNIX_EPOCH.elapsed().unwrap();
        self.finish(&ids);
        let prompted = self.calls().iter().rev().find_map(|call| call.strip_prefix(PROMPT)?.trim().parse().ok());
        Duration::from_micros(prompted.unwrap()).saturating_sub(queued)
    }
}

fn task_ids(output: &str) -> Vec<String> {
    let ids = output.lines().filter_map(|line| line.split(' ').find(|word| word.starts_with("TASK-")));
    ids.map(str::to_owned).collect()
}
