//! The peer: Taskwarrior 2.6 with as many tasks of the same size, used by its short ids, its fastest form.

use std::fs;
use std::process::Command;

use crate::layer::Shape;
use crate::meter::clean;
use crate::sample::details;

pub struct Taskwarrior {
    data: tempfile::TempDir,
}

pub fn is_installed() -> bool {
    clean("task").arg("--version").output().is_ok_and(|ran| ran.stdout.starts_with(b"2."))
}

impl Taskwarrior {
    pub fn new(shape: Shape) -> Option<Self> {
        let data = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).ok().filter(|_| is_installed())?;
        // The long text is an attribute that no report prints, so the peer is not slowed by showing it.
        let settings = "confirmation=off\nhooks=off\nverbose=new-id\nuda.details.type=string\nnews.version=2.6.0\n";
        fs::write(data.path().join("taskrc"), settings).unwrap();
        let details = details();
        let lines = |count: usize, state: &str| -> String {
            let line = |_| {
                format!(
                    "[description:\"导出本月账单\" details:\"{details}\" entry:\"1767225600\" {state} uuid:\"{}\"]\n",
                    uuid::Uuid::new_v4()
                )
            };
            (0..count).map(line).collect()
        };
        fs::write(data.path().join("completed.data"), lines(shape.closed, "end:\"1767312000\" status:\"completed\""))
            .unwrap();
        let open =
            lines(shape.queued, "status:\"pending\"") + &lines(shape.blocked, "status:\"pending\" wait:\"4102444800\"");
        fs::write(data.path().join("pending.data"), open).unwrap();
        Some(Self { data })
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = clean("task");
        command
            .args(shlex::split(line).unwrap())
            .env("TASKRC", self.data.path().join("taskrc"))
            .env("TASKDATA", self.data.path());
        command.env("HOME", self.data.path());
        command
    }
}
