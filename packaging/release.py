#!/usr/bin/env python3
"""Builds a release archive and a Python wheel for this system. It publishes nothing.

The wheel holds the executable itself, which pip puts on the PATH. No Python code runs when it starts.
"""

import argparse
import base64
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
# The name `agent-team` belongs to another project on PyPI.
WHEEL_NAME = "agent-team-cli"
# Every packed file carries this time, rather than that of the checkout.
PACKED_AT = (2020, 1, 1, 0, 0, 0)
LICENCE_FILES = ("license", "licence", "copying", "notice", "unlicense")
# C libraries whose sources lie inside a crate, with the path of their licence there.
BUNDLED = {"libgit2-sys": "libgit2/COPYING", "libz-sys": "src/zlib/LICENSE"}
GLIBC_NOTICE = """\
The GNU C Library is linked into this executable. It is under the GNU Lesser General Public License, version 2.1 or
later (https://www.gnu.org/licenses/lgpl-2.1.html), and its source is at https://sourceware.org/glibc/. To use another
copy of it, build agent-team from its source on a system that has that copy: `cargo install --path . --locked`.
"""


@dataclass(frozen=True)
class File:
    path: str
    content: bytes
    is_program: bool = False

    def below(self, folder: str) -> "File":
        return File(f"{folder}/{self.path}", self.content, self.is_program)

    @property
    def mode(self) -> int:
        return 0o755 if self.is_program else 0o644


def output(*command: str | Path) -> bytes:
    return subprocess.run(command, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE).stdout


def build() -> Path:
    messages = output("cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics")
    built = (json.loads(line).get("executable") for line in messages.splitlines())
    return Path(next(path for path in built if path))


def is_static(executable: bytes) -> bool:
    """Whether a Linux executable names no loader, whose path would stand in its first page."""
    return b"/ld-" not in executable[:4096]


def platform_tag(target: str, executable: bytes) -> str:
    """The systems on which pip may install the wheel."""
    processor = target.split("-")[0]
    if "windows" in target:
        return {"x86_64": "win_amd64", "aarch64": "win_arm64"}[processor]
    if "darwin" in target:
        return {"x86_64": "macosx_10_12_x86_64", "aarch64": "macosx_11_0_arm64"}[processor]
    if is_static(executable):
        return f"manylinux_2_17_{processor}.musllinux_1_1_{processor}"
    return f"linux_{processor}"


def third_party_licences(packages: list[dict[str, Any]], has_glibc: bool) -> bytes:
    """The licences of what is compiled into the executable. A text that several crates share stands once."""
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none").decode()
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    users: dict[str, list[str]] = {GLIBC_NOTICE: ["glibc"]} if has_glibc else {}
    for package in packages:
        if (package["name"], f"v{package['version']}") not in linked:
            continue
        folder = Path(package["manifest_path"]).parent
        paths = [path for path in folder.iterdir() if path.name.lower().startswith(LICENCE_FILES) and path.is_file()]
        if package["name"] in BUNDLED:
            paths.append(folder / BUNDLED[package["name"]])
        texts = [path.read_text(encoding="utf-8") for path in sorted(paths)]
        for text in texts or [f"Under {package['license']}. See {package['repository']}.\n"]:
            users.setdefault(text, []).append(f"{package['name']} {package['version']}")
    return "\n".join(f"===== {', '.join(names)} =====\n\n{text}" for text, names in users.items()).encode()


def manual(executable: Path) -> list[File]:
    pages = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.*")]
    files = [File(page.relative_to(REPOSITORY).as_posix(), page.read_bytes()) for page in sorted(pages)]
    files.append(File("agent-team.1", output(executable, "man")))
    scripts = {
        "bash": "agent-team.bash",
        "zsh": "_agent-team",
        "fish": "agent-team.fish",
        "powershell": "agent-team.ps1",
    }
    files += [File(f"completions/{name}", output(executable, "completions", shell)) for shell, name in scripts.items()]
    return files


def write_zip(path: Path, files: list[File]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(file.path, PACKED_AT)
            # Installers read a file's mode only from an entry that says it was made on Unix.
            entry.create_system = 3
            entry.external_attr = (0o100000 | file.mode) << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED)


def write_tar(path: Path, files: list[File]) -> None:
    with tarfile.open(path, "w:gz") as archive:
        for file in files:
            entry = tarfile.TarInfo(file.path)
            entry.size = len(file.content)
            entry.mode = file.mode
            entry.mtime = int(datetime(*PACKED_AT, tzinfo=UTC).timestamp())
            archive.addfile(entry, io.BytesIO(file.content))


def write_wheel(folder: Path, package: dict[str, Any], program: File, licences: list[File], platforms: str) -> Path:
    name = f"{WHEEL_NAME.replace('-', '_')}-{package['version']}"
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {WHEEL_NAME}",
        f"Version: {package['version']}",
        f"Summary: {package['description']}",
        f"License-Expression: {package['license']}",
        *(f"License-File: {file.path}" for file in licences),
        "Description-Content-Type: text/markdown",
        "",
        (REPOSITORY / "README.md").read_text(encoding="utf-8"),
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: agent-team", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{platform}" for platform in platforms.split(".")]
    files = [
        program.below(f"{name}.data/scripts"),
        *(file.below(f"{name}.dist-info/licenses") for file in licences),
        File(f"{name}.dist-info/METADATA", "\n".join(metadata).encode()),
        File(f"{name}.dist-info/WHEEL", "\n".join([*wheel, ""]).encode()),
    ]
    record = ""
    for file in files:
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).rstrip(b"=").decode()
        record += f"{file.path},sha256={digest},{len(file.content)}\n"
    files.append(File(f"{name}.dist-info/RECORD", f"{record}{name}.dist-info/RECORD,,\n".encode()))
    path = folder / f"{name}-py3-none-{platforms}.whl"
    write_zip(path, files)
    return path


def release(executable: Path, folder: Path) -> list[Path]:
    target = output("rustc", "--print", "host-tuple").decode().strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    package = next(package for package in metadata["packages"] if package["name"] == "agent-team")
    if output(executable, "--version").decode().split()[-1] != package["version"]:
        sys.exit(f"{executable} is not version {package['version']}")
    program = File("agent-team.exe" if os.name == "nt" else "agent-team", executable.read_bytes(), is_program=True)
    has_glibc = target.endswith("linux-gnu") and is_static(program.content)
    licences = [
        File("LICENSE", (REPOSITORY / "LICENSE").read_bytes()),
        File("THIRD-PARTY-LICENSES.txt", third_party_licences(metadata["packages"], has_glibc)),
    ]

    folder.mkdir(parents=True, exist_ok=True)
    name = f"agent-team-{package['version']}-{target}"
    ending, write_archive = ("zip", write_zip) if os.name == "nt" else ("tar.gz", write_tar)
    archive = folder / f"{name}.{ending}"
    write_archive(archive, [file.below(name) for file in [program, *licences, *manual(executable)]])
    wheel = write_wheel(folder, package, program, licences, platform_tag(target, program.content))
    sums = folder / f"{name}.sha256"
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in (archive, wheel)]
    sums.write_bytes("".join(lines).encode())
    return [archive, wheel, sums]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--executable", type=Path, help="pack this release build instead of building one")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "target" / "dist", help="default: target/dist")
    options = parser.parse_args()
    try:
        written = release(options.executable.resolve() if options.executable else build(), options.output)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"release: {error}")
    print(*written, sep="\n")


if __name__ == "__main__":
    main()
