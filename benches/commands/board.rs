//! The board: its pages, its memory, and what an open tab costs while nothing happens.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::meter::{idle_percent, table};
use crate::sample::{Sample, Shape, enqueue, id_in};

/// How often an open page asks whether it is out of date.
const POLL: Duration = Duration::from_millis(300);
/// Long enough to take in a redraw, which a page makes each minute for the ages that it shows.
const IDLE: Duration = Duration::from_secs(60);

pub fn board() {
    for shape in Shape::ALL {
        let sample = Sample::new(shape);
        let task = format!("/task/{}", id_in(&sample.ok(&enqueue("test"))));
        let mut server = sample.command("board --port 0").stdout(Stdio::piped()).spawn().unwrap();
        let mut receipt = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut receipt).unwrap();
        let host = receipt.trim().trim_start_matches("BOARD_OK | http://").trim_end_matches('/');

        let (home, first) = get(host, "/");
        let kilobytes = (home.len() + get(host, "/board.css").0.len() + get(host, "/board.js").0.len()) / 1000;
        table(&format!("The board: {}", shape.describe()), 7, |meter| {
            let pages = [("first page", "/"), ("a task", &task), ("all tasks", "/tasks"), ("search", "/tasks?q=csv")];
            pages.into_iter().for_each(|(name, path)| meter.time(name, get(host, path).1));
            sample.drop_cache();
            meter.time("first page, without the cache", get(host, "/").1);
            meter.run("board --export", sample.command("board --export board.html"));
        });
        println!(
            "\nThe very first page takes {:.0} ms, and is {kilobytes} KB with its style and script.",
            first.as_secs_f64() * 1000.0
        );
        if shape.blocked == Shape::CLOGGED.blocked {
            let figure = |value: Option<f64>| value.map_or("?".to_owned(), |value| format!("{value:.2}"));
            let (idle, peak) = (figure(idle_with_a_page_open(server.id(), host)), figure(peak_mib(server.id())));
            println!("With a page open it idles at {idle}% of a core. After all of this its peak is {peak} MiB.");
        }
        server.kill().and_then(|()| server.wait()).unwrap();
    }
}

fn get(host: &str, path: &str) -> (String, Duration) {
    let (started, mut answer) = (Instant::now(), String::new());
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let time = started.elapsed();
    assert!(answer.starts_with("HTTP/1.1 200"), "{path}: {answer}");
    (answer.split_once("\r\n\r\n").unwrap().1.to_owned(), time)
}

/// Asks as the page's script does.
fn idle_with_a_page_open(server: u32, host: &str) -> Option<f64> {
    std::thread::scope(|scope| {
        let (idle, mut shown) = (scope.spawn(|| idle_percent(server, IDLE)), get(host, "/revision").0);
        while !idle.is_finished() {
            std::thread::sleep(POLL);
            let revision = get(host, "/revision").0;
            if revision != shown {
                get(host, "/");
                shown = revision;
            }
        }
        idle.join().unwrap()
    })
}

/// Linux only.
fn peak_mib(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}
