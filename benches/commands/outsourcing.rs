//! A whole outsourcing, beside the `git worktree add` and `remove` that it cannot avoid.

use std::process::Command;
use std::time::Duration;

use crate::meter::{Meter, clean, table, timed};
use crate::sample::{AS_LEAD, CHECKED, Sample, Shape, enqueue, id_in};

const FILES: usize = 2_000;
/// How long the session takes over its work. Git trusts no file from the second in which its index was written,
/// so with no pause at all every check for uncommitted files reads the whole workspace again.
const AT_WORK: Duration = Duration::from_millis(1100);

pub fn lifecycle() {
    let sample = Sample::new(Shape::usual(1_000));
    for number in 0..FILES {
        sample.write(&format!("src/part-{}/file-{number}.txt", number % 40), &format!("line {number}\n").repeat(400));
    }
    // The records stay uncommitted, or the plain worktree would be a larger one and flatter the ratio.
    sample.write(".gitignore", "/docs/collaboration/tasks/\n");
    for line in ["init -q -b main", "add -A", "commit -qm Start", "gc -q"] {
        timed(git(&sample, line), "");
    }
    sample.settle();
    let mut rounds = 0..;
    let mut next = || rounds.next().unwrap();
    table(&format!("Outsourcing, step by step: {FILES} files, 1,000 closed tasks"), 7, |meter| {
        run(&sample, next(), AT_WORK, |name, command| meter.run(name, command));
    });
    table("Outsourcing as a whole (at most twice the peer is 0.5 times as fast)", 7, |meter| {
        whole(&sample, next(), AT_WORK, "the 16 commands", meter);
        whole(&sample, next(), Duration::ZERO, "the same, in the second of the checkout", meter);
    });
}

fn whole(sample: &Sample, round: usize, pause: Duration, name: &str, meter: &mut Meter) {
    let mut all = Duration::ZERO;
    run(sample, round, pause, |_, command| {
        let (output, time) = timed(command, "");
        all += time;
        String::from_utf8(output.stdout).unwrap()
    });
    let plain = ["worktree add -q --detach .agent-team/plain", "worktree remove .agent-team/plain"];
    meter.time(name, all);
    meter.peer_time(
        name,
        "git worktree add + remove",
        plain.into_iter().map(|line| timed(git(sample, line), "").1).sum(),
    );
}

/// The sixteen commands of `docs/outsourcing.md`. The session's own editing and committing are not measured.
fn run(sample: &Sample, round: usize, pause: Duration, mut measure: impl FnMut(&str, Command) -> String) {
    let mut step = |line: &str| {
        let name = line.splitn(3, ' ').take(2).collect::<Vec<_>>().join(" ");
        let name = if line.contains("archived") { name + " (archived)" } else { name };
        measure(&name, sample.command(line))
    };
    let value =
        |receipt: &str, key: &str| receipt.split(key).nth(1).unwrap().split_whitespace().next().unwrap().to_owned();
    let asked = "--authorization-state user_confirmed --authorization-evidence 用户要求";
    let id = id_in(&step(&format!("{} {asked}", enqueue("dev"))));
    let made = step(&format!("temporary provision {id} --write-path export --scan-boundary-evidence 无"));
    let (digest, workspace) = (value(&made, "rule_sha256:"), format!(".agent-team/workspaces/{id}"));
    step(&format!(
        "temporary session-mark {id} --state active --thread-id t{round} --rule-digest {digest} --evidence 已读"
    ));
    std::thread::sleep(pause);
    sample.write(&format!("{workspace}/export/{round}.csv"), "a,b\n");
    for line in ["add export", "commit -qm Export"] {
        timed(git(sample, &format!("-C {workspace} {line}")), "");
    }
    step(&format!("temporary candidate {id}"));
    step(&format!("temporary accept {id} --state confirmed --evidence 满意"));
    step(&format!("temporary submit {id} --evidence 自测通过"));
    step(&format!("temporary acknowledge {id} {AS_LEAD}"));
    let plan = step(&format!("temporary integrate {id} {AS_LEAD}"));
    let (audit, report) = (value(&plan, "audit:"), value(&plan, "report:"));
    step(&format!("task claim {audit}"));
    let template = std::fs::read_to_string(sample.root().join(&report)).unwrap();
    let settled = template.replace("status: pending", "status: final").replace("decision: pending", "decision: pass");
    sample.write(&report, &(settled.replace("TODO", "能打开") + "\n已打开。\n"));
    step(&format!("task complete {audit} --report {report} --artifact {report} {CHECKED}"));
    step(&format!("task ack {audit} {AS_LEAD}"));
    step(&format!("temporary record-integration-test {id}"));
    step(&format!("temporary promote {id}"));
    step(&format!("temporary absorb {id} --scope preflight,parent-department,project-global,final --evidence 已记"));
    step(&format!("temporary cleanup {id} --evidence 已吸收"));
    step(&format!("temporary session-mark --state archived --evidence 'host=app thread_id=t{round} archived=true'"));
}

fn git(sample: &Sample, line: &str) -> Command {
    let mut command = clean("git");
    command.args(["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]);
    command.args(line.split(' ')).current_dir(sample.root());
    command
}
