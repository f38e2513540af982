# SPDX-License-Identifier: GPL-2.0
"""Exact counts of a shell command's instructions and taken branches."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

CALLGRIND = ("valgrind -q --tool=callgrind --collect-jumps=yes --dump-instr=yes --dump-line=no "
             "--compress-pos=no --compress-strings=no")
# Callgrind calls a jump into another function a call, so the two are counted together.
BRANCH = re.compile(r"(jump|jcnd|calls)=(\d+)(?:/\d+)? +(0x[0-9a-f]+)")


@dataclass
class Counts:
    instructions: int = 0
    taken: int = 0  # jumps and calls
    output: bytes = b""
    # Of the executable alone, by address.
    runs: Counter[int] = field(default_factory=Counter)
    branches: Counter[tuple[int, int]] = field(default_factory=Counter)

    def read(self, lines: Iterator[str], executable: str) -> None:
        ours = False
        for line in lines:
            if line.startswith("ob="):
                ours = line[3:].strip() == executable
            elif line.startswith("0x"):
                address, *cost = line.split()
                times = int(cost[0]) if cost else 0
                self.instructions += times
                self.runs[int(address, 16)] += times * ours
            elif branch := BRANCH.match(line):
                origin, target = int(next(lines).split()[0], 16), int(branch[3], 16)
                if origin != target:  # a rep prefix shows as a jump to itself
                    self.taken += int(branch[2])
                    self.branches[origin, target] += int(branch[2]) * ours


def count(command: str, executable: Path) -> Counts:
    """Runs the command with $program standing for the executable under callgrind."""
    counts = Counts()
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{CALLGRIND} --callgrind-out-file={scratch}/%p {executable}"
        counts.output = subprocess.check_output(["bash", "-o", "pipefail", "-c", command],
                                                env={**os.environ, "program": program})
        for dump in Path(scratch).iterdir():
            with dump.open() as lines:
                counts.read(lines, str(executable))
    counts.runs, counts.branches = +counts.runs, +counts.branches
    return counts
