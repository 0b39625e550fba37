//! What `task watch` and the board cost while nothing happens, and how soon they notice that something did.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::meter::{figure, idle_percent, memory_mib};
use crate::sample::{AS_LEAD, Sample, enqueue};
use crate::servers::{Board, Running};
use crate::table::median_ms;

/// Long enough to take in a redraw, which a page makes each minute for the ages that it shows.
const IDLE: Duration = Duration::from_secs(60);
const WATCH: &str = "task watch --department test --timeout 120";

pub fn report(sample: &Sample) {
    sample.settle();
    let wakes: Vec<_> = (0..9).map(|round| wake(sample, round)).collect();
    let told = sample.notify_into_file();
    let board = Board::start(sample);
    let (shows, notices): (Vec<_>, Vec<_>) = (0..9).map(|round| show_and_notify(sample, &board, &told, round)).unzip();
    sample.restore();
    let watcher = Running::start(sample, WATCH);
    let kilobytes = ["/", "/board.css", "/board.js"].map(|path| board.get(path).0.len()).iter().sum::<usize>() / 1000;
    // The pages that take the most memory.
    for path in ["/tasks", "/tasks?q=csv", "/log"] {
        board.get(path);
    }
    std::thread::sleep(Duration::from_secs(1));
    let [watching, serving] = std::thread::scope(|scope| {
        let meters = [&watcher, &board.server].map(|it| scope.spawn(move || idle_percent(it.process.id(), IDLE)));
        keep_a_page_open(&board, || meters.iter().all(|meter| meter.is_finished()));
        meters.map(|meter| meter.join().unwrap())
    });
    println!(
        "\n## Waiting\n\nOn the clogged layer, `task watch` wakes in {} ms and idles at {}% of a core. The board's first \
         page is {kilobytes} KB with its\nstyle and script. The server peaks at {} MiB, and idles at {}% of a core while \
         a page is open. A new question is on that page after {} ms, and has reached the notifier after {} ms.",
        figure(median_ms(&wakes), 0),
        figure(watching, 2),
        figure(memory_mib(board.server.process.id(), "VmHWM"), 0),
        figure(serving, 2),
        figure(median_ms(&shows), 0),
        figure(median_ms(&notices), 0),
    );
}

fn wake(sample: &Sample, round: u64) -> Duration {
    let mut watcher = Running::start(sample, WATCH);
    // Uneven, so that the change falls at every point of the watcher's rhythm.
    std::thread::sleep(Duration::from_millis(300 + 7 * round));
    sample.ok(&enqueue("test"));
    let queued = Instant::now();
    assert!(watcher.next_line().starts_with("TASK_READY"));
    let woke = queued.elapsed();
    sample.restore();
    woke
}

/// How long after a question's receipt an open page has it, and the user's command.
fn show_and_notify(sample: &Sample, board: &Board, told: &Path, round: u64) -> (Duration, Duration) {
    let question = format!("question-{round}");
    std::thread::sleep(Duration::from_millis(500 + 7 * round));
    let revision = board.get("/revision").0;
    std::thread::scope(|scope| {
        let page = scope.spawn(|| {
            while board.get(&format!("/revision?after={revision}")).0 == revision {}
            board.get("/");
            Instant::now()
        });
        sample.ok(&format!("ask {question} {AS_LEAD}"));
        let asked = Instant::now();
        while !std::fs::read_to_string(told).is_ok_and(|text| text.contains(&question)) {
            assert!(asked.elapsed() < IDLE, "the notifier did not run");
            std::thread::sleep(Duration::from_millis(2));
        }
        let notified = asked.elapsed();
        (page.join().unwrap().saturating_duration_since(asked), notified)
    })
}

/// Asks as the page's script does.
fn keep_a_page_open(board: &Board, is_over: impl Fn() -> bool) {
    let mut shown = board.get("/revision").0;
    while !is_over() {
        let revision = board.get(&format!("/revision?after={shown}")).0;
        if revision != shown {
            board.get("/");
            shown = revision;
        }
    }
}
