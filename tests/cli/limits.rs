//! Input past a stated limit is refused for that reason, in little memory.
#![cfg(target_os = "linux")]

use std::fs::File;

use crate::field_faults::EVENT;
use crate::support::{CHECKED, Project, Ran, enqueue_line, field, task_path};

/// Runs a command with 64 MiB for its data, so that reading such input whole would end in an abort.
#[track_caller]
fn refused_within_the_cap(team: &Project, line: &str, cause: &str) {
    let inner = team.command(line);
    let mut capped = team.program("sh");
    capped.args(["-c", "ulimit -d 65536 && exec \"$@\"", "sh"]).arg(inner.get_program()).args(inner.get_args());
    let ran = Ran::from(capped.output().unwrap());
    assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{line}: {ran:?}");
}

fn make_huge(team: &Project, file: &str) {
    File::create(team.path(file)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn a_record_too_deep_or_too_large() {
    let team = Project::team();
    let id = team.enqueue("dev", "");
    let deep = format!("{{\"deep\": {}{},", "[".repeat(100_000), "]".repeat(100_000));
    team.write(&task_path(&id), team.read(&task_path(&id)).replacen('{', &deep, 1));
    refused_within_the_cap(&team, &format!("task show {id}"), "recursion limit");
    make_huge(&team, &task_path(&id));
    refused_within_the_cap(&team, &format!("task show {id}"), "larger than the limit of 8192 KiB");
}

#[test]
fn endless_details_and_a_huge_week_file() {
    let team = Project::team();
    let endless = enqueue_line("dev", "").replace("--details 'Export the month as CSV'", "--details-file /dev/zero");
    refused_within_the_cap(&team, &endless, "larger than the limit");
    let event = format!("{EVENT} --fact x");
    make_huge(&team, &field(&team.ok(&event), 4));
    refused_within_the_cap(&team, &event, "larger than the limit of 65536 KiB");
}

#[test]
fn front_matter_that_is_long_deep_or_multiplies_itself() {
    let team = Project::team();
    let id = team.claimed("test", "");
    let aliases = (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(10)));
    let bomb = format!("a0: &a0 [x]\n{}target: *a11\n", aliases.collect::<String>());
    for (more, cause) in [
        (format!("padding: {}\n", "x".repeat(70_000)), "the limit is 65536"),
        (format!("deep: {}\ntarget: twice\n", "[".repeat(30_000)), "not valid YAML"),
        (bomb, "not valid YAML"),
    ] {
        let report = team.audit_report(&id, "pass", &more);
        refused_within_the_cap(
            &team,
            &format!("task complete {id} --report {report} --artifact {report} {CHECKED}"),
            cause,
        );
    }
}
