//! A child process that can be ended together with everything that it started.

use std::fs::File;
use std::io;
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use self::system::Group;

/// The exit code after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// A program in a process group of its own, or in a job object on Windows. Dropping it kills the whole tree, and on
/// Unix so does the death of this process, by Ctrl-C or by any other signal.
pub struct ProcessTree {
    group: Group,
    is_released: bool,
}

impl ProcessTree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_holding(command, None)
    }

    /// On Unix, if this process is killed, `held` stays open until the tree has been killed too. So a successor that
    /// waits for a lock on that file never works beside the tree.
    pub fn spawn_holding(command: Command, held: Option<&File>) -> io::Result<Self> {
        Ok(Self { group: Group::spawn(command, held)?, is_released: false })
    }

    pub fn id(&self) -> u32 {
        self.group.child.id()
    }

    /// The program's input, if that is a pipe. Set it to `None` to close it.
    pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
        self.group.stdin()
    }

    /// How the program itself ended, if it has. What it started may still run.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.group.child.try_wait().ok().flatten()
    }

    /// Waits for the program itself. `None` means that the time is up.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let started = Instant::now();
        while self.status().is_none() && started.elapsed() < limit {
            pause(started);
        }
        self.status()
    }

    /// Notes what the program has started, so that [`Self::end`] finds it even if the program has left by then.
    pub fn note_descendants(&mut self) {
        #[cfg(unix)]
        self.group.note_descendants();
    }

    /// Asks the tree to end, gives the program `grace` to do so, and kills whatever is left.
    pub fn end(&mut self, grace: Duration) {
        if self.is_released {
            return;
        }
        if self.group.ask_to_end() {
            self.wait(grace);
        }
        self.group.kill();
        self.release();
    }

    /// Lets the tree outlive this value and this process.
    pub fn release(&mut self) {
        self.group.release();
        self.is_released = true;
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}

/// The caller's own shell, if it speaks the POSIX language in which a shared file's commands are written.
#[cfg(unix)]
pub fn shell(command: &str) -> Command {
    let is_posix = |path: &std::path::PathBuf| ["bash", "zsh", "ksh", "dash"].iter().any(|it| path.ends_with(it));
    let own = crate::env::path("SHELL").filter(|path| is_posix(path) && path.is_absolute() && path.is_file());
    let mut shell = Command::new(own.unwrap_or_else(|| "/bin/sh".into()));
    // `-e` makes any line of several fail the command, not only the last.
    shell.args(["-e", "-c", command]);
    shell
}

#[cfg(windows)]
pub fn shell(command: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let lines: Vec<_> = command.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut shell = Command::new("cmd");
    shell.args(["/D", "/S", "/C"]).raw_arg(format!("\"{}\"", lines.join(" && ")));
    shell
}

/// From now on, Ctrl-C or a request to terminate only sets the flag that is returned. A second one ends the process.
pub fn catch_interrupts() -> io::Result<Arc<AtomicBool>> {
    let is_interrupted = Arc::<AtomicBool>::default();
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), Arc::clone(&is_interrupted))?;
        signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
    }
    Ok(is_interrupted)
}

/// On Windows a child gets our standard streams besides those that it is given. One that outlives us would then keep
/// our caller waiting for the end of our output. This swaps each stream for a copy that is not passed on.
#[cfg(windows)]
pub fn keep_streams_from_children() {
    use filedescriptor::{FileDescriptor, StdioDescriptor};

    // The originals are closed together at the end, since two streams may share one.
    let _originals = [
        FileDescriptor::redirect_stdio(&io::stdin(), StdioDescriptor::Stdin),
        FileDescriptor::redirect_stdio(&io::stdout(), StdioDescriptor::Stdout),
        FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stderr),
    ];
}

/// A program and its arguments, from a line that a user wrote. `None` if it is empty, or a quote is not closed.
pub fn words_of(line: &str) -> Option<Vec<String>> {
    // On Windows a backslash is part of a path, and escapes nothing.
    let line = if cfg!(windows) { &line.replace('\\', r"\\") } else { line };
    shlex::split(line).filter(|words| !words.is_empty())
}

/// Whether this process has died, and only its parent has yet to notice. Other programs may still list it as running.
pub fn is_zombie(id: u64) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z'))
}

