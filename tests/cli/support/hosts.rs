//! Playing an agent host: its events and MCP messages, and stand-ins for its program.

use std::io::Write;
use std::process::{Command, Stdio};

use super::Ran;

/// Runs a command with `input` on its standard input.
pub fn feed(mut command: Command, input: impl AsRef<[u8]> + Send) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // The command may refuse its input before it has read it all.
        scope.spawn(move || stdin.write_all(input.as_ref()).ok());
        child.wait_with_output().unwrap().into()
    })
}

#[cfg(unix)]
impl super::Project {
    /// Puts `tests/fixtures/scripted-agent.py` on `PATH` as every host and as `scripted-agent`, beside `agent-team`.
    /// Its state is in `../host`.
    pub fn with_fake_hosts(mut self) -> Self {
        let (bin, state) = (self.outside().join("bin"), self.outside().join("host"));
        for folder in [&bin, &state] {
            std::fs::create_dir(folder).unwrap();
        }
        for host in ["claude", "codex", "codebuddy", "opencode", "qwen", "gemini", "copilot", "scripted-agent"] {
            std::os::unix::fs::symlink(super::fixture("scripted-agent.py"), bin.join(host)).unwrap();
        }
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_agent-team"), bin.join("agent-team")).unwrap();
        self.set_env("PATH", &format!("{}:/usr/bin:/bin", bin.display()));
        self.set_env("FAKE_HOST", state.to_str().unwrap());
        self
    }

    /// Makes the fake hosts behave as `mode` says, until the file is removed.
    pub fn host_mode(&self, mode: &str, on: bool) {
        let file = self.path(&format!("../host/{mode}"));
        if on { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    /// Tells the fake hosts what to do in their turns. The head of `scripted-agent.py` says how.
    pub fn host_script(&self, rules: serde_json::Value) {
        self.write("../host/script.json", rules.to_string());
        self.write("../host/played", "");
    }

    /// The ids in the fake hosts' `sessions` or `archived_sessions`.
    pub fn host_sessions(&self, folder: &str) -> Vec<String> {
        let entries = self.path(&format!("../host/{folder}")).read_dir().into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}
