//! Measuring a process: its wall time, its peak memory or its syncs.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const MEMORY_PROBE: &str = "--probe-memory";

/// What a round measures. Each way of measuring would disturb the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Time,
    Memory,
    Syncs,
}

#[derive(Default)]
pub struct Ran {
    pub output: String,
    pub time: Duration,
    pub peak_kib: Option<u64>,
    pub syncs: Option<usize>,
}

/// Runs a command that must succeed.
pub fn ok(command: Command) -> Ran {
    measure(Pass::Time, command, "", &[0])
}

/// Runs a command that must exit with one of `codes`.
pub fn measure(pass: Pass, command: Command, input: &str, codes: &[i32]) -> Ran {
    let trace = (pass == Pass::Syncs).then(|| tempfile::NamedTempFile::new().unwrap());
    let mut command = match &trace {
        Some(trace) => {
            let file = trace.path().to_str().unwrap();
            wrap("strace", ["-f", "--seccomp-bpf", "-qq", "-e", "trace=fsync,fdatasync", "-o", file], &command)
        }
        None if pass == Pass::Memory => wrap(std::env::current_exe().unwrap(), [MEMORY_PROBE], &command),
        None => command,
    };
    command.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = command.spawn().unwrap();
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose().unwrap();
    let ended = child.wait_with_output().unwrap();
    let time = started.elapsed();
    let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(ended.status.code().is_some_and(|code| codes.contains(&code)), "{command:?}\n{output}{errors}");
    let peak_kib = errors.lines().last().filter(|_| pass == Pass::Memory).and_then(|last| last.parse().ok());
    let syncs = trace.map(|trace| std::fs::read_to_string(trace).unwrap().matches("sync(").count());
    Ran { output, time, peak_kib, syncs }
}

/// A command with nothing of this machine's environment but `PATH`.
pub fn clean(program: impl AsRef<OsStr>) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    // By a bare name a peer would be searched for, and started with fork, on the clock. Ours never is.
    let mut command = Command::new(which::which(&program).unwrap_or_else(|_| program.as_ref().into()));
    command.env_clear().env("PATH", path);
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
        use nix::sys::resource::{UsageWho, getrusage};
        let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
        eprintln!("\n{}", peak / if cfg!(target_os = "macos") { 1024 } else { 1 });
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

/// `VmRSS` is what a running process holds now, and `VmHWM` its peak. Linux only.
pub fn memory_mib(process: u32, which: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix(which)?.strip_prefix(':'))?.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

/// How many files a running process has open. Linux only.
pub fn descriptors(process: u32) -> Option<f64> {
    Some(std::fs::read_dir(format!("/proc/{process}/fd")).ok()?.count() as f64)
}

/// A figure, or `?` where this system cannot give it.
pub fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or("?".to_owned(), |value| format!("{value:.decimals$}"))
}
