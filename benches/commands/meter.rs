//! Measuring commands: median wall time, peak memory and syncs, printed as a Markdown table.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const MEMORY_PROBE: &str = "--probe-memory";

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    WarmUp,
    Time,
    Memory,
    Syncs,
}

#[derive(Default)]
struct Line {
    name: String,
    times: Vec<Duration>,
    peak_kib: Option<u64>,
    syncs: Option<usize>,
    peer: String,
    peer_times: Vec<Duration>,
}

pub struct Meter {
    pass: Pass,
    lines: Vec<Line>,
}

/// Runs `round` to warm up, `rounds` times for the clock, and once each for memory and syncs, then prints a table.
/// Whatever a round does outside the meter is not measured. Ours and the peer's alternate, so both meet the same noise.
pub fn table(title: &str, rounds: usize, mut round: impl FnMut(&mut Meter)) {
    let mut meter = Meter { pass: Pass::WarmUp, lines: Vec::new() };
    let passes = [(Pass::WarmUp, 1), (Pass::Time, rounds), (Pass::Memory, 1), (Pass::Syncs, can_count_syncs().into())];
    for (pass, count) in passes {
        meter.pass = pass;
        (0..count).for_each(|_| round(&mut meter));
    }
    println!(
        "\n### {title}\n\n| Command | ms | MiB | Syncs | Peer | Peer ms | Times as fast |\n|---|--:|--:|--:|---|--:|--:|"
    );
    for line in meter.lines {
        let (ours, peers) = (median_ms(line.times), median_ms(line.peer_times));
        let number = |value: Option<f64>| value.map(|value| format!("{value:.1}")).unwrap_or_default();
        let (memory, syncs) =
            (number(line.peak_kib.map(|kib| kib as f64 / 1024.0)), line.syncs.map(|count| count.to_string()));
        let ratio = number(peers.zip(ours).map(|(peers, ours)| peers / ours));
        println!(
            "| {} | {} | {memory} | {} | {} | {} | {ratio} |",
            line.name,
            number(ours),
            syncs.unwrap_or_default(),
            line.peer,
            number(peers)
        );
    }
}

pub fn median_ms(mut times: Vec<Duration>) -> Option<f64> {
    times.sort();
    times.get(times.len() / 2).map(|time| time.as_secs_f64() * 1000.0)
}

impl Meter {
    /// Measures a command, which must succeed, and returns its standard output.
    pub fn run(&mut self, name: &str, command: Command) -> String {
        self.run_with_input(name, command, "")
    }

    pub fn run_with_input(&mut self, name: &str, command: Command, input: &str) -> String {
        let pass = self.pass;
        let trace = (pass == Pass::Syncs).then(|| tempfile::NamedTempFile::new().unwrap());
        let command = match &trace {
            Some(trace) => wrap(
                "strace",
                ["-f", "-qq", "-e", "trace=fsync,fdatasync", "-o", trace.path().to_str().unwrap()],
                &command,
            ),
            None if pass == Pass::Memory => wrap(std::env::current_exe().unwrap(), [MEMORY_PROBE], &command),
            None => command,
        };
        let (output, time) = timed(command, input);
        let line = self.line(name);
        match pass {
            Pass::WarmUp => {}
            Pass::Time => line.times.push(time),
            Pass::Memory => {
                line.peak_kib =
                    String::from_utf8_lossy(&output.stderr).lines().last().and_then(|last| last.parse().ok())
            }
            Pass::Syncs => {
                line.syncs = trace.map(|trace| std::fs::read_to_string(trace).unwrap().matches("sync(").count())
            }
        }
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Measures what a peer takes for the same job as our command `name`.
    pub fn peer(&mut self, name: &str, peer: &str, command: Command) -> String {
        let (output, time) = timed(command, "");
        self.peer_time(name, peer, time);
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Records a time that the caller took itself, such as that of a request to a running server.
    pub fn time(&mut self, name: &str, time: Duration) {
        let counts = self.pass == Pass::Time;
        self.line(name).times.extend(counts.then_some(time));
    }

    pub fn peer_time(&mut self, name: &str, peer: &str, time: Duration) {
        let counts = self.pass == Pass::Time;
        let line = self.line(name);
        line.peer = peer.to_owned();
        line.peer_times.extend(counts.then_some(time));
    }

    fn line(&mut self, name: &str) -> &mut Line {
        match self.lines.iter().position(|line| line.name == name) {
            Some(at) => &mut self.lines[at],
            None => self.lines.push_mut(Line { name: name.to_owned(), ..Line::default() }),
        }
    }
}

/// Runs a command that must succeed, and says how long it took.
pub fn timed(mut command: Command, input: &str) -> (Output, Duration) {
    command
        .stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() })
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose().unwrap();
    let output = child.wait_with_output().unwrap();
    let time = started.elapsed();
    assert!(
        output.status.success(),
        "{command:?}\n{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    (output, time)
}

/// A command with nothing of this machine's environment but `PATH`.
pub fn clean(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

fn wrap<const N: usize>(program: impl AsRef<OsStr>, flags: [&str; N], inner: &Command) -> Command {
    let mut outer = clean(program);
    outer.args(flags).arg(inner.get_program()).args(inner.get_args());
    outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    inner.get_current_dir().map(|folder| outer.current_dir(folder));
    outer
}

pub fn can_count_syncs() -> bool {
    clean("strace").arg("-V").output().is_ok()
}

/// Runs a command and prints its peak memory in KiB. A child starts out with its parent's peak, so the
/// parent has to be this fresh, small process and not the benchmark.
pub fn probe_memory(command: &[String]) {
    let status = Command::new(&command[0]).args(&command[1..]).status().unwrap();
    #[cfg(unix)]
    {
        #[expect(unsafe_code, reason = "std has no getrusage; the struct is plain data that the call fills")]
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
            usage
        };
        eprintln!("\n{}", usage.ru_maxrss / if cfg!(target_os = "macos") { 1024 } else { 1 });
    }
    std::process::exit(status.code().unwrap_or(1));
}

/// The share of one core, in percent, that a running process uses over `span`. Linux only.
pub fn idle_percent(process: u32, span: Duration) -> Option<f64> {
    // User and system time in hundredths of a second. Unlike a sum over threads, it keeps those that have ended.
    let ticks = || -> Option<u64> {
        let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
    };
    let before = ticks()?;
    std::thread::sleep(span);
    Some((ticks()? - before) as f64 / span.as_secs_f64())
}
