//! Starting `git`, and the points around each change at which the crash tests can inject a fault.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::error::{Code, Error, Result};
use crate::model::{credentials, text};
use crate::store::fault;

/// A hook or a host may have set these, and they would lead git to another repository or change what a path means.
const INHERITED: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// `git`, for the repository that holds `folder`.
pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder).stdin(Stdio::null());
    forget_repository(&mut command);
    command
}

/// Has any git that `command` starts find its repository from its folder alone.
pub fn forget_repository(command: &mut Command) {
    for name in INHERITED {
        command.env_remove(name);
    }
}

/// The standard output of a command that must succeed.
pub(super) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let ran = attempt(command)?;
    if ran.status.success() { Ok(ran.stdout) } else { Err(failure(command, &ran)) }
}

pub(super) fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim().to_owned())
}

pub(super) fn lines(command: &mut Command) -> Result<Vec<String>> {
    Ok(String::from_utf8_lossy(&output(command)?).lines().map(str::to_owned).collect())
}

/// The one line of a command that exits with 1 if there is no answer.
pub(super) fn answer(command: &mut Command) -> Result<Option<String>> {
    let ran = attempt(command)?;
    match ran.status.code() {
        Some(0) => Ok(Some(String::from_utf8_lossy(&ran.stdout).trim().to_owned())),
        Some(1) => Ok(None),
        _ => Err(failure(command, &ran)),
    }
}

/// As [`output`], with this on the command's standard input.
pub(super) fn output_for(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let ran = attempt_with(command, input)?;
    if ran.status.success() { Ok(ran.stdout) } else { Err(failure(command, &ran)) }
}

pub(super) fn attempt(command: &mut Command) -> Result<Output> {
    command.output().map_err(cannot_run)
}

pub(super) fn attempt_with(command: &mut Command, input: &[u8]) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    let mut pipe = child.stdin.take().expect("its input was piped");
    // Git may answer before it has read everything. If it stops reading, its exit code says why.
    std::thread::scope(|scope| {
        scope.spawn(move || pipe.write_all(input));
        child.wait_with_output().map_err(cannot_run)
    })
}

pub(super) fn cannot_run(error: std::io::Error) -> Error {
    Error::new(Code::External, format!("cannot run git: {error}")).hint("install git 2.38 or later, on the PATH")
}

pub(super) fn failure(command: &Command, ran: &Output) -> Error {
    let words = command.get_args().map(|word| word.to_string_lossy());
    let name = words.into_iter().find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default();
    // A journal stores this, and git may quote an address that holds a token.
    let said =
        credentials::redact(&String::from_utf8_lossy(&ran.stderr)).split_whitespace().collect::<Vec<_>>().join(" ");
    Error::new(Code::External, format!("git {name} failed ({}): {}", ran.status, text::cut(&said, 1000)))
}

/// Runs a step that changes `place`, between the fault points `before-NAME` and `after-NAME`.
pub(super) fn step<T>(name: &str, place: &Path, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let point = |when: &str| fault::point(&format!("{when}-{name}")).map_err(|error| Error::io("change", place, error));
    point("before")?;
    let done = run()?;
    point("after").map(|()| done)
}

/// The items of output that `-z` separated.
pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// A path as git printed it. On Unix it need not be UTF-8.
pub(super) fn native(path: &[u8]) -> PathBuf {
    let path = path.strip_suffix(b"/").unwrap_or(path);
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(path).into_owned().into()
}
