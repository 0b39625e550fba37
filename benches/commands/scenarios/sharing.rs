//! Two clones and a bare remote on the same disk. Each round shares a copy of the project.

use super::Scenario;
use crate::step::{Action, Step, given, run, shell, step};

/// The peer works in the same repository, on the code branch, which holds none of the tasks.
const PLAIN_PUSH: Step = step(
    Action::Git(
        "fetch, commit, push",
        "cd ../first-{n}; git fetch -q; echo more >>src/app.txt; git commit -qm More src/app.txt; git push -q",
    ),
    "",
);

pub const ALL: Scenario = &[&[
    shell(
        "cp -a . ../first-{n}; cd ../first-{n}; git init -q --bare -b main ../remote-{n}.git
         git -C ../remote-{n}.git config receive.autoGc false
         git remote add origin ../remote-{n}.git; git push -qu origin main; sync",
    ),
    given("task rebuild-index -C ../first-{n}", ""),
    run("share --remote origin -C ../first-{n}", r"^SHARE_OK .* sent=[1-9]"),
    shell(
        "cd ../first-{n}; git commit -qam Move; git push -q
         git clone -q --no-local --single-branch ../remote-{n}.git ../second-{n}; sync",
    ),
    run("sync -C ../second-{n}", r"^SYNC_JOINED .* received=[1-9]").variant("joining"),
    run("sync -C ../second-{n}", r"received=0 \| sent=0").variant("the first after joining"),
    given("sync -C ../first-{n}", "^SYNC_OK"),
    run("sync -C ../first-{n}", r"received=0 \| sent=0").variant("nothing to do"),
    step(Action::Git("ls-remote", "cd ../first-{n}; git ls-remote origin refs/heads/agent-team"), ""),
    run("task enqueue --department dev {brief} {lead} -C ../first-{n}", "^TASK_ENQUEUED")
        .variant("shared")
        .only_reads(),
    run("status -C ../first-{n}", "").variant("shared"),
    run("sync -C ../first-{n}", r"received=0 \| sent=1").variant("one change to send"),
    PLAIN_PUSH,
    run("sync -C ../second-{n}", r"received=1 \| sent=0").variant("one change to receive"),
    PLAIN_PUSH,
    run("session transfer --department dev --evidence 同意 -C ../second-{n}", "^SESSION_TRANSFERRED"),
    run("share --undo -C ../first-{n}", "^SHARE_UNDONE").variant("--undo"),
]];
