#!/usr/bin/env python3
"""Installs a wheel into an empty environment, and runs `init`, `demo` and a task with no Rust on the PATH."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

BRIEF = "--title Prices --details 'List each bread' --acceptance-exit 'All are priced' --failure-path 'One is not'"
RESULT = "--artifact docs/spec.md --verified 'Read it' --unverified none --mistake-check clear"


def install(wheel: str, scratch: Path) -> Path:
    """Returns the executable that pip has installed."""
    venv.create(scratch / "venv", with_pip=True)
    scripts = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [str(scripts / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index"]
    subprocess.run([*pip, wheel], check=True)
    program = Path(shutil.which("agent-team", path=scripts) or sys.exit("the wheel installed no agent-team"))
    if program.read_bytes().startswith(b"#!"):
        sys.exit("the wheel installed a wrapper, not the executable")
    return program


def environment(program: Path, scratch: Path) -> dict[str, str]:
    """Has git and the program on its PATH, and none of the user's settings."""
    git = Path(shutil.which("git") or sys.exit("git is needed"))
    folders = [program.parent]
    if os.name == "nt":
        folders.append(git.parent)
    else:
        # The folder that holds git may hold cargo too.
        (program.parent / "git").symlink_to(git)
    homes = dict.fromkeys(["HOME", "USERPROFILE", "AGENT_TEAM_HOME"], str(scratch / "home"))
    system = {name: os.environ[name] for name in ["SYSTEMROOT", "TEMP"] if name in os.environ}
    return {"PATH": os.pathsep.join(map(str, folders)), **homes, **system}


def try_wheel(wheel: str, scratch: Path) -> None:
    program = install(wheel, scratch)
    variables = environment(program, scratch)
    project = scratch / "bakery"
    project.mkdir()

    def run(line: str, expected: str, folder: Path = project) -> str:
        command = [str(program), *shlex.split(line)]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, encoding="utf-8", check=False)
        if done.returncode != 0 or expected not in done.stdout:
            sys.exit(f"agent-team {line}\n{done.stdout}{done.stderr}")
        return done.stdout

    run("demo sample", "TASK_ACK", scratch)
    run("init --yes --goal 'A price list for a bakery'", "INIT_OK")
    for department in ["lead", "do"]:
        run(f"session register --department {department} --thread-id {department}-1", "SESSION_OK")
    task = run(f"task enqueue --actor lead/lead-1 --department do {BRIEF}", "TASK_ENQUEUED").split(" | ")[1]
    run(f"task claim {task} --actor do/do-1", "TASK_CLAIMED")
    run(f"task complete {task} --actor do/do-1 {RESULT}", task)
    run(f"task ack {task} --actor lead/lead-1", "TASK_ACK")
    run("doctor", "DOCTOR_OK")
    print(f"{Path(wheel).name} installs and works.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: try_wheel.py WHEEL")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try_wheel(sys.argv[1], Path(folder).resolve())
