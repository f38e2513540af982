# SPDX-License-Identifier: GPL-2.0
"""Compare recordings of the kernel with what selftests/oracle/plugin.c saw it run."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from perfdata import Json, dump

# The longest branch that can lead to the very next instruction, which the plugin cannot see.
LONGEST_BRANCH = 6
# In either half of a word. Every interrupt adds it to the preempt count, so it excuses nothing.
HARDIRQ_COUNT = (1 << 16, 1 << 48)
MATCH, UNEXPLAINED = "match", "unexplained"
OWN_STATE = "state that the interrupt set before the window, and put back"

Run = tuple[int, int]


class Symbols:
    """A copy of /proc/kallsyms."""

    def __init__(self, path: Path) -> None:
        rows = (line.split() for line in path.read_text().splitlines())
        self.rows = sorted((int(row[0], 16), row[2]) for row in rows)
        self.starts = [start for start, _ in self.rows]

    def function(self, address: int) -> str:
        return self.rows[bisect_right(self.starts, address) - 1][1]

    def place(self, address: int) -> str:
        start, name = self.rows[bisect_right(self.starts, address) - 1]
        return f"{name}+{address - start:#x}"


@dataclass
class MarkedRun:
    """What the plugin wrote between two marks."""

    ticks: list[Json]
    totals: Json


def read_log(path: Path) -> Iterator[MarkedRun]:
    ticks: list[Json] = []
    for line in map(json.loads, path.read_text().splitlines()):
        if "counts" in line:
            yield MarkedRun(ticks, line)
            ticks = []
        else:
            ticks.append(line)


@dataclass
class Stack:
    """A sample's branches, oldest first, and its ip."""

    branches: list[tuple[int, int]]
    ip: int
    period: int = 0

    def runs(self) -> list[Run]:
        """The straight runs that llvm-profgen counts."""
        return [(older[1], newer[0]) for older, newer in pairwise(self.branches)]


def read_stacks(path: Path) -> dict[int, list[Stack]]:
    """For each CPU, in the order in which it wrote them."""
    stacks: dict[int, list[Stack]] = {}
    for sample in dump(path).samples:
        branches = [(int(entry["from"], 16), int(entry["to"], 16)) for entry in sample["branches"]]
        stack = Stack(branches[::-1], int(sample["ip"], 16), sample["period"])
        stacks.setdefault(sample["cpu"], []).append(stack)
    return stacks


def departure(stack: Stack, runs: list[Run]) -> tuple[int, int] | None:
    """The run, and the last instruction in it, that the window and the CPU both went through."""
    at = 0
    for source, target in stack.branches:
        first, last = runs[at]
        if source == last and at + 1 < len(runs) and target == runs[at + 1][0]:
            at += 1
        elif not first <= source < target <= min(last, source + LONGEST_BRANCH):
            return at, source if first <= source < last else last
    first, last = runs[at]
    return None if first <= stack.ip <= last else (at, last)


@dataclass
class Verdict:
    """How a window compares. A mismatch has a cause if the code loaded a changed value first."""

    kind: str
    insn: int = 0  # where the two part
    load: int = 0
    store: int = 0


def compare(stack: Stack, tick: Json) -> Verdict:
    runs = tick["runs"]
    if not runs:
        return Verdict("never resumed")
    place = departure(stack, runs)
    if not place:
        return Verdict(MATCH)
    if place == (len(runs) - 1, runs[-1][1]) and tick["end"] == "switch":
        return Verdict("match up to a task switch")
    for run, load, bits, cause, store in reversed(tick["changed"]):
        if (run, load) > place or bits in HARDIRQ_COUNT:
            continue
        kind = OWN_STATE if cause == "undone" else f"memory changed by {cause}"
        return Verdict(kind, place[1], load, store)
    # It then finds other per-CPU data, though nothing was stored.
    return Verdict("moved to another CPU" if tick["moved"] else UNEXPLAINED, place[1])


class Coverage:
    """How often each instruction ran, against how often straight runs say that it did."""

    def __init__(self, counts: list[list[int]], stacks: Iterable[Stack]) -> None:
        self.counts = sorted(counts)
        addresses = [row[0] for row in self.counts]
        steps = [0] * (len(addresses) + 1)
        for (first, last), times in Counter(run for s in stacks for run in s.runs()).items():
            steps[bisect_left(addresses, first)] += times
            steps[bisect_right(addresses, last)] -= times
        self.seen = list(accumulate(steps[:-1]))
        self.total = sum(row[1] + row[2] for row in counts)

    def ran(self, column: int) -> int:
        return sum(row[column] for row in self.counts)

    def covered(self, column: int) -> float:
        """The share of a column's executions that are of instructions in the profile."""
        rows = zip(self.counts, self.seen, strict=True)
        return sum(row[column] for row, seen in rows if seen) / self.ran(column)

    def weight_disabled(self) -> float:
        """The share of the profile that falls on code which runs with interrupts off."""
        rows = zip(self.counts, self.seen, strict=True)
        return sum(seen * row[2] / (row[1] + row[2]) for row, seen in rows) / sum(self.seen)

    def overlap(self) -> float:
        """1 if the profile is proportional to the true counts, and 0 if they share nothing."""
        rows, whole = zip(self.counts, self.seen, strict=True), sum(self.seen)
        return sum(min((row[1] + row[2]) / self.total, seen / whole) for row, seen in rows)

    def missed(self, symbols: Symbols) -> Counter[str]:
        """By function, the share of all executions that are of instructions not in the profile."""
        shares: Counter[str] = Counter()
        for row, seen in zip(self.counts, self.seen, strict=True):
            shares[symbols.function(row[0])] += 0 if seen else row[1] + row[2]
        return shares
