#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What a release recorded opens whole, and still gives all that the release itself said of it.

Each folder here was filled by record-release, and never changes.
"""

import json
import subprocess
import tarfile
from pathlib import Path

from tap import check, check_equal, finish
from validation import run

HERE = Path(__file__).resolve().parent


def lacks(old, new, where=""):
    """The first part of a JSON value that is missing or differs; objects may gain keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = (lacks(old[key], new.get(key, "absent"), f"{where}.{key}") for key in old)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = (lacks(value, new[at], f"{where}[{at}]") for at, value in enumerate(old))
    else:
        return None if old == new else f"{where}: was {old}, is {new}"[:500]
    return next(filter(None, parts), None)


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def difference(command, data, answer):
    options = [] if command == "dump" else ["--symfs", "."]
    done = run("pmu-user", command, "--json", *options, data)
    return done if done.returncode or done.stderr else lacks(answer, objects(done.stdout))


def is_substantial(command, answer):
    """An empty recording would prove nothing."""
    if command == "validate":
        return answer[0]["result"] == "ok" and answer[0]["samples"] >= 3
    if command == "trace":
        return sum(item["type"] == "branch" for item in answer) >= 100
    return answer[-1]["complete"] and answer[-1]["samples"] + answer[-1]["trace_bytes"] >= 3


def test_release(folder):
    with tarfile.open(folder / "answers.tar.xz") as archive:
        answers = {Path(member.name).name: objects(archive.extractfile(member).read().decode())
                   for member in archive}
    check_equal(f"{folder.name}: each recording has two answers",
                sorted(2 * [path.name for path in folder.glob("*.data")]),
                sorted(name.rpartition(".")[0] for name in answers))
    for name, answer in answers.items():
        data, _, command = name.rpartition(".")
        found = difference(command, folder / data, answer)
        check(f"{folder.name}: {command} {data}", is_substantial(command, answer) and not found,
              found or answer[-1])
    return answers


subprocess.run([HERE / "build-program"], check=True)
said = {folder.name: test_release(folder) for folder in sorted(HERE.glob("[0-9]*"))}

first = said["1.0.0"]["module-branches.data.dump"]
planted = bytearray((HERE / "1.0.0/module-branches.data").read_bytes())
planted[int(next(item for item in first if item["kind"] == "SAMPLE")["offset"], 16) + 16] ^= 1
Path("planted.data").write_bytes(planted)
check("one changed bit would be noticed", difference("dump", "planted.data", first))
finish()
