//! Running the user's command for one item.

use std::io::{self, Read, Seek, Write};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use super::notice::Notice;
use crate::model::{Lang, text};
use crate::process::{ProcessTree, shell};
use crate::store::home;
use crate::store::settings::NotifySettings;

const DEFAULT_TIMEOUT_SECONDS: u32 = 30;
/// How much of a failed command's standard error is shown, in bytes.
const OUTPUT: u64 = 500;

pub struct Failure {
    /// In the layer's language.
    pub cause: String,
    pub output: String,
}

pub fn send(settings: &NotifySettings, notice: &Notice, lang: Lang) -> Result<(), Failure> {
    let seconds = settings.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, u32::from);
    let (how, output) = match run(&settings.command, notice, Duration::from_secs(seconds.into())) {
        Ok((Some(status), _)) if status.success() => return Ok(()),
        Ok((Some(status), output)) => (lang.pick(format!("失败（{status}）"), format!("failed ({status})")), output),
        Ok((None, output)) => {
            (lang.pick(format!("{seconds} 秒内没有结束"), format!("did not end within {seconds} s")), output)
        }
        Err(error) => (lang.pick(format!("无法启动（{error}）"), format!("could not start ({error})")), String::new()),
    };
    let item = notice.item.as_ref().map_or_else(|| notice.department.clone(), ToString::to_string);
    let cause = lang
        .pick(format!("{item} 的通知没有发出：命令{how}"), format!("you were not told of {item}: the command {how}"));
    Err(Failure { cause, output })
}

/// Its exit status, unless the time ran out, and the start of its standard error. Both streams are files, so neither
/// side ever waits for the other to read.
fn run(line: &str, notice: &Notice, limit: Duration) -> io::Result<(Option<ExitStatus>, String)> {
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", serde_json::to_string(notice)?)?;
    input.rewind()?;
    let mut errors = tempfile::tempfile()?;
    let mut command = shell(line);
    // Not the project's folder: a relative path in the command must never name something that was pulled.
    command.current_dir(home::folder().map_err(io::Error::other)?);
    command.stdin(input).stdout(Stdio::null()).stderr(errors.try_clone()?);
    let mut process = ProcessTree::spawn(command)?;
    let status = process.wait(limit);
    if status.is_some() {
        // What it has left running, such as a sound or a dialog, may go on.
        process.release();
    }
    drop(process);
    let mut output = Vec::new();
    errors.rewind()?;
    errors.take(OUTPUT).read_to_end(&mut output)?;
    Ok((status, text::one_line(String::from_utf8_lossy(&output).trim()).into_owned()))
}