/// The time between two polls grows with the wait, so a prompt answer is seen at once and a long wait costs little.
pub fn pause(waiting_since: Instant) {
    std::thread::sleep((waiting_since.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(10)));
}

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, ChildStdin, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    pub struct Group {
        pub child: Child,
        /// A shell that kills the group when its input closes, which the system sees to however this process dies.
        guard: Option<Child>,
        /// The descendants when the tree was asked to end. Some, such as `timeout`, move to a group of their own.
        descendants: Vec<Pid>,
    }

    impl Group {
        pub fn spawn(mut command: Command, held: Option<&std::fs::File>) -> io::Result<Self> {
            let held = held.map(std::fs::File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
            let child = command.process_group(0).spawn()?;
            let mut guard = Command::new("/bin/sh");
            guard.args(["-c", "read _; kill -s TERM -- -$0 && sleep 2 && kill -s KILL -- -$0 && sleep 1"]);
            guard.arg(child.id().to_string()).current_dir("/").process_group(0);
            let guard = guard.stdin(Stdio::piped()).stdout(held).stderr(Stdio::null()).spawn().ok();
            Ok(Self { child, guard, descendants: Vec::new() })
        }

        pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
            &mut self.child.stdin
        }

        pub fn note_descendants(&mut self) {
            if matches!(self.child.try_wait(), Ok(None)) {
                self.descendants = with_descendants(children(Pid::from_child(&self.child)), |_| ());
            }
        }

        pub fn ask_to_end(&mut self) -> bool {
            self.note_descendants();
            self.signal(Signal::TERM)
        }

        pub fn kill(&mut self) {
            if matches!(self.child.try_wait(), Ok(None)) {
                self.descendants.push(Pid::from_child(&self.child));
            }
            // Each is stopped before its children are listed, so that it starts no other one unseen.
            let stop = |process| {
                let _ = kill_process(process, Signal::STOP);
            };
            self.descendants = with_descendants(std::mem::take(&mut self.descendants), stop);
            self.signal(Signal::KILL);
            let _ = self.child.kill();
            let _ = self.child.wait();
        }

        pub fn release(&mut self) {
            if let Some(mut guard) = self.guard.take() {
                let _ = guard.kill();
                let _ = guard.wait();
            }
        }

        fn signal(&self, signal: Signal) -> bool {
            for descendant in &self.descendants {
                let _ = kill_process(*descendant, signal);
            }
            kill_process_group(Pid::from_child(&self.child), signal).is_ok()
        }
    }

    /// `found` and all that they started. Each is passed to `visit` before its children are looked for.
    fn with_descendants(mut found: Vec<Pid>, visit: impl Fn(Pid)) -> Vec<Pid> {
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            visit(parent);
            for child in children(parent) {
                if !found.contains(&child) {
                    found.push(child);
                }
            }
            next += 1;
        }
        found
    }

    fn children(parent: Pid) -> Vec<Pid> {
        let parent = parent.as_raw_nonzero().to_string();
        let listed = match std::fs::read_dir(format!("/proc/{parent}/task")) {
            Ok(threads) => {
                threads.flatten().filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok()).collect()
            }
            Err(_) => {
                let listed = Command::new("pgrep").args(["-P", &parent]).output();
                listed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
            }
        };
        listed.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::process::{ChildStdin, Command};

    use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

    pub struct Group {
        pub child: Box<dyn ChildWrapper>,
    }

    impl Group {
        pub fn spawn(command: Command, _held: Option<&std::fs::File>) -> io::Result<Self> {
            Ok(Self { child: CommandWrap::from(command).wrap(JobObject).spawn()? })
        }

        pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
            self.child.stdin()
        }

        /// Windows has no signal that asks.
        pub fn ask_to_end(&mut self) -> bool {
            false
        }

        pub fn kill(&mut self) {
            let _ = self.child.kill();
        }

        pub fn release(&mut self) {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_os = "linux")]
    fn a_child_that_has_died_is_a_zombie_until_it_is_waited_for() {
        use super::*;

        let mut child = Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
        let (id, started) = (child.id().into(), Instant::now());
        assert!(!is_zombie(id));
        child.kill().unwrap();
        while !is_zombie(id) {
            assert!(started.elapsed() < Duration::from_secs(60));
            pause(started);
        }
        child.wait().unwrap();
        assert!(!is_zombie(id));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn ending_a_tree_ends_a_descendant_that_left_the_group_and_ignores_the_request() {
        use std::io::{BufRead, Read};

        use super::*;

        let (output, writer) = io::pipe().unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", "setsid sh -c 'trap \"\" TERM; echo ready; (sleep 20; echo survived) & wait' & wait"])
            .stdout(writer);
        let mut tree = ProcessTree::spawn(command).unwrap();
        let mut output = io::BufReader::new(output);
        output.read_line(&mut String::new()).unwrap();
        assert_eq!(tree.wait(Duration::ZERO), None);
        tree.end(Duration::from_secs(1));
        // The pipe closes only when the last process that holds it has gone.
        assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);
        assert!(!tree.status().unwrap().success());
    }
}
